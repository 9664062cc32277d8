import json
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gqlmcp import SettingsError
from gqlmcp.server.asgi import Refused, check_json_depth
from gqlmcp.server.middleware import rate
from gqlmcp.settings import load_settings
from tests.server.calls import JSON, ask, bearer, both_endpoints, http, message, site


@pytest.fixture(scope="module")
def local():
    with site(max_request_bytes=200_000) as url:
        yield url


@pytest.fixture(scope="module")
def container():
    """Set up as on 0.0.0.0. The test server itself stays on loopback."""
    with site(
        host="0.0.0.0",
        allowed_host=["*.corp.example", "API.example.com:8443"],
        allowed_origin=["https://app.example:443/", "http://localhost:*"],
        public_url="https://mcp.example.com",
    ) as url:
        yield url


@both_endpoints
@pytest.mark.parametrize(
    ("host", "on_loopback", "in_container"),
    [
        ("localhost:8000", 200, 200),
        ("[::1]:8000", 200, 200),
        ("App.Localhost.", 200, 200),
        ("sidecar:8000", 421, 200),
        ("10.1.2.3:8000", 421, 200),
        ("shop.prod.svc.cluster.local", 421, 200),
        ("mcp.example.com", 421, 200),
        ("api.example.com", 421, 200),
        ("a.corp.example:1", 421, 200),
        ("other.example", 421, 421),
        ("localhost.other.example", 421, 421),
        ("127.0.0.1.other.example", 421, 421),
        ("other.example/.localhost", 421, 421),
    ],
)
def test_host_is_checked(local, container, path, host, on_loopback, in_container):
    responses = [ask(url + path, headers={"host": host}) for url in (local, container)]
    assert [response.status_code for response in responses] == [on_loopback, in_container]
    assert on_loopback == 200 or "--allowed-host" in responses[0].text


@both_endpoints
@pytest.mark.parametrize(
    ("origin", "by_default", "when_listed"),
    [
        ("http://localhost:8000", 200, 200),
        ("http://127.0.0.1:8000", 200, 200),
        ("http://localhost:3000", 403, 200),
        ("https://app.example", 403, 200),
        ("https://mcp.example.com", 403, 200),
        ("http://app.example", 403, 403),
        ("https://app.example.other.example", 403, 403),
        ("http://other.example:8000", 403, 403),
        ("null", 403, 403),
    ],
)
def test_origin_is_checked(local, container, path, origin, by_default, when_listed):
    headers = {"origin": origin, "host": "localhost:8000"}
    responses = [ask(url + path, headers=headers) for url in (local, container)]
    assert [response.status_code for response in responses] == [by_default, when_listed]
    assert "access-control-allow-origin" not in responses[0].headers
    assert by_default == 200 or "--allowed-origin" in responses[0].text


def test_the_apps_own_routes_and_the_probes_take_any_host(local):
    for path in ("/me", "/_gqlmcp/live", "/_gqlmcp/ready"):
        assert http.get(local + path, headers={"host": "other.example"}).status_code == 200
    assert http.get(f"{local}/graphiql", headers={"host": "other.example"}).status_code == 421


@both_endpoints
def test_a_listed_origin_gets_its_preflight_and_can_read_the_gates_challenge(path):
    origin = {"origin": "https://app.example"}
    asks = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
    with site(allowed_origin=["https://app.example"], auth_token="s3cret") as url:
        allowed = http.options(url + path, headers=origin | asks)
        other = http.options(url + path, headers={"origin": "https://other.example"} | asks)
        challenge = ask(url + path, headers=origin)
    assert (allowed.status_code, allowed.headers["access-control-allow-headers"]) == (200, "authorization")
    assert "access-control-allow-origin" not in other.headers
    assert (challenge.status_code, challenge.headers["access-control-allow-origin"]) == (
        401,
        origin["origin"],
    )
    assert "www-authenticate" in challenge.headers["access-control-expose-headers"]


