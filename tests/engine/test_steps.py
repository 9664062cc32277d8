"""Documents that read, and then write from the result."""

import asyncio
import logging

import pytest
from fastapi import HTTPException
from hypothesis import given, settings
from hypothesis import strategies as st

from gqlmcp import Bridge
from tests.engine.ledger import make_ledger
from tests.engine.library import codes, message

LATE = list(range(3, 251, 3))
ARCHIVE = 'update_order(order_id: $id, body: {status: "archived"})'


def reading(rows='@where(field: "status", eq: "late") { id @export(as: "id") }', arguments=""):
    return f"_query {{ orders {{ list_orders{arguments} {{ items {rows} }} }} }}"


def steps(write=f"{ARCHIVE} @each(in: $id, max: 100) {{ id }}", read=None, declared=""):
    return f"mutation{declared} {{ {read or reading()} orders {{ {write} }} }}"


def account(response, field="update_order"):
    return response.extensions["each"][f"orders.{field}"]


@pytest.fixture
def app():
    return make_ledger()


async def test_a_write_runs_for_every_matching_row_of_every_page(bridge, app):
    response = await bridge.execute(steps(f"{ARCHIVE} @each(in: $id, max: 83) {{ _each status }}"))
    assert response.errors is None and account(response) == {"done": 83, "failed": 0, "not_run": 0}
    assert response.data["orders"]["update_order"] == [{"_each": n, "status": "archived"} for n in LATE]
    assert [n for n, order in app.state.orders.items() if order.status == "archived"] == LATE


@pytest.mark.parametrize("declared", ["", "($id: Int!)", "($id: [Int!]!)"])
async def test_a_list_for_each_may_be_undeclared_or_declared_as_its_item(bridge, app, declared):
    document = f"mutation{declared} {{ orders {{ delete_order(order_id: $id) @each(in: $id, max: 2) }} }}"
    refused = await bridge.execute(document, {"id": [4, "five"]})
    assert "five" in message(refused) and not app.state.writes
    response = await bridge.execute(document, {"id": [4, 5]})
    assert response.errors is None and app.state.writes == [("delete", 4), ("delete", 5)]


async def test_each_write_may_take_a_text_that_is_made_from_its_row(bridge, app):
    made = """id @export(as: "id") note: id @calc(expr: "status + ' ' + id") @export(as: "note")"""
    write = "update_order(order_id: $id, body: {note: $note}) @each(in: $id, max: 2) { id }"
    response = await bridge.execute(steps(write, reading(f'@where(field: "id", in: [3, 6]) {{ {made} }}')))
    assert response.errors is None and [app.state.orders[id].note for id in (3, 6)] == ["late 3", "late 6"]


async def test_all_pages_are_read_before_a_write_moves_the_offsets(bridge, app):
    read = reading('{ id @export(as: "id") }', '(status: "late")')
    response = await bridge.execute(steps("delete_order(order_id: $id) @each(in: $id, max: 99)", read))
    assert response.errors is None and app.state.writes == [("delete", n) for n in LATE]


async def test_a_new_id_is_used_twice_and_read_back_in_the_written_order(bridge):
    response = await bridge.execute(
        """mutation {
          orders { create_order(body: {customer_id: 2}) { id @export(as: "id") } }
          _query { orders { before: get_order(order_id: $id) { total note } } }
          orders { a: update_order(order_id: $id, body: {total: $id}) { id }
                   b: update_order(order_id: $id, body: {note: "x"}) { id } }
          _query { orders { after: get_order(order_id: $id) { total note } } }
        }"""
    )
    assert response.errors is None
    assert response.data["_query"]["orders"] == {
        "before": {"total": 0, "note": None},
        "after": {"total": 251, "note": "x"},
    }


