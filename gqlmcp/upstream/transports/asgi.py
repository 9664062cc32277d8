"""One call to an ASGI app, made as a server would. It runs in the app's interpreter, whichever that is."""

from __future__ import annotations

import asyncio
import time
import traceback
from collections.abc import Mapping
from typing import Any

from gqlmcp.upstream.transports.base import Listener, pace_discarding
from gqlmcp.upstream.transports.progress import ONLY_BACKGROUND, Message, WatchedApp, cancel_if_idle

HANG_UP_SECONDS = 5
"""How long an app may go on sending after it was told that the client is gone."""

_CHUNKS_PER_TURN = 16
_NO_LIFESPAN = (
    "\nThe app's lifespan has not run. Use `async with bridge`, "
    "or run the lifespan of the app that it is mounted in."
)


class AsgiCall:
    """A plain read ends with its last chunk. Any other call ends when the app has only background tasks left.

    A dependency commits after the response is sent, and an exception surfaces only after the error page that
    was made from it, or the stream that it ended.
    """

    _status = _chunks = 0
    _body_read = _complete = _watched = _reported = False
    _hung_up: float | None = None
    _over: asyncio.Event | None = None

    def __init__(
        self,
        app: WatchedApp,
        state: Mapping[str, Any] | None,
        scope: Message,
        body: bytes | None,
        listener: Listener,
    ) -> None:
        """`state` is the lifespan's, or None if that has not run."""
        scope["state"] = dict(state or ())
        self._app, self._started = app, state is not None
        self._scope, self._body, self._listener = scope, body, listener

    async def run(self) -> None:
        if self._hung_up:
            return
        watched, scope, crashed = self._app, self._scope, False
        try:
            # Few reads need watching, so they skip the wrapper and ask for it at their last chunk.
            await (watched if self._listener.writes else watched.app)(scope, self._receive, self._send)
        except BaseException as error:
            # A route's own SystemExit or CancelledError ends one request, as it does under a server.
            if isinstance(error, (GeneratorExit, KeyboardInterrupt)) or _is_cancelling():
                raise
            crashed = True
            if not self._hung_up:
                note = "" if self._started else _NO_LIFESPAN
                self._listener.log(f"raised an exception\n{traceback.format_exc().rstrip()}{note}")
        finally:
            if self._watched:
                watched.forget(scope)
        if not self._reported:
            self._conclude(crashed)

    def _conclude(self, crashed: bool) -> None:
        self._reported = True
        if not self._status:
            self._listener.begin(500, ())
        if self._complete or crashed or not self._status:
            self._listener.end(crashed)
        else:
            self._listener.lost(sent=True)
        if not (self._complete or crashed or self._hung_up):
            self._listener.log("returned without finishing its response")

    async def _receive(self) -> Message:
        if not self._body_read:
            self._body_read = True
            return {"type": "http.request", "body": self._body or b"", "more_body": False}
        if not (self._complete or self._hung_up):
            self._over = self._over or asyncio.Event()
            await self._over.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message: Message) -> None:
        kind, listener = message["type"], self._listener
        if kind == "http.response.start" and not self._status:
            self._status = message["status"]
            self._headers = list(message.get("headers", ()))
            listener.begin(self._status, self._headers)
        elif kind == "http.response.body" and self._status and not self._complete:
            self._complete = not message.get("more_body", False)
            wanted = listener.feed(chunk) if (chunk := message.get("body")) else True
            if self._complete and self._over is not None:
                self._over.set()
            if not self._complete:
                await self._pace(wanted)
            elif listener.writes or self._status >= 400 or (self._chunks and self._has_no_length()):
                self._wait_for_app()
            else:
                self._reported = True
                listener.end()
        elif kind != ONLY_BACKGROUND:
            raise RuntimeError(f"Unexpected ASGI message {kind!r}")
        elif self._complete and not self._reported:
            self._conclude(crashed=False)

    def _has_no_length(self) -> bool:
        """Middleware sends any body in chunks; only a stream does so without a length."""
        return all(name.lower() != b"content-length" for name, _ in self._headers)

    async def _pace(self, wanted: bool) -> None:
        """A generator that never waits would keep timers and other callers from running."""
        if self._hung_up and time.monotonic() > self._hung_up + HANG_UP_SECONDS:
            raise ConnectionResetError("The client has disconnected.")
        self._chunks += 1
        if self._chunks % _CHUNKS_PER_TURN == 0:
            await (asyncio.sleep(0) if wanted else pace_discarding())

    def _wait_for_app(self) -> None:
        self._listener.body_ended()
        if not self._listener.writes:
            self._watched = True
            self._app.watch(self._scope, self._send, dependencies_count=False)

    def hang_up(self, task: asyncio.Future[None]) -> None:
        """As a server does, tell the app of a disconnect. A streaming response then stops and cleans up."""
        if self._complete:
            return
        self._hung_up = time.monotonic()
        if self._over is not None:
            self._over.set()
        if not self._status:
            cancel_if_idle(self._scope)


def root_path_in(scope: Message) -> str:
    """The app may have set a root path of its own, and a mount adds its prefix to `root_path`."""
    return str(scope.get("app_root_path", scope["root_path"]))


def _is_cancelling() -> bool:
    """Before Python 3.11 a task does not know, and ends as if the route had raised."""
    task = asyncio.current_task()
    return task is None or getattr(task, "cancelling", int)() > 0
