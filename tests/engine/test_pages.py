"""What a document reads of a paged list, and what the response says of the rest."""

from collections.abc import AsyncIterable

import pytest

from gqlmcp import Bridge
from tests.engine.ledger import Order, make_ledger
from tests.engine.library import codes, message
from tests.server.mcp.clients import connected, served

LATE = '@where(field: "status", eq: "late")'
shapes = pytest.mark.parametrize("route", ["list_orders", "untyped", "bare"])


@pytest.fixture
def app():
    return make_ledger()


async def ask(bridge, route, rows, arguments=""):
    """The rows, the response, and the rows' dotted path."""
    selection = rows if route == "bare" else f"{{ items {rows} }}"
    response = await bridge.execute(f"{{ orders {{ {route}{arguments} {selection} }} }}")
    value = response.data["orders"][route]
    if route == "bare":
        return value, response, "orders.bare"
    return value["items"], response, f"orders.{route}.items"


def extension(response, name):
    return (response.extensions or {}).get(name)


@shapes
async def test_no_directive_reads_one_page_and_says_so(bridge, app, route):
    rows, response, path = await ask(bridge, route, "{ id }")
    assert len(rows) == 20 and app.state.reads == [(0, 20)] and response.errors is None
    assert extension(response, "pages") == {path: {"read": 20, "total": 250, "next": {"offset": 20}}}


@shapes
async def test_directives_see_every_page(bridge, app, route):
    rows, response, path = await ask(
        bridge, route, f'{LATE} @sort(by: "total", desc: true) @sort(by: "id") @slice(limit: 3) {{ id }}'
    )
    late = [one for one in app.state.orders.values() if one.status == "late"]
    assert rows == [{"id": one.id} for one in sorted(late, key=lambda one: -one.total)[:3]]
    assert extension(response, "counts") == {path: 83}
    assert response.errors is None and extension(response, "pages") is None
    assert {limit for _, limit in app.state.reads} == {50}


@shapes
async def test_an_aggregate_sees_every_page(bridge, app, route):
    rows, _, _ = await ask(bridge, route, "{ n: id @count sum: total @sum }")
    assert rows == [{"n": 250, "sum": sum(one.total for one in app.state.orders.values())}]


@shapes
async def test_a_slice_stops_at_its_rows_and_gives_no_count(bridge, app, route):
    rows, response, path = await ask(bridge, route, f"{LATE} @slice(limit: 5) {{ id }}")
    assert rows == [{"id": n} for n in (3, 6, 9, 12, 15)] and len(app.state.reads) == 1
    assert response.errors is None and extension(response, "counts") is None
    assert extension(response, "pages")[path]["total"] == 250


@shapes
@pytest.mark.parametrize(("where", "count"), [("", 250), (LATE, 83)])
@pytest.mark.parametrize("arguments", ["", "(limit: 10)"])
async def test_an_empty_slice_always_counts(bridge, route, where, count, arguments):
    rows, response, path = await ask(bridge, route, f"{where} @slice(limit: 0) {{ id }}", arguments)
    assert (rows, extension(response, "counts"), response.errors) == ([], {path: count}, None)


async def test_a_count_past_the_budget_costs_one_call_and_gives_only_the_routes_total():
    app = make_ledger(5000)
    async with Bridge(app, max_calls=5) as bridge:
        _, response, path = await ask(bridge, "list_orders", "@slice(limit: 0) { id }")
    assert (extension(response, "counts"), codes(response)) == (None, ["INCOMPLETE"])
    assert (extension(response, "pages")[path]["total"], len(app.state.reads)) == (5000, 1)


@shapes
async def test_a_paging_argument_reads_that_page_alone(bridge, app, route):
    rows, response, path = await ask(bridge, route, f"{LATE} {{ id }}", "(offset: 10, limit: 10)")
    assert rows == [{"id": 12}, {"id": 15}, {"id": 18}] and app.state.reads == [(10, 10)]
    assert codes(response) == ["INCOMPLETE"] and "@all" in message(response)
    assert extension(response, "pages")[path]["next"] == {"offset": 20, "limit": 10}


@shapes
async def test_all_reads_on_from_a_named_page(bridge, route):
    rows, response, _ = await ask(bridge, route, "@all { id }", "(offset: 100)")
    assert rows == [{"id": n} for n in range(101, 251)] and response.errors is None


