"""Runs a plan in stages: writes one at a time, and reads that wait for an export or for a write."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from msgspec import Raw

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.messages import Request
from gqlmcp.engine.plan.arguments import NO_ITEM
from gqlmcp.engine.plan.steps import Fetch, Plan
from gqlmcp.engine.refusal import invalid
from gqlmcp.engine.report import Report
from gqlmcp.engine.run.account import Account
from gqlmcp.engine.run.calls import together
from gqlmcp.engine.run.exports import Exported, Exports, NullItemError
from gqlmcp.engine.run.output import Output
from gqlmcp.engine.run.previews import preview
from gqlmcp.engine.run.reader import Context
from gqlmcp.engine.run.runner import Runner
from gqlmcp.engine.shaping.operands import operands_of
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream import Call

_BYTES_PER_UNIT = 16


@dataclass(slots=True)
class _Ready:
    """A route with its variables filled in."""

    context: Context
    calls: list[Arguments | None]
    """One, or one for each item. None for an item that is null."""
    items: Exported | None
    is_made_up: bool
    """It uses what a write has yet to give."""
    previews: list[dict[str, Any]] | None = None


class Sequence(Runner):
    """When it is cancelled, a write that has started goes on, and nothing more starts."""

    def __init__(self, plan: Plan, context: Context, report: Report, request: Request) -> None:
        super().__init__(plan, context, report, request)
        self._dry_run = request.dry_run
        self._exports = Exports(context.values, plan.writes, report.warn)
        self._waiting = dict.fromkeys(plan.routes)
        self._ready: dict[Fetch, _Ready] = {}
        self._checked_with = -1
        self._stopped: str | None = None

    async def run(self) -> None:
        try:
            for stage in self._plan.stages:
                writes = stage[0].route.operation.writes
                if writes and not self._stopped:
                    await self._check_ahead()
                stage = [fetch for fetch in stage if self._waiting.pop(fetch, True) is None]
                if self._stopped:
                    for fetch in stage:
                        self._not_run(fetch)
                elif writes:
                    await (self._show if self._dry_run else self._write)(stage[0])
                else:
                    await together(map(self._read, stage))
        finally:
            self._context.calls.forget()

    async def _check_ahead(self) -> None:
        """Before a write, check every step to come, as far as its values are known."""
        plan, calls = self._plan, self._context.calls
        if self._checked_with == len(self._exports.known):
            return
        self._checked_with, needed = len(self._exports.known), 0
        for fetch in self._waiting:
            try:
                ready = await self._prepared(fetch, previewed=len(plan.routes) > 1 or self._dry_run)
                if (
                    needed := needed + (len(ready.calls) if fetch.route.operation.writes else 1)
                ) > calls.left + calls.reserved:
                    raise calls.too_many(f"The steps to come need at least {needed:,}. Do fewer at a time.")
            except Exception as error:
                self._fail(fetch, error)
                self._stopped = f"{self._report.dotted(fetch.answer.path)} could not be run as it stands"
                del self._waiting[fetch]
                return
        calls.reserved = sum(
            len(self._ready[one].calls) for one in self._waiting if one.route.operation.writes
        )

    async def _prepared(self, fetch: Fetch, previewed: bool = False) -> _Ready:
        if (ready := self._ready.get(fetch)) and not ready.is_made_up:
            return ready
        exports, context = self._exports, self._context
        self._open_account(fetch)
        exports.check(fetch)
        made_up = any(exports.of(use.name).is_made_up for use in fetch.uses)
        own = [use for use in fetch.uses if use.holder is fetch.answer.node]
        beneath = [
            use for use in fetch.uses if use not in own and not (fetch.each and use.holder is fetch.each.node)
        ]
        if beneath and not made_up:
            context = replace(
                context, values=exports.values_for(fetch, beneath), operands=dict(context.operands)
            )
            context.operands |= {
                use.step: operands_of(use.step, context.values) for use in beneath if use.step.shaping
            }
        ready = _Ready(context, [], self._items(fetch), made_up, [] if previewed or fetch.each else None)
        for index in ready.items.values if ready.items else [()]:
            try:
                values = exports.values_for(fetch, own, ready.items, index) if own else self._context.values
                arguments = (
                    self._given
                    if self._given is not None
                    else replace(context, values=values).arguments(fetch)
                )
                if ready.previews is not None and fetch.route.operation.writes:
                    ready.previews.append(preview(context.calls.session, fetch.route.operation, arguments))
                await context.meter.work(50 + len(jsonio.dumps([*arguments.values()])) // _BYTES_PER_UNIT)
                ready.calls.append(arguments)
            except NullItemError:
                ready.calls.append(None)
            except CallError as error:
                which = f"Item {len(ready.calls)} of ${fetch.each.name}: " if fetch.each else ""
                raise CallError(error.code, which + error.message, **error.details) from None
        self._ready[fetch] = ready
        exports.make_up(fetch, ready.items)
        return ready

    def _open_account(self, fetch: Fetch) -> None:
        """As soon as the items of a write are known, whether or not it runs."""
        if fetch.each and fetch.route.operation.writes:
            with suppress(CallError):  # they are no list, which is reported where they are checked
                if (items := self._exports.of(fetch.each.name).items(fetch.each.name)).is_counted:
                    self._report.accounts[fetch.answer.path] = Account(list(items.values.values()))

    def _items(self, fetch: Fetch) -> Exported | None:
        if (each := fetch.each) is None:
            return None
        items = self._exports.of(each.name).items(each.name)
        most, count, calls = self._context.values.of(each.node, "max"), len(items.values), self._context.calls
        if fetch.route.operation.writes and most is None:
            raise invalid("`max:` of @each is unset or null. Give the most items that you expect.")
        if most is not None and count > most and items.is_counted:
            message = (
                f"${each.name} has {count:,} items, and `max` is {most:,}. Narrow the list, or raise `max`."
            )
            raise CallError(Code.LIMIT_EXCEEDED, message, items=count)
        distinct = (
            count if fetch.route.operation.writes else len(set(map(jsonio.dumps, items.values.values())))
        )
        if distinct > calls.left + calls.reserved:
            raise calls.too_many(f"${each.name} has {count:,} items. Take fewer at a time, with @slice.")
        return items

    async def _read(self, fetch: Fetch) -> None:
        try:
            ready = await self._prepared(fetch)
        except Exception as error:
            self._fail(fetch, error)
            self._finished(fetch, None, None)
            return
        if ready.is_made_up:
            self._report.warn(
                fetch.answer.path, "Not read in a dry run, since it needs what a write would give."
            )
        elif ready.items is None:
            self._finished(
                fetch, await self.answer(ready.context, fetch, ready.calls[0], fetch.answer.path), None
            )
        else:
            await self._read_each(fetch, ready, list(ready.items.values.values()))

    async def _read_each(self, fetch: Fetch, ready: _Ready, items: list[Any]) -> None:
        path = fetch.answer.path
        results: list[Any] = [None] * len(items)
        if fetch.gathers:
            try:
                rows = await Output(ready.context, self._report, path).gather(fetch, ready.calls, items)
            except Exception as error:
                rows = None
                self._fail(fetch, error)
            self._finished(fetch, rows, None)
            return

        async def read(index: int) -> None:
            if (arguments := ready.calls[index]) is not None:
                results[index] = await self.answer(
                    ready.context, fetch, arguments, (*path, index), items[index]
                )

        await ready.context.calls.for_each(range(len(items)), read)
        self._finished(fetch, results, ready.items)

    async def _write(self, fetch: Fetch) -> None:
        ready, path, report, calls = self._ready[fetch], fetch.answer.path, self._report, self._context.calls
        assert not ready.is_made_up
        account = report.accounts.setdefault(path, Account())
        results: list[Any] = [None] * len(ready.calls)
        for index, arguments in enumerate(ready.calls):
            calls.forget()
            calls.reserved -= 1
            call = account.running = self.start(ready.context, fetch, arguments)
            try:
                await asyncio.wait([call])
            except asyncio.CancelledError:
                if isinstance(call, Call) and not call.started:
                    call.cancel()
                raise
            account.settle()
            place, item = (path, NO_ITEM) if account.items is None else ((*path, index), account.items[index])
            results[index] = await self.answer(ready.context, fetch, arguments, place, item, [call])
            if account.failure:
                running = account.failure == Code.OUTCOME_UNKNOWN
                self._stopped = (
                    f"{report.dotted(place)} {'may still be running' if running else 'failed before it'}"
                )
                break
        self._finished(fetch, results if ready.items else results[0], ready.items)

    async def _show(self, fetch: Fetch) -> None:
        ready = await self._prepared(fetch, previewed=True)
        writes, meter = ready.previews or [], self._context.meter
        if ready.items and not ready.items.is_counted:
            writes = [{**write, "each": next(iter(ready.items.values.values()))} for write in writes]
        meter.room -= len(jsonio.dumps(writes))
        if meter.room < 0:
            raise meter.too_large()
        self._report.extensions["writes"] += writes
        self._context.calls.reserved -= len(ready.calls)
        self._context.calls.previewed += len(ready.calls)

    def _finished(self, fetch: Fetch, value: Any, items: Exported | None) -> None:
        path, report = fetch.answer.path, self._report
        self.put(path, value)
        if fetch.exports:
            answer = jsonio.loads_own(jsonio.dumps(value))
            self._exports.collect(fetch, answer, items, report.errors_under(path))
        is_lost = value is None or (isinstance(value, Raw) and bytes(value) == b"null")
        if (
            self._plan.writes
            and not fetch.route.operation.writes
            and is_lost
            and any(report.errors_under(path))
        ):
            self._stopped = self._stopped or f"{report.dotted(path)} failed before it"

    def _fail(self, fetch: Fetch, error: Exception) -> None:
        self._report.failed(fetch, fetch.answer.path, error)

    def _not_run(self, fetch: Fetch) -> None:
        self._open_account(fetch)
        self._fail(
            fetch,
            CallError(
                Code.NOT_RUN, f"Not sent, because {self._stopped}. Deal with that, then send it again."
            ),
        )
