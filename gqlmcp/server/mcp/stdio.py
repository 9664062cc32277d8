"""MCP on standard input and output."""

import asyncio
import io
import os
import select
from contextlib import AbstractAsyncContextManager, ExitStack
from typing import Any, BinaryIO

import anyio
import anyio.to_thread
import msgspec
from mcp.server.stdio import stdio_server

from gqlmcp.server.logs import configure_logging
from gqlmcp.server.mcp.exact_numbers import with_source
from gqlmcp.server.mcp.internals import end_subscriptions, serve_streams
from gqlmcp.server.mcp.server import Server
from gqlmcp.server.signals import stopping_with
from gqlmcp.settings import Settings
from gqlmcp.stdout import claim_stdout, discard_writes
from gqlmcp.telemetry import exporting
from gqlmcp.threads import in_thread
from gqlmcp.upstream import AnyUpstream

_LAST_ANSWERS_SECONDS = 5
_POLL_SECONDS = 0.01


class _Params(msgspec.Struct, rename="camel"):
    request_id: Any = None


class _Envelope(msgspec.Struct):
    id: int | str | None = None
    method: str | None = None
    params: _Params | None = None


class _Channel(anyio.AsyncFile[str]):
    """Both streams, as the one file that the SDK reads and writes.

    The SDK cancels what is running when its input ends, so the end is held back while a client still waits.
    """

    def __init__(self, mcp: Server, replies: BinaryIO, grace_period: float) -> None:
        super().__init__(_claim_stdin())
        self._mcp, self._grace_period = mcp, grace_period
        self._replies = replies
        self._has_shaken_hands = False
        self._unanswered: set[object] = set()
        self._stopped: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    def stop(self) -> None:
        """Take no further request."""
        if not self._stopped.done():
            self._stopped.set_result("")

    async def readline(self) -> str:
        # Not a pool's thread: the exit would wait for it, and so for the client's next line.
        reading = asyncio.wrap_future(in_thread(self.wrapped.readline))
        await asyncio.wait([reading, self._stopped], return_when=asyncio.FIRST_COMPLETED)
        if self._stopped.done():
            # The calls time out with the grace period, and their errors need a moment to be written.
            await self._finish(self._grace_period + 1)
            return ""
        if not (line := reading.result()):
            await self._finish(_LAST_ANSWERS_SECONDS, self._stopped)
        match _envelope(line):
            case _Envelope(method="notifications/cancelled", params=_Params(request_id=int(id_) | str(id_))):
                self._unanswered.discard(id_)
            case _Envelope(method="notifications/initialized"):
                self._has_shaken_hands = True
            case _Envelope(method=str(), id=int(id_) | str(id_)):
                self._unanswered.add(id_)
        return with_source(line)

    async def write(self, b: Any) -> int:
        try:
            await anyio.to_thread.run_sync(self._send, b.encode())
        except BrokenPipeError:
            discard_writes(self._replies)
            self._unanswered.clear()
            self.stop()
        if (message := _envelope(b)).method is None:
            self._unanswered.discard(message.id)
        return len(b)

    async def announce_change(self) -> None:
        """The revisions with a handshake have no subscriptions, and fastmcp tells them only in a request."""
        for kind in ("tools", "resources") if self._has_shaken_hands else ():
            await self.write(f'{{"jsonrpc":"2.0","method":"notifications/{kind}/list_changed"}}\n')

    async def flush(self) -> None:
        """`write` has flushed already."""

    def _send(self, line: bytes) -> None:
        self._replies.write(line)
        self._replies.flush()

    async def _finish(self, seconds: float, cut_short: asyncio.Future[str] | None = None) -> None:
        with anyio.move_on_after(seconds):
            while self._unanswered and _has_reader(self._replies) and not (cut_short and cut_short.done()):
                end_subscriptions(self._mcp)
                await asyncio.sleep(_POLL_SECONDS)


async def serve_stdio(
    running: AbstractAsyncContextManager[tuple[Server, AnyUpstream]], settings: Settings
) -> None:
    """Serve until standard input ends or a signal arrives."""
    stdout = claim_stdout()
    configure_logging(settings)
    with ExitStack() as after_drain:
        async with running as (mcp, upstream):
            after_drain.enter_context(exporting())
            channel = _Channel(mcp, stdout, settings.grace_period)
            mcp.on_change = channel.announce_change

            def stop(number: int) -> None:
                upstream.start_grace_period()
                channel.stop()

            after_drain.enter_context(stopping_with(stop))
            async with stdio_server(channel, channel) as streams:
                await serve_streams(mcp, *streams)


def _has_reader(output: BinaryIO) -> bool:
    """A pipe reports an error once its other end is closed. Windows has no way to ask."""
    if not hasattr(select, "poll"):
        return True
    poller = select.poll()
    poller.register(output, 0)
    return not poller.poll(0)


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
