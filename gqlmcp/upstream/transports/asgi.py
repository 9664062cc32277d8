"""Calls an ASGI app in this process, as a server would."""

import asyncio
import time
import traceback
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from gqlmcp.upstream.messages import Caller, Headers, HttpRequest
from gqlmcp.upstream.response.redirects import within
from gqlmcp.upstream.transports.base import Listener, pace_discarding
from gqlmcp.upstream.transports.progress import ONLY_BACKGROUND, ASGIApp, Message, WatchedApp, cancel_if_idle

HANG_UP_SECONDS = 5
"""How long an app may go on sending after it was told that the client is gone."""

_CHUNKS_PER_TURN = 16
_NO_LIFESPAN = (
    "\nThe app's lifespan has not run. Use `async with bridge`, "
    "or run the lifespan of the app that it is mounted in."
)


class AsgiTransport:
    def __init__(self, app: ASGIApp) -> None:
        self.watched = WatchedApp(app)
        self.state: Mapping[str, Any] | None = None
        """The app's lifespan state, while it runs."""
        self.exchange = partial(AsgiExchange, self)

    async def close(self) -> None:
        """There is no connection to close."""


class AsgiExchange:
    """A plain read ends with its last chunk. Any other call ends when the app has only background tasks left.

    A dependency commits after the response is sent, and an exception surfaces only after the error page that
    was made from it, or the stream that it ended.
    """

    _status = _chunks = 0
    _body_read = _complete = _watched = _reported = False
    _hung_up: float | None = None
    _over: asyncio.Event | None = None

    def __init__(self, transport: AsgiTransport, request: HttpRequest, caller: Caller, listener: Listener):
        self._transport, self._request, self._caller, self._listener = transport, request, caller, listener
        root, path, headers = caller.root_path, request.path, [*request.headers]
        if b"host" not in dict(headers):
            headers.insert(0, (b"host", dict(reversed(caller.headers)).get(b"host", b"localhost")))
        if request.body is not None or request.method in ("POST", "PUT", "PATCH"):
            headers.append((b"content-length", b"%d" % len(request.body or b"")))
        self._scope: Message = {
            "type": "http",
            # From 2.4 on, apps expect `send` to raise rather than listen for a disconnect.
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "method": request.method,
            "scheme": caller.scheme,
            "root_path": root,
            "path": root + (unquote(path) if "%" in path else path),
            "raw_path": (quote(root) + path if root else path).encode(),
            "query_string": request.query.encode(),
            "headers": headers,
            "client": caller.client,
            "server": caller.server,
            "state": dict(transport.state or ()),
            "gqlmcp.call": True,
        }

    async def run(self) -> None:
        if self._hung_up:
            return
        watched, scope, crashed = self._transport.watched, self._scope, False
        try:
            # Few reads need watching, so they skip the wrapper and ask for it at their last chunk.
            await (watched if self._listener.writes else watched.app)(scope, self._receive, self._send)
        except BaseException as error:
            # A route's own SystemExit or CancelledError ends one request, as it does under a server.
            if isinstance(error, (GeneratorExit, KeyboardInterrupt)) or _is_cancelling():
                raise
            crashed = True
            if not self._hung_up:
                note = _NO_LIFESPAN if self._transport.state is None else ""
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
            return {"type": "http.request", "body": self._request.body or b"", "more_body": False}
        if not (self._complete or self._hung_up):
            self._over = self._over or asyncio.Event()
            await self._over.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message: Message) -> None:
        kind, listener = message["type"], self._listener
        if kind == "http.response.start" and not self._status:
            self._status = message["status"]
            self._headers: Headers = list(message.get("headers", ()))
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
            self._transport.watched.watch(self._scope, self._send, dependencies_count=False)

    def hang_up(self, task: "asyncio.Task[None]") -> None:
        """As a server does, tell the app of a disconnect. A streaming response then stops and cleans up."""
        if self._complete:
            return
        self._hung_up = time.monotonic()
        if self._over is not None:
            self._over.set()
        if not self._status:
            cancel_if_idle(self._scope)

    def local_path(self, location: str) -> tuple[str, str, Caller] | None:
        caller = self._caller
        if caller.server is None and location.startswith("https:"):
            # With no connection there is nothing to secure, and HTTPSRedirect would refuse every call.
            caller = replace(caller, scheme="https")
        host = dict(self._scope["headers"])[b"host"].decode("latin-1")
        found = within(f"{caller.scheme}://{host}", quote(caller.root_path) + self._request.path, location)
        if found is None:
            return None
        # The app may have set a root path of its own, and a mount adds its prefix to `root_path`.
        root = quote(self._scope.get("app_root_path", self._scope["root_path"]))
        path, query = found
        return path.removeprefix(root) if path.startswith(f"{root}/") else path, query, caller


def _is_cancelling() -> bool:
    task = asyncio.current_task()
    return task is None or task.cancelling() > 0
