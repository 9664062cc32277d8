"""The pages of one list, in order."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf

from gqlmcp.catalog.model import Arguments, Operation
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.engine.paging.calls import Call, PageCalls
from gqlmcp.engine.paging.guesses import Guesses
from gqlmcp.engine.paging.identity import IdReader, ids_in
from gqlmcp.engine.paging.one_page import (
    is_last_by_silence,
    progress_of,
    says_last,
    start_of,
    stated_total,
    unread_after,
)
from gqlmcp.engine.paging.onward import Onward
from gqlmcp.engine.paging.optional import is_unpaged
from gqlmcp.engine.paging.progress import Doubt, Page, Progress, no_way_on, over_budget
from gqlmcp.engine.paging.request import PagedRequest
from gqlmcp.engine.paging.sizes import FirstPage, enlarged, read_first
from gqlmcp.engine.paging.walks import choose_walk
from gqlmcp.errors import CallError

_MOST_AHEAD = 8
_BYTES_AHEAD = 8 * 1024 * 1024


class Pages:
    """`places` are the wire paths of the lists that carry a directive. Only the route's rows are paged.

    `wanted` is the number of rows that settles the answer, and `exhaustive` says that it takes every row.
    With neither, the reader may stop at any page. `onward` reads on from a page that the caller named.
    So does `counts`, if that is the first. `call_again` is needed where `call` may reuse an earlier answer.
    `may_check` is asked before each call that only looks for rows which were missed.
    With `ids_of`, a reader that decodes each page saves a pass.
    """

    def __init__(
        self,
        operation: Operation,
        arguments: Arguments,
        call: Call,
        calls_left: Callable[[], int],
        *,
        places: Collection[Keys],
        wanted: int | None,
        exhaustive: bool,
        onward: bool,
        counts: bool = False,
        call_again: Call | None = None,
        may_check: Callable[[], bool] = lambda: True,
        ids_of: IdReader = ids_in,
    ) -> None:
        self.progress = Progress()
        self.adds_arguments = False
        """The first page was asked for with a size that the caller did not write."""
        self._plain_call = partial(call, arguments)
        self._places = places
        self._ids_of = ids_of
        self._wanted = None if exhaustive or wanted is None else max(wanted, 1)
        self._exhaustive = exhaustive
        self._reads_on = onward
        self._started = self._closed = False
        self._lone: FirstPage | None = None
        """The first page, where it was read alone."""
        self._onward: Onward | None = None
        self._stopped: Doubt | None = None
        """Why no further page can be read. It becomes the doubt only if a further page is needed."""
        self._most_ahead = _MOST_AHEAD
        self._paged = operation.paging is not None and not operation.writes
        if operation.paging is not None:
            self._request = PagedRequest(operation, operation.paging, arguments)
            self._calls = PageCalls(self._request, call, call_again or call, calls_left, may_check, places)
            self._reads_on |= counts and not self._request.skips_pages

    async def next(self) -> Page | None:
        """None at the end. Raises CallError only if the first page fails."""
        if self._closed:
            return None
        if not self._started:
            self._started = True
            return await self._first_page()
        onward, page = self._onward, None
        while onward and page is None and not onward.ended and not self._is_satisfied:
            page = await onward.turn(self._window(onward))
            self._check_budget(onward)
        self._report(asked_for_more=page is None)
        return page

    async def confirm(self) -> None:
        """After the last page that is needed: checks that the rows did not move between the pages."""
        if self._onward and self.progress.doubt is None:
            await self._onward.look_for_shifts()
            self._report(asked_for_more=False)

    async def has_other_pages(self) -> bool:
        """For a page that was read alone. Where it does not tell, the next page is tried."""
        first, progress = self._lone, self.progress
        if first and progress.from_start and (progress.total is None or progress.complete):
            self._closed, self._wanted = False, first.reading.count + 1
            self._calls.rows_at = first.reading.rows_at
            await self._begin(await self._with_guesses(first))
            while await self.next() and not self._is_satisfied:
                pass
            self.progress = replace(progress, complete=self.progress.complete and not self._is_satisfied)
            self._onward = None
            self.close()
        return not (self.progress.complete and self.progress.from_start)

    @property
    def skips_pages(self) -> bool:
        return self._paged and self._request.skips_pages and not self.progress.from_start

    def close(self) -> None:
        """Stops the calls that were made ahead."""
        self._closed = True
        if self._paged:
            self._calls.drop()

    async def _first_page(self) -> Page:
        if not self._paged:
            reply = await self._plain_call()
            self.progress.complete = self._closed = True
            return Page(reply)
        request, rows = self._request, self._request.paging.rows
        elsewhere = not self._places or (rows is not None and rows not in self._places)
        alone = request.names_a_page and not self._reads_on
        if elsewhere or alone:
            first = FirstPage(request, await self._calls.read({}))
        else:
            first = await read_first(request, self._calls.read, self._wanted)
        if first.asked and first.reading.rows_at not in self._places:
            # The size may have brought an answer of another shape.
            first = FirstPage(request, await self._calls.read({}))
        alone = alone or first.reading.rows_at not in self._places
        # An ambiguous size that the page bears out is a size.
        if alone or (request.has_size and first.is_full and not self._reads_on):
            page = self._alone(first)
            if first.reading.rows_at in self._places and is_last_by_silence(first):
                await self.has_other_pages()  # It corrects `progress` if more rows follow.
            return page
        self._calls.rows_at = first.reading.rows_at
        first = await enlarged(first, self._calls.read, self._wanted)
        self.adds_arguments = first.asked is not None
        await self._begin(await self._with_guesses(first))
        self._report(asked_for_more=False)
        return Page(first.reading.reply)

    def _alone(self, first: FirstPage) -> Page:
        request, reading = self._request, first.reading
        self._closed = True
        if reading.rows_at is None:
            self.progress.complete = reading.readable
            if not reading.readable and request.paging.convention and self._places:
                self._stopped = Doubt("its answer could not be searched for further pages")
                self._report(asked_for_more=True)
            return Page(reading.reply)
        self.progress, self._lone = progress_of(first), first
        return Page(reading.reply)

    async def _with_guesses(self, first: FirstPage) -> FirstPage:
        request, reading = first.request, first.reading
        is_enough = reading.count >= (self._wanted or inf)
        if is_enough or reading.reply.notice or choose_walk(first) or says_last(first):
            return first
        in_doubt = first.may_be_cut or unread_after(first, stated_total(first)) is not None
        if (paging := await Guesses(first, self._calls).convention(in_doubt)) is None:
            return first
        is_guessed = not paging.styles[0].position.sure
        self._request = PagedRequest(request.operation, paging, request.arguments, is_guessed)
        self._calls.request = self._request
        return FirstPage(self._request, self._calls.reading_of(reading.reply), first.asked)

    async def _begin(self, first: FirstPage) -> None:
        reading, walk = first.reading, choose_walk(first)
        start, total = start_of(first, walk), stated_total(first)
        self.progress = Progress(reading.rows_at, reading.count, total, from_start=start == 0)
        tied = sum(at in self._places for at in reading.candidates) > 1
        if reading.reply.notice is not None:
            self._stopped = Doubt("its answer was cut off")
        elif walk and tied and not says_last(first):
            advice = "Ask for each list in a field of its own."
            self._stopped = Doubt("the answer has several lists, and only one can be paged", advice=advice)
        elif walk is None:
            self._stopped = await self._unread_after(first, total if start is not None else None)
        elif self._is_satisfied or not await is_unpaged(first, self._calls):
            self._onward = Onward(first, walk, self._calls, self._ids_of)
            self._most_ahead = max(1, min(_MOST_AHEAD, _BYTES_AHEAD // max(reading.reply.size, 1)))
            self._check_budget(self._onward)

    async def _unread_after(self, first: FirstPage, total: int | None) -> Doubt | None:
        """A full page that tells of no more is the last, if the route does tell of more on a smaller one."""
        doubt, reading = unread_after(first, total), first.reading
        size = self._request.free_size if doubt else self._request.size
        if total or reading.more or any(reading.tokens.values()) or self._is_satisfied:
            return doubt
        if size is None or not size.sure:
            return None if reading.total == reading.count and reading.total_is_clear and not size else doubt
        if doubt is None and not (is_last_by_silence(first) and self._calls.may_check()):
            return None
        with suppress(CallError):
            smaller = await self._calls.read({size: size.minimum or 1})
            if smaller.count < reading.count:
                tells = smaller.total == reading.count or smaller.more or any(smaller.tokens.values())
                cause = "it may have cut the list, and never names a next page"
                return None if tells else doubt or no_way_on(self._request, cause, gave_up=False)
        return doubt

    @property
    def _is_satisfied(self) -> bool:
        read = self._onward.tally.read if self._onward else self.progress.read
        return self._wanted is not None and read >= self._wanted

    @property
    def _is_bound(self) -> bool:
        """It is certain that further rows are needed."""
        return self._exhaustive or (self._wanted is not None and not self._is_satisfied)

    def _window(self, onward: Onward) -> int:
        """How many pages to have under way. Each that lies past the end is a wasted call."""
        needed, pages = onward.pages_needed(self._wanted), onward.tally.pages
        if needed is None:
            spare = self._calls.left > 4 * _MOST_AHEAD and self._wanted is None
            needed = min(1 + pages // 4, 4) if spare else 1
        if not onward.walk.sure or (pages == 1 and onward.walk.following is None):
            return 1
        return max(1, min(needed, self._most_ahead if self._is_bound else min(pages, 2)))

    def _check_budget(self, onward: Onward) -> None:
        needed = onward.pages_needed(self._wanted)
        if self._is_bound and not onward.ended and needed and needed > self._calls.left:
            onward.stop(over_budget(needed))

    def _report(self, asked_for_more: bool) -> None:
        progress, onward = self.progress, self._onward
        stopped, doubt, following = self._stopped, None, None
        if onward is not None:
            stopped, doubt, following = onward.stopped, onward.doubt, onward.walk.following
            progress.read = onward.tally.read
        at_the_end = stopped is None and (onward is None or onward.ended)
        progress.complete = at_the_end and doubt is None
        progress.next = self._request.changes(following) if following and not at_the_end else None
        if progress.complete and progress.from_start:
            progress.total = progress.read
        if stopped and not self._is_satisfied and (asked_for_more or self._is_bound):
            doubt = stopped if stopped.gave_up or doubt is None else doubt
        progress.doubt = doubt.error(self._request, progress, following) if doubt else None
        progress.gave_up = doubt is not None and doubt.gave_up
