"""Calls a remote service over pooled HTTP connections."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable
from functools import partial

import aiohttp
from yarl import URL

from gqlmcp.credentials.files import Watched
from gqlmcp.credentials.tls import hung_up, tls_context, tls_problem
from gqlmcp.settings import Settings
from gqlmcp.upstream.messages import Caller, HttpRequest
from gqlmcp.upstream.response.redirects import within
from gqlmcp.upstream.transports.base import Listener, pace_discarding

IDLE_SECONDS = 4
"""Below the 5 s after which uvicorn and Node close a connection, so that a write seldom meets that close."""
CONNECT_SECONDS = 10
MAX_HEADERS = 1000
MAX_HEADER_BYTES = 65536

_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
_UNREADABLE = (
    f"got an answer that is not HTTP, or has over {MAX_HEADERS:,} headers or one of over "
    f"{MAX_HEADER_BYTES:,} bytes"
)


class _WriteLost(aiohttp.ClientError):
    """Hides a lost connection from aiohttp, which would repeat a PUT, a DELETE or a GET that writes."""


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    try:
        return await send(request)
    except _NEVER_SENT:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _WriteLost from error


class RemoteTransport:
    """Made for one event loop."""

    def __init__(self, base_url: str, settings: Settings) -> None:
        url = URL(base_url)
        self.origin = str(url.origin())
        self.base_path = url.raw_path.rstrip("/")
        self.settings = settings
        self.has_answered = False
        files = [
            path for path in (settings.upstream_ca, settings.upstream_cert, settings.upstream_key) if path
        ]
        self.tls = Watched(files, partial(tls_context, settings)) if files else None
        if self.tls is not None:
            self.tls.get()
        self.pool: aiohttp.ClientSession | None = None
        self._holder: AsyncGenerator[aiohttp.ClientSession, None] | None = None

    def exchange(self, request: HttpRequest, caller: Caller, listener: Listener) -> "RemoteExchange":
        return RemoteExchange(self, request, caller, listener)

    async def open_pool(self) -> aiohttp.ClientSession:
        self._holder = self._hold_pool()
        self.pool = await anext(self._holder)
        return self.pool

    async def _hold_pool(self) -> AsyncGenerator[aiohttp.ClientSession, None]:
        """A generator, because `asyncio.run` finishes those: the pool closes even if nobody calls `close`."""
        # Connecting fails before the call times out, so a write that never left is known not to have run.
        connect = min(CONNECT_SECONDS, self.settings.request_timeout * 0.8)
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"user-agent": "gqlmcp", "accept-encoding": "gzip"},
            timeout=aiohttp.ClientTimeout(total=None, connect=connect),
            proxy=self.settings.upstream_proxy,
            auto_decompress=False,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
        ) as pool:
            yield pool

    async def close(self) -> None:
        holder, self._holder, self.pool = self._holder, None, None
        if holder is not None:
            await holder.aclose()


class RemoteExchange:
    def __init__(
        self, service: RemoteTransport, request: HttpRequest, caller: Caller, listener: Listener
    ) -> None:
        self._service = service
        self._request = request
        self._caller = caller
        self._listener = listener
        self._path = (service.base_path if request.base_path is None else request.base_path) + request.path

    async def run(self) -> None:
        service, listener = self._service, self._listener
        try:
            response = await self._send(service.pool or await service.open_pool())
            try:
                service.has_answered = True
                listener.begin(response.status, response.raw_headers)
                while chunk := await response.content.readany():
                    if not listener.feed(chunk):
                        await pace_discarding()
            finally:
                if not response.closed:  # One that was read to its end has given back its connection.
                    response.release()
        except (aiohttp.ClientError, OSError) as error:
            self._report(error)
        else:
            listener.end()

    def _report(self, error: Exception) -> None:
        service, sent = self._service, not isinstance(error, _NEVER_SENT)
        if problem := tls_problem(error, service.settings, connecting=not sent):
            sent = False
        elif sent and isinstance(error, aiohttp.ClientResponseError):
            problem = _UNREADABLE
        elif sent and not service.has_answered and service.origin.startswith("https:"):
            problem = f"got no answer: {hung_up(service.settings)}"
        # Other errors quote the URL, and with it the arguments.
        connecting = isinstance(error, aiohttp.ClientConnectorError)
        cause = problem or (error if connecting else type(error.__cause__ or error).__name__)
        self._listener.log(f"got no whole answer from {service.origin}: {cause}")
        self._listener.lost(sent, problem)

    def _send(self, pool: aiohttp.ClientSession) -> Awaitable[aiohttp.ClientResponse]:
        service, request = self._service, self._request
        url = f"{service.origin}{self._path}{'?' if request.query else ''}{request.query}"
        return pool.request(
            request.method,
            URL(url, encoded=True),
            headers=[(name.decode(), value.decode(errors="replace")) for name, value in request.headers],
            data=request.body,
            skip_auto_headers=None if request.method == "GET" else ("content-type",),
            allow_redirects=False,
            ssl=True if service.tls is None else service.tls.get(),
            middlewares=(_send_once,) if self._listener.writes else None,
        )

    def hang_up(self, task: asyncio.Future[None]) -> None:
        task.cancel()

    def local_path(self, location: str) -> tuple[str, str, Caller] | None:
        base = self._service.base_path
        found = within(self._service.origin, self._path, location)
        if found is None or not found[0].startswith(f"{base}/"):
            return None
        return found[0].removeprefix(base), found[1], self._caller
