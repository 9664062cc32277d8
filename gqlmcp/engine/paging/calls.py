"""The calls for one list, with those that are made ahead of their turn."""

from asyncio import Future, wait
from collections import deque
from collections.abc import Callable, Collection

from gqlmcp.catalog.model import Arguments
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.engine.paging.reading import Reading
from gqlmcp.engine.paging.request import Overlay, PagedRequest
from gqlmcp.errors import CallError
from gqlmcp.upstream import Reply

Call = Callable[[Arguments], Future[Reply]]


class PageCalls:
    """`call` may give the answer to an earlier call of the same request. `call_again` never does."""

    def __init__(
        self,
        request: PagedRequest,
        call: Call,
        call_again: Call,
        calls_left: Callable[[], int],
        may_check: Callable[[], bool],
        places: Collection[Keys],
    ) -> None:
        self.rows_at: Keys | None = None
        """Set once the first page has shown it."""
        self.request = request
        self.may_check = may_check
        self._call = call
        self._call_again = call_again
        self._calls_left = calls_left
        self._places = places
        self._ahead: deque[tuple[Overlay, Future[Reply]]] = deque()
        self._has_read_ahead = False
        self._is_rate_limited = False

    @property
    def left(self) -> int:
        """How many more pages can be read, counting those that are under way."""
        return self._calls_left() + len(self._ahead)

    async def read(self, overlay: Overlay) -> Reading:
        return self.reading_of(await self._call(self.request.laid(overlay)))

    async def read_again(self, overlay: Overlay) -> Reading:
        return self.reading_of(await self._call_again(self.request.laid(overlay)))

    async def read_in_turn(self, ahead: Callable[[int], Overlay], window: int) -> Reading:
        """Reads the page `ahead(0)`, with calls under way for those after it, to that many in all."""
        started, window = self._ahead, 1 if self._is_rate_limited else window
        if started and (started[0][0], started[-1][0]) != (ahead(0), ahead(len(started) - 1)):
            self.drop()
        while not started or (len(started) < window and self._calls_left() > 0):
            overlay = ahead(len(started))
            try:
                started.append((overlay, self._call(self.request.laid(overlay))))
            except CallError:
                if not started:
                    raise
                break
        self._has_read_ahead |= len(started) > 1
        overlay, future = started.popleft()
        try:
            return self.reading_of(await future)
        except CallError as error:
            is_refused = error.code == "HTTP_429" or "retry_after" in error.details
            if not (is_refused and self._has_read_ahead and self._calls_left() > 0):
                raise
        # It may have used up its tries or its time in a queue with the other pages, so it gets a turn alone.
        self._is_rate_limited = True
        if started:
            await wait([future for _, future in started])
        return await self.read_again(overlay)

    def drop(self) -> None:
        while self._ahead:
            _, future = self._ahead.pop()
            # Asking for the exception keeps it out of asyncio's log.
            if not future.cancel() and not future.cancelled():
                future.exception()

    def reading_of(self, reply: Reply) -> Reading:
        return Reading(self.request.paging, reply, self.rows_at, self._places)
