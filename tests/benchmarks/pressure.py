"""Requests that are within all limits and as heavy as can be: what they cost everyone else."""

import asyncio
import json
import socket
import time
from contextlib import ExitStack, asynccontextmanager
from functools import cache
from itertools import repeat
from urllib.parse import urlsplit

from fastapi import FastAPI, Response
from pydantic import BaseModel, JsonValue

from tests.benchmarks.contenders import other, ours, rest
from tests.benchmarks.measure import (
    Contender,
    answer,
    connection,
    cpu_per_job,
    cpu_seconds,
    duration,
    get,
    graphql,
    megabytes,
    memory,
    table,
    times,
    tool,
)
from tests.child.environments import twin

APP = f"{__name__}:app"
HUGE = 400_000
"""Rows in a reply of 63 MB."""
REPLY = 60_000_000


class Line(BaseModel):
    sku: str
    count: int


class Row(BaseModel):
    id: int
    name: str
    price: float
    made: str
    tags: list[str]
    lines: list[Line]


class Holder(BaseModel):
    id: int
    meta: JsonValue
    values: list[int]


@cache
def rows(count):
    def row(n):
        lines = [{"sku": f"s{n % 50}", "count": n % 7}, {"sku": "s", "count": 1}]
        made = f"2026-{n % 12 + 1:02}-01T10:00:00Z"
        name, tags = f"Row {n * 7919 % count}", [f"t{n % 9}", "b"]
        return {
            "id": n,
            "name": name,
            "price": n * 37 % 1000 + 0.25,
            "made": made,
            "tags": tags,
            "lines": lines,
        }

    return json.dumps([row(n) for n in range(count)], separators=(",", ":")).encode()


@cache
def holders(count, values):
    meta = {f"k{n}": {"v": n} for n in range(100)}
    return json.dumps([{"id": n, "meta": meta, "values": [*range(values)]} for n in range(count)]).encode()


@asynccontextmanager
async def lifespan(app):
    async def probe():
        """A request to /_gqlmcp/live takes three passes of the loop. CPU time leaves other processes out."""
        while True:
            start = time.process_time()
            for seconds in (0.002, 0, 0):
                await asyncio.sleep(seconds)
            app.state.longest = max(app.state.longest, time.process_time() - start)

    app.state.longest, task = 0, asyncio.create_task(probe())
    yield
    task.cancel()


app = FastAPI(lifespan=lifespan)


def as_json(body):
    return Response(body, media_type="application/json")


@app.get("/rows", tags=["t"], response_model=list[Row])
async def list_rows(count: int):
    return as_json(rows(count))


@app.get("/untyped", tags=["t"])
async def untyped(count: int):
    return as_json(rows(count))


@app.get("/rows/{number}", tags=["t"], response_model=Line)
async def get_line(number: int):
    return as_json(b'{"sku":"s","count":%d}' % number)


@app.get("/holders", tags=["t"], response_model=list[Holder])
async def list_holders(count: int, values: int = 0):
    return as_json(holders(count, values))


@app.get("/text", tags=["t"], response_model=str)
async def text(size: int):
    await asyncio.sleep(0.05)
    return as_json(b'"%s"' % (b"x" * size))


@app.get("/longest-wait", include_in_schema=False)
async def longest_wait() -> float:
    await asyncio.sleep(0.02)
    longest, app.state.longest = app.state.longest, 0
    return longest


def _read(field, declared="", **variables):
    return graphql(f"query {declared} {{ t {{ {field} }} }}", **variables)


def _aliases(count, field):
    return " ".join(f"a{n}: {field}" for n in range(count))


