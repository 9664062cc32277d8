"""Reads the pages after the first, and decides where they end."""

from contextlib import suppress
from dataclasses import dataclass

from gqlmcp.engine.paging.calls import PageCalls
from gqlmcp.engine.paging.identity import IdReader
from gqlmcp.engine.paging.one_page import (
    is_last_by_silence,
    names_no_next,
    says_last,
    stated_total,
    unread_after,
)
from gqlmcp.engine.paging.optional import doubt_of_bare_list, envelope_in
from gqlmcp.engine.paging.progress import Doubt, Page, failed, no_way_on, over_budget, shifted
from gqlmcp.engine.paging.reading import Reading
from gqlmcp.engine.paging.repeats import PageMatch, Repeats
from gqlmcp.engine.paging.seen import Marks
from gqlmcp.engine.paging.shifts import Shifts
from gqlmcp.engine.paging.sizes import FirstPage, is_round, may_bound_all
from gqlmcp.engine.paging.walks import LastIdWalk, NumberedWalk, Walk
from gqlmcp.errors import CallError

_PAST_THE_END = ("HTTP_404", "HTTP_416")
_BAD_POSITION = ("HTTP_400", "HTTP_422", *_PAST_THE_END)
_MOST_EMPTY_PAGES = 25
_MOST_STALE_PAGES = 3
_LONGEST_GAP = 8
"""So many empty numbered pages in a row are passed over, where the route shows that rows may follow."""


@dataclass(slots=True)
class Tally:
    """The rows read, against the total that the route states."""

    read: int
    start: int | None
    total: int | None
    changed: str | None = None
    pages: int = 1

    @property
    def owed(self) -> int | None:
        return None if self.total is None or self.start is None else self.total - self.start - self.read

    def note_total(self, stated: int | None, count: int) -> None:
        """Some routes count the rows that remain, or the page's own, or give 0 with an empty page.

        Others count only to one row past each page.
        """
        if self.total is None or stated is None or stated == self.total:
            return
        if self.owed == 1 and stated > self.total:
            self.total = stated
        elif stated != self.total - self.read and (count or stated):
            self.changed = self.changed or f"its total changed from {self.total:,} to {stated:,} meanwhile"


