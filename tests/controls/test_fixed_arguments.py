"""An argument that the operator fixes or hides is not the caller's to set, by any way."""

import json
from typing import Annotated, Any

import pytest
from fastapi import Body, FastAPI, Header, Request
from fastapi.responses import RedirectResponse
from fastmcp import Client
from pydantic import BaseModel

from gqlmcp import Bridge, SettingsError


class Owner(BaseModel):
    id: int
    tenant: str


class Note(BaseModel):
    id: int
    owner_id: int


class Filter(BaseModel):
    tenant: str
    text: str = ""


class NewNote(BaseModel):
    text: str
    tenant: str
    filter: Filter | None = None
    admin: bool = False


@pytest.fixture
def app():
    app = FastAPI()
    app.state.seen = []

    @app.middleware("http")
    async def record(request: Request, call_next):
        sent = await request.body()
        entry = (str(request.url.path), dict(request.query_params), request.headers.get("x-region"))
        app.state.seen.append((*entry, json.loads(sent) if sent else None))
        return await call_next(request)

    @app.get("/{tenant}/notes", tags=["t"])
    async def notes(
        tenant: str, plan: str, sudo: str = "", offset: int = 0, x_region: str = Header()
    ) -> list[Note]:
        return [Note(id=number, owner_id=1) for number in range(15)][offset : offset + 10]

    @app.get("/{tenant}/owners/{owner_id}", tags=["t"])
    async def owner(tenant: str, owner_id: int) -> Owner:
        return Owner(id=owner_id, tenant=tenant)

    @app.post("/notes", tags=["t"])
    async def add(body: NewNote) -> int:
        return 1

    @app.post("/free", tags=["t"])
    async def free(body: dict[str, Any], api_key: str = "") -> int:
        return 1

    return app


FIXED = [
    {
        "select": "*",
        "arguments": {"tenant": "acme", "plan": "pro", "x-region": "eu"},
        "hide_arguments": ["sudo", "admin"],
    },
    {"select": "add", "arguments": {"body": {"filter": {"tenant": "acme"}}}},
    {"select": "free", "arguments": {"body.tenant": "acme", "body.password": "hunter2", "api_key": "k3y"}},
]


@pytest.fixture
async def bridge(app):
    async with Bridge(app, allow_mutation=True, overrides=FIXED, passthrough_header=["x-region"]) as bridge:
        yield bridge


async def test_a_fixed_value_holds_for_pages_and_links(bridge, app):
    document = "{ t { notes { owner { tenant } n: id @count } } }"
    response = await bridge.execute(document, headers={"x-region": "us"})
    assert response == {"data": {"t": {"notes": [{"owner": {"tenant": "acme"}, "n": 15}]}}}
    pages = [(path, query["plan"], region) for path, query, region, _ in app.state.seen if "notes" in path]
    assert len(pages) > 1 and set(pages) == {("/acme/notes", "pro", "eu")}


def test_the_schema_has_none_of_them(bridge):
    signatures = [line for line in bridge.sdl.splitlines() if "(" in line and "directive" not in line]
    assert not any(word in " ".join(signatures) for word in ("tenant", "sudo", "region", "api_key"))
    assert bridge.schema.type_map["NewNoteInput"].fields.keys() == {"text", "filter"}


async def test_a_fixed_key_of_a_body_is_filled_in(bridge, app):
    assert (await bridge.execute('mutation { t { add(body: {text: "a"}) } }')).errors is None
    assert app.state.seen[0][3] == {"text": "a", "tenant": "acme", "filter": {"tenant": "acme"}}


@pytest.mark.parametrize(
    "body", [{"tenant": "evil", "a": 1}, {"TENANT": "evil", "a": 1}, '{"tenant": 1, "a": 1}']
)
async def test_an_untyped_body_cannot_bring_its_own(bridge, app, body):
    await bridge.execute("mutation($b: JSON!) { t { free(body: $b) } }", {"b": body})
    assert app.state.seen[0][3] == {"a": 1, "tenant": "acme", "password": "hunter2"}


async def test_a_dry_run_shows_fixed_values_but_no_secret(bridge):
    response = await bridge.execute("mutation { t { free(body: {}) } }", dry_run=True)
    assert response.extensions["writes"] == [
        {
            "method": "POST",
            "path": "/free?api_key=[hidden]",
            "body": {"tenant": "acme", "password": "[hidden]"},
        }
    ]


async def test_a_tool_has_none_of_them_either(app):
    bridge = Bridge(app, allow_mutation=True, overrides=FIXED, mode="tools")
    async with bridge, Client(bridge.mcp) as client:
        assert "tenant" not in " ".join(json.dumps(tool.input_schema) for tool in await client.list_tools())
        assert (await client.call_tool_mcp("owner", {"owner_id": 1, "tenant": "evil"})).is_error
        assert (await client.call_tool("owner", {"owner_id": 1})).structured_content["data"][
            "tenant"
        ] == "acme"


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ({"select": "notes", "arguments": {"tenent": 1, "x-region": "eu"}}, "Did you mean 'tenant'"),
        ({"select": "owner", "hide_arguments": ["tenant"]}, "requires 'tenant'"),
    ],
)
def test_a_mistake_is_an_error_at_start(app, override, words):
    with pytest.raises(SettingsError, match=words):
        Bridge(app, overrides=[override])


