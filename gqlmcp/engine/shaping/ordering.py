"""The order of one term's values, for `@sort`, `@min` and `@max`."""

import heapq
from itertools import islice
from typing import Any

from gqlmcp.engine.meter import Meter
from gqlmcp.engine.plan.steps import Term
from gqlmcp.engine.shaping.comparison import (
    PLAIN_NUMBERS,
    Family,
    are_aligned,
    family_of,
    may_spell_numbers,
    rank,
    spells_amount,
)
from gqlmcp.engine.shaping.field_path import RowSource

_SORTED_AT_ONCE = 3_000
_SAMPLE = 40


class Ordering:
    """Strings are ordered as numbers if all of them spell an amount, which only the last page can settle."""

    def __init__(self, term: Term) -> None:
        self.readings: tuple[Family | None, ...] = (family_of(term.leaf),)
        """The ways to read the values that are still open. The first is right if no more values come."""
        if may_spell_numbers(term.leaf):
            self.readings = (Family.NUMBER, None)
        self.sample: list[str] = []
        """The first strings that it saw."""
        self._term = term
        self._is_aligned = may_spell_numbers(term.leaf)
        """The strings so far have one order as text and by value."""

    def see(self, source: RowSource, values: list[Any]) -> None:
        if len(self.readings) > 1 or self._is_aligned:
            texts = [value for value in values if type(value) is str]
            self.sample += texts[: _SAMPLE - len(self.sample)]
            self._is_aligned = self._is_aligned and are_aligned(self.sample[:1] + texts)
            if not all(map(spells_amount, texts)):
                self.readings = (None,)
            if len(self.readings) == 1 and not self._is_aligned:
                source.evidence.ordered_as_text(self._term, self.sample)


async def sort_keys(meter: Meter, values: list[Any], reading: Family | None) -> list[Any]:
    """Null stays None. Plain numbers are their own keys."""
    if PLAIN_NUMBERS.issuperset(map(type, values)):
        return values
    return await meter.each(lambda value: None if value is None else rank(value, reading), values, 4)


async def stable_sort(meter: Meter, order: list[int], keys: list[Any], descending: bool) -> list[int]:
    """The indexes by their keys, with nulls last. A long list is sorted in runs, between which others run."""
    runs, nulls = [], []
    for start in range(0, len(order), _SORTED_AT_ONCE):
        await meter.work(2 * len(run := order[start : start + _SORTED_AT_ONCE]))
        nulls += [index for index in run if keys[index] is None]
        runs.append(sorted((i for i in run if keys[i] is not None), key=keys.__getitem__, reverse=descending))
    if len(runs) == 1:
        return runs[0] + nulls
    merged = heapq.merge(*runs, key=keys.__getitem__, reverse=descending)
    return await meter.map(lambda part: list(islice(merged, len(part))), order, 4) + nulls
