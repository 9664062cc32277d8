"""Writes one route's field: its answer, then the answers of its links, level by level."""

import asyncio
from contextlib import nullcontext
from typing import Any

from msgspec import Raw

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.plan.steps import Fetch
from gqlmcp.engine.refusal import invalid
from gqlmcp.engine.report import Report
from gqlmcp.engine.run.calls import together
from gqlmcp.engine.run.link_answers import for_links
from gqlmcp.engine.run.notes import Notes
from gqlmcp.engine.run.places import Place, Uses
from gqlmcp.engine.run.projection import Projection, Wanted
from gqlmcp.engine.run.reader import Context, RowReader
from gqlmcp.engine.run.transcode import decoded, transcoded
from gqlmcp.errors import CallError
from gqlmcp.upstream.messages import Reply

_LARGE_REPLY = 1024 * 1024


class Output:
    def __init__(self, context: Context, report: Report) -> None:
        self._context = context
        self._report = report
        self._reader = RowReader(context)
        self._notes = Notes(context.meter)

    async def write(self, fetch: Fetch, arguments: Arguments, reply: Reply) -> Raw:
        """The field's JSON. Raises CallError when there is none; lesser faults go to the report."""
        notes, report, path = self._notes, self._report, fetch.answer.path
        try:
            links: dict[Fetch, Wanted] = {}
            value = await self._project(fetch, arguments, reply, None, links, 1)
            del reply  # it may be large, and the links may be slow
            await self._follow(links)
            self._weigh_evidence()
            json = jsonio.dumps(value)
            notes.refund()
            notes.spend(len(json))
            counts = await notes.located_counts(report.dotted(path))
            await notes.report_to(report, path)
        except BaseException:
            notes.refund()
            raise
        if counts:
            report.extensions.setdefault("counts", {}).update(counts)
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
        context, large = self._context, reply.size > _LARGE_REPLY
        if large and context.large_reply is None:
            context.large_reply = asyncio.Lock()
        async with (large and context.large_reply) or nullcontext():
            await self._reader.earn(reply)
            if (link := fetch.route.link) and not link.check and (json := transcoded(fetch, reply)):
                self._notes.spend(copies * len(json))
                return Raw(json)
            try:
                value = await for_links(context.meter, fetch, arguments, decoded(fetch, reply))
            except CallError as error:
                value = error
            return await Projection(self._reader, self._notes, links, copies).answer(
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
                arguments = self._reader.arguments(fetch, key)
                reply = reply or await self._reader.call(fetch, arguments)
            except CallError as error:
                later.value = None
                self._notes.errors(fetch.answer, place, [0], [error])
                return
            self._notes.reply(fetch, place, reply)
            later.value = await self._project(fetch, arguments, reply, place, below, copies)

        await self._reader.for_each(fetch, wanted.answers, answer)
        await self._follow(below)

    def _weigh_evidence(self) -> None:
        """A route's one list is no answer if it was shaped by a path that nothing has."""
        said = set()
        for remark in self._reader.evidence.remarks():
            step = remark.step
            if remark.spoils and (step.aggregate or not step.in_list):
                raise invalid(remark.message)
            if not remark.is_error:
                self._report.warn(step.path, remark.message)
            elif remark.message not in said:
                said.add(remark.message)
                self._report.add(invalid(remark.message), step.node, step.path)
