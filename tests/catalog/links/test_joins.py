"""Inherited scopes, checked filters and batches through `Bridge`, with the app's own data as the oracle."""

import json
import random

import pytest
from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from gqlmcp import Bridge
from gqlmcp.upstream import caller_with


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
    total: int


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


def make_shop(orders, *, honours_filters=True, unlisted=(), cut=100, status=200):
    app, calls = recording_app()

    @app.get("/orders", tags=["t"])
    async def list_orders(customer_id: int | None = None) -> Page:
        kept = [row for row in orders if not honours_filters or customer_id in (None, row.customer_id)]
        return Page(results=kept, total=len(kept))

    @app.get("/customers", tags=["t"])
    async def customers(ids: list[int] = Query([]), limit: int = Query(20, le=100)) -> list[Customer]:
        if status != 200:
            raise HTTPException(status)
        found = sorted(set(ids) - set(unlisted), reverse=True) if honours_filters else range(1000, 2000)
        return [Customer(id=id, name=f"Customer {id}") for id in found if id >= 0][: min(limit, cut)]

    @app.get("/customers/{id}", tags=["t"])
    async def customer(id: int) -> Customer:
        if id < 0:
            raise HTTPException(404)
        return Customer(id=id, name=f"Customer {id}")

    return app, calls


def orders_of(*customers):
    return [Order(id=place, customer_id=customer) for place, customer in enumerate(customers)]


async def ask(made, selection, **settings):
    """The data, the errors and the URLs called."""
    app, calls = made
    async with Bridge(app, **settings) as bridge:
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


async def test_a_scope_that_the_caller_writes_comes_first():
    selection = 'issues_of(owner: "ada", repo: "app") { comments(repo: "lib") { text } }'
    data, errors, _ = await ask(make_forge(), selection)
    assert (data["issues_of"][0]["comments"], errors) == ([{"text": "ada/lib#1"}], [])


async def test_a_scope_that_the_operator_fixes_reaches_a_link_only_by_the_same_setting():
    selection, fixed = 'issues_of(repo: "app") { comments { text } }', {"arguments": {"owner": "ada"}}
    data, errors, _ = await ask(make_forge(), selection, overrides=[{"select": "/repos/*", **fixed}])
    assert (data["issues_of"][0]["comments"], errors) == ([{"text": "ada/app#1"}], [])
    _, errors, _ = await ask(make_forge(), selection, overrides=[{"select": "issues_of", **fixed}])
    assert "needs owner," in errors[0]["message"]


async def test_a_null_is_no_scope():
    data, errors, calls = await ask(make_forge(), 'search { comments(owner: null, repo: "lib") { text } }')
    assert (data, len(calls)) == ({"search": [{"comments": None}]}, 1)
    assert "needs owner," in errors[0]["message"]


async def test_directives_inherit_through_every_link_on_their_path():
    where = '@where(field: "comments.reactions", eq: "ada/app#2/5")'
    grouped = "{ comments @flatten { reactions n: id @count } }"
    route = 'issues_of(owner: "ada", repo: "app")'
    data, errors, _ = await ask(make_forge(), f"a: {route} {where} {{ id }} b: {route} {grouped}")
    assert (data["a"], errors) == ([{"id": 71}], [])
    assert data["b"] == [{"reactions": [f"ada/app#{number}/5"], "n": 1} for number in (1, 2)]


async def test_a_path_through_a_link_with_no_scope_is_refused_with_the_fix():
    _, errors, calls = await ask(make_forge(), 'search @where(field: "comments.id", eq: 5) { id }')
    assert ("`comments(owner: ..., repo: ...)`. For a directive's path" in errors[0]["message"], calls) == (
        True,
        [],
    )
    selection = 'search @where(field: "it.id", eq: 5) { id it: comments(owner: "a", repo: "b") { id } }'
    assert (await ask(make_forge(), selection))[:2] == ({"search": [{"id": 70, "it": [{"id": 5}]}]}, [])


async def test_a_tool_s_arguments_are_inherited():
    async with Bridge(make_forge()[0]) as bridge:
        operation = next(one for one in bridge.api.catalog.operations if one.name == "issues_of")
        arguments = {("path", "owner"): "ada", ("path", "repo"): "app"}
        outcome = await bridge.engine.call(operation, arguments, "comments { text }", caller_with({}))
    assert json.loads(outcome.body)["data"][1] == {"comments": [{"text": "ada/app#2"}]}


