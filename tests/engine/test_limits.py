import asyncio
import json
import tracemalloc

import graphql
import pytest
from fastapi import FastAPI, Response
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.engine.library import BOOKS, codes, message


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


def doubling(body):
    fragments = " ".join(f"fragment F{n} on Shelf {{ {body.format(n + 1)} }}" for n in range(30))
    return f"{{ canned {{ shelf {{ ...F0 }} }} }} {fragments} fragment F30 on Shelf {{ name }}"


def books(selection):
    return f"{{ books {{ {selection} }} }}"


SIX_WAYS = " ".join(alias + ": children {{ ...F{0} }}" for alias in "abcdef")
REFUSED = {
    "max-document-bytes": "{ __typename }" + " " * 20_000_000,
    "max-document-tokens": books(" ".join(f"a{n}: __typename" for n in range(10_000))),
    "max-field-merges": books("list_books { id } " * 500),
    "max-calls": books(" ".join(f"a{n}: list_books {{ id }}" for n in range(1_001))),
    "max-depth": "{ canned { shelf {" + "children {" * 9 + "name" + "}" * 12,
    "max-fields": doubling(SIX_WAYS).replace("...F6 ", "...F30 "),
    "max-variable-depth": "mutation { books { add_book(body: {notes: {a: " + "[" * 99 + "]" * 99 + "}}) } }",
}


@pytest.mark.parametrize("flag", REFUSED)
async def test_a_document_past_a_limit_is_refused_and_calls_nothing(bridge, calls, flag):
    response = await bridge.execute(REFUSED[flag])
    assert codes(response) == ["LIMIT_EXCEEDED"] and f"--{flag})" in message(response)
    assert "data" not in response and not calls


async def test_fragments_that_each_spread_the_next_twice_are_expanded_once(bridge, app):
    app.state.payload = b'{"name": "top"}'
    response = await bridge.execute(doubling("...F{0} ...F{0}"))
    assert response == {"data": {"canned": {"shelf": {"name": "top"}}}}


async def test_deep_variables_are_refused(bridge, calls):
    text = 'mutation($n: JSON) { books { add_book(body: {title: "ab", notes: $n}) } }'
    assert codes(await bridge.execute(text, {"n": {"a": nested(50_000)}})) == ["LIMIT_EXCEEDED"]
    assert not calls
    assert "errors" not in await bridge.execute(text, {"n": {"a": nested(50), "b": list(range(6000))}})


@pytest.mark.parametrize("value", [list(range(3000)), ["x" * 800_000]], ids=["many", "long"])
async def test_a_variable_counts_each_time_it_is_used(bridge, calls, value):
    fragment = 'fragment F on BooksQuery { list_books @where(field: "title", in: $v) { id } }'
    once, often = (" ".join(f"a{n}: books {{ ...F }}" for n in range(times)) for times in (1, 100))
    assert "--max-values" in message(
        await bridge.execute(f"query($v: [JSON]) {{ {often} }} {fragment}", {"v": value})
    )
    assert not calls
    assert "errors" not in await bridge.execute(f"query($v: [JSON]) {{ {once} }} {fragment}", {"v": value})


@pytest.mark.parametrize("selection", ["rating", "author { id }", "rating author { id }"])
async def test_other_work_runs_while_many_rows_are_completed(bridge, app, selection):
    app.state.payload = json.dumps([{**BOOKS[0], "rating": "good"}] * 5000).encode()
    request, turns = asyncio.create_task(bridge.execute(f"{{ canned {{ rows {{ {selection} }} }} }}")), 0
    while not request.done():
        turns += 1
        await asyncio.sleep(0)
    assert turns > 10 and len(request.result()["data"]["canned"]["rows"]) == 5000


async def test_the_full_introspection_query_passes(bridge):
    query = graphql.get_introspection_query(specified_by_url=True, directive_is_repeatable=True)
    schema = graphql.build_client_schema((await bridge.execute(query))["data"])
    assert not graphql.find_breaking_changes(bridge.schema, schema)


@pytest.mark.parametrize(
    "selection",
    [
        "types { fields { type { fields { type { fields { name } } } } } }",
        " ".join(f"a{n}: types {{ name fields {{ name }} }}" for n in range(200)),
    ],
    ids=["nested", "repeated"],
)
async def test_runaway_introspection_is_refused(bridge, calls, selection):
    response = await bridge.execute(f"{{ __schema {{ {selection} }} books {{ list_books {{ id }} }} }}")
    assert "data" not in response and "introspection" in message(response) and not calls


@pytest.mark.parametrize("broken", [False, True], ids=["plain", "with notes"])
@pytest.mark.parametrize("field", ["title", "rating"])
async def test_aliases_cannot_multiply_the_output(app, field, broken):
    rows = [{**BOOKS[1], "title": "x" * 500}] * 20
    app.state.payload = json.dumps([{**rows[0], field: []} if broken else rows[0], *rows]).encode()
    aliases = " ".join(f"{'a' * 40}{n}: {field}" for n in range(200))
    text = f"{{ canned {{ rows {{ {aliases} }} }} books {{ get_book(book_id: 1) {{ id }} }} }}"
    response = await Bridge(app, max_output_bytes=100_000).execute(text)
    assert response["data"] == {"canned": {"rows": None}, "books": {"get_book": {"id": 1}}}
    assert "--max-output-bytes" in message(response)


