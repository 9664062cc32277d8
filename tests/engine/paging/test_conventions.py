"""Whole queries on routes that page as known frameworks and services do, in process and over HTTP."""

from typing import Annotated

import pytest
from fastapi import FastAPI, Header, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from gqlmcp import Bridge
from tests.engine.paging.questions import COUNT, OF_VALUES, ask_at
from tests.servers import serving

app, PLACES = FastAPI(), {}
ROWS = [{"id": number + 1 + number // 60, "value": number * 7919 % 10**6} for number in range(237)]
Small = Annotated[int, Query(le=50)]


class Row(BaseModel):
    id: int
    value: int


def route(rows_at="", method="GET"):
    def add(endpoint):
        PLACES[endpoint.__name__] = rows_at
        app.add_api_route(f"/{endpoint.__name__}", endpoint, methods=[method], tags=["lists"])

    return add


def page_of(number, size):
    return ROWS[(number - 1) * size : number * size]


@route("results")
def django(request: Request, page: int = 1, page_size: int = 20):
    size = min(page_size, 79)
    if not page_of(page, size):
        raise HTTPException(404, "Invalid page.")
    following = str(request.url.include_query_params(page=page + 1)) if page_of(page + 1, size) else None
    return {"count": len(ROWS), "next": following, "previous": None, "results": page_of(page, size)}


@route("content")
def spring(page: int | None = None, size: int | None = None):
    page, size = page or 0, size or 20
    counts = {"totalElements": len(ROWS), "totalPages": -(-len(ROWS) // size), "size": size, "number": page}
    return {"content": page_of(page + 1, size), "last": not page_of(page + 2, size), **counts}


@route("data")
def laravel(page: int | None = None):
    page = max(page or 1, 1)
    following = f"http://elsewhere.invalid/?page={page + 1}" if page_of(page + 1, 15) else None
    counts = {"current_page": page, "last_page": 16, "per_page": 15, "total": len(ROWS)}
    return {"links": [{"label": "1"}] * 20, "data": page_of(page, 15), "next_page_url": following, **counts}


@route("data.records")
def mybatis(current: int = 1, size: int = 10):
    return {"code": 0, "data": {"records": page_of(current, size), "total": len(ROWS), "current": current}}


class Search(BaseModel):
    start: int = Field(0, alias="from")
    size: int = 10


@route("hits.hits", "POST")
def elasticsearch(body: Search = Search()):  # noqa: B008
    return {"took": 3, "hits": {"total": {"value": len(ROWS)}, "hits": ROWS[body.start :][: body.size]}}


@route("nodes")
def relay(first: Small = 20, after: str = "c0"):
    end = int(after[1:]) + first
    return {"nodes": ROWS[end - first : end], "pageInfo": {"endCursor": f"c{end}", "hasNextPage": end < 237}}


@route("items")
def dynamo(exclusive_start_key: str = "k0", limit: Small = 20):
    end = int(exclusive_start_key[1:]) + limit
    return {"items": ROWS[end - limit : end], "last_evaluated_key": f"k{end}" if ROWS[end:] else None}


@route()
def any_header(response: Response, cursor: str = "k0", limit: Small = 20) -> list[Row]:
    end = int(cursor[1:]) + limit
    response.headers.update({"x-shop": "a"} | ({"x-shop-pointer": f"k{end}"} if ROWS[end:] else {}))
    return ROWS[end - limit : end]


@route("items")
def token_and_no_size(resume_token: str = "k0"):
    end = int(resume_token[1:]) + 17
    return {"items": ROWS[end - 17 : end], "resume_token": f"k{end}" if ROWS[end:] else None}


@route()
def since_an_id(since: int = 0, per_page: int = 30) -> list[Row]:
    return [row for row in ROWS if row["id"] > since][: min(per_page, 100)]


@route()
def after_an_id_and_no_size(after: int = 0) -> list[Row]:
    return [row for row in ROWS if row["id"] > after][:50]


@route("posts")
def last_seen_and_no_size(last_seen: int = 0):
    return {"posts": [row for row in ROWS if row["id"] > last_seen][:20]}


@route()
def request_headers(x_page: Annotated[int, Header()] = 1) -> list[Row]:
    return page_of(x_page, 17)


@route()
def optional_paging(page: int | None = None, page_size: int = 10) -> list[Row]:
    return page_of(page, page_size) if page else ROWS


class Plain(BaseModel):
    data: list[Row]


class Counted(Plain):
    total_count: int


@route("... on Plain.data")
def envelope_by_arguments(page: int = 1, per_page: int | None = None) -> Counted | Plain:
    return {"data": page_of(page, per_page or 20)} | ({"total_count": len(ROWS)} if per_page else {})


@route()
def list_or_envelope(offset: int = 0, limit: int | None = None):
    return {"items": ROWS[offset:][:limit]} if limit else ROWS[offset:][:25]


@route()
def rate_limited(offset: int = 0, limit: Small = 20) -> list[Row]:
    app.state.turn = not getattr(app.state, "turn", False) if offset == 49 else False
    if app.state.turn:
        raise HTTPException(429, headers={"retry-after": "0"})
    return ROWS[offset:][:limit]


FOLLOWED = list(PLACES)


@route()
def start_and_end(start: int = 0, end: int = 10) -> list[Row]:
    return ROWS[start:end]


@route()
def offset_that_equals_the_ids(after: int = 0, limit: Small = 20) -> list[Row]:
    return ROWS[after:][:limit]


@route("items")
def only_the_first_results(page: int = 1, per_page: Small = 30):
    if page * per_page > 200:
        raise HTTPException(422, "Only the first 200 results are available")
    return {"total_count": len(ROWS), "items": page_of(page, per_page)}


class Nullable(BaseModel):
    items: list[Row] | None


@app.get("/none", tags=["lists"])
def none(page: int = 1) -> Nullable:
    return {"items": None}


@app.get("/nil", tags=["lists"])
def nil(page: int = 1) -> list[Row] | None:
    return None


@app.get("/included", tags=["lists"])
def included(page: int = 1):
    return {"data": page_of(page, 20), "included": page_of(page, 2), "total": len(ROWS)}


@pytest.fixture(scope="module")
def url():
    with serving(app) as url:
        yield url


@pytest.mark.parametrize("remote", [False, True])
async def test_each_convention_is_followed(url, remote):
    async with Bridge(f"{url}/openapi.json" if remote else app, read=["*"]) as bridge:
        for name in FOLLOWED:
            for question in (COUNT, OF_VALUES[0]):
                answer = await ask_at(bridge, name, PLACES[name], question)
                found = (answer.value, answer.doubt, answer.failure)
                assert found == (question.expected(ROWS), None, None), name


@pytest.mark.parametrize("name", [name for name in PLACES if name not in FOLLOWED])
async def test_a_list_that_cannot_be_read_whole_is_incomplete(name):
    async with Bridge(app) as bridge:
        answer = await ask_at(bridge, name, PLACES[name], COUNT)
    assert answer.doubt and answer.count is None


async def test_null_for_no_rows_has_a_count():
    async with Bridge(app) as bridge:
        assert (await ask_at(bridge, "none", "items", COUNT)).value == 0
        assert (await ask_at(bridge, "nil", "", COUNT)).value == 0


async def test_a_directive_on_a_list_beside_the_rows_says_that_it_saw_one_page():
    async with Bridge(app) as bridge:
        response = await bridge.execute('{ lists { included { included @sort(by: "id") { id } } } }')
    (error,) = response.errors
    assert (error["extensions"]["code"], "Only 'data'" in error["message"]) == ("INCOMPLETE", True)


async def test_a_header_that_may_hold_a_cursor_is_not_shown_to_the_caller():
    async with Bridge(app) as bridge:
        response = await bridge.execute("{ lists { any_header @all { id } } }")
    assert response.keys() == {"data"}
