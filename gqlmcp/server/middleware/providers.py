"""The gate's auth provider, made from settings."""

import hmac
import inspect
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastmcp.server.auth import AccessToken, AuthProvider, RemoteAuthProvider, TokenVerifier
from pydantic import AnyHttpUrl, TypeAdapter

from gqlmcp.errors import SettingsError, did_you_mean
from gqlmcp.server.urls import public_url
from gqlmcp.settings import Settings
from gqlmcp.source import import_attribute

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_ASYMMETRIC = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]


class SharedToken(TokenVerifier):
    def __init__(self, token: str) -> None:
        super().__init__()
        self._token = token.strip().encode()

    async def verify_token(self, token: str) -> AccessToken | None:
        # The header was decoded as Latin-1, so this gives back the bytes that were sent.
        if not hmac.compare_digest(token.encode("latin-1", "replace"), self._token):
            return None
        return AccessToken(token=token, client_id="shared-token", scopes=[])


def build_provider(settings: Settings, given: object = None) -> AuthProvider | None:
    """`given` is the `auth` of a `Bridge`, which wins over the settings."""
    if isinstance(given, AuthProvider):
        return given
    if given is not None:
        raise SettingsError("auth= takes a fastmcp AuthProvider. For a shared token, use auth_token=.")
    if settings.auth_token:
        return SharedToken(settings.auth_token.get_secret_value())
    if settings.jwt_issuer:
        return _jwt_provider(settings)
    if settings.auth_provider:
        return _imported_provider(settings.auth_provider, settings)
    return None


def _jwt_provider(settings: Settings) -> AuthProvider:
    from fastmcp.server.auth.providers.jwt import JWTVerifier

    issuer = settings.jwt_issuer or ""
    verifier = JWTVerifier(
        jwks_uri=settings.jwt_jwks_uri,
        issuer=issuer,
        audience=settings.jwt_audience,
        algorithms=[*_ASYMMETRIC, "EdDSA", "Ed25519"],
        required_scopes=list(settings.jwt_scope),
    )
    if not issuer.startswith(("https://", "http://")):
        return verifier
    # Clients compare the issuer as text (RFC 8414), so it must not gain a slash.
    exact = TypeAdapter(AnyHttpUrl, config={"url_preserve_empty_path": True}).validate_python(issuer)
    return RemoteAuthProvider(verifier, [exact], base_url=public_url(settings))


def _imported_provider(path: str, settings: Settings) -> AuthProvider:
    provider = import_attribute(path, settings.app_dir)
    if callable(provider) and not isinstance(provider, AuthProvider):
        base = public_url(settings)
        urls = {"base_url": base + settings.oauth_path, "resource_base_url": base}
        options = {name: _resolve(value, settings.app_dir) for name, value in settings.auth_options.items()}
        provider = _construct(path, provider, options, urls)
    if not isinstance(provider, AuthProvider):
        raise SettingsError(
            f"--auth-provider {path} gives a {type(provider).__name__}. It must name a fastmcp AuthProvider, "
            "its class or a function that returns one."
        )
    return provider


def _construct(path: str, factory: object, options: Mapping[str, Any], urls: Mapping[str, str]) -> Any:
    if not callable(factory):
        raise SettingsError(f"auth_options: the factory {path} must be a class or a function.")
    parameters = inspect.signature(factory).parameters
    open_ended = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for name in options:
        if name not in parameters and not open_ended:
            raise SettingsError(f"auth_options: {path} takes no {name!r}.{did_you_mean(name, parameters)}")
    defaults = {} if "base_url" in options else {name: urls[name] for name in urls if name in parameters}
    try:
        return factory(**(defaults | dict(options)))
    except Exception as error:
        raise SettingsError(f"auth_options: {path} could not be made: {error}") from None


def _resolve(value: Any, folder: Path) -> Any:
    """Fill in `${VARIABLE}`, and make an object of each table that has a `factory` key."""
    if isinstance(value, str):
        return _VARIABLE.sub(_environment, value)
    if isinstance(value, list):
        return [_resolve(item, folder) for item in value]
    if not isinstance(value, dict):
        return value
    table = {_resolve(key, folder): _resolve(item, folder) for key, item in value.items()}
    if path := table.pop("factory", None):
        return _construct(path, import_attribute(path, folder), table, {})
    return table


def _environment(match: re.Match[str]) -> str:
    if not (value := os.environ.get(match[1])):
        raise SettingsError(
            f"auth_options needs the environment variable {match[1]}, which is empty or unset."
        )
    return value
