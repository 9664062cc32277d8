"""Gives each row of a level the value of a step: from the row itself, or through a link."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.meter import JSON_BYTES_PER_UNIT, chunks
from gqlmcp.engine.plan.arguments import NO_ITEM
from gqlmcp.engine.plan.links import unknown_scope
from gqlmcp.engine.plan.steps import Fetch, FieldStep, ListForm
from gqlmcp.engine.refusal import invalid, listed
from gqlmcp.engine.run.batches import Batches
from gqlmcp.engine.run.calls import Context
from gqlmcp.engine.run.huge_lists import HugeList, are_undecoded, huge_list
from gqlmcp.engine.run.link_answers import for_links, memory_of
from gqlmcp.engine.run.links import LinkKey, link_arguments, link_keys
from gqlmcp.engine.run.pages import PagedRead
from gqlmcp.engine.run.rejections import name_arguments
from gqlmcp.engine.run.transcode import decoded
from gqlmcp.engine.run.unread import PagedReply
from gqlmcp.engine.shaping.directives import Shaped, Shaper
from gqlmcp.engine.shaping.evidence import Evidence
from gqlmcp.engine.shaping.expressions import evaluate
from gqlmcp.engine.shaping.field_path import Many, split
from gqlmcp.errors import CallError
from gqlmcp.schema.scalars import JSON
from gqlmcp.upstream.messages import Reply

_UNITS_PER_REPLY = 200
_SMALL_REPLY = 4096


class RowReader:
    """Reads for one route of the document, and for the links beneath it."""

    def __init__(self, context: Context, item: Any = NO_ITEM) -> None:
        self.context = context
        self._item = item
        self._streamed: dict[FieldStep, dict[int, tuple[list[Any], Shaped]]] = {}
        self.meter = context.meter
        self.evidence = Evidence()
        self.saw_mended = False
        """Some reply had a broken character."""
        self._linked: dict[Fetch, dict[LinkKey, Any]] = {}
        self._huge: dict[FieldStep, HugeList] = {}

    async def values(self, step: FieldStep, rows: list[dict[Any, Any]]) -> list[Any]:
        """For a path: a list that is in doubt is no value to work with."""
        if (values := held_values(step, rows)) is not None:
            return values
        values = await self.unshaped(step, rows)
        return await self._certain(step, values) if step.fetch.answer is not step else values

    async def unshaped(self, step: FieldStep, rows: list[dict[Any, Any]]) -> list[Any]:
        await self.meter.work(len(rows))
        if step.link:
            return await self._answers(step.link, await link_keys(self.meter, step.link, rows))
        if step.is_item and not step.calc:
            return [row.get(NO_ITEM, self._item) for row in rows]
        if step.calc:
            values = await evaluate(self, step.calc, rows)
            return (
                [list(one) if type(one) is Many else one for one in values]
                if step.calc.may_be_list
                else values
            )
        if step.unchecked:
            self.evidence.look(step, rows)
        if (key := step.key) is None:
            return [row.get(None, row) for row in rows]
        return list(map(dict.get, rows, repeat(key)))

    def keep_streamed(self, step: FieldStep, first_pages: list[Any], shaped: Shaped) -> None:
        """A paged answer holds only its first page. Where the step meets that list, this is its result."""
        self._streamed.setdefault(step, {}).update((id(rows), (rows, shaped)) for rows in first_pages)

    def shapes(self, step: FieldStep) -> bool:
        return step.shaping is not None or step in self._streamed

    async def shape(self, step: FieldStep, values: list[Any]) -> Shaped:
        if (streamed := self._streamed.get(step)) is None:
            return await self._shape(step, values)
        done = {index: streamed[id(value)][1] for index, value in enumerate(values) if id(value) in streamed}
        rest = [None if index in done else value for index, value in enumerate(values)]
        shaped = await self._shape(step, rest) if step.shaping else Shaped(rest)
        shaped.counts = shaped.counts or [None] * len(values)
        for index, own in done.items():
            shaped.lists[index], shaped.counts[index] = own.lists[0], own.counts[0] if own.counts else None
            if own.doubts:
                shaped.doubts[index] = own.doubts[0]
        return shaped

    async def _shape(self, step: FieldStep, values: list[Any]) -> Shaped:
        assert step.shaping is not None
        await self.meter.work(len(values))
        operands = self.context.operands[step]
        indexes = [index for index, value in enumerate(values) if type(value) is list]
        lists = values if len(indexes) == len(values) else [values[index] for index in indexes]
        if not step.shaping.only_slices and lists:
            shaper = Shaper(self, step, operands, len(lists))
            if are_undecoded(lists[0]):
                for _, chunk in chunks(lists[0]):
                    await shaper.feed([await self.decoded_rows(step, chunk)])
            else:
                await shaper.feed(lists)
            shaped = await shaper.finish()
        elif window := operands.window:
            shaped = Shaped([one[window] for one in lists], list(map(len, lists)))
        else:
            shaped = Shaped(lists)
        if shaped.lists and are_undecoded(shaped.lists[0]):
            parts = [await self.decoded_rows(step, chunk) for _, chunk in chunks(shaped.lists[0])]
            shaped.lists = [list(chain.from_iterable(parts))]
        return shaped if lists is values else _among_others(step, values, indexes, shaped)

    async def _certain(self, step: FieldStep, values: list[Any]) -> list[Any]:
        if not self.shapes(step):
            return values
        shaped = await self.shape(step, values)
        return (
            [shaped.doubts.get(index, one) for index, one in enumerate(shaped.lists)]
            if shaped.doubts
            else shaped.lists
        )

    async def for_each(
        self, fetch: Fetch, keys: Iterable[LinkKey], job: Callable[..., Awaitable[None]]
    ) -> None:
        """Run a job for each key of a link. It also gets the key's reply where a batch has brought that."""
        link, calls = fetch.route.link, self.context.calls
        # The list route would not get the arguments that the caller wrote for the item route.
        if link and link.batch and not (fetch.answer.node.arguments or fetch.lists):
            keys = await Batches(calls, self.meter, link, job).answer(list(keys))
        await calls.for_each(keys, job, fetch.route.operation)

    def arguments(self, fetch: Fetch, key: LinkKey) -> Arguments:
        """Those of one call of a link."""
        link = fetch.route.link
        assert link is not None
        arguments = link_arguments(link, key, self.context.arguments(fetch))
        if unset := [one.slot for one in link.inputs if one.inherited and arguments[one.slot] is None]:
            raise unknown_scope(fetch, unset)
        return arguments

    async def call(self, fetch: Fetch, arguments: Arguments) -> Reply:
        """One call of a link or of `@each`, or all the calls of a paged read."""
        calls = self.context.calls
        arguments = arguments | fetch.headers if fetch.headers else arguments
        try:
            if not fetch.lists:
                return await calls.share(fetch.route.operation, arguments)
            call = calls.share if fetch.route.link or fetch.each else calls.start
            return await PagedRead(self, fetch, arguments, call).reply()
        except CallError as error:
            raise name_arguments(error.with_traceback(None), fetch) from None

    async def value(self, fetch: Fetch, arguments: Arguments, reply: Reply) -> Any:
        """The reply decoded, and ready for the links inside it. Raises CallError."""
        if type(reply) is PagedReply and reply.is_merged:
            return reply.value
        return await for_links(self.meter, fetch, arguments, self.decoded(fetch, reply))

    async def huge_value(self, fetch: Fetch, arguments: Arguments, reply: Reply) -> Any:
        """Like `value`, but the rows of a long list may be left for `decoded_rows`."""
        if found := await huge_list(fetch, reply):
            huge, rows = found
            self.saw_mended |= reply.is_mended
            with suppress(CallError):  # the whole reply tells what is wrong with it
                if type(place := huge.rows_in(value := self.decoded(fetch, huge.reply_with([])))) is list:
                    place += rows
                    self._huge[huge.step], reply.length = huge, len(rows) if huge.key is None else None
                    return value
        return await self.value(fetch, arguments, reply)

    async def decoded_rows(self, step: FieldStep, rows: list[Any]) -> list[Any]:
        huge = self._huge[step]
        await self.meter.work((reply := huge.reply_with(rows)).size // JSON_BYTES_PER_UNIT)
        decoded: list[Any] = huge.rows_in(self.decoded(step.fetch, reply))
        return decoded

    def decoded(self, fetch: Fetch, reply: Reply, also: tuple[str, ...] = ()) -> Any:
        value = decoded(fetch, reply, also)
        self.saw_mended |= reply.is_mended
        return value

    async def earn(self, reply: Reply) -> None:
        """Before a reply is decoded."""
        await self.meter.work(_UNITS_PER_REPLY + reply.size // JSON_BYTES_PER_UNIT, reply.size)

    async def _answers(self, fetch: Fetch, keys: list[Any]) -> list[Any]:
        """The answer for each key, or for each list of keys. A key's call is made once."""
        if list in set(map(type, keys)):
            lists = [key if type(key) is list else [key] for key in keys]
            answers = split(await self._answers(fetch, list(chain.from_iterable(lists))), lists)
            return [part if type(key) is list else part[0] for key, part in zip(keys, answers, strict=True)]
        known = self._linked.setdefault(fetch, {None: None})

        async def load(key: Any, reply: Reply | None = None) -> None:
            try:
                self.meter.hold(0)
                arguments = self.arguments(fetch, key)
                await self.earn(reply := reply or await self.call(fetch, arguments))
                (known[key],) = await self._certain(fetch.answer, [await self.value(fetch, arguments, reply)])
                if reply.size > _SMALL_REPLY or type(reply) is PagedReply:
                    self.meter.hold(memory_of(known[key]))
            except CallError as error:
                known[key] = error.with_traceback(None)

        wanted = [key for key in dict.fromkeys(keys) if type(key) is not CallError and key not in known]
        await self.for_each(fetch, wanted, load)
        return [known.get(key, key) for key in keys]


def held_values(step: FieldStep, rows: list[dict[Any, Any]]) -> list[Any] | None:
    """What flattening or grouping has put in the rows for this step, if anything."""
    if step.aggregate or step.flatten or step.holds_aggregate or step.holds_flatten:
        for key in (step.aggregate or step, step):
            if all(key in row for row in rows):
                return [row[key] for row in rows]
    return None


def _among_others(step: FieldStep, values: list[Any], indexes: list[int], shaped: Shaped) -> Shaped:
    """The shaped lists, back among the values that are no lists."""
    whole = Shaped([_not_a_list(step, value) for value in values], [None] * len(values))
    assert whole.counts is not None
    for number, index in enumerate(indexes):
        whole.lists[index] = shaped.lists[number]
        whole.counts[index] = shaped.counts[number] if shaped.counts else None
    whole.doubts = {indexes[number]: doubt for number, doubt in shaped.doubts.items()}
    return whole


def _not_a_list(step: FieldStep, value: Any) -> Any:
    """Where the schema promises a list, the step's form reports what came instead."""
    is_untyped = step.type is JSON and not isinstance(step.form, ListForm)
    if not (is_untyped and step.is_list) or value is None or type(value) in (CallError, list):
        return value
    return invalid(f"These directives act on lists, and this value is not one.{advice_to_select_list(value)}")


def advice_to_select_list(value: Any) -> str:
    """Sentences with a leading space, for a value that was taken for a list."""
    if not isinstance(value, dict):
        return " Remove the directive."
    keys = f" Its keys are {listed(map(str, value))}."
    key = next((key for key, inner in value.items() if type(inner) is list), None)
    if key is None:
        return f"{keys} Select a list inside one of them, or remove the directive."
    return f"{keys} Select the list, as in `{{ {key} @... {{ id }} }}`."
