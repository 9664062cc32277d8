import pytest
from fastapi.testclient import TestClient
from starlette.responses import PlainTextResponse

from gqlmcp import Bridge, SettingsError
from tests.server import office
from tests.server.calls import answer, ask, bearer, both_endpoints, http, seen, site
from tests.server.mcp.clients import connected
from tests.servers import serving, wait_until


def test_the_app_is_served_as_it_was_with_one_lifespan():
    app = office.create()
    with TestClient(Bridge(app).asgi()) as client:
        assert client.get("/me").json()["motto"] == "from the lifespan"
        assert client.get("/openapi.json").json() == app.openapi()
        assert client.get("/nowhere").json() == {"detail": "Not Found"}
        with client.websocket_connect("/chat") as chat:
            chat.send_text("hello")
            assert chat.receive_text() == "hello, from the lifespan"
        for path in ("/mcp", "/mcp/", "/graphql", "/graphql/"):
            response = ask(path, client=client)
            assert (answer(response)["data"]["desk"]["me"]["motto"], response.history) == (
                "from the lifespan",
                [],
            )
    assert app.state.events == ["started", "stopped"]


def test_no_app_serves_only_our_endpoints():
    with site(no_app=True) as url:
        assert [http.get(url + path).status_code for path in ("/me", "/openapi.json")] == [404, 404]
        assert seen(f"{url}/graphql")["motto"] == "from the lifespan"


@pytest.mark.parametrize("name", ["mcp", "graphql", "graphiql"])
def test_a_path_that_the_app_owns_is_refused_with_the_flag_that_moves_ours(name):
    app = office.create()
    app.get(f"/{name}", include_in_schema=False)(lambda: "the app's own")
    with pytest.raises(SettingsError, match=f"/{name}.*--{name}-path"):
        Bridge(app).asgi()
    assert f"/{name}" in Bridge(app, no_app=True).asgi().endpoints
    with site(app, **{f"{name}_path": f"agents/{name}/"}) as url:
        assert http.get(f"{url}/{name}").json() == "the app's own"
        assert http.get(f"{url}/agents/{name}").status_code != 404


def test_an_app_mounted_at_our_path_owns_it():
    app = office.create()
    app.mount("/mcp", PlainTextResponse("another MCP server"))
    with pytest.raises(SettingsError, match="--mcp-path"):
        Bridge(app).asgi()


def test_a_catch_all_owns_nothing():
    app = office.create()
    app.get("/{rest:path}")(lambda rest: rest)
    with site(app) as url:
        assert seen(f"{url}/graphql")["motto"] == "from the lifespan"
        assert http.get(f"{url}/graphql/other").json() == "graphql/other"


def test_two_endpoints_cannot_share_a_path():
    with pytest.raises(SettingsError, match="Two endpoints"):
        Bridge(office.create(), graphql_path="/mcp").asgi()


@both_endpoints
def test_behind_a_proxy_a_call_sees_what_the_apps_own_route_sees(path):
    headers = {"x-forwarded-for": "192.0.2.7", "x-forwarded-proto": "https", "host": "api.example"}
    with serving(Bridge(office.create(), allowed_host=["api.example"]).asgi(), root_path="/v1") as url:
        direct, bridged = http.get(f"{url}/me", headers=headers).json(), seen(url + path, headers=headers)
    assert (bridged["url"], bridged["client"]) == (direct["url"], direct["client"])
    assert (bridged["url"], bridged["client"]) == ("https://api.example/v1/me", "192.0.2.7")


async def test_slices_have_their_own_filters_modes_and_gates_and_one_lifespan():
    app = office.create()
    servers = {
        "desk": {"include_tag": ["desk"], "mode": "tools"},
        "bank": {
            "include_tag": ["bank"],
            "allow_mutation": True,
            "auth_token": "s3cret",
            "graphql_path": "/b",
        },
    }
    transfer = 'mutation { bank { transfer(name: "x") } }'
    with site(app, servers=servers) as url:
        async with connected(f"{url}/desk/mcp") as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == {"me", "tree"}
        assert seen(f"{url}/desk/graphql")["motto"] == "from the lifespan"
        assert "data" not in answer(ask(f"{url}/desk/graphql", transfer))
        assert [ask(url + path, transfer).status_code for path in ("/b", "/bank/mcp")] == [401, 401]
        assert answer(ask(f"{url}/b", transfer, headers=bearer("s3cret")))["data"] == {
            "bank": {"transfer": "x"}
        }
        assert [ask(url + path).status_code for path in ("/mcp", "/graphql")] == [404, 404]
    assert app.state.events == ["started", "debit x", "credit x", "receipt x", "stopped"]


def test_custom_mcp_routes_are_served():
    bridge = Bridge(office.create())

    @bridge.mcp.custom_route("/hooks/{name}", ["GET"])
    async def hook(request):
        return PlainTextResponse(request.path_params["name"])

    with TestClient(bridge.asgi()) as client:
        assert (client.get("/hooks/a").text, client.get("/me").status_code) == ("a", 200)


def test_readiness_waits_for_the_lifespan():
    client = TestClient(Bridge(office.create()).asgi())
    assert [client.get(f"/_gqlmcp/{probe}").status_code for probe in ("live", "ready")] == [200, 503]


def test_readiness_follows_a_remote_service_and_liveness_does_not():
    with serving(office.create()) as remote:
        bridge = Bridge(f"{remote}/openapi.json")
    with serving(bridge.asgi()) as url:
        assert http.get(f"{url}/_gqlmcp/ready").json() == {"status": "upstream unavailable"}
        assert http.get(f"{url}/_gqlmcp/live").status_code == 200
        with serving(office.create(), int(remote.rpartition(":")[2])):
            wait_until(lambda: http.get(f"{url}/_gqlmcp/ready").status_code == 200, "readiness", 30)
