"""Which redirects are followed: those of a read, to an exposed read of the same app."""

from collections.abc import Container, Iterable
from urllib.parse import quote, unquote, urljoin, urlsplit

from gqlmcp.catalog.facts import OperationKey
from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.paths import bare_path
from gqlmcp.catalog.router import Router
from gqlmcp.origins import origin
from gqlmcp.upstream.messages import HttpRequest
from gqlmcp.upstream.request.paths import has_dot_segment

MAX_REDIRECTS = 10
REDIRECTS = frozenset((301, 302, 303, 307, 308))

_URL_CHARACTERS = "/:@!$&'()*+,;=%?[]"


def within(home: str, current: str, location: str) -> tuple[str, str] | None:
    """The encoded path and query that a Location names, if it stays on the origin `home`."""
    try:
        target = urlsplit(url := urljoin(home + current, location))
        if origin(url) != origin(home):
            return None
        path, query = (quote(part, _URL_CHARACTERS, "latin-1") for part in (target.path, target.query))
    except ValueError:
        return None
    return path or "/", query


class Redirects:
    def __init__(
        self, operations: Iterable[Operation], router: Router, elsewhere: Container[OperationKey]
    ) -> None:
        self._open: dict[tuple[str, str | None], bool] = {}
        self._scopes: dict[tuple[str, str | None], frozenset[str]] = {}
        for operation in operations:
            # Operations that differ only in a fixed query share a route, so all of them must be open.
            route = (operation.method, bare_path(operation.path))
            reads = operation.callable and not operation.writes
            here = (operation.method, operation.path) not in elsewhere
            self._open[route] = self._open.get(route, True) and reads and here
            self._scopes[route] = operation.scopes.union(self._scopes.get(route, ()))
        self._router = router

    def follow(
        self, request: HttpRequest, status: int, path: str, query: str, scopes: frozenset[str]
    ) -> HttpRequest | None:
        """The next request, as a browser would make it; None unless it lands on a read of the caller's."""
        followed = HttpRequest(request.method, path, query, request.headers, request.body)
        if (status == 303 and request.method != "HEAD") or (status < 303 and request.method == "POST"):
            headers = [header for header in request.headers if header[0] != b"content-type"]
            followed = HttpRequest("GET", path, query, headers)
        decoded = unquote(path)
        if has_dot_segment(decoded) or "//" in decoded:
            return None
        found = self._router.resolve(followed.method, decoded)
        route = (followed.method, found[0].path if found else None)
        return followed if self._open.get(route) and self._scopes[route] <= scopes else None
