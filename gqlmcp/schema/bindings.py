"""What each part of the schema stands for. The engine reads these and has no resolvers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from graphql import GraphQLField, GraphQLUnionType

from gqlmcp.catalog.model import Link, Operation, Slot

BINDING = "gqlmcp"
"""The key in a field's, a union's or a model's `extensions`. A model's holds its `DocumentedKeys`."""
READS = "_query"
"""The field of `Mutation` that holds all of `Query`."""


@dataclass(frozen=True, slots=True)
class Group:
    """A field that only holds routes and further groups."""

    path: tuple[str, ...]
    """Empty for `_query`."""


@dataclass(frozen=True, slots=True, eq=False)
class Route:
    """A field that calls an operation: in a group, or as a link on an object."""

    operation: Operation
    slots: Mapping[str, Slot]
    """Where each GraphQL argument goes. Inside an input object, `out_name` holds a mended field's key."""
    link: Link | None = None


@dataclass(frozen=True, slots=True)
class Key:
    """A field that reads one key of a route's JSON."""

    key: str
    recursive: bool = False
    """Its named type is the type that holds it, so its innermost selection repeats."""


@dataclass(frozen=True, slots=True)
class Whole:
    """A `JSON` field that is the whole object holding it, undeclared keys included."""


@dataclass(frozen=True, slots=True)
class Members:
    """Tells the member of a union that a JSON object is: its type's name, or None."""

    pick: Callable[[Mapping[str, Any]], str | None]


def binding_of(field: GraphQLField) -> Group | Route | Key | Whole | None:
    """None for introspection, and for the placeholder of a `Query` that has no reads."""
    return field.extensions.get(BINDING)


def is_stand_in(field: GraphQLField | None) -> bool:
    """It keeps the place of a service that is down, or of a link into one."""
    binding = binding_of(field) if field else None
    return isinstance(binding, Route) and not binding.operation.callable


def members_of(union: GraphQLUnionType) -> Members:
    members: Members = union.extensions[BINDING]
    return members
