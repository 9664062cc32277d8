"""Aggregates, expressions and paths through links."""

import json
from typing import Literal

import pytest
from fastapi import FastAPI, Response

from gqlmcp import Bridge
from gqlmcp.upstream import caller_with
from tests.engine.library import codes, message
from tests.engine.shop import CUSTOMERS, ORDERS, Customer, Order, answer, ask, make_shop, order

both = pytest.mark.parametrize("route", ["orders", "untyped"])


@pytest.fixture
def app():
    return make_shop()


def warnings(response):
    return " ".join(warning["message"] for warning in response["extensions"]["warnings"])


@both
@pytest.mark.parametrize(
    ("items", "rows"),
    [
        ("{ n: id @count priced: total @count sum: total @sum }", [{"n": 4, "priced": 3, "sum": "750.30"}]),
        ("{ n: __typename @count buyers: customer_id @count(distinct: true) }", [{"n": 4, "buyers": 3}]),
        ("{ weight @sum mean: weight @avg }", [{"weight": 0.3, "mean": 0.15}]),
        ("{ low: total @min high: total @max }", [{"low": "50.00", "high": "600.20"}]),
        ("{ last: placed @max }", [{"last": "2026-03-01T00:30:00+01:00"}]),
        (
            '@where(field: "id", gt: 9) { n: id @count sum: total @sum top: total @max mean: id @avg }',
            [{"n": 0, "sum": 0, "top": None, "mean": None}],
        ),
        ('@where(field: "id", gt: 9) { status n: id @count }', []),
        (
            '@sort(by: "month") { month: placed @calc(expr: "month(placed)") n: id @count }',
            [{"month": "2026-01", "n": 1}, {"month": "2026-02", "n": 3}],
        ),
        (
            '@sort(by: "took", desc: true) @slice(limit: 2) { id took: id @calc(expr: "shipped - placed") }',
            [{"id": 2, "took": 172800}, {"id": 1, "took": 3600}],
        ),
        (
            '@sort(by: "sold", desc: true) @slice(limit: 1) { lines @flatten { sku sold: qty @sum } }',
            [{"sku": "peg", "sold": 27}],
        ),
        (
            '@where(field: "sku", eq: "tent") '
            '{ lines @flatten { sku gross: qty @calc(expr: "qty * price") @sum } }',
            [{"sku": "tent", "gross": "690.10"}],
        ),
        (
            '@where(field: "lines.qty", gt: 6) { id lines @flatten { sku } }',
            [{"id": 1, "sku": "peg"}, {"id": 3, "sku": "peg"}],
        ),
        ("{ tags @flatten n: id @count }", [{"tags": "gift", "n": 2}, {"tags": "rush", "n": 1}]),
        ('@where(field: "n", gt: 1) { customer_id n: id @count }', [{"customer_id": 1, "n": 2}]),
        (
            '@where(expr: "each > 100") '
            '{ status n: id @count sum: total @sum each: id @calc(expr: "sum / n") }',
            [{"status": "open", "n": 2, "sum": "600.20", "each": "300.10"}],
        ),
        (
            "@slice(limit: 2) { id lines { qty @sum } }",
            [{"id": 1, "lines": [{"qty": 21}]}, {"id": 2, "lines": [{"qty": 6}]}],
        ),
        ("""{ meta { cpu: usage @calc(expr: "usage['cpu.total']") @sum } }""", [{"meta": {"cpu": 3.5}}]),
        ("""{ cpu: id @calc(expr: "meta.usage['cpu.total']") @sum }""", [{"cpu": 3.5}]),
        (
            "@slice(limit: 2) { meta { fees { n @sum } } }",
            [{"meta": {"fees": [{"n": 3}]}}, {"meta": {"fees": [{"n": 4}]}}],
        ),
        ("{ meta { fees @flatten { n @sum } } }", [{"meta": {"n": 7}}]),
        (
            '@sort(by: "price") @slice(offset: 1, limit: 2) { id price: id @calc(expr: "sum(lines.price)") }',
            [{"id": 3, "price": "0.50"}, {"id": 1, "price": "90.60"}],
        ),
        (
            """@slice(offset: 2) { name: id @calc(expr: "size + '-' + id") }""",
            [{"name": "1Gi-3"}, {"name": None}],
        ),
        (
            """@slice(offset: 1, limit: 2) { all: id @calc(expr: "tags + ['new'] + lines.sku") }""",
            [{"all": ["gift", "new", "tent"]}, {"all": ["new", "peg"]}],
        ),
        (
            """@slice(offset: 2) { name: id @calc(expr: "('1' if size else '2') + lower(size or '')") }""",
            [{"name": "11gi"}, {"name": "2"}],
        ),
        ('{ share: id @calc(expr: "100 if tags else 0") @avg }', [{"share": 50}]),
        ("""{ n: id @calc(expr: "abs(size) if size == '1' else 1") @sum }""", [{"n": 4}]),
        ("{ late: id @calc(expr: \"status == 'late'\") @sum }", [{"late": 2}]),
    ],
)
async def test_one_query_answers_the_question(bridge, route, items, rows):
    assert await answer(bridge, items, route) == rows