async def test_exports_from_the_same_rows_stand_for_the_same_item(bridge, app):
    rows = (
        '@slice(limit: 3) { id @export(as: "id") more: total @calc(expr: "total + 1") @export(as: "total") }'
    )
    write = "update_order(order_id: $id, body: {total: $total}) @each(in: $id, max: 3) { total }"
    response = await bridge.execute(steps(write, reading(rows)))
    assert response.data["orders"]["update_order"] == [{"total": 8}, {"total": 15}, {"total": 22}]


async def test_an_export_from_a_parent_row_goes_with_each_of_its_items(bridge, app):
    read = """_query { customers { list_customers @slice(limit: 2) {
        name @export(as: "name") orders { items @slice(limit: 2) { id @export(as: "id") } } } } }"""
    write = "update_order(order_id: $id, body: {note: $name}) @each(in: $id, max: 4) { id note }"
    rows = (await bridge.execute(steps(write, read))).data["orders"]["update_order"]
    assert [(row["id"], row["note"]) for row in rows] == [(4, "c1"), (8, "c1"), (1, "c2"), (5, "c2")]


@pytest.mark.parametrize("declared", ["", "($id: Int!)", "($id: [Int])"])
async def test_one_row_will_do_for_one_value_and_a_declaration_does_no_harm(bridge, app, declared):
    read = reading('@where(field: "id", eq: 200) { id @export(as: "id") }')
    response = await bridge.execute(steps(f"{ARCHIVE} {{ id }}", read, declared))
    assert response.errors is None and app.state.writes == [("update", 200)]


async def test_a_list_argument_takes_every_row(bridge, app):
    assert (await bridge.execute(steps("ship(body: {ids: $id})"))).data["orders"] == {"ship": 83}
    assert app.state.writes == [("ship", LATE)]


async def test_a_sent_list_is_taken_item_by_item(bridge, app):
    document = """mutation($new: [NewOrderInput!]!) {
        orders { create_order(body: $new) @each(in: $new, max: 5) { _each id @export(as: "id") }
                 ship(body: {ids: $id}) } }"""
    new = [{"customer_id": 1}, {"customer_id": 4, "total": 9}]
    response = await bridge.execute(document, {"new": new})
    assert [row["_each"] for row in response.data["orders"]["create_order"]] == new
    assert app.state.writes == [("create", 1), ("create", 4), ("ship", [251, 252])]


async def test_no_item_is_no_write_and_no_error(bridge, app):
    response = await bridge.execute(
        steps(read=reading('@where(field: "id", lt: 0) { id @export(as: "id") }'))
    )
    assert response.errors is None and response.data["orders"] == {"update_order": []}
    assert account(response) == {"done": 0, "failed": 0, "not_run": 0}


FIRST = "first: create_order(body: {customer_id: 1}) { id }"
NONE = reading('@where(field: "id", lt: 0) { id @export(as: "id") }')
BY_STATUS = reading('@where(field: "status", eq: $status) { id @export(as: "id") }')
TWO = reading('@slice(limit: 2) { id @export(as: "id") }')
COPY = """create_order(body: {customer_id: $id}) @each(in: $id, max: 9) { id @export(as: "new") }
    update_order(order_id: $new, body: {total: $id}) @each(in: $new, max: 5) { id total }"""
EACH = f"{FIRST} {ARCHIVE} @each(in: $id, max: 300) {{ id }}"


