"""With a fixed credential, nothing that a caller sends names an identity."""

import json

import pytest
from fastapi import FastAPI, Request

from gqlmcp import Bridge
from tests.catalog.documents import TEXT, api_of, content, document, field, operation, route, thing
from tests.servers import serving

SCHEMES = {
    "Basic": {"type": "http", "scheme": "basic"},
    "Token": {"type": "apiKey", "in": "query", "name": "token"},
    "SudoParam": {"type": "apiKey", "in": "query", "name": "sudo"},
    "SudoHeader": {"type": "apiKey", "in": "header", "name": "Sudo"},
    "Session": {"type": "apiKey", "in": "cookie", "name": "sid"},
}
FIXED = {"upstream_header": ["Authorization: token operator"]}
THEIRS = {"authorization": "Bearer theirs", "sudo": "admin"}


def forge(*parameters, **keys):
    listed = [{"in": place, "name": name, "schema": schema} for place, name, schema in parameters]
    paths = {"/x": {"post" if "requestBody" in keys else "get": route("x", {}, parameters=listed, **keys)}}
    return document(paths, securitySchemes=SCHEMES) | {"security": [{name: []} for name in SCHEMES]}


@pytest.fixture(scope="module")
def service():
    app = FastAPI()

    @app.get("/x")
    def x(request: Request):
        return {name: request.headers[name] for name in THEIRS if name in request.headers}

    app.get("/forge.json")(lambda: forge())
    with serving(app) as url:
        yield url


@pytest.mark.parametrize(
    "credential",
    [
        FIXED,
        {"upstream_header": ["X-Internal-Key: k"]},
        {"upstream_header": ["X-Webauth-User: bot"]},
        {"upstream": "http://me:word@127.0.0.1:9/"},
        {"upstream": "http://127.0.0.1:9/?token=operator"},
    ],
)
def test_no_parameter_of_a_security_scheme_is_an_argument(credential):
    declared = forge(
        *(("query", name, TEXT) for name in ("SUDO", "access_token", "page")),
        *(("header", name, TEXT) for name in ("Sudo", "token", "Authorization", "Cookie", "X-Trace")),
        *(("cookie", name, TEXT) for name in ("sid", "theme")),
    )
    api = api_of(declared, header_argument=["*", "sudo", "authorization"], **credential)
    assert set(field(api).args) == {"page", "X_Trace", "theme"}


@pytest.mark.parametrize(
    ("settings", "arrives"),
    [
        (FIXED, {"authorization": "token operator"}),
        ({"upstream_header": ["Sudo: bot"]}, {"sudo": "bot"}),
        ({"upstream_header": ["Sudo: bot"], "passthrough_header": [*THEIRS]}, THEIRS | {"sudo": "bot"}),
        ({"upstream_header": ["X-Gateway-Key: k"]}, {"authorization": "Bearer theirs"}),
        ({"upstream_header": ["X-Tenant: a", "User-Agent: gqlmcp"]}, THEIRS),
    ],
)
async def test_a_callers_credentials_stay_behind_unless_the_operator_names_them(
    service, tmp_path, settings, arrives
):
    (path := tmp_path / "forge.json").write_text(json.dumps(forge()))
    async with Bridge(path, upstream=service, **settings) as bridge:
        assert (await bridge.execute("{ t { x } }", headers=THEIRS)).data == {"t": {"x": arrives}}


def test_a_credential_in_the_documents_url_counts_and_a_choice_of_format_does_not(service):
    def arguments(url):
        return set(field(Bridge(url).api).args)

    url = f"{service}/forge.json"
    assert arguments(f"{url}?token=operator") == arguments(url.replace("//", "//me:word@")) == set()
    assert arguments(f"{url}?format=json") == {"token", "sudo"}


def test_a_fixed_value_that_is_no_credential_leaves_callers_their_keys():
    api = api_of(forge(("query", "v", TEXT)), upstream="http://127.0.0.1:9/?v=2")
    assert set(field(api).args) == {"token", "sudo"}


def test_the_keys_of_an_object_in_the_query_cannot_become_a_credential():
    declared = thing(state=TEXT, sudo=TEXT) | {"additionalProperties": True}
    free = {"type": "object", "additionalProperties": TEXT}
    api = api_of(forge(("query", "filter", declared), ("query", "any", {}), ("query", "map", free)), **FIXED)
    arguments = field(api).args
    assert (set(arguments), str(arguments["any"].type)) == ({"filter", "any"}, "String")
    assert list(arguments["filter"].type.fields) == ["state"]
    assert "'map' is left out" in operation(api, "x").reason


@pytest.mark.parametrize("media_type", ["application/x-www-form-urlencoded", "multipart/form-data"])
def test_nor_can_the_fields_of_a_form(media_type):
    api = api_of(forge(requestBody=content(thing(title=TEXT, sudo=TEXT), media_type)), **FIXED)
    assert list(field(api).args["body"].type.fields) == ["title"]
    free = forge(requestBody=content({"type": "object"}, media_type))
    assert operation(api_of(free, **FIXED), "x").status == "skipped"
    assert operation(api_of(free), "x").callable
