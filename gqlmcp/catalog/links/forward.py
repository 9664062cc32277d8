"""Links from an id to the thing that it names: `Order.customer_id` gives `Order.customer`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gqlmcp.catalog.links.fetchers import Fetcher, find_fetchers
from gqlmcp.catalog.links.foreign import Foreign, is_gateway
from gqlmcp.catalog.links.nouns import (
    is_kind_of,
    model_nouns,
    noun,
    nouns_within,
    plural,
    without_last_word,
    words,
)
from gqlmcp.catalog.links.resources import Resources, Segments, segments, shared
from gqlmcp.catalog.links.values import fits, from_property, id_types, named, own_ids, qualified
from gqlmcp.catalog.model import Link
from gqlmcp.catalog.names import mend
from gqlmcp.catalog.shapes import ListOf, Object, Property, Shape

# What a user usually is to an object. `by` ends `created_by`.
_ROLES = frozenset(
    {"owner", "author", "creator", "assignee", "reviewer", "manager", "sender", "recipient", "by"}
)
_NEUTRAL = re.compile(r"api|v?[\d.]+")
_QUALIFIERS = ("type", "kind", "source", "provider", "integration", "system", "platform")
# Among more look-alikes than this, none is weighed, which keeps the work linear.
_MOST_RIVALS = 200


@dataclass(frozen=True, slots=True)
class Reference:
    """A property named like an id, or like a list of ids."""

    owner: Object
    home: Segments
    prop: Property
    entity: tuple[str, ...]
    shape: Shape
    many: bool

    def distance(self, prefix: Segments) -> tuple[int, int]:
        """How far a path is from the routes that serve the owner."""
        common = len(shared(prefix, self.home))
        return -common, len(prefix) - common


class Forward:
    def __init__(self, resources: Resources, title: str) -> None:
        self._resources = resources
        self._foreign = Foreign(resources, title)
        self._fetchers = find_fetchers(resources)
        self._entities = {entity for entity, _ in self._fetchers}
        self._collections: dict[str, list[Segments]] = defaultdict(list)
        for collection in resources.members:
            self._collections[noun(words(collection[-1]))].append(collection)

    def links(self) -> Iterator[tuple[Link, bool]]:
        """Each link, and whether it is certain."""
        for key, home in self._resources.homes.items():
            for reference in _references(self._resources.objects[key], home):
                if not _is_own_id(reference) and (
                    found := self._exact(reference) or self._plausible(reference)
                ):
                    yield found

    def _exact(self, reference: Reference) -> tuple[Link, bool] | None:
        entity, owner = noun(reference.entity), reference.owner
        rivals = self._rivals(entity, reference)
        nearest = self._nearest(reference, rivals)
        if nearest is None:
            return None
        fetcher, link = nearest
        if not reference.many and owner.key in fetcher.models:
            return None
        doubted = (
            _has_rival(reference, fetcher, rivals)
            or _is_polymorphic(reference)
            or is_gateway(fetcher.operation)
            or self._foreign.may_own(owner, reference.prop)
            or self._foreign.lies_between(reference.home, segments(fetcher.operation.path))
            or self._may_be_about_it(reference, fetcher)
            or self._has_namesake(reference, fetcher)
            or self._may_be_a_subkind(reference)
            or self._has_other_ids(reference, fetcher)
        )
        return link, not doubted

    def _plausible(self, reference: Reference) -> tuple[Link, bool] | None:
        """`parent_id`, `billing_customer_id` or `owner_id`."""
        if self._foreign.is_named_in(reference.prop.key):
            return None
        entities, own = nouns_within(reference.entity)[1:], sorted(model_nouns(reference.owner.name))
        # A `GpgKey`'s `primary_key_id` is another `GpgKey`, whatever `/keys` holds.
        if reference.entity == ("parent",) or any(name.endswith(tuple(entities[-1:])) for name in own):
            entities[-1:-1] = own
        elif reference.entity[-1] in _ROLES:
            entities.append("user")
        for entity in entities:
            if nearest := self._nearest(reference, self._rivals(entity, reference)):
                return nearest[1], False
        return None

    def _rivals(self, entity: str, reference: Reference) -> list[Fetcher]:
        (kind,) = id_types(reference.shape)
        rivals = self._fetchers.get((entity, kind), [])
        return rivals if len(rivals) <= _MOST_RIVALS else []

    def _nearest(self, reference: Reference, rivals: list[Fetcher]) -> tuple[Fetcher, Link] | None:
        """The nearest route whose parameters the object can fill."""
        for fetcher in sorted(
            (r for r in rivals if r.usable), key=lambda rival: reference.distance(rival.prefix)
        ):
            scope = self._resources.scope(reference.owner, fetcher.outer)
            own = from_property(fetcher.parameter.slot, reference.prop)
            if scope is not None and all(filled.source != own.source for filled in scope):
                name = mend(without_last_word(reference.prop.key))
                name, each = (plural(name), own) if reference.many else (name, None)
                return fetcher, Link(
                    reference.owner.key, name, fetcher.operation, (*scope, own), "inferred", each
                )
        return None

    def _may_be_about_it(self, reference: Reference, fetcher: Fetcher) -> bool:
        """Only a model's name can show that `/reports/customers/{id}` gives the customer."""
        apart = fetcher.prefix[len(shared(fetcher.prefix, reference.home)) :]
        if fetcher.outer or all(_NEUTRAL.fullmatch(segment) for segment in apart):
            return False
        return not any(
            is_kind_of(self._resources.objects[key].name, noun(reference.entity)) for key in fetcher.models
        )

    def _has_namesake(self, reference: Reference, fetcher: Fetcher) -> bool:
        """`/projects/{id}/labels` lists labels of another model than `/labels/{id}`, and is as near.

        The owner's own list is no namesake: the `item_id` of a line in `/orders/{id}/items` is not that line.
        """
        objects, collections = self._resources.objects, self._collections[noun(reference.entity)]
        target = {name for key in fetcher.models for name in model_nouns(objects[key].name)}
        return len(collections) > _MOST_RIVALS or any(
            collection[:-1] != fetcher.prefix
            and reference.owner.key not in self._resources.members[collection]
            and reference.distance(collection[:-1]) <= reference.distance(fetcher.prefix)
            and all(
                target.isdisjoint(model_nouns(objects[key].name))
                for key in self._resources.members[collection]
            )
            for collection in collections
        )

    def _may_be_a_subkind(self, reference: Reference) -> bool:
        """A runner's `group_id` may be one of `/runner-groups`; a `DagRun`'s `run_id` may be its own."""
        entity, owner = noun(reference.entity), reference.owner
        own = model_nouns(owner.name)
        if not named(owner, "id") and is_kind_of(owner.name, entity):
            return self._resources.has_item_route(owner.key)
        contexts = (words(owner.name), *map(words, reference.home))
        qualifiers = (
            q for parts in contexts for end in range(len(parts)) for q in nouns_within(parts[: end + 1])
        )
        return any(word + entity in self._entities and word + entity not in own for word in qualifiers)

    def _has_other_ids(self, reference: Reference, fetcher: Fetcher) -> bool:
        """The entity has two ids, or one of another type, so the route may not take this one."""
        for target in map(self._resources.objects.__getitem__, fetcher.models):
            ids = own_ids(target, noun(reference.entity))
            if len(ids) > 1 or not all(fits(reference.shape, prop.shape) for prop in ids):
                return True
        return False


