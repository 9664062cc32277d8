"""Joins stay within SQLAlchemy's default pool, where waiting for a connection would stop the event loop."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.outside import installed
from tests.real import measuring
from tests.real.whole_lists import asking, served

pytestmark = pytest.mark.heavy

JOIN = '{ orders { list_orders @sort(by: "n") { customer { country } n: id @count } } }'


@pytest.mark.parametrize("in_child", [False, True])
def test_joins_at_once_do_not_exhaust_the_pool(tmp_path, in_child):
    python = installed("env-fastcrud") / "bin/python"
    options = {"cwd": tmp_path, "env": measuring.environment(tmp_path)}
    arguments = ("tests.real.pooled_app:app", "--python", str(python))
    with (
        served(*arguments, python=sys.executable if in_child else python, **options) as http,
        ThreadPoolExecutor() as callers,
    ):
        answers = list(callers.map(asking(http), [JOIN] * 3))
    rows = [{"customer": {"country": "FR"}, "n": 50}, {"customer": {"country": "DE"}, "n": 150}]
    assert [(one["data"], one.get("errors")) for one in answers] == [
        ({"orders": {"list_orders": rows}}, None)
    ] * 3
