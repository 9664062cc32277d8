"""Streams a paged route's rows through the steps that need more than one page."""

import re
from asyncio import Future
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import itemgetter
from types import NoneType
from typing import TYPE_CHECKING, Any

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments
from gqlmcp.catalog.paging.rows import Keys, placed
from gqlmcp.engine.document.inputs import directive_of
from gqlmcp.engine.paging import Page, Pages, Progress, Reading
from gqlmcp.engine.plan.steps import Fetch, UnionForm, inner_steps
from gqlmcp.engine.run.link_answers import for_links
from gqlmcp.engine.run.links import values_at
from gqlmcp.engine.run.sinks import SideLists, Sink
from gqlmcp.engine.run.unread import PagedReply, entry_of, places_of_rows
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream import Reply

if TYPE_CHECKING:
    from gqlmcp.engine.run.reader import RowReader

_IS_POSITION = re.compile("link$|content-range|page|pagination|next|cursor").search
"""A header that tells where one page stands, which says nothing of a list that was read whole."""


class _Anywhere(Collection[Keys]):
    """The places of a route that has `@all` itself."""

    def __contains__(self, place: object) -> bool:
        return True

    def __iter__(self) -> Iterator[Keys]:
        yield ()

    def __len__(self) -> int:
        return 1


