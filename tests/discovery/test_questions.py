"""The example of a search fits the task, and gives the right answer when it is run unchanged."""

import asyncio
from collections import Counter
from datetime import datetime
from decimal import Decimal
from typing import Literal

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from gqlmcp import Bridge
from gqlmcp.demo import app as demo
from tests.discovery.apis import STRING, discover, document, many, operations_in, record, ref, route

NUMBER = {"type": "integer"}
SHOP = Bridge(demo, allow_mutation=True)


@pytest.fixture(scope="module")
def invoices():
    """Over plain HTTP, each with its customer's country."""
    with TestClient(demo) as http:
        pages = (http.get("/invoices", params={"page": page, "size": 100}).json() for page in range(1, 34))
        found = [invoice for page in pages for invoice in page["items"]]
        ids = {invoice["customer_id"] for invoice in found}
        homes = {id: http.get(f"/customers/{id}").json()["address"] or {} for id in ids}
    return [
        {**one, "amount": Decimal(one["amount"]), "country": homes[one["customer_id"]].get("country")}
        for one in found
    ]


def example_for(task, bridge=SHOP):
    return bridge.discovery.search(task).splitlines()[-1]


async def rows_for(task, bridge=None):
    bridge = bridge or Bridge(demo)
    async with bridge:
        response = await bridge.execute(example_for(task, bridge))
    assert response.errors is None and "warnings" not in (response.extensions or {})
    found = response.data
    while isinstance(found, dict):
        *_, found = found.values()
    return found


async def test_a_count_covers_every_page(invoices):
    overdue = sum(one["status"] == "overdue" for one in invoices)
    assert await rows_for("How many invoices are overdue?") == [{"n": overdue}] and overdue > 100


async def test_conditions_of_several_kinds_are_combined(invoices):
    wanted = [
        one
        for one in invoices
        if one["status"] != "paid" and one["amount"] > 1500 and "2024" in one["issued_at"]
    ]
    assert await rows_for("count the invoices over 1,500 in 2024 that are not paid") == [{"n": len(wanted)}]


async def test_the_top_few_are_those_of_the_whole_list(invoices):
    rows = await rows_for("three largest invoices")
    assert [Decimal(row["amount"]) for row in rows] == sorted(one["amount"] for one in invoices)[:-4:-1]


async def test_a_duration_is_calculated_where_no_field_has_it(invoices):
    spans = (
        datetime.fromisoformat(one["paid_at"]) - datetime.fromisoformat(one["issued_at"])
        for one in invoices
        if one["paid_at"]
    )
    assert [row["seconds"] for row in await rows_for("the slowest invoice")] == [max(spans).total_seconds()]


async def test_a_total_is_grouped_through_a_link(invoices):
    totals = Counter()
    for one in invoices:
        totals[one["country"]] += one["amount"]
    rows = await rows_for("total invoice amount by country")
    assert {(row["customer"]["address"] or {}).get("country"): Decimal(row["sum"]) for row in rows} == totals


async def test_a_period_groups_by_time(invoices):
    months = Counter(one["issued_at"][:7] for one in invoices)
    assert await rows_for("invoices per month") == [
        {"month": key, "n": n} for key, n in sorted(months.items())
    ]


async def test_what_is_ranked_may_be_a_group(invoices):
    ((id, n),) = Counter(one["customer_id"] for one in invoices).most_common(1)
    first, *_ = await rows_for("Which customer has the most invoices?")
    assert (first["customer"]["id"], first["n"]) == (id, n)


@pytest.mark.parametrize(
    ("task", "part"),
    [
        ("total revenue by country", "{ customer { address { country } } n: __typename @count sum: "),
        ("units sold by product in invoices", "lines @flatten { product { id name } sum: quantity @sum }"),
        ("each country's largest order", '@slice(limit: 1, per: "customer.address.country")'),
        ("customers with more than ten orders", '@where(expr: "len(orders) > 10")'),
        ("customers with no orders", '@where(expr: "len(orders) == 0")'),
        ("orders that are late or over 500", """@where(expr: "status == 'late' or total > 500")"""),
        ("late or cancelled orders", '@where(field: "status", in: ["late", "cancelled"])'),
        ("orders over 100 and under 200", '@where(field: "total", gt: 100) @where(field: "total", lt: 200)'),
        ("the 3 newest customers", '@sort(by: "joined", desc: true) @slice(limit: 3)'),
        ("cheapest products", '@sort(by: "price") @slice(limit: 5)'),
        ('customers named "Alpine Club"', '@where(field: "name", eq: "Alpine Club")'),
        ("How many invoices are not in the status paid?", '@where(field: "status", ne: "paid")'),
        ("count invoices per status across all customers", "{ status n: __typename @count }"),
        ("In the shop, cancel every order that is late", "cancel_order(order_id: $order_id) @each"),
        ("late orders", "list_orders(status: late)"),
        ("invoices", "list_invoices { total items @slice(limit: 5) {"),
    ],
)
def test_the_example_fits_the_task(task, part):
    assert part in example_for(task)


