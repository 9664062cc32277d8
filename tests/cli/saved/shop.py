"""The app whose schema release 0.1 saved in `shop.graphql`, with `gqlmcp sdl shop:app --allow-mutation`."""

from typing import Any

from fastapi import FastAPI, UploadFile
from pydantic import BaseModel

app = FastAPI(title="Shop")


class Customer(BaseModel):
    id: int
    name: str


class Order(BaseModel):
    id: int
    customer_id: int
    notes: dict[str, Any]


@app.get("/customers/{customer_id}", tags=["customers"])
def get_customer(customer_id: int) -> Customer: ...


@app.get("/orders", tags=["orders"])
def list_orders(customer_id: int | None = None, offset: int = 0, limit: int = 20) -> list[Order]: ...


@app.get("/orders/{order_id}", tags=["orders"])
def get_order(order_id: int) -> Order: ...


@app.post("/orders/{order_id}/receipt", tags=["orders"])
def add_receipt(order_id: int, file: UploadFile) -> Order: ...
