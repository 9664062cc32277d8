"""Reads that take a list of ids, so that a link needs one call for many objects."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from urllib.parse import quote

from gqlmcp.catalog.links.fetchers import Fetcher
from gqlmcp.catalog.links.nouns import noun, words
from gqlmcp.catalog.links.places import ArgumentPlace, Listing, listing_of
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.segments import Segments, last_name
from gqlmcp.catalog.links.values import id_types, own_ids, shape_at
from gqlmcp.catalog.links.wiring import WiringError
from gqlmcp.catalog.model import Batch, Link, LinkInput, Operation, Parameter
from gqlmcp.catalog.paging.model import Control
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.catalog.shapes import Objects, Ref, Shape

_MOST_IDS = 100
_IDS_IN_A_PAGE_OF_ANY_SIZE = 50
_IDS_IN_A_FIXED_PAGE = 10
_QUERY_BYTES = 1_800
_INTEGER_BYTES, _TEXT_BYTES = 10, 40
# A parameter with one of these words changes what a row holds.
_CONTENT = frozenset({"include", "expand", "embed", "fields", "select", "view", "hydrate", "with", "brief"})
# Beneath a collection, a segment of these words alone reads some of its members: `/customers/by-ids`.
_LOOKUP = frozenset({"by", "id", "ids", "get", "many", "multi", "multiple", "batch", "bulk"})
_STATED_LIMIT = re.compile(r"(?i)\b(?:max(?:imum)?|up to|at most)\D{0,12}(\d{1,4})\b")


class BatchFinder:
    def __init__(
        self, resources: Resources, fetchers: Iterable[Fetcher], listings: Iterable[Listing]
    ) -> None:
        self._objects = resources.objects
        self._fetchers = {fetcher.operation: fetcher for fetcher in fetchers if fetcher.usable}
        self._listings: dict[Segments, list[Listing]] = defaultdict(list)
        for listing in listings:
            is_lookup = _LOOKUP.issuperset(last_name(listing.collection[-1:]) or ("",))
            self._listings[listing.collection[: -1 if is_lookup else None]].append(listing)

    def added_to(self, link: Link) -> Link:
        """The link with a batch, if its collection's list takes ids and answers with the same model."""
        fetcher, answer = self._fetchers.get(link.operation), link.operation.result.shape
        if link.batch or not fetcher or not isinstance(answer, Ref):
            return link
        ids = own_ids(self._objects[answer.key], noun(fetcher.entity))
        replaces = next((item for item in link.inputs if item.slot == fetcher.parameter.slot), None)
        if len(ids) != 1 or not replaces:
            return link
        for listing in self._listings[fetcher.collection]:
            if (
                _has_same_rows(listing, link)
                and _takes_other_inputs(listing.operation, link, replaces)
                and _shows_as_much(listing, link.operation)
                and _fixed_in(listing.operation) == _fixed_in(link.operation)
                and (place := next(_places_for_ids(listing, noun(fetcher.entity), ids[0].shape), None))
            ):
                return replace(link, batch=_batch_of(listing, replaces, place, (ids[0].key,)))
        return link


def named_batch(link: Link, operation: Operation, named: LinkInput, key: Keys, objects: Objects) -> Batch:
    """The batch that a setting describes. Its ids are those of the link's last argument."""
    listing = listing_of(operation, objects)
    if listing is None or not _has_same_rows(listing, link):
        raise WiringError(
            f"{operation.label} does not list the type that {link.operation.label} answers with."
        )
    replaces = link.each or [item for item in link.inputs if item.source][-1]
    if not _takes_other_inputs(operation, link, replaces):
        raise WiringError(f"{operation.label} must take the link's other arguments, and require no more.")
    place = next((place for place in listing.places if place.input == named), None)
    if place is None or not (place.list_shape or id_types(place.declared.shape) == {"string"}):
        raise WiringError("The batch's argument must be a list, or a string for ids between commas.")
    if not id_types(shape_at(listing.rows.shape.item, key, objects)):
        raise WiringError(
            f"The rows of {operation.label} have no id at {'.'.join(key)!r}. Set the batch's key."
        )
    return _batch_of(listing, replaces, place, key)


