"""Imports the app, describes it, and runs each stream that the parent opens."""

from __future__ import annotations

import asyncio
import logging
import mmap
import os
import signal
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import Context
from functools import partial
from pathlib import Path
from typing import Any

from gqlmcp.child.channel import CONTROL, Channel, Note, plain
from gqlmcp.child.inside.garbage import fewer_collections
from gqlmcp.child.inside.streams import (
    Guest,
    GuestCall,
    GuestRequest,
    GuestStream,
    Lifespan,
    Ping,
    failure_of,
)
from gqlmcp.errors import TargetError
from gqlmcp.source.apps import import_app

_STREAMS: dict[str, Callable[..., GuestStream]] = {
    "call": GuestCall,
    "request": GuestRequest,
    "lifespan": Lifespan,
    "ping": Ping,
}


def main(
    connection: int,
    memory: int | None,
    module: str,
    attribute: str,
    folder: str,
    factory: bool,
    describe: bool,
    log_level: str,
    exporting: Callable[[], AbstractContextManager[None]],
) -> None:
    channel = _channel_of(connection, memory)
    # In Python 3.9 a lock or a queue that is made on import belongs to the loop of that moment.
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    to_parent = _ToParent(channel, loop, log_level.upper())
    to_parent.take_over()
    try:
        with fewer_collections():
            guest = Guest(*import_app(module, attribute, Path(folder), factory), exporting)
            to_parent.take_over()
            channel.send(CONTROL, "loaded", guest.describe() if describe else None)
    except TargetError as error:
        channel.send(CONTROL, "failed", *failure_of(error))
        return channel.flush()
    channel.flush()
    _pass_on_signals(channel, loop)
    asyncio.set_event_loop(loop)
    loop.run_until_complete(Host(guest, channel).serve())
    for task in (left := asyncio.all_tasks(loop)):
        task.cancel()
    loop.run_until_complete(asyncio.gather(*left, loop.shutdown_asyncgens(), return_exceptions=True))
    return loop.close()


def _channel_of(connection: int, memory: int | None) -> Channel:
    for descriptor in filter(None, (connection, memory)):
        os.set_inheritable(descriptor, False)
    return Channel(socket.socket(fileno=connection), mmap.mmap(memory, 0) if memory else None)


class Host:
    def __init__(self, guest: Guest, channel: Channel) -> None:
        self._guest, self._channel = guest, channel
        self._open: dict[int, GuestStream] = {}

    async def serve(self) -> None:
        """Until the parent closes the socket."""
        ended = asyncio.Event()
        self._channel.listen(self._dispatch, ended.set)
        await ended.wait()

    def _dispatch(self, messages: list[Note]) -> None:
        channel = self._channel
        for number, verb, arguments in messages:
            if verb in _STREAMS:
                stream = _STREAMS[verb](self._guest, channel, number, *arguments)
                self._open[number] = stream
                # Not `create_task`: an app's eager task factory would run the route inside this very method.
                stream.task = Context().run(asyncio.Task, self._run(number, stream), loop=channel.loop)
            elif number in self._open:
                getattr(self._open[number], verb)(*arguments)
        # Behind the new tasks, so that those that never wait are answered in the same turn.
        channel.flush_soon()

    async def _run(self, number: int, stream: GuestStream) -> None:
        try:
            await stream.run()
        finally:
            del self._open[number]
            self._channel.send(number, "done")


class _ToParent(logging.Handler):
    """Our records go to the parent's log, in its format. So do uvicorn's, whose logger many apps borrow."""

    def __init__(self, channel: Channel, loop: asyncio.AbstractEventLoop, level: str) -> None:
        super().__init__(level)
        self._channel, self._loop = channel, loop

    def take_over(self) -> None:
        for logger in map(logging.getLogger, ("gqlmcp", "uvicorn")):
            logger.handlers, logger.propagate = [self], False
            logger.setLevel(self.level)
        # An app's `dictConfig` switches off every logger that it does not name.
        for name in ("gqlmcp", "gqlmcp.upstream"):
            logging.getLogger(name).disabled = False

    def emit(self, record: logging.LogRecord) -> None:
        try:
            said = plain((record.name, record.levelno, self.format(record)))
        except Exception:
            self.handleError(record)
            return
        send = partial(self._channel.send, CONTROL, "log", *said)
        if self._channel.loop is None:
            send()
        else:
            self._loop.call_soon_threadsafe(send)


def _pass_on_signals(channel: Channel, loop: asyncio.AbstractEventLoop) -> None:
    """A service manager signals both processes, and the parent needs this one until it has drained."""
    own = os.getpid()

    def handle(number: int, frame: Any) -> None:
        if os.getpid() != own:  # A process that the app has forked.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif not loop.is_closed():
            loop.call_soon_threadsafe(channel.send, CONTROL, "signalled")

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle)
