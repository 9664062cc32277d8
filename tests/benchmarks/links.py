"""What a link adds to the rows that hold it."""

from functools import cache
from itertools import repeat
from typing import Annotated

from fastapi import FastAPI, HTTPException, Query, Response
from pydantic import BaseModel

from tests.benchmarks.apps import Customer, Item, Order, items, orders
from tests.benchmarks.contenders import ours
from tests.benchmarks.measure import (
    Contender,
    answer,
    cpu_per_job,
    duration,
    graphql,
    megabytes,
    memory,
    table,
    times,
)

APP = f"{__name__}:app"
MISSING, COUNTED = 1003, 2003
app = FastAPI()


class Line(Item):
    customer_id: int


class Sale(BaseModel):
    id: int
    shop_id: int


class Shop(Customer):
    pass


class Report(BaseModel):
    id: int
    notes: list[str]


class Filing(BaseModel):
    report_id: int


@cache
def rows_for(first, wide):
    if wide:
        return [Line(**dict(item), customer_id=first + item.id % 10) for item in items(1000)]
    return [Order(id=order.id, customer_id=first + order.customer_id) for order in orders(1000, 10)]


@app.get("/orders", tags=["shop"])
async def list_orders(first: int = 0) -> list[Order]:
    return rows_for(first, False)


@app.get("/lines", tags=["shop"])
async def list_lines(first: int = 0) -> list[Line]:
    return rows_for(first, True)


@app.get("/customers/{id}", tags=["shop"])
async def get_customer(id: int, response: Response) -> Customer:
    if id == MISSING:
        raise HTTPException(404)
    if id == COUNTED:
        response.headers["X-Total-Count"] = "1"
    return Customer(id=id, name=f"Customer {id}")


@app.get("/sales", tags=["shop"])
async def list_sales() -> list[Sale]:
    return [Sale(id=number, shop_id=number) for number in range(600)]


@app.get("/shops", tags=["shop"])
async def list_shops(ids: Annotated[list[int], Query()]) -> list[Shop]:
    return [Shop(id=id, name=f"Shop {id}") for id in ids]


@app.get("/shops/{id}", tags=["shop"])
async def get_shop(id: int) -> Shop:
    return Shop(id=id, name=f"Shop {id}")


@app.get("/filings", tags=["shop"])
async def list_filings() -> list[Filing]:
    return [Filing(report_id=number) for number in range(100)]


@app.get("/reports/{id}", tags=["shop"], response_model=Report)
async def get_report(id: int):
    notes = b",".join([b'"%s"' % (b"x" * 97)] * 100_000)
    return Response(b'{"id":%d,"notes":[%s]}' % (id, notes), media_type="application/json")


def _read(field):
    return graphql(f"{{ shop {{ it: {field} }} }}")


async def _costs(server, effort, *fields):
    contenders = {field: Contender(server, repeat([_read(field)]), True) for field in fields}
    for field in fields:
        assert len((await answer(server, _read(field)))["data"]["shop"]["it"]) >= 600, field
    return (await cpu_per_job(contenders, effort)).values()


def _times(cost, base):
    return f"{duration(cost)}, {times(cost / base)}"


async def links(effort):
    """1,000 rows with a link to ten targets; 600 ids in batches; 100 links to 10 MB replies."""
    rows = []
    with ours(APP) as server:
        for label, route in (("2 keys", "list_orders"), ("11 keys", "list_lines")):
            linked = (f"{route}(first: {first}) {{ id customer {{ name }} }}" for first in (0, 1000, 2000))
            alone, link, *odd = await _costs(server, effort, f"{route} {{ id customer_id }}", *linked)
            rows.append([label, duration(alone), _times(link, alone), *(_times(c, link) for c in odd)])
        header = ["A row has", "Alone", "With the link", "One target is a 404", "One sends `X-Total-Count`"]
        table("1,000 rows and ten linked targets", header, rows)
        (batched,) = await _costs(server, effort, "list_sales { shop { name } }")
        reports = await answer(server, _read("list_filings { report { id } }"))
        assert reports["data"]["shop"]["it"] == [{"report": {"id": number}} for number in range(100)]
        peak = memory(server.process.pid, "VmHWM")
    with ours(APP, "--exclude", "GET /shops") as server:
        (single,) = await _costs(server, effort, "list_sales { shop { name } }")
    rows = [
        ["600 ids in batches", duration(batched)],
        ["600 ids, a call each", duration(single)],
        ["100 links to 10 MB replies, peak memory", megabytes(peak)],
    ]
    table("Large joins", ["Work", "Server"], rows)
