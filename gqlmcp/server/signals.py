"""SIGTERM and Ctrl+C. Python delivers signals to the main thread only, so elsewhere these do nothing."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def handling_stop(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Handle both signals, in place of whoever did. A handler that is set meanwhile stays."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number in _STOP_SIGNALS if in_main_thread}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            if signal.getsignal(number) is handler:
                signal.signal(number, earlier)


def stopping_with(action: Callable[[int], object]) -> AbstractContextManager[None]:
    """The first signal runs the action on the loop, with its number. A second Ctrl+C ends the process."""
    loop, seen = asyncio.get_running_loop(), []

    def handler(number: int, frame: FrameType | None) -> None:
        seen.append(number)
        if len(seen) == 1:
            loop.call_soon_threadsafe(action, number)
        elif number == signal.SIGINT:
            die_by(number)

    return handling_stop(handler)


@contextmanager
def also_on_stop(action: Callable[[], object]) -> Iterator[None]:
    """Under a server that handles the signals itself: run the action on the loop, and let that server stop.

    ASGI tells an app of a shutdown only once all responses have ended, which is too late to end one.
    """
    loop = asyncio.get_running_loop()
    servers: dict[int, Any] = {number: signal.getsignal(number) for number in _STOP_SIGNALS}

    def chained(number: int, frame: FrameType | None) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(action)
        servers[number](number, frame)

    if all(map(callable, servers.values())):
        with handling_stop(chained):
            yield
    else:
        yield


def die_by(number: int) -> None:
    """End the process at once, as the signal would have with no handler."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
