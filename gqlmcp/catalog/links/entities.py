"""Which types stand for the members of a collection: its own models, and summaries of them."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from gqlmcp.catalog.links.foreign import Foreign
from gqlmcp.catalog.links.nouns import (
    is_kind_of,
    is_plural,
    model_nouns,
    noun,
    nouns_within,
    qualifiers,
    stem,
    summary_noun,
    words,
)
from gqlmcp.catalog.links.resources import Resources, Serving
from gqlmcp.catalog.links.segments import (
    Segments,
    entity_of,
    is_share_of,
    listed_collection,
    segments,
    without_key,
)
from gqlmcp.catalog.links.values import key_words, objects_in
from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.openapi.typenames import is_inline
from gqlmcp.catalog.shapes import ListOf

MOST_RIVALS = 200
"""Among more look-alikes than this, none is weighed, which keeps the work linear."""
_CALLER = frozenset({"me", "my", "self", "user"})


class Entities:
    def __init__(self, resources: Resources, foreign: Foreign) -> None:
        self._resources = resources
        self.records: dict[Segments, set[str]] = defaultdict(set)
        """For each collection, the models that its item route answers with."""
        for collection, keys in resources.members.items():
            for key in keys:
                if any(item.collection == collection for item in resources.item_routes(key)):
                    self.records[collection].add(key)
        # One model may be served by thousands of routes, and be asked about for each.
        self.only_from = cache(self._only_from)
        self.summarised: dict[str, list[Segments]] = defaultdict(list)
        """For each summary, the collections of its entity."""
        self._summaries: dict[Segments, list[str]] = defaultdict(list)
        self._nouns = set(map(entity_of, resources.members))
        collections = self._unrivalled()
        for key in resources.homes:
            for collection in () if foreign.holds(key) else self._summarises(key, collections):
                self.summarised[key].append(collection)
                self._summaries[collection].append(key)

    def types_of(self, collection: Segments) -> list[str]:
        """The reachable types that may stand for its members. `only_from` says which always do."""
        keys = dict.fromkeys((*self._resources.members.get(collection, ()), *self._summaries[collection]))
        return [key for key in keys if key in self._resources.homes]

    def stands_for(self, key: str, collection: Segments) -> bool:
        is_one = key in self._resources.members.get(collection, ()) or collection in self.summarised[key]
        return is_one and self.only_from(key, collection)

    def other_homes(self, key: str, collection: Segments) -> set[Segments]:
        """The other collections with an item route whose own routes serve this type."""
        served = {serving.collection for serving in self._resources.served[key]}
        return {other for other in served if other in self.records and other != collection}

    def _only_from(self, key: str, collection: Segments) -> bool:
        """Every object of this type is a member of this collection, so its key means something there."""
        resources, records = self._resources, self.records.get(collection, set())
        if key not in records and self._is_group_of(key, collection):
            return False
        elsewhere = (serving for serving in resources.served[key] if not _is_part_of(serving, collection))
        if collection in self.summarised[key] or self._is_named_for(key, collection):
            return not any(self._is_other_collection(serving, collection) for serving in elsewhere)
        return key not in resources.held_as and next(elsewhere, None) is None

    def _is_group_of(self, key: str, collection: Segments) -> bool:
        """It holds a list of the members, as a `CategoryGroup` does that `/categories` lists."""
        owner, entity = self._resources.objects[key], entity_of(collection)
        lists = [prop for prop in owner.readable if isinstance(prop.shape, ListOf)]
        held = {inner for prop in lists for inner in objects_in(prop.shape)}
        by_name = any(noun(words(prop.key)) == entity for prop in lists) and not is_kind_of(
            owner.name, entity
        )
        return by_name or not held.isdisjoint(self.records.get(collection, ()))

    def _is_named_for(self, key: str, collection: Segments) -> bool:
        """An item route's model needs the noun only among its words, as `PullRequest` for `/pulls/{id}`."""
        name, entity = self._resources.objects[key].name, entity_of(collection)
        if entity in model_nouns(name):
            return True
        is_record = key in self.records.get(collection, ()) and not is_inline(name)
        return is_record and (is_kind_of(name, entity) or noun(words(name)[:1]) == entity)

    def _is_other_collection(self, serving: Serving, collection: Segments) -> bool:
        """A rival's item route, or a top-level list of another noun. `/search/users` is neither."""
        if serving.path == (*collection, "{}", "{}"):
            # The same key with a further part, so the shorter key may name several objects.
            found = self._resources.steps[serving.operation]
            return found is None or found[-2].attribute in self._resources.keys[collection]
        if serving.is_item:
            other = serving.collection
            return self.is_rival(other, collection) and not is_share_of(other, collection)
        if not serving.listed or _is_scoped(serving.path):
            return False
        names = [parts for parts in map(words, serving.path) if parts]
        return any(is_plural(name[-1]) for name in names) and all(
            entity_of(collection) not in nouns_within(name) for name in names
        )

    def is_rival(self, other: Segments, collection: Segments) -> bool:
        """Whether a second item route may count its members apart from this collection's."""
        ours, theirs = (self._resources.item_keys[c] or self._resources.keys[c] for c in (collection, other))
        same_key = not ours.isdisjoint(theirs) or not any(ours)
        same_noun = entity_of(other) == entity_of(collection)
        if _is_scoped(other):
            # A username, or a key in two parts such as an owner and a name, is the same wherever it is used.
            return same_noun and same_key and other[-1] != "{}" and theirs != {"username"}
        return (same_key or not same_noun) and _as_public(other) != _as_public(collection)

    def _unrivalled(self) -> dict[str, list[Segments]]:
        """By entity, the collections with a typed item route that no namesake could be taken for."""
        by_entity = defaultdict(list)
        for collection in dict.fromkeys(map(self._picked_by, self._resources.steps)):
            by_entity[entity_of(collection)].append(collection)
        found = defaultdict(list)
        for entity, namesakes in by_entity.items():
            for one in namesakes if entity and len(namesakes) <= MOST_RIVALS else ():
                if one in self.records and not any(o != one and self.is_rival(o, one) for o in namesakes):
                    # `/pulls/{number}` gives a `PullRequest`, so its entity has that name too.
                    models = (self._resources.objects[key].name for key in self.records[one])
                    names = (name for name in map(summary_noun, models) if name.startswith(entity))
                    for name in {entity, *names}:
                        found[name].append(one)
        return found

    def _picked_by(self, operation: Operation) -> Segments:
        """The collection of which a route may give one member, else nothing."""
        path, result = segments(operation.path), operation.result
        if operation.method not in ("GET", "PATCH") or path[-1:] != ("{}",) or result.kind == "none":
            return ()
        is_about_it = (
            operation.method == "GET" and any(objects_in(result.shape)) and path[:-1] not in self.records
        )
        return () if is_about_it or isinstance(result.shape, ListOf) else path[:-1]

    def _summarises(self, key: str, collections: dict[str, list[Segments]]) -> Iterator[Segments]:
        """Its name, or every place that it is in, names the entity, and most of its keys are the record's."""
        owner = self._resources.objects[key]
        by_name = summary_noun(owner.name)
        if {"delete", "deleted"}.isdisjoint(words(owner.name)):
            for entity in sorted({by_name, *self._named_by_places(key)} & collections.keys()):
                if entity == by_name and self._is_a_part(key, entity):
                    continue
                is_named = entity in (by_name, *model_nouns(owner.name))
                agrees = is_named or not by_name or is_inline(owner.name) or self._is_view(key, entity)
                for one in collections[entity]:
                    is_member = key in self._resources.members[one]
                    if is_member or (agrees and self._resembles_record(key, one, is_named)):
                        yield one

    def _is_a_part(self, key: str, entity: str) -> bool:
        """Among an order's `details`, an `OrderDetail` is one of those, and no view of the order."""
        resources = self._resources
        extra = {word for word in map(stem, words(resources.objects[key].name)) if word not in entity}
        places = (noun(words(name)) for name in resources.held_as.get(key, ()))
        return key in resources.in_lists and not extra.isdisjoint(places)

    def _is_view(self, key: str, entity: str) -> bool:
        """An `InvoiceAccount` is an account, but a `RackRole` with a collection of its own is no role.

        In a list, an `OrderItem` is a line with an id of its own. So is a `CartItem` of `/cart/items`.
        """
        name = self._resources.objects[key].name
        lists = (serving.path for serving in self._resources.served[key] if serving.listed)
        holders = {noun(words(segment)) for path in lists for segment in path[:-1]}
        is_line = key in self._resources.in_lists or not holders.isdisjoint(qualifiers(name, entity))
        is_apart = summary_noun(name) in self._nouns or is_line
        return is_kind_of(name, entity) and not is_apart

    def _resembles_record(self, key: str, collection: Segments, is_named: bool) -> bool:
        resources = self._resources
        # A collection beneath the caller, such as `/my/ships`, holds only some of its entity.
        if not _CALLER.isdisjoint(without_key(collection)[:-1]) or self.other_homes(key, collection):
            return False
        own = key_words(resources.objects[key])
        known = set().union(*(key_words(resources.objects[record]) for record in self.records[collection]))
        if key in resources.in_lists and not is_named:
            return own <= known  # with a `quantity` or a `role`, it is a line or a membership
        return 3 * len(own & known) >= 2 * len(own)

    def _named_by_places(self, key: str) -> set[str]:
        places = [{noun(words(name))} for name in self._resources.held_as.get(key, ())]
        for serving in self._resources.served[key]:
            *before, last = listed_collection(without_key(serving.path)) or ("",)
            places.append({noun(words(last))})
            # `/movies/popular` lists movies, and `/movies/genres` or a list of ids and names may not.
            is_view = before and words(last) and not is_plural(words(last)[-1])
            if is_view and serving.listed and len(self._resources.objects[key].readable) > 2:
                places[-1].add(noun(words(before[-1])))
        return set.intersection(*places) if places else set()


def _is_part_of(serving: Serving, collection: Segments) -> bool:
    """True of `/users`, `/users/{}`, `/users/me` and `/users/by-name/{}`, but not of `/users/{}/pets`."""
    rest = serving.path[len(collection) :]
    return serving.path[: len(collection)] == collection and (rest[:1] != ("{}",) or len(rest) == 1)


def _as_public(collection: Segments) -> Segments:
    return tuple(part for part in collection if part != "admin")


def _is_scoped(collection: Segments) -> bool:
    """It lies beneath another thing, or beneath the caller as `/me/teams` does."""
    before = without_key(collection)[:-1]
    return "{}" in before or not _CALLER.isdisjoint(before)
