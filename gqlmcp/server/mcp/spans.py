"""The span of a tool call that the endpoint answers itself. A test holds it equal to fastmcp's."""

from contextlib import AbstractContextManager
from typing import Any

from fastmcp.telemetry import extract_trace_context, get_tracer, native_spans_enabled
from fastmcp.tools import Tool
from opentelemetry import trace
from starlette.types import Scope

from gqlmcp import telemetry
from gqlmcp.server.asgi import verified_token


def needs_fastmcp(meta: dict[str, Any] | None) -> bool:
    """fastmcp's spans are set aside, or the call has two parents, one of which it would keep as a link."""
    if meta and "traceparent" in meta and trace.get_current_span().get_span_context().is_valid:
        return True
    return telemetry.enabled() and not native_spans_enabled()


def call_span(
    server: str, tool: Tool, message: dict[str, Any], version: str, scope: Scope
) -> AbstractContextManager[trace.Span]:
    attributes = {
        "mcp.method.name": "tools/call",
        "mcp.protocol.version": version,
        "jsonrpc.request.id": str(message["id"]),
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool.name,
        "network.transport": "tcp",
        "network.protocol.name": "http",
        "network.protocol.version": scope.get("http_version", "1.1"),
        "fastmcp.server.name": server,
        **tool.get_span_attributes(),
    }
    if token := verified_token(scope):
        user = {"enduser.id": token.subject or token.client_id, "enduser.scope": " ".join(token.scopes)}
        attributes |= {key: value for key, value in user.items() if value}
    return get_tracer().start_as_current_span(
        f"tools/call {tool.name}",
        extract_trace_context(message["params"].get("_meta")),
        trace.SpanKind.SERVER,
        attributes,
        record_exception=False,
        set_status_on_exception=False,
    )


def mark_crashed() -> None:
    trace.get_current_span().set_status(trace.StatusCode.ERROR)
