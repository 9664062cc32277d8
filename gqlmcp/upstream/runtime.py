"""What an upstream holds on one event loop: slots, deadlines, tasks and connections."""

import asyncio
import logging
import math
from collections import OrderedDict
from typing import Any, Protocol

from gqlmcp.settings import Settings
from gqlmcp.upstream.slots import slots_on
from gqlmcp.upstream.transports.base import Transport

logger = logging.getLogger("gqlmcp.upstream")

_CLOCK_RESOLUTION = 0.001


class Expiring(Protocol):
    def expire(self, seconds: float, flag: str) -> None: ...


class Runtime:
    def __init__(self, loop: asyncio.AbstractEventLoop, transport: Transport, settings: Settings) -> None:
        self.loop = loop
        self.transport = transport
        self.slots = slots_on(loop, settings.max_concurrency, settings.max_queue)
        self.tasks: set[asyncio.Future[Any]] = set()
        self.deadlines: OrderedDict[Expiring, float] = OrderedDict()
        """Unanswered calls. All get the same time, so they are in order and one timer serves them all."""
        self.users = 0
        self._settings = settings
        self._timer: asyncio.TimerHandle | None = None
        self._grace_end = math.inf

    def keep(self, task: "asyncio.Future[Any]") -> None:
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    def watch(self, call: Expiring) -> None:
        self.deadlines[call] = deadline = self.loop.time() + self._settings.request_timeout
        if self._timer is None:
            self._timer = self.loop.call_at(min(deadline, self._grace_end), self._expire_due)

    def start_grace_period(self) -> None:
        if self._grace_end == math.inf:
            self._grace_end = self.loop.time() + self._settings.grace_period
            self._expire_due()

    def _expire_due(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        now, due = self.loop.time() + _CLOCK_RESOLUTION, []
        for call, deadline in self.deadlines.items():
            if (end := min(deadline, self._grace_end)) > now:
                self._timer = self.loop.call_at(end, self._expire_due)
                break
            due.append((call, deadline))
        # Last first: the slot of an early call must not start a later one whose time is up too.
        for call, deadline in reversed(due):
            if deadline <= now:
                call.expire(self._settings.request_timeout, "--request-timeout")
            else:
                call.expire(self._settings.grace_period, "--grace-period, at shutdown")

    async def drain(self) -> None:
        """Wait for calls and their background tasks, then cancel what the grace period did not see end."""
        self.start_grace_period()
        while (busy := self._busy()) and (left := self._grace_end - self.loop.time()) > 0:
            await asyncio.wait(busy, timeout=left)
        if busy:
            logger.warning("Cancelling %d calls and tasks that outlasted --grace-period.", len(busy))
            self._expire_due()
            for task in (busy := self._busy()):
                task.cancel()
            await asyncio.wait(busy, timeout=1)
        self._grace_end = math.inf

    def _busy(self) -> "set[asyncio.Future[Any]]":
        return {task for task in self.tasks if not task.done() and task is not asyncio.current_task()}
