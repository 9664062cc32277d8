"""Headers, charsets, streams and schema keywords in a remote service's answers."""

import json

import pytest

from tests.catalog.documents import TEXT, content, ref, route, thing
from tests.upstream.wire import run, value_of, warnings_of

NUMBER = {"type": "integer"}
SSE, SEQUENCE = "text/event-stream", "application/json-seq"


def answering(wire, response, **schemas):
    return wire.bridge({"/x": {"get": route("x", responses={"200": response})}}, schemas)


def events_of(schema):
    data = {"type": "string", "contentMediaType": "application/json", "contentSchema": schema}
    return {"content": {SSE: {"itemSchema": thing(data=data, event=TEXT)}}}


@pytest.mark.parametrize("status", [200, 409])
async def test_standard_and_documented_headers_are_reported_and_no_credential(wire, status):
    shown = ["Warning", "Deprecation", "Sunset", "Operation-Location", "X-Ms-Continuation-Token"]
    secret = ["Set-Cookie", "Authorization", "X-Auth-Token", "X-Api-Key", "X-CSRF", "X-Session-Id"]
    wire.answers("ok", status=status, headers={name: f"of {name}" for name in (*shown, *secret, "X-Other")})
    documented = {name: {"schema": TEXT} for name in (*shown[3:], *secret, "Content-Type")}
    response = await run(answering(wire, {**content(TEXT), "headers": documented}), "x")
    plain = wire.http().headers
    assert response["extensions"]["headers"]["t.it"] == {name.lower(): plain[name] for name in shown}


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("Windows-31J", "cp932", "①髙橋"),
        ("Shift_JIS", "cp932", "①髙橋"),
        ("GB2312", "gbk", "朱镕基"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("ISO-8859-1", "cp1252", "€ café"),
        ("UTF-16", "utf-16", "é😀"),
        ("cp437", "cp437", "╬é"),
    ],
)
async def test_text_json_and_errors_are_decoded_by_their_label(wire, label, codec, text):
    bridge = answering(wire, content(TEXT))
    wire.answers(text.encode(codec), f"text/plain; charset={label}")
    assert value_of(await run(bridge, "x")) == wire.http().content.decode(codec) == text
    wire.answers(f'"{text}"'.encode(codec), f"application/json; charset={label}")
    assert value_of(await run(bridge, "x")) == text
    for body, media in ((f'{{"detail": "{text}"}}', "application/json"), (text, "text/plain")):
        wire.answers(body.encode(codec), f"{media}; charset={label}", 400)
        assert (await run(bridge, "x")).errors[0]["extensions"]["detail"] == text


@pytest.mark.parametrize("end", [b"data: 2", b"data: 2\n", b"event: x\ndata: 2\r\n"])
async def test_an_event_that_the_stream_ends_in_is_left_out_with_a_warning(wire, end):
    wire.answers(b"data: 1\n\n" + end, SSE)
    response = await run(answering(wire, events_of(NUMBER)), "x")
    assert value_of(response) == [1]
    assert "middle of an event" in warnings_of(response)[0]


async def test_an_id_lasts_until_the_next_and_a_name_for_one_event(wire):
    wire.answers(b"id: 7\nevent: a\ndata: 1\n\nevent: b\n\nid: \0\ndata: 2\n\nid\nevent:\ndata: 3\n\n", SSE)
    assert value_of(await run(answering(wire, {"content": {SSE: {}}}), "x")) == [
        {"event": "a", "id": "7", "data": 1},
        {"id": "7", "data": 2},
        {"data": 3},
    ]


async def test_the_name_of_a_typed_event_can_be_selected_and_filtered_on(wire):
    wire.answers(
        b'event: created\ndata: {"id": 1}\n\nevent: deleted\ndata: {"id": 1}\n\ndata: {"id": 2}\n\n', SSE
    )
    bridge = answering(wire, events_of(ref("Item")), Item=thing("id", id=NUMBER))
    rows = value_of(await run(bridge, "x { _event id }"))
    assert [tuple(row.values()) for row in rows] == [("created", 1), ("deleted", 1), ("message", 2)]
    assert value_of(await run(bridge, 'x @where(field: "_event", eq: "message") { id }')) == [{"id": 2}]


