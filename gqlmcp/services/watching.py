"""While a bridge runs: its apps' lifespans, the services that have yet to join, and reloads."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import anyio
import anyio.to_thread

from gqlmcp.errors import TargetError, UsageError, about_service
from gqlmcp.services.members import PATIENCE_SECONDS, Members, ServiceMember, log_down
from gqlmcp.threads import in_thread

logger = logging.getLogger("gqlmcp")

Swap = Callable[[], Awaitable[None]]
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.5, 5.0


class Watcher:
    """One for a bridge and its slices.

    `prepare` builds new graphs from the members, or raises. It returns a function that swaps them in.
    """

    def __init__(self, members: Members, prepare: Callable[[Members, bool], Swap]) -> None:
        self.members = members
        self.states: dict[str, dict[str, Any]] = {
            name: {} for name, member in members.items() if name and member.local_app is not None
        }
        """The lifespan state of each service that we start. It is filled once the app has started."""
        self._prepare = prepare
        self._users = 0
        self._lifespans = AsyncExitStack()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._turns = count(1)
        self._latest = dict.fromkeys(members, 0)
        self._swapping = asyncio.Lock()
        self._problems = {name: member.down for name, member in members.items()}

    @asynccontextmanager
    async def running(self, lifespan: bool = True) -> AsyncIterator[None]:
        """Run the apps' lifespans, unless a host has, and take in the routes that they added."""
        from gqlmcp.upstream import lifespan_of

        async with AsyncExitStack() as stack:
            if lifespan and "" in self.members and self.members[""].local_app is not None:
                await stack.enter_async_context(lifespan_of(self.members[""].local_app))
            self._users += 1
            stack.push_async_callback(self._leave)
            if self._users == 1:
                await self._begin()
            yield

    def reload_soon(self) -> None:
        if self._users:
            logger.info("Reading the documents again.")
            self._spawn(self.reload())

    async def reload(self, names: Iterable[str] | None = None) -> bool:
        """False if one keeps its old document. With `names`, nothing is built unless one has changed."""
        turn, fine = next(self._turns), True
        pending = {asyncio.create_task(self._read(name)): name for name in names or self.members}
        try:
            while pending:
                # Documents that have arrived do not wait for a slow one.
                done, _ = await asyncio.wait(pending, timeout=PATIENCE_SECONDS)
                read = {pending.pop(task): task for task in done}
                fine = await self._take(read, turn, asked=names is None) and fine
        finally:
            for task in pending:
                task.cancel()
        return fine

    async def _begin(self) -> None:
        self._swapping = asyncio.Lock()
        self._make_room_for_threads()
        starts = {name: self._spawn(self._start(name)) for name in self.states}
        if starts:
            seconds = max(self.members[name].settings.document_wait for name in starts)
            await asyncio.wait(starts.values(), timeout=max(seconds, PATIENCE_SECONDS))
        members = {name: self._as_started(name, starts.get(name)) for name in self.members}
        if members != self.members:
            swap = self._prepare(members, False)
            self.members = members
            await swap()
        for name, member in members.items():
            if member.down or member.settings.reload_interval:
                self._spawn(self._watch(name))

    def _make_room_for_threads(self) -> None:
        """The apps of one event loop run their `def` routes in its 40 threads, which a slow one would fill.

        This comes before their lifespans, so that an app which sets the number itself has the last word.
        """
        from gqlmcp.upstream.transports.base import HostedApp

        apps = [one for one in self.members.values() if one.local_app is not None]
        slots = [one.settings.max_concurrency for one in apps if not isinstance(one.local_app, HostedApp)]
        if len(slots) > 1:
            threads = anyio.to_thread.current_default_thread_limiter()
            self._lifespans.callback(setattr, threads, "total_tokens", threads.total_tokens)
            threads.total_tokens = max(threads.total_tokens, sum(slots))

    async def _leave(self) -> None:
        self._users -= 1
        if not self._users:
            with anyio.CancelScope(shield=True):
                for task in (tasks := list(self._tasks)):
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
                await self._lifespans.aclose()

    async def _start(self, name: str) -> None:
        from gqlmcp.upstream import lifespan_of

        state = await self._lifespans.enter_async_context(lifespan_of(self.members[name].local_app))
        self.states[name].clear()
        self.states[name].update(state)

    def _as_started(self, name: str, start: "asyncio.Task[None] | None") -> ServiceMember:
        member = self.members[name]
        if start is None:
            return member if member.local_app is None else member.current()
        if start.done() and not start.exception():
            return (replace(member, down=None) if member.down else member).current()
        reason = str(start.exception()) if start.done() else "It is still starting (--document-wait)."
        self._problems[name] = reason
        log_down(name, reason)
        return replace(member, down=reason)

    async def _watch(self, name: str) -> None:
        pause = FIRST_RETRY_SECONDS
        while seconds := pause if self.members[name].down else self.members[name].settings.reload_interval:
            await asyncio.sleep(seconds)
            pause = min(2 * pause, LONGEST_RETRY_SECONDS)
            await self.reload([name])

    async def _read(self, name: str) -> ServiceMember:
        member = self.members[name]
        with about_service(name):
            if member.down and name in self.states:
                if not self._users:
                    raise TargetError("Its app starts only while the bridge runs.")
                await self._start(name)
            return await asyncio.wrap_future(in_thread(partial(_read_again, member)))

    async def _take(self, read: "dict[str, asyncio.Task[ServiceMember]]", turn: int, asked: bool) -> bool:
        changed, fine = {}, True
        async with self._swapping:
            for name, task in read.items():
                if error := task.exception():
                    fine = self._failed(name, error, asked)
                elif turn > self._latest[name]:  # Else a reading that began later has overtaken it.
                    self._latest[name] = turn
                    if asked or not task.result().is_like(self.members[name]):
                        changed[name] = task.result()
                    else:
                        self._problems[name] = None
            return await self._swap(changed, asked) and fine if changed else fine

    async def _swap(self, changed: Members, asked: bool) -> bool:
        """All at once; failing that one at a time, so that a broken one holds back no other."""
        members = self.members | changed
        try:
            swap = await asyncio.wrap_future(in_thread(partial(self._prepare, members, True)))
        except Exception as error:
            if len(changed) == 1:
                return self._failed(next(iter(changed)), error, asked)
            return all([await self._swap({name: one}, asked) for name, one in changed.items()])
        self.members = members
        self._problems |= dict.fromkeys(changed)
        await swap()
        return True

    def _failed(self, name: str, error: BaseException, asked: bool) -> bool:
        """Log the failure, and give False. A retry is logged only when its reason changes."""
        reason = str(error).removeprefix(f"Service {name!r}: ")
        if asked or reason != self._problems[name]:
            self._problems[name] = reason
            subject = f"Service {name!r}" if name else "The API"
            outcome = "has not joined" if self.members[name].down else "keeps its old schema"
            logger.error(
                "%s %s. %s",
                subject,
                outcome,
                reason,
                exc_info=None if isinstance(error, UsageError) else error,
            )
        return False

    def _spawn(self, job: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        self._tasks.add(task := asyncio.create_task(job))
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: "asyncio.Task[Any]") -> None:
        self._tasks.discard(task)
        # An app that fails to start is tried again, and is logged then.
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, UsageError):
            logger.error("A reload failed.", exc_info=error)


def _read_again(old: ServiceMember) -> ServiceMember:
    new = old.read_again()
    if not new.corrected.document.get("paths") and old.source.document.get("paths"):
        raise TargetError(f"{new.source.label} now has no paths. If that is meant, restart gqlmcp.")
    # Compared here, since on the event loop a large document would hold up requests.
    return old if new.is_like(old) else new
