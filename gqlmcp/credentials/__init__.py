"""The operator's credentials: what is sent with each call, and what must never be passed on.

`Credentials` is the one place that knows where they come from. Making it reads no file and sends nothing.
"""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import parse_qsl, quote, unquote_plus, unquote_to_bytes, urlsplit

from gqlmcp.credentials.tokens import Token, TokenFile
from gqlmcp.redaction import MARK, Secrets
from gqlmcp.settings import Settings
from gqlmcp.settings.remote import RemoteSettings, parse_pair

_DESCRIBES = re.compile(
    r"accept.*|content-.*|user-agent|cache-control|prefer|.*version"
    r"|(.*-)?(v|ver|f|fmt|format|output|pretty|lang|language|locale|group)"
).fullmatch
"""Names of values that only choose the form of the answer."""
_IDENTIFIES = re.compile(
    r"(?!.*(session|client|app|application|api|access|key|token|secret)-id).*-id"
    r"|(.*-)?(host|origin|referer|for|proto|domain|name|email|type|mode|method|scheme|region|env|environment)"
    r"|(.*-)?(user|username|tenant|org|organization|account|project|workspace|namespace|database)(id)?"
    r"|(.*-)?(project|partition|sort|space|routing|idempotency)-?key"
).fullmatch
"""Names of values that are no secret, and that the service's data is likely to hold."""
CREDENTIAL_WORDS = "secret|session|cookie"
"""A pattern of the words that mark a credential in any header's or parameter's name.

Paging and the advice after a 401 or 403 add their own, since a wrong guess has another cost in each.
"""
_AUTHENTICATES = re.compile(
    CREDENTIAL_WORDS + r"|auth(?!or\b)|key|token|pass|pwd|\bsig|\bsid\b|credential|jwt|bearer"
).search
"""Wide, since a miss could leak a value. `_DESCRIBES` and `_IDENTIFIES` take back the harmless names."""
_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z]{,7}|\d{,7}|.{,3}").fullmatch
_READABLE_PIECE = re.compile(r"([A-Z]?[a-z]{,13}|[A-Z]{,13})\d{,2}|\d{,4}").fullmatch
_PAIRS = re.compile(r'([\w.-]+)="?([^\s";,=][^\s";,]*)').findall


class Credentials:
    def __init__(self, settings: Settings, base_url: str | None, document_url: str | None = None) -> None:
        fixed = basic_auth(base_url) | settings.fixed_headers
        in_url = quote(urlsplit(base_url or "").query, safe="%/?:@!$&'()*+,;=")
        self.query = joined_query(settings.fixed_query, in_url)
        """Sent with every call."""
        self.lent = bool(settings.fixed_header_names or settings.upstream_query or settings.upstream_cert)
        """Calls carry a credential of the operator's, which is thereby lent to every caller."""
        self._values = [*settings.fixed_headers.items(), *map(parse_pair, settings.upstream_query)]
        self._values += (
            pair for pair in map(parse_pair, settings.upstream_token_field) if is_credential(pair[0])
        )
        if settings.upstream_client_secret:
            self._values.append(("client_secret", settings.upstream_client_secret.get_secret_value()))
        for url in filter(None, (base_url, document_url, settings.upstream_proxy)):
            self._hide_url(url)
        self._hidden = self._secrets_with(())
        self.token = self._token(settings) if settings.has_token else None
        if self.token is not None:
            # A placeholder: the transport replaces it with the current token.
            fixed["authorization"] = f"token {id(self.token)}"
        self.headers = [(name.encode(), value.encode()) for name, value in fixed.items()]
        """Sent with every call, in place of the caller's."""
        self.apart_from_headers = f"{self.query} {settings.upstream_cert}"
        """The query and the certificate: with the headers, these tell two callers of one service apart."""
        flags = (self.token and self.token.flag, settings.upstream_cert and "--upstream-cert")
        self.flags = [str(flag) for flag in (*flags, settings.upstream_query and "--upstream-query") if flag]
        """For advice after a 401: the flags that give credentials other than a fixed header."""

    @property
    def secrets(self) -> Secrets | None:
        """None when there is nothing to look for."""
        if self.token is not None and self.token.recent is not self._hidden[0]:
            self._hidden = self._secrets_with(self.token.recent)
        return self._hidden[1]

    def for_log(self, text: str, forwarded: Iterable[tuple[bytes, bytes]] = ()) -> str:
        """The text without the operator's secrets, and without the headers that a caller had forwarded."""
        for _, value in forwarded:
            whole = value.decode("latin-1")
            parts = [part for part in re.split(r"[\s;=,]+", whole) if len(part) >= 8]
            for secret in (whole, *parts, *whole.split()[1:]):
                if len(secret) >= 4:
                    text = text.replace(secret, MARK.decode())
        return text if self.secrets is None else self.secrets.redact_text(text, is_data=False)

    def _token(self, settings: Settings) -> Token:
        key = tuple(getattr(settings, name) for name in RemoteSettings.model_fields if name != "upstream")
        if key in settings.tokens:
            token: Token = settings.tokens[key]
        elif settings.upstream_token_file:
            token = TokenFile(settings.upstream_token_file)
        else:
            # Only this kind pays for importing an HTTP client.
            from gqlmcp.credentials.oauth import ClientCredentials

            token = ClientCredentials(settings, settings.request_timeout, self.for_log)
        settings.tokens[key] = token
        return token

    def _hide_url(self, url: str) -> None:
        for name, value in basic_auth(url).items():
            self.lent = True
            self._values.append((name, value))
        for name, value in parse_qsl(urlsplit(url).query, keep_blank_values=True):
            self.lent = self.lent or not _DESCRIBES(_words(name))
            self._values.append((name, value) if value else ("", name))

    def _secrets_with(self, tokens: tuple[str, ...]) -> tuple[tuple[str, ...], Secrets | None]:
        secrets = Secrets()
        for name, value in self._values:
            _add(secrets, name, value)
        for token in tokens:
            # Calls in flight carry one of the last two. An older one comes back only if the service kept it.
            _add_secret(secrets, "token", "=:", token, encoded=token in tokens[-2:])
        return tokens, secrets or None


