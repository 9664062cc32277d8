"""Routes on which paging is optional: they give every row until they are sent a position."""

from gqlmcp.engine.paging.calls import PageCalls
from gqlmcp.engine.paging.identity import RowIdentity, ids_in
from gqlmcp.engine.paging.progress import Doubt, failed
from gqlmcp.engine.paging.reading import Reading
from gqlmcp.engine.paging.sizes import FirstPage, is_round
from gqlmcp.engine.paging.walks import Walk
from gqlmcp.errors import CallError
from gqlmcp.upstream import Reply


async def is_unpaged(first: FirstPage, calls: PageCalls) -> bool:
    """Some routes give every row, whatever the size, until they are sent a page number."""
    count, styles, size = first.reading.count, first.request.styles, first.asked or first.expected
    if not size or count <= size or not styles or styles[0].kind != "page":
        return False
    if first.request.has_position or (first.reading.total or 0) > count or first.reading.more:
        return False
    identity, pages = RowIdentity(first.reading, first.request.operation.path, ids_in), []
    # One of these holds the row after the last one given, whether pages start at 0 or at 1.
    for number in (count // size, count // size + 1):
        try:
            reading = await calls.read(first.sizing | {styles[0].position: number})
        except CallError:
            return False
        pages += identity.marks(found := Reading(first.request.paging, reading.reply))
        if found.count > size:
            return False
    return bool(pages) and not identity.has_twins and set(pages) <= set(identity.first)


def envelope_in(first: FirstPage, reply: Reply) -> Reading | None:
    """The reply as a page, if it has rows in an envelope where the first answer was a bare list."""
    page = Reading(first.request.paging, reply)
    if first.reading.rows_at != () or not page.rows_at or page.rows_at not in page.lists or reply.notice:
        return None
    may_be_an_error = page.tells_of_error or (page.status and not page.count and not page.total)
    return None if may_be_an_error else page


async def doubt_of_bare_list(first: FirstPage, page: Reading, walk: Walk, calls: PageCalls) -> Doubt | None:
    """The route may have cut its bare list. `page` is the envelope that the walk's upcoming call gave."""
    count, seen = first.reading.count, 0
    identity = RowIdentity(first.reading, first.request.operation.path, ids_in)
    advice = "Write a paging argument, and put @all on the list inside that answer."
    doubt, known = Doubt("its pages, which have another shape, hold more", advice=advice), set(identity.first)
    while (seen := seen + page.count) <= count + 1:
        total = page.total if page.total_is_clear or (page.total or 0) > page.count else None
        if (total or 0) > count or not known.issuperset(identity.marks(page)):
            return doubt
        # A list that is longer than a page was not cut to a page, but may have been at a round number.
        is_uncut = walk.overlap < page.count < count and not (is_round(count) or first.may_be_cut)
        if is_uncut or page.more is False or total == count > page.count or not (page.count or page.more):
            return None
        walk.advance(page, page.count)
        if walk.upcoming is None or not page.count:
            break
        try:
            following = envelope_in(first, (await calls.read(walk.upcoming)).reply)
        except CallError as error:
            return failed(error)
        if following is None:
            break
        page = following
    return doubt
