from functools import partial

import pytest

from tests.catalog.links.documents import document, link_of, links

ITEM = "/customers/{id} Customer"
api = partial(document, Customer="id name:str", Order="id customer_id", Page="count results:[Order]")


@pytest.mark.parametrize(
    ("query", "call"),
    [
        ("customer_id", "customer_id=<id>"),
        ("customerId:str", "customerId=<id>"),
        ("customer", "customer=<id>"),
        ("customer__id", "customer__id=<id>"),
        ("filter[customer_id]", "filter[customer_id]=<id>"),
        ("customer_ids:[int]", "customer_ids=<[id]>"),
        ("customer:str&customer_id__in:[int]&customer_id", "customer_id=<id>"),
    ],
)
def test_a_filter_on_the_parent_s_id_gives_the_reverse_link(query, call):
    assert links(api(ITEM, f"/orders?{query} [Order]"))["Customer.orders"] == f"/orders {call}"


@pytest.mark.parametrize(
    ("order", "query", "keys"),
    [
        ("id customer_id", "customer_id", ("customer_id",)),
        ("id customer", "customer", ("customer",)),
        ("id customer:CustomerRef", "customer_id", ("customer", "id")),
    ],
)
def test_the_link_says_what_to_check_in_each_row(order, query, keys):
    link = link_of(api(ITEM, f"/orders?{query} Page", Order=order, CustomerRef="id"), "Customer.orders")
    assert link.check == (link.inputs[0], ("results",), keys)


def test_the_parent_needs_no_item_route():
    found = links(api("/customers [Customer]", "/orders?customer_id [Order]"))
    assert found == {"Customer.orders": "/orders customer_id=<id>"}


def test_a_post_that_reads_may_take_the_filter_in_its_body():
    shop = api(
        ITEM, "POST /orders/filter Body -> [Order]", Body="customers:By", By="id:Ids", Ids="any_:[int]"
    )
    assert (
        links(shop, read=["/orders/filter"])["Customer.orders"]
        == "/orders/filter body.customers.id.any_=<[id]>"
    )
    assert "Customer.orders" not in links(shop, allow_mutation=True)


def test_a_route_beneath_the_parent_keeps_the_name():
    found = links(api(ITEM, "/orders?customer_id [Order]", "/customers/{id}/orders [Order]"))
    assert found["Customer.orders"] == "/customers/<id>/orders"


def test_the_list_shares_the_parent_s_scope():
    routes = ("/shops/{shop_id}/customers/{id} Customer", "/shops/{shop_id}/orders?customer_id [Order]")
    assert links(api(*routes))["Customer.orders"] == "/shops/<^>/orders customer_id=<id>"


LOOK_ALIKES = {
    "rows that cannot be checked": api(ITEM, "/orders?customer_id [Order]", Order="id"),
    "untyped rows": api(ITEM, "/orders?customer_id any"),
    "a filter that may take a name": api(ITEM, "/orders?customer:str [Order]"),
    "a filter that excludes": api(ITEM, "/orders?customer_id__not_in:[int]&customer_id__gt [Order]"),
    "another system's id": api(ITEM, "/orders?customer_id [Order]", Order="customer_id:int#External+id"),
    "a list of only some": api(ITEM, "/orders [Order]", "/archive/orders?customer_id [Order]"),
    "two lists": api(ITEM, "/eu/orders?customer_id [Order]", "/us/orders?customer_id [Order]"),
    "a list of all scopes": api(
        "/shops/{shop_id}/customers/{id} Customer", "/orders?customer_id [Order]", Order="shop_id customer_id"
    ),
}


@pytest.mark.parametrize("look_alike", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_a_look_alike_gets_no_reverse_link(look_alike):
    assert "Customer.orders" not in links(look_alike)
