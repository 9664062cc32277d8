"""Introspection: stock graphql-core, on a budget."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from graphql import DocumentNode, ExecutionResult, FieldNode, GraphQLSchema, SelectionSetNode

from gqlmcp.engine.document.cache import PreparedOperation
from gqlmcp.engine.document.graphql_core import execute_at_most
from gqlmcp.engine.document.inputs import with_floats
from gqlmcp.engine.refusal import refuse
from gqlmcp.schema.members import kept_on_type

_FIELDS_PER_ELEMENT = 25
"""The full introspection query asks for at most about 20 fields for each type, field, argument and value."""


def introspect(
    schema: GraphQLSchema, operation: PreparedOperation, fields: list[FieldNode], variables: Mapping[str, Any]
) -> ExecutionResult:
    alone = replace(
        operation.facts.node,
        selection_set=SelectionSetNode(selections=tuple(fields)),
        variable_definitions=tuple(operation.variables.definitions if operation.variables else ()),
    )
    document = DocumentNode(definitions=(alone, *operation.fragments.values()))
    result = execute_at_most(_budget(schema), schema, document, with_floats(variables))
    if result is None:
        raise refuse(
            "limit", "The introspection asks for more than the whole schema. Ask for each type once."
        )
    return result


@kept_on_type
def _budget(schema: GraphQLSchema) -> int:
    elements = 0
    for type_ in schema.type_map.values():
        fields = getattr(type_, "fields", {}).values()
        elements += 1 + len(fields) + sum(len(getattr(field, "args", ())) for field in fields)
        elements += len(getattr(type_, "values", ())) + len(getattr(type_, "types", ()))
    return elements * _FIELDS_PER_ELEMENT
