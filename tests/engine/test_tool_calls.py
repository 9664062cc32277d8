import graphql
import pytest

from gqlmcp import Bridge
from gqlmcp.upstream import caller_with
from tests.engine.library import codes, message


async def call(bridge, name, arguments, fields):
    operation = next(operation for operation in bridge.api.routes if operation.name == name)
    return (await bridge.engine.call(operation, arguments, fields, caller_with({}))).decoded()


@pytest.mark.parametrize("fields", ["id author { name }", "{ id, author { name } } # a comment"])
async def test_fields_select_from_one_route(bridge, fields):
    response = await call(bridge, "get_book", {("path", "book_id"): 2}, fields)
    assert response == {"data": {"id": 2, "author": {"name": "Author 2"}}}


async def test_without_fields_the_answer_is_whole(bridge):
    assert await call(bridge, "get_author", {("path", "author_id"): 1}, None) == {
        "data": {"id": 1, "name": "Author 1"}
    }
    assert codes(await call(bridge, "get_author", {("path", "author_id"): 7}, None)) == ["HTTP_404"]


async def test_fields_may_start_with_directives(bridge):
    assert await call(bridge, "list_books", {}, "@slice(limit: 1) { id }") == {
        "data": [{"id": 1}],
        "extensions": {"counts": {"data": 4}},
    }


@pytest.mark.parametrize(
    "fields", ["id } other: list_books { id", "{ id } } } query { books { list_books { id }"]
)
async def test_fields_cannot_reach_another_route(bridge, calls, fields):
    assert codes(await call(bridge, "list_books", {}, fields)) == ["INVALID_DOCUMENT"] and not calls


class NoRoomsOrThirteen(graphql.ValidationRule):
    def enter_field(self, node, *_):
        if node.name.value == "room":
            self.report_error(graphql.GraphQLError("Rooms are private.", node))

    def enter_int_value(self, node, *_):
        if node.value == "13":
            self.report_error(graphql.GraphQLError("Unlucky.", node))


async def test_the_operators_rules_see_all_that_a_tool_sends_and_returns(app, calls):
    bridge, book = Bridge(app, validation_rules=[NoRoomsOrThirteen]), ("path", "book_id")
    assert "`fields`" in message(await call(bridge, "get_book", {book: 2}, None))
    assert "private" in message(await call(bridge, "get_book", {book: 2}, "place"))
    assert "Unlucky" in message(await call(bridge, "get_book", {book: 13}, "id")) and not calls
    assert await call(bridge, "get_book", {book: 2}, "id") == {"data": {"id": 2}}
    assert "errors" not in await call(bridge, "get_author", {("path", "author_id"): 1}, None)


@pytest.mark.parametrize(
    "fields",
    [
        '{ id @calc(expr: "place.room") }',
        '@where(field: "place.room", contains: "a") { id }',
        '@sort(by: "place.room") { place { __typename } }',
    ],
)
async def test_they_see_the_fields_on_a_directives_path(app, calls, fields):
    bridge = Bridge(app, validation_rules=[NoRoomsOrThirteen])
    assert "private" in message(await bridge.execute(f"{{ books {{ list_books {fields} }} }}"))
    assert "private" in message(await call(bridge, "list_books", {}, fields)) and not calls
    assert "errors" not in await call(bridge, "list_books", {}, fields.replace("place.room", "title"))
