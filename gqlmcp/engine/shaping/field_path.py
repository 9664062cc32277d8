"""Reads a path for all rows of a level."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice, repeat
from typing import Any, Protocol

from gqlmcp.engine.meter import Meter, chunks
from gqlmcp.engine.plan.steps import FieldStep
from gqlmcp.engine.shaping.evidence import Evidence
from gqlmcp.errors import CallError


class RowSource(Protocol):
    meter: Meter
    evidence: Evidence

    async def values(self, step: FieldStep, rows: list[dict[Any, Any]]) -> list[Any]:
        """The step's value for each object, after its directives. Where that is unknown, a CallError."""


class Many(list[Any]):
    """The values of a path that goes through a list."""


def annotated(row: Any) -> dict[Any, Any]:
    """A copy of a row, which takes values under keys that are no strings. The row as sent is under None."""
    if type(row) is not dict:
        return {None: {}}
    return {None: row, **row}


async def read_path(source: RowSource, steps: Sequence[FieldStep], rows: list[Any]) -> list[Any]:
    """One value for each row: null where it is missing, and `Many` where the path goes through a list."""
    values = rows
    for number, step in enumerate(steps):
        kinds = set(map(type, values))
        if list in kinds:
            return await _through_lists(source, steps[number:], values)
        objects = values if kinds == {dict} else [value for value in values if type(value) is dict]
        if step is steps[-1]:
            source.evidence.reach(step, objects)
        if objects is values:
            values = await source.values(step, values)
            continue
        if step.unchecked:
            source.evidence.look(step, values)
        found = iter(await source.values(step, objects))
        values = [next(found) if type(v) is dict else v if type(v) is CallError else None for v in values]
    return values


async def _through_lists(source: RowSource, steps: Sequence[FieldStep], values: list[Any]) -> list[Any]:
    lists = [value if type(value) is list else [value] for value in values]
    found: list[Any] = []
    for _, items in chunks(list(chain.from_iterable(lists))):
        found += await read_path(source, steps, items)
    kinds = set(map(type, found))
    results = [
        part[0] if type(value) is not list else Many(_joined(part) if Many in kinds else part)
        for value, part in zip(values, split(found, lists), strict=True)
    ]
    return (
        [failure_in(one) if type(one) is Many else one for one in results] if CallError in kinds else results
    )


def _joined(values: list[Any]) -> Iterable[Any]:
    return chain.from_iterable(value if type(value) is Many else [value] for value in values)


def failure_in(values: Any) -> Any:
    """The values, unless one is a CallError: what is made from an unknown value is unknown too."""
    return next((value for value in values if type(value) is CallError), values)


def split(items: list[Any], lists: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """The items as lists that are as long as the given ones."""
    if len(lists) == 1:
        return [items]
    remaining = iter(items)
    return [list(islice(remaining, length)) for length in map(len, lists)]


def owners_of(lists: Sequence[Sequence[Any]]) -> list[int]:
    """For each item of the lists in turn, the index of the list that holds it."""
    return list(chain.from_iterable(map(repeat, range(len(lists)), map(len, lists))))
