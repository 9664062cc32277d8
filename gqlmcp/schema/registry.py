"""The named types of one schema, and the leaves that inputs and outputs share."""

from collections.abc import Mapping
from typing import Any, TypeVar

from graphql import (
    ConstValueNode,
    EnumValueNode,
    GraphQLBoolean,
    GraphQLEnumType,
    GraphQLFloat,
    GraphQLInt,
    GraphQLNamedType,
    GraphQLScalarType,
    GraphQLString,
    StringValueNode,
    specified_scalar_types,
)

from gqlmcp.catalog.names import RESERVED_TYPES, fingerprint, free_name, is_legal
from gqlmcp.catalog.shapes import Choice, Scalar, Shape
from gqlmcp.schema import scalars
from gqlmcp.schema.notes import joined, one_of

Named = TypeVar("Named", bound=GraphQLNamedType)
Leaf = GraphQLScalarType | GraphQLEnumType

_STRINGS = {
    **dict.fromkeys(("uuid", "uuid1", "uuid3", "uuid4", "uuid5", "uuid6", "uuid7", "uuid8"), scalars.UUID),
    "date-time": scalars.DATE_TIME,
    "date": scalars.DATE,
    "time": scalars.TIME,
    "decimal": scalars.DECIMAL,
}
_SMALL_FORMATS = frozenset({"int8", "int16", "int32", "uint8", "uint16"})


class _Enum(GraphQLEnumType):
    """Takes a value in quotes too, as it stands in every result and in the route's documentation."""

    def coerce_input_literal(self, value_node: ConstValueNode, hide_suggestions: bool = False) -> Any:
        if isinstance(value_node, StringValueNode):
            value_node = EnumValueNode(value=value_node.value, loc=value_node.loc)
        return super().coerce_input_literal(value_node, hide_suggestions)


class Registry:
    def __init__(self) -> None:
        # A variable may be declared as any built-in scalar, so the schema has them all.
        self.types: dict[str, GraphQLNamedType] = dict(specified_scalar_types)
        self._choices: dict[tuple[str | None, str], Leaf] = {}

    def add(self, named: Named) -> Named:
        self.types[named.name] = named
        return named

    def free(self, *choices: str, identity: object) -> str:
        """The first of the names that is not in use; failing that, one marked with the type's identity."""
        for name in choices:
            if name not in self.types and name not in RESERVED_TYPES:
                return name
        return free_name(f"{choices[0]}_{fingerprint(identity)}", self.types)

    def leaf(self, shape: Shape) -> Leaf:
        """`JSON` for a shape that is neither a scalar nor a choice."""
        if isinstance(shape, Scalar):
            return self.add(_scalar(shape))
        if not isinstance(shape, Choice):
            return scalars.JSON
        identity = (shape.name, repr(shape.values))
        if identity not in self._choices:
            name = self.free(shape.name or "Choice", identity=shape.values)
            self._choices[identity] = self.add(_choice(shape, name))
        return self._choices[identity]


def _scalar(shape: Scalar) -> GraphQLScalarType:
    if shape.kind == "string":
        return _STRINGS.get(shape.format or "", GraphQLString)
    if shape.kind == "integer":
        small = shape.format in _SMALL_FORMATS or _has_32_bit_bounds(shape.constraints)
        return GraphQLInt if small else scalars.BIG_INT
    if shape.kind == "number":
        return scalars.DECIMAL if shape.format == "decimal" else GraphQLFloat
    return GraphQLBoolean


def _has_32_bit_bounds(bounds: Mapping[str, Any]) -> bool:
    limit = 2**31
    above = (
        bounds.get("minimum", -2 * limit) >= -limit
        or bounds.get("exclusiveMinimum", -2 * limit) >= -limit - 1
    )
    below = bounds.get("maximum", 2 * limit) < limit or bounds.get("exclusiveMaximum", 2 * limit) <= limit
    return bool(above and below)


def _choice(shape: Choice, name: str) -> Leaf:
    if all(isinstance(v, str) and is_legal(v) and v not in ("true", "false", "null") for v in shape.values):
        values = {value: value for value in shape.values}
        return _Enum(name, values, description=shape.description, extensions={scalars.STAND_INS: ("String",)})
    description = joined(shape.description, one_of(shape)) or ""
    leaf = scalars.scalar(name, description, lambda value: value, scalars.ANY_BUILT_IN)
    leaf.extensions[scalars.CHOICES] = shape.values
    return leaf
