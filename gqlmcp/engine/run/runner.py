"""Runs a plan: its reads together, and its writes one at a time in the order written."""

import asyncio
from typing import Any

from msgspec import Raw

from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.plan.steps import Fetch, Plan
from gqlmcp.engine.report import Report
from gqlmcp.engine.run.calls import together
from gqlmcp.engine.run.output import Output
from gqlmcp.engine.run.reader import Context
from gqlmcp.engine.run.rejections import name_arguments
from gqlmcp.engine.run.transcode import transcoded
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream import Call, Reply

_BYTES_PER_TURN = 256 * 1024


class Runner:
    """`given` stands for the arguments of the plan's one route, when a tool calls it."""

    __slots__ = ("_context", "_given", "_plan", "_report", "_transcoded", "data")

    def __init__(self, plan: Plan, context: Context, report: Report, given: Arguments | None) -> None:
        self.data = _copied(plan.blank)
        self._plan = plan
        self._context = context
        self._report = report
        self._given = given
        self._transcoded = 0

    async def read(self) -> None:
        calls = [self._start(fetch) for fetch in self._plan.routes]
        try:
            if self._plan.has_links:  # one route's links must not wait for another's
                await together(
                    self._finish(fetch, calls, turn) for turn, fetch in enumerate(self._plan.routes)
                )
            else:
                for turn, fetch in enumerate(self._plan.routes):
                    await self._finish(fetch, calls, turn)
        finally:
            for call in filter(None, calls):
                call.cancel()
            if self._plan.has_links:
                self._context.calls.forget()

    async def write(self) -> None:
        """When it is cancelled, a write that has started goes on, and nothing more starts."""
        calls, routes, stopped = self._context.calls, self._plan.routes, None
        try:
            for turn, fetch in enumerate(routes, 1):
                if stopped:
                    message = f"Not sent, because {stopped}. Deal with that, then send it again."
                    self._report.add(CallError(Code.NOT_RUN, message), fetch.answer.node, fetch.answer.path)
                    continue
                calls.forget()
                calls.reserved = len(routes) - turn
                stopped = await self._write(fetch)
        finally:
            calls.forget()

    async def _write(self, fetch: Fetch) -> str | None:
        """Says why no more may run, if that is so."""
        call: Any = self._start(fetch)
        self._report.writing(fetch, call)
        try:
            await asyncio.wait([call])
        except asyncio.CancelledError:
            if isinstance(call, Call) and not call.started:
                call.cancel()
            raise
        await self._finish(fetch, [call], 0)
        name = self._report.dotted(fetch.answer.path)
        if fetch.answer.path not in self._report.written:
            return f"{name} failed before it"
        return None if call.finished else f"{name} may still be running"

    def _start(self, fetch: Fetch) -> asyncio.Future[Reply] | None:
        context, operation = self._context, fetch.route.operation
        try:
            arguments = context.arguments(fetch) if self._given is None else self._given
            return context.calls.start(
                operation, arguments, keep=self._plan.has_links and not operation.writes
            )
        except Exception as error:  # whatever it is, the writes before it must still be reported
            future = asyncio.get_running_loop().create_future()
            future.set_exception(error)
            return future

    async def _finish(self, fetch: Fetch, calls: list[Any], turn: int) -> None:
        """Put the route's answer in its place. Its call leaves `calls`, so that the body can be freed."""
        answer, report, meter = fetch.answer, self._report, self._context.meter
        try:
            reply, calls[turn] = await calls[turn], None
            report.answered(answer.path, fetch, reply)
            if (size := self._transcoded + reply.size) > _BYTES_PER_TURN:
                size = 0
                await asyncio.sleep(0)
            self._transcoded = size
            if (json := transcoded(fetch, reply)) is None:
                arguments = self._context.arguments(fetch) if self._given is None else self._given
                writing = Output(self._context, report).write(fetch, arguments, reply)
                del reply
                value = await writing
            elif len(json) > meter.room:
                raise meter.too_large()
            else:
                meter.room -= len(json)
                value = Raw(json)
        except Exception as error:
            report.failed(fetch, name_arguments(error, fetch) if isinstance(error, CallError) else error)
            return
        data = self.data
        for key in answer.path[:-1]:
            data = data[key]
        data[answer.path[-1]] = value


def _copied(groups: dict[Any, Any]) -> dict[Any, Any]:
    copy = groups.copy()
    for key, value in groups.items():
        if type(value) is dict:
            copy[key] = _copied(value)
    return copy
