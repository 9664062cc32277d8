"""A paged collection that can be changed, with a journal of what reached it."""

import asyncio
from typing import Any

from fastapi import FastAPI, HTTPException, Query, Response
from pydantic import BaseModel


class Customer(BaseModel):
    id: int
    name: str
    country: str


class Order(BaseModel):
    id: int
    customer_id: int
    status: str
    total: int
    note: str | None = None
    tags: list[str] = []


class OrderPage(BaseModel):
    items: list[Order]
    total: int


class NewOrder(BaseModel):
    customer_id: int
    total: int = 0


class OrderChange(BaseModel):
    status: str | None = None
    total: int | None = None
    note: str | None = None


class Ids(BaseModel):
    ids: list[int]


def make_ledger(orders=250):
    """Every third order is late. `state.before_write` may delay or fail a write."""
    app = FastAPI()
    state = app.state
    state.reads, state.writes, state.before_write = [], [], None
    state.customers = {n: Customer(id=n, name=f"c{n}", country="DE" if n % 2 else "FR") for n in range(1, 6)}
    state.orders = {
        n: Order(id=n, customer_id=n % 4 + 1, status="open" if n % 3 else "late", total=n * 7 % 101)
        for n in range(1, orders + 1)
    }

    def found(table, key):
        if key not in table:
            raise HTTPException(404, "Not found")
        return table[key]

    def page(rows, offset, limit):
        state.reads.append((offset, limit))
        return {"items": rows[offset : offset + limit], "total": len(rows)}

    async def writing(*entry):
        state.writes.append(entry)
        await (state.before_write(entry) if state.before_write else asyncio.sleep(0))

    @app.get("/orders", tags=["orders"])
    async def list_orders(
        status: str | None = None, offset: int = 0, limit: int = Query(20, le=50)
    ) -> OrderPage:
        return page([one for one in state.orders.values() if status in (None, one.status)], offset, limit)

    @app.get("/untyped", tags=["orders"])
    async def untyped(offset: int = 0, limit: int = Query(20, le=50)):
        return page(list(state.orders.values()), offset, limit)

    @app.get("/bare", tags=["orders"])
    async def bare(response: Response, offset: int = 0, limit: int = Query(20, le=50)) -> list[Order]:
        response.headers["x-total-count"] = str(len(state.orders))
        return page(list(state.orders.values()), offset, limit)["items"]

    @app.get("/orders/{order_id}", tags=["orders"])
    async def get_order(order_id: int) -> Order:
        state.reads.append(order_id)
        return found(state.orders, order_id)

    @app.post("/orders", tags=["orders"])
    async def create_order(body: NewOrder) -> Order:
        await writing("create", body.customer_id)
        order = Order(id=max(state.orders) + 1, status="open", **body.model_dump())
        return state.orders.setdefault(order.id, order)

    @app.patch("/orders/{order_id}", tags=["orders"])
    async def update_order(order_id: int, body: OrderChange) -> Order:
        await writing("update", order_id)
        changed = found(state.orders, order_id).model_copy(update=body.model_dump(exclude_unset=True))
        state.orders[order_id] = changed
        return changed

    @app.delete("/orders/{order_id}", tags=["orders"], status_code=204)
    async def delete_order(order_id: int) -> None:
        await writing("delete", order_id)
        del state.orders[found(state.orders, order_id).id]

    @app.post("/orders/ship", tags=["orders"])
    async def ship(body: Ids) -> int:
        await writing("ship", body.ids)
        return len(body.ids)

    @app.delete("/orders", tags=["orders"])
    async def purge(ids: list[int] = Query([])) -> int:
        await writing("purge", ids)
        return len(ids)

    @app.put("/labels/{name}", tags=["orders"])
    async def put_label(name: str, body: dict[str, Any]) -> dict[str, Any]:
        await writing("label", name, body)
        return body

    @app.get("/customers", tags=["customers"])
    async def list_customers() -> list[Customer]:
        return list(state.customers.values())

    @app.get("/customers/{customer_id}", tags=["customers"])
    async def get_customer(customer_id: int) -> Customer:
        state.reads.append(customer_id)
        return found(state.customers, customer_id)

    @app.get("/customers/{customer_id}/orders", tags=["customers"])
    async def orders_of(customer_id: int, offset: int = 0, limit: int = Query(20, le=50)) -> OrderPage:
        return page([one for one in state.orders.values() if one.customer_id == customer_id], offset, limit)

    return app


app = make_ledger()
