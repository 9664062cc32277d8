"""Reads a directive's path for all rows of a level, and notes the keys that no value had."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Protocol

from gqlmcp.engine.meter import Meter, chunks
from gqlmcp.engine.plan.steps import FieldStep
from gqlmcp.engine.refusal import invalid, listed
from gqlmcp.errors import CallError

_KEYS_SHOWN = 40


class Evidence:
    """What one route's data has shown of the keys that no schema vouches for."""

    def __init__(self) -> None:
        self.found: set[FieldStep] = set()
        self._missed: dict[FieldStep, dict[str, None]] = {}

    def look(self, step: FieldStep, values: list[Any]) -> None:
        if step in self.found:
            return
        objects = [value for value in values if type(value) is dict]
        if any(step.key in value for value in objects):
            self.found.add(step)
        elif any(value is not None for value in values):
            there = self._missed.setdefault(step, {})
            for value in objects[:_KEYS_SHOWN] if len(there) < _KEYS_SHOWN else ():
                there |= dict.fromkeys(islice(value, _KEYS_SHOWN))

    def problems(self) -> Iterator[tuple[FieldStep, CallError]]:
        """The steps that had values to read from, none of which had their key."""
        for step, keys in self._missed.items():
            if step not in self.found:
                names = listed(f"[{key}]" if "." in key else key for key in keys)
                there = f"The keys there are: {names}." if keys else "The values there have no keys."
                yield step, invalid(f"Nothing in the data has the path '{step.unchecked}'. {there}")


class RowSource(Protocol):
    meter: Meter
    evidence: Evidence

    async def values(self, step: FieldStep, rows: list[dict[Any, Any]]) -> list[Any]:
        """The step's value for each object. Where a call failed, its CallError is the value."""


class Many(list[Any]):
    """The values of a path that goes through a list."""


async def read_path(source: RowSource, steps: Sequence[FieldStep], rows: list[Any]) -> list[Any]:
    """One value for each row: null where it is missing, and `Many` where the path goes through a list."""
    values = rows
    for number, step in enumerate(steps):
        kinds = set(map(type, values))
        if list in kinds:
            return await _through_lists(source, steps[number:], values)
        if step.unchecked:
            source.evidence.look(step, values)
        if kinds == {dict}:
            values = await source.values(step, values)
        else:
            found = iter(await source.values(step, [value for value in values if type(value) is dict]))
            values = [next(found) if type(v) is dict else v if type(v) is CallError else None for v in values]
    return values


async def _through_lists(source: RowSource, steps: Sequence[FieldStep], values: list[Any]) -> list[Any]:
    lists = [value if type(value) is list else [value] for value in values]
    found: list[Any] = []
    for _, items in chunks(list(chain.from_iterable(lists))):
        found += await read_path(source, steps, items)
    nested = Many in set(map(type, found))
    return [
        part[0] if type(value) is not list else Many(_joined(part) if nested else part)
        for value, part in zip(values, split(found, lists), strict=True)
    ]


def _joined(values: list[Any]) -> Iterable[Any]:
    return chain.from_iterable(value if type(value) is Many else [value] for value in values)


def split(items: list[Any], lists: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """The items as lists that are as long as the given ones."""
    if len(lists) == 1:
        return [items]
    remaining = iter(items)
    return [list(islice(remaining, length)) for length in map(len, lists)]
