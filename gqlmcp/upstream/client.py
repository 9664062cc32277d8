"""The layer's face: an upstream, and a session on it for each request."""

import asyncio
import base64
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

import anyio

from gqlmcp import telemetry
from gqlmcp.catalog.facts import OperationKey
from gqlmcp.catalog.model import Arguments, Catalog, Operation
from gqlmcp.catalog.router import Router
from gqlmcp.errors import CallError, TargetError
from gqlmcp.settings import Settings
from gqlmcp.upstream.call import Call
from gqlmcp.upstream.messages import Caller, Headers, Reply
from gqlmcp.upstream.request import headers
from gqlmcp.upstream.request.builder import RequestBuilder
from gqlmcp.upstream.response.redirects import Redirects
from gqlmcp.upstream.runtime import Runtime
from gqlmcp.upstream.slots import Share
from gqlmcp.upstream.transports.asgi import ASGIApp, AsgiTransport
from gqlmcp.upstream.transports.base import Transport
from gqlmcp.upstream.transports.lifespan import lifespan_of


class Upstream:
    """Calls the service at `base_url` if there is one, else `app` in this process.

    `base_paths` replace the path of `base_url` for some operations. `on_start` is called once the app runs.
    """

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        app: ASGIApp | None = None,
        base_url: str | None = None,
        base_paths: Mapping[OperationKey, str] | None = None,
        on_start: Callable[[], None] = lambda: None,
    ) -> None:
        self.catalog = catalog
        self.settings = settings
        self.state: Mapping[str, Any] | None = None
        """The app's lifespan state, inside `running`."""
        self.passthrough = headers.forwardable(catalog.passthrough)
        self.fixed_headers = headers.encoded(_url_credentials(base_url) | settings.fixed_headers)
        self._app = app
        self._base_url = base_url
        self.base_path = None if base_url is None else urlsplit(base_url).path.rstrip("/")
        """None for an app in this process."""
        self._base_paths = base_paths or {}
        self._on_start = on_start
        self._builders: dict[Operation, RequestBuilder] = {}
        self._runtimes: dict[asyncio.AbstractEventLoop, Runtime] = {}

    def session(self, caller: Caller) -> "Session":
        return Session(self, caller)

    def keep(self, task: "asyncio.Future[Any]") -> None:
        """Make the drain wait for this task too."""
        self.runtime().keep(task)

    def start_grace_period(self) -> None:
        """Shutdown has begun. Calls that outlast the period get their error, and the drain ends with it."""
        self.runtime().start_grace_period()

    @asynccontextmanager
    async def running(
        self, lifespan: bool = True, state: Mapping[str, Any] | None = None
    ) -> AsyncIterator[Mapping[str, Any]]:
        """Start the app and yield its lifespan state; or take `state` from a host that started it.

        On exit, calls and tasks get the grace period to finish before the app stops.
        """
        runtime = self.runtime()
        async with AsyncExitStack() as stack:
            if lifespan and self._app is not None and self._base_url is None:
                state = await stack.enter_async_context(lifespan_of(self._app))
            if state is not None:
                self.state = state
                self._on_start()
            runtime.users += 1
            try:
                yield {} if state is None else state
            finally:
                runtime.users -= 1
                if not runtime.users:
                    with anyio.CancelScope(shield=True):
                        await runtime.drain()
                        await runtime.transport.close()
                    self.state = None

    def runtime(self) -> Runtime:
        loop = asyncio.get_running_loop()
        runtime = self._runtimes.get(loop)
        if runtime is None:
            for old in [old for old in list(self._runtimes) if old.is_closed()]:
                self._runtimes.pop(old, None)
            runtime = self._runtimes[loop] = Runtime(loop, self._transport(), self.settings)
        return runtime

    def _transport(self) -> Transport:
        if self._base_url is None:
            if self._app is None:
                raise TargetError(
                    "The document names no server to call. Give its URL with --upstream, "
                    "or complete the document's own with --server-variable."
                )
            return AsgiTransport(self._app, lambda: self.state)
        # aiohttp takes a quarter of a second to import.
        from gqlmcp.upstream.transports.remote import RemoteTransport

        return RemoteTransport(self._base_url, self.settings)

    def builder(self, operation: Operation) -> RequestBuilder:
        builder = self._builders.get(operation)
        if builder is None:
            base_path = self._base_paths.get((operation.method, operation.path))
            builder = RequestBuilder(
                operation, self.catalog.objects, self._router, self._app is not None, base_path
            )
            self._builders[operation] = builder
        return builder

    @cached_property
    def _router(self) -> Router:
        return Router(self.catalog.router)

    @cached_property
    def redirects(self) -> Redirects:
        return Redirects(self.catalog.operations, self._router, self._base_paths)


class Session:
    """The calls of one request. They carry its headers and share its quarter of the slots."""

    __slots__ = ("_forwarded", "_runtime", "_traced", "caller", "share", "upstream")

    def __init__(self, upstream: Upstream, caller: Caller) -> None:
        self.upstream = upstream
        self.caller = caller
        self.share = Share()
        self._forwarded: Headers | None = None
        self._runtime: Runtime | None = None
        self._traced = telemetry.enabled()

    @property
    def credentials(self) -> Headers:
        return (self._forwarded or []) + self.upstream.fixed_headers

    def call(self, operation: Operation, arguments: Arguments) -> "asyncio.Future[Reply]":
        """Start a call. This or the future raises CallError. Cancelling never stops a write that started."""
        upstream = self.upstream
        trace = (
            telemetry.RouteTrace(operation.method, operation.path, operation.field) if self._traced else None
        )
        try:
            if self._forwarded is None:
                self._forwarded = headers.forwarded(self.caller, upstream.passthrough)
            request = upstream.builder(operation).build(arguments, self._forwarded, upstream.fixed_headers)
        except CallError as error:
            if trace is not None:
                trace.end(None, str(error.code))
            raise
        self._runtime = self._runtime or upstream.runtime()
        return Call(self, self._runtime, operation, request, trace)


def _url_credentials(base_url: str | None) -> dict[str, str]:
    url = urlsplit(base_url or "")
    if url.username is None:
        return {}
    pair = unquote_to_bytes(f"{url.username}:{url.password or ''}")
    return {"authorization": f"Basic {base64.b64encode(pair).decode()}"}
