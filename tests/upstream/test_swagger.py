"""Swagger 2.0: what reaches a real server, and what the schema shows."""

import logging
import random
from copy import deepcopy

import pytest
from starlette.responses import JSONResponse

from gqlmcp import Bridge
from tests.servers import serving
from tests.source.helpers import load, write
from tests.upstream.wire import run, value_of

STRINGS = {"type": "array", "items": {"type": "string"}}
PET = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
TO_PET = {"$ref": "#/definitions/Pet"}


def swagger(paths=(), **parts):
    return {"swagger": "2.0", "info": {"title": "T", "version": "1"}, "paths": dict(paths), **parts}


def operation(*parameters, name="it", answer=None, **parts):
    responses = {"200": {"description": "", "schema": answer or {"type": "string"}}}
    return {"operationId": name, "tags": ["t"], "parameters": parameters, "responses": responses, **parts}


def field(name, place="formData", **parts):
    return {"name": name, "in": place, **parts}


@pytest.fixture
def served(wire, tmp_path):
    def bridge(paths, settings=(), **parts):
        file = write(tmp_path, {"api.json": swagger(paths, **parts)})
        return wire, Bridge(file, upstream=wire.url, allow_mutation=True, **dict(settings))

    return bridge


@pytest.mark.parametrize(
    ("written", "joined"),
    [(None, "a,b"), ("csv", "a,b"), ("ssv", "a%20b"), ("tsv", "a%09b"), ("pipes", "a%7Cb")],
)
async def test_a_list_is_joined_as_its_collection_format_says_in_every_place(served, written, joined):
    style = {"collectionFormat": written} if written else {}
    places = {"p": "path", "q": "query", "h": "header", "f": "formData"}
    parameters = [field(name, place, **STRINGS, **style) for name, place in places.items()]
    server, bridge = served({"/x/{p}": {"post": operation(*parameters)}}, {"header_argument": ["h"]})
    both = '["a", "b"]'
    seen = await server.sent(bridge, f"it(p: {both}, q: {both}, h: {both}, body: {{f: {both}}})", "mutation")
    assert seen.target == f"/x/{joined}?q={joined}"
    assert seen.headers["h"] == joined.replace("%20", " ").replace("%09", "\t").replace("%7C", "|")
    assert seen.content == ("application/x-www-form-urlencoded", f"f={joined}".encode())


async def test_multi_repeats_the_name(served):
    parameters = [field(name, place, **STRINGS, collectionFormat="multi") for name, place in
                  (("q", "query"), ("f", "formData"))]  # fmt: skip
    server, bridge = served({"/x": {"post": operation(*parameters)}})
    seen = await server.sent(bridge, 'it(q: ["a", "b"], body: {f: ["c", "d"]})', "mutation")
    assert (seen.target, seen.body) == ("/x?q=a&q=b", b"f=c&f=d")


async def test_keywords_are_read_as_people_type_them(served, caplog):
    parameters = [
        field("ids", "Query", type="Array", items={"type": "String"}, collectionFormat="brackets"),
        field("n", " formdata", type="Integer", minimum="1", maximum="9"),
        field("odd", "query", type="long"),
    ]
    server, bridge = served({"/x": {"post": operation(*parameters)}})
    seen = await server.sent(bridge, 'it(ids: ["a", "b"], body: {n: 2})', "mutation")
    assert (seen.target, seen.body) == ("/x?ids%5B%5D=a&ids%5B%5D=b", b"n=2")
    assert ("ids: [String!]" in bridge.sdl, "n: Int" in bridge.sdl, "'long'" in caplog.text) == (True,) * 3


async def test_an_inner_list_is_given_as_its_text(served):
    nested = field("q", "query", type="array", items={**STRINGS, "collectionFormat": "pipes"})
    server, bridge = served({"/x": {"get": operation(nested)}})
    assert "separated by |" in bridge.sdl
    assert (await server.sent(bridge, 'it(q: ["a|b", "c"])')).target == "/x?q=a%7Cb,c"


async def test_a_file_makes_the_form_multipart_whatever_the_document_consumes(served):
    parameters = [field("photo", type="file", required=True, description="Of it."), field("tags", **STRINGS)]
    server, bridge = served({"/x": {"post": operation(*parameters)}}, consumes=["application/json"])
    body = '{photo: {filename: "a.txt", text: "hello"}, tags: ["a", "b"]}'
    seen = await server.sent(bridge, f"it(body: {body})", "mutation")
    assert seen.headers["content-type"].startswith("multipart/form-data; boundary=")
    assert b'name="photo"; filename="a.txt"\r\nContent-Type: text/plain\r\n\r\nhello\r\n' in seen.body
    assert b'name="tags"\r\n\r\na,b\r\n' in seen.body
    assert "photo" in await server.refusal(bridge, "it(body: {})", "mutation")


