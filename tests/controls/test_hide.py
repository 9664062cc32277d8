"""A hidden field is in no answer, and no answer depends on its value."""

import base64
import json
from random import Random
from typing import Annotated, Any

import pytest
from fastapi import Body, FastAPI, Response
from fastmcp import Client
from pydantic import BaseModel, ConfigDict, create_model
from pydantic.alias_generators import to_camel

from gqlmcp import Bridge, SettingsError
from tests.controls.vault import make_vault
from tests.server.calls import answer, ask, site
from tests.servers import serving

MARKERS = ("MARKERaaaa", "zzMARKER-of-another-length")
OPEN = {"allow_mutation": True, "read": ["POST /search"], "overrides": [{"select": "one", "resource": True}]}
ROUTES = [
    *("one(user_id: 1)", "feed", "wrapped", "escaped", "twice", "broken", "wide", "csv", "moved", "mixed"),
    *(f"conflict(how: {how})" for how in ("object", "message", "text")),
    *(f"untyped(how: {how})" for how in ("json", "text", "events", "file")),
    *("users", 'users(sort: "-api_secret")', 'users(api_secret__startswith: "M")', "teams"),
    *("search(body: {})", 'search(body: {where: {api_secret: "M"}})'),
]
WRITES = ['rename(user_id: 1, body: {name: "x"})', "remove(user_id: 1)"]
PATHS = ["api_secret", "_json.api_secret", "meta.keys.apiSecret", "copy_of", "boss._json.extra.API_SECRET"]
ROWS = ["id _json", "meta copy_of", "boss { _json }", "api_secret", "api_secre", "_json { api_secret extra }"]


def documents(random, count):
    """Every route whole and raw, and then generated ways to look at its rows."""
    for route in ROUTES:
        yield from (f"{{ vault {{ {route} {rest} }} }}" for rest in ("", "@raw", "{ _json }", "{ name }"))
    for route in WRITES:
        yield from (f"mutation {{ vault {{ {route} {rest} }} }}" for rest in ("", "@raw", "{ _json }"))
    yield "{ vault { teams { by_role user { _json } } } }"
    yield '{ __type(name: "User") { fields { name description } } }'
    for _ in range(count):
        path = random.choice(PATHS)
        directive, fields = random.choice(
            [
                (f'@where(field: "{path}", contains: "MARKERa")', "id"),
                (f'@where(field: "{path}", gt: "a")', "n: id @count"),
                (f'@sort(by: "{path}") @slice(limit: 1, per: "{path}")', "id"),
                ("", f'n: id @calc(expr: "len({path})") @max'),
                ("", f'n: id @calc(expr: "{path}") @export(as: "x")'),
                ("@all", random.choice(ROWS)),
            ]
        )
        rows = f"{directive} {{ {fields} }}"
        holders = ["users { items %s }", "untyped { items %s }", "feed %s", "search(body: {}) %s", "mixed %s"]
        yield f"{{ vault {{ {random.choice(holders) % rows} }} }}"


def assert_nothing_leaks(first, second):
    assert first == second
    text = json.dumps(first)
    assert "MARKER" not in text and base64.b64encode(b"\x1f\x8b\0MARKER").decode() not in text


def vault(marker, pattern):
    app = make_vault(marker)
    app.state.untyped = pattern.startswith("*")
    return app


async def through_python(marker, pattern, **settings):
    async with Bridge(vault(marker, pattern), **OPEN, **settings) as bridge:
        return [await bridge.execute(document) for document in documents(Random(0), 120)]


patterns = pytest.mark.parametrize("pattern", ["*.api_secret", "User.api_secret", "*.*secret"])


@patterns
async def test_no_generated_document_shows_the_value_or_depends_on_it(pattern):
    first, second = [await through_python(marker, pattern, hide=[pattern]) for marker in MARKERS]
    for one, other in zip(first, second, strict=True):
        assert_nothing_leaks(one, other)
    assert sum("u1" in json.dumps(one) for one in first) > 20


async def test_the_same_documents_do_leak_without_the_setting():
    assert sum("MARKER" in json.dumps(one) for one in await through_python(MARKERS[0], "*")) > 40


@pytest.mark.parametrize("path", ["/graphql", "/mcp"])
def test_nor_does_one_on_an_endpoint(path):
    seen = []
    for marker in MARKERS:
        with site(make_vault(marker), hide=["*.api_secret"], **OPEN) as url:
            seen.append([answer(ask(url + path, document)) for document in [*documents(Random(1), 10)][::3]])
    assert_nothing_leaks(*seen)


