from functools import partial

import pytest

from tests.catalog.links.documents import document, links, suggested

api = partial(document, Customer="id slug:str", Order="total", Party="id", Page="items:[Order] total")
ITEM, ORDERS = "/customers/{id} Customer", "/customers/{customer_id}/orders [Order]"
LINKED = {"Customer.orders": "/customers/<id>/orders"}


@pytest.mark.parametrize("result", ["[Order]", "Page", "any", "[str]"])
def test_a_sub_collection_becomes_a_field(result):
    assert links(api(ITEM, f"/customers/{{id}}/orders {result}")) == LINKED


@pytest.mark.parametrize(
    "route", ["/customers [Customer]", "/customers/ Customers", "/customers/{id} Envelope"]
)
def test_the_owner_may_come_from_the_list_a_page_or_an_envelope(route):
    assert links(api(route, ORDERS, Customers="rows:[Customer] total", Envelope="data:Customer")) == LINKED


def test_each_view_of_the_entity_gets_the_link():
    found = links(api(ITEM, "/customers [Row]", ORDERS, Row="id"))
    assert found.keys() == {"Customer.orders", "Row.orders", "Row.full"}


@pytest.mark.parametrize("parameter", ["slug", "customer_slug", "customerSlug"])
def test_the_parameter_s_name_chooses_the_key(parameter):
    found = links(api(ITEM, f"/customers/{{{parameter}:str}}/open-orders [Order]"))
    assert found == {"Customer.open_orders": "/customers/<slug>/open-orders"}


def test_a_scope_is_filled_from_the_same_object():
    routes = ("/shops/{shop_id}/customers/{id} Customer", "/shops/{shop_id}/customers/{id}/orders [Order]")
    found = links(api(*routes, Customer="id shop_id"))
    assert found == {"Customer.orders": "/shops/<shop_id>/customers/<id>/orders"}


@pytest.mark.parametrize(
    "other",
    [
        "/me Customer",
        "/customers/by-slug/{slug} Customer",
        "/search/customers [Customer]",
        "/shops/{shop_id}/visitors [Customer]",
    ],
)
def test_other_views_of_the_same_collection_cast_no_doubt(other):
    assert links(api(ITEM, ORDERS, other)) == LINKED


LOOK_ALIKES = {
    "a number for an id": api(ITEM, "/customers/{number}/orders [Order]"),
    "another type": api(ITEM, "/customers/{id:str}/orders [Order]"),
    "two ids": api(ITEM, ORDERS, Customer="id customer_id"),
    "a name in use": api(ITEM, ORDERS, Customer="id orders:[Order]"),
    "another prefix": api(ITEM, "/crm/customers/{id}/orders [Order]"),
    "an action": api(ITEM, "/customers/{id}/logout any"),
    "a write": api(ITEM, "POST /customers/{id}/orders [Order]"),
    "a model of two collections": api("/customers/{id} Party", "/suppliers/{id} Party", ORDERS),
    "a named model of two collections": api(ITEM, "/suppliers/{id} Customer", ORDERS),
    "a model that another noun lists": api(ITEM, "/suppliers [Customer]", ORDERS),
    "a model that another noun's search gives": api(ITEM, "POST /suppliers/search [Customer]", ORDERS),
    "a general model that another noun creates": api(
        "/customers/{id} Party", "POST /suppliers Party", ORDERS
    ),
    "a model of two regions": api(ITEM, "/eu/customers/{id} Customer", ORDERS),
    "a general model inside another": api("/customers/{id} Party", ORDERS, Order="carrier:Party"),
    "a general model beneath itself": api("/customers/{id} Party", "/customers/{id}/contacts [Party]"),
}


@pytest.mark.parametrize("look_alike", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_a_look_alike_gets_no_link(look_alike):
    assert links(look_alike, allow_mutation=True) == {}


def test_a_general_model_that_only_one_collection_serves_gets_the_link():
    assert links(api("/customers/{id} Party", ORDERS)) == {"Party.orders": "/customers/<id>/orders"}


def test_a_withheld_sub_collection_gets_no_link():
    assert links(api(ITEM, ORDERS), exclude=["*/orders"]) == {}


def test_a_single_thing_beneath_is_only_suggested():
    one = api(ITEM, "/customers/{id}/basket Order")
    assert (links(one), suggested(one)) == ({}, {"Customer.basket": "GET /customers/{id}/basket"})


def test_a_model_with_a_generator_s_suffix_is_still_the_entity():
    routes = ("/artists/{id} ArtistObject", "/artists/{id}/albums [Album]")
    api = document(*routes, ArtistObject="id", Album="id artists:[ArtistObject]")
    assert links(api) == {"ArtistObject.albums": "/artists/<id>/albums"}


def test_a_count_of_the_same_name_gives_the_link_a_suffix():
    assert links(api(ITEM, ORDERS, Customer="id orders")) == {
        "Customer.orders_link": "/customers/<id>/orders"
    }


def test_an_administrator_s_route_to_the_same_model_is_no_second_collection():
    assert links(api(ITEM, ORDERS, "PATCH /admin/customers/{id} Customer"), allow_mutation=True) == LINKED


def test_a_route_that_only_redirects_is_a_download():
    logs = api(ITEM, "/customers/{id}/logs any")
    assert "Customer.logs" in links(logs)
    logs["paths"]["/customers/{id}/logs"]["get"]["responses"] = {"302": {"description": ""}}
    assert links(logs) == {}


def test_of_two_lists_in_an_envelope_the_collection_s_namesake_holds_its_rows():
    found = links(api("/customers Page", ORDERS, Page="customers:[Customer] query:[Order]"))
    assert found == LINKED


def test_a_list_two_segments_beneath_is_linked_if_it_lists_its_noun():
    api = document(
        "/repos/{id} Repo",
        "/repos/{id}/issues/comments [Comment]",
        "/repos/{id}/issues/pinned [Comment]",
        "/repos/{id}/traffic/views [Comment]",
        "/repos/{id}/reset/comments any",
        Repo="id",
        Comment="id",
    )
    assert links(api) == {"Repo.issues_comments": "/repos/<id>/issues/comments"}
