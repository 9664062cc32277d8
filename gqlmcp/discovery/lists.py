"""A route's rows, total and paging arguments, as the schema names them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from graphql import GraphQLField, GraphQLNamedType, get_named_type, get_nullable_type

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.paging.model import HEADER, Paging
from gqlmcp.catalog.paging.rows import Keys, rows_of
from gqlmcp.catalog.shapes import Anything, MapOf, Object, OneOf
from gqlmcp.discovery.search.question import is_plural
from gqlmcp.discovery.search.vocabulary import ORDERING
from gqlmcp.discovery.search.words import name_terms
from gqlmcp.schema.bindings import Key, binding_of
from gqlmcp.schema.members import fields_of
from gqlmcp.schema.scalars import JSON

Path = tuple[str, ...]
"""Names of GraphQL fields, from a route's result or a row downwards."""


@dataclass(frozen=True, slots=True)
class ListPlace:
    path: Path
    field: GraphQLField

    @property
    def type(self) -> GraphQLNamedType:
        return get_named_type(self.field.type)


def is_grid(field: GraphQLField) -> bool:
    """A list of lists, which can be neither aggregated nor flattened."""
    return str(field.type).startswith("[[")


def rows_keys(operation: Operation, objects: Mapping[str, Object]) -> Keys | None:
    """Where the answer has its rows. A write has no paging, though a POST may well answer with a list."""
    if operation.paging:
        return operation.paging.rows
    rows = rows_of(operation.result.shape, objects)
    return rows.at if rows else None


def seems_a_list(operation: Operation) -> bool:
    """A read with no one shape, which pages or is named like a list. Its answer shows where the rows are."""
    result = operation.result
    if operation.writes or not (result.kind == "any" or isinstance(result.shape, Anything | MapOf | OneOf)):
        return False
    return paging_of(operation) is not None or is_plural(operation.path.rstrip("/").rpartition("/")[2])


def is_untyped_list(operation: Operation, route: GraphQLField) -> bool:
    return get_nullable_type(route.type) is JSON and seems_a_list(operation)


def place_of(route: GraphQLField, keys: Keys | None) -> ListPlace | None:
    """Where wire keys lead in a route's result. None where its type does not have them."""
    if keys is None:
        return None
    place = ListPlace((), route)
    for key in keys:
        fields = fields_of(place.type)
        name = next((name for name, field in fields.items() if _key_of(field) == key), None)
        if name is None:
            return None
        place = ListPlace((*place.path, name), fields[name])
    return place


def _key_of(field: GraphQLField) -> str | None:
    binding = binding_of(field)
    return binding.key if isinstance(binding, Key) else None


def paging_of(operation: Operation) -> Paging | None:
    """None unless the document or the settings show that the route pages."""
    paging = operation.paging
    return paging if paging and paging.convention else None


def total_of(operation: Operation, route: GraphQLField) -> ListPlace | None:
    paging = paging_of(operation)
    return place_of(route, paging.total_place) if paging else None


def paging_mark(operation: Operation, route: GraphQLField) -> str:
    """Says that it pages, and where its total is. Empty for a route that does not page."""
    if (paging := paging_of(operation)) is None:
        return ""
    mark = "paged" if paging.convention != "limit" else "limited, with no next page"
    if total := total_of(operation, route):
        return f"{mark}, total in `{'.'.join(total.path)}`"
    return f"{mark}, total in extensions.headers" if (paging.total_place or ())[:1] == (HEADER,) else mark


def paging_arguments(operation: Operation) -> list[Path]:
    """The position and the size of a page."""
    if (paging := paging_of(operation)) is None:
        return []
    controls = (*(style.position for style in paging.styles[:1]), paging.size)
    return [tuple(control.argument.split(".")) for control in controls if control and control.declared]


@lru_cache(maxsize=8_192)
def is_ordering(name: str) -> bool:
    """`sort`, `order_by` and `sortDirection` are; `order_id` is not."""
    return bool(found := name_terms(name)) and ORDERING.issuperset(found)
