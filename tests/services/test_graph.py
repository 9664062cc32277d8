"""Several services as one schema."""

import json

import pytest
from graphql import build_schema, validate_schema

from gqlmcp import Bridge, SettingsError
from tests.services.apps import HEALTH, JOINED, LINK, calls, make_billing, make_crm

CRM, BILLING = make_crm(), make_billing()
OWN_TYPES = {"Query", "Mutation", "JSON", "BigInt", "String", "Int", "Float", "Boolean", "ID"}


def both(crm=(), billing=(), **settings):
    services = {"crm": {"target": CRM, **dict(crm)}, "billing": {"target": BILLING, **dict(billing)}}
    return Bridge(services=services, **settings)


def exposed(bridge):
    labels = (one.label for one in bridge.readiness().operations if one.callable)
    return {label for label in labels if not any(word in label for word in ("slow", "busy", "state"))}


async def test_an_app_a_url_and_a_file_answer_in_one_query(remote, tmp_path):
    (file := tmp_path / "old.json").write_text(json.dumps(remote["crm"].openapi()))
    services = {
        "crm": {"target": "tests.services.apps:crm"},
        "billing": {"target": f"{remote['billing'].state.url}/openapi.json"},
        "old-crm": {"target": file, "upstream": remote["crm"].state.url},
    }
    async with Bridge(services=services, links=[LINK]) as bridge:
        response = await bridge.execute(
            JOINED[:-1] + "old_crm { customers { get_customer(id: 2) { __typename } } } }"
        )
    rows = [{"id": id, "customer": {"name": name}} for id, name in ((1, "Bo"), (2, "Ada"), (3, "Bo"))]
    assert response == {
        "data": {
            "billing": {"invoices": {"list_invoices": rows}},
            "old_crm": {"customers": {"get_customer": {"__typename": "OldCrmCustomer"}}},
        }
    }
    assert calls(remote["crm"]) == [("GET", "/customers/2")]


async def test_types_and_routes_of_one_name_stay_apart():
    bridge = both(allow_mutation=True)
    schema = build_schema(bridge.sdl)
    assert not validate_schema(schema)
    assert {name for name in schema.type_map if not name.startswith(("Crm", "Billing", "__"))} <= OWN_TYPES
    assert (await bridge.execute(HEALTH)).data == {
        "crm": {"ops": {"health": {"text": "CRM"}}},
        "billing": {"ops": {"health": {"body": "Billing"}}},
    }


def test_a_service_has_the_schema_and_the_links_that_it_has_alone():
    alone = Bridge("gqlmcp.demo:app", allow_mutation=True)
    joined = Bridge(
        services={"x": {"target": "gqlmcp.demo:app"}, "crm": {"target": CRM}}, allow_mutation=True
    )
    links = [(link.owner, link.field, link.operation.label) for link in joined.readiness().links]
    assert links == [
        (f"X{one.owner}", one.field, f"x: {one.operation.label}") for one in alone.readiness().links
    ]
    assert len(links) > 3
    for name, type_ in alone.schema.type_map.items():
        if hasattr(type_, "fields") and name[:2] != "__" and name not in ("File", "FileInput"):
            assert set(joined.schema.type_map[f"X{name}"].fields) == set(type_.fields) - {"_query"}


def test_prefixes_that_run_into_one_name_make_two_types(tmp_path):
    def service(model, key):
        answer = {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{model}"}}}}
        document = {
            "openapi": "3.1.0",
            "paths": {"/me": {"get": {"operationId": "me", "responses": {"200": answer}}}},
            "components": {"schemas": {model: {"properties": {key: {"type": "string"}}}}},
        }
        (file := tmp_path / f"{key}.json").write_text(json.dumps(document))
        return {"target": file}

    bridge = Bridge(services={"shop_admin": service("User", "b"), "shop": service("AdminUser", "a")})
    fields = {one.service: list(field.type.fields) for one, field in bridge.api.routes.items()}
    assert fields == {"shop": ["a"], "shop_admin": ["b"]}


async def test_writes_run_in_order_across_services_and_stop_at_a_failure():
    crm, billing = make_crm(), make_billing()
    document = """mutation($name: String!) {
        crm { customers { add_customer(name: $name) { id @export(as: "id") } } }
        billing { invoices { add_invoice(body: {customer_id: $id, total: 5}) { customer { name } } } } }"""
    services = {"crm": {"target": crm}, "billing": {"target": billing}}
    async with Bridge(services=services, links=[LINK], allow_mutation=True) as bridge:
        preview = await bridge.execute(document, {"name": "Cy"}, dry_run=True)
        failed = await bridge.execute(document, {"name": ""})
        assert calls(billing) == []
        done = await bridge.execute(document, {"name": "Cy"})
    assert [(one["service"], one["path"]) for one in preview.extensions["writes"]] == [
        ("crm", "/customers?name=Cy"),
        ("billing", "/invoices"),
    ]
    assert [error["extensions"]["code"] for error in failed.errors] == ["HTTP_422", "NOT_RUN"]
    assert failed.errors[0]["message"].startswith("crm: POST /customers")
    assert done.data["billing"] == {"invoices": {"add_invoice": {"customer": {"name": "Cy"}}}}


def test_a_link_across_services_is_suggested_and_never_inferred():
    report = both().readiness()
    assert (report.links, list(report.link_suggestions)) == ((), [LINK])
    assert both(links=[LINK]).readiness().link_suggestions == ()
    removal = {"type": "BillingInvoice", "field": "customer", "remove": True}
    assert both(links=[removal]).readiness().link_suggestions == ()


@pytest.mark.parametrize(
    "name",
    ["crm:GET /customers/{id}", "GET /customers/{id}", "crm: get_customer", "crm.customers.get_customer"],
)
def test_a_link_names_its_operation_in_any_way(name):
    (link,) = both(links=[{**LINK, "operation": name}]).readiness().links
    assert link.operation.label == LINK["operation"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"operation": "GET /health"}, "names crm: GET /health and billing: GET /health"),
        ({"operation": "billing: GET /customers/{id}"}, "There is no operation"),
        ({"type": "Invoice"}, "Did you mean 'BillingInvoice'"),
    ],
)
def test_a_mistaken_link_is_an_error(change, message):
    with pytest.raises(SettingsError, match=message):
        both(links=[LINK | change])


