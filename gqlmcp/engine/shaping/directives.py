"""A list's directives in their order: flatten, filter, group, filter the groups, sort, slice.

Rows come a chunk at a time, from many lists of one level or from the pages of one. Only those that may
still be in the result are kept.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import chain, compress, product
from typing import Any

from gqlmcp.engine.meter import CHUNK, chunks
from gqlmcp.engine.plan.steps import FieldStep, Term
from gqlmcp.engine.refusal import invalid
from gqlmcp.engine.shaping.comparison import PLAIN_NUMBERS, identities
from gqlmcp.engine.shaping.conditions import Condition
from gqlmcp.engine.shaping.expressions import evaluate, truths
from gqlmcp.engine.shaping.field_path import Many, RowSource, owners_of
from gqlmcp.engine.shaping.groups import Regrouping
from gqlmcp.engine.shaping.operands import Check, Operands
from gqlmcp.engine.shaping.ordering import Ordering, sort_keys, stable_sort
from gqlmcp.errors import CallError, Code

_MOST_READINGS = 8
_OUR_OWN_STOP = (Code.LIMIT_EXCEEDED, Code.INCOMPLETE)


@dataclass(slots=True)
class Shaped:
    """The lists of a level after their directives. A CallError stands for one that has no result."""

    lists: list[Any]
    counts: list[int | None] | None = None
    """Each list's length before `@slice`, where that is certain."""
    doubts: dict[int, CallError] = field(default_factory=dict)
    """Why a list that is given may be wrong, by its index."""


