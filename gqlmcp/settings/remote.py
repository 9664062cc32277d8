import re
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode, urlsplit

from pydantic import Field, PrivateAttr, SecretStr, field_validator, model_validator

from gqlmcp.settings.section import Section, revealed

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):([^\x00-\x08\x0a-\x1f\x7f]*)", re.ASCII)
_NEEDS = (
    ("upstream_client_id", "upstream_token_url"),
    ("upstream_client_secret", "upstream_token_url"),
    ("upstream_scope", "upstream_token_url"),
    ("upstream_token_field", "upstream_token_url"),
    ("upstream_token_url", "upstream_client_id"),
    ("upstream_key", "upstream_cert"),
)


def parse_header(line: str) -> tuple[str, str]:
    """'Name: value' as its lower-case name and its value. The error never quotes it: it may be a secret."""
    if re.search("[\ud800-\udfff]", line):
        raise ValueError("a header must be UTF-8 text. Remove or encode its other bytes")
    match = _HEADER.fullmatch(line.strip())
    if match is None:
        raise ValueError("write a header as 'Name: value', on one line")
    return match[1].lower(), match[2].strip()


def checked_headers(lines: tuple[str, ...]) -> tuple[str, ...]:
    for line in lines:
        parse_header(line)
    return lines


def parse_pair(text: str) -> tuple[str, str]:
    """'name=value', with no escapes. The error never quotes it."""
    name, _, value = text.strip().partition("=")
    if not re.fullmatch(r"[^\s?&]+", name.strip()) or not value.strip("= ") or not value.isprintable():
        raise ValueError("write it as name=value, on one line and with a value")
    return name.strip(), value.strip()


class RemoteSettings(Section):
    """Remote service"""

    upstream: str | None = Field(
        None, repr=False, description="Base URL of the running service that gets the calls."
    )
    upstream_header: tuple[str, ...] = Field(
        (), repr=False, description="'Name: value' sent with every call. It wins over the caller's."
    )
    upstream_query: tuple[str, ...] = Field(
        (), repr=False, description="name=value, unescaped, added to the query of every call."
    )
    upstream_token_file: Path | None = Field(
        None,
        repr=False,
        description="File with a bearer token for every call. It is read again when it changes.",
    )
    upstream_token_url: str | None = Field(
        None, repr=False, description="OAuth token endpoint that gives a bearer token for client credentials."
    )
    upstream_client_id: str | None = Field(None, description="The OAuth client.")
    upstream_client_secret: SecretStr | None = Field(
        None, description="The OAuth client's secret. Best set in the environment."
    )
    upstream_scope: tuple[str, ...] = Field((), description="A scope to ask the token endpoint for.")
    upstream_token_field: tuple[str, ...] = Field(
        (), repr=False, description="name=value to send to the token endpoint, such as its audience."
    )
    upstream_ca: Path | None = Field(
        None, description="PEM file of the authorities to trust for the service, in place of the system's."
    )
    upstream_cert: Path | None = Field(None, repr=False, description="PEM file of a client certificate.")
    upstream_key: Path | None = Field(
        None, repr=False, description="PEM file of its key, unless that is in the certificate's file."
    )
    upstream_proxy: str | None = Field(
        None, repr=False, description="HTTP proxy that reaches the service. HTTP_PROXY is never read."
    )

    _tokens: dict[object, Any] = PrivateAttr(default_factory=dict)

    @field_validator("upstream_query", "upstream_token_field")
    @classmethod
    def _check_pairs(cls, pairs: tuple[str, ...]) -> tuple[str, ...]:
        for pair in pairs:
            parse_pair(pair)
        return pairs

    @field_validator("upstream_token_url")
    @classmethod
    def _check_token_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^\s/?#@]+([/?]\S*)?", url := url.strip()):
            raise ValueError("give an http:// or https:// URL, with no user or password")
        return url

    @field_validator("upstream_client_id", "upstream_client_secret", mode="before")
    @classmethod
    def _trimmed(cls, value: Any) -> Any:
        """A secret that is read from a file or a command often ends in a line break."""
        text = revealed(value)
        if isinstance(text, str) and not text.strip().isprintable():
            raise ValueError("it must be one line of text")
        return (text.strip() or None) if isinstance(text, str) else value

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        for name, needed in _NEEDS:
            if getattr(self, name) and not getattr(self, needed):
                raise ValueError(f"--{name} needs --{needed}".replace("_", "-"))
        if self.upstream_token_url and not (self.upstream_client_secret or self.upstream_cert):
            raise ValueError("--upstream-token-url needs --upstream-client-secret, or --upstream-cert")
        given = {
            "--upstream-token-file": self.upstream_token_file,
            "--upstream-token-url": self.upstream_token_url,
            "--upstream-header": "authorization" in self.fixed_headers,
            "the user in --upstream": self.has_token and "@" in urlsplit(self.upstream or "").netloc,
        }
        if self.has_token and len(rivals := [name for name, value in given.items() if value]) > 1:
            raise ValueError(f"{rivals[0]} and {rivals[1]} both set the Authorization header. Keep one")
        return self

    _check_headers = field_validator("upstream_header")(checked_headers)

    @field_validator("upstream_proxy")
    @classmethod
    def _check_proxy(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("http://", "https://")):
            raise ValueError("give the proxy as an http:// or https:// URL")
        return url

    @property
    def fixed_headers(self) -> dict[str, str]:
        return dict(map(parse_header, self.upstream_header))

    @property
    def has_token(self) -> bool:
        return bool(self.upstream_token_file or self.upstream_token_url)

    @property
    def fixed_header_names(self) -> set[str]:
        return {*self.fixed_headers, *(["authorization"] if self.has_token else [])}

    @property
    def fixed_query(self) -> str:
        """`upstream_query` as an escaped query string."""
        return urlencode([parse_pair(pair) for pair in self.upstream_query], quote_via=quote)

    @property
    def tokens(self) -> dict[object, Any]:
        """The tokens in use, which copies of these settings share: the document's fetch and the calls."""
        return self._tokens

    def share_tokens(self, other: "RemoteSettings") -> None:
        """Use the tokens of other settings of the same service, so that each is fetched once."""
        self._tokens = other.tokens
