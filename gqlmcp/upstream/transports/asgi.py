"""Calls an ASGI app in this process, as a server would."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable, Mapping, MutableMapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote

from gqlmcp.upstream.messages import Caller, Headers, HttpRequest
from gqlmcp.upstream.response.redirects import within
from gqlmcp.upstream.transports.base import Listener, pace_discarding

Message = MutableMapping[str, Any]
ASGIApp = Callable[[Message, Callable[[], Awaitable[Message]], Callable[[Message], Awaitable[None]]], Any]

SETTLE_SECONDS = 0.01
"""How long a write, an error or a stream may wait, after its last chunk, for the app to return.

A dependency commits after the response is sent, and the next call would otherwise overtake it. An
exception surfaces only after the error page that was made from it, or the stream that it ended.
"""
HANG_UP_SECONDS = 5
"""How long an app may go on after it was told that the client is gone."""

_CHUNKS_PER_TURN = 16
_LOCALHOST = (b"host", b"localhost")
_NO_LIFESPAN = (
    "\nThe app's lifespan has not run. Use `async with bridge`, "
    "or run the lifespan of the app that it is mounted in."
)


class AsgiTransport:
    def __init__(self, app: ASGIApp, state: Callable[[], Mapping[str, Any] | None]) -> None:
        self._app = app
        self._state = state

    def exchange(self, request: HttpRequest, caller: Caller, listener: Listener) -> "AsgiExchange":
        return AsgiExchange(self._app, request, caller, self._state(), listener)

    async def close(self) -> None:
        """There is no connection to close."""


class AsgiExchange:
    def __init__(
        self,
        app: ASGIApp,
        request: HttpRequest,
        caller: Caller,
        state: Mapping[str, Any] | None,
        listener: Listener,
    ) -> None:
        self._app = app
        self._request = request
        self._caller = caller
        self._listener = listener
        self._note = _NO_LIFESPAN if state is None else ""
        self._scope = _scope(request, caller, state)
        self._status = self._chunks = 0
        self._body_read = self._complete = self._hung_up = self._reported = False
        self._over: asyncio.Event | None = None
        self._timer: asyncio.TimerHandle | None = None

    async def run(self) -> None:
        crashed = False
        try:
            await self._app(self._scope, self._receive, self._send)
        except BaseException as error:
            # A route's own SystemExit or CancelledError ends one request, as it does under a server.
            if isinstance(error, (GeneratorExit, KeyboardInterrupt)) or _is_cancelling():
                raise
            crashed = True
            if not self._hung_up:
                self._listener.log(f"raised an exception\n{traceback.format_exc().rstrip()}{self._note}")
        finally:
            if self._timer is not None:
                self._timer.cancel()
        if not self._reported:
            self._conclude(crashed)

    def _conclude(self, crashed: bool) -> None:
        self._reported = True
        if not self._status:
            self._listener.begin(500, ())
        if (self._complete and not (crashed and self._streamed())) or not self._status:
            self._listener.end(crashed)
        else:
            self._listener.lost(sent=True)
        if not (self._complete or crashed or self._hung_up):
            self._listener.log("returned without finishing its response")

    def _streamed(self) -> bool:
        """Middleware sends any body in chunks; only a stream does so without a length."""
        return self._chunks > 0 and all(name.lower() != b"content-length" for name, _ in self._headers)

    async def _receive(self) -> Message:
        if not self._body_read:
            self._body_read = True
            return {"type": "http.request", "body": self._request.body or b"", "more_body": False}
        if not (self._complete or self._hung_up):
            self._over = self._over or asyncio.Event()
            await self._over.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message: Message) -> None:
        kind = message["type"]
        if kind == "http.response.start" and not self._status:
            self._status = message["status"]
            self._headers: Headers = list(message.get("headers", ()))
            self._listener.begin(self._status, self._headers)
            return
        if kind != "http.response.body" or not self._status or self._complete:
            raise RuntimeError(f"Unexpected ASGI message {kind!r}")
        self._complete = not message.get("more_body", False)
        chunk = message.get("body")
        wanted = self._listener.feed(chunk) if chunk else True
        if self._complete:
            self._on_last_chunk()
            return
        # A generator that never waits would keep timers and other callers from running.
        self._chunks += 1
        if self._chunks % _CHUNKS_PER_TURN == 0:
            await (asyncio.sleep(0) if wanted else pace_discarding())

    def _on_last_chunk(self) -> None:
        if self._over is not None:
            self._over.set()
        if self._timer is not None:
            self._timer.cancel()
        if self._listener.writes or self._status >= 400 or self._streamed():
            self._timer = asyncio.get_running_loop().call_later(SETTLE_SECONDS, self._conclude, False)
        else:
            self._conclude(False)

    def hang_up(self, task: "asyncio.Task[None]") -> None:
        if self._complete:
            return
        self._hung_up = True
        if not self._status:
            task.cancel()
            return
        # Told of a disconnect, a streaming response stops and still runs its clean-up tasks.
        if self._over is not None:
            self._over.set()
        self._timer = task.get_loop().call_later(HANG_UP_SECONDS, task.cancel)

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


def _host_in(headers: Sequence[tuple[bytes, bytes]]) -> tuple[bytes, bytes] | None:
    for header in headers:
        if header[0] == b"host":
            return header
    return None


def _scope(request: HttpRequest, caller: Caller, state: Mapping[str, Any] | None) -> Message:
    headers = (
        [*request.headers]
        if _host_in(request.headers)
        else [_host_in(caller.headers) or _LOCALHOST, *request.headers]
    )
    if request.body is not None or request.method in ("POST", "PUT", "PATCH"):
        headers.append((b"content-length", b"%d" % len(request.body or b"")))
    root, path = caller.root_path, request.path
    return {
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
        "state": dict(state) if state else {},
        "gqlmcp.call": True,
    }
