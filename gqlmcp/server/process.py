"""Serving under uvicorn. All that gqlmcp uses of uvicorn beyond its documented options is here."""

import asyncio
import errno
import gc
import os
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from types import FrameType
from typing import TYPE_CHECKING, Any

import uvicorn
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from gqlmcp.errors import UsageError
from gqlmcp.server.logs import configure_logging
from gqlmcp.server.signals import die_by, handling_stop
from gqlmcp.settings import Settings

if TYPE_CHECKING:
    from gqlmcp.server.app import App

STARTUP_FAILURE = 3
"""The exit code of a worker after which uvicorn starts no other."""
_FIRST_BYTES_SECONDS = 0.25
"""Time for a connection that was just accepted to send its request, before uvicorn closes idle ones."""


def bind(settings: Settings) -> socket.socket:
    """Take the port before anything slow starts. The socket does not listen until the app is ready."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    # asyncio sets TCP_NODELAY only on sockets that name their protocol.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        # On Windows the option would let us share a port that is in use.
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        raise _cannot_listen(error, settings) from None
    return listener


def _cannot_listen(error: OSError, settings: Settings) -> UsageError:
    if error.errno == errno.EADDRINUSE:
        return UsageError(
            f"Port {settings.port} on {settings.host} is already in use. "
            "Stop what is using it, or choose another with --port."
        )
    return UsageError(
        f"Cannot listen on {settings.host}, port {settings.port}: {error.strerror}. Check --host and --port."
    )


class PatientProtocol(AutoHTTPProtocol):  # type: ignore[misc,valid-type]
    """At a shutdown or a reload, uvicorn would close a connection whose request is still on its way."""

    def shutdown(self) -> None:
        asyncio.get_running_loop().call_later(_FIRST_BYTES_SECONDS, self._shut_down_now)

    def _shut_down_now(self) -> None:
        if self.transport.is_closing():
            return
        if (current := self.transport.get_protocol()) is self:
            super().shutdown()
        else:  # It has become a websocket meanwhile.
            current.shutdown()


def uvicorn_options(settings: Settings) -> dict[str, Any]:
    return {
        "host": settings.host,
        "port": settings.port,
        "root_path": settings.root_path,
        "proxy_headers": settings.proxy_headers,
        "forwarded_allow_ips": ",".join(settings.forwarded_allow_ips),
        # A little longer than ours, so that a call that outlasts it is still answered.
        "timeout_graceful_shutdown": settings.grace_period + _FIRST_BYTES_SECONDS,
        "http": PatientProtocol,
        "interface": "asgi3",
        "log_config": None,
        "access_log": False,
    }


class AppServer(uvicorn.Server):
    """Runs the lifespan itself, so that a failure reaches the caller as an exception."""

    def __init__(self, app: "App", settings: Settings, ready: Callable[[], None]) -> None:
        super().__init__(uvicorn.Config(app, workers=1, lifespan="off", **uvicorn_options(settings)))
        self._app, self._settings, self._ready = app, settings, ready

    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        # uvicorn would raise the signal again once it has stopped, which is before the drain.
        return nullcontext()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        if self.force_exit:  # A second Ctrl+C, which must not wait for the drain either.
            die_by(sig)

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        configure_logging(self._settings)
        with ExitStack() as after_drain:
            async with self._app.running() as self._state:
                configure_logging(self._settings)  # The app's lifespan may have undone it.
                after_drain.enter_context(handling_stop(self.handle_exit))
                await super().serve(sockets)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self.lifespan.state.update(self._state)
        # Modules and the schema live for good. Scanning them in each full collection would stall requests.
        gc.freeze()
        try:
            for listener in sockets or ():
                listener.listen()
        except OSError as error:
            raise _cannot_listen(error, self._settings) from None
        await super().startup(sockets)
        self._ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Serve whoever has connected. uvicorn would drop them unread, and no proxy may retry their POST."""
        self._app.start_grace_period()
        spares = [listener.dup() for listener in sockets or ()]
        for server in self.servers:
            server.close()
        for listener in sockets or ():
            listener.close()
        for connection in [connection for spare in spares for connection in _last_arrivals(spare)]:
            await asyncio.get_running_loop().connect_accepted_socket(self._protocol, connection)
        await super().shutdown()

    def _protocol(self) -> asyncio.Protocol:
        return PatientProtocol(
            config=self.config, server_state=self.server_state, app_state=self.lifespan.state
        )


async def abort_connection(receive: object) -> None:
    """uvicorn's own close would wait for the client to read its buffer. Other servers close as they do."""
    transport = getattr(getattr(receive, "__self__", None), "transport", None)
    if transport is not None and hasattr(transport, "abort"):
        transport.abort()
        await asyncio.sleep(0)  # so that uvicorn knows why the response is unfinished


def _last_arrivals(listener: socket.socket) -> list[socket.socket]:
    """Empty the kernel's queue of connections and close it, with as little time between as can be."""
    arrivals: list[socket.socket] = []
    with listener, suppress(OSError):
        listener.setblocking(False)
        while len(arrivals) < socket.SOMAXCONN:
            arrivals.append(listener.accept()[0])
    return arrivals
