"""Whether an answer is a list or an envelope of a list, and where its rows are."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from gqlmcp.catalog.shapes import Choice, ListOf, Object, OneOf, Ref, Scalar, Shape

Keys = tuple[str, ...]
"""Wire keys from a value down to a part of it."""

OWN_IDS = ("id", "uuid", "guid", "gid", "sid", "uid", "pk", "identifier")
"""The keys that identify the object which has them, as `plain` spells them."""
_OWN_NAMES = frozenset({*OWN_IDS, "slug", "key", "name", "username"})
_USUAL = frozenset(
    """data results result items content value values records rows entries elements list objects hits edges
    nodes resources docs member members""".split()  # noqa: SIM905
)
_ASIDE = frozenset(
    """errors error warnings links included includes linked facets aggregations sort sorts orderby filters
    unreachable meta metadata pagination paging pageable""".split()  # noqa: SIM905
)
"""What an envelope holds beside its rows."""
DEPTH = 3
"""How many keys deep an envelope is searched."""
_MOST_KEYS = 12


@dataclass(frozen=True, slots=True)
class Rows:
    at: Keys
    """Empty for a bare list."""
    shape: ListOf


@lru_cache(maxsize=8192)
def plain(name: str) -> str:
    """One spelling for `page_size`, `pageSize` and `page[size]`."""
    return re.sub(r"[\W_]+", "", name).lower()


def is_envelope(keys: Iterable[str]) -> bool:
    """An object with an id or a name of its own is a thing, and the lists in it are its parts."""
    return _OWN_NAMES.isdisjoint(map(plain, keys))


def rows_of(shape: Shape | None, objects: Mapping[str, Object], paged: bool = False) -> Rows | None:
    """The list that an answer of this shape is or wraps. None for one thing, and where several lists tie.

    With `paged` the route is known to page something, so a thing's own list counts too.
    """
    lists = {found.at: found for found in reversed(list(lists_in(shape, objects, paged)))}
    best = main_lists({at: not isinstance(found.shape.item, Scalar | Choice) for at, found in lists.items()})
    return lists[best[0]] if len(best) == 1 else None


def main_lists(lists: Mapping[Keys, bool]) -> list[Keys]:
    """The lists that are likeliest to hold an answer's rows. Each comes with whether it may hold objects."""
    ranks = {
        at: (not at or plain(at[-1]) in _USUAL, of_objects, -len(at))
        for at, of_objects in lists.items()
        if _ASIDE.isdisjoint(map(plain, at))
    }
    best = max(ranks.values(), default=None)
    return [at for at, rank in ranks.items() if rank == best]


def lists_in(
    shape: Shape | None, objects: Mapping[str, Object], paged: bool, at: Keys = ()
) -> Iterator[Rows]:
    if isinstance(shape, ListOf):
        yield Rows(at, shape)
    elif isinstance(shape, OneOf):
        for member in shape.members:
            yield from lists_in(member, objects, paged, at)
    elif isinstance(shape, Ref) and len(at) < DEPTH:
        properties = objects[shape.key].readable
        anything = paged and not at
        if anything or is_envelope(item.key for item in properties):
            for item in properties:
                if anything or len(properties) <= _MOST_KEYS or plain(item.key) in _USUAL:
                    yield from lists_in(item.shape, objects, paged, (*at, item.key))


def placed(holder: Any, keys: Keys, value: Any) -> Any:
    """A copy of the object with the value at these keys."""
    if not keys:
        return value
    holder = holder if isinstance(holder, dict) else {}
    return {**holder, keys[0]: placed(holder.get(keys[0]), keys[1:], value)}
