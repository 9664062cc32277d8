"""OpenAPI Overlay, on documents and on imported apps."""

import re
from contextlib import asynccontextmanager
from copy import deepcopy

import pytest
from fastapi import FastAPI
from starlette.responses import JSONResponse

from gqlmcp import Bridge, TargetError
from tests.cli.running import gqlmcp
from tests.servers import serving
from tests.source.helpers import document, load, returning, write

COUNT = {"type": "object", "required": ["count"], "properties": {"count": {"type": "integer"}}}
ANSWER = ".get.responses['200'].content['application/json'].schema"
DATA = {"list": ["a", "b", "c"], "object": {"k": 1, "inner": {"list": [1]}}, "text": "t"}


def overlay(*actions, version="1.1.0", **parts):
    return {"overlay": version, "info": {"title": "Fixes", "version": "1"}, "actions": actions, **parts}


def corrected(folder, *overlays):
    files = [write(folder, {f"fix{n}.yaml": each}) for n, each in enumerate(overlays)]
    return load(write(folder, {"api.json": document(data=DATA)}), overlay=files).document["data"]


@pytest.mark.parametrize(
    ("action", "change"),
    [
        (
            {"target": "$.data.object", "update": {"k": 2, "new": None, "inner": {"list": [2]}}},
            {"object": {"k": 2, "new": None, "inner": {"list": [1, 2]}}},
        ),
        ({"target": "$.data.list", "update": {"d": 1}}, {"list": ["a", "b", "c", {"d": 1}]}),
        ({"target": "$.data['list','list']", "update": ["d", "e"]}, {"list": [*"abcde"]}),
        ({"target": "$.data.text", "update": False}, {"text": False}),
        ({"target": "$.data.list[?@ != 'b']", "remove": True, "update": 1}, {"list": ["b"]}),
        ({"target": "$.data.list[0,-3,-1]", "remove": True}, {"list": ["b"]}),
        ({"target": "$.data.object..*", "remove": True}, {"object": {}}),
        ({"target": "$.data.text", "remove": False, "x-why": "kept"}, {}),
        ({"target": "$.data.list", "copy": "$.data.list"}, {"list": [*"abcabc"]}),
        ({"target": "$.data.list[?match(@, '[ab]')]", "copy": "$.data.text"}, {"list": [*"ttc"]}),
    ],
)
def test_an_action(tmp_path, action, change):
    assert corrected(tmp_path, overlay(action)) == DATA | change


def test_actions_and_files_apply_in_order_and_may_be_reused(tmp_path):
    shared = {"actions": {"a/b": {"fields": {"update": {"new": []}}}}}
    first = overlay(
        {"$ref": "#/components/actions/a~1b", "target": "$.data"}, version="1.2.0", components=shared
    )
    second = overlay(
        {"target": "$.data.new", "copy": "$.data.list"}, {"target": "$.data.list", "remove": True}
    )
    assert corrected(tmp_path, first, second) == {"object": DATA["object"], "text": "t", "new": [*"abc"]}


def test_version_1_0_lets_a_value_replace_another_kind(tmp_path):
    action = {"target": "$.data", "update": {"text": ["t"]}}
    assert corrected(tmp_path, overlay(action, version=1.0))["text"] == ["t"]
    with pytest.raises(TargetError, match=r"\$\.data\.text is a plain value.*a list.*remove: true"):
        corrected(tmp_path, overlay(action))


def test_a_change_stays_out_of_the_other_uses_of_an_alias_or_an_update(tmp_path):
    fixes = overlay(
        {"target": "$.data.*", "update": {"added": {}}},
        {"target": "$.data.a", "update": {"k": 2, "added": {"k": 2}}},
    )
    files = {"api.yaml": "openapi: 3.1.0\ndata: {a: &same {k: 1}, b: *same}", "fix.json": fixes}
    data = load(write(tmp_path, files), overlay=[tmp_path / "fix.json"]).document["data"]
    assert data == {"a": {"k": 2, "added": {"k": 2}}, "b": {"k": 1, "added": {}}}


@pytest.mark.parametrize(
    ("written", "message"),
    [
        (
            overlay({"target": "$.data.objekt.k", "remove": True}),
            r"fix0.yaml, action 1: .*nothing.*'object'\?",
        ),
        (overlay({"target": "$.data.list[?@ == 'z']", "remove": True}), r"as far as \$.data.list\."),
        (overlay({"target": "$.data.x-y", "remove": True}), r"JSONPath.*\['x-internal'\]"),
        (overlay({"target": "$.data.list", "copy": "$.zzz"}), r"\$.zzz matches nothing.*It has 'openapi'"),
        (overlay({"target": "$.data.list", "copy": "$.data.*"}), "one node.*matches 3"),
        (overlay({"target": "$.data.*", "update": {}}), "matches both"),
        (overlay({"target": "$.data.object", "update": "t"}), "is an object"),
        (overlay({"target": "$.data", "update": {"object": None}}, version="1.0.0"), "null.*remove: true"),
        (overlay({"target": "$", "remove": True}), "whole document"),
        (overlay({"target": "$.openapi", "remove": True}), "not an OpenAPI document"),
        (overlay({"target": "$.data", "updates": {}}), r"unknown key 'updates'. Did you mean 'update'"),
        (overlay({"target": "$.data", "remove": "false"}), "true or false"),
        (overlay({"target": "$.data", "update": {}, "copy": "$.info"}), "both"),
        (overlay({"target": "$.data"}), "does nothing"),
        (overlay({"remove": True}), "needs a `target`"),
        (overlay({"$ref": "#/components/actions/x", "target": "$"}), "points to nothing"),
        (overlay(), "needs `actions`"),
        (overlay(version="2.0.0"), "Overlay '2.0.0'"),
        (document(), "not an overlay"),
        ("overlay: 1.0.0\nactions:\n\t- target: $", "line 3.*tabs"),
    ],
)
def test_a_mistake_names_its_file_and_its_cause(tmp_path, written, message):
    with pytest.raises(TargetError, match=message):
        corrected(tmp_path, written)


