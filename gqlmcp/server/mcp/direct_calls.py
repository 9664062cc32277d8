"""MCP over Streamable HTTP.

The SDK sets up streams, tasks and a session for each stateless request, which costs several times what
the route call does. So a plain, well-formed call of one of our tools is answered here. Every other
message goes to the SDK, and so does every call once there is middleware or telemetry to see it.
"""

import logging
from dataclasses import dataclass
from typing import Any

import msgspec
from fastmcp.server.http import StarletteWithLifespan
from mcp.server.streamable_http import check_accept_headers
from mcp.shared import inbound
from mcp_types import DEFAULT_NEGOTIATED_VERSION, SERVER_INFO_META_KEY
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from gqlmcp import jsonio, telemetry
from gqlmcp.server.asgi import respond, route_path
from gqlmcp.server.caller import BODY_KEY, caller_from_scope
from gqlmcp.server.mcp.components import DefinedTool, content_of
from gqlmcp.server.mcp.server import Server
from gqlmcp.server.mcp.tools.definitions import Answer
from gqlmcp.settings import Settings

logger = logging.getLogger("gqlmcp")

_PLAIN_PARAMS = {"name", "arguments", "_meta"}
_META_THAT_FASTMCP_READS = {"fastmcp", "traceparent", "tracestate", "baggage"}


def mcp_app(mcp: Server, path: str, settings: Settings) -> StarletteWithLifespan:
    """The ASGI app behind the door, which has checked Host, Origin and the token, and read the body."""
    return mcp.http_app(
        path,
        middleware=[Middleware(DirectCalls, mcp, path)],
        stateless_http=True,
        json_response=True,
        host_origin_protection=False,
        auth=None,
        max_request_body_size=settings.max_request_bytes,
    )


@dataclass(slots=True)
class _Call:
    id: int | str
    name: str
    arguments: dict[str, Any]
    modern: bool


class DirectCalls:
    def __init__(self, app: ASGIApp, server: Server, path: str) -> None:
        self._app, self._server, self._path = app, server, path
        self._modern_keys = {
            "resultType": "complete",
            "_meta": {SERVER_INFO_META_KEY: {"name": server.name, "version": server.version}},
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        call = _plain_call(Request(scope)) if self._may_answer(scope) else None
        tool = await self._server.untouched_tool(call.name) if call else None
        if call is None or tool is None:
            await self._app(scope, receive, send)
            return
        answer = await _answer(tool, call.arguments, scope)
        result: dict[str, Any] = {"content": content_of(answer), "isError": answer.failed}
        if answer.structured:
            result["structuredContent"] = msgspec.Raw(answer.structured)
        if call.modern:
            result |= self._modern_keys
        body = jsonio.dumps({"jsonrpc": "2.0", "id": call.id, "result": result})
        await respond(send, 200, body, b"application/json")

    def _may_answer(self, scope: Scope) -> bool:
        return (
            BODY_KEY in scope
            and (scope["method"], route_path(scope)) == ("POST", self._path)
            and not telemetry.enabled()
        )


async def _answer(tool: DefinedTool, arguments: dict[str, Any], scope: Scope) -> Answer:
    try:
        return await tool.definition.call(arguments, caller_from_scope(scope, tool.settings))
    except Exception:
        # As fastmcp does: the operator gets the cause, the caller does not.
        logger.exception("Error calling tool %r", tool.name)
        return Answer(f"Error calling tool {tool.name!r}".encode(), failed=True)


def _plain_call(request: Request) -> _Call | None:
    """The tool call in a request, if the SDK would accept it and it asks for nothing further."""
    headers = request.headers
    if not (headers["content-type"].startswith("application/json") and check_accept_headers(request)[0]):
        return None
    try:
        message = jsonio.loads(request.scope[BODY_KEY])
    except (ValueError, RecursionError):
        return None
    match message:
        case {"jsonrpc": "2.0", "method": "tools/call", "id": id_, "params": dict(params), **others}:
            if others or type(id_) not in (int, str) or not params.keys() <= _PLAIN_PARAMS:
                return None
        case _:
            return None
    version = headers.get(inbound.MCP_PROTOCOL_VERSION_HEADER, DEFAULT_NEGOTIATED_VERSION)
    modern = version not in HANDSHAKE_PROTOCOL_VERSIONS
    if (modern and not _headers_agree(message, request)) or not _is_valid(params, version):
        return None
    return _Call(id_, params["name"], params.get("arguments") or {}, modern)


def _headers_agree(message: dict[str, Any], request: Request) -> bool:
    return not inbound.find_duplicated_routing_header(request.headers.items()) and isinstance(
        inbound.classify_inbound_request(message, headers=request.headers), inbound.InboundModernRoute
    )


def _is_valid(params: dict[str, Any], version: str) -> bool:
    try:
        validate_client_request("tools/call", version, params)
    except ValueError:
        return False
    return _META_THAT_FASTMCP_READS.isdisjoint(params.get("_meta") or ())
