"""Tells rows apart, in about twenty bytes each."""

from array import array
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec import DecodeError, Raw, defstruct
from msgspec.json import Decoder

from gqlmcp import jsonio
from gqlmcp.catalog.paging.rows import OWN_IDS, plain
from gqlmcp.engine.paging.reading import Reading, members_of

Marks = list[bytes]
"""A hash for each row of a page."""
_MARK = 8
_PAGE = 3
_BUCKETS = 2048


class RowIdentity:
    """A row is known by its id, since its other values may change between two calls.

    Where rows have no id, or ids turn out to repeat, it is known by its whole text.
    """

    def __init__(self, first: Reading, path: str) -> None:
        self._key = id_key(first, path)
        self.has_twins = False
        """One answer held two rows that look the same, so such rows are real."""
        self.first = self.marks(first)
        if self._key is not None and self.has_twins:
            self._key, self.has_twins = None, False
            self.first = self.marks(first)
        self.last: Marks = []
        # Each entry is a mark and the number of its page. A set would take several times the memory.
        self._seen: dict[int, bytearray] = defaultdict(bytearray)
        self._texts: list[bytes] = []
        """While rows are known by id: each page's marks by text, in case the ids must be given up."""
        self._pages = 0
        self.remember(first, self.first)

    @property
    def by_id(self) -> bool:
        return self._key is not None

    def marks(self, reading: Reading) -> Marks:
        ids = None if self._key is None else ids_in(reading, self._key)
        marks = _split(_hashed(reading.rows if ids is None else ids))
        self.has_twins = self.has_twins or len(set(marks)) < len(marks)
        return marks

    def remember(self, reading: Reading, marks: Marks) -> None:
        if self.by_id:
            self._texts.append(_hashed(reading.rows))
        self._add(marks)

    def known(self, marks: Marks) -> list[int]:
        """The indexes of the marks that were remembered."""
        seen = self._seen
        return [index for index, mark in enumerate(marks) if mark in seen[hash(mark) % _BUCKETS]]

    def page_of(self, mark: bytes) -> int:
        """The index of the first page that had a known mark."""
        bucket = self._seen[hash(mark) % _BUCKETS]
        start = bucket.index(mark) + _MARK
        return int.from_bytes(bucket[start : start + _PAGE])

    def had_text(self, page: int, row: Raw) -> bool:
        return _hashed([row]) in self._texts[page]

    def use_texts(self) -> None:
        """Ids are not unique here."""
        pages, self._texts = self._texts, []
        self._key, self._pages, self.has_twins = None, 0, False
        self._seen.clear()
        self.first = _split(pages[0])
        for marks in map(_split, pages):
            self.has_twins = self.has_twins or len(set(marks)) < len(marks)
            self._add(marks)

    def _add(self, marks: Marks) -> None:
        seen, page = self._seen, self._pages.to_bytes(_PAGE)
        for mark in marks:
            seen[hash(mark) % _BUCKETS] += mark + page
        self.last = marks
        self._pages += 1


def _hashed(values: list[Raw]) -> bytes:
    return array("q", map(hash, map(bytes, values))).tobytes()


def _split(packed: bytes) -> Marks:
    return [packed[start : start + _MARK] for start in range(0, len(packed), _MARK)]


def id_key(reading: Reading, path: str) -> str | None:
    """The key of a row's own id: `id`, or `order_id` among orders."""
    try:
        keys = {plain(key): key for key in members_of(reading.rows[0])}
    except (IndexError, DecodeError):
        return None
    collection = plain(path.rstrip("/").rpartition("/")[2])
    named = (f"{noun}id" for noun in (collection[:-1], collection[:-2], f"{collection[:-3]}y"))
    return next((keys[name] for name in (*OWN_IDS, *named) if name in keys), None)


def ids_in(reading: Reading, key: str) -> list[Raw] | None:
    """None if a row has no id."""
    with suppress(DecodeError, ValueError):
        return [row.id for row in _id_decoder(key).decode(reading.raw)]
    return None


def id_values(reading: Reading, path: str) -> list[Any]:
    key = id_key(reading, path)
    return [jsonio.loads(bytes(raw)) for raw in (key and ids_in(reading, key)) or ()]


@lru_cache(maxsize=64)
def _id_decoder(key: str) -> Decoder[Any]:
    row = defstruct("Row", [("id", Raw)], rename={"id": key}, gc=False)
    return Decoder(list[row])  # type: ignore[valid-type]
