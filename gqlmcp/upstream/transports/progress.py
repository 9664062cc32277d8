"""How far a request has got inside an app in this interpreter. It needs only the standard library.

FastAPI sends the response, then runs background tasks, and only then exits `yield` dependencies, which is
where many apps commit. ASGI reports none of this, only that the app has returned. So two things are read
here: the exit stacks that FastAPI keeps in the scope, and the frames that the request's tasks wait in.
Frames lead to the route's own scope even where middleware has copied it or moved the route to another task.
What is not recognised counts as still running.
"""

from __future__ import annotations

import asyncio
import traceback
from collections.abc import Awaitable, Callable, Container, Iterator, MutableMapping
from contextlib import AsyncExitStack
from types import FrameType
from typing import Any

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
ASGIApp = Callable[[Message, Receive, Send], Any]
_Watches = dict[int, tuple[Send, bool]]

ONLY_BACKGROUND = "gqlmcp.only_background"
"""The type of a message that may follow a whole response: background tasks are all that is left."""
POLL_SECONDS = 0.01
"""It delays that message, and has no bearing on whether it is true."""

_EXITED = AsyncExitStack()
_IDLE_MODULES = ("asyncio.locks", "asyncio.queues", "asyncio.streams")


class WatchedApp:
    """An ASGI wrapper. A request has ended when the app returns, or when this sends ONLY_BACKGROUND."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self._watches: dict[asyncio.AbstractEventLoop, _Watches] = {}
        self._sending: set[asyncio.Future[None]] = set()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        independent = False

        async def send_and_watch(message: Message) -> None:
            nonlocal independent
            await send(message)
            if message["type"] == "http.response.start":
                independent = (stack := _route_stack(scope)) is not None and not _holds_dependency(stack)
            # A route that is known to have a dependency ends only when the app returns.
            elif not message.get("more_body") and (independent or _route_stack(scope) is None):
                self.watch(scope, send, dependencies_count=True)

        try:
            await self.app(scope, receive, send_and_watch)
        except Exception as error:
            # With a dependency, the failure of a background task would have rolled the write back.
            if independent and _came_from_background(error):
                await send({"type": ONLY_BACKGROUND})
            raise
        finally:
            self.forget(scope)

    def watch(self, scope: Message, send: Send, dependencies_count: bool) -> None:
        """Send ONLY_BACKGROUND once it is true. For a request whose response is whole, until `forget`."""
        loop = asyncio.get_running_loop()
        if loop not in self._watches:
            for closed in [old for old in list(self._watches) if old.is_closed()]:
                self._watches.pop(closed, None)
            self._watches[loop] = {}
            loop.call_later(POLL_SECONDS, self._poll, loop)
        self._watches[loop][_identity(scope)] = (send, dependencies_count)

    def forget(self, scope: Message) -> None:
        self._watches.get(asyncio.get_running_loop(), {}).pop(_identity(scope), None)

    def _poll(self, loop: asyncio.AbstractEventLoop) -> None:
        watches = self._watches[loop]
        for identity, tasks in _tasks_of(watches).items():
            frames = [frame for chain in tasks.values() for frame in chain]
            if any(map(_is_background, frames)):
                send, dependencies_count = watches.pop(identity)
                if not (dependencies_count and _in_dependency(frames)):
                    self._sending.add(sending := asyncio.ensure_future(send({"type": ONLY_BACKGROUND})))
                    sending.add_done_callback(self._sending.discard)
        if watches:
            loop.call_later(POLL_SECONDS, self._poll, loop)
        else:
            del self._watches[loop]


def cancel_if_idle(scope: Message) -> None:
    """Cancel a route that has no dependency open and only sleeps or waits for a lock, a queue or a socket.

    Any other may have a thread at work, which would run on while what it uses is torn down.
    """
    identity = _identity(scope)
    tasks = {} if _has_dependency(scope) else _tasks_of({identity}).get(identity, {})
    frames = [frame for chain in tasks.values() for frame in chain]
    routed = any(_route_stack(_scope_in(frame)) not in (None, _EXITED) for frame in frames)
    if routed and not _in_dependency(frames) and all(_is_idle(chain[-1]) for chain in tasks.values()):
        for task in tasks:
            task.cancel()


def _route_stack(scope: Message) -> Any:
    """What holds the route's dependencies, if this scope is the route's own.

    From FastAPI 0.106 to 0.117 the scope has no stack, and they have exited when the response begins.
    """
    if "fastapi_middleware_astack" in scope or not hasattr(scope.get("route"), "dependant"):
        return scope.get("fastapi_inner_astack")
    return scope.get("fastapi_astack", _EXITED)


def _identity(scope: Message) -> int:
    """Each request has an `asgi` dict of its own, which copies of its scope share."""
    return id(scope.get("asgi"))


def _tasks_of(requests: Container[int]) -> dict[int, dict[asyncio.Task[Any], list[FrameType]]]:
    """For each of these requests, its tasks with the frames that they wait in, outermost first."""
    found: dict[int, dict[asyncio.Task[Any], list[FrameType]]] = {}
    for task in asyncio.all_tasks() if requests else ():
        scope = next(filter(None, map(_scope_in, _frames(task))), None)
        if scope is not None and _identity(scope) in requests:
            found.setdefault(_identity(scope), {})[task] = list(_frames(task))
    return found


def _frames(task: asyncio.Task[Any]) -> Iterator[FrameType]:
    waiting: Any = task.get_coro()
    while (frame := getattr(waiting, "cr_frame", None)) is not None:
        yield frame
        waiting = waiting.cr_await


def _scope_in(frame: FrameType) -> Message:
    scope = frame.f_locals.get("scope") if "scope" in frame.f_code.co_varnames else None
    return scope if isinstance(scope, dict) else {}


def _in_dependency(frames: list[FrameType]) -> bool:
    """A dependency is open or is exiting. A stack no longer lists the one that it is exiting."""
    return any(
        _has_dependency(_scope_in(frame)) or frame.f_code is AsyncExitStack.__aexit__.__code__
        for frame in frames
    )


def _has_dependency(scope: Message) -> bool:
    return any(
        _holds_dependency(value) for value in list(scope.values()) if isinstance(value, AsyncExitStack)
    )


def _holds_dependency(stack: Any) -> bool:
    """Dependencies are entered as async context managers. So is FastAPI's own producer of events."""
    for _, leave in stack._exit_callbacks:
        if getattr(leave, "__name__", None) == "__aexit__":
            generator = getattr(leave.__self__, "gen", None)
            if getattr(generator, "__name__", None) != "_sse_producer_cm":
                return True
    return False


def _is_background(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") in ("starlette.background", "fastapi.background")


def _came_from_background(error: BaseException) -> bool:
    """Starlette raises an error of its own from one that has a handler, once the response has begun."""
    causes = filter(None, (error, error.__cause__))
    return any(_is_background(frame) for each in causes for frame, _ in traceback.walk_tb(each.__traceback__))


def _is_idle(frame: FrameType) -> bool:
    return frame.f_code is asyncio.sleep.__code__ or frame.f_globals.get("__name__") in _IDLE_MODULES
