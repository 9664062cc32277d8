"""Links of rows that leave out a scope which their type declares."""

import pytest
from fastapi import Query
from pydantic import BaseModel

from tests.catalog.links.documents import document, link_of
from tests.catalog.links.test_joins import ask, recording_app

SHELF = "/buckets/{bucket_id}/shelves/{shelf_id}"
HISTORY = 'history(bucket_id: "b", shelf_id: "s")'


class Record(BaseModel):
    id: int
    place: str


class Entry(BaseModel):
    id: int = 9
    bucket_id: str | None = None
    shelf_id: str | None = None
    record_id: int | None = None
    record_ids: list[int] | None = None


def make_store(*rows):
    app, calls = recording_app()

    @app.get(SHELF + "/history", tags=["t"], response_model_exclude_unset=True)
    async def history(bucket_id: str, shelf_id: str) -> list[Entry]:
        return list(rows)

    @app.get("/buckets/{bucket_id}/history", tags=["t"], response_model_exclude_unset=True)
    async def of_bucket(bucket_id: str) -> list[Entry]:
        return list(rows)

    @app.get(SHELF + "/records", tags=["t"])
    async def records(bucket_id: str, shelf_id: str, ids: list[int] = Query([])) -> list[Record]:
        return [await record(bucket_id, shelf_id, id) for id in ids]

    @app.get(SHELF + "/records/{id}", tags=["t"])
    async def record(bucket_id: str, shelf_id: str, id: int) -> Record:
        return Record(id=id, place=f"{bucket_id}/{shelf_id}/{id}")

    return app, calls


async def places(route, *rows, link="record"):
    data, errors, _ = await ask(make_store(*rows), f"rows: {route} {{ it: {link} {{ place }} }}")
    return [row["it"] and row["it"]["place"] for row in data["rows"]], errors


async def test_a_row_that_leaves_out_its_scope_has_that_of_its_call():
    rows = (
        Entry(record_id=1),
        Entry(record_id=2, bucket_id=None, shelf_id="s"),
        Entry(record_id=3, bucket_id="x", shelf_id="y"),
        Entry(),
    )
    assert await places(HISTORY, *rows) == (["b/s/1", "b/s/2", "x/y/3", None], [])


async def test_a_list_of_ids_and_a_directive_s_path_fall_back_too():
    where = '@where(field: "record.place", eq: "b/s/1")'
    store = make_store(Entry(record_id=1, record_ids=[2, 3]), Entry(record_id=4))
    data, errors, _ = await ask(store, f"{HISTORY} {where} {{ records {{ place }} }}")
    assert (data["history"], errors) == ([{"records": [{"place": "b/s/2"}, {"place": "b/s/3"}]}], [])


async def test_a_row_from_another_bucket_is_not_on_the_shelf_of_its_call():
    found, errors = await places(HISTORY, Entry(record_id=1, bucket_id="x"), Entry(record_id=2))
    assert (found, [error["path"] for error in errors]) == ([None, "b/s/2"], [["t", "rows", 0, "it"]])


async def test_an_id_with_no_known_scope_is_an_error_at_its_row_and_the_caller_can_give_it():
    route, rows = 'of_bucket(bucket_id: "b")', [Entry(record_id=1, shelf_id="y"), Entry(record_id=2), Entry()]
    found, errors = await places(route, *rows)
    assert (found, [error["path"] for error in errors]) == (["b/y/1", None, None], [["t", "rows", 1, "it"]])
    assert "`record(shelf_id: ...)`" in errors[0]["message"]
    assert await places(route, rows[1], link='record(shelf_id: "z")') == (["b/z/2"], [])


async def test_ids_with_no_known_scope_are_not_batched_and_make_a_condition_incomplete():
    store = make_store(Entry(record_id=1), Entry(record_id=2))
    _, errors, calls = await ask(store, 'of_bucket(bucket_id: "b") @where(field: "record.id", eq: 1) { id }')
    assert ([error["extensions"]["code"] for error in errors], len(calls)) == (["INCOMPLETE"], 1)


@pytest.mark.parametrize(("row", "ways"), [("", 1), ("source_bucket_id", 0)])
def test_a_row_that_speaks_of_a_second_scope_does_not_fall_back(row, ways):
    routes = ("/buckets/{bucket_id}/history [Entry]", "/buckets/{bucket_id}/records/{id} Record")
    api = document(*routes, Entry=f"bucket_id record_id {row}", Record="id")
    scope = link_of(api, "Entry.record").inputs[0]
    assert (scope.source, len(scope.inherited or ())) == (("bucket_id",), ways)
