"""Paging that is declared: by `[[paging]]` settings, or by a vendor's extension in the document."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, get_args

from gqlmcp.catalog.model import BODY, Operation, Slot
from gqlmcp.catalog.openapi.document import Node, as_dict, as_list, as_text
from gqlmcp.catalog.paging.fields import RequestField, request_fields, role_of
from gqlmcp.catalog.paging.model import HEADER, Control, PageStyle, Paging, PositionKind, Role
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.catalog.paging.signals import is_private
from gqlmcp.catalog.shapes import Anything, MapOf, Object, Property, Ref, Scalar, Shape, alternatives
from gqlmcp.errors import did_you_mean
from gqlmcp.settings.paging import PagingRule

Keyed = Mapping[str, Any]
"""The keys of a `[[paging]]` table."""
_SIGNALS: tuple[Role, ...] = ("next", "total", "more")
_UNLISTED = re.compile(r"query:.+|header:[\w-]+", re.ASCII)


class RuleMismatch(Exception):
    """The rule names something that the operation lacks. The message follows the operation's label."""


@dataclass(frozen=True, slots=True)
class Declaring:
    """Lays declarations over what was inferred for one operation."""

    operation: Operation
    objects: Mapping[str, Object]

    def configured(self, rule: PagingRule, paging: Paging | None) -> Paging:
        return replace(
            self._apply(rule.model_dump(exclude_none=True), paging or Paging()), source="configured"
        )

    def _apply(self, rule: Keyed, paging: Paging) -> Paging:
        rows = self._rows(rule["rows"]) if "rows" in rule else paging.rows
        named = {self._place(rule[role]): role for role in _SIGNALS if role in rule}
        kept = {
            at: role for at, role in paging.signals.items() if at not in named and role not in named.values()
        }
        styles = self._styles(rule, paging.styles)
        size = self._size(rule, paging.size)
        if styles and (size != paging.size or styles != paging.styles):
            styles = (replace(styles[0], size=size), *styles[1:])
        paging = replace(paging, rows=rows, styles=styles, size=size, signals=named | kept, unknown=())
        taken = {control.argument for control in paging.controls}
        return replace(paging, filters=tuple(name for name in paging.filters if name not in taken))

    def from_vendors(self, node: Node, root: Keyed, paging: Paging | None) -> Paging | None:
        """An extension that does not fit its operation is passed over."""
        for rule in _vendor_rules(node, root):
            with suppress(RuleMismatch):
                given = {key: value for key, value in rule.items() if value}
                return replace(self._apply(given, paging or Paging()), source="declared") if given else paging
        return paging

    def _styles(self, rule: Keyed, inferred: tuple[PageStyle, ...]) -> tuple[PageStyle, ...]:
        styles = inferred
        for kind in get_args(PositionKind):
            if kind in rule:
                field = self._field(rule[kind])
                unlisted = PageStyle(kind, _undeclared(rule[kind]), first=0 if kind == "offset" else None)
                styles = (field.as_style(kind) if field else unlisted,)
        if "first" in rule:
            if not styles or styles[0].kind not in ("page", "offset"):
                raise RuleMismatch(
                    "has no known page number or offset for `first`. Name it with page or offset."
                )
            styles = (replace(styles[0], first=rule["first"]), *styles[1:])
        return styles

    def _size(self, rule: Keyed, size: Control | None) -> Control | None:
        if "size" in rule:
            field = self._field(rule["size"])
            size = field.as_size() if field else _undeclared(rule["size"])
        if "max_size" in rule:
            if size is None:
                raise RuleMismatch("has no known size parameter for `max_size`. Name it with size.")
            size = replace(size, maximum=rule["max_size"], sure=True)
        return size

    def _field(self, name: str) -> RequestField | None:
        """None for `query:NAME` and `header:NAME`, which the document need not list."""
        named = {field.control().name: field for field in request_fields(self.operation, self.objects)}
        unlisted = _UNLISTED.fullmatch(name)
        if field := named.get(name.partition(":")[2] if unlisted else name) or named.get(f"body.{name}"):
            return field
        if unlisted and not (name.startswith(HEADER) and is_private(name.removeprefix(HEADER))):
            return None
        body = self.operation.body
        if name.startswith("body.") and body and isinstance(body.shape, Anything | MapOf):
            return RequestField(BODY, tuple(name.split(".")[1:]), Property(name, Anything()))
        raise RuleMismatch(
            f"has no parameter {name!r}.{did_you_mean(name, named)} Write a key of the body as body.KEY, "
            "and a parameter that the document leaves out as query:NAME or header:NAME."
        )

    def _rows(self, path: str) -> Keys:
        place = self._place(path)
        shapes = [self.operation.result.shape]
        for key in place:
            shapes = [inner for shape in shapes for name, inner in self._keys(shape) if name == key]
        if place[0] == HEADER or (shapes and all(isinstance(shape, Scalar | Ref) for shape in shapes)):
            raise RuleMismatch(f"has no list at {path!r}. Give the path of the list itself.")
        return place

    def _place(self, path: str) -> Keys:
        if path.lower().startswith(HEADER):
            name = path[len(HEADER) :].strip().lower()
            if not name or is_private(name):
                raise RuleMismatch(
                    f"cannot page by {path!r}: name a header that holds no cookie or credential."
                )
            return (HEADER, name)
        return self._keys_along(path, self.operation.result.shape)

    def _keys_along(self, path: str, shape: Shape | None) -> Keys:
        """A key may have dots of its own, as `@odata.nextLink` does."""
        keys = dict(self._keys(shape))
        for key in sorted(keys, key=len, reverse=True):
            if path == key:
                return (key,)
            if path.startswith(f"{key}."):
                return (key, *self._keys_along(path[len(key) + 1 :], keys[key]))
        closed = isinstance(shape, Ref) and not self.objects[shape.key].open
        hint = did_you_mean(path.partition(".")[0], keys)
        if closed and (self.operation.result.guaranteed or hint):
            raise RuleMismatch(f"has no key {path!r} in its answer.{hint} Write a header as header:NAME.")
        return (path,) if path.startswith("@") else tuple(path.split("."))

    def _keys(self, shape: Shape | None) -> Iterator[tuple[str, Shape]]:
        for member in alternatives(shape) if shape else ():
            for item in self.objects[member.key].readable if isinstance(member, Ref) else ():
                yield item.key, item.shape


