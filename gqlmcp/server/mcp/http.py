"""The MCP endpoint: stateless Streamable HTTP, fed with the body that the door has read."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gqlmcp.server.caller import BODY_KEY
from gqlmcp.server.logs import logged
from gqlmcp.server.mcp.direct_calls import mcp_app
from gqlmcp.server.mcp.server import Server
from gqlmcp.settings import Settings

_TOOL_CALL = re.compile(rb'"(?:tools\\?/call|resources\\?/read)"')


class McpEndpoint:
    def __init__(self, mcp: Server, settings: Settings, path: str) -> None:
        self._path = path
        self._make_app = partial(mcp_app, mcp, path, settings)
        self._app = self._make_app()
        self._started = False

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

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = [scope[BODY_KEY]]

        async def replay() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        app: ASGIApp = self._app if self._started else self._without_lifespan
        if not _TOOL_CALL.search(scope[BODY_KEY]):  # A tool call makes its own line in the log.
            app = logged(app)
        # The path is set anew so that a trailing slash costs no redirect, which some clients do not follow.
        await app({**scope, "path": scope.get("root_path", "") + self._path}, replay, send)

    async def _without_lifespan(self, scope: Scope, receive: Receive, send: Send) -> None:
        """No lifespan runs in a sub-app or under a plain test client, and the SDK needs one to answer."""
        app = self._make_app()
        async with app.lifespan(app):
            await app(scope, receive, send)
