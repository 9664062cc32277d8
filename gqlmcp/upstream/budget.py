"""One budget for the bytes that a process holds for its callers: requests, routes' replies and responses.

Requests that each hold some bytes and wait for more would wait for ever. So one at a time may overdraw the
budget, and the process holds at most the budget and that request.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import suppress
from weakref import WeakKeyDictionary

from msgspec import Struct

from gqlmcp.settings import Settings

SMALL = 256 * 1024
"""A body of up to this many bytes is not counted, and so never waits."""
_REMEMBERED_SIZES = 1000

MayOverdraw = Callable[[], bool]


class ByteAccount(Struct, eq=False):
    """The bytes of one request."""

    held: int = 0
    closed: bool = False
    """The request is over, and counts no more."""
    unanswered: dict[object, None] = {}
    """Its calls, the oldest first."""


class ByteBudget:
    """For one event loop."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self.sending = 0
        """The part of `used` that is responses. Their readers take them, or are dropped."""
        self.overdrawn: ByteAccount | None = None
        self.waiting: dict[Claim, tuple[int, MayOverdraw, Callable[[], None]]] = {}
        self.sizes: OrderedDict[Hashable, int] = OrderedDict()
        """The last size of each kind of reply that was large, so that the next can wait before it is made."""
        self._waking = False

    def remember(self, kind: Hashable, size: int) -> None:
        self.sizes.pop(kind, None)
        if size > SMALL:
            self.sizes[kind] = size
            if len(self.sizes) > _REMEMBERED_SIZES:
                self.sizes.popitem(last=False)

    def admits(self, account: ByteAccount, more: int, may_overdraw: MayOverdraw, in_turn: bool) -> bool:
        """What fits goes ahead of those that wait. The right to overdraw goes to them in turn."""
        overdrawn = self.overdrawn
        if self.used + more - (overdrawn.held if overdrawn and overdrawn is not account else 0) <= self.limit:
            return True
        is_free = overdrawn is None and in_turn and self.sending <= self.limit
        if (overdrawn is account or is_free) and may_overdraw():
            self.overdrawn = account
            return True
        return False

    def add(self, account: ByteAccount, size: int) -> None:
        if account.closed:
            return
        account.held += size
        self.used += size
        if size < 0:
            if self.overdrawn and (self.used <= self.limit or not self.overdrawn.held):
                self.overdrawn = None
            self.wake_soon()

    def wake_soon(self) -> None:
        """Not at once: a request that has just ended claims its response first."""
        if self.waiting and not self._waking:
            self._waking = True
            asyncio.get_running_loop().call_soon(self._wake)

    def _wake(self) -> None:
        self._waking = False
        for claim, (size, may_overdraw, resume) in list(self.waiting.items()):
            if claim in self.waiting and self.admits(claim.account, size - claim.size, may_overdraw, True):
                del self.waiting[claim]
                claim.set(max(size, claim.size))
                resume()


class Claim:
    """The bytes of one body. They go back when it is released, or when nothing refers to it any more."""

    __slots__ = ("_loop", "account", "budget", "size")

    def __init__(self, budget: ByteBudget, account: ByteAccount) -> None:
        self.budget = budget
        self.account = account
        self.size = 0
        self._loop = asyncio.get_running_loop()

    def set(self, size: int) -> None:
        """Hold just that many bytes, whether or not there is room."""
        change, self.size = size - self.size, size
        self.budget.add(self.account, change)

    def release(self) -> None:
        self.budget.waiting.pop(self, None)
        self.set(0)

    def grow(self, size: int, may_overdraw: MayOverdraw) -> bool:
        """Hold at least that many bytes, if there is room."""
        budget = self.budget
        if size > self.size:
            if not budget.admits(self.account, size - self.size, may_overdraw, not budget.waiting):
                return False
            self.set(size)
        return True

    def wait(self, size: int, may_overdraw: MayOverdraw, resume: Callable[[], None]) -> None:
        """Call `resume` once it holds that many."""
        self.budget.waiting[self] = size, may_overdraw, resume
        self.budget.wake_soon()

    async def grown(self, size: int, may_overdraw: MayOverdraw, seconds: float) -> bool:
        """False if no room came in that time."""
        if self.grow(size, may_overdraw):
            return True
        room = asyncio.Event()
        self.wait(size, may_overdraw, room.set)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await room.wait()
        finally:
            self.budget.waiting.pop(self, None)
        return room.is_set()

    def __del__(self) -> None:
        # The cycle collector may run this in any thread, and in the middle of any method above.
        if self.size and not self.account.closed:
            with suppress(RuntimeError):  # the loop is closed
                self._loop.call_soon_threadsafe(self.budget.add, self.account, -self.size)


_budgets: WeakKeyDictionary[asyncio.AbstractEventLoop, dict[int, ByteBudget]] = WeakKeyDictionary()


def byte_budget(settings: Settings) -> ByteBudget:
    """The running loop's, which all bridges with the same limit share."""
    limit = settings.max_bytes_in_flight
    return _budgets.setdefault(asyncio.get_running_loop(), {}).setdefault(limit, ByteBudget(limit))


def no_room(settings: Settings) -> str:
    return (
        f"the server holds as many bytes for its callers as it may ({settings.max_bytes_in_flight:,}, "
        "--max-bytes-in-flight), and no room came in time. Try again shortly, or with less data."
    )