async def test_names_that_a_list_of_scalars_cannot_show_get_a_warning(wire):
    wire.answers(b"event: created\ndata: 1\n\nevent: deleted\ndata: 1\n\n", SSE)
    assert "differ in name" in warnings_of(await run(answering(wire, events_of(NUMBER)), "x"))[0]


async def test_a_json_text_sequence_has_records_that_span_lines(wire):
    records = [{"id": 1}, {"id": 2}]
    whole = b"".join(b"\x1e%s\n" % json.dumps(record, indent=2).encode() for record in records)
    bridge = answering(wire, {"content": {SEQUENCE: {"itemSchema": thing(id=NUMBER)}}})
    wire.answers(whole, SEQUENCE)
    assert await run(bridge, "x { id }") == {"data": {"t": {"it": records}}}
    wire.answers(b'\x1e{"id": ' + whole, SEQUENCE)
    response = await run(bridge, "x { id }")
    assert value_of(response) == records
    assert "cut short" in warnings_of(response)[0]


@pytest.mark.parametrize("target", ["Other", "#/components/schemas/Other"])
async def test_default_mapping_takes_a_missing_or_unknown_discriminator(wire, target):
    tag = {"propertyName": "kind", "mapping": {"cat": "Cat"}, "defaultMapping": target}
    pets = {"type": "array", "items": {"oneOf": [ref("Cat"), ref("Dog"), ref("Other")], "discriminator": tag}}
    models = {name: thing(kind=TEXT, name=TEXT) for name in ("Cat", "Dog", "Other")}
    wire.answers([{"kind": "cat"}, {"kind": "Dog"}, {"kind": "eel"}, {"name": "x"}])
    rows = value_of(await run(answering(wire, content(pets), **models), "x { __typename }"))
    assert [row["__typename"] for row in rows] == ["Cat", "Dog", "Other", "Other"]


def holder(reference, key, **keywords):
    return {**thing(part=reference), "$defs": {"part": {**thing(**{key: NUMBER}), **keywords}}}


@pytest.mark.parametrize(
    ("reference", "keywords"),
    [
        ({"$ref": "#part"}, {"$anchor": "part"}),
        ({"$dynamicRef": "#part"}, {"$dynamicAnchor": "part"}),
        ({"$ref": "#/$defs/part"}, {}),
    ],
)
async def test_an_anchor_or_a_pointer_is_looked_up_within_its_id(wire, reference, keywords):
    models = {key.upper(): {**holder(reference, key, **keywords), "$id": f"urn:t:{key}"} for key in "ab"}
    bridge = answering(wire, content(thing(one={"$ref": "urn:t:a"}, two=ref("B"))), **models)
    wire.answers({"one": {"part": {"a": 1}}, "two": {"part": {"b": 2}}})
    assert value_of(await run(bridge, "x { one { part { a } } two { part { b } } }")) == wire.http().json()
    assert "JSON" not in {str(field.type) for field in bridge.schema.type_map["A"].fields.values()}


@pytest.mark.parametrize("file", ["", "other.json"])
async def test_an_anchor_names_a_schema_in_this_file_or_another(wire, file):
    item = {**thing(id=NUMBER), "$anchor": "item"}
    (wire.folder / "other.json").write_text(json.dumps({"$defs": {"Item": item}}))
    bridge = answering(wire, content({"$ref": f"{file}#item"}), **({} if file else {"Item": item}))
    assert "x: Item\n" in bridge.sdl


async def test_a_required_key_that_is_no_property_can_be_sent_and_read(wire):
    model = thing("id", "tenant", id=NUMBER)
    bridge = wire.bridge({"/x": {"post": route("x", ref("M"), ref("M"))}}, {"M": model})
    wire.answers({"id": 1, "tenant": "a"})
    response = await run(bridge, 'x(body: {id: 1, tenant: "a"}) { id tenant }', "mutation")
    assert json.loads(wire.seen[0].body) == value_of(response) == wire.http().json()
