"""Remembers which rows have come, in as little memory as that takes."""

from collections import defaultdict
from itertools import accumulate
from operator import sub
from struct import Struct
from typing import Any

from msgspec.json import Encoder

Marks = list[int]
"""A hash for each row of a page. That of an integer id is the id."""
_MARK = Struct("q")
_PAGE = 2
_BUCKETS = 2048
_canonical = Encoder(decimal_format="number", order="sorted").encode


def marks_of(values: list[Any]) -> Marks:
    return list(map(hash, map(_canonical, values)))


class SeenMarks:
    """Ids that come in order cannot repeat, so they are only packed away, at a byte each or less.

    Once one breaks the order, each mark takes ten bytes in an index. A set would take seventy.
    """

    def __init__(self) -> None:
        self._pages = 0
        self._ends: Marks = []
        """While there is an order: the first mark and the last."""
        self._gaps: list[bytes] = []
        """For each page, the distances from mark to mark."""
        self._index: dict[int, bytearray] | None = None
        self._looked_up: tuple[Marks, list[bytearray], list[bytes]] = [], [], []

    def known(self, marks: Marks, start: int = 0) -> list[int]:
        """The indexes of the marks from `start` on that were added."""
        if self._gaps_through(marks[start:]) is not None:
            return []
        places = map(bytearray.find, *self._entries(marks))  # `in` takes twice as long.
        return [at for at, place in enumerate(places) if place >= 0 and at >= start]

    def add(self, marks: Marks) -> None:
        """Takes each page in turn. One may start on the last row of the one before."""
        new = marks[1:] if marks[:1] == self._ends[-1:] else marks
        if (gaps := self._gaps_through(new)) is None:
            self._enter(marks, self._pages)
        else:
            # Ids with none missing give the same gaps on each page.
            self._gaps.append(self._gaps[-1] if self._gaps[-1:] == [gaps] else gaps)
            self._ends = [(self._ends or new)[0], (new or self._ends)[-1]]
        self._pages += 1

    def page_of(self, mark: int) -> int:
        """The index of the first page that had a known mark."""
        (bucket,), (entry,) = self._entries([mark])
        start = bucket.index(entry) + _MARK.size
        return int.from_bytes(bucket[start : start + _PAGE])

    def _gaps_through(self, marks: Marks) -> bytes | None:
        """None unless the marks go on in the order of those before, each within 255 of the last."""
        if self._index is not None or not (run := self._ends[-1:] + marks):
            return None
        first, last = self._ends if len(set(self._ends)) == 2 else (run[0], run[-1])
        if first < last and run[-1] - run[0] == len(run) - 1 and run == list(range(run[0], run[-1] + 1)):
            return b"\x01" * (len(run) - 1)
        try:
            gaps = bytes(map(sub, run[1:], run) if first < last else map(sub, run, run[1:]))
        except ValueError:
            return None
        return None if 0 in gaps else gaps

    def _indexed(self) -> dict[int, bytearray]:
        if self._index is None:
            self._index = defaultdict(bytearray)
            mark, last = self._ends or (0, 0)
            sign = 1 if mark < last else -1
            for page, gaps in enumerate(self._gaps):
                marks = list(accumulate((sign * gap for gap in gaps), initial=mark))
                self._enter(marks[1:] if page else marks, page)
                mark = marks[-1]
            self._gaps = []
        return self._index

    def _enter(self, marks: Marks, page: int) -> None:
        number = min(page, 256**_PAGE - 1).to_bytes(_PAGE)
        for bucket, entry in zip(*self._entries(marks), strict=True):
            bucket += entry + number

    def _entries(self, marks: Marks) -> tuple[list[bytearray], list[bytes]]:
        """Each mark's bucket and bytes. They are mixed, so that the bytes across two entries match none."""
        index = self._indexed()
        if marks != self._looked_up[0]:
            mixed = list(map(hash, zip(marks)))
            self._looked_up = marks, [index[one % _BUCKETS] for one in mixed], list(map(_MARK.pack, mixed))
        return self._looked_up[1:]
