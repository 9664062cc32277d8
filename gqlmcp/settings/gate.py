import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from gqlmcp.settings.section import Section, revealed
from gqlmcp.settings.serving import url_path


class GateSettings(Section):
    """The gate"""

    allowed_host: tuple[str, ...] = Field(
        (), description="Further Host names that callers may use. Globs work: '*.example.com', '*'."
    )
    allowed_origin: tuple[str, ...] = Field(
        (), description="Browser origins that may call, with CORS. Globs work: 'http://localhost:*'."
    )
    rate_limit: int | None = Field(None, gt=0, description="Requests per minute for each caller.")
    auth_token: SecretStr | None = Field(
        None, description="A shared bearer token that callers must send. Best set in the environment."
    )
    jwt_issuer: str | None = Field(None, description="Accept JWTs from this issuer.")
    jwt_audience: str | None = Field(None, description="The audience that a JWT must name.")
    jwt_jwks_uri: str | None = Field(None, description="URL of the issuer's keys.")
    jwt_scope: tuple[str, ...] = Field((), description="Scopes that a JWT must have.")
    auth_provider: str | None = Field(None, description="module:attr of a fastmcp auth provider.")
    auth_options: dict[str, Any] = Field(
        default_factory=dict,
        repr=False,
        description="Keyword arguments of the auth provider. ${NAME} reads an environment variable.",
    )
    oauth_path: str = Field("", description="Path prefix of the provider's login routes. Default: the root.")
    public_url: str | None = Field(
        None, description="The URL at which callers reach this server. Its host is allowed."
    )
    forward_gate_token: bool = Field(False, description="Pass the gate's token on to a remote service.")
    allow_open_credential: bool = Field(
        False, description="Serve a fixed credential on a public address with no gate."
    )
    confirm_key: SecretStr | None = Field(
        None, description="Seals approvals, so that any replica accepts them. At least 32 characters."
    )
    confirm_seconds: float = Field(600, gt=0, description="How long a person has to approve.")
    audit_log: Path | None = Field(
        None, description="A file, or - for standard error, that gets a JSON line for each write."
    )

    @property
    def has_gate(self) -> bool:
        return bool(self.auth_token or self.jwt_issuer or self.auth_provider)

    @field_validator("auth_token", "jwt_issuer", "auth_provider", mode="before")
    @classmethod
    def _not_blank(cls, value: Any) -> Any:
        # A secret that failed to load must not leave the server open.
        text = revealed(value)
        if isinstance(text, str) and not text.strip():
            raise ValueError("is empty. Give it a value, or remove it to serve with no gate")
        return value

    @field_validator("confirm_key")
    @classmethod
    def _long(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and len(key.get_secret_value().strip()) < 32:
            raise ValueError("needs at least 32 characters. `openssl rand -hex 32` makes one")
        return key

    @field_validator("allowed_host")
    @classmethod
    def _hosts(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        if any("/" in host for host in hosts):
            raise ValueError("takes names such as api.example.com, with no scheme or path")
        return hosts

    @field_validator("allowed_origin")
    @classmethod
    def _origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"\*|null|[^/\s]+://[^/\s]+/?", origin) for origin in origins):
            raise ValueError("takes origins such as https://app.example.com, with a scheme and no path")
        return origins

    @field_validator("public_url", "jwt_jwks_uri")
    @classmethod
    def _url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^/\s?#@]+(/\S*)?", url):
            raise ValueError("must be an http or https URL")
        return url

    @field_validator("public_url")
    @classmethod
    def _base(cls, url: str | None) -> str | None:
        return url and url.rstrip("/")

    @field_validator("oauth_path")
    @classmethod
    def _login_prefix(cls, value: str) -> str:
        return url_path(value).rstrip("/")

    @model_validator(mode="after")
    def _one_whole_gate(self) -> Self:
        jwt = (self.jwt_issuer, self.jwt_audience, self.jwt_jwks_uri)
        if (any(jwt) or self.jwt_scope) and not all(jwt):
            raise ValueError("A JWT gate needs --jwt-issuer, --jwt-audience and --jwt-jwks-uri together")
        if self.auth_options and not self.auth_provider:
            raise ValueError("auth_options needs --auth-provider")
        if sum(map(bool, (self.auth_token, self.jwt_issuer, self.auth_provider))) > 1:
            raise ValueError("Choose one gate: --auth-token, --jwt-issuer or --auth-provider")
        return self
