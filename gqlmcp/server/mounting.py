"""Our endpoints as routes of a FastAPI or Starlette app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

from starlette.applications import Starlette
from starlette.routing import Match, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from gqlmcp.errors import TargetError
from gqlmcp.server.app import App
from gqlmcp.server.signals import also_on_stop
from gqlmcp.source.apps.wrappers import apps_inside


def host_in(app: ASGIApp) -> Starlette:
    """The app itself, or the one that ASGI middleware wraps."""
    if len(hosts := apps_inside(app)) != 1:
        raise TargetError(f"mount takes a FastAPI or Starlette app, not this {type(app).__name__}.")
    return hosts[0]


def mount(ours: App, host: Starlette, is_bridged_app: bool) -> None:
    """The routes go first, so that no catch-all hides them, and our lifespan goes inside the host's."""
    host_lifespan = host.router.lifespan_context

    @asynccontextmanager
    async def lifespan(app: Any) -> AsyncIterator[Any]:
        async with host_lifespan(app) as state, ours.running((state or {}) if is_bridged_app else None):
            with also_on_stop(ours.on_stop):
                yield state

    host.router.lifespan_context = lifespan
    host.router.routes[:0] = [
        _OuterRoute(path, _Raw(app), include_in_schema=False) for path, app in ours.endpoints.items()
    ]


def host_owns(host: Starlette, path: str) -> bool:
    """A route or a mount is there. A catch-all does not count: it matches a made-up sibling just as well."""

    def matches(stem: str) -> list[int]:
        return [
            route.matches({"type": "http", "method": method, "path": stem + end, "headers": []})[0].value
            for route, method, end in product(host.routes, ("GET", "POST"), ("", "/"))
        ]

    stem = path.rstrip("/")
    return any(here > beside for here, beside in zip(matches(stem), matches(f"{stem}-gqlmcp"), strict=True))


class _OuterRoute(Route):
    """Never matches the bridge's own route calls: they must reach the app, and not loop back to us."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return (Match.NONE, {}) if scope.get("gqlmcp.call") else super().matches(scope)


@dataclass(frozen=True)
class _Raw:
    """Starlette takes a function for a request handler, and any other callable for an ASGI app."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, send)
