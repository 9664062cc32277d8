"""`@raw`, and other ways to data that the schema does not lead to."""

import base64
import json
from typing import Annotated, Any
from unittest.mock import ANY

import graphql
import pytest
from fastapi import APIRouter, FastAPI, Query, Request, Response
from pydantic import BaseModel, SerializeAsAny, model_serializer

from gqlmcp import Bridge
from tests.server.mcp.clients import connected, response_in, served

app, router = FastAPI(), APIRouter(tags=["t"])
BODIES = {
    "application/json": b"[[1, 2.50], [3, 4]]",
    "text/csv": "a,b\r\né,2\r\n".encode(),
    "image/png": b"\x89PNG\r\n\x1a\n\0\xff",
    "text/event-stream": b"event: a\ndata: 1\n\ndata: 2",
    "application/problem+json": b"[NaN]",
}


class Item(BaseModel):
    id: int


class Special(Item):
    secret: str


class Holder(BaseModel):
    item: SerializeAsAny[Item]


class Serialized(Item):
    @model_serializer(mode="wrap")
    def with_more(self, plain):
        return {**plain(self), "more": [{"n": 1}, {"n": 2}]}


class Paged(BaseModel):
    data: list[int]
    total: int


class Plain(BaseModel):
    data: list[int]


class Search(BaseModel):
    ids: list[int] = []
    item: Item | None = None


@router.get("/array", response_model=Item)
def array(request: Request):
    return Response(BODIES[media := request.headers["accept"]], media_type=media)


@router.get("/holder")
def holder() -> Holder:
    return Holder(item=Special(id=1, secret="s"))


@router.get("/serialized")
def serialized() -> Serialized:
    return Serialized(id=1)


@router.get("/either")
def either() -> Paged | Plain:
    return Plain(data=[1])


@router.get("/cut", response_model=list[Special])
def cut(rows: int, end: str):
    broken = {"escape": b"\\ud83d", "bytes": b"\xf0\x9f"}[end]
    body = b",".join(b'{"id": %d, "secret": "a%s"}' % (number, broken) for number in range(rows))
    return Response(b"[%s]" % body, media_type="application/json")


@router.post("/echo")
def echo(search: Search, labels: Annotated[list[str] | None, Query()] = None) -> Any:
    return [labels, search]


PART = {"$anchor": "part", "type": "object", "properties": {"n": {"type": "integer"}}}
ANCHORED = {"type": "object", "properties": {"part": {"$ref": "#part"}}, "$defs": {"Piece": PART}}


@router.get("/anchored", responses={200: {"content": {"application/json": {"schema": ANCHORED}}}})
def anchored():
    return {"part": {"n": 1}}


app.include_router(router)


@pytest.mark.parametrize("media", BODIES)
async def test_raw_gives_the_body_whatever_the_route_declares(via, media):
    plain = via.http.get("/array", headers={"accept": media})
    expected = plain.json() if media == "application/json" else plain.text
    if media == "image/png":
        expected = {"content_type": media, "size": 10, "base64": base64.b64encode(plain.content).decode()}
    assert await via.read(f'array @raw(accept: "{media}")') == expected


async def test_a_cut_emoji_does_not_turn_raw_json_into_text(via):
    assert await via.read('cut(rows: 2, end: "escape") @raw { id }') == [{"id": 0}, {"id": 1}]


async def test_an_accept_that_cannot_be_sent_is_named(via):
    assert "'accept' cannot be sent" in (await via.error('array @raw(accept: "é")'))["message"]


async def test_an_answer_of_another_kind_points_to_raw(via):
    error = await via.error("array { id }")
    assert error["code"] == "BAD_RESPONSE"
    assert "@raw" in error["message"]


@pytest.mark.parametrize("name", ["holder", "serialized"])
async def test_raw_has_the_keys_that_no_schema_shows(via, name):
    assert await via.read(f"{name} @raw") == via.http.get(f"/{name}").json()


async def test_a_raw_answer_takes_a_selection_and_directives_as_json_does(via):
    assert await via.read("serialized @raw { more { n @sum } }") == {"more": [{"n": 3}]}
    assert await via.read('holder @raw @pick(paths: ["item.secret"])') == {"item": {"secret": "s"}}
    assert await via.read("array @raw @slice(limit: 1)") == [[1, 2.5]]
    # With a default, every validation rule runs.
    field = "holder @raw @skip(if: $no) { item { secret } }"
    assert await via.read(field, declare="$no: Boolean = false") == {"item": {"secret": "s"}}


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ("{ t { holder { item @raw } } }", "a route's own field"),
        ("{ t @raw { holder { item { id } } } }", "a route's own field"),
        ("{ t { cut @raw } }", "rows"),
        ("{ t { holder @raw { item @nonsense } } }", "nonsense"),
        ("{ t { holder @raw holder { item { id } } } }", "different directives"),
    ],
)
async def test_raw_excuses_no_other_mistake(via, document, said):
    response = await via.bridge.execute(document)
    assert "data" not in response
    assert said in response.errors[0]["message"]


