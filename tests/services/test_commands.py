"""The commands on several services, and SIGHUP."""

import json
import os
import signal
import subprocess
import sys
from functools import partial

import httpx2
import pytest

from tests.cli.running import gqlmcp
from tests.servers import free_port, gqlmcp_serve, wait_until
from tests.services.documents import publish

APP = """\
from fastapi import FastAPI
from models import NAME
app = FastAPI()
@app.get("/who", tags=["t"])
def who() -> str:
    return NAME
"""
CUSTOMER = {"query": "{ customers { get_customer(id: 1) { name } } }"}
needs_sighup = pytest.mark.skipif(os.name != "posix", reason="needs SIGHUP")


@pytest.fixture
def cli(tmp_path):
    return partial(gqlmcp, cwd=tmp_path)


def test_apps_whose_modules_have_the_same_names_stay_apart(cli, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "main.py").write_text(APP)
        (tmp_path / name / "models.py").write_text(f"NAME = {name!r}")
    tables = (f'[services.{name}]\ntarget = "main:app"\napp_dir = "{name}"\n' for name in "ab")
    (tmp_path / "gqlmcp.toml").write_text("".join(tables))
    done = cli("query", "-q", "{ a { t { who } } b { t { who } } }")
    assert json.loads(done.stdout) == {"data": {name: {"t": {"who": name}} for name in "ab"}}, done.stderr


def test_readiness_reports_a_service_that_is_down_and_sdl_refuses_to_leave_it_out(cli, tmp_path, remote):
    urls = {name: app.state.url for name, app in remote.items()} | {"late": f"http://127.0.0.1:{free_port()}"}
    tables = (f'[services.{name}]\ntarget = "{url}/openapi.json"\n' for name, url in urls.items())
    (tmp_path / "gqlmcp.toml").write_text("".join(tables))
    report, schema = cli("readiness", "--fail-on-skip"), cli("sdl")
    assert report.returncode == 1
    assert "Not ready. Down: late." in report.stdout
    assert 'operation = "crm: GET /customers/{id}"' in report.stdout
    assert (schema.returncode, schema.stdout) == (2, "")
    assert "Service 'late' is down, so the schema would lack it." in schema.stderr


@needs_sighup
@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.heavy)])
def test_sighup_reloads_and_a_broken_document_stops_nothing(tmp_path, remote, workers):
    file = publish(tmp_path / "crm.json", remote["crm"], without="/customers/{id}")
    with gqlmcp_serve(file, "--workers", str(workers)) as served:

        def hang_up(expected):
            served.process.send_signal(signal.SIGHUP)
            wait_until(lambda: served.log.count(expected) == workers, expected)

        wait_until(lambda: workers == 1 or served.log.count("startup complete") == workers, "the workers")
        publish(file, remote["crm"])
        hang_up("Query.customers was added")
        file.write_text("{")
        hang_up("keeps its old schema")
        answers = [httpx2.post(f"{served.url}/graphql", json=CUSTOMER, verify=False).json() for _ in range(8)]
    assert answers == [{"data": {"customers": {"get_customer": {"name": "Ada"}}}}] * 8
    assert served.process.returncode == 0


@needs_sighup
@pytest.mark.heavy
def test_a_client_on_stdio_is_told(tmp_path, remote):
    file = publish(tmp_path / "crm.json", remote["crm"], without="/customers/{id}")
    command = [sys.executable, "-m", "gqlmcp", "serve", file, "--stdio", "--mode", "tools"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def send(method, **more):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **more}), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["result"] if "id" in more else None

        about = {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "t", "version": "1"},
        }
        assert send("initialize", id=1, params=about)["capabilities"]["tools"]["listChanged"]
        send("notifications/initialized")
        send("ping", id=2)
        publish(file, remote["crm"])
        process.send_signal(signal.SIGHUP)
        told = [json.loads(process.stdout.readline())["method"] for _ in range(2)]
        assert told == ["notifications/tools/list_changed", "notifications/resources/list_changed"]
        assert "get_customer" in [tool["name"] for tool in send("tools/list", id=3)["tools"]]
