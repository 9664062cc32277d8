"""What the paths of an API say about its entities, gathered once.

Withheld routes count too: a look-alike that the settings hide is still a look-alike.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from gqlmcp.catalog.links.nouns import is_kind_of, is_plural, model_nouns, noun, nouns_within, words
from gqlmcp.catalog.links.values import (
    fits,
    from_property,
    named,
    objects_in,
    page_items,
    qualified,
    unwrapped,
)
from gqlmcp.catalog.model import Catalog, LinkInput, Operation, Parameter
from gqlmcp.catalog.shapes import Anything, Object, Property

Segments = tuple[str, ...]
"""A path's segments, with `{}` for each parameter."""

_VARIABLE = re.compile(r"\{[^}]*\}")
_ONE = ""
"""Ends the path of a route such as `/me`, which gives one object and takes no id."""

# A parameter with one of these names says nothing until its collection is put before it.
_ATTRIBUTES = frozenset({"id", "uuid", "name", "slug", "key", "number", "code", "type", "ref", "sha", "pk"})


@lru_cache(maxsize=4096)
def segments(path: str) -> Segments:
    return tuple(_VARIABLE.sub("{}", part) for part in path.split("/") if part)


def shared(one: Segments, other: Segments) -> Segments:
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return one[: next(differing, len(other))]


def can_link_to(operation: Operation) -> bool:
    return operation.callable and not operation.writes


@dataclass(frozen=True, slots=True)
class Segment:
    """A path parameter, and the collection that it picks from."""

    parameter: Parameter
    collection: Segments
    """The path before the parameter."""

    @property
    def entity(self) -> str:
        return noun(words(self.collection[-1])) if self.collection else ""

    @property
    def attribute(self) -> str:
        """What of the entity it holds: `id` for both `/runs/{id}` and `/flow_runs/{run_id}`."""
        parts = words(self.parameter.name)
        known = nouns_within(words(self.collection[-1])) if self.collection else []
        starts = (end for end in range(len(parts) - 1, 0, -1) if noun(parts[:end]) in known)
        return "".join(parts[next(starts, 0) :])


def steps(operation: Operation) -> list[Segment] | None:
    """None when a parameter is only part of a segment. Those of a withheld route have no known shape."""
    known = {p.name: p for p in operation.parameters if p.location == "path"}
    path, found = segments(operation.path), []
    for place, part in enumerate(filter(None, operation.path.split("/"))):
        if path[place] == "{}":
            name = part[1:-1]
            found.append(Segment(known.get(name) or Parameter(name, "path", Anything()), path[:place]))
        elif "{" in part:
            return None
    return found


def own_key(owner: Object, step: Segment) -> Property | None:
    """The property that names an object in its own collection, unless two could."""
    exact = named(owner, "".join(words(step.parameter.name)))
    options = (exact, named(owner, step.attribute), qualified(owner, step.entity, step.attribute))
    found = {prop.key: prop for prop in options if prop}
    return found.popitem()[1] if len(found) == 1 else None


