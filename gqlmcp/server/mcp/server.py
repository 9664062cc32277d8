"""The FastMCP server of one API."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from fastmcp import FastMCP
from fastmcp.exceptions import NotFoundError
from fastmcp.resources import Resource, ResourceTemplate
from fastmcp.server.auth import AuthProvider
from fastmcp.server.extensions import ServerExtension
from fastmcp.server.providers import Provider
from fastmcp.tools import Tool, ToolResult
from fastmcp.utilities.versions import VersionSpec

from gqlmcp.server.mcp.asking import Asking
from gqlmcp.server.mcp.components import Callers, DefinedTool
from gqlmcp.server.mcp.internals import is_inner_call
from gqlmcp.server.mcp.resources import ResourceReader, resources_of
from gqlmcp.server.mcp.tools.definitions import log_call
from gqlmcp.server.mcp.tools.toolbox import Toolbox
from gqlmcp.settings import Settings
from gqlmcp.upstream.messages import Caller

if TYPE_CHECKING:
    from gqlmcp.discovery import Discovery
    from gqlmcp.engine import Engine

T = TypeVar("T")
_LIST_SECONDS = 300
"""How long a client may keep a list of tools. It changes only with a restart."""


class RouteTools(Provider):
    """Makes each route's tool when it is first asked for."""

    def __init__(self, toolbox: Toolbox, callers: Callers) -> None:
        super().__init__()
        self._toolbox, self._callers = toolbox, callers
        self._tools: dict[str, Tool] = {}

    async def _list_tools(self) -> Sequence[Tool]:
        return [self._tool(name) for name in self._toolbox.routes]

    async def _get_tool(self, name: str, version: VersionSpec | None = None) -> Tool | None:
        return self._tool(name) if name in self._toolbox.routes else None

    def _tool(self, name: str) -> Tool:
        if name not in self._tools:
            self._tools[name] = DefinedTool.of(self._toolbox[name], self._callers)
        return self._tools[name]


class Server(FastMCP):
    """A FastMCP server, with the few facts that the HTTP endpoint needs of it."""

    has_extensions = False
    forwarded_headers: frozenset[str] = frozenset()
    """The headers by which the app tells its callers apart."""

    callers: Callers

    async def list_tools(self, *, run_middleware: bool = True) -> Sequence[Tool]:
        tools, caller = await super().list_tools(run_middleware=run_middleware), await self.callers.current()
        return [
            one for one in tools if not isinstance(one, DefinedTool) or one.definition.is_for(caller.scopes)
        ]

    async def list_resources(self, *, run_middleware: bool = True) -> Sequence[Resource]:
        return await self._callers_own(await super().list_resources(run_middleware=run_middleware))

    async def list_resource_templates(self, *, run_middleware: bool = True) -> Sequence[ResourceTemplate]:
        return await self._callers_own(await super().list_resource_templates(run_middleware=run_middleware))

    async def _callers_own(self, resources: Sequence[T]) -> list[T]:
        scopes = (await self.callers.current()).scopes
        readers = (getattr(one, "reader", None) for one in resources)
        needs = (one.scopes if isinstance(one, ResourceReader) else frozenset() for one in readers)
        return [one for one, needed in zip(resources, needs, strict=True) if needed <= scopes]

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
    engine: "Engine",
    discovery: "Discovery",
    settings: Settings,
    auth: AuthProvider | None,
    local: Callable[[Mapping[str, str]], Awaitable[Caller]],
) -> Server:
    catalog = engine.api.catalog
    toolbox = Toolbox(discovery.mode, engine, discovery)
    asking = Asking(settings) if any(operation.needs_approval for operation in engine.api.routes) else None
    callers = Callers(settings, local, asking)
    server = Server(
        settings.name or catalog.title,
        settings.instructions if settings.only_saved else discovery.instructions,
        version=catalog.version,
        auth=auth,
        tools=[DefinedTool.of(definition, callers) for definition in toolbox.fixed.values()],
        providers=[RouteTools(toolbox, callers)] if toolbox.routes else [],
        mask_error_details=True,
        dereference_schemas=False,
        cache_ttl=_LIST_SECONDS,
        cache_scope="private",
        request_state_security=asking.security if asking else None,
    )
    server.callers = callers
    server.forwarded_headers = catalog.passthrough
    for resource in resources_of(engine, callers):
        if isinstance(resource, Resource):
            server.add_resource(resource)
        else:
            server.add_template(resource)
    return server