async def test_a_shared_body_and_response_take_the_media_types_of_each_operation(served):
    shared = {"parameters": [{"$ref": "#/parameters/Pet"}], "responses": {"200": {"$ref": "#/responses/Pet"}}}
    own = {"consumes": ["application/vnd.pet+json"], "produces": ["application/hal+json"]}
    server, bridge = served(
        {"/x": {"put": operation(name="own") | shared | own, "post": operation(name="usual") | shared}},
        produces=["application/json"],
        parameters={"Pet": field("pet", "body", required=True, schema=TO_PET)},
        responses={"Pet": {"description": "", "schema": TO_PET}},
        definitions={"Pet": PET},
    )
    server.answers({"name": "Rex"})
    seen = await server.sent(bridge, 'own(body: {name: "Rex"}) { name }', "mutation")
    assert seen.content == ("application/vnd.pet+json", b'{"name":"Rex"}')
    assert seen.headers["accept"].startswith("application/hal+json")
    seen = await server.sent(bridge, 'usual(body: {name: "Rex"}) { name }', "mutation")
    assert (seen.headers["content-type"], seen.headers["accept"][:16]) == ("application/json",) * 2
    assert "usual(body: PetInput!): Pet" in bridge.sdl


async def test_an_operation_inherits_and_replaces_the_form_fields_of_its_path(served):
    common = [field("a", type="string"), field("b", type="string"), field("q", "query", type="integer")]
    server, bridge = served({"/x": {"parameters": common, "post": operation(field("b", type="integer"))}})
    seen = await server.sent(bridge, 'it(q: 1, body: {a: "x", b: 2})', "mutation")
    assert (seen.target, seen.body) == ("/x?q=1", b"a=x&b=2")


async def test_a_file_is_not_read_as_the_json_that_the_document_produces(served):
    server, bridge = served(
        {"/x": {"get": operation(answer={"type": "file"})}}, produces=["application/json"]
    )
    server.answers(b"\x89PNG", "image/png")
    assert value_of(await run(bridge, "it { base64 }")) == {"base64": "iVBORw=="}


async def test_keywords_of_swagger_reach_the_schema(served):
    properties = {
        "name": {"type": "string", "required": True},
        "nick": {"type": "string", "x-nullable": True},
        "x-nullable": {"type": "integer", "format": "int32"},
        "port": {"type": "string", "format": "int-or-string"},
    }
    pet = {"discriminator": "name", "required": ["nick"], "properties": properties}
    paths = {"/x": {"post": operation(field("pet", "body", schema=TO_PET), answer=TO_PET)}}
    server, bridge = served(paths, definitions={"Pet": pet})
    fields = bridge.schema.type_map["PetInput"].fields
    assert [str(fields[name].type) for name in ("name", "nick", "x_nullable")] == ["String!", "String", "Int"]
    server.answers({"port": 80})
    answer = await run(bridge, 'it(body: {name: "a", nick: null}) { port }', "mutation")
    assert (value_of(answer), server.seen[-1].body) == ({"port": 80}, b'{"name":"a","nick":null}')


@pytest.mark.parametrize(
    ("parts", "url"),
    [
        ({"host": "a.test", "basePath": "/v1/", "schemes": ["ws", "http", "https"]}, "https://a.test/v1"),
        ({"host": "a.test:81", "schemes": ["http"]}, "http://a.test:81"),
        ({"host": "a.test", "basePath": "v1"}, "https://a.test/v1"),
        ({"host": "http://a.test/"}, "http://a.test"),
        ({"basePath": "/v1"}, None),
    ],
)
def test_the_server_of_a_file(tmp_path, parts, url):
    assert load(write(tmp_path, {"api.json": swagger(**parts)})).base_url == url


async def test_by_url_calls_go_to_its_origin_beneath_the_base_path():
    files = {
        "/docs/swagger.json": swagger(
            {"/x": {"get": operation(answer={"$ref": "Pet.json"})}}, host="127.0.0.1:9", basePath="/api"
        ),
        "/docs/Pet.json": PET,
        "/api/x": {"name": "Rex"},
    }

    async def app(scope, receive, send):
        await JSONResponse(files[scope["path"]])(scope, receive, send)

    with serving(app, lifespan="off") as url:
        assert value_of(await run(Bridge(f"{url}/docs/swagger.json"), "it { name }")) == {"name": "Rex"}


async def test_security_definitions_choose_what_is_forwarded(served):
    schemes = {
        "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
        "query": {"type": "apiKey", "in": "query", "name": "key"},
        "basic": {"type": "basic"},
        "oauth": {"type": "oauth2", "flow": "application", "tokenUrl": "/token", "scopes": {}},
    }
    parts = {"securityDefinitions": schemes, "security": [{name: []} for name in schemes]}
    server, bridge = served({"/x": {"get": operation()}}, **parts)
    async with bridge:
        await bridge.execute('{ t { it(key: "q") } }', headers={"x-key": "k", "authorization": "Basic eA=="})
    [seen] = server.seen
    assert (seen.target, seen.headers["x-key"], seen.headers["authorization"]) == (
        "/x?key=q",
        "k",
        "Basic eA==",
    )
    converted = bridge.source.document["components"]["securitySchemes"]
    assert (converted["basic"]["scheme"], [*converted["oauth"]["flows"]]) == ("basic", ["clientCredentials"])


