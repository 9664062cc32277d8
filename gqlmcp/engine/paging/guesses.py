"""Guesses a way on where no parameter's name reveals one.

In this package a "way on" is a way to ask for the next page. Each guess is tried on known rows, and used
only if it holds.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.paging.model import HEADER, Control, PageStyle, Paging
from gqlmcp.catalog.paging.rows import Keys, plain
from gqlmcp.catalog.paging.signals import is_private
from gqlmcp.engine.paging.calls import PageCalls
from gqlmcp.engine.paging.identity import RowIdentity, id_values, ids_in
from gqlmcp.engine.paging.reading import Reading, whole
from gqlmcp.engine.paging.request import Overlay, is_url
from gqlmcp.engine.paging.sizes import FirstPage
from gqlmcp.errors import CallError

_MOST_TRIES = 3
_TOKEN_WORD = re.compile("token|cursor|marker|resume|continu|pointer|position|next|after|last|more")
_TAKES_ONLY_TOKENS = re.compile("token|cursor|marker|resume|continu|pointer")
_AFFIXES = re.compile("^x?(next(page)?|last|continuation)?")
_NO_TOKEN = re.compile(
    r"^(content|cache|accept|access|strict|referrer|cross|permissions|cf|x-(content|frame|xss|forwarded))-|"
    r"server|vary|via|connection|encoding|keep-alive|expires|pragma|modified|powered|version|trace|"
    r"request|correlation|rate|time|date|status|message|^(ok|code|msg|object|kind|type|url|limit|size)$"
)
_PREVIOUS = re.compile("prev|first|self|current|total|count")


class Guesses:
    """For a first page after which neither the document nor the answer names a way on."""

    def __init__(self, first: FirstPage, calls: PageCalls) -> None:
        self._first = first
        self._calls = calls
        request = first.request
        cursors = (style.position for style in request.styles if style.kind == "cursor")
        self._takers = [one for one in (*cursors, *request.paging.possible) if request.written(one) is None]

    async def convention(self, in_doubt: bool) -> Paging | None:
        """The route's paging with what was found. `in_doubt` says that the page looks as if more follow."""
        first, reading = self._first, self._first.reading
        if not self._takers or not reading.count:
            return None
        pairs = self._pairs(_values_in(reading))
        # A cursor that nothing is known to fill, beside a value with no known meaning.
        is_stray = bool(pairs) and self._takers[0].sure and not reading.tokens
        if not (in_doubt or is_stray or any(_may_fit(*pair) for pair in pairs)):
            return None
        half = await self._half_page()
        if half and half.names_next and not reading.names_next:
            return None  # The route names its next page as usual, and the first is the last.
        if half and (pair := await self._proved_token(half)):
            return self._with_token(*pair)
        for place, taker in pairs[:1] if half is None else ():
            if _may_fit(place, taker) or (is_stray and in_doubt):
                return self._with_token(place, replace(taker, sure=False))
        for taker in self._takers[:_MOST_TRIES] if in_doubt and reading.count > 1 else ():
            if style := await self._proved_last_id(taker):
                return replace(first.request.paging, styles=(style,))
        # Rows that move between calls spoil the proof. A token that moves with the page is still followed.
        for place, taker in pairs[:1] if half and in_doubt else ():
            if half and _may_fit(place, taker) and _values_in(half).get(place) != _values_in(reading)[place]:
                return self._with_token(place, replace(taker, sure=False))
        return None

    def _pairs(self, places: Iterable[Keys]) -> list[tuple[Keys, Control]]:
        """Where a token may be, with what may take it. The likeliest come first."""
        pairs = [(place, taker) for place in places for taker in self._takers]
        return sorted(
            pairs, key=lambda one: (not _names_match(*one), not _TOKEN_WORD.search(plain(one[0][-1])))
        )

    async def _half_page(self) -> Reading | None:
        """None if the route cannot be made to give a shorter page."""
        size, count = self._first.request.free_size, self._first.reading.count
        if size is not None and count // 2 >= (size.minimum or 1) and not size.only_listed:
            with suppress(CallError):
                half = await self._calls.read({size: count // 2})
                return half if 0 < half.count < count else None
        return None

    def _with_token(self, place: Keys, taker: Control) -> Paging:
        paging, style = self._first.request.paging, PageStyle("cursor", taker, self._first.request.size)
        others = {at: role for at, role in paging.signals.items() if role != "next"}
        return replace(paging, styles=(style,), signals=others | {place: "next"}, source="declared")

    async def _proved_token(self, half: Reading) -> tuple[Keys, Control] | None:
        """The token after half of the first page differs from that after all of it, and leads to the rest."""
        tokens, others = _values_in(half), _values_in(self._first.reading)
        for place, taker in self._pairs(at for at in tokens if tokens[at] != others.get(at))[:_MOST_TRIES]:
            if await self._starts_at(half.count, {taker: tokens[place]}):
                return place, replace(taker, sure=True)
        return None

    async def _proved_last_id(self, taker: Control) -> PageStyle | None:
        """The id of a row in the middle must lead to the rows after it."""
        first = self._first
        ids = id_values(first.reading, first.request.operation.path)
        half = len(ids) // 2
        if not ids or not await self._starts_at(half, {taker: ids[half - 1]}):
            return None
        style = PageStyle("cursor", replace(taker, sure=False), first.request.size, takes_id=True)
        numbers = [number for number in map(whole, ids) if number is not None]
        if numbers and numbers in (sorted(numbers), sorted(numbers, reverse=True)):
            return replace(style, order="rising" if numbers[0] < numbers[-1] else "falling")
        return style

    async def _starts_at(self, index: int, overlay: Overlay) -> bool:
        first = self._first
        identity = RowIdentity(first.reading, first.request.operation.path, ids_in)
        with suppress(CallError):
            rest = identity.first[index:]
            found = identity.marks(await self._calls.read(first.sizing | overlay))
            return found[: len(rest)] == rest
        return False


def _values_in(reading: Reading) -> dict[Keys, Any]:
    """What may be a token, beside the rows or in a header."""
    headers = {(HEADER, name): value for name, value in reading.other_headers.items()}
    return {
        place: value
        for place, value in (reading.values | headers).items()
        if type(value) in (str, int) and value and not is_url(value)
        if not (_NO_TOKEN.search(name := place[-1].lower()) or _PREVIOUS.search(name))
        if not is_private(name) or (place[0] != HEADER and name == "token")
    }


def _may_fit(place: Keys, taker: Control) -> bool:
    """The names match, or both are those of tokens, as `last_key` and `resume` are."""
    are_tokens = _TOKEN_WORD.search(plain(place[-1])) and _TAKES_ONLY_TOKENS.search(plain(taker.key))
    return bool(are_tokens) or _names_match(place, taker)


def _names_match(place: Keys, taker: Control) -> bool:
    """As `next_start` does `start`, and `X-Resume-Token` does `resume_token`."""
    name, wanted = plain(place[-1]), plain(taker.key)
    return wanted in (name.removeprefix("x"), _AFFIXES.sub("", name)) and bool(_TOKEN_WORD.search(name))