@both
@pytest.mark.parametrize(
    ("directives", "ids"),
    [
        ("""@where(expr: "status == 'late' or total > 500")""", [1, 2, 3]),
        ("""@where(expr: "not (50 < total <= 600.2) and total != null")""", [3]),
        ("""@where(expr: "'gift' in tags and id not in [1, 9]")""", [2]),
        ("""@where(expr: "'tent' in lines.sku and len(lines) == 1")""", [2]),
        ("""@where(expr: "shipped is null and year(placed) == 2026")""", [3, 4]),
        ("""@where(expr: "day(shipped) > day(placed) and hour(placed) == '2026-01-31T23'")""", [1]),
        ("""@where(expr: "round(abs(0 - total) / 3, 1) == 33.4")""", [1]),
        ("""@where(expr: "(weight or 5) * 3 > 0.3")""", [2, 3, 4]),
        ("""@where(expr: "total / (id - 1) == null")""", [1, 4]),
        ("""@where(expr: "size.endswith('Gi') and not startswith(size, '2')")""", [3]),
        ("""@where(expr: "size.lower().startswith(('900m', '2g'))")""", [1, 2]),
        ("""@where(expr: "lines and not meta")""", [3]),
        ("""@where(expr: "sum(lines.qty) in [0, 21]")""", [1, 4]),
        ("""@where(expr: "max(lines.price) > 95 or min(lines.qty) == 7")""", [2, 3]),
        ("""@where(expr: "(total if status == 'late' else 60 if tags else null) > 55")""", [1, 2]),
        ('@where(field: "lines.qty", gt: 5, lt: 10)', [2, 3]),
        ('@where(field: "tags", ne: "rush")', [2, 3, 4]),
        ('@where(field: "placed", eq: "2026-01-31")', [1]),
        ('@where(field: "placed", in: ["2026-02-15", "2026-02-28"])', [3, 4]),
        ('@where(field: "placed", lte: "2026-02-15")', [1, 2, 3]),
        ('@where(field: "placed", gt: "2026-02-15")', [4]),
        ("""@where(expr: "placed <= '2026-01-31'")""", [1]),
        *(
            (f'@where(field: "meta.usage{key}", gt: 1.7)', [2])
            for key in (".[cpu.total]", "[cpu.total]", "['cpu.total']", r"[\"cpu.total\"]")
        ),
        ('@where(field: "meta.box", eq: {h: 2.0, w: 1})', [1]),
        ('@sort(by: "status") @sort(by: "total", desc: true)', [1, 3, 2, 4]),
        ('@sort(by: "total") @slice(per: "status", limit: 1)', [3, 2]),
    ],
)
async def test_rows_are_chosen_by_value(bridge, route, directives, ids):
    assert await answer(bridge, f"{directives} {{ id }}", route) == [{"id": id} for id in ids]


