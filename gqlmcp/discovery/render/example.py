"""A query for an operation that is valid as it stands."""

from collections.abc import Iterable, Mapping

from graphql import (
    GraphQLEnumType,
    GraphQLInputObjectType,
    GraphQLInputType,
    GraphQLList,
    GraphQLNamedType,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLUnionType,
    get_named_type,
    is_composite_type,
)

from gqlmcp.catalog.policy.suggestions import likely_reads
from gqlmcp.discovery.render.outline import Member, Outlines, is_list, is_required, sketch
from gqlmcp.discovery.search.vocabulary import IDENTIFIERS, LABELS
from gqlmcp.discovery.search.words import name_terms
from gqlmcp.discovery.tree import TreeEntry
from gqlmcp.schema.bindings import Key, Route, binding_of
from gqlmcp.schema.inputs import FILE_INPUT
from gqlmcp.schema.notes import mentions
from gqlmcp.schema.printing import Input

_LEAVES = 4
_BARE_LEAVES = 2
_DEEPEST_SELECTION = 3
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


class Example:
    def __init__(self, entry: TreeEntry, outlines: Outlines, max_depth: int, wanted: frozenset[str]) -> None:
        self._entry = entry
        self._outlines = outlines
        self._wanted = wanted
        self._writes = entry.operation.writes and not likely_reads([entry.operation])
        self._depth = min(_DEEPEST_SELECTION, max_depth - len(entry.operation.group) - 1)

    def __str__(self) -> str:
        operation, field = self._entry.operation, self._entry.field
        names = [name for name, value in field.args.items() if is_required(value) or self._is_body(name)]
        text = operation.name + (f"({self._values(field.args, names, 0)})" if names else "")
        if is_list(field.type) and not operation.writes:
            text += " @slice(limit: 5)"
        text += self._selection(get_named_type(field.type), self._depth)
        for group in reversed(operation.group):
            text = f"{group} {{ {text} }}"
        return f"{'mutation' if operation.writes else 'query'} {{ {text} }}"

    def _is_body(self, name: str) -> bool:
        return name == "body" and self._entry.operation.body is not None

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
            key=lambda shape: len(self._wanted.intersection(name_terms(shape.name))),
            default=value.type,
        )

    def _value(self, name: str, type_: GraphQLInputType, depth: int) -> str:
        if isinstance(type_, GraphQLNonNull):
            return self._value(name, type_.of_type, depth)
        if isinstance(type_, GraphQLList):
            # Only through a list can a type require itself.
            return "[]" if depth >= _DEEPEST_LIST else f"[{self._value(name, type_.of_type, depth + 1)}]"
        if isinstance(type_, GraphQLEnumType):
            return str(max(type_.values, key=self._asked_for))
        if isinstance(type_, GraphQLInputObjectType):
            return f"{{{self._values(type_.fields, self._fields_to_give(type_, depth), depth + 1)}}}"
        if type_.name in _NUMBERS:
            # An example that is run unchanged must not delete row 1.
            return (
                "0" if self._writes and (not depth or not IDENTIFIERS.isdisjoint(name_terms(name))) else "1"
            )
        return _PLACEHOLDERS.get(type_.name, f'"<{name}>"')

    def _fields_to_give(self, type_: GraphQLInputObjectType, depth: int) -> list[str]:
        if type_ is FILE_INPUT:
            return ["filename", "text"]
        required = [name for name, value in type_.fields.items() if is_required(value)]
        if required or depth or not self._writes:
            return required
        # A write with an empty body would show nothing.
        plain = [
            m for m in self._outlines.of(type_).members if not isinstance(m.type, GraphQLInputObjectType)
        ]
        asked = self._wanted.intersection
        best = max(
            plain,
            key=lambda m: self._interest(m) + bool(asked(self._outlines.terms_within(m.type))),
            default=None,
        )
        return [best.name] if best else []

    def _selection(self, type_: GraphQLNamedType, depth: int) -> str:
        if isinstance(type_, GraphQLUnionType):
            member = max(type_.types, key=lambda member: self._asked_for(member.name))
            return f" {{ __typename ... on {member.name}{self._selection(member, depth)} }}"
        if not isinstance(type_, GraphQLObjectType):
            return ""
        members = sorted(self._outlines.of(type_).members, key=self._interest, reverse=True)
        leaves = [m for m in members if isinstance(binding_of(type_.fields[m.name]), Key)]
        leaves = [member for member in leaves if not is_composite_type(member.type)][:_LEAVES]
        parts = [member.name for member in leaves]
        inner = next((m for m in members if self._is_worth_entering(type_, m, leaves)), None)
        if inner and inner.type and depth > 1:
            parts = [*parts[:1], inner.name + self._selection(inner.type, depth - 1)]
        return f" {{ {' '.join(parts) or '__typename'} }}"

    def _is_worth_entering(self, holder: GraphQLObjectType, member: Member, leaves: list[Member]) -> bool:
        # A link would cost a call for each row.
        if not is_composite_type(member.type) or isinstance(binding_of(holder.fields[member.name]), Route):
            return False
        if member.payload or not leaves:
            return True
        # An id and a type alone, as in JSON:API, say nothing of a thing.
        bare = len(leaves) <= _BARE_LEAVES and not any(map(_is_label, leaves))
        return (
            bare and member.type is not None and any(map(_is_label, self._outlines.of(member.type).members))
        )

    def _interest(self, member: Member) -> float:
        return member.worth + 0.4 * self._asked_for(member.name)

    def _asked_for(self, name: str) -> bool:
        return bool(found := name_terms(name)) and self._wanted.issuperset(found)


def _is_label(member: Member) -> bool:
    return member.name == "name" or not LABELS.isdisjoint(name_terms(member.name))