@pytest.mark.parametrize("mode", ["simple", "progressive", "tools"])
async def test_nor_a_tool_a_search_or_a_resource(mode):
    seen = []
    for marker in MARKERS:
        bridge = Bridge(make_vault(marker), hide=["*.api_secret"], mode=mode, output_schemas=True, **OPEN)
        async with bridge, Client(bridge.mcp) as client:
            tools = await client.list_tools()
            described = [tool.model_dump_json() for tool in tools]
            given = {"user_id": 1, "name": "x", "query": "user secret", "domain": "User"}
            texts = [(await client.read_resource("resource://one/1"))[0].text]
            for tool in tools:
                arguments = {name: given[name] for name in tool.input_schema.get("required", ())}
                result = await client.call_tool_mcp(tool.name, arguments)
                (texts if mode == "tools" else described).append(result.content[0].text)
        assert "api_secret" not in " ".join([*described, bridge.sdl]) and "u1" in texts[0]
        seen.append(texts)
    assert_nothing_leaks(*seen)


async def test_the_rest_of_an_answer_is_as_it_was():
    async with Bridge(make_vault("x"), hide=["*.api_secret"]) as bridge:
        response = await bridge.execute(
            "{ vault { health one(user_id: 1) { name meta copy_of } conflict { id } } }"
        )
    user = {
        "name": "u1",
        "meta": {"plan": "pro", "keys": [{}]},
        "copy_of": '{"kind":"user","id":1,"name":"u1"}',
    }
    assert response.data == {"vault": {"health": "ok", "one": user, "conflict": None}}
    assert response.errors[0]["extensions"]["detail"]["existing"]["name"] == "u1"


async def test_a_pattern_with_a_type_leaves_other_types_and_untyped_json_alone():
    async with Bridge(make_vault("x"), hide=["Team.id"]) as bridge:
        response = await bridge.execute(
            "{ vault { teams { by_role { lead { id } } } untyped { items { id } } } }"
        )
    assert response.data["vault"]["teams"] == [{"by_role": {"lead": {"id": 2}}}]
    assert response.data["vault"]["untyped"]["items"][0] == {"id": 1}


async def test_an_untyped_object_is_known_by_its_keys():
    async with Bridge(make_vault("x"), hide=["User.api_secret"]) as bridge:
        (user, *_) = (await bridge.execute("{ vault { untyped } }")).data["vault"]["untyped"]["items"]
    assert "api_secret" not in json.dumps(user) and user["meta"]["keys"] == [{"apiSecret": "x"}]


def test_a_link_does_not_give_a_hidden_id_away():
    assert "user: User" in Bridge(make_vault("x")).sdl
    assert "user: User" not in Bridge(make_vault("x"), hide=["Team.user_id"]).sdl


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("User.api_secrett", "User.api_secret"),
        ("Usr*.name", "matches no field"),
        ("password", r"\*\.password"),
    ],
)
def test_a_pattern_that_matches_nothing_is_an_error(pattern, words):
    with pytest.raises(SettingsError, match=words):
        Bridge(make_vault("x"), hide=[pattern])


def test_a_pattern_may_wait_for_json_or_for_a_withheld_route():
    assert Bridge(make_vault("x"), hide=["*.nowhere", "Rename.name"]).readiness().counts["typed"]


def test_hiding_what_a_write_needs_is_reported():
    (write,) = (
        one
        for one in Bridge(make_vault("x"), hide=["*.name"], allow_mutation=True).readiness().operations
        if one.status == "degraded" and one.writes
    )
    assert write.name == "rename" and "'name'" in write.reason


def test_readiness_lists_what_looks_secret_until_it_is_hidden():
    suggested = Bridge(make_vault("x")).readiness().hide_suggestions
    assert suggested == ("User.api_secret",)
    assert Bridge(make_vault("x"), hide=suggested).readiness().hide_suggestions == ()


def test_a_server_hides_what_the_top_level_does_and_more():
    bridge = Bridge(make_vault("x"), hide=["*.api_secret"], servers={"a": {"hide": ["User.copy_of"]}})
    assert not {"api_secret", "copy_of"} & bridge.slices["a"].schema.type_map["User"].fields.keys()


