"""Gives each row of a level the value of a step: from the row itself, or through a link."""

import asyncio
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.meter import Meter
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.steps import Fetch, FieldStep
from gqlmcp.engine.refusal import invalid, listed
from gqlmcp.engine.run.calls import Calls
from gqlmcp.engine.run.links import LinkKey, link_arguments, link_keys
from gqlmcp.engine.run.rejections import name_arguments
from gqlmcp.engine.run.transcode import decoded
from gqlmcp.engine.shaping.directives import Operands, arranged
from gqlmcp.engine.shaping.field_path import Evidence, split
from gqlmcp.errors import CallError
from gqlmcp.upstream.messages import Reply

_BYTES_PER_UNIT = 64
_UNITS_PER_REPLY = 200


@dataclass(slots=True)
class Context:
    """What all the steps of one request share."""

    calls: Calls
    meter: Meter
    values: Values
    operands: dict[FieldStep, Operands] = field(default_factory=dict)
    large_reply: asyncio.Lock | None = None
    """Held while a large reply is decoded and used, so that only one at a time is in memory as objects."""

    def arguments(self, fetch: Fetch) -> Arguments:
        written = self.values.arguments(fetch.answer.node, fetch.definition.args)
        return dict(zip(map(fetch.route.slots.__getitem__, written), written.values(), strict=True))


@dataclass(slots=True)
class Shaped:
    """The lists of a level after their directives. A CallError stands for one that could not be shaped."""

    lists: list[Any]
    counts: list[int | None] | None = None
    """Each list's length before `@slice`."""


class RowReader:
    """Reads for one route of the document, and for the links beneath it."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.meter = context.meter
        self.evidence = Evidence()
        self._linked: dict[Fetch, dict[LinkKey, Any]] = {}

    async def values(self, step: FieldStep, rows: list[dict[Any, Any]]) -> list[Any]:
        await self.meter.work(len(rows))
        if step.link:
            return await self._answers(step.link, await link_keys(self.meter, step.link, rows))
        return rows if (key := step.key) is None else [row.get(key) for row in rows]

    async def shape(self, step: FieldStep, values: list[Any]) -> Shaped:
        operands = self.context.operands[step]
        await self.meter.work(len(values))
        lists: list[Any] = [value for value in values if type(value) is list]
        if step.shaping and not step.shaping.only_slices:
            failures = [
                next((item for item in one if type(item) is CallError), None) for one in lists if step.link
            ]
            sound = (
                [[] if failure else one for one, failure in zip(lists, failures, strict=True)]
                if failures
                else lists
            )
            lists = await arranged(self, step, operands, sound)
            lists = (
                [failure or one for one, failure in zip(lists, failures, strict=True)] if failures else lists
            )
        if len(lists) < len(values):
            remaining = iter(lists)
            lists = [next(remaining) if type(value) is list else _not_a_list(step, value) for value in values]
        if (window := operands.window) is None:
            return Shaped(lists)
        counts = [len(one) if type(one) is list else None for one in lists]
        return Shaped([one[window] if type(one) is list else one for one in lists], counts)

    async def call(self, fetch: Fetch, key: LinkKey) -> Reply:
        """One call of a link."""
        assert fetch.route.link is not None
        arguments = link_arguments(fetch.route.link, key, self.context.arguments(fetch))
        try:
            return await self.context.calls.share(fetch.route.operation, arguments)
        except CallError as error:
            raise name_arguments(error.with_traceback(None), fetch) from None

    async def earn(self, reply: Reply) -> None:
        """Before a reply is decoded."""
        await self.meter.work(_UNITS_PER_REPLY + reply.size // _BYTES_PER_UNIT, reply.size)

    async def _answers(self, fetch: Fetch, keys: list[Any]) -> list[Any]:
        """The answer for each key, or for each list of keys. A key's call is made once."""
        if list in set(map(type, keys)):
            lists = [key if type(key) is list else [key] for key in keys]
            answers = split(await self._answers(fetch, list(chain.from_iterable(lists))), lists)
            return [part if type(key) is list else part[0] for key, part in zip(keys, answers, strict=True)]
        known = self._linked.setdefault(fetch, {None: None})

        async def load(key: Any) -> None:
            try:
                await self.earn(reply := await self.call(fetch, key))
                known[key] = decoded(fetch, reply)
            except CallError as error:
                known[key] = error

        wanted = [key for key in dict.fromkeys(keys) if type(key) is not CallError and key not in known]
        await self.context.calls.for_each(wanted, load)
        return [known.get(key, key) for key in keys]


def _not_a_list(step: FieldStep, value: Any) -> Any:
    """Where the schema promises a list, the step's form reports what came instead."""
    if value is None or type(value) is CallError or step.form is None or type(value) not in step.form.kinds:
        return value
    keys = f" Its keys are {listed(value)}; use @pick to narrow it." if isinstance(value, dict) else ""
    return invalid(f"@where, @sort and @slice act on lists, and this value is not one.{keys}")
