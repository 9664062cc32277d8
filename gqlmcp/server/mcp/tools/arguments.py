"""An operation's flat arguments, and the way back from them to its request."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from graphql import GraphQLError

from gqlmcp import jsonio
from gqlmcp.catalog.model import BODY, Arguments, Operation, Parameter, Slot
from gqlmcp.catalog.shapes import Choice, ListOf, MapOf, Object, Property, Ref, Scalar, Shape, Upload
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
        return self.slot if isinstance(self.member, Parameter) else ("body", self.member.key)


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
        arguments = [Argument(member, member.slot, member.required) for member in operation.parameters]
        self.open = self._always_has_body = False
        if body := operation.body:
            found = objects[body.shape.key] if isinstance(body.shape, Ref) else None
            if found and (members := [member for member in found.properties if not member.read_only]):
                arguments += [
                    Argument(each, BODY, body.required and each.required, each.key) for each in members
                ]
                self.open, self._always_has_body = found.open, body.required
            else:
                whole = Property("body", body.shape, body.required, body.description)
                arguments.append(Argument(whole, BODY, body.required))
        by_place = {argument.place: argument for argument in arguments}
        self.by_name = {
            name: by_place[place] for place, name in argument_names([*by_place], reserved).items()
        }

    def request(self, values: Mapping[str, Any]) -> Arguments:
        """What the caller gave, each in its place. A name that is no argument goes to the open body."""
        request: Arguments = {BODY: {}} if self._always_has_body else {}
        for name, value in values.items():
            argument = self.by_name.get(name)
            if argument is None:
                request.setdefault(BODY, {})[name] = value
                continue
            value = self._conform(value, argument.member.shape, name, 1)
            if argument.key is None:
                request[argument.slot] = value
            else:
                request.setdefault(BODY, {})[argument.key] = value
        return request

    def named(self, request: Arguments) -> dict[str, Any]:
        """The way back: a request as the tool's arguments."""
        values = {}
        for name, argument in self.by_name.items():
            holder: Any = request if argument.key is None else request.get(BODY) or {}
            if (key := argument.slot if argument.key is None else argument.key) in holder:
                values[name] = holder[key]
        return values

    def _conform(self, value: Any, shape: Shape, name: str, depth: int) -> Any:
        """Refuse what a GraphQL argument would refuse by its type. The rest is for the app to judge."""
        if depth > self._max_depth:
            raise bad_argument(name, f"nests deeper than --max-variable-depth, {self._max_depth}.")
        if value is None:
            return None
        match shape:
            case Scalar():
                return _scalar(value, shape, name)
            case Choice() if value not in shape.values:
                listed = abridged(jsonio.dumps(each).decode() for each in shape.values)
                raise bad_argument(name, f"must be one of: {listed}.")
            case ListOf():
                items = enumerate(_expect(value, list, name, "a list"))
                return [
                    self._conform(item, shape.item, f"{name}.{index}", depth + 1) for index, item in items
                ]
            case MapOf() | Ref():
                return self._object(_expect(value, dict, name, "an object"), shape, name, depth)
            case Upload():
                _expect(value, dict, name, "a file: {filename, content_type, text or base64}")
        return value

    def _object(self, value: dict[str, Any], shape: MapOf | Ref, name: str, depth: int) -> dict[str, Any]:
        if isinstance(shape, MapOf):
            shapes = dict.fromkeys(value, shape.value)
        else:
            found = self._objects[shape.key]
            shapes = {member.key: member.shape for member in found.properties}
            if not found.open and (unknown := [key for key in value if key not in shapes]):
                raise unknown_argument(unknown[0], shapes, inside=f"{name}.")
        return {
            key: self._conform(item, shapes[key], f"{name}.{key}", depth + 1) if key in shapes else item
            for key, item in value.items()
        }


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
