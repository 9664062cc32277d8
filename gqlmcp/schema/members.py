"""The fields that can be read from an object, or from a union without knowing the member."""

from collections.abc import Callable, Collection, Mapping
from functools import wraps
from typing import Any, TypeVar

from graphql import (
    GraphQLCompositeType,
    GraphQLField,
    GraphQLList,
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLType,
    GraphQLUnionType,
    get_named_type,
    get_nullable_type,
    is_composite_type,
    is_list_type,
)

from gqlmcp.schema.bindings import BINDING, Key, Route, Whole, binding_of
from gqlmcp.schema.scalars import JSON

Holder = TypeVar("Holder")
T = TypeVar("T")
EACH = "_each"
EACH_FIELD = GraphQLField(JSON)
"""Shows the item of `@each`. Like `__typename`, every object has it and no type lists it."""


class ApiSchema(GraphQLSchema):
    """Lets a document select `_each`, and a field of any member directly on a union."""

    down: Collection[str] = ()
    """The fields of the services that have yet to join."""

    def get_field(self, parent_type: GraphQLCompositeType, field_name: str) -> GraphQLField | None:
        field = super().get_field(parent_type, field_name) or fields_of(parent_type).get(field_name)
        return field or (EACH_FIELD if field_name == EACH else None)


def kept_on_type(find: Callable[[Holder], T]) -> Callable[[Holder], T]:
    """A cache that goes with the type or schema. A shared one would keep each old schema after a reload."""
    name = f"{find.__module__}.{find.__name__}"

    @wraps(find)
    def kept(holder: Holder) -> T:
        try:
            found: T = holder.__dict__[name]
        except KeyError:
            found = holder.__dict__[name] = find(holder)
        return found

    return kept


def is_list(type_: GraphQLType | None) -> bool:
    return is_list_type(get_nullable_type(type_))  # type: ignore[arg-type]


def fields_of(type_: GraphQLNamedType) -> Mapping[str, GraphQLField]:
    """Empty for a leaf."""
    if isinstance(type_, GraphQLObjectType):
        fields: Mapping[str, GraphQLField] = type_.fields
        return fields
    return _of_any_member(type_) if isinstance(type_, GraphQLUnionType) else {}


@kept_on_type
def _of_any_member(union: GraphQLUnionType) -> dict[str, GraphQLField]:
    by_name: dict[str, list[GraphQLField]] = {}
    for member in union.types:
        for name, field in member.fields.items():
            by_name.setdefault(name, []).append(field)
    shared = {name: _as_one(fields, len(union.types)) for name, fields in by_name.items()}
    return {name: field for name, field in shared.items() if field}


def _as_one(fields: list[GraphQLField], members: int) -> GraphQLField | None:
    """One nullable field for several of one name, or None where they read different things."""
    bindings = [binding_of(field) for field in fields]
    links = [(b.link.operation, b.link.inputs) for b in bindings if isinstance(b, Route) and b.link]
    if links:
        # On another member, the keys that a link reads may mean something else.
        return fields[0] if links.count(links[0]) == members else None
    keys = {binding.key if isinstance(binding, Key) else None for binding in bindings}
    if len(keys) > 1:
        return None
    binding = Whole() if (key := keys.pop()) is None else Key(key)
    return GraphQLField(_common([field.type for field in fields]), extensions={BINDING: binding})


def _common(types: list[Any]) -> Any:
    """Where members give one name different types, it is a union of those objects, or else JSON."""
    types = [get_nullable_type(type_) for type_ in types]
    if all(isinstance(type_, GraphQLList) for type_ in types):
        return GraphQLList(_common([type_.of_type for type_ in types]))
    if len(set(types)) == 1:
        return types[0]
    if not all(map(is_composite_type, types)):
        return JSON
    objects = dict.fromkeys(
        one for type_ in types for one in getattr(get_named_type(type_), "types", [type_])
    )
    return GraphQLUnionType("_or_".join(one.name for one in objects), list(objects))
