"""An app in a child process, as an ASGI app and a transport. While its lifespan runs, it is kept alive."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from gqlmcp.child.process import Child, failure
from gqlmcp.child.relay import ChildExchange, NoExchange, Relay
from gqlmcp.errors import TargetError
from gqlmcp.upstream.messages import Caller, HttpRequest
from gqlmcp.upstream.transports.base import Exchange, HostedApp, Listener
from gqlmcp.upstream.transports.progress import Message, Receive, Send

logger = logging.getLogger("gqlmcp.child")

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 30.0
"""Seconds before a restart. The pause doubles each time, and is reset once a child has run for 30 s."""
_STUCK_SECONDS = 2
_SIGNAL_SECONDS = 1
"""When the child gets a stop signal, how long to wait and see whether this process gets one too."""
_POLL_SECONDS = 0.05


class ChildApp(HostedApp):
    def __init__(self, child: Child, launch: Callable[[], Child], grace_period: float) -> None:
        """`child` has imported the app. `launch` starts another."""
        self.described: Any = None
        """What the child said of the app after its lifespan changed the routes."""
        self.changed_routes: list[str] = []
        self.exchange = self._exchange
        self._child, self._launch, self._grace_period = child, launch, grace_period
        self._serving = True
        self._stopping = self._signalled = False
        self._routes: dict[str, list[str]] | None = None
        self._lifespan: int | None = None
        self._pong: asyncio.Future[bool] | None = None

    def _current(self) -> Child | None:
        return self._child if self._serving and self._child.alive else None

    def _exchange(self, request: HttpRequest, caller: Caller, listener: Listener) -> Exchange:
        if child := self._current():
            return ChildExchange(child, request, caller, listener)
        return NoExchange(listener)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            return await Relay(scope, receive, send).run(self._current())
        await receive()
        self._stopping = False
        await self._start()
        keeper = asyncio.create_task(self._keep_alive())
        try:
            await send({"type": "lifespan.startup.complete"})
            await receive()
        finally:
            keeper.cancel()
            await asyncio.wait([keeper])
        await self._stop()
        return await send({"type": "lifespan.shutdown.complete"})

    def expect_stop(self) -> None:
        self._stopping = True

    async def answers(self) -> bool:
        if (child := self._current()) is None:
            return False
        # The probes are open to anyone, so all that wait share one ping.
        if self._pong is None or self._pong.done():
            self._pong = _ping(child)
        return await asyncio.shield(self._pong)

    async def _start(self) -> None:
        """Raises TargetError."""
        self._serving = False
        if not self._child.alive:
            await self._child.end(0)
            self._child = self._launch()
            try:
                await asyncio.to_thread(self._child.load)
            except BaseException:
                await self._child.end(0)
                raise
        child, self._signalled = self._child, False
        news: asyncio.Queue[tuple[Any, ...]] = asyncio.Queue()
        self._news, child.on_signal = news, self._on_signal
        number = child.open(lambda verb, arguments: news.put_nowait((verb, *arguments)), "lifespan")
        try:
            verb, *arguments = await self._next("started", "failed", "died")
        except asyncio.CancelledError:
            child.send(number, "cancel")
            raise
        if verb == "failed":
            raise failure(*arguments)
        if verb == "died":
            raise TargetError(f"The app's process ended as it started ({await child.end(_STUCK_SECONDS)}).")
        self._take_routes(*arguments)
        self._lifespan, self._serving, child.exit_seconds = number, True, max(self._grace_period, 1)

    def _on_signal(self) -> None:
        self._signalled = True
        self._news.put_nowait(("signalled",))

    async def _next(self, *verbs: str) -> tuple[Any, ...]:
        """The lifespan's next message of these kinds, or else its last."""
        while (message := await self._news.get())[0] not in verbs:
            if message[0] == "done":
                return ("died",)
        return message

    def _take_routes(self, changed: list[str], described: Any, routes: dict[str, list[str]]) -> None:
        if described is not None:
            self.changed_routes, self.described = changed, described
        elif self._routes is not None and routes != self._routes:
            logger.warning("The app came back with other routes than the schema shows. Restart gqlmcp.")
            return
        self._routes = routes

    async def _stop(self) -> None:
        child, number, self._lifespan = self._child, self._lifespan, None
        if number is None or not child.alive:
            return
        # The lifespan may take its time, but a child whose loop is blocked would never begin to end it.
        if not (await asyncio.wait([_ping(child)], timeout=max(_STUCK_SECONDS, self._grace_period / 3)))[0]:
            logger.warning("The app's event loop is blocked, so its process is killed.")
            await child.end(0)
        elif child.alive:
            child.send(number, "stop")
            await self._next("died")

    async def _keep_alive(self) -> None:
        pause = FIRST_PAUSE
        while True:
            since = time.monotonic()
            if self._signalled or (await self._next("died", "signalled"))[0] == "signalled":
                await self._retire()
            self._lifespan = None
            if self._stopping:
                return
            problem = f"The app's process ended ({await self._child.end(_STUCK_SECONDS)})."
            pause = FIRST_PAUSE if time.monotonic() - since > LONGEST_PAUSE else pause
            while self._lifespan is None:
                logger.error("%s Starting it again in %g s.", problem, pause)
                await asyncio.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)
                problem = await self._restart()
            logger.info("The app is running again.")

    async def _restart(self) -> str:
        """Gives the reason if it fails."""
        try:
            await self._start()
        except (TargetError, OSError) as error:
            await self._child.end(_STUCK_SECONDS)
            return f"{error.__cause__ or ''}{error}"
        return ""

    async def _retire(self) -> None:
        """The child got a stop signal. Unless we did too, it finishes its work and makes way for another."""
        await asyncio.sleep(_SIGNAL_SECONDS)
        if self._stopping:
            await self._next("died")
            return
        self._serving = False
        with suppress(TimeoutError):
            async with asyncio.timeout(self._grace_period):
                while len(self._child.streams) > 1:
                    await asyncio.sleep(_POLL_SECONDS)
        await self._stop()


def _ping(child: Child) -> asyncio.Future[bool]:
    pong: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
    child.open(lambda verb, _: pong.set_result(verb == "done"), "ping")
    return pong
