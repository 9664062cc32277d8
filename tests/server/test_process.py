import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, closing
from http.client import HTTPConnection

import pytest
from fastapi import FastAPI

from gqlmcp import Bridge, TargetError
from gqlmcp.errors import UsageError
from gqlmcp.server.process import uvicorn_options
from gqlmcp.settings import load_settings
from tests.server import office
from tests.server.calls import JSON, OFFICE, answer, ask, bearer, http, message, seen
from tests.servers import ROOT, free_port, gqlmcp_serve, listens, serving, wait_until


def transfer(name, seconds):
    return f'mutation {{ bank {{ transfer(name: "{name}", seconds: {seconds}) }} }}'


@pytest.fixture
def journal(tmp_path, monkeypatch):
    path = tmp_path / "journal"
    path.touch()
    monkeypatch.setenv("JOURNAL", str(path))
    return lambda: path.read_text().splitlines()


def test_a_busy_port_is_refused_before_the_lifespan_starts():
    app = office.create()
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UsageError, match=r"in use.*--port"):
        Bridge(app, port=taken.getsockname()[1]).run()
    assert app.state.events == []


def test_a_failed_lifespan_is_raised_with_its_cause_and_frees_the_port(monkeypatch):
    monkeypatch.setattr("gqlmcp.server.process.configure_logging", lambda settings: None)

    @asynccontextmanager
    async def lifespan(app):
        raise ConnectionError("no database")
        yield

    app, port = FastAPI(lifespan=lifespan), free_port()
    app.get("/a")(lambda: 1)
    with pytest.raises(TargetError, match="no database") as failure:
        Bridge(app, port=port).run()
    assert isinstance(failure.value.__cause__, ConnectionError)
    assert not listens(port)


