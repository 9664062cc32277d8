"""What a single answer shows of the rows after it."""

from gqlmcp.catalog.model import Arguments, Operation
from gqlmcp.catalog.paging.model import HEADER, place_name
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.catalog.shapes import OneOf
from gqlmcp.engine.paging.progress import Doubt, Progress, no_way_on
from gqlmcp.engine.paging.reading import Reading
from gqlmcp.engine.paging.request import Overlay, PagedRequest
from gqlmcp.engine.paging.sizes import FirstPage, is_round
from gqlmcp.engine.paging.walks import NumberedWalk, TokenWalk, Walk, choose_walk
from gqlmcp.upstream import Reply


def one_page(operation: Operation, arguments: Arguments, reply: Reply) -> Progress | None:
    """For a call that was made as the caller wrote it. None unless rows may remain unread."""
    paging = operation.paging
    if paging is None:
        return None
    pageable = paging.styles or paging.size or paging.unknown
    if not pageable and not reply.headers and (reply.json or b"[").startswith(b"["):
        return None
    reading = Reading(paging, reply)
    says_something = reading.tokens or reading.total or reading.more or reading.pages
    if reading.rows_at is None or not (pageable or says_something):
        return None
    progress = progress_of(FirstPage(PagedRequest(operation, paging, arguments), reading))
    return None if progress.complete else progress


def progress_of(first: FirstPage) -> Progress:
    """After a page that is read alone."""
    request, reading = first.request, first.reading
    walk = choose_walk(first)
    start, total, count = start_of(first, walk), stated_total(first), reading.count
    if total is not None and start is not None and reading.more is None:
        complete = start + count >= total
    elif isinstance(walk, TokenWalk):
        complete = says_last(first)
    elif reading.number == reading.pages not in (None, 0, 1) and not (reading.more or reading.names_next):
        complete = True
    else:
        complete = says_last(first) or unread_after(first, None if start is None else total) is None
    progress = Progress(reading.rows_at, count, total, complete=complete, from_start=start == 0)
    if not complete and walk and walk.following:
        progress.next = request.changes(walk.following | _size_to_keep(first, walk))
    return progress


def start_of(first: FirstPage, walk: Walk | None) -> int | None:
    """How many rows lie before the first page, if that is known."""
    return walk.start if walk else None if first.request.has_position else 0


def stated_total(first: FirstPage) -> int | None:
    """A number that is no larger than the page may count only the page. A `count` may echo the size."""
    reading = first.reading
    total = reading.total
    size = first.request.size
    is_echo = size and "count" in size.key.lower() and not reading.total_is_clear and total == first.expected
    return total if total is not None and total > reading.count and not is_echo else None


def says_last(first: FirstPage) -> bool:
    """Whether the first page says that it is the last."""
    reading, paging = first.reading, first.request.paging
    if reading.more is not None or reading.names_next:
        return reading.more is False
    count = reading.count
    if reading.total == count and reading.total_is_clear and not (first.may_be_cut or is_round(count)):
        return True
    if reading.pages in (0, 1) and not first.is_full:
        return True
    if any(token is not None for token in reading.tokens.values()):
        return False
    if not any(style.kind in ("page", "offset") for style in first.request.styles):
        vague = reading.tokens or paging.place_of("token")
        is_told = reading.clear or paging.place_of("next") or (vague and first.expected and not first.is_full)
        return bool(is_told) and not (first.may_be_cut and _next_is_in_another_shape(first))
    return names_no_next(first.request, reading) or bool(paging.place_of("next") and not first.may_be_cut)


def is_last_by_silence(first: FirstPage) -> bool:
    """It may have been cut, and is the last only since it names no next page. Some routes never name one."""
    reading = first.reading
    has_other_signs = any(sign is not None for sign in (reading.more, reading.total, reading.pages))
    return first.may_be_cut and not has_other_signs and says_last(first)


def _next_is_in_another_shape(first: FirstPage) -> Keys | None:
    """The documented place of the next page, if this answer may be of a shape that has no such place."""
    reading, place = first.reading, first.request.paging.place_of("next", "token")
    if place is None or place[0] == HEADER or reading.tokens:
        return None
    has_shapes = isinstance(first.request.operation.result.shape, OneOf)
    return place if has_shapes or reading.rows_at == () else None


def names_no_next(request: PagedRequest, reading: Reading) -> bool:
    """For numbered pages. A route that also has a cursor may fill that in only when it is sent one."""
    cursors = (style.position for style in request.paging.styles if style.kind == "cursor")
    is_told = all(request.written(cursor) is not None for cursor in cursors)
    return bool(reading.clear) and not reading.names_next and is_told


def unread_after(first: FirstPage, total: int | None) -> Doubt | None:
    """Why rows may follow a page from which there is no way on."""
    request, reading = first.request, first.reading
    size, count = request.size, reading.count
    numbered = reading.pages and reading.pages > (reading.number or 1) and (reading.number or request.styles)
    if total is not None or reading.more or (reading.more is None and (reading.names_next or numbered)):
        return no_way_on(request, "it has more, and no way to ask for them is known")
    if says_last(first) or (size and not size.sure and request.has_size and not request.styles):
        return None
    if first.may_be_cut and (place := _next_is_in_another_shape(first)):
        cause = f"it may have more, and names its next page only in an answer that has {place_name(place)}"
        return no_way_on(request, cause, gave_up=False)
    if size and first.is_full:
        cause = f"that is all that {size.argument} allows, so it may have more"
        return no_way_on(request, cause, gave_up=size.sure)
    if (size or request.styles) and first.may_be_cut:
        return no_way_on(request, "it may have cut the list at that round number", gave_up=False)
    if first.states_its_cut:
        return no_way_on(request, "it says that it gives no more than that", gave_up=False)
    for control in request.paging.unknown:
        if count and (is_round(count) or count == control.default):
            return no_way_on(request, f"{control.argument} suggests that this is one page", gave_up=False)
    return None


def _size_to_keep(first: FirstPage, walk: Walk) -> Overlay:
    """Without a documented default, a call that names a position may get pages of another size."""
    kinds = {style.kind for style in first.request.paging.styles}
    size = walk.resizable() if isinstance(walk, NumberedWalk) and len(kinds) > 1 else None
    return {size: walk.step} if size and size.default is None else {}
