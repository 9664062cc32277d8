import json

import pytest

from gqlmcp import Bridge
from tests.servers import serving
from tests.upstream.wire import Wire


async def echo(scope, receive, send):
    """Answers with the request exactly as it arrived."""
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message.get("body", b""), message.get("more_body")
    seen = {
        "path": scope["raw_path"].decode(),
        "query": scope["query_string"].decode(),
        "headers": {name.decode(): value.decode() for name, value in scope["headers"]},
        "body": body.decode("latin-1"),
        "port": scope["client"][1],
    }
    await send(
        {"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"application/json")]}
    )
    await send({"type": "http.response.body", "body": json.dumps(seen).encode()})


@pytest.fixture(scope="session")
def echo_url():
    with serving(echo, lifespan="off") as url:
        yield url


@pytest.fixture
def bridge_to(tmp_path, echo_url):
    """A bridge over a document with one operation, `t.it`."""

    def make(operation=None, path="/it", method="get", upstream=echo_url, servers=(), **settings):
        responses = {"200": {"description": "", "content": {"application/json": {"schema": {}}}}}
        operation = {"tags": ["t"], "operationId": "it", "responses": responses, **(operation or {})}
        document = {
            "openapi": "3.2.0",
            "info": {"title": "T", "version": "1"},
            "servers": [{"url": url} for url in servers],
            "paths": {path: {method: operation}},
        }
        file = tmp_path / "openapi.json"
        file.write_text(json.dumps(document))
        return Bridge(str(file), upstream=upstream, allow_mutation=True, **settings)

    return make


@pytest.fixture(scope="session")
def wire_server():
    wire = Wire()
    with serving(wire, lifespan="off", interface="asgi3") as wire.url:
        yield wire


@pytest.fixture
def wire(wire_server, tmp_path):
    wire_server.folder, wire_server.answer, wire_server.seen = tmp_path, Wire.answer, []
    return wire_server
