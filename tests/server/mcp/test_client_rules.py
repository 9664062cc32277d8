"""What clients and model vendors demand of a list of tools. They refuse all of it for one fault.

VS Code's rules are those of `toolSchemaNormalizer.ts` in microsoft/vscode-copilot-chat. OpenAI's are those
behind its "Invalid schema for function" errors for functions that are not strict.
"""

import json
import re
from typing import Any

import pytest
from fastapi import FastAPI
from jsonschema import Draft7Validator, Draft202012Validator
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.catalog.documents import TEXT, document, route, thing
from tests.corpus.survey import SETTINGS
from tests.corpus.test_public_documents import SETS
from tests.outside import installed
from tests.server.mcp.clients import connected, response_in, served

SIZE = "anthropic/maxResultSizeChars"
METASCHEMAS = [
    kind(kind.META_SCHEMA, format_checker=kind.FORMAT_CHECKER)
    for kind in (Draft7Validator, Draft202012Validator)
]


def nodes(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    inner += [*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")]
    for each in inner:
        if isinstance(each, dict):
            yield from nodes(each)


def faults_of_schema(schema, seen):
    if schema.get("type") != "object" or "properties" not in schema:
        yield "the top is no object with properties"
    yield from schema.keys() & {"anyOf", "oneOf", "allOf", "not", "enum", "if"}
    for node in nodes(schema):
        if node.get("type") == "array" and not isinstance(node.get("items"), dict):
            yield "an array has no items"
        if "$ref" in node and node["$ref"].removeprefix("#/$defs/") not in schema["$defs"]:
            yield f"{node['$ref']} leads nowhere"
        yield from set(node.get("required", ())) - node.get("properties", {}).keys()
        # Each distinct node is judged once, without its children: the metaschemas are slow.
        own = {
            key: node[key] for key in node.keys() - {"properties", "$defs", "anyOf", "items", "description"}
        }
        if (text := repr(own)) not in seen:
            seen.add(text)
            yield from (error.message for judge in METASCHEMAS for error in judge.iter_errors(own))


async def listed(target, **settings):
    tools = await Bridge(target, **settings).mcp.list_tools()
    return [
        json.loads(tool.to_mcp_tool().model_dump_json(by_alias=True, exclude_none=True)) for tool in tools
    ]


def faults(tools, seen):
    found = []
    for tool in tools:
        names = [tool["name"], *tool["inputSchema"]["properties"]]
        own = [name for name in names if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII)]
        for key in tool.keys() & {"inputSchema", "outputSchema"}:
            own += faults_of_schema(tool[key], seen)
        found += [f"{tool['name']}: {fault}" for fault in own]
    return found


class Note(BaseModel):
    anything: Any
    things: list
    by_name: dict[str, list]


app = FastAPI()


@app.post("/notes", tags=["notes"])
def add_note(note: Note) -> Note: ...


@app.get("/text", tags=["notes"])
def get_text(size: int):
    return "x" * size


@pytest.fixture
def saved(tmp_path):
    text = """mutation Add($note: NoteInput!) { notes { add_note(body: $note) { things } } }
        query TextOfAnySizeThatTheCallerAsksFor($size: BigInt!) { notes { get_text(size: $size) } }"""
    (tmp_path / "saved.graphql").write_text(text)
    return {"saved_operations": tmp_path, "allow_mutation": True}


@pytest.mark.parametrize("mode", ["simple", "progressive", "tools"])
async def test_free_form_values_give_schemas_that_clients_accept(saved, mode):
    tools = await listed(app, mode=mode, output_schemas=True, **saved)
    assert "Add" in [tool["name"] for tool in tools]
    assert faults(tools, set()) == []


async def test_a_constraint_that_a_vendor_would_refuse_is_left_out(tmp_path):
    patterns = [r"^\p{L}+$", "(?i)abc", "(?P<year>a)", "(?<year>a)", r"\Aa\Z", "a++", "(", "[[:alpha:]]"]
    bad = [TEXT | {"pattern": pattern} for pattern in patterns]
    bad += [
        TEXT | {"maxLength": -1},
        {"type": "number", "multipleOf": 0},
        {"type": "number", "maximum": "HUGE"},
    ]
    good = [TEXT | {"pattern": r"^(?:\+\d{2})?[a-z*+]+$", "minLength": 0}, {"type": "number", "minimum": -1}]
    body = thing(**{f"p{index}": schema for index, schema in enumerate(bad + good)})
    text = json.dumps(document({"/x": {"post": route("x", body=body)}})).replace('"HUGE"', "1e999")
    (path := tmp_path / "api.json").write_text(text)
    [tool] = await listed(path, mode="tools", **SETTINGS)
    assert list(tool["inputSchema"]["properties"].values()) == [{"type": one["type"]} for one in bad] + good


@pytest.mark.heavy
@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", SETS)
async def test_the_tools_of_the_public_documents_are_accepted(name):
    seen = set()
    for path in SETS[name](installed("npm", "node_modules")):
        assert faults(await listed(path, mode="tools", output_schemas=True, **SETTINGS), seen) == [], path
    assert seen


@pytest.mark.parametrize(
    ("mode", "large"),
    [
        ("simple", {"get_schema", "graphql_query", "graphql_mutation"}),
        ("progressive", {"graphql_query", "graphql_mutation"}),
        ("tools", {"add_note", "get_text"}),
    ],
)
async def test_claude_code_is_told_how_large_a_result_can_be(saved, mode, large):
    tools = await listed(app, mode=mode, **saved)
    told = {tool["name"]: tool["_meta"] for tool in tools if "_meta" in tool}
    assert told == {name: {SIZE: 80_000} for name in {*large, "Add", "TextOfAnySizeThatTheCallerAsksFor"}}


@pytest.mark.parametrize(("limit", "meta"), [(50_000, None), (900_000, {SIZE: 500_000})])
async def test_it_is_told_only_what_it_needs_and_allows(limit, meta):
    [tool] = await listed(app, mode="tools", max_result_bytes=limit)
    assert tool.get("_meta") == meta


async def test_a_result_stays_within_what_its_tool_declares(revision):
    with served(app, mode="tools") as url:
        async with connected(url, revision) as client:
            [tool] = (await client.list_tools()).tools
            whole, cut = [await client.call_tool("get_text", {"size": size}) for size in (55_000, 200_000)]
    assert response_in(whole) == {"data": "x" * 55_000}
    assert 55_000 < len(cut.content[0].text) <= tool.meta[SIZE]


async def test_a_lower_limit_cuts_tool_names_which_stay_distinct_and_callable(saved):
    names = [f"read_the_very_long_name_of_route_{number}" for number in range(3)]
    long = FastAPI()
    long.include_router(app.router)
    for number, name in enumerate(names):
        long.get(f"/{number}", name=name)(lambda number=number: number)
    with served(long, mode="tools", max_tool_name_length=24, **saved) as url:
        async with connected(url) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            cut = [name for name in tools if name.startswith("read_the_very_long")]
            answers = [response_in(await client.call_tool(name))["data"] for name in cut]
    assert (max(map(len, tools)), len(set(tools)), sorted(answers)) == (24, 7, [0, 1, 2])
