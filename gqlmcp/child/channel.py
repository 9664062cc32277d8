"""Streams of messages over one private socket. Both processes use this.

A message is the stream's number, a verb, and its arguments. Only built-in types cross, since the two sides
share no class. What is sent in one turn of the event loop goes out as one frame.

Pickle and the socket copy data four times, so the child may put a large chunk in shared memory and send its
place. A frame's head says how many frames its sender has handled, which tells when that room is free.
"""

from __future__ import annotations

import asyncio
import mmap
import pickle
import socket
import struct
from collections.abc import Callable
from contextvars import Context
from typing import Any

Note = tuple[int, str, tuple[Any, ...]]

CONTROL = 0
"""The stream of what concerns the whole process."""

_PROTOCOL = 4
_ATOMS = frozenset((str, bytes, int, bool, float, type(None)))
_HEAD = struct.Struct("!QQ")
_BUFFER_BYTES = 512 * 1024
_LARGE_BYTES = 32 * 1024


class Channel:
    """On a blocking socket, a send waits for the other side to read. Only the child may afford that."""

    def __init__(self, connection: socket.socket, memory: mmap.mmap | None = None) -> None:
        """`memory` is shared with the other side, and only the child writes to it."""
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        self.connection = connection
        self.loop: asyncio.AbstractEventLoop | None = None
        self._queued: list[Note] = []
        self._flushing = False
        self._unsent = bytearray()
        self._unread = bytearray()
        self._scratch = memoryview(bytearray(_BUFFER_BYTES))
        self._shared = memoryview(memory or b"")
        self._shared_end = self._last_sharing_frame = 0
        self._frames_sent = self._frames_read = self._frames_handled = self._frames_seen = 0

    def read(self) -> list[Note] | None:
        """The messages that one read of the socket completes. None once the other side is gone."""
        try:
            count = self.connection.recv_into(self._scratch)
        except BlockingIOError:
            return []
        except OSError:
            return None
        if not self._unread and _HEAD.unpack_from(self._scratch)[0] == count - _HEAD.size:
            return self._messages_in(self._scratch[:count])  # One whole frame needs no copy.
        unread, messages = self._unread, []
        unread += self._scratch[:count]
        while len(unread) >= _HEAD.size and len(unread) >= (end := _HEAD.size + _HEAD.unpack_from(unread)[0]):
            messages += self._messages_in(memoryview(unread)[:end])
            del unread[:end]
        return messages if count else None

    def _messages_in(self, frame: memoryview) -> list[Note]:
        self._frames_read += 1
        self._frames_seen = _HEAD.unpack_from(frame)[1]
        messages: list[Note] = pickle.loads(frame[_HEAD.size :])
        return messages

    def share(self, chunk: bytes) -> bytes | slice:
        """What to send at once in place of the chunk. The other side must `fetch` it as it arrives."""
        if len(chunk) < _LARGE_BYTES:
            return bytes(chunk)
        start = 0 if self._frames_seen >= self._last_sharing_frame else self._shared_end
        place = slice(start, start + len(chunk))
        if place.stop > len(self._shared):
            return bytes(chunk)
        self._shared[place] = chunk
        self._shared_end, self._last_sharing_frame = place.stop, self._frames_sent + 1
        return place

    def fetch(self, sent: bytes | slice) -> bytes:
        return bytes(self._shared[sent]) if isinstance(sent, slice) else sent

    def listen(self, on_messages: Callable[[list[Note]], None], on_end: Callable[[], None]) -> None:
        """From now on the running loop reads and writes."""

        def readable() -> None:
            if (messages := self.read()) is not None:
                on_messages(messages)
                self._frames_handled = self._frames_read
            else:
                self.stop_listening()
                on_end()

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

    def send(self, number: int, verb: str, *arguments: Any) -> None:
        """With no loop listening, the message waits for `flush`."""
        self._queued.append((number, verb, arguments))
        if self.loop and arguments and type(arguments[-1]) is bytes and len(arguments[-1]) > _BUFFER_BYTES:
            self.flush()  # Or one frame would hold the large bodies of every call in this turn.
        elif not self._flushing:
            self.flush_soon()

    def flush_soon(self) -> None:
        if self.loop is not None:
            self._flushing = True
            self.loop.call_soon(self.flush)

    def flush(self) -> None:
        self._flushing = False
        if self._queued:
            frame, self._queued = pickle.dumps(self._queued, _PROTOCOL), []
            self._frames_sent += 1
            parts = [_HEAD.pack(len(frame), self._frames_handled), frame]
            sent = 0 if self._unsent else self._write(parts)
            if sent == _HEAD.size + len(frame):
                return
            self._unsent += b"".join(parts)[sent:]
        if self._unsent:
            self._catch_up()

    def _catch_up(self) -> None:
        while self._unsent and (sent := self._write([self._unsent])):
            del self._unsent[:sent]
        if self.loop is not None and self._unsent:
            self.loop.add_writer(self.connection.fileno(), self._catch_up)
        elif self.loop is not None:
            self.loop.remove_writer(self.connection.fileno())

    def _write(self, parts: list[Any]) -> int:
        try:
            return self.connection.sendmsg(parts)
        except BlockingIOError:
            return 0
        except OSError:
            return sum(map(len, parts))  # The reading side is about to find the socket closed.


def plain(value: Any, convert: Callable[[Any], Any] = str) -> Any:
    """A copy of built-in types alone. `convert` gives a stand-in for a value that is of none of them."""
    if type(value) in _ATOMS:
        return value
    if isinstance(value, dict):
        return dict(zip(plain(tuple(value), convert), plain(tuple(value.values()), convert)))
    for kind in (tuple, list, frozenset):
        if isinstance(value, kind):
            return kind([item if type(item) in _ATOMS else plain(item, convert) for item in value])
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    return plain(convert(value))
