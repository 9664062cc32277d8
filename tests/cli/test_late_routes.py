"""An app that has no route until its lifespan runs."""

import json

import httpx2
import pytest

from tests.servers import gqlmcp_serve, wait_until

PLUGINS = """
from contextlib import asynccontextmanager

def plugin() -> int:
    return 7

@asynccontextmanager
async def lifespan(app):
    print("started", file=open("starts", "a"))
    app.get("/plugin", tags=["t"])(plugin)
    yield

app = FastAPI(lifespan=lifespan)
"""
QUERY, ANSWER = "{ t { plugin } }", {"data": {"t": {"plugin": 7}}}


@pytest.fixture(autouse=True)
def starts(interpreter, write_app, tmp_path):
    write_app(PLUGINS)
    (tmp_path / "starts").touch()
    return lambda: (tmp_path / "starts").read_text().count("started")


@pytest.mark.parametrize("flags", [(), ("--lifespan",), ("--include", "/plugin")])
def test_query_has_the_route_and_starts_the_app_once(cli, starts, flags):
    assert json.loads(cli("query", "-q", QUERY, *flags).stdout) == ANSWER
    assert starts() == 1


def test_a_selector_that_matches_no_late_route_either_is_an_error(cli):
    done = cli("query", "-q", QUERY, "--include", "/plugin", "--include", "/typo")
    assert done.returncode == 2
    assert "/typo" in done.stderr


@pytest.mark.parametrize("command", [("sdl",), ("readiness", "--format", "json"), ("search", "-q", "Plugin")])
def test_other_commands_start_the_app_only_when_asked(cli, starts, command):
    assert "plugin" not in cli(*command).stdout
    assert starts() == 0
    assert "plugin" in cli(*command, "--lifespan").stdout
    assert starts() == 1


@pytest.mark.parametrize("flags", [(), ("--reload",)])
def test_serve_has_the_route_and_counts_it(tmp_path, starts, flags):
    with gqlmcp_serve("--include", "/plugin", *flags, cwd=tmp_path) as served:
        wait_until(lambda: "1 operation" in served.log, "the summary")
        assert httpx2.post(f"{served.url}/graphql", json={"query": QUERY}, timeout=60).json() == ANSWER
    assert starts() == 1


def test_serve_on_stdio_has_the_route(cli):
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "graphql_query", "arguments": {"query": QUERY}}},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
    done = cli("serve", "--stdio", "--include", "/plugin", stdin=lines.encode())
    assert json.loads(json.loads(done.stdout.splitlines()[-1])["result"]["content"][0]["text"]) == ANSWER
