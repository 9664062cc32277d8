"""What the steps of one request share, and its route calls: counted, and made once where links ask twice."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct, field

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments, Operation
from gqlmcp.engine.meter import Meter
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.steps import Fetch, FieldStep
from gqlmcp.engine.refusal import limit_message
from gqlmcp.engine.shaping.operands import Operands
from gqlmcp.errors import CallError, Code
from gqlmcp.settings import Settings
from gqlmcp.upstream import Session
from gqlmcp.upstream.messages import Reply

if TYPE_CHECKING:
    from gqlmcp.engine.audit import AuditLog

T = TypeVar("T")
_LEAST_CHECKS = 12
_KEPT_BYTES = 32 * 1024 * 1024
"""Replies that a request keeps in case a link asks for them again. Further ones are let go once used."""


class Calls:
    def __init__(self, session: Session, settings: Settings, audit: "AuditLog | None" = None) -> None:
        self.audit = audit
        self.made: list[Operation] = []
        self.reserved = 0
        """Calls that are kept for the writes still to come, so that links cannot use them up."""
        self.previewed = 0
        """Writes that a dry run has shown. They count as made."""
        self.session = session
        self._settings = settings
        self._shared: dict[Hashable, asyncio.Future[Reply]] = {}
        self._kept_bytes = 0
        self._checks = 0

    @property
    def left(self) -> int:
        return self._settings.max_calls - len(self.made) - self.previewed - self.reserved

    def may_check(self) -> bool:
        """Takes one of the calls that only check a list, so that they leave the budget to those with rows."""
        self._checks += 1
        return self.left > 0 and self._checks <= max(_LEAST_CHECKS, self._settings.max_calls // 20)

    def too_many(self, advice: str) -> CallError:
        limit = self._settings.max_calls
        return CallError(
            Code.LIMIT_EXCEEDED, limit_message("Too many route calls", "max_calls", limit, advice)
        )

    def start(self, operation: Operation, arguments: Arguments, keep: bool = False) -> asyncio.Future[Reply]:
        """Make a call. With `keep`, a link may use its answer."""
        if self.left <= 0:
            raise self.too_many(
                "Follow links from fewer rows: add @slice(limit: ...) or @where to the list above."
            )
        future = self.session.call(operation, arguments)
        self.made.append(operation)
        if keep and self._shared.setdefault(identity := _identity(operation, arguments), future) is future:
            future.add_done_callback(partial(self._arrived, identity))
        return future

    def share(self, operation: Operation, arguments: Arguments) -> asyncio.Future[Reply]:
        """A link's call, made unless the request has made the same one since its last write."""
        future = self._shared.get(_identity(operation, arguments))
        return asyncio.shield(future or self.start(operation, arguments, keep=True))

    def forget(self) -> None:
        """Nothing is remembered across a write, or past the end of the request."""
        for future in self._shared.values():
            future.cancel()
        self._shared, self._kept_bytes = {}, 0

    async def for_each(
        self, items: Iterable[T], job: Callable[[T], Awaitable[None]], called: Operation
    ) -> None:
        """Run a job that calls a route for each item, as many at once as the request has slots for."""
        items = list(items)
        waiting = iter(items)

        async def work() -> None:
            for item in waiting:
                await job(item)

        await together(work() for _ in range(min(len(items), self.session.width(called))))

    def _arrived(self, identity: Hashable, future: asyncio.Future[Reply]) -> None:
        if future.cancelled() or future.exception() or self._shared.get(identity) is not future:
            return
        if self._kept_bytes + (size := future.result().size) > _KEPT_BYTES:
            del self._shared[identity]
        else:
            self._kept_bytes += size


class Context(Struct):
    """What all the steps of one request share."""

    calls: Calls
    meter: Meter
    values: Values
    operands: dict[FieldStep, Operands] = {}
    name_arguments: Callable[[Arguments], dict[str, Any]] | None = None
    """Set by a tool that has names of its own for its route's arguments."""
    large_reply: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while a large reply is decoded and used, so that only one at a time is in memory as objects."""

    def arguments(self, fetch: Fetch, values: Values | None = None) -> Arguments:
        written = (values or self.values).arguments(fetch.answer.node, fetch.definition.args)
        return dict(zip(map(fetch.route.slots.__getitem__, written), written.values(), strict=True))


async def together(jobs: Iterable[Awaitable[Any]]) -> None:
    """Run the jobs at once. The first to raise, or a cancellation, stops the others."""
    jobs = list(jobs)
    if len(jobs) == 1:
        await jobs[0]
        return
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def _identity(operation: Operation, arguments: Arguments) -> Hashable:
    return operation, jsonio.dumps(sorted(arguments.items()))
