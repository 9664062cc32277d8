"""Calls that cannot change the answer do not crowd out those that can."""

import pytest
from fastapi import FastAPI, Query
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.engine.library import codes


class Customer(BaseModel):
    id: int


class Order(BaseModel):
    id: int


@pytest.fixture
def app():
    app = FastAPI()
    app.state.pages = []

    @app.get("/customers", tags=["t"])
    async def customers() -> list[Customer]:
        return [Customer(id=number) for number in range(300)]

    @app.get("/customers/{customer_id}", tags=["t"])
    async def customer(customer_id: int) -> Customer: ...

    @app.get("/customers/{customer_id}/orders", tags=["t"])
    async def orders(customer_id: int, page: int = 1, per_page: int = Query(20, le=20)) -> list[Order]:
        app.state.pages.append(page)
        return [Order(id=customer_id * 100 + n) for n in range(30)][(page - 1) * per_page : page * per_page]

    return app


async def test_checks_for_missed_rows_leave_the_budget_to_the_lists_of_other_rows(app):
    response = await Bridge(app).execute("{ t { customers { orders @flatten { n: id @count } } } }")
    assert response == {"data": {"t": {"customers": [{"n": 9000}]}}}


async def test_a_count_from_a_later_page_is_given_up_after_one_call(app):
    text = "{ t { orders(customer_id: 1, page: 2, per_page: 5) @slice(limit: 0) { id } } }"
    assert (codes(await Bridge(app).execute(text)), app.state.pages) == (["INCOMPLETE"], [2])
