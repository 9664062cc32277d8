"""Calls to routes: arguments -> request -> transport -> reply, within the limits."""

from gqlmcp.upstream.call import Call
from gqlmcp.upstream.client import Session, Upstream
from gqlmcp.upstream.messages import Caller, HttpRequest, Reply, caller_with
from gqlmcp.upstream.transports.lifespan import lifespan_of

__all__ = ["Call", "Caller", "HttpRequest", "Reply", "Session", "Upstream", "caller_with", "lifespan_of"]
