"""Finds the rows of a page that an earlier page gave, and tells them from rows that only look the same."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from math import inf

from gqlmcp.engine.paging.calls import PageCalls
from gqlmcp.engine.paging.identity import IdReader, RowIdentity, objects_in
from gqlmcp.engine.paging.reading import Reading
from gqlmcp.engine.paging.request import Overlay
from gqlmcp.engine.paging.seen import Marks
from gqlmcp.engine.paging.sizes import FirstPage
from gqlmcp.engine.paging.walks import LastIdWalk, NumberedWalk, Walk
from gqlmcp.errors import CallError

_ENOUGH_PROOFS = 20
_WINDOWS_TRIED = 8
_PAGES_KEPT = 100
"""So many of the first pages, and the last, can be read again. A repeat from any other is a shift."""
_LEAST_TO_TELL = 10
"""Fewer rows may come in the same order twice by chance."""


@dataclass(slots=True)
class PageMatch:
    """A page beside those before it."""

    marks: Marks
    overlap: int
    """How many rows at its start are the last page's, as was intended."""
    joins: bool
    """False if it should have started on the last page's last row, and does not."""
    known: list[int]
    """The indexes of the other rows that seem to have come before."""
    is_old: bool = False
    """It is the last page again, or the first."""
    unproven: bool = False
    """Rows may really look the same here, and no call can show whether these do."""


@dataclass(frozen=True, slots=True)
class _PageRead:
    overlay: Overlay
    marks: int


