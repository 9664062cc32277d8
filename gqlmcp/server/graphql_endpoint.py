"""The /graphql endpoint, by the GraphQL over HTTP specification."""

import asyncio
import re
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

from starlette.types import Receive, Scope, Send

from gqlmcp import jsonio
from gqlmcp.engine import Engine, Request
from gqlmcp.engine.messages import means_dry_run
from gqlmcp.server.asgi import (
    BODY_KEY,
    HEADERS_KEY,
    JSON,
    Refused,
    caller_from_scope,
    check_json_depth,
    respond,
    until_disconnect,
)
from gqlmcp.server.transfers import large_response
from gqlmcp.upstream.budget import SMALL

GRAPHQL_RESPONSE = b"application/graphql-response+json; charset=utf-8"
_QUALITY = re.compile(rb";q=([01](?:\.\d*)?)")
_NO_QUERY = 'The request needs a "query", as in {"query": "{ __typename }"}.'
_PARAMETERS = (
    ("query", str, "a string"),
    ("operationName", str, "a string"),
    ("variables", dict, "an object"),
    ("extensions", dict, "an object"),
)


class GraphQLEndpoint:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        """A reload puts another here."""
        self._settings = engine.settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = self._request(scope)
        media_type = _negotiate(scope[HEADERS_KEY].get(b"accept", b""))
        outcome = await until_disconnect(self.engine.execute(request), receive, asyncio.timeout(None))
        if outcome is None:
            # Nobody reads this, but a host's middleware expects a response. nginx uses 499 for this.
            await respond(send, 499, b"")
        elif outcome.refused == "channel" and request.no_mutation:
            await respond(send, 405, outcome.body, media_type, [(b"allow", b"POST")])
        else:
            # A client that knows only application/json cannot tell our 400 from a proxy's, so it gets 200.
            status = 400 if outcome.refused and media_type is GRAPHQL_RESPONSE else 200
            if len(outcome.body) > SMALL:
                send = large_response(receive, send, self._settings, outcome.wrote)
            await respond(send, status, outcome.body, media_type)

    def _request(self, scope: Scope) -> Request:
        if scope["method"] == "POST":
            given, no_mutation = _decode(scope[BODY_KEY], "The body"), None
        elif scope["method"] == "GET":
            given, no_mutation = self._from_url(scope), "GET never runs a mutation. Send it with POST."
        else:
            raise Refused(405, "Use POST, or GET for a query.", (b"allow", b"GET, POST"))
        _check_parameters(given)
        name = given.get("operationName") or None
        if given.get("query") is None and name not in self.engine.saved:
            raise Refused(400, _NO_QUERY)
        caller = caller_from_scope(scope, self._settings)
        request = Request(given.get("query") or "", given.get("variables"), name, caller, no_mutation)
        if len(given) > 1 or scope["query_string"]:
            request.dry_run = _is_dry_run(given, scope["query_string"])
        return request

    def _from_url(self, scope: Scope) -> dict[str, Any]:
        try:
            given: dict[str, Any] = dict(parse_qsl(scope["query_string"].decode(), errors="strict"))
        except UnicodeDecodeError:
            raise Refused(400, "The query string is not UTF-8.") from None
        for name in given.keys() & {"variables", "extensions"}:
            data = given[name].encode()
            check_json_depth(data, self._settings.max_variable_depth)
            given[name] = _decode(data, repr(name))
        return given


def _decode(data: bytes, what: str) -> Any:
    try:
        return jsonio.loads(data)
    except (ValueError, RecursionError) as error:
        raise Refused(400, f"{what} is not valid JSON: {error}.") from None


def _check_parameters(given: Any) -> None:
    if isinstance(given, list):
        raise Refused(400, "Batches are not supported. Put all the fields in one query: they run together.")
    if not isinstance(given, dict):
        raise Refused(400, _NO_QUERY)
    for name, kind, description in _PARAMETERS:
        if (value := given.get(name)) is not None and not isinstance(value, kind):
            raise Refused(400, f'"{name}" must be {description}.')


def _is_dry_run(given: dict[str, Any], query_string: bytes) -> bool:
    """Other unknown parameters are ignored, but a misplaced `dry_run` would let the writes run."""
    extensions = given.get("extensions") or {}
    in_url = (name for name, _ in parse_qsl(query_string.decode("latin-1"), keep_blank_values=True))
    others = (*given, *in_url, *extensions.keys() - {"dry_run"})
    if any(map(means_dry_run, others)) or not isinstance(extensions.get("dry_run"), bool | None):
        raise Refused(400, 'Nothing ran. For a dry run, send "extensions": {"dry_run": true}.')
    return bool(extensions.get("dry_run"))


@lru_cache(maxsize=32)
def _negotiate(accept: bytes) -> bytes:
    """The newer media type goes only to a client that names it."""
    qualities = {}
    for entry in (accept or b"*/*").lower().translate(None, b" \t").split(b","):
        quality = _QUALITY.search(entry)
        qualities[entry.partition(b";")[0]] = float(quality[1]) if quality else 1
    ranges = (b"application/json", b"application/*", b"*/*")
    plain = next((qualities[name] for name in ranges if name in qualities), 0)
    newer = qualities.get(b"application/graphql-response+json", 0)
    if not plain and not newer:
        raise Refused(406, "Accept application/graphql-response+json or application/json.")
    return GRAPHQL_RESPONSE if newer >= plain else JSON
