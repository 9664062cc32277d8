"""Reading the documents again, in a program."""

import asyncio
import json
import logging

import httpx2
import pytest
from fastapi import FastAPI

from gqlmcp import Bridge
from tests.server.mcp.clients import NEW, connected
from tests.servers import free_port, serving, wait_until
from tests.services.apps import LINK, calls, make_billing, make_crm
from tests.services.documents import publish, without

CUSTOMER = "{ customers { get_customer(id: 1) { name } } }"


@pytest.fixture
def file(tmp_path, remote):
    return publish(tmp_path / "crm.json", remote["crm"], without="/customers/{id}")


async def test_a_new_route_is_served_and_the_log_lists_the_changes(file, remote, caplog):
    caplog.set_level(logging.INFO, "gqlmcp")
    async with Bridge(file) as bridge:
        assert (await bridge.execute(CUSTOMER)).errors
        publish(file, remote["crm"], without="/health")
        assert await bridge.reload()
        assert (await bridge.execute(CUSTOMER)).data == {"customers": {"get_customer": {"name": "Ada"}}}
        assert "breaking: Field OpsQuery.health was removed." in caplog.text
        assert "safe: Field Query.customers was added." in caplog.text
        assert await bridge.reload()
    assert "The schema is unchanged." in caplog.text


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"openapi": "3.1.0", "paths": {"/a', "crm.json"),
        ('{"openapi": "3.1.0", "paths": {}}', "now has no paths"),
        ('{"openapi": "3.1.0", "paths": {"/a": {"get": {}}}}', "--exclude '/busy' matches no operation"),
    ],
)
async def test_a_broken_document_leaves_the_old_schema_serving(file, text, reason, caplog):
    async with Bridge(file, exclude=["/busy"]) as bridge:
        before = bridge.sdl
        file.write_text(text)
        assert not await bridge.reload()
        assert bridge.sdl == before
        assert not (await bridge.execute("{ ops { health { text } } }")).errors
    assert "keeps its old schema" in caplog.text and reason in caplog.text


async def test_a_request_in_flight_finishes_on_the_old_schema(file, remote):
    document = """mutation { _query { ops { slow(number: 1, seconds: 0.3) } }
        then: _query { ops { health { text } } } }"""
    async with Bridge(file, allow_mutation=True, grace_period=0) as bridge:
        running = asyncio.create_task(bridge.execute(document))
        while not calls(remote["crm"]):
            await asyncio.sleep(0.01)
        publish(file, remote["crm"], without="/health")
        assert await bridge.reload()
        assert (await bridge.execute(document)).errors
        assert (await running).data["then"] == {"ops": {"health": {"text": "CRM"}}}


async def test_calls_follow_a_document_to_its_new_server(file, remote):
    async with Bridge(file) as bridge:
        await bridge.execute("{ ops { health { text } } }")
        publish(file, remote["billing"])
        await bridge.reload()
        assert (await bridge.execute("{ ops { health { body } } }")).data["ops"]["health"][
            "body"
        ] == "Billing"


def test_the_ready_probe_follows_a_document_to_its_new_server(file, remote):
    file.write_text(file.read_text().replace(remote["crm"].state.url, f"http://127.0.0.1:{free_port()}"))
    with serving(Bridge(file, reload_interval=0.02).asgi()) as url, httpx2.Client(verify=False) as http:
        assert http.get(f"{url}/_gqlmcp/ready").status_code == 503
        publish(file, remote["crm"])
        wait_until(lambda: http.get(f"{url}/_gqlmcp/ready").is_success, "the probe")


async def test_one_broken_service_holds_back_no_other(tmp_path, remote, caplog):
    crm = publish(tmp_path / "crm.json", remote["crm"])
    billing = publish(tmp_path / "billing.json", remote["billing"], without="/health")
    async with Bridge(
        services={"crm": {"target": crm}, "billing": {"target": billing}}, links=[LINK]
    ) as bridge:
        publish(crm, remote["crm"], without="/customers/{id}")
        publish(billing, remote["billing"])
        assert not await bridge.reload()
    assert "BillingNote" in bridge.sdl and "get_customer" in bridge.sdl
    assert "Service 'crm' keeps its old schema. The link BillingInvoice.customer" in caplog.text


async def test_an_apps_overlay_and_the_saved_operations_are_read_again(tmp_path):
    def write(summary):
        action = {"target": "$.paths['/health'].get", "update": {"summary": summary}}
        overlay = {"overlay": "1.0.0", "info": {"title": "t", "version": "1"}, "actions": [action]}
        (tmp_path / "fixes.json").write_text(json.dumps(overlay))
        (tmp_path / "saved.graphql").write_text(f"query {summary} {CUSTOMER}")

    write("Before")
    async with Bridge(make_crm(), overlay=[tmp_path / "fixes.json"], saved_operations=tmp_path) as bridge:
        bridge.mcp.tool(lambda: 1, name="mine")
        write("After")
        assert await bridge.reload()
        names = {tool.name for tool in await bridge.mcp.list_tools()}
    assert "After" in bridge.sdl
    assert names & {"Before", "After", "mine"} == {"After", "mine"}


async def test_an_interval_reloads_every_slice_and_listening_clients_are_told(file, remote):
    servers = {"a": {"mode": "tools", "overrides": [{"select": "GET *", "resource": True}]}, "b": {}}
    with serving(Bridge(file, reload_interval=0.05, servers=servers).asgi()) as url:
        async with (
            connected(f"{url}/a/mcp", NEW) as client,
            client.listen(tools_list_changed=True) as changes,
        ):
            publish(file, remote["crm"], without="/health")
            await asyncio.wait_for(anext(aiter(changes)), 60)
            names = {tool.name for tool in (await client.list_tools()).tools}
            resources = {one.name for one in (await client.list_resources()).resources}
            answer = await client.call_tool("get_customer", {"id": 1})
        assert "errors" not in httpx2.post(f"{url}/b/graphql", json={"query": CUSTOMER}).json()
    assert (names | resources) & {"health", "get_customer"} == {"get_customer"}
    assert "Ada" in answer.content[0].text


def test_an_interval_builds_nothing_while_nothing_changes_and_keeps_the_rate_limit(remote):
    crm, host = remote["crm"], FastAPI()
    services = {"crm": {"target": f"{crm.state.url}/openapi.json", "reload_interval": 0.02}}
    bridge = Bridge(services=services | {"billing": {"target": make_billing()}}, rate_limit=1)
    bridge.mount(host)
    schema = bridge.schema
    with serving(host) as url:
        wait_until(lambda: len(crm.state.seen) > 3, "the document to be read again")
        assert bridge.schema is schema
        assert httpx2.post(f"{url}/graphql", json={"query": "{ __typename }"}).status_code == 200
        crm.openapi_schema, whole = without(crm.openapi(), "/health"), crm.openapi()
        try:
            wait_until(lambda: bridge.schema is not schema, "the new schema")
        finally:
            crm.openapi_schema = whole
        assert httpx2.post(f"{url}/graphql", json={"query": "{ __typename }"}).status_code == 429
