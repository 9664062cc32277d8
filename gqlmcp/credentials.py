"""The operator's credentials: what is sent with each call, and what must never be passed on.

`Credentials` is the one place that knows where they come from. A new kind is added to `headers` or `query`,
and given to `_hide`. Calls read `headers` as they are sent, so a token may change while the server runs.
"""

import base64
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import parse_qsl, unquote_to_bytes, urlsplit

from gqlmcp.redaction import MARK, Secrets
from gqlmcp.settings import Settings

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
_AUTHENTICATES = re.compile(
    r"auth(?!or\b)|key|token|secret|pass|pwd|\bsig|session|\bsid\b|cookie|credential|jwt|bearer"
).search
_ORDINARY_WORD = re.compile(r"[A-Za-z][a-z]{,7}|\d{,7}|.{,3}").fullmatch
_READABLE_PIECE = re.compile(r"([A-Z]?[a-z]{,13}|[A-Z]{,13})\d{,2}|\d{,4}").fullmatch
_PAIRS = re.compile(r'([\w.-]+)="?([^\s";,=][^\s";,]*)').findall


class Credentials:
    def __init__(self, settings: Settings, base_url: str | None, document_url: str | None = None) -> None:
        fixed = basic_auth(base_url) | settings.fixed_headers
        self.headers = [(name.encode(), value.encode()) for name, value in fixed.items()]
        """Sent with every call, in place of the caller's."""
        self.query = urlsplit(base_url or "").query
        """Sent with every call, as it was written."""
        self.lent = False
        """A caller acts with some authority of the operator's."""
        self.secrets: Secrets | None = None
        """None when there is nothing to look for."""
        for name, value in settings.fixed_headers.items():
            self.lent = True
            self._hide(name, value)
        for url in filter(None, (base_url, document_url, settings.upstream_proxy)):
            self._hide_url(url)

    def for_log(self, text: str, forwarded: Iterable[tuple[bytes, bytes]] = ()) -> str:
        """The text without the operator's secrets, and without the headers that a caller had forwarded."""
        for _, value in forwarded:
            whole = value.decode("latin-1")
            parts = [part for part in re.split(r"[\s;=,]+", whole) if len(part) >= 8]
            for secret in (whole, *parts, *whole.split()[1:]):
                if len(secret) >= 4:
                    text = text.replace(secret, MARK.decode())
        return text if self.secrets is None else self.secrets.redact_text(text, is_data=False)

    def _hide_url(self, url: str) -> None:
        for name, value in basic_auth(url).items():
            self.lent = True
            self._hide(name, value)
        for name, value in parse_qsl(urlsplit(url).query, keep_blank_values=True):
            self.lent = self.lent or not _DESCRIBES(_words(name))
            self._hide(*((name, value) if value else ("", name)))

    def _hide(self, name: str, value: str) -> None:
        secrets = self.secrets or Secrets()
        _add(secrets, name, value)
        self.secrets = secrets or None


def basic_auth(url: str | None) -> dict[str, str]:
    """The header that stands for the URL's `user:password@`, if it has one."""
    parts = urlsplit(url or "")
    if parts.username is None:
        return {}
    pair = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
    return {"authorization": f"Basic {base64.b64encode(pair).decode()}"}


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


def _add_secret(secrets: Secrets, name: str, separators: str, value: str) -> None:
    """In data, a password such as `admin` is taken for the secret only beside its name."""
    ordinary = _ORDINARY_WORD(value)
    if len(value) >= 4:
        secrets.add(value, in_data=not ordinary)
    if ordinary and value and name and separators:
        secrets.add_after(name, separators, value)
