"""Huge replies and outputs are handled in parts, which must not show in the response."""

import json
from unittest.mock import patch

import pytest
from fastapi import FastAPI, Response
from pydantic import BaseModel

from gqlmcp import Bridge
from gqlmcp.engine.meter import CHUNK
from gqlmcp.engine.run import output, runner, transcode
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


class Part(BaseModel):
    sku: str
    qty: int


class Crate(BaseModel):
    id: int
    row_id: int
    label: str
    parts: list[Part]


class Crates(BaseModel):
    items: list[Crate]
    site: str


def make_crates():
    """Some rows break their document, and one has half a character."""
    app, crates = FastAPI(), []
    for n in range(2 * CHUNK + 1):
        parts = [{"sku": f"s{(n + k) % 5}", "qty": k} for k in range(n % 3)]
        crates.append({"id": n, "row_id": n % 3, "label": f"c{n * 7 % 100}", "parts": parts})
    crates[3], crates[CHUNK + 5]["id"], crates[-1]["label"] = {"error": "gone"}, None, "\ud83d"

    def add(name, model, body):
        reply = Response(json.dumps(body, indent=1), media_type="application/json")
        app.get(f"/{name}", tags=["t"], name=name, response_model=model)(lambda: reply)

    add("bare", list[Crate], crates)
    add("untyped", None, crates)
    add("wrapped", Crates, {"items": crates, "site": "x"})
    add("loose", None, {"items": crates, "site": "x"})
    add("misdocumented", Crates, crates)

    @app.get("/rows/{row_id}", tags=["t"])
    def row(row_id: int) -> Row:
        return Row(id=row_id, text=f"r{row_id}")

    return app


ON_ROWS = [
    "{ n: id parts { sku } }",
    "{ parts @flatten { sku qty @sum } }",
    "{ id parts @slice(limit: 1) { qty } }",
    "@slice(offset: 2, limit: 3) { id }",
    '@where(field: "parts.qty", gt: 0) @sort(by: "label") @slice(limit: 3) { id label }',
]
PLACES = ["bare %s", "untyped %s", "wrapped { site items %s }", "loose { site items %s }"]
IN_CHUNKS = [
    *(place % rows for place in PLACES for rows in ON_ROWS),
    "wrapped { items { label row { text } } }",
    "wrapped { items { id parts { sku } } }",
    "untyped @slice(offset: 1)",
    'untyped @pick(paths: ["label", "parts.sku"])',
    'loose @pick(paths: ["site", "items.parts.sku"])',
]
AT_ONCE = [
    "misdocumented { n: site }",
    'wrapped { n: site @calc(expr: "sum(items.parts.qty)") items { id } }',
    "loose { a: items { id } b: items }",
    "loose { items }",
]


@pytest.mark.parametrize("field", IN_CHUNKS + AT_ONCE)
async def test_a_huge_list_is_decoded_in_chunks_with_the_same_result(field):
    bridge, query, lengths = Bridge(make_crates()), f"{{ t {{ {field} }} }}", [0]
    expected = await bridge.execute(query)

    def settled(value, reply, settle=transcode._settled):
        lengths.append(reply.json.count(b'"label"'))
        return settle(value, reply)

    with (
        patch.object(output, "HUGE_BYTES", 1000),
        patch.object(runner, "HUGE_BYTES", 1000),
        patch.object(transcode, "_settled", settled),
    ):
        assert await bridge.execute(query) == expected
    assert expected.data and (0 < max(lengths) <= CHUNK) == (field in IN_CHUNKS)
