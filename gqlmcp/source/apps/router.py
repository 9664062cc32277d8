"""Which route serves which operation."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fastapi import FastAPI
from starlette import convertors as builtin

from gqlmcp.catalog.facts import OperationKey, RoutePattern
from gqlmcp.catalog.paths import PATH_VARIABLE, is_catch_all, plain_pattern
from gqlmcp.catalog.router import Router
from gqlmcp.source.apps.entries import Entry

# For each convertor, a value that it accepts and no narrower one does.
_SAMPLES: dict[type, str] = {
    builtin.StringConvertor: "~ ~",
    builtin.PathConvertor: "~ ~/" * 30,
    builtin.IntegerConvertor: "904718253604",
    builtin.FloatConvertor: "9047182.53604",
    builtin.UUIDConvertor: "9f0c4b7a-1d2e-4c3b-8a5f-6e7d8c9b0a1f",
}
_ANY_SEGMENT = builtin.StringConvertor()


class AppRouter:
    def __init__(self, entries: Sequence[Entry], unrouted: Iterable[OperationKey]) -> None:
        self._entries = [entry for entry in entries if entry.place.host is None]
        """Those that are served for any host."""
        self._unrouted = list(unrouted)
        self._sockets = {entry.path for entry in entries if entry.methods == frozenset()}
        self._tree = Router([_pattern_of(entry, None) for entry in self._entries])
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
        first = self._first_match(method, entry.path, entry.convertors)
        return None if first in (None, entry) else _shadowed_by(first)

    def unrouted_problem(self, method: str, path: str) -> tuple[str, str] | None:
        if path in self._sockets:
            return (
                "It is a WebSocket, which the document lists as an operation.",
                "Withhold it with --exclude.",
            )
        first = self._first_match(method, path, {})
        return _shadowed_by(first) if first and first.is_api and not is_catch_all(first.template) else None

    def patterns(self, root_path: str) -> tuple[RoutePattern, ...]:
        """An operation without a route goes just before the mount or catch-all that it falls under."""
        before = defaultdict(list)
        for method, path in self._unrouted:
            if not self.unrouted_problem(method, path):
                before[self._first_match(method, path, {})].append(plain_pattern(method, path))
        paths = {entry: path for (_, path), entry in self.served.items()}
        patterns = []
        for entry in self._entries:
            patterns += [*before[entry], _pattern_of(entry, paths.get(entry))]
        return _guarding(root_path, [*patterns, *before[None]])

    def _first_match(self, method: str, path: str, convertors: Mapping[str, Any]) -> Entry | None:
        """The route that gets an ordinary request for the path, where that can be told."""
        kinds = {name: type(convertors.get(name, _ANY_SEGMENT)) for name in PATH_VARIABLE.findall(path)}
        if not all(kind in _SAMPLES for kind in kinds.values()):
            return None
        sample = PATH_VARIABLE.sub(lambda variable: _SAMPLES[kinds[variable[1]]], path)
        for index in sorted(self._tree.candidates(sample)):
            entry = self._entries[index]
            takes_method = entry.methods is None or method in entry.methods
            # Its own sample fits a route, which saves compiling most of the expressions again.
            if takes_method and (entry.convertors is convertors or re.match(entry.regex, sample)):
                return entry
        return None

    def _path_of(self, entry: Entry, methods: set[str]) -> str:
        """`/{key:int}` and a later `/{key}` both get requests, so the second is shown as `/{key_str}`."""
        for method in methods:
            earlier = self.served.get((method, entry.path))
            if earlier and earlier.regex != entry.regex and not self.problem(method, entry):
                return re.sub(
                    r"\{(\w+):?(\w*)\}", lambda name: f"{{{name[1]}_{name[2] or 'str'}}}", entry.template
                )
        return entry.path


def _pattern_of(entry: Entry, path: str | None) -> RoutePattern:
    return RoutePattern(entry.template, entry.regex, entry.methods, path)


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


def _shadowed_by(first: Entry) -> tuple[str, str]:
    return (
        f"The earlier route {first.template} gets all its requests, over HTTP too.",
        f"Declare it before {first.template}.",
    )
