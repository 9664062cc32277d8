"""`@count`, `@sum`, `@avg`, `@min` and `@max`: each takes values a chunk at a time, with their groups."""

from collections import Counter, defaultdict
from decimal import Decimal, localcontext
from types import NoneType
from typing import Any, Protocol

from gqlmcp.engine.plan.steps import Aggregate
from gqlmcp.engine.refusal import invalid
from gqlmcp.engine.shaping.comparison import Family, identities
from gqlmcp.engine.shaping.field_path import RowSource
from gqlmcp.engine.shaping.operators import EXACT, UnfitError, exact, mean, spelled_as
from gqlmcp.engine.shaping.ordering import Ordering, sort_keys

Buckets = dict[int, list[Any]]
"""The values that are not null, by the number of their group."""


class Summary(Protocol):
    async def add(self, source: RowSource, buckets: Buckets) -> None: ...

    def result(self, group: int) -> Any: ...


def summary_for(aggregate: Aggregate) -> Summary:
    if aggregate.name == "count":
        return _DistinctCount(aggregate) if aggregate.distinct else _Count()
    return _Total(aggregate) if aggregate.name in ("sum", "avg") else _Extreme(aggregate)


def by_group(groups: list[int], values: list[Any]) -> Buckets:
    if groups and groups.count(groups[0]) == len(groups) and NoneType not in set(map(type, values)):
        return {groups[0]: values}
    buckets: Buckets = defaultdict(list)
    for group, value in zip(groups, values, strict=True):
        if value is not None:
            buckets[group].append(value)
    return buckets


class _Count:
    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    async def add(self, source: RowSource, buckets: Buckets) -> None:
        for group, values in buckets.items():
            self._counts[group] += len(values)

    def result(self, group: int) -> int:
        return self._counts[group]


class _DistinctCount:
    def __init__(self, aggregate: Aggregate) -> None:
        self._leaf = aggregate.input.leaf
        self._seen: dict[int, set[Any]] = defaultdict(set)

    async def add(self, source: RowSource, buckets: Buckets) -> None:
        for group, values in buckets.items():
            self._seen[group].update(identities(values, self._leaf))

    def result(self, group: int) -> int:
        return len(self._seen[group])


class _Total(_Count):
    """Exact: a double counts as the decimal number that was sent, so 0.1 and 0.2 make 0.3."""

    def __init__(self, aggregate: Aggregate) -> None:
        super().__init__()
        self._aggregate = aggregate
        self._sums: dict[int, int | Decimal] = defaultdict(int)
        self._kinds: set[type] = set()

    async def add(self, source: RowSource, buckets: Buckets) -> None:
        await super().add(source, buckets)
        try:
            with localcontext(EXACT):
                for group, values in buckets.items():
                    self._kinds |= (kinds := set(map(type, values)))
                    numbers = map(Decimal, map(repr, values)) if kinds == {float} else map(exact, values)
                    self._sums[group] += sum(values if kinds == {int} else numbers)
        except UnfitError as error:
            aggregate = self._aggregate
            raise invalid(
                f"@{aggregate.name} of '{aggregate.input.text}' cannot be worked out: {error}."
            ) from None

    def result(self, group: int) -> Any:
        if self._aggregate.name == "sum":
            return spelled_as(self._sums[group], self._kinds)
        return mean(self._sums[group], count, self._kinds) if (count := self._counts[group]) else None


class _Extreme:
    def __init__(self, aggregate: Aggregate) -> None:
        self._choose = min if aggregate.name == "min" else max
        self._ordering = Ordering(aggregate.input)
        self._best: dict[tuple[int, Family | None], Any] = {}

    async def add(self, source: RowSource, buckets: Buckets) -> None:
        self._ordering.see(source, [value for values in buckets.values() for value in values])
        for reading in self._ordering.readings:
            for group, values in buckets.items():
                if (group, reading) in self._best:
                    values = [self._best[group, reading], *values]
                keys = await sort_keys(source.meter, values, reading)
                self._best[group, reading] = values[keys.index(self._choose(keys))]

    def result(self, group: int) -> Any:
        return self._best.get((group, self._ordering.readings[0]))
