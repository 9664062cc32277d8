"""Links from an id to the thing that it names: `Order.customer_id` gives `Order.customer`.

A link is certain when five rules hold. If only the first holds, it is suggested.

1. The route takes an id of this type, and the key names one kind of thing.
2. It is the one route that could be meant.
3. It gives the entity.
4. The id has the form of that entity's ids.
5. Nothing says that the id is another system's.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gqlmcp.catalog.links.entities import MOST_RIVALS
from gqlmcp.catalog.links.fetchers import Fetcher
from gqlmcp.catalog.links.foreign import Foreign, is_gateway
from gqlmcp.catalog.links.forms import Forms
from gqlmcp.catalog.links.nouns import is_kind_of, model_nouns, noun, nouns_within, qualifiers, stem, words
from gqlmcp.catalog.links.references import Reference, find_references
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.scopes import Scopes, distinct
from gqlmcp.catalog.links.segments import Segments, other_key, shared
from gqlmcp.catalog.links.values import fits, has_two_ids, id_types, named, own_ids
from gqlmcp.catalog.model import Link, LinkInput, Parameter

# What a user usually is to an object. `by` ends `created_by`.
_ROLES = frozenset(
    {"owner", "author", "creator", "assignee", "reviewer", "manager", "sender", "recipient", "by"}
)
# An API may have many kinds of these, most of them with no route.
_BROAD = frozenset({"request", "run", "job", "task", "event", "session", "group", "item"})
_NEUTRAL = re.compile(r"api|v?[\d.]+")


@dataclass(frozen=True, slots=True)
class Match:
    reference: Reference
    fetcher: Fetcher
    link: Link
    certain: bool


class Forward:
    def __init__(
        self, resources: Resources, scopes: Scopes, foreign: Foreign, forms: Forms, fetchers: list[Fetcher]
    ) -> None:
        self._resources, self._scopes, self._foreign, self._forms = resources, scopes, foreign, forms
        self._references = list(find_references(resources))
        self._fetchers: dict[str, list[Fetcher]] = defaultdict(list)
        self._by_model: dict[str, list[Fetcher]] = defaultdict(list)
        for fetcher in fetchers:
            self._fetchers[noun(fetcher.entity)].append(fetcher)
            # `/steps/{id}` gives a `StepRun`, so a `step_run_id` is for it too.
            for name in {min(model_nouns(resources.objects[key].name), key=len) for key in fetcher.models}:
                if name.startswith(noun(fetcher.entity)) or name.endswith(noun(fetcher.entity)):
                    self._by_model[name].append(fetcher)
        self._collections: dict[str, list[Segments]] = defaultdict(list)
        for collection in resources.members:
            self._collections[noun(words(collection[-1]))].append(collection)

    def matches(self) -> Iterator[Match]:
        for reference in self._references:
            rivals = self._rivals(noun(reference.entity), reference)
            if found := self._exact(reference, rivals) if rivals else self._plausible(reference):
                yield found

    def listed_only(self) -> Iterator[tuple[Reference, Segments]]:
        """The ids of entities that have one list and no item route. A link can lead back from there."""
        for reference in self._references:
            entity = noun(reference.entity)
            collections = () if entity in self._fetchers else self._collections.get(entity, ())
            if (
                len(collections) == 1
                and not reference.bare
                and self._is_this_apis(reference, collections[0])
                and self._has_the_form(reference, self._resources.members[collections[0]])
                and not self._foreign.may_own(reference)
            ):
                yield reference, collections[0]

    def _exact(self, reference: Reference, rivals: list[Fetcher]) -> Match | None:
        nearest = self._nearest(reference, rivals)
        if nearest is None:
            return None
        fetcher, link = nearest
        if not reference.many and reference.owner.key in fetcher.models:
            return None
        if not self._takes_this_id(reference, fetcher):
            return None
        certain = (
            self._is_the_one_route(reference, fetcher, rivals)
            and self._gives_the_entity(reference, fetcher)
            and self._has_the_form(reference, fetcher.models, fetcher.parameter)
            and not self._foreign.may_own(reference)
            and (not reference.bare or reference.is_corroborated(fetcher, self._resources))
        )
        return Match(reference, fetcher, link, certain)

    def _plausible(self, reference: Reference) -> Match | None:
        """`parent_id`, `billing_customer_id` or `owner_id`."""
        if reference.bare or self._foreign.is_named_in(reference.prop.key):
            return None
        entities, own = list(nouns_within(reference.entity)[1:]), sorted(model_nouns(reference.owner.name))
        # A `GpgKey`'s `primary_key_id` is another `GpgKey`, whatever `/keys` holds.
        if reference.entity == ("parent",) or any(name.endswith(tuple(entities[-1:])) for name in own):
            entities[-1:-1] = own
        elif reference.entity[-1] in _ROLES:
            entities.append("user")
        for entity in entities:
            nearest = self._nearest(reference, self._rivals(entity, reference))
            if nearest and not self._names_another_kind(reference, entity):
                fetcher, link = nearest
                is_plausible = self._takes_this_id(reference, fetcher)
                return Match(reference, fetcher, link, False) if is_plausible else None
        return None

    def _names_another_kind(self, reference: Reference, entity: str) -> bool:
        """Where the API has steps, a `step_run_id` is a step's run and not one of `/runs`."""
        within = nouns_within(reference.entity)
        before = reference.entity[: within.index(entity)] if entity in within else ()
        return any(name in self._collections for name in nouns_within(before))

    def _rivals(self, entity: str, reference: Reference) -> list[Fetcher]:
        rivals = self._fetchers.get(entity) or self._by_model.get(entity, [])
        fitting = [rival for rival in rivals if id_types(reference.shape) <= rival.id_types]
        return fitting if len(fitting) <= MOST_RIVALS else []

    def _nearest(self, reference: Reference, rivals: list[Fetcher]) -> tuple[Fetcher, Link] | None:
        """The nearest route whose parameters can be filled."""
        owner = reference.owner
        for fetcher in sorted((r for r in rivals if r.usable), key=lambda r: reference.distance(r.prefix)):
            ways = self._scopes.ways_for_ids(owner, fetcher.outer) if fetcher.outer else []
            scope = self._scopes.fill(owner, fetcher.outer, ways)
            own = LinkInput(fetcher.parameter.slot, (reference.prop.key,))
            if scope is not None and (inputs := distinct([*scope, own])):
                each = own if reference.many else None
                link = Link(owner.key, reference.field, fetcher.operation, tuple(inputs), "inferred", each)
                return fetcher, link
        return None

    def _is_this_apis(self, reference: Reference, collection: Segments) -> bool:
        """The id is no tracing id, names one kind of thing, and is not another system's by its path."""
        is_beneath = shared(reference.home, collection) == collection
        return not (
            (reference.is_tracing and not is_beneath)
            or reference.is_polymorphic
            or self._foreign.lies_between(reference.home, collection)
        )

    def _takes_this_id(self, reference: Reference, fetcher: Fetcher) -> bool:
        """The id is this API's, the route asks no other system, and its model's id has the same type."""
        asks_another = is_gateway(fetcher.operation) or self._foreign.is_described(fetcher.parameter)
        if asks_another or not self._is_this_apis(reference, fetcher.collection):
            return False
        models = map(self._resources.objects.__getitem__, fetcher.models)
        ids = (own_ids(model, noun(reference.entity)) for model in models)
        return all(any(fits(reference.shape, prop.shape) for prop in found) for found in ids if found)

    def _has_the_form(self, reference: Reference, models: Iterable[str], *taking: Parameter) -> bool:
        """Not `cus_123` for ids that are UUIDs as text, nor what is described as a slug."""
        objects, name = self._resources.objects, noun(reference.entity)
        theirs = [self._forms.of(prop, prop.shape) for key in models for prop in own_ids(objects[key], name)]
        theirs += (self._forms.of(parameter, parameter.shape) for parameter in taking)
        is_id = not other_key(reference.prop.description or "")
        return is_id and self._forms.of(reference.prop, reference.shape).agrees_with(theirs)

    def _is_the_one_route(self, reference: Reference, fetcher: Fetcher, rivals: list[Fetcher]) -> bool:
        """No other exposed route fetches the entity, and no look-alike, even a withheld one, is as near."""
        distance = reference.distance(fetcher.prefix)
        others = (rival for rival in rivals if rival is not fetcher)
        return not (
            any(rival.usable or reference.distance(rival.prefix) <= distance for rival in others)
            or self._has_namesake(reference, fetcher)
            or self._may_be_a_subkind(reference)
        )

    def _gives_the_entity(self, reference: Reference, fetcher: Fetcher) -> bool:
        """Its model has one id. In another part of the API, the model's name must show what it is.

        `/reports/customers/{id}` gives a report, and `/data-subjects/requests/{id}` one kind of request.
        """
        entity, owner = noun(reference.entity), reference.owner
        models = [self._resources.objects[key] for key in fetcher.models]
        is_unclear = any(has_two_ids(model, entity, self._resources.objects) for model in models)
        if is_unclear or self._resources.has_two_ids(fetcher.collection):
            return False
        apart = fetcher.prefix[len(shared(fetcher.prefix, reference.home)) :]
        if fetcher.outer or all(_NEUTRAL.fullmatch(segment) for segment in apart):
            return True
        if is_kind_of(owner.name, entity) and noun(words(apart[-1])) in self._fetchers:
            return False
        known = _stems(owner.name, *reference.home)
        narrowing = _stems(*apart) - known if entity in _BROAD else set()
        return any(
            is_kind_of(model.name, entity) and narrowing.isdisjoint(qualifiers(model.name, entity))
            for model in models
        )

    def _has_namesake(self, reference: Reference, fetcher: Fetcher) -> bool:
        """`/projects/{id}/labels` lists labels of another model than `/labels/{id}`, and is as near.

        The owner's own list is no namesake: the `item_id` of a line in `/orders/{id}/items` is not that line.
        """
        objects, collections = self._resources.objects, self._collections.get(noun(reference.entity), [])
        target = self._model_nouns(fetcher)
        return len(collections) > MOST_RIVALS or any(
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
        """A runner's `group_id` may be one of `/runner-groups`; a `DagRun`'s `run_id` may be its own.

        A comment's `parent_id` may be another comment, though the API has `/parents`.
        """
        entity, owner = noun(reference.entity), reference.owner
        own = model_nouns(owner.name)
        if entity == "parent" or (not named(owner, "id") and is_kind_of(owner.name, entity)):
            return bool(self._resources.item_routes(owner.key))
        contexts = (words(owner.name), *map(words, reference.home))
        kinds = (q for parts in contexts for end in range(len(parts)) for q in nouns_within(parts[: end + 1]))
        return any(word + entity in self._fetchers and word + entity not in own for word in kinds)

    def _model_nouns(self, fetcher: Fetcher) -> set[str]:
        return {name for key in fetcher.models for name in model_nouns(self._resources.objects[key].name)}


def _stems(*names: str) -> set[str]:
    return {stem(word) for name in names for word in words(name)}