@pytest.mark.parametrize("field", ["list_orders @all { total items { id } }", "untyped @all"])
async def test_all_may_stand_on_the_route(bridge, field):
    response = await bridge.execute(f"{{ orders {{ it: {field} }} }}")
    answer = response.data["orders"]["it"]
    assert [row["id"] for row in answer["items"]] == list(range(1, 251)) and answer["total"] == 250
    assert response.errors is None and extension(response, "pages") is None


@shapes
async def test_past_the_budget_a_sort_is_null_at_once(app, route):
    async with Bridge(app, max_calls=3) as bridge:
        rows, response, _ = await ask(bridge, route, '@sort(by: "total") { id }')
    assert rows is None and codes(response) == ["INCOMPLETE"] and len(app.state.reads) == 1


async def test_aliases_of_one_list_share_its_pages(bridge, app):
    response = await bridge.execute(
        f"{{ orders {{ list_orders {{ page: items {{ id }} late: items {LATE} {{ n: id @count }} }} }} }}"
    )
    answer = response.data["orders"]["list_orders"]
    assert answer["late"] == [{"n": 83}] and len(app.state.reads) <= 7
    assert extension(response, "pages").keys() == {"orders.list_orders.page"}
    assert extension(response, "pages")["orders.list_orders.page"]["read"] == len(answer["page"])


@pytest.mark.parametrize(
    ("selection", "rows"),
    [
        (
            "{ orders { items { n: id @count } } }",
            [{"orders": {"items": [{"n": n}]}} for n in (62, 63, 63, 62, 0)],
        ),
        ('{ n: id @calc(expr: "len(orders.items)") }', [{"n": n} for n in (62, 63, 63, 62, 0)]),
        ('@where(field: "orders.items.id", eq: 249) { id }', [{"id": 2}]),
        ("{ orders { items @flatten { n: id @count } } }", [{"orders": {"n": 250}}]),
    ],
)
async def test_pages_are_read_beneath_links(bridge, selection, rows):
    response = await bridge.execute(f"{{ customers {{ list_customers {selection} }} }}")
    assert response == {"data": {"customers": {"list_customers": rows}}}


async def test_a_link_with_no_directive_says_which_lists_have_more(bridge):
    response = await bridge.execute("{ customers { list_customers { orders { items { id } } } } }")
    pages = extension(response, "pages")
    assert list(pages) == [f"customers.list_customers.{n}.orders.items" for n in range(4)]
    assert pages["customers.list_customers.1.orders.items"] == {
        "read": 20,
        "total": 63,
        "next": {"offset": 20},
    }


async def test_rows_that_would_not_fit_the_response_stop_the_reading():
    app = make_ledger(5000)
    async with Bridge(app, max_output_bytes=20_000) as bridge:
        response = await bridge.execute("{ orders { untyped @all } }")
    assert codes(response) == ["LIMIT_EXCEEDED"] and len(app.state.reads) < 30


async def test_a_tool_pages_by_its_fields_and_names_its_own_arguments(app):
    with served(app, mode="tools") as url:
        async with connected(url) as client:
            plain = (await client.call_tool("list_orders", {"status": "late"})).structured_content
            counted = await client.call_tool("list_orders", {"fields": "items { n: id @count }"})
    following = {"status": "late", "offset": 20}
    assert plain["extensions"]["pages"] == {"data.items": {"read": 20, "total": 83, "next": following}}
    assert counted.structured_content == {"data": {"items": [{"n": 250}]}}


async def test_a_directive_on_a_stream_that_was_cut_says_so(app):
    @app.get("/feed", tags=["orders"])
    async def feed() -> AsyncIterable[Order]:
        for order in app.state.orders.values():
            yield order

    async with Bridge(app, max_stream_items=100) as bridge:
        response = await bridge.execute("{ orders { feed { n: id @count } } }")
    assert response.data == {"orders": {"feed": None}} and "INCOMPLETE" in codes(response)


async def test_a_list_that_was_read_whole_reports_no_link_to_another_page(app):
    @app.middleware("http")
    async def link(request, call_next):
        response = await call_next(request)
        response.headers["link"] = '</bare?offset=0>; rel="first"'
        response.headers["sunset"] = "soon"
        return response

    async with Bridge(app) as bridge:
        _, response, path = await ask(bridge, "bare", "@all { id }")
    assert extension(response, "headers")[path].keys() == {"x-total-count", "sunset"}
