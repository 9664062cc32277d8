"""A bulk change in one document, beside the same calls over plain REST."""

import json
from itertools import repeat
from typing import Annotated

from fastapi import FastAPI, Query
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.benchmarks.contenders import other, ours, rest
from tests.benchmarks.measure import (
    Contender,
    answer,
    cpu_in_process,
    cpu_per_job,
    duration,
    get,
    graphql,
    http,
    table,
    times,
    tool,
)

APP = f"{__name__}:app"
DOCUMENT = """mutation {
  _query { shop { list_orders { items @slice(limit: %d) { id @export(as: "id") } } } }
  shop { update_order(order_id: $id, body: {status: "archived"}) @each(in: $id, max: 900) { id } } }"""


class Change(BaseModel):
    status: str


class Order(Change):
    id: int


class Page(BaseModel):
    items: list[Order]
    total: int


app, orders = FastAPI(), [Order(id=number, status="late") for number in range(2000)]
app.state.writes = 0


@app.get("/orders", tags=["shop"])
async def list_orders(offset: int = 0, limit: Annotated[int, Query(le=100)] = 20) -> Page:
    return Page(items=orders[offset : offset + limit], total=len(orders))


@app.patch("/orders/{order_id}", tags=["shop"])
async def update_order(order_id: int, body: Change) -> Order:
    app.state.writes += 1
    return Order(id=order_id, status=body.status)


@app.get("/writes", include_in_schema=False)
async def writes() -> int:
    return app.state.writes


def _over_rest(count):
    pages = [get(f"/orders?offset={at}&limit={min(count, 100)}") for at in range(0, count, 100)]
    return pages + [http("PATCH", f"/orders/{number}", b'{"status":"archived"}') for number in range(count)]


async def steps(effort):
    """A read and a write for each row, through /graphql, MCP and Python."""
    rows = []
    with other(rest, APP) as plain, ours(APP, "--allow-mutation") as served:
        async with Bridge(app, allow_mutation=True) as bridge:
            for count in (50, 500):
                document, before = DOCUMENT % count, await answer(served, get("/writes"))
                await answer(served, graphql(document))
                assert await answer(served, get("/writes")) == before + count
                preview = json.dumps({"query": document, "extensions": {"dry_run": True}}).encode()
                contenders = {
                    "rest": Contender(plain, repeat(_over_rest(count))),
                    "graphql": Contender(served, repeat([graphql(document)])),
                    "mcp": Contender(served, repeat([tool("graphql_mutation", query=document)])),
                    "dry": Contender(served, repeat([http("POST", "/graphql", preview)])),
                }
                cost = await cpu_per_job(contenders, effort)
                cost |= await cpu_in_process({"python": lambda text=document: bridge.execute(text)}, effort)
                ratio = max(cost["graphql"], cost["mcp"]) / cost["rest"]
                cells = (duration(cost[name]) for name in ("rest", "graphql", "mcp", "python", "dry"))
                rows.append([count, *cells, times(ratio)])
    header = ["Writes", "REST", "`/graphql`", "MCP", "`Bridge`", "Dry run", "Against REST"]
    table("A bulk change", header, rows)
