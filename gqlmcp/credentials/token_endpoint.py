"""The request for a token by OAuth 2 client credentials (RFC 6749, section 4.4)."""

import base64
import logging
import math
import ssl
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any
from urllib.parse import quote

import httpx2

from gqlmcp import jsonio
from gqlmcp.credentials.tls import tls_context, tls_problem
from gqlmcp.credentials.tokens import MAX_TOKEN_BYTES, NoToken, is_token
from gqlmcp.errors import UsageError
from gqlmcp.settings.remote import RemoteSettings, parse_pair

logger = logging.getLogger("gqlmcp")

_CLIENT = "Check --upstream-client-id and --upstream-client-secret"
_ADVICE = {
    "invalid_client": _CLIENT,
    "unauthorized_client": "Allow this client the client_credentials grant",
    "unsupported_grant_type": "Allow this client the client_credentials grant",
    "invalid_grant": _CLIENT,
    "invalid_scope": "Check --upstream-scope",
    **dict.fromkeys(
        ("invalid_request", "invalid_target", "access_denied"),
        "Check --upstream-scope, and give any audience or resource with --upstream-token-field",
    ),
}


class TokenEndpoint:
    def __init__(self, settings: RemoteSettings, timeout: float, redact: Callable[[str], str]) -> None:
        self._settings = settings
        self._url = httpx2.URL(settings.upstream_token_url or "")
        self._timeout = timeout
        self._redact = redact
        self._logged: str | None = None
        secret = settings.upstream_client_secret
        self._secret = secret.get_secret_value() if secret else None
        # Every server must take HTTP Basic, yet many register a client for the form alone.
        self._by_basic = [True, False] if secret else [False]

    def context(self) -> ssl.SSLContext:
        if self._url.scheme == "http":
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return tls_context(self._settings, public_too=True)

    def ask(self) -> tuple[str, float] | NoToken:
        """A token and its life in seconds."""
        try:
            status, answer = self._post(self._by_basic[0])
            if (
                status in (400, 401, 403)
                and len(self._by_basic) > 1
                and answer.get("error") != "invalid_scope"
            ):
                other = self._post(self._by_basic[1])
                if other[0] < 300:
                    self._by_basic.reverse()
                # Of two refusals, the one that got past the client's login says more.
                if other[0] < 300 or other[1].get("error") not in (None, "invalid_client"):
                    status, answer = other
        except UsageError as error:
            return self.failure("was not asked: see --upstream-ca and --upstream-cert", str(error))
        except httpx2.TransportError as error:
            if problem := tls_problem(
                error, self._settings, isinstance(error, httpx2.ConnectError), "that host"
            ):
                return self.failure(f"was not asked: {problem}")
            return self.failure("cannot be reached. Try again shortly", repr(error), passing=True)
        return self._read(status, answer)

    def failure(self, problem: str, said: object = None, passing: bool = False) -> NoToken:
        """What the endpoint said is for the operator alone."""
        problem = f"there is no token, since --upstream-token-url {problem}"
        detail = f" ({self._redact(str(said))[:500]!r})" if said else ""
        if problem != self._logged:
            self._logged = problem
            logger.error("Cannot log in to the service: %s.%s", problem, detail)
        return NoToken(problem, passing)

    def _read(self, status: int, answer: dict[str, Any]) -> tuple[str, float] | NoToken:
        token, code = answer.get("access_token"), str(answer.get("error"))
        said = answer.get("error_description") or answer.get("error")
        if status >= 500 or status == 429:
            return self.failure(f"answered {status}. Try again shortly", said, passing=True)
        if code in _ADVICE:
            return self.failure(f"answered {status} ({code}). {_ADVICE[code]}", said)
        if status >= 300:
            return self.failure(
                f"answered {status}. {_CLIENT if status in (401, 403) else 'Check that URL'}", said
            )
        if not isinstance(token, str) or not is_token(token):
            return self.failure("answered without an access_token. Check that URL", said)
        if str(answer.get("token_type")).lower() in ("dpop", "mac"):
            return self.failure("issues no bearer tokens to this client. Register it for those")
        life, self._logged = 0.0, None
        with suppress(TypeError, ValueError, OverflowError):
            life = float(answer.get("expires_in", 0))  # Some servers write it as text.
        return token, life if life > 0 else math.inf

    def _post(self, by_basic: bool) -> tuple[int, dict[str, Any]]:
        """Without a client, which would log the URL. A redirect is not followed: it would get the secret."""
        transport = httpx2.HTTPTransport(self.context(), trust_env=False, proxy=self._settings.upstream_proxy)
        deadline, body = time.monotonic() + self._timeout, b""
        with transport, closing(transport.handle_request(self._request(by_basic))) as response:
            for chunk in response.iter_raw():
                body += chunk
                if len(body) > 4 * MAX_TOKEN_BYTES or time.monotonic() > deadline:
                    break
        with suppress(ValueError, RecursionError):
            if isinstance(answer := jsonio.loads(body), dict):
                return response.status_code, answer
        return response.status_code, {}

    def _request(self, by_basic: bool) -> httpx2.Request:
        settings, client = self._settings, self._settings.upstream_client_id or ""
        headers = {"accept": "application/json", "accept-encoding": "identity", "user-agent": "gqlmcp"}
        form = {"grant_type": ["client_credentials"]}
        if settings.upstream_scope:
            form["scope"] = [" ".join(settings.upstream_scope)]
        for name, value in map(parse_pair, settings.upstream_token_field):
            form.setdefault(name, []).append(value)
        if by_basic:
            login = f"{quote(client, safe='')}:{quote(self._secret or '', safe='')}"
            headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
        else:
            form |= {"client_id": [client]} | ({"client_secret": [self._secret]} if self._secret else {})
        timeout = {"timeout": httpx2.Timeout(self._timeout).as_dict()}
        return httpx2.Request("POST", self._url, headers=headers, data=form, extensions=timeout)
