"""The gate: a fastmcp auth provider in front of every endpoint, and the OAuth routes that it needs."""

import logging
import time
from contextlib import suppress
from copy import copy
from urllib.parse import urljoin, urlsplit

from fastmcp.server.auth import AuthProvider, RemoteAuthProvider, TokenVerificationError
from fastmcp.server.auth.middleware import RequireAuthMiddleware
from mcp.server.auth.provider import AccessToken
from pydantic import AnyHttpUrl
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from gqlmcp.server.asgi import Refused, verified_token, with_token
from gqlmcp.server.logs import logged
from gqlmcp.settings import Settings
from gqlmcp.upstream.messages import Caller

logger = logging.getLogger("gqlmcp")

_WELL_KNOWN = "/.well-known/"


class TokenCheck:
    def __init__(self, provider: AuthProvider) -> None:
        jwt = _without_scope_check(provider)
        self.verifier, self._needs_expiry = jwt or provider, jwt is not None
        self._required = frozenset(provider.required_scopes)

    def is_valid(self, token: AccessToken) -> bool:
        return not self._needs_expiry if token.expires_at is None else token.expires_at >= int(time.time())

    def admits(self, token: AccessToken | None) -> bool:
        return token is not None and self.is_valid(token) and self._required.issubset(token.scopes)

    async def identified(self, caller: Caller, settings: Settings) -> Caller:
        """For a call that no HTTP request carries. Without a good token, the caller has no scopes."""
        scheme, _, bearer = dict(caller.headers).get(b"authorization", b"").decode("latin-1").partition(" ")
        token = None
        with suppress(TokenVerificationError):
            token = await self.verifier.verify_token(bearer.strip()) if scheme.lower() == "bearer" else None
        return with_token(caller, token, settings) if token and self.admits(token) else caller


class Gate:
    def __init__(self, provider: AuthProvider, mcp_path: str, public_url: str) -> None:
        self._routes = _oauth_routes(provider, mcp_path, public_url)
        metadata = [route.path for route in self._routes if "/oauth-protected-resource" in route.path]
        base = str(provider.resource_base_url or provider.base_url)
        url = AnyHttpUrl(urljoin(base, metadata[0])) if metadata else None
        self._challenge = logged(
            RequireAuthMiddleware(None, provider.required_scopes, url, provider.challenge_scopes)
        )
        self._tokens = TokenCheck(provider)

    @property
    def endpoints(self) -> dict[str, ASGIApp]:
        """OAuth metadata, login and callbacks, by path. They are open to all."""
        return dict.fromkeys((route.path for route in self._routes), logged(Starlette(routes=self._routes)))

    def identify(self, app: ASGIApp) -> ASGIApp:
        """Verify the token, and put its owner in the scope."""
        for middleware, arguments, keywords in reversed(self._tokens.verifier.get_middleware()):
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
        return self._tokens.admits(verified_token(scope))

    async def challenge(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request that is not admitted: 403 if it lacks a scope, else 401, which starts a login."""
        if (token := verified_token(scope)) and not self._tokens.is_valid(token):
            logger.warning("A JWT was refused because it has no `exp` claim.")
            scope = {**scope, "user": None}
        await self._challenge(scope, receive, send)


def _without_scope_check(provider: AuthProvider) -> AuthProvider | None:
    """If the provider verifies JWTs, a copy that leaves the scopes to the gate.

    fastmcp takes a JWT that lacks a scope for an invalid one, and a 401 only repeats the client's login.
    """
    from fastmcp.server.auth.providers.jwt import JWTVerifier

    verifier = provider.token_verifier if isinstance(provider, RemoteAuthProvider) else provider
    if not isinstance(verifier, JWTVerifier):
        return None
    lenient = copy(verifier)
    lenient.required_scopes = [
        each for each in verifier.required_scopes if each not in provider.required_scopes
    ]
    if not isinstance(provider, RemoteAuthProvider):
        return lenient
    outer = copy(provider)
    outer.token_verifier = lenient
    return outer


def _oauth_routes(provider: AuthProvider, mcp_path: str, public_url: str) -> list[Route]:
    """Metadata lives at the root (RFC 8414, RFC 9728); the rest where the provider's base URL says."""
    prefix = urlsplit(str(provider.base_url or "")).path.rstrip("/").removeprefix(urlsplit(public_url).path)
    return provider.get_well_known_routes(mcp_path) + [
        Route(prefix + route.path, route.endpoint, methods=list(route.methods) if route.methods else None)
        for route in provider.get_routes(mcp_path)
        if not route.path.startswith(_WELL_KNOWN)
    ]
