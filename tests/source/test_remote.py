"""Documents by URL, and where the calls go."""

import pytest
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, RedirectResponse, Response

from gqlmcp import Bridge, SettingsError, TargetError
from tests.servers import free_port, serving
from tests.source.helpers import answer, document, load, returning, write


def site():
    """A server that gives each path its list of responses in turn, the last one for ever."""
    app = FastAPI(openapi_url=None)
    app.state.pages, app.state.seen = {}, []

    @app.get("/{path:path}")
    async def page(request: Request):
        app.state.seen.append(request.headers.get("x-key"))
        responses = app.state.pages.get(request.url.path, [Response(status_code=404)])
        return responses.pop(0) if len(responses) > 1 else responses[0]

    with serving(app) as app.state.url:
        yield app.state


home = pytest.fixture(site, scope="module", name="home")
other = pytest.fixture(site, scope="module", name="other")


@pytest.mark.parametrize(
    ("servers", "path"),
    [
        ([], ""),
        (["/api/v1/"], "/api/v1"),
        (["v2"], "/spec/v2"),
        (["{other}/v3"], "/v3"),
        (["{other}/v3", "{home}/local"], "/local"),
    ],
)
def test_calls_go_to_the_documents_origin_whatever_host_it_names(home, other, servers, path):
    listed = [{"url": url.format(home=home.url, other=other.url)} for url in servers]
    home.pages["/spec/api"] = [JSONResponse(document(servers=listed))]
    assert load(f"{home.url}/spec/api").base_url == home.url + path


def test_references_are_fetched_from_the_same_origin_only(home, other, tmp_path):
    local = write(tmp_path, {"local.json": {"type": "string"}})
    references = ["pet.json", f"{other.url}/pet.json", "away.json", f"file://{local}"]
    paths = {f"/{number}": returning({"$ref": reference}) for number, reference in enumerate(references)}
    home.pages |= {
        "/latest": [RedirectResponse("/v2/api.json")],
        "/v2/api.json": [JSONResponse(document(paths=paths))],
        "/v2/pet.json": [JSONResponse({"type": "object"})],
        "/v2/away.json": [RedirectResponse(f"{other.url}/pet.json")],
    }
    source = load(f"{home.url}/latest")
    assert answer(source, "/0") == {"type": "object"}
    assert list(source.document["components"]["schemas"]) == ["pet"]
    load(write(tmp_path, {"api.json": document(paths=paths)}))
    assert other.seen == []


def test_fixed_headers_reach_the_document_only_at_the_service_they_are_for(home, other):
    home.pages["/api"] = [JSONResponse(document())]
    for upstream, seen in ((None, "secret"), (f"{home.url}/v1", "secret"), (other.url, None)):
        load(f"{home.url}/api", upstream=upstream, upstream_header=["X-Key: secret"])
        assert home.seen[-1] == seen


def test_a_fixed_header_that_is_not_ascii_is_sent_as_utf8(home):
    home.pages["/api"] = [JSONResponse(document())]
    load(f"{home.url}/api", upstream_header=["X-Key: Zoë 東京"])
    assert home.seen[-1].encode("latin-1").decode() == "Zoë 東京"


def test_a_fixed_header_that_is_not_text_is_refused(home):
    with pytest.raises(SettingsError, match="header"):
        Bridge(f"{home.url}/api", upstream_header=["X-Key: Zo\udceb"])


def test_a_password_in_the_url_is_kept_for_the_calls_and_out_of_the_label(home):
    home.pages["/api"] = [JSONResponse(document())]
    with_password = home.url.replace("//", "//me:secret@")
    source = load(f"{with_password}/api?key=secret")
    assert (source.base_url, source.label) == (with_password, f"{home.url}/api")


def test_serve_waits_for_a_service_that_is_starting_and_other_commands_do_not(home):
    home.pages["/slow"] = [Response(status_code=503)] * 3 + [JSONResponse(document())]
    with pytest.raises(TargetError, match="answered 503"):
        load(f"{home.url}/slow")
    assert load(f"{home.url}/slow", wait=True).document == document()


