"""From what a document says to what the app receives: wire names, exact numbers, and no defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from graphql import (
    DirectiveNode,
    FieldNode,
    GraphQLArgument,
    GraphQLError,
    GraphQLInputObjectType,
    GraphQLInputType,
    GraphQLList,
    GraphQLNonNull,
    ValueNode,
)

from gqlmcp.errors import CallError, Code
from gqlmcp.schema.scalars import is_unset, literal_value


@dataclass(slots=True)
class Values:
    """One request's variables, and the literals in which it differs from the prepared document."""

    variables: Mapping[str, Any]
    literals: Mapping[int, ValueNode]
    _built: dict[int, dict[str, Any]] = field(default_factory=dict)

    def arguments(
        self, node: FieldNode | DirectiveNode, expected: Mapping[str, GraphQLArgument]
    ) -> Mapping[str, Any]:
        """The arguments that were written, by GraphQL name. The document and the variables are valid."""
        if not node.arguments:
            return {}
        if (built := self._built.get(id(node))) is None:
            built = self._built[id(node)] = {
                argument.name.value: wire_value(
                    literal_value(argument.value, self.variables, self._swap),
                    expected[argument.name.value].type,
                )
                for argument in node.arguments
                if not is_unset(argument.value, self.variables)
            }
        return built

    def _swap(self, node: ValueNode) -> ValueNode:
        return self.literals.get(id(node), node)


def wire_value(value: Any, expected: GraphQLInputType) -> Any:
    if isinstance(expected, GraphQLNonNull):
        if value is None:
            # Validation lets a variable with a default stand here, and the caller may still send null.
            raise CallError(
                Code.INVALID_ARGUMENT, f"A variable is null where {expected} is required. Give a value."
            )
        expected = expected.of_type
    if value is None:
        return None
    if isinstance(expected, GraphQLList):
        items = value if isinstance(value, list | tuple) else [value]
        return [wire_value(item, expected.of_type) for item in items]
    if isinstance(expected, GraphQLInputObjectType):
        fields = expected.fields
        return {
            _key(fields[name].out_name, name): wire_value(item, fields[name].type)
            for name, item in value.items()
        }
    if expected.name == "Float":
        return value  # as written: 1 stays 1, and a long fraction keeps its digits
    try:
        return expected.coerce_input_value(value)
    except GraphQLError as error:
        raise CallError(Code.INVALID_ARGUMENT, error.message) from None


def _key(wire_name: str | None, name: str) -> str:
    return name if wire_name is None else wire_name
