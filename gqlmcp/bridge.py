"""The Python API, and the one place that joins the layers. Each is imported when it is first needed."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from graphql import ASTValidationRule, GraphQLSchema

from gqlmcp.catalog import Customize
from gqlmcp.errors import SettingsError, UsageError
from gqlmcp.schema import Api, Readiness
from gqlmcp.server.urls import Urls, urls_of
from gqlmcp.services.graph import Graph
from gqlmcp.services.members import Members, ServiceMember, start_members
from gqlmcp.services.watching import Swap, Watcher
from gqlmcp.settings import Settings, load_settings, slices
from gqlmcp.source import Source

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from gqlmcp.discovery import Discovery
    from gqlmcp.engine import Engine
    from gqlmcp.server import AuthProvider
    from gqlmcp.server.app import App
    from gqlmcp.server.endpoints import Endpoints
    from gqlmcp.server.mcp.server import Server
    from gqlmcp.server.middleware.auth import TokenCheck
    from gqlmcp.upstream import AnyUpstream
    from gqlmcp.upstream.messages import Caller

logger = logging.getLogger("gqlmcp")


class Response(dict[str, Any]):
    """A GraphQL response. Its three keys are also attributes, which are None where the key is absent."""

    @property
    def data(self) -> Any:
        return self.get("data")

    @property
    def errors(self) -> list[dict[str, Any]] | None:
        return self.get("errors")

    @property
    def extensions(self) -> dict[str, Any] | None:
        return self.get("extensions")


def _log_urls(urls: Mapping[str, Urls]) -> None:
    for each in urls.values():
        logger.info("Serving MCP at %s and GraphQL at %s", each.mcp, each.graphql)


class Bridge:
    """One API as GraphQL and MCP. `app` is an ASGI app or a target; the keywords are the settings."""

    def __init__(
        self,
        app: Any = None,
        *,
        settings: Settings | None = None,
        validation_rules: Sequence[type[ASTValidationRule]] = (),
        auth: "AuthProvider | None" = None,
        customize: Customize | None = None,
        _will_start: bool = False,
        _members: Members | None = None,
        _watcher: Watcher | None = None,
        **options: Any,
    ) -> None:
        if settings and options:
            raise TypeError("Give Bridge either settings= or settings as keywords, not both.")
        settings = settings or load_settings(options)
        if app is not None and settings.services:
            raise SettingsError("Give Bridge either one app or services=, not both.")
        if isinstance(app, Source):
            _members = {"": ServiceMember(settings, app)}
        self._watcher = watcher = _watcher or Watcher(
            _members or start_members(app, settings, in_program=True)(), self._prepare
        )
        self._graph = Graph(watcher.members, settings, validation_rules, customize, watcher.states)
        self._auth, self._will_start = auth, _will_start
        if any(own.access for own in self.services.values()) and not (
            settings.has_gate or auth or settings.servers
        ):
            raise SettingsError(
                "[[access]] needs a gate, whose tokens carry the scopes. Set --jwt-issuer or --auth-provider."
            )
        self._entered: list[AsyncExitStack] = []
        self._endpoints: list[Endpoints] = []
        try:
            self.api  # noqa: B018
        except UsageError:
            # A selector may name a route that the lifespan adds. If not, the start raises this again.
            if not (_will_start and any(member.local_app for member in self.members.values())):
                raise

    @property
    def settings(self) -> Settings:
        return self._graph.settings

    @property
    def members(self) -> Members:
        """Each service by its name, or else the single target under ""."""
        return self._graph.members

    @property
    def services(self) -> dict[str, Settings]:
        """The settings of each of `members`."""
        return self._graph.services

    @property
    def source(self) -> Source:
        """The source of a single target. With several services, see `members`."""
        return self.members[""].source

    @property
    def api(self) -> Api:
        return self._graph.api

    @property
    def sdl(self) -> str:
        return self.api.sdl

    @property
    def schema(self) -> GraphQLSchema:
        return self.api.schema

    def readiness(self) -> Readiness:
        return self.api.readiness()

    @cached_property
    def slices(self) -> "dict[str, Bridge]":
        """What is served, by name: the `servers` of the settings, or else this bridge under ""."""
        graph = self._graph
        make = partial(
            Bridge, validation_rules=graph.rules, customize=graph.customize, _watcher=self._watcher
        )
        named = {
            name: make(settings=own, auth=None if own.has_gate else self._auth, _will_start=self._will_start)
            for name, own in slices(self.settings).items()
        }
        return named or {"": self}

    async def caller(self, headers: Mapping[str, str]) -> "Caller":
        """For a call from this process. It has its bearer token's scopes, if the gate accepts that."""
        from gqlmcp.upstream import caller_with

        caller = caller_with(headers)
        if self.settings.audit_log:
            caller.name = f"user {os.getuid()}" if hasattr(os, "getuid") else "local"
        return await self._tokens.identified(caller, self.settings) if self.api.scope_sets else caller

    @cached_property
    def _tokens(self) -> "TokenCheck":
        from gqlmcp.server.middleware.auth import TokenCheck
        from gqlmcp.server.middleware.providers import build_provider

        if (provider := build_provider(self.settings, self._auth)) is None:
            raise SettingsError("[[access]] needs a gate. Pick a server that has one, with --server.")
        return TokenCheck(provider)

    @property
    def upstream(self) -> "AnyUpstream":
        return self._graph.upstream

    @property
    def engine(self) -> "Engine":
        return self._graph.engine

    @property
    def discovery(self) -> "Discovery":
        return self._graph.discovery

    @cached_property
    def mcp(self) -> "Server":
        from gqlmcp.server.mcp.server import build_mcp
        from gqlmcp.server.middleware.providers import build_provider

        auth = None if self.settings.stdio else build_provider(self.settings, self._auth)
        return build_mcp(self.engine, self.discovery, self.settings, auth, self.caller)

    async def execute(
        self,
        query: str,
        variables: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        operation_name: str | None = None,
        *,
        dry_run: bool = False,
    ) -> Response:
        """Run one document. A bad document or a failed route gives `errors`, not an exception.

        With `dry_run` only its reads run, and `extensions["writes"]` lists the writes.
        """
        from gqlmcp.engine import Request

        if not isinstance(query, str) or not isinstance(variables, Mapping | None):
            raise TypeError(
                "execute takes the document as a str, and its variables as a dict of JSON values."
            )
        request = Request(query, variables, operation_name, await self.caller(headers or {}), dry_run=dry_run)
        return Response((await self.engine.execute(request)).decoded())

    async def reload(self) -> bool:
        """Read the documents again, as SIGHUP does. False if one keeps its old schema: the log says why."""
        return await self._watcher.reload()

    def urls(self, port: int) -> dict[str, Urls]:
        """Where each of `slices` is served, on that port."""
        with_app = self._own_app is not None
        return {name: urls_of(each.settings, port, with_app) for name, each in self.slices.items()}

    def asgi(self) -> "App":
        """The app and all endpoints as one ASGI app, whose lifespan runs the app's."""
        return self._app("", lambda path: self._own_app is not None and self.source.owns(path))

    def mount(self, app: "ASGIApp", prefix: str = "") -> None:
        """Add the endpoints to the bridged app or to another one. They start and stop with its lifespan."""
        from gqlmcp.server.mounting import host_in, host_owns, mount
        from gqlmcp.source.apps.wrappers import apps_inside

        host = host_in(app)
        hosting = [name for name, member in self.members.items() if host in apps_inside(member.source.app)]
        for name in hosting:
            self._watcher.states.pop(name, None)  # The host runs its own lifespan.
        ours = self._app(f"/{prefix.strip('/')}".rstrip("/"), partial(host_owns, host))
        mount(ours, host, is_bridged_app=bool(hosting))

    def run(self, ready: Callable[[dict[str, Urls]], None] = _log_urls) -> None:
        """Serve in this process until SIGTERM or Ctrl+C. `ready` is called once it takes requests."""
        from gqlmcp.server.mcp.stdio import serve_stdio
        from gqlmcp.server.process import AppServer, bind

        if self.settings.stdio:
            if len(self.slices) > 1:
                raise SettingsError(
                    f"--stdio serves one slice. Pick it with --server: {', '.join(self.slices)}."
                )
            (only,) = self.slices.values()
            return asyncio.run(serve_stdio(self._stdio_parts(only, ready), only.settings))
        if self.settings.workers > 1 or self.settings.reload:
            raise SettingsError("Bridge.run() is one process. Use `gqlmcp serve` for --workers and --reload.")
        with bind(self.settings) as listener:
            port = listener.getsockname()[1]
            for each in self.slices.values():
                each._graph.settings = each.settings.model_copy(update={"port": port})
            app = self.asgi()
            app.takes_hangups = True
            return AppServer(app, self.settings, lambda: ready(self.urls(port))).run([listener])

    @property
    def _own_app(self) -> Any:
        """Several apps would all want the root, so none of them gets it."""
        return None if self.settings.no_app or self.settings.services else self.members[""].local_app

    def _app(self, prefix: str, owns: Callable[[str], bool]) -> "App":
        from gqlmcp.server.app import App
        from gqlmcp.server.endpoints import Endpoints

        @cache
        def endpoints_of(each: Bridge) -> Endpoints:
            each._endpoints.append(Endpoints(each.engine, each.upstream, each.discovery, each.mcp, prefix))
            return each._endpoints[-1]

        def endpoints() -> list[Endpoints]:
            return [endpoints_of(each) for each in self.slices.values()]

        def remote() -> str | None:
            return self.settings.upstream and (self.settings.upstream_proxy or self.settings.upstream)

        app = App(endpoints, self._started, self._own_app, owns, remote, self._watcher.reload_soon)
        if all(each._graph.has("api") for each in self.slices.values()):
            app.lay_out()
        return app

    @asynccontextmanager
    async def _stdio_parts(
        self, only: "Bridge", ready: Callable[[dict[str, Urls]], None]
    ) -> "AsyncIterator[tuple[Server, AnyUpstream]]":
        from gqlmcp.server.hangups import on_hangup

        async with only:
            with on_hangup(self._watcher.reload_soon):
                ready({})
                yield only.mcp, only.upstream

    @asynccontextmanager
    async def _started(self, lifespan: bool = True) -> AsyncIterator[None]:
        from gqlmcp.engine.audit import check_audit_log

        for each in (self, *vars(self).get("slices", {}).values()):
            if each.settings.audit_log:
                check_audit_log(each.settings.audit_log)
        async with self._watcher.running(lifespan):
            yield

    def _prepare(self, members: Members, is_reload: bool) -> Swap:
        """Build each slice anew. Nothing changes until the result is called, which swaps in all at once."""
        from gqlmcp.services.changes import changes_between, log_changes

        served = vars(self).get("slices", {"": self})
        names = {self: None} | {each: name for name, each in served.items()}
        graphs = {each: each._graph.renewed(members) for each in names}
        offers = {
            each: each.mcp.offer(graph.engine, graph.discovery)
            for each, graph in graphs.items()
            if "mcp" in vars(each)
        }
        changes = {each: changes_between(each._graph, graphs[each]) for each in served.values() if is_reload}

        async def swap() -> None:
            for each, graph in graphs.items():
                each._graph = graph
                for endpoints in each._endpoints:
                    endpoints.use(graph.engine, graph.discovery)
                if "mcp" in vars(each):
                    each.mcp.use(offers.get(each) or each.mcp.offer(graph.engine, graph.discovery))
            for each, lines in changes.items():
                log_changes(names[each] or "", lines)
                if lines and each in offers:
                    await each.mcp.announce_change()

        return swap

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._started())
            await stack.enter_async_context(self.upstream.running())
            self._entered.append(stack.pop_all())
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._entered.pop().aclose()
