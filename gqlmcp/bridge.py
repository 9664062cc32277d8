"""The Python API, and the one place that joins the layers. Each is imported when it is first needed."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from graphql import ASTValidationRule, GraphQLSchema

from gqlmcp.catalog import Customize, build_catalog
from gqlmcp.errors import SettingsError
from gqlmcp.schema import Readiness, build_api
from gqlmcp.server.urls import Urls, urls_of
from gqlmcp.settings import Settings, load_settings, slices
from gqlmcp.source import Source, import_attribute, load_source

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from gqlmcp.discovery import Discovery
    from gqlmcp.engine import Engine
    from gqlmcp.server import AuthProvider
    from gqlmcp.server.app import App
    from gqlmcp.server.mcp.server import Server
    from gqlmcp.upstream import Upstream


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


def _log_urls(urls: Mapping[str, Urls]) -> None:
    for each in urls.values():
        logging.getLogger("gqlmcp").info("Serving MCP at %s and GraphQL at %s", each.mcp, each.graphql)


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
        **options: Any,
    ) -> None:
        if settings and options:
            raise TypeError("Give Bridge either settings= or settings as keywords, not both.")
        settings = settings or load_settings(options)
        self.source = source = app if isinstance(app, Source) else load_source(app, settings)
        # The document may have named the service, and the gate must know that calls leave the process.
        self.settings = settings.model_copy(update={"upstream": self.source.base_url or settings.upstream})
        catalog = build_catalog(source.document, source.facts, self.settings, customize, source.document_url)
        self.api = build_api(catalog)
        self._rules, self._auth, self._customize = validation_rules, auth, customize
        self._entered: list[AsyncExitStack] = []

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
            name: make(settings=own, auth=None if own.has_gate else self._auth)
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
            on_start=source.check_routes,
            document_url=source.document_url,
        )

    @cached_property
    def engine(self) -> "Engine":
        from gqlmcp.engine import Engine

        rules = [*self._rules, *(_rule(path, self.settings) for path in self.settings.validation_rule)]
        return Engine(self.api, self.upstream, self.settings, rules)

    @cached_property
    def discovery(self) -> "Discovery":
        from gqlmcp.discovery import Discovery

        return Discovery(self.api, self.settings)

    @cached_property
    def mcp(self) -> "Server":
        from gqlmcp.server.mcp.server import build_mcp
        from gqlmcp.server.middleware.providers import build_provider

        auth = None if self.settings.stdio else build_provider(self.settings, self._auth)
        return build_mcp(self.engine, self.discovery, self.settings, auth)

    async def execute(
        self,
        query: str,
        variables: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        operation_name: str | None = None,
    ) -> Response:
        """Run one document. A bad document or a failed route gives `errors`, not an exception."""
        from gqlmcp.engine import Request
        from gqlmcp.upstream import caller_with

        if not isinstance(query, str) or not isinstance(variables, Mapping | None):
            raise TypeError(
                "execute takes the document as a str, and its variables as a dict of JSON values."
            )
        request = Request(query, variables, operation_name, caller_with(headers or {}))
        return Response((await self.engine.execute(request)).decoded())

    def urls(self, port: int) -> dict[str, Urls]:
        """Where each of `slices` is served, on that port."""
        with_app = self._own_app is not None
        return {name: urls_of(each.settings, port, with_app) for name, each in self.slices.items()}

    def asgi(self) -> "App":
        """The app and all endpoints as one ASGI app, whose lifespan runs the app's."""
        return self._app("", self.source.owns if self._own_app else lambda path: False)

    def mount(self, app: "ASGIApp", prefix: str = "") -> None:
        """Add the endpoints to the bridged app or to another one. They start and stop with its lifespan."""
        from gqlmcp.server.mounting import host_in, host_owns, mount

        host = host_in(app)
        ours = self._app(f"/{prefix.strip('/')}".rstrip("/"), partial(host_owns, host))
        mount(ours, host, self.source.app)

    def run(self, ready: Callable[[dict[str, Urls]], None] = _log_urls) -> None:
        """Serve in this process until SIGTERM or Ctrl+C. `ready` is called once the port takes requests."""
        from gqlmcp.server.mcp.stdio import serve_stdio
        from gqlmcp.server.process import AppServer, bind

        if self.settings.stdio:
            if len(self.slices) > 1:
                raise SettingsError(
                    f"--stdio serves one slice. Pick it with --server: {', '.join(self.slices)}."
                )
            (only,) = self.slices.values()
            return asyncio.run(serve_stdio(only.mcp, only.upstream, only.settings))
        if self.settings.workers > 1 or self.settings.reload:
            raise SettingsError("Bridge.run() is one process. Use `gqlmcp serve` for --workers and --reload.")
        with bind(self.settings) as listener:
            port = listener.getsockname()[1]
            for each in self.slices.values():
                each.settings = each.settings.model_copy(update={"port": port})
            return AppServer(self.asgi(), self.settings, lambda: ready(self.urls(port))).run([listener])

    @property
    def _own_app(self) -> Any:
        return None if self.settings.no_app or self.source.base_url else self.source.app

    def _app(self, prefix: str, owns: Callable[[str], bool]) -> "App":
        from gqlmcp.server.app import App
        from gqlmcp.server.endpoints import Endpoints

        endpoints = [
            Endpoints(each.engine, each.upstream, each.discovery, each.mcp, prefix)
            for each in self.slices.values()
        ]
        remote = self.source.base_url and (self.settings.upstream_proxy or self.source.base_url)
        return App(endpoints, self._own_app, owns, remote)

    async def __aenter__(self) -> Self:
        stack = AsyncExitStack()
        await stack.enter_async_context(self.upstream.running())
        self._entered.append(stack)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._entered.pop().aclose()
