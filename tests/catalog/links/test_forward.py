import pytest

from tests.catalog.links.documents import catalog_of, document, links, shop, suggested

CUSTOMER = "/customers/{customer_id} Customer"
LINKED = {"Order.customer": "/customers/<customer_id>"}


@pytest.mark.parametrize(
    ("route", "call"),
    [
        (CUSTOMER, "/customers/<customer_id>"),
        ("/customers/{id} Customer", "/customers/<customer_id>"),
        ("/api/v1/Customer/{customerId}/ Customer", "/api/v1/Customer/<customer_id>/"),
        ("/clients/{customer_id} Customer", "/clients/<customer_id>"),
        ("/customers/{id:any} Customer", "/customers/<customer_id>"),
        ("/customers/{id} any", "/customers/<customer_id>"),
        ("/customers/{id} Envelope", "/customers/<customer_id>"),
        ("/customer/info?customer_id Customer", "/customer/info customer_id=<customer_id>"),
        ("/get_customer/{customer_id} Customer", "/get_customer/<customer_id>"),
        ("/getCustomer?id Customer", "/getCustomer id=<customer_id>"),
        ("/customer/get/{id} Customer", "/customer/get/<customer_id>"),
        ("/crm/customers/{id} Customer", "/crm/customers/<customer_id>"),
    ],
)
def test_an_id_links_to_the_one_route_that_fetches_its_entity(route, call):
    assert links(shop(route, Envelope="code data:Customer")) == {"Order.customer": call}


@pytest.mark.parametrize(
    ("key", "collection", "field"),
    [
        ("flow_run_id", "flow_runs", "flow_run"),
        ("flowRunId", "flow-runs", "flowRun"),
        ("flowRunID", "flowRuns", "flowRun"),
        ("category_id", "categories", "category"),
        ("status_id", "statuses", "status"),
        ("address_id", "addresses", "address"),
        ("movie_id", "movies", "movie"),
        ("sku_id", "skus", "sku"),
        ("warehouse_id", "warehouses", "warehouse"),
        ("person_id", "people", "person"),
        ("quiz_id", "quizzes", "quiz"),
        ("shelf_ids", "shelves", "shelves"),
        ("product_ids", "products", "products"),
        ("productIDs", "products", "products"),
        ("categoryIds", "categories", "categories"),
        ("box_ids", "boxes", "boxes"),
        ("person_ids", "people", "people"),
    ],
)
def test_the_field_keeps_the_style_of_the_key(key, collection, field):
    many = key.endswith("s")
    api = shop(f"/{collection}/{{id}} Thing", Thing="id", Order=f"{key}:{'[int]' if many else 'int'}")
    assert links(api) == {f"Order.{field}": f"/{collection}/<{'each ' * many}{key}>"}


