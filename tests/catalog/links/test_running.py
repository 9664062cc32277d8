"""Links through `Bridge`, with plain HTTP as the oracle."""

import asyncio
import json
import re
import subprocess
import sys

import httpx2
import pytest
from fastapi import FastAPI, Header, HTTPException
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.servers import serving


class Customer(BaseModel):
    id: int
    name: str
    seen_by: str | None = None


class Product(BaseModel):
    id: int
    name: str


class Run(BaseModel):
    id: int
    name: str


class Order(BaseModel):
    id: int
    customer_id: int | None
    product_ids: list[int | None] | None = None
    owner_id: int = 1
    projectId: str | None = "a b"
    runId: int = 4
    late: bool = False


class Ids(BaseModel):
    any_: list[int]


class Search(BaseModel):
    id: Ids
    limit: int = 100


BUYER = {"operationId": "customer", "parameters": {"customer_id": "$response.body#/0/customer_id"}}
ROWS = [
    Order(id=1, customer_id=0, product_ids=[2, 1, 2], late=True),
    Order(id=2, customer_id=None, projectId=None),
    Order(id=3, customer_id=1, product_ids=[], late=True),
    Order(id=4, customer_id=0, product_ids=[None, 1]),
]


def make_shop(rows=ROWS, meeting=None):
    """The app, and the list of the paths that it is asked for."""
    app, calls = FastAPI(), []
    names = {number: f"Customer {number}" for number in range(300)}

    @app.get("/orders", tags=["shop"], responses={200: {"links": {"buyer": BUYER}}})
    async def orders() -> list[Order]:
        return rows

    @app.get("/customers/{customer_id}", tags=["shop"], operation_id="customer")
    async def customer(customer_id: int, authorization: str | None = Header(None)) -> Customer:
        if meeting:
            await meeting.wait()
        if customer_id not in names:
            raise HTTPException(404, "No such customer")
        return Customer(id=customer_id, name=names[customer_id], seen_by=authorization)

    @app.get("/customers/{customer_id}/orders", tags=["shop"])
    async def orders_of(customer_id: int, late: bool | None = None) -> list[Order]:
        return [row for row in rows if row.customer_id == customer_id and late in (None, row.late)]

    @app.put("/customers/{customer_id}", tags=["shop"])
    async def rename(customer_id: int, name: str) -> Order:
        names[customer_id] = name
        return Order(id=0, customer_id=customer_id)

    @app.get("/products/{id}", tags=["shop"])
    async def product(id: int) -> Product:
        return Product(id=id, name=f"Product {id}")

    @app.get("/projects/{project_id}/runs/{run_id}", tags=["shop"])
    async def run(project_id: str, run_id: int) -> Run:
        return Run(id=run_id, name=f"Run {run_id} of {project_id}")

    @app.get("/users/{user_id}", tags=["shop"])
    async def user(user_id: int):
        return {"login": f"user{user_id}", "admin": False}

    @app.post("/products/search", tags=["shop"])
    async def search(body: Search) -> list[Product]:
        return [await product(id) for id in body.id.any_[: body.limit]]

    def recorded(inner):
        async def record(scope, receive, send):
            if scope["type"] == "http":
                calls.append(scope["path"])
            await inner(scope, receive, send)

        return record

    app.add_middleware(recorded)
    return app, calls


@pytest.fixture(scope="module")
def http():
    with serving(make_shop()[0]) as url, httpx2.Client(base_url=url, trust_env=False) as client:
        yield client


async def ask(selection, shop=None, headers=None, directives="", **settings):
    """The orders, the errors and the paths called."""
    app, calls = shop or make_shop()
    async with Bridge(app, **settings) as bridge:
        response = await bridge.execute(
            f"{{ shop {{ orders {directives} {{ {selection} }} }} }}", headers=headers
        )
    return (response.get("data") or {"shop": {}})["shop"].get("orders"), response.get("errors", []), calls


@pytest.mark.parametrize("field", ["customer", "buyer"])
async def test_a_null_id_makes_no_call_zero_is_an_id_and_each_call_is_made_once(http, field):
    rows, errors, calls = await ask(f"found: {field} {{ id name seen_by }}")
    zero, one = http.get("/customers/0").json(), http.get("/customers/1").json()
    assert ([row["found"] for row in rows], errors) == ([zero, None, one, zero], [])
    assert sorted(calls) == ["/customers/0", "/customers/1", "/orders"]


async def test_a_list_of_ids_keeps_its_order_its_repeats_and_its_nulls(http):
    rows, errors, calls = await ask("products { id name }")
    one, two = http.get("/products/1").json(), http.get("/products/2").json()
    assert ([row["products"] for row in rows], errors) == ([[two, one, two], None, [], [None, one]], [])
    assert len(calls) == 3


async def test_a_scope_comes_from_the_same_object_and_a_null_one_is_an_error_with_no_call(http):
    rows, errors, calls = await ask("run { id name }")
    run = http.get("/projects/a%20b/runs/4").json()
    assert ([row["run"] for row in rows], len(calls)) == ([run, None, run, run], 2)
    assert [error["path"] for error in errors] == [["shop", "orders", 1, "run"]]
    assert "needs project_id" in errors[0]["message"]


async def test_a_reverse_link_takes_the_route_s_other_arguments(http):
    rows, errors, _ = await ask("customer { all: orders { id } late: orders(late: true) { id } }")
    for alias, query in (("all", ""), ("late", "?late=true")):
        expected = [{"id": row["id"]} for row in http.get(f"/customers/0/orders{query}").json()]
        assert (rows[0]["customer"][alias], errors) == (expected, [])


