"""Counts and top fives of a paged list, beside those of its rows as the database or plain HTTP gives them."""

import json
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager
from functools import reduce

import httpx2

from tests.servers import gqlmcp_serve


def sql(path, query):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
        return database.execute(query).fetchall()


@contextmanager
def served(*arguments, **options):
    """A client of `gqlmcp serve`."""
    with (
        gqlmcp_serve(*arguments, **options) as server,
        httpx2.Client(base_url=server.url, timeout=120, trust_env=False) as http,
    ):
        yield http


def asking(http):
    return lambda query: http.post("/graphql", json={"query": query}).json()


def assert_whole(ask, query, truth, key, kind):
    """`ROWS` in the query stands for the list's directives and selection.

    `key` is the dotted path of a unique value, and `kind` of one that rows share. `truth` has that pair for
    each row.
    """

    def answer(directives, selection):
        response = ask(query.replace("ROWS", f"{directives} {{ {selection} }}"))
        assert "errors" not in response, response["errors"]
        return response

    def count(directives):
        (number,) = answer(f"{directives} @slice(limit: 0)", _selecting(key))["extensions"]["counts"].values()
        return number

    kinds = Counter(shared for _, shared in truth)
    rarest = min(kinds, key=kinds.get)
    assert len(kinds) > 1
    _expect(count(""), len(truth))
    _expect(count(f'@where(field: "{kind}", eq: {json.dumps(rarest)})'), kinds[rarest])
    for desc in (True, False):
        top = answer(f'@sort(by: "{key}", desc: {json.dumps(desc)}) @slice(limit: 5)', _selecting(key))
        _expect([_at(row, key) for row in _rows(top)], sorted((one for one, _ in truth), reverse=desc)[:5])
    groups = _rows(answer("", f"{_selecting(kind)} rows: {_selecting(key, '@count')}"))
    counted = ".".join(("rows", *key.split(".")[1:]))
    _expect({_at(group, kind): _at(group, counted) for group in groups}, kinds)


def _expect(found, wanted):
    assert found == wanted, f"{found} should be {wanted}"


def _selecting(path, directive=""):
    *outer, last = path.split(".")
    return reduce(lambda inner, name: f"{name} {{ {inner} }}", reversed(outer), f"{last} {directive}")


def _at(value, path):
    return reduce(dict.get, path.split("."), value)


def _rows(response):
    value = response["data"]
    while isinstance(value, dict):
        (value,) = value.values()
    return value