@pytest.mark.parametrize(
    ("document", "variables", "words"),
    [
        (steps(f"{FIRST} {ARCHIVE} @each(in: $id, max: 82) {{ id }}"), {}, "83 items, and `max` is 82"),
        (steps(f"{FIRST} {ARCHIVE} @each(in: $id) {{ id }}"), {}, "max: 100"),
        (steps(f"{FIRST} {ARCHIVE} @each(in: $id, max: $n) {{ id }}", None, "($n: Int)"), {}, "unset"),
        (steps(f"{FIRST} {ARCHIVE} {{ id }}"), {}, "@each(in: $id"),
        (steps(f"{FIRST} {ARCHIVE} {{ id }}", NONE), {}, "No row matched"),
        (steps(f"{FIRST} purge(ids: $id)", NONE), {}, "$id is empty"),
        (steps(EACH.replace("$id", "$ids")), {}, "$ids is not set"),
        (steps(f"{FIRST} delete_order(order_id: $ids)"), {}, '@export(as: "ids")'),
        (f"mutation {{ orders {{ {EACH} }} {reading()} }}", {}, "used before it is set"),
        (steps(EACH, reading('{ status @export(as: "id") }')), {}, "a String"),
        (steps(EACH, reading('{ id @export(as: "id") total @export(as: "id") }')), {}, "exported twice"),
        (steps(EACH, reading('{ id @export(as: "$id") }')), {}, "with no `$`"),
        (steps(EACH, reading('{ id @calc(expr: "null") @export(as: "id") }')), {}, "is null"),
        (steps(EACH), {"id": [1]}, "both sent and exported"),
        (steps(EACH, BY_STATUS, "($status: String)"), {}, "$status is unset"),
        (steps(EACH, reading(arguments="(status: $s)"), "($s: String)"), {"s": None}, "$s is null"),
        (steps(EACH, reading(arguments="(status: $s)"), "($s: String)"), {"s": ""}, "$s is empty"),
        (steps(EACH, reading(arguments="(limit: 10)")), {}, "paging argument"),
        (steps(EACH, reading(arguments="(limit: 999)")), {}, "less than or equal to 50"),
        (steps(f"{FIRST} delete_order(order_id: 1) @each(in: $id, max: 99)"), {}, "do not use $id"),
        (steps(f"{FIRST} delete_order(order_id: $id) @each(in: [1], max: 99)"), {}, "takes a variable"),
        (steps(f"{FIRST} {ARCHIVE} @each(in: $id, max: $id) {{ id }}"), {}, "takes no exported value"),
        (steps("create_order(body: {customer_id: 1}) { _each }"), {}, "has that directive"),
        (steps(f"{FIRST} list_orders {{ total }}"), {}, "mutation { _query { orders { list_orders"),
        (steps(EACH, " ", "($id: [Int!])"), {}, "needs a list, and $id is null"),
        (steps(EACH, " ", "($id: JSON)"), {"id": [1, "x"]}, "Item 1 of $id"),
        (steps(f"{ARCHIVE} {{ id }}", " ", "($id: [Int!]!)"), {"id": [1]}, "@each(in: $id"),
        (steps(f"{ARCHIVE} {{ id }}", " ", "($id: Int!)"), {"id": [1]}, "@each(in: $id"),
        (steps("delete_order(order_id: [1, 2])", " "), {}, "with @each"),
        (steps("delete_order(order_id: $one) @each(in: $id, max: 9)"), {}, "write $id itself"),
        (steps("delete_order(order_id: $id) @each(in: $id, max: 9) { _each }"), {}, "order of its items"),
        (steps(COPY.replace("max: 5", "max: 1"), TWO), {}, "$new has 2 items, and `max` is 1"),
        (steps(EACH), {"dry_run": True}, "dry_run is no variable"),
        (
            steps(f"{FIRST} put_label(name: $n, body: {{}}) @each(in: $n, max: 9)", " ", "($n: [String!]!)"),
            {"n": ["fine", "../orders/1"]},
            "Item 1 of $n",
        ),
    ],
)
async def test_what_can_be_checked_is_checked_before_the_first_write(bridge, app, document, variables, words):
    response = await bridge.execute(document, variables)
    assert words in " ".join(error["message"] for error in response.errors)
    assert app.state.writes == []


@pytest.mark.parametrize("max_calls", [3, 80])
async def test_no_write_starts_unless_the_budget_covers_all_pages_and_writes(app, max_calls):
    async with Bridge(app, allow_mutation=True, max_calls=max_calls) as bridge:
        response = await bridge.execute(steps())
    assert "--max-calls" in message(response) and app.state.writes == []


