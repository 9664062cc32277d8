"""Where a list ends, on routes that say so in their own way, and what a count costs."""

from typing import Annotated

import pytest
from fastapi import FastAPI, Query, Request, Response

from gqlmcp import Bridge
from tests.engine.paging.questions import COUNT, OF_VALUES, ask_at

app, CALLS = FastAPI(), []
ROWS = [{"id": number, "value": number * 7919 % 10**6} for number in range(1, 121)]
SUM = OF_VALUES[1]


def route(endpoint):
    app.add_api_route(f"/{endpoint.__name__}", endpoint, tags=["lists"])


def twenty_from(start):
    CALLS.append(start)
    return ROWS[start : start + 20]


@route
def sentry(response: Response, cursor: str = "0:0"):
    start = int(cursor[2:])
    results = str(start + 20 < len(ROWS)).lower()
    response.headers["link"] = f'</sentry?cursor=0:{start + 20}>; rel="next"; results="{results}"'
    return twenty_from(start)


@route
def odata(request: Request, top: Annotated[int | None, Query(alias="$top")] = None):
    start = int(request.query_params.get("$skiptoken", "t0")[1:])
    rest = f"&$top={top - 20}" if top else ""
    link = {"@odata.nextLink": f"/odata?$skiptoken=t{start + 20}{rest}"}
    return {"value": twenty_from(start)[:top]} | (link if len(ROWS[start:][:top]) > 20 else {})


@route
def clamped(page: int = 1):
    page = min(page, 6)
    return {"items": twenty_from(page * 20 - 20), "page": page, "pages": 6}


@route
def django(page: int | None = None):
    page = page or 1
    following = f"/django?page={page + 1}" if page < 6 else None
    return {"count": len(ROWS), "next": following, "results": twenty_from(page * 20 - 20)}


@route
def twilio(page: int = 0, page_token: str = "PA0"):
    start = int(page_token[2:])
    following = f"/twilio?page={page + 1}&page_token=PA{start + 20}" if start < 100 else None
    return {"messages": twenty_from(start), "page": page, "next_page_uri": following}


@route
def timeline(since_id: int = 0, limit: Annotated[int, Query(le=40)] = 10):
    return ROWS[since_id:][:limit]


@route
def latest(since_id: int = 0, limit: Annotated[int, Query(le=20)] = 20):
    return ROWS[since_id:][-limit:]


@route
def earliest(since_id: int = 0, limit: Annotated[int, Query(le=120)] = 20):
    return ROWS[since_id:][:limit]


@route
def busy(page: int = 1):
    return {"code": 0, "data": twenty_from(0)} if page == 1 else {"code": 500, "data": []}


@route
def throttled(page: int = 1):
    return {"data": twenty_from(0)} if page == 1 else {"status": "error", "message": "Slow down"}


@route
def faltering(cursor: str = ""):
    pages = {"": {"data": ROWS[:15], "next_cursor": "b"}, "b": {"data": ROWS[15:20], "next_cursor": "c"}}
    return pages.get(cursor, {"error": "Slow down"})


@route
def coded(page: int = 1):
    return {"code": 0, "data": twenty_from(page * 20 - 20) or None}


def twenty_visible(page):
    """The caller may see nothing on the first page, the third and the fourth."""
    return [] if page in (1, 3, 4) else twenty_from(20 * (page - 2 - 2 * (page > 4)))


@route
def counted(page: int = 1):
    return {"items": twenty_visible(page), "total_pages": 9}


@route
def linked(response: Response, page: int = 1):
    response.headers["link"] = f'</linked?page={page + 1}>; rel="next"' if page < 9 else '</>; rel="first"'
    return twenty_visible(page)


@route
def endless(page: int = 1):
    return {"items": twenty_from(page * 20 - 20), "next": f"/endless?page={page + 1}"}


@route
def one_ahead(response: Response, offset: int = 0, limit: Annotated[int, Query(le=50)] = 10):
    """As LangGraph's server does, it counts one row past the page and no further."""
    response.headers["x-pagination-total"] = str(len(ROWS[: offset + limit + 1]))
    return ROWS[offset:][:limit]


@route
def shared_envelope(offset: int = 0, limit: Annotated[int, Query(le=50)] = 10):
    return {"data": ROWS[offset:][:limit], "next_cursor": None}


@route
def capped(offset: int = 0, limit: int = 10, length: int = 120):
    return {"data": ROWS[offset:length][: min(limit, 50)], "next_cursor": None}


@route
def never_linked(page: int = 1):
    return {"data": twenty_from(page * 20 - 20), "next": None}


