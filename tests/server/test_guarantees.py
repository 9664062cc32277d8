"""What docs/security.md promises of writes and secrets, through the command, on every endpoint and target."""

import json
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

import pytest

from tests.server.calls import JSON, http, message
from tests.server.mcp.clients import NEW, OLD, tool_call
from tests.servers import ROOT, free_port, gqlmcp_serve, process_on, wait_until

pytestmark = pytest.mark.heavy

BANK = "tests.server.bank"
SECRET = "Zq7Lw2Xp9Rt4"
TIMEOUT = 2
FLAGS = ("--allow-mutation", "--request-timeout", str(TIMEOUT), "--upstream-header", f"X-Api-Key: {SECRET}")


class OverHttp:
    def __init__(self, served, path, revision=OLD):
        self._served, self._path, self._revision = served, path, revision

    @property
    def log(self):
        return self._served.log

    def post(self, headers, body):
        return http.post(self._served.url + self._path, headers=headers, json=body).json()

    def ask(self, query):
        body = self.post(*message(self._path, query, revision=self._revision))
        return response_in(body) if "jsonrpc" in body else body

    @contextmanager
    def leaving(self, query):
        with closing(HTTPConnection(self._served.url.removeprefix("http://"))) as connection:
            headers, body = message(self._path, query, revision=self._revision)
            connection.request("POST", self._path, json.dumps(body), headers | JSON)
            yield


class OverStdio:
    def __init__(self, process, log):
        self._process, self._log = process, log

    @property
    def log(self):
        return self._log.read_text()

    def _write(self, body):
        self._process.stdin.write(json.dumps(body).encode() + b"\n")

    def post(self, _, body):
        self._write(body)
        while (reply := json.loads(self._process.stdout.readline())).get("id") != body["id"]:
            pass
        return reply

    def ask(self, query):
        return response_in(self.post(*message("/mcp", query, revision=NEW)))

    @contextmanager
    def leaving(self, query):
        self._write(message("/mcp", query, revision=NEW)[1] | {"id": "left"})
        yield
        self._write({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "left"}})


def response_in(reply):
    return json.loads(reply["result"]["content"][0]["text"])


@contextmanager
def on_stdio(folder, *arguments):
    command = [sys.executable, "-m", "gqlmcp", "serve", *arguments, "--stdio"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=ROOT, stderr=log, **pipes) as process,
    ):
        yield OverStdio(process, folder / "log")


@pytest.fixture(scope="module", params=["imported", "remote"])
def target(request):
    """The arguments that name it."""
    if request.param == "imported":
        yield [f"{BANK}:app"]
        return
    port = free_port()
    with process_on(port, [sys.executable, "-m", "uvicorn", f"{BANK}:app", "--port", str(port)]) as service:
        yield [f"{service.url}/openapi.json", "--upstream", f"{service.url}/?token={SECRET}2"]


@pytest.fixture(scope="module")
def endpoints(target, tmp_path_factory):
    with ExitStack() as stack:
        stdio = stack.enter_context(on_stdio(tmp_path_factory.mktemp("stdio"), *target, *FLAGS))
        served = stack.enter_context(gqlmcp_serve(*target, *FLAGS))
        yield {
            "/graphql": OverHttp(served, "/graphql"),
            "/mcp 2025": OverHttp(served, "/mcp", OLD),
            "/mcp 2026": OverHttp(served, "/mcp", NEW),
            "stdio": stdio,
        }


@pytest.fixture(params=["/graphql", "/mcp 2025", "/mcp 2026", "stdio"])
def client(endpoints, request):
    return endpoints[request.param]


@pytest.fixture
def imported(target):
    if "--upstream" in target:
        pytest.skip("HTTP does not tell when a service's dependencies have exited")


@pytest.fixture
def name():
    return f'name: "{uuid.uuid4().hex}"'


def mutation(*fields):
    return f"mutation {{ bank {{ {' '.join(f'a{n}: {field}' for n, field in enumerate(fields))} }} }}"