def test_references_lead_across_files_and_into_parts_that_conversion_moves(tmp_path, caplog):
    answers = {
        "sibling": "models/Pet.yaml",
        "bare": "Pet",
        "slash": "#/definitions/Page«a/b%»",
        "inner": "#/definitions/example/properties/pet",
        "response": "#/responses/Found/schema",
    }
    paths = {f"/{name}": {"get": operation(name=name, answer={"$ref": to})} for name, to in answers.items()}
    definitions = {
        "Pet": PET,
        "Page«a/b%»": {"properties": {"page": {"type": "integer"}}},
        "example": {"properties": {"pet": {"$ref": "models/Pet.yaml"}}},
    }
    files = {
        "api.json": swagger(
            paths | {"/far": {"$ref": "far.json"}},
            definitions=definitions,
            responses={"Found": {"schema": {"properties": {"found": {"type": "boolean"}}}}},
        ),
        "models/Pet.yaml": "properties: {twin: {$ref: '../api.json#/definitions/Pet'}}",
        "far.json": {"post": operation({"$ref": "shared.json#/parameters/pet"}, name="far")},
        "shared.json": {
            "parameters": {"pet": field("pet", "body", schema={"$ref": "api.json#/definitions/Pet"})}
        },
    }
    with caplog.at_level(logging.WARNING):
        bridge = Bridge(write(tmp_path, files), allow_mutation=True)
    reads = bridge.schema.query_type.fields["t"].type.of_type.fields
    assert {name: [*reads[name].type.fields][0] for name in answers} == {  # noqa: RUF015
        "sibling": "twin", "bare": "name", "slash": "page", "inner": "twin", "response": "found",
    }  # fmt: skip
    assert "far(body: PetInput)" in bridge.sdl
    assert not caplog.records


def test_a_parameter_that_cannot_be_sent_degrades_only_its_operation(served):
    body = field("pet", "body", schema={"type": "string"})
    paths = {
        "/two": {"post": operation(body, field("other", "body", schema={}), name="two")},
        "/both": {"post": operation(body, field("note", type="string"), name="both")},
        "/broken": {"post": operation({"$ref": "#/parameters/Gone"}, name="broken")},
        "/format": {"post": operation(field("ids", **STRINGS, collectionFormat="json"), name="format")},
        "/fine": {"post": operation(body, name="fine")},
    }
    found = {each.name: each for each in served(paths)[1].readiness().operations}
    assert found["fine"].reason is None
    causes = {"two": "'other'", "both": "'note'", "broken": "#/parameters/Gone", "format": "collectionFormat"}
    for name, cause in causes.items():
        assert (found[name].status, cause in found[name].reason) == ("degraded", True)
        assert "--overlay" in found[name].fix


def test_no_part_of_the_wrong_type_crashes_the_build(tmp_path):
    parameters = [field("q", "query", **STRINGS, collectionFormat="ssv"), field("f", **STRINGS)]
    whole = swagger(
        {
            "/x": {"parameters": [{"$ref": "#/parameters/P"}], "put": operation(), "post": operation()},
            "/y": {"get": {"produces": ["text/csv"], "responses": {"200": {"$ref": "#/responses/R"}}}},
        },
        host="a.test", basePath="/v1", schemes=["https"], consumes=["application/json"],
        parameters={"P": field("p", "body", schema=TO_PET)},
        responses={"R": {"schema": {"allOf": [TO_PET]}, "headers": {"H": STRINGS}, "examples": {"a/b": 1}}},
        definitions={"Pet": {**PET, "discriminator": "name"}},
        securityDefinitions={"o": {"type": "oauth2", "flow": "implicit", "scopes": {}}},
    )  # fmt: skip
    whole["paths"]["/x"]["post"]["parameters"] = parameters
    chance = random.Random(0)
    for location in places_in(whole):
        if location not in (("swagger",), ("paths",)):
            for wrong in chance.sample([None, 1, "text", [], [[1]], {"a": {}}, {"$ref": "#/paths"}], 3):
                node = broken = deepcopy(whole)
                for step in location[:-1]:
                    node = node[step]
                node[location[-1]] = wrong
                assert Bridge(write(tmp_path, {"api.json": broken}), allow_mutation=True).sdl, location


def places_in(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield (key,)
        if isinstance(child, dict | list):
            yield from ((key, *rest) for rest in places_in(child))
