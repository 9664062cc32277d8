"""Links to, from and through paged routes, with the app's own data as the oracle."""

from collections import Counter

import pytest
from fastapi import FastAPI, Query
from pydantic import BaseModel

from gqlmcp import Bridge

# The first customer has several pages of orders, and they come first.
BUYERS = [1] * 130 + [2, 3, 2] * 9 + list(range(5, 605))


class Customer(BaseModel):
    id: int
    name: str


class Order(BaseModel):
    id: int
    customer_id: int


class Orders(BaseModel):
    items: list[Order]
    total: int


class Customers(BaseModel):
    items: list[Customer]
    total: int


class Search(BaseModel):
    customer_id: int | None = None
    offset: int = 0
    limit: int = 20


def page(rows, offset, limit):
    return {"items": rows[offset : offset + min(limit, 50)], "total": len(rows)}


def make_shop(*, honours_filter=True, in_body=False, batches=False):
    app = FastAPI()

    def orders(shop, customer_id, offset, limit):
        rows = [{"id": number, "customer_id": buyer} for number, buyer in enumerate(BUYERS)]
        kept = [row for row in rows if not honours_filter or customer_id in (None, row["customer_id"])]
        return page(kept if shop == "north" else [], offset, limit)

    async def by_query(shop: str, customer_id: int | None = None, offset: int = 0, limit: int = 20) -> Orders:
        return orders(shop, customer_id, offset, limit)

    async def by_body(shop: str, body: Search) -> Orders:
        return orders(shop, body.customer_id, body.offset, body.limit)

    if in_body:
        app.post("/shops/{shop}/orders/search", tags=["t"], name="orders")(by_body)
    else:
        app.get("/shops/{shop}/orders", tags=["t"], name="orders")(by_query)

    @app.get("/shops/{shop}/customers/{id}", tags=["t"])
    async def customer(shop: str, id: int) -> Customer:
        return Customer(id=id, name=f"{shop} {id}")

    async def some(shop: str, ids: list[int] = Query([]), offset: int = 0, limit: int = 20) -> Customers:
        return page([{"id": id, "name": f"{shop} {id}"} for id in sorted(ids or range(1, 5))], offset, limit)

    if batches:
        app.get("/shops/{shop}/customers", tags=["t"], name="customers")(some)
    return app


async def ask(selection, **options):
    read = ["POST */search"] if options.get("in_body") else []
    async with Bridge(make_shop(**options), read=read) as bridge:
        response = await bridge.execute(f"{{ t {{ it: {selection} }} }}")
    codes = [error["extensions"]["code"] for error in response.get("errors", ())]
    return response["data"]["t"]["it"], codes, response.get("extensions", {})


FIRST = 'customer(shop: "north", id: 1)'


@pytest.mark.parametrize("in_body", [False, True])
async def test_a_reverse_link_reads_every_page_that_its_directives_need(in_body):
    found, codes, _ = await ask(f"{FIRST} {{ orders {{ items @all {{ id }} }} }}", in_body=in_body)
    assert (found["orders"]["items"], codes) == ([{"id": number} for number in range(130)], [])
    _, codes, notes = await ask(
        f"{FIRST} {{ orders {{ items @slice(limit: 0) {{ id }} }} }}", in_body=in_body
    )
    assert (notes["counts"], codes) == ({"t.it.orders.items": 130}, [])


async def test_with_no_directive_it_gives_one_page_and_says_so():
    found, codes, notes = await ask(f"{FIRST} {{ orders {{ items {{ id }} }} }}")
    assert (len(found["orders"]["items"]), codes) == (20, [])
    assert notes["pages"]["t.it.orders.items"].items() >= {"read": 20, "total": 130}.items()


@pytest.mark.parametrize("rows", ["@all { id }", "{ n: id @count }", "@slice(limit: 0) { id }"])
async def test_an_ignored_filter_is_caught_on_a_later_page(rows):
    found, codes, notes = await ask(f"{FIRST} {{ orders {{ items {rows} }} }}", honours_filter=False)
    assert (found, codes, notes.get("counts")) == ({"orders": None}, ["BAD_RESPONSE"], None)


async def test_parents_are_chosen_by_the_number_of_their_rows():
    rows = '@where(expr: "len(orders.items.id) == 130 or len(orders.items.id) == 0") { id }'
    found, codes, _ = await ask(f'customers(shop: "north") {{ items {rows} }}', batches=True)
    assert (found["items"], codes) == ([{"id": 1}, {"id": 4}], [])


@pytest.mark.parametrize("batches", [False, True])
async def test_rows_of_every_page_inherit_their_scope_and_join_600_ids(batches):
    selection = 'orders(shop: "north") { items { customer { name } n: id @count } }'
    found, codes, _ = await ask(selection, batches=batches)
    totals = {row["customer"]["name"]: row["n"] for row in found["items"]}
    assert (totals, codes) == (Counter(f"north {buyer}" for buyer in BUYERS), [])


async def test_a_scope_passes_through_a_paged_link_and_a_batch():
    rows = '@where(field: "id", gt: 150) @slice(limit: 1) { customer { name } }'
    found, codes, _ = await ask(
        f'customers(shop: "north") {{ items {{ orders {{ items {rows} }} }} }}', batches=True
    )
    names = [[order["customer"]["name"] for order in row["orders"]["items"]] for row in found["items"]]
    assert (names, codes) == ([[], ["north 2"], ["north 3"], []], [])


async def test_each_item_gives_its_own_scope():
    query = """query($shop: [String!]!) { t { orders(shop: $shop) @each(in: $shop) {
        items @slice(limit: 1) { customer { name } } } } }"""
    async with Bridge(make_shop()) as bridge:
        response = await bridge.execute(query, {"shop": ["south", "north"]})
    assert response["data"]["t"]["orders"] == [{"items": []}, {"items": [{"customer": {"name": "north 1"}}]}]