async def test_links_in_the_answers_cannot_use_up_the_calls_of_later_writes(app):
    write = f"{ARCHIVE} @each(in: $id, max: 100) {{ customer {{ name }} }}"
    async with Bridge(app, allow_mutation=True, max_calls=100) as bridge:
        response = await bridge.execute(steps(write))
    assert account(response)["done"] == 83 and set(codes(response)) == {"LIMIT_EXCEEDED"}


async def test_a_dry_run_lists_the_writes_that_a_real_run_then_sends(bridge, app):
    response = await bridge.execute(steps(), dry_run=True)
    assert response.errors is None and app.state.writes == []
    assert response.extensions["writes"] == [
        {"method": "PATCH", "path": f"/orders/{n}", "body": {"status": "archived"}} for n in LATE
    ]


async def test_a_dry_run_shows_a_placeholder_for_what_a_write_would_make(bridge, app):
    document = """mutation { orders {
        create_order(body: {customer_id: 2}) { id @export(as: "id") }
        update_order(order_id: $id, body: {total: $id}) { id } }
      _query { orders { get_order(order_id: $id) { id } } } }"""
    response = await bridge.execute(document, dry_run=True)
    assert response.errors is None and app.state.writes == app.state.reads == []
    assert response.extensions["writes"] == [
        {"method": "POST", "path": "/orders", "body": {"customer_id": 2}},
        {"method": "PATCH", "path": "/orders/<$id>", "body": {"total": "<$id>"}},
    ]


async def test_a_dry_run_goes_on_past_a_read_that_only_its_writes_would_let_succeed(bridge):
    response = await bridge.execute(
        f"""mutation {{ orders {{ {FIRST} }} _query {{ orders {{ get_order(order_id: 251) {{
            id @export(as: "id") }} }} }} orders {{ delete_order(order_id: $id) }} }}""",
        dry_run=True,
    )
    assert [write["path"] for write in response.extensions["writes"]] == ["/orders", "/orders/<$id>"]
    assert "without the writes before it" in response.extensions["warnings"][0]["message"]


async def test_what_each_write_makes_goes_with_its_item(bridge):
    preview = await bridge.execute(steps(COPY, TWO), dry_run=True)
    assert [(write["path"], write["body"]) for write in preview.extensions["writes"][2:]] == [
        ("/orders/<$new[0]>", {"total": 1}),
        ("/orders/<$new[1]>", {"total": 2}),
    ]
    response = await bridge.execute(steps(COPY, TWO))
    assert response.data["orders"]["update_order"] == [{"id": 251, "total": 1}, {"id": 252, "total": 2}]


JOIN = """{{ orders {{ list_orders {{ items @slice(limit: 6) {{ customer_id @export(as: "id") }} }} }}
    customers {{ get_customer(customer_id: $id) @each(in: $id) {} }} }}"""


@pytest.mark.parametrize(
    ("selection", "rows"),
    [
        ("{ _each name }", [{"_each": n, "name": f"c{n}"} for n in (2, 3, 4, 1, 2, 3)]),
        ("{ country n: id @count }", [{"country": "FR", "n": 3}, {"country": "DE", "n": 3}]),
        ('@sort(by: "_each") @slice(limit: 2) { _each }', [{"_each": 1}, {"_each": 2}]),
    ],
)
async def test_a_query_joins_routes_and_asks_once_for_each_distinct_item(bridge, app, selection, rows):
    response = await bridge.execute(JOIN.format(selection))
    assert response.errors is None and response.data["customers"]["get_customer"] == rows
    assert sorted(app.state.reads[1:]) == [1, 2, 3, 4]


async def test_each_read_has_its_own_pages_and_its_own_error(bridge):
    document = """query($id: [Int!]!) { customers {
        orders_of(customer_id: $id) @each(in: $id) { items { _each n: id @count } }
        get_customer(customer_id: $id) @each(in: $id) { name } } }"""
    response = await bridge.execute(document, {"id": [2, 99]})
    assert response.data["customers"] == {
        "orders_of": [{"items": [{"_each": 2, "n": 63}]}, {"items": []}],
        "get_customer": [{"name": "c2"}, None],
    }
    assert [error["path"] for error in response.errors] == [["customers", "get_customer", 1]]


