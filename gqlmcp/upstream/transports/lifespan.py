"""The ASGI lifespan protocol, run once for an app however many bridges share it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio

from gqlmcp.errors import TargetError
from gqlmcp.upstream.transports.progress import ASGIApp, Message

logger = logging.getLogger("gqlmcp.upstream")

_running: dict[tuple[int, asyncio.AbstractEventLoop], _Lifespan] = {}


@asynccontextmanager
async def lifespan_of(app: ASGIApp) -> AsyncIterator[dict[str, Any]]:
    """Yields the lifespan's state. The first to enter starts the app, and the last to leave stops it."""
    key = (id(app), asyncio.get_running_loop())
    if key not in _running:
        _running[key] = _Lifespan(app)
    lifespan = _running[key]
    lifespan.users += 1
    try:
        await lifespan.started()
        yield lifespan.state
    finally:
        lifespan.users -= 1
        if not lifespan.users:
            del _running[key]
            with anyio.CancelScope(shield=True):
                await lifespan.stop()


class _Lifespan:
    def __init__(self, app: ASGIApp) -> None:
        self.users = 0
        self.state: dict[str, Any] = {}
        self._events: asyncio.Queue[Message] = asyncio.Queue()
        self._events.put_nowait({"type": "lifespan.startup"})
        self._up = asyncio.Event()
        self._down = asyncio.Event()
        self._start_failed = False
        self._failure: str | None = None
        self._error: BaseException | None = None
        self._task = asyncio.create_task(self._run(app))

    async def _run(self, app: ASGIApp) -> None:
        scope = {"type": "lifespan", "asgi": {"version": "3.0", "spec_version": "2.0"}, "state": self.state}
        try:
            await app(scope, self._events.get, self._send)
        except (Exception, SystemExit) as error:
            if self._up.is_set() or self._events.empty():
                self._error = error
            else:
                # By the protocol, an app that raises at the sight of the scope has no lifespan.
                logger.info("The app does not take part in the lifespan protocol (%r).", error)
        finally:
            self._up.set()
            self._down.set()

    async def _send(self, message: Message) -> None:
        if message["type"].endswith(".failed"):
            self._failure = message.get("message", "")
        (self._up if message["type"].startswith("lifespan.startup") else self._down).set()

    async def started(self) -> None:
        # An app may enter its own bridge from its lifespan, and must not wait for itself.
        if asyncio.current_task() is self._task:
            return
        await self._up.wait()
        if problem := self._problem():
            self._start_failed = True
            if isinstance(self._error, TargetError):
                raise self._error
            raise TargetError(
                f"The app failed to start: {problem}. Fix its lifespan, or start what it depends on."
            ) from self._error

    async def stop(self) -> None:
        if not self._up.is_set() or self._start_failed:
            self._task.cancel()
            await asyncio.wait([self._task])
            return
        self._events.put_nowait({"type": "lifespan.shutdown"})
        await self._down.wait()
        if problem := self._problem():
            logger.error("The app failed to shut down: %s", problem, exc_info=self._error)

    def _problem(self) -> str | None:
        if self._error is not None:
            return f"{type(self._error).__name__}: {self._error}"
        if self._failure is not None:
            return self._failure.strip().rpartition("\n")[2] or "it gave no reason"
        return None