def _heavy_requests():
    huge, many = f"list_rows(count: {HUGE})", "list_rows(count: 20000)"
    wheres = " ".join(f'@where(field: "values", ne: {-n - 1})' for n in range(60))
    sums = " + ".join(["price * id"] * 20)
    return {
        "700 aliases of `@pick` with 100 paths, 5 rows": _read(
            f"list_holders(count: 5) {{ {_aliases(700, 'meta @pick(paths: $p)')} }}",
            "($p: [String!]!)",
            p=[f"k{n}.v" for n in range(100)],
        ),
        "60 `@where` on a list field of 100,000": _read(
            f"list_holders(count: 2, values: 100000) {wheres} {{ id }}"
        ),
        "1,000 aliases of a leaf, 1,000 rows": _read(f"list_rows(count: 1000) {{ {_aliases(1000, 'id')} }}"),
        "100 aliases of a route": _read(_aliases(100, "list_rows(count: 1500) { id lines { sku } }")),
        "20,000 rows: `@sort` by four keys": _read(
            f'{many} @sort(by: "made") @sort(by: "price") @sort(by: "name") @sort(by: "id") {{ id }}'
        ),
        "20,000 rows: a long expression": _read(f'{many} {{ price @calc(expr: "{sums}") }}'),
        "20,000 rows: `in` with 50,000 values": _read(
            f'{many} @where(field: "id", in: $v) {{ id }}', "($v: [JSON!])", v=[*range(50_000)]
        ),
        "20,000 rows: a nested `@sort` and `@slice`": _read(
            f'{many} {{ lines @sort(by: "count") @slice(limit: 1) {{ sku }} }}'
        ),
        "20,000 rows: `@slice(per:)`": _read(f'{many} @slice(limit: 1, per: "name") {{ id }}'),
        "20,000 rows, each with six errors": _read(
            "untyped(count: 20000) { id { a } name { a } price { a } made { a } a: id { a } b: id { a } }"
        ),
        "`@each` over 900 ids": _read(
            "get_line(number: $n) @each(in: $n) { sku count }", "($n: [Int!]!)", n=[*range(900)]
        ),
        "`@export` of 20,000 ids into a filter": _read(
            f'{many} {{ id @export(as: "id") }} b: {many} @where(field: "id", in: $id) {{ name }}'
        ),
        "63 MB: `@export` of every id into a filter": _read(
            f'{huge} {{ id @export(as: "id") }} b: {many} @where(field: "id", in: $id) {{ name }}'
        ),
        "63 MB: `@sort`": _read(f'{huge} @sort(by: "name") @slice(limit: 5) {{ id }}'),
        "63 MB: `@sort`, all rows": _read(f'{huge} @sort(by: "name") {{ id }}'),
        "63 MB: `@where` with an expression": _read(
            f"""{huge} @where(expr: "month(made) == '2026-03' and price > 990") {{ id }}"""
        ),
        "63 MB: aggregates in 12 groups": _read(f"{huge} {{ made id @count price @sum }}"),
        "63 MB: aggregates in 400,000 groups": _read(f"{huge} @slice(limit: 5) {{ name price @sum }}"),
        "63 MB: `@flatten` and `@sum`": _read(f"{huge} {{ lines @flatten {{ sku count @sum }} }}"),
        "63 MB: `@pick`": _read(f'untyped(count: {HUGE}) @pick(paths: ["id", "lines.sku"])'),
        "63 MB: every field": _read(f"{huge} {{ id name price made tags lines {{ sku count }} }}"),
        "63 MB: cut to fit an MCP result": tool(
            "graphql_query", query=f"{{ t {{ untyped(count: {HUGE}) }} }}"
        ),
    }


async def stalls(_effort):
    """The longest wait of /_gqlmcp/live during one heavy request."""
    found = []
    with ours(APP) as bridge:
        for path in (f"/rows?count={HUGE}", "/rows?count=20000", "/holders?count=2&values=100000"):
            async with connection(bridge) as send:
                await send(get(path))
        for label, request in _heavy_requests().items():
            await answer(bridge, get("/longest-wait"))
            before = cpu_seconds(bridge)
            response = await answer(bridge, request)
            cost, wait = cpu_seconds(bridge) - before, await answer(bridge, get("/longest-wait"))
            outcome = response["errors"][0]["extensions"]["code"] if "errors" in response else "Answered"
            found.append([label, outcome, duration(cost), duration(wait)])
    table("Heavy requests", ["Request", "Outcome", "Server CPU", "Longest wait of a probe"], found)


async def nested(effort):
    """1,000 rows with a nested `@slice`, beside the same query without it."""
    with ours(APP) as bridge:
        jobs = {
            directive: Contender(
                bridge, repeat([_read(f"list_rows(count: 1000) {{ id name lines {directive} {{ sku }} }}")])
            )
            for directive in ("", "@slice(limit: 1)")
        }
        plain, sliced = (await cpu_per_job(jobs, effort)).values()
    ratio = times(sliced / plain)
    table("A nested @slice", ["Without", "With", "Ratio"], [[duration(plain), duration(sliced), ratio]])


async def in_flight(_effort):
    """The server's peak memory with 64 callers of 60 MB replies, and with ten that never read."""
    found = []
    with other(rest, APP) as service:
        targets = {
            "Imported": [APP],
            "In its own interpreter": [APP, "--python", str(twin())],
            "Remote": [f"{service.url}/openapi.json"],
        }
        for where, target in targets.items():
            for label, stalled, callers in (("64 callers", 0, 64), ("10 never read, 1 does", 10, 1)):
                with ours(*target) as bridge:
                    answered = await _crowd(bridge, stalled, callers)
                    peak = memory(bridge.process.pid, "VmHWM")
                found.append([f"{where}: {label}", f"{answered} of {callers}", megabytes(peak)])
    table("Bytes in flight", ["Callers", "Answered", "Peak memory"], found)


async def _crowd(bridge, stalled, callers):
    """How many got their answer. The others must have been told why not."""
    request = _read(f"text(size: {REPLY})")

    async def call():
        async with connection(bridge) as send:
            _, body = await send(request)
        assert len(body) > REPLY or b"--max-bytes-in-flight" in body or b"TIMEOUT" in body, body
        return len(body) > REPLY

    with ExitStack() as stack:
        for _ in range(stalled):
            address = ("127.0.0.1", urlsplit(bridge.url).port)
            stack.enter_context(socket.create_connection(address)).sendall(request)
        await asyncio.sleep(2 if stalled else 0)
        return sum(await asyncio.gather(*(call() for _ in range(callers))))
