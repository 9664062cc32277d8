"""The values that a query can reach from a row, and which of them a task's words mean."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Literal

from graphql import GraphQLEnumType, GraphQLField, GraphQLNamedType, get_named_type, is_composite_type

from gqlmcp.discovery.lists import Path, is_grid
from gqlmcp.discovery.render.outline import is_required
from gqlmcp.discovery.search.vocabulary import IDENTIFIERS, OPAQUE, SYNONYMS
from gqlmcp.discovery.search.words import SHORTEST_PREFIX, name_terms, same_term
from gqlmcp.schema.bindings import Key, Route, binding_of
from gqlmcp.schema.members import fields_of, is_list

Kind = Literal["number", "time", "flag", "enum", "text", "id", "object", "json"]

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("Int", "BigInt", "Float", "Decimal"), "number"),
    **dict.fromkeys(("DateTime", "Date"), "time"),
    "Boolean": "flag",
    "UUID": "id",
    "JSON": "json",
}
_TIME_NAME = re.compile(r"(?:_at|[a-z]At|^created|^updated|^timestamp|^date)$")
_MOST_COLUMNS = 400
_DEEPEST = 3


@dataclass(frozen=True, slots=True)
class Column:
    path: Path
    type: GraphQLNamedType
    kind: Kind
    list_at: int | None = None
    """The place in `path` of the one list on it."""
    linked: bool = False
    """A link is on its path, so reading it costs calls."""

    @property
    def dotted(self) -> str:
        return ".".join(self.path)

    @property
    def terms(self) -> tuple[str, ...]:
        return name_terms(self.path[-1])

    @property
    def plain(self) -> bool:
        """The row itself holds it, once."""
        return self.list_at is None and not self.linked

    @property
    def is_linked_list(self) -> bool:
        """It can be counted, but what it holds are another route's rows."""
        return self.linked and self.list_at == len(self.path) - 1


def columns_of(row: GraphQLNamedType) -> list[Column]:
    """The nearest first."""
    return list(islice(_walk(row), _MOST_COLUMNS))


def _walk(row: GraphQLNamedType) -> Iterator[Column]:
    holders = deque([Column((), row, "object")])
    while holders:
        for column in _beneath(holders.popleft()):
            yield column
            deeper = column.kind == "object" and len(column.path) < _DEEPEST and column.type is not row
            if deeper and not column.is_linked_list:
                holders.append(column)


def _beneath(holder: Column) -> Iterator[Column]:
    """A path crosses at most one link and one list."""
    for name, field in fields_of(holder.type).items():
        link, many = isinstance(binding_of(field), Route), is_list(field.type)
        if (
            _is_usable(name, field)
            and not (link and holder.linked)
            and not (many and holder.list_at is not None)
        ):
            type_ = get_named_type(field.type)
            list_at = len(holder.path) if many else holder.list_at
            yield Column((*holder.path, name), type_, _kind(name, type_), list_at, holder.linked or link)


def _is_usable(name: str, field: GraphQLField) -> bool:
    binding = binding_of(field)
    if field.deprecation_reason is not None or is_grid(field) or name_terms(name)[-1:] == ("url",):
        return False
    if isinstance(binding, Route):
        return not any(map(is_required, field.args.values()))
    return isinstance(binding, Key) and not binding.recursive


def _kind(name: str, type_: GraphQLNamedType) -> Kind:
    if is_composite_type(type_):
        return "object"
    if isinstance(type_, GraphQLEnumType):
        return "enum"
    if type_.name == "String" and _TIME_NAME.search(name):
        return "time"
    ending = name_terms(name)[-1:]
    return "id" if not OPAQUE.isdisjoint(ending) and type_.name != "JSON" else _KINDS.get(type_.name, "text")


def named(columns: Iterable[Column], asked: Sequence[str], also: Sequence[str] = ()) -> Column | None:
    """The column that has most of these terms and least else, or one that is called by a synonym.

    The terms in `also` only decide between columns that have one of those asked for.
    """
    columns = list(columns) if asked else []
    starts = {term[:SHORTEST_PREFIX] for term in asked}
    alike = (column for column in columns if not starts.isdisjoint(_starts(column.path[-1])))
    having = [column for column in alike if _shared(_own_terms(column), asked)]
    best = max(having, key=lambda column: _score(column, (*asked, *also)), default=None)
    if best and _shared(_own_terms(best), (*asked, *also)) == len(_own_terms(best)):
        return best
    # "Author" is more likely `user` than `author_association`.
    synonyms = [other for term in asked for other in SYNONYMS.get(term, ())]
    synonym = usual((column for column in columns if not column.linked), synonyms) if synonyms else None
    return synonym if synonym and (best is None or len(synonym.terms) == len(synonym.path) == 1) else best


def usual(columns: Iterable[Column], names: Sequence[str]) -> Column | None:
    """The nearest column that has one of these terms: the earlier the term and the shorter the name."""

    wanted = set(names)

    def distance(column: Column) -> tuple[int, ...]:
        place = min(names.index(term) for term in column.terms if term in names)
        return len(column.path), place, len(column.terms)

    return min((one for one in columns if not wanted.isdisjoint(one.terms)), key=distance, default=None)


@lru_cache(maxsize=8_192)
def _starts(name: str) -> tuple[str, ...]:
    return tuple(term[:SHORTEST_PREFIX] for term in name_terms(name))


def _own_terms(column: Column) -> Sequence[str]:
    """`customer_id` counts as "customer"."""
    return [term for term in column.terms if term not in IDENTIFIERS] or column.terms


def _score(column: Column, asked: Sequence[str]) -> float:
    had = {*_own_terms(column), *(term for name in column.path[:-1] for term in name_terms(name))}
    shared = _shared(had, asked)
    # A whole word beats a prefix, and a thing is better known by its name than by its id.
    detail = 0.2 * len(had.intersection(asked)) - 0.1 * len(column.path) - 0.05 * (column.kind == "id")
    return shared - 0.3 * (len(had) - shared) + detail


def _shared(had: Iterable[str], asked: Sequence[str]) -> int:
    return sum(any(same_term(term, other) for other in asked) for term in had)
