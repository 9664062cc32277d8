"""JSON text in the place of a list or an object, which is how models often write one."""

from collections.abc import Mapping
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.shapes import (
    Anything,
    Choice,
    ListOf,
    MapOf,
    Object,
    Ref,
    Scalar,
    Shape,
    Upload,
    alternatives,
    is_string,
)

_SENT_AS_TEXT = (
    "{name!r} is a string that holds JSON, and was sent as that string. If you meant {meant}, write it "
    "without the quotes around it."
)


def may_hold_container(shape: Shape) -> bool:
    return not isinstance(shape, (Scalar, Choice, Upload))


class JsonText:
    """Parses it where the place takes no string. Where it takes both, the string stands, with a warning."""

    def __init__(self, objects: Mapping[str, Object]) -> None:
        self._objects = objects
        self._places: dict[str, list[tuple[str, Shape]]] = {}

    def parsed(self, value: Any, shape: Shape, name: str, warnings: dict[str, str]) -> Any:
        """The value itself if nothing in it changes. `warnings` gains one for each place, by its name."""
        members = alternatives(shape)
        if isinstance(value, str):
            return _of_text(value, members, name, warnings)
        fitting = [member for member in members if _takes(member, value)]
        match fitting:
            case [ListOf(item=item)] if may_hold_container(item):
                if isinstance(item, Ref) and not self._inside(item) and str not in set(map(type, value)):
                    return value
                return [self.parsed(each, item, name, warnings) for each in value]
            case [MapOf(value=inner)] if may_hold_container(inner) and not isinstance(inner, Anything):
                return {key: self.parsed(each, inner, f"{name}.*", warnings) for key, each in value.items()}
            case [Ref() as holder]:
                return value | {
                    key: self.parsed(value[key], inner, f"{name}.{key}", warnings)
                    for key, inner in self._inside(holder)
                    if key in value
                }
        return value

    def _inside(self, holder: Ref) -> list[tuple[str, Shape]]:
        if holder.key not in self._places:
            properties = self._objects[holder.key].properties
            self._places[holder.key] = [(p.key, p.shape) for p in properties if may_hold_container(p.shape)]
        return self._places[holder.key]


def _of_text(text: str, members: tuple[Shape, ...], name: str, warnings: dict[str, str]) -> Any:
    value = jsonio.container_in(text)
    if value is None or not any(_takes(member, value) for member in members):
        return text
    if not any(map(_takes_text, members)):
        return value
    warnings[name] = _SENT_AS_TEXT.format(
        name=name, meant="a list" if isinstance(value, list) else "an object"
    )
    return text


def _takes(shape: Shape, value: Any) -> bool:
    if isinstance(value, list):
        return isinstance(shape, (ListOf, Anything))
    return isinstance(value, dict) and isinstance(shape, (Ref, MapOf, Anything))


def _takes_text(shape: Shape) -> bool:
    return isinstance(shape, Anything) or is_string(shape)
