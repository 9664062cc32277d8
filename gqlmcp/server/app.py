"""One ASGI app for the whole port: our endpoints by their exact paths, and the user's app for the rest."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, asynccontextmanager
from traceback import format_exception
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send

from gqlmcp.errors import SettingsError, UsageError
from gqlmcp.server.asgi import PathRouter, Refused
from gqlmcp.server.endpoints import Endpoints, ServedPath
from gqlmcp.server.hangups import on_hangup
from gqlmcp.server.health import LIVE_PATH, READY_PATH, ReadinessProbe
from gqlmcp.server.logs import logged
from gqlmcp.server.signals import also_on_stop
from gqlmcp.telemetry import exporting


class App(PathRouter):
    def __init__(
        self,
        slices: Callable[[], Sequence[Endpoints]],
        started: Callable[[bool], AbstractAsyncContextManager[None]],
        app: ASGIApp | None,
        owns: Callable[[str], bool],
        remote: Callable[[], str | None],
        reload: Callable[[], None],
    ) -> None:
        """`slices` may fail until the app has `started`, since its lifespan may add routes."""
        self._current_slices, self._started, self._owns = slices, started, owns
        self._slices: Sequence[Endpoints] = ()
        self.ready = ReadinessProbe(remote)
        self.endpoints: dict[str, ASGIApp] = {}
        self.failure: UsageError | None = None
        """Why the lifespan did not start, for a supervisor that sees only its messages."""
        self.takes_hangups = False
        """SIGHUP reloads. Under another server, that signal is not ours."""
        self._reload = reload
        self.on_stop = self.end_subscriptions
        """What a stop signal starts under another server, which may go on serving for a while."""
        own = logged(app) if app else _not_found
        super().__init__({}, {"http": own, "websocket": own, "lifespan": self._lifespan})

    def lay_out(self) -> None:
        """Give each endpoint its path. Raises SettingsError if one is taken."""
        if (slices := self._current_slices()) != self._slices:
            self.endpoints = _by_path(
                [endpoint for each in slices for endpoint in each.endpoints], self._owns
            )
            self._slices, self.ready.hosted = slices, slices[0].upstream.hosted
            super().__init__(
                {LIVE_PATH: self.ready.live, READY_PATH: self.ready, **self.endpoints}, self._others
            )

    @asynccontextmanager
    async def running(self, host_state: Mapping[str, Any] | None = None) -> AsyncIterator[Mapping[str, Any]]:
        """Yields the app's lifespan state. `host_state` is given when the app has run its lifespan itself."""
        async with AsyncExitStack() as stack:
            after_drain = stack.enter_context(ExitStack())
            await stack.enter_async_context(self._started(host_state is None))
            self.lay_out()
            if self.takes_hangups:
                stack.enter_context(on_hangup(self._reload))
            state = None
            for each in self._slices:
                running = each.upstream.running(lifespan=host_state is None, state=host_state)
                state = await stack.enter_async_context(running)
            # After the app's lifespan has started, since that may set up an OpenTelemetry SDK of its own.
            after_drain.enter_context(exporting())
            for each in self._slices:
                await stack.enter_async_context(each.mcp.running())
            self.ready.started = True
            stack.callback(setattr, self.ready, "started", False)
            stack.callback(self.start_grace_period)
            yield state or {}

    def start_grace_period(self) -> None:
        """Requests, calls and tasks of all slices share one period, which runs from the first call."""
        for each in self._slices:
            each.upstream.start_grace_period()
        self.end_subscriptions()

    def end_subscriptions(self) -> None:
        for each in self._slices:
            each.mcp.end_subscriptions()

    async def _lifespan(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()
        phase = "startup"
        try:
            async with self.running() as state:
                scope.get("state", {}).update(state)
                with also_on_stop(self.on_stop):
                    await send({"type": "lifespan.startup.complete"})
                    await receive()
                phase = "shutdown"
        except Exception as error:
            self.failure = error if isinstance(error, UsageError) else None
            # A server takes a mere exception to mean that there is no lifespan, and serves all the same.
            await send({"type": f"lifespan.{phase}.failed", "message": "".join(format_exception(error))})
            raise
        await send({"type": "lifespan.shutdown.complete"})


def _by_path(endpoints: list[ServedPath], owns: Callable[[str], bool]) -> dict[str, ASGIApp]:
    apps: dict[str, ASGIApp] = {}
    for endpoint in endpoints:
        if endpoint.path in apps:
            raise SettingsError(f"Two endpoints are set to {endpoint.path}. {endpoint.fix}")
        if owns(endpoint.path):
            raise SettingsError(f"The app already has a route at {endpoint.path}. {endpoint.fix}")
        apps[endpoint.path] = endpoint.app
    return apps


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        await Refused(404, "Nothing is served at this path.").answer(scope, send)
    else:
        await send({"type": "websocket.close"})
