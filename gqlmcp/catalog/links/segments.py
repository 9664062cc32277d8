"""The parts of a path: collections, and the parameters that pick from them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from gqlmcp.catalog.links.nouns import noun, nouns_within, stem, words
from gqlmcp.catalog.model import Operation, Parameter
from gqlmcp.catalog.path_values import variable_name
from gqlmcp.catalog.paths import unnamed
from gqlmcp.catalog.shapes import Anything

Segments = tuple[str, ...]
"""A path's segments, with `{}` for each parameter."""

LISTING_VERBS = frozenset({"list", "all", "search", "filter", "query", "batch", "bulk", "lookup"})
"""After a collection, these name a read of that collection."""
_SYNONYMS = {"pk": "id", "index": "number", "login": "username", "handle": "username"}
_OPENING = 200
_KEYS = frozenset({"id", "number", "username", "slug", "name"})
_BEFORE_ID = frozenset({"", "the", "its", "a", "an", "either", "or", "unique"})


@dataclass(frozen=True, slots=True)
class Segment:
    """A path parameter, and the collection that it picks from."""

    parameter: Parameter
    collection: Segments
    """The path before the parameter."""

    @property
    def entity(self) -> str:
        return entity_of(self.collection)

    @property
    def attribute(self) -> str:
        """What of the entity it holds: `id` for both `/runs/{id}` and `/flow_runs/{run_id}`.

        Empty when it is named for the entity alone, as `{org}` in `/orgs/{org}`.
        """
        return _key(self.parameter.name, self.parameter.description or "", self.collection)[0]

    @property
    def choice(self) -> str:
        """`nameorid` for `{user_name_or_id}`, whose attribute is `id`. Empty where it takes one key only."""
        return _key(self.parameter.name, self.parameter.description or "", self.collection)[1]

    @property
    def described(self) -> str:
        """The key that its description opens with, as `name` for "The name of the repository"."""
        return _described(self.parameter.description or "")


@lru_cache(maxsize=4096)
def _described(description: str) -> str:
    opening = (_SYNONYMS.get(word, word) for word in words(description[:_OPENING])[:4])
    return next((word for word in opening if word in _KEYS), "")


def other_key(description: str) -> str:
    """`slug` or `username`, where a value that is named like an id is described as only that."""
    key = _described(description)
    return key if key in ("slug", "username") and "id" not in words(description[:_OPENING]) else ""


@lru_cache(maxsize=4096)
def _key(name: str, description: str, collection: Segments) -> tuple[str, str]:
    """A parameter's attribute and choice."""
    parts = _without_entity(words(name), collection)
    if _offers_id(parts, collection) or (parts == ("identifier",) and _speaks_of_id(description, collection)):
        return "id", "".join(parts)
    attribute = _SYNONYMS.get("".join(parts), "".join(parts))
    return (attribute == "id" and other_key(description)) or attribute, ""


def _without_entity(parts: tuple[str, ...], collection: Segments) -> tuple[str, ...]:
    known = nouns_within(last_name(collection))
    starts = (end for end in range(len(parts), 0, -1) if noun(parts[:end]) in known)
    return parts[next(starts, 0) :]


def _offers_id(parts: tuple[str, ...], collection: Segments) -> bool:
    """True of `id_or_slug` and `name_or_id`. Beneath `/users`, `team_name_or_id` is about a team."""
    if "or" not in parts:
        return False
    options = [_without_entity(words(option), collection) for option in " ".join(parts).split(" or ")]
    return ("id",) in options and len(options[0]) == 1


def _speaks_of_id(description: str, collection: Segments) -> bool:
    """True of "Either project ID or name", but not of "External ID" or "The name, not the ID"."""
    said = ("", *words(description[:_OPENING]))
    if "id" not in said or "not" in said[: said.index("id")]:
        return False
    before = said[said.index("id") - 1]
    return before in _BEFORE_ID or stem(before) in map(stem, last_name(collection))


_PART = re.compile(r"(?:\{[^{}]+\}|[^/])+")
"""A variable may hold a pattern with slashes."""


@lru_cache(maxsize=4096)
def segments(path: str) -> Segments:
    return tuple(filter(None, unnamed(path).split("/")))


def steps(operation: Operation) -> list[Segment] | None:
    """None when a parameter is only part of a segment. Those of a withheld route have no known shape."""
    known = {p.name: p for p in operation.parameters if p.location == "path"}
    path, found = segments(operation.path), []
    for place, part in enumerate(_PART.findall(operation.path)):
        if path[place] == "{}":
            name = variable_name(part[1:-1])
            found.append(Segment(known.get(name) or Parameter(name, "path", Anything()), path[:place]))
        elif "{" in part:
            return None
    return found


def without_key(path: Segments) -> Segments:
    """`/repos` for `/repos/{owner}/{repo}`, whose key has two parts."""
    while path[-1:] == ("{}",):
        path = path[:-1]
    return path


@lru_cache(maxsize=4096)
def last_name(path: Segments) -> tuple[str, ...]:
    """The words of the last segment that is no parameter."""
    named = without_key(path)
    return words(named[-1]) if named else ()


@lru_cache(maxsize=4096)
def entity_of(collection: Segments) -> str:
    return noun(last_name(collection))


def listed_collection(path: Segments) -> Segments:
    """`/orders` for both `/orders` and `/orders/search`."""
    return path[:-1] if len(path) > 1 and path[-1] in LISTING_VERBS else path


def is_share_of(path: Segments, collection: Segments) -> bool:
    """`/issues/{number}/comments` holds one issue's share of `/issues/comments`."""
    return path[-2:-1] == ("{}",) and path[:-2] + path[-1:] == collection


def shared(one: Segments, other: Segments) -> Segments:
    if other[: len(one)] == one:
        return one
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return one[: next(differing, len(other))]
