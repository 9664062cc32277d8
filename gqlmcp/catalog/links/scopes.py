"""Fills the parameters of a path: from the object where it surely has them, else from its own call."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from gqlmcp.catalog.links.entities import Entities
from gqlmcp.catalog.links.nouns import noun, nouns_within, stem, words
from gqlmcp.catalog.links.resources import Resources, Serving
from gqlmcp.catalog.links.segments import (
    Segment,
    Segments,
    is_share_of,
    last_name,
    listed_collection,
    without_key,
)
from gqlmcp.catalog.links.values import fits, id_types, named, objects_in, qualified, shape_at
from gqlmcp.catalog.model import LinkInput
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.catalog.shapes import Object, Objects, Property, Ref

# A parameter with one of these names says nothing until its collection is put before it.
_ATTRIBUTES = frozenset({"id", "uuid", "name", "slug", "key", "number", "code", "type", "ref", "sha", "pk"})
_SPELLINGS = {
    "id": ("id", "pk"),
    "number": ("number", "index"),
    "no": ("no", "number"),
    "num": ("num", "number"),
    "username": ("username", "login", "handle"),
}
_PEOPLE = frozenset(map(stem, ("user", "author", "member", "profile")))
# A list with one of these words in its name is about things in other scopes.
_OUTWARD = frozenset(
    map(
        stem,
        """forks dependencies dependents blocks blocking blocked starred stars favorites favourites following
        followers subscriptions related similar shared references mentions recommendations""".split(),  # noqa: SIM905
    )
)


class Scopes:
    def __init__(self, resources: Resources, entities: Entities) -> None:
        self._resources, self._entities = resources, entities

    def address(self, owner: Object, found: Sequence[Segment]) -> list[LinkInput] | None:
        """The inputs that name the object itself, as a member of the last segment's collection."""
        ways = self.ways_within(owner, found[-1].collection)
        *outer, own = _by_entity(found)
        scope = self.fill(owner, [step for group in outer for step in group], ways)
        inputs = self._own_inputs(owner, own, ways)
        if scope is None or inputs is None:
            return None
        # An object that does not carry its scope is as often picked by its number within it.
        is_unclear = found[-1].parameter.name == "id" and found[-1].described != "id"
        if is_unclear and _has_number(owner) and not all(filled.source for filled in scope):
            return None
        return distinct([*scope, *inputs])

    def fill(
        self, owner: Object, found: Sequence[Segment], ways: Sequence[Serving] = ()
    ) -> list[LinkInput] | None:
        """The inputs for a scope that the object lies in. It may inherit them where it came by `ways`."""
        inputs: list[LinkInput] = []
        for group in _by_entity(found):
            collection = group[-1].collection
            if self._entities.stands_for(owner.key, collection):
                filled = self._own_inputs(owner, group, self.ways_within(owner, collection))
                if filled is None and owner.key not in self._entities.records.get(collection, ()):
                    filled = _all(self._scope_key(owner, step) for step in group)
            else:
                carried = None if self._has_own_user(owner, group[-1]) else self._carried(owner, group)
                filled = (
                    self._with_fallback(owner, carried, found, ways)
                    if carried
                    else _all(self._inherit(step, ways) for step in group)
                )
            if filled is None:
                return None
            inputs += filled
        return inputs

    def ways_within(self, owner: Object, collection: Segments) -> list[Serving]:
        """The collection's own routes. What lies beneath a member, as its forks do, may be from anywhere."""
        return [
            serving
            for serving in self._resources.served[owner.key]
            if collection in (serving.collection, listed_collection(serving.path))
            or is_share_of(serving.path, collection)
        ]

    def ways_for_ids(self, owner: Object, found: Sequence[Segment]) -> list[Serving]:
        """The routes whose scope also holds what the object's ids name."""
        if _mentions(owner, found) or any(
            collection not in (serving.collection for serving in self._resources.served[owner.key])
            for collection in self._entities.summarised[owner.key]
        ):
            return []
        return [
            serving
            for serving in self._resources.served[owner.key]
            if self._entities.only_from(owner.key, listed_collection(serving.collection))
            and _is_inward(serving)
        ]

    def own_key(self, owner: Object, step: Segment) -> Keys | None:
        """What names an object in its own collection, unless two keys could."""
        exact = named(owner, "".join(words(step.parameter.name)))
        if exact and not step.attribute:
            return (exact.key,)
        attribute = self._attribute(owner, step)
        if attribute == "id" and named(owner, "id") and self._resources.has_two_ids(step.collection):
            return None
        options = (exact, _spelled(owner, attribute), qualified(owner, step.entity, attribute))
        keys = {(prop.key,) for prop in options if prop} or self._in_metadata(owner, attribute)
        return keys.pop() if attribute and len(keys) == 1 else None

    def _attribute(self, owner: Object, step: Segment) -> str:
        """The key that a parameter takes: by its name, its description, or the collection's other routes."""
        others = self._resources.keys[step.collection] - {""}
        attribute = step.attribute or step.described or (min(others) if len(others) == 1 else "")
        if attribute == "id" and _has_number(owner) and "number" in (step.described, *others):
            return "id" if step.described == "id" else ""
        if not attribute and id_types(step.parameter.shape) == {"integer"}:
            return "" if _has_number(owner) else "id"
        if not attribute and step.collection[-1:] == ("{}",):
            attribute = "name"  # the `repo` of `{owner}/{repo}`
        if attribute == "name" and not step.attribute:
            return "username" if _spelled(owner, "username") else "" if _has_display_name(owner) else "name"
        return attribute

    def _own_inputs(
        self, owner: Object, group: Sequence[Segment], ways: Sequence[Serving]
    ) -> list[LinkInput] | None:
        """The `owner` and the `repo` of a repository. The last part must be in the object."""
        *leading, last = (self._input(owner, step, self.own_key(owner, step)) for step in group)
        rest = zip(leading, group, strict=False)
        return _all((*(own or self._handle(owner, s) or self._inherit(s, ways) for own, s in rest), last))

    def _handle(self, owner: Object, step: Segment) -> LinkInput | None:
        """`owner.login` for `{owner}`."""
        prop = named(owner, "".join(words(step.parameter.name)))
        if prop and isinstance(prop.shape, Ref) and _is_always_there(owner, prop):
            handle = _spelled(self._resources.objects[prop.shape.key], "username")
            return self._input(owner, step, (prop.key, handle.key) if handle else None)
        return None

    def _has_own_user(self, owner: Object, step: Segment) -> bool:
        """A comment beneath a user's post names who wrote it, and not whose post it is."""
        if step.entity not in _PEOPLE:
            return False
        start = len(step.collection)
        places = (serving.collection for serving in self._resources.served[owner.key])
        depths = (place[start:].count("{}") for place in places if place[:start] == step.collection)
        return min(depths, default=0) > 1

    def _carried(self, owner: Object, group: Sequence[Segment]) -> list[LinkInput] | None:
        """From `project_id`, `metadata.namespace` or `repository {owner, name}`."""
        if direct := _all(self._scope_key(owner, step) for step in group):
            return direct
        prop = next((prop for prop in owner.readable if noun(words(prop.key)) == group[-1].entity), None)
        if not prop or not isinstance(prop.shape, Ref) or not _is_always_there(owner, prop):
            return None
        inner = self._own_inputs(self._resources.objects[prop.shape.key], group, ())
        return inner and [LinkInput(filled.slot, (prop.key, *(filled.source or ()))) for filled in inner]

    def _scope_key(self, owner: Object, step: Segment) -> LinkInput | None:
        name = "".join(words(step.parameter.name))
        exact = None if name in _ATTRIBUTES else named(owner, name)
        prop = exact or qualified(owner, step.entity, step.attribute or step.described)
        keys = {(prop.key,)} if prop else set() if name in _ATTRIBUTES else self._in_metadata(owner, name)
        return self._input(owner, step, keys.pop()) if keys else None

    def _in_metadata(self, owner: Object, name: str) -> set[Keys]:
        """Kubernetes and its followers keep an object's name and namespace there, and give it no `id`."""
        prop = None if named(owner, "id") else named(owner, "metadata")
        inner = (
            named(self._resources.objects[key], name) for key in objects_in(prop.shape if prop else None)
        )
        return {(prop.key, found.key) for found in inner if found and prop}

    def _input(self, owner: Object, step: Segment, source: Keys | None) -> LinkInput | None:
        if source is None:
            return None
        shape = shape_at(Ref(key=owner.key), source, self._resources.objects)
        # A number is the same number where a route takes it as text. An id of another type is another id.
        is_number = id_types(shape) == {"integer"} and (step.attribute == "number" or step.choice)
        return (
            LinkInput(step.parameter.slot, source) if is_number or fits(shape, step.parameter.shape) else None
        )

    def _inherit(self, step: Segment, ways: Sequence[Serving]) -> LinkInput | None:
        inherited = {
            (way.operation, way.at): given.parameter.slot
            for way in ways
            if way.operation.callable and not self._may_move(way, step)
            for given in self._resources.steps[way.operation] or ()
            if given.collection == step.collection and _take_one_key(given, step)
        }
        return LinkInput(step.parameter.slot, None, inherited=inherited) if inherited else None

    def _with_fallback(
        self, owner: Object, carried: list[LinkInput], found: Sequence[Segment], ways: Sequence[Serving]
    ) -> list[LinkInput]:
        """A service may leave an optional `bucket_id` out of the rows of `/buckets/{id}/history`."""
        steps = {step.parameter.slot: step for step in found}
        sources = [filled.source or () for filled in carried]
        if all(_is_required(owner, source, self._resources.objects) for source in sources):
            return carried
        if _mentions(owner, [steps[filled.slot] for filled in carried]) <= {source[0] for source in sources}:
            scopes = {step.collection for step in found}
            ways = [*ways, *(way for way in self._resources.served[owner.key] if self._lies_in(way, scopes))]
        inherited = (self._inherit(steps[filled.slot], ways) for filled in carried)
        return [
            replace(own, inherited=of_call.inherited) if of_call else own
            for own, of_call in zip(carried, inherited, strict=True)
        ]

    def _lies_in(self, way: Serving, scopes: set[Segments]) -> bool:
        """Its path picks from these collections only, and is not about things in other scopes."""
        picked = {step.collection for step in self._resources.steps[way.operation] or ()}
        return picked - {way.collection} <= scopes and _is_inward(way)

    def _may_move(self, way: Serving, step: Segment) -> bool:
        """A body that names the scope may put the object in another one."""
        body = way.operation.body.shape if way.operation.body else None
        return any(_mentions(self._resources.objects[key], [step]) for key in objects_in(body))


