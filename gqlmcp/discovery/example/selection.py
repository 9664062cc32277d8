"""The fields that an example selects."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from graphql import (
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLUnionType,
    get_named_type,
    is_composite_type,
    is_leaf_type,
)

from gqlmcp.discovery.example.summary import Selected
from gqlmcp.discovery.render.member_scores import Interest
from gqlmcp.discovery.render.outline import Member
from gqlmcp.discovery.search.vocabulary import LABELS
from gqlmcp.discovery.search.words import name_terms
from gqlmcp.schema.bindings import Key, Route, binding_of
from gqlmcp.schema.members import fields_of

_LEAVES = 4
_BARE_LEAVES = 2


def written(selected: Iterable[Selected], depth: int = 0) -> list[str]:
    """As the parts of a selection set. Paths that start alike share their fields."""
    unique = list(dict.fromkeys(selected))
    names = [one.path[depth] for one in unique]
    parts = []
    for name, group in groupby(
        sorted(unique, key=lambda one: names.index(one.path[depth])), lambda one: one.path[depth]
    ):
        within = list(group)
        field = name + " @flatten" * any(one.list_at == depth for one in within)
        if deeper := [one for one in within if len(one.path) > depth + 1]:
            parts.append(field + braced(written(deeper, depth + 1)))
        else:
            parts += (f"{f'{one.alias}: ' if one.alias else ''}{field}{one.directives}" for one in within)
    return parts


def braced(parts: Sequence[str]) -> str:
    return f" {{ {' '.join(parts)} }}" if parts else ""


class FieldPicker:
    """Picks the few fields that say what a thing is."""

    def __init__(self, interest: Interest) -> None:
        self._interest = interest

    def parts(self, type_: GraphQLNamedType, depth: int, most: int = _LEAVES) -> list[str]:
        """Empty for a leaf."""
        if isinstance(type_, GraphQLUnionType):
            return ["__typename", *self._of_members(type_, depth, most)]
        if not isinstance(type_, GraphQLObjectType):
            return []
        members = sorted(
            self._interest.outlines.of(type_).members, key=self._interest.in_example, reverse=True
        )
        leaves = [m for m in members if isinstance(binding_of(type_.fields[m.name]), Key)]
        leaves = [member for member in leaves if not is_composite_type(member.type)][:most]
        parts = [member.name for member in leaves]
        inner = next((m for m in members if self._is_worth_entering(type_, m, leaves)), None)
        if inner and inner.type and depth > 1:
            parts = [*parts[:1], inner.name + braced(self.parts(inner.type, depth - 1))]
        return parts or ["__typename"]

    def _of_members(self, union: GraphQLUnionType, depth: int, most: int) -> list[str]:
        """The member that the task names. If it names none, any may come, so what they share is selected."""
        asked = [member for member in union.types if self._interest.asks_for(member.name)]
        member = (asked or union.types)[0]
        parts = self.parts(member, depth, most)
        shared = [part for part in parts if _is_shared_leaf(union, part)]
        return shared if shared and not asked else [f"... on {member.name}{braced(parts)}"]

    def _is_worth_entering(self, holder: GraphQLObjectType, member: Member, leaves: list[Member]) -> bool:
        # A link would cost a call for each row.
        if not is_composite_type(member.type) or isinstance(binding_of(holder.fields[member.name]), Route):
            return False
        if member.payload or not leaves:
            return True
        # An id and a type alone, as in JSON:API, say nothing of a thing.
        bare = len(leaves) <= _BARE_LEAVES and not any(map(_is_label, leaves))
        return (
            bare
            and member.type is not None
            and any(map(_is_label, self._interest.outlines.of(member.type).members))
        )


def _is_label(member: Member) -> bool:
    return member.name == "name" or not LABELS.isdisjoint(name_terms(member.name))


def _is_shared_leaf(union: GraphQLUnionType, name: str) -> bool:
    field = fields_of(union).get(name)
    in_all = all(name in member.fields for member in union.types)
    return in_all and field is not None and is_leaf_type(get_named_type(field.type))
