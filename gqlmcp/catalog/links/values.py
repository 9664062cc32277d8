"""Questions about shapes that every kind of link asks."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from gqlmcp.catalog.links.nouns import noun, words
from gqlmcp.catalog.names import key_names
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.catalog.shapes import Anything, ListOf, Object, Objects, OneOf, Property, Ref, Scalar, Shape

ID_TYPES = ("integer", "string", "uuid")
_PARTS = frozenset(
    "context meta metadata identity identifiers ids attributes properties fields body data info spec".split()  # noqa: SIM905
)


def id_types(shape: Shape) -> set[str]:
    """The types of id that a shape holds. A UUID and a plain string are two types."""
    if isinstance(shape, OneOf):
        return {kind for member in shape.members for kind in id_types(member)}
    if not isinstance(shape, Scalar) or shape.kind not in ("string", "integer"):
        return set()
    return {"uuid" if (shape.format or "").startswith("uuid") else shape.kind}


def fits(value: Shape, place: Shape) -> bool:
    """A UUID fits where any string does."""
    kinds, taken = id_types(value), id_types(place)
    return bool(kinds) and kinds <= (taken | {"uuid"} if "string" in taken else taken)


def objects_in(shape: Shape | None) -> Iterator[str]:
    """The keys of the objects that a field of this shape lets a query select from."""
    if isinstance(shape, Ref):
        yield shape.key
    elif isinstance(shape, ListOf):
        yield from objects_in(shape.item)
    elif isinstance(shape, OneOf):
        for member in shape.members:
            yield from objects_in(member)


def field_names(owner: Object) -> set[str]:
    return set(key_names([prop.key for prop in owner.properties]).values())


@lru_cache(maxsize=8192)
def _joined(key: str) -> str:
    return "".join(words(key))


def key_words(owner: Object) -> set[str]:
    """Its keys, each with its words run together."""
    return {_joined(prop.key) for prop in owner.readable}


def named(owner: Object, name: str) -> Property | None:
    """The property whose words, run together, are `name`."""
    for prop in owner.readable:
        if _joined(prop.key) == name:
            return prop
    return None


def qualified(owner: Object, entity: str, attribute: str) -> Property | None:
    """The property such as `project_id` or `projectSlug`."""
    for prop in owner.readable if entity else ():
        parts = words(prop.key)
        if parts[-1:] == (attribute,) and noun(parts[:-1]) == entity:
            return prop
    return None


def own_ids(owner: Object, entity: str) -> list[Property]:
    """A customer's `id` and `customer_id`, where it has them."""
    return [prop for prop in (named(owner, "id"), qualified(owner, entity, "id")) if prop]


def has_two_ids(owner: Object, entity: str, objects: Objects) -> bool:
    """A span has an `id`, and a `span_id` beside it or in a part such as its `context`."""
    holders = chain((owner,), _own_parts(owner, objects))
    return bool(named(owner, "id")) and any(qualified(holder, entity, "id") for holder in holders)


def _own_parts(owner: Object, objects: Objects) -> Iterator[Object]:
    """The inner objects that describe their owner. In others, as in a user's `profile`, an id points back."""
    for prop in owner.readable:
        if isinstance(prop.shape, Ref) and not named(part := objects[prop.shape.key], "id"):
            has_only_ids = all(words(inner.key)[-1:] == ("id",) for inner in part.readable)
            if has_only_ids or not _PARTS.isdisjoint(words(prop.key)):
                yield part


def child(shape: Shape, key: str, objects: Objects) -> Shape | None:
    if not isinstance(shape, Ref):
        return None
    return next((prop.shape for prop in objects[shape.key].properties if prop.key == key), None)


def shape_at(shape: Shape, keys: Keys, objects: Objects) -> Shape:
    for key in keys:
        shape = child(shape, key, objects) or Anything()
    return shape


def unwrapped(shape: Shape | None, objects: Objects) -> tuple[Keys, Shape | None]:
    """The object inside an envelope such as `{"data": {...}}`, with its key; anything else as it is."""
    if isinstance(shape, Ref) and not named(objects[shape.key], "id"):
        for key in ("data", "result"):
            if isinstance(inner := child(shape, key, objects), Ref):
                return (key,), inner
    return (), shape
