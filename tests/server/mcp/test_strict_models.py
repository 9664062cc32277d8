"""A model that must fill every argument, or that quotes its values."""

from typing import Annotated, Any

import pytest
from fastapi import FastAPI, Query, Request
from pydantic import BaseModel

from tests.server.mcp.clients import connected, message_in, response_in, served

app = FastAPI()


class Change(BaseModel):
    name: str = "unnamed"
    note: str | None = "none"
    tags: list[str] = ["a"]
    more: "Change | None" = None


@app.get("/issues")
def issues(
    request: Request,
    limit: int = 10,
    labels: Annotated[list[str] | None, Query()] = None,
    closed: bool = False,
    score: float = 0,
    title: str = "",
) -> str:
    return request.url.query


@app.delete("/issues")
def delete_issues(ids: Annotated[list[int] | None, Query()] = None) -> str:
    return f"deleted {ids or 'all'}"


@app.patch("/issues")
async def change(request: Request, change: Change) -> Any:
    return await request.json()


@pytest.fixture(scope="module")
def call():
    async def call(name, arguments):
        async with connected(url) as client:
            return await client.call_tool(name, arguments)

    with served(app, mode="tools", allow_mutation=True) as url:
        yield call


@pytest.mark.parametrize(
    ("name", "arguments", "received"),
    [
        ("issues", {"limit": None, "labels": [], "closed": None, "title": "a"}, "title=a"),
        ("issues", {"closed": "true", "score": "1.5", "title": "true"}, "closed=true&score=1.5&title=true"),
        ("issues", {"labels": '["a", "b"]'}, "labels=a&labels=b"),
        ("change", {"name": None, "note": None, "tags": []}, {"note": None, "tags": []}),
        ("change", {"more": '{"name": null, "note": "[1]"}'}, {"more": {"note": "[1]"}}),
    ],
)
async def test_fillers_are_left_out_and_quoted_values_are_read(call, name, arguments, received):
    assert response_in(await call(name, arguments)) == {"data": received}


async def test_an_empty_list_never_widens_a_delete(call):
    assert "was not called" in message_in(await call("delete_issues", {"ids": []}))


async def test_text_that_spells_another_type_is_still_refused(call):
    assert "must be a boolean" in message_in(await call("issues", {"closed": "1"}))
