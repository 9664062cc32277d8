"""The gate: a fastmcp auth provider in front of every endpoint, and the OAuth routes that it needs."""

import logging
from urllib.parse import urljoin, urlsplit

from fastmcp.server.auth import AuthProvider, TokenVerificationError
from fastmcp.server.auth.middleware import RequireAuthMiddleware
from pydantic import AnyHttpUrl
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from gqlmcp.server.asgi import Refused, verified_token
from gqlmcp.server.logs import logged

logger = logging.getLogger("gqlmcp")

_WELL_KNOWN = "/.well-known/"


class Gate:
    def __init__(self, provider: AuthProvider, mcp_path: str, public_url: str) -> None:
        self._provider = provider
        self._routes = _oauth_routes(provider, mcp_path, public_url)
        metadata = [route.path for route in self._routes if "/oauth-protected-resource" in route.path]
        base = str(provider.resource_base_url or provider.base_url)
        url = AnyHttpUrl(urljoin(base, metadata[0])) if metadata else None
        scopes = provider.required_scopes
        self.challenge = logged(RequireAuthMiddleware(None, scopes, url, provider.challenge_scopes))
        """Answers a request that `admits` turned down: 401 or 403, with the header that starts a login."""

    @property
    def endpoints(self) -> dict[str, ASGIApp]:
        """OAuth metadata, login and callbacks, by path. They are open to all."""
        return dict.fromkeys((route.path for route in self._routes), logged(Starlette(routes=self._routes)))

    def identify(self, app: ASGIApp) -> ASGIApp:
        """Verify the token, and put its owner in the scope."""
        for middleware, arguments, keywords in reversed(self._provider.get_middleware()):
            app = middleware(app, *arguments, **keywords)

        async def identified(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                await app(scope, receive, send)
            except TokenVerificationError as error:
                # A 401 would make the client throw away a token that may well be good.
                logger.error("The gate could not check a token: %s", error)
                raise Refused(503, "The token could not be checked. Retry shortly.") from None

        return identified

    def admits(self, scope: Scope) -> bool:
        token = verified_token(scope)
        return token is not None and set(self._provider.required_scopes).issubset(token.scopes)


def _oauth_routes(provider: AuthProvider, mcp_path: str, public_url: str) -> list[Route]:
    """Metadata lives at the root (RFC 8414, RFC 9728); the rest where the provider's base URL says."""
    prefix = urlsplit(str(provider.base_url or "")).path.rstrip("/").removeprefix(urlsplit(public_url).path)
    return provider.get_well_known_routes(mcp_path) + [
        Route(prefix + route.path, route.endpoint, methods=list(route.methods) if route.methods else None)
        for route in provider.get_routes(mcp_path)
        if not route.path.startswith(_WELL_KNOWN)
    ]
