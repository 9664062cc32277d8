import asyncio
import re
from contextlib import contextmanager

import httpx2
import pytest
from fastapi.testclient import TestClient
from fastmcp.server.auth import AccessToken, StaticTokenVerifier, TokenVerificationError, TokenVerifier
from fastmcp.server.auth.providers.jwt import JWTVerifier
from fastmcp.server.dependencies import get_access_token
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from gqlmcp import Bridge, SettingsError
from tests.server import office
from tests.server.calls import ME, ask, bearer, both_endpoints, http, message, seen, site
from tests.server.identity import AUDIENCE, CLIENT_SECRET, identity_provider, new_key
from tests.server.mcp.clients import connected, response_in
from tests.servers import free_port, serving

STATIC = "fastmcp.server.auth:StaticTokenVerifier"


@pytest.fixture(scope="module")
def idp():
    with identity_provider() as provider:
        yield provider


@contextmanager
def public_site(app=None, **settings):
    """OAuth metadata names the server's own URL, so the port is chosen first."""
    port = free_port()
    with serving(Bridge(app or office.create(), port=port, **settings).asgi(), port) as url:
        yield url


@pytest.fixture(scope="module")
def jwt_site(idp):
    with public_site(**idp.gate, jwt_scope=["desk"]) as url:
        yield url


@pytest.fixture
def proxy_gate(idp, monkeypatch, tmp_path):
    """fastmcp's OIDC proxy, from settings alone, with its state in a folder."""
    monkeypatch.setenv("OIDC_SECRET", CLIENT_SECRET)
    store = {"factory": "key_value.aio.stores.filetree:FileTreeStore", "data_directory": str(tmp_path)}
    options = {
        "config_url": f"{idp.url}/.well-known/openid-configuration",
        "client_id": "office",
        "client_secret": "${OIDC_SECRET}",
        "audience": AUDIENCE,
        "enable_cimd": False,
        "client_storage": store,
    }
    return {"auth_provider": "fastmcp.server.auth:OIDCProxy", "auth_options": options}


async def log_in_and_ask(url):
    """The official client's login. A second HTTP client plays the browser, and approves a consent page."""

    async def browse(start):
        async with httpx2.AsyncClient(follow_redirects=True, verify=False) as browser:
            page = await browser.get(start)
            if form := dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text)):
                page = await browser.post(page.url, data=form | {"action": "approve"})
            page.raise_for_status()

    async with asyncio.timeout(30), asyncio.TaskGroup() as tasks:

        async def open_url(start):
            tasks.create_task(browse(start))

        async with (
            httpx2.AsyncClient(auth=BrowserAuth("test", open_url=open_url), verify=False) as session,
            Client(streamable_http_client(url, http_client=session)) as client,
        ):
            return response_in(await client.call_tool("graphql_query", {"query": ME}))["data"]["desk"]["me"]


def test_a_shared_token_guards_every_endpoint(monkeypatch):
    monkeypatch.setenv("GQLMCP_AUTH_TOKEN", "s3cret\n")
    with site() as url:
        for headers in ({}, bearer("s3cre"), bearer("s3cret2"), {"authorization": b"Bearer \xe9"}):
            tools = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
            refused = [
                ask(f"{url}/mcp", headers=headers),
                ask(f"{url}/mcp/", headers=headers),
                ask(f"{url}/graphql", headers=headers),
                http.post(f"{url}/mcp", json=tools, headers=message("/mcp")[0] | headers),
                http.get(f"{url}/graphql", params={"query": "{__schema{types{name}}}"}, headers=headers),
            ]
            assert [response.status_code for response in refused] == [401] * 5
            assert all(response.headers["www-authenticate"].startswith("Bearer") for response in refused)
        assert "desk" not in http.get(f"{url}/graphiql").text
        for path in ("/mcp", "/graphql"):
            assert seen(url + path, headers=bearer("s3cret"))["authorization"] == "Bearer s3cret"


