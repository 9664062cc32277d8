"""Clients that stall in a large request or response, against a real server."""

import json
import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from fastapi import FastAPI, Response

from gqlmcp.server import transfers
from tests.server.calls import answer, ask, both_endpoints, message, site
from tests.servers import wait_until

MB = 1_000_000
LARGE = 12 * MB
"""More than the kernel's buffers take."""
READ = f"{{ t {{ read(size: {LARGE}) }} }}"
SETTINGS = {"max_bytes_in_flight": MB, "max_result_bytes": 2 * LARGE, "allow_mutation": True}


def depot():
    app = FastAPI()

    @app.get("/read", tags=["t"], name="read")
    @app.post("/write", tags=["t"], name="write")
    async def text(size: int):
        return Response(b'"' + b"x" * (size - 2) + b'"', media_type="application/json")

    return app


@pytest.fixture
def clients(monkeypatch):
    """Sends a document, or all but the end of it, on a connection that is then left alone."""
    monkeypatch.setattr(transfers, "HURRIED_SECONDS", 0.25)

    def start(url, query, padding=0, held_back=0):
        headers, body = message(url, query)
        data = json.dumps(body).encode() + b" " * padding
        headers |= {"host": "localhost", "content-type": "application/json", "content-length": len(data)}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        client = stack.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        client.settimeout(20)
        client.connect(("127.0.0.1", urlsplit(url).port))
        client.sendall(
            f"POST {urlsplit(url).path} HTTP/1.1\r\n{head}\r\n".encode() + data[: len(data) - held_back]
        )
        if not held_back:
            client.recv(1, socket.MSG_PEEK)
        return client

    with ExitStack() as stack:
        yield start


def received(client, pause=0):
    """The length of what arrives until the body is whole or the connection ends."""
    size = 0
    while size < LARGE and (chunk := client.recv(MB)):
        if (size + len(chunk)) // MB > size // MB:
            time.sleep(pause)
        size += len(chunk)
    client.close()
    return size


@both_endpoints
def test_a_stalled_reader_is_dropped_for_one_who_waits(clients, caplog, path):
    with site(depot(), **SETTINGS) as url:
        stalled = clients(url + path, READ)
        assert answer(ask(url + path, "{ t { read(size: 5) } }")) == {"data": {"t": {"read": "xxx"}}}
        assert len(answer(ask(url + path, READ))["data"]["t"]["read"]) == LARGE - 2
        assert received(stalled) < LARGE
    assert [record.getMessage()[:37] for record in caplog.records if record.levelname != "INFO"] == [
        "Dropped a client that stopped reading"
    ]


def test_with_nobody_waiting_a_reader_has_the_request_timeout_for_each_piece(clients, caplog):
    with site(depot(), **SETTINGS, request_timeout=1) as url:
        assert received(clients(f"{url}/graphql", READ), pause=0.12) >= LARGE
        stalled = clients(f"{url}/graphql", READ)
        wait_until(lambda: "Dropped a client" in caplog.text, "the drop", 10)
        assert received(stalled) < LARGE


@both_endpoints
def test_the_answer_to_a_write_is_not_dropped_for_one_who_waits(clients, path):
    with site(depot(), **SETTINGS) as url:
        writer = clients(url + path, f"mutation {{ t {{ write(size: {LARGE}) }} }}")
        waiting = clients(url + path, READ, padding=1, held_back=1)
        waiting.sendall(b" ")
        time.sleep(1)
        assert min(received(writer), received(waiting)) >= LARGE


def test_a_stalled_upload_is_dropped_for_one_who_waits(clients):
    with site(depot(), **SETTINGS) as url:
        stalled = clients(f"{url}/graphql", READ, padding=LARGE, held_back=1)
        small = "{ t { read(size: 5) } }"
        assert answer(ask(f"{url}/graphql", small)) == {"data": {"t": {"read": "xxx"}}}
        assert clients(f"{url}/graphql", small, padding=MB).recv(12) == b"HTTP/1.1 200"
        assert stalled.recv(12) == b"HTTP/1.1 408"


def test_a_large_request_that_finds_no_room_is_a_503(clients):
    app = depot()

    @app.post("/slow", tags=["t"], name="slow_write")
    def slow():
        time.sleep(0.3)

    writes = " ".join(f"a{n}: slow_write" for n in range(5))
    with site(app, **SETTINGS, request_timeout=0.6) as url:
        holder = clients(f"{url}/graphql", f"mutation {{ t {{ {writes} }} }}", padding=LARGE, held_back=1)
        holder.sendall(b" ")
        refusal = clients(f"{url}/graphql", READ, padding=300_000).recv(2000)
        assert refusal.startswith(b"HTTP/1.1 503") and b"retry-after" in refusal
        assert holder.recv(12) == b"HTTP/1.1 200"