async def test_an_anchor_in_a_pasted_schema_is_typed(via):
    part = {"__typename": ANY, **via.http.get("/anchored").json()["part"]}
    assert await via.read("anchored { part { __typename n } }") == {"part": part}
    assert not via.bridge.readiness().degraded_fields


async def test_raw_is_no_way_around_a_rule_that_guards_a_field():
    class NoSecret(graphql.ValidationRule):
        def enter_field(self, node, *_):
            if node.name.value == "secret":
                self.report_error(graphql.GraphQLError("No secrets.", node))

    bridge = Bridge(app, validation_rules=[NoSecret], mode="tools")
    assert (await bridge.execute('{ t { cut(rows: 1, end: "bytes") @raw } }')).errors[0][
        "message"
    ] == "No secrets."
    assert (await bridge.execute("{ t { either @raw } }")).data == {"t": {"either": {"data": [1]}}}
    result = await bridge.mcp.call_tool("cut", {"rows": 1, "end": "bytes", "fields": "@raw"})
    assert "No secrets." in result.content[0].text


async def test_a_tool_takes_raw_in_its_fields():
    with served(app, mode="tools") as url:
        async with connected(url) as client:
            text = await client.call_tool("array", {"fields": '@raw(accept: "text/csv")'})
            image = await client.call_tool("array", {"fields": '@raw(accept: "image/png")'})
            keys = await client.call_tool("holder", {"fields": "@raw item.secret"})
    assert response_in(text)["data"] == BODIES["text/csv"].decode()
    assert base64.b64decode(image.content[1].data) == BODIES["image/png"]
    assert response_in(keys)["data"] == {"item": {"secret": "s"}}


async def test_a_field_of_any_member_is_selected_directly_and_a_missed_fragment_is_told(via):
    assert await via.read("either { data total }") == {**via.http.get("/either").json(), "total": None}
    [warning] = (await via.run("either { ... on Paged { data } }")).extensions["warnings"]
    assert warning["path"] == ["t", "either"]
    assert "is a Plain" in warning["message"]


@pytest.mark.parametrize("end", ["escape", "bytes"])
@pytest.mark.parametrize("rows", [1, 500])
async def test_a_cut_emoji_spoils_nothing_else(via, rows, end):
    field, ids = f'cut(rows: {rows}, end: "{end}")', [{"id": number} for number in range(rows)]
    for directives in ("", "", '@sort(by: "id")'):
        assert await via.run(f"{field} {directives} {{ id }}") == {"data": {"t": {"cut": ids}}}
    response = await via.run(f"{field} {{ secret }}")
    assert response.data["t"]["cut"] == [{"secret": "a\ufffd"}] * rows
    assert "U+FFFD" in response.extensions["warnings"][0]["message"]


@pytest.mark.parametrize(
    ("arguments", "declare", "variables"),
    [
        (r'labels: "[\"a\", \"b\"]", body: {ids: "[1, 2]", item: "{\"id\": 3}"}', "", None),
        (r'labels: ["a", "b"], body: "{\"ids\": [1, 2], \"item\": {\"id\": 3}}"', "", None),
        (r'labels: $l, body: "{\"ids\": [1, 2], \"item\": {\"id\": 3}}"', '$l: [String!] = ["a", "b"]', None),
        (
            "labels: $l, body: $b",
            "$l: [String!], $b: SearchInput!",
            {"l": '["a", "b"]', "b": json.dumps({"ids": "[1, 2]", "item": {"id": 3}})},
        ),
    ],
)
async def test_json_text_is_parsed_for_a_list_or_an_input_object(via, arguments, declare, variables):
    plain = via.http.post("/echo?labels=a&labels=b", json={"ids": [1, 2], "item": {"id": 3}})
    assert await via.write(f"echo({arguments})", declare=declare, variables=variables) == plain.json()


async def test_json_text_is_judged_as_the_value_would_be_and_a_string_in_a_list_stays(via):
    assert (await via.write('echo(labels: ["[1]"], body: {})'))[0] == ["[1]"]
    await via.write(r'echo(body: "{\"ids\": [1]}")')
    for body in (r'"{\"typo\": [1]}"', r'"{\"ids\": [true]}"', '"[1]"'):
        assert "data" not in await via.run(f"echo(body: {body})", kind="mutation")
