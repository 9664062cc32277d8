"""The conditions that a task puts on rows, as the route's own arguments or as `@where`."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from graphql import GraphQLEnumType, GraphQLField, get_named_type

from gqlmcp.discovery.example.columns import Column, named, usual
from gqlmcp.discovery.example.values import literal
from gqlmcp.discovery.lists import is_ordering
from gqlmcp.discovery.search.question import Question
from gqlmcp.discovery.search.vocabulary import NAMES, SIZES, STARTS
from gqlmcp.discovery.search.words import name_terms, stem, terms, words
from gqlmcp.schema.printing import print_default

_NEGATIONS = frozenset({"not", "non", "no", "except", "t", "without", "never", "unless", "none"})
_SPARING = _NEGATIONS | {"keep", "leave", "skip", "ignore", "exclude", "excluding"}
_NEGATION_REACH = 3
_HAVING = _NEGATIONS | {"has", "have", "having", "with"}
_STATES = frozenset({"open", "active", "inactive", "late", "overdue", "done", "paid", "unpaid", "draft"})
_TAGGED = re.compile(
    r"\b(?:(tag|label)(?:ged|l?ed)|(?:with|has|have) (?:the )?(tag|label)) ([a-z0-9][a-z0-9_-]{0,79})\b"
)
_SIGNS = {"eq": "==", "ne": "!=", "gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "in": "in"}


@dataclass(frozen=True, slots=True)
class ExampleCondition:
    column: Column
    test: str
    """An argument of `@where`, such as `gt`."""
    value: str
    """As a literal."""
    function: str = ""
    """Such as `len`, which is applied to the column first."""

    @property
    def expression(self) -> str:
        if self.column.list_at is not None and not self.function:
            return f"{self.value} {'not in' if self.test == 'ne' else 'in'} {self.column.dotted}"
        left = f"{self.function}({self.column.dotted})" if self.function else self.column.dotted
        value = self.value if "\\" in self.value or "'" in self.value else self.value.replace('"', "'")
        return f"{left} {_SIGNS[self.test]} {value}"

    @property
    def directive(self) -> str:
        if self.function:
            return _where(self.expression)
        return f'@where(field: "{self.column.dotted}", {self.test}: {self.value})'


class ExampleFilters:
    def __init__(
        self,
        question: Question,
        route: GraphQLField,
        columns: Sequence[Column],
        subject: Sequence[str],
        dates: Mapping[str, str],
    ) -> None:
        """`subject` are the terms that name the rows, and so no value: "paid bills" has no state BILLED.

        `dates` has the made-up date for `lt` and for `gte`, which stands for "last week" and the like.
        """
        self.arguments: dict[str, str] = {}
        self.conditions: list[ExampleCondition] = []
        self.used: set[str] = set()
        """The terms of the task that became a condition."""
        self.complete = True
        """False once a condition of the task has found no field."""
        self._question = question
        self._words = words(question.text)
        self._stems = list(map(stem, self._words))
        self._all = columns
        self._plain = [column for column in columns if column.plain]
        self._subject = subject
        self._alternatives = self._words.count("or")
        self._add_arguments(route)
        self._add_enums_and_flags()
        self._add_state()
        self._add_tag()
        self._add_bounds()
        self._add_time(dates)
        if question.name:
            self._add(self.label, "eq", literal(question.name))

    def __len__(self) -> int:
        return len(self.conditions) + sum(value != "all" for value in self.arguments.values())

    @property
    def directives(self) -> list[str]:
        if self._alternatives > 0 and len(self.conditions) == 2 and not self._question.time:
            return [_where(" or ".join(condition.expression for condition in self.conditions))]
        return [condition.directive for condition in self.conditions]

    @property
    def columns(self) -> list[Column]:
        return [condition.column for condition in self.conditions]

    @cached_property
    def label(self) -> Column | None:
        """The field that has a row's name."""
        return usual((one for one in self._plain if one.kind == "text" and len(one.path) == 1), NAMES)

    def match_nothing(self, key: Column) -> None:
        """Adds a condition that no row meets: a placeholder for the name, in place of any that was given."""
        self._alternatives = 0
        self.conditions = [one for one in self.conditions if one.column is not self.label]
        self._add(self.label or key, "eq", f'"<{self.label.dotted}>"' if self.label else "null")

    def _add(self, column: Column | None, test: str, value: str, function: str = "") -> None:
        self.complete &= column is not None
        if column:
            self.conditions.append(ExampleCondition(column, test, value, function))
            self.used.update(column.terms)

    def _add_arguments(self, route: GraphQLField) -> None:
        """The route's own filter is cheaper, and its default may hide the rows that are asked for."""
        fields = {column.path[0] for column in self._all}
        for name, argument in route.args.items():
            enum = get_named_type(argument.type)
            if not isinstance(enum, GraphQLEnumType) or is_ordering(name) or argument.deprecation_reason:
                continue
            asked = list(self._asked_values(enum))
            if len(asked) == 1 and not asked[0][1] and not self._alternatives:
                self.arguments[name] = asked[0][0]
                self.used.update(name_terms(asked[0][0]))
            elif "all" in enum.values and name in fields and print_default(argument) != "all":
                self.arguments |= {name: "all"} if asked or self._question.summarises else {}

    def _add_enums_and_flags(self) -> None:
        for column in self._plain:
            if isinstance(column.type, GraphQLEnumType):
                self._add_enum(column, column.type)
            elif column.kind == "flag" and len(column.path) == 1:
                place = self._place_of(column.path[0].removeprefix("is_").removeprefix("has_"))
                # "The most issues" does not ask for `has_issues`.
                before = self._words[max(0, (place or 0) - 2) : place]
                is_said = not column.path[0].startswith("has_") or not _HAVING.isdisjoint(before)
                if place is not None and is_said:
                    self._add(column, "eq", "false" if self._negated(place) else "true")

    def _add_enum(self, column: Column, enum: GraphQLEnumType) -> None:
        asked = list(self._asked_values(enum))
        self.used.update(term for value, _ in asked for term in name_terms(value))
        self._alternatives -= len(asked) > 1
        kept = [value for value, negated in asked if not negated]
        if kept:
            self._add(column, "in" if kept[1:] else "eq", json.dumps(kept if kept[1:] else kept[0]))
        for value in (value for value, negated in asked if negated):
            self._add(column, "ne", json.dumps(value))

    def _add_state(self) -> None:
        """Where a status is plain text, the word before the rows' name is likely one: "failed jobs"."""
        texts = (one for one in self._plain if one.kind == "text" and len(one.terms) == len(one.path) == 1)
        column = usual(texts, ("status", "state"))
        for place, word in enumerate(self._words[:-1] if column else ()):
            is_state = word.isascii() and (word in _STATES or word.endswith(("ed", "ing")))
            new = self._stems[place] not in (*self.used, *self._subject)
            if is_state and new and self._stems[place + 1] in self._subject:
                self.used.add(self._stems[place])
                return self._add(column, "ne" if self._negated(place) else "eq", f'"{word}"', "lower")
        return None

    def _add_tag(self) -> None:
        if found := _TAGGED.search(self._question.text):
            texts = (one for one in self._all if one.kind == "text" and one.list_at == 0 and not one.linked)
            kind, before = found[1] or found[2], words(self._question.text[: found.start()])
            fitting = [one for one in texts if name_terms(one.path[0]) == (kind,)]
            self.used.update(terms(found[0]))
            # In "not running with tag old", the "not" belongs to the state.
            said = (word for word in reversed(before) if word in _SPARING or self._says_more(word))
            test = "ne" if next(said, None) in _SPARING else "eq"
            self._add(usual(fitting, (kind, *NAMES)), test, f'"{found[3]}"')

    def _says_more(self, word: str) -> bool:
        return word not in ("yet", "ones") and not set(self._subject).issuperset(terms(word))

    def _add_bounds(self) -> None:
        numbers = [column for column in self._plain if column.kind == "number"]
        lists = [column for column in self._all if len(column.path) == 1 and column.list_at == 0]
        column = usual(numbers, SIZES)
        for bound in self._question.bounds:
            around = [term for term in bound.around if term not in self._subject]
            if bound.test == "eq":
                column = named(lists, around[-1:])
            else:
                column = named([*numbers, *lists], around) or column
            self._add(column, bound.test, bound.number, "len" if column in lists else "")

    def _add_time(self, dates: Mapping[str, str]) -> None:
        if (time := self._question.time) is None:
            return
        times = [column for column in self._plain if column.kind == "time"]
        asked = [term for term in self._question.before_time if term not in self._subject]
        column = named(times, asked) or usual(times, STARTS)
        limits = {time: dates[time]} if time in dates else {"gte": f"{time}-01-01", "lte": f"{time}-12-31"}
        for test, date in limits.items():
            self._add(column, test, f'"{date}"')

    def _asked_values(self, enum: GraphQLEnumType) -> Iterator[tuple[str, bool]]:
        """Each with whether it is negated. CANCELLING is not asked for where CANCELLED is spelled out."""
        places = {value: place for value in enum.values if (place := self._place_of(value)) is not None}
        spelled = {place for value, place in places.items() if words(value)[0] == self._words[place]}
        for value, place in places.items():
            if place not in spelled or words(value)[0] == self._words[place]:
                yield value, self._negated(place)

    def _place_of(self, name: str) -> int | None:
        """Where the task has the words of a name, unless they are spent or say something else."""
        own = name_terms(name)
        if len(own) == 1 and name.lower().endswith("ing"):  # "Runs" are not all RUNNING.
            spelled = name.lower() in self._words and not self.used.issuperset(own)
            return self._words.index(name.lower()) if spelled else None
        if (
            not own
            or name.lower() in _NEGATIONS
            or own[0] not in self._stems
            or {*self.used, *self._subject, *self._question.by, "all"} >= {*own}
        ):
            return None
        wanted = [stem(word) for word in words(name)]
        return next(
            (at for at in range(len(self._stems)) if self._stems[at : at + len(wanted)] == wanted), None
        )

    def _negated(self, place: int) -> bool:
        before = [word for word in self._words[:place] if word not in ("the", "a", "an")]
        return not _NEGATIONS.isdisjoint(before[-_NEGATION_REACH:])


def _where(expression: str) -> str:
    return f"@where(expr: {json.dumps(expression, ensure_ascii=False)})"
