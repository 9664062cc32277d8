"""Path values with a pattern or with none, and objects in a query or a form."""

from urllib.parse import unquote

import pytest

from tests.catalog.documents import TEXT, content, route, thing
from tests.upstream.wire import run, warnings_of

FORM = "application/x-www-form-urlencoded"
FILTER = thing(name=TEXT, home=thing(city=TEXT, tags={"type": "array", "items": TEXT}))
FILTER["properties"]["pets"] = {"type": "array", "items": thing(age={"type": "integer"})}
VALUE = '{name: "a", home: {city: "b", tags: ["c", "d"]}, pets: [{age: 1}]}'


def at(name, variable, pattern=None, method="get", **keys):
    schema = {**TEXT, "pattern": pattern} if pattern else TEXT
    return {method: route(name, parameters=[{"name": variable, "in": "path", "schema": schema, **keys}])}


def querying(wire, schema, settings=(), **keys):
    parameter = {"name": "filter", "in": "query", "schema": schema, **keys}
    return wire.bridge({"/x": {"get": route("x", parameters=[parameter])}}, **dict(settings))


GOOGLE = {
    "/v1/{name=projects/*}": at("project", "name"),
    "/v1/{name=projects/*}:stats": at("stats", "name"),
    "/v1/{name=projects/*/files/**}": at("file", "name"),
    "/v1/{parent=projects/*}/books": at("books", "parent"),
    "/v2/{name}": at("shelf", "name", "shelves/[^/]+"),
    "/v2/{name_1}": at("book", "name_1", "^shelves/[^/]+/books/[^/]+$"),
    "/v3/{slug}": at("by_slug", "slug"),
    "/v3/{id}": at("by_id", "id", r"^\d+$"),
    "/v4/{+name}": at("expanded", "name"),
    "/v5/{proxy+}": at("greedy", "proxy"),
}


@pytest.mark.parametrize(
    ("field", "target"),
    [
        ('project(name: "projects/a b")', "/v1/projects/a%20b"),
        ('stats(name: "projects/a")', "/v1/projects/a:stats"),
        ('file(name: "projects/a/files/b/c")', "/v1/projects/a/files/b/c"),
        ('books(parent: "projects/a")', "/v1/projects/a/books"),
        ('shelf(name: "shelves/1")', "/v2/shelves/1"),
        ('book(name_1: "shelves/1/books/2")', "/v2/shelves/1/books/2"),
        ('by_slug(slug: "a")', "/v3/a"),
        ('by_id(id: "7")', "/v3/7"),
        ('expanded(name: "a/b")', "/v4/a/b"),
        ('greedy(proxy: "a/b")', "/v5/a/b"),
    ],
)
async def test_a_value_has_slashes_where_its_pattern_has_them(wire, field, target):
    assert (await wire.sent(wire.bridge(GOOGLE), field)).target == target


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ('project(name: "a")', "projects/*"),
        ('project(name: "projects/a/books")', "another route"),
        ('project(name: "projects/a:stats")', "another route"),
        ('shelf(name: "shelves/1/books/2")', "shelves/[^/]+"),
        ('file(name: "projects/a/files/../books")', "'..'"),
        ('by_slug(slug: "7")', "another route"),
    ],
)
async def test_a_value_that_breaks_its_pattern_reaches_no_other_route(wire, field, said):
    assert said in await wire.refusal(wire.bridge(GOOGLE), field)


@pytest.mark.parametrize("pattern", ["(a+)+/b", r"\p{L}/x", "a/.*b.*c.*d", "a/(b", "a/[z-a]"])
async def test_a_pattern_that_could_be_slow_or_is_unknown_is_left_to_the_service(wire, pattern):
    bridge = wire.bridge({"/{name}": at("x", "name", pattern)})
    assert (await wire.sent(bridge, 'x(name: "a")')).target == "/a"
    assert bridge.readiness().as_dict()["slash_suggestions"] == ["name"]


def test_readiness_suggests_slash_parameters_where_they_are_likely(wire):
    paths = {
        "/a/{filePath}": at("a", "filePath"),
        "/b/{ref}": at("b", "ref", example="heads/main"),
        "/c/{name}": at("c", "name", description="Format: `projects/{project}`"),
        "/d/{id}": at("d", "id", "[^/]+", description="From GET /things/{id}; see https://a.test/{b}."),
    }
    assert wire.bridge(paths).readiness().slash_suggestions == ("filePath", "name", "ref")
    assert wire.bridge(paths, slash_parameter=["ref"]).readiness().slash_suggestions == ("filePath", "name")


