"""Runs a plan in stages: writes one at a time, and reads that wait for an export or for a write."""

import asyncio
from typing import Any

from msgspec import Raw

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.messages import Request
from gqlmcp.engine.plan.arguments import NO_ITEM
from gqlmcp.engine.plan.steps import Fetch, Plan
from gqlmcp.engine.report import Report
from gqlmcp.engine.run.account import Account, failure_of
from gqlmcp.engine.run.approval import UnapprovedError, require_approval
from gqlmcp.engine.run.calls import Context, together
from gqlmcp.engine.run.exports import Exported, Exports
from gqlmcp.engine.run.output import Output
from gqlmcp.engine.run.preparation import Preparation, Ready
from gqlmcp.engine.run.runner import Runner, failed_call
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream import Call, Reply

_NEEDS_A_WRITE = "Not read in a dry run, since it needs what a write would give."
_BEFORE_THE_WRITES = "A dry run reads this without the writes before it, so the real run may find otherwise."


class Sequence(Runner):
    """When it is cancelled, a write that has started goes on, and nothing more starts."""

    def __init__(self, plan: Plan, context: Context, report: Report, request: Request) -> None:
        super().__init__(plan, context, report, request)
        self._dry_run = request.dry_run
        self._exports = Exports(context.values, plan.writes, report.warn)
        previews = request.dry_run or len(plan.routes) > 1 or context.calls.audit is not None
        self._preparation = Preparation(context, self._exports, request.arguments, previews)
        self._waiting = dict.fromkeys(plan.routes)
        self._exports_checked = -1
        self._is_approved = False
        self._stopped: str | None = None
        """Why nothing more may run."""

    async def run(self) -> None:
        try:
            for stage in self._plan.stages:
                writes = stage[0].route.operation.writes
                if writes and not self._stopped and self._exports_checked < len(self._exports.known):
                    await self._check_ahead()
                stage = [fetch for fetch in stage if self._waiting.pop(fetch, True) is None]
                if self._stopped:
                    for fetch in stage:
                        self._not_run(fetch)
                elif writes:
                    ready = await self._preparation.ready(stage[0])
                    await (self._show if self._dry_run else self._write)(stage[0], ready)
                else:
                    await together(map(self._read, stage))
        finally:
            self._context.calls.forget()

    async def _check_ahead(self) -> None:
        """Before a write, check every step to come, as far as its values are known."""
        calls, self._exports_checked = self._context.calls, len(self._exports.known)
        reads = writes = calls.reserved = 0
        for fetch in self._waiting:
            self._open_account(fetch)
            try:
                ready = await self._preparation.ready(fetch)
                if fetch.route.operation.writes:
                    writes += len(ready.calls)
                else:
                    reads += 1
                if (needed := reads + writes) > calls.left:
                    raise calls.too_many(f"The steps to come need at least {needed:,}. Do fewer at a time.")
            except Exception as error:
                self._refuse(fetch, error, "could not be run as it stands")
                return
        calls.reserved = writes
        guarded = [fetch for fetch in self._waiting if fetch.route.operation.needs_approval]
        if guarded and not (self._dry_run or self._is_approved):
            await self._require_approval(guarded[0])

    async def _require_approval(self, first: Fetch) -> None:
        """Once, before the first write, for all of them."""
        ready = self._preparation.ready
        writes = {fetch: await ready(fetch) for fetch in self._waiting if fetch.route.operation.writes}
        unread = {export.name for fetch in self._waiting.keys() - writes for export in fetch.exports}
        try:
            require_approval(writes, unread, self._context.calls.session.caller.approval)
            self._is_approved = True
        except UnapprovedError as error:
            self._report.question = error.question
            self._refuse(first, error, "is not approved")

    def _refuse(self, fetch: Fetch, error: Exception, why: str) -> None:
        self._fail(fetch, error)
        self._stop(fetch, why, error)
        del self._waiting[fetch]

    def _stop(self, fetch: Fetch, why: str, error: Exception) -> None:
        """Because of this field, no write that is still waiting is sent."""
        self._stopped, calls = f"{self._report.dotted(fetch.answer.path)} {why}", self._context.calls
        if calls.audit and not (self._dry_run or self._report.question):
            waiting = (one for one in self._waiting if one.route.operation.writes)
            writes = [
                (one.route.operation, call) for one in waiting for call in self._preparation.calls_of(one)
            ]
            calls.audit.not_sent(calls.session, writes, getattr(error, "code", Code.INTERNAL_ERROR))

    async def _read(self, fetch: Fetch) -> None:
        path, value, items = fetch.answer.path, None, None
        try:
            ready = await self._preparation.ready(fetch)
            if ready.is_made_up:
                self._report.warn(path, _NEEDS_A_WRITE)
                return
            value, items = await self._answers(fetch, ready), None if fetch.gathers else ready.items
        except Exception as error:
            self._fail(fetch, error)
        is_null = value is None or (isinstance(value, Raw) and value == Raw(b"null"))
        failed = self._report.errors_under(path) if is_null and self._plan.writes else []
        if self._context.calls.previewed:
            self._report.warn(path, _BEFORE_THE_WRITES)
            if failed:  # it may need what those writes would make, so its exports stay placeholders
                return
        await self._finished(fetch, value, items)
        if failed and not self._stopped:
            self._stop(fetch, "failed before it", failed[0][1])

    async def _answers(self, fetch: Fetch, ready: Ready) -> Any:
        path, context = fetch.answer.path, ready.context
        if ready.items is None:
            return await self.answer(context, fetch, ready.calls[0], path)
        items = list(ready.items.values.values())
        if fetch.gathers:
            return await Output(context, self._report, path).gather(fetch, ready.calls, items)
        results: list[Any] = [None] * len(items)

        async def read(index: int) -> None:
            if (arguments := ready.calls[index]) is not None:
                results[index] = await self.answer(context, fetch, arguments, (*path, index), items[index])

        await context.calls.for_each(range(len(items)), read, fetch.route.operation)
        return results

    async def _write(self, fetch: Fetch, ready: Ready) -> None:
        assert not ready.is_made_up
        path, calls = fetch.answer.path, self._context.calls
        account = self._report.accounts.setdefault(path, Account())
        results: list[Any] = [None] * len(ready.calls)
        for index, arguments in enumerate(ready.calls):
            calls.forget()
            calls.reserved -= 1
            call = account.running = self._send(ready.context, fetch, arguments)
            await _ended(call)
            account.settle()
            place, item = (path, NO_ITEM) if account.items is None else ((*path, index), account.items[index])
            results[index] = await self.answer(ready.context, fetch, arguments, place, item, [call])
            if account.failure:
                fate = "may still be running" if account.is_unknown else "failed before it"
                self._stopped = f"{self._report.dotted(place)} {fate}"
                break
        await self._finished(fetch, results if ready.items else results[0], ready.items)

    def _send(self, context: Context, fetch: Fetch, arguments: Arguments | None) -> asyncio.Future[Reply]:
        """With an audit log, only once its line is written."""
        audit, operation = context.calls.audit, fetch.route.operation
        if audit is None:
            return self.start(context, fetch, arguments)
        try:
            line = audit.sending(context.calls.session, (operation, arguments), operation.needs_approval)
        except CallError as error:
            return failed_call(error)
        call = self.start(context, fetch, arguments)
        call.add_done_callback(lambda _: audit.ended(line, failure_of(call)))
        return call

    async def _show(self, fetch: Fetch, ready: Ready) -> None:
        writes, meter, calls = ready.previews, self._context.meter, self._context.calls
        if fetch.each and ready.items and not ready.items.is_counted:
            writes = [{**write, "each": f"<${fetch.each.name}>"} for write in writes]
        meter.spend(len(jsonio.dumps(writes)))
        self._report.extensions["writes"] += writes
        calls.reserved -= len(writes)
        calls.previewed += len(writes)

    async def _finished(self, fetch: Fetch, value: Any, items: Exported | None) -> None:
        path = fetch.answer.path
        self.put(path, value)
        if fetch.exports:
            await self._exports.collect(fetch, jsonio.dumps(value), items, self._report.errors_under(path))

    def _open_account(self, fetch: Fetch) -> None:
        """As soon as the items of a write are known, whether or not it runs."""
        items = fetch.each and fetch.route.operation.writes and self._preparation.known_items(fetch.each)
        if isinstance(items, list):
            self._report.accounts[fetch.answer.path] = Account(items)

    def _not_run(self, fetch: Fetch) -> None:
        self._open_account(fetch)
        message = f"Not sent, because {self._stopped}. Deal with that, then send it again."
        self._fail(fetch, CallError(Code.NOT_RUN, message))

    def _fail(self, fetch: Fetch, error: Exception) -> None:
        self._report.failed(fetch, fetch.answer.path, error)


async def _ended(call: asyncio.Future[Any]) -> None:
    """A caller who leaves withdraws a write that is still queued, and no other."""
    try:
        await asyncio.wait([call])
    except asyncio.CancelledError:
        if isinstance(call, Call) and not call.started:
            call.cancel()
        raise
