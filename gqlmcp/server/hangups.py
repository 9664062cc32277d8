"""SIGHUP, which asks for a reload. Windows has none, and only the main thread gets signals."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType


class _Hangups:
    """The handler of SIGHUP. One that comes before there is an action is kept for it."""

    def __init__(self) -> None:
        self.action: Callable[[], object] | None = None
        self.missed = False
        self._on_terminal = os.isatty(2)
        self._earlier = signal.getsignal(signal.SIGHUP)

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self._on_terminal and not os.isatty(2):
            # The signal has its first meaning here: the terminal was closed.
            os.kill(os.getpid(), signal.SIGTERM)
        elif self.action:
            self.action()
        else:
            self.missed = True
        if callable(self._earlier) and not isinstance(self._earlier, _Hangups):
            self._earlier(number, frame)  # The app's own, as for reopening its log.


def _takes_hangups() -> bool:
    return hasattr(signal, "SIGHUP") and threading.current_thread() is threading.main_thread()


def hold_hangups() -> None:
    """From now on SIGHUP does not end the process. It waits for `on_hangup`."""
    if _takes_hangups():
        signal.signal(signal.SIGHUP, _Hangups())
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])


@contextmanager
def on_hangup(action: Callable[[], object]) -> Iterator[None]:
    """Run the action on the loop at each SIGHUP."""
    if not _takes_hangups():
        yield
        return
    loop, handler = asyncio.get_running_loop(), _Hangups()
    handler.action = lambda: loop.call_soon_threadsafe(action)
    earlier = signal.signal(signal.SIGHUP, handler)
    if isinstance(earlier, _Hangups) and earlier.missed:
        handler.action()
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, earlier)


def relay_hangups() -> None:
    """In a supervisor: pass SIGHUP on to the workers, which start with it blocked.

    uvicorn would restart them, and a broken document would then leave none to serve.
    """
    if not _takes_hangups():
        return
    handler = _Hangups()
    handler.action = _hang_up_children

    def relay() -> None:
        while True:
            handler(signal.sigwait([signal.SIGHUP]), None)

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    threading.Thread(target=relay, daemon=True).start()


def _hang_up_children() -> None:
    import multiprocessing

    for child in multiprocessing.active_children():
        if child.pid:
            with suppress(ProcessLookupError):
                os.kill(child.pid, signal.SIGHUP)
