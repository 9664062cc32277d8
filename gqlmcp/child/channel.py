"""Streams of messages over one private socket. Both processes use this.

A message is a tuple: the stream's number, a verb, and its arguments. Only built-in types cross, since the
two sides share no class. What is sent in one turn of the event loop goes out as one frame.
"""

from __future__ import annotations

import asyncio
import pickle
import socket
from collections.abc import Callable
from contextvars import Context
from typing import Any

Note = tuple[Any, ...]

CONTROL = 0
"""The stream of what concerns the whole process."""

_PROTOCOL = 4
_HEAD = 8
_READ_BYTES = 256 * 1024


class Channel:
    """On a blocking socket, a send waits for the other side to read. Only the child may afford that."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.loop: asyncio.AbstractEventLoop | None = None
        self._queued: list[Note] = []
        self._flushing = False
        self._unsent = bytearray()
        self._unread = bytearray()
        self._scratch = memoryview(bytearray(_READ_BYTES))

    def read(self) -> list[Note] | None:
        """The messages that one read of the socket completes. None once the other side is gone."""
        try:
            count = self.connection.recv_into(self._scratch)
        except BlockingIOError:
            return []
        except OSError:
            return None
        unread, messages = self._unread, []
        unread += self._scratch[:count]
        while len(unread) >= (end := _HEAD + int.from_bytes(unread[:_HEAD], "big")):
            messages += pickle.loads(memoryview(unread)[_HEAD:end])
            del unread[:end]
        return messages if count else None

    def listen(
        self, on_message: Callable[[Note], None], on_end: Callable[[], None], answering: bool = False
    ) -> None:
        """From now on the running loop reads and writes.

        `answering`: messages start tasks. Those that never wait are then answered in the same turn.
        """

        def readable() -> None:
            messages = self.read()
            for message in messages or ():
                on_message(message)
            if messages is None:
                self.stop_listening()
                on_end()
            elif answering:
                self._flush_soon()

        self.stop_listening()
        self.loop = asyncio.get_running_loop()
        # Whatever a message sets off must not inherit the context of the request that came first.
        Context().run(self.loop.add_reader, self.connection.fileno(), readable)
        self.flush()

    def stop_listening(self) -> None:
        if self.loop is not None and not self.loop.is_closed():
            self.loop.remove_reader(self.connection.fileno())
            self.loop.remove_writer(self.connection.fileno())
        self.loop = None

    def send(self, *message: Any) -> None:
        """With no loop listening, the message waits for `flush`."""
        self._queued.append(message)
        if not self._flushing:
            self._flush_soon()

    def _flush_soon(self) -> None:
        if self.loop is not None:
            self._flushing = True
            self.loop.call_soon(self.flush)

    def flush(self) -> None:
        waiting, self._flushing = bool(self._unsent), False
        if self._queued:
            frame, self._queued = pickle.dumps(self._queued, _PROTOCOL), []
            self._unsent += len(frame).to_bytes(_HEAD, "big")
            self._unsent += frame
        try:
            while self._unsent:
                del self._unsent[: self.connection.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # The reading side is about to find the socket closed.
        if self.loop is not None and self._unsent:
            self.loop.add_writer(self.connection.fileno(), self.flush)
        elif self.loop is not None and waiting:
            self.loop.remove_writer(self.connection.fileno())


def plain(value: Any, convert: Callable[[Any], Any] = str) -> Any:
    """A copy of built-in types alone. `convert` gives a stand-in for a value that is of none of them."""
    if value is None or type(value) in (str, bytes, int, bool, float):
        return value
    if isinstance(value, dict):
        return {plain(key, convert): plain(item, convert) for key, item in value.items()}
    for kind in (list, tuple, frozenset):
        if isinstance(value, kind):
            return kind(plain(item, convert) for item in value)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    return plain(convert(value))
