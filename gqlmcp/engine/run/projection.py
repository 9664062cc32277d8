"""Builds the response's values from a decoded answer, a level of rows at a time."""

from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from itertools import chain, repeat
from types import NoneType
from typing import Any

from msgspec import Raw

from gqlmcp import jsonio
from gqlmcp.engine.meter import CHUNK, JSON_BYTES_PER_UNIT, chunks
from gqlmcp.engine.plan.steps import (
    Fetch,
    FieldStep,
    Form,
    JsonForm,
    LeafForm,
    LinkForm,
    ListForm,
    ObjectForm,
    PickForm,
    UnionForm,
    item_form,
)
from gqlmcp.engine.refusal import invalid, shown
from gqlmcp.engine.run.bad_values import mismatch, respelled
from gqlmcp.engine.run.huge_lists import are_undecoded
from gqlmcp.engine.run.links import link_keys
from gqlmcp.engine.run.notes import Notes
from gqlmcp.engine.run.places import Askers, Items, Place
from gqlmcp.engine.run.reader import RowReader, advice_to_select_list, held_values
from gqlmcp.engine.shaping.field_path import split
from gqlmcp.errors import CallError

_TEXT = frozenset((str, NoneType))
_SHORT = frozenset((float, bool, NoneType))
_NUMBERS = _SHORT | {int}
_WORTH_A_RECORD = 8
"""Fewer objects are quicker to make as dicts than their record's class is."""
_LARGE_OUTPUT, _WORTH_ENCODING = 256 * 1024, 128
"""In bytes: of the output so far, and of one value."""
_UNITS_PER_OBJECT = 3


class Wanted:
    """The answers that one link step owes to the rows of a level."""

    def __init__(self) -> None:
        self.askers = Askers()
        self.answers: dict[Any, jsonio.Later] = {}
        self.copies: Counter[Any] = Counter()
        """How often each answer stands in the response."""


