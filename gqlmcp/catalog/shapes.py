"""The shapes of values on the wire: JSON Schema reduced to what a bridge needs.

Objects may refer to each other in cycles, so a shape names an object by its key in `Catalog.objects`.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Any, Literal


class Absent(Enum):
    ABSENT = "absent"


ABSENT = Absent.ABSENT
"""No default. `None` is a default of null."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Shape:
    nullable: bool = False
    constraints: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """JSON Schema 2020-12 keywords that only narrow the value: `minimum`, `pattern`, `maxItems`..."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Scalar(Shape):
    kind: Literal["string", "integer", "number", "boolean"]
    format: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Choice(Shape):
    """One of a fixed list of values."""

    values: tuple[Any, ...]
    name: str | None = None
    description: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ListOf(Shape):
    item: Shape


@dataclass(frozen=True, slots=True, kw_only=True)
class MapOf(Shape):
    """An object whose keys are data."""

    value: Shape


@dataclass(frozen=True, slots=True, kw_only=True)
class Ref(Shape):
    """An object with known properties."""

    key: str


@dataclass(frozen=True, slots=True, kw_only=True)
class OneOf(Shape):
    members: tuple[Shape, ...]
    name: str | None = None
    discriminator: str | None = None
    tags: tuple[tuple[Any, str], ...] = ()
    """Each value of the discriminator, with the key of the object it names."""
    fallback: str | None = None
    """The key of the object for a value whose discriminator is missing or names no other."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Upload(Shape):
    """A file in a request. Its argument is `{filename, content_type, text | base64}`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Anything(Shape):
    """Any JSON value."""

    problem: str | None = None
    """Why the document's schema could not be read, when that is the reason."""


@dataclass(frozen=True, slots=True)
class Property:
    key: str
    """The name on the wire."""
    shape: Shape
    required: bool = False
    description: str | None = None
    deprecated: bool = False
    default: Any = ABSENT
    read_only: bool = False
    write_only: bool = False
    declared_by: tuple[str, ...] = field(default=(), compare=False)
    """The names of the types that declare it: its own object, or those which that extends or combines."""


@dataclass(frozen=True)
class Object:
    key: str
    name: str
    """The name of its GraphQL output type."""
    properties: tuple[Property, ...]
    description: str | None = None
    open: bool = False
    """The author declared that it holds further keys."""
    input_name: str = ""
    """The name of its GraphQL input type."""

    @cached_property
    def readable(self) -> tuple[Property, ...]:
        return tuple(item for item in self.properties if not item.write_only)

    @property
    def writable(self) -> tuple[Property, ...]:
        return tuple(item for item in self.properties if not item.read_only)


Objects = Mapping[str, Object]
"""By their keys."""


def alternatives(shape: Shape) -> tuple[Shape, ...]:
    """The members of a union, or the shape itself."""
    return shape.members if isinstance(shape, OneOf) else (shape,)


def is_string(shape: Shape | None) -> bool:
    return isinstance(shape, Scalar) and shape.kind == "string"


def allows_null(shape: Shape) -> bool:
    return shape.nullable or isinstance(shape, Anything)


def parts(shape: Shape) -> Iterator[Shape]:
    """The shape and those inside it, stopping at objects."""
    pending, seen = [shape], {id(shape)}
    while pending:
        yield (shape := pending.pop())
        if isinstance(shape, OneOf):
            inner = shape.members
        else:
            inner = (shape.item,) if isinstance(shape, ListOf) else ()
            inner = (shape.value,) if isinstance(shape, MapOf) else inner
        pending += [item for item in inner if id(item) not in seen]
        seen.update(map(id, inner))


def reachable(
    shapes: Iterable[Shape], objects: Mapping[str, Object], seen: set[str] | None = None
) -> set[str]:
    """The keys of the objects that values of these shapes can hold, at any depth.

    The walk does not enter the keys in `seen`, and adds those that it finds.
    """
    seen = set() if seen is None else seen
    keys: set[str] = set()
    pending = list(shapes)
    while pending:
        shape = pending.pop()
        for part in () if isinstance(shape, Scalar) else parts(shape):
            if isinstance(part, Ref) and part.key not in seen:
                seen.add(part.key)
                keys.add(part.key)
                pending += [item.shape for item in objects[part.key].properties]
    return keys
