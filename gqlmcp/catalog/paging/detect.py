"""A read's paging, from its parameters, the shape of its answer and the vendors' extensions."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.openapi.document import BrokenReference, Document, Node, as_dict, as_text
from gqlmcp.catalog.paging.controls import Controls, header_styles
from gqlmcp.catalog.paging.declared import Declaring
from gqlmcp.catalog.paging.fields import RequestField, request_fields
from gqlmcp.catalog.paging.model import Control, Paging
from gqlmcp.catalog.paging.rows import is_envelope, lists_in, plain, rows_of
from gqlmcp.catalog.paging.signals import body_signals, header_signals, plainly_pages
from gqlmcp.catalog.shapes import Anything, MapOf, Objects, OneOf, Ref, Shape

_MAKES_ROWS = re.compile(r"(?<![a-z])(random|generate|sample|fake|roll)(?![a-z])")
"""The size of such a route says how many rows to make up."""


def detect(operation: Operation, node: Node, document: Document, objects: Objects) -> Paging | None:
    inferred = _inferred(operation, _response_headers(node, document), objects)
    paging = Declaring(operation, objects).from_vendors(node, document.root, inferred)
    return None if paging is None else _without_total_cap(paging)


def _inferred(operation: Operation, headers: Mapping[str, str | None], objects: Objects) -> Paging | None:
    shape, fields = operation.result.shape, request_fields(operation, objects)
    rows, answer_keys = rows_of(shape, objects, paged=True), _keys(shape, objects)
    controls = Controls(fields, _keys(rows.shape.item if rows else None, objects), answer_keys)
    styles = controls.styles or header_styles(operation.credentials, controls.sizes)
    size = styles[0].size if styles else next(iter(controls.sizes), None)
    if not styles and _MAKES_ROWS.search(f"{operation.path} {operation.name}".lower()):
        size = None
    paged = any(style.position.sure for style in styles) or bool(size and size.sure)
    paged = paged or any(map(plainly_pages, answer_keys))
    if not _may_hold_rows(shape, objects, paged):
        return None
    rows = rows if paged or styles else rows_of(shape, objects)
    at = rows.at if rows else None
    signals = body_signals(shape, at or (), objects) | header_signals(headers)
    paging = Paging(at, styles, size, signals, controls.backward, controls.unknown, controls.possible)
    return replace(paging, filters=_filters(fields, paging))


def _may_hold_rows(shape: Shape | None, objects: Objects, paged: bool) -> bool:
    if isinstance(shape, OneOf):
        return any(_may_hold_rows(member, objects, paged) for member in shape.members)
    if shape is None or isinstance(shape, Anything | MapOf) or any(lists_in(shape, objects, paged)):
        return True
    if not isinstance(shape, Ref):
        return False
    properties = objects[shape.key].readable
    loose = objects[shape.key].open or any(isinstance(item.shape, Anything | MapOf) for item in properties)
    return paged or (loose and is_envelope(item.key for item in properties))


def _keys(shape: Shape | None, objects: Objects) -> set[str]:
    return {plain(item.key) for item in objects[shape.key].readable} if isinstance(shape, Ref) else set()


def _response_headers(node: Node, document: Document) -> dict[str, str | None]:
    """The description of each, by lower-case name."""
    with suppress(BrokenReference):
        response = document.resolve(as_dict(node.get("responses")).get("200"))
        return {
            name.lower(): as_text(document.resolve(header).get("description"))
            for name, header in as_dict(response.get("headers")).items()
        }
    return {}


def _filters(fields: list[RequestField], paging: Paging) -> tuple[str, ...]:
    taken = {(control.slot, control.inside) for control in paging.controls}
    return tuple(
        Control(field.slot, field.inside).argument
        for field in fields
        if field.slot[0] in ("query", "body") and (field.slot, field.inside) not in taken
    )


def _without_total_cap(paging: Paging) -> Paging:
    """Beside a next link, OData's `$top` bounds the rows of all pages together, so it is never sent."""
    if not (paging.size and plain(paging.size.key) == "top" and paging.place_of("next")):
        return paging
    size = replace(paging.size, sure=False, default=None)
    return replace(paging, size=size, styles=tuple(replace(style, size=size) for style in paging.styles))
