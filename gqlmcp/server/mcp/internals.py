"""All that gqlmcp uses of fastmcp and the MCP SDK beyond their documented interfaces."""

from typing import Any

from fastmcp import FastMCP
from fastmcp.server.context import reset_transport, set_transport
from mcp.server.streamable_http import REQUEST_CANCELLED, check_accept_headers
from mcp.server.subscriptions import ListenHandler
from mcp.shared.inbound import InboundModernRoute, classify_inbound_request, find_duplicated_routing_header
from mcp_types.methods import validate_client_request

__all__ = [
    "LISTEN",
    "META_THAT_FASTMCP_READS",
    "REQUEST_CANCELLED",
    "InboundModernRoute",
    "check_accept_headers",
    "classify_inbound_request",
    "end_subscriptions",
    "find_duplicated_routing_header",
    "is_inner_call",
    "serve_streams",
    "validate_client_request",
]

LISTEN = "subscriptions/listen"
META_THAT_FASTMCP_READS = frozenset({"fastmcp", "baggage"})


async def serve_streams(mcp: FastMCP, incoming: Any, outgoing: Any) -> None:
    """Like `run_stdio_async`, which takes no streams: it needs `sys.stdout`, where the app writes."""
    token = set_transport("stdio")
    try:
        await mcp._mcp_server.run(incoming, outgoing, mcp._mcp_server.create_initialization_options())
    finally:
        reset_transport(token)


def end_subscriptions(mcp: FastMCP) -> None:
    """Each open `subscriptions/listen` gets its final result, the specification's graceful end."""
    entry = mcp._mcp_server.get_request_handler(LISTEN)
    if entry and isinstance(entry.handler, ListenHandler):
        entry.handler.close()


def is_inner_call(options: dict[str, Any]) -> bool:
    """fastmcp's `call_tool` calls itself once more, from inside its middleware, with these options."""
    return not options.get("run_middleware", True)