def _has_same_rows(listing: Listing, link: Link) -> bool:
    row, answer = listing.rows.shape.item, link.operation.result.shape
    return isinstance(row, Ref) and isinstance(answer, Ref) and row.key == answer.key


def _takes_other_inputs(operation: Operation, link: Link, replaces: LinkInput) -> bool:
    others = {item.slot for item in link.inputs if item is not replaces}
    needed = {item.slot for item in operation.parameters if item.required and item.location != "query"}
    return needed <= others <= {item.slot for item in operation.parameters}


def _batch_of(listing: Listing, replaces: LinkInput, place: ArgumentPlace, key: Keys) -> Batch:
    """With as many ids as the place, a page and a URL surely hold."""
    declared = place.declared
    stated = [int(number) for number in _STATED_LIMIT.findall(declared.description or "")]
    most = (place.list_shape or declared.shape).constraints.get("maxItems", _MOST_IDS)
    page, control = _page(listing.operation)
    size = max(1, min(_MOST_IDS, most, *stated, page, _MOST_IDS if place.inside else _ids_in_a_url(place)))
    constants = (
        (LinkInput(control.slot, None, max(size, control.minimum or 0), control.inside),) if control else ()
    )
    separator = None if place.list_shape else ","
    return Batch(listing.operation, replaces, place.input, listing.rows.at, key, size, constants, separator)


def _places_for_ids(listing: Listing, entity: str, held: Shape) -> Iterator[ArgumentPlace]:
    for place in listing.places:
        is_for_ids = noun(place.name) in ("id", "pk", f"{entity}id") and place.takes(held)
        if is_for_ids and (place.list_shape or _takes_commas(place)) and not listing.needs_more_than(place):
            yield place


def _takes_commas(place: ArgumentPlace) -> bool:
    """Text that is named `ids` or `id__in`, or says so. A wrong guess costs one call."""
    is_many = words("".join(place.inside[-1:]) or place.slot[1])[-1] in ("ids", "in")
    is_text = id_types(place.item) == {"string"}
    return (is_many and is_text) or "comma" in words(place.declared.description or "")


def _shows_as_much(listing: Listing, single: Operation) -> bool:
    """A list that leaves parts out unless asked would give other answers than the item route."""
    ours, theirs = (
        {item.name: item.default for item in operation.parameters if _CONTENT.intersection(words(item.name))}
        for operation in (listing.operation, single)
    )
    in_body = (p for p in listing.places if len(p.inside) == 1 and _CONTENT.intersection(p.name))
    ours |= {place.inside[0]: place.declared.default for place in in_body}
    return ours.items() <= theirs.items() and listing.operation.result.sparse == single.result.sparse


def _fixed_in(operation: Operation) -> dict[object, object]:
    """What the operator sends, such as a tenant, may choose another record for the same id."""
    return {one.parameter.slot if one.parameter else one.keys: one.value for one in operation.fixed}


def _page(operation: Operation) -> tuple[int, Control | None]:
    """How many rows one call gives, and the place to ask for them if that takes asking."""
    paging = operation.paging
    if paging is None or paging.convention is None:
        return _MOST_IDS, None
    size = paging.styles[0].size if paging.styles else paging.size
    if size is None or size.only_listed or not size.sure:
        return (size and size.default) or _IDS_IN_A_FIXED_PAGE, None
    if size.default and not size.maximum:
        return size.default, None
    return size.maximum or _IDS_IN_A_PAGE_OF_ANY_SIZE, size


def _ids_in_a_url(place: ArgumentPlace) -> int:
    name, declared = place.slot[1], place.declared
    repeats_name = place.list_shape and isinstance(declared, Parameter) and declared.explode
    between = len(f"&{quote(name)}=" if repeats_name else quote(","))
    return _QUERY_BYTES // (
        between + (_INTEGER_BYTES if id_types(place.item) == {"integer"} else _TEXT_BYTES)
    )
