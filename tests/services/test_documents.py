"""One service with several documents."""

import json

import pytest
from fastapi import FastAPI, Request

from gqlmcp import Bridge, TargetError
from tests.servers import serving


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def document(path, schemas, answer, **more):
    content = {"content": {"application/json": {"schema": ref(answer)}}}
    get = {"operationId": f"get_{answer.lower()}", "tags": [path.strip("/")], "responses": {"200": content}}
    return {"openapi": "3.0.3", "paths": {path: {"get": get}}, "components": {"schemas": schemas}, **more}


def holding(**properties):
    return {"type": "object", "properties": properties}


TEXT = {"type": "string"}
PODS = document("/pods", {"Meta": holding(name=TEXT), "Pod": holding(meta=ref("Meta"))}, "Pod")


@pytest.fixture
def files(tmp_path):
    def write(*documents):
        for number, one in enumerate(documents, 1):
            (tmp_path / f"v{number}.json").write_text(json.dumps(one))
        return [tmp_path / f"v{number}.json" for number in range(1, len(documents) + 1)]

    return write


def fields(bridge, name):
    return {key: str(field.type) for key, field in bridge.schema.type_map[name].fields.items()}


def test_a_component_that_both_have_is_one_type(files):
    jobs = document(
        "/jobs", {"Meta": holding(name=TEXT) | {"x-kind": 2}, "Job": holding(meta=ref("Meta"))}, "Job"
    )
    bridge = Bridge(services={"k": {"target": files(PODS, jobs)}})
    assert fields(bridge, "KPod") == fields(bridge, "KJob") == {"meta": "KMeta"}


def test_one_that_differs_is_renamed_with_all_that_hold_it(files):
    other = document("/old", {"Meta": holding(title=TEXT), "Pod": holding(meta=ref("Meta"))}, "Pod")
    bridge = Bridge(target=files(PODS, other))
    assert [fields(bridge, name) for name in ("Pod", "Meta", "PodV2", "MetaV2")] == [
        {"meta": "Meta"},
        {"name": "String"},
        {"meta": "MetaV2"},
        {"title": "String"},
    ]


async def test_each_keeps_its_base_path_and_a_renamed_member_keeps_its_tag(files):
    app = FastAPI()

    @app.get("/{path:path}")
    def echo(request: Request):
        return {"kind": "Pod", "at": request.url.path, "meta": {"name": request.url.path}}

    union = {"oneOf": [ref("Pod"), ref("Job")], "discriminator": {"propertyName": "kind"}}
    schemas = {"Any": union, "Pod": holding(kind=TEXT, at=TEXT), "Job": holding(kind=TEXT)}
    with serving(app) as url:
        first = PODS | {"servers": [{"url": f"{url}/v1"}]}
        bridge = Bridge(target=files(first, document("/all", schemas, "Any", servers=[{"url": f"{url}/v2"}])))
        async with bridge:
            response = await bridge.execute(
                "{ pods { get_pod { meta { name } } } all { get_any { ... on PodV2 { at } } } }"
            )
    assert response.data == {
        "pods": {"get_pod": {"meta": {"name": "/v1/pods"}}},
        "all": {"get_any": {"at": "/v2/all"}},
    }


def test_an_overlay_corrects_them_as_one(files, tmp_path):
    actions = [
        {"target": f"$.paths['{path}'].get", "update": {"summary": "Mended"}} for path in ("/pods", "/jobs")
    ]
    overlay = {"overlay": "1.0.0", "info": {"title": "t", "version": "1"}, "actions": actions}
    *documents, fixes = files(PODS, document("/jobs", {"Job": holding(name=TEXT)}, "Job"), overlay)
    assert Bridge(target=documents, overlay=[fixes]).sdl.count("Mended") == 2


def test_two_meanings_of_one_route_are_refused(files):
    assert len(Bridge(target=files(PODS, PODS)).readiness().operations) == 1
    with pytest.raises(TargetError, match="each have their own GET /pods"):
        Bridge(target=files(PODS, document("/pods", {"Job": holding(name=TEXT)}, "Job")))


def test_the_credential_goes_to_no_second_host(remote):
    urls = [f"{app.state.url}/openapi.json" for app in remote.values()]
    with pytest.raises(TargetError, match="not on the host of the first document"):
        Bridge(target=urls, upstream_header=["X-Key: k"])
    assert remote["billing"].state.seen == []
