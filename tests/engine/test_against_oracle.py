"""The engine gives what graphql-core's executor gives: on broken payloads too, and under any limits."""

import asyncio
import json
from functools import cache
from unittest.mock import patch

import graphql
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gqlmcp import Bridge
from gqlmcp.engine import meter
from gqlmcp.engine.run import transcode
from tests.engine import oracle
from tests.engine.library import BOOKS, Book, codes, make_app

CLEAN = [Book(**book).model_dump(mode="json") for book in BOOKS]
PLAIN = ["id", "title", "genre", "price", "added", "rating", "lent", "tags", "notes", "place { row room }"]
FANCY = [
    "__typename",
    "name: title",
    "place { r: room }",
    "edition { __typename ... on Audio { minutes } ... on Paper { pages kind } }",
    "... { id lent }",
    "skipped: id @skip(if: true)",
]
BRIDGED = [
    "author { name }",
    "writer: author { id books { title author { name } } }",
    'sea: tags @where(eq: "sea")',
    "first: tags @slice(limit: 1)",
    'n: notes @pick(paths: ["n"])',
]
JUNK = [
    None,
    0,
    7,
    2**70,
    1.5,
    2.0,
    "",
    "poetry",
    True,
    [],
    [None],
    ["a", 1],
    {},
    {"kind": "paper"},
    {"room": 1},
    {"title": "An envelope", "data": {}},
    {"room": "a", "Row": 1},
]


def selections(fields):
    return st.lists(st.sampled_from(fields), min_size=1, max_size=6, unique=True).map(" ".join)


@st.composite
def payloads(draw):
    rows = json.loads(json.dumps(draw(st.lists(st.sampled_from(CLEAN), min_size=1, max_size=4))))
    for _ in range(draw(st.integers(0, 2))):
        index = draw(st.integers(0, len(rows) - 1))
        key, junk = draw(st.sampled_from([*CLEAN[0], None])), draw(st.sampled_from(JUNK))
        if key is None or not isinstance(rows[index], dict):
            rows[index] = junk
        elif draw(st.booleans()):
            rows[index] = {**rows[index], key: junk}
        elif draw(st.booleans()):
            rows[index] = {
                key.title().replace("_", "") if key == old else old: value
                for old, value in rows[index].items()
            }
        else:
            rows[index] = {other: value for other, value in rows[index].items() if other != key}
    return rows


@pytest.fixture(scope="module")
def run():
    app = make_app()
    bridges = cache(lambda **limits: Bridge(app, **limits))
    with asyncio.Runner() as runner:

        def run(execute, query, payload, **limits):
            app.state.payload = json.dumps(payload).encode()
            return runner.run(execute(bridges(**limits), query))

        run.sdl = bridges().sdl
        yield run


def compact(value):
    return json.dumps(value, separators=(",", ":"))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    selections(PLAIN) | selections(PLAIN + FANCY + BRIDGED),
    payloads(),
    st.sampled_from([0, 10**9]),
    st.sampled_from([1, 2, 1000]),
    st.sampled_from([100, 200, 400, 800, 10**6]),
    st.sampled_from([4, 64]),
)
def test_the_engine_equals_the_stock_executor(run, selection, payload, worthwhile, chunk, room, slots):
    query = f"{{ canned {{ rows {{ {selection} }} }} }}"
    data, errors, counts = run(oracle.execute, query, payload)
    with patch.object(transcode, "WORTHWHILE_BYTES", worthwhile), patch.object(meter, "CHUNK", chunk):
        response = run(Bridge.execute, query, payload, max_output_bytes=room, max_concurrency=slots)
    if len(compact(data["canned"]["rows"])) + sum(map(len, counts)) > room:
        assert response.data == {"canned": {"rows": None}} and "LIMIT_EXCEEDED" in codes(response)
        return
    found = [(error["path"], error["extensions"]["code"]) for error in response.errors or ()]
    # The oracle does not look for a picked key that nothing has.
    found = [entry for entry in found if entry != (["canned", "rows", "n"], "INVALID_ARGUMENT")]
    assert compact(response.data) == compact(data)
    assert sorted(found, key=str) == sorted(errors, key=str)
    assert (response.extensions or {}).get("counts", {}) == counts


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(selections(PLAIN + FANCY))
def test_clean_data_equals_plain_graphql_core(run, selection):
    query = f"{{ canned {{ rows {{ {selection} }} }} }}"
    expected = graphql.graphql_sync(
        graphql.build_schema(run.sdl),
        query,
        {"canned": {"rows": CLEAN}},
        type_resolver=lambda value, *_: value["kind"].title(),
    )
    assert compact(run(Bridge.execute, query, CLEAN)) == compact({"data": expected.data})
