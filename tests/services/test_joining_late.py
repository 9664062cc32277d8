"""A service that is down at the start."""

import asyncio
import socket
from contextlib import asynccontextmanager

import httpx2
import pytest

from gqlmcp import Bridge, SettingsError, TargetError
from gqlmcp.services import members, watching
from gqlmcp.settings import load_settings
from tests.servers import free_port, serving
from tests.services.apps import JOINED, LINK, make_billing, make_crm


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(watching, "FIRST_RETRY_SECONDS", 0.02)
    monkeypatch.setattr(watching, "LONGEST_RETRY_SECONDS", 0.05)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def without_crm(port, **settings):
    crm = {"target": f"http://127.0.0.1:{port}/openapi.json", "exclude": ["/busy"]}
    return Bridge(services={"crm": crm, "billing": {"target": make_billing()}}, **settings)


async def test_it_is_reported_and_joins_with_its_links_selectors_and_saved_operations(tmp_path, caplog):
    (tmp_path / "joined.graphql").write_text(f"query Joined {JOINED}")
    bridge = without_crm(
        port := free_port(), links=[LINK], exclude=["add_customer"], saved_operations=tmp_path
    )
    assert "Service 'crm' is down" in caplog.text
    assert bridge.readiness().as_dict()["services"][0]["status"] == "down"
    assert not bridge.readiness().ready
    async with bridge:
        assert "down, and not shown: crm" in bridge.discovery.search("invoices")
        with serving(make_crm(), port):
            await until(lambda: "Crm" in bridge.sdl)
            response = await bridge.execute("", operation_name="Joined")
    assert response.data["billing"]["invoices"]["list_invoices"][0] == {"id": 1, "customer": {"name": "Bo"}}
    assert "Joined" in [tool.name for tool in await bridge.mcp.list_tools()]


async def test_until_it_joins_it_costs_only_its_own_fields():
    query = """query($id: Int!) {
        billing { invoices { list_invoices @slice(limit: 1) { id customer { name } } } }
        crm { customers { a: get_customer(id: $id) { name } b: get_customer(id: 2) { name } } } }"""
    write = """mutation { billing { invoices { add_invoice(body: {customer_id: 1, total: 1}) { id } } }
        crm { customers { add_customer(name: "Cy") { id } } } }"""
    bridge = without_crm(free_port(), links=[LINK], allow_mutation=True)
    for id in (1, 2):
        response = await bridge.execute(query, {"id": id})
        rows = [{"id": 1, "customer": None}]
        assert response.data == {"billing": {"invoices": {"list_invoices": rows}}, "crm": None}
        assert [error["extensions"]["code"] for error in response.errors] == ["UPSTREAM_UNAVAILABLE"] * 2
    refused = await bridge.execute(write)
    assert refused.data is None and "The service 'crm' is down" in refused.errors[0]["message"]


@pytest.mark.parametrize(
    "field",
    [
        "get_customer(id: 1) @raw",
        'get_customer(id: 1) @raw(accept: "text/csv") { name }',
        "get_customer(id: $id) { name }",
        "get_customer(id: $id) @each(in: $id) { _each name }",
        'list_customers @where(field: "id", in: $id) { name }',
    ],
)
async def test_no_step_or_directive_on_it_costs_the_others_their_fields(field):
    query = """{ billing { invoices { list_invoices @slice(limit: 2) { id @export(as: "id") } } }
        crm { customers { FIELD } } }"""
    response = await without_crm(free_port()).execute(query.replace("FIELD", field))
    assert response.data == {"billing": {"invoices": {"list_invoices": [{"id": 1}, {"id": 2}]}}, "crm": None}
    assert [error["extensions"]["code"] for error in response.errors] == ["UPSTREAM_UNAVAILABLE"]


@pytest.mark.parametrize(
    "link", ["(lang: 1)", "(lang: $lang)", "(lang: $id)", '@where(field: "id", in: $id)']
)
async def test_a_link_into_it_may_have_arguments(link):
    declared = "($lang: Int = 1)" if "$lang" in link else ""
    query = """query DECLARED { billing { invoices {
        a: list_invoices @slice(limit: 1) { id @export(as: "id") }
        b: list_invoices @slice(limit: 1) { id customer LINK { name } } } } }"""
    bridge = without_crm(free_port(), links=[LINK])
    response = await bridge.execute(query.replace("DECLARED", declared).replace("LINK", link))
    assert response.data["billing"]["invoices"]["b"] == [{"id": 1, "customer": None}]
    assert [error["extensions"]["code"] for error in response.errors] == ["UPSTREAM_UNAVAILABLE"]


@pytest.mark.parametrize(
    "query",
    ["{ crm { a { ... on CrmCustomer { id } } } }", "query($by: CrmFilter) { crm { a(by: $by) { id } } }"],
)
async def test_a_document_that_needs_its_types_is_told_that_it_is_down(query):
    refused = await without_crm(free_port()).execute(query)
    assert "The service 'crm' is down" in refused.errors[0]["message"]


async def test_a_selector_that_it_does_not_match_either_keeps_it_out(caplog):
    async with without_crm(port := free_port(), exclude=["/custmers*"]) as bridge:
        with serving(make_crm(), port):
            await until(lambda: "'/custmers*' matches no operation" in caplog.text)
    assert "Crm" not in bridge.sdl


def test_a_mistake_about_a_service_that_is_up_is_still_an_error():
    with pytest.raises(SettingsError, match="matches no operation"):
        without_crm(free_port(), exclude=["billing: /nope"])


def test_a_wrong_url_is_an_error(remote):
    with pytest.raises(TargetError, match=r"Service 'crm': .* answered 404"):
        Bridge(services={"crm": {"target": f"{remote['crm'].state.url}/nope.json"}})


def test_a_server_does_not_wait_for_one_that_never_answers(monkeypatch):
    monkeypatch.setattr(members, "PATIENCE_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        target = f"http://127.0.0.1:{silent.getsockname()[1]}/openapi.json"
        settings = load_settings({"services": {"crm": {"target": target}}})
        assert "did not come" in members.start_members(None, settings, serving=True)()["crm"].down


async def test_an_app_whose_lifespan_fails_joins_once_it_starts():
    database, events = [], []

    @asynccontextmanager
    async def lifespan(app):
        yield {"pool": database[0]}
        events.append("stopped")

    services = {"crm": {"target": make_crm(lifespan=lifespan)}, "billing": {"target": make_billing()}}
    async with Bridge(services=services) as bridge:
        assert "IndexError" in bridge.readiness().services["crm"].down
        database.append("open")
        await until(lambda: "Crm" in bridge.sdl)
        assert (await bridge.execute("{ crm { ops { state } } }")).data == {"crm": {"ops": {"state": "open"}}}
    assert events == ["stopped"]


def test_a_host_that_is_one_of_the_services_starts_once():
    starts = []

    def started_as(name):
        @asynccontextmanager
        async def lifespan(app):
            starts.append(name)
            yield {"pool": name}

        return lifespan

    crm, billing = make_crm(lifespan=started_as("c")), make_billing(lifespan=started_as("b"))
    Bridge(services={"crm": {"target": crm}, "billing": {"target": billing}}).mount(crm)
    with serving(crm) as url:
        reply = httpx2.post(
            f"{url}/graphql", json={"query": "{ crm { ops { state } } billing { ops { state } } }"}
        )
    assert reply.json() == {"data": {"crm": {"ops": {"state": "c"}}, "billing": {"ops": {"state": "b"}}}}
    assert starts == ["c", "b"]
