"""The ways from one page to the next. A walk knows positions, and judges nothing."""

import re
from collections.abc import Iterator

from gqlmcp.catalog.paging.fields import role_of
from gqlmcp.catalog.paging.model import Control, PageStyle
from gqlmcp.catalog.paging.rows import Keys, plain
from gqlmcp.engine.paging.identity import id_values
from gqlmcp.engine.paging.reading import Reading, whole
from gqlmcp.engine.paging.request import Overlay, PagedRequest, is_url
from gqlmcp.engine.paging.seen import Marks
from gqlmcp.engine.paging.sizes import FirstPage, is_round

_NUMBERED = ("page", "offset")
_LEAST_TO_OVERLAP = 10


class Walk:
    """Follows what each page names as the next."""

    numbered = False
    """Its positions are numbers or ids, so only an empty page may show the end."""

    def __init__(self, first: FirstPage) -> None:
        self.request = first.request
        self.sizing = first.sizing
        self.step = first.reading.count
        """The length of a full page."""
        self.start: int | None = None if self.request.has_position else 0
        """How many rows lie before the first page."""
        self.sure = True
        """False until a second page has shown that the position is one."""
        self.overlap = 0
        """How many rows of the last page the upcoming one must repeat."""
        self.upcoming: Overlay | None = None
        """The next call. None where the last page named none."""

    @property
    def following(self) -> Overlay | None:
        """The next call as a caller would write it."""
        shown = self.upcoming and all(control.declared for control in self.upcoming)
        return self.upcoming if shown else None

    def ahead(self, pages: int) -> Overlay:
        """The call that many after the upcoming one, if every page is full. Only numbers can tell any."""
        assert self.upcoming is not None and not pages
        return self.upcoming

    def advance(self, reading: Reading, count: int) -> None:
        raise NotImplementedError

    def after(self, reading: Reading) -> Overlay | None:
        """The call that a page names as the next, if this walk goes by such names."""
        return None

    def is_lost(self, reading: Reading) -> bool:
        """Whether a page that gave no upcoming call may still have rows after it."""
        return False

    def resizable(self) -> Control | None:
        size = self.request.free_size
        return size if size and (size.sure or self.sizing) and not size.only_listed else None


class TokenWalk(Walk):
    def __init__(self, first: FirstPage, place: Keys) -> None:
        super().__init__(first)
        self._place = place
        self.sure = not first.request.is_guessed
        self.advance(first.reading, self.step)

    def advance(self, reading: Reading, count: int) -> None:
        self.upcoming = self.after(reading)
        moved = _positions(self.request, self.upcoming or {}).items()
        self.numbered = all(role_of(one.key)[0] in _NUMBERED and whole(to) is not None for one, to in moved)

    def after(self, reading: Reading) -> Overlay | None:
        named = _overlay_for(self.request, reading.tokens.get(self._place))
        if not named:
            return None
        # A next URL may leave the size out, and then its page number counts pages of the size sent.
        return self.sizing | named

    def is_lost(self, reading: Reading) -> bool:
        return reading.more is True or reading.tokens.get(self._place) is not None


class LastIdWalk(Walk):
    numbered = True

    def __init__(self, first: FirstPage, style: PageStyle) -> None:
        super().__init__(first)
        self._style = style
        self.sure = style.position.sure and style.kind == "last_id"
        self.advance(first.reading, self.step)

    @property
    def following(self) -> Overlay | None:
        return super().following and self._following

    def advance(self, reading: Reading, count: int) -> None:
        # A cursor may be an offset that equals the ids so far, so each page must show that it joins on.
        self.overlap = int(self._style.kind == "cursor" and count > 1)
        self._following = self.after(reading)
        self.upcoming = self.after(reading, self.overlap) if self.overlap else self._following

    def after(self, reading: Reading, back: int = 0) -> Overlay | None:
        """Going on from an id would skip rows if the ids were out of order or not unique."""
        ids = id_values(reading, self.request.operation.path)
        if not ids or not all(type(one) in (int, str) for one in ids) or len(set(ids)) < len(ids):
            return None
        numbers = [number for number in map(whole, ids) if number is not None]
        if self._style.order and numbers != sorted(numbers, reverse=self._style.order == "falling"):
            return None
        return self.sizing | {self._style.position: ids[-1 - back]}

    def is_lost(self, reading: Reading) -> bool:
        return bool(reading.rows)