class PagedRead:
    """One call of a route or a link, and the further pages that its steps need."""

    def __init__(
        self, reader: "RowReader", fetch: Fetch, arguments: Arguments, call: Callable[..., Future[Reply]]
    ) -> None:
        self._reader = reader
        self._fetch = fetch
        self._arguments = arguments
        self._call = partial(call, fetch.route.operation)
        self._bytes = 0
        self._latest: tuple[Reply | None, Any] = None, None
        """The reply that was decoded last, and its value."""
        self._envelope: Any = None
        """The latest answer that is of a member of the route's union on which the rows are selected."""

    async def reply(self) -> PagedReply:
        """The last page's envelope around the first page's rows. The reader keeps each step's own result."""
        fetch, calls = self._fetch, self._reader.context.calls
        paging = fetch.route.operation.paging
        sinks = {at: [Sink(self._reader, step) for step in steps] for at, steps in fetch.lists.items()}
        likely = sinks.get(paging.rows) if paging and paging.rows is not None else None
        likely = likely or [sink for own in sinks.values() for sink in own]
        wanted = [sink.wanted for sink in likely]
        pages = Pages(
            fetch.route.operation,
            self._arguments,
            self._call,
            lambda: calls.left,
            places=_Anywhere() if fetch.reads_all else sinks,
            wanted=None if None in wanted else max(filter(None, wanted), default=0),
            exhaustive=not likely or any(sink.exhaustive for sink in likely),
            onward=fetch.reads_all or any(map(_has_all, likely)),
            counts=all(sink.only_counts for sink in likely),
            may_check=calls.may_check,
            call_again=partial(calls.start, fetch.route.operation),
            ids_of=self._ids,
        )
        try:
            return await self._read(pages, sinks)
        finally:
            pages.close()

    async def _read(self, pages: Pages, by_place: dict[Keys, list[Sink]]) -> PagedReply:
        page = await pages.next()
        assert page is not None
        first, cut = pages.progress, _cut_short(page.reply)
        at = () if cut else first.rows_at
        sinks = by_place.get(at, []) if at is not None else []
        is_whole = first.complete and first.from_start and not cut
        beside, takes_rows = SideLists(by_place, at or ()), sinks or self._fetch.reads_all
        if beside.sinks and not takes_rows and beside.are_in(self._decoded(page.reply)):
            if await pages.has_other_pages():
                return await self._merged(pages, page, at or (), [], beside)
            is_whole = True
        if not self._selects(sinks, page.reply):
            # The paging arguments may have brought another member than the caller's own would.
            plain = await self._call(self._arguments) if pages.adds_arguments else page.reply
            if not self._selects(sinks, plain):
                return PagedReply.of(plain)
        elif at is None or (is_whole and not (sinks and self._may_lack_rows(first, page.reply))):
            return PagedReply.of(page.reply, notice=page.reply.notice or first.doubt)
        assert at is not None
        if not takes_rows:
            return PagedReply.of(page.reply, unread=self._unread(at, [], first, first))
        return await self._merged(pages, page, at, sinks, beside)

    async def _merged(
        self, pages: Pages, page: Page, at: Keys, sinks: list[Sink], beside: SideLists
    ) -> PagedReply:
        first, cut = replace(pages.progress), _cut_short(page.reply)
        holders = [one for one, _ in places_of_rows(self._fetch, at) if one.keys != at]
        whole: list[Any] | None = [] if holders and self._fetch.reads_all else None
        opening = self._decoded(page.reply) if beside.sinks else None
        reply, envelope, rows = await self._stream(pages, page, at, sinks, whole)
        await pages.confirm()
        progress = replace(pages.progress, gave_up=True, doubt=cut) if cut else pages.progress
        envelope = envelope if self._selects(sinks, reply) else self._envelope
        envelope = placed(envelope, at, rows if whole is None else whole)
        value = await for_links(self._reader.meter, self._fetch, self._arguments, envelope)
        if reply is not page.reply or not (progress.complete and progress.from_start):
            opening = value if reply is page.reply else opening
            value = await beside.doubt(self._reader, opening, value, progress.from_start)
        for sink in sinks:
            doubt = progress.doubt or self._one_page(sink, progress, pages.skips_pages)
            shaped = await sink.finish(progress, doubt)
            self._reader.keep_streamed(sink.step, values_at([envelope, value], at), shaped)
        notice = progress.doubt if whole is not None else reply.notice
        unread = self._unread(at, sinks, first if whole is None else progress, progress)
        merged = PagedReply.of(
            reply, json=None, value=value, size=0, notice=notice, unread=unread, is_merged=True
        )
        if progress.complete and not unread:
            merged.headers = {name: text for name, text in reply.headers.items() if not _IS_POSITION(name)}
        return merged

    async def _stream(
        self, pages: Pages, page: Page, at: Keys, sinks: list[Sink], whole: list[Any] | None
    ) -> tuple[Reply, Any, list[Any]]:
        """Gives the last reply, its value, and the rows of the first. `whole` takes every row as sent."""
        reader, fetch, first_rows = self._reader, self._fetch, None
        while True:
            await reader.earn(page.reply)
            value = self._decoded(page.reply)
            sent = _rows_of(value, at, page)
            linked = await for_links(reader.meter, fetch, self._arguments, value)
            rows = sent if linked is value else _rows_of(linked, at, page)
            for sink in sinks:
                await sink.feed(rows, page.reply.size)
                sink.settled_at_once |= first_rows is None and sink.is_settled
            first_rows = list(sent) if first_rows is None else first_rows
            if whole is not None:
                whole += sent
            self._check_memory(page.reply, sent, max([len(whole or ()), *(sink.held for sink in sinks)]))
            enough = whole is None and all(sink.is_settled for sink in sinks)
            if enough or (following := await pages.next()) is None:
                return page.reply, value, first_rows
            page = following

    def _may_lack_rows(self, first: Progress, reply: Reply) -> bool:
        """A paged route may send null for an empty list, or leave it out. That still has a count."""
        paging = self._fetch.route.operation.paging
        if first.read or not (paging and paging.convention):
            return False
        return type(self._decoded(reply)) is (dict if first.rows_at else NoneType)

    def _decoded(self, reply: Reply) -> Any:
        if self._latest[0] is not reply:
            self._latest = reply, self._reader.decoded(self._fetch, reply)
        return self._latest[1]

    def _ids(self, reading: Reading, key: str) -> list[Any] | None:
        at = reading.rows_at or ()
        with suppress(CallError, KeyError, TypeError):
            self._latest = reading.reply, self._reader.decoded(self._fetch, reading.reply, (*at, key))
            return list(map(itemgetter(key), values_at([self._latest[1]], at)[0]))
        return None

    def _selects(self, sinks: list[Sink], reply: Reply) -> bool:
        """False if the reply is a member of a union, and these steps are all in fragments on others."""
        form = self._fetch.answer.form
        if not sinks or not isinstance(form, UnionForm):
            return True
        value = self._decoded(reply)
        if type(value) is not dict or (member := form.members.get(form.pick(value))) is None:
            return True
        steps = list(member.fields)
        for step in steps:
            steps += inner_steps(step)
        if any(sink.step in steps or sink.step.form is None for sink in sinks):
            self._envelope = value
            return True
        return False

    def _check_memory(self, reply: Reply, rows: list[Any], held: int) -> None:
        """Rows that are held to the end are for the response, so they are bounded as that is."""
        self._bytes += reply.size
        meter = self._reader.meter
        if rows and self._bytes > meter.room and held > len(rows):
            sample = rows[:: max(1, len(rows) // 8)]
            if held * len(jsonio.dumps(sample)) // len(sample) > meter.room:
                raise meter.too_large()

    def _one_page(self, sink: Sink, progress: Progress, skips_pages: bool) -> CallError | None:
        """For rows that are unread because the caller named a page."""
        step, shaping = sink.step, sink.step.shaping
        needs_start = sink.only_counts or (skips_pages and not (self._fetch.reads_all or _has_all(sink)))
        if sink.is_settled or (progress.complete and (progress.from_start or not needs_start)):
            return None
        rows = f"{progress.read:,} of {progress.total:,}" if progress.total else f"{progress.read:,}"
        said = (
            f"Read {rows} rows of {self._fetch.route.operation.label}, since a paging argument names a page."
        )
        advice = "Leave out the paging arguments to read every page, or add @all to read on from this one."
        if shaping and shaping.changes_rows:
            details = {"read": progress.read} | ({"total": progress.total} if progress.total else {})
            return CallError(Code.INCOMPLETE, f"{said} The directives saw only those. {advice}", **details)
        if step.is_exported:
            self._reader.evidence.warn(step, f"{said} Only those are exported. {advice}")
        return None

    def _unread(self, at: Keys, sinks: list[Sink], plain: Progress, streamed: Progress) -> dict[Keys, Any]:
        """`plain` is how far the rows were read for the steps that take no pages of their own."""
        taking, unread = {sink.step for sink in sinks}, {}
        for step, path in places_of_rows(self._fetch, at):
            if not (progress := streamed if step in taking else plain).complete:
                unread[path] = entry_of(self._reader.context, self._fetch, self._arguments, progress)
        return unread


def _has_all(sink: Sink) -> bool:
    return directive_of(sink.step.node, "all") is not None


def _rows_of(value: Any, at: Keys, page: Page) -> list[Any]:
    """Without those that an earlier page gave. A route may leave an empty list out."""
    (rows,) = values_at([value], at)
    if type(rows) is CallError:
        raise rows
    if type(rows) is not list:
        return []
    return [row for index, row in enumerate(rows) if index not in page.repeated] if page.repeated else rows


def _cut_short(reply: Reply) -> CallError | None:
    """For a stream that was cut at its bound."""
    if reply.notice is None or type(reply.value) is not list:
        return None
    message = f"The directives saw only the first {len(reply.value):,} items. {reply.notice.message}"
    return CallError(Code.INCOMPLETE, message, read=len(reply.value))