async def test_a_link_and_a_route_field_share_one_call():
    app, calls = make_shop()
    async with Bridge(app) as bridge:
        await bridge.execute(
            "{ shop { customer(customer_id: 1) { id } orders { customer { name } buyer { id } } } }"
        )
    assert sorted(calls) == ["/customers/0", "/customers/1", "/orders"]


async def test_a_thousand_rows_with_ten_customers_make_eleven_calls_all_ten_at_once():
    many = [Order(id=number, customer_id=number % 10) for number in range(1000)]
    rows, errors, calls = await ask(
        "customer { id }", make_shop(many, asyncio.Barrier(10)), request_timeout=10
    )
    assert (rows, errors, len(calls)) == ([{"customer": {"id": row.customer_id}} for row in many], [], 11)


async def test_a_link_runs_as_the_caller():
    rows, _, _ = await ask("customer { seen_by }", headers={"Authorization": "Bearer ada"})
    assert rows[0] == {"customer": {"seen_by": "Bearer ada"}}


async def test_a_failing_link_nulls_only_itself():
    shop = make_shop([Order(id=1, customer_id=999), Order(id=2, customer_id=1), Order(id=3, customer_id=999)])
    rows, errors, _ = await ask("id customer { id }", shop)
    assert rows == [
        {"id": 1, "customer": None},
        {"id": 2, "customer": {"id": 1}},
        {"id": 3, "customer": None},
    ]
    assert errors[0]["path"] == ["shop", "orders", 0, "customer"]
    assert {error["extensions"]["code"] for error in errors} == {"HTTP_404"}


async def test_an_id_cannot_steer_a_link_to_another_route():
    rows, errors, calls = await ask("run { id }", make_shop([Order(id=1, customer_id=1, projectId="..")]))
    assert (rows, calls) == ([{"run": None}], ["/orders"])
    assert errors[0]["extensions"]["code"] == "INVALID_PATH_VALUE"


async def test_nothing_is_remembered_across_a_write_or_across_requests():
    app, calls = make_shop()
    write = 'rename(customer_id: 1, name: "{}") {{ customer {{ name }} }}'.format
    read = "{ shop { orders @slice(offset: 2, limit: 1) { customer { name } } } }"
    async with Bridge(app, allow_mutation=True) as bridge:
        await bridge.execute(read)
        written = await bridge.execute(f"mutation {{ shop {{ a: {write('Ada')} b: {write('Bo')} }} }}")
        after = await bridge.execute(read)
    assert written["data"]["shop"] == {"a": {"customer": {"name": "Ada"}}, "b": {"customer": {"name": "Bo"}}}
    assert after["data"]["shop"]["orders"] == [{"customer": {"name": "Bo"}}]
    assert calls.count("/customers/1") == 6


async def test_max_calls_is_enforced_as_links_run_and_slice_is_the_way_out():
    many = [Order(id=number, customer_id=number) for number in range(50)]
    _, errors, calls = await ask("customer { id }", make_shop(many), max_calls=5)
    assert len(calls) <= 5
    assert errors[0]["extensions"]["code"] == "LIMIT_EXCEEDED"
    assert "@slice" in errors[0]["message"]
    rows, errors, _ = await ask(
        "customer { id }", make_shop(many), directives="@slice(limit: 4)", max_calls=5
    )
    assert (len(rows), errors) == (4, [])


async def test_a_link_to_a_withheld_route_is_not_in_the_schema():
    _, errors, calls = await ask("customer { id }", exclude=["GET /customers/*"])
    assert ("customer" in errors[0]["message"], calls) == (True, [])


async def test_a_configured_link_fills_the_body_of_a_post_that_reads(http):
    rule = {"type": "Order", "field": "found", "operation": "search", "constants": {"body.limit": 2}}
    rule["arguments"] = {"body.id.any_": "product_ids"}
    rows, errors, _ = await ask("found { id name }", make_shop(ROWS[:2]), links=[rule], read=["search"])
    expected = http.post("/products/search", json={"id": {"any_": [2, 1, 2]}, "limit": 2}).json()
    assert (rows, errors) == ([{"found": expected}, {"found": None}], [])


async def test_a_suggestion_works_as_pasted(http):
    rules = json.loads(json.dumps(Bridge(make_shop()[0]).readiness().as_dict()))["link_suggestions"]
    rows, errors, _ = await ask('owner @pick(paths: ["login"])', links=rules)
    assert (rows[0], errors) == ({"owner": {"login": http.get("/users/1").json()["login"]}}, [])


def test_readiness_the_schema_and_search_name_each_link():
    bridge = Bridge(make_shop()[0], links=[{"type": "Order", "field": "run", "rename": "job"}])
    listed = {(link["type"], link["field"]): link for link in bridge.readiness().as_dict()["links"]}
    assert {place: link["source"] for place, link in listed.items()} == {
        ("Customer", "orders"): "inferred",
        ("Order", "buyer"): "declared",
        ("Order", "customer"): "inferred",
        ("Order", "job"): "inferred",
        ("Order", "products"): "inferred",
    }
    for (owner, field), link in listed.items():
        assert link["operation"] in bridge.schema.type_map[owner].fields[field].description
    assert "products: [Product" in bridge.discovery.search("orders")


def test_what_readiness_prints_works_when_pasted_into_the_settings_file(tmp_path):
    (tmp_path / "api.json").write_text(json.dumps(make_shop()[0].openapi()))

    def readiness(*options):
        command = [sys.executable, "-m", "gqlmcp", "readiness", "api.json", *options]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    (tmp_path / "gqlmcp.toml").write_text(re.search(r"(?s)\[\[links\]\].*?\}\n", readiness())[0])
    link = {"type": "Order", "field": "owner", "operation": "GET /users/{user_id}", "source": "configured"}
    assert link in json.loads(readiness("--format", "json"))["links"]
