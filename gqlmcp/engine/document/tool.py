"""The document of a tool that calls one route, built as nodes around the tool's `fields`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from graphql import (
    ArgumentNode,
    DirectiveNode,
    DocumentNode,
    FieldNode,
    GraphQLField,
    OperationDefinitionNode,
    OperationType,
    ValueNode,
    VariableDefinitionNode,
    VariableNode,
    get_named_type,
    is_required_argument,
    parse_type,
)

from gqlmcp.catalog.model import Arguments, Operation
from gqlmcp.engine.document.cache import Documents, RequestDocument
from gqlmcp.engine.document.inputs import WHOLE, directive_of
from gqlmcp.engine.document.tool_fields import every_field, field_node, named, selected, selection_of
from gqlmcp.engine.document.validation import Rules, check_rules
from gqlmcp.engine.plan.arguments import named_value
from gqlmcp.engine.refusal import RefusedError, refuse
from gqlmcp.schema import Api
from gqlmcp.schema.bindings import BINDING
from gqlmcp.schema.defaults import plain_literal

_MAX_CHARACTERS = 8_000
_NAME_FIELDS = " Without `fields` the answer is whole, so name the fields that you need."


class ToolDocuments:
    def __init__(self, api: Api, documents: Documents, rules: Rules) -> None:
        self._api = api
        self._documents = documents
        self._rules = rules

    def find(self, operation: Operation, fields: str, arguments: Arguments) -> RequestDocument:
        """With no `fields`, the answer is passed on as it was sent."""
        if len(fields := fields.strip()) > _MAX_CHARACTERS:
            raise refuse("limit", f"`fields` is longer than {_MAX_CHARACTERS:,} characters. Select fewer.")
        definition = self._api.routes[operation]
        build = partial(_prepared, operation, definition, fields)
        document = self._documents.built((operation, fields), build, check=bool(fields))
        if self._rules:
            self._check_rules(operation, definition, document, arguments, whole=not fields)
        return document

    def _check_rules(
        self,
        operation: Operation,
        definition: GraphQLField,
        found: RequestDocument,
        given: Arguments,
        whole: bool,
    ) -> None:
        """The operator's rules see the call as a document would spell it, with all that it returns."""
        field: Any = found.prepared.document.definitions[0]
        for _ in (*operation.group, operation.name):
            field = field.selection_set.selections[0]
        arguments = tuple(
            ArgumentNode(name=named(name), value=_literal(given[slot], definition.args[name].type))
            for name, slot in definition.extensions[BINDING].slots.items()
            if slot in given
        )
        field = replace(field, arguments=arguments)
        if whole or directive_of(field, "raw"):
            field = replace(
                field, directives=None, selection_set=every_field(get_named_type(definition.type))
            )
        try:
            check_rules(self._api.schema, _document(operation, field, ()), self._rules)
        except RefusedError as refusal:
            if whole and any(
                node is not field and isinstance(node, FieldNode) for node in refusal.errors[0].nodes or ()
            ):
                refusal.errors[0].message += _NAME_FIELDS
            raise


def _prepared(operation: Operation, definition: GraphQLField, fields: str) -> DocumentNode:
    field = FieldNode(name=named(operation.name), directives=(DirectiveNode(name=named(WHOLE)),))
    if fields:
        field = selected(operation.name, get_named_type(definition.type), fields)
    # The real arguments come beside the document. Unset variables stand in for the required ones.
    required = {name: one.type for name, one in definition.args.items() if is_required_argument(one)}
    arguments = (ArgumentNode(name=named(name), value=VariableNode(name=named(name))) for name in required)
    declared = (
        VariableDefinitionNode(variable=VariableNode(name=named(name)), type=parse_type(str(type_), True))
        for name, type_ in required.items()
    )
    return _document(operation, replace(field, arguments=tuple(arguments)), declared)


def _document(
    operation: Operation, field: FieldNode, variables: Iterable[VariableDefinitionNode]
) -> DocumentNode:
    for group in reversed(operation.group):
        field = field_node(group, selection_of([field]))
    node = OperationDefinitionNode(
        operation=OperationType.MUTATION if operation.writes else OperationType.QUERY,
        variable_definitions=tuple(variables),
        selection_set=selection_of([field]),
    )
    return DocumentNode(definitions=(node,))


def _literal(value: Any, expected: Any) -> ValueNode:
    literal: ValueNode = plain_literal(named_value(value, expected))
    return literal
