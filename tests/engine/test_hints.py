import gc
import weakref

import pytest
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import create_model

from gqlmcp import Bridge
from tests.engine.library import make_app, message


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("{ list_books { id } }", "query { books { list_books } }"),
        ("{ authors { list_books { id } } }", "query { books { list_books } }"),
        ("{ authors { list_book { id } } }", "The nearest is at: query { books { list_books } }"),
        ("{ books { add_book } }", "mutation { books { add_book } }"),
        ("{ books { list_books } }", "Book has: id, title, genre"),
        ("{ books { list_books { isbn } } }", "place {...}"),
        ("{ books { list_books { edition { page } } } }", "any of: "),
        ("{ books { get_book(id: 1) { id } } }", "get_book(book_id: BigInt!): Book"),
        ("{ books { get_book { id } } }", "get_book(book_id: BigInt!): Book"),
        ('mutation { books { add_book(body: {name: "x"}) } }', "title: String!"),
        ('mutation { books { add_book(body: {title: "ab", short_name: "too long"}) } }', "`body.short_name`"),
        ("{ books { list_books { count } } }", "n: __typename @count"),
        ("{ books { list_books { n: @count } } }", "`n: id @count`"),
        ("{ books { list_books @slice(5) { id } } }", "`@slice(limit: 5)`"),
        ('{ books { list_books @groupBy(by: "genre") { id } } }', "select the keys beside an aggregate"),
        ('{ books { list_books { id @count(by: "genre") } } }', "select the keys beside an aggregate"),
        ('mutation { books { add_book(body: {title: "ab"}) @forEach { id } } }', "@each(in: $id"),
        ("{ library { list_books { id } } }", "query { books { list_books } }"),
        ("{ get_book(id: 1) { id } }", "get_book(book_id: BigInt!): Book"),
        ("{ canned { page { title } } }", "'title' is inside: items"),
        ("{ books { list_books(genre: novel) { id } } }", "Genre has: poetry, prose"),
        ("{ books { list_books(limit: 3) { id } } }", "@slice(offset: 0, limit: 5)"),
        ("{ books { list_books @first(n: 3) { id } } }", "@slice(offset: 0, limit: 5)"),
        ('{ books { list_books @sort(field: "id") { id } } }', '@sort(by: "a"'),
        ("{ books { list_books { edition { ... on Tape { kind } } } } }", "any of: Paper, Audio"),
        ("{ books { get_book(book_id: $id) { id } } }", "($id: BigInt!)"),
        ("mutation($b: Draft!) { books { add_book(body: $b) } }", "($b: NewBookInput!)"),
        ("{ books.list_books { id } }", "nested braces"),
        ("{ books { get_book(book_id: $book.id) { id } } }", "A variable has no parts"),
        ("{ books { list_books() { id } } }", "empty parentheses"),
        ("{ books { list_books { id } }", "brace is missing"),
        ("{ books { list_books { id } } } }", "one closing brace too many"),
        ("{ books { list_books { id } @slice(limit: 1) } }", "before the braces"),
        ("{ books { list_books { * } } }", "Name the fields"),
        ("{ books { get_book(book_id=1) { id } } }", "`name: value`"),
        ("books { list_books { id } }", "`query { group"),
        ("```graphql\n{ __typename }\n```", "code fence"),
        ('mutation { books { add_book(body: {"title": "ab"}) } }', "no quotes"),
        ('mutation { books { add_book(body: {short-name: "ab"}) } }', "no hyphen"),
    ],
)
async def test_an_error_says_how_to_repair_the_query(bridge, query, hint):
    assert hint in message(await bridge.execute(query))


@pytest.mark.parametrize(
    ("query", "value", "hint"),
    [
        ("query($v: Genre) { books { list_books(genre: $v) { id } } }", "novel", "poetry, prose"),
        ("mutation($v: JSON!) { books { add_book(body: $v) } }", {"name": "x"}, "title: String!"),
        (
            'mutation($v: JSON) { books { add_book(body: {title: "ab", notes: $v}) } }',
            [float("nan")],
            "finite",
        ),
        (
            'mutation($v: JSON) { books { add_book(body: {title: "ab", notes: $v}) } }',
            [object()],
            "JSON values",
        ),
    ],
)
async def test_a_bad_variable_is_refused_with_what_would_do(bridge, calls, query, value, hint):
    assert hint in message(await bridge.execute(query, {"v": value})) and not calls


async def test_with_writes_off_the_error_names_the_flag_and_no_write(app):
    bridge = Bridge(app)
    assert "--allow-mutation" in message(await bridge.execute("mutation { books { x } }"))
    assert "add_book" not in message(await bridge.execute("{ books { add_boo } }"))


async def test_a_422_from_the_apps_own_handler_names_the_argument(app):
    @app.exception_handler(RequestValidationError)
    def refuse(request, error):
        return JSONResponse({"said": "no", "problems": error.errors()}, 422)

    response = await Bridge(app, allow_mutation=True).execute(
        'mutation { books { add_book(body: {title: "x"}) } }'
    )
    assert "`body.title`" in message(response)


@pytest.mark.parametrize("selection", ["{ pull_notes }", '@sort(by: "pull_notes") { a0 }'])
async def test_a_wide_type_first_lists_the_fields_that_share_a_word_with_the_unknown_one(selection):
    fields = dict.fromkeys((*(f"a{number}" for number in range(90)), "review_note"), (int, 0))
    app, row = FastAPI(), create_model("Row", **fields)
    app.get("/rows", response_model=list[row], name="rows", tags=["rows"])(list)
    assert "has: review_note, a0" in message(await Bridge(app).execute(f"{{ rows {{ rows {selection} }} }}"))


async def test_a_hint_does_not_keep_its_schema_alive():
    async with Bridge(make_app()) as bridge:
        assert "It is at" in message(await bridge.execute("{ list_books { id } }"))
        schema = weakref.ref(bridge.schema)
    del bridge
    gc.collect()
    assert schema() is None