class Account(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)
    id: int
    full_name: str
    pin_code: str


class Event(BaseModel):
    object: Any


class AccessToken(BaseModel):
    name: str
    sha1: str


def make_branch():
    """An account also goes where only untyped JSON describes it, in several encodings."""
    app, account = FastAPI(), Account(id=1, full_name="Ada", pin_code="MARKER")
    bodies = {
        "csv": ("text/csv", b"full_name,pin_code\nAda,MARKER"),
        "proto": ("application/x-protobuf", b"\0\x06MARKER"),
        "lines": ("application/json", f'{{"object": {account.model_dump_json()}}}\n'.encode() * 2),
        "prose": ("text/plain", b"A pin_code has four digits."),
    }

    def route(method, path, name, model=None):
        def handle(how: str = "", pinCode: str = "", pinCode__gt: str = ""):
            return Response(bodies[how][1], media_type=bodies[how][0]) if how else account.model_dump()

        app.add_api_route(path, handle, methods=[method], name=name, tags=["t"], response_model=model)

    route("GET", "/dump", "dump")
    route("GET", "/watch", "watch", Event)
    route("GET", "/tokens", "tokens", AccessToken)
    route("DELETE", "/accounts", "purge", Account)
    route("POST", "/accounts", "add", Account)

    @app.patch("/account", tags=["t"])
    def change(body: Annotated[Any, Body()]) -> Account:
        return account

    return app


@pytest.mark.parametrize(
    ("route", "shown"),
    [
        ("dump", "Ada"),
        ('dump(how: "csv")', "FORBIDDEN"),
        ('dump(how: "prose")', "four digits"),
        ('watch(how: "proto") @raw', "FORBIDDEN"),
        ('watch(how: "lines") @raw', "Ada"),
    ],
)
async def test_a_pattern_with_a_type_holds_in_untyped_json_of_any_spelling_or_encoding(route, shown):
    async with Bridge(make_branch(), hide=["Account.pinCode"]) as bridge:
        text = json.dumps(await bridge.execute(f"{{ t {{ {route} }} }}"))
    assert shown in text and "MARKER" not in text


@pytest.mark.parametrize(
    ("body", "is_sent"),
    [
        ('[{op: "copy", from: "/pinCode", path: "/fullName"}]', False),
        ('[{op: "move", from: "", path: "/notes"}]', False),
        ('[{op: "test", path: "/pinCode", value: "1234"}]', False),
        ('[{op: "test", path: "", value: {pinCode: "1234"}}]', False),
        ('{where: {pinCode: {gt: "5"}}}', False),
        ('{order_by: "-pinCode"}', False),
        ('[{op: "test", path: "/id", value: 1}, {op: "replace", path: "/pinCode", value: "1"}]', True),
        ('{order: {pinCode: "1"}}', True),
    ],
)
async def test_a_write_may_set_a_hidden_field_but_not_test_or_copy_it(body, is_sent):
    async with Bridge(make_branch(), hide=["Account.pinCode"], allow_mutation=True) as bridge:
        response = await bridge.execute(f"mutation {{ t {{ change(body: {body}) {{ id }} }} }}")
    assert ("operator hides" not in json.dumps(response), response.errors is None) == (is_sent, is_sent)


def test_a_write_loses_its_filters_on_a_hidden_field():
    fields = (
        Bridge(make_branch(), hide=["*.pinCode"], allow_mutation=True).schema.type_map["TMutation"].fields
    )
    assert (list(fields["purge"].args), list(fields["add"].args)) == (["how"], ["how", "pinCode"])


async def test_a_path_is_no_pattern_and_a_key_with_dots_has_its_own_spelling():
    for pattern in ("*.meta.plan", "User.meta.plan"):
        with pytest.raises(SettingsError, match=r"write '\*\.plan'.*'\*\.meta\[\.\]plan'"):
            Bridge(make_vault("x"), hide=[pattern])
    app = FastAPI()
    app.get("/", tags=["t"], name="root")(lambda: {"tls.key": "MARKER", "key": 1})
    async with Bridge(app, hide=["*.tls[.]key"]) as bridge:
        assert (await bridge.execute("{ t { root } }")).data == {"t": {"root": {"key": 1}}}


def test_readiness_knows_the_contents_of_a_token_by_its_type():
    assert Bridge(make_branch()).readiness().hide_suggestions == ("AccessToken.sha1",)


