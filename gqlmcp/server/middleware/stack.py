"""What every request to MCP or /graphql passes, in order: CORS, Host and Origin, rate, token, body."""

from collections.abc import Awaitable
from functools import lru_cache, partial

from opentelemetry import context, propagate, trace
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from gqlmcp.errors import SettingsError
from gqlmcp.server.asgi import BODY_KEY, HEADERS_KEY, Refused, check_json_depth
from gqlmcp.server.middleware.auth import Gate
from gqlmcp.server.middleware.origins import OriginCheck, is_loopback, parse_address, with_cors
from gqlmcp.server.middleware.rate import RateLimit
from gqlmcp.server.transfers import large_request, too_large
from gqlmcp.settings import Settings
from gqlmcp.upstream.budget import SMALL

_OPEN_CREDENTIAL = (
    "Anyone who reaches {} could use the fixed credential in --upstream-header, in another --upstream "
    "setting or in one of the URLs. "
    "Add a gate (GQLMCP_AUTH_TOKEN, --jwt-issuer or --auth-provider), bind --host 127.0.0.1, or pass "
    "--allow-open-credential if strangers are already kept out."
)


class Middleware:
    """One for each bridge, so that its endpoints share a gate and a rate limit."""

    def __init__(self, settings: Settings, gate: Gate | None, *, lends_credential: bool) -> None:
        self._local_only = lends_credential and not gate and not settings.allow_open_credential
        if self._local_only and not is_loopback(settings.host):
            raise SettingsError(_OPEN_CREDENTIAL.format(settings.host))
        self._settings = settings
        self._gate = gate
        self._origins = OriginCheck(settings)
        self._rate = RateLimit(settings.rate_limit) if settings.rate_limit else None

    def guard(self, endpoint: ASGIApp, *, json_rpc: bool = False) -> ASGIApp:
        app: ASGIApp = partial(self._read, endpoint)
        if self._rate or self._local_only or self._gate:
            app = partial(self._admit, app)
        if self._gate:
            app = self._gate.identify(app)
        return with_cors(partial(self._enter, app, json_rpc), self._settings)

    def guard_page(self, page: ASGIApp) -> ASGIApp:
        """Only Host and Origin are checked: a browser sends no token when it opens a page."""
        return partial(self._enter, page, False)

    async def _enter(self, app: ASGIApp, json_rpc: bool, scope: Scope, receive: Receive, send: Send) -> None:
        """Check Host and Origin, and answer a refusal from here or from further in."""
        headers = scope[HEADERS_KEY] = dict(reversed(scope["headers"]))
        local_address = (scope.get("server") or [""])[0]
        try:
            self._origins.check(headers.get(b"host", b""), headers.get(b"origin", b""), local_address)
            await app(scope, receive, send)
        except Refused as refusal:
            await refusal.answer(scope, send, json_rpc=json_rpc)

    async def _admit(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        """The checks that follow once a gate has looked at the token."""
        if self._rate:
            self._rate(scope)
        if self._local_only:
            _require_loopback(scope)
        if self._gate and not self._gate.admits(scope):
            app = self._gate.challenge
        await app(scope, receive, send)

    async def _read(self, endpoint: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        """Too large a body is refused before it is read."""
        headers, settings = scope[HEADERS_KEY], self._settings
        start, more, declared = bytearray(), scope["method"] == "POST", 0
        if more:
            _require_json(headers.get(b"content-type", b""), headers.get(b"content-encoding", b""))
            declared = int(length) if (length := headers.get(b"content-length", b"")).isdigit() else 0
        while True:
            if max(declared, len(start)) > settings.max_request_bytes:
                raise too_large(settings)
            if len(start) > SMALL:
                async with large_request(bytes(start), more, declared, receive, settings) as body:
                    return None if body is None else await self._call(endpoint, body, scope, receive, send)
            if not more:
                return await self._call(endpoint, bytes(start), scope, receive, send)
            if (message := await receive())["type"] != "http.request":
                return None
            start += message.get("body", b"")
            more = message.get("more_body", False)

    def _call(
        self, endpoint: ASGIApp, body: bytes, scope: Scope, receive: Receive, send: Send
    ) -> Awaitable[None]:
        check_json_depth(body, self._settings.max_variable_depth)
        scope[BODY_KEY] = body.removeprefix(b"\xef\xbb\xbf")
        # An instrumented host app has joined the caller's trace already.
        if b"traceparent" in scope[HEADERS_KEY] and not trace.get_current_span().get_span_context().is_valid:
            return _in_callers_trace(endpoint, scope, receive, send)
        return endpoint(scope, receive, send)


def _require_loopback(scope: Scope) -> None:
    """Under another server the settings do not know the bound address; the connection does."""
    address = parse_address(server[0]) if (server := scope.get("server")) else None
    if address and not address.is_loopback:
        raise Refused(403, _OPEN_CREDENTIAL.format("this address"))


async def _in_callers_trace(endpoint: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    token = context.attach(propagate.extract(Headers(scope=scope)))
    try:
        await endpoint(scope, receive, send)
    finally:
        context.detach(token)


@lru_cache(maxsize=32)
def _require_json(content_type: bytes, encoding: bytes) -> None:
    """A page can post a form or plain text to any server, but JSON only after a preflight."""
    media_type, *parameters = content_type.lower().translate(None, b' \t"').split(b";")
    charsets = {parameter for parameter in parameters if parameter.startswith(b"charset=")}
    if media_type != b"application/json" or charsets - {b"charset=utf-8", b"charset=utf8"}:
        raise Refused(415, "Send the body as UTF-8 JSON, with 'Content-Type: application/json'.")
    if encoding.lower() not in (b"", b"identity"):
        raise Refused(415, "Send the body uncompressed.", (b"accept-encoding", b"identity"))