@pytest.mark.parametrize(
    ("items", "rows"),
    [
        (
            '@sort(by: "revenue", desc: true) { customer { country } orders: id @count revenue: total @sum }',
            [
                {"customer": {"country": "FR"}, "orders": 1, "revenue": "600.20"},
                {"customer": {"country": "DE"}, "orders": 3, "revenue": "150.10"},
            ],
        ),
        (
            '@sort(by: "customer.country") { customer { country oldest: age @max } }',
            [{"customer": {"country": "DE", "oldest": 41}}, {"customer": {"country": "FR", "oldest": 50}}],
        ),
        (
            '@sort(by: "total", desc: true) @slice(per: "customer.country", limit: 1) { id }',
            [{"id": 2}, {"id": 1}],
        ),
        (
            """@where(expr: "lower(customer.name) == 'çelik'") { customer { age } }""",
            [{"customer": {"age": 41}}],
        ),
    ],
)
async def test_paths_and_groups_cross_links_and_call_each_once(bridge, calls, items, rows):
    assert await answer(bridge, items) == rows
    assert sorted(calls, key=str) == [1, 2, 3, "orders"]


@pytest.mark.parametrize(
    ("customers", "names"),
    [
        ('@where(expr: "len(orders) > 1") { name }', ["Ada"]),
        ('@where(expr: "len(orders) == 0") { name }', ["Di"]),
        ('@where(field: "orders.total", gt: 500) { name }', ["Bo"]),
        ('@where(expr: "len(late) > 0") { name late: orders(status: "late") { id } }', ["Ada", "ÇELIK"]),
        ('@where(field: "orders.n", eq: 0) { name orders { n: id @count } }', ["Di"]),
        (
            '@where(expr: "all.sum * 2 > 200") @sort(by: "all.sum") { name all: orders { sum: total @sum } }',
            ["Ada", "Bo"],
        ),
        ('@sort(by: "top") { name orders @flatten { top: total @max } }', ["ÇELIK", "Ada", "Bo"]),
    ],
)
async def test_a_reverse_link_can_be_counted_and_filtered(bridge, customers, names):
    response = await bridge.execute(f"{{ shop {{ customers {customers} }} }}")
    assert [row["name"] for row in response.data["shop"]["customers"]] == names and not response.errors


async def test_a_tool_takes_the_same_language(bridge):
    operation = next(one for one in bridge.api.routes if one.name == "customers")
    fields = '@sort(by: "n", desc: true) @slice(limit: 1) country n: id @count'
    outcome = await bridge.engine.call(operation, {}, fields, caller_with({}))
    assert outcome.decoded()["data"] == [{"country": "DE", "n": 2}]


@pytest.mark.parametrize(
    ("items", "rows"),
    [
        ('@where(field: "customer.country", eq: "FR") { id }', [{"id": 2}]),
        ('@where(field: "customer.country", eq: null) @slice(limit: 5) { id }', []),
        (
            "{ customer { country } n: id @count }",
            [{"customer": {"country": "DE"}, "n": 3}, {"customer": {"country": "FR"}, "n": 1}],
        ),
    ],
)
async def test_a_row_whose_link_failed_makes_the_result_incomplete(bridge, app, items, rows):
    app.state.orders = [*ORDERS, order(5, 99, "open", "1", "2026-01-01T00:00:00Z")]
    found, response = await ask(bridge, items)
    assert found == rows and codes(response) == ["INCOMPLETE"] and "404" in message(response)
    assert response.errors[0]["path"] == ["shop", "orders", "items"] and not response.extensions


