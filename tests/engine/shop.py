"""Orders with lines and customers, typed and untyped, for the questions that a whole collection answers."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel


class Customer(BaseModel):
    id: int
    name: str
    country: str | None
    age: int | None = None


class Line(BaseModel):
    sku: str
    qty: int
    price: Decimal


class Order(BaseModel):
    id: int
    customer_id: int | None
    status: Literal["open", "late", "archived"]
    total: Decimal | None
    weight: float | None = None
    size: str | None = None
    placed: datetime
    shipped: datetime | None = None
    tags: list[str] = []
    lines: list[Line] = []
    meta: dict[str, Any] | None = None


class Listing(BaseModel):
    items: list[Order]


def order(id, customer_id, status, total, placed, lines=(), **more):
    lines = [{"sku": sku, "qty": qty, "price": price} for sku, qty, price in lines]
    return dict(
        id=id, customer_id=customer_id, status=status, total=total, placed=placed, lines=lines, **more
    )


CUSTOMERS = [
    {"id": 1, "name": "Ada", "country": "DE", "age": 30},
    {"id": 2, "name": "Bo", "country": "FR", "age": 50},
    {"id": 3, "name": "ÇELIK", "country": "DE", "age": 41},
    {"id": 4, "name": "Di", "country": None},
]
ORDERS = [
    order(
        *(1, 1, "late", "100.10", "2026-01-31T23:30:00Z", [("tent", 1, "90.10"), ("peg", 20, "0.50")]),
        shipped="2026-02-01T00:30:00Z",
        weight=0.1,
        size="900Mi",
        tags=["gift", "rush"],
        meta={"usage": {"cpu.total": 1.5}, "box": {"w": 1.0, "h": 2}, "fees": [{"n": 1}, {"n": 2}]},
    ),
    order(
        *(2, 2, "open", "600.20", "2026-02-01T00:00:00Z", [("tent", 6, "100")]),
        shipped="2026-02-03T00:00:00Z",
        weight=0.2,
        size="2Gi",
        tags=["gift"],
        meta={"usage": {"cpu.total": 2}, "fees": [{"n": 4}]},
    ),
    order(3, 3, "late", "50.00", "2026-02-15T12:00:00Z", [("peg", 7, "0.50")], size="1Gi"),
    order(4, 1, "open", None, "2026-03-01T00:30:00+01:00"),
]


def make_shop(orders=ORDERS, customers=CUSTOMERS):
    app = FastAPI()
    app.state.orders, app.state.customers, app.state.calls = orders, customers, []

    @app.get("/orders", tags=["shop"])
    async def orders() -> Listing:
        app.state.calls.append("orders")
        return {"items": app.state.orders}

    @app.get("/untyped", tags=["shop"])
    async def untyped():
        app.state.calls.append("untyped")
        return Listing(items=app.state.orders).model_dump(mode="json")

    @app.get("/customers", tags=["shop"])
    async def customers() -> list[Customer]:
        return app.state.customers

    @app.get("/customers/{customer_id}", tags=["shop"])
    async def customer(customer_id: int) -> Customer:
        app.state.calls.append(customer_id)
        for one in app.state.customers:
            if one["id"] == customer_id:
                return one
        raise HTTPException(404, "No such customer")

    @app.get("/customers/{customer_id}/orders", tags=["shop"])
    async def orders_of(customer_id: int, status: str | None = None) -> list[Order]:
        own = [one for one in app.state.orders if one["customer_id"] == customer_id]
        return [one for one in own if status in (None, one["status"])]

    return app


async def ask(bridge, items, route="orders", variables=None, declared=""):
    response = await bridge.execute(
        f"query{declared} {{ shop {{ {route} {{ items {items} }} }} }}", variables
    )
    return ((response.data or {}).get("shop", {}).get(route) or {}).get("items"), response


async def answer(bridge, items, route="orders"):
    rows, response = await ask(bridge, items, route)
    assert response.errors is None and "warnings" not in (response.extensions or {})
    return rows