LOOK_ALIKES = {
    "another system's id": shop(CUSTOMER, Order="stripe_customer_id"),
    "a name in use": shop(CUSTOMER, Order="customer_id customer:str"),
    "a name in use in another style": shop("/flow-runs/{id} Customer", Order="flow_run_id flowRun:str"),
    "a string for an integer": shop(CUSTOMER, Order="customer_id:str"),
    "a string for a UUID": shop("/customers/{id:uuid} any", Order="customer_id:str"),
    "a UUID for another string": shop(
        "/customers/{id:str} Customer", Order="customer_id:uuid", Customer="id:str"
    ),
    "an id in a suite of programs": shop(CUSTOMER, Order="customer_id:int#Its+id+in+the+crm"),
    "a slug": shop("/customers/{slug} Customer"),
    "a number": shop("/customers/{customer_number} Customer"),
    "a noun that differs by a letter": shop("/planes/{id} Customer", Order="plan_id"),
    "figures about the entity": shop("/stats/customers/{id} Stats", Stats="total"),
    "another entity under the same id": shop("/profiles/{customer_id} Profile", Profile="id"),
    "a list": shop("/customers/{id} [Customer]"),
    "a page": shop("/customers/{id} CustomersResponse", CustomersResponse="customers:[Customer]"),
    "a bare value": shop("/customers/{id} str"),
    "a report on the entity": shop("/reports/customers/{id} Report", Report="id"),
    "an untyped route elsewhere": shop("/stats/customers/{id} any"),
    "another system's route": shop("/customers/by-stripe-id/{customer_id} Customer"),
    "a model of another system's route": document(
        CUSTOMER, "/stripe/events [Event]", Customer="id", Event="customer_id"
    ),
    "an optional filter": shop("/customer?id any"),
    "a filter": shop("/customers?id Page", Page="items:[Customer]"),
    "a part of a segment": shop("/customers/{id}.json Customer"),
    "a write": shop("POST /customers/{id} Customer"),
    "two routes": shop(CUSTOMER, "/archive/customers/{id} Customer"),
    "a scope that the object lacks": shop("/shops/{shop_id}/customers/{id} Customer"),
    "a scope of another type": shop(
        "/shops/{shop_id:str}/customers/{id} Customer", Order="shop_id customer_id"
    ),
    "the object's own name for its scope's": shop(
        "/shops/{name}/customers/{id} Customer", Order="name customer_id"
    ),
    "the object's own id for its scope's": shop("/shops/{id}/customers/{customer_id} Customer"),
    "the same noun in another scope": shop(CUSTOMER, "/shops/{shop_id}/customers/{id} Buyer", Buyer="id"),
    "a nearer list of the same noun": document(
        "/labels/{id} Label",
        "/boards/{id}/labels [Sticker]",
        "/boards/{id}/cards [Card]",
        Label="id",
        Sticker="id",
        Card="label_id",
    ),
    "a kind of the owner's": document(
        "/runners [Runner]", "/groups/{id} any", "/runner-groups/{id} any", Runner="id group_id"
    ),
    "its own id, shortened": document("/dag-runs/{run_id} DagRun", "/runs/{id} any", DagRun="run_id"),
    "its own id": document("/customers/{id} CustomerOut", CustomerOut="customer_id"),
    "an entity with two ids": shop(CUSTOMER, Customer="id customer_id"),
    "an entity whose id has another type": shop(CUSTOMER, Customer="id:uuid"),
    "a polymorphic id": shop("/items/{id} any", Order="item_type:str item_id"),
    "an id at an integration": shop("/prompts/{id} any", Order="prompt_integration:str prompt_id"),
    "an account at a provider": shop("/accounts/{id} any", Order="provider:str account_id"),
    "a route that asks which provider": shop("/customers/{id}?pay_provider:str Customer"),
    "another system's model": shop(CUSTOMER, Order="charge:StripeCharge", StripeCharge="customer_id"),
    "a model under another system's key": shop(CUSTOMER, Order="paypal:Charge", Charge="customer_id"),
    "an id described as external": shop(CUSTOMER, Order="customer_id:int#External+id"),
    "an id described as a stranger's": shop(CUSTOMER, Order="customer_id:int#The+id+in+Chargebee"),
    "a tracing id in a log": document(
        "/requests/{id} Request", "/log [AuditEvent]", Request="id", AuditEvent="id request_id"
    ),
    "a tracing id in an envelope": shop("/requests/{id} any", Order="request_id data:[int]"),
    "one kind of a broad noun, elsewhere": shop(
        "/data-subjects/requests/{id} DataSubjectRequest", DataSubjectRequest="id", Order="id request_id"
    ),
    "a kind of the owner's own, elsewhere": document(
        "/users/groups/{id} Group",
        "/users/users/{id} any",
        "/net [HostGroup]",
        Group="id",
        HostGroup="id group_id",
    ),
    "a model's name with the word for its view": shop(
        "/carts/{id} CartDetail", CartDetail="id", Order="cart_detail_id"
    ),
    "a model that is only sent": document(
        CUSTOMER, "POST /orders New -> int", New="customer_id", Customer="id"
    ),
}


