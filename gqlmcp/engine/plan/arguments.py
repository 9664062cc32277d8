"""From what a document says to what the app receives: wire names, exact numbers, and no defaults."""

from collections.abc import Mapping
from dataclasses import dataclass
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
    get_named_type,
)
from msgspec import Struct

from gqlmcp.engine.document.json_text import parsed
from gqlmcp.errors import CallError, Code
from gqlmcp.schema.scalars import is_unset, literal_value

NO_ITEM: Any = object()
"""In place of an item, for a route with no `@each`."""


@dataclass(frozen=True, slots=True)
class Known:
    """Stands for a variable's node in `Values.literals`, and holds the value that a step gave it."""

    value: Any


class Placeholder(str):
    """Stands for what a write that has not run would give. It fits any place."""


class Values(Struct):
    """One request's variables, and the literals in which it differs from the prepared document."""

    variables: Mapping[str, Any]
    literals: Mapping[int, Any]
    _built: dict[int, dict[str, Any]] = {}

    def arguments(
        self, node: FieldNode | DirectiveNode, expected: Mapping[str, GraphQLArgument]
    ) -> Mapping[str, Any]:
        """The arguments that were written, by GraphQL name. The document and the variables are valid."""
        if (built := self._built.get(id(node))) is None:
            built = {}
            # Those for a service that is down are unknown, and go nowhere.
            for argument in (node.arguments or ()) if expected else ():
                if not is_unset(argument.value, self.variables):
                    value = literal_value(argument.value, self.variables, self.literals)
                    built[argument.name.value] = wire_value(value, expected[argument.name.value].type)
            self._built[id(node)] = built
        return built

    def of(self, directive: DirectiveNode, name: str) -> Any:
        """One argument of a directive as it was written, or None."""
        for argument in directive.arguments or ():
            if argument.name.value == name:
                return literal_value(argument.value, self.variables, self.literals)
        return None


def wire_value(value: Any, expected: GraphQLInputType) -> Any:
    if isinstance(expected, GraphQLNonNull):
        if value is None:
            # Validation lets a variable with a default stand here, and the caller may still send null.
            raise CallError(
                Code.INVALID_ARGUMENT, f"A variable is null where {expected} is required. Give a value."
            )
        expected = expected.of_type
    if value is None or type(value) is Placeholder:
        return value
    if type(value) is str and isinstance(expected, (GraphQLList, GraphQLInputObjectType)):
        value = parsed(value, expected)
    if isinstance(expected, GraphQLList):
        items = value if isinstance(value, list | tuple) else [value]
        return [wire_value(item, expected.of_type) for item in items]
    if isinstance(expected, GraphQLInputObjectType):
        fields = expected.fields
        return {
            wire_key(fields[name].out_name, name): wire_value(item, fields[name].type)
            for name, item in value.items()
        }
    if expected.name == "Float":
        return value  # as written: 1 stays 1, and a long fraction keeps its digits
    try:
        return expected.coerce_input_value(value)
    except GraphQLError as error:
        raise CallError(Code.INVALID_ARGUMENT, error.message) from None


def wire_key(out_name: str | None, name: str) -> str:
    """The key that an input field is sent as. It may be the empty string."""
    return name if out_name is None else out_name


def named_value(value: Any, expected: GraphQLInputType) -> Any:
    """A wire value under the names that GraphQL gives its keys."""
    if isinstance(value, list):
        return [named_value(item, expected) for item in value]
    if not (
        isinstance(value, dict) and isinstance(named := get_named_type(expected), GraphQLInputObjectType)
    ):
        return value
    return {
        name: named_value(value[key], field.type)
        for name, field in named.fields.items()
        if (key := wire_key(field.out_name, name)) in value
    }
