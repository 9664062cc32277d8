"""What every request to MCP or /graphql passes, in order: CORS, Host and Origin, gate, rate, body."""

from collections.abc import Awaitable, Callable
from functools import lru_cache

from opentelemetry import context, propagate, trace
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from gqlmcp.errors import SettingsError
from gqlmcp.server.asgi import Refused, header, read_body
from gqlmcp.server.caller import BODY_KEY
from gqlmcp.server.middleware.auth import Gate
from gqlmcp.server.middleware.json_depth import check_nesting
from gqlmcp.server.middleware.origins import OriginCheck, is_loopback, parse_address, with_cors
from gqlmcp.server.middleware.rate import RateLimit
from gqlmcp.settings import Settings

Check = Callable[[Scope], None]

_OPEN_CREDENTIAL = (
    "Anyone who reaches {} could use the fixed credential in --upstream-header or the upstream URL. "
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
        self._origin = OriginCheck(settings)
        self._rate = RateLimit(settings.rate_limit) if settings.rate_limit else None

    def guard(self, face: ASGIApp, *, json_rpc: bool = False) -> ASGIApp:
        app = self._with_body(_in_callers_trace(face))
        if self._gate:
            app = self._gate.require(app)
        if self._local_only:
            app = _checked(_require_loopback, app)
        if self._rate:
            app = _checked(self._rate, app)
        if self._gate:
            app = self._gate.identify(app)
        return with_cors(self.guard_page(app, json_rpc=json_rpc), self._settings)

    def guard_page(self, page: ASGIApp, *, json_rpc: bool = False) -> ASGIApp:
        """Only Host and Origin are checked: a browser sends no token when it opens a page."""

        async def entrance(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                self._origin(scope)
                await page(scope, receive, send)
            except Refused as refusal:
                await refusal.answer(scope, send, json_rpc=json_rpc)

        return entrance

    def _with_body(self, face: ASGIApp) -> ASGIApp:
        limit, depth = self._settings.max_request_bytes, self._settings.max_variable_depth

        async def read(scope: Scope, receive: Receive, send: Send) -> None:
            body: bytes | None = b""
            if scope["method"] == "POST":
                _require_json(header(scope, b"content-type"), header(scope, b"content-encoding"))
                body = await read_body(scope, receive, limit)
            if body is not None:
                check_nesting(body, depth)
                scope[BODY_KEY] = body.removeprefix(b"\xef\xbb\xbf")
                await face(scope, receive, send)

        return read


def _checked(check: Check, app: ASGIApp) -> ASGIApp:
    def checked(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        check(scope)
        return app(scope, receive, send)

    return checked


def _require_loopback(scope: Scope) -> None:
    """Under another server the settings do not know the bound address; the connection does."""
    address = parse_address(server[0]) if (server := scope.get("server")) else None
    if address and not address.is_loopback:
        raise Refused(403, _OPEN_CREDENTIAL.format("this address"))


def _in_callers_trace(face: ASGIApp) -> ASGIApp:
    async def continued(scope: Scope, receive: Receive, send: Send) -> None:
        token = context.attach(propagate.extract(Headers(scope=scope)))
        try:
            await face(scope, receive, send)
        finally:
            context.detach(token)

    def choose(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        # An instrumented host app has joined the trace already.
        joins = header(scope, b"traceparent") and not trace.get_current_span().get_span_context().is_valid
        return (continued if joins else face)(scope, receive, send)

    return choose


@lru_cache(maxsize=32)
def _require_json(content_type: bytes, encoding: bytes) -> None:
    """A page can post a form or plain text to any site, but JSON only after a preflight."""
    media_type, *parameters = content_type.lower().translate(None, b' \t"').split(b";")
    charsets = {parameter for parameter in parameters if parameter.startswith(b"charset=")}
    if media_type != b"application/json" or charsets - {b"charset=utf-8", b"charset=utf8"}:
        raise Refused(415, "Send the body as UTF-8 JSON, with 'Content-Type: application/json'.")
    if encoding.lower() not in (b"", b"identity"):
        raise Refused(415, "Send the body uncompressed.", (b"accept-encoding", b"identity"))
