"""The app's own routes and websockets, relayed from the child."""

import socket
import time
from contextlib import contextmanager

import pytest
from websockets import InvalidStatus
from websockets.sync.client import connect

from tests.servers import wait_until


@pytest.fixture(scope="module")
def running(serve_fragile):
    with serve_fragile() as app:
        yield app


@pytest.fixture
def app(running):
    running.file.write_text("")
    return running


@contextmanager
def raw(app, request):
    with socket.create_connection(("127.0.0.1", app.http.base_url.port), timeout=30) as connection:
        connection.sendall(f"{request}\r\nhost: localhost\r\n\r\n".encode())
        yield connection


def test_a_route_and_its_field_run_in_one_other_process_which_the_summary_names(app):
    assert app.http.get("/pid").json() == app.ask("pid") != app.served.process.pid
    assert "bin/python (3." in app.served.log and "in a child process" in app.served.log


def test_what_the_app_logs_as_uvicorn_is_in_our_log(app):
    assert "Z INFO Warming up" in app.served.log


def test_a_large_body_arrives_whole(app):
    assert app.http.post("/length", content=(bytes(100_000) for _ in range(200))).json() == 20_000_000


def test_large_answers_that_overlap_stay_apart(app):
    sizes = dict(zip("abcdefgh", [40_000, 3_000_000, 900_000, 5_000_000] * 2, strict=True))
    fields = " ".join(f'{letter}: text(letter: "{letter}", size: {size})' for letter, size in sizes.items())
    for _ in range(3):
        answer = app.http.post("/graphql", json={"query": f"{{ t {{ {fields} }} }}"}).json()
        assert [answer["data"]["t"][letter] == letter * size for letter, size in sizes.items()] == [True] * 8


@pytest.mark.parametrize(("refuse", "status"), [(False, b"100"), (True, b"413")])
def test_the_app_decides_whether_to_ask_for_the_body(app, refuse, status):
    with raw(
        app, f"POST /length?refuse={refuse} HTTP/1.1\r\ncontent-length: 5\r\nexpect: 100-continue"
    ) as client:
        assert client.recv(12)[9:] == status


def test_a_slow_reader_holds_a_stream_back_and_ends_it_by_leaving(app):
    with raw(app, "GET /endless HTTP/1.1") as client:
        client.recv(1)

        def paused():
            before = len(app.journal())
            time.sleep(0.2)
            return len(app.journal()) == before

        wait_until(paused, "the stream to pause", 10)
        assert app.journal().count("chunk") < 100
        assert isinstance(app.ask("pid"), int)
    app.wait_for("closed")


def test_a_route_sees_its_client_leave(app):
    with raw(app, "GET /patient HTTP/1.1"):
        app.wait_for("waiting")
        assert "left" not in app.journal()
    app.wait_for("left")


def test_an_exception_is_a_500_and_its_traceback_is_logged(app):
    assert app.http.get("/crash").status_code == 500
    wait_until(lambda: "RuntimeError: the app's own bug" in app.served.log, "the log")
    assert "fragile.py" in app.served.log


def test_a_websocket_talks_closes_and_can_be_denied(app):
    url = app.served.url.replace("http", "ws") + "/chat"
    with connect(url, subprotocols=["v2"], proxy=None) as chat:
        for number in range(50):
            chat.send(str(number))
        assert [chat.recv(30) for _ in range(50)] == [b"%d ready" % number for number in range(50)]
        assert chat.subprotocol == "v2"
        chat.close(4001)
    app.wait_for("closed 4001")
    with pytest.raises(InvalidStatus, match="418"):
        connect(f"{url}?deny=true", proxy=None)
