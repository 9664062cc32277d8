"""Expressions give what Python gives."""

import asyncio
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gqlmcp import Bridge
from tests.engine.library import codes, message
from tests.engine.shop import ORDERS, answer, ask, make_shop, order

FULL = ORDERS[:3]
"""They have no null that Python would refuse."""
SHOP = Bridge(make_shop(FULL))


def filled(*patterns, **parts):
    return st.builds(str.format, st.sampled_from(patterns), **parts)


texts = st.recursive(
    st.sampled_from(["size", "status", "'Gi'", "'la'"]),
    lambda text: filled("({a}).lower()", "({a} + '-' + {b})", "({a} if id > 1 else {b})", a=text, b=text),
    max_leaves=4,
)
counts = st.sampled_from(
    ["id", "2", "sum(lines.qty)", "min(lines.qty)", "max(lines.qty)", "len(tags + ['x'])"]
)
tests = filled(
    *("{a}.startswith({b})", "{a}.endswith(('i', 'e'))", "{m} > {n}", "not tags"),
    a=texts,
    b=texts,
    m=counts,
    n=counts,
)
expressions = texts | tests | filled("{m} * 2 if {t} else {n} - 1", m=counts, n=counts, t=tests)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(expressions, st.sampled_from(["orders", "untyped"]))
def test_an_expression_gives_what_python_gives(expression, route):
    rows = asyncio.run(answer(SHOP, f'{{ value: id @calc(expr: "{expression}") }}', route))
    for row, one in zip(rows, FULL, strict=True):
        lines = SimpleNamespace(qty=[line["qty"] for line in one["lines"]])
        assert row["value"] == eval(expression, {"tags": [], **one, "lines": lines})


@pytest.fixture
def app():
    return make_shop()


async def test_an_object_is_true_where_it_is_not_null(bridge, app):
    app.state.orders = [*ORDERS[:1], order(5, None, "open", "1", "2026-01-01T00:00:00Z")]
    assert await answer(bridge, '@where(expr: "customer and id") { id }') == [{"id": 1}]
    assert await answer(bridge, '@where(expr: "not customer") { id }') == [{"id": 5}]


@pytest.mark.parametrize(("first", "nothing"), [("size", "''"), ("tags", "[]")])
async def test_values_that_double_each_other_run_out_of_work(bridge, app, first, nothing):
    app.state.orders = [{**ORDERS[0], "size": "a" * 50_000, "tags": ["a" * 50_000]}]
    doubled = (f"""t{n + 1}: id @calc(expr: "t{n} + {nothing} + t{n}")""" for n in range(13))
    _, response = await ask(bridge, f"{{ t0: {first} {' '.join(doubled)} }}")
    assert codes(response) == ["LIMIT_EXCEEDED"] and "--max-work" in message(response)


async def test_a_decimal_that_is_zero_is_false_through_a_choice(bridge, app):
    app.state.orders = [ORDERS[0], {**ORDERS[1], "total": "0.00"}]
    assert await answer(bridge, '@where(expr: "total if id else null") { id }') == [{"id": 1}]
