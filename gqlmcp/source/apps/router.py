"""Which route serves which operation."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from fastapi import FastAPI

from gqlmcp.catalog.facts import OperationKey, RoutePattern
from gqlmcp.source.apps.entries import Entry
from gqlmcp.source.apps.shadows import RouteTree
from gqlmcp.source.templates import VARIABLE


class AppRouter:
    def __init__(self, entries: Sequence[Entry], unrouted: Iterable[OperationKey]) -> None:
        self._entries = entries
        self._unrouted = list(unrouted)
        self._sockets = {entry.path for entry in entries if entry.methods == frozenset()}
        self._tree = RouteTree(entries)
        self.served: dict[OperationKey, Entry] = {}
        for entry in sorted(filter(_is_operation, entries), key=lambda entry: entry.place.host is not None):
            # Starlette adds HEAD to every GET of its own routes.
            methods = set(entry.methods or ()) - (set() if entry.is_api else {"HEAD"})
            path = self._path_of(entry, methods)
            for method in sorted(methods):
                self.served.setdefault((method, path), entry)

    def problem(self, method: str, entry: Entry) -> tuple[str, str] | None:
        if entry.place.host is not None:
            return (
                f"It is served only for the host {entry.place.host}.",
                "Give the app that is mounted for that host as the target.",
            )
        first = self._tree.first_match(method, entry.path, entry.convertors)
        return None if first in (None, entry) else _shadowed_by(first)

    def unrouted_problem(self, method: str, path: str) -> tuple[str, str] | None:
        if path in self._sockets:
            return (
                "It is a WebSocket, which the document lists as an operation.",
                "Withhold it with --exclude.",
            )
        first = self._tree.first_match(method, path, {})
        return _shadowed_by(first) if first and first.is_api and not _is_catch_all(first) else None

    def patterns(self, root_path: str) -> tuple[RoutePattern, ...]:
        """An operation without a route goes just before the mount or catch-all that it falls under."""
        before = defaultdict(list)
        for method, path in self._unrouted:
            if not self.unrouted_problem(method, path):
                regex = "[^/]+".join(map(re.escape, VARIABLE.split(path)[::2]))
                pattern = RoutePattern(path, f"^{regex}$", frozenset({method}), path)
                before[self._tree.first_match(method, path, {})].append(pattern)
        paths = {entry: path for (_, path), entry in self.served.items()}
        patterns = []
        for entry in self._entries:
            if entry.place.host is None:
                patterns += [
                    *before[entry],
                    RoutePattern(entry.template, entry.regex, entry.methods, paths.get(entry)),
                ]
        return _guarding(root_path, [*patterns, *before[None]])

    def _path_of(self, entry: Entry, methods: set[str]) -> str:
        """`/{key:int}` and a later `/{key}` both get requests, so the second is shown as `/{key_str}`."""
        for method in methods:
            earlier = self.served.get((method, entry.path))
            if earlier and earlier.regex != entry.regex and not self.problem(method, entry):
                return re.sub(
                    r"\{(\w+):?(\w*)\}", lambda name: f"{{{name[1]}_{name[2] or 'str'}}}", entry.template
                )
        return entry.path


def _guarding(root_path: str, patterns: list[RoutePattern]) -> tuple[RoutePattern, ...]:
    """A value that makes a path start with the app's root path would be cut off, and reach another route."""
    if not root_path:
        return tuple(patterns)
    guard = RoutePattern(f"{root_path}/{{rest:path}}", f"^{re.escape(root_path)}(/.*)?$", None, None)
    return tuple(
        sorted([*patterns, guard], key=lambda item: not f"{item.template}/".startswith(f"{root_path}/"))
    )


def _is_operation(entry: Entry) -> bool:
    """FastAPI's pages of documentation are not part of the API."""
    if not entry.methods:
        return False
    return entry.is_api or getattr(entry.route.endpoint, "__module__", None) != FastAPI.__module__


def _is_catch_all(entry: Entry) -> bool:
    return entry.template.endswith(":path}")


def _shadowed_by(first: Entry) -> tuple[str, str]:
    return (
        f"The earlier route {first.template} gets all its requests, over HTTP too.",
        f"Declare it before {first.template}.",
    )
