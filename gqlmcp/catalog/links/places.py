"""The reads that list a collection, and the places in their requests that take ids."""

from collections.abc import Iterator
from dataclasses import dataclass

from gqlmcp.catalog.links.nouns import words
from gqlmcp.catalog.links.resources import Resources, can_link_to
from gqlmcp.catalog.links.segments import Segments, listed_collection, segments
from gqlmcp.catalog.links.values import fits, id_types
from gqlmcp.catalog.model import BODY, LinkInput, Operation, Parameter, Slot
from gqlmcp.catalog.paging.rows import Keys, Rows, rows_of
from gqlmcp.catalog.shapes import Anything, ListOf, Objects, Property, Ref, Shape, alternatives

_FILLERS = frozenset({"filter", "filters", "where", "by", "in", "any", "eq", "exact", "list"})
_DEPTH = 3


@dataclass(frozen=True, slots=True)
class ArgumentPlace:
    """A query parameter, or a key at some depth of a JSON body."""

    slot: Slot
    inside: Keys
    declared: Parameter | Property

    @property
    def name(self) -> tuple[str, ...]:
        """Its words without those that only say "filter": `id` for both `id__in` and `filter.id.any_`."""
        parts = (word for key in self.inside or self.slot[1:] for word in words(key))
        return tuple(word for word in parts if word not in _FILLERS)

    @property
    def list_shape(self) -> ListOf | None:
        options = alternatives(self.declared.shape)
        return next((option for option in options if isinstance(option, ListOf)), None)

    @property
    def item(self) -> Shape:
        """The shape of one value."""
        return self.list_shape.item if self.list_shape else self.declared.shape

    def takes(self, shape: Shape) -> bool:
        """Filters are often declared as text, whatever they match."""
        return isinstance(self.item, Anything) or "string" in id_types(self.item) or fits(shape, self.item)

    @property
    def input(self) -> LinkInput:
        return LinkInput(self.slot, None, inside=self.inside)


@dataclass(frozen=True, slots=True)
class Listing:
    operation: Operation
    collection: Segments
    rows: Rows
    places: tuple[ArgumentPlace, ...]

    def needs_more_than(self, place: ArgumentPlace) -> bool:
        """Something else is required, beside it or above it."""
        return any(
            other.declared.required
            and other.inside[:-1] == place.inside[: len(other.inside[:-1])]
            and (other.slot, other.inside) != (place.slot, place.inside[: len(other.inside)])
            for other in self.places
        )


def find_listings(resources: Resources) -> list[Listing]:
    others = (operation for operation in resources.steps if operation.method != "GET")
    reads = filter(can_link_to, (*resources.gets, *others))
    return [listing for operation in reads if (listing := listing_of(operation, resources.objects))]


def listing_of(operation: Operation, objects: Objects) -> Listing | None:
    rows = rows_of(operation.result.shape, objects) if operation.result.kind == "json" else None
    if rows is None:
        return None
    places = [ArgumentPlace(item.slot, (), item) for item in operation.parameters if item.location == "query"]
    if operation.body and operation.body.kind == "json":
        places += _inside(operation.body.shape, (), objects)
    return Listing(operation, listed_collection(segments(operation.path)), rows, tuple(places))


def _inside(shape: Shape, at: Keys, objects: Objects) -> Iterator[ArgumentPlace]:
    if isinstance(shape, Ref) and len(at) < _DEPTH:
        for prop in objects[shape.key].writable:
            yield ArgumentPlace(BODY, (*at, prop.key), prop)
            yield from _inside(prop.shape, (*at, prop.key), objects)
