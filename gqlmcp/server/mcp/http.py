"""The MCP endpoint: stateless Streamable HTTP.

The SDK sets up streams, tasks and a session for each request, which costs several times what a route call
does. So a plain, well-formed call of one of our tools is answered here. Every other message goes to the
SDK, and so does every call once there is middleware to see it.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import ExitStack, asynccontextmanager
from functools import lru_cache, partial
from typing import Any

import msgspec
from mcp_types import DEFAULT_NEGOTIATED_VERSION, SERVER_INFO_META_KEY
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gqlmcp import jsonio, telemetry
from gqlmcp.server.asgi import BODY_KEY, HEADERS_KEY, caller_from_scope, expire, respond, until_disconnect
from gqlmcp.server.logs import logged
from gqlmcp.server.mcp import internals, spans
from gqlmcp.server.mcp.components import DefinedTool
from gqlmcp.server.mcp.server import RouteTools, Server
from gqlmcp.server.mcp.tools.definitions import READS, Answer
from gqlmcp.server.signals import also_on_stop
from gqlmcp.server.transfers import large_response
from gqlmcp.settings import Settings
from gqlmcp.upstream.budget import SMALL

logger = logging.getLogger("gqlmcp")

JsonRpc = dict[str, Any]

_DEFAULT_VERSION = DEFAULT_NEGOTIATED_VERSION.encode()
_CALL = "tools/call"
_CALL_KEYS = {"jsonrpc", "id", "method", "params"}
_PLAIN_PARAMS = {"name", "arguments", "_meta"}
_LOGGED_BY_THE_ENGINE = (_CALL, "resources/read")
_SENDER_HEADERS = {b"authorization", b"cookie", b"mcp-session-id", b"user-agent"}
_CANCELLED = {"code": internals.REQUEST_CANCELLED, "message": "Request cancelled"}
_LATE_LISTENER_SECONDS = 0.1


class McpEndpoint:
    """It stands behind the middleware, which has checked Host, Origin and the token, and read the body."""

    def __init__(self, mcp: Server, settings: Settings, path: str) -> None:
        self._mcp, self._settings, self._path = mcp, settings, path
        self._make_app = partial(
            mcp.http_app,
            path,
            stateless_http=True,
            json_response=True,
            host_origin_protection=False,
            auth=None,
            max_request_body_size=settings.max_request_bytes,
        )
        self._app = self._make_app()
        self._started = False
        self._modern_keys = {
            "resultType": "complete",
            "_meta": {SERVER_INFO_META_KEY: {"name": mcp.name, "version": mcp.version}},
        }
        self._in_flight: dict[asyncio.Timeout, tuple[object, Scope]] = {}
        """The id and the scope of each running request, by the deadline that cancels it."""
        self._ending: asyncio.TimerHandle | None = None
        self._stop_hook: ExitStack | None = None

    @property
    def custom_endpoints(self) -> dict[str, ASGIApp]:
        """What `Bridge.mcp.custom_route` added, by path."""
        paths = [route.path for route in self._app.routes if isinstance(route, Route)]
        return {path: logged(self._app) for path in paths if path != self._path}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._app.lifespan(self._app):
            self._started = True
            try:
                yield
            finally:
                self._started = False
                if self._ending:
                    self._ending.cancel()

    def end_subscriptions(self) -> None:
        """An open stream would hold up the shutdown. This repeats, since a client may listen again."""
        internals.end_subscriptions(self._mcp)
        if self._ending:
            self._ending.cancel()
        self._ending = asyncio.get_running_loop().call_later(_LATE_LISTENER_SECONDS, self.end_subscriptions)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            message = jsonio.loads(scope[BODY_KEY])
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict) or "id" not in message or message.get("method") == internals.LISTEN:
            await self._pass_on(message, scope, receive, send)
            return
        version = _version_of_plain_call(message, scope)
        tool = await self._untouched_tool(message["params"]["name"]) if version else None
        answer = self._traced_answer if telemetry.enabled() else self._answer
        work: Awaitable[bytes | list[Message]] = (
            answer(tool, message, version, scope) if tool and version else self._sdk_reply(message, scope)
        )
        # The 2025 revisions say that a disconnect should not cancel, so that the client can resume. Nothing
        # can be resumed here, and nobody would learn what the further writes did.
        deadline = asyncio.timeout(None)
        self._in_flight[deadline] = (message["id"], scope)
        try:
            reply = await until_disconnect(work, receive, deadline)
        finally:
            del self._in_flight[deadline]
        if len(reply[-1].get("body", b"") if isinstance(reply, list) else reply or b"") > SMALL:
            reads = tool.definition.annotations["readOnlyHint"] if tool else message.get("method") != _CALL
            send = large_response(receive, send, self._settings, wrote=not reads)
        if isinstance(reply, list):
            for part in reply:
                await send(part)
        else:
            body = reply or jsonio.dumps({"jsonrpc": "2.0", "id": message["id"], "error": _CANCELLED})
            await respond(send, 200, body, b"application/json")

    async def _untouched_tool(self, name: str) -> DefinedTool | None:
        """The tool, if fastmcp would do nothing with a call but pass it on."""
        mcp = self._mcp
        if mcp.middleware or mcp.transforms or mcp.has_extensions:
            return None
        found = []
        for provider in mcp.providers:
            if provider.transforms or not (
                provider is mcp.local_provider or isinstance(provider, RouteTools)
            ):
                return None
            if tool := await provider.get_tool(name):
                found.append(tool)
        match found:
            case [DefinedTool(auth=None) as tool] if (
                not mcp.callers.asking or tool.definition.annotations == READS
            ):
                return tool
        return None

    async def _traced_answer(self, tool: DefinedTool, message: JsonRpc, version: str, scope: Scope) -> bytes:
        with spans.call_span(self._mcp.name, tool, message, version, scope):
            return await self._answer(tool, message, version, scope)

    async def _answer(self, tool: DefinedTool, message: JsonRpc, version: str, scope: Scope) -> bytes:
        arguments = message["params"].get("arguments") or {}
        try:
            answer = await tool.definition.call(arguments, caller_from_scope(scope, self._settings))
        except Exception:
            # As fastmcp does: the operator gets the cause, the caller does not.
            logger.exception("Error calling tool %r", tool.name)
            spans.mark_crashed()
            answer = Answer(f"Error calling tool {tool.name!r}".encode(), failed=True)
        result: dict[str, Any] = {"content": answer.content, "isError": answer.failed}
        if answer.structured:
            result["structuredContent"] = msgspec.Raw(answer.structured)
        if version not in HANDSHAKE_PROTOCOL_VERSIONS:
            result |= self._modern_keys
        return jsonio.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})

    async def _sdk_reply(self, message: JsonRpc, scope: Scope) -> list[Message]:
        """The SDK's response to a request, not yet sent. It is one JSON value, never a stream."""
        parts: list[Message] = []

        async def keep(part: Message) -> None:
            parts.append(part)

        await self._sdk(scope, asyncio.Future, keep, log=message.get("method") not in _LOGGED_BY_THE_ENGINE)
        return parts

    async def _pass_on(self, message: object, scope: Scope, receive: Receive, send: Send) -> None:
        """A notification, a subscription, or something that the SDK will refuse."""
        match message:
            case {"method": "notifications/cancelled", "params": {"requestId": request_id}}:
                self._cancel(request_id, scope)
            case {"method": internals.LISTEN} if not (self._started or self._stop_hook):
                # With no lifespan nothing else watches for the shutdown, and nothing will undo this.
                self._stop_hook = ExitStack()
                self._stop_hook.enter_context(also_on_stop(self.end_subscriptions))
        await self._sdk(scope, receive, send, log=True)

    def _cancel(self, request_id: object, scope: Scope) -> None:
        """There are no sessions, and clients pick the same ids. So it must fit one request of that sender."""
        names = _SENDER_HEADERS.union(name.encode() for name in self._mcp.forwarded_headers)

        def sender(scope: Scope) -> object:
            return (scope.get("client") or [None])[0], [scope[HEADERS_KEY].get(name) for name in names]

        found = [
            deadline
            for deadline, (its_id, its_scope) in self._in_flight.items()
            if its_id == request_id and sender(its_scope) == sender(scope)
        ]
        if len(found) == 1:
            expire(found[0])

    async def _sdk(self, scope: Scope, receive: Receive, send: Send, *, log: bool) -> None:
        unread = [scope[BODY_KEY]]

        async def replay() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        app: ASGIApp = self._app if self._started else self._without_lifespan
        # The path is set anew so that a trailing slash costs no redirect, which some clients do not follow.
        scope = {**scope, "path": scope.get("root_path", "") + self._path}
        await (logged(app) if log else app)(scope, replay, send)

    async def _without_lifespan(self, scope: Scope, receive: Receive, send: Send) -> None:
        """No lifespan runs in a sub-app or under a plain test client, and the SDK needs one to answer."""
        app = self._make_app()
        async with app.lifespan(app):
            await app(scope, receive, send)


