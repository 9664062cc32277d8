"""Directives over every page of a list, beside plain REST and FastMCP's CodeMode."""

import json
import tracemalloc
from functools import cache
from itertools import repeat
from random import Random
from typing import Annotated, Literal

from fastapi import FastAPI, Query
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.benchmarks.apps import Item, items
from tests.benchmarks.contenders import code_mode, other, ours, rest
from tests.benchmarks.measure import (
    Contender,
    answer,
    cpu_per_job,
    duration,
    get,
    graphql,
    megabytes,
    table,
    times,
    tool,
    tool_text,
)

TARGET = f"{__name__}:app"
TOP_TEN = """{ shop { list_items(rows: %d, order: %s) {
    items @sort(by: "price", desc: true) @slice(limit: 10) { id price } } } }"""
SUM = "{ shop { list_items(rows: 2000) { items { stock @sum } } } }"
SUM_AS_CODE = """
total = 0
for page in range(1, 21):
    found = await call_tool("list_items", {"rows": 2000, "page": page, "size": 100})
    total += sum(item["stock"] for item in found["items"])
return total
"""
app = FastAPI()


class ItemPage(BaseModel):
    items: list[Item]
    total: int
    page: int
    size: int


@cache
def ordered(count, order):
    return items(count) if order == "by_id" else Random(0).sample(items(count), count)


@app.get("/items", tags=["shop"], operation_id="list_items")
async def list_items(
    rows: int,
    order: Literal["by_id", "shuffled"] = "by_id",
    page: Annotated[int, Query(ge=1)] = 1,
    size: Annotated[int, Query(ge=1, le=100)] = 20,
) -> ItemPage:
    found = ordered(rows, order)[(page - 1) * size : page * size]
    return ItemPage(items=found, total=rows, page=page, size=size)


def _pages(count, order="by_id"):
    return [get(f"/items?rows={count}&order={order}&page={n + 1}&size=100") for n in range(count // 100)]


def _top_ten(count, order):
    best = sorted(ordered(count, order), key=lambda item: -item.price)[:10]
    data = {"shop": {"list_items": {"items": [{"id": one.id, "price": one.price} for one in best]}}}
    return {"data": data, "extensions": {"counts": {"shop.list_items.items": count}}}


async def top_ten(effort):
    """The top ten of 100,000 rows at 100 a page: CPU beside the same pages over REST, and memory."""
    rows = []
    with other(rest, TARGET) as plain, ours(TARGET) as bridge:
        for order in ("by_id", "shuffled"):
            request = graphql(TOP_TEN % (100_000, order))
            assert await answer(bridge, request) == _top_ten(100_000, order)
            pair = {
                "ours": Contender(bridge, repeat([request])),
                "rest": Contender(plain, repeat(_pages(100_000, order))),
            }
            cost = await cpu_per_job(pair, effort)
            ratio = cost["ours"] / cost["rest"]
            peaks = [megabytes(await _peak(count, order)) for count in (10_000, 100_000)]
            rows.append([order, *map(duration, cost.values()), times(ratio), *peaks])
    header = ["Order", "gqlmcp", "REST", "Ratio", "Peak memory, 10,000 rows", "100,000 rows"]
    table("The top ten of 100,000 rows", header, rows)


async def _peak(count, order):
    async with Bridge(app) as bridge:
        assert await bridge.execute(TOP_TEN % (count, order)) == _top_ten(count, order)
        tracemalloc.start()
        await bridge.execute(TOP_TEN % (count, order))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return peak


async def sum_pages(effort):
    """The sum of a field over 20 pages of 100 rows through MCP, beside FastMCP's CodeMode."""
    query, code = tool("graphql_query", query=SUM), tool("execute", code=SUM_AS_CODE)
    with other(rest, TARGET) as plain, ours(TARGET) as bridge, other(code_mode, TARGET) as peer:
        expected = sum(item.stock for item in items(2000))
        found = json.loads(await tool_text(bridge, query))
        assert found == {"data": {"shop": {"list_items": {"items": [{"stock": expected}]}}}}
        assert json.loads(await tool_text(peer, code)) == expected
        contenders = {
            "gqlmcp": Contender(bridge, repeat([query])),
            "CodeMode": Contender(peer, repeat([code])),
            "REST": Contender(plain, repeat(_pages(2000))),
        }
        cost = await cpu_per_job(contenders, effort)
    ratio = cost["CodeMode"] / cost["gqlmcp"]
    row = [*map(duration, cost.values()), times(ratio)]
    table("A sum over 20 pages", [*cost, "CodeMode / gqlmcp"], [row])