CUSTOMER, INVOICES = "crm: GET /customers/{id}", "billing: GET /invoices"
HEALTHS = {"crm: GET /health", "billing: GET /health"}
READS = {CUSTOMER, INVOICES, *HEALTHS}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"exclude": ["/health"]}, READS - HEALTHS),
        ({"exclude": ["crm: /health", "/invoices"]}, {CUSTOMER, "billing: GET /health"}),
        ({"include": ["crm:*"]}, {CUSTOMER, "crm: GET /health"}),
        ({"include": ["ops.health"]}, HEALTHS),
        ({"include_tag": ["billing: ops", "customers"]}, {CUSTOMER, "billing: GET /health"}),
        ({"exclude_tag": ["invoices"], "billing": {"exclude": ["health"]}}, {CUSTOMER, "crm: GET /health"}),
        ({"include": ["/health"], "billing": {"include": ["/invoices"]}}, {"crm: GET /health"}),
        ({"crm": {"allow_mutation": True}}, READS | {"crm: POST /customers"}),
        ({"allow_mutation": True, "crm": {"allow_mutation": False}}, READS | {"billing: POST /invoices"}),
        ({"allow_mutation": False, "crm": {"allow_mutation": True}}, READS),
        (
            {"mutation_include": ["add_invoice"], "crm": {"allow_mutation": True}},
            READS | {"billing: POST /invoices"},
        ),
        (
            {"overrides": [{"select": "list_invoices", "name": "bills"}], "exclude": ["bills"]},
            READS - {INVOICES},
        ),
    ],
)
def test_the_top_level_picks_from_all_services_and_each_narrows_it(settings, expected):
    assert exposed(both(**settings)) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exclude": ["crm: /invoices"]}, "--exclude 'crm: /invoices' matches no operation"),
        ({"exclude": ["crn: /health"]}, "matches no operation"),
        ({"include_tag": ["nope"]}, "matches no tag"),
        ({"slash_parameter": ["nope"]}, "is in no path"),
        ({"paging": [{"select": "/nope", "off": True}]}, "matches no operation"),
        ({"crm": {"exclude": ["/invoices"]}}, "Service 'crm': --exclude '/invoices' matches no operation"),
    ],
)
def test_a_selector_that_picks_nothing_is_an_error(settings, message):
    with pytest.raises(SettingsError, match=message):
        both(**settings)


def test_each_slice_has_its_own_part_of_the_services():
    servers = {"desk": {"include": ["crm:*"], "allow_mutation": False}, "staff": {}}
    slices = both(crm={"allow_mutation": True}, servers=servers, links=[LINK]).slices
    assert exposed(slices["desk"]) == {CUSTOMER, "crm: GET /health"}
    assert exposed(slices["staff"]) == READS | {"crm: POST /customers"}


async def test_one_search_and_one_tool_list_cover_all():
    bridge = both(mode="tools")
    assert {"crm_health", "billing_health", "crm_get_customer"} <= {
        t.name for t in await bridge.mcp.list_tools()
    }
    assert "billing, billing.invoices, billing.ops, crm, crm.customers" in bridge.discovery.instructions
    found = bridge.discovery.search("list the invoices and get each customer")
    assert "list_invoices" in found and "get_customer" in found
    for name in ("crm", "billing"):
        example = bridge.discovery.search(f"health of {name}").rpartition("query")[2]
        assert example.split()[1] == name
