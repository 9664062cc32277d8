"""Liveness and readiness, for probes: open to any Host, and never logged."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.types import Receive, Scope, Send

from gqlmcp import jsonio
from gqlmcp.origins import DEFAULT_PORTS
from gqlmcp.server.asgi import respond
from gqlmcp.upstream.transports.base import HostedApp

LIVE_PATH = "/_gqlmcp/live"
READY_PATH = "/_gqlmcp/ready"
_RECHECK_SECONDS = 1.0
_CONNECT_SECONDS = 0.8
_ANSWER_SECONDS = 2


class ReadinessProbe:
    """Ready means that the lifespan has started, and that the app's process or a remote service answers."""

    def __init__(self, remote: Callable[[], str | None]) -> None:
        """`remote` gives the URL of the service, which a reload may change, or of its proxy."""
        self.started = False
        self.hosted: HostedApp | None = None
        self._remote = remote
        self._last: tuple[float, asyncio.Task[bool]] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        status = "ok" if self.started else "not started"
        if self.started and not await self._available():
            status = "upstream unavailable"
        await respond(send, 200 if status == "ok" else 503, jsonio.dumps({"status": status}))

    async def live(self, scope: Scope, receive: Receive, send: Send) -> None:
        """An app that blocks its event loop holds this up, in whichever process it runs."""
        if self.hosted:
            await self.hosted.answers()
        await respond(send, 200, b'{"status":"ok"}')

    async def _available(self) -> bool:
        if self.hosted:
            with suppress(TimeoutError):
                return await asyncio.wait_for(self.hosted.answers(), _ANSWER_SECONDS)
            return False
        return not (remote := self._remote()) or await self._reachable(*_address(remote))

    async def _reachable(self, host: str, port: int) -> bool:
        # The endpoint is open, so a flood of probes must not become a flood of connections.
        if self._last is None or time.monotonic() - self._last[0] > _RECHECK_SECONDS:
            self._last = (time.monotonic(), asyncio.create_task(_connects(host, port)))
        return await asyncio.shield(self._last[1])


def _address(remote: str) -> tuple[str, int]:
    url = urlsplit(remote)
    return url.hostname or "", url.port or DEFAULT_PORTS.get(url.scheme, 0)


async def _connects(host: str, port: int) -> bool:
    try:
        _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), _CONNECT_SECONDS)
    except OSError:
        return False
    writer.close()
    return True
