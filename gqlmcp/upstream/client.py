"""The app or service that a bridge calls, and a session on it for each request."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any
from urllib.parse import urlsplit

import anyio

from gqlmcp import telemetry
from gqlmcp.catalog.facts import OperationKey
from gqlmcp.catalog.model import Arguments, Catalog, Operation
from gqlmcp.catalog.router import Router
from gqlmcp.credentials import Credentials
from gqlmcp.errors import CallError, TargetError
from gqlmcp.settings import Settings
from gqlmcp.upstream.budget import ByteAccount
from gqlmcp.upstream.call import Call
from gqlmcp.upstream.messages import Caller, HttpRequest
from gqlmcp.upstream.request.builder import RequestBuilder
from gqlmcp.upstream.response.redirects import Redirects
from gqlmcp.upstream.scheduler import Scheduler, Share, slots_per_request
from gqlmcp.upstream.service import Service
from gqlmcp.upstream.transports.authorized import authorized
from gqlmcp.upstream.transports.base import HostedApp, Transport
from gqlmcp.upstream.transports.lifespan import lifespan_of
from gqlmcp.upstream.transports.local import AsgiTransport
from gqlmcp.upstream.transports.progress import ASGIApp


@dataclass(slots=True)
class _LoopState:
    """An event loop's scheduler and transports. They outlast a reload, so one drain covers every call."""

    scheduler: Scheduler
    transports: dict[str | None, Transport] = field(default_factory=dict)
    """By base URL, which a new document may change."""
    users: int = 0


class Upstream:
    """Calls the service at `base_url` if there is one, else `app`.

    `base_paths` replace the path of `base_url` for some operations.
    `document_url` is given for the credentials that it may hold.
    `pooled` says that the app has a small pool of connections.
    `name` is that of one of several services. `earlier` made its calls before a reload.
    """

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        app: ASGIApp | None = None,
        base_url: str | None = None,
        base_paths: Mapping[OperationKey, str] | None = None,
        document_url: str | None = None,
        pooled: bool = False,
        name: str = "",
        earlier: "Upstream | None" = None,
    ) -> None:
        self.catalog = catalog
        self.settings = settings
        self.credentials = Credentials(settings, base_url, document_url)
        self.builder = cache(self._new_builder)
        self.services: dict[asyncio.AbstractEventLoop, Service] = {}
        self._is_app = app is not None
        self._app = app if base_url is None else None
        self.hosted = self._app if isinstance(self._app, HostedApp) else None
        self._in_process = AsgiTransport(self._app) if self._app is not None and not self.hosted else None
        self._base_url = base_url
        self._base_paths = base_paths or {}
        self._pooled = pooled
        self._name = name
        self._loop_states: dict[asyncio.AbstractEventLoop, _LoopState] = (
            {} if earlier is None else earlier._loop_states
        )
        if earlier is not None:
            self._in_process = earlier._in_process

    @property
    def lends_credential(self) -> bool:
        return self.credentials.lent

    def session(self, caller: Caller) -> "Session":
        return Session(self, caller)

    def keep(self, task: "asyncio.Future[Any]") -> None:
        """Make the drain wait for this task too."""
        self.service().scheduler.keep(task)

    def start_grace_period(self) -> None:
        """Shutdown has begun. Calls that outlast the period get their error, and the drain ends with it."""
        self.service().scheduler.start_grace_period()
        if self.hosted:
            self.hosted.expect_stop()

    @asynccontextmanager
    async def running(
        self, lifespan: bool = True, state: Mapping[str, Any] | None = None
    ) -> AsyncIterator[Mapping[str, Any]]:
        """Start the app and yield its lifespan state; or take `state` from a host that started it.

        On exit, calls and tasks get the grace period to finish before the app stops.
        """
        shared, local = self._loop_states[self.service().scheduler.loop], self._in_process
        async with AsyncExitStack() as stack:
            if lifespan and self._app is not None:
                state = await stack.enter_async_context(lifespan_of(self._app))
            if state is not None and local is not None:
                local.state = state
            shared.users += 1
            try:
                yield {} if state is None else state
            finally:
                shared.users -= 1
                if not shared.users:
                    with anyio.CancelScope(shield=True):
                        await shared.scheduler.drain()
                        for transport in list(shared.transports.values()):
                            await transport.close()
                    if local is not None:
                        local.state = None

    def service(self) -> Service:
        """The one for the running event loop."""
        loop = asyncio.get_running_loop()
        if loop not in self.services:
            for old in [old for old in (*self.services, *self._loop_states) if old.is_closed()]:
                self.services.pop(old, None)
                self._loop_states.pop(old, None)
            if (shared := self._loop_states.get(loop)) is None:
                scheduler = Scheduler(loop, self.settings, self._name, self._pooled)
                shared = self._loop_states[loop] = _LoopState(scheduler)
            if self._base_url not in shared.transports:
                shared.transports[self._base_url] = self._in_process or self.hosted or self._remote()
            self.services[loop] = Service(
                self.catalog,
                self.settings,
                self.credentials,
                shared.scheduler,
                authorized(shared.transports[self._base_url], self.credentials),
                cache(lambda: Redirects(self.catalog.operations, self._router, self._base_paths)),
                None if self._base_url is None else urlsplit(self._base_url).path.rstrip("/"),
                str(self._base_url or id(self._app)),
            )
        return self.services[loop]

    def _remote(self) -> Transport:
        if self._base_url is None:
            raise TargetError(
                "The document names no server to call. Give its URL with --upstream, "
                "or complete the document's own with --server-variable."
            )
        # aiohttp takes a quarter of a second to import.
        from gqlmcp.upstream.transports.remote import RemoteTransport

        return RemoteTransport(self._base_url, self.settings)

    def _new_builder(self, operation: Operation) -> RequestBuilder:
        base_path = self._base_paths.get((operation.method, operation.path))
        return RequestBuilder(operation, self.catalog, self._router, self._is_app, base_path)

    @cached_property
    def _router(self) -> Router:
        return Router(self.catalog.router)


class Session:
    """The calls of one request. They carry its headers and share its quarter of the slots."""

    __slots__ = ("_share", "_traced", "account", "caller", "upstream")

    def __init__(self, upstream: Upstream, caller: Caller) -> None:
        self.upstream = upstream
        self.caller = caller
        self.account = ByteAccount()
        self._share = Share()
        self._traced = telemetry.enabled()

    def close(self) -> None:
        """Give back the request's bytes, whatever still refers to its replies."""
        if self.account.held:
            self.upstream.service().scheduler.budget.add(self.account, -self.account.held)
        self.account.closed = True

    def width(self, operation: Operation) -> int:
        """How many calls of that operation the request may have in flight."""
        return slots_per_request(self.upstream.settings.max_concurrency)

    def preview(self, operation: Operation, arguments: Arguments) -> HttpRequest:
        """The request that `call` would send, without the operator's credentials. Raises CallError."""
        return self.upstream.builder(operation).build(arguments, self.caller)

    def call(self, operation: Operation, arguments: Arguments) -> Call:
        """Start a call, or queue it. This or the future raises CallError."""
        trace = (
            telemetry.RouteTrace(operation.method, operation.path, operation.field) if self._traced else None
        )
        try:
            request = self.preview(operation, arguments)
        except CallError as error:
            if trace is not None:
                trace.end(None, str(error.code))
            raise
        service = self.upstream.services.get(asyncio.get_running_loop()) or self.upstream.service()
        return Call(service, self.account, self._share, self.caller, operation, request, trace)