class NumberedWalk(Walk):
    """Positions can be computed, so pages can be read ahead and out of turn."""

    numbered = True
    _style: PageStyle

    def _at(self, position: int) -> Overlay:
        return self.sizing | {self._style.position: position}

    def reconsider(self, before: Marks, marks: Marks, repeats: bool) -> bool:
        """Whether the second page disproves an assumption, so that another call must replace it."""
        raise NotImplementedError

    def windows(self) -> Iterator[tuple[int, Overlay]]:
        """Calls that span the start of the upcoming page, each with how many rows earlier it starts."""
        raise NotImplementedError


class OffsetWalk(NumberedWalk):
    """With no total to show a shift, each page starts on the last row of the one before."""

    def __init__(self, first: FirstPage, style: PageStyle) -> None:
        super().__init__(first)
        self._style = style
        written = whole(self.request.written(style.position))
        self._base = style.first or 0
        self._base_is_known = style.first is not None or written is not None
        self._offset = self._base if written is None else written
        self.start = max(self._offset - self._base, 0)
        self.sure = style.position.sure
        self._checked = (first.reading.total or 0) <= self.step
        self._asked_for = first.expected or 1
        self._offset += self.step or self._asked_for
        unproven = not (self.sure and self._base_is_known) and self.step > 1
        self._aim(int(unproven or (self._checked and self.step >= _LEAST_TO_OVERLAP)))

    def _aim(self, overlap: int) -> None:
        self.overlap = overlap
        self.upcoming = self._at(self._offset - overlap)

    @property
    def following(self) -> Overlay | None:
        known = self._base_is_known and self._style.position.declared
        return self._at(self._offset) if known else None

    def advance(self, reading: Reading, count: int) -> None:
        # After a page with no new row, the next starts where a full one would have ended.
        self._offset += (count if count > self.overlap else self.step or self._asked_for) - self.overlap
        self._base_is_known = True
        self._aim(int(self._checked and self.step >= _LEAST_TO_OVERLAP and count > 1))

    def ahead(self, pages: int) -> Overlay:
        return self._at(self._offset - self.overlap + pages * (self.step - self.overlap))

    def reconsider(self, before: Marks, marks: Marks, repeats: bool) -> bool:
        if self.overlap and repeats and not self._base_is_known and marks[:2] == before[-2:]:
            self._base, self._offset, self._base_is_known = 1, self._offset + 1, True
            self._aim(1)
            return True
        if self.overlap and repeats and marks == before and self.sure and is_round(self.step):
            # Some routes round an offset down to a whole page.
            self._checked = False
            self._aim(0)
            return True
        return False

    def windows(self) -> Iterator[tuple[int, Overlay]]:
        for back in range(self.step // 2, 0, -1):
            yield back, self._at(self._offset - back)


class PageNumberWalk(NumberedWalk):
    def __init__(self, first: FirstPage, style: PageStyle, named: int | None) -> None:
        """`named` is the second page's number, where the first page gives it."""
        super().__init__(first)
        self._style = style
        reading = first.reading
        written = whole(self.request.written(style.position))
        echo = reading.number if reading.number in (0, 1) else None
        self._base = next((n for n in (style.first, None if written else echo) if n is not None), None)
        if named in (1, 2) and written is None:
            self._base = named - 1
        self._number = (self._base or 0 if written is None else written) + 1
        self._proven = self._base is not None or written is not None
        self.sure = style.position.sure
        self.start = self._start(first, written)
        self._asked = self.sizing
        size, more = self.resizable(), (reading.total or 0) > self.step or reading.more or reading.names_next
        if size and first.asked and (size.minimum or 1) <= self.step < first.asked:
            # A route that cut the size may still count pages by the size that it was sent.
            self.sizing = {size: self.step} if more or is_round(self.step) else self.sizing
        self._expects_more = bool(more)
        self.upcoming = self._at(self._number)

    def _start(self, first: FirstPage, written: int | None) -> int | None:
        if not written or written == self._base:
            return 0
        return (written - self._base) * self.step if self._base is not None and first.is_full else None

    @property
    def following(self) -> Overlay | None:
        return super().following if self._proven else None

    def advance(self, reading: Reading, count: int) -> None:
        self._base = self._base if self._proven else 0
        self._number, self._proven = self._number + 1, True
        self.upcoming = self._at(self._number)

    def ahead(self, pages: int) -> Overlay:
        return self._at(self._number + pages)

    def reconsider(self, before: Marks, marks: Marks, repeats: bool) -> bool:
        if self._number == 1 and repeats and sorted(marks) == sorted(before):
            self._base, self._number, self._proven = 1, 2, True
        elif (
            self.sizing != self._asked and marks != before and (repeats or (self._expects_more and not marks))
        ):
            # The first page was short for another reason, such as rows that the caller may not see.
            self.sizing = self._asked
        else:
            return False
        self.upcoming = self._at(self._number)
        return True

    def windows(self) -> Iterator[tuple[int, Overlay]]:
        if (size := self.resizable()) is None:
            return
        base = self._base or 0
        boundary = (self._number - base) * self.step
        lengths = range(max(self.step // 2, size.minimum or 1, 2), self.step)
        for length in sorted(lengths, key=lambda length: -min(boundary % length, -boundary % length)):
            if back := boundary % length:
                yield back, {size: length, self._style.position: base + boundary // length}


def choose_walk(first: FirstPage) -> Walk | None:
    """What the answer names comes before what the document suggests."""
    request, reading = first.request, first.reading
    if request.styles and request.styles[0].takes_id:
        return LastIdWalk(first, request.styles[0])
    own = {style.position for style in request.styles if style.kind in _NUMBERED}
    for place, token in reading.tokens.items():
        named = _overlay_for(request, token)
        moved = _positions(request, named)
        is_number = whole(token) is not None and re.search("page|offset", plain(place[-1]))
        if own and (
            is_number or (moved and all(one in own and whole(moved[one]) is not None for one in moved))
        ):
            return _numbered_walk(first, _page_named(request, place, token, named))
        may_be_an_echo = own and place not in reading.clear and own.isdisjoint(moved)
        if named and not may_be_an_echo and not _conflicts(request, named):
            return TokenWalk(first, place)
    return _numbered_walk(first) or _last_id_walk(first)


def _numbered_walk(first: FirstPage, named: int | None = None) -> NumberedWalk | None:
    request = first.request
    for style in request.styles:
        written = request.written(style.position)
        if written is not None and whole(written) is None:
            continue
        if style.kind == "offset":
            return OffsetWalk(first, style)
        if style.kind == "page":
            return PageNumberWalk(first, style, named)
    return None


def _last_id_walk(first: FirstPage) -> LastIdWalk | None:
    styles = (style for style in first.request.styles if style.kind == "last_id")
    return next((walk for style in styles if (walk := LastIdWalk(first, style)).upcoming), None)


def _overlay_for(request: PagedRequest, token: object) -> Overlay:
    """Empty where the token cannot be sent."""
    if is_url(token):
        named = request.from_url(str(token))
        return named if _positions(request, named) else {}
    if type(token) not in (str, int):
        return {}
    ranked = sorted(request.styles, key=lambda style: ("cursor", "last_id", style.kind).index(style.kind))
    takers = (one.position for one in ranked if one.kind in ("cursor", "last_id") or one.position.text)
    return {control: token} if (control := next(takers, None)) else {}


def _positions(request: PagedRequest, overlay: Overlay) -> Overlay:
    return {control: value for control, value in overlay.items() if not request.is_size(control)}


def _page_named(request: PagedRequest, place: Keys, token: object, named: Overlay) -> int | None:
    if is_url(token):
        return next((whole(named.get(one.position)) for one in request.styles if one.kind == "page"), None)
    return whole(token) if "page" in plain(place[-1]) else None


def _conflicts(request: PagedRequest, named: Overlay) -> bool:
    """A cursor cannot be sent beside a position of another style that the caller wrote."""
    written = (style.position for style in request.styles if request.written(style.position) is not None)
    return any(control not in named for control in written)
