"""Connections, credentials and failures of a remote service."""

import asyncio
import gc
import warnings
from contextlib import asynccontextmanager

import pytest

from gqlmcp import SettingsError
from tests.servers import free_port, serving
from tests.upstream.calling import call
from tests.upstream.conftest import echo

HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 2\r\n\r\n"


@asynccontextmanager
async def scripted(*answers):
    """A server that sends each answer in turn, and closes the connection after any that is not whole."""
    script, requests = list(answers), []

    async def serve(reader, writer):
        try:
            while script:
                requests.append(await reader.readuntil(b"\r\n\r\n"))
                writer.write(answer := script.pop(0))
                if not answer.endswith(b"{}"):
                    break
        except asyncio.IncompleteReadError:
            pass
        finally:
            writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", requests
    finally:
        server.close()


async def test_connections_are_reused(bridge_to):
    async with bridge_to() as bridge:
        assert (await call(bridge))["port"] == (await call(bridge))["port"]


async def test_the_base_path_is_kept(bridge_to, echo_url):
    assert (await call(bridge_to(upstream=f"{echo_url}/v1/")))["path"] == "/v1/it"


@pytest.mark.parametrize("method", ["get", "post"])
async def test_a_service_that_is_down_is_unavailable_until_it_returns(bridge_to, method):
    port = free_port()
    async with bridge_to(method=method, upstream=f"http://127.0.0.1:{port}") as bridge:
        assert await call(bridge) == "UPSTREAM_UNAVAILABLE"
        with serving(echo, port, lifespan="off"):
            assert (await call(bridge))["path"] == "/it"


@pytest.mark.parametrize(
    ("method", "settings"), [("post", {}), ("put", {}), ("delete", {}), ("get", {"write": ["it"]})]
)
async def test_a_write_whose_connection_is_lost_is_not_repeated(bridge_to, method, settings):
    async with scripted(HEAD + b"{}", b"", HEAD + b"{}") as (url, requests):
        bridge = bridge_to(method=method, upstream=url, **settings)
        assert await call(bridge) == {}
        assert await call(bridge) == "OUTCOME_UNKNOWN"
        assert len(requests) == 2


async def test_a_read_survives_a_stale_connection(bridge_to):
    async with scripted(HEAD + b"{}", b"", HEAD + b"{}") as (url, _):
        bridge = bridge_to(upstream=url)
        assert [await call(bridge), await call(bridge)] == [{}, {}]


async def test_a_write_whose_answer_breaks_off_succeeded(bridge_to):
    async with scripted(HEAD + b"{") as (url, _):
        response = await bridge_to(method="post", upstream=url).execute("mutation { t { it } }")
    assert response["errors"][0]["extensions"]["write_succeeded"] is True


@pytest.mark.parametrize(("count", "expected"), [(130, {}), (1100, None)])
async def test_many_headers_are_read_up_to_a_bound_that_the_error_names(bridge_to, count, expected):
    extra = b"".join(b"x-%d: 1\r\n" % number for number in range(count))
    async with scripted(HEAD.replace(b"content-type", extra + b"content-type") + b"{}") as (url, _):
        response = await bridge_to(upstream=url).execute("{ t { it } }")
    assert response["data"]["t"]["it"] == expected
    assert ("1,000 headers" in str(response)) == (expected is None)


async def test_an_answer_that_is_not_http_leaves_no_argument_in_the_log(bridge_to, caplog):
    operation = {"parameters": [{"name": "key", "in": "query", "schema": {"type": "string"}}]}
    async with scripted(b"SSH-2.0\r\n\r\n") as (url, _):
        assert await call(bridge_to(operation, upstream=url), '(key: "s3cret")') == "UPSTREAM_UNAVAILABLE"
    assert url in caplog.text
    assert "s3cret" not in caplog.text


async def test_a_fixed_header_wins_over_the_caller_and_over_arguments(bridge_to):
    operation = {"parameters": [{"name": "X-Team", "in": "header", "schema": {"type": "string"}}]}
    fixed = ["Authorization: Bearer ours", "X-Team: ours"]
    async with scripted(HEAD + b"{}") as (url, requests):
        await call(
            bridge_to(operation, upstream=url, upstream_header=fixed), headers={"authorization": "theirs"}
        )
    assert b"authorization: Bearer ours\r\nx-team: ours\r\n" in requests[0]
    assert b"theirs" not in requests[0]


async def test_a_password_in_the_url_is_a_fixed_header(bridge_to):
    async with scripted(HEAD + b"{}") as (url, requests):
        await call(
            bridge_to(upstream=url.replace("//", "//ann:p%40ss@")), headers={"authorization": "theirs"}
        )
    assert b"authorization: Basic YW5uOnBAc3M=\r\n" in requests[0]
    assert b"theirs" not in requests[0]


def test_a_malformed_fixed_header_is_refused_without_being_shown(bridge_to):
    with pytest.raises(SettingsError, match="Name: value") as refusal:
        bridge_to(upstream_header=["Bearer s3cret"])
    assert "s3cret" not in str(refusal.value)


async def test_only_the_configured_proxy_is_used(bridge_to, echo_url, monkeypatch):
    async with scripted(HEAD + b"{}") as (proxy, requests):
        monkeypatch.setenv("http_proxy", proxy)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert (await call(bridge_to()))["path"] == "/it"
        assert await call(bridge_to(upstream_proxy=proxy)) == {}
    assert requests[0].startswith(f"GET {echo_url}/it ".encode())


def test_one_bridge_serves_successive_event_loops_and_leaves_nothing_open(bridge_to):
    bridge = bridge_to()
    gc.collect()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [asyncio.run(call(bridge))["path"] for _ in range(3)] == ["/it"] * 3
        del bridge
        gc.collect()
    assert [str(warning.message) for warning in caught] == []


@pytest.mark.parametrize(
    ("usual", "own", "base", "expected"),
    [
        ("https://api.example/v1", "https://api.example/v2", "/v1", "/v2/it"),
        ("https://api.example/v1", "/", "/staging/v1", "/staging/it"),
        ("https://api.example/v1", "https://files.example/v2", "/files", "/files/it"),
        ("{echo}/v1", "{echo}/v2/", None, "/v2/it"),
    ],
)
async def test_an_operations_own_server_gives_it_its_base_path(
    bridge_to, echo_url, usual, own, base, expected
):
    operation = {"servers": [{"url": own.format(echo=echo_url)}]}
    upstream = base and echo_url + base
    async with bridge_to(operation, servers=[usual.format(echo=echo_url)], upstream=upstream) as bridge:
        assert (await call(bridge))["path"] == expected


async def test_a_404_names_the_base_path(bridge_to):
    missing = HEAD.replace(b"200 OK", b"404 Not Found") + b"{}"
    async with scripted(missing) as (url, _), bridge_to(upstream=f"{url}/v1") as bridge:
        [error] = (await bridge.execute("{ t { it } }"))["errors"]
    assert "--upstream (now /v1)" in error["message"]


async def test_the_answer_of_a_write_that_documents_none_is_not_lost(bridge_to):
    async with bridge_to({"responses": {"200": {"description": "OK"}}}, method="post") as bridge:
        response = await bridge.execute("mutation { t { it } }")
    assert response["data"] == {"t": {"it": True}}
    assert response["extensions"]["bodies"]["t.it"]["path"] == "/it"
