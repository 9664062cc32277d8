"""`@raw`, which makes a route's field `JSON` whatever its document says."""

from dataclasses import replace
from typing import Any

from graphql import (
    DocumentNode,
    FieldNode,
    GraphQLField,
    GraphQLSchema,
    TypeInfo,
    TypeInfoVisitor,
    Visitor,
    get_named_type,
    visit,
)

from gqlmcp.catalog.model import Result
from gqlmcp.engine.document.inputs import directive_of
from gqlmcp.engine.document.tool_fields import every_field
from gqlmcp.schema.bindings import BINDING, Route
from gqlmcp.schema.scalars import JSON

_RAW = "raw"


def raw_field(definition: GraphQLField) -> GraphQLField:
    """The same call with no documented result. Made once, since builders are kept by operation."""
    if _RAW not in definition.extensions:
        route: Route = definition.extensions[BINDING]
        result = route.operation.result
        accept = None if result.kind in ("any", "none") else result.media_type
        operation = replace(
            route.operation, result=Result("any", None, accept, headers=result.headers, raw=True)
        )
        extensions = {BINDING: replace(route, operation=operation)}
        definition.extensions[_RAW] = GraphQLField(JSON, definition.args, extensions=extensions)
    field: GraphQLField = definition.extensions[_RAW]
    return field


def with_raw_spelled_out(schema: GraphQLSchema, document: DocumentNode) -> DocumentNode:
    """For an operator's rules, to which a raw answer selects every field that it may hold."""
    types = TypeInfo(schema)

    class Speller(Visitor):
        def leave_field(self, node: FieldNode, *_: Any) -> FieldNode | None:
            if not directive_of(node, _RAW) or (type_ := types.get_type()) is None:
                return None
            return replace(node, selection_set=every_field(get_named_type(type_)))

    spelled: DocumentNode = visit(document, TypeInfoVisitor(types, Speller()))
    return spelled
