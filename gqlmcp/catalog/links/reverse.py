"""Links from a thing to what lies under it: `GET /customers/{id}/orders` gives `Customer.orders`."""

from collections.abc import Iterator

from gqlmcp.catalog.links.nouns import is_plural, words
from gqlmcp.catalog.links.resources import Resources, can_link_to, own_key, segments, steps
from gqlmcp.catalog.links.values import fits, from_property, objects_in, page_items
from gqlmcp.catalog.model import Link, Operation
from gqlmcp.catalog.names import mend
from gqlmcp.catalog.shapes import ListOf


def reverse_links(resources: Resources) -> Iterator[tuple[Link, bool]]:
    """Each link, and whether it is certain."""
    for operation in filter(can_link_to, resources.gets):
        path, found = segments(operation.path), steps(operation)
        if not found or len(found[-1].collection) != len(path) - 2 or not words(path[-1]):
            continue
        *outer, last = found
        listed = _is_collection(operation, words(path[-1])[-1], resources)
        if not listed and not any(objects_in(operation.result.shape)):
            continue
        for key in resources.members.get(last.collection, {}).keys() & resources.homes.keys():
            owner = resources.objects[key]
            own, scope = own_key(owner, last), resources.scope(owner, outer)
            if own and scope is not None and fits(own.shape, last.parameter.shape):
                inputs = (*scope, from_property(last.parameter.slot, own))
                if len({filled.source for filled in inputs}) == len(inputs):
                    link = Link(key, mend(path[-1]), operation, inputs, "inferred")
                    yield link, listed and resources.only_from(key, last.collection)


def _is_collection(operation: Operation, last_word: str, resources: Resources) -> bool:
    """Not an action, a download or a stream, which nobody expects a selection to set off for every row."""
    result = operation.result
    if result.kind not in ("json", "any"):
        return False
    if isinstance(result.shape, ListOf):
        return True
    untyped = not any(objects_in(result.shape))
    return is_plural(last_word) and (untyped or page_items(result.shape, resources.objects) is not None)