def entries(client, name):
    return client.ask(f"{{ bank {{ account({name}) {{ entries }} }} }}")["data"]["bank"]["account"]["entries"]


def codes(response):
    return [error["extensions"]["code"] for error in response.get("errors", ())]


def test_a_late_commit_comes_before_the_next_write(imported, client, name):
    response = client.ask(mutation(*[f"deposit({name}, n: 10)"] * 3))
    assert (response, entries(client, name)) == ({"data": {"bank": {"a0": 10, "a1": 20, "a2": 30}}}, [10] * 3)


def test_a_commit_that_raises_stops_the_rest(imported, client, name):
    response = client.ask(mutation(f"deposit({name}, n: -1)", f"deposit({name}, n: 10)"))
    assert (codes(response), entries(client, name)) == (["OUTCOME_UNKNOWN", "NOT_RUN"], [])


def test_a_cut_stream_ends_before_the_next_write(client, name):
    response = client.ask(mutation(f"copy_all({name})", f"purge_source({name})"))
    assert (codes(response), response["data"]["bank"]["a1"]) == (["RESULT_TRUNCATED"], 1500)


def test_a_read_that_timed_out_keeps_its_connection(imported, endpoints):
    client = endpoints["/graphql"]
    assert codes(client.ask(f'{{ bank {{ whoami(name: "slow", seconds: {TIMEOUT + 1}) }} }}')) == ["TIMEOUT"]
    time.sleep(0.1)
    assert client.ask('{ bank { whoami(name: "next", seconds: 0) } }') == {
        "data": {"bank": {"whoami": "next"}}
    }


def test_after_its_caller_has_left_only_the_started_write_runs(client, name):
    line = "bank.a0 done; no other write ran"
    told = client.log.count(line)
    with client.leaving(
        mutation(*(f"enter({name}, n: {n}, seconds: {0.6 * (n == 1)})" for n in (1, 2, 3, 4)))
    ):
        wait_until(lambda: entries(client, name), "the first write", 20)
    wait_until(lambda: entries(client, name)[0] == 1, "its end", 20)
    time.sleep(0.1)
    assert entries(client, name) == [1]
    wait_until(lambda: client.log.count(line) == told + 1, "the log line", 5)


def test_a_write_that_is_written_twice_is_refused(client, name):
    response = client.ask(f"mutation {{ bank {{ enter({name}, n: 5) enter({name}, n: 5) }} }}")
    assert (codes(response), entries(client, name)) == (["INVALID_DOCUMENT"], [])


@pytest.mark.parametrize("status", [200, 400, 500])
def test_a_fixed_credential_is_not_passed_on(client, status):
    response = json.dumps(client.ask(f"{{ bank {{ echo(status: {status}) }} }}"))
    assert f"status={status}" in response
    assert SECRET not in response + client.log


def test_beside_a_fixed_credential_the_caller_names_no_identity(client):
    assert codes(client.ask('{ bank { echo(status: 200, sudo: "root") } }')) == ["INVALID_DOCUMENT"]


def test_a_get_that_acts_is_no_read(client, name):
    response = client.ask(f"{{ bank {{ logout({name}) }} }}")
    assert (codes(response), entries(client, name)) == (["INVALID_DOCUMENT"], [])


def test_a_rule_holds_for_a_tool_without_fields(target, tmp_path):
    flags = (*target, "--mode", "tools", "--validation-rule", f"{BANK}:NoPins")
    with on_stdio(tmp_path, *flags) as stdio, gqlmcp_serve(*flags) as served:
        for client in (stdio, OverHttp(served, "/mcp", NEW)):
            assert "4711" not in json.dumps(client.post(*tool_call("card", {}, NEW)))
            allowed = client.post(*tool_call("card", {"fields": "holder"}, NEW))
            assert response_in(allowed) == {"data": {"holder": "Ada"}}
