"""The FastMCP server of one API."""

import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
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
from gqlmcp.settings import Settings, services_of
from gqlmcp.upstream.messages import Caller

if TYPE_CHECKING:
    from gqlmcp.discovery import Discovery
    from gqlmcp.engine import Engine

T = TypeVar("T")
_LIST_SECONDS = 300
"""How long a client may keep a list of tools."""
_DOWN_SECONDS = 5


class Offer:
    """What a server gives for one schema. Making it may fail, and putting it to use cannot."""

    def __init__(self, engine: "Engine", discovery: "Discovery", callers: Callers) -> None:
        self.catalog, settings = engine.api.catalog, callers.settings
        self.toolbox = Toolbox(discovery.mode, engine, discovery)
        self.tools = [DefinedTool.of(definition, callers) for definition in self.toolbox.fixed.values()]
        self.resources = list(resources_of(engine, callers))
        self.instructions = settings.instructions if settings.only_saved else discovery.instructions


class RouteTools(Provider):
    """Makes each route's tool when it is first asked for."""

    def __init__(self, callers: Callers) -> None:
        super().__init__()
        self._callers = callers

    def use(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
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
    on_change: Callable[[], Awaitable[None]] | None = None
    """Tells a client that has no subscription, where the transport can."""
    callers: Callers
    _offer: Offer | None = None

    def offer(self, engine: "Engine", discovery: "Discovery") -> Offer:
        return Offer(engine, discovery, self.callers)

    def use(self, offer: Offer) -> None:
        """Put it in place of the last one, in one step. What a program has added or removed stays so."""
        local, old = self.local_provider, self._offer
        removed = set()
        for tool in old.tools if old else ():
            try:
                local.remove_tool(tool.name)
            except KeyError:
                removed.add(tool.name)
        for resource in old.resources if old else ():
            with suppress(KeyError):
                if isinstance(resource, Resource):
                    local.remove_resource(str(resource.uri))
                else:
                    local.remove_template(resource.uri_template)
        for tool in offer.tools:
            if tool.name not in removed:
                self.add_tool(tool)
        for resource in offer.resources:
            if isinstance(resource, Resource):
                self.add_resource(resource)
            else:
                self.add_template(resource)
        for provider in self.providers:
            if isinstance(provider, RouteTools):
                provider.use(offer.toolbox)
        if old is None or self.instructions == old.instructions:
            self.instructions = offer.instructions
        self._offer, self.forwarded_headers = offer, offer.catalog.passthrough

    async def announce_change(self) -> None:
        await self.notify_tools_changed()
        await self.notify_resources_changed()
        if self.on_change:
            await self.on_change()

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
    catalog, levels = engine.api.catalog, [settings, *services_of(settings).values()]
    # By the settings and not the routes, since a reload may bring one that needs approval.
    asking = Asking(settings) if any(level.confirm for level in levels) else None
    callers = Callers(settings, local, asking)
    # A list that a reload or a late service may change is kept no longer than that could take.
    intervals = [level.reload_interval for level in levels if level.reload_interval]
    server = Server(
        settings.name or catalog.title,
        version=catalog.version,
        auth=auth,
        providers=[RouteTools(callers)] if discovery.mode == "tools" else [],
        mask_error_details=True,
        dereference_schemas=False,
        cache_ttl=math.ceil(min([_DOWN_SECONDS if catalog.down else _LIST_SECONDS, *intervals])),
        cache_scope="private",
        request_state_security=asking.security if asking else None,
    )
    server.callers = callers
    server.use(server.offer(engine, discovery))
    return server
