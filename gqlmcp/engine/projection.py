"""A selection compiled into a plain copy of the selected keys.

graphql-core spends about 5 µs on a leaf, and this about 0.1. It handles only data that is as the schema
says. On anything else it raises `AnomalyError`, and the executor completes the same JSON the stock way.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from types import NoneType
from typing import Any

from graphql import (
    GraphQLEnumType,
    GraphQLField,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLScalarType,
    GraphQLUnionType,
)
from graphql.execution.collect_fields import FieldDetailsList

from gqlmcp.engine.leaves import exact_types
from gqlmcp.engine.selections import Selections
from gqlmcp.engine.shaping.directives import Shaper
from gqlmcp.schema.bindings import Key, Route, Whole, binding_of, members_of

_ANY = frozenset((str, int, float, Decimal, bool, list, dict))


class AnomalyError(Exception):
    """The data needs graphql-core's own handling: an error, a null that bubbles, or a path."""


class NoRoomError(Exception):
    """The output would pass its limit."""


@dataclass(slots=True)
class Hole:
    """A link's place in the output, filled once its route has answered."""

    target: dict[str, Any]
    key: str
    definition: GraphQLField
    details: FieldDetailsList
    source: dict[str, Any]


@dataclass(slots=True)
class Work:
    """One run of a projection."""

    selections: Selections
    shapers: Mapping[int, Shaper]
    room: int
    holes: list[Hole] = field(default_factory=list)
    subtrees: list[tuple[dict[str, Any], str, "Step", Any]] = field(default_factory=list)

    def project(self, type_: GraphQLOutputType, details: FieldDetailsList, value: Any) -> Any:
        kinds, step = self.selections.compiled((id(type_), id(details)), _compile, type_, details)
        if value is None:
            return None
        if type(value) not in kinds:
            raise AnomalyError
        result = step(value, self) if step else value
        while self.subtrees:  # a loop, so that a tree's depth is not the stack's
            target, key, step, subtree = self.subtrees.pop()
            target[key] = step(subtree, self)
        return result


Step = Callable[[Any, Work], Any]
Extra = Callable[[dict[str, Any], dict[str, Any], Work], None]
Compiled = tuple[frozenset[type], Step | None]
"""The types that a value may have, and what is done with one that is not null."""


def _compile(type_: GraphQLOutputType, details: FieldDetailsList) -> Compiled:
    if isinstance(type_, GraphQLNonNull):
        kinds, step = _compile(type_.of_type, details)
        return kinds - {NoneType}, step
    if isinstance(type_, GraphQLList):
        return frozenset((list, NoneType)), _list(*_compile(type_.of_type, details))
    if isinstance(type_, GraphQLObjectType):
        return frozenset((dict, NoneType)), _object(type_, details)
    if isinstance(type_, GraphQLUnionType):
        return frozenset((dict, NoneType)), _union(type_, details)
    assert isinstance(type_, GraphQLScalarType | GraphQLEnumType)
    return frozenset((*(exact_types(type_) or _ANY), NoneType)), None


def _list(kinds: frozenset[type], step: Step | None) -> Step:
    def project(items: list[Any], work: Work) -> list[Any]:
        if not kinds.issuperset(map(type, items)):
            raise AnomalyError
        return items if step is None else [None if item is None else step(item, work) for item in items]

    return project


def _union(union: GraphQLUnionType, details: FieldDetailsList) -> Step:
    pick = members_of(union).pick
    steps: dict[str | None, Step] = {}

    def project(source: dict[str, Any], work: Work) -> Any:
        name = pick(source)
        if name not in steps:
            member = next((member for member in union.types if member.name == name), None)
            if member is None:
                raise AnomalyError
            steps[name] = _object(member, details)
        return steps[name](source, work)

    return project


def _object(type_: GraphQLObjectType, details: FieldDetailsList) -> Step:
    """Compiled at the first value, which ends the recursion of recursive types and skips unused members."""
    template: dict[str, Any] = {}
    plain: list[tuple[str, str, frozenset[type], Step | None]] = []
    extras: list[Extra] = []
    width = 0

    def project(source: dict[str, Any], work: Work) -> dict[str, Any]:
        nonlocal width
        if not width:
            width = _compile_fields(type_, details, work, template, plain, extras)
        work.room -= width
        if work.room < 0:
            raise NoRoomError
        target = template.copy()
        for name, key, kinds, step in plain:
            value = source.get(key)
            if type(value) not in kinds:
                raise AnomalyError
            target[name] = value if step is None or value is None else step(value, work)
        for extra in extras:
            extra(source, target, work)
        return target

    return project


def _compile_fields(
    parent: GraphQLObjectType,
    details: FieldDetailsList,
    work: Work,
    template: dict[str, Any],
    plain: list[tuple[str, str, frozenset[type], Step | None]],
    extras: list[Extra],
) -> int:
    """Fill the three collections. Returns the least number of bytes that one such object is written in."""
    for name, fields in work.selections.collect(parent, details).grouped_field_set.items():
        node = fields[0].node
        if node.name.value == "__typename":
            template[name] = parent.name
            continue
        template[name] = None
        definition = parent.fields[node.name.value]
        binding = binding_of(definition)
        if isinstance(binding, Route):
            extras.append(_link(name, definition, fields))
            continue
        assert isinstance(binding, Key | Whole)
        if isinstance(binding, Whole) or binding.recursive or id(node) in work.shapers:
            extras.append(_shaped_or_recursive(name, binding, definition, fields, work))
        else:
            plain.append((name, binding.key, *_compile(definition.type, fields)))
    return 1 + sum(len(name) + 5 for name in template)


def read(binding: Key | Whole, source: dict[str, Any]) -> Any:
    return source.get(binding.key) if isinstance(binding, Key) else source


def _link(name: str, definition: GraphQLField, fields: FieldDetailsList) -> Extra:
    return lambda source, target, work: work.holes.append(Hole(target, name, definition, fields, source))


def _shaped_or_recursive(
    name: str, binding: Key | Whole, definition: GraphQLField, fields: FieldDetailsList, work: Work
) -> Extra:
    kinds, step = work.selections.compiled(
        (id(definition.type), id(fields)), _compile, definition.type, fields
    )
    node = id(fields[0].node)

    def project(source: dict[str, Any], target: dict[str, Any], work: Work) -> None:
        value = read(binding, source)
        if type(value) not in kinds:
            raise AnomalyError
        if value is None:
            return
        if shaper := work.shapers.get(node):
            if shaper.counts:  # the count is reported under a path, which only the executor tracks
                raise AnomalyError
            value = shaper.apply(value)[0]
        if step is None:
            target[name] = value
        else:
            work.subtrees.append((target, name, step, value))

    return project
