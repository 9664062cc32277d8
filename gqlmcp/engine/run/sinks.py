"""What one step keeps of a paged list's rows, and how many of them it needs."""

from typing import TYPE_CHECKING, Any

from gqlmcp.engine.meter import CHUNK
from gqlmcp.engine.paging import Progress
from gqlmcp.engine.plan.steps import FieldStep
from gqlmcp.engine.shaping.directives import Shaped, Shaper
from gqlmcp.errors import CallError

if TYPE_CHECKING:
    from gqlmcp.engine.run.reader import RowReader

_BYTES_TOGETHER = 256 * 1024
"""Where every row is needed, small pages are shaped together: it is quicker, and links get larger batches."""


class Sink:
    """Takes the rows for one step, page by page, and keeps what its directives need."""

    def __init__(self, reader: "RowReader", step: FieldStep) -> None:
        self.step = step
        self._rows: list[Any] = []
        """Those that no shaper has taken."""
        self._bytes = 0
        self.settled_at_once = False
        self.wanted: int | None = None
        """How many rows settle it, if that is known beforehand. 0 if it only counts them."""
        self.exhaustive = True
        self.only_counts = False
        self.shaper = None
        if shaping := step.shaping:
            operands = reader.context.operands[step]
            self.shaper = Shaper(reader, step, operands, 1)
            window, one_for_one = operands.window, not (operands.filters or step.holds_flatten)
            self.only_counts = window is not None and window.stop == window.start
            if not window or window.stop is None or shaping.per or self.shaper.groups is not False:
                return
            if self.only_counts:
                # A route's total is no count of one parent's rows, if it ignores the link's filter.
                is_checked = (link := step.fetch.route.link) and link.check
                self.wanted, self.exhaustive = (0, False) if one_for_one and not is_checked else (None, True)
            elif not shaping.sorts:
                self.wanted, self.exhaustive = window.stop if one_for_one else None, False

    @property
    def is_settled(self) -> bool:
        return self.shaper is not None and self.shaper.is_settled

    @property
    def held(self) -> int:
        return self.shaper.held if self.shaper else len(self._rows)

    async def feed(self, rows: list[Any], size: int) -> None:
        """`size` is that of their page, in bytes."""
        self._rows += rows
        self._bytes += size
        if not self.exhaustive or len(self._rows) >= CHUNK or self._bytes >= _BYTES_TOGETHER:
            await self._shape()

    async def _shape(self) -> None:
        if self.shaper and self._rows:
            rows, self._rows, self._bytes = self._rows, [], 0
            await self.shaper.feed([rows])

    async def finish(self, progress: Progress, doubt: CallError | None, count: int | None) -> Shaped:
        """`count` is that of all rows, where it is certain."""
        await self._shape()
        shaped = await self.shaper.finish() if self.shaper else Shaped([self._rows])
        if self.wanted == 0 and count is not None:
            return Shaped(shaped.lists, [count])
        if doubt or not (progress.complete and progress.from_start):
            shaped.counts = None
        if doubt and not self.settled_at_once and not (self.is_settled and progress.gave_up):
            if progress.gave_up and self.shaper and self.shaper.needs_every_row:
                return Shaped([doubt])
            shaped.doubts[0] = doubt
        return shaped
