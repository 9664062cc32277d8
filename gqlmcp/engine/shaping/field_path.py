"""The dotted paths of directives: checked against the schema where it has types, else against the data."""

import re
from typing import Any

from graphql import (
    GraphQLField,
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLUnionType,
    get_named_type,
    get_nullable_type,
    is_list_type,
)

from gqlmcp.errors import CallError, Code, did_you_mean
from gqlmcp.schema.bindings import Key, Route, binding_of
from gqlmcp.schema.scalars import JSON

_NAMES_SHOWN = 40
_MAX_KEYS, _MAX_CHARACTERS = 64, 1000
_KEY = re.compile(r"\.(?:\[([^\[\].]*\.[^\[\]]*)\](?![^.])|([^.]*))")
"""A key that has dots of its own stands in brackets: `models.[gpt-3.5].price`."""


def invalid(message: str) -> CallError:
    return CallError(Code.INVALID_ARGUMENT, message)


def listed(names: Any) -> str:
    names = list(names)
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more


class DataPath:
    """A path from a list's item, or from a JSON value, down to the values that it names."""

    def __init__(self, text: str | None, start: GraphQLNamedType) -> None:
        self.text = text or ""
        self.keys: list[str] = []
        self.may_be_list = True
        self.unproven = False
        """It goes into JSON, and no value has had it yet."""
        self._nearby: dict[str, None] | None = None
        if self.text.count(".") >= _MAX_KEYS or len(self.text) > _MAX_CHARACTERS:
            raise invalid(f"A path has at most {_MAX_KEYS} keys and {_MAX_CHARACTERS} characters.")
        types = [start]
        for bracketed, plain in _KEY.findall(f".{text}") if text else ():
            types = self._descend(types, bracketed or plain)
        # Members of a union may give one name different types. The values then speak for themselves.
        self.leaf = types[0] if len(types) == 1 or all(map(_fields, types)) else JSON

    def _descend(self, types: list[GraphQLNamedType], name: str) -> list[GraphQLNamedType]:
        if JSON in types:
            self.keys.append(name)
            self.unproven = self.may_be_list = True
            return [JSON]
        fields = _fields(*types)
        if not fields:
            raise invalid(f"'{self.text}' goes into {types[0]}, which has no fields. Shorten the path.")
        if name not in fields:
            raise invalid(
                f"{types[0]} has no field '{name}'.{did_you_mean(name, fields)} It has: {listed(fields)}."
            )
        found = [field for field in fields[name] if not isinstance(binding_of(field), Route)]
        if not found:
            raise invalid(
                f"'{name}' is a link, and directives act before links are followed. "
                "Use the id that this object holds, or start from the linked route."
            )
        if isinstance(binding := binding_of(found[0]), Key):
            self.keys.append(binding.key)
        self.may_be_list = any(is_list_type(get_nullable_type(field.type)) for field in found)
        return list(dict.fromkeys(get_named_type(field.type) for field in found))

    def values(self, item: Any) -> list[Any]:
        """One value, null if it is missing; or one for each element where the path goes through a list."""
        if not self.unproven:
            value = item
            for key in self.keys:
                if type(value) is not dict:
                    break
                value = value.get(key)
            else:
                return [value]
        found = [item]
        for key in self.keys:
            found = self._step(found, key)
        if found and self.keys:
            self.unproven = False
        return found or [None]

    def _step(self, values: list[Any], key: str) -> list[Any]:
        found = []
        for value in values:
            if isinstance(value, dict):
                if key in value:
                    found.append(value[key])
                elif self.unproven and len(self._nearby or ()) < _NAMES_SHOWN:
                    self._nearby = (self._nearby or {}) | dict.fromkeys(list(value)[:_NAMES_SHOWN])
            elif isinstance(value, list):
                found += self._step(value, key)
            elif value is not None and self.unproven:
                self._nearby = self._nearby or {}
        return found

    def problem(self) -> CallError | None:
        """Set when the data had values where the path should go on, and none of them had it."""
        if not self.unproven or self._nearby is None:
            return None
        there = (
            f"The keys there are: {listed(f'[{key}]' if '.' in key else key for key in self._nearby)}."
            if self._nearby
            else "The values there have no keys."
        )
        return invalid(f"Nothing in the data has the path '{self.text}'. {there}")


def require_leaf(type_: GraphQLNamedType) -> None:
    if fields := _fields(type_):
        raise invalid(f"Name the field of {type_} to compare. It has: {listed(fields)}.")


def _fields(*types: GraphQLNamedType) -> dict[str, list[GraphQLField]]:
    """Of these objects, and of the members of these unions."""
    fields: dict[str, list[GraphQLField]] = {}
    for type_ in types:
        for member in type_.types if isinstance(type_, GraphQLUnionType) else [type_]:
            for name, field in member.fields.items() if isinstance(member, GraphQLObjectType) else ():
                fields.setdefault(name, []).append(field)
    return fields
