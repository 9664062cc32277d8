"""How a header or cookie that a route reads gets its value: from the caller, the operator or an argument."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache

from gqlmcp.catalog.openapi.document import Document, Node, as_dict, as_list, as_text
from gqlmcp.catalog.policy.identity import TOKEN_SCHEMES, FixedIdentity
from gqlmcp.credentials import is_credential
from gqlmcp.settings import Settings

CONNECTION_HEADERS = frozenset(
    {
        "accept-encoding",
        "connection",
        "content-length",
        "expect",
        "keep-alive",
        "te",
        "transfer-encoding",
        "upgrade",
    }
)
"""These describe one connection, so neither a caller nor an argument may set them."""
TRANSPORT = CONNECTION_HEADERS | {"host", "content-type"}
"""Written by the call itself, so never an argument and never missing."""
_UNREPORTED = TRANSPORT | {"content-encoding", "date"}
_PAGE_TOKEN = re.compile(r"(continuation|next|page|cursor)[-_]?token")
_SAFE_TO_SHOW = re.compile(r"(?!access-control-|.*[cx]srf)[\w.-]+", re.ASCII).fullmatch


class HeaderPolicy:
    def __init__(self, document: Document, settings: Settings, document_url: str | None) -> None:
        self._document = document
        self._schemes = {
            name: document.resolve_or_empty(node)
            for name, node in document.components("securitySchemes").items()
        }
        self._globs = [glob.strip().lower() for glob in settings.header_argument]
        self._fixed = settings.fixed_header_names
        self.identity = FixedIdentity(self._schemes.values(), settings, document_url)
        self.passthrough = self._passthrough(settings)
        self._scheme_headers = set(map(header_of, self._schemes.values()))
        self._is_reported = cache(self._may_report)

    def reported(self, documented: Iterable[str]) -> tuple[str, ...]:
        """Those of a route's response headers that callers see. A cookie or a credential never is one."""
        return tuple(filter(self._is_reported, dict.fromkeys(map(str.lower, documented))))

    def _may_report(self, name: str) -> bool:
        if name in _UNREPORTED or name in self._scheme_headers or not _SAFE_TO_SHOW(name):
            return False
        return not is_credential(_PAGE_TOKEN.sub("", name))

    def is_argument(self, header: str) -> bool:
        """A wildcard does not turn a forwarded credential into an argument; its own name does."""
        if header in TRANSPORT or header in self._fixed:
            return False
        if header in self.passthrough:
            return header in self._globs
        return any(fnmatchcase(header, glob) for glob in self._globs)

    def is_supplied(self, header: str) -> bool:
        """Whether the header can reach the route without being an argument."""
        return (
            header in TRANSPORT or header == "accept" or header in self.passthrough or header in self._fixed
        )

    def schemes_of(self, operation: Node) -> list[Node]:
        requirements = as_list(operation.get("security", self._document.root.get("security")))
        names = dict.fromkeys(name for requirement in requirements for name in as_dict(requirement))
        return [self._schemes[name] for name in names if name in self._schemes]

    def _passthrough(self, settings: Settings) -> frozenset[str]:
        if settings.no_passthrough:
            return frozenset()
        if settings.passthrough_header is not None:
            return frozenset(header.strip().lower() for header in settings.passthrough_header)
        if self.identity.in_calls:
            return frozenset({"authorization"} if self.identity.is_for_gateway else ())
        keys = (header_of(scheme) for scheme in self._schemes.values() if scheme.get("in") == "header")
        return frozenset({"authorization", *filter(None, keys)}) - TRANSPORT


def header_of(node: Node) -> str | None:
    """The lower-case header that carries a parameter or a security scheme, if one does."""
    if node.get("in") == "header":
        return (as_text(node.get("name")) or "").lower() or None
    if node.get("in") == "cookie":
        return "cookie"
    return "authorization" if node.get("type") in TOKEN_SCHEMES and "in" not in node else None
