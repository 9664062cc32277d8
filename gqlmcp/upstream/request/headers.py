"""Which headers a route gets: the operator's fixed ones, over arguments, over the caller's."""

import re
from collections.abc import Iterable, Mapping

from gqlmcp.errors import CallError, Code
from gqlmcp.upstream.messages import Caller, Headers

TRANSPORT_HEADERS = frozenset(
    b"accept-encoding connection content-length expect keep-alive te transfer-encoding upgrade".split()
)
"""These describe one connection, so neither a caller nor an argument may set them."""

_OF_THE_CALLERS_BODY = frozenset((b"content-type", b"content-encoding"))
_CONTROL = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]").search


def header_value(text: str) -> bytes:
    """Raises ValueError for what would end the header, or be read differently by each server."""
    if not text.isascii() or _CONTROL(value := text.encode()):
        raise ValueError("a header takes one line of printable ASCII. Remove or encode other characters")
    return value.strip(b" \t")


def encoded(headers: Mapping[str, str]) -> Headers:
    return [(name.encode(), value.encode()) for name, value in headers.items()]


def overlaid(below: Headers, above: Headers) -> Headers:
    """Both lists, where a name in the upper one replaces that name in the lower."""
    if not above or not below:
        return above or below
    names = {name for name, _ in above}
    return [header for header in below if header[0] not in names] + above


def forwardable(names: Iterable[str]) -> frozenset[bytes]:
    return frozenset(name.encode() for name in names) - TRANSPORT_HEADERS - _OF_THE_CALLERS_BODY


def forwarded(caller: Caller, names: frozenset[bytes]) -> Headers:
    headers = [header for header in caller.headers if header[0] in names]
    for name, value in headers:
        if _CONTROL(value):
            raise CallError(
                Code.INVALID_ARGUMENT,
                f"The header {name.decode()!r} holds a line break or a control character. Remove it.",
            )
    return headers


def redacted(text: str, credentials: Headers) -> str:
    """Text for the log, without the values of these headers or the tokens and cookies inside them."""
    for _, value in credentials:
        whole = value.decode("latin-1")
        parts = [part for part in re.split(r"[\s;=,]+", whole) if len(part) >= 8]
        for secret in (whole, *parts, *whole.split()[1:]):
            if len(secret) >= 4:
                text = text.replace(secret, "[redacted]")
    return text
