"""Cut a JSON value down to a number of bytes, and keep as much of it as fits.

A list keeps its first items whole, and only its first item is ever cut inside. A string is cut at a mark.
The fields of an object share the room evenly, and what one does not use goes to the others.
"""

from bisect import bisect_right
from collections.abc import Generator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import msgspec

from gqlmcp import jsonio
from gqlmcp.jsonio import raw_items, raw_members

MARK = "...[truncated]"

_LAZY_LEVELS = 8
"""Down to here a value is split without being decoded. Each level reads its bytes again, so not further."""
_RECORD_KEYS = 32
_MAP_KEYS = 256
_LEAST_IN_RECORD = 48
_LEAST_IN_MAP = 256

_OPENERS: dict[type, int] = {dict: ord("{"), list: ord("["), str: ord('"')}
_split = {ord("["): raw_items, ord("{"): raw_members}


@dataclass(frozen=True, slots=True, eq=False)
class ValuePath:
    """Where a value is. It points to its parent, so that a deep one costs no more than a shallow one."""

    parent: "ValuePath | None" = None
    key: str | int = ""
    depth: int = 0

    def child(self, key: str | int) -> "ValuePath":
        return ValuePath(self, key, self.depth + 1)

    def path(self) -> list[str | int]:
        keys, place = [], self
        while place.parent is not None:
            keys.append(place.key)
            place = place.parent
        return keys[::-1]


@dataclass(slots=True)
class Cut:
    place: ValuePath
    unit: Literal["items", "keys", "characters"]
    kept: int
    total: int


@dataclass(slots=True)
class Fitted:
    value: Any
    size: int
    cuts: list[Cut]
    """The largest loss first."""


_Step = Generator[tuple[Any, int, ValuePath], tuple[Any, int], tuple[Any, int]]
"""Yields a child to be cut, is sent its new value and size, and returns its own."""