async def test_an_export_feeds_a_later_filter(bridge):
    response = await bridge.execute(
        """{ customers { list_customers @where(field: "country", eq: "FR") { id @export(as: "french") } }
          orders { list_orders { items @where(field: "customer_id", in: $french) { n: id @count } } } }"""
    )
    assert response.data["orders"]["list_orders"]["items"] == [{"n": 125}]


async def test_reads_of_each_run_together():
    app, arrived, everyone = make_ledger(), [], asyncio.Event()

    @app.get("/meet/{n}", tags=["orders"])
    async def meet(n: int) -> int:
        arrived.append(n)
        if len(arrived) == 5:
            everyone.set()
        await everyone.wait()
        return n

    async with Bridge(app, request_timeout=5) as bridge:
        document = "query($n: [Int!]!) { orders { meet(n: $n) @each(in: $n) } }"
        response = await bridge.execute(document, {"n": [5, 4, 3, 2, 1]})
    assert response == {"data": {"orders": {"meet": [5, 4, 3, 2, 1]}}}


class _Lines(logging.Handler):
    def __init__(self):
        super().__init__()
        self.writes = asyncio.get_running_loop().create_future()

    def emit(self, record):
        self.writes.set_result(record.fields["writes"])


async def _broken_off(items, at, how):
    """The response or None, the log's account, and the items that the app saw."""
    app, logger, lines = make_ledger(10), logging.getLogger("gqlmcp.request"), _Lines()
    release = asyncio.Event()

    async def before_write(entry):
        if len(app.state.writes) == at + 1:
            if how == "fails":
                raise HTTPException(409, "Locked")
            if how == "cancelled":
                running.cancel()
            await (release.wait() if how == "times out" else asyncio.sleep(0.001))

    app.state.before_write = before_write
    document = f"mutation($id: [Int!]!) {{ orders {{ {ARCHIVE} @each(in: $id, max: 9) {{ id }} {FIRST} }} }}"
    logger.addHandler(lines)
    try:
        async with Bridge(
            app, allow_mutation=True, request_timeout=0.3 if how == "times out" else 30
        ) as bridge:
            running = asyncio.create_task(bridge.execute(document, {"id": items}))
            await asyncio.wait([running])
            logged = await lines.writes
            release.set()
    finally:
        logger.removeHandler(lines)
    return None if running.cancelled() else running.result(), logged, [entry[1] for entry in app.state.writes]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(1, 10), min_size=1, max_size=8),
    st.integers(0, 7),
    st.sampled_from(["fails", "cancelled", "fails", "cancelled", "times out"]),
)
def test_wherever_a_run_breaks_off_the_account_matches_what_the_app_saw(items, at, how):
    at %= len(items)
    logging.getLogger("gqlmcp.request").setLevel(logging.INFO)
    try:
        response, logged, seen = asyncio.run(_broken_off(items, at, how))
    finally:
        logging.getLogger("gqlmcp.request").setLevel(logging.NOTSET)
    rest = items[at + 1 :]
    assert seen == items[: at + 1]
    assert logged.keys() == {"orders.update_order"}
    assert f"first {at + (how == 'cancelled')} of {len(items)} done" in logged["orders.update_order"]
    assert (f"last {len(rest)} not run" in logged["orders.update_order"]) == bool(rest)
    if how != "cancelled":
        told = account(response)
        assert (told["done"], told["failed"], told["not_run"]) == (at, 1, len(rest))
        assert (told["failed_item"], told.get("not_run_items", [])) == (items[at], rest)
        assert codes(response) == ["HTTP_409" if how == "fails" else "OUTCOME_UNKNOWN", "NOT_RUN"]
        assert response.errors[0]["path"] == ["orders", "update_order", at]