class Resources:
    def __init__(self, catalog: Catalog) -> None:
        self.objects = catalog.objects
        self.gets = _without_twins([op for op in catalog.operations if op.method == "GET"])
        self.homes = self._find_homes([op for op in catalog.operations if op.callable])
        """For each object that a query can reach, the path that all routes which serve it share."""
        self.members: dict[Segments, dict[str, None]] = defaultdict(dict)
        """For each collection, the objects that its list and its item route answer with."""
        self._served: dict[str, list[Segments]] = defaultdict(list)
        self._nested: set[str] = set()
        self._find_collections(catalog.operations)
        # One model may be served by thousands of routes, and be asked about for each.
        self.only_from = cache(self._only_from)
        self.has_several_collections = cache(self._has_several_collections)

    def is_entity(self, key: str, entity: str) -> bool:
        """The model is named for the entity, or has an id of its own. `CustomerStats` is no customer."""
        owner = self.objects[key]
        return is_kind_of(owner.name, entity) or named(owner, "id") is not None

    def _only_from(self, key: str, collection: Segments) -> bool:
        """Every object of this type is a member of this collection, so its id means something there."""
        entity = noun(words(collection[-1]))
        elsewhere = (path for path in self._served[key] if not _is_part_of(path, collection))
        if entity not in model_nouns(self.objects[key].name):
            return key not in self._nested and next(elsewhere, None) is None
        return not any(_is_other_collection(path, entity) for path in elsewhere)

    def has_item_route(self, key: str) -> bool:
        return any(path[-1:] == ("{}",) for path in self._served[key])

    def _has_several_collections(self, key: str) -> bool:
        """Item routes of different nouns answer with it, as `/customers/{id}` and `/suppliers/{id}`."""
        items = (path for path in self._served[key] if len(path) > 1 and path[-1] == "{}")
        names = {words(path[-2]) for path in items}
        return len({noun(name) for name in names if name and is_plural(name[-1])}) > 1

    def scope(self, owner: Object, outer: list[Segment]) -> list[LinkInput] | None:
        """Fill each enclosing parameter from the object, or give None."""
        inputs = []
        for step in outer:
            prop = self._scope_property(owner, step)
            if prop is None or not fits(prop.shape, step.parameter.shape):
                return None
            inputs.append(from_property(step.parameter.slot, prop))
        return inputs

    def _scope_property(self, owner: Object, step: Segment) -> Property | None:
        if owner.key in self.members.get(step.collection, ()) and self.only_from(owner.key, step.collection):
            return own_key(owner, step)
        name = "".join(words(step.parameter.name))
        exact = None if name in _ATTRIBUTES else named(owner, name)
        return exact or (qualified(owner, step.entity, step.attribute) if step.entity else None)

    def _find_homes(self, operations: list[Operation]) -> dict[str, Segments]:
        # A home only ever shrinks, so an object is revisited at most once for each segment.
        homes: dict[str, Segments] = {}
        pending = [(key, segments(op.path)) for op in operations for key in objects_in(op.result.shape)]
        while pending:
            key, path = pending.pop()
            home = shared(homes.get(key, path), path)
            if homes.get(key) != home:
                homes[key] = home
                pending += [(held, home) for held in self._held_by(key)]
        return homes

    def _held_by(self, key: str) -> Iterator[str]:
        return (held for prop in self.objects[key].readable for held in objects_in(prop.shape))

    def _find_collections(self, operations: Iterable[Operation]) -> None:
        wrappers: set[str] = set()
        for operation in operations:
            path, whole = segments(operation.path), operation.result.shape
            shape, is_item = unwrapped(whole, self.objects), path[-1:] == ("{}",)
            items = None if is_item else page_items(whole, self.objects)
            served = list(objects_in(items or shape))
            wrappers |= {*objects_in(whole), *objects_in(shape)} - set(served)
            collection = path[:-1] if is_item else path
            shows_members = operation.method == "GET" and (is_item or items) and collection
            for key in served:
                self._served[key].append(path if is_item or items else (*path, _ONE))
                if shows_members and self.is_entity(key, noun(words(collection[-1]))):
                    self.members[collection][key] = None
        self._nested = {held for key in self.homes.keys() - wrappers for held in self._held_by(key)}


def _without_twins(operations: list[Operation]) -> list[Operation]:
    """`/users/{id}` and `/users/{id}/` are one route."""
    found: dict[Segments, Operation] = {}
    for operation in sorted(operations, key=lambda op: (not can_link_to(op), op.path)):
        found.setdefault(segments(operation.path), operation)
    return list(found.values())


def _is_part_of(path: Segments, collection: Segments) -> bool:
    """True of `/users`, `/users/{}`, `/users/me` and `/users/by-name/{}`, but not of `/users/{}/pets`."""
    rest = path[len(collection) :]
    return path[: len(collection)] == collection and (rest[:1] != ("{}",) or len(rest) == 1)


def _is_other_collection(path: Segments, entity: str) -> bool:
    """A second item route, or a top-level list of another noun. A view such as `/search/users` is neither."""
    if path[-1:] == ("{}",):
        return True
    if "{}" in path or _ONE in path:
        return False
    names = [parts for parts in map(words, path) if parts]
    return any(is_plural(name[-1]) for name in names) and all(
        entity not in nouns_within(name) for name in names
    )
