import json
from typing import Literal

import pytest
from pydantic import BaseModel

from gqlmcp import Bridge
from tests.engine.library import BOOKS, codes, message


@pytest.mark.parametrize(
    ("directives", "ids"),
    [
        ('@where(field: "genre", eq: "poetry")', [2]),
        ('@where(field: "genre", eq: poetry)', [2]),
        ('@where(field: "price", eq: 9.5)', [1, 4]),
        ('@where(field: "price", gte: "10")', [2, 3]),
        ('@where(field: "price", gt: 9.5, lt: 100)', [2]),
        ('@where(field: "added", gt: "2024-01-02T02:00:00Z")', [1, 4]),
        ('@where(field: "added", lt: "2024-01-01")', [3]),
        ('@where(field: "added", eq: "2024-01-02T04:00:00Z")', [1]),
        ('@where(field: "rating", eq: null)', [2, 4]),
        ('@where(field: "rating", ne: 3)', [1, 2, 4]),
        ('@where(field: "rating", lte: 4)', [3]),
        ('@where(field: "id", in: [4, "2"])', [2, 4]),
        ('@where(field: "lent", eq: true)', [4]),
        ('@where(field: "title", contains: "s")', [1, 2]),
        ('@where(field: "tags", contains: "sea") @where(field: "tags", contains: "food")', [3]),
        ('@where(field: "tags", contains: "se")', []),
        ('@where(field: "tags", eq: "food")', [3]),
        ('@where(field: "notes.n", eq: "2")', [1]),
        ('@where(field: "place", ne: null)', [2]),
        ('@where(field: "place.room", eq: "east")', [2]),
        ('@where(field: "edition.minutes", gt: 60)', [4]),
        ('@where(field: "notes.n", eq: 2)', [1]),
        ('@sort(by: "price", desc: true)', [3, 2, 1, 4]),
        ('@sort(by: "added")', [3, 2, 1, 4]),
        ('@sort(by: "rating", desc: true)', [1, 3, 2, 4]),
        ('@slice(offset: 1, limit: 2) @sort(by: "title") @where(field: "id", ne: 2)', [3, 1]),
    ],
)
async def test_lists_are_filtered_sorted_and_sliced_by_value(bridge, directives, ids):
    response = await bridge.execute(f"{{ books {{ list_books {directives} {{ id }} }} }}")
    assert "errors" not in response
    assert [book["id"] for book in response["data"]["books"]["list_books"]] == ids


async def test_counts_before_slicing_are_reported_by_path(bridge):
    response = await bridge.execute(
        "{ books { n: list_books @slice(limit: 0) { id } list_books(ids: [3]) { tags @slice(limit: 1) } } }"
    )
    assert response["data"]["books"] == {"n": [], "list_books": [{"tags": ["sea"]}]}
    assert response["extensions"]["counts"] == {"books.n": 4, "books.list_books.0.tags": 2}


async def test_directives_take_variables_and_drop_an_unset_condition(bridge):
    text = """query($f: String!, $min: Int, $n: Int) {
        books { list_books @where(field: $f, gte: $min) @slice(limit: $n) { id } } }"""
    for variables, count in [({"f": "id", "min": 3}, 2), ({"f": "id"}, 4), ({"f": "price", "n": 1}, 1)]:
        assert len((await bridge.execute(text, variables))["data"]["books"]["list_books"]) == count


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ('list_books @where(field: "titel", eq: "x")', "Did you mean 'title'"),
        ('list_books @where(field: "genre", eq: "Poetry")', "poetry, prose"),
        ('list_books @where(field: "rating", gt: "good")', "cannot be compared"),
        ('list_books @where(field: "title")', "needs a condition"),
        ('list_books @sort(by: "title.x")', "has no fields"),
        ('list_books @where(field: "place", eq: "east")', "room, row"),
        ('list_books @where(field: "title", eq: ["Moss", "Salt"])', "`in:`"),
        ('list_books @where(field: "title", eq: {like: "M"})', "holds String"),
        ('list_books @where(field: "id", contains: 1)', "`eq:`"),
        ('list_books @where(field: "rating", gt: "2024-01-01T00:00:00Z")', "cannot be compared"),
        ("list_books @sort", "Name the field"),
        ("list_books @slice(limit: -1)", "negative"),
        ('list_books @pick(paths: ["id"])', "acts on JSON"),
        ("get_book(book_id: 1) @slice(limit: 1)", "Put it on a list inside: tags"),
        ("list_books @slice(limit: 1) { id } list_books", "alias"),
    ],
)
async def test_a_directive_that_cannot_work_is_refused(bridge, calls, field, said):
    response = await bridge.execute(f"{{ books {{ {field} {{ id }} }} }}")
    assert said in message(response) and "data" not in response and not calls


