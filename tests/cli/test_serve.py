import json
import socket
from contextlib import suppress

import httpx2
import pytest

from gqlmcp import Bridge
from gqlmcp.cli.summary import show_summary
from tests.cli.running import DEMO
from tests.servers import gqlmcp_serve, wait_until

PID = """
import os
open(f"imported-{os.getpid()}", "w").close()

@app.get("/word", tags=["t"])
def word() -> str:
    return "first"
"""
FAILING_LIFESPAN = """
from contextlib import asynccontextmanager

@asynccontextmanager
async def lifespan(app):
    raise ConnectionError("no database")
    yield

app = FastAPI(lifespan=lifespan)
"""


def word_from(served):
    with suppress(httpx2.TransportError):
        reply = httpx2.post(f"{served.url}/graphql", json={"query": "{ t { word } }"}, timeout=60)
        return reply.json()["data"]["t"]["word"]


def summary_of(capsys, target, **settings):
    bridge = Bridge(target, **settings)
    show_summary(bridge, bridge.urls(8000))
    return capsys.readouterr().err


def document(paths):
    return '{"openapi": "3.1.0", "info": {"title": "Far; rm", "version": "1"}, "paths": {' + paths + "}}"


def test_the_summary_gives_the_urls_the_counts_and_the_line_that_connects(write_app, tmp_path):
    write_app(PID + '@app.get("/untyped")\ndef untyped(): ...')
    with gqlmcp_serve(cwd=tmp_path) as served:
        wait_until(lambda: "claude mcp add" in served.log, "the summary")
        assert f"claude mcp add --transport http small {served.url}/mcp\n" in served.log
        assert f"GraphQL   {served.url}/graphql\n" in served.log
        assert "2 operations: 1 typed, 1 degraded" in served.log
        assert "degraded  GET /untyped" in served.log
        assert "Fix: " in served.log
    assert served.process.returncode == 0


def test_the_summary_stays_short_with_hundreds_of_findings(capsys, tmp_path):
    header = '{"name": "x-%d", "in": "header", "required": true, "schema": {"type": "string"}}'
    paths = [f'"/r{n}": {{"get": {{"parameters": [{header % (n % 50)}]}}}}' for n in range(300)]
    (tmp_path / "api.json").write_text(document(",".join(paths)))
    summary = summary_of(capsys, str(tmp_path / "api.json"), upstream="http://127.0.0.1:9")
    assert "300 skipped" in summary
    assert "And 270 more." in summary
    assert len(summary.splitlines()) < 50
    assert "claude mcp add --transport http far-rm " in summary


def test_the_summary_names_the_credentials_in_the_url_too(capsys):
    summary = summary_of(capsys, DEMO, upstream="http://me:hunter2@127.0.0.1:9/?token=hunter2")
    assert "It gets these headers: the fixed authorization. It gets the fixed query of its URL." in summary
    assert "hunter2" not in summary


def test_the_summary_says_where_credentials_go_and_shows_none(capsys):
    summary = summary_of(capsys, DEMO, upstream="http://127.0.0.1:9/v1", upstream_header=["X-Key: hunter2"])
    assert "Calls to  http://127.0.0.1:9/v1" in summary
    assert "the fixed x-key; each caller's authorization" in summary
    assert "hunter2" not in summary


def test_the_summary_is_one_record_of_a_json_log(capsys):
    assert "http://127.0.0.1:8000/mcp" in json.loads(summary_of(capsys, DEMO, log_format="json"))["message"]


def test_each_named_server_has_its_part_of_the_summary(capsys):
    summary = summary_of(capsys, DEMO, servers={"sales": {"include_tag": "orders"}, "all": {}})
    assert "--transport http sales http://127.0.0.1:8000/sales/mcp" in summary
    assert "--transport http all http://127.0.0.1:8000/all/mcp" in summary


@pytest.mark.parametrize("flags", [[], ["--workers", "2"]])
def test_a_busy_port_exits_2(cli, flags):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", DEMO, "--port", taken.getsockname()[1], *flags)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: ")
    assert "--port" in done.stderr


@pytest.mark.parametrize("flags", [["--stdio", "--reload"], ["--reload", "--workers", "2"]])
def test_flags_that_contradict_exit_2(cli, flags):
    done = cli("serve", DEMO, *flags)
    assert done.returncode == 2
    assert "Leave out" in done.stderr


@pytest.mark.parametrize("flags", [[], ["--workers", "2"]])
def test_a_failed_lifespan_is_told_once_and_exits_2(cli, write_app, flags):
    write_app(FAILING_LIFESPAN)
    done = cli("serve", "--port", "0", *flags)
    assert done.returncode == 2
    assert done.stderr.count('raise ConnectionError("no database")') == 1
    assert "claude mcp add" not in done.stderr


def test_reload_exits_2_when_the_app_never_started(cli):
    done = cli("serve", "nowhere:app", "--port", "0", "--reload")
    assert done.returncode == 2
    assert done.stderr.count("Error: ") == 1


def test_each_worker_imports_the_app_and_one_prints_the_summary(write_app, tmp_path):
    write_app(PID)
    with gqlmcp_serve("--workers", "2", cwd=tmp_path) as served:
        wait_until(lambda: len(list(tmp_path.glob("imported-*"))) == 2, "both workers")
        assert word_from(served) == "first"
        assert not (tmp_path / f"imported-{served.process.pid}").exists()
        served.process.terminate()
        assert served.process.wait(45) == 0
        assert served.log.count("claude mcp add") == 1


def test_reload_outlives_a_broken_edit_and_serves_the_next(write_app, tmp_path):
    write_app(PID)
    with gqlmcp_serve("--reload", cwd=tmp_path) as served:
        assert word_from(served) == "first"
        write_app("def broken(:")
        wait_until(lambda: "SyntaxError" in served.log, "the error")
        write_app(PID.replace("first", "second"))
        wait_until(lambda: word_from(served) == "second", "the reload")
