"""Which redirects are followed: those of a read, to a read of the same app that the caller could make."""

from collections.abc import Container, Iterable
from urllib.parse import quote, unquote, urljoin, urlsplit

from gqlmcp.catalog.facts import OperationKey
from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.path_values import variable_name
from gqlmcp.catalog.paths import PATH_VARIABLE, bare_path
from gqlmcp.catalog.router import Router
from gqlmcp.origins import origin
from gqlmcp.upstream.messages import HttpRequest
from gqlmcp.upstream.request.fixed import has_fixed_values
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
        # Operations that differ only in a fixed query share a route, so all of them must be open.
        self._by_route: dict[tuple[str, str], list[Operation]] = {}
        for operation in operations:
            self._by_route.setdefault((operation.method, bare_path(operation.path)), []).append(operation)
        self._elsewhere = elsewhere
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
        route = (found and found[0].path) or ""
        if not (found and (targets := self._by_route.get((followed.method, route)))):
            return None
        names = map(variable_name, PATH_VARIABLE.findall(route))
        variables = found[1].groupdict() or dict(zip(names, found[1].groups(), strict=False))
        for target in targets:
            is_open = target.callable and not target.writes and target.scopes <= scopes
            if not is_open or (target.method, target.path) in self._elsewhere:
                return None
            if target.fixed and not has_fixed_values(followed, variables, target.fixed):
                return None
        return followed
