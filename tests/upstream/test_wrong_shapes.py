"""Objects that are not what the document says: never read as nulls, and never fed to a directive."""

import random
from unittest.mock import patch

import pytest

from gqlmcp.engine.run import transcode
from tests.catalog.documents import TEXT, ref, route, thing
from tests.upstream.wire import run, value_of, warnings_of

NUMBER = {"type": "integer"}
ENVELOPE = {"code": 0, "message": "ok", "data": {"id": 1, "message": "hello"}}
WIDE = {"id": 1, "a": "a", "b": "b", "c": "c", "d": "d"}


def many(schema):
    return {"type": "array", "items": schema}


MODELS = {
    "Note": thing("id", "message", id=NUMBER, message=TEXT),
    "Person": thing(id=NUMBER, firstName=TEXT, note=ref("Note"), boss=ref("Person"), note_id=NUMBER),
    "Wide": thing(*WIDE, id=NUMBER, a=TEXT, b=TEXT, c=TEXT, d=TEXT, extra=TEXT),
    "Open": thing("id", "tag", id=NUMBER, tag={"type": ["string", "null"]}) | {"additionalProperties": True},
    "Paged": thing("data", "total", data=many(NUMBER), total=NUMBER),
    "Plain": thing("data", "kind", data=many(NUMBER), kind=TEXT),
}
BY_ID = [{"name": "note_id", "in": "path", "required": True, "schema": NUMBER}]
PAGE = [{"name": "cursor", "in": "query", "schema": TEXT}]
PATHS = {
    "/note": {"get": route("note", ref("Note"))},
    "/notes": {"get": route("notes", many(ref("Note")))},
    "/notes/{note_id}": {
        "get": route("get_note", ref("Note"), parameters=BY_ID),
        "delete": route("drop", parameters=BY_ID),
    },
    "/people": {"get": route("people", many(ref("Person")))},
    "/wide": {"get": route("wide", many(ref("Wide")))},
    "/open": {"get": route("open", many(ref("Open")))},
    "/either": {"get": route("either", {"oneOf": [ref("Paged"), ref("Plain")]})},
    "/page": {"get": route("page", thing(items=many(ref("Note")), next_cursor=TEXT), parameters=PAGE)},
    "/stream": {
        "get": route(
            "stream", responses={"200": {"content": {"application/jsonl": {"itemSchema": ref("Note")}}}}
        )
    },
}


@pytest.fixture(params=["cold", "warm"])
def ask(request, wire):
    async def ask(field, answer, kind="query"):
        wire.answers(answer)
        return await run(bridge, field, kind)

    bridge = wire.bridge(PATHS, MODELS)
    with patch.object(transcode, "WORTHWHILE_BYTES", 0 if request.param == "warm" else 10**9):
        yield ask


def only_error(response):
    [error] = response.errors
    assert error["extensions"]["code"] == "BAD_RESPONSE"
    assert "@raw" in error["message"]
    return error["path"][2:], error["message"]


async def test_an_envelope_is_not_the_model_though_it_has_the_selected_key(ask, wire):
    response = await ask("note { message }", ENVELOPE)
    assert response.data == {"t": {"it": None}}
    assert "code, message, data" in only_error(response)[1]
    assert value_of(await ask("note @raw", ENVELOPE)) == wire.http().json()


async def test_in_a_list_only_the_row_of_another_shape_is_lost(ask):
    response = await ask("notes { message }", [ENVELOPE["data"], ENVELOPE])
    assert response.data["t"]["it"] == [{"message": "hello"}, None]
    assert only_error(response)[0] == [1]


@pytest.mark.parametrize(
    "selection",
    [
        "{ id firstName }",
        '@where(field: "firstName", eq: "Ann") { id }',
        '@where(expr: "firstName == null") { id }',
        '@sort(by: "firstName") { id }',
        "{ firstName n: id @count }",
        "{ n: firstName @count }",
    ],
)
@pytest.mark.parametrize("row", [{"Id": 1, "FirstName": "Ann"}, {"id": 1, "first_name": "Ann"}])
async def test_keys_in_another_spelling_are_an_error_that_names_them(ask, selection, row):
    assert list(row)[1] in only_error(await ask(f"people {selection}", [row]))[1]


