"""Large requests and responses count against the byte budget, so a client that stalls in one is dropped."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from starlette.types import Message, Receive, Send

from gqlmcp.errors import Code
from gqlmcp.server.asgi import Refused
from gqlmcp.server.process import abort_connection
from gqlmcp.settings import Settings
from gqlmcp.upstream.budget import SMALL, ByteAccount, Claim, byte_budget, no_room

logger = logging.getLogger("gqlmcp.http")

HURRIED_SECONDS = 5
"""How long a client may stall while others wait for room. Otherwise it has --request-timeout."""
_TICK_SECONDS = 0.25


@asynccontextmanager
async def large_request(
    start: bytes, more: bool, declared: int, receive: Receive, settings: Settings
) -> AsyncIterator[bytes | None]:
    """Wait for room, and read the rest of a body that began with `start`. None if the client hung up."""
    claim = Claim(byte_budget(settings), ByteAccount())
    size = min(declared or settings.max_request_bytes, claim.budget.limit)
    try:
        if not await claim.grown(size, lambda: False, settings.request_timeout):
            message = f"Nothing was run: {no_room(settings)}"
            raise Refused(503, message, (b"retry-after", b"5"), code=Code.LIMIT_EXCEEDED)
        body = await _read_rest(start, receive, settings) if more else start
        claim.set(min(size, len(body or b"")))
        yield body
    finally:
        claim.release()


async def _read_rest(start: bytes, receive: Receive, settings: Settings) -> bytes | None:
    chunks, received = [start], len(start)
    try:
        async with _unless_stalled(settings, hurried=True) as moved:
            while (message := await receive())["type"] == "http.request":
                chunks.append(message.get("body", b""))
                received += len(chunks[-1])
                if received > settings.max_request_bytes:
                    raise too_large(settings)
                if not message.get("more_body"):
                    return b"".join(chunks)
                moved(received)
    except TimeoutError:
        raise Refused(408, "The request's body stopped arriving.", (b"connection", b"close")) from None
    return None


def too_large(settings: Settings) -> Refused:
    limit = settings.max_request_bytes
    message = f"The request is larger than {limit:,} bytes. Send less, or raise --max-request-bytes."
    return Refused(413, message, code=Code.LIMIT_EXCEEDED)


def large_response(receive: Receive, send: Send, settings: Settings, wrote: bool) -> Send:
    """Takes a start and a whole body, and sends the body in pieces. A write's answer is never hurried."""
    messages: list[Message] = []

    async def send_in_pieces(message: Message) -> None:
        messages.append(message)
        if message["type"] != "http.response.body":
            return
        body, claim = message["body"], Claim(byte_budget(settings), ByteAccount())
        claim.set(len(body))
        claim.budget.sending += len(body)
        try:
            async with _unless_stalled(settings, hurried=not wrote) as moved:
                await send(messages[0])
                for end in range(SMALL, len(body) + SMALL, SMALL):
                    await send({**message, "body": body[end - SMALL : end], "more_body": end < len(body)})
                    moved(end)
        except TimeoutError:
            logger.warning("Dropped a client that stopped reading a response of %d bytes.", len(body))
            await abort_connection(receive)
        finally:
            claim.budget.sending -= len(body)
            claim.release()

    return send_in_pieces


@asynccontextmanager
async def _unless_stalled(settings: Settings, hurried: bool) -> AsyncIterator[Callable[[int], None]]:
    """Yields a function that takes the bytes moved so far. Raises TimeoutError when the next piece is late.

    It counts ticks and not the clock, since a blocked event loop is not the client's fault.
    """
    loop, budget = asyncio.get_running_loop(), byte_budget(settings)
    pieces, still = 0, 0.0
    timer: asyncio.TimerHandle

    def moved(total: int) -> None:
        nonlocal pieces, still
        if total // SMALL > pieces:
            pieces, still = total // SMALL, 0

    def tick() -> None:
        nonlocal still, timer
        still += _TICK_SECONDS
        if still > settings.request_timeout or (hurried and budget.waiting and still > HURRIED_SECONDS):
            deadline.reschedule(0)
        else:
            timer = loop.call_later(_TICK_SECONDS, tick)

    async with asyncio.timeout(None) as deadline:
        timer = loop.call_later(_TICK_SECONDS, tick)
        try:
            yield moved
        finally:
            timer.cancel()