def test_run_reports_the_real_port_and_returns_on_a_signal():
    code = f"""
import os, signal, threading, urllib.request, gqlmcp
def visit(urls):
    print(urllib.request.urlopen(urls.graphql + "?query=%7B__typename%7D").read().decode())
    os.kill(os.getpid(), signal.SIGINT)
gqlmcp.Bridge({OFFICE!r}, port=0).run(lambda urls: threading.Thread(target=visit, args=[urls[""]]).start())
print("returned")
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True, timeout=90)
    assert output.splitlines() == ['{"data":{"__typename":"Query"}}', "returned"]


def test_sigterm_drains_writes_and_their_tasks_before_the_lifespan_ends(interpreter, journal):
    with gqlmcp_serve(OFFICE, "--allow-mutation") as served, ThreadPoolExecutor() as pool:
        with closing(HTTPConnection(served.url.removeprefix("http://"))) as impatient:
            headers, body = message("/mcp", transfer("hung-up", 1))
            impatient.request("POST", "/mcp", json.dumps(body), headers | JSON)
            wait_until(lambda: "debit hung-up" in journal(), "the write")
        replies = {
            path: pool.submit(ask, f"{served.url}/{path}", transfer(path, 0.7)) for path in ("mcp", "graphql")
        }
        wait_until(lambda: sum(line.startswith("debit") for line in journal()) == 3, "the writes")
        served.process.terminate()
        for path, reply in replies.items():
            assert answer(reply.result()) == {"data": {"bank": {"transfer": path}}}
        assert served.process.wait(60) == 0
    assert {f"receipt {name}" for name in ("hung-up", "mcp", "graphql")} <= set(journal())
    assert journal()[-1] == "stopped"


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_stuck_write_gets_one_grace_period_and_its_caller_an_answer(interpreter, journal, workers):
    flags = ["--allow-mutation", "--grace-period", "0.2", "--workers", workers]
    with gqlmcp_serve(OFFICE, *flags) as served, ThreadPoolExecutor() as pool:
        wait_until(lambda: journal().count("started") == int(workers), "the workers")
        replies = [
            pool.submit(ask, f"{served.url}/{path}", transfer("stuck", 3600)) for path in ("mcp", "graphql")
        ]
        wait_until(lambda: journal().count("debit stuck") == 2, "the writes")
        served.process.terminate()
        # Had the requests used up a period of their own first, uvicorn would have answered with a 500.
        for reply in replies:
            assert answer(reply.result())["errors"][0]["extensions"]["code"] == "OUTCOME_UNKNOWN"
        assert served.process.wait(25) == 0
        assert "--grace-period" in served.log
    assert journal()[-1] == "stopped"


def test_a_second_interrupt_does_not_wait_for_the_drain(interpreter, journal):
    with gqlmcp_serve(OFFICE, "--allow-mutation") as served, ThreadPoolExecutor() as pool:
        pool.submit(ask, f"{served.url}/graphql", transfer("stuck", 3600))
        wait_until(lambda: "debit stuck" in journal(), "the write")
        served.process.send_signal(signal.SIGINT)
        wait_until(lambda: "Shutting down" in served.log, "the shutdown")
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(25) == -signal.SIGINT


def test_stdio_stops_the_lifespan_on_sigterm(interpreter, journal):
    command = [sys.executable, "-m", "gqlmcp", "serve", OFFICE, "--stdio"]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == 1
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert journal() == ["started", "stopped"]


def test_sigterm_serves_the_connections_that_wait_to_be_accepted():
    with gqlmcp_serve(OFFICE) as served, ExitStack() as stack:
        seen(f"{served.url}/graphql")
        served.process.send_signal(signal.SIGSTOP)
        stack.callback(served.process.send_signal, signal.SIGCONT)
        address = ("127.0.0.1", int(served.url.rpartition(":")[2]))
        waiting = [stack.enter_context(socket.create_connection(address, timeout=30)) for _ in range(100)]
        for connection in waiting:
            connection.sendall(b"GET /graphql?query={__typename} HTTP/1.1\r\nhost: localhost\r\n\r\n")
        # uvicorn looks for a signal ten times a second, so the first thing that it does now is to stop.
        time.sleep(0.2)
        served.process.terminate()
        served.process.send_signal(signal.SIGCONT)
        assert {connection.recv(12) for connection in waiting} == {b"HTTP/1.1 200"}


def test_a_worker_that_stops_serves_a_request_that_is_on_its_way(monkeypatch):
    monkeypatch.setattr("gqlmcp.server.process._FIRST_BYTES_SECONDS", 60)
    port, protocol = free_port(), uvicorn_options(load_settings({}))["http"]

    def ask_once_the_port_is_closed(connection):
        with closing(connection):
            wait_until(lambda: not listens(port), "the shutdown")
            connection.request("GET", "/graphql?query={__typename}")
            return connection.getresponse().status

    with ThreadPoolExecutor() as pool, serving(Bridge(office.create()).asgi(), port, http=protocol) as url:
        (connection := HTTPConnection("127.0.0.1", port, timeout=30)).connect()
        seen(f"{url}/graphql")  # By now the earlier connection has been accepted.
        status = pool.submit(ask_once_the_port_is_closed, connection)
    assert status.result() == 200


def test_only_trusted_proxies_are_believed():
    headers = {"x-forwarded-for": "192.0.2.7", "x-forwarded-proto": "https"}
    options = uvicorn_options(load_settings({"root_path": "v1/", "forwarded_allow_ips": ["192.0.2.0/24"]}))
    with serving(
        Bridge(office.create()).asgi(),
        **{name: options[name] for name in ("root_path", "proxy_headers", "forwarded_allow_ips")},
    ) as url:
        me = seen(f"{url}/graphql", headers=headers)
    assert (me["client"], me["url"]) == ("127.0.0.1", f"{url}/v1/me")


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_the_log_has_one_line_for_each_request_and_no_values(log_format):
    query = 'query Who { desk { me(word: "hush-literal") { pid } } }'
    variable = {
        "query": "query Who($w: String) { desk { me(word: $w) { pid } } }",
        "variables": '{"w": "hush"}',
    }
    token = bearer("hush-token")
    environment = os.environ | {"GQLMCP_AUTH_TOKEN": "hush-token"}
    with gqlmcp_serve(OFFICE, "--log-format", log_format, "--log-level", "debug", env=environment) as served:
        http.get(f"{served.url}/_gqlmcp/live")
        wait_until(lambda: "/graphiql" in served.log, "the summary")
        http.get(f"{served.url}/first")
        ask(f"{served.url}/mcp", query, headers=token)
        http.get(f"{served.url}/graphql", params=variable, headers=token)
        ask(f"{served.url}/graphql", '{ desk { me(seconds: "hush") { pid } } }', headers=token)
        ask(f"{served.url}/graphql?word=hush", query, headers=bearer("hush-wrong"))
        ask(f"{served.url}/mcp", query, headers=token | {"host": "other.example"})
        http.get(f"{served.url}/_gqlmcp/ready")
        ping = {"jsonrpc": "2.0", "id": "hush", "method": "ping"}
        http.post(f"{served.url}/mcp", json=ping, headers=token | message("/mcp")[0])
        http.get(f"{served.url}/me%0Aforged%1B?word=hush")
        log = served.log
    assert "hush" not in log
    lines = log.partition("/first")[2].splitlines()[1:]
    statuses = ["ok", "ok", "refused", 401, 421, 200, 404]
    if log_format == "json":
        records = [json.loads(line) for line in lines]
        assert [record["status"] for record in records] == statuses
        assert (records[0]["operation"], records[0]["routes"], records[0]["ms"] > 0) == (
            "Who",
            ["GET /me"],
            True,
        )
    else:
        assert all(f" {status} " in line for status, line in zip(statuses, lines, strict=True))
        assert "Who" in lines[0] and "GET /me" in lines[0] and "/me%0Aforged%1B" in lines[-1]
