"""The properties that hold the id of another thing, as far as their names and types tell."""

from collections.abc import Iterator
from dataclasses import dataclass

from gqlmcp.catalog.links.fetchers import Fetcher
from gqlmcp.catalog.links.nouns import is_plural, model_nouns, noun, plural, stem, without_last_word, words
from gqlmcp.catalog.links.resources import Resources
from gqlmcp.catalog.links.segments import Segments, shared
from gqlmcp.catalog.links.values import id_types, named, qualified
from gqlmcp.catalog.names import mend
from gqlmcp.catalog.shapes import ABSENT, ListOf, Object, Property, Ref, Scalar, Shape

_KINDS = (
    "type",
    "kind",
    "source",
    "provider",
    "integration",
    "system",
    "platform",
    "model",
    "class",
    "table",
)
# An id with one of these nouns is often that of any kind of thing.
_PLACEHOLDERS = frozenset(map(stem, "object entity resource record item target subject content".split()))  # noqa: SIM905
_TRACING = frozenset({"request", "correlation"})
_LOGS = frozenset({"audit", "log", "event", "activity", "history"})
_TELEMETRY = _LOGS | frozenset(
    "trace span error problem exception meta metadata context usage envelope result".split()  # noqa: SIM905
)
# An integer with one of these names is as often a count or a position as an id.
_QUANTITIES = frozenset(
    map(
        stem,
        """page version revision level priority rank rating score status state stage step position order
        year month week day season episode chapter round floor port vlan size weight""".split(),  # noqa: SIM905
    )
)
_OTHER_KEYS = ("number", "no", "code", "index")


@dataclass(frozen=True, slots=True)
class Reference:
    """`customer_id`, `product_ids`, or a bare `customer: 5` as Django REST framework writes it."""

    owner: Object
    home: Segments
    prop: Property
    entity: tuple[str, ...]
    shape: Shape
    many: bool
    bare: bool

    @property
    def field(self) -> str:
        if self.bare:
            return f"{mend(self.prop.key)}_link"
        name = mend(without_last_word(self.prop.key))
        return plural(name) if self.many else name

    @property
    def is_polymorphic(self) -> bool:
        """A sibling says what the id is of, as `post_type` does beside `post_id`.

        For a noun such as `object`, a bare `type` or `content_type` will do, and so will being in a log.
        """
        entity = noun(self.entity)
        if entity not in _PLACEHOLDERS:
            return any(qualified(self.owner, entity, word) for word in _KINDS)
        siblings = (prop.key for prop in self.owner.readable if prop is not self.prop)
        return any(map(_tells_a_kind, siblings)) or not _LOGS.isdisjoint(map(stem, words(self.owner.name)))

    @property
    def is_tracing(self) -> bool:
        """The `request_id` of a log entry, an error or an envelope names an HTTP request."""
        if noun(self.entity) not in _TRACING:
            return False
        context = words(" ".join((self.owner.name, self.prop.description or "")))
        is_envelope = not named(self.owner, "id") and named(self.owner, "data") is not None
        return is_envelope or not _TELEMETRY.isdisjoint(map(stem, context))

    def distance(self, prefix: Segments) -> tuple[int, int]:
        """How far a path is from the routes that serve the owner."""
        common = len(shared(prefix, self.home))
        return -common, len(prefix) - common

    def is_corroborated(self, fetcher: Fetcher, resources: Resources) -> bool:
        """Something besides its name shows that a bare value is the entity's id."""
        if id_types(self.shape) == {"uuid"} or {"id", "ids", "pk"} & set(words(self.prop.description or "")):
            return True
        models = [resources.objects[key] for key in fetcher.models]
        if stem(self.entity[-1]) in _QUANTITIES or any(named(m, key) for m in models for key in _OTHER_KEYS):
            return False
        lists = (serving.operation for serving in resources.served[self.owner.key] if serving.listed)
        is_filter = any(item.slot == ("query", self.prop.key) for op in lists for item in op.parameters)
        # The names that drf-spectacular and drf-yasg give an item route.
        is_django = (fetcher.operation.operation_id or "").endswith(("_retrieve", "_read"))
        return is_filter or (is_django and named(self.owner, "id") is not None)


def find_references(resources: Resources) -> Iterator[Reference]:
    for key, home in resources.homes.items():
        owner = resources.objects[key]
        for prop in owner.readable:
            if not _may_hold_ids(prop):  # most keys, and cheaper to rule out so
                continue
            many = isinstance(prop.shape, ListOf)
            shape = prop.shape.item if isinstance(prop.shape, ListOf) else prop.shape
            if len(kinds := id_types(shape)) != 1 or not (parts := words(prop.key)):
                continue
            if len(parts) > 1 and parts[-1] == ("ids" if many else "id"):
                if many or not _is_own_id(owner, parts[:-1]):
                    yield Reference(owner, home, prop, parts[:-1], shape, many, bare=False)
            elif kinds != {"string"} and is_plural(parts[-1]) == many and _may_be_a_key(prop, shape):
                yield Reference(owner, home, prop, parts, shape, many, bare=True)


def _may_hold_ids(prop: Property) -> bool:
    shape = prop.shape
    if not isinstance(shape, Scalar):
        return not isinstance(shape, Ref)
    return shape.kind == "integer" or "id" in prop.key.lower() or "uuid" in (shape.format or "")


def _tells_a_kind(key: str) -> bool:
    """True of `kind`, `table_name`, `entity_type` and `content_type_id`, but not of `discount_type`."""
    rest = [word for word in words(key) if stem(word) not in _PLACEHOLDERS and word not in ("id", "name")]
    return len(rest) == 1 and rest[0] in _KINDS


def _is_own_id(owner: Object, entity: tuple[str, ...]) -> bool:
    """An `OrderDetail` that has an `id` is a line of the order, not a view of it."""
    return not named(owner, "id") and noun(entity) in model_nouns(owner.name)


def _may_be_a_key(prop: Property, shape: Shape) -> bool:
    """A foreign key has no bounds and no default, which an ordinary integer column does."""
    return not shape.constraints and prop.default in (ABSENT, None, [])
