"""Scalars that pass values through unchanged. The app alone judges what they hold."""

import reprlib
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from graphql import (
    FloatValueNode,
    GraphQLError,
    GraphQLScalarType,
    IntValueNode,
    ListValueNode,
    NullValueNode,
    ObjectValueNode,
    ValueNode,
    VariableNode,
)

from gqlmcp import jsonio

STAND_INS = "stand_ins"
"""The key in an input type's `extensions` that lists the scalars a variable may declare in its place."""
CHOICES = "choices"
"""The key that lists a scalar's only values, where they cannot be the names of an enum."""


def literal_value(
    node: ValueNode, variables: Mapping[str, Any], swap: Mapping[int, ValueNode] | None = None
) -> Any:
    """The JSON value that a literal spells, with every digit. A key whose variable is unset is left out.

    `swap` has the nodes that stand in for others, by the identity of those.
    """
    node = swap.get(id(node), node) if swap else node
    if isinstance(node, VariableNode):
        return variables.get(node.name.value)
    if isinstance(node, IntValueNode):
        return int(node.value)
    if isinstance(node, FloatValueNode):
        return jsonio.number(node.value)
    if isinstance(node, ListValueNode):
        return [literal_value(item, variables, swap) for item in node.values]
    if isinstance(node, ObjectValueNode):
        return {
            field.name.value: literal_value(field.value, variables, swap)
            for field in node.fields
            if not is_unset(field.value, variables)
        }
    return None if isinstance(node, NullValueNode) else node.value  # type: ignore[attr-defined]


def is_unset(node: ValueNode, variables: Mapping[str, Any]) -> bool:
    return isinstance(node, VariableNode) and node.name.value not in variables


def scalar(
    name: str, description: str, accept: Callable[[Any], Any], stand_ins: tuple[str, ...]
) -> GraphQLScalarType:
    """A scalar whose output is the wire value. `accept` turns an input into its wire value, or raises."""
    return GraphQLScalarType(
        name,
        description=description,
        coerce_input_value=accept,
        coerce_input_literal=lambda node: accept(literal_value(node, {})),
        extensions={STAND_INS: stand_ins},
    )


def _misfit(name: str, expected: str, value: Any) -> GraphQLError:
    advice = " A route runs for each item of a list variable with @each." if isinstance(value, list) else ""
    return GraphQLError(f"{name} takes {expected}, not {reprlib.repr(value)}.{advice}")


def _only(name: str, expected: str, *types: type) -> Callable[[Any], Any]:
    def accept(value: Any) -> Any:
        if type(value) not in types:
            raise _misfit(name, expected, value)
        return value

    return accept


def _integer(value: Any) -> int:
    # Clients in JavaScript cannot write an integer past 2**53 except as text.
    if isinstance(value, str) and value.isascii() and value.removeprefix("-").isdigit():
        return int(value)
    if type(value) is int or (isinstance(value, float) and value.is_integer() and abs(value) <= 2**53):
        return int(value)
    raise _misfit("BigInt", "an integer", value)


def _decimal(value: Any) -> Any:
    # Servers read a JSON number as a float, so one that a float cannot hold goes as text.
    value = _only("Decimal", "a number or a string", str, int, float, Decimal)(value)
    return str(value) if isinstance(value, Decimal) else value


def _text(name: str, description: str) -> GraphQLScalarType:
    return scalar(name, description, _only(name, "a string", str), ("String", "ID"))


ANY_BUILT_IN = ("Int", "Float", "String", "ID", "Boolean")

JSON = scalar(
    "JSON",
    "Any JSON value. Take it whole, or select inside it as on an object.",
    lambda value: value,
    ANY_BUILT_IN,
)
BIG_INT = scalar("BigInt", "An integer of any size.", _integer, ("Int", "Float", "String", "ID"))
DECIMAL = scalar("Decimal", "An exact decimal number.", _decimal, ("Int", "Float", "String"))
UUID = _text("UUID", "A UUID.")
DATE_TIME = _text("DateTime", "An ISO 8601 date and time.")
DATE = _text("Date", "An ISO 8601 date.")
TIME = _text("Time", "An ISO 8601 time of day.")
