"""Made-up arguments that are valid, and harmless if an example is run unchanged."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

from graphql import (
    GraphQLEnumType,
    GraphQLInputObjectType,
    GraphQLInputType,
    GraphQLList,
    GraphQLNonNull,
    get_named_type,
)

from gqlmcp.catalog.policy.suggestions import really_writes
from gqlmcp.discovery.lists import paging_of
from gqlmcp.discovery.render.member_scores import Interest
from gqlmcp.discovery.render.outline import is_required, sketch
from gqlmcp.discovery.render.text import head
from gqlmcp.discovery.search.vocabulary import IDENTIFIERS
from gqlmcp.discovery.search.words import name_terms, terms
from gqlmcp.discovery.tree import TreeEntry
from gqlmcp.schema.inputs import FILE_INPUT
from gqlmcp.schema.members import is_list
from gqlmcp.schema.notes import mentions
from gqlmcp.schema.printing import Input

_PAGE_SIZE = 50
_LONGEST_TEXT = 200
_DEEPEST_LIST = 3
_PLACEHOLDERS = {
    "Boolean": "true",
    "JSON": "{}",
    "UUID": '"00000000-0000-0000-0000-000000000000"',
    "DateTime": '"2025-01-01T00:00:00Z"',
    "Date": '"2025-01-01"',
    "Time": '"12:00:00"',
}
_NUMBERS = ("Int", "BigInt", "Float", "Decimal")


class ExampleValues:
    def __init__(self, entry: TreeEntry, interest: Interest, new_value: str = "") -> None:
        """`new_value` is the text that the task gives for a field which it names."""
        self._new_value = new_value
        self._entry = entry
        # In "set the runs to failed", "runs" is not the state RUNNING.
        self._interest = replace(interest, wanted=interest.wanted.difference(_nouns(entry)))
        self._outlines = interest.outlines
        self.writes = really_writes(entry.operation)
        """False for a POST that is named like a read."""
        self._first_page = _first_page(entry)
        self.names_a_page = False
        """A paging argument is required, so the list needs `@all`. It is known once `call` has run."""
        self.invents = False
        """The body holds a value that the task did not give."""
        self.used: set[str] = set()
        """The terms of the task that became a value."""

    def call(self, given: Mapping[str, str]) -> str:
        """The field with its required arguments and those given. A write shows an optional body too."""
        operation, arguments = self._entry.operation, self._entry.field.args
        is_action = bool(given) and not operation.path.rstrip("/").endswith("}")
        with_body = operation.body and self.writes and not is_action and operation.method != "DELETE"
        values = [
            f"{name}: {given[name]}" if name in given else self._values(arguments, [name], 0)
            for name, value in arguments.items()
            if name in given or is_required(value) or (name == "body" and with_body)
        ]
        return operation.name + (f"({', '.join(values)})" if values else "")

    def _values(self, inputs: Mapping[str, Input], names: Iterable[str], depth: int) -> str:
        return ", ".join(
            f"{name}: {self._value(name, self._shape(inputs[name], depth), depth)}" for name in names
        )

    def _shape(self, value: Input, depth: int) -> GraphQLInputType:
        """For `JSON` that stands for input types, one of them: `JSON` takes whatever it spells."""
        alternatives = sketch(value).split() if depth < _DEEPEST_LIST and not is_list(value.type) else []
        shapes = [named for named in mentions(value) if isinstance(named, GraphQLInputObjectType)]
        shapes = [named for named in shapes if named.name in alternatives]
        return max(
            shapes,
            key=lambda shape: len(self._interest.wanted.intersection(name_terms(shape.name))),
            default=value.type,
        )

    def _value(self, name: str, type_: GraphQLInputType, depth: int) -> str:
        if isinstance(type_, GraphQLNonNull):
            return self._value(name, type_.of_type, depth)
        if isinstance(type_, GraphQLList):
            # A type can require itself only through a list, so an empty one ends the recursion.
            return "[]" if depth >= _DEEPEST_LIST else f"[{self._value(name, type_.of_type, depth + 1)}]"
        if isinstance(type_, GraphQLEnumType):
            value = str(max(type_.values, key=self._interest.asks_for))
            return self._taken(value, value, self._interest.asks_for(value), depth)
        if isinstance(type_, GraphQLInputObjectType):
            return f"{{{self._values(type_.fields, self._fields_to_give(type_, depth), depth + 1)}}}"
        if type_.name == "String" and depth and self._new_value and self._interest.asks_for(name):
            return self._taken(literal(self._new_value), self._new_value, True, depth)
        self.invents |= depth > 0
        self.names_a_page |= name in self._first_page
        if type_.name in _NUMBERS and name in self._first_page:
            return str(self._first_page[name])
        if type_.name in _NUMBERS:
            # An example that is run unchanged must not delete row 1.
            return "0" if self.writes and (not depth or not IDENTIFIERS.isdisjoint(name_terms(name))) else "1"
        return _PLACEHOLDERS.get(type_.name, f'"<{name}>"')

    def _is_asked(self, value: Input) -> bool:
        enum = get_named_type(value.type)
        return isinstance(enum, GraphQLEnumType) and any(map(self._interest.asks_for, enum.values))

    def _taken(self, text: str, said: str, asked: bool, depth: int) -> str:
        self.used.update(terms(said) if asked else ())
        self.invents |= depth > 0 and not asked
        return text

    def _fields_to_give(self, type_: GraphQLInputObjectType, depth: int) -> list[str]:
        if type_ is FILE_INPUT:
            return ["filename", "text"]
        required = [name for name, value in type_.fields.items() if is_required(value)]
        if depth or not self.writes:
            return required
        if required:
            return [name for name, value in type_.fields.items() if name in required or self._is_asked(value)]
        # A write with an empty body would show nothing.
        plain = [
            m for m in self._outlines.of(type_).members if not isinstance(m.type, GraphQLInputObjectType)
        ]
        asked = self._interest.wanted.intersection
        best = max(
            plain,
            key=lambda m: self._interest.in_example(m) + bool(asked(self._outlines.terms_within(m.type))),
            default=None,
        )
        return [best.name] if best else []


def literal(text: str) -> str:
    """A task's own words as a GraphQL string."""
    return json.dumps(head(text, _LONGEST_TEXT), ensure_ascii=False)


def _nouns(entry: TreeEntry) -> tuple[str, ...]:
    """Of the path up to its first value. What follows may be the action, as in `/runs/{id}/cancel`."""
    return name_terms(entry.operation.path.partition("{")[0].rstrip("/").rpartition("/")[2])


def _first_page(entry: TreeEntry) -> dict[str, int]:
    """The values that ask for the start of the list, by the name of the argument or the input field."""
    if (paging := paging_of(entry.operation)) is None:
        return {}
    values = {size.argument: size.maximum or _PAGE_SIZE for size in (paging.size,) if size}
    for style in paging.styles:
        values[style.position.argument] = int(style.kind == "page") if style.first is None else style.first
    return {name.rpartition(".")[2]: value for name, value in values.items()}
