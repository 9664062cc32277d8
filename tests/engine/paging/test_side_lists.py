"""A second list beside the paged rows, as in Flask-AppBuilder's `{count, ids, result}`."""

import pytest
from fastapi import FastAPI
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.engine.library import codes

routes = pytest.mark.parametrize("route", ["typed", "untyped", "uncounted"])


class Row(BaseModel):
    id: int


class Contacts(BaseModel):
    count: int
    ids: list[int]
    result: list[Row]
    related: list[Row]
    flagged: list[int] | None
    columns: list[str]


async def run(query, length):
    """The response, and the calls that the app got. A page has three rows."""
    app, calls = FastAPI(), []

    @app.get("/typed", tags=["a"], name="typed", response_model=Contacts)
    @app.get("/untyped", tags=["a"])
    async def untyped(page: int = 0):
        calls.append(page)
        ids = list(range(1, length + 1))[page * 3 :][:3]
        rows = [{"id": one, "tags": [2, 1]} for one in ids]
        lists = {"ids": ids, "result": rows, "related": rows, "columns": ["id"]}
        return {"count": length, "flagged": ids if page else None, **lists}

    @app.get("/uncounted", tags=["a"])
    async def uncounted(page: int = 0):
        return await untyped(page) | {"count": None}

    @app.delete("/contacts/{id}", tags=["a"])
    async def remove(id: int) -> bool:
        calls.append(f"DELETE {id}")
        return True

    async with Bridge(app, allow_mutation=True) as bridge:
        return await bridge.execute(query), calls


@routes
@pytest.mark.parametrize(
    "selection",
    [
        'ids @export(as: "i")',
        'related { id @export(as: "i") }',
        'ids @export(as: "i") result @all { id }',
    ],
)
@pytest.mark.parametrize("length", [2, 3, 5])
async def test_a_write_uses_it_only_if_there_is_one_page(route, selection, length):
    read = f"_query {{ a {{ {route} {{ {selection} }} }} }}"
    response, calls = await run(f"mutation {{ {read} a {{ remove(id: $i) @each(in: $i, max: 9) }} }}", length)
    deleted = [call for call in calls if type(call) is str]
    if length > 3:
        assert (codes(response), deleted) == (["INCOMPLETE", "NOT_RUN"], [])
    else:
        assert (response.errors, len(deleted)) == (None, length)


@routes
@pytest.mark.parametrize(
    "rest",
    [
        '{ n: count @calc(expr: "len(ids)") }',
        "{ related { n: id @count } }",
        '{ related @sort(by: "id", desc: true) { id } }',
        "{ ids @slice(limit: 0) }",
        "{ ids @slice(limit: 4) }",
        "{ ids @all }",
        "@all { ids result { id } }",
    ],
)
async def test_a_directive_on_it_is_incomplete_if_there_are_more_pages(route, rest):
    query = f"{{ a {{ {route} {rest} }} }}"
    (several, _), (one, _) = await run(query, 5), await run(query, 2)
    assert (codes(several), one.errors) == (["INCOMPLETE"], None)
    assert "counts" not in (several.extensions or {})


@pytest.mark.parametrize(
    "field",
    [
        'typed(page: 1) { n: count @calc(expr: "len(ids)") }',
        "typed(page: 1) { ids @slice(limit: 1) }",
        'typed { flagged @export(as: "i") }',
    ],
)
async def test_the_last_page_or_one_without_the_list_is_no_whole_list(field):
    response, calls = await run(f"{{ a {{ {field} }} }}", 5)
    assert (codes(response), len(calls)) == (["INCOMPLETE"], 1)


@routes
@pytest.mark.parametrize(
    "rest",
    [
        "{ ids }",
        "{ ids @slice(limit: 2) }",
        '{ count @export(as: "n") }',
        "@all { columns result { id } }",
    ],
)
async def test_what_one_page_settles_is_in_no_doubt(route, rest):
    response, _ = await run(f"{{ a {{ {route} {rest} }} }}", 5)
    assert response.errors is None


async def test_a_list_inside_the_rows_is_not_beside_them():
    response, _ = await run("{ a { untyped { result @all { tags @slice(limit: 1) } } } }", 5)
    assert (response.data["a"]["untyped"], response.errors) == ({"result": [{"tags": [2]}] * 5}, None)