@pytest.mark.parametrize("api", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_a_look_alike_gets_no_link(api):
    assert links(api, allow_mutation=True) == {}


@pytest.mark.parametrize(
    "other",
    [
        "/customers/{customer_id}/ Customer",
        "/legacy/customers/{id:str} Customer",
        "/customers/by-name/{name:str} Customer",
        "/stats/customers/{id} Stats",
        "/profiles/{customer_id} Stats",
        "DELETE /groups/{group_id}/customers/{id} Customer",
    ],
)
def test_a_route_that_fetches_nothing_else_by_this_id_is_no_rival(other):
    assert links(shop(CUSTOMER, other, Stats="total")) == LINKED


def test_a_line_named_like_a_view_of_its_order_links_to_it():
    api = shop("/orders/{id} Order", Order="id lines:[OrderDetail]", OrderDetail="id order_id")
    assert links(api) == {"OrderDetail.order": "/orders/<order_id>"}


def test_a_line_in_a_list_of_the_same_noun_links_to_the_item():
    api = document("/orders/{id}/items [OrderItem]", "/items/{id} Item", OrderItem="id item_id", Item="id")
    assert links(api) == {"OrderItem.item": "/items/<item_id>"}


def test_a_route_may_take_as_a_string_the_uuid_that_its_model_has():
    routes = ("/customers/{id:str} Customer", "/customers/{id:str}/orders [Order]")
    api = shop(*routes, Order="customer_id:uuid", Customer="id:uuid")
    assert links(api) == {**LINKED, "Customer.orders": "/customers/<id>/orders"}


@pytest.mark.parametrize(
    "text", ["The+ID+of+the+Customer.+Never+null.", "A+Foreign+Key", "Customer+Identifier"]
)
def test_an_ordinary_description_casts_no_doubt(text):
    assert links(shop(CUSTOMER, Order=f"customer_id:int#{text}")) == LINKED


@pytest.mark.parametrize(
    ("path", "key"),
    [("{project_id}", "project_id"), ("{id}", "projectId"), ("{slug}", "project_slug"), ("{org}", "org")],
)
def test_a_scope_is_filled_from_the_same_object(path, key):
    api = shop(f"/projects/{path}/runs/{{run_id}} any", Order=f"id slug {key} run_id")
    assert links(api) == {"Order.run": f"/projects/<{key}>/runs/<run_id>"}


def test_an_object_can_be_the_scope():
    api = document("/projects/{id} Project", "/projects/{id}/runs/{run_id} any", Project="id run_id")
    assert links(api) == {"Project.run": "/projects/<id>/runs/<run_id>"}


def test_objects_inside_a_result_and_in_a_write_s_result_get_links():
    api = shop(CUSTOMER, "POST /carts Cart", Order="lines:[Line]", Line="customer_id", Cart="customer_id")
    assert links(api, allow_mutation=True).keys() == {"Line.customer", "Cart.customer"}


@pytest.mark.parametrize(
    "settings", [{"exclude": ["/customers/*"]}, {"write": ["/customers/*"], "allow_mutation": True}]
)
def test_a_withheld_route_or_a_get_that_writes_is_neither_linked_nor_suggested(settings):
    assert links(shop(CUSTOMER), **settings) == suggested(shop(CUSTOMER), **settings) == {}


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("/customers/{id}", "/archive/customers/{id}"),
        ("/eu/customers/{id}", "/us/customers/{id}"),
        ("/buyers/{customer_id}", "/leads/{customer_id}"),
        ("/customer/info?id", "/old/customers/{id}"),
    ],
)
def test_withholding_one_of_two_routes_does_not_link_to_the_other(right, wrong):
    api = shop(f"{right} Customer", f"{wrong} Customer")
    assert links(api, exclude=[right.partition("?")[0]]) == {}


def test_a_withheld_route_that_is_farther_from_the_owner_is_no_rival():
    routes = ("/v2/orders [Order]", "/v1/customers/{id} any", "/v2/customers/{id} any")
    api = document(*routes, Order="customer_id")
    assert links(api) == {}
    assert links(api, include=["/v2/*"]) == {"Order.customer": "/v2/customers/<customer_id>"}


PLAUSIBLE = shop(
    CUSTOMER,
    "/orders/{id} Order",
    "/users/{id} any",
    "/old/products/{id} any",
    "/products/{id} any",
    Order="id owner_id parent_id billing_customer_id reviewer_ids:[int] product_id stripe_customer_id",
)


def test_plausible_links_are_only_suggested():
    assert links(PLAUSIBLE) == {}
    assert suggested(PLAUSIBLE) == {
        "Order.owner": "GET /users/{id}",
        "Order.reviewers": "GET /users/{id}",
        "Order.parent": "GET /orders/{id}",
        "Order.billing_customer": "GET /customers/{customer_id}",
        "Order.product": "GET /products/{id}",
    }


