"""The directives and fields that answer a question: groups, totals and the top few."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from gqlmcp.discovery.example.columns import Column, named, usual
from gqlmcp.discovery.lists import Path
from gqlmcp.discovery.search.question import PERIODS, Question, Rank
from gqlmcp.discovery.search.vocabulary import DURATIONS, ENDS, MONEY, NAMES, SIZES, STARTS, SYNONYMS
from gqlmcp.discovery.search.words import name_terms, same_term, terms

_USUAL = {"size": SIZES, "price": MONEY, "duration": DURATIONS}
_ANY_LEAF = ("__typename",)
"""`@count` skips nulls, and this is never one."""


@dataclass(frozen=True, slots=True)
class Selected:
    path: Path
    list_at: int | None = None
    """The place in `path` of a list to flatten."""
    alias: str = ""
    directives: str = ""

    @property
    def key(self) -> str:
        """Its dotted path in the answer."""
        names = (*self.path[:-1], self.alias or self.path[-1])
        return ".".join(name for at, name in enumerate(names) if at != self.list_at or at == len(names) - 1)


@dataclass(slots=True)
class ExampleSummary:
    directives: list[str] = field(default_factory=list)
    selected: list[Selected] = field(default_factory=list)
    grouped: bool = False
    """The rows are aggregated, so any other field would split the groups."""
    fit: float = 0
    """One more for each part of the question that found a field, and one less for each that found none."""


class Summariser:
    """`subject` are the terms that name the rows, and `spent` those that became conditions."""

    def __init__(
        self, question: Question, columns: Sequence[Column], subject: Sequence[str], spent: Iterable[str]
    ) -> None:
        self._question = question
        self._columns = columns
        self._subject = subject
        self._spent = {*spent, *subject[-1:]}
        self._summary = ExampleSummary()

    def summary(self) -> ExampleSummary:
        question = self._question
        if question.rank:
            self._rank(question.rank)
        elif question.aggregate or question.by:
            self._aggregate()
        else:
            self._summary.fit += self._names_rows(question.head[:1])
        return self._summary

    def _aggregate(self) -> None:
        """As in "how many runs by state", "total amount per month" and "revenue by country"."""
        question = self._question
        groups = self._groups(question.by) if question.by else []
        self._summary.fit += self._names_rows((*question.head, *question.measure))
        self._summary.fit -= bool(question.by and not groups)
        value = None if question.aggregate == "count" else self._value(question.measure or question.head)
        if value is None and question.aggregate in ("sum", "avg"):
            value = self._usual_value("size")
            self._summary.fit -= 0.5 if value else 2
        if groups or question.aggregate:
            key = self._group(groups, value)
            if groups:
                by_period = groups[0].alias in PERIODS
                self._sort(groups[0].key if by_period else key, descending=not by_period)

    def _rank(self, rank: Rank) -> None:
        """As in "five longest runs", which ranks rows, and "top customers by sales", which ranks groups."""
        question = self._question
        groups = [] if rank.scale == "time" else self._ranked_groups()
        grouped = {term for group in groups for name in group.path for term in name_terms(name)}
        keys = (*question.measure, *(() if question.per else question.by))
        asked = [term for term in keys if term not in grouped]
        if groups:
            counted = self._names_rows(keys) and rank.scale == "size"
            self._summary.fit += counted
            value = self._value(asked) or (None if counted else self._usual_value(rank.scale))
            self._sort(self._group(groups, value), rank.descending)
        elif value := self._row_value(rank, asked):
            self._summary.selected.append(value)
            self._sort(value.key, rank.descending)
        per = self._groups(question.by) if question.per and not groups else []
        per = [one for one in per if one.list_at is None][:1]
        self._summary.selected += per
        within = "".join(f', per: "{one.key}"' for one in per)
        self._summary.directives.append(f"@slice(limit: {rank.limit}{within})")

    def _ranked_groups(self) -> list[Selected]:
        """What is ranked is named before the superlative, or else after it. It may be the rows themselves."""
        for thing in (self._question.head, self._question.measure[-1:]):
            if self._names_rows(thing):
                break
            if groups := self._groups([term for term in thing if term not in self._spent], numbers=False):
                self._summary.fit -= 0.4 * (len(groups[0].path) - 1) * (len(groups) == 1)
                return groups
        return []

    def _row_value(self, rank: Rank, asked: Sequence[str]) -> Selected | None:
        question = self._question
        self._summary.fit += self._names_rows(question.head if question.ranks_head else question.measure)
        if rank.scale == "time":
            value = self._time(asked) or _selected(next(iter(self._of_kind("time")), None))
            # Seconds since 1970 sort as well.
            value = value or _selected(usual(self._of_kind("number"), ("creat", "timestamp")))
        else:
            value = self._value(asked, flat=True) or (
                self._other_value(asked) if rank.scale == "size" else None
            )
            self._summary.fit -= bool(value is None and question.by and not question.per)
            value = value or self._usual_value(rank.scale)
        self._summary.fit -= value is None
        return value

    def _group(self, groups: list[Selected], value: Selected | None) -> str:
        """Selects the groups, their size and their value. Returns the path to sort them by."""
        aggregate = "avg" if self._question.aggregate == "avg" else "sum"
        lists = {one.path[: one.list_at + 1] for one in (*groups, value) if one and one.list_at is not None}
        taken = {name for one in groups for name in one.path}
        n, alias = (f"{name}_" if name in taken else name for name in ("n", aggregate))
        totals = [Selected(_ANY_LEAF, alias=n, directives=" @count")]
        if value and len(lists) < 2:
            totals.append(replace(value, alias=alias, directives=f"{value.directives} @{aggregate}"))
        self._summary.grouped = True
        self._summary.selected += [*groups, *totals]
        return totals[-1].key

    def _groups(self, asked: Sequence[str], numbers: bool = True) -> list[Selected]:
        period = next((term for term in asked if term in PERIODS), None)
        if period and (time := self._time(self._question.head)):
            groups = [Selected(time.path, None, period, f' @calc(expr: "{period}({time.path[-1]})")')]
        else:
            fitting = (one for one in self._columns if one.kind != "time" and not one.is_linked_list)
            # "By repository" does not mean `repos_count`.
            whole = set(asked).issuperset
            column = named((o for o in fitting if o.kind != "number" or (numbers and whole(o.terms))), asked)
            leaves = self._labels(column) if column and column.kind == "object" else [column]
            groups = [Selected(leaf.path, leaf.list_at) for leaf in leaves if leaf]
        self._summary.fit += bool(groups)
        return groups

    def _labels(self, holder: Column) -> list[Column | None]:
        """What tells the things of a group apart, and what people call them."""
        beneath = (one for one in self._columns if one.path[:-1] == holder.path)
        inside = [one for one in beneath if one.list_at == holder.list_at and len(one.terms) == 1]
        name = usual((one for one in inside if one.kind == "text"), ("login", "usernam", *NAMES))
        kind = next((one for one in inside if one.kind == "enum"), None)
        key = next((one for one in inside if one.kind == "id"), None)
        # An object such as a state has a new id in each row, which would make each row a group.
        return [key, name] if holder.linked else [name or kind or key]

    def _value(self, asked: Sequence[str], flat: bool = False) -> Selected | None:
        asked = self._unspent(asked)
        numbers = (one for one in self._columns if one.kind == "number" and not one.linked)
        value = _selected(named((one for one in numbers if one.plain or not flat), asked, self._said))
        if value is None and any(term in DURATIONS or SYNONYMS.get(term) is DURATIONS for term in asked):
            value = self._usual_value("duration")
        self._summary.fit += value is not None
        return value

    def _other_value(self, asked: Sequence[str]) -> Selected | None:
        """As in "the invoices with the most lines" and "sorted by due date"."""
        asked = self._unspent(asked)
        lists = (one for one in self._columns if one.path[1:] == () and one.list_at == 0 and not one.linked)
        if column := named(lists, asked):
            value: Selected | None = Selected(_ANY_LEAF, None, "n", f' @calc(expr: "len({column.dotted})")')
        else:
            by = [term for term in asked if term in self._question.by]
            value = _selected(named([*self._of_kind("time"), *self._of_kind("text")], by))
        self._summary.fit += value is not None
        return value

    def _usual_value(self, scale: str) -> Selected | None:
        numbers = [one for one in self._of_kind("number") if len(one.path) == 1]
        if column := usual(numbers, _USUAL[scale]):
            return _selected(column)
        return self._span() if scale == "duration" else _selected(next(iter(numbers), None))

    def _span(self) -> Selected | None:
        times = [one for one in self._of_kind("time") if len(one.path) == 1]
        start, end = usual(times, STARTS), usual(times, ENDS)
        if start is None or end is None or start is end:
            return None
        return Selected(end.path, None, "seconds", f' @calc(expr: "{end.dotted} - {start.dotted}")')

    def _time(self, asked: Sequence[str]) -> Selected | None:
        times = self._of_kind("time")
        return _selected(named(times, self._unspent(asked)) or usual(times, STARTS))

    def _names_rows(self, said: Sequence[str]) -> bool:
        return any(same_term(term, noun) for term in said for noun in self._subject[-1:])

    def _of_kind(self, kind: str) -> list[Column]:
        return [column for column in self._columns if column.kind == kind and column.plain]

    def _unspent(self, asked: Sequence[str]) -> list[str]:
        return [term for term in asked if term not in self._spent and term not in self._subject]

    @property
    def _said(self) -> list[str]:
        return terms(self._question.text)

    def _sort(self, key: str, descending: bool) -> None:
        self._summary.directives.append(f'@sort(by: "{key}"{", desc: true" if descending else ""})')


def _selected(column: Column | None) -> Selected | None:
    return Selected(column.path, column.list_at) if column else None
