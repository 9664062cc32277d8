"""The operators' controls, at the top level and in a service's table."""

import json

import pytest
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier

from gqlmcp import Bridge, SettingsError
from tests.services.apps import JOINED, LINK, calls, make_billing, make_crm

WRITES = """mutation { billing { invoices { add_invoice(body: {customer_id: 1, total: 5}) { id } } }
    crm { customers { add_customer(name: "Cy") { id } } } }"""


def both(crm=(), billing=(), **settings):
    services = {
        "crm": {"target": make_crm(), **dict(crm)},
        "billing": {"target": make_billing(), **dict(billing)},
    }
    return Bridge(services=services, links=[LINK], allow_mutation=True, **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"hide": ["CrmCustomer.name"]},
        {"crm": {"hide": ["Customer.name"]}},
        {"hide": ["*.name"], "crm": {"hide": ["Note.text"]}},
    ],
)
async def test_a_hidden_field_is_gone_behind_a_link_too(settings):
    bridge = both(**settings)
    assert "Cannot query field 'name'" in (await bridge.execute(JOINED)).errors[0]["message"]
    raw = await bridge.execute("{ crm { customers { get_customer(id: 1) @raw } } }")
    assert raw.data["crm"]["customers"]["get_customer"] == {"id": 1}


@pytest.mark.parametrize(
    "settings", [{"hide": ["BillingCustomer.name"]}, {"billing": {"hide": ["Customer.name"]}}]
)
def test_a_pattern_that_hides_nothing_is_an_error(settings):
    with pytest.raises(SettingsError, match="matches no field"):
        both(**settings)


@pytest.mark.parametrize("settings", [{"confirm": ["crm: POST *"]}, {"crm": {"confirm": ["add_customer"]}}])
async def test_a_write_that_needs_approval_holds_back_those_of_other_services(settings):
    bridge = both(**settings)
    response = await bridge.execute(WRITES)
    assert response.errors[0]["extensions"]["code"] == "CONFIRMATION_REQUIRED"
    assert [calls(member.source.app) for member in bridge.members.values()] == [[], []]


async def test_the_audit_log_names_the_service_and_a_fixed_argument_is_sent(tmp_path):
    fixed = {"select": "billing: POST *", "arguments": {"body.total": 1}}
    bridge = both(overrides=[fixed], audit_log=tmp_path / "audit")
    response = await bridge.execute(WRITES.replace(", total: 5}) { id }", "}) { total }"))
    assert response.data["billing"]["invoices"]["add_invoice"] == {"total": 1}
    lines = map(json.loads, (tmp_path / "audit").read_text().splitlines())
    assert [(line["service"], line["path"]) for line in lines] == [
        ("billing", "/invoices"),
        ("crm", "/customers"),
    ]


async def test_a_services_scopes_guard_the_links_into_it():
    crm = {"access": [{"select": "*", "scopes": ["crm"]}]}
    with pytest.raises(SettingsError, match="needs a gate"):
        both(crm)
    tokens = {name: {"client_id": name, "scopes": [name]} for name in ("crm", "other")}
    bridge = both(crm, auth=StaticTokenVerifier(tokens))
    assert not (await bridge.execute(JOINED, headers={"authorization": "Bearer crm"})).errors
    assert (
        "your token lacks"
        in (await bridge.execute(JOINED, headers={"authorization": "Bearer other"})).errors[0]["message"]
    )
