"""An operation's flat arguments, and the way back from them to its request."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from graphql import GraphQLError

from gqlmcp import jsonio
from gqlmcp.catalog.model import BODY, Arguments, Operation, Parameter, Slot
from gqlmcp.catalog.shapes import (
    Anything,
    Choice,
    ListOf,
    MapOf,
    Object,
    Property,
    Ref,
    Scalar,
    Shape,
    Upload,
    allows_null,
    alternatives,
)
from gqlmcp.schema.scalars import BIG_INT, DECIMAL
from gqlmcp.server.mcp.tools.definitions import abridged, bad_argument, unknown_argument
from gqlmcp.server.mcp.tools.names import argument_names

_TYPES: dict[str, tuple[type, ...]] = {"string": (str,), "boolean": (bool,), "number": (int, float, Decimal)}


@dataclass(frozen=True, slots=True)
class Argument:
    member: Parameter | Property
    slot: Slot
    required: bool
    key: str | None = None
    """Its key in the body, when it is one property of that."""

    @property
    def place(self) -> tuple[str, str]:
        if not isinstance(self.member, Parameter):
            return "body", self.member.key
        return ("content", self.slot[1]) if self.slot[0] == "body" else self.slot


class FlatArguments:
    """The parameters and the properties of an object body, side by side."""

    def __init__(
        self,
        operation: Operation,
        objects: Mapping[str, Object],
        max_depth: int,
        reserved: Collection[str] = (),
    ) -> None:
        self._objects = objects
        self._max_depth = max_depth
        operation = _without_encodings(operation)
        arguments = [Argument(member, member.slot, member.required) for member in operation.open_parameters]
        self.open = self._always_has_body = False
        self._body_is_json = operation.body is not None and operation.body.kind == "json"
        self._deletes = operation.method == "DELETE"
        if body := operation.body:
            found = objects[body.shape.key] if isinstance(body.shape, Ref) else None
            if found and (members := found.writable):
                required = body.must_be_given
                arguments += [Argument(each, BODY, required and each.required, each.key) for each in members]
                self.open, self._always_has_body = found.open, body.required
            else:
                whole = Property("body", body.shape, body.must_be_given, body.description)
                arguments.append(Argument(whole, BODY, body.must_be_given))
        by_place = {argument.place: argument for argument in arguments}
        self.by_name = {
            name: by_place[place] for place, name in argument_names([*by_place], reserved).items()
        }

    def request(self, values: Mapping[str, Any]) -> Arguments:
        """What the caller gave, each in its place. A name that is no argument goes to the open body."""
        request: Arguments = {}
        for name, value in values.items():
            argument = self.by_name.get(name)
            if argument is None:
                request.setdefault(BODY, {})[name] = value
                continue
            as_json = self._body_is_json if argument.slot == BODY else argument.slot[0] == "body"
            as_json = as_json or bool(isinstance(argument.member, Parameter) and argument.member.media_type)
            value = self._conform(value, argument.member.shape, name, 1, as_json)
            # A whole body that is null is no body.
            is_no_body = value is None and argument.key is None and argument.slot[0] == "body"
            if not argument.required and (is_no_body or self._is_filler(value, argument.member, as_json)):
                continue
            if argument.key is None:
                request[argument.slot] = value
            else:
                request.setdefault(BODY, {})[argument.key] = value
        if self._always_has_body and not any(place == "body" for place, _ in request):
            request[BODY] = {}
        return request

    def named(self, request: Arguments) -> dict[str, Any]:
        """The way back: a request as the tool's arguments."""
        values = {}
        for name, argument in self.by_name.items():
            holder: Any = request if argument.key is None else request.get(BODY) or {}
            if (key := argument.slot if argument.key is None else argument.key) in holder:
                values[name] = holder[key]
        return values

    def _is_filler(self, value: Any, member: Parameter | Property, as_json: bool) -> bool:
        """A strict model must give every argument, so it writes null or `[]` for one that it does not want.

        In JSON both mean something where they are allowed. `ids: []` must not make a DELETE take everything.
        """
        if value is None:
            return not (as_json and allows_null(member.shape))
        return value == [] and not as_json and not self._deletes

    def _conform(self, value: Any, shape: Shape, name: str, depth: int, as_json: bool) -> Any:
        """Refuse what a GraphQL argument would refuse by its type. The rest is for the app to judge."""
        if depth > self._max_depth:
            raise bad_argument(name, f"nests deeper than --max-variable-depth, {self._max_depth}.")
        if value is None:
            return None
        if isinstance(value, str):
            value = _unquoted(value, shape)
        match shape:
            case Scalar():
                return _scalar(value, shape, name)
            case Choice() if value not in shape.values:
                listed = abridged(jsonio.dumps(each).decode() for each in shape.values)
                raise bad_argument(name, f"must be one of: {listed}.")
            case ListOf():
                items = enumerate(_expect(value, list, name, "a list"))
                return [
                    self._conform(item, shape.item, f"{name}.{index}", depth + 1, as_json)
                    for index, item in items
                ]
            case MapOf() | Ref():
                return self._object(_expect(value, dict, name, "an object"), shape, name, depth, as_json)
            case Upload():
                _expect(value, dict, name, "a file: {filename, content_type, text or base64}")
        return value

    def _object(
        self, value: dict[str, Any], shape: MapOf | Ref, name: str, depth: int, as_json: bool
    ) -> dict[str, Any]:
        if isinstance(shape, MapOf):
            shapes = dict.fromkeys(value, shape.value)
        else:
            found = self._objects[shape.key]
            shapes = {member.key: member.shape for member in found.properties}
            if not found.open and (unknown := [key for key in value if key not in shapes]):
                raise unknown_argument(unknown[0], shapes, inside=f"{name}.")
            optional = (member for member in found.properties if member.key in value and not member.required)
            if fillers := {each.key for each in optional if self._is_filler(value[each.key], each, as_json)}:
                value = {key: item for key, item in value.items() if key not in fillers}
        return {
            key: self._conform(item, shapes[key], f"{name}.{key}", depth + 1, as_json)
            if key in shapes
            else item
            for key, item in value.items()
        }


