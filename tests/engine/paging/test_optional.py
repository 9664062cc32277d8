"""Routes that give a bare list, and an envelope once they are sent a paging argument, as Agno's do."""

import pytest
from fastapi import FastAPI
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.engine.library import codes


class Agent(BaseModel):
    id: str


class Page(BaseModel):
    data: list[Agent]
    total_count: int | None


async def count(route, length, has_total, cut=None):
    app, agents = FastAPI(), [{"id": f"a{number}"} for number in range(length)]

    def envelope(start, size):
        return {"data": agents[start:][:size], "total_count": length if has_total else None}

    @app.get("/typed", tags=["a"], name="typed", response_model=list[Agent] | Page)
    @app.get("/by_page", tags=["a"])
    async def by_page(page: int | None = None, limit: int | None = None):
        size = limit or 7
        return agents[:cut] if page is limit is None else envelope(max((page or 1) - 1, 0) * size, size)

    @app.get("/unsized", tags=["a"])
    async def unsized(page: int | None = None):
        return await by_page(page)

    @app.get("/by_offset", tags=["a"])
    async def by_offset(offset: int | None = None, limit: int | None = None):
        return agents[:cut] if offset is limit is None else envelope(offset or 0, limit or 7)

    async with Bridge(app) as bridge:
        response = await bridge.execute(f"{{ a {{ it: {route} {{ id @count }} }} }}")
    return response.data["a"]["it"], codes(response) if response.errors else None


routes = pytest.mark.parametrize("route", ["typed", "by_page", "unsized", "by_offset"])
totals = pytest.mark.parametrize("has_total", [True, False])


@routes
@totals
@pytest.mark.parametrize("length", [0, 1, 3, 7, 20, 137])
async def test_a_bare_list_that_is_whole_is_in_no_doubt(route, length, has_total):
    assert await count(route, length, has_total) == ([{"id": length}], None)


@routes
@totals
@pytest.mark.parametrize("cut", [7, 20, 100])
async def test_a_bare_list_that_was_cut_is_incomplete(route, cut, has_total):
    assert await count(route, 137, has_total, cut) == (None, ["INCOMPLETE"])


class Plain(BaseModel):
    data: list[Agent]


class WithCursor(Plain):
    next_cursor: str | None = None


async def count_by_cursor(route, length, arguments=""):
    """Every route cuts its pages at 50, and names the next only if it is asked to."""
    app, agents = FastAPI(), [{"id": f"a{number}"} for number in range(length)]

    @app.get("/union", tags=["a"], name="union", responses={200: {"model": WithCursor | Plain}})
    @app.get("/silent", tags=["a"], name="silent", responses={200: {"model": WithCursor}})
    async def envelope(cursor: str = "", limit: int = 20, paged: bool = False):
        start = int(cursor[1:]) if cursor.startswith("c") else 0
        end = start + min(limit, 50)
        return {"data": agents[start:end]} | ({"next_cursor": f"c{end}"} if paged and end < length else {})

    @app.get("/bare", tags=["a"])
    async def bare(cursor: str = "", limit: int = 20, paged: bool = False) -> list[Agent] | WithCursor:
        page = await envelope(cursor, limit, paged)
        return page if paged else page["data"]

    @app.get("/unsized", tags=["a"])
    async def unsized(cursor: str = "", paged: bool = False) -> list[Agent] | WithCursor:
        return await bare(cursor, 50, paged)

    in_envelope = "paged" in arguments or route in ("union", "silent")
    selection = "{ data { id @count } }" if in_envelope else "{ id @count }"
    response = await Bridge(app).execute(f"{{ a {{ it: {route}{arguments} {selection} }} }}")
    rows = response.data["a"]["it"]
    return rows["data"] if in_envelope else rows, codes(response) if response.errors else None


cursor_routes = pytest.mark.parametrize("route", ["bare", "unsized", "union", "silent"])


@cursor_routes
async def test_a_documented_cursor_that_is_never_sent_does_not_make_a_cut_page_the_last(route):
    assert (await count_by_cursor(route, 137))[1] == ["INCOMPLETE"]
    assert await count_by_cursor(route, 37) == ([{"id": 37}], None)


@cursor_routes
@pytest.mark.parametrize("length", [0, 20, 50, 137])
async def test_a_cursor_that_is_sent_on_request_is_followed(route, length):
    assert await count_by_cursor(route, length, "(paged: true)") == ([{"id": length}], None)


async def test_a_bare_page_that_the_caller_sized_may_have_been_cut_too():
    assert (await count_by_cursor("bare", 137, "(limit: 1000)"))[1] == ["INCOMPLETE"]


async def test_a_list_longer_than_the_default_size_may_be_all_of_it():
    app, rows = FastAPI(), [{"id": number} for number in range(137)]

    @app.get("/rows", tags=["t"], name="rows")
    async def listed(page: int | None = None, size: int = 20):
        return rows if page is None else rows[(page - 1) * size : page * size]

    assert await Bridge(app).execute("{ t { rows { id @count } } }") == {
        "data": {"t": {"rows": [{"id": 137}]}}
    }


async def test_a_page_that_defaults_to_one_is_paging_though_rows_have_such_a_field():
    class Note(BaseModel):
        id: int
        page: int

    app = FastAPI()

    @app.get("/notes", tags=["t"])
    async def notes(page: int = 1) -> list[Note]:
        return [Note(id=number, page=7) for number in range(120)][(page - 1) * 50 : page * 50]

    assert (await Bridge(app).execute("{ t { notes { id @count } } }")).data == {
        "t": {"notes": [{"id": 120}]}
    }
