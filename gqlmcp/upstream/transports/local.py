"""Calls to an imported app: the scope that it sees, and the transport for one in this process."""

from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from msgspec.structs import replace

from gqlmcp.upstream.messages import Caller, HttpRequest
from gqlmcp.upstream.response.redirects import within
from gqlmcp.upstream.transports.asgi import AsgiCall, root_path_in
from gqlmcp.upstream.transports.base import Listener
from gqlmcp.upstream.transports.progress import ASGIApp, Message, WatchedApp


class AsgiTransport:
    def __init__(self, app: ASGIApp) -> None:
        self.watched = WatchedApp(app)
        self.state: Mapping[str, Any] | None = None
        """The app's lifespan state, while it runs."""
        self.exchange = partial(AsgiExchange, self)

    async def close(self) -> None:
        """There is no connection to close."""


class AsgiExchange(AsgiCall):
    def __init__(self, transport: AsgiTransport, request: HttpRequest, caller: Caller, listener: Listener):
        super().__init__(
            transport.watched, transport.state, scope_of(request, caller), request.body, listener
        )
        self._request, self._caller = request, caller

    def local_path(self, location: str) -> tuple[str, str, Caller] | None:
        return path_in_app(location, self._request, self._caller, root_path_in(self._scope))


def scope_of(request: HttpRequest, caller: Caller) -> Message:
    root, path, headers = caller.root_path, request.path, [*request.headers]
    if b"host" not in dict(headers):
        headers.insert(0, (b"host", dict(reversed(caller.headers)).get(b"host", b"localhost")))
    if request.body is not None or request.method in ("POST", "PUT", "PATCH"):
        headers.append((b"content-length", b"%d" % len(request.body or b"")))
    return {
        "type": "http",
        # From 2.4 on, apps expect `send` to raise rather than listen for a disconnect.
        "asgi": {"version": "3.0", "spec_version": "2.3"},
        "http_version": "1.1",
        "method": request.method,
        "scheme": caller.scheme,
        "root_path": root,
        "path": root + (unquote(path) if "%" in path else path),
        "raw_path": (quote(root) + path if root else path).encode(),
        "query_string": request.query.encode(),
        "headers": headers,
        "client": caller.client,
        "server": caller.server,
        "gqlmcp.call": True,
    }


def path_in_app(
    location: str, request: HttpRequest, caller: Caller, root_path: str
) -> tuple[str, str, Caller] | None:
    """`Exchange.local_path`, given the root path under which the app answered."""
    if caller.server is None and location.startswith("https:"):
        # With no connection there is nothing to secure, and HTTPSRedirect would refuse every call.
        caller = replace(caller, scheme="https")
    host = dict(scope_of(request, caller)["headers"])[b"host"].decode("latin-1")
    found = within(f"{caller.scheme}://{host}", quote(caller.root_path) + request.path, location)
    if found is None:
        return None
    root, (path, query) = quote(root_path), found
    return path.removeprefix(root) if path.startswith(f"{root}/") else path, query, caller