def test_the_wait_ends_and_its_message_holds_no_secret():
    with pytest.raises(TargetError, match=r"Waited 0\.2 s") as caught:
        load(f"http://me:secret@127.0.0.1:{free_port()}/api?key=secret", wait=True, document_wait=0.2)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (Response(status_code=404), "answered 404.*/openapi.json"),
        (Response(status_code=401), "--upstream-header"),
        (Response("<html>Swagger UI</html>"), "HTML"),
        (RedirectResponse("/bad"), "redirects more than"),
        (Response(" " * 2000), "--max-openapi-bytes"),
    ],
)
def test_a_wrong_url_fails_at_once(home, response, message):
    home.pages["/bad"] = [response]
    with pytest.raises(TargetError, match=message):
        load(f"{home.url}/bad", wait=True, max_openapi_bytes=1000)


REGIONAL = {
    "url": "https://{region}.example.com:{port}/v1/",
    "variables": {"region": {"default": "eu", "enum": ["eu", "us"]}, "port": {"default": 8443}},
}


@pytest.mark.parametrize(
    ("servers", "settings", "expected"),
    [
        ([REGIONAL, {"url": "https://second.example.com"}], {}, "https://eu.example.com:8443/v1"),
        ([REGIONAL], {"server_variable": ["region=us"]}, "https://us.example.com:8443/v1"),
        ([REGIONAL], {"upstream": "http://127.0.0.1:9000/v2"}, "http://127.0.0.1:9000/v2"),
        ([{"url": "https://{tenant}.example.com"}], {}, None),
        ([REGIONAL], {"upstream": "http://127.0.0.1:9000"}, "http://127.0.0.1:9000"),
        ([{"url": "/v1"}], {"upstream": "http://127.0.0.1:9000"}, "http://127.0.0.1:9000/v1"),
        ([{"url": "/v1"}], {"upstream": "http://127.0.0.1:9000/"}, "http://127.0.0.1:9000/"),
        ([{"url": "/v1"}], {}, None),
        ([None, {"url": 1}, {"url": "http://[broken"}], {}, None),
    ],
)
def test_a_files_calls_go_to_upstream_or_its_first_server(tmp_path, servers, settings, expected):
    assert load(write(tmp_path, {"api.json": document(servers=servers)}), **settings).base_url == expected


def test_an_upstream_without_the_documents_base_path_is_pointed_out(tmp_path, caplog):
    load(write(tmp_path, {"api.json": document(servers=[REGIONAL])}), upstream="http://127.0.0.1:9000")
    assert "--upstream http://127.0.0.1:9000/v1" in caplog.text


@pytest.mark.parametrize(
    ("given", "message"),
    [("regoin=us", "Did you mean 'region'"), ("region=asia", "one of eu, us"), ("region", "NAME=VALUE")],
)
def test_a_bad_server_variable_is_named(tmp_path, given, message):
    with pytest.raises(SettingsError, match=message):
        load(write(tmp_path, {"api.json": document(servers=[REGIONAL])}), server_variable=[given])


def test_an_operation_with_a_server_of_its_own_is_not_sent_to_the_usual_one(tmp_path):
    paths = {
        "/upload": {**returning({}), "servers": [{"url": "https://files.example.com"}]},
        "/a": returning({}),
    }
    source = load(write(tmp_path, {"api.json": document(servers=[REGIONAL], paths=paths)}))
    assert list(source.facts.routes) == [("GET", "/upload")]
    assert "files.example.com" in source.facts.routes["GET", "/upload"].problem[0]


@pytest.mark.parametrize("mount", ["", "/sub"])
@pytest.mark.parametrize(("in_app", "in_server"), [("", "/proxy/v1"), ("/proxy/v1", "")])
async def test_an_app_with_a_root_path_is_reached_without_its_proxy(mount, in_app, in_server):
    root = FastAPI()
    root.root_path = in_app
    app = FastAPI() if mount else root
    root.mount("/sub", app if mount else FastAPI())

    @app.get("/double/{n}", tags=["t"])
    def double(n: int):
        return 2 * n

    with serving(root, root_path=in_server) as url:
        async with Bridge(f"{url}{in_app if mount else ''}{mount}/openapi.json") as bridge:
            assert await bridge.execute("{ t { double(n: 2) } }") == {"data": {"t": {"double": 4}}}
