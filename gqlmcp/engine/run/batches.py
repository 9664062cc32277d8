"""Fetches a link's answers many at a time, and matches them by id.

A list route may cut its answer, hide rows or ignore the ids. So a row that did not come is never taken to
be missing: its key is left for the link's own route, whose answer or error is the one that counts.
"""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache, partial
from typing import Any, TypedDict

import msgspec

from gqlmcp.catalog.model import Arguments, Batch, Link
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.engine.meter import JSON_BYTES_PER_UNIT, Meter
from gqlmcp.engine.run.calls import Calls
from gqlmcp.engine.run.links import UNKNOWN, LinkKey, fill, id_text, link_arguments, values_at
from gqlmcp.errors import CallError
from gqlmcp.upstream.messages import Reply

Use = Callable[[LinkKey, Reply], Awaitable[None]]

_FEW = 4
"""No more ids than this that a batch left out are likelier gone than cut off, and are not batched again."""


class Batches:
    """For the keys that one level asks of one link."""

    def __init__(self, calls: Calls, meter: Meter, link: Link, use: Use) -> None:
        assert link.batch is not None
        self._calls = calls
        self._meter = meter
        self._link = link
        self._batch: Batch = link.batch
        self._use = use
        self._position = link.inputs.index(link.batch.replaces)
        self._answered: set[LinkKey] = set()
        self._is_useless = False

    async def answer(self, keys: list[LinkKey]) -> list[LinkKey]:
        """Use the answers that batches give, and return the other keys."""
        scopes: dict[LinkKey, list[LinkKey]] = defaultdict(list)
        await self._meter.each(partial(self._sort_into, scopes), keys, 2)
        size = self._batch.size
        parts = (own[start : start + size] for own in scopes.values() for start in range(0, len(own), size))
        several = (part for part in parts if len(part) > 1)
        await self._calls.for_each(several, self._fetch, self._batch.operation)
        return [key for key in keys if key not in self._answered]

    def _sort_into(self, scopes: dict[LinkKey, list[LinkKey]], key: LinkKey) -> None:
        text, separator = id_text(self._id(key)), self._batch.separator
        if text and not (separator and separator in text):
            scope = key[: self._position] + key[self._position + 1 :] if type(key) is tuple else None
            if not scope or UNKNOWN not in scope:
                scopes[scope].append(key)

    def _id(self, key: LinkKey) -> Any:
        return key[self._position] if type(key) is tuple else key

    async def _fetch(self, keys: list[LinkKey]) -> None:
        while not self._is_useless:
            rows = await self._rows(keys)
            for key in keys:
                if row := rows.get(str(self._id(key))):
                    self._answered.add(key)
                    await self._use(key, Reply(200, bytes(row), size=len(row)))
            asked, keys = len(keys), [key for key in keys if key not in self._answered]
            if len(keys) <= _FEW or len(keys) == asked:
                return

    async def _rows(self, keys: list[LinkKey]) -> dict[str | None, msgspec.Raw]:
        """Each row as it was sent, by its id. An id that two rows have is left out."""
        batch, ids = self._batch, list(map(self._id, keys))
        try:
            reply = await self._calls.share(batch.operation, self._arguments(keys[0], ids))
        except CallError:
            self._is_useless = True
            return {}
        await self._meter.work(reply.size // JSON_BYTES_PER_UNIT, reply.size)
        try:
            rows, heads = (_decoded_rows(reply.json or b"", batch.rows_at, key) for key in (None, batch.key))
        except (msgspec.DecodeError, ValueError, RecursionError):
            self._is_useless = True
            return {}
        found = await self._meter.map(lambda part: list(map(id_text, values_at(part, batch.key))), heads)
        counts = Counter(found)
        self._is_useless |= not counts.keys() <= set(map(str, ids))
        return {one: row for one, row in zip(found, rows, strict=True) if counts[one] == 1}

    def _arguments(self, key: LinkKey, ids: Iterable[Any]) -> Arguments:
        batch = self._batch
        arguments = link_arguments(self._link, key, {}, without=batch.replaces)
        for place in batch.constants:
            fill(arguments, place, place.constant)
        fill(arguments, batch.place, batch.separator.join(map(str, ids)) if batch.separator else ids)
        return arguments


def _decoded_rows(body: bytes, at: Keys, key: Keys | None) -> list[Any]:
    """The rows at these keys: undecoded, or with nothing but `key`."""
    rows: list[Any] = values_at([_decoder(at, key).decode(body)], at)[0]
    return rows


@lru_cache(maxsize=256)
def _decoder(at: Keys, key: Keys | None) -> msgspec.json.Decoder[Any]:
    row = msgspec.Raw if key is None else _holding(key, Any)
    return msgspec.json.Decoder(_holding(at, list[row]))  # type: ignore[valid-type]


def _holding(keys: Keys, inner: Any) -> Any:
    if not keys:
        return inner
    return TypedDict("Holder", {keys[0]: _holding(keys[1:], inner)})  # type: ignore[operator]
