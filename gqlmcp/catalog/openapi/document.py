"""Tolerant access to an OpenAPI document: a part of the wrong type reads as an empty one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

Node = dict[str, Any]

METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace", "query")
REMOVED = "x-gqlmcp-removed"
"""In a path item: the upper-case methods that an overlay took out, and that the service still serves."""
FORMER_NAME = "x-gqlmcp-former-name"
"""On a schema that was renamed because another document of the service has one of that name."""
LEFT_OUT = "x-gqlmcp-left-out"
"""In place of a parameter of Swagger's: why it cannot be sent."""


class BrokenReference(Exception):
    def __init__(self, reference: str, cause: str) -> None:
        super().__init__(f"The $ref {reference!r} {cause}.")


def as_dict(value: Any) -> Node:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_text(value: Any) -> str | None:
    return (value.strip() or None) if isinstance(value, str) else None


def is_true(value: Any) -> bool:
    """Published documents write flags as strings too."""
    return value is True or value == "true"


def as_flag(value: Any) -> bool | None:
    return is_true(value) if isinstance(value, bool) or value in ("true", "false") else None


def reference_of(node: Any) -> str | None:
    reference = node.get("$ref") if isinstance(node, dict) else None
    return reference if isinstance(reference, str) else None


def split_pointer(pointer: str) -> list[str]:
    """The unescaped parts of a JSON Pointer. The first is what stands before its first slash."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")]


def pointer_steps(reference: str) -> list[str]:
    return split_pointer(unquote(reference))[1:]


def pointer_to(steps: tuple[str, ...]) -> str:
    return "#" + "".join("/" + quote(step.replace("~", "~0").replace("/", "~1"), "{}") for step in steps)


def pointed_at(node: Any, reference: str) -> Any:
    """Raises LookupError when nothing is there."""
    for step in pointer_steps(reference):
        node = node[int(step)] if isinstance(node, list) and step.isdecimal() else as_dict(node)[step]
    return node


def nodes_in(root: Any) -> Iterator[Node]:
    """Every object at any depth, once even if it is shared."""
    pending, seen = [root], set()
    while pending:
        node = pending.pop()
        if isinstance(node, (dict, list)) and id(node) not in seen:
            seen.add(id(node))
            pending += node.values() if isinstance(node, dict) else node
            yield from [node] if isinstance(node, dict) else ()


def operations_in(item: Node) -> Iterator[tuple[str, Any]]:
    """Of a path item: each upper-case method, and what is written for it."""
    others = as_dict(item.get("additionalOperations"))
    for method, node in (*((name, item.get(name)) for name in METHODS), *others.items()):
        if node is not None and not (method in others and method.lower() in METHODS):
            yield method.upper(), node


def operations_of(document: Mapping[str, Any]) -> Iterator[tuple[str, str, Node, Node]]:
    """The method, the path, the path item and the operation, for those that are well formed."""
    for path, item in as_dict(document.get("paths")).items():
        for method, operation in operations_in(as_dict(item)):
            if isinstance(operation, dict):
                yield method, path, item, operation


def removed_operations(document: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for path, item in as_dict(document.get("paths")).items():
        yield from ((str(method), path) for method in as_list(as_dict(item).get(REMOVED)))


def put_operation(paths: Node, method: str, path: str, operation: Node) -> None:
    item = paths.setdefault(path, {})
    if method.lower() in METHODS:
        item[method.lower()] = operation
    else:
        item.setdefault("additionalOperations", {})[method] = operation


class Document:
    def __init__(self, root: Mapping[str, Any]) -> None:
        self.root = root
        self._targets: dict[str, Any] = {}

    def components(self, kind: str) -> Node:
        return as_dict(as_dict(self.root.get("components")).get(kind))

    def target(self, reference: str) -> Any:
        """The node that one `$ref` names."""
        if reference not in self._targets:
            self._targets[reference] = self._look_up(reference)
        return self._targets[reference]

    def resolve(self, node: Any) -> Node:
        """The node at the end of a chain of `$ref`s, under any keys written beside them."""
        beside: Node = {}
        seen = set()
        while (reference := reference_of(node)) is not None:
            if reference in seen:
                raise BrokenReference(reference, "leads back to itself")
            seen.add(reference)
            beside = {key: value for key, value in node.items() if key != "$ref"} | beside
            node = self.target(reference)
        return as_dict(node) | beside if beside else as_dict(node)

    def resolve_or_empty(self, node: Any) -> Node:
        """Like `resolve`, but a broken `$ref` reads as an empty node."""
        try:
            return self.resolve(node)
        except BrokenReference:
            return {}

    @cached_property
    def _anchors(self) -> dict[str, list[Node]]:
        """For an imported app's document. In one that is loaded, anchors have become pointers."""
        anchors: dict[str, list[Node]] = {}
        for node in nodes_in(dict(self.root)):
            if isinstance(name := node.get("$anchor"), str):
                anchors.setdefault(f"#{name}", []).append(node)
        return anchors

    def _look_up(self, reference: str) -> Any:
        if "/" not in reference and len(named := self._anchors.get(reference, [])) == 1:
            return named[0]
        if not reference.startswith("#/"):
            raise BrokenReference(reference, "is not a pointer into the document")
        try:
            return pointed_at(self.root, reference)
        except (LookupError, ValueError):
            raise BrokenReference(reference, "points to nothing") from None
