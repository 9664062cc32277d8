"""The Python API, and the one place that joins the layers. Each is imported when it is first needed."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from graphql import ASTValidationRule, GraphQLSchema

from gqlmcp.catalog import Customize, build_catalog
from gqlmcp.errors import SettingsError, UsageError
from gqlmcp.schema import Api, Readiness, build_api
from gqlmcp.server.urls import Urls, urls_of
from gqlmcp.settings import Settings, load_settings, slices
from gqlmcp.source import Source, import_attribute, load_source

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from gqlmcp.discovery import Discovery
    from gqlmcp.engine import Engine
    from gqlmcp.engine.audit import AuditLog
    from gqlmcp.server import AuthProvider
    from gqlmcp.server.app import App
    from gqlmcp.server.endpoints import Endpoints
    from gqlmcp.server.mcp.server import Server
    from gqlmcp.server.middleware.auth import TokenCheck
    from gqlmcp.upstream import Upstream
    from gqlmcp.upstream.messages import Caller

logger = logging.getLogger("gqlmcp")
_ROUTES_SHOWN = 10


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


def _rule(path: str, settings: Settings) -> type[ASTValidationRule]:
    rule = import_attribute(path, settings.app_dir)
    if not (isinstance(rule, type) and issubclass(rule, ASTValidationRule)):
        raise SettingsError(f"--validation-rule {path} must name a subclass of graphql.ValidationRule.")
    return rule


def _load(target: Any, settings: Settings) -> Source:
    """A program's own interpreter is the app's, unless the settings name another."""
    if settings.python is None:
        return load_source(target, settings)
    from gqlmcp.child.loading import start_loading

    return start_loading(target, settings)()


def _log_urls(urls: Mapping[str, Urls]) -> None:
    for each in urls.values():
        logger.info("Serving MCP at %s and GraphQL at %s", each.mcp, each.graphql)


def _log_missing(routes: Sequence[str]) -> None:
    logger.warning(
        "The app added or changed these routes as it started, which the schema does not show: %s%s. "
        "A bridge that is mounted, or whose .mcp was used before the start, keeps its schema. "
        "Set the routes up on import, or make the bridge once the app has started.",
        ", ".join(routes[:_ROUTES_SHOWN]),
        f" and {len(routes) - _ROUTES_SHOWN} more" if len(routes) > _ROUTES_SHOWN else "",
    )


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
        **options: Any,
    ) -> None:
        if settings and options:
            raise TypeError("Give Bridge either settings= or settings as keywords, not both.")
        settings = settings or load_settings(options)
        self.source = app if isinstance(app, Source) else _load(app, settings)
        # The document may have named the service, and the gate must know that calls leave the process.
        self.settings = settings.model_copy(update={"upstream": self.source.base_url or settings.upstream})
        self._rules, self._auth, self._customize = validation_rules, auth, customize
        if settings.access and not (settings.has_gate or auth or settings.servers):
            raise SettingsError(
                "[[access]] needs a gate, whose tokens carry the scopes. Set --jwt-issuer or --auth-provider."
            )
        self._entered: list[AsyncExitStack] = []
        self._will_start = _will_start
        self._keeps_schema = False
        """The caller holds parts that were made from the schema, so it cannot be replaced."""
        try:
            self.api  # noqa: B018
        except UsageError:
            # A selector may name a route that the lifespan adds. If not, the start raises this again.
            if not (_will_start and self._local_app):
                raise

    @cached_property
    def api(self) -> Api:
        source = self.source.corrected(self.settings)
        return build_api(
            build_catalog(source.document, source.facts, self.settings, self._customize, source.document_url)
        )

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
        make = partial(Bridge, self.source, validation_rules=self._rules, customize=self._customize)
        named = {
            name: make(settings=own, auth=None if own.has_gate else self._auth, _will_start=self._will_start)
            for name, own in slices(self.settings).items()
        }
        return named or {"": self}

    @cached_property
    def upstream(self) -> "Upstream":
        from gqlmcp.upstream import Upstream

        source = self.source
        return Upstream(
            self.api.catalog,
            self.settings,
            app=source.app,
            base_url=source.base_url,
            base_paths=source.base_paths,
            document_url=source.document_url,
        )

    @cached_property
    def engine(self) -> "Engine":
        from gqlmcp.engine import Engine

        rules = [*self._rules, *(_rule(path, self.settings) for path in self.settings.validation_rule)]
        return Engine(self.api, self.upstream, self.settings, rules, self._audit)

    @cached_property
    def _audit(self) -> "AuditLog | None":
        from gqlmcp.engine.audit import AuditLog

        settings = self.settings
        server = settings.slice_name or settings.name or self.api.catalog.title
        return AuditLog(settings.audit_log, server) if settings.audit_log else None

    async def caller(self, headers: Mapping[str, str]) -> "Caller":
        """For a call from this process. It has its bearer token's scopes, if the gate accepts that."""
        from gqlmcp.upstream import caller_with

        caller = caller_with(headers)
        if self._audit:
            caller.name = f"user {os.getuid()}" if hasattr(os, "getuid") else "local"
        return await self._tokens.identified(caller, self.settings) if self.api.scope_sets else caller

    @cached_property
    def _tokens(self) -> "TokenCheck":
        from gqlmcp.server.middleware.auth import TokenCheck
        from gqlmcp.server.middleware.providers import build_provider

        if (provider := build_provider(self.settings, self._auth)) is None:
            raise SettingsError("[[access]] needs a gate. Pick a server that has one, with --server.")
        return TokenCheck(provider)

    @cached_property
    def discovery(self) -> "Discovery":
        from gqlmcp.discovery import Discovery

        return Discovery(self.api, self.settings)

    @property
    def mcp(self) -> "Server":
        self._keeps_schema = True
        return self._mcp

    @cached_property
    def _mcp(self) -> "Server":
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

        host = host_in(app)
        self._keeps_schema = True
        ours = self._app(f"/{prefix.strip('/')}".rstrip("/"), partial(host_owns, host))
        mount(ours, host, self.source.app)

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
                each.settings = each.settings.model_copy(update={"port": port})
            return AppServer(self.asgi(), self.settings, lambda: ready(self.urls(port))).run([listener])

    @property
    def _local_app(self) -> Any:
        return None if self.source.base_url else self.source.app

    @property
    def _own_app(self) -> Any:
        return None if self.settings.no_app else self._local_app

    def _app(self, prefix: str, owns: Callable[[str], bool]) -> "App":
        from gqlmcp.server.app import App
        from gqlmcp.server.endpoints import Endpoints

        made: dict[Bridge, tuple[Api, Endpoints]] = {}

        def endpoints() -> "list[Endpoints]":
            for each in self.slices.values():
                if each not in made or made[each][0] is not each.api:
                    made[each] = (
                        each.api,
                        Endpoints(each.engine, each.upstream, each.discovery, each._mcp, prefix),
                    )
            return [endpoints for _, endpoints in made.values()]

        remote = self.source.base_url and (self.settings.upstream_proxy or self.source.base_url)
        app = App(endpoints, self._started, self._own_app, owns, remote)
        if all("api" in vars(each) for each in self.slices.values()):
            app.lay_out()
        return app

    @asynccontextmanager
    async def _stdio_parts(
        self, only: "Bridge", ready: Callable[[dict[str, Urls]], None]
    ) -> "AsyncIterator[tuple[Server, Upstream]]":
        async with self._started(), only:
            ready({})
            yield only._mcp, only.upstream

    @asynccontextmanager
    async def _started(self, lifespan: bool = True) -> AsyncIterator[None]:
        """Run the app's lifespan, unless a host has, and take in the routes that it added."""
        from gqlmcp.engine.audit import check_audit_log
        from gqlmcp.upstream import lifespan_of

        for each in (self, *vars(self).get("slices", {}).values()):
            if each.settings.audit_log:
                check_audit_log(each.settings.audit_log)
        async with AsyncExitStack() as stack:
            if self._local_app is not None:
                if lifespan:
                    await stack.enter_async_context(lifespan_of(self._local_app))
                self._follow_routes()
            yield

    def _follow_routes(self) -> None:
        bridges = {self, *vars(self).get("slices", {}).values()}
        if any(each._keeps_schema or each._entered for each in bridges):
            if missing := self.source.changed_routes():
                _log_missing(missing)
        elif (source := self.source.current()) is not self.source:
            for each in bridges:
                each.source = source
                for part in ("api", "upstream", "engine", "discovery", "_mcp"):
                    vars(each).pop(part, None)

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._started())
            await stack.enter_async_context(self.upstream.running())
            self._entered.append(stack.pop_all())
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._entered.pop().aclose()