@pytest.mark.parametrize("note", [ENVELOPE, "ok", [ENVELOPE["data"]]])
@pytest.mark.parametrize(
    ("selection", "nest"),
    [
        ("{ note { message } }", False),
        ('@where(field: "note.message", ne: "x") { id }', False),
        ("{ boss { note { message } } }", True),
    ],
)
async def test_an_object_inside_a_row_is_judged_too(ask, selection, nest, note):
    row = {"id": 1, "note": note}
    response = await ask(f"people {selection}", [{"boss": {"boss": row}} if nest else row])
    only_error(response)
    assert "ok" not in str(response.data)


async def test_a_model_that_has_only_drifted_keeps_its_values(ask):
    drifted = {"id": 1, "a": "a", "b": "b", "c": "c", "renamed": "d"}
    assert value_of(await ask("wide { id a extra }", [drifted])) == [{"id": 1, "a": "a", "extra": None}]
    response = await ask("wide { id d }", [drifted])
    assert response.data["t"]["it"] == [{"id": 1, "d": None}]
    path, message = only_error(response)
    assert path == [0, "d"] and "renamed" in message


@pytest.mark.parametrize(
    ("field", "answer", "expected"),
    [
        ("note { id message }", {"id": 1}, {"id": 1, "message": None}),
        ("note { message }", {"id": 1, "message": "a", "new": 1}, {"message": "a"}),
        ("people { firstName }", [{}, {"id": 1, "new": 1}], [{"firstName": None}] * 2),
        ("people { firstName }", [{"_links": {}}, {"$schema": "a"}], [{"firstName": None}] * 2),
        ("either { data }", {"data": [1], "kind": "a", "new": 1}, {"data": [1]}),
    ],
)
async def test_missing_keys_alone_or_further_keys_alone_are_no_fault(ask, field, answer, expected):
    assert value_of(await ask(field, answer)) == expected


async def test_a_model_that_allows_further_keys_may_leave_out_its_nulls(ask):
    assert value_of(await ask("open { id tag }", [{"id": 1, "new": 1}])) == [{"id": 1, "tag": None}]
    only_error(await ask("open { tag }", [{"code": 0, "tag": "ok"}]))


async def test_an_object_that_is_no_member_of_its_union_is_an_error(ask):
    assert "code, data" in only_error(await ask("either { data }", {"code": 0, "data": []}))[1]


async def test_no_link_is_followed_from_a_key_that_is_spelled_otherwise(wire):
    link = {"type": "Person", "field": "linked", "operation": "get_note", "arguments": {"note_id": "note_id"}}
    wire.answers([{"id": 1, "noteId": 2}])
    response = await run(wire.bridge(PATHS, MODELS, links=[link]), "people { linked { id } }")
    assert only_error(response)[0] == [0, "linked"]
    assert len(wire.seen) == 1


@pytest.mark.parametrize("rows", [[ENVELOPE["data"], ENVELOPE], [ENVELOPE["data"], "ok"], ENVELOPE])
async def test_no_page_of_another_shape_is_counted_in_silence(ask, rows):
    only_error(await ask("page { items { n: message @count } }", {"items": rows}))


async def test_the_items_of_a_stream_are_judged(wire):
    wire.answers(b'{"id": 1, "message": "a"}\n{"code": 500, "message": "failed"}\n', "application/jsonl")
    assert only_error(await run(wire.bridge(PATHS, MODELS), "stream { message }"))[0] == [1]


@pytest.mark.parametrize("directive", ["", '@where(field: "message", ne: "x")'])
async def test_no_write_runs_on_an_export_from_rows_of_another_shape(wire, directive):
    wire.answers([ENVELOPE["data"], {"id": 7, "error": "gone"}])
    read = f'_query {{ t {{ notes {directive} {{ id @export(as: "id") }} }} }}'
    async with wire.bridge(PATHS, MODELS) as bridge:
        response = await bridge.execute(
            f"mutation {{ {read} t {{ drop(note_id: $id) @each(in: $id, max: 9) }} }}"
        )
    assert [error["extensions"]["code"] for error in response.errors] == ["BAD_RESPONSE", "NOT_RUN"]
    assert {seen.method for seen in wire.seen} == {"GET"}


