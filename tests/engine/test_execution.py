import asyncio
import json
import logging
from decimal import Decimal

import pytest
from fastapi import FastAPI, Request
from fastapi.responses import PlainTextResponse

from gqlmcp import Bridge
from tests.engine.library import codes, message


async def test_a_failing_route_nulls_only_its_own_field(bridge):
    response = await bridge.execute(
        "{ books { a: get_book(book_id: 9) { id } b: get_book(book_id: 1) { id } } }"
    )
    assert response["data"] == {"books": {"a": None, "b": {"id": 1}}}
    (error,) = response["errors"]
    assert error["path"] == ["books", "a"] and error["locations"] == [{"line": 1, "column": 11}]
    assert error["extensions"] == {"code": "HTTP_404", "http_status": 404, "detail": "No book 9"}


async def test_the_app_gets_what_was_written_and_no_default(bridge):
    text = """mutation($b: NewBookInput!, $unset: BigInt, $n: Int) { books {
        a: add_book(body: $b)
        b: add_book(body: {title: "ab", copies: $unset, weight: null, notes: {u: $unset, n: [$n]}}) } }"""
    body = {
        "title": "ab",
        "short_name": "x",
        "place": {"room": "r"},
        "weight": Decimal("0.10000000000000000001"),
    }
    assert (await bridge.execute(text, {"b": body, "n": 3}))["data"]["books"] == {
        "a": {"title": "ab", "short-name": "x", "place": {"room": "r"}, "weight": 0.1},
        "b": {"title": "ab", "weight": None, "notes": {"n": [3]}},
    }


@pytest.mark.parametrize(
    ("declared", "value"), [("Int!", 2**70), ("ID!", "77"), ("Float!", 5.0), ("Int = 88", None)]
)
async def test_a_built_in_variable_stands_in_for_a_custom_scalar(bridge, calls, declared, value):
    text = f"query($id: {declared}) {{ books {{ get_book(book_id: $id) {{ id }} }} }}"
    assert codes(await bridge.execute(text, {} if value is None else {"id": value})) == ["HTTP_404"]
    assert calls == [f"GET /books/{int(value or 88)}"]


@pytest.mark.parametrize(
    ("declared", "value"), [("Int", 1), ("Boolean!", True), ("[Int!]!", [1]), ("String!", "x")]
)
async def test_a_stand_in_that_does_not_fit_is_refused(bridge, calls, declared, value):
    text = f"query($id: {declared}) {{ books {{ get_book(book_id: $id) {{ id }} }} }}"
    response = await bridge.execute(text, {"id": value})
    assert "$id" in message(response) and "data" not in response and not calls


@pytest.mark.parametrize(("status", "body"), [(202, b'{"task": "t1"}'), (200, b"[1]"), (200, b'{"total": ')])
async def test_an_answer_of_another_shape_is_reported_with_its_body(bridge, app, status, body):
    app.state.status, app.state.payload = status, body
    response = await bridge.execute("{ canned { page { total } } }")
    assert response["data"] == {"canned": {"page": None}} and codes(response) == ["BAD_RESPONSE"]
    assert response["errors"][0]["extensions"]["body"] in ({"task": "t1"}, [1], '{"total": ')


async def test_untyped_numbers_keep_every_digit(bridge, app):
    app.state.payload = b'{"a": 0.1234567890123456789012345, "b": 1180591620717411303424}'
    expected = {"a": Decimal("0.1234567890123456789012345"), "b": 2**70}
    response = await bridge.execute('{ canned { untyped picked: untyped @pick(paths: ["a", "b"]) } }')
    assert response["data"]["canned"] == {"untyped": expected, "picked": expected}


def writes(*steps):
    return "mutation { " + " ".join(steps) + " }"


def author(name, alias="", slow="false"):
    return f'{alias} authors {{ {name}: add_author(name: "{name}", slow: {slow}) }}'


async def test_writes_run_in_the_written_order_across_groups(bridge, calls):
    text = writes(author("a"), 'books { add_book(body: {title: "ab"}) }', author("b", "again:"))
    assert "errors" not in await bridge.execute(text)
    assert calls == ["POST /authors/a", "POST /books", "POST /authors/b"]


async def test_a_merge_that_would_reorder_writes_is_refused(bridge, calls):
    response = await bridge.execute(
        writes(author("a"), 'books { add_book(body: {title: "ab"}) }', author("b"))
    )
    assert "alias" in message(response) and not calls
    assert "errors" not in await bridge.execute(writes(author("a"), author("b")))


async def test_after_a_failed_write_the_rest_do_not_run(bridge, calls):
    text = writes(author("a"), 'books { add_book(body: {title: "x"}) }', author("b", "again:"))
    response = await bridge.execute(text)
    assert response["data"] == {"authors": {"a": "a"}, "books": {"add_book": None}, "again": {"b": None}}
    assert codes(response) == ["HTTP_422", "NOT_RUN"] and len(calls) == 2


@pytest.mark.parametrize("payload", [b'{"other": 1}', b"{", b'{"id": 1, "name": "%s"}' % (b"x" * 900)])
async def test_a_write_whose_answer_is_lost_still_counts_as_done(app, calls, payload):
    app.state.payload = payload
    bridge = Bridge(app, allow_mutation=True, max_output_bytes=500)
    response = await bridge.execute(writes("canned { store { name } }", author("a")))
    assert response["data"]["authors"] == {"a": "a"}
    assert response["errors"][0]["extensions"]["write_succeeded"] and "succeeded" in message(response)


