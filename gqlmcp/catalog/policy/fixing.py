"""The `arguments` and `hide_arguments` of overrides: places in a request that only the operator fills."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from gqlmcp.catalog.model import BODY, CONTENT_TYPE, EACH_ITEM, Body, Catalog, Fixed, Link, Operation
from gqlmcp.catalog.names import argument_slots, fingerprint, mend
from gqlmcp.catalog.openapi.document import BrokenReference, Document, Node, as_dict
from gqlmcp.catalog.paging.rows import Keys, plain
from gqlmcp.catalog.policy.selectors import select
from gqlmcp.catalog.shapes import ABSENT, ListOf, Object, OneOf, Property, Ref, Shape
from gqlmcp.errors import SettingsError, did_you_mean
from gqlmcp.settings.exposure import Override

logger = logging.getLogger("gqlmcp")


class Fixing:
    def __init__(self, overrides: Sequence[Override], outlines: Sequence[Operation]) -> None:
        self._values: dict[str, dict[str, Any]] = {}
        """By each operation's label, and then by name. A hidden argument has `ABSENT`."""
        self._unused: dict[tuple[str, str], list[str]] = {}
        for override in overrides:
            values = dict.fromkeys(override.hide_arguments, ABSENT) | override.arguments
            for outline in select(override.select, outlines, "The override") if values else ():
                self._values.setdefault(outline.label, {}).update(values)
                for name in values:
                    self._unused.setdefault((override.select, name), []).append(outline.label)
        self._known: dict[str, list[str]] = {}
        self._used: set[tuple[str, str]] = set()

    def names(self, operation: Operation) -> set[str]:
        return {plain(mend(name)) for name in self._values.get(operation.label, ())}

    def applied(self, operation: Operation, objects: dict[str, Object]) -> Operation:
        """Adds to `objects` a copy of each object of the body that loses a key."""
        if not (values := self._values.get(operation.label)) or not operation.callable:
            return operation
        slots, body = argument_slots(operation), operation.body
        parameters = {item.slot: item for item in operation.parameters if item.location != "body"}
        self._known[operation.label] = [*slots, *_names_in(body.shape if body else None, objects)]
        fixed: list[Fixed] = []
        for name, value in values.items():
            own = [item for slot, item in parameters.items() if slots.get(name) == slot or _is(name, slot[1])]
            found = [Fixed(item, (), value) for item in own]
            required = any(item.required for item in own)
            is_known = bool(own)
            if body and (way := _way_to(name, body.shape, objects)):
                found.append(Fixed(None, way.keys, value, only_replaces=not way.is_certain))
                required |= way.is_required
                if way.is_certain or any(
                    _is(way.keys[-1], item.key) for item in _members(body.shape, objects)
                ):
                    shape = _without(body.shape, tuple(key for key in way.keys if key != EACH_ITEM), objects)
                    # Another media type, such as a JSON Patch, could set the key after all.
                    body, is_known = replace(body, shape=shape, others=()), True
            if required and value is ABSENT:
                advice = "Give it a value in `arguments`, in place of `hide_arguments`."
                raise SettingsError(
                    f"{operation.label} requires {name!r}, so it cannot be left out. {advice}"
                )
            fixed += found
            self._used.update([(operation.label, name)] if is_known else ())
        for place in {one for name in values for one in _deeper(name, body.shape, objects)} if body else ():
            logger.warning("%s leaves %s to the caller. To fix it too, name it so.", operation.label, place)
        return _closed(operation, fixed, body)

    def check_names(self, nodes: Mapping[str, Node], document: Document) -> None:
        """A typo must not leave an argument open. `nodes` has each operation of the document, by label."""
        for (selector, name), labels in self._unused.items():
            exposed = [label for label in labels if label in self._known]
            if any((label, name) in self._used for label in exposed):
                continue
            unread = [nodes[label] for label in labels if label not in self._known]
            if exposed and not any(
                _is(name.rpartition(".")[2], one) for one in _input_names(unread, document)
            ):
                nearest = did_you_mean(name, (one for label in exposed for one in self._known[label]))
                raise SettingsError(
                    f"No operation of the override {selector!r} has the argument {name!r}.{nearest} "
                    "A key inside the body is written `body.key`."
                )


def links_with_fixed_paths(catalog: Catalog) -> Catalog:
    """A link does not fill a path variable that is fixed, and is no link if that is all it would fill."""
    if not any(operation.fixed for operation in catalog.operations):
        return catalog
    return replace(catalog, links=tuple(filter(None, map(_without_fixed_inputs, catalog.links))))