@pytest.mark.parametrize("api", [PLAUSIBLE, *(api for api in LOOK_ALIKES.values())])
def test_pasted_suggestions_become_links_and_are_not_suggested_again(api):
    rules = catalog_of(api).link_suggestions
    assert links(api, links=rules).keys() == suggested(api).keys()
    assert suggested(api, links=rules) == {}


def test_an_object_s_own_id_is_not_suggested():
    assert suggested(document("/event-logs/{id} EventLogOut", EventLogOut="event_log_id")) == {}


def test_inference_can_be_switched_off():
    api = shop(CUSTOMER, "/users/{id} any", Order="customer_id owner_id")
    assert links(api, infer_links=False) == suggested(api, infer_links=False) == {}


def test_a_request_id_outside_a_log_is_linked_and_a_tracing_id_is_not_even_suggested():
    assert links(shop("/requests/{id} any", Order="id request_id")) == {
        "Order.request": "/requests/<request_id>"
    }
    assert suggested(LOOK_ALIKES["a tracing id in a log"]) == {}


def test_an_id_named_for_a_model_goes_to_that_model_s_route():
    api = shop("/runs/{id} Run", "/steps/{id} StepRun", Run="id", StepRun="id", Order="id step_run_id")
    assert (links(api), suggested(api)) == ({"Order.step_run": "/steps/<step_run_id>"}, {})


def test_an_id_qualified_by_another_entity_is_not_suggested_for_the_bare_noun():
    api = shop("/runs/{id} Run", "/steps/{id} Step", Run="id", Step="id", Order="id step_run_id last_run_id")
    assert suggested(api) == {"Order.last_run": "GET /runs/{id}"}


def test_an_abbreviation_names_the_same_entity():
    assert links(shop("/organizations/{id} any", Order="org_id")) == {"Order.org": "/organizations/<org_id>"}


def django(key="customer", entity="customers", model="id name:str", **keywords):
    api = shop(f"/{entity}/{{id}}/ Customer", Order=f"id {key}", Customer=model)
    api["paths"][f"/{entity}/{{id}}/"]["get"]["operationId"] = f"{entity}_retrieve"
    properties = api["components"]["schemas"]["Order"]["properties"]
    name = key.partition(":")[0]
    properties[name] = properties[name] | keywords
    return api


def test_a_foreign_key_of_django_rest_framework_is_linked_beside_its_value():
    assert links(django()) == {"Order.customer_link": "/customers/<customer>/"}
    assert links(django("customers:[int]")) == {"Order.customers_link": "/customers/<each customers>/"}


@pytest.mark.parametrize(
    "api",
    [
        shop("/customers/{id:uuid} any", Order="customer:uuid"),
        shop(CUSTOMER, Order="customer:int#The+id+of+the+buyer"),
        document(CUSTOMER, "/orders?customer [Order]", Order="customer", Customer="id"),
    ],
    ids=["a UUID", "its description", "a filter"],
)
def test_a_bare_value_is_linked_when_something_else_shows_that_it_is_an_id(api):
    assert "Order.customer_link" in links(api)


BARE_VALUES = {
    "nothing but its name": shop(CUSTOMER, Order="id customer"),
    "a column with bounds": django(minimum=0),
    "a column with a default": django(default=1),
    "a count": django("customers"),
    "text, which may be a slug": django("customer:str"),
    "a position": django("page", "pages"),
    "an entity with a number": django("room", "rooms", "id number"),
}


@pytest.mark.parametrize("api", BARE_VALUES.values(), ids=BARE_VALUES)
def test_a_bare_value_that_may_be_no_id_gets_no_link(api):
    assert links(api) == {}


def test_a_parent_id_may_name_one_of_its_own_kind_though_the_api_has_parents():
    routes = ("/comments/{id} Comment", "/comments?parent_id [Comment]", "/parents/{id} Parent")
    school = document(*routes, "/fees [Fee]", Comment="id parent_id", Parent="id", Fee="id parent_id")
    assert links(school) == {"Fee.parent": "/parents/<parent_id>"}
