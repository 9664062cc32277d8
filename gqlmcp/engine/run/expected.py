"""The objects that a plan reads in an answer, and the errors that take the place of those of another shape.

An error stands where the object stood, before any directive sees it, so it cannot pass for a row of nulls.
"""

from collections import deque
from functools import cached_property
from itertools import chain, repeat
from operator import itemgetter
from types import NoneType
from typing import Any

from graphql import (
    GraphQLList,
    GraphQLNamedType,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLUnionType,
    is_leaf_type,
)

from gqlmcp.catalog.documented_keys import DocumentedKeys
from gqlmcp.engine.plan.steps import Fetch, Needs
from gqlmcp.engine.run.bad_values import Misfits, lacking
from gqlmcp.schema.bindings import BINDING, Key, binding_of
from gqlmcp.schema.members import fields_of, kept_on_type
from gqlmcp.schema.scalars import JSON

_LISTS, _OBJECTS = frozenset((list, NoneType)), frozenset((dict, NoneType))
Way = tuple[int, "Expected"]
"""The objects beneath a key, and how many lists they lie in."""


class Expected:
    """For the objects at one place."""

    def __init__(self, name: str, members: list[DocumentedKeys], needs: Needs, is_whole: bool) -> None:
        self.name = name
        self.members = members
        self.is_whole = is_whole or len(members) > 1 or needs.whole is not None
        """They are decoded with all their keys."""
        self.inside: dict[str, Way] = {}
        keys = members[0]
        read = [key for key in needs.keys if key in keys.declared] if len(members) == 1 else []
        self._firm = [key for key in read if key in keys.firm]
        self.demanded = frozenset((*self._firm, *keys.proof(read)))
        """An object that has these keys and none of the `lookalikes` needs no closer look."""
        self.lookalikes = {
            other: key for key in read if key not in self.demanded for other in keys.spellings(key)
        }

    @cached_property
    def is_proved(self) -> bool:
        """A decoder that insists on the keys leaves nothing to look at, here or beneath."""
        own = bool(self.demanded) and not self.is_whole
        return own and all(inner.is_proved for _, inner in self.inside.values())

    def doubtful(self, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if len(self.members) > 1:
            for keys in self.members:
                rows = _without_proof(rows, frozenset(keys.required), keys.declared)
            return rows
        others = self.lookalikes.keys()
        if others and not others.isdisjoint(chain.from_iterable(rows)):
            return rows
        return _without_proof(rows, self.demanded, self.members[0].declared)

    def is_other_shape(self, row: dict[str, Any]) -> bool:
        return all(keys.is_other_shape(row) for keys in self.members)

    def mark_missing(self, row: dict[str, Any]) -> None:
        """In an object of the right shape: each key that is read, and whose value may be under another."""
        missing = {key: None for key in self._firm if key not in row}
        missing |= {key: None for other, key in self.lookalikes.items() if other in row and key not in row}
        if missing and self.members[0].undeclared(row):
            others = tuple(key for key in row if key not in self.members[0].declared)
            row.update((key, lacking(self.name, key, others)) for key in missing)


def _without_proof(rows: list[Any], required: frozenset[str], declared: frozenset[str]) -> list[Any]:
    if not required:
        return list(filter(declared.isdisjoint, rows))
    try:
        deque(map(itemgetter(*required), rows), 0)
    except KeyError:
        return [row for row in rows if not row.keys() >= required]
    return []


def expected_of(fetch: Fetch) -> Way | None:
    type_: Any = fetch.definition.type
    is_one_of_many = fetch.route.link and fetch.route.link.each
    if fetch.answer.type is JSON:
        return None
    return _way(type_.of_type if is_one_of_many else type_, fetch.answer.needs, False, {})


def _way(type_: Any, needs: Needs, is_whole: bool, kin: dict[str, int]) -> Way | None:
    """`kin` are the recursive keys that are read above, and that repeat here."""
    lists, named = _unwrapped(type_)
    members = named.types if isinstance(named, GraphQLUnionType) else [named]
    if not all(isinstance(one, GraphQLObjectType) and BINDING in one.extensions for one in members):
        return None
    expected = Expected(named.name, [one.extensions[BINDING] for one in members], needs, is_whole)
    read = {key: inner for key in needs.keys if (inner := _types_by_key(named).get(key))}
    recursive = {key: _unwrapped(inner)[0] for key, inner in read.items() if _unwrapped(inner)[1] is named}
    expected.inside = {key: (depth, expected) for key, depth in kin.items()}
    for key, inner in read.items():
        if way := _way(inner, needs.keys[key], expected.is_whole, recursive if key in recursive else {}):
            expected.inside[key] = way
    return lists, expected


def _unwrapped(type_: Any) -> tuple[int, GraphQLNamedType]:
    lists = 0
    while isinstance(type_, GraphQLList | GraphQLNonNull):
        lists, type_ = lists + isinstance(type_, GraphQLList), type_.of_type
    return lists, type_


@kept_on_type
def _types_by_key(type_: GraphQLNamedType) -> dict[str, Any]:
    """Of the keys that may hold objects."""
    fields = (field for field in fields_of(type_).values() if not is_leaf_type(_unwrapped(field.type)[1]))
    return {binding.key: field.type for field in fields if isinstance(binding := binding_of(field), Key)}


class UnprovedError(Exception):
    """An object had none of the keys that were decoded, so only its others can tell what it is."""


def checked(way: Way, answer: Any, is_partial: bool) -> Any:
    """The answer, changed in place. `is_partial`: a decoder insisted on some keys, and dropped the rest."""
    top = {"": answer}
    levels: list[tuple[list[Any], str, Way]] = [([top], "", way)]
    for parents, key, (lists, expected) in levels:
        if is_partial and expected.is_proved:
            continue
        rows, is_sound = _objects(list(map(dict.get, parents, repeat(key))), lists)
        if is_partial and not expected.is_whole:
            if {} in rows:
                raise UnprovedError
        elif (doubtful := expected.doubtful(rows)) or not is_sound:
            other_shaped = {id(row) for row in doubtful if expected.is_other_shape(row)}
            if other_shaped or not is_sound:
                _replace(parents, key, lists, other_shaped, Misfits(expected.name))
                rows = [row for row in rows if id(row) not in other_shaped]
            for row in doubtful:
                if id(row) not in other_shaped:
                    expected.mark_missing(row)
        if rows and expected.inside:
            levels += ((rows, inner, below) for inner, below in expected.inside.items())
    return top[""]


def _objects(values: list[Any], lists: int) -> tuple[list[Any], bool]:
    """The objects in that many lists, and whether each value on the way was of its kind or null."""
    is_sound = True
    for kind in [list] * lists + [dict]:
        if (kinds := set(map(type, values))) != {kind}:
            is_sound &= kinds <= (_LISTS if kind is list else _OBJECTS)
            values = [value for value in values if type(value) is kind]
        if kind is list:
            values = values[0] if len(values) == 1 else list(chain.from_iterable(values))
    return values, is_sound


def _replace(parents: list[Any], key: str, lists: int, other_shaped: set[int], misfits: Misfits) -> None:
    def replaced(value: Any, lists: int) -> Any:
        if lists and type(value) is list:
            return [replaced(item, lists - 1) for item in value]
        if not lists and type(value) is dict:
            return misfits.other_shape(value) if id(value) in other_shaped else value
        return misfits.other_kind(value, is_list=bool(lists))

    for parent in parents:
        if parent.get(key) is not None:
            parent[key] = replaced(parent[key], lists)
