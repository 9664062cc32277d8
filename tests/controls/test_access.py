"""Callers with different scopes, on one endpoint."""

import json

import pytest
from fastapi.responses import RedirectResponse
from fastmcp import Client

from gqlmcp import Bridge, SettingsError
from tests.cli.running import gqlmcp
from tests.engine.ledger import make_ledger
from tests.engine.library import codes
from tests.server.calls import answer, ask, bearer, both_endpoints, site
from tests.server.identity import Provider
from tests.server.mcp.clients import REVISIONS, connected, response_in, served
from tests.servers import ROOT, serving

ACCESS = [{"select": "/customers*", "scopes": ["crm"]}, {"select": "DELETE *", "scopes": ["admin", "crm"]}]
DIRECT = "{ customers { get_customer(customer_id: 1) { name } } }"
WAYS = [
    DIRECT,
    "{ orders { get_order(order_id: 1) { customer { name } } } }",
    '{ orders { list_orders { items @where(field: "customer.country", eq: "DE") { id } } } }',
    "mutation { orders { delete_order(order_id: 2) } }",
]


@pytest.fixture(scope="module")
def provider():
    provider = Provider()
    with serving(provider.app) as provider.url:
        yield provider


@pytest.fixture
def app():
    app = make_ledger(5)
    app.get("/first", tags=["orders"], name="first")(lambda: RedirectResponse("/customers/1"))
    return app


@pytest.fixture
def settings(provider):
    return {"access": ACCESS, "allow_mutation": True, **provider.gate}


@both_endpoints
def test_what_one_caller_ran_is_still_refused_to_another(app, provider, settings, path):
    admin, guest = (bearer(provider.token(scope=scope)) for scope in ("admin crm", "admin"))
    with site(app, **settings) as url:
        for document in WAYS:
            assert "errors" not in answer(ask(url + path, document, headers=admin))
            before = [*app.state.reads, *app.state.writes]
            refused = answer(ask(url + path, document, headers=guest))
            assert codes(refused) == ["FORBIDDEN"] and "the scopes crm," in json.dumps(refused)
            assert [*app.state.reads, *app.state.writes] == before
        moved = [answer(ask(url + path, "{ orders { first } }", headers=one)) for one in (admin, guest)]
        types = answer(ask(url + path, "{ __schema { types { name fields { name } } } }", headers=guest))
        near = answer(ask(url + path, "{ get_custome { name } }", headers=guest))
    assert moved[0]["data"]["orders"]["first"]["name"] == "c1" and codes(moved[1]) == ["HTTP_307"]
    assert 'ustomer"' not in json.dumps(types) and "get_customer" not in json.dumps(near)


@pytest.mark.parametrize("revision", REVISIONS)
@pytest.mark.parametrize("mode", ["simple", "progressive", "tools"])
async def test_discovery_and_the_lists_have_only_the_callers_own(
    app, provider, settings, mode, revision, tmp_path
):
    (tmp_path / "saved.graphql").write_text(f"query get_customer_one {DIRECT}")
    overrides, seen = [{"select": "get_customer", "resource": True}], {}
    with served(app, mode=mode, saved_operations=tmp_path, overrides=overrides, **settings) as url:
        for scope in ("crm", "desk", "crm"):
            async with connected(url, revision, bearer(provider.token(scope=scope))) as client:
                tools = await client.list_tools()
                texts = [tools.model_dump_json(), (await client.list_resource_templates()).model_dump_json()]
                for tool in tools.tools if mode != "tools" else ():
                    arguments = dict.fromkeys(tool.input_schema.get("required", ()), "customers")
                    texts.append((await client.call_tool(tool.name, arguments)).content[0].text)
                seen[scope] = " ".join(texts), response_in(await client.call_tool("get_customer_one"))
                assert "customers" not in (client.instructions or "")
                assert revision == REVISIONS[0] or tools.cache_scope == "private"
    assert "get_customer" in seen["crm"][0] and "errors" not in seen["crm"][1]
    assert "get_customer" not in seen["desk"][0] and codes(seen["desk"][1]) == ["FORBIDDEN"]
    assert "delete_order" not in seen["crm"][0]


@pytest.mark.parametrize("arguments", [{"order_id": 1}, {"wrong": 1}])
async def test_a_tool_that_is_not_listed_cannot_be_called(app, provider, settings, arguments):
    with served(app, mode="tools", **settings) as url:
        async with connected(url, headers=bearer(provider.token(scope="crm"))) as client:
            response = response_in(await client.call_tool("delete_order", arguments))
    assert codes(response) == ["FORBIDDEN"] and app.state.writes == []


async def test_from_python_and_without_http_the_token_in_the_headers_decides(app, provider, settings):
    good, forged = provider.token(scope="crm"), Provider().token(scope="crm", iss=provider.url)
    async with Bridge(app, **settings) as bridge:
        responses = [await bridge.execute(DIRECT, headers=one) for one in (bearer(good), bearer(forged), {})]
    assert list(map(codes, responses)) == [[], ["FORBIDDEN"], ["FORBIDDEN"]]
    for lines, listed in (([f"Authorization: Bearer {good}"], True), ([], False)):
        async with Client(Bridge(app, mode="tools", caller_header=lines, **settings).mcp) as client:
            assert ("get_customer" in [tool.name for tool in await client.list_tools()]) is listed


def test_so_it_does_for_the_command(provider):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in provider.gate.items()]
    line = ["query", "tests.engine.ledger:app", f"--access={json.dumps(ACCESS[0])}", *flags, "-q", DIRECT]
    token = ["-H", f"Authorization: Bearer {provider.token(scope='crm')}"]
    assert [codes(json.loads(gqlmcp(*line, *more, cwd=ROOT).stdout)) for more in (token, [])] == [
        [],
        ["FORBIDDEN"],
    ]


def test_access_with_no_gate_refuses_to_start(app):
    with pytest.raises(SettingsError, match="needs a gate"):
        Bridge(app, access=ACCESS)
    with pytest.raises(SettingsError, match="needs a gate"):
        Bridge(app, access=ACCESS, servers={"open": {}}).asgi()
