"""The child's side of the relay on a thread, for tests that must share objects with their app."""

import asyncio
import socket
import threading
from contextlib import contextmanager, nullcontext, suppress

from gqlmcp.child.channel import CONTROL, Channel
from gqlmcp.child.inside.host import Host
from gqlmcp.child.inside.streams import Guest
from gqlmcp.child.loading import source_in
from gqlmcp.child.process import Child
from gqlmcp.settings import load_settings
from gqlmcp.source.apps import given_app


class _Thread:
    memory = None

    def __init__(self, app):
        self.connection, theirs = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, args=[app, theirs], daemon=True)
        self._thread.start()

    def _serve(self, app, connection):
        with connection:
            channel, guest = Channel(connection), Guest(*given_app(app, False), nullcontext)
            channel.send(CONTROL, "loaded", guest.describe())
            asyncio.run(Host(guest, channel).serve())

    def end(self, seconds):
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)
        self._thread.join(seconds)


@contextmanager
def relayed(app):
    """Yields a target for `Bridge`."""
    child = Child(_Thread(app))
    try:
        yield source_in(child, None, load_settings({}), "a thread")
    finally:
        child.close()
