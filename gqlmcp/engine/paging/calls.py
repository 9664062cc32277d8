"""The calls for one list, with those that are made ahead of their turn."""

from asyncio import Future
from collections import deque
from collections.abc import Callable, Collection

from gqlmcp.catalog.model import Arguments
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.engine.paging.reading import Reading
from gqlmcp.engine.paging.request import Overlay, PagedRequest
from gqlmcp.errors import CallError
from gqlmcp.upstream import Reply


class PageCalls:
    def __init__(
        self,
        request: PagedRequest,
        call: Callable[[Arguments], Future[Reply]],
        calls_left: Callable[[], int],
        places: Collection[Keys],
    ) -> None:
        self.rows_at: Keys | None = None
        """Set once the first page has shown it."""
        self.request = request
        self._call = call
        self._calls_left = calls_left
        self._places = places
        self._ahead: deque[tuple[Overlay, Future[Reply]]] = deque()

    @property
    def left(self) -> int:
        """How many more pages can be read, counting those that are under way."""
        return self._calls_left() + len(self._ahead)

    async def read(self, overlay: Overlay) -> Reading:
        return self.reading_of(await self._call(self.request.laid(overlay)))

    async def read_in_turn(self, ahead: Callable[[int], Overlay], window: int) -> Reading:
        """Reads the page `ahead(0)`, with calls under way for those after it, to that many in all."""
        started = self._ahead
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
        return self.reading_of(await started.popleft()[1])

    def drop(self) -> None:
        while self._ahead:
            _, future = self._ahead.pop()
            # Asking for the exception keeps it out of asyncio's log.
            if not future.cancel() and not future.cancelled():
                future.exception()

    def reading_of(self, reply: Reply) -> Reading:
        return Reading(self.request.paging, reply, self.rows_at, self._places)