async def test_a_failed_link_does_not_split_groups_of_equal_decimals(bridge, app):
    rows = [(1, "10"), (1, "10.0"), (99, "10")]
    app.state.orders = [order(n, who, "open", total, "2026-01-01") for n, (who, total) in enumerate(rows)]
    found, _ = await ask(bridge, '{ size @calc(expr: "total * customer.id") n: id @count }')
    assert found == [{"size": "10", "n": 2}]


async def test_a_date_without_hyphens_is_its_whole_day(bridge):
    assert await answer(bridge, '@where(field: "placed", lte: "20260131") { id }') == [{"id": 1}]


async def test_an_aggregate_is_null_where_the_calls_ran_out(app):
    rows, response = await ask(Bridge(app, max_calls=3), "{ customer { country } n: id @count }")
    assert rows is None and codes(response) == ["INCOMPLETE"] and "--max-calls" in message(response)


@pytest.mark.parametrize(
    ("items", "said"),
    [
        ("""@where(expr: "status = 'late'") { id }""", "character 8, `= 'late'`. Write `==`"),
        ("""@where(expr: "id > 1 && id < 3") { id }""", "Write `and`"),
        (
            """@where(expr: "id > 1 and totl > 3") { id }""",
            "character 12, `totl > 3`. Order has no field 'totl'. Did",
        ),
        ("""@where(expr: "(id > 1") { id }""", "at its end"),
        ("""@where(expr: "status == 'Late'") { id }""", "open, late, archived"),
        ("""@where(expr: "lines.qty > 5 and lines.qty < 9") { id }""", "is a list"),
        ("""@where(expr: "placed + 5 > shipped") { id }""", "only be subtracted"),
        ("""@where(expr: "placed > total") { id }""", "like with like"),
        ("""@where(expr: "sum(total) > 5") { id }""", "`n: field @sum`"),
        ("""@where(expr: "size.upper() == 'A'") { id }""", "function goes first"),
        ("""@where(expr: "size.lower().endswith('Gi')") { id }""", "no capital letters"),
        ("""@where(expr: "size.startswith(9)") { id }""", "in quotes"),
        ("""@where(expr: "id.startswith('9')") { id }""", "takes text"),
        ("""@where(expr: "tags.startswith('g')") { id }""", "is a list"),
        ("""@where(expr: "sum(lines) > 5") { id }""", "a number is needed"),
        ("""@where(expr: "max(id, 3) > 5") { id }""", "one list"),
        ("""{ id @calc(expr: "tags + 'new'") }""", "a list to a list"),
        ("""{ id @calc(expr: "['new'] + size") }""", "a list to a list"),
        ("""{ id @calc(expr: "size + size + '-x'") }""", "`a + '' + b`"),
        ("""{ id @calc(expr: "total + '5'") }""", "leave out the quotes"),
        ('@where(field: "meta.usage[cpu.total][0]", eq: 1) { id }', "takes no index"),
        ("""@where(expr: "any(tags)") { id }""", "any item may meet"),
        ("""@where(expr: "1 if id > 2") { id }""", "at its end"),
        ("""@where(expr: "__import__('os')") { id }""", "no function"),
        ("""@where(expr: "id > $least") { id }""", "no variable"),
        (f"""@where(expr: "{"(" * 500}1{")" * 500}") {{ id }}""", "nests deeper"),
        (f"""@where(expr: "{"id+" * 500}1") {{ id }}""", "over 100"),
        ('@where(field: "status", gt: 5) { id }', "is no"),
        ('@where(field: "placed", eq: "2026-W05") { id }', "Give a DateTime"),
        ('@sort(by: "total") { status n: id @count }', "The rows are grouped"),
        ("{ placed @sum }", "needs numbers"),
        ("{ tags @count }", "@flatten"),
        ("{ customer @count { id } }", "acts on a leaf"),
        ("{ id @min @max }", "another alias"),
        ("@count", "__typename @count"),
        ('{ month @calc(expr: "month(placed)") }', "alias of any leaf"),
        ('{ a: id @calc(expr: "b") b: id @calc(expr: "a") }', "from itself"),
        ("{ qty: id lines @flatten { qty } }", "two fields named 'qty'"),
        ("@flatten { id }", "there is none"),
    ],
)
async def test_a_bad_question_is_refused_before_any_call(bridge, calls, items, said):
    _, response = await ask(bridge, items)
    assert said in message(response) and "data" not in response and not calls


