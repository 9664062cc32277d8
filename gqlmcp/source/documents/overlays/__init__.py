"""OpenAPI Overlay 1.x: the operator's corrections to a document."""

from collections.abc import Iterator, Mapping
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.facts import OperationKey
from gqlmcp.catalog.openapi.document import (
    METHODS,
    REMOVED,
    Node,
    as_dict,
    as_list,
    operations_in,
    reference_of,
)
from gqlmcp.catalog.paths import bare_path, unnamed
from gqlmcp.errors import TargetError
from gqlmcp.settings import Settings
from gqlmcp.source.documents.overlays.actions import Action, read_actions
from gqlmcp.source.documents.overlays.targets import Location, select, spelled


def overlaid(document: Node, settings: Settings) -> Node:
    """A corrected copy. Each action sees what the earlier ones, and the earlier files, have done."""
    editor = _Editor(document, settings.max_openapi_bytes)
    for path in settings.overlay:
        for action in read_actions(path):
            try:
                editor.apply(action)
            except ValueError as error:
                raise TargetError(f"{action.label}: {error}") from None
            except RecursionError:
                raise TargetError(f"{action.label}: the document nests too deeply for it.") from None
    _mark_removed(document, editor.document)
    return editor.document


def _mark_removed(before: Node, after: Node) -> None:
    """Without its mark, a removed `/users/me` could be reached as a value of `/users/{id}`."""
    paths = as_dict(after.get("paths"))
    kept = {(method, unnamed(bare_path(path))) for method, path in _operations(after)}
    for method, path in _operations(before):
        if (method, unnamed(bare_path(path))) not in kept:
            paths[path] = item = as_dict(paths.get(path))
            item[REMOVED] = [*as_list(item.get(REMOVED)), method]


def _operations(document: Node) -> Iterator[OperationKey]:
    """A path that is written elsewhere may have any method."""
    for path, item in as_dict(document.get("paths")).items():
        for method, _ in operations_in(dict.fromkeys(METHODS, True) if reference_of(item) else as_dict(item)):
            yield method, path


class _Editor:
    """Its methods raise ValueError for an action that does not fit the document."""

    def __init__(self, document: Node, allowance: int) -> None:
        self.document: Node = _copy(document)
        self._allowance = allowance

    def apply(self, action: Action) -> None:
        targets = select(action.target, self.document)
        if action.remove:
            self._remove(list(targets))
        elif action.copy is not None:
            sources = select(action.copy, self.document)
            if len(sources) > 1:
                raise ValueError(f"`copy` takes one node, and {action.copy} matches {len(sources):,}.")
            self._update(targets, _copy(*sources.values()), action.strict)
        elif action.updates:
            self._update(targets, action.update, action.strict)

    def _remove(self, locations: list[Location]) -> None:
        if () in locations:
            raise ValueError("it would remove the whole document. Target a part of it.")
        # The deepest and the last go first, so that the others stay where they were found.
        for location in sorted(locations, reverse=True):
            del self._holder(location)[location[-1]]

    def _update(self, targets: Mapping[Location, Any], value: Any, strict: bool) -> None:
        self._allowance -= len(targets) * len(jsonio.dumps(value))
        if self._allowance < 0:
            raise ValueError("the overlays add too much to the document. Raise --max-openapi-bytes.")
        if len(kinds := set(map(_kind, targets.values()))) > 1:
            raise ValueError(f"its target matches both {' and '.join(sorted(kinds)[:2])}. Narrow it.")
        # Places are found first, since a change to one target may move another.
        holders = [self._holder(location) for location in targets]
        for holder, (location, target) in zip(holders, targets.items(), strict=True):
            if isinstance(target, list):
                target += _copy(value if isinstance(value, list) else [value])
            elif _kind(target) != _kind(value):
                raise _incompatible(location, target, value)
            elif isinstance(target, dict):
                _merge(target, _copy(value), location, strict)
            else:
                holder[location[-1]] = value

    def _holder(self, location: Location) -> Any:
        node: Any = self.document
        for step in location[:-1]:
            node = node[step]
        return node


def _merge(target: Node, update: Node, location: Location, strict: bool) -> None:
    for key, value in update.items():
        old = target.get(key)
        if isinstance(old, dict) and isinstance(value, dict):
            _merge(old, value, (*location, key), strict)
        elif isinstance(old, list) and isinstance(value, list):
            old += value
        elif key in target and _kind(old) != _kind(value) and (strict or value is None):
            raise _incompatible((*location, key), old, value)
        else:
            target[key] = value


def _incompatible(location: Location, old: Any, new: Any) -> ValueError:
    given = "null" if new is None else _kind(new)
    return ValueError(
        f"{spelled(location)} is {_kind(old)}, and cannot be merged with {given}. "
        "To drop or replace it, use `remove: true` in an earlier action."
    )


def _kind(value: Any) -> str:
    return (
        "an object" if isinstance(value, dict) else "a list" if isinstance(value, list) else "a plain value"
    )


def _copy(value: Any) -> Any:
    """Unlike `deepcopy`, this parts the nodes that are shared, so that a change stays in its place."""
    root = [value]
    pending: list[Any] = [root]
    while pending:
        node = pending.pop()
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            if isinstance(child, dict | list | tuple):
                node[key] = {str(k): v for k, v in child.items()} if isinstance(child, dict) else list(child)
                pending.append(node[key])
    return root[0]