async def test_an_answer_of_the_wrong_shape_is_shown_as_it_was_sent():
    app, calls = make_forge()

    @app.middleware("http")
    async def one_object(request, call_next):
        return JSONResponse({"id": 1, "number": 1})

    _, errors, _ = await ask((app, calls), 'issues_of(owner: "a", repo: "b") { comments { id } }')
    assert errors[0]["extensions"].items() >= {"code": "BAD_RESPONSE", "body": {"id": 1, "number": 1}}.items()


ORDERS = "customer(id: 1) { orders { results { id } } }"


async def test_a_reverse_link_calls_the_filter():
    data, errors, calls = await ask(make_shop(orders_of(1, 2, 1)), ORDERS)
    assert (data["customer"]["orders"], errors) == ({"results": [{"id": 0}, {"id": 2}]}, [])
    assert calls[-1].query == "customer_id=1"


async def test_a_server_that_ignores_the_filter_never_gives_another_parent_s_rows():
    data, errors, _ = await ask(make_shop(orders_of(1, 2, 1), honours_filters=False), ORDERS)
    assert data["customer"]["orders"] is None
    assert [error["path"] for error in errors] == [["t", "customer", "orders"]]
    assert "asked for customer_id = 1, it gave a row whose customer_id is 2" in errors[0]["message"]


@pytest.mark.parametrize(
    "selection", ["total", "results { n: id @count }", "results @slice(limit: 1) { id }"]
)
async def test_the_rows_are_checked_whatever_is_selected_of_them(selection):
    shop = make_shop(orders_of(*[1] * 300, 2), honours_filters=False)
    data, errors, _ = await ask(shop, f"customer(id: 1) {{ orders {{ {selection} }} }}")
    assert (data["customer"]["orders"], errors[0]["extensions"]["code"]) == (None, "BAD_RESPONSE")


async def test_a_condition_on_an_ignored_filter_is_incomplete():
    selection = 'list_orders { results @where(field: "customer.orders.total", gt: 2) { id } }'
    data, errors, _ = await ask(make_shop(orders_of(1, 2, 1), honours_filters=False), selection)
    assert (data["list_orders"]["results"], errors[0]["extensions"]["code"]) == ([], "INCOMPLETE")


async def test_the_answers_that_a_condition_keeps_in_memory_are_bounded():
    selection = 'list_orders { results @where(field: "customer.orders.results.id", eq: 0) { id } }'
    orders = orders_of(*list(range(10)) * 300)
    data, errors, _ = await ask(make_shop(orders), selection)
    assert (len(data["list_orders"]["results"]), errors) == (300, [])
    _, errors, _ = await ask(make_shop(orders), selection, max_bytes_in_flight=300_000)
    assert [error["extensions"]["code"] for error in errors] == ["INCOMPLETE"]
    assert "--max-bytes-in-flight" in errors[0]["message"]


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


async def test_a_list_that_cuts_its_answer_is_asked_again_for_the_rest():
    found, errors, paths = await names(range(600), cut=20)
    assert (found, errors) == ([f"Customer {id}" for id in range(600)], [])
    assert paths == ["/orders", *["/customers"] * 30]


async def test_a_list_that_is_refused_leaves_the_ids_to_the_item_route():
    found, errors, _ = await names([1, 2], status=403)
    assert (found, errors) == (["Customer 1", "Customer 2"], [])


async def test_one_id_needs_no_batch():
    assert (await names([1, 1]))[2] == ["/orders", "/customers/1"]


async def test_a_condition_through_a_link_is_batched():
    selection = 'list_orders { results @where(field: "customer.name", eq: "Customer 555") { id } }'
    data, errors, calls = await ask(make_shop(orders_of(*range(600))), selection)
    assert (data["list_orders"]["results"], errors, len(calls)) == ([{"id": 555}], [], 7)


@pytest.mark.parametrize("seed", range(8))
async def test_batches_give_what_the_item_route_gives(seed):
    pick = random.Random(seed)
    customers = [pick.randrange(-5, 120) for _ in range(pick.randrange(150))]
    options = {"unlisted": pick.sample(range(120), pick.randrange(40)), "cut": pick.randrange(101)}
    found, errors, _ = await names(customers, honours_filters=pick.random() < 0.8, **options)
    assert found == [f"Customer {id}" if id >= 0 else None for id in customers]
    assert {error["path"][3] for error in errors} == {n for n, id in enumerate(customers) if id < 0}
