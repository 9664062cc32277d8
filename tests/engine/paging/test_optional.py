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
