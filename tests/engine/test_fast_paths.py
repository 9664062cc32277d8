"""Projection and transcoding give what graphql-core's own completion gives, on broken payloads too."""

import asyncio
import json
from contextlib import contextmanager
from unittest.mock import patch

import graphql
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gqlmcp import Bridge
from gqlmcp.engine import answers
from gqlmcp.engine.projection import AnomalyError, Work
from gqlmcp.engine.run import transcode as transcoding
from tests.engine.library import BOOKS, Book, make_app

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
        else:
            rows[index] = {other: value for other, value in rows[index].items() if other != key}
    return rows


@contextmanager
def only_stock_completion():
    with (
        patch.object(Work, "project", side_effect=AnomalyError),
        patch.object(answers.Answers, "transcoded", return_value=None),
    ):
        yield


@pytest.fixture(scope="module")
def run():
    app = make_app()
    bridge = Bridge(app)
    with asyncio.Runner() as runner:

        def run(query, payload):
            app.state.payload = json.dumps(payload).encode()
            response = runner.run(bridge.execute(query))
            # Links fail in the order in which their calls return.
            errors = sorted(response.get("errors", []), key=str)
            return json.dumps([response["data"], errors, response.get("extensions")])

        run.sdl = bridge.sdl
        yield run


@settings(max_examples=250, derandomize=True, deadline=None, database=None)
@given(selections(PLAIN) | selections(PLAIN + FANCY + BRIDGED), payloads())
def test_fast_paths_equal_stock_completion(run, selection, payload):
    query = f"{{ canned {{ rows {{ {selection} }} }} }}"
    with patch.object(transcoding.Transcoder, "__call__", return_value=None):
        projected = run(query, payload)
    with patch.object(transcoding, "WORTHWHILE_BYTES", 0):
        transcoded = run(query, payload)
    with only_stock_completion():
        assert projected == transcoded == run(query, payload)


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
    assert run(query, CLEAN) == json.dumps([expected.data, [], None])
