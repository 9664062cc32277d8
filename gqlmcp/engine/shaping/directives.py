"""`@where`, `@sort` and `@slice`, applied in that order to all the lists of a level."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, islice, repeat
from typing import Any

from gqlmcp.engine.meter import Meter, chunks
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.steps import FieldPath, FieldStep, Shaping
from gqlmcp.engine.refusal import invalid, refused_at
from gqlmcp.engine.shaping.comparison import rank, reading_for_order
from gqlmcp.engine.shaping.conditions import Test, condition
from gqlmcp.engine.shaping.field_path import Many, RowSource, read_path, split
from gqlmcp.errors import CallError
from gqlmcp.schema.directives import SLICE, WHERE

_NUMBERS = frozenset((int, float, type(None)))
_SORTED_AT_ONCE = 10_000


@dataclass(slots=True)
class Operands:
    """One request's values for a list's directives."""

    tests: list[tuple[FieldPath, Test, bool]] = field(default_factory=list)
    sorts: list[tuple[FieldPath, bool]] = field(default_factory=list)
    window: slice | None = None


def check_operands(steps: list[FieldStep], values: Values) -> dict[FieldStep, Operands]:
    """A value that does not fit its directive refuses the whole document."""
    operands = {}
    for step in steps:
        assert step.shaping is not None
        try:
            operands[step] = _operands(step.shaping, values)
        except CallError as error:
            raise refused_at(step.node, error) from None
    return operands


def _operands(shaping: Shaping, values: Values) -> Operands:
    operands = Operands(sorts=[(path, bool(values.of(node, "desc"))) for path, node in shaping.sorts])
    for path, node in shaping.filters:
        for name, operand in values.arguments(node, WHERE.args).items():
            if name != "field":
                operands.tests.append((path, condition(name, operand, path), name != "ne"))
    if shaping.slice:
        given = values.arguments(shaping.slice, SLICE.args)
        offset, limit = given.get("offset") or 0, given.get("limit")
        if offset < 0 or (limit or 0) < 0:
            raise invalid(
                "@slice takes no negative offset or limit. For the last items, use @sort(desc: true)."
            )
        operands.window = slice(offset, None if limit is None else offset + limit)
    return operands


async def arranged(
    source: RowSource, step: FieldStep, operands: Operands, lists: list[list[Any]]
) -> list[Any]:
    """Each list, filtered and sorted."""
    everything = list(chain.from_iterable(lists))
    every_owner = list(chain.from_iterable(map(repeat, range(len(lists)), map(len, lists))))
    rows: list[Any] = []
    owners: list[int] = []
    for indexes, chunk in chunks(everything):
        kept = await _filtered(source, operands, chunk)
        rows += (chunk[index] for index in kept)
        owners += (every_owner[indexes[index]] for index in kept)
    order = list(range(len(rows)))
    for path, descending in reversed(operands.sorts):
        order = await _sorted(source, path, descending, rows, order)
    results: list[list[Any]] = [[] for _ in lists]
    for _, chunk in chunks(order):
        await source.meter.work(len(chunk))
        for index in chunk:
            results[owners[index]].append(rows[index])
    return results


async def _filtered(source: RowSource, operands: Operands, rows: list[Any]) -> Sequence[int]:
    for path in [test[0] for test in operands.tests] + [sort[0] for sort in operands.sorts]:
        # A key that any row has is no misspelling, even if an earlier condition drops that row.
        if path.steps and path.steps[-1].unchecked and path.steps[-1] not in source.evidence.found:
            await read_path(source, path.steps, rows)
    kept: Sequence[int] = range(len(rows))
    for path, test, wanted in operands.tests:
        values = await read_path(source, path.steps, [rows[index] for index in kept])
        lists = [(value or [None]) if type(value) is Many else [value] for value in values]
        met = await source.meter.map(lambda part: list(map(test, part)), [*chain.from_iterable(lists)])  # noqa: B023
        kept = list(compress(kept, (any(part) is wanted for part in split(met, lists))))
    return kept


async def _sorted(
    source: RowSource, path: FieldPath, descending: bool, rows: list[Any], order: list[int]
) -> list[int]:
    values: list[Any] = []
    for _, chunk in chunks(rows):
        found = await read_path(source, path.steps, chunk)
        values += (next(iter(value), None) if type(value) is Many else value for value in found)
    keys = values
    if not _NUMBERS.issuperset(map(type, values)):
        reading = reading_for_order(path.leaf, values)
        keys = await source.meter.map(lambda part: [rank(value, reading) for value in part], values, 4)
    present = await _stable_sort(source.meter, [i for i in order if values[i] is not None], keys, descending)
    return present + [index for index in order if values[index] is None]


async def _stable_sort(meter: Meter, order: list[int], keys: list[Any], descending: bool) -> list[int]:
    """One sort of a long list would hold up the event loop, so it is sorted in runs that are then merged."""
    runs = []
    for start in range(0, len(order), _SORTED_AT_ONCE):
        await meter.work(len(run := order[start : start + _SORTED_AT_ONCE]))
        runs.append(sorted(run, key=keys.__getitem__, reverse=descending))
    if len(runs) == 1:
        return runs[0]
    merged = heapq.merge(*runs, key=keys.__getitem__, reverse=descending)
    return await meter.map(lambda part: list(islice(merged, len(part))), order, 4)
