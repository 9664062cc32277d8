"""A plan and its steps. Each step holds its own facts. A plan is shared by requests, so none changes it.

Steps are of use only while their plan lives.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, cast

from graphql import (
    DirectiveNode,
    FieldNode,
    GraphQLEnumType,
    GraphQLField,
    GraphQLInputType,
    GraphQLNamedType,
    VariableNode,
)
from msgspec import Struct

from gqlmcp.catalog.model import Slot
from gqlmcp.schema.bindings import Route
from gqlmcp.schema.scalars import JSON

Path = tuple[str | int, ...]

_ANY = (str, int, float, Decimal, bool, list, dict)
_CHECKED = {
    "String": (str,),
    "ID": (str, int),
    "Float": (int, float),
    "Boolean": (bool,),
    "Int": (int,),
    "BigInt": (int,),
}


class Needs(Struct, eq=False):
    """What a plan reads of a value: all of it, or some of its keys. Lists are passed over."""

    keys: "dict[str, Needs]" = {}
    whole: GraphQLNamedType | None = None
    """The type as which all of the value is read."""
    unchecked: bool = False
    """It is inside JSON, so the data may not have it at all."""

    def of(self, key: str) -> "Needs":
        return self.keys.get(key) or self.keys.setdefault(key, Needs())

    def all_as(self, type_: GraphQLNamedType) -> None:
        self.whole = type_ if self.whole in (None, type_) else JSON


class Form(Struct, eq=False):
    """What a value must be, and how it is written in the response."""

    name: str
    kinds: frozenset[type]
    """The Python types that it may have, with `NoneType` unless the document promises a value."""


class LeafForm(Form):
    pass


class ListForm(Form):
    item: Form


class ObjectForm(Form):
    fields: "list[FieldStep]"
    blank: dict[str, Any]
    """The response keys in order, with each `__typename` filled in."""


class JsonForm(ObjectForm):
    """A selection on untyped JSON, at any depth of lists."""


class UnionForm(Form):
    pick: Callable[[Mapping[str, Any]], str | None]
    members: dict[str | None, ObjectForm]
    shared: ObjectForm
    """The fields that are selected on the union itself. They are in each member too."""


class PickForm(Form):
    """Some keys of untyped JSON, at any depth of lists. A key that an object lacks is left out."""

    fields: "list[FieldStep]"


class LinkForm(Form):
    """The value is the key of a link's call, and stands for that call's answer."""

    fetch: "Fetch"


class FieldStep(Struct, eq=False):
    """Gives each object of a level one value: selected by the document, or on a directive's path."""

    name: str
    """The response key."""
    node: FieldNode
    type: GraphQLNamedType
    is_list: bool | None
    """None for JSON that may be either."""
    path: Path
    """Its response keys from the root, with no list indexes."""
    needs: Needs
    fetch: "Fetch" = cast("Fetch", None)
    """The call whose answer holds its value. Set as soon as the step is made."""
    keys: tuple[str, ...] | None = ()
    """The wire keys from that answer down to its value. None inside a tree, where they vary."""
    in_list: bool = False
    """A list or a link lies above it, so it has many values."""

    key: str | None = None
    """The wire key that it reads. With no key, link or calculation, the value is the object itself."""
    is_plain: bool = False
    """It shows the scalars at that key, and has no directive."""
    link: "Fetch | None" = None
    calc: "Term | None" = None
    unchecked: str | None = None
    """For a key inside JSON, which no schema vouches for: the path to name if the data lacks it."""

    form: Form | None = None
    """None for a step that is only on a path."""
    asks: Form | None = None
    """For a link whose answers are written as they arrive: the form of its keys."""
    selected: "dict[str, FieldStep]" = {}
    """The steps inside it, by response key."""
    unselected: "dict[str, FieldStep] | None" = None
    """Those that only paths read, by name."""
    repeats: bool = False
    """Its form holds itself, as deep as the data goes."""
    used_by: "FieldStep | None" = None
    """The first field whose directive reads it."""
    picked: bool = False
    is_item: bool = False
    """It is `_each`."""
    is_exported: bool = False
    """Its value, or one inside it, is exported."""

    shaping: "Shaping | None" = None
    flatten: bool = False
    aggregate: "Aggregate | None" = None
    after_grouping: bool = False
    """Its calculation uses an aggregate."""
    holds_flatten: bool = False
    holds_aggregate: bool = False
    """Some step inside it has one, with no list known to be nearer."""

    @property
    def lifts(self) -> bool:
        """What it holds may belong to a list further up."""
        return self.flatten or not self.is_list


class Fetch(Struct, eq=False):
    """Calls a route: a route's field once, and a link once for each distinct key."""

    route: Route
    definition: GraphQLField
    answer: FieldStep
    decoder: Any = None
    """Kept here by `run.transcode`, which makes it once the step has been given enough bytes."""
    headers: dict[Slot, str] = {}
    """What `@raw(accept:)` adds to each call."""
    inherits: dict[Slot, Slot] = {}
    """For a link: its places that take an argument of the call which fetched the object."""
    heirs: set[tuple[str, ...]] = set()
    """The wire keys down to each kind of object in the answer whose links take this call's arguments."""

    lists: dict[tuple[str, ...], list[FieldStep]] = {}
    """By their wire keys: the steps that need more than one page, should they be the route's rows."""
    reads_all: bool = False
    """The route itself has `@all`."""

    exports: "list[Export]" = []
    uses: "list[Use]" = []
    each: "Each | None" = None
    gathers: bool = False
    """The answers of `@each` are the rows of one list, on which directives act."""