def staff_document():
    def route(name, schema):
        answer = {"description": "", "content": {"application/json": {"schema": schema}}}
        search = {"name": "q", "in": "query", "schema": {"type": "string"}}
        return {
            "get": {"operationId": name, "tags": ["t"], "parameters": [search], "responses": {"200": answer}}
        }

    keys = {key: {"type": "string"} for key in ("id", "name", "pin")}
    user, admin, clone = ({"$ref": f"#/components/schemas/{name}"} for name in ("User", "Admin", "Clone"))
    schemas = {
        "User": {"properties": keys},
        "Admin": {"allOf": [user, {"properties": {"pin": {"type": "string", "maxLength": 9}}}]},
        "Clone": {"properties": keys | {"age": {"type": "integer"}}},
    }
    answers = {"admin": admin, "inline": {"allOf": [admin, {"properties": {"x": {}}}]}, "clone": clone}
    paths = {f"/{name}": route(name, schema) for name, schema in answers.items()}
    return {
        "openapi": "3.1.0",
        "info": {"title": "t", "version": "1"},
        "paths": paths,
        "components": {"schemas": schemas},
    }


async def test_a_field_is_hidden_in_the_types_that_inherit_it(tmp_path):
    app = FastAPI()
    app.get("/{any}")(lambda: {"id": "1", "pin": "MARKER"})
    (path := tmp_path / "staff.json").write_text(json.dumps(staff_document()))
    with serving(app) as url:
        async with Bridge(str(path), upstream=url, hide=["User.pin"]) as bridge:
            response = await bridge.execute(
                '{ t { admin(q: "name:pin") @raw inline @raw clone @raw guess: admin(q: "pin:MA*") @raw } }'
            )
    assert response.data["t"] == {name: {"id": "1"} for name in ("admin", "inline", "clone")} | {
        "guess": None
    }


@patterns
@pytest.mark.parametrize("part_bytes", [1, 150, 700])
async def test_a_body_that_is_cleaned_in_parts_is_the_same(pattern, part_bytes, monkeypatch):
    whole = await through_python(MARKERS[0], pattern, hide=[pattern])
    monkeypatch.setattr("gqlmcp.catalog.policy.cleaning._PART_BYTES", part_bytes)
    assert await through_python(MARKERS[0], pattern, hide=[pattern]) == whole


async def test_a_large_body_is_cleaned_whatever_it_holds_and_a_large_error_is_withheld():
    rows = [{"id": number, "pin": "MARKER", "tags": {"pin": "MARKER", "n": 1.10}} for number in range(9000)]
    bodies = {
        "cut": ([*rows, {"\ud83d": "\ud83d"}], 200),
        "keyed": (dict(enumerate(rows)), 200),
        "no": (rows, 409),
    }
    app = FastAPI()
    app.get("/", tags=["t"], name="rows")(
        lambda how: Response(json.dumps(bodies[how][0]), bodies[how][1], media_type="application/json")
    )
    async with Bridge(app, hide=["*.pin"]) as bridge:
        fields = " ".join(f'{how}: rows(how: "{how}")' for how in bodies)
        response = await bridge.execute(f"{{ t {{ {fields} }} }}")
    left = [{"id": number, "tags": {"n": 1.1}} for number in range(9000)]
    assert response.data["t"]["cut"] == [*left, {"\ufffd": "\ufffd"}]
    assert list(response.data["t"]["keyed"].values()) == left
    assert "withheld" in response.errors[0]["message"]


async def test_a_filter_is_known_by_the_field_beside_a_word_of_comparison():
    app = FastAPI()

    @app.get("/accounts", tags=["t"])
    def accounts(
        pin_code_gt: str = "",
        minPinCode: str = "",
        pin_code_starts_with: str = "",
        pin_code_format: str = "",
        sort: str = "",
    ) -> list[Account]:
        return []

    @app.get("/above", tags=["t"])
    def above(min_pin_code: str) -> list[Account]:
        return []

    async with Bridge(app, hide=["Account.pinCode"]) as bridge:
        fields = bridge.schema.type_map["TQuery"].fields
        response = await bridge.execute('{ t { accounts(sort: "pinCodeDesc") { id } } }')
    assert list(fields) == ["accounts"] and list(fields["accounts"].args) == ["pin_code_format", "sort"]
    assert "operator hides" in response.errors[0]["message"]