def _version_of_plain_call(message: JsonRpc, scope: Scope) -> str | None:
    """The protocol version, if this is a tool call that the SDK would accept and that asks for no more."""
    match message:
        case {"jsonrpc": "2.0", "method": "tools/call", "id": id_, "params": dict(params)}:
            if message.keys() != _CALL_KEYS or type(id_) not in (int, str) or params.keys() - _PLAIN_PARAMS:
                return None
        case _:
            return None
    first = scope[HEADERS_KEY]
    if not _speaks_json(first[b"content-type"], first.get(b"accept", b"")):
        return None
    version: str = first.get(b"mcp-protocol-version", _DEFAULT_VERSION).decode("latin-1")
    if version not in HANDSHAKE_PROTOCOL_VERSIONS:
        headers = Headers(scope=scope)
        route = internals.classify_inbound_request(message, headers=headers)
        repeated = internals.find_duplicated_routing_header(headers.items())
        if repeated or not isinstance(route, internals.InboundModernRoute):
            return None
    try:
        internals.validate_client_request(_CALL, version, params)
    except ValueError:
        return None
    meta = params.get("_meta")
    is_plain = internals.META_THAT_FASTMCP_READS.isdisjoint(meta or ()) and not spans.needs_fastmcp(meta)
    return version if is_plain else None


@lru_cache(maxsize=32)
def _speaks_json(content_type: bytes, accept: bytes) -> bool:
    request = Request({"type": "http", "headers": [(b"accept", accept)]})
    return content_type.startswith(b"application/json") and internals.check_accept_headers(request)[0]
