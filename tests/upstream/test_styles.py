"""Parameters and bodies on the wire. The expected texts follow the OpenAPI specification's style table."""

import email
import email.policy
from urllib.parse import parse_qsl

import pytest

from tests.catalog.documents import route
from tests.upstream.calling import call
from tests.upstream.wire import run, warnings_of

STRING = {"type": "string"}
LIST = {"type": "array", "items": STRING}
OBJECT = {"type": "object", "properties": {"R": {"type": "integer"}, "G": {"type": "integer"}}}
VALUES = [(STRING, '"blue"'), (LIST, '["blue", "black"]'), (OBJECT, "{R: 100, G: 200}")]


def parameter(location, schema, **keys):
    return {
        "parameters": [
            {"name": "color", "in": location, "required": location == "path", "schema": schema, **keys}
        ]
    }


def body(media_type, schema, **keys):
    return {"requestBody": {"content": {media_type: {"schema": schema, **keys}}}}


def fields(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(
    ("style", "explode", "expected"),
    [
        ("simple", False, ["blue", "blue,black", "R,100,G,200"]),
        ("simple", True, ["blue", "blue,black", "R=100,G=200"]),
        ("label", False, [".blue", ".blue,black", ".R,100,G,200"]),
        ("label", True, [".blue", ".blue.black", ".R=100.G=200"]),
        ("matrix", False, [";color=blue", ";color=blue,black", ";color=R,100,G,200"]),
        ("matrix", True, [";color=blue", ";color=blue;color=black", ";R=100;G=200"]),
    ],
)
async def test_path_styles(bridge_to, style, explode, expected):
    for (schema, value), text in zip(VALUES, expected, strict=True):
        bridge = bridge_to(parameter("path", schema, style=style, explode=explode), "/it/{color}")
        assert (await call(bridge, f"(color: {value})"))["path"] == f"/it/{text}"


@pytest.mark.parametrize(
    ("style", "explode", "expected"),
    [
        ("form", False, ["color=blue", "color=blue,black", "color=R,100,G,200"]),
        ("form", True, ["color=blue", "color=blue&color=black", "R=100&G=200"]),
        ("spaceDelimited", False, ["color=blue", "color=blue%20black", "color=R%20100%20G%20200"]),
        ("pipeDelimited", False, ["color=blue", "color=blue%7Cblack", "color=R%7C100%7CG%7C200"]),
        (
            "deepObject",
            True,
            ["color=blue", "color%5B%5D=blue&color%5B%5D=black", "color%5BR%5D=100&color%5BG%5D=200"],
        ),
    ],
)
async def test_query_styles(bridge_to, style, explode, expected):
    for (schema, value), text in zip(VALUES, expected, strict=True):
        bridge = bridge_to(parameter("query", schema, style=style, explode=explode))
        assert (await call(bridge, f"(color: {value})"))["query"] == text


async def test_header_style(bridge_to):
    for (schema, value), text in zip(VALUES, ["blue", "blue,black", "R,100,G,200"], strict=True):
        bridge = bridge_to(parameter("header", schema), header_argument=["*"])
        assert (await call(bridge, f"(color: {value})"))["headers"]["color"] == text


async def test_a_cookie_argument_is_one_cookie(bridge_to):
    bridge = bridge_to(parameter("cookie", STRING), header_argument=["*"])
    assert (await call(bridge, '(color: "blue")'))["headers"]["cookie"] == "color=blue"
    assert await call(bridge, '(color: "blue; admin=1")') == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("keys", "value", "expected"),
    [
        ({"explode": False}, '["a,b", "c"]', "color=a%2Cb,c"),
        ({"allowReserved": True}, '["a/b:c%2F%", "x&y#z+"]', "color=a/b:c%2F%25&color=x%26y%23z%2B"),
    ],
)
async def test_values_cannot_be_mistaken_for_syntax(bridge_to, keys, value, expected):
    assert (await call(bridge_to(parameter("query", LIST, **keys)), f"(color: {value})"))["query"] == expected


@pytest.mark.parametrize(
    ("schema", "keys", "value"),
    [
        (LIST, {"style": "pipeDelimited", "explode": False}, '["a|b"]'),
        (LIST, {"explode": False}, "[]"),
        ({}, {}, '["a", null]'),
        ({}, {"style": "deepObject"}, "{in: []}"),
        ({}, {"style": "deepObject"}, "{or: [{}]}"),
    ],
)
async def test_what_a_style_cannot_carry_is_refused(bridge_to, schema, keys, value):
    assert (
        await call(bridge_to(parameter("query", schema, **keys)), f"(color: {value})") == "INVALID_ARGUMENT"
    )


async def test_a_path_with_a_fixed_query_keeps_it(bridge_to):
    seen = await call(bridge_to(parameter("path", STRING), "/it/{color}?cmd=diff#v2"), '(color: "blue")')
    assert (seen["path"], seen["query"]) == ("/it/blue", "cmd=diff")