class Repeats:
    def __init__(self, first: FirstPage, walk: Walk, calls: PageCalls, ids_of: IdReader) -> None:
        self.identity = RowIdentity(first.reading, first.request.operation.path, ids_of)
        self.distrust = False
        """The order has changed, so a row that looks known is known."""
        self._walk = walk
        self._calls = calls
        self._proofs = 0
        self._last = _PageRead(first.sizing, _digest(self.identity.first))
        self._first_reading = self._last_reading = first.reading
        self._pages = [self._last]
        self._count = 1

    @property
    def last_overlay(self) -> Overlay:
        return self._last.overlay

    def remember(self, overlay: Overlay, reading: Reading, marks: Marks) -> None:
        self.identity.remember(marks)
        self._last, self._last_reading = _PageRead(overlay, _digest(marks)), reading
        self._count += 1
        if self._count <= _PAGES_KEPT:
            self._pages.append(self._last)

    async def match(self, reading: Reading) -> PageMatch:
        identity, match = self.identity, self._compare(reading)
        if self._count == 1 and not (match.joins or match.known or identity.by_id):
            await self._look_for_changes(reading)
            match = self._compare(reading)
        if not match.known:
            return match
        same_text = reading.text_marks in (self._first_reading.text_marks, self._last_reading.text_marks)
        if match.joins and not self.distrust and (identity.has_twins or not same_text):
            try:
                match = await self._looked_into(reading, match)
            except CallError:
                match.unproven = identity.has_twins
        all_known = len(match.known) + match.overlap == len(match.marks) and bool(match.known)
        match.is_old = all_known and sorted(match.marks) in (sorted(identity.last), sorted(identity.first))
        match.is_old &= not (identity.has_twins and self._moves_on(reading))
        return match

    async def _look_for_changes(self, second: Reading) -> None:
        """The second page may start on the first's last row after all, with a new value such as an age."""
        first, overlay = self._first_reading, self._last.overlay
        before, after = objects_in(first), objects_in(second)
        if before and after and any(item in after[0].items() for item in before[-1].items()):
            with suppress(CallError):
                self.identity.leave_out_changes(first, await self._calls.read_again(overlay))
            self._pages = [_PageRead(overlay, _digest(self.identity.first))]
            self._last = self._pages[0]

    def _compare(self, reading: Reading) -> PageMatch:
        marks, before = self.identity.marks(reading), self.identity.last
        # A route may include the row whose id it was sent.
        may_include = isinstance(self._walk, LastIdWalk)
        overlap = self._walk.overlap or int(may_include and marks[:1] == before[-1:])
        joins = not overlap or marks[:overlap] == before[-overlap:]
        overlap *= joins
        return PageMatch(marks, overlap, joins, self.identity.seen.known(marks, overlap))

    async def _looked_into(self, reading: Reading, match: PageMatch) -> PageMatch:
        """A row that moved is gone from its first place. A second row with the same id has other values."""
        identity, index = self.identity, match.known[0]
        if not self._proofs and (identity.by_id or not identity.has_twins):
            number = identity.seen.page_of(match.marks[index])
            if _PAGES_KEPT <= number < self._count - 1:
                return match
            page = self._pages[number] if number < _PAGES_KEPT else self._last
            again = await self._calls.read_again(page.overlay)
            if _digest(identity.marks(again)) != page.marks:
                return match
            if identity.by_id and reading.text_marks[index] not in again.text_marks:
                if not await self._use_texts(page, again.text_marks):
                    return match
                if not (match := self._compare(reading)).known:
                    return match
        steady = self._proofs >= _ENOUGH_PROOFS or await self._is_steady(
            reading, match.marks[match.overlap :]
        )
        if steady and (identity.has_twins or len(identity.last) >= _LEAST_TO_TELL):
            self._proofs += 1
            match.known = []
        match.unproven = steady is None and identity.has_twins
        return match

    async def _use_texts(self, seen: _PageRead, text: Marks) -> bool:
        """Reads the earlier pages again to know their rows by text. False if that cannot be done.

        One of them was just seen with that text. If it has another now, texts tell nothing.
        """
        if self._count > min(_PAGES_KEPT, self._calls.left):
            return False
        pages = []
        for page in self._pages:
            again = await self._calls.read_again(page.overlay)
            if _digest(self.identity.marks(again)) != page.marks or (
                page is seen and again.text_marks != text
            ):
                return False
            pages.append(again.text_marks)
        self.identity.use_texts(pages)
        self._proofs += 1
        return True

    async def _is_steady(self, reading: Reading, after: Marks) -> bool | None:
        """Reads the rows around the start of the page again, cut in another place. None if no call can.

        A steady order gives the same rows. One that changes between calls, or with the cut, does not.
        """
        walk, before = self._walk, self.identity.last
        # A route that ignores the position would pass with rows that start as the last page did.
        may_ignore = reading.text_marks == self._last_reading.text_marks and not self._moves_on(reading)
        if not isinstance(walk, NumberedWalk):
            return None if may_ignore else await self._is_steady_by_token(before, after)
        for back, overlay in islice(walk.windows(), _WINDOWS_TRIED):
            expected = before[-back:] + after
            if back <= len(before) and not (may_ignore and _agree(expected, before)):
                found = self.identity.marks(await self._calls.read(overlay))
                if len(found) > max(
                    (overlay[one] for one in overlay if walk.request.is_size(one)), default=inf
                ):
                    return None
                return len(found) > back and _agree(found, expected)
        return None

    async def _is_steady_by_token(self, before: Marks, after: Marks) -> bool | None:
        size, half = self._walk.resizable(), len(before) // 2
        if size is None or self._walk.numbered or half < (size.minimum or 1):
            return None
        reading = await self._calls.read(self._last.overlay | {size: half})
        if (onward := self._walk.after(reading)) is None or len(reading.rows) > half:
            return None
        found = self.identity.marks(reading)
        found += self.identity.marks(await self._calls.read(onward | {size: len(before)}))
        return len(found) > len(before) and _agree(found, before + after)

    def _moves_on(self, reading: Reading) -> bool:
        """Whether the page shows that it is a new one: it names another next call, or is the last."""
        if isinstance(self._walk, NumberedWalk):
            return reading.more is False
        return self._walk.after(reading) not in (
            self._walk.upcoming,
            *(one.overlay for one in self._pages[1:2]),
        )


def _digest(marks: Marks) -> int:
    return hash(tuple(marks))


def _agree(one: Marks, other: Marks) -> bool:
    return one[: len(other)] == other[: len(one)]
