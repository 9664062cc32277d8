"""A caller who leaves starts nothing more; one who stays is served, even through a shutdown."""

import json
import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest
from fastapi import FastAPI
from fastmcp.server.middleware import Middleware

from gqlmcp import Bridge
from tests.server import relay
from tests.server.calls import JSON, answer, ask, bearer, http, message
from tests.server.mcp.clients import NEW, OLD, REVISIONS, tool_call
from tests.server.relay import ANSWER, DOCUMENT, journal, note
from tests.servers import ROOT, free_port, process_on, serving, wait_until

RELAY = "tests.server.relay"
CANCEL = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
META = tool_call("", {}, NEW)[1]["params"]["_meta"]
LISTEN = {
    "jsonrpc": "2.0",
    "id": "news",
    "method": "subscriptions/listen",
    "params": {"notifications": {"toolsListChanged": True}, "_meta": META},
}

both_paths = pytest.mark.parametrize("through_sdk", [False, True])


@pytest.fixture(autouse=True)
def fresh_journal(tmp_path, monkeypatch):
    (tmp_path / "journal").touch()
    monkeypatch.setenv("JOURNAL", str(tmp_path / "journal"))


@pytest.fixture
def statuses(caplog):
    caplog.set_level(logging.INFO, "gqlmcp.request")
    return lambda: [record.fields["status"] for record in caplog.records if record.name == "gqlmcp.request"]


def served(through_sdk):
    bridge = Bridge(relay.app)
    if through_sdk:
        bridge.mcp.add_middleware(Middleware())
    return serving(bridge.asgi())


def reads_started(count=1):
    wait_until(lambda: journal().count("parcel") == count, "the slow read")


def hang_up(url, path, revision, statuses):
    with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
        headers, body = message(path, DOCUMENT, revision=revision)
        connection.request("POST", path, json.dumps(body), headers | JSON)
        reads_started()
    try:
        wait_until(statuses, "the end of the request", 20)
    finally:
        note("release")


@pytest.mark.parametrize(
    ("path", "revision", "through_sdk"),
    [("/graphql", None, False), *(("/mcp", each, sdk) for each in REVISIONS for sdk in (False, True))],
)
def test_a_hang_up_ends_the_request(path, revision, through_sdk, statuses, caplog):
    with served(through_sdk) as url:
        hang_up(url, path, revision, statuses)
    assert (statuses(), journal()) == (["cancelled"], ["parcel", "release"])
    assert [record.message for record in caplog.records if record.levelno > logging.INFO] == []


@pytest.mark.parametrize("path", ["/graphql", "/mcp"])
def test_so_it_does_behind_a_hosts_middleware(path, statuses, caplog):
    host = FastAPI()
    host.middleware("http")(lambda request, call_next: call_next(request))
    Bridge(relay.app).mount(host)
    with serving(host) as url:
        hang_up(url, path, NEW, statuses)
        assert answer(ask(url + path, DOCUMENT)) == ANSWER
    assert (statuses(), journal().count("courier")) == (["cancelled", "ok"], 1)
    assert [record.message for record in caplog.records if record.levelno > logging.INFO] == []


def cancel(url, headers, **params):
    body = CANCEL | {"params": CANCEL["params"] | params}
    assert http.post(url, json=body, headers=message("/mcp")[0] | headers).status_code == 202


@both_paths
def test_a_client_of_2025_cancels_by_notification_and_stays_connected(through_sdk):
    with served(through_sdk) as url, ThreadPoolExecutor() as pool:
        reply = pool.submit(ask, f"{url}/mcp", DOCUMENT, headers=bearer("ada"))
        reads_started()
        cancel(f"{url}/mcp", bearer("ada"))
        try:
            assert reply.result(20).json() == {
                "jsonrpc": "2.0",
                "id": 1,
                "error": {"code": -32800, "message": "Request cancelled"},
            }
        finally:
            note("release")
    assert "courier" not in journal()


def test_a_notification_cancels_nothing_unless_it_fits_exactly_one_request_of_its_sender():
    with served(False) as url, ThreadPoolExecutor() as pool:
        callers = [bearer("ada"), bearer("twin"), bearer("twin")]
        replies = [pool.submit(ask, f"{url}/mcp", DOCUMENT, headers=headers) for headers in callers]
        reads_started(3)
        for stranger in ({}, bearer("bob"), bearer("ada") | {"user-agent": "other"}, bearer("twin")):
            cancel(f"{url}/mcp", stranger)
        cancel(f"{url}/mcp", bearer("ada"), requestId="1")
        note("release")
        assert [answer(reply.result()) for reply in replies] == [ANSWER] * 3


@contextmanager
def command(tmp_path, *arguments):
    """Yields the process, and a function that reads its log."""
    log, pipes = tmp_path / "log", {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    line = [sys.executable, "-m", "gqlmcp", *arguments]
    with log.open("w") as file, subprocess.Popen(line, cwd=ROOT, stderr=file, **pipes) as process:
        try:
            yield process, log.read_text
        finally:
            process.kill()


def tell(process, *messages):
    process.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())