@both_endpoints
def test_a_jwt_is_checked_whole(idp, jwt_site, path):
    for good in (idp.token(), idp.token("ES256")):
        assert seen(jwt_site + path, headers=bearer(good))["authorization"] == f"Bearer {good}"
    bad = [
        idp.token(aud="another"),
        idp.token(iss="https://other.example"),
        idp.token(exp=1),
        idp.token(exp=None),
        idp.token(exp=None, scope="other"),
        idp.token("ES256", key=new_key("EC", "P-256", "ec")),
        "not.a.jwt",
    ]
    assert [ask(jwt_site + path, headers=bearer(token)).status_code for token in bad] == [401] * len(bad)


@both_endpoints
def test_a_jwt_that_lacks_a_scope_is_told_which(idp, jwt_site, path):
    for scope in ("other", None):
        refused = ask(jwt_site + path, headers=bearer(idp.token(scope=scope)))
        assert refused.status_code == 403
        assert re.search(r'error="insufficient_scope".*scope="desk"', refused.headers["www-authenticate"])


def test_a_jwt_verifier_of_the_users_own_follows_the_same_rules(idp):
    verifier = JWTVerifier(jwks_uri=f"{idp.url}/jwks", required_scopes=["desk"])
    with site(auth=verifier) as url:
        tokens = (idp.token(), idp.token(exp=None), idp.token(scope="other"))
        assert [ask(f"{url}/mcp", headers=bearer(token)).status_code for token in tokens] == [200, 401, 403]
    assert verifier.required_scopes == ["desk"]


@both_endpoints
def test_the_challenge_leads_to_metadata_at_the_root(idp, jwt_site, path):
    challenge = ask(jwt_site + path).headers["www-authenticate"]
    address = re.search(r'resource_metadata="([^"]+)"', challenge)[1]
    assert address == f"{jwt_site}/.well-known/oauth-protected-resource/mcp"
    metadata = http.get(address).json()
    # RFC 8414 has clients compare the issuer as text, so a slash must not be added.
    assert (metadata["resource"], metadata["authorization_servers"]) == (f"{jwt_site}/mcp", [idp.url])


async def test_a_client_logs_in_at_the_jwt_issuer(jwt_site):
    assert (await log_in_and_ask(f"{jwt_site}/mcp"))["authorization"].startswith("Bearer ey")


async def test_a_client_logs_in_through_a_proxy_provider_and_another_replica_knows_it(proxy_gate, idp):
    with public_site(**proxy_gate) as url, site(**proxy_gate, public_url=url) as replica:
        assert (
            http.get(f"{url}/.well-known/oauth-authorization-server").json()["token_endpoint"]
            == f"{url}/token"
        )
        headers = {"authorization": (await log_in_and_ask(f"{url}/mcp"))["authorization"]}
        assert ask(f"{replica}/graphql", headers=headers).status_code == 200
        assert ask(f"{replica}/graphql", headers=bearer(idp.token())).status_code == 401


async def test_login_routes_move_aside_for_an_app_with_its_own_token_route(proxy_gate):
    app = office.create()
    app.post("/token")(lambda: "the app's own")
    with pytest.raises(SettingsError, match=r"/token.*--oauth-path"):
        Bridge(app, **proxy_gate).asgi()
    with public_site(app, **proxy_gate, oauth_path="/oauth") as url:
        assert (await log_in_and_ask(f"{url}/mcp"))["motto"] == "from the lifespan"
        assert http.post(f"{url}/token").json() == "the app's own"


def test_metadata_behind_a_proxy_names_the_public_url(idp):
    bridge = Bridge(office.create(), **idp.gate, public_url="https://example.com/api/")
    with serving(bridge.asgi(), root_path="/api") as url:
        metadata = http.get(f"{url}/.well-known/oauth-protected-resource/api/mcp").json()
    assert metadata["resource"] == "https://example.com/api/mcp"


async def test_a_provider_object_checks_scopes_and_its_token_reaches_custom_tools():
    class Verifier(TokenVerifier):
        async def verify_token(self, token):
            if token == "down":
                raise TokenVerificationError("the provider is down")
            return AccessToken(token=token, client_id="ada", scopes=["desk"] if token == "a" else [])

    bridge = Bridge(office.create(), auth=Verifier(required_scopes=["desk"]))
    bridge.mcp.tool(lambda: get_access_token().client_id, name="whoami")
    with serving(bridge.asgi()) as url:
        assert [ask(url + path, headers=bearer("b")).status_code for path in ("/mcp", "/graphql")] == [
            403,
            403,
        ]
        assert ask(f"{url}/mcp", headers=bearer("down")).status_code == 503
        async with connected(f"{url}/mcp", headers=bearer("a")) as client:
            assert (await client.call_tool("whoami")).content[0].text == "ada"


