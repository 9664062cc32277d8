"""What one step keeps of a paged list's rows, and how many of them it needs."""

from typing import TYPE_CHECKING, Any

from gqlmcp.catalog.paging.rows import Keys, placed
from gqlmcp.engine.meter import CHUNK
from gqlmcp.engine.paging import Progress
from gqlmcp.engine.plan.pages import is_used
from gqlmcp.engine.plan.steps import FieldStep
from gqlmcp.engine.run.links import values_at
from gqlmcp.engine.shaping.directives import Shaped, Shaper
from gqlmcp.errors import CallError, Code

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
        """How many rows settle it, if that is known beforehand."""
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
            # A count reads every row, since a route's total may include rows that it does not list.
            if not (self.only_counts or shaping.sorts):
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

    async def finish(self, progress: Progress, doubt: CallError | None) -> Shaped:
        await self._shape()
        shaped = await self.shaper.finish() if self.shaper else Shaped([self._rows])
        if doubt or not (progress.complete and progress.from_start):
            shaped.counts = None
        if doubt and not self.settled_at_once and not (self.is_settled and progress.gave_up):
            if progress.gave_up and self.shaper and self.shaper.needs_every_row:
                return Shaped([doubt])
            shaped.doubts[0] = doubt
        return shaped


class SideLists:
    """The lists of an envelope beside its paged rows, such as their ids. They are known for one page only."""

    def __init__(self, by_place: dict[Keys, list[Sink]], rows_at: Keys) -> None:
        self._rows_at = rows_at
        self.sinks = {
            at: sinks
            for at, sinks in by_place.items()
            if at[: len(rows_at)] != rows_at[: len(at)]  # It neither holds the rows nor lies in them.
        }

    def are_in(self, envelope: Any) -> bool:
        return any(_list_at(envelope, at, sinks) is not None for at, sinks in self.sinks.items())

    async def doubt(self, reader: "RowReader", first: Any, last: Any, from_start: bool) -> Any:
        """Gives their steps the lists of the last envelope read, with INCOMPLETE. Returns that envelope."""
        rows = ".".join(self._rows_at)
        for at, sinks in self.sinks.items():
            if (items := _list_at(last, at, sinks)) is None:
                continue
            message = (
                f"'{'.'.join(at)}' is from one page, and the route has other pages. Only '{rows}' can be "
                "read across pages: use that list, or narrow it to one page with the route's own arguments."
            )
            is_first, is_same = first is last, values_at([first], at) == values_at([last], at)
            for sink in sinks:
                if is_used(sink.step) or not is_same:
                    await sink.feed(items, 0)
                    sink.settled_at_once = sink.is_settled and is_first and from_start
                    shaped = await sink.finish(Progress(), CallError(Code.INCOMPLETE, message))
                    reader.keep_streamed(sink.step, [items], shaped)
            if values_at([last], at)[0] is None:
                last = placed(last, at, items)
        return last


def _list_at(envelope: Any, at: Keys, sinks: list[Sink]) -> list[Any] | None:
    """None if no list is there. A page may leave out a documented list that other pages fill."""
    (holder,) = values_at([envelope], at[:-1])
    if type(holder) is not dict:
        return None
    if (value := holder.get(at[-1])) is None and any(one.step.is_list and is_used(one.step) for one in sinks):
        return []
    return value if type(value) is list else None
