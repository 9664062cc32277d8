"""This checkout beside another, such as the last release, as CPU time. Both run in this environment.

python -m tests.benchmarks.against FOLDER [PART...]
"""

import os
import statistics
import sys
from contextlib import ExitStack, contextmanager
from itertools import repeat

import uvloop

from tests.benchmarks import features, work
from tests.benchmarks.contenders import FEATURES, SHOP, WHOLE_RESULTS, other, rest
from tests.benchmarks.measure import (
    Contender,
    Effort,
    answer,
    cpu_per_job,
    cpu_seconds,
    duration,
    graphql,
    megabytes,
    memory,
    run_command,
    table,
    tool,
)
from tests.benchmarks.peers import github_document
from tests.benchmarks.side_by_side import WORK
from tests.servers import ROOT, free_port, process_on

EFFORT = Effort(rounds=21, seconds=0.05)


@contextmanager
def both(folder, target, *options):
    factory = ["--factory"] if target in (SHOP, FEATURES) else []
    command = [sys.executable, "-m", "gqlmcp", "serve", target, *factory, *options]
    with ExitStack() as stack:
        yield [
            stack.enter_context(process_on(port := free_port(), [*command, "--port", str(port)], cwd))
            for cwd in (folder, ROOT)
        ]


def _row(label, before, after, unit=duration):
    return [label, unit(before), unit(after), f"{after / before:.2f}x"]


async def _duel(label, servers, jobs):
    """Each server draws from jobs of its own."""
    pair = {
        side: Contender(server, jobs(), may_report_errors="cut" in label)
        for side, server in enumerate(servers)
    }
    return _row(label, *(await cpu_per_job(pair, EFFORT)).values())


async def requests(folder):
    with both(folder, SHOP, "--mode", "simple", *WHOLE_RESULTS) as servers:
        for label, jobs in WORK:
            for name, way in (("/graphql", work.by_graphql), ("MCP", work.by_graphql_tool)):
                yield await _duel(f"{name}: {label}", servers, lambda: map(way, jobs))  # noqa: B023
        yield await _duel("The app's own route", servers, lambda: map(work.by_rest, work.ONE_OBJECT))
    with other(rest, SHOP) as service:
        for name, way, arguments in (
            ("Tools mode", work.by_route_tools, (SHOP, "--mode", "tools")),
            ("Remote", work.by_graphql_tool, (f"{service.url}/openapi.json", "--mode", "simple")),
        ):
            with both(folder, *arguments, *WHOLE_RESULTS) as servers:
                for label, jobs in (WORK[1], WORK[4]):
                    yield await _duel(f"{name}: {label}", servers, lambda: map(way, jobs))  # noqa: B023


async def directives(folder):
    cases = {label: request for label, (request, *_) in features.CASES.items()} | {
        "1,000 rows cut to fit": work.by_graphql_tool(next(work.THOUSAND_ROWS))[0],
        "`search_schema`": tool("search_schema", query="orders of a customer"),
        "100 linked customers": graphql(
            "{ shop { list_orders(count: 100, customers: 100) { customer { name } } } }"
        ),
    }
    with both(folder, FEATURES, "--allow-mutation", "--mode", "progressive") as servers:
        for label, request in cases.items():
            yield await _duel(label, servers, lambda: repeat([request]))  # noqa: B023
        large = f"{{ shop {{ export_items(size: 50000000) {work.selection(work.SCALARS)} }} }}"
        yield await _duel("A 50 MB response", servers, lambda: repeat([graphql(large)]))
        yield _row("Its peak memory", *(memory(one.process.pid, "VmHWM") for one in servers), megabytes)


async def starts(folder):
    for command in (["--help"], ["sdl", "gqlmcp.demo:app"], ["readiness", "gqlmcp.demo:app"]):
        runs = [[run_command(command, cwd)[1] for cwd in (folder, ROOT)] for _ in range(7)]
        yield _row(f"`gqlmcp {command[0]}`", *map(statistics.median, zip(*runs, strict=True)))
    with other(rest, SHOP) as service:
        runs = []
        for _ in range(3):
            with both(
                folder, str(github_document()), "--upstream", service.url, "--allow-mutation"
            ) as servers:
                for server in servers:
                    await answer(server, tool("graphql_query", query="{ emojis { emojis_get } }"))
                runs.append(
                    [*map(cpu_seconds, servers), *(memory(one.process.pid, "VmHWM") for one in servers)]
                )
    medians = list(map(statistics.median, zip(*runs, strict=True)))
    yield _row("GitHub's document to the first answer", *medians[:2])
    yield _row("Its peak memory", *medians[2:], megabytes)


async def main(folder, *names):
    for part in (requests, directives, starts):
        if not names or part.__name__ in names:
            table(part.__name__, ["Work", "Before", "Now", "Ratio"], [row async for row in part(folder)])


if __name__ == "__main__":
    os.environ["GQLMCP_PYTHON"] = sys.executable  # A checkout's own .venv would otherwise run the apps.
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    uvloop.run(main(*sys.argv[1:]))
