import pytest

from tests.catalog.links.documents import link_of, parameter, shop

ITEM = "/customers/{id} Customer"


def batch(api, **settings):
    return link_of(api, "Order.customer", **settings).batch


@pytest.mark.parametrize("name", ["id", "ids", "id__in", "ids[]", "customer_ids", "filter[id]"])
def test_a_list_that_takes_ids_is_the_link_s_batch(name):
    api = shop(ITEM, f"/customers?{name}:[int] Page", Page="results:[Customer] count")
    link = link_of(api, "Order.customer")
    found = link.batch
    assert (found.operation.label, found.place.slot) == ("GET /customers", ("query", name))
    assert (found.replaces, found.rows_at, found.key) == (link.inputs[0], ("results",), ("id",))
    assert (found.constants, found.separator) == ((), None)


def test_a_string_takes_ids_if_it_says_that_commas_separate_them():
    api = shop(ITEM, "/customers?id:str [Customer]")
    assert batch(api) is None
    parameter(api, "/customers", "id")["description"] = "A comma-separated list of IDs. Maximum: 20 IDs."
    assert (batch(api).separator, batch(api).size) == (",", 20)


@pytest.mark.parametrize("name", ["ids", "id__in"])
def test_or_if_its_name_says_that_it_takes_many(name):
    assert batch(shop(ITEM, f"/customers?{name}:str [Customer]")).separator == ","


@pytest.mark.parametrize("name", ["batch", "by-ids", "get_many"])
def test_a_route_of_its_own_may_take_the_ids(name):
    assert batch(shop(ITEM, f"/customers/{name}?ids:[int] [Customer]")).operation.path.endswith(name)


def test_a_post_that_reads_takes_ids_in_its_body():
    models = {"Body": "orders:By customers:By limit", "By": "id:Ids", "Ids": "not_any_:[int] any_:[int]"}
    api = shop(ITEM, "POST /customers/filter Body -> [Customer]", **models)
    found = batch(api, read=["/customers/filter"])
    assert found.place.inside == ("customers", "id", "any_")
    assert [(item.inside, item.constant) for item in found.constants] == [(("limit",), found.size)]
    assert batch(api, allow_mutation=True) is None


@pytest.mark.parametrize(
    ("query", "schemas", "size", "asked"),
    [
        ("", {}, 100, []),
        ("", {"ids": {"maxItems": 25}}, 25, []),
        ("&limit", {"limit": {"default": 20}}, 20, []),
        ("&limit", {"limit": {"default": 20, "maximum": 40}}, 40, [40]),
        ("&limit", {"limit": {"default": 20, "maximum": 1000}}, 100, [100]),
        ("&page", {}, 10, []),
    ],
)
def test_a_batch_fits_its_list_and_one_page(query, schemas, size, asked):
    api = shop(ITEM, f"/customers?ids:[int]{query} [Customer]")
    for name, keywords in schemas.items():
        declared = parameter(api, "/customers", name)
        declared["schema"] = declared["schema"] | keywords
    assert (batch(api).size, [item.constant for item in batch(api).constants]) == (size, asked)


def test_a_batch_of_long_ids_fits_a_url():
    routes = ("/customers/{id:uuid} Customer", "/customers?customer_ids:[uuid] [Customer]")
    size = batch(shop(*routes, Order="customer_id:uuid", Customer="id:uuid")).size
    assert 1000 < size * len("&customer_ids=" + "0" * 36) < 2000


def test_a_scope_goes_to_the_batch_too():
    routes = ("/shops/{shop_id}/customers/{id} Customer", "/shops/{shop_id}/customers?ids:[int] [Customer]")
    assert batch(shop(*routes, Order="shop_id customer_id")).replaces.source == ("customer_id",)


LOOK_ALIKES = {
    "rows of another type": "/customers?ids:[int] [Brief]",
    "another collection": "/archive/customers?ids:[int] [Customer]",
    "a part of the collection": "/customers/archived?ids:[int] [Customer]",
    "other ids": "/customers?order_ids:[int]&exclude_ids:[int] [Customer]",
    "one id": "/customers?id [Customer]",
    "ids of another type": "/customers?ids:[uuid] [Customer]",
    "rows that leave parts out unless asked": "/customers?ids:[int]&expand:str [Customer]",
}


@pytest.mark.parametrize("route", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_a_look_alike_is_no_batch(route):
    assert batch(shop(ITEM, route, Brief="id")) is None


def test_a_list_that_requires_more_or_is_withheld_is_no_batch():
    api = shop(ITEM, "/customers?ids:[int]&region:str [Customer]")
    assert batch(api) is not None
    assert batch(api, exclude=["GET /customers"]) is None
    parameter(api, "/customers", "region")["required"] = True
    assert batch(api) is None


@pytest.mark.parametrize(("select", "is_batched"), [("/customers/{id}", False), ("/customers*", True)])
def test_a_batch_needs_the_same_fixed_arguments_as_the_item_route(select, is_batched):
    api = shop("/customers/{id}?tenant:str Customer", "/customers?ids:[int]&tenant:str [Customer]")
    found = batch(api, overrides=[{"select": select, "arguments": {"tenant": "north"}}])
    assert (found is not None) == is_batched