def _undeclared(name: str) -> Control:
    place, _, key = name.partition(":")
    slot: Slot = ("header", key.lower()) if place == "header" else ("query", key)
    return Control(slot, declared=False, text=place == "header")


def _vendor_rules(node: Node, root: Keyed) -> Iterator[dict[str, str | None]]:
    if azure := as_dict(node.get("x-ms-pageable")):
        yield {"rows": as_text(azure.get("itemName")) or "value", "next": as_text(azure.get("nextLinkName"))}
    if speakeasy := as_dict(node.get("x-speakeasy-pagination")):
        yield _speakeasy(speakeasy)
    fern = node.get("x-fern-pagination")
    if fern := as_dict(root.get("x-fern-pagination") if fern is True else fern):
        yield _fern(fern)


def _speakeasy(extension: Node) -> dict[str, str | None]:
    outputs = as_dict(extension.get("outputs"))
    token = outputs.get("nextCursor") or outputs.get("nextUrl")
    rule = {"rows": _path(outputs.get("results"), "$."), "next": _path(token, "$.")}
    roles = {"page": "page", "offset": "offset", "cursor": "cursor", "limit": "size"}
    if "[-1" in str(token):
        roles["cursor"] = "last_id"
    for entry in map(as_dict, as_list(extension.get("inputs"))):
        if role := roles.get(str(entry.get("type"))):
            rule[role] = as_text(entry.get("name"))
    return rule


def _fern(extension: Node) -> dict[str, str | None]:
    token = extension.get("next_cursor") or extension.get("next_uri") or extension.get("next_path")
    position = _path(extension.get("offset"), "$request.")
    # Fern's `offset` is a page number too, and only the parameter's name tells which.
    kind = role_of(position.rpartition(".")[2])[0] if position else ""
    return {
        "rows": _path(extension.get("results"), "$response."),
        "next": _path(token, "$response."),
        "cursor": _path(extension.get("cursor"), "$request."),
        "size": _path(extension.get("step"), "$request."),
        **({kind: position} if kind in ("page", "offset") else {}),
    }


def _path(expression: Any, start: str) -> str | None:
    text = as_text(expression) or ""
    return text.removeprefix(start) if text.startswith(start) and "[" not in text else None