def joined_query(fixed: str, own: str) -> str:
    """A fixed name wins. A redirect or a next page's link may repeat it, with the value redacted."""
    if not (fixed and own):
        return fixed or own
    names = {_name_of(pair) for pair in fixed.split("&")}
    return "&".join((fixed, *(pair for pair in own.split("&") if _name_of(pair) not in names)))


def _name_of(pair: str) -> str:
    return unquote_plus(pair.partition("=")[0])


def basic_auth(url: str | None) -> dict[str, str]:
    """The header that stands for the URL's `user:password@`, if it has one."""
    parts = urlsplit(url or "")
    if parts.username is None:
        return {}
    pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return {"authorization": f"Basic {base64.b64encode(pair).decode()}"}


def without_secrets(url: str) -> str:
    """For a message: no password and no query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def is_credential(name: str) -> bool:
    """By the name of a header, a cookie or a query parameter."""
    words = _words(name)
    return bool(_AUTHENTICATES(words)) and not (_DESCRIBES(words) or _IDENTIFIES(words))


def _words(name: str) -> str:
    return re.sub(r"[_.]|(?<=[a-z])(?=[A-Z])", "-", name).lower()


def _add(secrets: Secrets, name: str, value: str) -> None:
    """A value is a secret if its name says so; or if it looks random, and its name does not say otherwise."""
    words = _words(name)
    if value.lower() in ("", "true", "false", "null") or _DESCRIBES(words) or _IDENTIFIES(words):
        return
    scheme, _, token = value.partition(" ")
    if words == "cookie":
        for key, part in _PAIRS(value):
            _add(secrets, key, part)
    elif token and (words.endswith("authorization") or scheme.lower() in ("bearer", "basic")):
        _add_token(secrets, scheme, token.strip())
    elif is_credential(name):
        _add_secret(secrets, name, "=:", value)
    elif len(value) >= 8 and not all(map(_READABLE_PIECE, re.split(r"[\W_]+", value))):
        secrets.add(value)
    elif name:
        secrets.add_after(name, "=", value)


def _add_token(secrets: Secrets, scheme: str, token: str) -> None:
    """What follows `Bearer` or another scheme, and the parts that a service may take out of it."""
    _add_secret(secrets, scheme, "", token)
    for key, part in _PAIRS(token):
        _add(secrets, key, part)
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(token).decode(errors="replace").partition(":")
            # A key may stand in the place of the user's name.
            _add(secrets, "" if password else "key", user)
            _add_secret(secrets, user, ":", password)


def _add_secret(secrets: Secrets, name: str, separators: str, value: str, encoded: bool = True) -> None:
    """In data, a password such as `admin` is taken for the secret only beside its name."""
    ordinary = _ORDINARY_WORD(value)
    if len(value) >= 4:
        secrets.add(value, in_data=not ordinary, encoded=encoded)
    if ordinary and value and name and separators:
        secrets.add_after(name, separators, value)
