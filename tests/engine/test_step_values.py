"""A write gets the values that were meant, or is not sent."""

import pytest
from fastapi import Query

from gqlmcp import Bridge
from tests.engine.ledger import Order, make_ledger
from tests.engine.library import message
from tests.engine.test_steps import reading, steps


@pytest.fixture
def app():
    app = make_ledger(6)

    @app.get("/chosen", tags=["orders"])
    async def chosen(ids: list[int] = Query([])) -> list[Order]:
        return [one for one in app.state.orders.values() if not ids or one.id in ids]

    return app


async def test_each_item_gets_only_the_values_of_its_own_nested_list(bridge, app):
    read = """_query { customers { list_customers {
        name @export(as: "name") orders { items { id @export(as: "ids") } } } } }"""
    response = await bridge.execute(
        steps("put_label(name: $name, body: {ids: $ids}) @each(in: $name, max: 5)", read)
    )
    assert response.errors is None
    assert [body["ids"] for _, _, body in app.state.writes] == [[4], [1, 5], [2, 6], [3], []]


async def test_a_total_is_one_value_in_json(bridge, app):
    response = await bridge.execute(
        steps('put_label(name: "a", body: {n: $n})', reading('{ id @count @export(as: "n") }'))
    )
    assert app.state.writes == [("label", "a", {"n": 6})] and response.extensions is None


@pytest.mark.parametrize("text", ["$id", "was ${id}."])
async def test_a_variable_in_quotes_is_not_written_as_text(bridge, app, text):
    write = 'update_order(order_id: $id, body: {note: "NOTE"}) @each(in: $id, max: 9) { id }'
    assert (await bridge.execute(steps(write.replace("NOTE", "$identity")), dry_run=True)).errors is None
    response = await bridge.execute(steps(write.replace("NOTE", text)))
    assert "without quotes" in message(response) and app.state.writes == []


@pytest.mark.parametrize("variables", [{}, {"ids": None}, {"ids": []}])
@pytest.mark.parametrize(
    "fields",
    [
        "orders { purge(ids: $ids) }",
        """_query { orders { chosen(ids: $ids) { id @export(as: "id") } } }
           orders { delete_order(order_id: $id) @each(in: $id, max: 9) }""",
    ],
)
async def test_a_filter_that_a_url_would_drop_selects_nothing(bridge, app, fields, variables):
    document = f"mutation($ids: [BigInt!]) {{ {fields} }}"
    assert "Give it a value" in message(await bridge.execute(document, variables)) and app.state.writes == []
    assert (await bridge.execute(document, {"ids": [2]})).errors is None and len(app.state.writes) == 1


@pytest.mark.parametrize("directive", ['@where(field: "note", gt: "1Gi")', '@where(field: "note", ne: 900)'])
async def test_no_write_runs_on_rows_that_a_doubtful_comparison_chose(bridge, app, directive):
    for order in app.state.orders.values():
        order.note = "900Mi"
    read = reading(f'{directive} {{ id @export(as: "id") }}')
    assert "'note'" in message(await bridge.execute(steps(read=read))) and app.state.writes == []


async def test_an_empty_text_is_no_filter_for_a_delete():
    app, deleted = make_ledger(), []

    @app.delete("/notes", tags=["orders"])
    async def clear_notes(search: str = "") -> None:
        deleted.append(search)

    text = "mutation($q: String) { orders { clear_notes(search: $q) } }"
    response = await Bridge(app, allow_mutation=True).execute(text, {"q": ""})
    assert "no filter" in message(response) and not deleted
