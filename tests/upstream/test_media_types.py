"""Bodies in each media type that a route declares, held equal to what a plain client sends."""

import json
from email import message_from_bytes

import pytest

from tests.catalog.documents import TEXT, ref, route, thing
from tests.upstream.wire import run, warnings_of

PET = thing("name", name=TEXT)
BYTES = {"type": "string", "format": "binary"}
STEPS = {"type": "array", "items": thing("op", op=TEXT, path=TEXT)}
JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
STEP, MERGE, STRATEGIC = (f"application/{kind}-patch+json" for kind in ("json", "merge", "strategic-merge"))
APPLY = "application/apply-patch+yaml"


def taking(wire, schemas, method="post", encoding=None, **settings):
    content = {name: {"schema": schema, "encoding": encoding or {}} for name, schema in schemas.items()}
    operation = route("x", requestBody={"content": content, "required": True})
    return wire.bridge({"/x": {method: operation}}, {"Pet": PET}, **settings)


def parts_of(seen):
    head = f"Content-Type: {seen.headers['content-type']}\r\n\r\n".encode()
    return [
        (
            part.get_param("name", header="content-disposition"),
            part.get_filename(),
            part.get_payload(decode=True),
        )
        for part in message_from_bytes(head + seen.body).get_payload()
    ]


async def test_a_route_that_takes_json_or_multipart_can_be_sent_either(wire):
    bridge = taking(wire, {JSON: ref("Pet"), MULTIPART: thing(name=TEXT, photo=BYTES)})
    assert (await wire.sent(bridge, 'x(body: {name: "a"})', "mutation")).content == (JSON, b'{"name":"a"}')
    field = 'x(body_multipart: {name: "a", photo: {filename: "p.png", base64: "AP8="}})'
    seen = await wire.sent(bridge, field, "mutation")
    wire.http("POST", data={"name": "a"}, files={"photo": ("p.png", b"\0\xff")})
    assert parts_of(seen) == parts_of(wire.seen[-1])
    for arguments in ("", '(body: {name: "a"}, body_multipart: {name: "b"})'):
        assert "exactly one of `body` and `body_multipart`" in await wire.refusal(
            bridge, f"x{arguments}", "mutation"
        )


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        (f'body: {{name: "a b"}}, content_type: "{FORM}"', (FORM, b"name=a%20b")),
        ('body_file: {text: "<pet/>"}', ("application/xml", b"<pet/>")),
        ('body_file: {text: "a,b", content_type: "text/csv"}', ("text/csv", b"a,b")),
        ('body_file: {text: "a,b"}, content_type: "text/csv"', ("text/csv", b"a,b")),
    ],
)
async def test_each_declared_media_type_can_be_chosen(wire, arguments, sent):
    bridge = taking(
        wire, {"application/xml": ref("Pet"), JSON: ref("Pet"), FORM: ref("Pet"), "text/csv": TEXT}
    )
    assert (await wire.sent(bridge, f"x({arguments})", "mutation")).content == sent
    assert FORM in await wire.refusal(bridge, 'x(body: {name: "a"}, content_type: "a/b")', "mutation")


def test_further_names_for_json_add_no_argument(wire):
    bridge = taking(wire, dict.fromkeys((STEP, JSON, "text/json", "application/*+json", "*/*"), ref("Pet")))
    assert "x(body: PetInput!): String" in bridge.sdl


@pytest.mark.parametrize(
    ("arguments", "media_type", "body"),
    [
        ("body: {a: 1}", STRATEGIC, b'{"a":1}'),
        ('body: [{op: "remove"}]', STEP, b'[{"op":"remove"}]'),
        (f'body: {{a: 1}}, content_type: "{MERGE}"', MERGE, b'{"a":1}'),
        (f'body: {{a: 1}}, content_type: "{APPLY}"', APPLY, b'{"a":1}'),
        (f'body: "a: 1", content_type: "{APPLY}"', APPLY, b"a: 1"),
    ],
)
async def test_a_patch_goes_by_its_value_unless_a_type_is_chosen(wire, arguments, media_type, body):
    bridge = taking(wire, {name: {"type": "object"} for name in (APPLY, STEP, MERGE, STRATEGIC)}, "patch")
    assert (await wire.sent(bridge, f"x({arguments})", "mutation")).content == (media_type, body)


