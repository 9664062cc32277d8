"""For a plain selection: msgspec decodes only the selected keys, and encodes them again."""

from collections.abc import Callable, Container
from functools import reduce
from operator import or_
from types import NoneType
from typing import Any

import msgspec
from graphql import (
    GraphQLEnumType,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLOutputType,
    GraphQLScalarType,
)
from graphql.execution.collect_fields import FieldDetailsList
from msgspec.structs import astuple

from gqlmcp import jsonio
from gqlmcp.engine.leaves import exact_types
from gqlmcp.engine.selections import Selections
from gqlmcp.schema.bindings import Key, binding_of

WORTHWHILE_BYTES = 4096
"""What a selection must have been given, in one body or in many, before a decoder repays its making."""


class _NotPlainError(Exception):
    """The selection has an alias, a union, a link, a directive or a recursive field."""


class Transcoder:
    """For one selection on one route."""

    def __init__(self) -> None:
        self._given = 0
        self._decode: Callable[[bytes], Any] | None = None
        self._is_plain = True

    def __call__(
        self,
        body: bytes,
        type_: GraphQLOutputType,
        details: FieldDetailsList,
        selections: Selections,
        shaped: Container[int],
    ) -> bytes | None:
        """The selected JSON. None leaves the body to projection."""
        if self._decode is None:
            self._given += len(body)
            if self._given < WORTHWHILE_BYTES or not self._is_plain:
                return None
            try:
                self._decode = _decoder(type_, details, selections, shaped)
            except _NotPlainError:
                self._is_plain = False
                return None
        try:
            value = self._decode(body)
            # An object with none of the selected keys may be of another shape altogether.
            blank = isinstance(value, msgspec.Struct) and {NoneType}.issuperset(map(type, astuple(value)))
            return None if blank else jsonio.dumps(value)
        except (msgspec.MsgspecError, ValueError, TypeError, RecursionError, ArithmeticError):
            return None


def _decoder(
    type_: GraphQLOutputType, details: FieldDetailsList, selections: Selections, shaped: Container[int]
) -> Callable[[bytes], Any]:
    def annotation(type_: Any, details: FieldDetailsList) -> Any:
        required = isinstance(type_, GraphQLNonNull)
        type_ = type_.of_type if required else type_
        result: Any
        if isinstance(type_, GraphQLList):
            result = list[annotation(type_.of_type, details)]  # type: ignore[misc]
        elif isinstance(type_, GraphQLObjectType):
            result = struct(type_, details)
        elif not isinstance(type_, GraphQLScalarType | GraphQLEnumType):
            raise _NotPlainError
        elif types := exact_types(type_):
            result = reduce(or_, types)
        else:
            return _custom_scalar(required)
        return result if required else result | None

    def struct(parent: GraphQLObjectType, details: FieldDetailsList) -> type:
        entries: list[Any] = []
        for name, fields in selections.collect(parent, details).grouped_field_set.items():
            definition = parent.fields.get(fields[0].node.name.value)
            if definition is None or binding_of(definition) != Key(name) or id(fields[0].node) in shaped:
                raise _NotPlainError
            required = isinstance(definition.type, GraphQLNonNull)
            spec = msgspec.field(name=name) if required else msgspec.field(name=name, default=None)
            entries.append((f"field{len(entries)}", annotation(definition.type, fields), spec))
        return msgspec.defstruct(parent.name, entries, kw_only=True, gc=False)

    return msgspec.json.Decoder(annotation(type_, details), float_hook=jsonio.number).decode


def _custom_scalar(required: bool) -> Any:
    """Anything, or anything but null. A bare fraction is left to the path that keeps every digit."""
    return str | int | bool | list[Any] | dict[str, Any] if required else Any


def compacted(body: bytes) -> bytes | None:
    """A whole JSON body with no white space, or None when it is malformed or very deep."""
    try:
        body.decode()
        return msgspec.json.format(body, indent=-1)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
