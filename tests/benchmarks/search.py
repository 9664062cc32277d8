"""Search beside its peers: `python -m tests.benchmarks.search [--misses] [--no-peers] [API ...]`.

It reads PUBLIC_DATA and HEAVY_TOOLS as the heavy tests do, and leaves out an API whose document is missing.
"""

import argparse
import asyncio
import gc
import json
import re
import time
from statistics import mean, median

from tests.benchmarks.peers import run_beside_peers


def text_of(result):
    return "".join(block.text for block in result.content)


async def tool_list_bytes(client):
    tools = [
        tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in await client.list_tools()
    ]
    return len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode())


async def run(contender, tasks):
    """The size of the tool list, and for each task: what was missed, bytes, seconds and calls."""
    from fastmcp import Client

    outcomes = []
    async with Client(contender.server) as client:
        listed = await tool_list_bytes(client)
        # The first call builds an index.
        for task in (tasks[0], *tasks):
            calls, started = contender.calls(task), time.process_time()
            answers = [text_of(await client.call_tool(*call, raise_on_error=False)) for call in calls]
            took = time.process_time() - started
            found = contender.named(answers)
            missed = [label for label in task.solution if label not in found]
            outcomes.append((task, missed, sum(len(answer.encode()) for answer in answers), took, len(calls)))
    return listed, outcomes[1:]


def recall(outcomes):
    if not outcomes:
        return "-"
    needed = sum(len(task.solution) for task, *_ in outcomes)
    missed = [len(outcome[1]) for outcome in outcomes]
    return f"{1 - sum(missed) / needed:.0%} / {mean(not count for count in missed):.0%}"


def row(listed, outcomes):
    _, _, sizes, seconds, calls = zip(*outcomes, strict=True)
    halves = ([outcome for outcome in outcomes if outcome[0].held_out == held] for held in (False, True))
    costs = (f"{median(calls):g}", f"{median(sizes):,.0f}", f"{median(seconds) * 1e3:.1f}")
    return [f"{listed:,}", *map(recall, halves), recall(outcomes), *costs]


def search_alone(document, tasks):
    """Without MCP: CPU to build the index, and of each search's first run."""
    from tests.discovery.apis import discover

    api, discovery = discover(document)
    took = []
    for text in ("index", *(task.text for task in tasks)):
        started = time.process_time()
        discovery.search(text)
        took.append((time.process_time() - started) * 1e3)
        # A full collection walks every document and peer that this process holds.
        gc.freeze()
    gc.unfreeze()
    return [f"{len(api.routes):,}", f"{took[0]:.0f}", f"{median(took[1:]):.1f}", f"{max(took[1:]):.1f}"]


def example_fit(document, tasks):
    """Of the tasks that have patterns, how many get an example that matches them all."""
    from tests.discovery.apis import discover

    _, discovery = discover(document)
    examples = [(task, discovery.search(task.text).splitlines()[-1]) for task in tasks if task.patterns]
    fitting = [all(re.search(pattern, example) for pattern in task.patterns) for task, example in examples]
    return f"{sum(fitting)} of {len(fitting)}"


def copied(document, times):
    paths = {f"/copy{n}{path}": item for n in range(times) for path, item in document["paths"].items()}
    return {**document, "paths": paths}


async def compare(names, show_misses, with_peers):
    from fastmcp import Client

    from tests.benchmarks.measure import table
    from tests.benchmarks.search_contenders import FastMcp, FastMcpWide, Gqlmcp, Neo
    from tests.benchmarks.search_sets import load

    rows, alone, lists, fits = [], [], [], []
    for name, document, tasks in load(names):
        alone.append([name, *search_alone(document, tasks)])
        if any(task.patterns for task in tasks):
            fits.append([name, example_fit(document, tasks)])
        if name == "github":
            alone.append(["github, 8 copies", *search_alone(copied(document, 8), tasks)])
        async with Client(Gqlmcp(document, "simple").server) as client:
            lists.append([name, await tool_list_bytes(client)])
        # On GitHub's document each FastMCP search takes seconds, so only its default form runs.
        peers = (FastMcp, Neo) if name == "github" else (FastMcp, FastMcpWide, Neo)
        for contender in (Gqlmcp, *peers) if with_peers else (Gqlmcp,):
            listed, outcomes = await run(contender(document), tasks)
            rows.append([f"{name} ({len(tasks)})", contender.title, *row(listed, outcomes)])
            for task, missed, *_ in outcomes if show_misses and contender is Gqlmcp else ():
                if missed:
                    print(f"{task.text}: {', '.join(missed)}")
    header = ["API (tasks)", "Search", "Tool list, bytes", "Tuned", "Held out", "All", "Calls", "Bytes", "ms"]
    table("Needed operations named / tasks with all of them named", header, rows)
    table("Examples that fit their task", ["API", "Tasks"], fits)
    table("Search alone, ms of CPU", ["API", "Operations", "Index", "Median", "Slowest"], alone)
    table("The tool list in simple mode", ["API", "Bytes"], lists)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apis", nargs="*", help="such as spotify, github or prefect; all by default")
    parser.add_argument("--misses", action="store_true", help="print the operations that gqlmcp missed")
    parser.add_argument("--no-peers", action="store_true", help="measure gqlmcp alone, which is quick")
    arguments = parser.parse_args()
    run_beside_peers("tests.benchmarks.search")
    asyncio.run(compare(arguments.apis, arguments.misses, not arguments.no_peers))


if __name__ == "__main__":
    main()
