"""The links that an OpenAPI document declares on its responses.

A link becomes a field of the object that holds its values: the response, or the items of a list in it.
One that a field cannot follow exactly, since it needs a header or calls another server, is left out.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.links.resources import Resources, can_link_to
from gqlmcp.catalog.links.scopes import Scopes
from gqlmcp.catalog.links.segments import segments, steps
from gqlmcp.catalog.links.values import child, field_names, named
from gqlmcp.catalog.links.wiring import WiringError, body_place, parameter_place, wire
from gqlmcp.catalog.model import Catalog, Link, Operation
from gqlmcp.catalog.names import mend
from gqlmcp.catalog.openapi.document import Document, as_dict, pointer_steps
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.catalog.shapes import ListOf, Ref, Shape

_BODY = re.compile(r"\$response\.body(?:#(.*))?")
_EXPRESSION = re.compile(r"(^|\{)\$(url|method|statusCode|request\.|response\.)")


class Declared:
    def __init__(self, catalog: Catalog, document: Document, resources: Resources, scopes: Scopes) -> None:
        self._scopes = scopes
        self._catalog, self._document, self._resources = catalog, document, resources
        self._by_route = {(op.path, op.method.lower()): op for op in catalog.operations}
        self._by_id: dict[str | None, list[Operation]] = defaultdict(list)
        for operation in catalog.operations:
            self._by_id[operation.operation_id].append(operation)

    def links(self) -> Iterator[tuple[Link, bool]]:
        """Each link, and whether it holds for every object of its type."""
        for operation in self._catalog.operations:
            for name, declaration in self._declarations(operation):
                with suppress(WiringError):
                    link = self._link(operation, mend(name), declaration)
                    if link.owner in self._resources.homes:
                        yield link, self._holds_everywhere(link)

    def _declarations(self, operation: Operation) -> Iterator[tuple[str, Mapping[str, Any]]]:
        resolve = self._document.resolve_or_empty
        path_item = resolve(as_dict(self._document.root.get("paths")).get(operation.path))
        responses = as_dict(resolve(path_item.get(operation.method.lower())).get("responses"))
        statuses = {str(status) for status in operation.result.statuses} or {"default"}
        for status, response in responses.items():
            if str(status) in statuses or str(status).upper() == "2XX":
                for name, declaration in as_dict(resolve(response).get("links")).items():
                    yield str(name), resolve(declaration)

    def _link(self, source: Operation, field: str, declaration: Mapping[str, Any]) -> Link:
        target = self._target(declaration)
        given = [
            (parameter_place(target, str(name)), value)
            for name, value in as_dict(declaration.get("parameters")).items()
        ]
        if "requestBody" in declaration:
            given += [
                (body_place(target, keys), value) for keys, value in _leaves(declaration["requestBody"])
            ]
        holders, inputs = set(), []
        for place, value in given:
            if not _has_expression(value):
                inputs.append(replace(place, constant=value))
            elif found := self._locate(source, value):
                holders.add(found[0])
                inputs.append(replace(place, source=found[1]))
            elif not any(p.required for p in target.parameters if p.slot == place.slot):
                raise WiringError("The caller could leave this value out, and get other rows.")
        if len(holders) != 1:
            raise WiringError("Its values are not those of one object.")
        owner = self._catalog.objects[holders.pop()[1]]
        while field in field_names(owner):
            field += "_link"
        return wire(owner, field, target, inputs, "declared", self._catalog.objects)

    def _target(self, declaration: Mapping[str, Any]) -> Operation:
        found: list[Operation] = []
        reference = declaration.get("operationRef")
        if isinstance(reference, str) and reference.startswith("#/paths/"):
            keys = pointer_steps(reference)
            route = self._by_route.get((keys[1], keys[-1])) if len(keys) == 3 else None
            found = [route] if route else []
        elif isinstance(declaration.get("operationId"), str):
            found = [op for op in self._by_id.get(declaration["operationId"], ()) if not op.writes]
        if len(found) != 1 or not can_link_to(found[0]) or declaration.get("server"):
            raise WiringError("It does not name one exposed read.")
        return found[0]

    def _locate(self, source: Operation, value: Any) -> tuple[tuple[Keys, str], Keys] | None:
        """Where in the response the holder of a value is, the holder's key, and the keys from it down."""
        expression = value[1:-1] if isinstance(value, str) and value.startswith("{$") else value
        if not isinstance(expression, str) or "}" in expression:
            return None
        if match := _BODY.fullmatch(expression):
            return self._follow(source.result.shape, pointer_steps(match[1] or ""))
        # An item route's own parameter is also a property of the object that it answers with.
        shape, found = source.result.shape, steps(source)
        if isinstance(shape, Ref) and found and segments(source.path)[-1] == "{}":
            *outer, last = found
            owner = self._catalog.objects[shape.key]
            if expression == f"$request.path.{last.parameter.name}" and (
                own := self._scopes.own_key(owner, last)
            ):
                return ((), owner.key), own
            for step in outer:
                if expression == f"$request.path.{step.parameter.name}":
                    for filled in self._scopes.fill(owner, [step]) or ():
                        return (((), owner.key), filled.source) if filled.source else None
        return None

    def _follow(self, shape: Shape | None, pending: list[str]) -> tuple[tuple[Keys, str], Keys] | None:
        """Authors step into a list with an index, with `*`, or with nothing."""
        holder, start = shape, 0
        walked: list[str] = []
        while pending and shape is not None:
            if isinstance(shape, ListOf):
                if pending == ["*"]:
                    pending = []
                    break
                if pending[0] == "*" or pending[0].isdigit():
                    del pending[0]
                holder = shape = shape.item
                start = len(walked)
            else:
                walked.append(pending.pop(0))
                shape = child(shape, walked[-1], self._catalog.objects)
        down = (*walked[start:], *pending)
        return ((tuple(walked[:start]), holder.key), down) if isinstance(holder, Ref) and down else None

    def _holds_everywhere(self, link: Link) -> bool:
        """A link that sends the object's own id is wrong for the same model in another collection."""
        own = named(self._catalog.objects[link.owner], "id")
        uses_own_id = own is not None and any(filled.source == (own.key,) for filled in link.inputs)
        return not (uses_own_id and self._resources.has_several_collections(link.owner))


def _has_expression(value: Any) -> bool:
    if isinstance(value, Mapping | list):
        return any(map(_has_expression, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, str) and bool(_EXPRESSION.search(value))


def _leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """The parts of a declared body. `[expression]` is that value in a place that takes a list."""
    if isinstance(value, Mapping) and _has_expression(value):
        for key, part in value.items():
            yield from _leaves(part, (*keys, key))
    else:
        yield (
            keys,
            value[0] if isinstance(value, list) and len(value) == 1 and _has_expression(value) else value,
        )
