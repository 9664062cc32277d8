"""Time and memory at ten times the size."""

import asyncio
import multiprocessing
import os
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat

from gqlmcp import Bridge
from tests.benchmarks import apps, work
from tests.benchmarks.contenders import FEATURES, ours
from tests.benchmarks.measure import (
    Contender,
    answer,
    cpu_in_process,
    cpu_per_job,
    cpu_seconds,
    directly,
    duration,
    get,
    graphql,
    megabytes,
    memory,
    table,
    times,
)

HEADER = ["Size", "Before", "After", "Growth"]


def _grown(label, unit, small, large):
    return [label, unit(small), unit(large), times(large / small)]


async def growth(effort):
    """Ten times the rows, and ten times the calls of a link."""
    kinds = {
        "1,000 to 10,000 rows": (1000, "list_items(count: SIZE) " + work.selection(work.SIX)),
        "100 to 1,000 linked customers": (
            100,
            "list_orders(count: SIZE, customers: SIZE) { customer { name } }",
        ),
    }
    rows = []
    async with Bridge(apps.features(), max_calls=1001) as bridge:
        for label, (size, field) in kinds.items():
            fields = {count: field.replace("SIZE", str(count)) for count in (size, 10 * size)}
            with ours(FEATURES, "--max-calls", "1001") as server:
                jobs = {
                    count: repeat([graphql(f"{{ shop {{ {text} }} }}")]) for count, text in fields.items()
                }
                cost = await cpu_per_job(
                    {count: Contender(server, job) for count, job in jobs.items()}, effort
                )
            rows.append(_grown(f"{label}: CPU of /graphql", duration, *cost.values()))
            runs = {count: _runner(bridge, text, count) for count, text in fields.items()}
            cost = await cpu_in_process(runs, effort)
            rows.append(_grown(f"{label}: CPU of `Bridge.execute`", duration, *cost.values()))
            rows.append(_grown(f"{label}: memory", megabytes, *[await _peak(run) for run in runs.values()]))
    table("Growth of one request", HEADER, rows)


def _runner(bridge, field, count):
    async def run():
        response = await bridge.execute(f"{{ shop {{ {field} }} }}")
        (value,) = response["data"]["shop"].values()
        assert len(value) == count and "errors" not in response

    return run


async def _peak(run):
    tracemalloc.start()
    await run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


async def routes(effort):
    """From 1,000 routes to 10,000: the start, FastAPI's own document included, and then one call."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as fresh:
        small, large = fresh.map(_start_in_process, (1000, 10_000), (effort, effort))
    rows = [
        _grown("To the first answer: CPU", duration, small["cpu"], large["cpu"]),
        _grown("To the first answer: memory", megabytes, small["memory"], large["memory"]),
    ]
    for label in ("first route", "last route"):
        costs = [
            f"{duration(run[label]['bridge'])} ({duration(run[label]['app'])})" for run in (small, large)
        ]
        added = [run[label]["bridge"] - run[label]["app"] for run in (small, large)]
        rows.append(
            [
                f"A call to the {label} (the app alone)",
                *costs,
                f"{(added[1] - added[0]) * 1e6:+.0f} µs of ours",
            ]
        )
    table("Growth from 1,000 routes to 10,000", HEADER, rows)


def _start_in_process(count, effort):
    return asyncio.run(_start(count, effort))


async def _start(count, effort):
    async with Bridge(apps.wide(10)) as bridge:  # Imports are the same at any size.
        await bridge.execute("{ area0 { get_thing0(id: 1) { id } } }")
    app = apps.wide(count)
    cpu, resident = time.process_time(), memory(os.getpid(), "VmRSS")
    async with Bridge(app) as bridge:
        found = {}
        for label, number in (("first route", 0), ("last route", count // 10 - 1)):
            area, name = f"area{number // 10}", f"get_thing{number}"
            query = f"{{ {area} {{ {name}(id: 1) {{ id }} }} }}"
            assert await bridge.execute(query) == {"data": {area: {name: {"id": 1}}}}
            found.setdefault("cpu", time.process_time() - cpu)
            found.setdefault("memory", memory(os.getpid(), "VmHWM") - resident)
            pair = {
                "bridge": lambda query=query: bridge.execute(query),
                "app": lambda number=number: directly(app, f"/thing{number}/1"),
            }
            found[label] = await cpu_in_process(pair, effort)
    return found


async def large(_effort):
    """The server's peak memory, over its resting size, for a 50 MB response with every field selected."""
    size = 50_000_000
    selection = work.selection((*work.SCALARS, ("maker", "name", "country")))
    with ours(FEATURES) as bridge:
        await answer(bridge, graphql(f"{{ shop {{ export_items(size: 200000) {selection} }} }}"))
        expected = await answer(bridge, get(f"/export?size={size}"))
        cpu, resident = cpu_seconds(bridge), memory(bridge.process.pid, "VmRSS")
        found = await answer(bridge, graphql(f"{{ shop {{ export_items(size: {size}) {selection} }} }}"))
        cpu, peak = cpu_seconds(bridge) - cpu, memory(bridge.process.pid, "VmHWM") - resident
    assert found == {"data": {"shop": {"export_items": expected}}}
    ratio = times(peak / size)
    row = [f"{len(expected):,}", duration(cpu), megabytes(peak), ratio]
    table("A 50 MB response", ["Rows", "Server CPU", "Peak memory", "Of its size"], [row])