def _without_fixed_inputs(link: Link) -> Link | None:
    open_slots = argument_slots(link.operation).values()
    inputs = tuple(one for one in link.inputs if one.slot in open_slots)
    if inputs == link.inputs:
        return link
    is_kept = any(one.source for one in inputs) and (link.each is None or link.each in inputs)
    return replace(link, inputs=inputs, batch=None) if is_kept else None


def _input_names(operations: list[Node], document: Document) -> Iterator[str]:
    """Of operations that are withheld here, and whose schemas are therefore not read."""
    pending: list[Any] = [one.get(part) for one in operations for part in ("parameters", "requestBody")]
    seen: set[int] = set()
    for node in pending:
        if isinstance(node, dict):
            with suppress(BrokenReference):
                node = document.resolve(node)
            yield from (*as_dict(node.get("properties")), *([str(node.get("name"))] if "in" in node else ()))
        if isinstance(node, dict | list) and id(node) not in seen:
            seen.add(id(node))
            pending += node.values() if isinstance(node, dict) else node


def _closed(operation: Operation, fixed: list[Fixed], body: Body | None) -> Operation:
    """A path's variable stays among the parameters, since links are found by the form of the path."""
    gone = {one.parameter.slot for one in fixed if one.parameter and one.parameter.location != "path"}
    if body is not operation.body:
        gone |= {item.slot for item in operation.parameters if item.location == "body"} - {BODY}
        gone.add(CONTENT_TYPE)
    parameters = tuple(item for item in operation.parameters if item.slot not in gone)
    return replace(operation, fixed=tuple(fixed), parameters=parameters, body=body)


def _is(name: str, wire_name: str) -> bool:
    """One API may spell an argument `tenant_id` in a query and `tenantId` in a body."""
    return plain(mend(name)) == plain(mend(wire_name))


def _alternatives(shape: Shape | None) -> list[Shape]:
    """What the value may be, or else its items."""
    if isinstance(shape, OneOf):
        return [one for member in shape.members for one in _alternatives(member)]
    return _alternatives(shape.item) if isinstance(shape, ListOf) else [shape] if shape else []


def _members(shape: Shape | None, objects: Mapping[str, Object]) -> list[Property]:
    return [
        item for one in _alternatives(shape) if isinstance(one, Ref) for item in objects[one.key].properties
    ]


def _names_in(shape: Shape | None, objects: Mapping[str, Object]) -> Iterator[str]:
    return (f"body.{item.key}" for item in _members(shape, objects))


class _Way(NamedTuple):
    """To a place in the body."""

    keys: Keys
    is_required: bool
    is_certain: bool
    """Every body takes it."""


def _way_to(name: str, shape: Shape | None, objects: Mapping[str, Object]) -> _Way | None:
    """With `body.` before it, a name is taken to be a key of an untyped body. A bare one only may be."""
    keys: list[str] = []
    required = certain = True
    for part in name.split(".")[1:] if name.startswith("body.") else [name]:
        found = [item for item in _members(shape, objects) if _is(part, item.key)]
        kinds, member = _alternatives(shape), next(iter(found), None)
        if (
            member is None
            and kinds
            and all(isinstance(one, Ref) and not objects[one.key].open for one in kinds)
        ):
            return None
        certain &= len(found) >= len(kinds) if member else part != name
        keys += [EACH_ITEM] * any(isinstance(one, ListOf) for one in getattr(shape, "members", [shape]))
        keys.append(member.key if member else part)
        shape, required = member.shape if member else None, required and bool(member and member.required)
    return _Way(tuple(keys), required and certain, certain)


def _without(shape: Shape, keys: Keys, objects: dict[str, Object]) -> Shape:
    """Other operations share the object, so this one gets a copy."""
    if isinstance(shape, ListOf):
        return replace(shape, item=_without(shape.item, keys, objects))
    if isinstance(shape, OneOf):
        return replace(shape, members=tuple(_without(one, keys, objects) for one in shape.members))
    if not isinstance(shape, Ref):
        return shape
    holder, key = objects[shape.key], f"{shape.key}_{fingerprint(keys)}"
    left = (
        replace(item, shape=_without(item.shape, keys[1:], objects)) if item.key == keys[0] else item
        for item in holder.properties
        if (item.key,) != keys
    )
    objects[key] = replace(holder, key=key, properties=tuple(left))
    return replace(shape, key=key)


def _deeper(name: str, shape: Shape, objects: Mapping[str, Object]) -> Iterator[str]:
    """Where an object just inside the body has a key of this name. It may mean something else there."""
    for outer in _members(shape, objects):
        found = (item for item in _members(outer.shape, objects) if _is(name, item.key))
        yield from (f"body.{outer.key}.{item.key}" for item in found if not item.read_only)
