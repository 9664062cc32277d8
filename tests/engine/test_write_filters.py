"""A slip in a filter never widens a write."""

from datetime import time
from typing import Any
from uuid import UUID

import pytest
from fastapi import FastAPI, Request
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.engine.library import message

TEAMS = UUID(int=0xA1 << 100), UUID(int=0xB2 << 100)


class Usage(BaseModel):
    count: int | None = None


class Tag(BaseModel):
    id: int
    team: UUID
    lead: str
    opens: time
    closes: str
    colour: str | None = None
    pinned: bool | None = None
    usage: Usage | None = None


class Choice(BaseModel):
    filter: dict[str, Any] | None = None
    ids: list[int] | None = None
    colour: str | None = None
    force: bool = False


@pytest.fixture
def app():
    app = FastAPI()
    app.state.writes = []

    @app.get("/tags", tags=["tags"], response_model_exclude_unset=True)
    def list_tags() -> list[Tag]:
        leads = "9 21:00:00", "12 12:00:00"
        return [
            Tag(
                id=n,
                team=TEAMS[n],
                lead=leads[n],
                opens=time(9 + n),
                closes=f"{17 + n}:00",
                colour=None,
                usage=None,
            )
            for n in (0, 1)
        ]

    def write(
        request: Request,
        body: Choice | None = None,
        id: int | None = None,
        colour: str | None = None,
        pinned: bool | None = None,
        sort: str | None = None,
        reason: str | None = None,
    ) -> bool:
        app.state.writes.append(request.url.path)
        return True

    where = {"name": "where", "in": "query", "content": {"application/json": {"schema": {"type": "object"}}}}
    for name, method, path in (
        ("delete_all", "DELETE", "/tags"),
        ("update_all", "PATCH", "/tags"),
        ("bulk_delete", "POST", "/tags/delete"),
        ("bulk_update", "POST", "/tags/bulk-update"),
        ("set_up", "PATCH", "/settings"),
        ("save_view", "POST", "/views"),
        ("retire", "POST", "/tags/{number}/remove"),
        ("delete_one", "DELETE", "/tags/{number}"),
    ):
        number = [{"name": "number", "in": "path", "required": True, "schema": {"type": "integer"}}]
        extra = {"parameters": [where, *number * ("{" in path)]}
        app.add_api_route(path, write, methods=[method], name=name, tags=["tags"], openapi_extra=extra)
    return app


async def mutate(app, text, variables=None):
    return await Bridge(app, allow_mutation=True).execute(text, variables)


@pytest.mark.parametrize(
    ("type_", "value", "write"),
    [
        ("BigInt", 1, 'delete_all(id: $v, sort: "id")'),
        ("BigInt", 1, "delete_all(where: {id: $v})"),
        ("BigInt", 1, "delete_all(where: {or: [{id: {eq: $v}}]})"),
        ("[BigInt!]", [1], "delete_all(body: {ids: $v, force: true})"),
        ("JSON", {"id": 1}, 'delete_all(where: $v, reason: "old")'),
        ("Boolean", False, "delete_all(where: {pinned: $v})"),
        ("BigInt", 1, 'update_all(where: {id: $v}, body: {colour: "red"})'),
        ("String", "blue", 'update_all(colour: $v, reason: "old", body: {colour: "red"})'),
        ("BigInt", 1, 'update_all(id: $v, body: {colour: "red"})'),
        ("BigInt", 1, 'delete_all(id: $v, colour: "red")'),
        ("Boolean", False, "delete_all(pinned: $v)"),
        ("[BigInt!]", [1], 'bulk_update(body: {ids: $v, colour: "red"})'),
        ("[BigInt!]", [1], "bulk_delete(body: {ids: $v})"),
        ("BigInt", 1, 'bulk_update(body: {filter: {id: $v}, colour: "red"})'),
    ],
)
async def test_an_unset_variable_does_not_leave_a_write_without_its_filter(app, type_, value, write):
    text = f"mutation($v: {type_}) {{ tags {{ {write} }} }}"
    for variables in [{}, {"v": None}, *[{"v": {"id": None}}] * (type_ == "JSON")]:
        assert "no filter" in message(await mutate(app, text, variables))
    assert app.state.writes == []
    assert (await mutate(app, text, {"v": value})).errors is None and len(app.state.writes) == 1


@pytest.mark.parametrize(
    "write",
    [
        "delete_all(id: 1, reason: $v)",
        "delete_all(pinned: true, sort: $v)",
        "delete_one(number: 1, reason: $v)",
        "bulk_delete(body: {ids: [1], colour: $v})",
        "set_up(colour: $v, body: {force: true})",
        "retire(number: 1, reason: $v)",
        "update_all(reason: $v, body: {colour: $v})",
        "bulk_update(body: {filter: {id: 1}, colour: $v})",
        "save_view(body: {filter: {colour: $v}})",
    ],
)
async def test_any_other_unset_variable_is_left_out(app, write):
    response = await mutate(app, f"mutation($v: String) {{ tags {{ {write} }} }}")
    assert response.errors is None and len(app.state.writes) == 1


async def test_an_export_of_no_rows_is_no_filter_either(app):
    read = '_query { tags { list_tags @where(field: "id", gt: 5) { id @export(as: "ids") } } }'
    write = "tags { bulk_update(body: {filter: {id: $ids}}) }"
    response = await mutate(app, f"mutation {{ {read} {write} }}")
    assert "no filter" in response.errors[0]["message"] and app.state.writes == []


def deleting(directive):
    read = f'_query {{ tags {{ list_tags {directive} {{ id @export(as: "id") }} }} }}'
    return f"mutation {{ {read} tags {{ delete_one(number: $id) @each(in: $id, max: 9) }} }}"


@pytest.mark.parametrize(
    ("directive", "cause"),
    [
        ('@where(field: "pinned", ne: true)', "No row holds a value at 'pinned'"),
        ('@where(field: "pinned", eq: null)', "No row holds a value at 'pinned'"),
        ('@where(expr: "not usage.count")', "No row holds a value at 'usage.count'"),
        ('@sort(by: "usage.count") @slice(limit: 1)', "No row holds a value at 'usage.count'"),
        ('@where(field: "lead", gt: "5 00:00:00")', "as text"),
        ('@sort(by: "lead") @slice(limit: 1)', "as text"),
        ('@where(field: "team", ne: "Acme")', 'never equal "Acme"'),
        ('@where(field: "count", eq: 0)', "Did you mean 'usage.count'?"),
    ],
)
async def test_no_write_runs_on_rows_that_were_chosen_blindly(app, directive, cause):
    assert cause in (await mutate(app, deleting(directive))).errors[0]["message"]
    assert app.state.writes == []


@pytest.mark.parametrize(
    ("directive", "deleted"),
    [
        ('@where(field: "colour", eq: null)', [0, 1]),
        ('@where(field: "pinned", eq: true)', []),
        ('@where(field: "opens", gte: "09:30:00")', [1]),
        ('@where(field: "closes", lt: "17:30")', [0]),
        ('@sort(by: "closes", desc: true) @slice(limit: 1)', [1]),
        ('@sort(by: "lead")', [1, 0]),
        (f'@where(field: "team", ne: "{TEAMS[0].hex.upper()}")', [1]),
        (f'@where(field: "team", in: ["{TEAMS[0].urn}"])', [0]),
    ],
)
async def test_a_choice_that_is_not_in_doubt_is_carried_out(app, directive, deleted):
    assert (await mutate(app, deleting(directive))).errors is None
    assert app.state.writes == [f"/tags/{number}" for number in deleted]