def corrupted(chance, model, depth=0):
    row = {}
    for key, schema in MODELS[model]["properties"].items():
        inner = schema.get("$ref", "").rpartition("/")[2]
        if chance.random() < 0.85 and not (inner and depth > 1):
            spelled = key if chance.random() < 0.9 else chance.choice([key.title(), key.lower(), "new"])
            row[spelled] = corrupted(chance, inner, depth + 1) if inner else 1 if schema is NUMBER else "a"
    return row if chance.random() < 0.9 else chance.choice([ENVELOPE, {}, None, "a", [row]])


async def test_every_decoder_gives_the_same_answer(wire):
    chance, bridge = random.Random(17), wire.bridge(PATHS, MODELS)
    fields = {
        ("people", "Person"): ["id", "firstName", "note { message }", "boss { firstName }", "n: id"],
        ("wide", "Wide"): [*WIDE, "extra"],
    }
    broken = 0
    async with bridge:
        for _ in range(150):
            (name, model), keys = chance.choice(list(fields.items()))
            wire.answers([corrupted(chance, model) for _ in range(chance.randint(1, 2))])
            directive = chance.choice(["", "", '@sort(by: "id")'])
            selection = " ".join(chance.sample(keys, chance.randint(1, 3)))
            query = f"{{ t {{ {name} {directive} {{ {selection} }} }} }}"
            answers = []
            for worthwhile in (0, 10**9):
                with patch.object(transcode, "WORTHWHILE_BYTES", worthwhile):
                    answers.append(await bridge.execute(query))
            assert answers[0] == answers[1], (query, wire.answer)
            assert "INTERNAL_ERROR" not in str(answers[0])
            broken += "errors" in answers[0]
    assert 30 < broken < 120


async def test_a_cut_emoji_stops_no_paged_read(wire):
    wire.answers(rb'{"items": [{"id": 1, "message": "a\ud83d"}], "title": "\ud83d", "next_cursor": null}')
    response = await run(wire.bridge(PATHS, MODELS), "page { items { n: id @count } }")
    assert response == {"data": {"t": {"it": {"items": [{"n": 1}]}}}}


@pytest.mark.parametrize(
    ("media", "frame"),
    [
        ("application/jsonl", b"%s\n"),
        ("application/json-seq", b"\x1e%s\n"),
        ("text/event-stream", b"data: %s\n\n"),
    ],
)
async def test_a_cut_emoji_in_a_stream_is_warned_of(wire, media, frame):
    responses = {"200": {"content": {media: {"schema": ref("Note")}}}}
    bridge = wire.bridge({"/stream": {"get": route("stream", responses=responses)}}, MODELS)
    wire.answers(frame % rb'{"id": 1, "message": "a\ud83d"}', media)
    response = await run(bridge, "stream { message }")
    assert response.data["t"]["it"] == [{"message": "a\ufffd"}]
    assert "half an emoji" in str(warnings_of(response))


async def test_raw_works_on_a_write_and_on_each_item(wire):
    wire.answers(b"gone", "text/plain")
    field = "drop(note_id: $ids) @each(in: $ids, max: 2) @raw"
    response = await run(wire.bridge(PATHS, MODELS), field, "mutation", "($ids: [Int!]!)", {"ids": [1, 2]})
    assert value_of(response) == ["gone", "gone"]
    assert [seen.target for seen in wire.seen] == ["/notes/1", "/notes/2"]


async def test_a_link_says_once_that_its_route_is_deprecated(wire):
    link = {"type": "Person", "field": "linked", "operation": "get_note", "arguments": {"note_id": "note_id"}}
    wire.answers([{"note_id": 1}, {"note_id": 2}], headers={"Deprecation": "@1"})
    paths = {**PATHS, "/notes/{note_id}": {"get": route("get_note", many(ref("Person")), parameters=BY_ID)}}
    response = await run(wire.bridge(paths, MODELS, links=[link]), "people { linked { note_id } }")
    assert len(wire.seen) == 3
    assert list(response.extensions["headers"].values()) == [{"deprecation": "@1"}] * 2