async def test_a_label_cannot_make_a_dot_segment(bridge_to):
    bridge = bridge_to(parameter("path", STRING, style="label"), "/it/{color}")
    assert await call(bridge, '(color: ".")') == "INVALID_PATH_VALUE"


async def test_a_parameter_with_content_is_json(bridge_to):
    content = {"application/json": {"schema": {}}}
    bridge = bridge_to({"parameters": [{"name": "color", "in": "query", "content": content}]})
    seen = await call(bridge, '(color: {a: [], b: null, c: "x&y"})')
    assert parse_qsl(seen["query"]) == [("color", '{"a":[],"b":null,"c":"x&y"}')]


async def test_a_querystring_parameter_is_the_whole_query(bridge_to):
    content = {"application/x-www-form-urlencoded": {"schema": OBJECT}}
    bridge = bridge_to({"parameters": [{"name": "color", "in": "querystring", "content": content}]})
    assert (await call(bridge, "(color: {R: 1, G: 2})"))["query"] == "R=1&G=2"


async def test_a_plus_json_body_keeps_its_media_type(bridge_to):
    seen = await call(
        bridge_to(body("application/merge-patch+json", OBJECT), method="patch"), "(body: {R: null})"
    )
    assert (seen["headers"]["content-type"], seen["body"]) == ("application/merge-patch+json", '{"R":null}')


async def test_a_nested_form(bridge_to):
    schema = fields(plain=OBJECT, deep={}, joined=LIST)
    encoding = {"deep": {"style": "deepObject", "explode": True}, "joined": {"explode": False}}
    bridge = bridge_to(body("application/x-www-form-urlencoded", schema, encoding=encoding), method="post")
    seen = await call(
        bridge, '(body: {plain: {R: 1}, deep: {a: {b: true}, items: [{n: 1}]}, joined: ["a", "b"]})'
    )
    assert parse_qsl(seen["body"]) == [
        ("plain", '{"R":1}'),
        ("deep[a][b]", "true"),
        ("deep[items][0][n]", "1"),
        ("joined", "a,b"),
    ]


async def test_multipart_parts_have_their_documented_types(bridge_to):
    schema = fields(meta=OBJECT, tags=LIST, file={"type": "string", "format": "binary"})
    operation = body("multipart/form-data", schema, encoding={"file": {"contentType": "image/png"}})
    given = '(body: {meta: {R: 1}, tags: ["a", "b"], file: {filename: "f", base64: "AAE="}})'
    seen = await call(bridge_to(operation, method="post"), given)
    raw = f"content-type: {seen['headers']['content-type']}\r\n\r\n{seen['body']}".encode("latin-1")
    parts = email.message_from_bytes(raw, policy=email.policy.HTTP).iter_parts()
    assert [
        (p["content-disposition"].params["name"], p["content-type"], p.get_payload(decode=True))
        for p in parts
    ] == [
        ("meta", "application/json", b'{"R":1}'),
        ("tags", None, b"a"),
        ("tags", None, b"b"),
        ("file", "image/png", b"\0\1"),
    ]


@pytest.mark.parametrize(
    ("media_type", "schema", "value", "expected"),
    [
        ("text/csv", STRING, '"a,b"', ("text/csv", "a,b")),
        ("text/plain; charset=latin-1", STRING, '"é"', ("text/plain; charset=latin-1", "é")),
        (
            "image/png",
            {"type": "string", "format": "binary"},
            '{filename: "a.png", base64: "AP8="}',
            ("image/png", "\0\xff"),
        ),
    ],
)
async def test_a_raw_body(bridge_to, media_type, schema, value, expected):
    seen = await call(bridge_to(body(media_type, schema), method="put"), f"(body: {value})")
    assert (seen["headers"]["content-type"], seen["body"]) == expected


async def test_a_write_without_a_body_has_no_content_type(bridge_to):
    assert "content-type" not in (await call(bridge_to(method="post")))["headers"]


JOINED = {"encoding": {"color": {"explode": False}}}


@pytest.mark.parametrize(
    ("takes", "is_joined"),
    [
        (parameter("query", LIST, explode=False), True),
        (parameter("path", LIST), True),
        (parameter("query", LIST), False),
        (parameter("query", LIST, style="pipeDelimited", explode=False), False),
        (body("application/x-www-form-urlencoded", fields(color=LIST), **JOINED), True),
        (body("multipart/form-data", fields(color=LIST), **JOINED), True),
        (body("multipart/form-data", fields(color=LIST)), False),
    ],
)
async def test_a_comma_in_an_item_is_warned_of_where_commas_join_the_items(wire, takes, is_joined):
    path = "/x/{color}" if takes.get("parameters", [{}])[0].get("in") == "path" else "/x"
    bridge = wire.bridge({path: {"post": route("paint", {}, **takes)}})
    wire.answers({})
    for item in ("a,b", "a"):
        given = f'color: ["{item}"]'
        field = f"paint({given})" if "parameters" in takes else f"paint(body: {{{given}}})"
        response = await run(bridge, field, "mutation")
        assert not response.errors
        assert ("'color' holds a comma" in str(warnings_of(response))) == (is_joined and "," in item)
