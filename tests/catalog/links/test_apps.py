"""Ids that look like this API's own, as FastAPI documents them."""

from typing import Annotated
from uuid import UUID

import pytest
from fastapi import FastAPI, Path
from pydantic import Field, create_model

from gqlmcp.catalog.facts import Facts
from gqlmcp.catalog.services import ServiceDocument, join_catalogs
from gqlmcp.settings import Settings
from tests.catalog.links.documents import links, suggested

A_UUID = "3fa85f64-5717-4562-b3fc-2c963f66afa6"


def text(**keywords):
    return Annotated[str, Field(**keywords)]


def billing(own, held, key=None, **payment):
    """A customer's id is of the type `own`, and a payment holds a `customer_id` of the type `held`."""
    Customer = create_model("Customer", id=own, slug=str)
    Payment = create_model("Payment", id=int, customer_id=held, **payment)
    app = FastAPI()

    @app.get("/customers/{customer_id}")
    def get_customer(customer_id: key or own) -> Customer: ...

    @app.get("/customers/{customer_id}/invoices")
    def list_invoices(customer_id: key or own) -> list[str]: ...

    @app.get("/payments")
    def list_payments(customer_id: str | None = None) -> list[Payment]: ...

    return app.openapi()


INVOICES = {"Customer.invoices": "/customers/<id>/invoices"}
OWN = {
    "integers": billing(int, int),
    "text": billing(str, str),
    "an integer beside a gateway": billing(int, int, gateway=str),
    "text beside a provider of something else": billing(str, str, auth_provider=str),
    "a form that only the customer shows": billing(text(pattern="^[0-9a-f]{24}$"), str),
    "one prefix": billing(text(pattern="^cus_"), text(examples=["cus_9s6XKz"]), str),
    "a UUID as text": billing(text(examples=[A_UUID]), text(examples=[A_UUID]), str),
    "a system that is only mentioned": billing(int, int, __doc__="A payment. Stripe takes the money."),
    "a route for either key": billing(str, str, Annotated[str, Path(description="Slug or id")]),
}
OTHERS = {
    "text for an integer": billing(int, str),
    "text for a UUID": billing(UUID, str),
    "text for a UUID that the route takes as text": billing(UUID, str, str),
    "a prefix in an example": billing(str, text(examples=["cus_123"])),
    "a prefix in a pattern": billing(str, text(pattern="^cus_")),
    "a prefix in a description": billing(str, text(description="Such as cus_123")),
    "an optional id with a prefix": billing(str, Annotated[str | None, Field(examples=["cus_123"])]),
    "an example without the prefix": billing(text(examples=["cus_1a"]), text(examples=["T024BE"]), str),
    "an example that is no UUID": billing(text(examples=[A_UUID]), text(examples=["en"]), str),
    "another pattern": billing(text(pattern="^[0-9a-f]{24}$"), text(pattern="^[A-Z]{3}$")),
    "another length": billing(text(min_length=26), text(max_length=8)),
    "an address": billing(str, text(json_schema_extra={"format": "email"})),
    "a slug": billing(str, text(description="Slug of the customer")),
    "a title": billing(int, Annotated[int, Field(title="Stripe customer")]),
    "a docstring": billing(int, int, __doc__="A charge, as Stripe reports it."),
    "text beside a gateway": billing(str, str, gateway=str),
}


@pytest.mark.parametrize("api", OWN.values(), ids=OWN)
def test_an_id_of_the_entity_s_form_is_linked_both_ways(api):
    assert links(api).keys() == {"Payment.customer", "Customer.payments", *INVOICES}


@pytest.mark.parametrize("api", OTHERS.values(), ids=OTHERS)
def test_another_id_is_linked_neither_way(api):
    assert links(api).keys() == INVOICES.keys()


def test_an_id_of_another_form_is_still_suggested():
    assert suggested(OTHERS["another pattern"]) == {"Payment.customer": "GET /customers/{customer_id}"}


def test_a_route_that_is_described_as_taking_a_slug_gets_the_slug():
    api = billing(str, str, Annotated[str, Path(description="The slug of the customer")])
    assert links(api) == {
        "Customer.invoices": "/customers/<slug>/invoices",
        "Customer.payments": "/payments customer_id=<id>",
    }


def test_a_route_that_is_described_as_taking_another_system_s_id_gets_no_link():
    assert links(billing(str, str, Annotated[str, Path(description="The Stripe customer id")])) == {}


def test_examples_are_read_for_one_of_several_services_too():
    names = {"own": OWN["text"], "other": OTHERS["a prefix in an example"]}
    services = {name: ServiceDocument(api, Facts(), Settings()) for name, api in names.items()}
    found = join_catalogs(services, Settings()).links
    assert [link.owner for link in found if link.field == "customer"] == ["OwnPayment"]


def holding(name, entity, **siblings):
    Thing = create_model(entity.title(), id=int)
    Holder = create_model(name, id=int, **{f"{entity}_id": int}, **siblings)
    app = FastAPI()

    @app.get(f"/{entity}s/{{id}}")
    def get_thing(id: int) -> Thing: ...

    @app.get("/rows")
    def list_rows() -> list[Holder]: ...

    return app.openapi()


@pytest.mark.parametrize(
    ("name", "entity", "siblings"),
    [
        ("Comment", "object", {"content_type": str}),
        ("Tag", "object", {"content_type_id": int}),
        ("Change", "record", {"table_name": str}),
        ("Like", "item", {"type": str}),
        ("Vote", "post", {"post_model": str}),
        ("AuditEvent", "resource", {"action": str}),
        ("LogEntry", "object", {}),
    ],
)
def test_an_id_of_any_kind_of_thing_is_not_even_suggested(name, entity, siblings):
    api = holding(name, entity, **siblings)
    assert links(api) == suggested(api) == {}


@pytest.mark.parametrize(
    ("name", "entity", "siblings"),
    [
        ("Line", "item", {"discount_type": str}),
        ("Booking", "resource", {}),
        ("AuditEvent", "user", {"type": str}),
    ],
)
def test_an_id_of_one_kind_of_thing_is_linked(name, entity, siblings):
    assert links(holding(name, entity, **siblings)).keys() == {f"{name}.{entity}"}