class Export(Struct, eq=False):
    name: str
    step: FieldStep
    levels: list[FieldStep]
    """From the route's answer down to the step."""
    is_list: bool | None
    """A list lies above it. None where only the data can tell."""


class Use(Struct, eq=False):
    """A place that takes an exported value, or an item of `@each`."""

    name: str
    node: VariableNode
    expected: GraphQLInputType
    holder: FieldNode | DirectiveNode
    step: FieldStep
    is_filter: bool = False
    """It chooses the rows of a bulk write."""


class Each(Struct, eq=False):
    name: str
    """The variable that holds the items."""
    node: DirectiveNode


@dataclass(slots=True, eq=False)
class Term:
    """A value that a directive works out for each row."""

    text: str
    owner: FieldStep
    """The field that has the directive."""
    leaf: GraphQLNamedType
    may_be_list: bool


@dataclass(slots=True, eq=False)
class FieldPath(Term):
    steps: list[FieldStep]
    one_row: bool = False
    """It goes through a list that aggregates reduce to one row."""


class Aggregate(Struct, eq=False):
    name: str
    input: FieldPath
    distinct: bool


class Filter(Struct, eq=False):
    term: Term
    node: DirectiveNode
    is_whole: bool
    """The term is an expression that must hold, and not a value for the directive's conditions."""
    after_grouping: bool


class Shaping(Struct, eq=False):
    """A list's directives. Their paths are planned; their operands are each request's own."""

    filters: list[Filter] = []
    sorts: list[tuple[Term, DirectiveNode]] = []
    slice: DirectiveNode | None = None
    per: Term | None = None
    only_slices: bool = True
    local_paths: list[FieldPath] = []
    """Those that read the rows as they were sent."""
    ungrouped: str | None = None
    """Why the rows cannot be grouped: a sort or a filter would then need a value that a group lacks."""

    @property
    def changes_rows(self) -> bool:
        """False where it only asks for more pages."""
        return bool(self.slice) or not self.only_slices


class Plan(Struct, eq=False):
    writes: bool = False
    blank: dict[str, Any] = {}
    """The data with null for each route. A route's failure never leaves its field, so the rest is fixed."""
    routes: list[Fetch] = []
    """In the order written."""
    introspection: list[FieldNode] = []
    shaped: list[FieldStep] = []
    unselected: list[tuple[GraphQLNamedType, FieldNode]] = []
    """The fields that only a directive's path reads, each with its type."""
    stages: list[list[Fetch]] = []
    """The routes that may run together, in order. Empty where all may."""
    calls_again: bool = False
    """It has links or pages, so an answer may lead to more calls."""
    filter_variables: list[tuple[VariableNode, bool]] = []
    """In a mutation: each variable that narrows rows, and whether null or an empty text does so too."""
    warnings: list[tuple[Path, str]] = []

    def __del__(self) -> None:
        """Steps and their fetch refer to each other. Most plans serve once, and collecting them is slow."""
        for fetch in self.routes:
            del fetch.answer, fetch.decoder


def item_form(form: Form | None) -> Form | None:
    """The form inside all of its lists."""
    while isinstance(form, ListForm):
        form = form.item
    return form


def row_fields(step: FieldStep) -> list[FieldStep]:
    """The fields that every object of the step has."""
    form = item_form(step.form)
    form = form.shared if isinstance(form, UnionForm) else form
    return form.fields if isinstance(form, ObjectForm) else []


def is_summary(step: FieldStep) -> bool:
    return bool(step.aggregate or step.after_grouping)


def makes_one_row(step: FieldStep) -> bool:
    """All that it selects is summarised, so nothing tells its rows apart."""
    fields = row_fields(step)
    return bool(fields) and all(is_summary(one) or (one.lifts and makes_one_row(one)) for one in fields)


def object_forms(step: FieldStep) -> list[ObjectForm]:
    """The form of its objects, or of each member of its union. Empty for a leaf."""
    form = item_form(step.form)
    if isinstance(form, UnionForm):
        return list(form.members.values())
    return [form] if isinstance(form, ObjectForm) else []


def inner_steps(step: FieldStep) -> list[FieldStep]:
    """The steps that are selected inside it, in any member, without the repeats of a recursive field."""
    steps = dict.fromkeys(inner for form in object_forms(step) for inner in form.fields)
    return [inner for inner in steps if inner.path[:-1] == step.path]


@lru_cache(maxsize=1024)
def leaf_form(leaf: GraphQLNamedType, null: frozenset[type] = frozenset((type(None),))) -> LeafForm:
    """Any other scalar takes any value. An enum takes any string, since documents lag behind services."""
    kinds = (str,) if isinstance(leaf, GraphQLEnumType) else _CHECKED.get(leaf.name, _ANY)
    return LeafForm(leaf.name, frozenset(kinds) | null)
