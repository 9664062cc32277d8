"""Types and argument lists as members that a slice can show or leave out one by one."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from graphql import (
    GraphQLEnumType,
    GraphQLField,
    GraphQLInputObjectType,
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLType,
    GraphQLUnionType,
    get_named_type,
    is_non_null_type,
    is_specified_scalar_type,
)

from gqlmcp.catalog.paging.rows import is_envelope
from gqlmcp.discovery.lists import paging_arguments
from gqlmcp.discovery.render.text import clip, first_sentence
from gqlmcp.discovery.search.profile import FILTER_DEPTH
from gqlmcp.discovery.search.vocabulary import IDENTIFIERS, LABELS
from gqlmcp.discovery.search.words import name_terms
from gqlmcp.schema import scalars
from gqlmcp.schema.bindings import Key, Route, binding_of
from gqlmcp.schema.members import is_list
from gqlmcp.schema.notes import ONE_OF, mentions, sketch_of
from gqlmcp.schema.printing import Input, print_input, print_signature

_SELF_EVIDENT = (
    *(scalars.JSON, scalars.BIG_INT, scalars.DECIMAL, scalars.UUID),
    *(scalars.DATE_TIME, scalars.DATE, scalars.TIME),
)
_UNIT = re.compile(r"(?i)\bin (?:\w*seconds|ms|minutes|hours|days|\w*bytes|[KMG]i?B|cents|percent)\b")
_LONGEST_DEFAULT = 40
_LONGEST_LINK_ARGUMENTS = 50
_LONGEST_NOTE = 110
_LONGEST_VALUE_LIST = 240


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    text: str
    """As SDL, without a description."""
    worth: float
    """How much it helps to write a query, from 0 to 1, whatever the task."""
    type: GraphQLNamedType | None = None
    """Its type, if that needs showing too."""
    required: bool = False
    payload: bool = False
    """It is a request's body, or what an envelope holds."""
    note: str = ""
    mentioned: tuple[GraphQLNamedType, ...] = ()
    """For `JSON`: the types that its note names."""

    @property
    def types(self) -> tuple[GraphQLNamedType | None, ...]:
        return (self.type, *self.mentioned)


@dataclass(frozen=True, slots=True, eq=False)
class Outline:
    keyword: str
    """`type`, `input`, `enum`, `union` or `scalar`; empty for the arguments of an operation."""
    name: str
    members: tuple[Member, ...]
    remark: str = ""

    @property
    def takes_input(self) -> bool:
        return self.keyword in ("", "input")


@dataclass(slots=True)
class Outlines:
    """Makes each outline when it is first shown."""

    _known: dict[int, Outline] = field(default_factory=dict)
    _terms: dict[tuple[str, int], frozenset[str]] = field(default_factory=dict)
    _all_terms: dict[Outline, frozenset[str]] = field(default_factory=dict)

    def of(self, holder: GraphQLNamedType | GraphQLField) -> Outline:
        if id(holder) not in self._known:
            self._known[id(holder)] = _outline(holder)
        return self._known[id(holder)]

    def terms_in(self, outline: Outline) -> frozenset[str]:
        """Those of its members' names, and of all that is inside them."""
        if outline not in self._all_terms:
            parts = ((*name_terms(one.name), *self.terms_within(one.type)) for one in outline.members)
            self._all_terms[outline] = frozenset().union(*parts)
        return self._all_terms[outline]

    def terms_within(self, type_: GraphQLNamedType | None, depth: int = FILTER_DEPTH) -> frozenset[str]:
        """The names inside an input type, so that "failed" leads through nested filters to its enum."""
        if not depth or not isinstance(type_, GraphQLInputObjectType | GraphQLEnumType):
            return frozenset()
        if (type_.name, depth) not in self._terms:
            found: set[str] = set()
            for member in self.of(type_).members:
                found.update(name_terms(member.name), self.terms_within(member.type, depth - 1))
            self._terms[type_.name, depth] = frozenset(found)
        return self._terms[type_.name, depth]


def worth_showing(type_: GraphQLType) -> GraphQLNamedType | None:
    named = get_named_type(type_)
    return None if is_specified_scalar_type(named) or named in _SELF_EVIDENT else named


def is_required(value: Input) -> bool:
    return is_non_null_type(value.type) and value.default is None


def sketch(value: Input | GraphQLField) -> str:
    """What the schema says that a `JSON` value looks like."""
    return clip(sketch_of(value).removesuffix("."), _LONGEST_VALUE_LIST)


