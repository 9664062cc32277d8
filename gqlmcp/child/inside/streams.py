"""The child's end of each kind of stream. A message from the parent calls the method that its verb names."""

from __future__ import annotations

import asyncio
import logging
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any

from fastapi.encoders import jsonable_encoder

from gqlmcp.child.channel import Channel, plain
from gqlmcp.errors import TargetError
from gqlmcp.source.apps import add_page_parameters, describe_app, route_parameters, watch_routes
from gqlmcp.source.apps.versions import PATH_HOLDS_ROOT
from gqlmcp.source.importing import users_traceback
from gqlmcp.upstream.transports.asgi import AsgiCall, root_path_in
from gqlmcp.upstream.transports.lifespan import lifespan_of
from gqlmcp.upstream.transports.progress import ASGIApp, Message, WatchedApp

logger = logging.getLogger("gqlmcp")

_WINDOW_BYTES = 128 * 1024
"""How much of a response may be on its way to a slow client before `send` waits."""
_MESSAGE_BYTES = 512


class Guest:
    """The app that the child serves."""

    def __init__(
        self, app: ASGIApp, routed: Any, label: str, exporting: Callable[[], AbstractContextManager[None]]
    ) -> None:
        add_page_parameters(routed)
        self.app, self.routed, self.exporting = app, routed, exporting
        self.watched = WatchedApp(app)
        self.state: Mapping[str, Any] | None = None
        self.changed_routes: Callable[[], list[str]] = list
        self._label = label

    def describe(self) -> Any:
        """The label, the document, the facts of each route, the router, and whether the app has a pool."""
        document, facts = describe_app(self.routed, self._label)
        self.changed_routes = watch_routes(self.routed)
        routes = {key: vars(route) for key, route in facts.routes.items()}
        router = [vars(each) for each in facts.router]
        return plain((self._label, document, routes, router, facts.pooled), _as_json)


class GuestStream:
    task: asyncio.Task[None]

    def __init__(self, guest: Guest, channel: Channel, number: int) -> None:
        self._guest, self._channel, self._tell = guest, channel, partial(channel.send, number)

    async def run(self) -> None:
        raise NotImplementedError

    def cancel(self) -> None:
        # A task that is cancelled before its first step would never say that it is done.
        asyncio.get_running_loop().call_soon(self.task.cancel)


class Ping(GuestStream):
    async def run(self) -> None:
        """Does nothing. The `done` that follows shows the parent that the event loop runs."""


class Lifespan(GuestStream):
    def __init__(self, guest: Guest, channel: Channel, number: int) -> None:
        super().__init__(guest, channel, number)
        self._stopping = asyncio.Event()
        self.stop = self._stopping.set

    async def run(self) -> None:
        guest = self._guest
        try:
            with ExitStack() as afterwards:
                async with lifespan_of(guest.app) as guest.state:
                    self._export(afterwards)
                    changed = guest.changed_routes()
                    described = guest.describe() if changed else None
                    self._tell("started", plain(changed), described, plain(route_parameters(guest.routed)))
                    await self._stopping.wait()
        except TargetError as error:
            self._tell("failed", *failure_of(error))
        finally:
            guest.state = None

    def _export(self, stack: ExitStack) -> None:
        try:
            stack.enter_context(self._guest.exporting())
        except Exception as error:
            logger.info("The app's environment cannot export spans of its own: %s", error)


class GuestCall(GuestStream):
    """One call of a route, with a listener that passes all on to the real one."""

    def __init__(
        self, guest: Guest, channel: Channel, number: int, scope: Message, body: bytes | None, writes: bool
    ) -> None:
        super().__init__(guest, channel, number)
        self.writes, self._scope, self._wanted = writes, _for_this_starlette(scope), True
        self._call = AsgiCall(guest.watched, guest.state, scope, body, self)

    async def run(self) -> None:
        try:
            await self._call.run()
        finally:
            del self._call  # It refers back to this stream, and the cycle would keep the bodies.

    def hang_up(self) -> None:
        self._call.hang_up(self.task)

    def discard(self) -> None:
        self._wanted = False

    def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        pairs = [(bytes(name), bytes(value)) for name, value in headers]
        self._tell("begin", int(status), pairs, root_path_in(self._scope))

    def feed(self, chunk: bytes) -> bool:
        if self._wanted:
            self._tell("feed", self._channel.share(chunk))
        return self._wanted

    def body_ended(self) -> None:
        self._tell("body_ended")

    def end(self, crashed: bool = False) -> None:
        self._tell("end", crashed)

    def lost(self, sent: bool, problem: str | None = None) -> None:
        self._tell("lost", sent, problem)

    def died(self) -> None:
        raise AssertionError("Only the parent can see this process die.")

    def log(self, problem: str) -> None:
        self._tell("log", problem)


class GuestRequest(GuestStream):
    """A request or a websocket for one of the app's own routes, as plain ASGI.

    The parent sends one event ahead, as a server would have it ready, and the next when that is taken.
    """

    def __init__(self, guest: Guest, channel: Channel, number: int, scope: Message, on_demand: bool) -> None:
        super().__init__(guest, channel, number)
        scope["state"] = dict(guest.state or ())
        self._scope = _for_this_starlette(scope)
        self._on_demand = on_demand
        self._events: deque[Message] = deque()
        self._arrived = asyncio.Event()
        self._receipts: deque[asyncio.Future[tuple[bool, str] | None]] = deque()
        self._unconfirmed = 0

    async def run(self) -> None:
        try:
            await self._guest.app(self._scope, self._receive, self._send)
        except (Exception, SystemExit):
            self._tell("raised", traceback.format_exc())

    def event(self, message: Message) -> None:
        self._events.append(message)
        self._arrived.set()

    def sent(self, refusal: tuple[bool, str] | None) -> None:
        if not (receipt := self._receipts.popleft()).done():
            receipt.set_result(refusal)

    async def _receive(self) -> Message:
        if self._on_demand:
            self._on_demand = False
            self._tell("more")
        while not self._events:
            self._arrived.clear()
            await self._arrived.wait()
        if self._events[0]["type"].endswith(".disconnect"):
            return self._events[0]
        message = self._events.popleft()
        if message["type"] != "http.request" or message.get("more_body"):
            self._tell("more")
        return message

    async def _send(self, message: Message) -> None:
        message = plain(dict(message), list)  # Headers may be any iterable.
        self._unconfirmed += _MESSAGE_BYTES + len(message.get("body") or b"")
        waits = self._unconfirmed > _WINDOW_BYTES or self._scope["type"] == "websocket"
        self._tell("send", message, waits)
        if waits:
            self._unconfirmed = 0
            self._receipts.append(receipt := asyncio.get_running_loop().create_future())
            if refusal := await receipt:
                disconnected, reason = refusal
                raise ConnectionResetError(reason) if disconnected else RuntimeError(reason)


def failure_of(error: TargetError) -> tuple[str, str]:
    """The message, and the traceback of the app's own exception."""
    return str(error), users_traceback(error.__cause__) if error.__cause__ else ""


def _for_this_starlette(scope: Message) -> Message:
    if not PATH_HOLDS_ROOT and (root := scope.get("root_path")) and scope["path"].startswith(root):
        scope["path"] = scope["path"][len(root) :]
        scope["raw_path"] = b"/".join([b"", *scope["raw_path"].split(b"/")[root.count("/") + 1 :]])
    return scope


def _as_json(value: Any) -> Any:
    """An app's own `openapi()` may leave any object in its document."""
    try:
        return jsonable_encoder(value)
    except ValueError:
        return str(value)
