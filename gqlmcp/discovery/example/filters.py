"""The conditions that a task puts on rows, as the route's own arguments or as `@where`."""

import json
import re
from collections.abc import Iterator, Sequence

from graphql import GraphQLEnumType, GraphQLField, get_named_type

from gqlmcp.discovery.example.columns import Column, named, usual
from gqlmcp.discovery.lists import is_ordering
from gqlmcp.discovery.render.text import head
from gqlmcp.discovery.search.question import Question
from gqlmcp.discovery.search.vocabulary import NAMES, SIZES, STARTS
from gqlmcp.discovery.search.words import name_terms, stem, terms, words
from gqlmcp.schema.printing import print_default

_NEGATIONS = frozenset({"not", "non", "no", "except", "t", "without", "never", "unless"})
_NEGATION_REACH = 3
_STATES = frozenset({"open", "active", "inactive", "late", "overdue", "done", "paid", "unpaid", "draft"})
_TAGGED = re.compile(r"\b(tag|label)(?:ged|l?ed) ([a-z0-9][a-z0-9_-]{0,79})\b")
_SIGNS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_LONGEST_NAME = 200


class Filters:
    """`subject` are the terms that name the rows. In "longest runs", "runs" is not the state RUNNING."""

    def __init__(
        self, question: Question, route: GraphQLField, columns: Sequence[Column], subject: Sequence[str]
    ) -> None:
        self.arguments: dict[str, str] = {}
        self.directives: list[str] = []
        self.columns: list[Column] = []
        self.used: set[str] = set()
        """The terms of the task that became a condition."""
        self.complete = True
        """False once a condition of the task has found no field."""
        self._question = question
        self._words = words(question.text)
        self._all = columns
        self._plain = [column for column in columns if column.plain]
        self._subject = subject
        self._add_arguments(route)
        self._add_enums_and_flags()
        self._add_state()
        self._add_tag()
        self._add_bound()
        if question.name:
            self.complete &= self.add_name(question.name)

    def __len__(self) -> int:
        return len(self.directives) + sum(value != "all" for value in self.arguments.values())

    def add_name(self, name: str | None = None) -> bool:
        """Without a name, a placeholder that no row has. False where the rows have no name."""
        texts = [column for column in self._plain if column.kind == "text" and len(column.path) == 1]
        if column := usual(texts, NAMES):
            text = head(name, _LONGEST_NAME) if name else f"<{column.dotted}>"
            self._where(column, f"eq: {json.dumps(text, ensure_ascii=False)}")
        return column is not None

    def add_nothing(self, key: Column) -> None:
        """A condition that no row meets, for rows that have no name."""
        self._where(key, "eq: null")

    def add_time(self, dates: dict[str, str]) -> None:
        """`dates` has the made-up date for `lt` and for `gte`."""
        times = [column for column in self._plain if column.kind == "time"]
        asked = [term for term in self._question.before_time if term not in self._subject]
        time, column = self._question.time, named(times, asked) or usual(times, STARTS)
        self.complete &= bool(column or not time)
        if time and column:
            self.used.update(column.terms)
            if time in dates:
                self._where(column, f'{time}: "{dates[time]}"')
            else:
                self._where(column, f'gte: "{time}-01-01", lte: "{time}-12-31"')

    def _add_arguments(self, route: GraphQLField) -> None:
        """The route's own filter is cheaper, and its default may hide the rows that are asked for."""
        fields = {column.path[0] for column in self._all}
        for name, argument in route.args.items():
            enum = get_named_type(argument.type)
            if not isinstance(enum, GraphQLEnumType) or is_ordering(name) or argument.deprecation_reason:
                continue
            asked = list(self._asked_values(enum))
            if len(asked) == 1 and not asked[0][1]:
                self.arguments[name] = asked[0][0]
                self.used.update(name_terms(asked[0][0]))
            elif "all" in enum.values and name in fields and print_default(argument) not in (None, "all"):
                self.arguments |= {name: "all"} if asked or self._question.summarises else {}

    def _add_enums_and_flags(self) -> None:
        for column in self._plain:
            if isinstance(column.type, GraphQLEnumType):
                self._add_enum(column, column.type)
            elif column.kind == "flag" and len(column.path) == 1:
                place = self._place_of(column.path[0].removeprefix("is_").removeprefix("has_"))
                if place is not None:
                    self.used.update(column.terms)
                    self._where(column, f"eq: {'false' if self._negated(place) else 'true'}")

    def _add_enum(self, column: Column, enum: GraphQLEnumType) -> None:
        asked = list(self._asked_values(enum))
        self.used.update(term for value, _ in asked for term in name_terms(value))
        kept = [json.dumps(value) for value, negated in asked if not negated]
        if kept:
            self._where(column, f"eq: {kept[0]}" if len(kept) == 1 else f"in: [{', '.join(kept)}]")
        for value in (value for value, negated in asked if negated):
            self._where(column, f"ne: {json.dumps(value)}")

    def _add_state(self) -> None:
        """Where a status is plain text, the word before the rows' name is likely one: "failed jobs"."""
        column = usual(
            (one for one in self._plain if one.kind == "text" and len(one.terms) == 1), ("status", "state")
        )
        for place, (word, following) in enumerate(zip(self._words, self._words[1:], strict=False)):
            is_state = word in _STATES or word.endswith(("ed", "ing"))
            new = stem(word) not in self.used and stem(word) not in self._subject
            if column and is_state and new and word.isascii() and stem(following) in self._subject:
                self.used.add(stem(word))
                sign = "!=" if self._negated(place) else "=="
                self._expression(column, f"lower({column.dotted}) {sign} '{word}'")
                return

    def _add_tag(self) -> None:
        if (found := _TAGGED.search(self._question.text)) is None:
            return
        texts = (one for one in self._all if one.kind == "text" and one.list_at == 0 and not one.linked)
        fitting = [one for one in texts if name_terms(one.path[0]) == (found[1],)]
        if column := usual(fitting, (found[1], *NAMES)):
            self.used.update(terms(found[0]))
            self.directives.append(f'@where(field: "{column.dotted}", eq: "{found[2]}")')

    def _add_bound(self) -> None:
        if (bound := self._question.bound) is None:
            return
        around = [term for term in bound.around if term not in self._subject]
        numbers = [column for column in self._plain if column.kind == "number"]
        lists = [column for column in self._all if len(column.path) == 1 and column.list_at == 0]
        column = named([*numbers, *lists], around) or usual(numbers, SIZES)
        self.complete &= column is not None
        self.used.update(column.terms if column else ())
        if column in lists and column:
            self.directives.append(
                f'@where(expr: "len({column.dotted}) {_SIGNS[bound.condition]} {bound.number}")'
            )
        elif column:
            self._where(column, f"{bound.condition}: {bound.number}")

    def _asked_values(self, enum: GraphQLEnumType) -> Iterator[tuple[str, bool]]:
        """Each with whether it is negated. CANCELLING is not asked for where CANCELLED is spelled out."""
        places = {value: place for value in enum.values if (place := self._place_of(value)) is not None}
        spelled = {place for value, place in places.items() if words(value)[0] == self._words[place]}
        for value, place in places.items():
            if place not in spelled or words(value)[0] == self._words[place]:
                yield value, self._negated(place)

    def _place_of(self, name: str) -> int | None:
        """Where the task has the words of a name, unless they are spent or say something else."""
        wanted, question = [stem(word) for word in words(name)], self._question
        if not name_terms(name) or {*self.used, *self._subject, *question.by, "all"}.issuperset(
            name_terms(name)
        ):
            return None
        stems = [stem(word) for word in self._words]
        return next((at for at in range(len(stems)) if stems[at : at + len(wanted)] == wanted), None)

    def _negated(self, place: int) -> bool:
        return not _NEGATIONS.isdisjoint(self._words[max(place - _NEGATION_REACH, 0) : place])

    def _where(self, column: Column, conditions: str) -> None:
        self.columns.append(column)
        self.directives.append(f'@where(field: "{column.dotted}", {conditions})')

    def _expression(self, column: Column, text: str) -> None:
        self.columns.append(column)
        self.directives.append(f'@where(expr: "{text}")')
