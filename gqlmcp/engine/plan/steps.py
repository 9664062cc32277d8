"""A plan and its steps. Each step holds its own facts. A plan is shared by requests, so none changes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from graphql import DirectiveNode, FieldNode, GraphQLField, GraphQLNamedType

from gqlmcp.schema.bindings import Route
from gqlmcp.schema.scalars import JSON

Path = tuple[str | int, ...]


class Needs:
    """What a plan reads of a value: all of it, or some of its keys. Lists are passed over."""

    __slots__ = ("keys", "unchecked", "whole")

    def __init__(self) -> None:
        self.keys: dict[str, Needs] = {}
        self.whole: GraphQLNamedType | None = None
        """The type as which all of the value is read."""
        self.unchecked = False
        """It is inside JSON, so the data may not have it at all."""

    def of(self, key: str) -> "Needs":
        return self.keys.get(key) or self.keys.setdefault(key, Needs())

    def all_as(self, type_: GraphQLNamedType) -> None:
        self.whole = type_ if self.whole in (None, type_) else JSON


@dataclass(slots=True, eq=False)
class Form:
    """What a value must be, and how it is written in the response."""

    name: str
    kinds: frozenset[type]
    """The Python types that it may have, with `NoneType` unless the document promises a value."""


@dataclass(slots=True, eq=False)
class LeafForm(Form):
    pass


@dataclass(slots=True, eq=False)
class ListForm(Form):
    item: Form


@dataclass(slots=True, eq=False)
class ObjectForm(Form):
    fields: "list[FieldStep]"
    blank: dict[str, Any]
    """The response keys in order, with each `__typename` filled in."""


@dataclass(slots=True, eq=False)
class UnionForm(Form):
    pick: Callable[[Mapping[str, Any]], str | None]
    members: dict[str | None, ObjectForm]


@dataclass(slots=True, eq=False)
class PickForm(Form):
    """Some keys of untyped JSON, at any depth of lists. A key that an object lacks is left out."""

    fields: "list[FieldStep]"


@dataclass(slots=True, eq=False)
class LinkForm(Form):
    """The value is the key of a link's call, and stands for that call's answer."""

    fetch: "Fetch"


@dataclass(slots=True, eq=False)
class FieldStep:
    """Gives each object of a level one value: selected by the document, or on a directive's path."""

    name: str
    """The response key."""
    node: FieldNode
    type: GraphQLNamedType
    path: Path
    """Its response keys from the root, with no list indexes."""
    needs: Needs
    key: str | None = None
    """The wire key that it reads. With neither this nor `link`, the value is the object itself."""
    link: "Fetch | None" = None
    form: Form | None = None
    """None for a step that is only on a path."""
    shaping: "Shaping | None" = None
    recursive: bool = False
    unchecked: str | None = None
    """For a key inside JSON, which no schema vouches for: the path to name if the data lacks it."""


@dataclass(slots=True, eq=False)
class Fetch:
    """Calls a route: a route's field once, and a link once for each distinct key."""

    route: Route
    definition: GraphQLField
    answer: FieldStep
    decoder: Any = None
    """Kept here by `run.transcode`, which makes it once the step has been given enough bytes."""


@dataclass(slots=True, eq=False)
class FieldPath:
    """A directive's way from a row to a value."""

    text: str
    steps: list[FieldStep]
    leaf: GraphQLNamedType
    may_be_list: bool


@dataclass(slots=True, eq=False)
class Shaping:
    """A list's directives. Their paths are planned; their operands are each request's own."""

    filters: list[tuple[FieldPath, DirectiveNode]] = field(default_factory=list)
    sorts: list[tuple[FieldPath, DirectiveNode]] = field(default_factory=list)
    slice: DirectiveNode | None = None

    @property
    def only_slices(self) -> bool:
        return not (self.filters or self.sorts)


@dataclass(slots=True, eq=False)
class Plan:
    writes: bool
    blank: dict[str, Any] = field(default_factory=dict)
    """The data with null for each route. A route's failure never leaves its field, so the rest is fixed."""
    routes: list[Fetch] = field(default_factory=list)
    """In the order written."""
    introspection: list[FieldNode] = field(default_factory=list)
    shaped: list[FieldStep] = field(default_factory=list)
    has_links: bool = False


def item_form(form: Form | None) -> Form | None:
    """The form inside all of its lists."""
    while isinstance(form, ListForm):
        form = form.item
    return form