def test_the_rate_limit_counts_each_verified_subject(idp):
    ada, ada_again, bob = idp.token(), idp.token("ES256"), idp.token(sub="bob")
    with site(**idp.gate, rate_limit=1) as url:
        tokens = ("guess", "guess", ada, ada_again, bob)
        statuses = [ask(f"{url}/graphql", headers=bearer(token)).status_code for token in tokens]
    assert statuses == [401, 429, 200, 429, 200]


@pytest.fixture(scope="module")
def remote():
    with serving(office.create()) as url:
        yield f"{url}/openapi.json"


@pytest.mark.parametrize(
    ("settings", "arrives"),
    [
        ({}, "Bearer s3cret"),
        ({"auth_token": "s3cret"}, None),
        ({"auth": StaticTokenVerifier({"s3cret": {"client_id": "ada"}})}, None),
        ({"auth_token": "s3cret", "passthrough_header": ["authorization"]}, None),
        ({"auth_token": "s3cret", "forward_gate_token": True}, "Bearer s3cret"),
        ({"auth_token": "s3cret", "upstream_header": ["Authorization: Bearer fixed"]}, "Bearer fixed"),
    ],
)
def test_which_token_reaches_a_remote_service(remote, settings, arrives):
    with site(remote, **settings) as url:
        for path in ("/mcp", "/graphql"):
            assert seen(url + path, headers=bearer("s3cret"))["authorization"] == arrives


def test_a_fixed_credential_on_an_open_address_needs_a_way_out(remote):
    fixed = {"upstream_header": ["X-Key: k"]}
    for credential in (fixed, {"upstream": "http://user:word@127.0.0.1:1"}):
        with pytest.raises(SettingsError, match=r"GQLMCP_AUTH_TOKEN.*127\.0\.0\.1.*--allow-open-credential"):
            Bridge(remote, host="0.0.0.0", **credential).asgi()
    for way_out in ({"host": "localhost"}, {"auth_token": "t"}, {"allow_open_credential": True}):
        assert "/mcp" in Bridge(remote, **fixed, **{"host": "0.0.0.0"} | way_out).asgi().endpoints


@pytest.mark.parametrize(("bound", "status"), [("127.0.0.1", 200), ("192.0.2.1", 403)])
def test_under_another_server_the_connection_shows_an_open_address(remote, bound, status):
    # The test client opens no socket: it only puts the address in the scope.
    with TestClient(Bridge(remote, upstream_header=["X-Key: k"]).asgi(), f"http://{bound}") as client:
        assert [ask(path, client=client).status_code for path in ("/mcp", "/graphql")] == [status, status]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"auth_token": " "}, "is empty"),
        ({"jwt_issuer": "https://id.example"}, "--jwt-audience"),
        ({"auth_token": "t", "auth_provider": STATIC}, "one gate"),
        ({"auth_options": {"a": 1}}, "needs --auth-provider"),
        ({"auth_provider": "os:getcwd"}, "must name a fastmcp AuthProvider"),
        ({"auth_provider": STATIC}, "tokens"),
        ({"auth_provider": STATIC, "auth_options": {"token": {}}}, "Did you mean 'tokens'"),
        ({"auth_provider": STATIC, "auth_options": {"tokens": {"${UNSET_TOKEN}": {}}}}, "UNSET_TOKEN"),
    ],
)
def test_a_gate_that_is_half_set_up_refuses_to_start(settings, cause):
    with pytest.raises(SettingsError, match=cause):
        Bridge(office.create(), **settings).asgi()


def test_an_empty_token_variable_does_not_open_the_gate(monkeypatch):
    monkeypatch.setenv("GQLMCP_AUTH_TOKEN", "")
    with pytest.raises(SettingsError, match="is empty"):
        Bridge(office.create())
