"""From places and values that someone named, in a document or in the settings, to a link."""

from dataclasses import replace
from itertools import pairwise
from typing import Literal

from gqlmcp.catalog.model import BODY, Link, LinkInput, Operation
from gqlmcp.catalog.names import argument_slots
from gqlmcp.catalog.shapes import Anything, ListOf, MapOf, Object, Objects, OneOf, Ref, Scalar, Shape
from gqlmcp.errors import did_you_mean


class WiringError(Exception):
    """A name does not fit the route or the object."""


def parameter_place(operation: Operation, name: str) -> LinkInput:
    """A parameter by its argument's name, by its wire name, or as OpenAPI's `path.id`."""
    slots = argument_slots(operation)
    found = [
        p.slot
        for p in operation.parameters
        if name in (p.name, ".".join(p.slot)) or slots.get(name) == p.slot
    ]
    if len(found) > 1:
        choices = " or ".join(argument for argument, slot in slots.items() if slot in found)
        raise WiringError(f"{operation.label} has several parameters {name!r}. Write {choices}.")
    if not found:
        raise WiringError(f"{operation.label} has no argument {name!r}. {_choices(name, list(slots))}")
    return LinkInput(found[0], None)


def body_place(operation: Operation, inside: tuple[str, ...]) -> LinkInput:
    if operation.body is None:
        raise WiringError(f"{operation.label} takes no body.")
    return LinkInput(BODY, None, inside=inside)


def wire(
    owner: Object,
    field: str,
    operation: Operation,
    inputs: list[LinkInput],
    origin: Literal["declared", "configured"],
    objects: Objects,
) -> Link:
    """Check each input against both shapes, and see where one value meets a list."""
    _refuse_overlaps(inputs)
    wired, lists = [], []
    for filled in inputs:
        place = _place_shape(operation, filled, objects)
        if filled.source is not None:
            value = _descend(Ref(key=owner.key), filled.source, objects, reading=True)
            if isinstance(value, Ref) and isinstance(place, Scalar):
                raise WiringError(
                    f"{'.'.join(filled.source)} is an object. Name one of its keys after a dot."
                )
            if isinstance(value, ListOf) and not _takes_list(place):
                lists.append(filled)
            elif isinstance(place, ListOf) and not _takes_list(value):
                filled = replace(filled, as_list=True)
        wired.append(filled)
    if len(lists) > 1:
        raise WiringError("Only one argument may take its values from a list, with a call for each.")
    return Link(owner.key, field, operation, tuple(wired), origin, lists[0] if lists else None)


def _refuse_overlaps(inputs: list[LinkInput]) -> None:
    places = sorted((*filled.slot, *filled.inside) for filled in inputs)
    for place, following in pairwise(places):
        if following[: len(place)] == place:
            raise WiringError(f"{'.'.join(filter(None, place))} is filled twice.")


def _place_shape(operation: Operation, filled: LinkInput, objects: Objects) -> Shape:
    if operation.body is not None and filled.slot == BODY:
        return _descend(operation.body.shape, filled.inside, objects, reading=False)
    return next(parameter.shape for parameter in operation.parameters if parameter.slot == filled.slot)


def _descend(shape: Shape, keys: tuple[str, ...], objects: Objects, *, reading: bool) -> Shape:
    for depth, key in enumerate(keys):
        if isinstance(shape, MapOf):
            shape = shape.value
        elif isinstance(shape, Anything | OneOf):
            return Anything()
        elif isinstance(shape, Ref):
            holder = objects[shape.key]
            shapes = {prop.key: prop.shape for prop in (holder.readable if reading else holder.properties)}
            if key not in shapes and not holder.open:
                raise WiringError(f"{holder.name} has no key {key!r}. {_choices(key, list(shapes))}")
            shape = shapes.get(key, Anything())
        else:
            hint = " Put the link on the type of its items." if reading and isinstance(shape, ListOf) else ""
            raise WiringError(
                f"{'.'.join(keys[:depth]) or 'body'} is not an object, so has no {key!r}.{hint}"
            )
    return shape


def _takes_list(shape: Shape) -> bool:
    if isinstance(shape, OneOf):
        return any(map(_takes_list, shape.members))
    return isinstance(shape, ListOf | Anything)


def _choices(name: str, known: list[str]) -> str:
    return did_you_mean(name, known).strip() or f"It has: {', '.join(known[:20]) or 'none'}."