def _outline(holder: GraphQLNamedType | GraphQLField) -> Outline:
    if isinstance(holder, GraphQLField):
        return Outline("", "", _inputs(holder.args, ""))
    if isinstance(holder, GraphQLInputObjectType):
        return Outline("input", holder.name, _inputs(holder.fields, holder.name))
    if isinstance(holder, GraphQLObjectType):
        return Outline("type", holder.name, _outputs(holder.fields, holder.name), _recursion(holder.fields))
    if isinstance(holder, GraphQLEnumType):
        values = (Member(name, name, _fading(place, 20)) for place, name in enumerate(holder.values))
        return Outline("enum", holder.name, tuple(values))
    if isinstance(holder, GraphQLUnionType):
        types = (Member(t.name, t.name, _fading(place, 4), t) for place, t in enumerate(holder.types))
        return Outline("union", holder.name, tuple(types))
    values_alone = "".join((holder.description or "").rpartition(ONE_OF)[1:])
    return Outline("scalar", holder.name, (), clip(values_alone, _LONGEST_VALUE_LIST))


def _fading(place: int, half_at: int) -> float:
    """1 for the first place and a half at `half_at`, since authors put what matters first."""
    return half_at / (half_at + place)


def _inputs(values: Mapping[str, Input], holder: str) -> tuple[Member, ...]:
    # A member that repeats its type's name matters most: `runs` in `ReadRunsInput`.
    echoes = (name for name in values if set(name_terms(holder)).issuperset(name_terms(name) or "?"))
    leading = {"body", "name", max(echoes, key=len, default="")}
    members = []
    for place, (name, value) in enumerate(values.items()):
        required = is_required(value)
        worth = 1.0 if required or name in leading else 0.8 if _names_it(name) else 0.7 * _fading(place, 24)
        members.append(
            Member(
                name,
                print_input(name, value, _LONGEST_DEFAULT),
                worth if required or value.deprecation_reason is None else 0.1,
                worth_showing(value.type),
                required=required,
                payload=name == "body",
                note=sketch(value) or first_sentence(value.description, _LONGEST_NOTE),
                mentioned=mentions(value),
            )
        )
    return tuple(members)


def _outputs(fields: Mapping[str, GraphQLField], holder: str) -> tuple[Member, ...]:
    endings = Counter(name_terms(name)[-1:] for name in fields)
    links = [name for name, output in fields.items() if isinstance(binding_of(output), Route)]
    envelope = is_envelope(fields.keys() - links)
    members = []
    for place, (name, output) in enumerate(fields.items()):
        type_ = worth_showing(output.type)
        nested = isinstance(type_, GraphQLObjectType | GraphQLUnionType) and name not in links
        payload = envelope and nested and (is_list(output.type) or len(fields) <= 8)
        if output.deprecation_reason is not None:
            worth = 0.1
        elif payload:
            worth = 0.9 if is_list(output.type) else 0.7
        elif _names_it(name) or _is_own_id(name, holder):
            worth = 1.0 if type_ is None else 0.9
        elif name in links:
            worth = (0.35 if output.args or is_list(output.type) else 0.6) * _fading(links.index(name), 24)
        else:
            # Forty fields that end in `_url` say less than forty different ones.
            worth = (0.4 if nested else 0.5) * _fading(place, 24) * min(1, 4 / endings[name_terms(name)[-1:]])
            worth = max(worth, 0.4) if _is_time_or_enum(output) else worth
        text = print_signature(name, _link_arguments(output), output)
        note = sketch(output) or _unit(name, output)
        members.append(
            Member(name, text, worth, type_, payload=payload, note=note, mentioned=mentions(output))
        )
    return tuple(members)


def _unit(name: str, output: GraphQLField) -> str:
    """Such as "in seconds", where only the description says so."""
    found = _UNIT.search(first_sentence(output.description, _LONGEST_NOTE))
    return found[0] if found and not set(name_terms(found[0])) & set(name_terms(name)) else ""


def _is_time_or_enum(output: GraphQLField) -> bool:
    """Rows are most often filtered and grouped by these."""
    named = get_named_type(output.type)
    return named in (scalars.DATE_TIME, scalars.DATE) or isinstance(named, GraphQLEnumType)


def _names_it(name: str) -> bool:
    found = name_terms(name)
    return len(found) == 1 and (found[0] in IDENTIFIERS or found[0] in LABELS)


def _is_own_id(name: str, holder: str) -> bool:
    """`job_run_id` in `JobRunResponse`."""
    *thing, last = name_terms(name) or ("",)
    return last == "id" and list(name_terms(holder)[: len(thing)]) == thing


def _link_arguments(link: GraphQLField) -> str:
    """Those that it requires and a few filters, but none that gqlmcp fills in: a scope or a page."""
    if not isinstance(route := binding_of(link), Route):
        return ""
    pages = {path[0] for path in paging_arguments(route.operation)}
    shown: list[str] = []
    for name, argument in link.args.items():
        text = print_input(name, argument, longest_default=0)
        filters = name not in pages and route.slots[name][0] != "path"
        if is_required(argument) or (filters and sum(map(len, shown)) + len(text) <= _LONGEST_LINK_ARGUMENTS):
            shown.append(text)
    return ", ".join(shown)


def _recursion(fields: Mapping[str, GraphQLField]) -> str:
    for name, output in fields.items():
        binding = binding_of(output)
        if isinstance(binding, Key) and binding.recursive:
            return f"the selection in {name} repeats to any depth"
    return ""
