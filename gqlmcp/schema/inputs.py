"""The types of arguments."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from graphql import (
    GraphQLArgument,
    GraphQLDefaultInput,
    GraphQLInputField,
    GraphQLInputObjectType,
    GraphQLList,
    GraphQLNamedType,
    GraphQLNonNull,
    GraphQLString,
    get_named_type,
)

from gqlmcp import jsonio
from gqlmcp.catalog.model import Body, Parameter
from gqlmcp.catalog.names import key_names
from gqlmcp.catalog.shapes import ABSENT, ListOf, Object, Property, Ref, Shape, Upload, allows_null
from gqlmcp.schema import scalars
from gqlmcp.schema.defaults import default_literal
from gqlmcp.schema.notes import DEPRECATED, Sketch, joined, spelling
from gqlmcp.schema.registry import Registry

_FROM_JSON = {scalars.STAND_INS: ("JSON",)}
FILE_INPUT = GraphQLInputObjectType(
    "FileInput",
    {name: GraphQLInputField(GraphQLString) for name in ("filename", "content_type", "text", "base64")},
    description="A file to upload. Give its content as either text or base64.",
    extensions=_FROM_JSON,
)
_MAX_DEFAULT_NOTE = 200


class Inputs:
    def __init__(self, objects: Mapping[str, Object], registry: Registry) -> None:
        self._objects = objects
        self._registry = registry
        self._endless = _endless(objects)
        self._types: dict[str, GraphQLInputObjectType] = {}
        self._arguments: dict[int, GraphQLArgument] = {}
        self._unfilled: deque[tuple[Object, dict[str, GraphQLInputField]]] = deque()

    def argument(self, source: Parameter | Body) -> GraphQLArgument:
        """Operations that share a parameter share its argument."""
        if id(source) not in self._arguments:
            self._arguments[id(source)] = self._argument(source)
        return self._arguments[id(source)]

    def _argument(self, source: Parameter | Body) -> GraphQLArgument:
        if isinstance(source, Body):
            source = Parameter("body", "body", source.shape, source.must_be_given, source.description)
        elif note := spelling(source.name):
            source = replace(source, description=joined(source.description, note))
        # Outside a body, null cannot be sent, so it never stands for a required value.
        required = source.required and (source.location != "body" or not source.shape.nullable)
        argument = GraphQLArgument(**self._definition(source, required))
        while self._unfilled:
            self._fill(*self._unfilled.popleft())
        return argument

    def _definition(self, source: Parameter | Property, required: bool) -> dict[str, Any]:
        kind = self._nullable(source.shape)
        sketch = Sketch(source.shape, self._named) if get_named_type(kind) is scalars.JSON else None
        has_default = source.default is not ABSENT and source.default is not None
        # With a default in the schema, a caller could leave out a value that the app requires.
        literal = default_literal(source.default, kind) if has_default and not source.required else None
        notes = (
            sketch.note if sketch else None,
            _default_note(source.default) if has_default and literal is None else None,
            # GraphQL does not let a required input be deprecated.
            "Deprecated." if source.deprecated and required else None,
        )
        return {
            "type_": GraphQLNonNull(kind) if required else kind,
            "description": joined(source.description, *notes),
            "default": None if literal is None else GraphQLDefaultInput(literal=literal),
            "deprecation_reason": DEPRECATED if source.deprecated and not required else None,
            "extensions": sketch and sketch.extensions,
        }

    def _nullable(self, shape: Shape) -> Any:
        if isinstance(shape, ListOf):
            item = self._nullable(shape.item)
            return GraphQLList(item if allows_null(shape.item) else GraphQLNonNull(item))
        if isinstance(shape, Ref) and self._objects[shape.key].open:
            # An input object would refuse the further keys.
            return scalars.JSON
        return self._named(shape)

    def _named(self, shape: Shape) -> GraphQLNamedType:
        if isinstance(shape, Upload):
            return self._registry.add(FILE_INPUT)
        if not isinstance(shape, Ref):
            return self._registry.leaf(shape)
        if shape.key not in self._types:
            holder = self._objects[shape.key]
            if not holder.writable:
                return scalars.JSON
            name = self._registry.free(holder.input_name, f"{holder.input_name}Input", identity=holder.key)
            description = joined(holder.description, "It takes further keys." if holder.open else None)
            kind = GraphQLInputObjectType(name, {}, description, extensions=_FROM_JSON)
            self._types[shape.key] = self._registry.add(kind)
            self._unfilled.append((holder, kind.fields))
        return self._types[shape.key]

    def _fill(self, holder: Object, fields: dict[str, GraphQLInputField]) -> None:
        names = key_names([item.key for item in holder.properties])
        for item in holder.writable:
            endless = isinstance(item.shape, Ref) and item.shape.key in self._endless
            required = item.required and not allows_null(item.shape) and not endless
            field = fields[names[item.key]] = GraphQLInputField(**self._definition(item, required))
            if names[item.key] != item.key:
                field.out_name = item.key
                # Inside `JSON`, nothing maps the name back.
                field.description = joined(field.description, f"Sent as {jsonio.dumps(item.key).decode()}.")


def _default_note(value: Any) -> str | None:
    text = str(value) if isinstance(value, float) else jsonio.dumps(value).decode()
    return f"Default: {text}." if len(text) <= _MAX_DEFAULT_NOTE else None


def _endless(objects: Mapping[str, Object]) -> set[str]:
    """The objects that require an object without end. GraphQL refuses a schema with such an input."""
    needs: dict[str, set[str]] = {}
    needed_by = defaultdict(list)
    for key, holder in objects.items():
        shapes = (item.shape for item in holder.properties if item.required and not item.shape.nullable)
        needs[key] = {shape.key for shape in shapes if isinstance(shape, Ref)}
        for needed in needs[key]:
            needed_by[needed].append(key)
    finite = [key for key, needed in needs.items() if not needed]
    while finite:
        key = finite.pop()
        del needs[key]
        for holder_key in needed_by[key]:
            needs[holder_key].remove(key)
            if not needs[holder_key]:
                finite.append(holder_key)
    return set(needs)