class Shaper:
    def __init__(self, source: RowSource, step: FieldStep, operands: Operands, lists: int) -> None:
        assert step.shaping is not None
        self.groups: bool | None = None if step.holds_aggregate and not step.flatten else False
        """None until rows have shown whether aggregates inside JSON are about this list."""
        self._source = source
        self._step = step
        self._shaping = step.shaping
        self._operands = operands
        self._lists = lists
        self._regrouping = Regrouping(source, step)
        self._orderings = [Ordering(term) for term, _ in step.shaping.sorts]
        self._counts: Counter[int] = Counter()
        self._left_out: dict[int, tuple[int, CallError]] = {}
        self._kept: list[list[Any]] = [[] for _ in range(3 + len(self._orderings))]
        """Columns: the rows, the list of each, its value for `per`, and its value for each sort."""
        self._prune_at = CHUNK
        self._bar: float | None = None
        """In a plain top N by a number: the main key that a row must reach to have a chance."""

    @property
    def is_settled(self) -> bool:
        """More rows of the one list could change nothing but its count, and that is not asked for."""
        window, shaping = self._operands.window, self._shaping
        if self.groups is not False or shaping.sorts or shaping.per:
            return False
        return bool(window and window.stop and window.stop > window.start and self._counts[0] >= window.stop)

    @property
    def needs_every_row(self) -> bool:
        """Then a part of the rows gives a wrong result, and not just a short one."""
        return bool(self.groups or self._shaping.sorts)

    @property
    def held(self) -> int:
        """How many rows it has kept so far."""
        return len(self._kept[0])

    async def feed(self, lists: list[list[Any]]) -> None:
        every_row = lists[0] if len(lists) == 1 else list(chain.from_iterable(lists))
        every_owner = owners_of(lists)
        for indexes, rows in chunks(every_row):
            owners = every_owner[indexes[0] : indexes[-1] + 1]
            if not self._step.holds_flatten or self._step.flatten:
                await self._take(rows, owners)
                continue
            rows, origins = await self._regrouping.flattened(self._step, rows)
            for part, flat in chunks(rows):
                await self._take(flat, [owners[origins[index]] for index in part])

    async def finish(self) -> Shaped:
        if self.groups is None:
            await self._take([], [], is_last=True)
        if self.groups:
            rows, owners = await self._regrouping.groups(self._lists)
            for indexes, chunk in chunks(rows):
                await self._keep(chunk, owners[indexes[0] : indexes[-1] + 1])
        window = self._operands.window
        chosen = await self._chosen([one.readings[0] for one in self._orderings], window)
        if chosen:
            self._source.evidence.with_rows.add(self._step)
        shaped, (rows, owners, *_) = Shaped([[] for _ in range(self._lists)]), self._kept
        for _, chunk in chunks(chosen):
            await self._source.meter.work(len(chunk))
            for index in chunk:
                shaped.lists[owners[index]].append(rows[index])
        if window:
            shaped.counts = [None if n in self._left_out else self._counts[n] for n in range(self._lists)]
        for owner, (count, cause) in self._left_out.items():
            shaped.doubts[owner] = _incomplete(count, cause)
            if self.needs_every_row and cause.code in _OUR_OWN_STOP:
                shaped.lists[owner] = shaped.doubts.pop(owner)
        return shaped

    async def _take(self, rows: list[Any], owners: list[int], is_last: bool = False) -> None:
        rows, owners = self._without_failed(rows, [rows, owners])
        await self._look_for_paths(rows)
        rows, owners = await self._filtered(self._operands.filters, rows, owners)
        if not rows and not is_last:
            return
        failures = None if self.groups is False else await self._regrouping.add(rows, owners)
        if failures is not None and self._shaping.ungrouped:
            raise invalid(self._shaping.ungrouped)
        self.groups = failures is not None
        if failures is None:
            await self._keep(rows, owners)
        else:
            self._without_failed(failures, [failures, owners])

    async def _look_for_paths(self, rows: list[Any]) -> None:
        """A path that any row has is no mistake, even if an earlier condition drops that row."""
        for path in self._shaping.local_paths:
            if path not in self._source.evidence.found:
                await evaluate(self._source, path, rows)

    async def _filtered(self, checks: list[Check], rows: list[Any], owners: list[int]) -> list[list[Any]]:
        for check in checks:
            met = await evaluate(self._source, check.term if isinstance(check, Condition) else check, rows)
            met = await check.holds(self._source, met) if isinstance(check, Condition) else truths(check, met)
            rows, owners, met = self._without_failed(met, [rows, owners, met])
            rows, owners = list(compress(rows, met)), list(compress(owners, met))
        return [rows, owners]

    async def _keep(self, rows: list[Any], owners: list[int]) -> None:
        rows, owners = await self._filtered(self._operands.group_filters, rows, owners)
        per = self._shaping.per
        columns = [rows, owners, await self._column(per, rows) if per else owners]
        if per:
            columns = self._without_failed(columns[-1], columns)
            columns[2] = list(zip(columns[1], identities(columns[2], per.leaf), strict=True))
        for (term, _), ordering in zip(self._shaping.sorts, self._orderings, strict=True):
            columns.append(await self._column(term, columns[0]))
            columns = self._without_failed(columns[-1], columns)
            ordering.see(self._source, columns[-1])
        self._counts.update(columns[1] if self._lists > 1 else {0: len(columns[1])})
        if self._bar is not None and PLAIN_NUMBERS.issuperset(map(type, keys := columns[3])):
            columns = _reaching(self._bar, self._operands.descending[0], keys, columns)
        for kept, column in zip(self._kept, columns, strict=True):
            kept += column
        if len(self._kept[0]) > self._prune_at:
            await self._prune()

    async def _column(self, term: Term, rows: list[Any]) -> list[Any]:
        """A path through a list is sorted by its first value."""
        values = await evaluate(self._source, term, rows)
        return (
            [next(iter(one), None) if type(one) is Many else one for one in values]
            if term.may_be_list
            else values
        )

    async def _prune(self) -> None:
        """Drop the rows that cannot reach the slice, however the sort keys turn out to be read."""
        window = self._operands.window
        readings = list(product(*(o.readings if o.sample else o.readings[:1] for o in self._orderings)))
        if window and window.stop is not None and len(readings) <= _MOST_READINGS:
            best = [await self._chosen(list(one), slice(0, window.stop)) for one in readings]
            indexes = sorted(set(chain.from_iterable(best)))
            self._kept = [await self._source.meter.each(column.__getitem__, indexes) for column in self._kept]
            if self._orderings and self._lists == 1 and not self._shaping.per:
                self._bar = _bar_of(self._kept[3], window.stop, self._operands.descending[0])
        self._prune_at = max(CHUNK, 2 * len(self._kept[0]))

    async def _chosen(self, readings: list[Any], window: slice | None) -> list[int]:
        """The indexes of the kept rows that are in the window of their list, in order."""
        meter, order = self._source.meter, list(range(len(self._kept[0])))
        sorts = zip(self._kept[3:], readings, self._operands.descending, strict=True)
        for values, reading, descending in reversed(list(sorts)):
            order = await stable_sort(meter, order, await sort_keys(meter, values, reading), descending)
        if window is None or (self._lists == 1 and not self._shaping.per):
            return order[window or slice(None)]
        parts, seen = self._kept[2], Counter[Any]()
        stop = len(order) if window.stop is None else window.stop

        def is_inside(index: int) -> bool:
            seen[parts[index]] += 1
            return bool(window.start < seen[parts[index]] <= stop)

        return await meter.map(lambda indexes: list(filter(is_inside, indexes)), order, 2)

    def _without_failed(self, values: list[Any], columns: list[list[Any]]) -> list[list[Any]]:
        """Leave out, and count, the rows whose value is unknown. The second column has each row's list."""
        if CallError not in set(map(type, values)):
            return columns
        known = [type(value) is not CallError for value in values]
        for value, owner in zip(values, columns[1], strict=True):
            if type(value) is CallError:
                count, cause = self._left_out.get(owner, (0, value))
                self._left_out[owner] = count + 1, value if value.code in _OUR_OWN_STOP else cause
        return [list(compress(column, known)) for column in columns]


def _bar_of(keys: list[Any], wanted: int, descending: bool) -> float | None:
    """The worst key of the best rows, if there are enough of them and all are numbers."""
    is_plain = 0 < wanted <= len(keys) and {int, float}.issuperset(map(type, keys))
    return (min if descending else max)(keys) if is_plain else None


def _reaching(bar: float, descending: bool, keys: list[Any], columns: list[list[Any]]) -> list[list[Any]]:
    """The rows whose key is no worse than the bar. Nulls come last."""
    reaches = [key is not None and (key >= bar if descending else key <= bar) for key in keys]
    return [list(compress(column, reaches)) for column in columns]


def _incomplete(count: int, cause: CallError) -> CallError:
    rows = f"{count:,} rows are" if count > 1 else "1 row is"
    if hasattr(cause, "sent"):
        message = (
            f"{rows} left out, since what the directives read there breaks the document. {cause.message}"
        )
        return CallError(cause.code, message, left_out=count, **cause.details)
    message = f"{rows} left out, since a link that the directives need gave no whole answer: {cause.message}"
    return CallError(Code.INCOMPLETE, message, left_out=count, cause=str(cause.code))