async def test_a_directive_on_introspection_is_refused(bridge):
    assert "introspection" in message(
        await bridge.execute("{ __schema { types @slice(limit: 1) { name } } }")
    )


@pytest.mark.parametrize(
    ("declared", "condition", "value", "ids"),
    [
        ("Genre", '"genre", eq', "poetry", [2]),
        ("DateTime!", '"added", gt', "2024-02-01T00:00:00Z", [4]),
        ("[BigInt!]!", '"id", in', [1, 3], [1, 3]),
        ("[String!]", '"tags", eq', ["sea"], [1]),
        ("Int!", '"id", gt', 5_000_000_000, []),
    ],
)
async def test_an_operand_may_be_a_variable_of_the_fields_own_type(bridge, declared, condition, value, ids):
    text = f"query($v: {declared}) {{ books {{ list_books @where(field: {condition}: $v) {{ id }} }} }}"
    assert await bridge.execute(text, {"v": value}) == {
        "data": {"books": {"list_books": [{"id": n} for n in ids]}}
    }


class Basket(BaseModel):
    width: int


class Kennel(BaseModel):
    number: int


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    mood: Literal["calm", "wild"] = "calm"
    size: int = 1
    home: Basket = Basket(width=3)


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    mood: Literal["good", "loud"] = "loud"
    size: str = "big"
    home: Kennel = Kennel(number=3)


@pytest.mark.parametrize("condition", ['"mood", eq: "loud"', '"size", eq: "big"', '"home.number", eq: 3'])
async def test_a_path_may_have_another_type_in_each_member_of_a_union(app, condition):
    @app.get("/pets")
    def pets() -> list[Cat | Dog]:
        return [Cat(), Dog()]

    response = await Bridge(app).execute(f"{{ pets {{ pets @where(field: {condition}) {{ __typename }} }} }}")
    assert response == {"data": {"pets": {"pets": [{"__typename": "Dog"}]}}}


async def untyped(bridge, app, payload, directives):
    app.state.payload = json.dumps(payload).encode()
    response = await bridge.execute(f"{{ canned {{ untyped {directives} }} }}")
    return response["data"]["canned"]["untyped"], response


async def test_untyped_lists_are_shaped_and_picked(bridge, app):
    shaping = (
        '@where(field: "price", lt: 50) @sort(by: "price", desc: true) @pick(paths: ["id", "place.room"])'
    )
    value, _ = await untyped(bridge, app, BOOKS, shaping)
    assert value == [{"id": 2, "place": {"room": "east"}}, {"id": 1, "place": None}, {"id": 4, "place": None}]


async def test_pick_goes_through_lists_and_names_a_path_that_nothing_has(bridge, app):
    value, response = await untyped(
        bridge, app, {"items": BOOKS[:2], "n": 2}, '@pick(paths: ["items.id", "m"])'
    )
    assert value == {"items": [{"id": 1}, {"id": 2}]}
    assert "'m'" in message(response) and "items, n" in message(response)


async def test_a_key_with_a_dot_is_reached_as_the_error_spells_it(bridge, app):
    payload = {"gpt-3.5": {"price": 1, "size": 2}, "a[0]": 3}
    assert "[gpt-3.5], a[0]" in message((await untyped(bridge, app, payload, '@pick(paths: ["gpt-3.5"])'))[1])
    value, _ = await untyped(bridge, app, payload, '@pick(paths: ["[gpt-3.5].price", "a[0]"])')
    assert value == {"gpt-3.5": {"price": 1}, "a[0]": 3}


async def test_a_total_on_an_untyped_envelope_names_its_list(bridge, app):
    value, response = await untyped(bridge, app, {"books": BOOKS, "n": 4}, "{ n: id @count }")
    assert value is None and "`{ books @... { id } }`" in message(response)


@pytest.mark.parametrize(("payload", "said"), [(BOOKS, "title"), ({"items": []}, "Its keys are items")])
async def test_a_filter_that_does_not_fit_untyped_data_is_an_error(bridge, app, payload, said):
    value, response = await untyped(bridge, app, payload, '@where(field: "titel", eq: "Moss")')
    assert value is None and codes(response) == ["INVALID_ARGUMENT"] and said in message(response)