class Onward:
    """`ended` is set once no further call will be made, and `stopped` says why if that is not the end."""

    def __init__(self, first: FirstPage, walk: Walk, calls: PageCalls, ids_of: IdReader) -> None:
        reading = first.reading
        self.walk = walk
        self.tally = Tally(len(reading.rows), walk.start, stated_total(first))
        self.ended = False
        self.stopped: Doubt | None = None
        self._first = first
        self._request = first.request
        self._calls = calls
        self._status = reading.status
        self._shift: Doubt | None = None
        """Rows came again. Reading as many distinct rows as the total clears it."""
        self._unsettled: Doubt | None = None
        self._promised = reading.more is True
        self._was_full = self._first_was_full = first.may_be_cut
        self._was_short = bool(first.asked) and not first.may_be_cut
        self._first_count = reading.count
        self._is_long = first.is_full or (first.expected is None and first.may_be_cut)
        """The list fills its first page, or has rows on another."""
        self._holds_back = False
        """Rows came after a short page, so the route drops rows once it has paged them."""
        self._set_rows_aside = False
        """A second page that may have had new rows was replaced by another call."""
        self._idle_pages = 0
        self._stated_pages = reading.pages if walk.start == 0 else None
        self._tokens = {repr(walk.upcoming)}
        self._if_stuck = _if_stuck(first, walk, self.tally)
        can_check = walk.numbered and walk.upcoming is not None
        self._checks_silence = can_check and is_last_by_silence(first) and calls.may_check()
        """The first page named no next one. That stands, unless the next position gives new rows."""
        self._after_first(first)
        if not self.ended:
            self._repeats = Repeats(first, walk, calls, ids_of)
            self._shifts = Shifts(self._repeats.identity, calls)

    @property
    def doubt(self) -> Doubt | None:
        """About the rows that were read."""
        owed, total = self.tally.owed, self.tally.total
        if self._silence_stands:
            return None
        if self.tally.changed:
            return shifted(self._request, self.tally.changed)
        if self._unsettled or (self._shift and owed != 0):
            return self._unsettled or self._shift
        if self.ended and not self.stopped and owed is not None and owed > 0:
            advice = (
                "The route's total may count rows that it does not list; check it with the route's owner."
            )
            return Doubt(f"its pages end there, though it states a total of {total:,}", False, advice)
        return None

    def pages_needed(self, wanted: int | None) -> int | None:
        """To reach that many rows, or the end. None if nothing tells where the end is."""
        owed = self.tally.owed
        if owed is None or owed < 0:
            left = (self._stated_pages or 0) - self.tally.pages
            return left if left > 0 and wanted is None else None
        rows = owed if wanted is None else min(owed, wanted - self.tally.read)
        return -(-rows // self.walk.step) if self.walk.step else None

    def stop(self, doubt: Doubt | None = None) -> None:
        self.ended, self.stopped = True, None if self._silence_stands else doubt
        self._calls.drop()

    async def turn(self, window: int) -> Page | None:
        """The next page. None if it adds nothing, which need not be the end."""
        walk = self.walk
        if self._calls.left <= 0:
            self.stop(None if self._total_is_reached else over_budget(None))
            return None
        try:
            reading = await self._calls.read_in_turn(
                walk.ahead, window if isinstance(walk, NumberedWalk) else 1
            )
        except CallError as error:
            self._after_failure(error)
            return None
        is_broken = reading.is_broken
        if is_broken and self.tally.pages == 1 and (envelope := envelope_in(self._first, reading.reply)):
            self.stop(await doubt_of_bare_list(self._first, envelope, walk, self._calls))
            walk.upcoming = None
            return None
        if is_broken or reading.reply.notice or self._tells_of_failure(reading):
            doubt = Doubt("the next page was cut off or held no rows")
            is_named = walk.sure and not (walk.numbered or self._total_is_reached)
            self.stop(doubt) if is_named else self._stop_unless_last(doubt)
            return None
        page = self._examine(reading, await self._repeats.match(reading))
        if self.ended and not self.stopped and self.tally.read == self._first_count:
            await self._check_start()
        return page

    async def look_for_shifts(self) -> None:
        self._calls.drop()
        owed = self.tally.owed
        if self.tally.pages > 1 and await self._shifts.found(has_total=owed is not None and owed >= 0):
            self._unsettled = shifted(self._request, "its rows moved to other pages meanwhile")

    def _tells_of_failure(self, reading: Reading) -> bool:
        """Some routes send an error with a 200, and only the envelope's status differs from a page's."""
        return not reading.count and not reading.status.items() <= self._status.items()

    async def _check_start(self) -> None:
        """With no id sent, a route may give its latest rows. None follow those, but more lie before."""
        size, identity = self.walk.resizable(), self._repeats.identity
        if not (isinstance(self.walk, LastIdWalk) and self._first_was_full and size):
            return
        if (fewer := size.minimum or 1) >= self._first_count:
            return
        with suppress(CallError):
            marks = identity.marks(await self._calls.read({size: fewer}))
            if marks == identity.first[-fewer:]:
                self.stop(no_way_on(self._request, "they are its last rows, and more may lie before them"))

    @property
    def _silence_stands(self) -> bool:
        return self._checks_silence and self.tally.read == self._first_count

    @property
    def _total_is_reached(self) -> bool:
        return self.tally.owed == 0

    def _after_first(self, first: FirstPage) -> None:
        count, owed = self.tally.read, self.tally.owed
        if self._checks_silence or (self.walk.numbered and owed is not None and owed > 0 and count):
            return
        if says_last(first) or (owed == 0 and not first.is_full and not self._promised):
            self.stop()
        elif not self.walk.sure and count < 2 and not first.is_full:
            self.stop(self._if_stuck if self._promised else None)
        elif self.walk.numbered and not count:
            self._idle_pages = 1
            self._after_empty(first.reading)

    def _examine(self, reading: Reading, match: PageMatch) -> Page | None:
        walk, is_off = self.walk, bool(match.known) or not match.joins
        if isinstance(walk, NumberedWalk) and self.tally.pages == 1 and self._reconsiders(walk, match):
            return None
        if not walk.sure and (is_off or (self._promised and not match.marks)):
            # New rows beside known ones show that the parameter moves through the list after all.
            identity = self._repeats.identity
            has_new = len(match.known) < len(match.marks) or (identity.has_twins and not match.is_old)
            moves = has_new and (match.known or identity.by_id)
            self.stop(self._if_stuck or (Doubt("its pages do not join up") if moves else None))
        elif match.is_old and reading.pages and reading.pages == (reading.number or self.tally.pages):
            self.stop()  # The route answers a number past its stated pages with the last of them.
        elif match.is_old:
            self._stop_unless_last(Doubt("the route then gave the same page again"))
        else:
            repeated = [*range(match.overlap), *(self._note_shift(match) if is_off else ())]
            self._count(reading, match.marks, len(match.marks) - len(repeated))
            has_news = len(match.marks) > len(repeated) or not walk.numbered
            return Page(reading.reply, repeated) if has_news else None
        return None

    def _reconsiders(self, walk: NumberedWalk, match: PageMatch) -> bool:
        identity = self._repeats.identity
        again = walk.reconsider(identity.last, match.marks, bool(match.known))
        may_be_new = self._promised and identity.has_twins and bool(match.marks)
        self._set_rows_aside |= again and (may_be_new or len(match.known) + match.overlap < len(match.marks))
        if again and match.unproven and self._was_full:
            self._shift = shifted(self._request, "its first two pages look the same")
        return again

    def _note_shift(self, match: PageMatch) -> list[int]:
        """The rows to drop. Where rows may really look the same, none can be."""
        self._repeats.distrust = True
        if self._repeats.identity.has_twins:
            self._unsettled = shifted(self._request, "some rows look the same and may have been given twice")
            return []
        self._shift = shifted(self._request, "its order changed between two pages")
        return match.known

    def _count(self, reading: Reading, marks: Marks, fresh: int) -> None:
        walk, tally, count = self.walk, self.tally, len(marks)
        tally.note_total(reading.total, count)
        tally.read += fresh
        tally.pages += 1
        self._note_length(reading, count, fresh)
        self._repeats.remember(walk.upcoming or {}, reading, marks)
        self._idle_pages = 0 if fresh else self._idle_pages + 1
        self._promised = reading.more is True
        is_empty = not fresh and count <= max(walk.overlap, isinstance(walk, LastIdWalk))
        walk.step, walk.sure = max(walk.step, count), True
        walk.advance(reading, count)
        if walk.numbered and is_empty:
            self._after_empty(reading)
        elif self._idle_pages >= (_MOST_STALE_PAGES if count else _MOST_EMPTY_PAGES):
            self.stop(None if self._total_is_reached else Doubt("its pages go on without any new row"))
        elif isinstance(walk, NumberedWalk):
            self._after_numbered(reading)
        else:
            self._after_named(reading)

    def _note_length(self, reading: Reading, count: int, fresh: int) -> None:
        """What a page shows of the one before it."""
        walk = self.walk
        may_have_moved_up = self._was_full and reading.total != self.tally.read
        if self._counts_rows and not walk.overlap and (fresh or may_have_moved_up):
            self._shifts.offer_last_page(self._repeats.last_overlay)
        if fresh:
            self._is_long = True
            self._holds_back |= self._was_short or count > walk.step
        self._was_full, self._was_short = count >= walk.step > 0, count < walk.step

    @property
    def _counts_rows(self) -> bool:
        """The upcoming call says how many rows or pages to skip."""
        return self.walk.numbered and not isinstance(self.walk, LastIdWalk)

    def _after_empty(self, reading: Reading) -> None:
        """A route that drops rows once it has paged them may give empty pages in the middle."""
        tally = self.tally
        has_pages = reading.pages == self._stated_pages and tally.pages < (reading.pages or 0)
        is_owed = self._promised or (has_pages and not self._total_is_reached)
        gap = _LONGEST_GAP if is_owed else self._gap_worth_trying(reading)
        if not (self._counts_rows and self.walk.upcoming and self._idle_pages <= gap):
            is_owed = is_owed or (self._set_rows_aside and tally.read == self._first_count)
            self.stop(Doubt("it gave no more rows, though it showed that it has more") if is_owed else None)

    def _gap_worth_trying(self, reading: Reading) -> int:
        """How many pages to try after an empty one. Each is a wasted call on most routes."""
        tally = self.tally
        is_counted = self._total_is_reached or reading.total == tally.read
        is_last = reading.more is False or names_no_next(self._request, reading)
        if is_counted or is_last or 0 < (self._stated_pages or 0) <= tally.pages or self._calls.left <= 0:
            return 0
        if self._holds_back:
            return _LONGEST_GAP
        gap = (
            _LONGEST_GAP if self._is_long and reading.names_next else int(self._is_long or reading.names_next)
        )
        return gap if self._idle_pages <= gap and self._calls.may_check() else 0

    def _after_numbered(self, reading: Reading) -> None:
        """A short page is the last only if something else says so too."""
        if (self.tally.owed or 0) > 0 or self._promised:
            return
        counted = self._total_is_reached or self.tally.pages == self._stated_pages
        is_named_last = names_no_next(self._request, reading) and not self._checks_silence
        if reading.more is False or is_named_last or (counted and not self._was_full):
            self.stop()

    def _after_named(self, reading: Reading) -> None:
        walk, token = self.walk, repr(self.walk.upcoming)
        if reading.more is False or (self._total_is_reached and not self._was_full and not self._promised):
            self.stop()
        elif walk.upcoming is None:
            lost = walk.is_lost(reading) or self._ends_at_the_size_sent
            self.stop(no_way_on(self._request, "no way to ask for the next page is known") if lost else None)
        elif token in self._tokens:
            walk.upcoming = None
            self._stop_unless_last(Doubt("the route then named a page that it had named before"))
        self._tokens.add(token)

    @property
    def _ends_at_the_size_sent(self) -> bool:
        """Several pages that add up to the size suggest that it bounds all rows, as OData's `$top` does."""
        is_top = may_bound_all(self._request.size)
        return is_top and self.tally.read in self.walk.sizing.values() and not self._total_is_reached

    def _stop_unless_last(self, doubt: Doubt) -> None:
        """The route went wrong after the last page read. That is how some routes end."""
        if self.tally.pages == 1:
            self.stop(self._if_stuck and doubt)
        else:
            more = self._promised or (self._was_full and not self._total_is_reached)
            self.stop(doubt if more else None)

    def _after_failure(self, error: CallError) -> None:
        expected = self._promised or (self.tally.owed or 0) > 0 or not self.walk.numbered
        if self._total_is_reached and not self._promised:
            self.stop()
        elif error.code in _PAST_THE_END and isinstance(self.walk, NumberedWalk) and not expected:
            self._stop_unless_last(failed(error)) if self.walk.overlap else self.stop()
        elif error.code in _BAD_POSITION and not expected:
            self._stop_unless_last(failed(error))
        else:
            self.stop(failed(error))


def _if_stuck(first: FirstPage, walk: Walk, tally: Tally) -> Doubt | None:
    """What the first page is worth if the position turns out not to work."""
    doubt = unread_after(first, None if tally.owed == 0 else tally.total)
    size_is_unknown = walk.sure and first.expected is None and tally.read > 1
    if doubt is None and tally.owed != 0 and (size_is_unknown or is_round(tally.read)):
        return no_way_on(first.request, "the route gives no other page", gave_up=False)
    return doubt