def _without_encodings(operation: Operation) -> Operation:
    """XML in place of the same JSON reaches nothing new, and would leave no property required."""
    body = operation.body
    if not body or body.must_be_given or not all(one.same_data or one.slot == BODY for one in body.others):
        return operation
    body = replace(body, others=tuple(one for one in body.others if one.slot == BODY))
    return replace(
        operation, body=body, parameters=tuple(p for p in operation.parameters if p.location != "body")
    )


def _unquoted(text: str, shape: Shape) -> Any:
    """What the text spells as JSON, where the place takes no string. Models write `"true"` and `"[1]"`."""
    for member in alternatives(shape):
        is_text = isinstance(member, Scalar) and (member.kind == "string" or member.format == "decimal")
        if is_text or isinstance(member, Anything) or (isinstance(member, Choice) and text in member.values):
            return text
    try:
        value = jsonio.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return text
    return text if value is None or isinstance(value, str) else value


def _scalar(value: Any, shape: Scalar, name: str) -> Any:
    try:
        if shape.format == "decimal":
            return DECIMAL.coerce_input_value(value)
        if shape.kind == "integer":
            return BIG_INT.coerce_input_value(value)
        if type(value) in _TYPES[shape.kind]:
            return value
    except (GraphQLError, ValueError):
        pass
    raise bad_argument(name, f"must be {'an' if shape.kind == 'integer' else 'a'} {shape.kind}.")


def _expect(value: Any, kind: type, name: str, expected: str) -> Any:
    if not isinstance(value, kind):
        raise bad_argument(name, f"must be {expected}.")
    return value
