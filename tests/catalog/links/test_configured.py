import re

import pytest
from pydantic import ValidationError

from gqlmcp import SettingsError
from gqlmcp.settings.links import LinkRule
from tests.catalog.links.documents import link_of, links, shop, suggested

API = shop(
    "/customers/{id} Customer",
    "/users/{id} any",
    "/notes/{id}?id&tags:[int] any",
    "POST /search Search -> [Customer]",
    Order="id customer_id owner_id helpers:[int] watchers:[int] bill:Bill lines:[Bill]",
    Bill="payer",
    Search="by:By limit",
    By="any_:[int] one",
)
INFERRED = {"Order.customer": "/customers/<customer_id>"}


def rule(field="extra", operation="GET /users/{id}", arguments=None, type="Order", **others):
    arguments = {"id": "owner_id"} if arguments is None else arguments
    return {"type": type, "field": field, "operation": operation, "arguments": arguments, **others}


def change(field="customer", **keys):
    return {"type": "Order", "field": field, **keys}


@pytest.mark.parametrize(
    ("operation", "arguments", "call"),
    [
        ("GET /users/{id}", {"id": "bill.payer"}, "/users/<bill.payer>"),
        ("GET /users/{id}", {"id": "helpers"}, "/users/<each helpers>"),
        ("GET /notes/{id}", {"id__path": "id", "query.id": "owner_id"}, "/notes/<id> id=<owner_id>"),
        ("GET /notes/{id}", {"tags": "helpers"}, "/notes/{id} tags=<helpers>"),
        ("POST /search", {"body.by.any_": "owner_id"}, "/search body.by.any_=<[owner_id]>"),
        ("POST /search", {"body.by.any_": "helpers"}, "/search body.by.any_=<helpers>"),
        ("POST /search", {"body.by.one": "helpers"}, "/search body.by.one=<each helpers>"),
    ],
)
def test_a_rule_adds_a_link(operation, arguments, call):
    found = links(API, links=[rule(operation=operation, arguments=arguments)], read=["/search"])
    assert found == INFERRED | {"Order.extra": call}


def test_a_rule_replaces_renames_or_removes_an_inferred_link():
    assert links(API, links=[rule("customer")]) == {"Order.customer": "/users/<owner_id>"}
    assert links(API, links=[change(rename="buyer")]) == {"Order.buyer": INFERRED["Order.customer"]}
    assert links(API, links=[change(remove=True)]) == {}


def test_a_rename_takes_the_name_from_an_inferred_link():
    api = shop("/customers/{id} Customer", "/buyers/{id} any", Order="customer_id buyer_id")
    assert links(api, links=[change(rename="buyer")]) == {"Order.buyer": "/customers/<customer_id>"}


def test_a_rule_may_remove_a_link_that_inference_rejects_too():
    api = shop("/items/{id} any", Order="item_type:str item_id")
    assert links(api, links=[change("item", remove=True)]) == {}


BUYER = rule("buyer", "GET /customers/{id}")


def test_a_rule_may_name_a_batch():
    batch = {"operation": "POST /search", "argument": "body.by.any_", "size": 20}
    link = link_of(API, "Order.buyer", links=[BUYER | {"batch": batch}], read=["/search"])
    found = link.batch
    assert (found.operation.label, found.place.inside, found.key) == ("POST /search", ("by", "any_"), ("id",))
    assert (found.replaces, found.size) == (link.inputs[0], 20)


def test_removing_a_suggestion_silences_it():
    assert "Order.owner" in suggested(API)
    assert suggested(API, links=[change("owner", remove=True)]) == {}


def test_a_rule_about_what_a_filter_withholds_adds_nothing():
    assert links(API, links=[rule("customer")], exclude=["/users/*"]) == {}
    assert links(API, links=[change(rename="buyer")], exclude=["/customers/*"]) == {}
    assert links(API, links=[rule()], exclude=["/orders"]) == {}


@pytest.mark.parametrize("typo", [rule(type="Ordr"), change("custmer", remove=True)])
def test_a_typo_is_an_error_under_a_filter_too(typo):
    with pytest.raises(SettingsError, match="Did you mean"):
        links(API, links=[typo], exclude=["/notes/*"])


def test_a_write_is_refused_with_the_flag_that_marks_a_read():
    with pytest.raises(SettingsError, match="--read 'POST /search'"):
        links(API, links=[rule(operation="POST /search")], allow_mutation=True)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            [rule(type="Ordr")],
            "Ordr.extra: No exposed route answers with a type 'Ordr'. Did you mean 'Order'?",
        ),
        ([rule(type="Search")], "No exposed route answers with a type 'Search'"),
        ([rule(operation="GET /user/{id}")], "Did you mean 'GET /users/{id}'?"),
        ([rule("bill")], "Order already has a field 'bill'"),
        ([rule("the owner")], "as in the_owner"),
        ([rule("__owner")], "not a GraphQL name"),
        ([rule(), rule()], "Two rules add it"),
        ([rule(arguments={})], "Add arguments"),
        ([rule(arguments={"user": "id"})], "has no argument 'user'. It has: id."),
        ([rule(arguments={"id": "ownr_id"})], "Order has no key 'ownr_id'. Did you mean 'owner_id'?"),
        ([rule(arguments={"id": "lines.payer"})], "Put the link on the type of its items"),
        ([rule(arguments={"id": "bill"})], "bill is an object"),
        ([rule(arguments={"body.id": "id"})], "takes no body"),
        ([rule(constants={"id": 1})], "path.id is filled twice"),
        ([rule(operation="GET /notes/{id}")], "Write id__path or id__query"),
        (
            [rule("x", "GET /notes/{id}", {"id__path": "helpers", "id__query": "watchers"})],
            "Only one argument",
        ),
        ([rule("x", "POST /search", {"body.by.any": "id"})], "By has no key 'any'. Did you mean 'any_'?"),
        ([rule(batch={"operation": "POST /search", "argument": "body.by.any_"})], "does not list the type"),
        ([BUYER | {"batch": {"operation": "POST /search", "argument": "body.by.one"}}], "must be a list"),
        (
            [BUYER | {"batch": {"operation": "POST /search", "argument": "body.by.any_", "key": "pk"}}],
            "have no id at 'pk'",
        ),
        ([change("custmer", remove=True)], "There is no such link. Did you mean 'customer'?"),
        ([change(rename="id")], "already has a field 'id'"),
        ([rule(), change(rename="extra")], "already has a link 'extra'"),
    ],
)
def test_a_rule_that_cannot_work_names_the_cause(rules, message):
    with pytest.raises(SettingsError, match=re.escape(message)):
        links(API, links=rules, read=["/search"])


@pytest.mark.parametrize("keys", [change(), rule(remove=True), change(remove=True, arguments={"id": "id"})])
def test_a_rule_does_exactly_one_thing(keys):
    with pytest.raises(ValidationError, match=r"Order\.\w+ (needs exactly one|has arguments)"):
        LinkRule(**keys)
