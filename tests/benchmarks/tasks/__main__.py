"""Serve a set of tasks to a model, on loopback. It needs `.ci/install-heavy airflow kubernetes`."""

import argparse
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path

from tests.benchmarks.peers import run_beside_peers
from tests.benchmarks.tasks.checks import SETS, expected, tasks_of


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmarks.tasks", description=__doc__)
    parser.add_argument("set", choices=sorted(path.stem for path in SETS.glob("*.toml")))
    parser.add_argument("folder", type=Path, help="where the attempts are recorded")
    options = parser.parse_args()
    run_beside_peers("tests.benchmarks.tasks")
    import uvicorn

    from tests.benchmarks.tasks import desk
    from tests.servers import free_port

    tasks, port = tasks_of(options.set), free_port()
    options.folder.mkdir(parents=True, exist_ok=True)
    places = sorted({(bridge, task.world) for bridge in desk.BRIDGES for task in tasks.values()})
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the services are stopped too.
    with suppress(KeyboardInterrupt), ExitStack() as stack, ThreadPoolExecutor(4) as pool:

        def start(place):
            home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            return stack.enter_context(import_module(f"{__package__}.worlds.{place[1]}").live(home))

        worlds = dict(zip(places, pool.map(start, places), strict=True))
        for task in tasks.values():
            assert expected(task, worlds["gqlmcp", task.world].snapshot()) != [], f"{task.name} has no answer"
        print(f"{desk.__doc__}\nAt http://127.0.0.1:{port}", flush=True)
        uvicorn.run(desk.desk(tasks, worlds, options.folder), port=port, log_level="warning")


if __name__ == "__main__":
    main()
