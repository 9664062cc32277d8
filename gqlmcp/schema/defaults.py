"""A default as the literal that the schema shows. It is never sent."""

from decimal import Decimal
from typing import Any

from graphql import (
    BooleanValueNode,
    FloatValueNode,
    GraphQLError,
    GraphQLInputObjectType,
    GraphQLList,
    GraphQLNonNull,
    IntValueNode,
    ListValueNode,
    NameNode,
    NullValueNode,
    ObjectFieldNode,
    ObjectValueNode,
    StringValueNode,
    is_enum_type,
)
from graphql.language import EnumValueNode

from gqlmcp.catalog.names import is_legal

_MAX_NESTING = 8


class _Unwritable(Exception):
    pass


def default_literal(value: Any, kind: Any) -> Any:
    """None where GraphQL cannot write the value, or it does not fit its own type."""
    try:
        return _typed(value, kind)
    except (_Unwritable, GraphQLError):
        return None


def _typed(value: Any, kind: Any) -> Any:
    if isinstance(kind, GraphQLNonNull):
        if value is None:
            raise _Unwritable
        kind = kind.of_type
    if value is None:
        return NullValueNode()
    if isinstance(kind, GraphQLList):
        items = value if isinstance(value, list) else [value]
        return ListValueNode(values=tuple(_typed(item, kind.of_type) for item in items))
    if isinstance(kind, GraphQLInputObjectType):
        # Such a default takes on those of its fields, which may lead back to it.
        raise _Unwritable
    literal = (
        EnumValueNode(value=value) if is_enum_type(kind) and isinstance(value, str) else _writable(value)
    )
    kind.coerce_input_literal(literal)
    return literal


def plain_literal(value: Any) -> Any:
    """A JSON value as a literal. It can be printed only if its keys are names."""
    if value is None:
        return NullValueNode()
    if isinstance(value, bool):
        return BooleanValueNode(value=value)
    if isinstance(value, list):
        return ListValueNode(values=tuple(map(plain_literal, value)))
    if isinstance(value, dict):
        fields = (ObjectFieldNode(name=NameNode(value=k), value=plain_literal(v)) for k, v in value.items())
        return ObjectValueNode(fields=tuple(fields))
    if isinstance(value, str):
        return StringValueNode(value=value)
    text = str(value)
    return IntValueNode(value=text) if text.removeprefix("-").isdigit() else FloatValueNode(value=text)


def _writable(value: Any) -> Any:
    def fits(value: Any, depth: int) -> bool:
        if isinstance(value, list | dict):
            named = isinstance(value, list) or all(is_legal(str(key)) for key in value)
            items = value.values() if isinstance(value, dict) else value
            return named and depth < _MAX_NESTING and all(fits(item, depth + 1) for item in items)
        is_number = isinstance(value, int | float | Decimal)
        return Decimal(value).is_finite() if is_number else isinstance(value, str | None)

    if not fits(value, 0):
        raise _Unwritable
    return plain_literal(value)
