"""Links by an object's own key: to what lies beneath it, and from a summary to its full record."""

from collections.abc import Iterable, Iterator

from gqlmcp.catalog.links.entities import Entities
from gqlmcp.catalog.links.fetchers import gives_one_value
from gqlmcp.catalog.links.foreign import Foreign
from gqlmcp.catalog.links.nouns import is_plural, stem, words
from gqlmcp.catalog.links.resources import Resources, can_link_to
from gqlmcp.catalog.links.scopes import Scopes
from gqlmcp.catalog.links.segments import Segments, segments
from gqlmcp.catalog.links.values import key_words, named, objects_in, unwrapped
from gqlmcp.catalog.model import Link, LinkInput, Operation
from gqlmcp.catalog.names import mend
from gqlmcp.catalog.paging.rows import rows_of
from gqlmcp.catalog.shapes import ListOf, Objects


class Reverse:
    def __init__(self, resources: Resources, entities: Entities, scopes: Scopes, foreign: Foreign) -> None:
        self._resources, self._entities, self._scopes = resources, entities, scopes
        self._reads = [
            (operation, found, segments(operation.path)[len(found[-1].collection) + 1 :])
            for operation in filter(can_link_to, resources.gets)
            if (found := resources.steps[operation]) and not foreign.is_described(found[-1].parameter)
        ]
        """The reads that take a key, each with its keys and the segments after the last."""
        self._addresses: dict[object, list[LinkInput] | None] = {}

    def beneath(self) -> Iterator[tuple[Link, bool]]:
        """`GET /customers/{id}/orders` gives `Customer.orders`, and `/orders/notes` there `orders_notes`.

        Each link comes with whether it is certain.
        """
        objects = self._resources.objects
        for operation, found, rest in self._reads:
            name, collection = "_".join(rest), found[-1].collection
            if len(rest) == 1 and words(name):
                listed = _is_collection(operation, words(name)[-1], objects)
                is_wanted = listed or any(objects_in(operation.result.shape))
            else:
                listed = is_wanted = len(rest) == 2 and _lists_its_noun(operation, rest[-1], objects)
            if is_wanted:
                for link in self._links(self._entities.types_of(collection), mend(name), operation):
                    is_member = self._entities.only_from(link.owner, collection)
                    if listed or (is_member and link.owner in self._resources.members[collection]):
                        yield link, listed and is_member

    def full_records(self) -> Iterator[tuple[Link, bool]]:
        """`GET /movies/{id}` gives `MovieSummary.full`, if it is typed and has more keys."""
        best: dict[str, Link] = {}
        for operation, found, rest in self._reads:
            summaries = () if rest else self._summaries(operation, found[-1].collection)
            for link in self._links(summaries, "full", operation):
                best[link.owner] = min(best.get(link.owner, link), link, key=_cost)
        return ((link, True) for link in best.values())

    def _summaries(self, operation: Operation, collection: Segments) -> Iterator[str]:
        objects, entities = self._resources.objects, self._entities
        models = set(objects_in(unwrapped(operation.result.shape, objects)[1]))
        if not gives_one_value(operation) or not models <= entities.records.get(collection, set()):
            return
        known = set().union(*(key_words(objects[key]) for key in models))
        wrapped = (
            prop.shape for key in models for prop in objects[key].readable if not named(objects[key], "id")
        )
        same = models.union(*map(objects_in, wrapped))
        for key in entities.types_of(collection):
            tells_more = key not in same and known - key_words(objects[key])
            rivals = (entities.is_rival(other, collection) for other in entities.other_homes(key, collection))
            if tells_more and entities.only_from(key, collection) and not any(rivals):
                yield key

    def _links(self, keys: Iterable[str], field: str, operation: Operation) -> Iterator[Link]:
        keys, found = list(keys), self._resources.steps[operation] or []
        if not keys:
            return
        # The routes beneath one collection mostly have the same parameters.
        alike = tuple((s.collection, s.parameter.name, s.described, repr(s.parameter.shape)) for s in found)
        for key in keys:
            if (key, alike) not in self._addresses:
                self._addresses[key, alike] = self._scopes.address(self._resources.objects[key], found)
            if inputs := self._addresses[key, alike]:
                yield Link(key, field, operation, tuple(inputs), "inferred")


def _cost(link: Link) -> tuple[bool, int, int]:
    """Of two routes to one record, the better is current and needs less."""
    return link.operation.deprecated, sum(item.source is None for item in link.inputs), len(link.inputs)


def _lists_its_noun(operation: Operation, segment: str, objects: Objects) -> bool:
    """`/repos/{id}/issues/comments` lists comments, where `/repos/{id}/issues/export` may do anything."""
    name = words(segment)
    if not name or not is_plural(name[-1]) or operation.result.kind != "json":
        return False
    rows = rows_of(operation.result.shape, objects)
    models = (objects[key].name for key in objects_in(rows.shape if rows else None))
    return any(stem(name[-1]) in map(stem, words(model)) for model in models)


def _is_collection(operation: Operation, last_word: str, objects: Objects) -> bool:
    """Not an action, a download or a stream, which nobody expects a selection to set off for every row."""
    result = operation.result
    if result.kind != "json" and not (result.kind == "any" and result.statuses):
        return False
    if isinstance(result.shape, ListOf):
        return True
    models = [objects[key] for key in objects_in(result.shape)]
    # The `credits` of a movie are a cast and a crew.
    holds_lists = any(isinstance(prop.shape, ListOf) for model in models for prop in model.readable)
    return is_plural(last_word) and (not models or holds_lists or rows_of(result.shape, objects) is not None)
