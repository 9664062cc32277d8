"""Tells rows apart."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from operator import attrgetter
from typing import Any

from msgspec import DecodeError, defstruct
from msgspec.json import Decoder

from gqlmcp import jsonio
from gqlmcp.catalog.paging.rows import OWN_IDS, plain
from gqlmcp.engine.paging.reading import Reading
from gqlmcp.engine.paging.seen import Marks, SeenMarks, marks_of
from gqlmcp.jsonio import raw_members

IdReader = Callable[[Reading, str], list[Any] | None]
"""Gives each row's value at a key. None if a row has none."""
_ID = attrgetter("id")


class RowIdentity:
    """A row is known by its id, since its other values may change between two calls.

    Where rows have no id, or ids turn out to repeat, it is known by its whole text.
    """

    def __init__(self, first: Reading, path: str, ids_of: IdReader) -> None:
        self._ids_of = ids_of
        self._key = id_key(first, path)
        self.by_id = self._key is not None
        self.has_twins = False
        """One answer held two rows that look the same, so such rows are real."""
        self._changing: set[str] = set()
        """Keys that are no part of a row's text, since their values change from call to call."""
        self.seen = SeenMarks()
        self.first = self.marks(first)
        self.remember(self.first)
        if self.by_id and self.has_twins:
            self.use_texts([first.text_marks])

    def use_texts(self, pages: list[Marks]) -> None:
        """Ids are not unique here. `pages` has the marks by text of every page so far."""
        self.by_id, self.seen, self.first = False, SeenMarks(), pages[0]
        self.has_twins = any(map(_has_twins, pages))
        for marks in pages:
            self.remember(marks)

    def leave_out_changes(self, first: Reading, again: Reading) -> None:
        """Takes two readings of the first page. The values that stay must tell its rows apart."""
        rows, others = objects_in(first), objects_in(again)
        if len(rows) != len(others) or len(rows) < 2:
            return
        columns = {key: [row.get(key) for row in rows] for key in set().union(*rows, *others)}
        steady = [key for key, column in columns.items() if column == [row.get(key) for row in others]]
        # A rank stays in its place when the rows move.
        telling = [columns[key] for key in steady if not _counts_up(columns[key])]
        if telling and not _has_twins(marks_of(list(zip(*telling, strict=True)))):
            self._changing = columns.keys() - steady
            self.use_texts([self.text_marks(first)])

    def text_marks(self, reading: Reading) -> Marks:
        if not (self._changing and (rows := objects_in(reading))):
            return reading.text_marks
        return marks_of([{key: row[key] for key in row.keys() - self._changing} for row in rows])

    def marks(self, reading: Reading) -> Marks:
        marks = self.id_marks(reading) if self.by_id else self.text_marks(reading)
        self.has_twins = self.has_twins or _has_twins(marks)
        return marks

    def id_marks(self, reading: Reading) -> Marks:
        ids = None if self._key is None else self._ids_of(reading, self._key)
        return reading.text_marks if ids is None else _hashes(ids)

    def remember(self, marks: Marks) -> None:
        self.seen.add(marks)
        self.last = marks


def _has_twins(marks: Marks) -> bool:
    return len(set(marks)) < len(marks)


def _counts_up(column: list[Any]) -> bool:
    return all(type(one) is int and one + 1 == following for one, following in pairwise(column))


def objects_in(reading: Reading) -> list[dict[str, Any]]:
    """The rows, if all are objects."""
    with suppress(ValueError, RecursionError):
        rows: list[Any] = jsonio.loads(bytes(reading.raw))
        return rows if all(type(row) is dict for row in rows) else []
    return []


def _hashes(ids: list[Any]) -> Marks:
    try:
        return list(map(hash, ids))
    except TypeError:
        return [marks_of([one])[0] if isinstance(one, dict | list) else hash(one) for one in ids]


def id_key(reading: Reading, path: str) -> str | None:
    """The key of a row's own id: `id`, or `order_id` among orders."""
    try:
        keys = {plain(key): key for key in raw_members(reading.rows[0])}
    except (IndexError, DecodeError):
        return None
    collection = plain(path.rstrip("/").rpartition("/")[2])
    named = (f"{noun}id" for noun in (collection[:-1], collection[:-2], f"{collection[:-3]}y"))
    return next((keys[name] for name in (*OWN_IDS, *named) if name in keys), None)


def ids_in(reading: Reading, key: str) -> list[Any] | None:
    with suppress(DecodeError, ValueError, RecursionError):
        return list(map(_ID, _id_decoder(key).decode(reading.raw)))
    return None


def id_values(reading: Reading, path: str) -> list[Any]:
    key = id_key(reading, path)
    return (ids_in(reading, key) or []) if key else []


@lru_cache(maxsize=64)
def _id_decoder(key: str) -> Decoder[Any]:
    row = defstruct("Row", [("id", Any)], rename={"id": key}, gc=False)
    return Decoder(list[row])  # type: ignore[valid-type]