async def previewed(task):
    async with Bridge(demo, allow_mutation=True) as bridge:
        example = example_for(task, bridge).replace("max: 20", "max: 500")
        response = await bridge.execute(example, dry_run=True)
    assert "_query" in example
    return (response.extensions or {}).get("writes", [])


async def test_a_change_to_many_rows_is_shown_as_steps(invoices):
    assert await previewed("Mark every overdue invoice as void") == [
        {"method": "PATCH", "path": f"/invoices/{one['id']}", "body": {"status": "void"}}
        for one in invoices
        if one["status"] == "overdue"
    ]
    assert "dry_run: true" in SHOP.discovery.search("Mark every overdue invoice as void")


async def test_a_thing_that_is_known_by_name_is_looked_up_first():
    (write,) = await previewed('Rename the customer called "Alpine Club" to Peak Club')
    assert write == {"method": "PATCH", "path": "/customers/1", "body": {"name": "Peak Club"}}


@pytest.mark.parametrize(
    "task",
    [
        "Mark all overdue invoices from France as void",
        "Mark all overdue invoices older than 30 days as void",
        "Mark the five oldest overdue invoices as void",
        "Mark all overdue invoices as void unless the customer is in France",
        "Mark overdue invoices as void, except number 12",
        "cancel all late orders of Ann",
        "cancel all orders shipped to France",
        "cancel all orders from yesterday or last week",
        "cancel those orders",
        "Archive all overdue invoices",
        'Rename the customer called "Alpine Club"',
        "cancel all orders that are late or over 500",
    ],
)
async def test_steps_that_hold_less_or_more_than_the_task_select_no_row(task):
    assert await previewed(task) == []


def test_no_other_write_stands_in_for_one_that_the_api_lacks():
    assert "@each" not in example_for("delete all void invoices")


JOBS = document(
    route(
        "POST /runs", "create_run", "runs", ref("Run"), summary="Start the longest run, five times in total"
    ),
    route("DELETE /runs/{id}", "delete_run", "runs", summary="Remove a run, however many it has"),
    route("POST /runs/filter", "read_runs", "runs", many(ref("Run")), body=record(name=STRING)),
    route("GET /runs/{id}", "get_run", "runs", ref("Run")),
    route("POST /alarms/{id}/snooze", "snooze", "alarms"),
    Run=record(id=STRING, status=STRING, duration=NUMBER),
)


@pytest.mark.parametrize("read", [[], ["POST */filter"]])
@pytest.mark.parametrize(
    "task",
    [
        "five longest runs",
        "how many runs",
        "total duration of runs by status",
        "Which runs failed?",
        "deleted runs",
        "run from yesterday",
        "new runs per status",
        "How many runs, in total, start each status? Leave out those with none.",
    ],
)
def test_a_question_never_leads_with_a_write(task, read):
    answer = discover(JOBS, read=read)[1].search(task)
    assert answer.startswith("type RunsQuery {") and "read_runs" in answer.splitlines()[-1]
    assert ("not marked --read" in answer) == (not read)


def test_a_noun_at_the_end_of_a_list_of_fields_is_no_order():
    answer = discover(JOBS, read=["POST */filter"])[1].search("list runs by status and start")
    assert "runs.delete_run" not in answer and "@each" not in answer


def test_a_relative_clause_does_not_turn_an_order_into_a_question():
    assert "@each" in example_for("Cancel every order that is late and which has no note")


def test_a_question_that_only_writes_match_gets_no_example():
    answer = discover(JOBS)[1].search("how many alarms")
    assert answer.startswith("# No read matches") and "mutation {" not in answer


@pytest.mark.parametrize("task", ["Delete the longest run", "Is there a way to delete a run?"])
def test_an_order_is_not_taken_for_a_question(task):
    assert operations_in(discover(JOBS)[1].search(task))[0] == "runs.delete_run"


@pytest.mark.parametrize("task", ["Purge runs over 500", "Kill longest run", "Purge runs from yesterday"])
def test_an_order_with_a_verb_that_the_api_lacks_still_finds_its_writes(task):
    assert "runs.delete_run" in operations_in(discover(JOBS)[1].search(task))


def test_a_list_of_lists_gets_no_aggregate():
    grid = document(route("GET /cells", "cells", "x", many(many(record(id=STRING)))))
    assert discover(grid)[1].search("how many cells").endswith("query { x { cells { id } } }")


def test_a_plural_alone_leads_with_the_list():
    assert operations_in(discover(JOBS, read=["POST */filter"])[1].search("runs"))[0] == "runs.read_runs"


def test_a_name_that_starts_with_its_path_gives_no_verb():
    machines = document(
        route("GET /virtual/machines", "virtual_machines_list", "vm", many(record(id=STRING, cpus=NUMBER))),
        route("POST /virtual/machines", "virtual_machines_create", "vm", body=record(cpus=NUMBER)),
    )
    answer = discover(machines)[1].search("Virtual machines with more than 8 cpus")
    assert answer.startswith("type VmQuery") and '@where(field: "cpus", gt: 8)' in answer