@route
def just_twenty(page: int = 1, fails: bool = False):
    """It has one page, whatever is asked for."""
    return Response(status_code=500) if fails and page > 1 else {"data": twenty_from(0), "next": None}


@route
def never_continued(cursor: str = "", limit: int = 10):
    return {"data": ROWS[: min(limit, 50)], "next_cursor": None}


@pytest.fixture
async def bridge():
    CALLS.clear()
    async with Bridge(app) as bridge:
        yield bridge


@pytest.mark.parametrize(
    ("name", "rows_at"), [("latest", ""), ("busy", "data"), ("throttled", "data"), ("faltering", "data")]
)
async def test_an_empty_page_is_not_always_the_end(bridge, name, rows_at):
    answer = await ask_at(bridge, name, rows_at, SUM)
    assert (answer.value, answer.doubt[:12]) == (None, "Read 20 rows")


@pytest.mark.parametrize(
    ("name", "rows_at"),
    [
        ("sentry", ""),
        ("odata", "value"),
        ("clamped", "items"),
        ("earliest", ""),
        ("coded", "data"),
        ("one_ahead", ""),
        ("shared_envelope", "data"),
        ("never_linked", "data"),
    ],
)
async def test_a_list_is_whole_where_its_route_says_that_it_ends(bridge, name, rows_at):
    answer = await ask_at(bridge, name, rows_at, SUM)
    assert (answer.value, answer.doubt) == (SUM.expected(ROWS), None)
    assert len(CALLS) <= 12


@pytest.mark.parametrize(("name", "rows_at"), [("counted", "items"), ("linked", ""), ("endless", "items")])
async def test_empty_pages_are_passed_over_while_the_route_tells_of_more(bridge, name, rows_at):
    answer = await ask_at(bridge, name, rows_at, SUM)
    assert (answer.value, answer.doubt) == (SUM.expected(ROWS), None)


@pytest.mark.parametrize(("name", "rows_at", "calls"), [("sentry", "", 6), ("django", "results", 7)])
async def test_a_count_costs_the_calls_of_one_reading(bridge, name, rows_at, calls):
    answer = await ask_at(bridge, name, rows_at, COUNT)
    assert (answer.value, answer.doubt, len(CALLS)) == (120, None, calls)


@pytest.mark.parametrize(
    "field", ['twilio(page: 5, page_token: "PA100") { rows: messages', "clamped(page: 6) { rows: items"]
)
async def test_a_full_last_page_that_says_so_has_no_next(bridge, field):
    response = await bridge.execute("{ lists { page: " + field + " { id } } } }")
    assert (len(response.data["lists"]["page"]["rows"]), response.extensions) == (20, None)


@pytest.mark.parametrize(
    ("field", "codes"),
    [
        ("django(page: 6) { results { id @count } }", ["INCOMPLETE"]),
        ("django(page: 6) { results @all { id @count } }", []),
        ("timeline(since_id: 100, limit: 33) { id @count }", []),
    ],
)
async def test_a_directive_on_a_named_last_page_did_not_see_the_pages_before(bridge, field, codes):
    response = await bridge.execute(f"{{ lists {{ {field} }} }}")
    assert [error["extensions"]["code"] for error in response.errors or ()] == codes
    assert "[{'id': 20}]" in str(response.data)


@pytest.mark.parametrize("arguments", ["", "(fails: true)"])
async def test_a_round_page_that_names_no_next_is_the_last_if_no_new_rows_follow(bridge, arguments):
    response = await bridge.execute(
        f"{{ lists {{ it: just_twenty{arguments} {{ data {{ id @count }} }} }} }}"
    )
    assert response == {"data": {"lists": {"it": {"data": [{"id": 20}]}}}}


async def test_a_cursor_that_is_null_even_after_one_row_proves_nothing(bridge):
    answer = await ask_at(bridge, "never_continued", "data", SUM)
    assert answer.doubt.startswith("Read 50 rows") and "never names a next page" in answer.doubt


@pytest.mark.parametrize("name", ["capped", "never_continued"])
@pytest.mark.parametrize("limit", [50, 1000])
async def test_a_page_that_the_caller_sized_is_incomplete_if_rows_follow_unnamed(bridge, name, limit):
    response = await bridge.execute(f"{{ lists {{ {name}(limit: {limit}) {{ data {{ id @count }} }} }} }}")
    assert [error["extensions"]["code"] for error in response.errors] == ["INCOMPLETE"]


async def test_a_round_list_within_the_size_that_the_caller_wrote_is_whole(bridge):
    response = await bridge.execute("{ lists { capped(limit: 1000, length: 50) { data { id @count } } } }")
    assert response == {"data": {"lists": {"capped": {"data": [{"id": 50}]}}}}