class Cutter:
    """Cuts one JSON object, to any size of 200 bytes or more."""

    def __init__(self, body: bytes) -> None:
        self._root = msgspec.Raw(body)
        self._opened: dict[int, Any] = {}
        self._sizes: dict[int, int] = {}
        self._cuts: list[tuple[int, Cut]] = []
        self._short_lists: list[tuple[list[Any], list[Any], Cut]] = []

    def fit(self, room: int) -> Fitted:
        self._cuts, self._short_lists = [], []
        # The steps run from a stack of their own, since a tree may be deeper than Python's.
        steps, reply = [self._step(self._root, room, ValuePath())], None
        while steps:
            try:
                child = next(steps[-1]) if reply is None else steps[-1].send(reply)
            except StopIteration as finished:
                steps.pop()
                reply = finished.value
            else:
                steps.append(self._step(*child))
                reply = None
        assert reply is not None
        value, size = reply
        size += self._top_up(room - size)
        self._cuts.sort(key=lambda entry: -entry[0])
        return Fitted(value, size, [cut for _, cut in self._cuts if cut.kept < cut.total])

    def _step(self, value: Any, room: int, place: ValuePath) -> _Step:
        size = self._size(value)
        if size <= room:
            return value, size
        value = self._open(value, place.depth)
        if isinstance(value, str):
            text, used = _cut_string(value, room)
            self._cuts.append((size, Cut(place, "characters", len(text) - len(MARK), len(value))))
            return text, used
        if isinstance(value, list):
            return (yield from self._cut_list(value, size, room, place))
        return (yield from self._cut_object(value, size, room, place))

    def _cut_list(self, items: list[Any], size: int, room: int, place: ValuePath) -> _Step:
        kept: list[Any] = []
        used = 2 + self._extend(kept, items, room - 2)
        cut = Cut(place, "items", len(kept), len(items))
        if kept or not items or self._least(items[0], _LEAST_IN_MAP) > room - 2:
            self._short_lists.append((kept, items, cut))
            self._cuts.append((size - used, cut))
            return kept, used
        cut.kept = 1
        self._cuts.append((size - self._size(items[0]), cut))
        first, used = yield items[0], room - 2, place.child(0)
        return [first], used + 2

    def _cut_object(self, fields: dict[str, Any], size: int, room: int, place: ValuePath) -> _Step:
        least, used = self._admit(fields, room)
        kept = dict(islice(fields.items(), len(least)))
        if len(kept) < len(fields):
            lost = size - sum(self._size(child) for child in kept.values())
            self._cuts.append((lost, Cut(place, "keys", len(kept), len(fields))))
        # The smallest values go first, so that the room which they do not need goes to the larger ones.
        by_want = sorted(kept, key=lambda key: self._size(kept[key]) - least[key])
        for served, key in enumerate(by_want):
            share = least[key] + (room - used) // (len(kept) - served)
            kept[key], taken = yield kept[key], share, place.child(key)
            used += taken - least[key]
        return kept, used

    def _admit(self, fields: dict[str, Any], room: int) -> tuple[dict[str, int], int]:
        """The first keys that fit, each with the least that its value gets; and the sum with the syntax."""
        least: dict[str, int] = {}
        used = 2
        for key, child in fields.items():
            need = self._least(child, _LEAST_IN_RECORD if len(fields) <= _RECORD_KEYS else _LEAST_IN_MAP)
            # An object with many keys is a map, where some whole entries are more use than the start of each.
            is_entry = len(fields) > (_RECORD_KEYS if _first_byte(child) == ord("{") else _MAP_KEYS)
            if is_entry and self._size(child) <= room // 4:
                need = self._size(child)
            cost = bool(least) + len(jsonio.dumps(key)) + 1 + need
            if used + cost > room:
                break
            least[key], used = need, used + cost
        return least, used

    def _extend(self, kept: list[Any], items: list[Any], room: int) -> int:
        """Move further whole items into `kept`, and return the bytes that they take."""
        used = 0
        while len(kept) < len(items):
            cost = bool(kept) + self._size(items[len(kept)])
            if used + cost > room:
                break
            kept.append(items[len(kept)])
            used += cost
        return used

    def _top_up(self, room: int) -> int:
        used = 0
        for kept, items, cut in self._short_lists:
            used += self._extend(kept, items, room - used)
            cut.kept = len(kept)
        return used

    def _least(self, value: Any, stump: int) -> int:
        """A number cannot be cut."""
        size = self._size(value)
        return min(size, stump) if _first_byte(value) in b'{["' else size

    def _size(self, value: Any) -> int:
        if isinstance(value, msgspec.Raw):
            return len(value)
        return self._sizes[id(value)] if isinstance(value, dict | list) else len(jsonio.dumps(value))

    def _open(self, value: Any, depth: int) -> Any:
        if not isinstance(value, msgspec.Raw):
            return value
        if id(value) not in self._opened:
            self._opened[id(value)] = self._decode(value, depth)
        return self._opened[id(value)]

    def _decode(self, raw: msgspec.Raw, depth: int) -> Any:
        if depth < _LAZY_LEVELS and (split := _split.get(_first_byte(raw))):
            try:
                return split(raw)
            except RecursionError:
                pass
        value = jsonio.loads_deep(bytes(raw))
        self._measure(value)
        return value

    def _measure(self, value: Any) -> None:
        containers = [value] if isinstance(value, dict | list) else []
        for container in containers:
            children = container.values() if isinstance(container, dict) else container
            containers += [child for child in children if isinstance(child, dict | list)]
        for container in reversed(containers):
            size = 1 + max(len(container), 1)
            if isinstance(container, dict):
                size += sum(len(jsonio.dumps(key)) + 1 + self._size(item) for key, item in container.items())
            else:
                size += sum(map(self._size, container))
            self._sizes[id(container)] = size


def _first_byte(value: Any) -> int:
    if isinstance(value, msgspec.Raw):
        return memoryview(value)[0]
    return _OPENERS.get(type(value), 0)


def _cut_string(text: str, room: int) -> tuple[str, int]:
    """The longest start of the text that fits with the mark, and its size."""
    lengths = range(min(len(text), room) + 1)
    too_long = bisect_right(lengths, room, key=lambda length: len(jsonio.dumps(text[:length] + MARK)))
    kept = text[: too_long - 1] + MARK
    return kept, len(jsonio.dumps(kept))
