"""A document of the test's own before a server that answers as it is told, and keeps what it got."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import httpx2

from gqlmcp import Bridge
from tests.catalog.documents import document


@dataclass
class Wire:
    url: str = ""
    folder: Path = Path()
    answer: tuple = (200, [(b"content-type", b"application/json")], b'"ok"')
    seen: list = field(default_factory=list)

    async def __call__(self, scope, receive, send):
        body, more = b"", True
        while more:
            message = await receive()
            body, more = body + message.get("body", b""), message.get("more_body")
        target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
        headers = {name.decode(): value.decode() for name, value in scope["headers"]}
        self.seen.append(Seen(scope["method"], target.decode(), headers, body))
        status, headers, content = self.answer
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": content})

    def answers(self, body, media="application/json", status=200, headers=()):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        lines = {"content-type": media, **dict(headers)}.items()
        self.answer = (status, [(name.encode(), value.encode()) for name, value in lines], content)

    def bridge(self, paths, schemas=None, **settings):
        file = self.folder / "openapi.json"
        file.write_text(json.dumps({**document(paths, schemas), "openapi": "3.2.0"}))
        return Bridge(str(file), upstream=self.url, allow_mutation=True, **settings)

    def http(self, method="GET", target="/x", **options):
        """The oracle: the same call by a plain client."""
        return httpx2.request(method, self.url + target, trust_env=False, **options)

    async def sent(self, bridge, field, kind="query", **options):
        """The one request that a field makes, with no error and no warning."""
        before = len(self.seen)
        response = await run(bridge, field, kind, **options)
        assert response.keys() == {"data"}, response
        [seen] = self.seen[before:]
        return seen

    async def refusal(self, bridge, field, kind="query"):
        """The message of a field that makes no request."""
        before = len(self.seen)
        [error] = (await run(bridge, field, kind))["errors"]
        assert len(self.seen) == before
        return error["message"]


@dataclass
class Seen:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def content(self):
        return self.headers.get("content-type"), self.body


async def run(bridge, field, kind="query", declare="", variables=None):
    async with bridge:
        return await bridge.execute(f"{kind} {declare} {{ t {{ it: {field} }} }}", variables)


def value_of(response):
    assert "errors" not in response, response["errors"]
    return response["data"]["t"]["it"]


def warnings_of(response):
    return [warning["message"] for warning in response.get("extensions", {}).get("warnings", ())]
