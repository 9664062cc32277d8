"""Fills a route's variables and checks each of its calls, as soon as their values are known."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from msgspec.structs import replace

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.plan.steps import Each, Fetch, Use
from gqlmcp.engine.refusal import invalid
from gqlmcp.engine.run.calls import Context
from gqlmcp.engine.run.exports import Exported, Exports, Index, NullItemError
from gqlmcp.engine.run.previews import preview
from gqlmcp.engine.shaping.operands import operands_of
from gqlmcp.errors import CallError, Code

_UNITS_PER_CALL = 50
_REQUEST_BYTES_PER_UNIT = 16


@dataclass(slots=True)
class Ready:
    """A route with its variables filled in."""

    context: Context
    items: Exported | None
    is_made_up: bool
    """It uses what an earlier step has yet to give."""
    calls: list[Arguments | None] = field(default_factory=list)
    """One, or one for each item. None for a read whose item is null."""
    previews: list[dict[str, Any]] = field(default_factory=list)


class Preparation:
    """`given` stands for the arguments of the one route that a tool calls.

    With `previews`, each write's request is built ahead. A document's only call has no need of that.
    """

    def __init__(self, context: Context, exports: Exports, given: Arguments | None, previews: bool) -> None:
        self._context = context
        self._exports = exports
        self._given = given
        self._previews = previews
        self._ready: dict[Fetch, Ready] = {}

    async def ready(self, fetch: Fetch) -> Ready:
        """Raises CallError for what would stop any of its calls from being sent."""
        if (ready := self._ready.get(fetch)) and not ready.is_made_up:
            return ready
        exports = self._exports
        exports.check(fetch)
        made_up = any(exports.of(use.name).is_made_up for use in fetch.uses)
        context = (
            self._context if made_up else await exports.run(fetch.uses, partial(self._context_beneath, fetch))
        )
        ready = Ready(context, self._items(fetch, fetch.each) if fetch.each else None, made_up)
        own = [use for use in fetch.uses if use.holder is fetch.answer.node]
        for number, index in enumerate(ready.items.values if ready.items else [()]):
            try:
                await self._add_call(ready, fetch, own, index)
            except NullItemError:
                ready.calls.append(None)
            except CallError as error:
                which = f"Item {number} of ${fetch.each.name}: " if fetch.each else ""
                raise CallError(error.code, which + error.message, **error.details) from None
        self._ready[fetch] = ready
        exports.make_up(fetch, ready.items)
        return ready

    def calls_of(self, fetch: Fetch) -> list[Arguments | None]:
        """As far as they are known."""
        if ready := self._ready.get(fetch):
            return ready.calls
        with suppress(CallError):
            return [None if fetch.uses else self._given or self._context.arguments(fetch)]
        return [None]

    def known_items(self, each: Each) -> list[Any] | None:
        with suppress(CallError):  # they are no list, which `ready` reports
            if (items := self._exports.of(each.name).items(each.name)).is_counted:
                return list(items.values.values())
        return None

    def _context_beneath(self, fetch: Fetch) -> Context:
        """For the directives and the links of its answer."""
        holders = (fetch.answer.node, fetch.each and fetch.each.node)
        uses = [use for use in fetch.uses if not any(use.holder is holder for holder in holders)]
        if not uses:
            return self._context
        values = self._exports.values_for(fetch, uses)
        operands = {use.step: operands_of(use.step, values) for use in uses if use.step.shaping}
        return replace(self._context, values=values, operands=self._context.operands | operands)

    def _items(self, fetch: Fetch, each: Each) -> Exported:
        items, calls = self._exports.of(each.name).items(each.name), self._context.calls
        most, count = self._context.values.of(each.node, "max"), len(items.values)
        writes, said = fetch.route.operation.writes, f"${each.name} has {count:,} items"
        if writes and most is None:
            raise invalid("`max:` of @each is unset or null. Give the most items that you expect.")
        if most is not None and count > most and items.is_counted:
            message = f"{said}, and `max` is {most:,}. Narrow the list, or raise `max`."
            raise CallError(Code.LIMIT_EXCEEDED, message, items=count)
        needed = count if writes else len(set(map(jsonio.dumps, items.values.values())))
        if needed > calls.left + calls.reserved:
            raise calls.too_many(f"{said}. Take fewer at a time, with @slice.")
        return items

    async def _add_call(self, ready: Ready, fetch: Fetch, uses: list[Use], index: Index) -> None:
        context, operation, arguments = self._context, fetch.route.operation, self._given

        def filled() -> Arguments:
            values = self._exports.values_for(fetch, uses, ready.items, index) if uses else None
            return context.arguments(fetch, values)

        if arguments is None:
            whole = [use for use in uses if not (fetch.each and use.name == fetch.each.name)]
            arguments = await self._exports.run(whole, filled)
            if self._exports.writes and fetch.exports and not operation.writes:
                _refuse_empty_filters(arguments)
        if operation.writes and (self._previews or fetch.each or operation.needs_approval):
            ready.previews.append(preview(context.calls.session, operation, arguments))
        if uses:
            size = len(jsonio.dumps([*arguments.values()]))
            await context.meter.work(_UNITS_PER_CALL + size // _REQUEST_BYTES_PER_UNIT)
        ready.calls.append(arguments)


def _refuse_empty_filters(arguments: Arguments) -> None:
    for (place, name), value in arguments.items():
        if place == "query" and value == []:
            advice = "Give it a value, or remove it."
            raise invalid(
                f"'{name}' is empty, and a URL cannot say so: every row would be selected. {advice}"
            )
