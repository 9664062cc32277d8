"""What the pager hands over, and how it words its doubts."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.engine.paging.request import Overlay, PagedRequest
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream import Reply

_ORDERING = re.compile("sort|order(ing|_?by)?$", re.IGNORECASE)
_SHOWN_FILTERS = 12


@dataclass(slots=True)
class Page:
    reply: Reply
    repeated: Collection[int] = ()
    """The indexes of the rows that an earlier page gave."""


@dataclass(slots=True)
class Progress:
    rows_at: Keys | None = None
    """Wire keys from the answer down to the rows: empty for a bare list, None if there are none."""
    read: int = 0
    total: int | None = None
    """As the route states it, until every row is read."""
    next: Arguments | None = None
    """Laid over the caller's arguments, these make the next call."""
    complete: bool = False
    """No row after those read remains."""
    doubt: CallError | None = None
    """Rows were or may be unread, repeated or shifted."""
    gave_up: bool = False
    """gqlmcp itself stopped early."""
    from_start: bool = True
    """False if the caller wrote a position past the first row."""


@dataclass(frozen=True, slots=True)
class Doubt:
    cause: str
    """The clause after "but" in the error's message."""
    gave_up: bool = True
    advice: str | None = None
    """In place of the route's filters and the next call."""

    def error(self, request: PagedRequest, progress: Progress, following: Overlay | None) -> CallError:
        read, total = progress.read, progress.total
        rows = f"{read:,} of {total:,} rows" if total is not None and total > read else f"{read:,} rows"
        advice = self.advice or _ways_on(request, following)
        details = {"read": read} if total is None else {"read": read, "total": total}
        message = f"Read {rows} of {request.operation.label}, but {self.cause}. {advice}"
        return CallError(Code.INCOMPLETE, message, **details)


def over_budget(needed: int | None) -> Doubt:
    cause = f"the rest needs {needed:,} more calls, which is" if needed else "another page would be"
    return Doubt(f"{cause} more than this request has left (--max-calls)")


def failed(error: CallError) -> Doubt:
    return Doubt(f"the next page failed ({error.code}): {error.message.rstrip('.')}")


def shifted(request: PagedRequest, cause: str) -> Doubt:
    orderings = [name for name in request.paging.filters if _ORDERING.search(name)]
    order = f", ordered by a unique key with {orderings[0]}" if orderings else ""
    advice = f"Run it again{order}, or narrow it to one page{_with_filters(request)}."
    return Doubt(f"{cause}, so rows may be missing", gave_up=False, advice=advice)


def no_way_on(request: PagedRequest, cause: str, gave_up: bool = True) -> Doubt:
    size = request.size
    own = (
        f" Write {size.argument} yourself to accept that many rows." if size and not request.has_size else ""
    )
    setting = "If it can be paged, the operator can say how in a [[paging]] setting."
    return Doubt(cause, gave_up, f"Narrow the list{_with_filters(request)}.{own} {setting}")


def _ways_on(request: PagedRequest, following: Overlay | None) -> str:
    narrow = f"Narrow the list{_with_filters(request)}"
    if not following:
        return f"{narrow}."
    written = ", ".join(f"{one.argument}: {jsonio.dumps(value).decode()}" for one, value in following.items())
    shown = written if len(written) < 200 else "the arguments in extensions.pages"
    return f"{narrow}, or go on from {shown} with @all."


def _with_filters(request: PagedRequest) -> str:
    names = [name for name in request.paging.filters if not _ORDERING.search(name)]
    if not names:
        return " through another route"
    more = f" and {len(names) - _SHOWN_FILTERS} more" if len(names) > _SHOWN_FILTERS else ""
    return f" with the route's own arguments ({', '.join(names[:_SHOWN_FILTERS])}{more})"
