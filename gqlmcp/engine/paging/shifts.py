"""Notices that rows were deleted while a list was read by page number or offset.

The later rows then move up, so one is skipped and none repeats. Only a page that was read before the
deletion, and lies at or after the deleted row, shows it when it is read again.
"""

from contextlib import suppress
from typing import NamedTuple

from gqlmcp.engine.paging.calls import PageCalls
from gqlmcp.engine.paging.identity import RowIdentity
from gqlmcp.engine.paging.reading import Reading
from gqlmcp.engine.paging.request import Overlay
from gqlmcp.engine.paging.seen import Marks
from gqlmcp.errors import CallError

_MOST_PAGES = 4


class _Kept(NamedTuple):
    overlay: Overlay
    marks: Marks
    by_id: bool


class Shifts:
    """Keeps a few pages to read again: the first, and others that are spread evenly over the list."""

    def __init__(self, identity: RowIdentity, calls: PageCalls) -> None:
        self._identity = identity
        self._calls = calls
        self._kept: list[_Kept] = []
        self._offered = 0
        self._stride = 1

    def offer_last_page(self, overlay: Overlay) -> None:
        if self._offered % self._stride == 0:
            self._kept.append(_Kept(overlay, self._identity.last, self._identity.by_id))
        if len(self._kept) > _MOST_PAGES:
            self._kept, self._stride = self._kept[::2], self._stride * 2
        self._offered += 1

    async def found(self, has_total: bool) -> bool:
        """A total hides a deletion only if a row is added with it, as at the two ends of a queue or a log.

        A call that fails, or that the budget has no room for, shows nothing.
        """
        with suppress(CallError):
            for page in self._kept[: 1 if has_total else None]:
                if not self._calls.may_check():
                    break
                again = await self._calls.read_again(page.overlay)
                if not again.is_broken and self._differs(page, again):
                    return True
        return False

    def _differs(self, page: _Kept, again: Reading) -> bool:
        marks = self._identity.id_marks(again) if page.by_id else self._identity.text_marks(again)
        if sorted(marks) == sorted(page.marks):
            return False
        # With no id, new text in a row's place may be the same row with a new value.
        before = set(page.marks)
        return page.by_id or any(
            new != old and new in before for new, old in zip(marks, page.marks, strict=False)
        )
