"""A document and its siblings over HTTP, from one origin."""

import logging
import ssl
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from urllib.parse import urljoin, urlsplit

import httpx2

from gqlmcp.credentials import basic_auth, joined_query
from gqlmcp.credentials.tls import hung_up, tls_context, tls_problem
from gqlmcp.credentials.tokens import NoToken, Token
from gqlmcp.errors import TargetDown, TargetError
from gqlmcp.origins import origin
from gqlmcp.settings import Settings
from gqlmcp.source.documents.reading import Reader

logger = logging.getLogger("gqlmcp")
_FIRST_PAUSE_SECONDS = 0.1
_MAX_REDIRECTS = 5
_ADVICE = {
    **dict.fromkeys(
        (401, 403),
        "Give it a valid credential with --upstream-header, --upstream-query, --upstream-token-file, "
        "--upstream-token-url or --upstream-cert.",
    ),
    404: "Give the URL of the document itself; FastAPI serves it at /openapi.json.",
}


class _QueryTransport(httpx2.HTTPTransport):
    """The client logs each URL, so the query, which may hold a key, is added only here."""

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url.copy_with(query=request.extensions["query"] or None)
        whole = httpx2.Request(request.method, url, headers=request.headers, extensions=request.extensions)
        return super().handle_request(whole)


class Origin(Reader):
    def __init__(self, url: str, settings: Settings, wait: bool, token: Token | None) -> None:
        super().__init__(settings)
        try:
            self._origin = origin(url)
            httpx2.URL(url)
        except (ValueError, httpx2.InvalidURL):
            raise TargetError("The target is not a valid URL. Check its host and port.") from None
        self.url = url.partition("#")[0]
        self.label = self._origin + urlsplit(url).path
        self._wait = settings.document_wait if wait else 0
        self._timeout = settings.request_timeout
        # The credentials are for the service that gets the calls, which may be another one.
        ours = settings.upstream is None or origin(settings.upstream) == self._origin
        self._headers = settings.fixed_headers if ours else {}
        self._query = settings.fixed_query if ours else ""
        self._token = token if ours else None
        self._settings = settings
        if self._token and basic_auth(url):
            raise TargetError("The user in the target's URL and the bearer token both log in. Keep one.")
        proxy = settings.upstream_proxy if ours else None
        transport = _QueryTransport(
            verify=_tls_context(self._origin, settings, ours), trust_env=False, proxy=proxy
        )
        self._client = httpx2.Client(timeout=self._timeout, trust_env=False, transport=transport)

    def close(self) -> None:
        self._client.close()

    def read_root(self) -> bytes:
        deadline = time.monotonic() + self._wait
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                self.url, data = self._fetch(self.url)
            except TargetDown as error:
                left = deadline - time.monotonic()
                if left <= 0:
                    waited = f" Waited {self._wait:g} s (--document-wait)." if self._wait else ""
                    raise TargetDown(f"{error} Check that the service is running.{waited}") from None
                if pause == _FIRST_PAUSE_SECONDS:
                    logger.warning("Waiting up to %g s for %s", self._wait, self.label)
                time.sleep(min(pause, left))
                pause = min(pause * 2, 1)
            else:
                return data

    def read(self, url: str) -> bytes:
        if origin(url) != self._origin:
            raise TargetError("it is not on the document's host. Serve a copy beside the document")
        return self._fetch(url)[1]

    @contextmanager
    def _get(self, url: str) -> Iterator[httpx2.Response]:
        """On a 401 it asks once more, if there is another token."""
        source, token = self._token, self._bearer()
        with self._send(url, token) as response:
            if not (source and token and response.status_code == 401 and source.refused(token)):
                yield response
                return
        with self._send(url, token := self._bearer()) as response:
            if token and response.status_code != 401:
                source.accepted(token)
            yield response

    def _bearer(self) -> str | None:
        held = None if self._token is None else self._token.get()
        token = held.result() if isinstance(held, Future) else held
        if isinstance(token, NoToken):
            raise (TargetDown if token.passing else TargetError)(
                f"Cannot fetch {self.label}: {token.problem}."
            )
        return token

    def _send(self, url: str, token: str | None) -> AbstractContextManager[httpx2.Response]:
        headers = self._headers | basic_auth(url) | ({"authorization": f"Bearer {token}"} if token else {})
        return self._client.stream(
            "GET",
            self._origin + urlsplit(url).path,
            headers=[(name.encode(), value.encode()) for name, value in headers.items()],
            extensions={"query": joined_query(self._query, httpx2.URL(url).query.decode()).encode()},
        )

    def _fetch(self, url: str) -> tuple[str, bytes]:
        name = self._origin + urlsplit(url).path
        deadline = time.monotonic() + self._timeout
        for _ in range(_MAX_REDIRECTS + 1):
            try:
                with self._get(url) as response:
                    if not response.has_redirect_location:
                        _check_status(response.status_code, name)
                        return url, self._collect(_chunks(response, deadline))
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                raise self._failure(name, error) from None
            url = urljoin(url, response.headers["location"])
            if origin(url) != self._origin:
                elsewhere = origin(url) + urlsplit(url).path
                raise TargetError(
                    f"{name} redirects to {elsewhere}. If you trust that, give it as the target."
                )
        raise TargetError(f"{name} redirects more than {_MAX_REDIRECTS} times.")

    def _failure(self, name: str, error: Exception) -> TargetError:
        if problem := tls_problem(error, self._settings, isinstance(error, httpx2.ConnectError)):
            return TargetError(f"Cannot fetch {name}: {problem}.")
        dropped = isinstance(error, httpx2.ReadError | httpx2.WriteError | httpx2.RemoteProtocolError)
        if dropped and self._origin.startswith("https:"):
            return TargetDown(f"Cannot fetch {name}: {hung_up(self._settings)}.")
        return TargetDown(f"Cannot fetch {name}: {str(error).rstrip('.') or type(error).__name__}.")


def _tls_context(home: str, settings: Settings, ours: bool) -> ssl.SSLContext:
    """Plain HTTP is spared the reading of every authority."""
    if not home.startswith("https:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return tls_context(settings, public_too=not ours, anonymous=not ours)


def _check_status(status: int, name: str) -> None:
    if status >= 500 or status == 429:
        raise TargetDown(f"{name} answered {status}.")
    if not 200 <= status < 300:
        raise TargetError(f"{name} answered {status}. {_ADVICE.get(status, 'See the log of the service.')}")


def _chunks(response: httpx2.Response, deadline: float) -> Iterator[bytes]:
    for chunk in response.iter_bytes():
        if time.monotonic() > deadline:
            raise httpx2.ReadTimeout("it took longer than --request-timeout")
        yield chunk
