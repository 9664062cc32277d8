"""The parent's end of a call, and of a request for one of the app's own routes."""

import asyncio
from typing import Any, Self

from gqlmcp.child.channel import plain
from gqlmcp.child.process import Child
from gqlmcp.errors import AppTraceback
from gqlmcp.upstream.messages import Caller, HttpRequest
from gqlmcp.upstream.transports.base import Listener
from gqlmcp.upstream.transports.local import path_in_app, scope_of
from gqlmcp.upstream.transports.progress import Message, Receive, Send

_SCOPE_KEYS = (
    *("type", "asgi", "http_version", "method", "scheme", "root_path", "path", "raw_path", "query_string"),
    *("headers", "client", "server", "subprotocols"),
)
_DENIAL = "websocket.http.response"
_UNAVAILABLE = b'{"detail":"The app is not running. Try again shortly."}'


class ChildExchange(asyncio.Future[None]):
    """It stands for the call's task in the child, so the drain waits for background tasks and can cancel."""

    __slots__ = ("_caller", "_child", "_listener", "_number", "_reported", "_request", "_root_path")

    def __init__(self, child: Child, request: HttpRequest, caller: Caller, listener: Listener) -> None:
        super().__init__()
        self._child, self._request, self._caller, self._listener = child, request, caller, listener
        self._reported = False

    def run(self) -> Self:
        scope, body = scope_of(self._request, self._caller), self._request.body
        self._number = self._child.open(self._handle, "call", scope, body, self._listener.writes)
        return self

    def cancel(self, msg: Any = None) -> bool:
        """As with a task, it is done once it has cleaned up."""
        self._child.send(self._number, "cancel")
        return not self.done()

    def _handle(self, verb: str, arguments: tuple[Any, ...]) -> None:
        listener = self._listener
        try:
            if verb == "begin":
                status, headers, self._root_path = arguments
                listener.begin(status, headers)
            elif verb == "feed":
                if not listener.feed(self._child.fetch(arguments[0])):
                    self._child.send(self._number, "discard")
            elif verb in ("done", "died"):
                if verb == "died" and not self._reported:
                    listener.died()
                self.set_result(None)
                del self._listener  # It refers back to this future, and the cycle would keep the reply.
            else:
                self._reported = self._reported or verb in ("end", "lost")
                getattr(listener, verb)(*arguments)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        """It ends this call, as it would in process, and not the others in the same frame."""
        self._child.streams.pop(self._number, None)
        self._child.send(self._number, "discard")
        self.set_exception(error)

    def hang_up(self, task: asyncio.Future[None]) -> None:
        self._child.send(self._number, "hang_up")

    def local_path(self, location: str) -> tuple[str, str, Caller] | None:
        return path_in_app(location, self._request, self._caller, self._root_path)


class NoExchange:
    """A call while no child runs."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    async def run(self) -> None:
        self._listener.lost(sent=False)

    def hang_up(self, task: asyncio.Future[None]) -> None:
        """Nothing was sent."""

    def local_path(self, location: str) -> None:
        return None


class Relay:
    """Each direction has its own pace, so neither a large upload nor a slow reader fills our memory."""

    def __init__(self, scope: Message, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._inbox: asyncio.Queue[tuple[Any, ...]] = asyncio.Queue()
        self._more = asyncio.Event()
        self._answered = self._whole = False
        self._error: Exception | None = None

    async def run(self, child: Child | None) -> None:
        if child is None:
            return await self._unavailable(503)
        scope = {key: self._scope[key] for key in _SCOPE_KEYS if key in self._scope}
        if _DENIAL in (self._scope.get("extensions") or ()):
            scope["extensions"] = {_DENIAL: {}}
        # A server answers `100 Continue` when the body is first asked for, which is the app's to decide.
        on_demand = any(name == b"expect" for name, _ in scope["headers"])
        # Started first, so that an event that is ready travels in the same frame as the scope.
        events = asyncio.Task(self._pass_events(child, on_demand))
        self._number = number = child.open(self._handle, "request", plain(scope, list), on_demand)
        try:
            await self._pass_messages(child, number)
        except asyncio.CancelledError:
            await _cancel(child, number)
            raise
        finally:
            events.cancel()
        if self._error is not None:
            raise self._error
        return None

    def _handle(self, verb: str, arguments: tuple[Any, ...]) -> None:
        if verb == "more":
            self._more.set()
        else:
            self._inbox.put_nowait((verb, *arguments))

    async def _pass_events(self, child: Child, waits: bool) -> None:
        while True:
            if waits:
                await self._more.wait()
                self._more.clear()
            event = await self._receive()
            child.send(self._number, "event", plain(event))
            if event["type"].endswith(".disconnect"):
                return
            waits = event["type"] != "http.request" or event.get("more_body", False)

    async def _pass_messages(self, child: Child, number: int) -> None:
        while (message := await self._inbox.get())[0] not in ("done", "died"):
            if message[0] == "raised":
                self._error = AppTraceback(message[1])
                continue
            await self._deliver(message[1])
            if message[2]:
                # The app now gets the error that the server raised, and may handle it.
                error, self._error = self._error, None
                child.send(number, "sent", error and (isinstance(error, OSError), str(error)))
        if message[0] == "died" and not self._whole:
            await self._unavailable(502)

    async def _deliver(self, message: Message) -> None:
        self._answered = True
        ends = message["type"].endswith(".body") and not message.get("more_body")
        self._whole = self._whole or ends or message["type"] == "websocket.close"
        try:
            await self._send(message)
        except Exception as error:
            self._error = self._error or error

    async def _unavailable(self, status: int) -> None:
        """A response that has begun is left unfinished, so the server breaks the connection off."""
        if self._scope["type"] == "websocket":
            await self._deliver({"type": "websocket.close", "code": 1011})
        elif not self._answered:
            headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(_UNAVAILABLE))]
            await self._send({"type": "http.response.start", "status": status, "headers": headers})
            await self._send({"type": "http.response.body", "body": _UNAVAILABLE})


async def _cancel(child: Child, number: int) -> None:
    """Cancel a stream's task, and wait while it cleans up, as for a task in this process."""
    if number in child.streams:
        ended = asyncio.Event()
        child.streams[number] = lambda verb, _: ended.set() if verb in ("done", "died") else None
        child.send(number, "cancel")
        await ended.wait()
