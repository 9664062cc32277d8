"""Who calls, what is sent, and what a route answered."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from gqlmcp import jsonio
from gqlmcp.errors import CallError
from gqlmcp.upstream.budget import Claim

Headers = list[tuple[bytes, bytes]]


@dataclass(frozen=True, slots=True)
class Approval:
    """What the person behind a caller has said of a document's writes."""

    can_ask: bool = False
    digest: str | None = None
    """Of the writes that they approved."""
    declined: bool = False


class Caller(Struct):
    """The request that asked for the calls. Only its allowed headers reach a route."""

    headers: Sequence[tuple[bytes, bytes]] = ()
    """As in an ASGI scope: lower-case names, with `host` among them."""
    scheme: str = "http"
    client: tuple[str, int] | None = None
    server: tuple[str, int | None] | None = None
    root_path: str = ""
    scopes: frozenset[str] = frozenset()
    """Those of the token that the gate verified."""
    name: str | None = None
    """Whose token that is; or, for a call from this process, the system's user."""
    approval: Approval = Approval()
    passed_gate: bool = False
    """Its `authorization` was meant for this server."""


def caller_with(headers: Mapping[str, str]) -> Caller:
    """A caller with no connection of its own. `Host` and `X-Forwarded-Proto` say what the app sees."""
    given = {"host": "localhost"} | {name.lower(): value.strip(" \t") for name, value in headers.items()}
    return Caller(
        [(name.encode(), value.encode(errors="surrogateescape")) for name, value in given.items()],
        scheme="https" if given.get("x-forwarded-proto") == "https" else "http",
        client=("127.0.0.1", 0),
    )


class HttpRequest(Struct):
    method: str
    path: str
    """Percent-encoded like the query, and relative to the app's root."""
    query: str
    headers: Headers
    body: bytes | None = None
    base_path: str | None = None
    """In place of a remote service's, for an operation with a server of its own."""
    warnings: tuple[str, ...] = ()
    """Why the route may not read an argument as the caller meant it."""

    def set_headers(self, headers: Headers) -> None:
        """Add these, in place of any that have the same names."""
        names = dict(headers)
        self.headers = [header for header in self.headers if header[0] not in names] + headers


class Reply(Struct):
    """A route's 2xx answer."""

    status: int
    json: bytes | None = None
    """A JSON body, left undecoded so that only the selected fields need be built."""
    value: Any = None
    """The field's value when `json` is None: true, null, a string, a file or a stream's items."""
    size: int = 0
    headers: Mapping[str, str] = {}
    """Those that callers see, by lower-case name: paging, a few standard ones, and the documented ones."""
    other_headers: Sequence[tuple[bytes, bytes]] = ()
    """The other headers of a paged route, since one may hold its cursor. Callers never see them."""
    notice: CallError | None = None
    """Reported beside the value: a stream was cut at its bound, or a write may still be running."""
    undocumented: Any = None
    """What a route sent though it documents no content, so that its field can only say `true`."""
    warnings: tuple[str, ...] = ()
    length: int | None = None
    """The number of items in a body that is a list, once something has decoded it."""
    claim: Claim | None = None
    """A large body counts against the byte budget for as long as anything refers to the reply."""
    is_mended: bool = False

    def mend(self) -> bool:
        """For JSON that did not decode: replace its broken characters. False if it had none."""
        sent, self.json = self.json, self.json and jsonio.well_formed(self.json)
        self.is_mended |= self.json != sent
        return self.json != sent