async def test_a_count_cannot_be_filtered_by_a_field_that_its_collection_hides():
    class Pet(BaseModel):
        species: str
        pin_code: str

    app, seen = FastAPI(), []

    @app.get("/accounts", tags=["a"])
    def accounts() -> list[Account]: ...

    @app.get("/accounts/count", tags=["a"])
    def count(pin_code__startswith: str = "", full_name: str = "") -> int: ...

    @app.post("/accounts/exists", tags=["a"])
    def exists(body: dict[str, Any]) -> bool:
        seen.append(body)
        return True

    @app.get("/accounts/pets", tags=["a"])
    def pets(pin_code: str = "") -> list[Pet]: ...

    bridge = Bridge(app, hide=["Account.pinCode", "!Pet.pin_code"], read=["POST /accounts/exists"])
    routes = bridge.schema.query_type.fields["a"].type.of_type.fields
    assert (list(routes["count"].args), list(routes["pets"].args)) == (["full_name"], ["pin_code"])
    refused = await bridge.execute('{ a { exists(body: {where: {pinCode: {like: "1%"}}}) } }')
    assert "hides" in refused.errors[0]["message"] and not seen
    assert (await bridge.execute("{ a { exists(body: {where: {id: 1}}) } }")).data == {"a": {"exists": True}}


@pytest.mark.parametrize("name", ["adminkey", "master_key", "webpush_privkey", "mnemonic", "lnd_macaroon"])
def test_readiness_knows_the_keys_of_a_wallet(name):
    app, wallet = FastAPI(), create_model("Wallet", **{name: str}, public_key=str, seed=int)
    app.get("/wallet", response_model=wallet)(lambda: None)
    assert Bridge(app).readiness().hide_suggestions == (f"Wallet.{name}",)


@pytest.mark.parametrize("name", ["authPasswordUnmasked", "token_encrypted", "authHeaderValue", "clientKey"])
def test_readiness_knows_a_secret_in_another_form(name):
    app, gateway = FastAPI(), create_model("Gateway", **{name: str}, authHeaderKey=str, authType=str)
    app.get("/gateway", response_model=gateway)(lambda: None)
    assert Bridge(app).readiness().hide_suggestions == (f"Gateway.{name}",)


def test_a_cursor_is_no_filter_on_a_hidden_token():
    app = FastAPI()

    @app.get("/accounts", tags=["t"])
    def accounts(start_token: str = "", token_prefix: str = "") -> list[Account]: ...

    assert list(Bridge(app, hide=["*.token"]).schema.type_map["TQuery"].fields["accounts"].args) == [
        "start_token"
    ]


@pytest.fixture
def staff():
    class Worker(BaseModel):
        id: int
        email: str
        salary: int
        size: int

    app = FastAPI()

    @app.get("/staff", tags=["t"])
    def workers(
        q: str = "", salary_at_least: int = 0, emails: str = "", size: int = 50, start_key: str = ""
    ) -> list[Worker]:
        return []

    @app.get("/staff/report", tags=["t"])
    def report(columns: str = "", metric: str = ""):
        return []

    @app.get("/staff/{id}", tags=["t"])
    def worker(id: int) -> Worker: ...

    @app.get("/staff/{id}/receipts", tags=["t"])
    def receipts(id: int, from_email: str) -> list[str]:
        return [from_email]

    return Bridge(app, hide=["Worker.email", "Worker.salary", "Worker.size", "*.key"])


@pytest.mark.parametrize(
    "field",
    [
        'report(columns: "id,salary")',
        'report(metric: "salary")',
        r'workers(q: "{\"salary\": {\"$gt\": 5}}") { id }',
        'workers(q: "salary!=5") { id }',
    ],
)
async def test_an_argument_cannot_name_a_hidden_field_as_a_column_or_inside_json_text(staff, field):
    assert "hides" in (await staff.execute(f"{{ t {{ {field} }} }}")).errors[0]["message"]


async def test_paging_prose_and_the_routes_beneath_one_thing_keep_their_arguments(staff):
    assert list(staff.schema.type_map["TQuery"].fields["workers"].args) == ["q", "size", "start_key"]
    fields = 'workers(q: "Check your email!") { id } receipts(id: 1, from_email: "a")'
    assert await staff.execute(f"{{ t {{ {fields} }} }}") == {
        "data": {"t": {"workers": [], "receipts": ["a"]}}
    }
