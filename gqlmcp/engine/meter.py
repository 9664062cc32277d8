"""The two bounds on one request: its work, and the bytes of its response."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from gqlmcp.engine.refusal import limit_message
from gqlmcp.errors import CallError, Code
from gqlmcp.settings import Settings
from gqlmcp.upstream.budget import SMALL, ByteAccount, Claim, byte_budget, no_room

T = TypeVar("T")

CHUNK = 1000
"""The values that one loop handles before the meter is asked again."""
JSON_BYTES_PER_UNIT = 64
"""Decoding or encoding this much JSON costs one unit of work."""
_UNITS_PER_TURN = 3000
_LEAST_CHARGE = 10
_BYTES_PER_EARNED_UNIT = 2

# One thread, so that long jobs queue behind each other and leave the event loop its share of the interpreter.
_WORKER = ThreadPoolExecutor(1, thread_name_prefix="gqlmcp")


class Meter:
    """Work is counted in values looked at. Every loop over rows is charged, and then lets others run.

    Aliases, conditions and links multiply work, so it is held to what the size of the replies accounts for.
    """

    __slots__ = (
        "_account",
        "_checkpoint",
        "_claim",
        "_held",
        "_left",
        "_settings",
        "_turn",
        "_writes",
        "room",
    )

    def __init__(self, settings: Settings, account: ByteAccount, writes: bool) -> None:
        self.room = settings.max_output_bytes
        """Bytes of output that are left."""
        self._settings = settings
        self._left = settings.max_work
        self._held = 0
        self._checkpoint = self._left - _UNITS_PER_TURN
        self._turn: asyncio.Lock | None = None
        self._account, self._writes = account, writes
        self._claim: Claim | None = None

    def spend(self, size: int) -> None:
        """Take room for output, or with a negative size give it back. It counts against the byte budget."""
        if size > self.room:
            raise self.too_large()
        self.room -= size
        if (written := self._settings.max_output_bytes - self.room) > SMALL or self._claim:
            self._claim = self._claim or Claim(byte_budget(self._settings), self._account)
            self._claim.set(written)

    def hold(self, size: int) -> None:
        """Count the memory of a link's answer that is kept, decoded, until the directives are done."""
        self._held += size
        if self._held > (limit := self._settings.max_bytes_in_flight):
            what = "The linked answers that the directives read take too much memory"
            advice = "Follow the link from fewer rows, or select it and summarise inside each answer."
            raise CallError(Code.LIMIT_EXCEEDED, limit_message(what, "max_bytes_in_flight", limit, advice))

    async def work(self, units: int, earned_bytes: int = 0) -> None:
        """Call it before the work. `earned_bytes` is the size of a reply that is about to be decoded."""
        earned = earned_bytes // _BYTES_PER_EARNED_UNIT
        self._left += earned - units - _LEAST_CHARGE
        self._checkpoint += earned
        if self._left < 0:
            advice = "Use fewer conditions and aliases (`in:` takes many values), or the route's own filter."
            what = "Too much work for the size of the data"
            raise CallError(
                Code.LIMIT_EXCEEDED, limit_message(what, "max_work", self._settings.max_work, advice)
            )
        if self._left < self._checkpoint:
            # The request's tasks queue here, so that the event loop runs only one of them in each pass.
            self._turn = self._turn or asyncio.Lock()
            async with self._turn:
                await asyncio.sleep(0)
                if self._claim and not self._writes:
                    await self._wait_for_room(self._claim)
            self._checkpoint = self._left - _UNITS_PER_TURN

    async def _wait_for_room(self, claim: Claim) -> None:
        if not await claim.grown(claim.size + 1, lambda: True, self._settings.request_timeout):
            raise CallError(Code.LIMIT_EXCEEDED, f"The result was not finished: {no_room(self._settings)}")

    async def map(
        self, function: Callable[[list[Any]], list[T]], values: list[Any], cost: int = 1
    ) -> list[T]:
        """Apply a function of lists to a list of any length."""
        results: list[T] = []
        for _, chunk in chunks(values):
            await self.work(cost * len(chunk))
            results += function(chunk)
        return results

    async def each(self, function: Callable[[Any], T], values: list[Any], cost: int = 1) -> list[T]:
        return await self.map(lambda chunk: list(map(function, chunk)), values, cost)

    def too_large(self) -> CallError:
        advice = "Select fewer fields or rows: use the route's paging, @where or @slice."
        limit = self._settings.max_output_bytes
        return CallError(
            Code.LIMIT_EXCEEDED, limit_message("The result is too large", "max_output_bytes", limit, advice)
        )


def chunks(values: list[T]) -> Iterator[tuple[Sequence[int], list[T]]]:
    """The list in parts, each with its indexes."""
    for start in range(0, len(values), CHUNK):
        yield range(start, min(start + CHUNK, len(values))), values[start : start + CHUNK]


async def off_loop(job: Callable[[], T]) -> T:
    """For long work that cannot be done a chunk at a time."""
    return await asyncio.get_running_loop().run_in_executor(_WORKER, job)