async def test_after_a_hang_up_the_started_write_finishes_and_no_other_starts(app, calls, caplog):
    async with Bridge(app, allow_mutation=True) as bridge:
        steps = author("a"), author("b", slow="true"), author("c")
        request = asyncio.create_task(bridge.execute(writes(*steps)))
        while len(calls) < 2:
            await asyncio.sleep(0)
        request.cancel()
        await asyncio.wait([request])
        app.state.release.set()
    assert calls == ["POST /authors/a", "POST /authors/b"]
    (record,) = [record for record in caplog.records if record.name == "gqlmcp.request"]
    assert record.fields["writes"] == {"authors.a": "done", "authors.b": "done"}
    assert "no other write ran" in record.getMessage()


@pytest.mark.parametrize(
    "text",
    [
        'mutation { authors { add_author(name: "a") add_author(name: "a") } }',
        'mutation { authors { add_author(name: "a") } authors { add_author(name: "a") } }',
        'mutation { ...Add ...Add } fragment Add on Mutation { authors { add_author(name: "a") } }',
    ],
)
async def test_one_write_that_is_written_twice_is_refused(bridge, calls, text):
    response = await bridge.execute(text)
    assert codes(response) == ["INVALID_DOCUMENT"] and "alias them" in message(response) and not calls


async def test_a_missing_value_is_null_alone_whatever_its_type_promises(bridge, app):
    app.state.payload = b'[{"id": 1, "title": "a"}, {"id": 2, "title": null}]'
    response = await bridge.execute("{ canned { rows { id title } } }")
    assert response["data"]["canned"]["rows"] == [{"id": 1, "title": "a"}, {"id": 2, "title": None}]
    assert codes(response) == ["BAD_RESPONSE"]
    assert response["errors"][0]["path"] == ["canned", "rows", 1, "title"]


async def test_each_request_logs_one_line_without_its_values(bridge, caplog):
    with caplog.at_level(logging.INFO, "gqlmcp.request"):
        await bridge.execute('query Find { books { list_books(title: "private") { id } } }')
    (record,) = [record for record in caplog.records if record.name == "gqlmcp.request"]
    assert record.fields.items() >= {"operation": "Find", "routes": ["GET /books"], "status": "ok"}.items()
    assert "private" not in record.getMessage()


async def test_members_of_a_union_may_give_one_name_different_types(bridge):
    edition = "edition { ... on Paper { size: pages } ... on Audio { size: minutes } }"
    response = await bridge.execute(f"{{ books {{ get_book(book_id: 4) {{ {edition} }} }} }}")
    assert response == {"data": {"books": {"get_book": {"edition": {"size": 61.5}}}}}
    response = await bridge.execute("{ books { get_book(book_id: 4) { size: id size: title } } }")
    assert "different fields" in message(response)


async def test_a_variable_stands_in_for_a_built_in_scalar_that_holds_its_values(bridge):
    text = """mutation($title: ID!, $weight: Int, $row: BigInt) {
        books { add_book(body: {title: $title, weight: $weight, place: {room: "r", row: $row}}) } }"""
    response = await bridge.execute(text, {"title": "ab", "weight": 2, "row": 3})
    assert response["data"]["books"]["add_book"] == {
        "title": "ab",
        "weight": 2,
        "place": {"room": "r", "row": 3},
    }


async def test_the_order_of_writes_is_judged_after_skip(bridge, calls):
    text = """mutation($s: Boolean!) {
        a: authors @skip(if: $s) { __typename } b: authors { __typename }
        a: authors { add_author(name: "1") } b: authors { add_author(name: "2") } }"""
    assert "alias" in message(await bridge.execute(text, {"s": True})) and not calls
    assert "errors" not in await bridge.execute(text, {"s": False})
    assert calls == ["POST /authors/1", "POST /authors/2"]


@pytest.mark.parametrize("number", ["9" * 5000, "1e" + "9" * 20], ids=["digits", "exponent"])
async def test_a_number_that_cannot_be_sent_stops_the_writes_before_it_too(bridge, calls, number):
    body = f'{{title: "ab", notes: {{n: {number}}}}}'
    text = f'mutation {{ authors {{ add_author(name: "a") }} books {{ add_book(body: {body}) }} }}'
    assert codes(await bridge.execute(text)) == ["INVALID_DOCUMENT"] and not calls


@pytest.mark.parametrize(("rows", "rating"), [(1, 1), (500, 1), (1, "good")], ids=["few", "many", "broken"])
async def test_a_string_that_an_enum_does_not_list_is_passed_on(bridge, app, rows, rating):
    app.state.payload = json.dumps([{"genre": "DRAMA", "rating": rating}] * rows).encode()
    response = await bridge.execute("{ canned { rows { genre rating } } }")
    assert [row["genre"] for row in response["data"]["canned"]["rows"]] == ["DRAMA"] * rows


@pytest.mark.parametrize(("key", "expected"), [("other", ["BAD_RESPONSE"]), ("items", [])])
async def test_a_large_object_with_none_of_the_selected_keys_is_judged_like_a_small_one(
    bridge, app, key, expected
):
    app.state.payload = b'{"%s": [%s]}' % (key.encode(), b" " * 10_000)
    assert codes(await bridge.execute("{ canned { page { total } } }")) == expected


async def test_raw_sends_its_accept_to_a_route_with_no_parameters():
    app = FastAPI()

    @app.get("/report", response_class=PlainTextResponse, tags=["t"])
    def report(request: Request):
        return request.headers["accept"]

    response = await Bridge(app).execute('{ t { report @raw(accept: "text/csv") } }')
    assert response == {"data": {"t": {"report": "text/csv"}}}