async def test_an_empty_path_is_sent_unless_a_write_could_reach_the_collection(wire):
    item = at("read", "path") | at("remove", "path", method="delete")
    paths = {"/files": {"delete": route("remove_all")}, "/files/{path}": item}
    assert "--slash-parameter" in await wire.refusal(wire.bridge(paths), 'read(path: "")')
    bridge = wire.bridge(paths, slash_parameter=["path"])
    assert (await wire.sent(bridge, 'read(path: "")')).target == "/files/"
    assert "another route" in await wire.refusal(bridge, 'remove(path: "")', "mutation")


async def test_allow_reserved_holds_in_a_query_a_path_and_a_form(wire):
    seen = await wire.sent(querying(wire, TEXT, allowReserved=True), 'x(filter: "a/b:c%2B d&e")')
    assert seen.target == "/x?filter=a/b:c%2B%20d%26e"
    bridge = wire.bridge({"/x/{id}": at("x", "id", allowReserved=True)})
    assert (await wire.sent(bridge, 'x(id: "a:b@c%20?#")')).target == "/x/a:b@c%20%3F%23"
    for escape in ("a/b", "a%2fb", "%2e%2E"):
        assert "was not called" in await wire.refusal(bridge, f'x(id: "{escape}")')
    body = {"content": {FORM: {"schema": thing(a=TEXT, b=TEXT), "encoding": {"a": {"allowReserved": True}}}}}
    bridge = wire.bridge({"/x": {"post": route("x", requestBody=body)}})
    assert (await wire.sent(bridge, 'x(body: {a: "1/2", b: "1/2"})', "mutation")).body == b"a=1/2&b=1%2F2"


@pytest.mark.parametrize("style", ["form", "deepObject"])
@pytest.mark.parametrize("field", ["x", "x(filter: {})", "x(filter: {home: {}})"])
async def test_a_required_object_of_optional_parts_may_be_empty(wire, style, field):
    assert (await wire.sent(querying(wire, FILTER, required=True, style=style), field)).target == "/x"


def test_a_required_object_with_a_required_part_stays_required(wire):
    assert "Input!)" in querying(wire, thing("a", a=TEXT), required=True).sdl


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("dots", "name=a&home.city=b&home.tags=c&home.tags=d&pets[0].age=1"),
        ("brackets", "name=a&home[city]=b&home[tags][]=c&home[tags][]=d&pets[0][age]=1"),
        ("json", 'name=a&home={"city":"b","tags":["c","d"]}&pets={"age":1}'),
    ],
)
async def test_a_setting_spells_what_is_nested_in_a_query_or_a_form(wire, keys, expected):
    bridge = querying(wire, FILTER, {"nested_keys": keys})
    assert unquote((await wire.sent(bridge, f"x(filter: {VALUE})")).target) == f"/x?{expected}"
    assert not bridge.readiness().nested_keys
    bridge = wire.bridge({"/x": {"post": route("x", requestBody=content(FILTER, FORM))}}, nested_keys=keys)
    assert unquote((await wire.sent(bridge, f"x(body: {VALUE})", "mutation")).body) == expected


async def test_deep_keys_start_with_the_name_of_the_parameter(wire):
    bridge = querying(wire, FILTER, {"nested_keys": "deep"})
    seen = await wire.sent(bridge, 'x(filter: {name: "a", home: {city: "b"}})')
    assert unquote(seen.target) == "/x?filter[name]=a&filter[home][city]=b"


async def test_without_the_setting_readiness_and_the_answer_say_that_json_was_sent(wire):
    bridge = querying(wire, FILTER)
    assert bridge.readiness().as_dict()["nested_keys"] == ["GET /x"]
    assert "--nested-keys" in warnings_of(await run(bridge, f"x(filter: {VALUE})"))[0]
    assert (await wire.sent(bridge, 'x(filter: {name: "a"})')).target == "/x?name=a"
    assert not querying(wire, thing(name=TEXT)).readiness().nested_keys
    assert not querying(wire, FILTER, style="deepObject").readiness().nested_keys
