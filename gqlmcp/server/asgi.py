"""One HTTP exchange in plain ASGI: find its endpoint, watch its client and respond."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping
from typing import TypeVar

from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from starlette.routing import compile_path
from starlette.types import ASGIApp, Receive, Scope, Send

from gqlmcp import jsonio
from gqlmcp.errors import Code, GqlmcpError
from gqlmcp.server.logs import log_http
from gqlmcp.settings import Settings
from gqlmcp.upstream.messages import Caller

T = TypeVar("T")
Header = tuple[bytes, bytes]

JSON = b"application/json; charset=utf-8"
HEADERS_KEY = "gqlmcp.headers"
"""The scope's key for a dict of each header's first value, which the middleware adds."""
BODY_KEY = "gqlmcp.body"
"""The scope's key for the request's body, which the middleware has read and checked."""

_PRIVATE = ((b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))
_UNWATCHED_SECONDS = 0.005
"""Watching for a disconnect takes a task of its own, which a request this quick does without."""
_ENVELOPE_DEPTH = 8
"""Room for the levels of JSON around the variables."""


class Refused(GqlmcpError):
    """A request is turned away before any document is read."""

    def __init__(self, status: int, message: str, *headers: Header, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.headers = headers
        self.code = code or f"HTTP_{status}"

    async def answer(self, scope: Scope, send: Send, *, json_rpc: bool = False) -> None:
        log_http(scope, self.status, reason=self.message)
        if json_rpc:
            error = {"code": -32600, "message": self.message, "data": {"code": self.code}}
            body = jsonio.dumps({"jsonrpc": "2.0", "id": None, "error": error})
        else:
            body = jsonio.dumps({"errors": [{"message": self.message, "extensions": {"code": self.code}}]})
        await respond(send, self.status, body, JSON, self.headers)


class PathRouter:
    """Gives an HTTP request to the endpoint at its path, and all else to `others`, by type of scope."""

    def __init__(self, endpoints: Mapping[str, ASGIApp], others: Mapping[str, ASGIApp]) -> None:
        self._endpoints = endpoints
        self._others = others
        # Only a custom MCP route can have path parameters.
        self._templates = [(compile_path(path)[0], app) for path, app in endpoints.items() if "{" in path]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = None
        if scope["type"] == "http":
            path, root = scope["path"], scope.get("root_path")
            if root and path.startswith(root + "/"):
                path = path[len(root) :]
            app = self._endpoints.get(path)
            if app is None and self._templates:
                app = next((each for pattern, each in self._templates if pattern.match(path)), None)
        await (app or self._others[scope["type"]])(scope, receive, send)


def check_json_depth(data: bytes, max_variable_depth: int) -> None:
    """Refuse very deep JSON before a decoder recurses into it. The engine holds the exact limit.

    A RecursionError is no guard: the app may have raised the interpreter's limit past what the stack holds.
    """
    if jsonio.is_far_deeper(data, max_variable_depth + _ENVELOPE_DEPTH):
        raise Refused(
            400,
            f"The request nests deeper than {max_variable_depth} levels. "
            "Flatten the variables, or raise --max-variable-depth.",
            code=Code.LIMIT_EXCEEDED,
        )


def verified_token(scope: Scope) -> AccessToken | None:
    """What the gate accepted. A host app's own `user` does not count."""
    user = scope.get("user")
    return user.access_token if isinstance(user, AuthenticatedUser) else None


def caller_from_scope(scope: Scope, settings: Settings) -> Caller:
    caller = Caller(
        scope["headers"],
        scope.get("scheme", "http"),
        scope.get("client"),
        scope.get("server"),
        scope.get("root_path", ""),
    )
    return with_token(caller, token, settings) if (token := verified_token(scope)) else caller


def with_token(caller: Caller, token: AccessToken, settings: Settings) -> Caller:
    """A token that the gate accepted was meant for this server, so a remote service gets none."""
    caller.passed_gate = True
    if settings.upstream and not settings.forward_gate_token:
        caller.headers = [header for header in caller.headers if header[0] != b"authorization"]
    caller.scopes = frozenset(token.scopes)
    caller.name = str(token.subject or getattr(token, "claims", {}).get("sub") or token.client_id)
    return caller


async def until_disconnect(work: Awaitable[T], receive: Receive, deadline: asyncio.Timeout) -> T | None:
    """The result of the work, or None if it was cancelled: by a disconnect, or by `expire(deadline)`.

    The body must have been read. The work must not send the response, whose end looks like a disconnect.
    """
    loop = asyncio.get_running_loop()
    watchers: list[asyncio.Task[None]] = []
    timer = loop.call_later(
        _UNWATCHED_SECONDS, lambda: watchers.append(loop.create_task(_watch(receive, deadline)))
    )
    try:
        async with deadline:
            return await work
    except TimeoutError:
        if not deadline.expired():
            raise
        return None
    finally:
        timer.cancel()
        for watcher in watchers:
            watcher.cancel()


def expire(deadline: asyncio.Timeout) -> None:
    """Cancel the work under this deadline now."""
    if not deadline.expired():
        deadline.reschedule(0)


async def _watch(receive: Receive, deadline: asyncio.Timeout) -> None:
    while (await receive())["type"] != "http.disconnect":
        # A host's middleware may replay the body for ever, without yielding to the loop.
        await asyncio.sleep(_UNWATCHED_SECONDS)
    expire(deadline)


async def respond(
    send: Send, status: int, body: bytes, content_type: bytes = JSON, headers: Iterable[Header] = ()
) -> None:
    fixed = (b"content-type", content_type), (b"content-length", b"%d" % len(body))
    await send({"type": "http.response.start", "status": status, "headers": [*fixed, *_PRIVATE, *headers]})
    await send({"type": "http.response.body", "body": body})