def _references(owner: Object, home: Segments) -> Iterator[Reference]:
    for prop in owner.readable:
        parts = words(prop.key)
        many = isinstance(prop.shape, ListOf)
        shape = prop.shape.item if isinstance(prop.shape, ListOf) else prop.shape
        if len(parts) > 1 and parts[-1] == ("ids" if many else "id") and len(id_types(shape)) == 1:
            yield Reference(owner, home, prop, parts[:-1], shape, many)


def _is_own_id(reference: Reference) -> bool:
    """An `OrderDetail` that has an `id` is a line of the order, not a view of it."""
    owner = reference.owner
    return not reference.many and not named(owner, "id") and noun(reference.entity) in model_nouns(owner.name)


def _has_rival(reference: Reference, fetcher: Fetcher, rivals: list[Fetcher]) -> bool:
    """Another exposed route fetches the entity; or a look-alike, even a withheld one, is as near."""
    return any(
        rival.usable or reference.distance(rival.prefix) <= reference.distance(fetcher.prefix)
        for rival in rivals
        if rival is not fetcher
    )


def _is_polymorphic(reference: Reference) -> bool:
    """A sibling says what the id is of, as `item_type` does beside `item_id`."""
    entity = noun(reference.entity)
    return any(qualified(reference.owner, entity, word) for word in _QUALIFIERS)