def distinct(inputs: list[LinkInput]) -> list[LinkInput] | None:
    """None if one value would fill two places."""
    sources = [filled.source for filled in inputs if filled.source]
    return inputs if len(set(sources)) == len(sources) else None


def _all(inputs: Iterable[LinkInput | None]) -> list[LinkInput] | None:
    found = list(inputs)
    return None if None in found else list(filter(None, found))


def _by_entity(found: Sequence[Segment]) -> Iterator[list[Segment]]:
    """`{owner}/{repo}` is one key in two parts."""
    return (list(group) for _, group in groupby(found, lambda step: without_key(step.collection)))


def _spelled(owner: Object, attribute: str) -> Property | None:
    return next(filter(None, (named(owner, name) for name in _SPELLINGS.get(attribute, (attribute,)))), None)


def _has_display_name(owner: Object) -> bool:
    name = named(owner, "name")
    return bool(named(owner, "slug") or (name and "display" in words(name.description or "")))


def _has_number(owner: Object) -> bool:
    """It has an integer that may pick it in place of its id."""
    props = (named(owner, name) for name in ("number", "index", "iid"))
    return any(prop and id_types(prop.shape) == {"integer"} for prop in props)


def _is_always_there(owner: Object, prop: Property) -> bool:
    """Where a model requires nothing at all, its document does not say what is optional."""
    return not prop.shape.nullable and (prop.required or not any(item.required for item in owner.properties))