@pytest.mark.parametrize("directive", ["", "@slice(limit: 9)"], ids=["plain", "with notes"])
async def test_links_that_go_round_cannot_multiply_the_output(app, directive):
    selection = "title"
    for _ in range(12):
        selection = f"author {{ books {directive} {{ {selection} }} }}"
    bridge = Bridge(app, max_depth=40, max_output_bytes=20_000)
    response = await bridge.execute(books(f"get_book(book_id: 1) {{ {selection} }}"))
    assert response["data"] == {"books": {"get_book": None}} and codes(response) == ["LIMIT_EXCEEDED"]


async def test_one_fault_in_many_rows_is_reported_a_few_times(bridge, app):
    app.state.payload = json.dumps([{**BOOKS[0], "rating": "good"}] * 100).encode()
    response = await bridge.execute("{ canned { rows { id rating } } }")
    assert response["data"]["canned"]["rows"] == [{"id": 1, "rating": None}] * 100
    assert len(response["errors"]) == 20 and response["errors"][-1]["extensions"]["more_like_this"] == 80


async def test_literals_count_over_all_operations(app):
    operations = " ".join(f"query q{n} {{ ...F }}" for n in range(20))
    text = f"{operations} fragment F on Query {books(f'list_books(ids: {[1] * 10}) {{ id }}')}"
    assert "--max-values" in message(await Bridge(app, max_values=100).execute(text, operation_name="q0"))


async def test_the_paths_of_counts_cannot_multiply_the_output(app):
    app.state.payload = json.dumps([BOOKS[0]] * 500).encode()
    bridge, text = Bridge(app, max_output_bytes=100_000), "{ %s: canned { rows { tags @slice(limit: 0) } } }"
    assert len((await bridge.execute(text % "a"))["extensions"]["counts"]) == 500
    assert "--max-output-bytes" in message(await bridge.execute(text % ("a" * 256)))
    assert "alias" in message(await bridge.execute(text % ("a" * 257)))


async def test_conditions_and_aliases_cannot_multiply_the_work(app):
    bridge = Bridge(app, max_work=200_000)
    app.state.payload = json.dumps({"items": [{"id": 1}] * 2000}).encode()
    items = "items " + '@where(field: "id", gt: 0) ' * 20 + "{ id }"
    assert "errors" not in await bridge.execute(f"{{ canned {{ page {{ {items} }} }} }}")
    response = await bridge.execute(f"{{ canned {{ page {{ a: {items} b: {items} c: {items} }} }} }}")
    assert codes(response) == ["LIMIT_EXCEEDED"] and "--max-work" in message(response)


async def test_aliases_of_a_link_cannot_multiply_its_ids(app):
    bridge = Bridge(app, max_work=50_000)
    app.state.payload = json.dumps({"title": "All", "author_ids": [7] + [1] * 999}).encode()
    text = "{ canned { anthology { %s } } }"
    assert codes(await bridge.execute(text % "authors { id }")) == ["HTTP_404"]
    response = await bridge.execute(text % " ".join(f"a{n}: authors {{ id }}" for n in range(50)))
    assert response["data"] == {"canned": {"anthology": None}} and "LIMIT_EXCEEDED" in codes(response)


async def test_links_cannot_use_up_the_calls_of_a_later_write(app, calls):
    app.state.payload = json.dumps({"title": "All", "author_ids": [1, 2]}).encode()
    text = 'mutation { canned { collect { authors { id } } } authors { add_author(name: "a") } }'
    response = await Bridge(app, allow_mutation=True, max_calls=3).execute(text)
    assert response["data"]["authors"] == {"add_author": "a"} and codes(response) == ["LIMIT_EXCEEDED"]
    assert calls == ["POST /canned/collect", "GET /authors/1", "POST /authors/a"]


async def test_a_linked_answer_counts_once_against_the_output(app):
    app.state.payload = json.dumps([{**BOOKS[0], "author_id": 1}] * 2000).encode()
    text = "{ canned { rows { author { name } } } }"
    size = len(json.dumps([{"author": {"name": "Author 1"}}] * 2000, separators=(",", ":")))
    assert "errors" not in await Bridge(app, max_output_bytes=size).execute(text)
    assert codes(await Bridge(app, max_output_bytes=size - 1).execute(text)) == ["LIMIT_EXCEEDED"]


async def test_a_long_string_is_counted_though_its_shape_is_cached(app):
    bridge, text = Bridge(app, max_values=3), '{ books { list_books(title: "%s") { id } } }'
    assert "errors" not in await bridge.execute(text % "short")
    assert "--max-values" in message(await bridge.execute(text % ("x" * 2000)))


async def test_large_linked_replies_are_let_go_once_used():
    class Blob(BaseModel):
        id: int
        text: str

    class Row(BaseModel):
        blob_id: int

    app = FastAPI()

    @app.get("/rows")
    async def rows() -> list[Row]:
        return [Row(blob_id=number) for number in range(60)]

    @app.get("/blobs/{blob_id}", response_model=Blob)
    async def blob(blob_id: int):
        return Response(
            b'{"id": %d, "text": "%s"}' % (blob_id, b"x" * 4_000_000), media_type="application/json"
        )

    bridge = Bridge(app, max_concurrency=16)
    tracemalloc.start()
    try:
        response = await bridge.execute("{ rows { rows { blob { n: id } } } }")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert response == {"data": {"rows": {"rows": [{"blob": {"n": number}} for number in range(60)]}}}
    assert peak < 80_000_000  # all the replies are 240 MB