@contextmanager
def reading_on_stdio(tmp_path, revision=NEW):
    with command(tmp_path, "serve", f"{RELAY}:app", "--stdio") as (process, log):
        if revision == OLD:
            hello = {"protocolVersion": OLD, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
            tell(process, {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})
            process.stdout.readline()
            tell(process, {"jsonrpc": "2.0", "method": "notifications/initialized"})
        tell(process, message("/mcp", DOCUMENT, revision=revision)[1])
        reads_started()
        yield process, log
        assert process.wait(30) == 0
        assert "Traceback" not in log()


@pytest.mark.parametrize("revision", REVISIONS)
def test_on_stdio_a_notification_cancels(tmp_path, revision):
    with reading_on_stdio(tmp_path, revision) as (process, log):
        tell(process, CANCEL)
        wait_until(lambda: " cancelled " in log(), "the end of the request")
        note("release")
        process.stdin.close()
    assert "courier" not in journal()


def test_on_stdio_a_client_that_has_closed_both_streams_is_gone(interpreter, tmp_path):
    with reading_on_stdio(tmp_path) as (process, log):
        process.stdout.close()
        process.stdin.close()
        wait_until(lambda: " cancelled " in log(), "the end of the request")
        note("release")
    # By the request's own clock: it was not given the five seconds of a client that still reads.
    assert float(log().partition(" cancelled ")[2].split()[0]) < 5_000
    assert "courier" not in journal()


def test_on_stdio_sigterm_answers_the_client_and_ends_its_subscription(interpreter, tmp_path):
    with reading_on_stdio(tmp_path) as (process, _):
        tell(process, LISTEN)
        assert b"acknowledged" in process.stdout.readline()
        process.terminate()
        assert json.loads(process.stdout.readline())["id"] == "news"
        note("release")
        assert json.loads(json.loads(process.stdout.readline())["result"]["content"][0]["text"]) == ANSWER


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_query_stops_and_says_what_ran(interpreter, tmp_path, number):
    with command(tmp_path, "query", f"{RELAY}:app", "-q", DOCUMENT) as (process, log):
        reads_started()
        process.send_signal(number)
        wait_until(lambda: " cancelled " in log() or process.poll() is not None, "the end of the request")
        note("release")
        assert (process.wait(30), process.stdout.read()) == (128 + number, b"")
    assert "[GET /parcels/{parcel_id}]" in log()
    assert "courier" not in journal()


@contextmanager
def subscription(url):
    """Yields the events that follow the acknowledgement."""
    headers = message("/mcp", revision=NEW)[0] | {"mcp-method": LISTEN["method"]}
    del headers["mcp-name"]
    with http.stream("POST", f"{url}/mcp", json=LISTEN, headers=headers, timeout=20) as response:
        events = (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))
        assert next(events)["method"] == "notifications/subscriptions/acknowledged"
        yield events


def assert_ends_gracefully(events):
    [last] = events
    assert (last["id"], last["result"]["resultType"]) == ("news", "complete")


@pytest.mark.parametrize(
    "line",
    [
        f"gqlmcp serve {RELAY}:app",
        f"gqlmcp serve {RELAY}:app --workers 2",
        *(f"uvicorn {RELAY}:{factory} --factory" for factory in ("as_asgi", "mounted", "as_sub_app")),
    ],
)
def test_sigterm_ends_a_subscription_and_lets_a_request_finish(line):
    port = free_port()
    with process_on(port, [sys.executable, "-m", *line.split(), "--port", str(port)]) as server:
        with subscription(server.url) as events, ThreadPoolExecutor() as pool:
            reply = pool.submit(ask, f"{server.url}/mcp", DOCUMENT, revision=NEW)
            reads_started()
            server.process.terminate()
            try:
                assert_ends_gracefully(events)
            finally:
                note("release")
            assert answer(reply.result()) == ANSWER
        server.process.wait(25)
        assert "Traceback" not in server.log


def test_a_reload_ends_a_subscription(interpreter, tmp_path):
    (source := tmp_path / "main.py").write_text(f"from {RELAY} import app\n")
    port = free_port()
    line = [sys.executable, "-m", "gqlmcp", "serve", "main:app", "--reload", "--port", str(port)]
    # Started in the checkout, it would watch all of that too, and miss an edit while it sets that up.
    with process_on(port, line, cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(ROOT)}) as server:
        with subscription(server.url) as events:
            source.write_text(f"from {RELAY} import app  # edited\n")
            assert_ends_gracefully(events)
        note("release")
        wait_until(lambda: server.log.count("startup complete") > 1, "the new worker")
        assert answer(ask(f"{server.url}/mcp", DOCUMENT)) == ANSWER
        assert "Traceback" not in server.log
