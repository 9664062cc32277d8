"""A rate limit for each caller."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable

from starlette.types import Scope

from gqlmcp.errors import Code
from gqlmcp.server.asgi import Refused, verified_token
from gqlmcp.server.middleware.origins import parse_address

MAX_CALLERS = 50_000


class RateLimit:
    """A token bucket for each caller, holding one minute's requests. The longest idle is forgotten first."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._buckets: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def __call__(self, scope: Scope) -> None:
        key, now, rate = _identity(scope), self._clock(), self._per_minute / 60
        tokens, then = self._buckets.pop(key, (self._per_minute, now))
        tokens = min(self._per_minute, tokens + (now - then) * rate)
        self._buckets[key] = (tokens - 1 if tokens >= 1 else tokens, now)
        if len(self._buckets) > MAX_CALLERS:
            self._buckets.popitem(last=False)
        if tokens < 1:
            wait = math.ceil((1 - tokens) / rate)
            raise Refused(
                429,
                f"More than {self._per_minute} requests a minute (--rate-limit). Retry in {wait} s.",
                (b"retry-after", b"%d" % wait),
                code=Code.LIMIT_EXCEEDED,
            )


def _identity(scope: Scope) -> Hashable:
    """The subject that the gate verified, else the address. Anyone can make up an unverified header."""
    token = verified_token(scope)
    if token and token.subject:
        return token.subject
    client = scope.get("client")
    address = parse_address(client[0]) if client else None
    # One IPv6 subscriber holds a whole /64.
    return (token and token.client_id, address and address.packed[:8])