@both_endpoints
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"content-type": 'application/json; charset="UTF-8"'}, 200),
        ({}, 415),
        ({"content-type": "text/plain; application/json"}, 415),
        ({"content-type": "application/x-www-form-urlencoded"}, 415),
        ({"content-type": "application/json; charset=utf-16"}, 415),
        (JSON | {"content-encoding": "gzip"}, 415),
    ],
)
def test_post_needs_json(local, path, headers, status):
    own, body = message(path)
    assert http.post(local + path, headers=own | headers, content=json.dumps(body)).status_code == status


@pytest.mark.parametrize("content", [b"", b"{", b"\xff", b"null", b"[]", b'{"jsonrpc": "2.0", "method": 1}'])
def test_a_malformed_mcp_message_is_a_400(local, content):
    assert http.post(f"{local}/mcp", headers=message("/mcp")[0] | JSON, content=content).status_code == 400


@both_endpoints
def test_a_declared_size_past_the_limit_is_refused_before_the_body_is_sent(local, path):
    head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", int(local.rpartition(":")[2])), timeout=30) as connection:
        connection.sendall(f"{head}content-length: 200001\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


@both_endpoints
def test_a_chunked_body_is_counted(local, path):
    own, body = message(path)
    whole = json.dumps(body).encode().ljust(200_000)
    fits = http.post(local + path, headers=own | JSON, content=iter([whole[:9], whole[9:]]))
    too_large = http.post(local + path, headers=own | JSON, content=iter([whole, b" "]))
    assert (fits.status_code, too_large.status_code) == (200, 413)
    assert "--max-request-bytes" in too_large.text


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text('"\\[]{}a', max_size=12), st.sampled_from([1, 64, 250]), st.integers(1, 200))
def test_nesting_counts_structure_and_not_text(text, depth, width):
    value = [{text: [text * 20]}] * width
    for level in range(depth):
        value = {text: value} if level % 2 else [text, value]
    try:
        check_json_depth(json.dumps(value).encode(), 64)
        refused = False
    except Refused:
        refused = True
    assert refused == (depth == 250)


def test_the_rate_limit_spans_both_endpoints_and_ignores_unverified_tokens():
    with site(rate_limit=2) as url:
        paths = ("/mcp", "/graphql", "/mcp", "/graphql")
        responses = [ask(url + path, headers=bearer(number)) for number, path in enumerate(paths)]
        neighbour = ask(f"{url}/graphql", headers={"x-forwarded-for": "192.0.2.7"})
        own_route = http.get(f"{url}/me")
    assert [response.status_code for response in responses] == [200, 200, 429, 429]
    assert 1 <= int(responses[2].headers["retry-after"]) <= 30
    assert "--rate-limit" in responses[2].json()["error"]["message"]
    assert (neighbour.status_code, own_route.status_code) == (200, 200)


def admitted(limit, address):
    try:
        limit({"client": (address, 1)})
    except Refused:
        return False
    return True


def test_a_bucket_refills_evenly_and_holds_one_minute_at_most():
    now = 0
    limit = rate.RateLimit(2, clock=lambda: now)
    for now, expected in [(0, 2), (29, 0), (31, 1), (3600, 2)]:  # noqa: B007
        assert sum(admitted(limit, "192.0.2.1") for _ in range(5)) == expected


def test_one_ipv6_network_is_one_caller():
    limit = rate.RateLimit(1)
    addresses = ["2001:db8::1", "2001:db8::2", "2001:db8:0:1::1", "::ffff:192.0.2.1", "::ffff:192.0.2.2"]
    assert [admitted(limit, address) for address in addresses] == [True, False, True, True, True]


def test_only_the_longest_idle_caller_is_forgotten(monkeypatch):
    monkeypatch.setattr(rate, "MAX_CALLERS", 2)
    limit = rate.RateLimit(1)
    assert [admitted(limit, f"192.0.2.{n}") for n in (1, 2, 1, 3, 1, 2)] == [1, 1, 0, 1, 0, 1]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"allowed_host": ["https://api.example"]}, "no scheme"),
        ({"allowed_origin": ["app.example"]}, "with a scheme"),
        ({"public_url": "mcp.example"}, "http or https"),
        ({"mcp_path": "/a b"}, "plain path"),
        ({"graphql_path": ""}, "must be a path"),
    ],
)
def test_a_setting_that_could_never_match_is_refused(given, cause):
    with pytest.raises(SettingsError, match=cause):
        load_settings(given)
