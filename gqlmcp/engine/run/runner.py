"""Runs a plan's routes together, and puts each answer in its place."""

import asyncio
from typing import Any

from msgspec import Raw

from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.messages import Request
from gqlmcp.engine.plan.arguments import NO_ITEM
from gqlmcp.engine.plan.steps import Fetch, Path, Plan
from gqlmcp.engine.report import Report
from gqlmcp.engine.run.calls import Context, together
from gqlmcp.engine.run.output import Output
from gqlmcp.engine.run.transcode import HUGE_BYTES, transcoded, transcoded_in_parts
from gqlmcp.engine.run.unread import unread_of
from gqlmcp.upstream import Reply

_BYTES_PER_TURN = 256 * 1024
_BYTES_PER_CALL = 2048
"""What a reply costs the event loop apart from its size."""


class Runner:
    def __init__(self, plan: Plan, context: Context, report: Report, request: Request) -> None:
        self.data = _copied(plan.blank)
        self._plan = plan
        self._context = context
        self._report = report
        self._given = request.arguments
        """The arguments of the plan's one route, when a tool calls it."""
        if request.dry_run:
            report.extensions["writes"] = []
        self._unbroken = 0

    async def run(self) -> None:
        plan, context = self._plan, self._context
        calls = [[] if fetch.lists else [self.start(context, fetch, self._given)] for fetch in plan.routes]
        try:
            if plan.calls_again:  # one route's links and pages must not wait for another's
                await together(map(self._route, plan.routes, calls))
            else:
                for fetch, call in zip(plan.routes, calls, strict=True):
                    await self._route(fetch, call)
        finally:
            for call in filter(None, calls):
                call[0].cancel()
            if plan.calls_again:
                context.calls.forget()

    def start(self, context: Context, fetch: Fetch, arguments: Arguments | None) -> asyncio.Future[Reply]:
        """With no `arguments`, those that the document gives."""
        operation = fetch.route.operation
        try:
            arguments = context.arguments(fetch) if arguments is None else arguments
            if fetch.headers:
                arguments = arguments | fetch.headers
            if fetch.each and not operation.writes:
                return context.calls.share(operation, arguments)
            return context.calls.start(operation, arguments, self._plan.calls_again and not operation.writes)
        except Exception as error:  # whatever it is, the other routes must still be reported
            return failed_call(error)

    async def answer(
        self,
        context: Context,
        fetch: Fetch,
        arguments: Arguments | None,
        path: Path,
        item: Any = NO_ITEM,
        call: list[asyncio.Future[Reply]] | None = None,
    ) -> Raw | None:
        """One call's part of the response. A `call` that has started leaves its list, to free its body."""
        report, meter = self._report, context.meter
        try:
            output = Output(context, report, path, item) if fetch.lists else None
            if arguments is None and (output or fetch.route.operation.paging):
                arguments = context.arguments(fetch)
            if output:
                reply = await output.reader.call(fetch, arguments or {})
            else:
                reply = await (call.pop() if call else self.start(context, fetch, arguments))
            report.answered(path, fetch, reply)
            self._unbroken += reply.size + _BYTES_PER_CALL
            if self._unbroken > _BYTES_PER_TURN:
                self._unbroken = 0
                await asyncio.sleep(0)
            json = (
                await transcoded_in_parts(fetch, reply)
                if reply.size > HUGE_BYTES
                else transcoded(fetch, reply)
            )
            if json is None:
                arguments = context.arguments(fetch) if arguments is None else arguments
                writing = (output or Output(context, report, path, item)).write(fetch, arguments, reply)
                del reply
                return await writing
            meter.spend(len(json))
            if arguments is not None:
                for below, entry in unread_of(context, fetch, arguments, reply).items():
                    report.extend("pages", (*path, *below), entry)
            return Raw(json)
        except Exception as error:
            report.failed(fetch, path, error)
            return None

    def put(self, path: Path, value: Any) -> None:
        data = self.data
        for key in path[:-1]:
            data = data[key]
        data[path[-1]] = value

    async def _route(self, fetch: Fetch, call: list[asyncio.Future[Reply]]) -> None:
        path = fetch.answer.path
        self.put(path, await self.answer(self._context, fetch, self._given, path, NO_ITEM, call))


def failed_call(error: Exception) -> asyncio.Future[Reply]:
    future = asyncio.get_running_loop().create_future()
    future.set_exception(error)
    return future


def _copied(groups: dict[Any, Any]) -> dict[Any, Any]:
    copy = groups.copy()
    for key, value in groups.items():
        if type(value) is dict:
            copy[key] = _copied(value)
    return copy
