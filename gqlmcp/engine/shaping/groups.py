"""Changes what a row is: `@flatten` makes one for each item, and aggregates one for each group.

A new row is an annotated copy of an old one. It holds each item, each result and each object on the way to
them under the step that selects it, where later steps find them.
"""

from collections.abc import Hashable
from itertools import chain
from typing import Any

from gqlmcp.engine.meter import chunks
from gqlmcp.engine.plan.steps import (
    FieldStep,
    Form,
    JsonForm,
    ListForm,
    ObjectForm,
    PickForm,
    UnionForm,
    item_form,
    row_fields,
)
from gqlmcp.engine.refusal import invalid
from gqlmcp.engine.shaping.aggregates import Summary, by_group, summary_for
from gqlmcp.engine.shaping.comparison import identities
from gqlmcp.engine.shaping.expressions import evaluate
from gqlmcp.engine.shaping.field_path import RowSource, annotated, failure_in, owners_of, read_path, split
from gqlmcp.errors import CallError

_UNITS_PER_COPY = 8


class Regrouping:
    """For one list of the document. A row fails if it needs a link that did not answer."""

    def __init__(self, source: RowSource, step: FieldStep) -> None:
        self._source = source
        self._step = step
        self._is_list: dict[FieldStep, bool] = {}
        self._summaries: dict[FieldStep, Summary] = {}
        self._numbers: dict[Hashable, int] = {}
        self._first_rows: list[Any] = []
        self._owners: list[int] = []
        self._has_keys = False

    async def flattened(self, step: FieldStep, rows: list[Any]) -> tuple[list[Any], list[int]]:
        """A row for each item of these rows' flattened lists, with the index of the row that it is from."""
        origins = list(range(len(rows)))
        for inner in (one for one in row_fields(step) if one.flatten or one.holds_flatten):
            values = await read_path(self._source, [inner], rows)
            if not inner.flatten and self._keeps_its_own(inner, values):
                continue
            lists = [_items_of(inner, value) for value in values] if inner.flatten else [[v] for v in values]
            parents = owners_of(lists)
            pairs: list[tuple[int, Any]] = []
            for indexes, chunk in chunks(list(chain.from_iterable(lists))):
                items, sources = await self.flattened(inner, chunk)
                await self._source.meter.work(_UNITS_PER_COPY * len(items))
                pairs += [
                    (p := parents[indexes[s]], _with(rows[p], inner, i))
                    for s, i in zip(sources, items, strict=True)
                ]
            origins, rows = [origins[parent] for parent, _ in pairs], [row for _, row in pairs]
        return rows, origins

    async def add(self, rows: list[Any], owners: list[int]) -> list[Any] | None:
        """Group the rows. Gives a CallError for each that failed; or None if nothing summarises them."""
        keys: list[list[Any]] = [owners]
        inputs: dict[FieldStep, list[Any]] = {}
        await self._gather(self._step, rows, keys, inputs)
        if not inputs:
            return None
        self._has_keys = len(keys) > 1
        failures: list[Any] = [None] * len(rows)
        if any(CallError in set(map(type, column)) for column in (*keys[1:], *inputs.values())):
            found = map(failure_in, zip(rows, *keys, *inputs.values(), strict=True))
            failures = [one if type(one) is CallError else None for one in found]
            rows, *keys = (_without(failures, column) for column in (rows, *keys))
            inputs = {step: _without(failures, column) for step, column in inputs.items()}
        groups = self._numbered(rows, keys)
        for step, values in inputs.items():
            assert step.aggregate is not None
            await self._source.meter.work(3 * len(values))
            summary = self._summaries.get(step) or self._summaries.setdefault(
                step, summary_for(step.aggregate)
            )
            await summary.add(self._source, by_group(groups, values))
        return failures

    async def groups(self, lists: int) -> tuple[list[Any], list[int]]:
        """A row for each group, with its list. With no other field selected, even an empty list has one."""
        if not self._has_keys:
            self._numbered([None] * lists, [list(range(lists))])
        rows: list[Any] = []
        for numbers, chunk in chunks(self._first_rows):
            rows += await self._summarised(self._step, chunk, numbers)
        return rows, self._owners

    def _numbered(self, rows: list[Any], keys: list[list[Any]]) -> list[int]:
        numbers, combined = self._numbers, list(zip(*keys, strict=True)) if len(keys) > 1 else keys[0]
        if len(keys) == 1 and combined and combined[0] == combined[-1] and combined[0] in numbers:
            return [numbers[combined[0]]] * len(combined)  # The rows come list by list.
        if not all(map(numbers.__contains__, combined)):
            for key, row, owner in zip(combined, rows, keys[0], strict=True):
                if key not in numbers:
                    numbers[key] = len(numbers)
                    self._first_rows.append(row)
                    self._owners.append(owner)
        return list(map(numbers.__getitem__, combined))

    async def _gather(
        self, step: FieldStep, rows: list[Any], keys: list[list[Any]], inputs: dict[FieldStep, list[Any]]
    ) -> None:
        """The values that tell groups apart, and those that are summarised."""
        if isinstance(form := item_form(step.form), UnionForm):
            keys.append(await self._member_keys(form, rows, form.shared.fields))
        for inner in row_fields(step):
            if inner.aggregate:
                inputs[inner] = await evaluate(self._source, inner.aggregate.input, rows)
            elif not inner.after_grouping:
                values = await read_path(self._source, [inner], rows)
                if inner.holds_aggregate and (inner.flatten or not self._keeps_its_own(inner, values)):
                    await self._gather(inner, values, keys, inputs)
                else:
                    keys.append(await self._keys(inner, _form_in_row(inner), values))

    async def _summarised(self, step: FieldStep, rows: list[Any], numbers: Any) -> list[Any]:
        await self._source.meter.work(_UNITS_PER_COPY * len(rows))
        results = list(map(annotated, rows))
        for inner in row_fields(step):
            if inner.aggregate:
                summary = self._summaries.get(inner) or summary_for(inner.aggregate)
                key: Any = inner.aggregate
                values = await self._source.meter.each(summary.result, list(numbers), 4)
            elif inner.holds_aggregate and inner.lifts and not self._is_list.get(inner):
                key, values = inner, await read_path(self._source, [inner], rows)
                values = await self._summarised(inner, values, numbers)
            else:
                continue
            for result, value in zip(results, values, strict=True):
                result[key] = value
        return results

    def _keeps_its_own(self, step: FieldStep, values: list[Any]) -> bool:
        """Whether it is a list, and so the nearest for what is inside. Of JSON only the data can tell."""
        if step.is_list is not None:
            return step.is_list
        kinds = set(map(type, values))
        is_list = self._is_list.setdefault(step, list in kinds) if values else self._is_list.get(step, False)
        if (dict if is_list else list) in kinds:
            advice = "Put @flatten on it to summarise across rows, or @all to summarise within each."
            raise invalid(f"'{step.name}' is a list in only some rows. {advice}")
        return is_list

    async def _keys(self, step: FieldStep, form: Form | None, values: list[Any]) -> list[Any]:
        """For each value, what it shares with those that are written alike in the response."""
        await self._source.meter.work(2 * len(values))
        kinds = set(map(type, values))
        if list in kinds and isinstance(form, ListForm | JsonForm | PickForm):
            lists = [value if type(value) is list else [value] for value in values]
            inner = form.item if isinstance(form, ListForm) else form
            items: list[Any] = []
            for _, chunk in chunks(list(chain.from_iterable(lists))):
                items += await self._keys(step, inner, chunk)
            parts = zip(values, split(items, lists), strict=True)
            return [failure_in((list, *part)) if type(value) is list else part[0] for value, part in parts]
        if isinstance(form, UnionForm):
            return await self._member_keys(form, values, [])
        if isinstance(form, ObjectForm | PickForm):
            return await self._object_keys(form.fields, values)
        leaf = step.calc.leaf if step.calc else step.type
        if CallError not in kinds:
            return identities(values, leaf)
        found = identities([None if type(value) is CallError else value for value in values], leaf)
        return [value if type(value) is CallError else key for value, key in zip(values, found, strict=True)]

    async def _object_keys(self, fields: list[FieldStep], values: list[Any]) -> list[Any]:
        columns = [[value if type(value) is CallError else type(value) for value in values]]
        for inner in fields:
            found = await read_path(self._source, [inner], values)
            columns.append(await self._keys(inner, _form_in_row(inner), found))
        keys = list(zip(*columns, strict=True))
        return list(map(failure_in, keys)) if any(CallError in set(map(type, c)) for c in columns) else keys

    async def _member_keys(self, form: UnionForm, values: list[Any], apart: list[FieldStep]) -> list[Any]:
        names = [form.pick(value.get(None, value)) if type(value) is dict else None for value in values]
        keys: list[Any] = [value if type(value) is CallError else None for value in values]
        for name in set(names) & form.members.keys():
            indexes = [index for index, one in enumerate(names) if one == name]
            fields = [inner for inner in form.members[name].fields if inner not in apart]
            for index, key in zip(
                indexes, await self._object_keys(fields, [values[i] for i in indexes]), strict=True
            ):
                keys[index] = key if type(key) is CallError else (name, key)
        return keys


def _form_in_row(step: FieldStep) -> Form | None:
    return item_form(step.form) if step.flatten else step.form


def _items_of(step: FieldStep, value: Any) -> list[Any]:
    if value is None or type(value) is list:
        return value or []
    if type(value) is not CallError:
        raise invalid(f"@flatten acts on lists, and a value of '{step.name}' is not one.")
    return [value]


def _with(row: Any, step: FieldStep, value: Any) -> Any:
    if type(value) is CallError:
        return value
    copy = annotated(row)
    copy[step] = value
    return copy


def _without(failures: list[Any], values: list[Any]) -> list[Any]:
    return [value for failure, value in zip(failures, values, strict=True) if failure is None]
