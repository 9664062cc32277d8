"""Measure gqlmcp beside its peers, on Linux, and print Markdown tables. All load goes to loopback."""

import argparse
import os
import platform
import re
import sys
import time
from importlib.metadata import version
from pathlib import Path

from tests.benchmarks.peers import ROOT, run_beside_peers

LIBRARIES = ("fastapi", "uvicorn", "graphql-core", "fastmcp-slim", "fastapi-mcp-neo")
PAGE = "docs/performance.md"
SLOW = "in_flight"
"""It waits out timeouts for two minutes, so it runs only when it is named."""


def main():
    run_beside_peers("tests.benchmarks")
    import uvloop

    from tests.benchmarks import (
        features,
        growth,
        interfaces,
        links,
        pressure,
        side_by_side,
        starting,
        steps,
        whole_lists,
    )
    from tests.benchmarks.measure import Effort, update
    from tests.benchmarks.tasks import score

    in_order = (
        *(side_by_side.cpu, side_by_side.callers, side_by_side.tools, side_by_side.traced),
        side_by_side.remote,
        *(side_by_side.own_routes, side_by_side.child, side_by_side.join, starting.cli, starting.github),
        *(
            interfaces.interfaces,
            features.features,
            features.refusals,
            growth.growth,
            growth.routes,
            growth.large,
        ),
        *(steps.steps, links.links),
        *(whole_lists.top_ten, whole_lists.sum_pages, score.tasks),
        *(pressure.stalls, pressure.nested, pressure.in_flight),
    )
    parts = {part.__name__: part for part in in_order}
    parser = argparse.ArgumentParser(
        "python -m tests.benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:<12}{part.__doc__}" for name, part in parts.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("part", nargs="*", help=f"the parts to run (all but {SLOW})")
    parser.add_argument("--rounds", type=int, default=Effort.rounds, help="more are steadier (%(default)s)")
    parser.add_argument("--update", action="store_true", help=f"also put the tables in {PAGE}")
    options = parser.parse_args()
    if unknown := set(options.part) - parts.keys():
        parser.error(f"no part {', '.join(sorted(unknown))}; there are {', '.join(parts)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    print(machine())
    for name in options.part or [name for name in parts if name != SLOW]:
        start = time.monotonic()
        uvloop.run(parts[name](Effort(options.rounds)))
        print(f"({name} took {time.monotonic() - start:.0f} s)", file=sys.stderr)
    if options.update:
        update(ROOT / PAGE)


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    processor = f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores"
    return f"{processor}, load {os.getloadavg()[0]:.1f}. Python {platform.python_version()}, {libraries}."


if __name__ == "__main__":
    main()
