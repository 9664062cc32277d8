"""Which route a path reaches, at a cost that does not grow with the number of routes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gqlmcp.catalog.facts import RoutePattern

# A group that cannot match a slash: Starlette's str, int, float and uuid converters.
_VARIABLE = (
    r"\((?:\?P<\w+>)?(?:\[\^/\]\+|\[0-9\]\+(?:\(\\\.\[0-9\]\+\)\?)?|(?:\[0-9a-fA-F\]\{\d+\}(?:-\??)?)+)\)"
)
_TOKEN = re.compile(rf"(?:{_VARIABLE}|\\(\W)|([^\\.\[\](){{}}*+?|^$]+))(?![*+?{{])")
_ANY = "\0"


@dataclass
class _Node:
    literals: dict[str, _Node] = field(default_factory=dict)
    variable: _Node | None = None
    ending: list[int] = field(default_factory=list)
    """Routes that end here, by their place in the router."""
    open_ended: list[int] = field(default_factory=list)
    """Routes that may match any number of further segments."""


class Router:
    """A tree of path segments narrows the routes down; their own patterns, in order, then decide."""

    def __init__(self, routes: Sequence[RoutePattern]) -> None:
        self._routes = routes
        self._patterns: dict[int, re.Pattern[str]] = {}
        self._root = _Node()
        self._places: dict[str | None, list[int]] = {}
        for index, route in enumerate(routes):
            self._places.setdefault(route.path, []).append(index)
            segments, whole = _segments(route.regex)
            node = self._root
            for segment in segments:
                node = _child(node, segment)
            (node.ending if whole else node.open_ended).append(index)

    def resolve(self, method: str, path: str) -> tuple[RoutePattern, re.Match[str]] | None:
        """The first route that takes this method and decoded path."""
        candidates = self.candidates(path)
        if path.endswith("\n"):
            # A pattern's `$` also matches before a final line break.
            candidates += self.candidates(path[:-1])
        for index in sorted(candidates):
            if self._takes(index, method) and (match := self._pattern(index).match(path)):
                return self._routes[index], match
        return None

    def unrivalled(self, method: str, path: str) -> re.Pattern[str] | None:
        """The pattern of a documented path's route, if no earlier route can take anything that it matches."""
        own = next((index for index in self._places.get(path, ()) if self._takes(index, method)), None)
        if own is None:
            return None
        segments, whole = _segments(self._routes[own].regex)
        rivals = (index for index in self._overlapping(segments, _ANY) if index < own)
        return (
            self._pattern(own) if whole and not any(self._takes(index, method) for index in rivals) else None
        )

    def candidates(self, path: str) -> list[int]:
        """The places of the routes that could match."""
        return self._overlapping(path.split("/"), None)

    def _overlapping(self, segments: list[str], wildcard: str | None) -> list[int]:
        found: list[int] = []
        nodes = [self._root]
        for segment in segments:
            below: list[_Node] = []
            for node in nodes:
                found += node.open_ended
                if wildcard and wildcard in segment:
                    below += node.literals.values()
                elif segment in node.literals:
                    below.append(node.literals[segment])
                if node.variable:
                    below.append(node.variable)
            if not (nodes := below):
                break
        for node in nodes:
            found += node.ending + node.open_ended
        return found

    def _takes(self, index: int, method: str) -> bool:
        methods = self._routes[index].methods
        return methods is None or method in methods

    def _pattern(self, index: int) -> re.Pattern[str]:
        if index not in self._patterns:
            self._patterns[index] = re.compile(self._routes[index].regex)
        return self._patterns[index]


def _child(node: _Node, segment: str) -> _Node:
    if _ANY in segment:
        node.variable = node.variable or _Node()
        return node.variable
    if segment not in node.literals:
        node.literals[segment] = _Node()
    return node.literals[segment]


def _segments(regex: str) -> tuple[list[str], bool]:
    """The leading segments that each match exactly one of a path, and whether they are the whole pattern."""
    position, text = int(regex.startswith("^")), ""
    while token := _TOKEN.match(regex, position):
        text += token[1] or token[2] or _ANY
        position = token.end()
    segments = text.split("/")
    return (segments, True) if regex[position:] in ("$", r"\Z") else (segments[:-1], False)
