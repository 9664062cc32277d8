"""Host and Origin checks, which keep a web page from calling this server through its visitor's browser."""

import re
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from gqlmcp.origins import without_default_port
from gqlmcp.server.asgi import Refused
from gqlmcp.settings import Settings

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::(\d*))?")
# DNS rebinding needs a name in public DNS. Nobody can register one of these, or a name without a dot.
_PRIVATE_SUFFIXES = (".internal", ".local", ".svc", ".home.arpa")


def parse_address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(name)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(name: str) -> bool:
    address = parse_address(name)
    return address.is_loopback if address else name.rpartition(".")[2] == "localhost"


def _split(authority: str) -> tuple[str, str]:
    """The name and port in a Host header. Both are empty when it is malformed."""
    match = _AUTHORITY.fullmatch(authority)
    return (match[1] or match[2], match[3] or "") if match else ("", "")


def _listed_origins(settings: Settings) -> list[str]:
    return [_as_browsers_write(origin) for origin in settings.allowed_origin]


def _as_browsers_write(url: str) -> str:
    """The origin of a URL that may hold globs, and so cannot be parsed."""
    return without_default_port("/".join(url.lower().split("/")[:3]))


def _pattern(globs: list[str]) -> str:
    # The brackets of an IPv6 address are no character class.
    return "|".join(translate(glob.replace("[", "[[]")) for glob in globs) or "(?!)"


class OriginCheck:
    def __init__(self, settings: Settings) -> None:
        hosts = [settings.host, *settings.allowed_host]
        origins = _listed_origins(settings)
        if settings.public_url:
            origins.append(_as_browsers_write(settings.public_url))
            hosts.append(origins[-1].partition("://")[2])
        self._hosts = [_split(host.lower())[0] or re.sub(r":(\d+|\*)$", "", host.lower()) for host in hosts]
        self._origins = re.compile(_pattern(origins))
        self._bound_to_loopback = is_loopback(settings.host)
        self.check = lru_cache(maxsize=256)(self._check)

    def _check(self, raw_host: bytes, raw_origin: bytes, local_address: str) -> None:
        host, origin = raw_host.decode("latin-1").lower(), raw_origin.decode("latin-1").lower()
        # Inside a host app the settings do not know the bound address; the connection does.
        on_network = not (self._bound_to_loopback and is_loopback(local_address))
        if not self._host_allowed(_split(host)[0], on_network):
            message = f"The Host {host[:255]!r} is not allowed. The operator can add it with --allowed-host."
            raise Refused(421, message)
        if origin and not (_same_origin(origin, host) or self._origins.fullmatch(origin)):
            raise Refused(
                403,
                f"The Origin {origin[:255]!r} is not allowed. The operator can add it with --allowed-origin.",
            )

    def _host_allowed(self, name: str, on_network: bool) -> bool:
        if not 0 < len(name) < 256:
            return False
        if is_loopback(name) or any(fnmatchcase(name, pattern) for pattern in self._hosts):
            return True
        private = "." not in name or name.endswith(_PRIVATE_SUFFIXES) or parse_address(name) is not None
        return on_network and private


def _same_origin(origin: str, host: str) -> bool:
    """The scheme is left out, since a proxy may have ended TLS."""
    scheme, _, authority = origin.partition("://")
    (theirs, their_port), (ours, our_port) = _split(authority), _split(host)
    same_name = theirs == ours or (is_loopback(theirs) and is_loopback(ours))
    return scheme in ("http", "https") and same_name and their_port == our_port


def with_cors(app: ASGIApp, settings: Settings) -> ASGIApp:
    origins = _listed_origins(settings)
    if not origins:
        return app
    return CORSMiddleware(
        app,
        allow_origin_regex=_pattern(origins),
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        allow_credentials="*" not in origins,
        expose_headers=["www-authenticate", "retry-after", "mcp-protocol-version"],
    )
