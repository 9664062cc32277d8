"""MCP on standard input and output."""

import asyncio
import io
import os
import threading
from concurrent.futures import Future
from typing import IO, Any, BinaryIO

import anyio
import anyio.to_thread
import msgspec
from mcp.server.stdio import stdio_server

from gqlmcp.server.mcp.exact_numbers import with_source
from gqlmcp.server.mcp.server import Server

_LAST_ANSWERS_SECONDS = 5


class _Envelope(msgspec.Struct):
    id: int | str | None = None
    method: str | None = None


class _Unanswered:
    """The SDK drops the requests that are running when its input ends, so the end is held back for them."""

    def __init__(self) -> None:
        self._ids: set[int | str] = set()
        self._none = asyncio.Event()

    def asked(self, line: str) -> None:
        message = _envelope(line)
        if message.id is not None and message.method not in (None, "subscriptions/listen"):
            self._ids.add(message.id)
            self._none.clear()

    def answered(self, line: str) -> None:
        message = _envelope(line)
        if message.id is not None and message.method is None:
            self._ids.discard(message.id)
        if not self._ids:
            self._none.set()

    async def wait(self) -> None:
        if self._ids:
            with anyio.move_on_after(_LAST_ANSWERS_SECONDS):
                await self._none.wait()


class _Wire(anyio.AsyncFile[str]):
    def __init__(self, file: io.TextIOWrapper, unanswered: _Unanswered) -> None:
        super().__init__(file)
        self._unanswered = unanswered

    async def readline(self) -> str:
        line = await _next_line(self.wrapped)
        if not line:
            await self._unanswered.wait()
        self._unanswered.asked(line)
        return with_source(line)

    async def write(self, b: Any) -> int:
        written = await super().write(b)
        await self.flush()
        self._unanswered.answered(b)
        return written


def _next_line(file: IO[str]) -> asyncio.Future[str]:
    """Read in a daemon thread: the exit would wait for a pool's thread, and so for the client's next line."""
    line: Future[str] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        try:
            line.set_result(file.readline())
        except OSError as error:
            line.set_exception(error)

    threading.Thread(target=read, daemon=True).start()
    return asyncio.wrap_future(line)


async def run_stdio(mcp: Server, stdout: BinaryIO) -> None:
    """Serve until standard input ends. `stdout` is the real one, which the app can no longer reach."""
    replies = io.TextIOWrapper(stdout, encoding="utf-8", newline="\n")
    unanswered = _Unanswered()
    try:
        async with stdio_server(_Wire(_claim_stdin(), unanswered), _Wire(replies, unanswered)) as streams:
            await mcp.serve_streams(*streams)
    finally:
        replies.detach()


def _envelope(line: str) -> _Envelope:
    try:
        return msgspec.json.decode(line, type=_Envelope)
    except (msgspec.DecodeError, RecursionError):
        return _Envelope()


def _claim_stdin() -> io.TextIOWrapper:
    """The real standard input. The app and its subprocesses get an empty one, and cannot eat a message."""
    real = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
    with open(os.devnull, "rb") as empty:
        os.dup2(empty.fileno(), 0)
    return real
