"""Shapes as JSON Schema, in the plain dialect that model vendors accept."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic_core import from_json

from gqlmcp import jsonio
from gqlmcp.catalog.model import Parameter
from gqlmcp.catalog.names import fingerprint
from gqlmcp.catalog.openapi.keywords import COUNT_KEYWORDS
from gqlmcp.catalog.shapes import (
    ABSENT,
    Choice,
    ListOf,
    MapOf,
    Object,
    OneOf,
    Property,
    Ref,
    Scalar,
    Shape,
    Upload,
)
from gqlmcp.server.mcp.tools.definitions import JsonSchema, object_schema

Purpose = Literal["input", "output", "unchecked output"]
"""A client rejects a result that breaks its schema, so an output schema states only what always holds:
nothing is required, since `fields` and truncation leave keys out; and a value that the app does not check
may be null."""

ANY: JsonSchema = {
    "anyOf": [
        {"type": "object"},
        # For one array without `items`, VS Code and OpenAI refuse the whole list of tools. The MCP Inspector
        # warns of an empty schema, so this one has a keyword that every value meets.
        {"type": "array", "items": {"minItems": 0}},
        *({"type": kind} for kind in ("string", "number", "boolean", "null")),
    ]
}

_UPLOAD: JsonSchema = {
    **object_schema({key: {"type": "string"} for key in ("filename", "content_type", "text", "base64")}),
    "description": "A file. Give text or base64.",
}
_KINDS = {str: "string", bool: "boolean", int: "integer", list: "array", dict: "object"}
_INLINE_DEPTH = 6
_ONE_DIALECT_ONLY = re.compile(r"\\[AZ0]|\(\?[^:=!<]|(?<!\\)[*+?}]\+(?![^\[]*\])|\[\[|&&|\|\||~~|--")
"""What Python compiles and JavaScript does not, or reads otherwise, or Python warns about."""


class SchemaWriter:
    """Writes the parts of one schema. An object is inlined where it is used once, else put in `$defs`.

    Not every client follows `$ref`, but inlining a shared object grows a schema without bound.
    """

    def __init__(self, objects: Mapping[str, Object], roots: Iterable[Shape], purpose: Purpose) -> None:
        self._objects = objects
        self._purpose = purpose
        self._uses = self._count_uses(list(roots))
        self._referred: dict[str, None] = {}
        self._waiting: list[str] = []

    def finish(self, schema: JsonSchema) -> JsonSchema:
        """The schema with the `$defs` that its parts refer to."""
        definitions = {}
        while self._waiting:
            found = self._objects[self._waiting.pop()]
            definitions[_defined_as(found)] = self._object(found, 0)
        return {**schema, "$defs": definitions} if definitions else schema

    def member(self, member: Property | Parameter, depth: int = 0) -> JsonSchema:
        is_input = self._purpose == "input"
        may_be_null = not is_input and (self._purpose == "unchecked output" or not member.required)
        schema = self.shape(member.shape, depth, may_be_null)
        if member.description:
            schema = {**schema, "description": member.description}
        if is_input and member.default is not ABSENT and member.default is not None:
            schema = {**schema, "default": _plain(member.default)}
        return {**schema, "deprecated": True} if member.deprecated else schema

    def shape(self, shape: Shape, depth: int = 0, may_be_null: bool = False) -> JsonSchema:
        schema = self._bare(shape, depth)
        if schema is ANY:
            return ANY
        if shape.constraints and self._purpose == "input":
            schema = schema | {
                key: value for key, value in _plain(dict(shape.constraints)).items() if _is_sound(key, value)
            }
        return _any_of([schema, {"type": "null"}]) if shape.nullable or may_be_null else schema

    def _bare(self, shape: Shape, depth: int) -> JsonSchema:
        unchecked = self._purpose == "unchecked output"
        match shape:
            case Scalar():
                return self._scalar(shape)
            case Choice():
                return _choice(shape, listed=self._purpose == "input")
            case ListOf():
                item = self.shape(shape.item, depth, unchecked)
                return {"type": "array", "items": item}
            case MapOf():
                value = self.shape(shape.value, depth, unchecked)
                return {"type": "object", "additionalProperties": True if value is ANY else value}
            case OneOf():
                # Not `oneOf`: members may look alike, and some vendors refuse that keyword.
                return _any_of([self.shape(member, depth) for member in shape.members])
            case Ref():
                return self._reference(self._objects[shape.key], depth)
            case Upload():
                return _UPLOAD
        return ANY

    def _scalar(self, shape: Scalar) -> JsonSchema:
        if shape.format == "decimal" and shape.kind == "number":
            return _any_of([{"type": "number"}, {"type": "string"}])
        if shape.format and shape.kind == "string" and self._purpose == "input":
            return {"type": "string", "format": shape.format}
        return {"type": shape.kind}

    def _reference(self, found: Object, depth: int) -> JsonSchema:
        if self._uses[found.key] == 1 and depth < _INLINE_DEPTH:
            return self._object(found, depth + 1)
        if found.key not in self._referred:
            self._referred[found.key] = None
            self._waiting.append(found.key)
        return {"$ref": f"#/$defs/{_defined_as(found)}"}

    def _object(self, found: Object, depth: int) -> JsonSchema:
        members = self._members(found)
        required = [member.key for member in members if member.required and self._purpose == "input"]
        schema = object_schema({member.key: self.member(member, depth) for member in members}, required)
        if found.description:
            schema["description"] = found.description
        return {**schema, "additionalProperties": True} if found.open else schema

    def _members(self, found: Object) -> tuple[Property, ...]:
        return found.writable if self._purpose == "input" else found.readable

    def _count_uses(self, waiting: list[Shape]) -> Counter[str]:
        uses: Counter[str] = Counter()
        while waiting:
            match waiting.pop():
                case ListOf(item=inner) | MapOf(value=inner):
                    waiting.append(inner)
                case OneOf(members=members):
                    waiting += members
                case Ref(key=key):
                    uses[key] += 1
                    if uses[key] == 1:
                        waiting += [member.shape for member in self._members(self._objects[key])]
        return uses


def _defined_as(found: Object) -> str:
    """Several objects may share a name, and a key may hold what a `$ref` cannot."""
    return found.name if found.key == found.name else f"{found.name}_{fingerprint(found.key)}"


def _is_sound(keyword: str, value: Any) -> bool:
    """Documents hold constraints that JSON Schema forbids, and one makes a vendor refuse every tool.

    Leaving one out loses only a hint, since the app validates.
    """
    if keyword == "pattern":
        # OpenAI refuses what Python cannot compile, such as `\p{L}`.
        try:
            return not _ONE_DIALECT_ONLY.search(value) and bool(re.compile(value))
        except (re.error, OverflowError, RecursionError):
            return False
    if value is None or value in (math.inf, -math.inf):
        return False
    return bool(value > 0 if keyword == "multipleOf" else keyword not in COUNT_KEYWORDS or value >= 0)


def _choice(shape: Choice, listed: bool) -> JsonSchema:
    by_kind: dict[str, list[Any]] = {}
    for value in _plain(shape.values):
        by_kind.setdefault("null" if value is None else _KINDS.get(type(value), "number"), []).append(value)
    schema = _any_of(
        [
            {"type": kind, **({"enum": [*dict.fromkeys(values)]} if listed and kind != "null" else {})}
            for kind, values in by_kind.items()
        ]
    )
    return {**schema, "description": shape.description} if shape.description else schema


def _any_of(schemas: list[JsonSchema]) -> JsonSchema:
    if not schemas or any(schema is ANY for schema in schemas):
        return ANY
    members: list[JsonSchema] = []
    for schema in schemas:
        for member in schema["anyOf"] if schema.keys() == {"anyOf"} else [schema]:
            if member not in members:
                members.append(member)
    return members[0] if len(members) == 1 else {"anyOf": members}


def _plain(value: Any) -> Any:
    """The value as the SDK can write it: it would put a Decimal in quotes."""
    return from_json(jsonio.dumps(value))