def test_a_route_that_counts_is_taken_only_where_the_question_has_no_condition():
    counted = {
        **JOBS,
        "paths": JOBS["paths"] | document(route("GET /runs/count", "count_runs", "runs", NUMBER))["paths"],
    }
    _, discovery = discover(counted, read=["POST */filter"])
    assert discovery.search("How many runs are there?").endswith("query { runs { count_runs } }")
    assert "'failed'" in discovery.search("How many failed runs are there?").splitlines()[-1]


def test_a_filter_that_may_have_a_hidden_default_is_opened_for_a_count():
    state = {"type": "string", "enum": ["open", "closed", "all"]}
    issues = route("GET /issues", "issues", "x", many(record(state=STRING)), query={"state": state})
    assert "issues(state: all)" in discover(document(issues))[1].search("count issues by state")


def test_a_status_in_plain_text_is_compared_in_any_case():
    answer = discover(JOBS, read=["POST */filter"])[1].search("count failed runs")
    assert """@where(expr: "lower(status) == 'failed'") { n: __typename @count }""" in answer


class Book(BaseModel):
    id: int
    genre: Literal["crime", "poetry"]


class Plain(BaseModel):
    data: list[Book]


class Counted(Plain):
    total_count: int


BOOKS = [Book(id=id, genre="crime" if id % 3 else "poetry") for id in range(120)]


async def test_rows_are_found_in_whichever_member_of_a_union_answers():
    app = FastAPI()

    @app.get("/books")
    def books(offset: int | None = None, limit: int = 50) -> Counted | Plain:
        rows = BOOKS[offset or 0 :][:limit]
        return Plain(data=rows) if offset is None else Counted(data=rows, total_count=len(BOOKS))

    assert len(await rows_for("books", Bridge(app))) == 5
    assert await rows_for("how many poetry books", Bridge(app)) == [{"n": 40}]


async def test_required_paging_arguments_do_not_pin_the_example_to_one_page():
    app = FastAPI()

    @app.get("/books")
    def books(offset: int, limit: int) -> list[Book]:
        return BOOKS[offset:][:limit]

    assert await rows_for("how many books", Bridge(app)) == [{"n": 120}]


def test_a_union_member_is_taken_only_if_the_task_names_it():
    pets = document(
        route("GET /pets", "pets", "pets", many({"oneOf": [ref("Cat"), ref("Dog")]})),
        Cat=record("kind", kind={"const": "cat"}, name=STRING, lives=STRING),
        Dog=record("kind", kind={"const": "dog"}, name=STRING, bark=STRING),
    )
    _, discovery = discover(pets)
    assert "... on" not in discovery.search("pets").splitlines()[-1]
    assert "... on Dog {" in discovery.search("pets that are dogs").splitlines()[-1]


def test_a_paged_route_shows_its_total_its_limit_and_its_ordering_before_look_alike_filters():
    tests = ("", "__n", "__ic", "__nic", "__ie", "__isw", "__iew", "__empty", "__regex")
    filters = {
        f"{name}{test}": STRING
        for name in ("device_name", "device_role", *"abcdefghijklmnopqrstuvwxyz")
        for test in tests
    }
    page = record(count=NUMBER, next=STRING, results=many(record(id=NUMBER, name=STRING)))
    query = {**filters, "limit": NUMBER, "offset": NUMBER, "ordering": STRING}
    lists = (route(f"GET /devices{n}", f"devices_{n}", "net", page, query=query) for n in ("", *range(12)))
    answer = discover(document(*lists))[1].search("devices by device name and role")
    signatures = [line for line in answer.splitlines() if line.startswith("  devices_")]
    assert answer.count("paged, total in `count`") == len(signatures) > 10
    assert "limit: BigInt, offset: BigInt, ordering: String" in signatures[0]
    assert all("limit:" in line and "ordering:" in line for line in signatures if "__" in line)
    assert "limit:" not in answer.splitlines()[-1].replace("@slice(limit:", "")


PIECES = [
    *("how many", "more than ten", "over 5", "under 0.5", "in 2024", "last week", "with the", "sorted by"),
    *('named "a\\b"', "'é'", "tagged x"),
    *"""total average top five 10 0 largest latest longest cheapest most by per each all not month invoices
    orders customers products lines amount quantity status country city customer product name newsletter paid
    late void cancel mark as rename units categories , and or without to""".split(),  # noqa: SIM905
]
FEW_CALLS = Bridge(demo, allow_mutation=True, max_calls=3)


@settings(derandomize=True, max_examples=250, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map(" ".join))
def test_the_example_for_any_task_is_accepted(task):
    example = example_for(task, FEW_CALLS)
    if not example.startswith("#"):
        response = asyncio.run(FEW_CALLS.execute(example, dry_run=example.startswith("mutation")))
        assert "data" in response, response.errors
        faults = [one for one in response.errors or () if one["extensions"]["code"] == "INVALID_ARGUMENT"]
        # A made-up name finds no row.
        assert all("No row matched" in fault["message"] for fault in faults)
