"""Adds the operator's query and bearer token to the calls of any transport."""

import asyncio
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Protocol, cast

from msgspec.structs import replace

from gqlmcp.credentials import Credentials, joined_query
from gqlmcp.credentials.tokens import NoToken, Token
from gqlmcp.upstream.messages import Caller, HttpRequest
from gqlmcp.upstream.transports.base import Exchange, Listener, Transport

_TOO_SLOW = NoToken("there is no token, since --upstream-token-url has not answered yet. Try again shortly")


class _Waiting(Listener, Protocol):
    def done(self) -> bool:
        """Its caller has had an answer, or has left."""

    def latest_start(self) -> float:
        """By the loop's clock."""


def authorized(transport: Transport, credentials: Credentials) -> Transport:
    if credentials.token is not None:
        credentials.token.check()
    return _Authorized(transport, credentials) if credentials.query or credentials.token else transport


class _Authorized:
    def __init__(self, inner: Transport, credentials: Credentials) -> None:
        self._inner = inner
        self._query = credentials.query
        self._token = credentials.token

    def exchange(self, request: HttpRequest, caller: Caller, listener: Listener) -> Exchange:
        # A copy, so that nothing which the call reports can hold them.
        request = replace(request, query=joined_query(self._query, request.query))
        if self._token is None:
            return self._inner.exchange(request, caller, listener)
        return _WithToken(self._inner, self._token, request, caller, cast(_Waiting, listener))

    async def close(self) -> None:
        await self._inner.close()


class _WithToken:
    """A request that gets 401 was not applied (RFC 9110, section 15.5.2), so even a write goes once more."""

    def __init__(
        self, transport: Transport, token: Token, request: HttpRequest, caller: Caller, call: _Waiting
    ) -> None:
        self._transport = transport
        self._token = token
        self._request = request
        self._caller = caller
        self._call = call
        self._exchange: Exchange | None = None

    async def run(self) -> None:
        for is_last in (False, True):
            held = self._token.get()
            token = held if isinstance(held, str) else await self._wait_for(held)
            # A write whose caller was told that it timed out must not begin now.
            if not isinstance(token, str) or self._call.done():
                self._call.lost(False, token.problem if isinstance(token, NoToken) else None)
                return
            self._request.set_headers([(b"authorization", f"Bearer {token}".encode())])
            attempt = _Attempt(self._call, self._token, token, is_last)
            self._exchange = self._transport.exchange(self._request, self._caller, attempt)
            await self._exchange.run()
            self._exchange = None
            if not attempt.refused:
                return

    async def _wait_for(self, fetch: "Future[str | NoToken]") -> str | NoToken:
        """It gives up before the call's timeout, so that the caller learns that nothing was sent."""
        if self._call.done():
            return _TOO_SLOW
        try:
            async with asyncio.timeout_at(self._call.latest_start()):
                return await asyncio.wrap_future(fetch)
        except TimeoutError:
            return _TOO_SLOW

    def hang_up(self, task: asyncio.Future[None]) -> None:
        if self._exchange is None:
            task.cancel()
        else:
            self._exchange.hang_up(task)

    def local_path(self, location: str) -> tuple[str, str, Caller] | None:
        return None if self._exchange is None else self._exchange.local_path(location)


class _Attempt:
    """Passes a response on to the call, unless it is a 401 that another token may mend."""

    def __init__(self, call: _Waiting, source: Token, token: str, is_last: bool) -> None:
        self.writes = call.writes
        self.refused = False
        self._call = call
        self._source = source
        self._token = token
        self._is_last = is_last

    def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        if status != 401:
            self._source.accepted(self._token)
        elif not self._is_last:
            self.refused = self._source.refused(self._token)
        if not self.refused:
            self._call.begin(status, headers)

    def feed(self, chunk: bytes) -> bool:
        return not self.refused and self._call.feed(chunk)

    def body_ended(self) -> None:
        if not self.refused:
            self._call.body_ended()

    def end(self, crashed: bool = False) -> None:
        if not self.refused:
            self._call.end(crashed)

    def lost(self, sent: bool, problem: str | None = None) -> None:
        if not self.refused:
            self._call.lost(sent, problem)

    def log(self, problem: str) -> None:
        self._call.log(problem)

    def died(self) -> None:
        if not self.refused:
            self._call.died()