def test_a_server_with_overrides_of_its_own_keeps_the_fixed_values(app):
    servers = {"a": {"overrides": [{"select": "owner", "name": "who"}]}}
    assert "who(owner_id: BigInt!)" in Bridge(app, overrides=FIXED[:1], servers=servers).slices["a"].sdl


class Seat(BaseModel):
    row: int
    orgId: str = ""


class Pass(BaseModel):
    days: int


class Order(BaseModel):
    seats: list[Seat] = []


@pytest.mark.parametrize(
    ("name", "kind", "given", "sent"),
    [
        ("org_id", Seat, {"row": 1}, {"row": 1, "orgId": "acme"}),
        ("org_id", list[Seat], [{"row": 1}] * 2, [{"row": 1, "orgId": "acme"}] * 2),
        ("body.orgId", list[Seat], [{"row": 1}], [{"row": 1, "orgId": "acme"}]),
        ("org_id", Seat | Pass, {"row": 1, "orgId": "evil"}, {"row": 1, "orgId": "acme"}),
        ("org_id", Seat | Pass, {"days": 1}, {"days": 1}),
        ("org_id", dict[str, Any], {"ORG_ID": "evil"}, {"ORG_ID": "acme"}),
        ("org_id", list[Any], [1, {"org_id": "evil"}, {}], [1, {"org_id": "acme"}, {}]),
        ("body.seats.orgId", Order, {"seats": [{"row": 1}]}, {"seats": [{"row": 1, "orgId": "acme"}]}),
        ("body.seats.orgId", Order, {}, {}),
    ],
)
async def test_it_holds_in_any_spelling_and_in_lists_unions_and_untyped_bodies(app, name, kind, given, sent):
    @app.post("/book", tags=["t"])
    async def book(body: Annotated[kind, Body()], org_id: str = "") -> int:
        return 1

    overrides = [{"select": "book", "arguments": {name: "acme"}}]
    async with Bridge(app, allow_mutation=True, overrides=overrides) as bridge:
        declared = bridge.schema.type_map["TMutation"].fields["book"].args["body"].type
        await bridge.execute(f"mutation($b: {declared}) {{ t {{ book(body: $b) }} }}", {"b": given})
    assert "orgId" not in bridge.sdl and app.state.seen[0][3] == sent


def test_the_operator_is_told_of_a_deeper_key_of_that_name(app, caplog):
    Bridge(app, allow_mutation=True, overrides=FIXED)
    assert not caplog.records
    Bridge(app, allow_mutation=True, overrides=FIXED[:1])
    assert "POST /notes leaves body.filter.tenant to the caller" in caplog.text


@pytest.mark.parametrize(
    ("to", "is_followed"),
    [
        ("/acme/owners/1", True),
        ("/other/owners/1", False),
        ("/acme/notes?plan=pro", True),
        ("/acme/notes", False),
        ("/acme/notes?plan=pro&plan=free", False),
        ("/acme/notes?plan=pro&sudo=root", False),
    ],
)
async def test_a_redirect_is_followed_only_with_the_fixed_values(app, to, is_followed):
    @app.get("/go", tags=["t"])
    def go(to: str, x_region: str = Header()):
        return RedirectResponse(to)

    async with Bridge(app, overrides=FIXED) as bridge:
        response = await bridge.execute(f'{{ t {{ go(to: "{to}") }} }}')
    assert (response.errors is None, len(app.state.seen)) == (is_followed, 1 + is_followed)


async def test_a_hidden_header_is_not_forwarded_either(app):
    app.get("/whoami", tags=["t"], name="whoami")(lambda x_region=Header("none"): x_region)
    overrides = [{"select": "whoami", "hide_arguments": ["x-region"]}]
    async with Bridge(app, overrides=overrides, passthrough_header=["x-region"]) as bridge:
        response = await bridge.execute("{ t { whoami } }", headers={"x-region": "us"})
    assert response.data == {"t": {"whoami": "none"}}


@pytest.mark.parametrize(("tenant", "is_sent"), [("acme", True), ("other", False)])
async def test_a_body_given_as_a_file_cannot_set_a_fixed_key(app, tenant, is_sent):
    @app.post("/import", tags=["t"])
    async def load(request: Request):
        return json.loads(await request.body())

    async with Bridge(app, allow_mutation=True, overrides=FIXED) as bridge:
        document = "mutation($text: String) { t { load(body_file: {text: $text}) } }"
        await bridge.execute(document, {"text": json.dumps({"tenant": tenant})})
    assert bool(app.state.seen) == is_sent