async def test_the_alias_of_a_total_inside_an_object_needs_no_path(bridge):
    ages = "{ status customer { years: age @sum } }"
    rows = await answer(bridge, f'@where(field: "years", gt: 9) @sort(by: "years", desc: true) {ages}')
    assert [(row["status"], row["customer"]["years"]) for row in rows] == [("open", 80), ("late", 71)]
    twice = "{ status customer { years: age @sum } meta { years: fees @count } }"
    assert "no field 'years'" in message((await ask(bridge, f'@sort(by: "years") {twice}'))[1])


async def test_an_aggregate_needs_a_list_above_it(bridge):
    assert "there is none" in message(
        await bridge.execute("{ shop { customer(customer_id: 1) { age @sum } } }")
    )


@both
@pytest.mark.parametrize(
    ("items", "said"),
    [
        ('@where(field: "size", gt: 5) { id }', "cannot be compared with 5"),
        ("{ size @sum }", '"900Mi" is not a number'),
        ("{ meta { cost @sum } }", "usage, box, fees"),
        ('@where(field: "meta.usage.cpu.total", gt: 1) { id }', "`a['cpu.total']`"),
        ('@where(expr: "sum(meta.box.w) > 1") { id }', "`n: field @sum`"),
    ],
)
async def test_data_that_does_not_fit_the_question_gives_no_answer(bridge, route, items, said):
    rows, response = await ask(bridge, items, route)
    assert rows is None and codes(response) == ["INVALID_ARGUMENT"] and said in message(response)


@pytest.mark.parametrize(
    ("items", "said"),
    [
        ('@sort(by: "size") { id }', "as text"),
        ("{ size @max }", "as text"),
        ('@where(field: "size", gt: "1Gi") { id }', "as text"),
        (
            '@where(field: "shipped", gt: "2020-01-01") @slice(limit: 0) { id }',
            "No row holds a value at 'shipped'",
        ),
        ('@sort(by: "shipped") { id }', "No row holds"),
        ('@where(field: "total", gt: 100) { status total @sum }', "another alias"),
        ("{ meta { usge } }", "The keys there are"),
    ],
)
async def test_what_is_likely_a_mistake_gets_a_warning(bridge, app, items, said):
    app.state.orders = [{**one, "shipped": None} for one in ORDERS]
    _, response = await ask(bridge, items)
    assert said in warnings(response) and not response.errors


async def test_timestamps_are_told_apart_by_their_nanoseconds(app):
    times = [f"2026-01-01T00:00:00.00000000{digit}Z" for digit in (3, 1, 2)]
    app.get("/times", tags=["shop"], name="times")(lambda: times)
    text = f"{{ shop {{ a: times @sort b: times @where(eq: {json.dumps(times[2])}) }} }}"
    assert await Bridge(app).execute(text) == {"data": {"shop": {"a": sorted(times), "b": [times[2]]}}}