@pytest.mark.parametrize(("order", "for_steps"), [((STEP, MERGE), "body"), ((MERGE, STEP), "body_json")])
async def test_an_object_is_no_json_patch_whichever_is_declared_first(wire, order, for_steps):
    bridge = taking(wire, {name: STEPS if name == STEP else ref("Pet") for name in order}, "patch")
    assert (await wire.sent(bridge, 'x(body: {name: "a"})', "mutation")).content == (MERGE, b'{"name":"a"}')
    seen = await wire.sent(bridge, f'x({for_steps}: [{{op: "add"}}])', "mutation")
    assert seen.content == (STEP, b'[{"op":"add"}]')


async def test_any_body_lets_a_route_take_what_its_document_leaves_out(wire):
    bridge = wire.bridge({"/x": {"post": route("x")}}, any_body=["POST /x"])
    seen = await wire.sent(bridge, 'x(body_file: {base64: "AP8="})', "mutation")
    assert seen.content == ("application/octet-stream", b"\0\xff")
    assert (await wire.sent(bridge, "x", "mutation")).content == (None, b"")


async def test_beside_a_fixed_credential_no_other_media_type_carries_a_form_of_free_keys(wire):
    content = {JSON: {"schema": PET}, FORM: {"schema": {"type": "object"}}, "*/*": {}}
    wire.url += "?api_key=operator-secret"
    try:
        bridge = wire.bridge({"/x": {"post": route("x", requestBody={"content": content})}})
    finally:
        wire.url = wire.url.partition("?")[0]
    assert "body_form" not in bridge.sdl
    field = f'x(body_file: {{text: "api_key=other", content_type: "{FORM}"}})'
    assert "another identity" in await wire.refusal(bridge, field, "mutation")


async def test_a_multipart_property_without_a_type_is_a_file(wire):
    form = thing(file={}, more={"type": "array", "items": {}}, meta={})
    bridge = taking(wire, {MULTIPART: form}, encoding={"meta": {"contentType": JSON}})
    field = (
        'x(body: {meta: {a: 1}, file: {filename: "a", base64: "AP8="}, more: [{filename: "b", text: "c"}]})'
    )
    seen = await wire.sent(bridge, field, "mutation")
    wire.http("POST", data={"meta": '{"a":1}'}, files=[("file", ("a", b"\0\xff")), ("more", ("b", b"c"))])
    assert parts_of(seen) == parts_of(wire.seen[-1])


async def test_an_untyped_property_that_is_not_named_like_a_file_takes_a_value_too(wire):
    bridge = taking(wire, {MULTIPART: thing(url={"description": "Its address."}, options={})})
    seen = await wire.sent(bridge, 'x(body: {url: "a", options: {text: "b", size: 1}})', "mutation")
    assert parts_of(seen) == [("url", None, b"a"), ("options", None, b'{"text":"b","size":1}')]


ONE_OR_MANY = {"anyOf": [ref("Pet"), {"type": "array", "items": ref("Pet")}]}


@pytest.mark.parametrize(
    ("schema", "text", "parsed"),
    [
        (ONE_OR_MANY, '{"name": "a"}', True),
        (ONE_OR_MANY, ' [{"name": "a"}]', True),
        ({"type": "object"}, '{"a": 1}', True),
        ({"anyOf": [TEXT, {"type": "array", "items": TEXT}]}, '["a"]', False),
        ({}, '{"a": 1}', False),
    ],
)
@pytest.mark.parametrize("nested", [False, True])
async def test_json_text_is_parsed_where_no_string_is_allowed_and_else_warned_of(
    wire, schema, text, parsed, nested
):
    bridge = taking(wire, {JSON: thing(key=schema) if nested else schema})
    literal = f"{{key: {json.dumps(text)}}}" if nested else json.dumps(text)
    response = await run(bridge, f"x(body: {literal})", "mutation")
    value = json.loads(text) if parsed else text
    assert json.loads(wire.seen[0].body) == ({"key": value} if nested else value)
    assert ["holds JSON" in warning for warning in warnings_of(response)] == [True] * (not parsed)


async def test_a_string_that_is_documented_as_one_may_hold_json(wire):
    seen = await wire.sent(taking(wire, {JSON: thing(key=TEXT)}), 'x(body: {key: "[1]"})', "mutation")
    assert seen.body == b'{"key":"[1]"}'