def test_a_misspelled_type_is_logged(tmp_path, caplog):
    corrected(
        tmp_path, overlay({"target": "$.data", "update": {"a": {"type": "Number"}, "b": {"type": "http"}}})
    )
    [message] = caplog.messages
    assert re.search("action 1 writes the type 'Number'.*Did you mean 'number'", message)


def test_copies_cannot_grow_the_document_without_bound(tmp_path):
    doubling = overlay(*[{"target": "$.data.list", "copy": "$.data.list"}] * 60)
    target = write(tmp_path, {"api.json": document(data=DATA), "fix.json": doubling})
    with pytest.raises(TargetError, match="--max-openapi-bytes"):
        load(target, overlay=[tmp_path / "fix.json"], max_openapi_bytes=10_000)


def test_swagger_is_corrected_as_it_is_written(tmp_path):
    answer = {"get": {"responses": {"200": {"schema": {"$ref": "#/definitions/Stats"}}}}}
    target = write(
        tmp_path, {"api.json": {"swagger": "2.0", "paths": {"/s": answer}, "definitions": {"Stats": {}}}}
    )

    def sdl(query):
        return Bridge(
            target, overlay=write(tmp_path, {"fix.json": overlay({"target": query, "update": COUNT})})
        ).sdl

    assert "count: BigInt" in sdl("$.definitions.Stats")
    for query, hint in (
        ("$.components.schemas.Stats", "is Swagger 2.0"),
        ("$.paths['/s'].get.responses[200]", r"needs quotes: .*\['200'\]"),
        ("$.paths['/s'].get.responses['200'].schema.properties", "Target #/definitions/Stats"),
    ):
        with pytest.raises(TargetError, match=hint):
            sdl(query)


def test_the_settings_file_names_overlays_beside_it(tmp_path):
    files = {
        "conf/gqlmcp.toml": 'target = "api.json"\noverlay = ["my fixes, 1.yaml"]',
        "conf/api.json": document(paths={"/s": returning({"$ref": "gone.json"})}),
        "conf/my fixes, 1.yaml": overlay(
            {"target": f"$.paths['/s']{ANSWER}['$ref']", "update": "Stats.json"}
        ),
        "conf/Stats.json": COUNT,
    }
    done = gqlmcp("sdl", "--config", write(tmp_path, files), cwd=tmp_path)
    assert ("type Stats" in done.stdout, done.stderr) == (True, "")
    done = gqlmcp("sdl", "conf/api.json", "--overlay", "conf/my fixes, 2.yaml", cwd=tmp_path)
    assert (done.returncode, "Did you mean" in done.stderr) == (2, True)


def users():
    app = FastAPI()
    app.get("/users/me", name="me")(lambda: {"count": 0})
    app.get("/users/{name}", name="user")(lambda name: {"count": len(name)})
    return app


@pytest.mark.parametrize("imported", [True, False])
async def test_a_removed_operation_is_not_reached_through_a_path_value(tmp_path, imported):
    fixes = overlay(
        {"target": "$.paths['/users/me']", "remove": True},
        {"target": f"$.paths['/users/{{name}}']{ANSWER}", "update": COUNT},
    )
    app = users()
    published = deepcopy(app.openapi())
    with serving(app) as url:
        target = app if imported else f"{url}/openapi.json"
        async with Bridge(target, overlay=[write(tmp_path, {"fix.json": fixes})]) as bridge:
            found = await bridge.execute(
                '{ users { a: user(name: "ada") { count } b: user(name: "me") { count } } }'
            )
    assert found.data == {"users": {"a": {"count": 3}, "b": None}}
    assert found.errors[0]["extensions"]["code"] == "INVALID_PATH_VALUE"
    assert [(each.label, each.status) for each in bridge.readiness().operations] == [
        ("GET /users/{name}", "typed")
    ]
    assert app.openapi() == published


async def test_an_overlay_describes_a_mount_but_cannot_take_another_routes_requests(tmp_path):
    app = users()
    app.mount("/old", JSONResponse({"count": 7}))
    added = {"/old/{id}": returning(COUNT), "/users/ada": returning(COUNT)}
    fixes = write(tmp_path, {"fix.json": overlay({"target": "$.paths", "update": added})})
    async with Bridge(app, overlay=[fixes]) as bridge:
        found = await bridge.execute('{ old { get_old_by_id(id: "1") { count } } }')
    assert found == {"data": {"old": {"get_old_by_id": {"count": 7}}}}
    [skipped] = [each for each in bridge.readiness().operations if each.status == "skipped"]
    assert (skipped.path, "/users/{name}" in skipped.reason) == ("/users/ada", True)


@asynccontextmanager
async def adds_a_route(app):
    app.get("/late", name="late")(lambda: {"count": 1})
    yield


late_app = FastAPI(lifespan=adds_a_route)


def test_an_overlay_may_name_a_route_that_the_app_adds_as_it_starts(tmp_path):
    fixes = write(tmp_path, {"fix.json": overlay({"target": f"$.paths['/late']{ANSWER}", "update": COUNT})})
    done = gqlmcp(
        "query", f"{__file__}:late_app", "--overlay", fixes, "-q", "{ late { late { count } } }", cwd=tmp_path
    )
    assert (done.returncode, '"count"' in done.stdout) == (0, True), done.stderr
