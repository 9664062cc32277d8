"""How large a page to ask for, and whether an answer may have been cut."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from gqlmcp.catalog.paging.model import Control
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.engine.paging.reading import Reading, whole
from gqlmcp.engine.paging.request import Overlay, PagedRequest
from gqlmcp.errors import CallError, Code

Read = Callable[[Overlay], Awaitable[Reading]]

_USUAL = 100
"""Asked for first where no maximum is declared. Few routes refuse it, and most lists end within it."""
_LARGE = 1_000
_LARGEST_PAGE = 10_000
_WHOLE = 100_000
"""Asked of a route that takes only a limit."""
_IS_LIMIT = re.compile("x?(pagination)?(limit|max(results|items|rows|records))").fullmatch
_REFUSALS = frozenset({Code.LIMIT_EXCEEDED, Code.TIMEOUT, *(f"HTTP_{n}" for n in (400, 413, 416, 422, 500))})


@dataclass(slots=True)
class FirstPage:
    request: PagedRequest
    reading: Reading
    asked: int | None = None
    """The size that gqlmcp sent."""

    @property
    def sizing(self) -> Overlay:
        return {self.request.size: self.asked} if self.request.size and self.asked else {}

    @property
    def expected(self) -> int | None:
        """How many rows a full page has, if the route does as it is asked."""
        if (size := self.request.size) is None:
            return None
        echo = self.reading.values.get((size.key,))
        known = self.asked or self.request.written_size or size.default
        return known or (echo if echo == self.reading.count > 1 and self.request.styles else None)

    @property
    def is_full(self) -> bool:
        return self.reading.count == self.expected

    @property
    def may_be_cut(self) -> bool:
        """The page is full, or its length is one at which a route may cut a page without saying."""
        count, size, expected = self.reading.count, self.request.size, self.expected
        if self.is_full or not count:
            return self.is_full
        if size is None or expected is None or count > expected:
            return is_round(count) and not (size and size.default and not size.sure)
        if count < (size.default or 0) or not size.sure:
            return False
        # A documented maximum is trusted, unless a cursor can be tried for more.
        has_cursor = self.request.paging.possible or any(one.kind == "cursor" for one in self.request.styles)
        may_cut = expected > (size.maximum or 0) or (bool(has_cursor) and not self.reading.tokens)
        return may_cut and (is_round(count) or count == size.default)

    @property
    def states_its_cut(self) -> bool:
        """It names the limit that it applied, and has that many rows. A `size` may only count them."""
        reading = self.reading
        if not (self.asked and 0 < reading.count != reading.total):
            return False
        limits = (value for place, value in reading.values.items() if _IS_LIMIT(plain(place[-1])))
        return reading.count in map(whole, limits)


def is_round(count: int) -> bool:
    """People choose page sizes such as 20, 25, 64 and 500."""
    units = (10, 25) if count <= 100 else (50,) if count <= 1_000 else (500,)
    return count >= 10 and (count.bit_count() == 1 or any(count % unit == 0 for unit in units))


async def read_first(request: PagedRequest, read: Read, wanted: int | None) -> FirstPage:
    """Raises what the route answers to the caller's own arguments, if that fails too."""
    size = request.free_size
    if size is not None and size.sure:
        usual = min(size.maximum, _most(request)) if size.maximum else max(_USUAL, size.default or 0)
        if first := await _ask(request, read, _allowed(size, min(usual, wanted or usual)), 0, strict=True):
            is_split = first.reading.names_next and first.reading.count < (first.asked or 0)
            if not (is_split and may_bound_all(size) and first.asked != wanted):
                return first
    return FirstPage(request, await read({}))


def may_bound_all(size: Control | None) -> bool:
    """OData's `$top` bounds the rows of all pages together, where the route makes pages of its own."""
    return size is not None and size.key.lower().endswith("top")


async def enlarged(first: FirstPage, read: Read, wanted: int | None) -> FirstPage:
    """The first page again, at a larger size, where the route may allow one and that saves calls."""
    request, reading = first.request, first.reading
    size, count = request.free_size, reading.count
    if size is None or not first.is_full or reading.more is False or count >= (wanted or _WHOLE):
        return first
    goes_on = bool(request.styles) or reading.names_next
    known = [number for number in (wanted, reading.total) if number and number > count]
    if (goes_on and known and min(known) <= 3 * count) or not (size.sure or goes_on):
        return first
    if size.sure and first.asked is None:
        return first  # A larger size was refused already.
    most = min(size.maximum, _most(request)) if size.maximum else _LARGE if goes_on else _WHOLE
    for asked in dict.fromkeys((most, min(most, _LARGE))):
        asked = _allowed(size, min(asked, wanted or asked))
        if asked > count and (larger := await _ask(request, read, asked, count, strict=False)):
            return larger if larger.reading.count > count else _cut_at(first, larger)
    return first


def _cut_at(first: FirstPage, larger: FirstPage) -> FirstPage:
    """With no more rows than before, the route either cuts its pages there or has no more."""
    same = larger.reading.count == first.reading.count
    return larger if same and not first.request.styles and not first.reading.names_next else first


async def _ask(request: PagedRequest, read: Read, asked: int, above: int, strict: bool) -> FirstPage | None:
    """None if the route refuses that size, and also the one that its refusal names."""
    assert request.size is not None
    for last_try in (False, True):
        try:
            reading = await read({request.size: asked})
            return None if reading.is_broken and above else FirstPage(request, reading, asked)
        except CallError as error:
            if strict and error.code not in _REFUSALS:
                raise
            named = None if last_try else _limit_in(error, above, asked)
        if named is None:
            break
        asked = named
    return None


def _limit_in(error: CallError, above: int, below: int) -> int | None:
    """The bound in a refusal such as "limit must be at most 200"."""
    said = f"{error.details.get('detail')} {error.details.get('body')}"[:2_000]
    numbers = {int(number) for number in re.findall(r"(?<![\w.-])[0-9]{2,6}(?![\w-]|\.\d)", said)}
    numbers.discard(error.details.get("http_status"))
    return max((number for number in numbers if above < number < below), default=None)


def _most(request: PagedRequest) -> int:
    return _WHOLE if request.paging.convention == "limit" else _LARGEST_PAGE


def _allowed(size: Control, asked: int) -> int:
    return size.maximum if size.only_listed and size.maximum else max(asked, size.minimum or 1)
