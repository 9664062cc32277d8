"""Calls to routes: arguments -> request -> transport -> reply, within the limits."""

from gqlmcp.upstream.call import Call
from gqlmcp.upstream.client import Session, Upstream
from gqlmcp.upstream.joined import JoinedUpstream
from gqlmcp.upstream.messages import Caller, HttpRequest, Reply, caller_with
from gqlmcp.upstream.transports.lifespan import lifespan_of

AnyUpstream = Upstream | JoinedUpstream

__all__ = [
    "AnyUpstream",
    "Call",
    "Caller",
    "HttpRequest",
    "JoinedUpstream",
    "Reply",
    "Session",
    "Upstream",
    "caller_with",
    "lifespan_of",
]