@pytest.mark.parametrize("sent", ["Status", "state"])
async def test_a_misnamed_variable_does_not_drop_its_condition(bridge, calls, sent):
    items = '@where(field: "status", eq: $status) { id }'
    _, response = await ask(bridge, items, variables={sent: "late"}, declared="($status: String)")
    assert f"'{sent}'" in message(response) and "$status" in message(response) and not calls


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("month(placed) == 2", '"2026-03"'),
        ("month(placed) in ['2026-01', '2026-2']", '"2026-03"'),
        ("hour(placed) > 12", '"2026-03-01T09"'),
        ("hour(placed) >= '09'", '"2026-03-01T09"'),
        ("month(placed) <= '2026'", '"2026-03"'),
        ("year(placed) == 26", '"2026"'),
        ("lower(customer.name) == 'Ada'", 'Write "ada"'),
        ("'Ad' in lower(customer.name)", 'Write "ad"'),
    ],
)
async def test_a_constant_that_a_function_never_gives_is_refused(bridge, app, expression, words):
    _, response = await ask(bridge, f'@where(expr: "{expression}") {{ id }}')
    assert words in message(response) and app.state.calls == []


@pytest.mark.parametrize(
    ("route", "items", "words"),
    [
        ("orders", "{ total @sum lines @flatten { qty @sum } }", "once for each item of 'lines'"),
        ("orders", '@sort(by: "total") @slice(limit: 2) { total @sum }', "of every row"),
        ("orders", '@sort(by: "lines.qty") { id }', "only its first value"),
        ("untyped", '@where(field: "status", eq: 5) { id }', "never equal 5"),
        ("untyped", '@where(field: "id", in: ["one"]) { id }', 'never equal "one"'),
    ],
)
async def test_what_likely_answers_another_question_gets_a_warning(bridge, route, items, words):
    assert words in warnings((await ask(bridge, items, route))[1])


async def test_a_decimal_zero_is_false():
    async with Bridge(make_shop([order(n, 1, "open", f"{n}.00", "2026-01-01") for n in (0, 1)])) as bridge:
        for expression, found in (("total", 1), ("not total", 0), ("(total or 7) == 7", 0)):
            assert await answer(bridge, f'@where(expr: "{expression}") {{ id }}') == [{"id": found}]


@both
async def test_a_duration_counts_as_its_seconds(route):
    sizes = ["PT9H", "P1DT0.5S", "PT10H", "-PT1M"]
    orders = [order(n, 1, "open", "1", "2026-01-01", size=size) for n, size in enumerate(sizes)]
    async with Bridge(make_shop(orders)) as bridge:
        longest = await answer(bridge, '@where(field: "size", gt: "PT1H") @sort(by: "size") { id }', route)
        totals = await answer(bridge, "{ all: size @sum most: size @max }", route)
    assert [row["id"] for row in longest] == [0, 2, 1] and totals == [{"all": "154740.5", "most": sizes[1]}]


async def test_a_choice_that_is_no_enum_refuses_a_value_that_it_lacks(app):
    @app.get("/stages", tags=["shop"])
    async def stages() -> list[Literal["in-progress", "done"]]:
        return ["in-progress", "done"]

    async with Bridge(app) as bridge:
        wrong = await bridge.execute("{ shop { stages @where(eq: in_progress) } }")
        right = await bridge.execute('{ shop { stages @where(in: ["in-progress", null]) } }')
    assert '"in-progress"' in message(wrong) and right.data == {"shop": {"stages": ["in-progress"]}}


@pytest.mark.parametrize(("total", "errors"), [(2, []), (3, ["INCOMPLETE"])])
async def test_a_total_beneath_a_link_is_whole_or_says_so_in_place_of_a_header_on_each_row(total, errors):
    app = FastAPI()

    @app.get("/customers", tags=["shop"])
    def customers() -> list[Customer]:
        return CUSTOMERS

    @app.get("/customers/{customer_id}", tags=["shop"])
    def customer(customer_id: int) -> Customer:
        return CUSTOMERS[customer_id - 1]

    @app.get("/customers/{customer_id}/orders", tags=["shop"])
    def orders(customer_id: int, response: Response) -> list[Order]:
        response.headers["x-total-count"] = str(total)
        return ORDERS[:2]

    response = await Bridge(app).execute("{ shop { customers @slice(limit: 1) { orders { id @count } } } }")
    assert codes(response) == errors and "headers" not in response.extensions
