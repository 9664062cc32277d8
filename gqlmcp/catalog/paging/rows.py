"""Whether an answer is a list or an envelope of a list, and where its rows are."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from gqlmcp.catalog.shapes import Choice, ListOf, Object, OneOf, Ref, Scalar, Shape

Keys = tuple[str, ...]
"""Wire keys from a value down to a part of it."""

OWN_IDS = ("id", "uuid", "guid", "gid", "sid", "uid", "pk", "identifier")
"""The keys that identify the object which has them, as `plain` spells them."""
_OWN_NAMES = frozenset({*OWN_IDS, "slug", "key", "name", "username", "number"})
_USUAL = frozenset(
    """data results result items content value values records rows entries elements list objects hits edges
    nodes resources docs member members""".split()  # noqa: SIM905
)
_ASIDE = frozenset(
    """errors error warnings links included includes linked facets aggregations sort sorts orderby filters
    unreachable meta metadata pagination paging pageable""".split()  # noqa: SIM905
)
"""What an envelope holds beside its rows."""
_DEPTH = 3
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


def rows_of(shape: Shape | None, objects: Mapping[str, Object]) -> Rows | None:
    """The list that an answer of this shape is or wraps. None for one thing, and where several lists tie."""
    lists = {found.at: found for found in reversed(list(_lists(shape, objects, ())))}
    at = main_list({at: not isinstance(found.shape.item, Scalar | Choice) for at, found in lists.items()})
    return None if at is None else lists[at]


def main_list(lists: Mapping[Keys, bool]) -> Keys | None:
    """Which of an answer's lists holds its rows. Each is given with whether its items may be objects."""
    ranks = {
        at: (of_objects, not at or plain(at[-1]) in _USUAL, -len(at))
        for at, of_objects in lists.items()
        if _ASIDE.isdisjoint(map(plain, at))
    }
    best = max(ranks.values(), default=None)
    winners = [at for at, rank in ranks.items() if rank == best]
    return winners[0] if len(winners) == 1 else None


def _lists(shape: Shape | None, objects: Mapping[str, Object], at: Keys) -> Iterator[Rows]:
    if isinstance(shape, ListOf):
        yield Rows(at, shape)
    elif isinstance(shape, OneOf):
        for member in shape.members:
            yield from _lists(member, objects, at)
    elif isinstance(shape, Ref) and len(at) < _DEPTH:
        properties = objects[shape.key].readable
        if is_envelope(item.key for item in properties):
            for item in properties:
                if len(properties) <= _MOST_KEYS or plain(item.key) in _USUAL:
                    yield from _lists(item.shape, objects, (*at, item.key))
