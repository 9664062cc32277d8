"""Where an API serves each of its objects, gathered once.

Withheld routes count too: a look-alike that the settings hide is still a look-alike.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from gqlmcp.catalog.links.nouns import is_kind_of, is_plural, noun, words
from gqlmcp.catalog.links.segments import Segment, Segments, entity_of, segments, shared, steps
from gqlmcp.catalog.links.values import has_two_ids, named, objects_in, unwrapped
from gqlmcp.catalog.model import Catalog, Operation
from gqlmcp.catalog.paging.rows import Keys, Rows, lists_in, rows_of
from gqlmcp.catalog.shapes import ListOf, Property, Scalar, Shape


def can_link_to(operation: Operation) -> bool:
    return operation.callable and not operation.writes


@dataclass(frozen=True, slots=True)
class Serving:
    """A route that answers with an object, or with rows of it."""

    operation: Operation
    path: Segments
    at: Keys
    """Wire keys from the answer down to the object."""
    listed: bool

    @property
    def is_item(self) -> bool:
        return self.path[-1:] == ("{}",)

    @property
    def collection(self) -> Segments:
        return self.path[:-1] if self.is_item else self.path


class Resources:
    def __init__(self, catalog: Catalog) -> None:
        self.objects = catalog.objects
        self.held_by = cache(self._held_by)
        self.has_two_ids = cache(self._has_two_ids)
        self.gets = _without_twins([op for op in catalog.operations if op.method == "GET"])
        self.steps = {operation: steps(operation) for operation in catalog.operations}
        self.homes = self._find_homes([op for op in catalog.operations if op.callable])
        """For each object that a query can reach, the path that all routes which serve it share."""
        self.served: dict[str, list[Serving]] = defaultdict(list)
        self.members: dict[Segments, dict[str, None]] = defaultdict(dict)
        """For each collection, the objects that its list and its item route answer with."""
        self.held_as: dict[str, set[str]] = defaultdict(set)
        """For each object that lies inside others, the keys that it is under. Envelopes do not count."""
        self.in_lists: set[str] = set()
        """The objects that another holds a list of, or that a route lists beneath another thing."""
        self._find_collections(catalog.operations)
        self.keys: dict[Segments, set[str]] = defaultdict(set)
        """For each collection, the attributes by which its routes pick from it."""
        self.item_keys: dict[Segments, set[str]] = defaultdict(set)
        """The same for its item routes alone."""
        for operation, found in self.steps.items():
            for step in _last_of_each_key(operation, found or []):
                self.keys[step.collection].add(attribute := step.attribute or step.described)
                if len(segments(operation.path)) == len(step.collection) + 1:
                    self.item_keys[step.collection].add(attribute)

    def is_entity(self, key: str, entity: str) -> bool:
        """The model is named for the entity, or has an id of its own. `CustomerStats` is no customer."""
        owner = self.objects[key]
        return is_kind_of(owner.name, entity) or named(owner, "id") is not None

    def item_routes(self, key: str) -> list[Serving]:
        return [serving for serving in self.served[key] if serving.is_item]

    def has_several_collections(self, key: str) -> bool:
        """Item routes of different nouns answer with it, as `/customers/{id}` and `/suppliers/{id}`."""
        names = {words(item.path[-2]) for item in self.item_routes(key) if len(item.path) > 1}
        return len({noun(name) for name in names if name and is_plural(name[-1])}) > 1

    def _has_two_ids(self, collection: Segments) -> bool:
        """One of its models has, so nothing tells which of them a route or another object means."""
        entity = entity_of(collection)
        return any(
            has_two_ids(self.objects[key], entity, self.objects) for key in self.members.get(collection, ())
        )

    def _find_homes(self, operations: list[Operation]) -> dict[str, Segments]:
        # A home only ever shrinks, so an object is revisited at most once for each segment.
        homes: dict[str, Segments] = {}
        pending = [(key, segments(op.path)) for op in operations for key in objects_in(op.result.shape)]
        while pending:
            key, path = pending.pop()
            home = shared(homes.get(key, path), path)
            if homes.get(key) != home:
                homes[key] = home
                pending += [(held, home) for _, held in self.held_by(key)]
        return homes

    def _held_by(self, key: str) -> list[tuple[Property, str]]:
        """The objects inside this one, each with the property that it is under."""
        props = (prop for prop in self.objects[key].readable if type(prop.shape) is not Scalar)
        return [(prop, held) for prop in props for held in objects_in(prop.shape)]

    def _rows(self, shape: Shape | None, entity: str) -> Rows | None:
        """Of an envelope's lists that tie, the one that is named for the collection."""
        lists = lists_in(shape, self.objects, paged=False)
        namesakes = (one for one in lists if one.at and noun(words(one.at[-1])) == entity)
        return rows_of(shape, self.objects) or next(namesakes, None)

    def _find_collections(self, operations: Iterable[Operation]) -> None:
        wrappers: set[str] = set()
        for operation in operations:
            path, whole = segments(operation.path), operation.result.shape
            at, shape = unwrapped(whole, self.objects)
            rows = None if path[-1:] == ("{}",) else self._rows(whole, entity_of(path))
            listed = list(objects_in(rows.shape)) if rows else []
            serving = Serving(operation, path, rows.at if rows and listed else at, bool(listed))
            served = listed or list(objects_in(shape))
            wrappers |= {*objects_in(whole), *objects_in(shape)} - set(served)
            shows_members = operation.method == "GET" and (serving.is_item or listed) and serving.collection
            for key in served:
                self.served[key].append(serving)
                if listed and "{}" in path:
                    self.in_lists.add(key)
                if shows_members and self.is_entity(key, entity_of(serving.collection)):
                    self.members[serving.collection][key] = None
        for key in self.homes.keys() - wrappers:
            for prop, held in self.held_by(key):
                self.held_as[held].add(prop.key)
                if isinstance(prop.shape, ListOf):
                    self.in_lists.add(held)


def _last_of_each_key(operation: Operation, found: list[Segment]) -> Iterator[Segment]:
    path = segments(operation.path)
    return (step for step in found if path[len(step.collection) + 1 :][:1] != ("{}",))


def _without_twins(operations: list[Operation]) -> list[Operation]:
    """`/users/{id}` and `/users/{id}/` are one route."""
    found: dict[Segments, Operation] = {}
    for operation in sorted(operations, key=lambda op: (not can_link_to(op), op.path)):
        found.setdefault(segments(operation.path), operation)
    return list(found.values())
