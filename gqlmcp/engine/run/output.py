"""Writes one route's field: its answer, then the answers of its links, level by level."""

from collections.abc import Awaitable
from contextlib import nullcontext
from typing import Any

from msgspec import Raw

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.plan.arguments import NO_ITEM
from gqlmcp.engine.plan.steps import Fetch, Path
from gqlmcp.engine.refusal import invalid
from gqlmcp.engine.report import Report
from gqlmcp.engine.run.calls import Context, together
from gqlmcp.engine.run.notes import Notes
from gqlmcp.engine.run.places import Place, Uses
from gqlmcp.engine.run.projection import Projection, Wanted
from gqlmcp.engine.run.reader import RowReader
from gqlmcp.engine.run.transcode import HUGE_BYTES, transcoded, transcoded_in_parts
from gqlmcp.engine.run.unread import unread_of
from gqlmcp.engine.shaping.field_path import annotated
from gqlmcp.errors import MENDED, CallError
from gqlmcp.upstream.messages import Reply

_LARGE_REPLY = 1024 * 1024
_SOME_UNREAD = "A list in some answers is only their first page. Put @all on it to read every page."


class Output:
    """For the value at `path`: a route's field, or the answer for one `item` of `@each`."""

    def __init__(self, context: Context, report: Report, path: Path, item: Any = NO_ITEM) -> None:
        self.reader = RowReader(context, item)
        self._context = context
        self._report = report
        self._path = path
        self._notes = Notes(context.meter)

    async def write(self, fetch: Fetch, arguments: Arguments, reply: Reply) -> Raw:
        """The field's JSON. Raises CallError when there is none; lesser faults go to the report."""
        links: dict[Fetch, Wanted] = {}
        projecting = self._project(fetch, arguments, reply, None, links, 1)
        is_cut = fetch.route.operation.writes and reply.notice is not None
        del reply  # it may be large, and the links may be slow
        return await self._finish(projecting, links, is_cut)

    async def gather(self, fetch: Fetch, calls: list[Arguments | None], items: list[Any]) -> Raw:
        """The answers of `@each`, as the rows of one list. An item that is null has no row."""
        reader, links = self.reader, dict[Fetch, Wanted]()
        rows: dict[int, Any] = {index: None for index, one in enumerate(calls) if one is not None}

        async def load(index: int) -> None:
            arguments = calls[index] or {}
            try:
                await reader.earn(reply := await reader.call(fetch, arguments))
                value = await reader.value(fetch, arguments, reply)
            except CallError as error:
                rows[index] = error
                return
            rows[index] = annotated(value) | {NO_ITEM: items[index]} if type(value) is dict else value
            if unread_of(self._context, fetch, arguments, reply):
                reader.evidence.warn(fetch.answer, _SOME_UNREAD)

        await self._context.calls.for_each(rows, load, fetch.route.operation)
        projection = Projection(reader, self._notes, links, 1)
        return await self._finish(projection.answer(fetch.answer, list(rows.values()), None), links)

    async def _finish(
        self, projecting: Awaitable[Any], links: dict[Fetch, Wanted], is_cut: bool = False
    ) -> Raw:
        notes, report = self._notes, self._report
        try:
            value = await projecting
            await self._follow(links)
            self._weigh_evidence()
            json = jsonio.dumps(value)
            if self.reader.saw_mended and "\ufffd".encode() in json:
                report.warn(self._path, MENDED)
            notes.refund()
            notes.spend(len(json))
            extensions = await notes.located_extensions(report.dotted(self._path))
            await notes.report_to(report, self._path)
        except BaseException:
            notes.refund()
            raise
        if is_cut:
            extensions.pop("counts", None)
        for name, entries in extensions.items():
            report.extensions.setdefault(name, {}).update(entries)
        return Raw(json)

    async def _project(
        self,
        fetch: Fetch,
        arguments: Arguments,
        reply: Reply,
        place: Place,
        links: dict[Fetch, Wanted],
        copies: int,
    ) -> Any:
        context = self._context
        async with context.large_reply if reply.size > _LARGE_REPLY else nullcontext():
            await self.reader.earn(reply)
            json = value = None
            huge = reply.size > HUGE_BYTES
            if (link := fetch.route.link) and not link.check:
                json = await transcoded_in_parts(fetch, reply) if huge else transcoded(fetch, reply)
            try:
                read = self.reader.huge_value if huge else self.reader.value
                value = None if json else await read(fetch, arguments, reply)
            except CallError as error:
                value = error
            for below, entry in unread_of(context, fetch, arguments, reply).items():
                self._notes.extend("pages", place, [entry], below)
            if json:
                self._notes.spend(copies * len(json))
                return Raw(json)
            return await Projection(self.reader, self._notes, links, copies).answer(
                fetch.answer, value, place
            )

    async def _follow(self, links: dict[Fetch, Wanted]) -> None:
        if links:
            await together(self._answer(fetch, wanted) for fetch, wanted in links.items())

    async def _answer(self, fetch: Fetch, wanted: Wanted) -> None:
        """Each reply is used as it arrives and then let go. The links beneath wait for the whole level."""
        below: dict[Fetch, Wanted] = {}

        async def answer(key: Any, reply: Reply | None = None) -> None:
            place, later, copies = (None, Uses(wanted.askers, key)), wanted.answers[key], wanted.copies[key]
            try:
                arguments = self.reader.arguments(fetch, key)
                reply = reply or await self.reader.call(fetch, arguments)
            except CallError as error:
                later.value = None
                self._notes.errors(fetch.answer, place, [0], [error])
                return
            self._notes.reply(fetch, place, reply)
            later.value = await self._project(fetch, arguments, reply, place, below, copies)

        await self.reader.for_each(fetch, wanted.answers, answer)
        await self._follow(below)

    def _weigh_evidence(self) -> None:
        """A route's one list is no answer if it was shaped by a path that nothing has."""
        said = set()
        for remark in self.reader.evidence.remarks():
            step = remark.step
            if remark.spoils and (step.aggregate or not step.in_list):
                raise invalid(remark.message)
            if not remark.is_error:
                self._report.warn(step.path, remark.message)
            elif remark.message not in said:
                said.add(remark.message)
                self._report.add(invalid(remark.message), step.node, step.path)
