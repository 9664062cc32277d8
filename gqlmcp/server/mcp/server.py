"""The FastMCP server of one API."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fastmcp import FastMCP
from fastmcp.exceptions import NotFoundError
from fastmcp.resources import Resource
from fastmcp.server.auth import AuthProvider
from fastmcp.server.extensions import ServerExtension
from fastmcp.server.providers import Provider
from fastmcp.tools import Tool, ToolResult
from fastmcp.utilities.versions import VersionSpec

from gqlmcp.server.mcp.components import DefinedTool
from gqlmcp.server.mcp.internals import is_inner_call
from gqlmcp.server.mcp.resources import resources_of
from gqlmcp.server.mcp.tools.definitions import log_call
from gqlmcp.server.mcp.tools.toolbox import Toolbox
from gqlmcp.settings import Settings

if TYPE_CHECKING:
    from gqlmcp.discovery import Discovery
    from gqlmcp.engine import Engine

_LIST_SECONDS = 300
"""How long a client may keep a list of tools. It changes only with a restart."""


class RouteTools(Provider):
    """Makes each route's tool when it is first asked for."""

    def __init__(self, toolbox: Toolbox, settings: Settings) -> None:
        super().__init__()
        self._toolbox, self._settings = toolbox, settings
        self._tools: dict[str, Tool] = {}

    async def _list_tools(self) -> Sequence[Tool]:
        return [self._tool(name) for name in self._toolbox.routes]

    async def _get_tool(self, name: str, version: VersionSpec | None = None) -> Tool | None:
        return self._tool(name) if name in self._toolbox.routes else None

    def _tool(self, name: str) -> Tool:
        if name not in self._tools:
            self._tools[name] = DefinedTool.of(self._toolbox[name], self._settings)
        return self._tools[name]


class Server(FastMCP):
    """A FastMCP server, with the few facts that the HTTP endpoint needs of it."""

    has_extensions = False
    forwarded_headers: frozenset[str] = frozenset()
    """The headers by which the app tells its callers apart."""

    def add_extension(self, extension: ServerExtension) -> None:
        super().add_extension(extension)
        self.has_extensions = True

    async def call_tool(
        self, name: str, arguments: dict[str, Any] | None = None, **options: Any
    ) -> ToolResult:
        started = time.perf_counter()
        try:
            return await super().call_tool(name, arguments, **options)
        except NotFoundError:
            if not is_inner_call(options):
                log_call(None, "refused", started)  # Without the name, which is the caller's text.
            raise


def build_mcp(
    engine: "Engine", discovery: "Discovery", settings: Settings, auth: AuthProvider | None
) -> Server:
    catalog = engine.api.catalog
    toolbox = Toolbox(discovery.mode, engine, discovery)
    server = Server(
        settings.name or catalog.title,
        settings.instructions if settings.only_saved else discovery.instructions,
        version=catalog.version,
        auth=auth,
        tools=[DefinedTool.of(definition, settings) for definition in toolbox.fixed.values()],
        providers=[RouteTools(toolbox, settings)] if toolbox.routes else [],
        mask_error_details=True,
        dereference_schemas=False,
        cache_ttl=_LIST_SECONDS,
    )
    server.forwarded_headers = catalog.passthrough
    for resource in resources_of(engine):
        if isinstance(resource, Resource):
            server.add_resource(resource)
        else:
            server.add_template(resource)
    return server
