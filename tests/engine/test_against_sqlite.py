"""Filters, groups, aggregates and sorts give what SQLite gives on the same rows."""

import sqlite3
from random import Random
from unittest.mock import patch

import pytest

from gqlmcp import Bridge
from gqlmcp.engine import meter
from gqlmcp.engine.shaping import directives, ordering
from tests.engine.shop import make_shop, order

# Each is written for gqlmcp and for SQLite, whose `is not` takes null as a value, as `ne` does.
FILTERS = [
    ('@where(field: "status", eq: "late")', "status = 'late'"),
    ('@where(field: "weight", gte: 2, lt: 7.5)', "weight >= 2 and weight < 7.5"),
    ('@where(field: "total", gt: 40)', "total > 40"),
    ('@where(field: "size", ne: "b")', "size is not 'b'"),
    ('@where(field: "size", in: ["a", "C"])', "size in ('a', 'C')"),
    ('@where(field: "placed", lte: "2026-02-10")', "date(placed) <= '2026-02-10'"),
    (
        """@where(expr: "weight * 2 + id > 20 or size == null")""",
        "weight * 2 + orders.id > 20 or size is null",
    ),
    ("""@where(expr: "lower(size) == 'c' and total > weight")""", "lower(size) = 'c' and total > weight"),
    ("""@where(expr: "len(lines) > 1")""", "(select count(*) from lines where order_id = orders.id) > 1"),
    (
        '@where(field: "lines.qty", gt: 2, lt: 6)',
        "exists (select 1 from lines where order_id = orders.id and qty > 2 and qty < 6)",
    ),
]
LINKED_FILTERS = [('@where(field: "customer.age", gt: 30)', "age > 30")]
VALUES = [
    ("status", "status"),
    ("size", "size"),
    ("weight", "weight"),
    ('id @calc(expr: "month(placed)")', "strftime('%Y-%m', placed)"),
    ('id @calc(expr: "abs(weight - 5)")', "abs(weight - 5)"),
]
LINKED_VALUES = [('id @calc(expr: "customer.country")', "country")]
AGGREGATES = [
    ("id @count", "count(*)"),
    ("size @count(distinct: true)", "count(distinct size)"),
    ("total @sum", "total(total)"),
    ("weight @avg", "avg(weight)"),
    ("total @max", "max(total)"),
    ("size @min", "min(size)"),
    ('id @calc(expr: "weight * id") @sum', "total(weight * orders.id)"),
]


def make_rows(random):
    def maybe(value):
        return None if random.random() < 0.15 else value

    customers = [
        {"id": id, "name": "n", "country": maybe(random.choice("DF")), "age": maybe(random.randint(20, 40))}
        for id in range(5)
    ]
    orders = [
        order(
            *(id, maybe(random.randrange(5)), random.choice(["open", "late", "archived"])),
            maybe(str(random.randint(0, 400) / 4)),
            f"2026-0{random.randint(1, 3)}-1{random.randint(0, 1)}T0{random.randint(0, 9)}:00:00Z",
            [(random.choice("xyz"), random.randint(1, 8), "1") for _ in range(random.randint(0, 3))],
            weight=maybe(random.randint(0, 20) / 2),
            size=maybe(random.choice("abCc")),
        )
        for id in range(random.choice([0, 1, 30, 60]))
    ]
    return orders, customers


def database(orders, customers):
    db = sqlite3.connect(":memory:")
    db.execute("create table orders (id, customer_id, status, total real, placed, weight, size)")
    db.execute("create table customers (id, country, age)")
    db.execute("create table lines (order_id, sku, qty)")
    db.executemany(
        "insert into orders values (:id, :customer_id, :status, :total, :placed, :weight, :size)", orders
    )
    db.executemany("insert into customers values (:id, :country, :age)", customers)
    lines = [(one["id"], line["sku"], line["qty"]) for one in orders for line in one["lines"]]
    db.executemany("insert into lines values (?, ?, ?)", lines)
    return db


def make_question(random, typed):
    flattens, grouped = random.random() < 0.3, random.random() < 0.6
    filters = random.sample(
        FILTERS[: -2 if flattens else None] + LINKED_FILTERS * typed, random.randint(0, 2)
    )
    keys = random.sample(VALUES + LINKED_VALUES * typed, random.randint(0, 2)) + [("id", "orders.id")] * (
        not grouped
    )
    columns = keys + random.sample(AGGREGATES, random.randint(1, 3) * grouped)
    selection = " ".join(f"c{number}: {field}" for number, (field, _) in enumerate(columns))
    names, sql = [f"c{number}" for number in range(len(columns))], [column for _, column in columns]
    unique = names[: len(keys)]
    if flattens:
        selection += f" lines @flatten {{ item: sku amount: qty {'@sum' * grouped} }}"
        names, sql = [*names, "item", "amount"], [*sql, "sku", "sum(qty)" if grouped else "qty"]
        unique += ["item"] if grouped else ["item", "amount"]
    sorts = [(name, random.random() < 0.5) for name in (random.choice(names), *unique)]
    offset, limit = random.choice([(0, 1000), (0, 3), (2, 5)])
    having = (
        names[len(keys)]
        if grouped and "size @min" not in columns[len(keys)] and random.random() < 0.3
        else None
    )
    written = [directive for directive, _ in filters] + [f'@where(field: "{having}", gt: 2)'] * bool(having)
    written += [f'@sort(by: "{name}", desc: {str(desc).lower()})' for name, desc in sorts]
    query = (
        f"select {', '.join(f'{one} as {name}' for one, name in zip(sql, names, strict=True))} from orders"
    )
    query += (
        " left join customers on customer_id = customers.id"
        + " join lines on order_id = orders.id" * flattens
    )
    query += f" where {' and '.join(f'({one})' for _, one in filters) or 1}"
    query += f" group by {', '.join(unique)}" if grouped and unique else ""
    query = f"select * from ({query}) where {f'{having} > 2' if having else 1}"
    query += f" order by {', '.join(f'{name} ' + 'desc ' * desc + 'nulls last' for name, desc in sorts)}"
    return (
        f"{' '.join(written)} @slice(offset: {offset}, limit: {limit}) {{ {selection} }}",
        query,
        slice(offset, offset + limit),
    )


def comparable(value):
    is_number = type(value) in (int, float) or (type(value) is str and value.replace(".", "").isdigit())
    return round(float(value), 9) if is_number else value


@pytest.mark.parametrize("route", ["orders", "untyped"])
@pytest.mark.parametrize("chunk", [7, 1000])
async def test_answers_equal_sqlite(route, chunk):
    app, answered = make_shop(), 0
    bridge = Bridge(app)
    for seed in range(150):
        random = Random(f"{route}{chunk}{seed}")
        app.state.orders, app.state.customers = rows = make_rows(random)
        items, sql, window = make_question(random, route == "orders")
        with (
            patch.object(meter, "CHUNK", chunk),
            patch.object(directives, "CHUNK", chunk),
            patch.object(ordering, "_SORTED_AT_ONCE", chunk),
        ):
            response = await bridge.execute(f"{{ shop {{ {route} {{ items {items} }} }} }}")
        expected = database(*rows).execute(sql).fetchall()
        assert not response.errors, items
        found = [tuple(map(comparable, row.values())) for row in response.data["shop"][route]["items"]]
        assert found == [tuple(map(comparable, row)) for row in expected[window]], items
        assert response.extensions["counts"] == {f"shop.{route}.items": len(expected)}
        answered += len(found) > 1
    assert answered > 40
