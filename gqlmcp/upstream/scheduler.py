"""When calls run: their slots, their queue, their deadlines, and the drain at shutdown."""

import asyncio
import logging
import math
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from msgspec import Struct, field

from gqlmcp.settings import Settings
from gqlmcp.upstream.backoff import Backoff, Pausable
from gqlmcp.upstream.budget import ByteAccount, byte_budget

logger = logging.getLogger("gqlmcp.upstream")

_CLOCK_RESOLUTION = 0.001


class Scheduled(Pausable, Protocol):
    account: ByteAccount
    share: "Share"

    def start(self) -> None: ...

    def expire(self, seconds: float, flag: str) -> None: ...


class Share(Struct, eq=False):
    """The calls of one request to one service that hold a slot, and those that wait for one."""

    running: set[Scheduled] = set()
    waiting: OrderedDict[Scheduled, None] = field(default_factory=OrderedDict)
    answered_at: float = -math.inf
    """When one of them last had an answer, by the loop's clock."""


def slots_per_request(size: int) -> int:
    return max(1, size // 4)


class Slots:
    """A request holds at most a quarter of the slots. A freed slot goes to the one that holds fewest.

    A `pooled` app that waits for a connection on its event loop stalls until the pool times out. So there
    all requests share a fifth, by default 12, and only one that holds no slot may take a further one.
    """

    def __init__(self, size: int, max_queue: int, pooled: bool, backoff: Backoff) -> None:
        self._backoff = backoff
        self._free = size
        self._per_request = slots_per_request(size)
        self._reserved = size - size // 5 if pooled else 0
        self._queue_room = self._max_queue = max_queue
        self._entitled: dict[int, OrderedDict[Share, None]] = {}
        """Requests that wait only for a free slot, by how many they hold, the longest waiting first."""

    def enter(self, call: Scheduled) -> bool:
        """Start the call, queue it, or leave it to its credential's pause. False when the queue is full."""
        share = call.share
        if self._backoff.pauses and (pause := self._backoff.pause_for(call)):
            pause.hold(call, self._max_queue)
        elif self._has_room(len(share.running)):
            self._free -= 1
            share.running.add(call)
            call.start()
        elif self._queue_room:
            self._queue_room -= 1
            share.waiting[call] = None
            self._enlist(share)
        else:
            return False
        return True

    def leave(self, call: Scheduled) -> None:
        """Give up the call's slot or its place in the queue, if it has either."""
        share = call.share
        if call not in share.running and call not in share.waiting:
            return
        if share.waiting:
            self._delist(share)
        if call in share.running:
            share.running.remove(call)
            self._free += 1
        else:
            del share.waiting[call]
            self._queue_room += 1
        if share.waiting:
            self._enlist(share)
        while self._entitled and self._has_room(min(self._entitled)):
            self._start_next()

    def _has_room(self, held: int) -> bool:
        return held < self._per_request and self._free > (self._reserved if held else 0)

    def _start_next(self) -> None:
        share = next(iter(self._entitled[min(self._entitled)]))
        self._delist(share)
        call, _ = share.waiting.popitem(last=False)
        self._queue_room += 1
        self.enter(call)
        if share.waiting:
            self._enlist(share)

    def _enlist(self, share: Share) -> None:
        if len(share.running) < self._per_request:
            self._entitled.setdefault(len(share.running), OrderedDict())[share] = None

    def _delist(self, share: Share) -> None:
        peers = self._entitled.get(len(share.running))
        if peers is not None:
            peers.pop(share, None)
            if not peers:
                del self._entitled[len(share.running)]


_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[Hashable, Slots]] = WeakKeyDictionary()
"""The limit is the process's: slices of an app share their slots, unless one has limits of its own.

Each named service has its own.
"""
_backoffs: WeakKeyDictionary[asyncio.AbstractEventLoop, Backoff] = WeakKeyDictionary()


class Scheduler:
    """For the calls to one upstream on one event loop."""

    def __init__(
        self, loop: asyncio.AbstractEventLoop, settings: Settings, service: str, pooled: bool
    ) -> None:
        limits = (settings.max_concurrency, settings.max_queue, pooled)
        self.loop = loop
        self.backoff = _backoffs.setdefault(loop, Backoff())
        self.slots = _slots.setdefault(loop, {}).setdefault((service, limits), Slots(*limits, self.backoff))
        self.budget = byte_budget(settings)
        self.tasks: set[asyncio.Future[Any]] = set()
        """What the drain waits for."""
        self.deadlines: OrderedDict[Scheduled, float] = OrderedDict()
        """Unanswered calls. All get the same time, so they are in order and one timer serves them all."""
        self._settings = settings
        self._timer: asyncio.TimerHandle | None = None
        self._grace_end = math.inf

    def submit(self, call: Scheduled) -> None:
        """Count the call as unanswered, and give it its deadline."""
        call.account.unanswered[call] = None
        self.deadlines[call] = deadline = self.loop.time() + self._settings.request_timeout
        if self._timer is None:
            self._timer = self.loop.call_at(min(deadline, self._grace_end), self._expire_due)

    def keep(self, task: "asyncio.Future[Any]") -> None:
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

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
            if busy:
                await asyncio.wait(busy, timeout=1)
        self._grace_end = math.inf

    def _busy(self) -> "set[asyncio.Future[Any]]":
        """A call that waits has no task."""
        calls = (call for call in self.deadlines if asyncio.isfuture(call))
        return {
            task for task in (*self.tasks, *calls) if not task.done() and task is not asyncio.current_task()
        }
