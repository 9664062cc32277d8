"""Links by a filter on the parent's id: `GET /orders?customer_id=` gives `Customer.orders`.

The rows must hold that id, as a certain reference to the parent, so that each can be checked against it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gqlmcp.catalog.links.entities import Entities
from gqlmcp.catalog.links.nouns import is_plural, noun, words
from gqlmcp.catalog.links.places import ArgumentPlace, Listing
from gqlmcp.catalog.links.references import Reference
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.scopes import Scopes, distinct
from gqlmcp.catalog.links.segments import Segments, entity_of, last_name
from gqlmcp.catalog.links.values import fits, id_types, named, objects_in, own_ids, shape_at
from gqlmcp.catalog.model import Link
from gqlmcp.catalog.names import mend
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.catalog.shapes import Ref, Shape


class Filters:
    def __init__(
        self,
        resources: Resources,
        entities: Entities,
        scopes: Scopes,
        parents: Iterable[tuple[Reference, Segments]],
    ) -> None:
        """`parents` are the certain references, each with the collection that it points to."""
        self._resources, self._entities, self._scopes = resources, entities, scopes
        self._parents: dict[str, list[tuple[Keys, Segments]]] = defaultdict(list)
        for reference, collection in parents:
            if not reference.many:
                self._parents[reference.owner.key].append(((reference.prop.key,), collection))
        self._picked: dict[str, list[Segments]] = defaultdict(list)
        for collection in resources.members:
            if "id" in resources.keys[collection]:
                self._picked[entity_of(collection)].append(collection)

    def links(self, listings: Iterable[Listing]) -> Iterator[tuple[Link, bool]]:
        for listing in _without_subsets(listings):
            row, name = listing.rows.shape.item, last_name(listing.collection)
            if isinstance(row, Ref) and name and is_plural(name[-1]) and listing.collection[-1] != "{}":
                for keys, parent in (*self._parents[row.key], *self._nested_parents(row.key)):
                    place = _filter_on(keys, shape_at(row, keys, self._resources.objects), listing)
                    if place and parent != listing.collection and not self._resources.has_two_ids(parent):
                        yield from ((link, True) for link in self._links(listing, place, keys, parent))

    def _nested_parents(self, key: str) -> Iterator[tuple[Keys, Segments]]:
        """`site: {id, name}` refers to a site as `site_id` does."""
        for prop in self._resources.objects[key].readable:
            if isinstance(prop.shape, Ref) and (own := named(self._resources.objects[prop.shape.key], "id")):
                for collection in self._picked.get(noun(words(prop.key)), ()):
                    if self._entities.stands_for(prop.shape.key, collection):
                        yield (prop.key, own.key), collection

    def _links(self, listing: Listing, place: ArgumentPlace, keys: Keys, parent: Segments) -> Iterator[Link]:
        found = self._resources.steps[listing.operation]
        # An id may be unique only in its scope, so the list must have the parent's scope and no other.
        if found is None or [step.collection for step in found] != _scopes_of(parent):
            return
        held = shape_at(listing.rows.shape.item, keys, self._resources.objects)
        for key in self._entities.types_of(parent):
            owner = self._resources.objects[key]
            ids = own_ids(owner, entity_of(parent))
            if len(ids) != 1 or not fits(held, ids[0].shape) or not self._entities.only_from(key, parent):
                continue
            own = replace(place.input, source=(ids[0].key,), as_list=place.list_shape is not None)
            scope = self._scopes.fill(owner, found, self._scopes.ways_within(owner, parent))
            if scope is not None and (inputs := distinct([*scope, own])):
                field, check = mend(listing.collection[-1]), (own, listing.rows.at, keys)
                yield Link(key, field, listing.operation, tuple(inputs), "inferred", check=check)


def _without_subsets(listings: Iterable[Listing]) -> Iterator[Listing]:
    """Beside `/orders`, `/archive/orders` and `/me/orders` hold only some orders."""
    alike = defaultdict(list)
    for listing in listings:
        rows = (
            *objects_in(listing.rows.shape),
            entity_of(listing.collection),
            listing.collection.count("{}"),
        )
        alike[rows].append(listing)
    for group in alike.values():
        shortest = min(len(listing.collection) for listing in group)
        yield from (listing for listing in group if len(listing.collection) == shortest)


def _scopes_of(collection: Segments) -> list[Segments]:
    return [collection[:place] for place, part in enumerate(collection) if part == "{}"]


def _filter_on(keys: Keys, held: Shape, listing: Listing) -> ArgumentPlace | None:
    """The place named for these keys of a row. A bare `?site=` must show by its type that it is no slug."""
    entity = noun(words(" ".join(keys))).removesuffix("id")
    # A body may group its filters by entity, as in `orders.customer_id`.
    grouped = f"{entity_of(listing.collection)}{entity}id"
    by_id, bare = [], []
    for place in listing.places:
        name = noun(place.name)
        if (name == f"{entity}id" or (place.inside and name == grouped)) and place.takes(held):
            by_id.append(place)
        elif name == entity and fits(held, place.item) and "string" not in id_types(place.item):
            bare.append(place)
    options = sorted(by_id, key=_takes_list) + sorted(bare, key=_takes_list)
    return next((place for place in options if not (place.inside and listing.needs_more_than(place))), None)


def _takes_list(place: ArgumentPlace) -> bool:
    return place.list_shape is not None
