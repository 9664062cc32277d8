"""Nulls, empty lists and empty objects, which a query, a header or a form cannot spell.

Leaving one out is right only where the route then assumes the same value. Elsewhere it would change the
question: `ids: []` would become "no filter".
"""

from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.model import Parameter
from gqlmcp.catalog.shapes import ABSENT, Anything, Objects, Property, Ref, Shape, alternatives

_UNDECLARED = Property("", Anything())


def is_blank(value: Any) -> bool:
    return value is None or (not value and isinstance(value, (list, dict)))


def check_omission(value: Any, place: Parameter | Property, key: str | None = None) -> None:
    """Raises ValueError unless leaving the blank value out means the same to the route."""
    assumed = None if place.default is ABSENT else place.default
    # An object is spelled by its keys, so one with none is as good as absent.
    if (assumed == value or (value == {} and assumed is None)) and not place.required:
        return
    problem = f"{jsonio.dumps(value).decode()} has no spelling outside JSON"
    if key is not None:
        problem = f"in {key!r}, {problem}"
    if place.required:
        raise ValueError(f"{problem}, and a value is required. Give one")
    instead = "no value" if assumed is None else f"the default, {jsonio.dumps(assumed).decode()}"
    raise ValueError(f"{problem}, and the route would get {instead}. Give a value, or leave it out")


def property_of(shape: Shape, key: str, objects: Objects) -> Property:
    for member in alternatives(shape):
        for declared in objects[member.key].properties if isinstance(member, Ref) else ():
            if declared.key == key:
                return declared
    return _UNDECLARED


def without_blanks(value: Any, shape: Shape, objects: Objects) -> Any:
    """The value without the blank members of its objects, at any depth."""
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, member in value.items():
        place = property_of(shape, key, objects)
        if is_blank(member):
            check_omission(member, place, key)
        elif not is_blank(member := without_blanks(member, place.shape, objects)):
            kept[key] = member
    return kept