class Projection:
    """For one answer, which stands in the response `copies` times. Its links are left in `links`."""

    def __init__(self, reader: RowReader, notes: Notes, links: dict[Fetch, Wanted], copies: int) -> None:
        self._reader = reader
        self._meter = reader.meter
        self._notes = notes
        self._links = links
        self._copies = copies
        self._deferred: deque[Callable[[], Awaitable[None]]] = deque()
        """The next level of a tree. A queue, so that the data's depth is not the stack's."""

    async def answer(self, step: FieldStep, value: Any, place: Place) -> Any:
        (result,) = await self._shaped(step, step.form, [value], place)
        await self._finish_deferred()
        return result

    async def _finish_deferred(self) -> None:
        while self._deferred:
            await self._deferred.popleft()()

    async def _huge_chunk(self, step: FieldStep, form: Form, rows: list[Any], place: Place) -> list[Any]:
        """It is finished and encoded at once, so that its objects can go."""
        waiting, self._deferred = self._deferred, deque()
        results = await self._level(step, form, await self._reader.decoded_rows(step, rows), place)
        await self._finish_deferred()
        self._deferred = waiting
        return results if self._links else [Raw(jsonio.dumps(result)) for result in results]

    async def _field(self, step: FieldStep, rows: list[Any], place: Place) -> list[Any]:
        assert step.form is not None
        if (values := held_values(step, rows)) is not None:
            form = item_form(step.form) if step.flatten else step.form
            return await self._level(step, form or step.form, values, place)
        if step.aggregate or step.flatten:
            advice = advice_to_select_list(next(iter(rows), None))
            raise invalid(f"'{step.name}' is in no list that its directive could act on.{advice}")
        if not (step.link and step.asks):
            return await self._shaped(step, step.form, await self._reader.unshaped(step, rows), place)
        keys = await link_keys(self._meter, step.link, rows)
        return await (self._level if step.link.answer is step else self._shaped)(step, step.asks, keys, place)

    async def _shaped(self, step: FieldStep, form: Form | None, values: list[Any], place: Place) -> list[Any]:
        assert form is not None
        if self._reader.shapes(step):
            shaped = await self._reader.shape(step, values)
            values = shaped.lists
            self._notes.errors(step, place, [*shaped.doubts], [*shaped.doubts.values()])
            if shaped.counts:
                self._notes.extend("counts", place, shaped.counts)
        before, deferred = self._notes.spent, len(self._deferred)
        results = await self._level(step, form, values, place)
        if before < _LARGE_OUTPUT or self._links or len(self._deferred) > deferred:
            return results
        # Nothing in them is still to be filled in. Encoding and freeing all at the end would hold the loop.
        if self._notes.spent - before > _WORTH_ENCODING * len(results) and not isinstance(form, LeafForm):
            return [result and Raw(jsonio.dumps(result)) for result in results]
        return results

    async def _next_level(self, step: FieldStep, rows: list[Any], results: list[Any], place: Place) -> None:
        for result, value in zip(results, await self._field(step, rows, place), strict=True):
            result.value = value

    async def _level(self, step: FieldStep, form: Form, values: list[Any], place: Place) -> list[Any]:
        if len(values) > CHUNK:
            results: list[Any] = []
            changed, build = False, self._huge_chunk if are_undecoded(values) else self._level
            for indexes, chunk in chunks(values):
                results += (part := await build(step, form, chunk, (place, indexes)))
                changed |= part is not chunk
            return results if changed else values
        await self._meter.work(len(values))
        kinds = set(map(type, values))
        if not kinds <= form.kinds:
            values = self._without_faults(step, form, values, place)
            kinds = set(map(type, values))
        if isinstance(form, LeafForm):
            return await self._leaves(values, kinds)
        if len(kinds) == 1:
            return await self._alike(step, form, values, place, kinds.pop())
        return await _by_part(list(map(type, values)), values, place, partial(self._alike, step, form))

    async def _alike(
        self, step: FieldStep, form: Form, values: list[Any], place: Place, kind: Any
    ) -> list[Any]:
        """Values of one Python type, which their form allows."""
        if kind is NoneType:
            return values
        if isinstance(form, ObjectForm) and kind is dict:
            return await self._objects(form, values, place)
        if isinstance(form, ListForm):
            return await self._lists(step, form.item, values, place)
        if isinstance(form, LinkForm):
            return self._ask(form.fetch, values, place)
        if isinstance(form, UnionForm):
            await self._meter.work(len(values) * len(form.members))
            return await _by_part(
                [form.pick(row.get(None, row)) for row in values],
                values,
                place,
                partial(self._members, step, form),
            )
        if kind is list:
            results: list[Any] = [[] for _ in values]
            self._deferred.append(partial(self._fill_lists, step, form, values, results, place))
            return results
        assert isinstance(form, PickForm)
        return await self._picked(form, values, place)

    async def _objects(self, form: ObjectForm, rows: list[Any], place: Place) -> list[Any]:
        blank = form.blank
        self._notes.spend(
            self._copies * len(rows) * sum(len(step.name) + 4 for step in form.fields if not step.flatten)
        )
        await self._meter.work(len(rows) * (_UNITS_PER_OBJECT + len(blank) // 8))
        columns: dict[str, Iterable[Any]] = {name: repeat(value, len(rows)) for name, value in blank.items()}
        for step in form.fields:
            if step.flatten and step.node.selection_set:
                found = map(jsonio.as_dict, await self._field(step, rows, place))
                items = [item if type(item) is dict else {} for item in found]
                columns |= {key: [item.get(key) for item in items] for key in set().union(*items)}
            elif step.repeats:
                columns[step.name] = later = [jsonio.Later() for _ in rows]
                self._deferred.append(partial(self._next_level, step, rows, later, (place, step.name)))
            else:
                columns[step.name] = await self._field(step, rows, (place, step.name))
        if len(rows) >= _WORTH_A_RECORD and blank:
            return list(map(jsonio.record(tuple(blank)), *columns.values()))
        return [dict(zip(blank, row, strict=False)) for row in zip(*columns.values(), rows, strict=True)]

    async def _members(
        self, step: FieldStep, form: UnionForm, rows: list[Any], place: Place, name: str | None
    ) -> list[Any]:
        if member := form.members.get(name):
            if not member.blank:
                advice = f"Add `... on {name} {{ }}`, or select fields with no fragment."
                self._reader.evidence.warn(
                    step, f"An object is a {name}, which no fragment matches. {advice}", member.name
                )
            return await self._objects(member, rows, place)
        self._notes.errors(
            step, place, range(len(rows)), [partial(mismatch, form.name, row.get(None, row)) for row in rows]
        )
        return [None] * len(rows)

    async def _lists(self, step: FieldStep, form: Form, lists: list[Any], place: Place) -> list[Any]:
        items = lists[0] if len(lists) == 1 else list(chain.from_iterable(lists))
        results = await self._level(step, form, items, (place, Items(lists))) if items else items
        return lists if results is items else split(results, lists)

    async def _fill_lists(
        self, step: FieldStep, form: Form, lists: list[Any], results: list[Any], place: Place
    ) -> None:
        for result, items in zip(results, await self._lists(step, form, lists, place), strict=True):
            result += items

    async def _picked(self, form: PickForm, values: list[Any], place: Place) -> list[Any]:
        results: list[Any] = [{} if type(value) is dict else None for value in values]
        for step in form.fields:
            await self._meter.work(len(values))
            self._reader.evidence.look(step, values)
            key, goes_on = step.key, isinstance(step.form, PickForm)
            having = [index for index, value in enumerate(values) if type(value) is dict and key in value]
            if not having:
                continue
            self._notes.spend(self._copies * len(having) * (len(step.name) + 3))
            inner = [values[index][key] for index in having]
            picked = await self._shaped(step, step.form, inner, ((place, having), step.name))
            for index, given, value in zip(having, inner, picked, strict=True):
                if not goes_on or value is not None or given is None:
                    results[index][key] = value
        return results

    def _ask(self, fetch: Fetch, keys: list[Any], place: Place) -> list[Any]:
        wanted = self._links.get(fetch) or self._links.setdefault(fetch, Wanted())
        wanted.askers.levels.append((place, keys))
        for key, count in Counter(keys).items():
            wanted.copies[key] += count * self._copies
            if key not in wanted.answers:
                wanted.answers[key] = jsonio.Later()
        return list(map(wanted.answers.__getitem__, keys))

    async def _leaves(self, values: list[Any], kinds: set[type]) -> list[Any]:
        """Charges their bytes before they are written, since aliases and links can repeat a long one."""
        if kinds <= _TEXT:
            self._notes.spend(self._copies * sum(map(len, filter(None, values))))
        elif kinds <= _NUMBERS:
            size = len(values) if kinds <= _SHORT else len(jsonio.dumps(values)) - len(values) - 1
            self._notes.spend(self._copies * size)
        else:
            return await self._encoded(values)
        return values

    async def _encoded(self, values: list[Any]) -> list[Any]:
        encoded, size = [], 0
        for value in values:
            encoded.append(Raw(json := jsonio.dumps(value)))
            if (size := size + len(json)) > CHUNK * JSON_BYTES_PER_UNIT or len(encoded) == len(values):
                self._notes.spend(self._copies * size)
                await self._meter.work(size // JSON_BYTES_PER_UNIT)
                size = 0
        return encoded

    def _without_faults(self, step: FieldStep, form: Form, values: list[Any], place: Place) -> list[Any]:
        """The values with null for each that its form does not allow, and an error at its path."""
        values, indexes, errors = list(values), [], []
        misfit = _has_no_keys if isinstance(form, JsonForm) else mismatch
        for index, value in enumerate(values):
            if type(value) not in form.kinds:
                values[index] = respelled(form.name, value) if isinstance(form, LeafForm) else None
                if values[index] is None:
                    indexes.append(index)
                    errors.append(value if type(value) is CallError else partial(misfit, form.name, value))
        self._notes.errors(step, place, indexes, errors)
        return values


def _has_no_keys(_: str, value: Any) -> CallError:
    return invalid(f"This value, {shown(value)}, has no keys. Leave out the braces.")


async def _by_part(
    labels: Sequence[Any],
    values: list[Any],
    place: Place,
    build: Callable[[list[Any], Place, Any], Awaitable[list[Any]]],
) -> list[Any]:
    """Build the values of each label together, and put the results back in order."""
    parts: dict[Any, list[int]] = {}
    for index, label in enumerate(labels):
        parts.setdefault(label, []).append(index)
    results: list[Any] = [None] * len(values)
    for label, indexes in parts.items():
        built = await build([values[index] for index in indexes], (place, indexes), label)
        for index, result in zip(indexes, built, strict=True):
            results[index] = result
    return results