def _is_inward(way: Serving) -> bool:
    return _OUTWARD.isdisjoint(map(stem, last_name(way.path)))


def _is_required(owner: Object, keys: Keys, objects: Objects) -> bool:
    prop = next((prop for prop in owner.readable if prop.key == keys[0]), None)
    if not prop or not prop.required or prop.shape.nullable:
        return False
    return len(keys) == 1 or all(
        _is_required(objects[key], keys[1:], objects) for key in objects_in(prop.shape)
    )


def _take_one_key(one: Segment, other: Segment) -> bool:
    """`/projects/{id}/runs` cannot give its argument to `/projects/{slug}/jobs`."""
    if one.choice not in ("", other.choice):  # `{id_or_slug}` may have been given the slug.
        return False
    return one.attribute == other.attribute and (
        one.parameter.name == other.parameter.name or fits(one.parameter.shape, other.parameter.shape)
    )


def _mentions(owner: Object, found: Sequence[Segment]) -> set[str]:
    """Its keys such as `repo` or `source_project_id`, by which it may speak of another scope."""
    scopes = {step.entity for step in found} | {noun(words(step.parameter.name)) for step in found}
    scopes -= _ATTRIBUTES
    return {prop.key for prop in owner.properties if not scopes.isdisjoint(_nouns_of(prop.key))}


@lru_cache(maxsize=4096)
def _nouns_of(key: str) -> tuple[str, ...]:
    return (*nouns_within(words(key)), *nouns_within(words(key)[:-1]))
