"""Inherited scopes, checked filters and batches through `Bridge`, with the app's own data as the oracle."""

import pytest
from fastapi import FastAPI, HTTPException, Query, Request
from pydantic import BaseModel

from gqlmcp import Bridge


class Issue(BaseModel):
    id: int
    number: int


class Comment(BaseModel):
    id: int
    text: str


class Customer(BaseModel):
    id: int
    name: str


class Order(BaseModel):
    id: int
    customer_id: int


class Page(BaseModel):
    results: list[Order]


def recording_app():
    app, calls = FastAPI(), []

    @app.middleware("http")
    async def record(request: Request, call_next):
        calls.append(request.url)
        return await call_next(request)

    return app, calls


def make_forge():
    app, calls = recording_app()
    issues = "/repos/{owner}/{repo}/issues"

    @app.get(issues, tags=["t"])
    async def issues_of(owner: str, repo: str) -> list[Issue]:
        return [Issue(id=70, number=1), Issue(id=71, number=2)]

    @app.get("/search/issues", tags=["t"])
    async def search() -> list[Issue]:
        return [Issue(id=70, number=1)]

    @app.get(issues + "/{index}/dependencies", tags=["t"])
    async def dependencies(owner: str, repo: str, index: int) -> list[Issue]:
        return [Issue(id=99, number=1)]

    @app.get(issues + "/{index}/comments", tags=["t"])
    async def comments(owner: str, repo: str, index: int) -> list[Comment]:
        return [Comment(id=5, text=f"{owner}/{repo}#{index}")]

    @app.get(issues + "/{index}/comments/{comment_id}/reactions", tags=["t"])
    async def reactions(owner: str, repo: str, index: int, comment_id: int) -> list[str]:
        return [f"{owner}/{repo}#{index}/{comment_id}"]

    return app, calls


def make_shop(orders, *, honours_filters=True, unlisted=()):
    app, calls = recording_app()

    @app.get("/orders", tags=["t"])
    async def list_orders(customer_id: int | None = None) -> Page:
        kept = (row for row in orders if not honours_filters or customer_id in (None, row.customer_id))
        return Page(results=list(kept))

    @app.get("/customers", tags=["t"])
    async def customers(ids: list[int] = Query([]), limit: int = Query(20, le=100)) -> list[Customer]:
        found = sorted(set(ids) - set(unlisted), reverse=True) if honours_filters else range(1000, 2000)
        return [Customer(id=id, name=f"Customer {id}") for id in found if id >= 0][:limit]

    @app.get("/customers/{id}", tags=["t"])
    async def customer(id: int) -> Customer:
        if id < 0:
            raise HTTPException(404)
        return Customer(id=id, name=f"Customer {id}")

    return app, calls


def orders_of(*customers):
    return [Order(id=place, customer_id=customer) for place, customer in enumerate(customers)]


async def ask(made, selection):
    """The data, the errors and the URLs called."""
    app, calls = made
    async with Bridge(app) as bridge:
        response = await bridge.execute(f"{{ t {{ {selection} }} }}")
    return (response.get("data") or {}).get("t"), response.get("errors", []), calls


async def test_each_object_inherits_the_scope_of_its_own_call():
    fields = "{ comments { text } }"
    selection = (
        f'a: issues_of(owner: "ada", repo: "app") {fields} b: issues_of(owner: "bo", repo: "app") {fields}'
    )
    data, errors, _ = await ask(make_forge(), selection)
    texts = [issue["comments"][0]["text"] for issue in (*data["a"], *data["b"])]
    assert (texts, errors) == (["ada/app#1", "ada/app#2", "bo/app#1", "bo/app#2"], [])


async def test_a_link_s_own_call_passes_its_scope_on():
    data, errors, _ = await ask(
        make_forge(), 'issues_of(owner: "ada", repo: "app") { comments { reactions } }'
    )
    found = [issue["comments"][0]["reactions"] for issue in data["issues_of"]]
    assert (found, errors) == ([["ada/app#1/5"], ["ada/app#2/5"]], [])


@pytest.mark.parametrize("route", ["search", 'dependencies(owner: "ada", repo: "app", index: 1)'])
async def test_an_object_from_elsewhere_needs_its_scope_from_the_caller(route):
    _, errors, calls = await ask(make_forge(), f"{route} {{ comments {{ text }} }}")
    assert ("owner" in errors[0]["message"], calls) == (True, [])
    data, errors, _ = await ask(
        make_forge(), f'rows: {route} {{ comments(owner: "bo", repo: "lib") {{ text }} }}'
    )
    assert (data, errors) == ({"rows": [{"comments": [{"text": "bo/lib#1"}]}]}, [])


ORDERS = "customer(id: 1) { orders { results { id } } }"


async def test_a_reverse_link_calls_the_filter():
    data, errors, calls = await ask(make_shop(orders_of(1, 2, 1)), ORDERS)
    assert (data["customer"]["orders"], errors) == ({"results": [{"id": 0}, {"id": 2}]}, [])
    assert calls[-1].query == "customer_id=1"


async def test_a_server_that_ignores_the_filter_never_gives_another_parent_s_rows():
    data, errors, _ = await ask(make_shop(orders_of(1, 2, 1), honours_filters=False), ORDERS)
    page = data["customer"]["orders"]
    assert page == {"results": [{"id": 0}, {"id": 2}]} or (page is None and errors)


async def names(customers, **options):
    selection = "list_orders { results { customer { name } } }"
    data, errors, calls = await ask(make_shop(orders_of(*customers), **options), selection)
    found = [row["customer"] and row["customer"]["name"] for row in data["list_orders"]["results"]]
    return found, errors, [url.path for url in calls]


async def test_a_join_over_600_distinct_ids_takes_six_calls_under_default_settings():
    customers = [*range(600), 7, 7]
    found, errors, paths = await names(customers)
    assert (found, errors) == ([f"Customer {id}" for id in customers], [])
    assert paths == ["/orders", *["/customers"] * 6]


async def test_an_id_that_the_batch_omits_is_fetched_alone_and_fails_alone():
    found, errors, paths = await names([1, 2, -3, 4], unlisted=[2])
    assert found == ["Customer 1", "Customer 2", None, "Customer 4"]
    assert [error["extensions"]["code"] for error in errors] == ["HTTP_404"]
    assert sorted(paths) == ["/customers", "/customers/-3", "/customers/2", "/orders"]


async def test_a_server_that_ignores_the_ids_still_gives_the_right_answers():
    found, errors, _ = await names([1, 2], honours_filters=False)
    assert (found, errors) == (["Customer 1", "Customer 2"], [])
