"""Huge replies and outputs are handled in parts, which must not show in the response."""

import json

import pytest
from fastapi import FastAPI, Response
from pydantic import BaseModel

from gqlmcp import Bridge
from gqlmcp.engine.run.transcode import HUGE_BYTES

TEXT = '],["x\\' * 400
COUNT = HUGE_BYTES // len(TEXT) + 1


class Row(BaseModel):
    id: int
    text: str


@pytest.mark.parametrize("last_id", [COUNT - 1, None])
async def test_every_row_is_given_and_counted_and_a_bad_one_is_reported(last_id):
    app, ids = FastAPI(), [*range(COUNT - 1), last_id]

    @app.get("/rows", tags=["t"], response_model=list[Row])
    def rows(offset: int = 0, limit: int = COUNT):
        return Response(json.dumps([{"id": n, "text": TEXT} for n in ids]), media_type="application/json")

    response = await Bridge(app).execute("{ t { rows { id text } } }")
    assert response.data["t"]["rows"] == [{"id": n, "text": TEXT} for n in ids]
    assert response.extensions["pages"]["t.rows"]["read"] == COUNT
    assert [error["path"] for error in response.errors or ()] == [["t", "rows", COUNT - 1, "id"]] * (
        not last_id
    )


async def test_a_large_output_that_is_encoded_early_keeps_its_nulls_and_nested_lists():
    app = FastAPI()
    values = [None, {"a": {"b": "x" * 900}}, {"a": None}, {"a": [{"b": "y" * 900}]}, {"a": {"b": "z" * 900}}]
    rows = [{"meta": values[n % 2 if n < 1500 else n % 5]} for n in range(3000)]
    app.get("/rows", tags=["t"], name="rows")(lambda: rows)
    query = '{ t { rows { one: meta { a { b } } two: meta @pick(paths: ["a.b"]) } } }'
    expected = [{"one": row["meta"], "two": row["meta"]} for row in rows]
    assert await Bridge(app).execute(query) == {"data": {"t": {"rows": expected}}}


async def test_a_large_export_reaches_a_filter_and_a_body():
    app = FastAPI()

    @app.get("/rows", tags=["t"])
    def rows(step: int) -> list[Row]:
        return [Row(id=n, text="") for n in range(0, 20_000, step)]

    @app.post("/total", tags=["t"])
    def total(ids: list[int]) -> int:
        return sum(ids)

    query = """mutation { _query { t { rows(step: 2) { id @export(as: "id") }
        both: rows(step: 3) @where(field: "id", in: $id) { id @count } } } t { total(body: $id) } }"""
    response = await Bridge(app, allow_mutation=True).execute(query)
    assert response.errors is None
    assert response.data["_query"]["t"]["both"] == [{"id": len(range(0, 20_000, 6))}]
    assert response.data["t"] == {"total": sum(range(0, 20_000, 2))}
