"""The life of an OAuth token: when it is renewed, and who waits for that."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from gqlmcp.credentials.token_endpoint import TokenEndpoint
from gqlmcp.credentials.tokens import NoToken, Token
from gqlmcp.settings.remote import RemoteSettings

RENEW_SECONDS = 60
"""This long before its end, or halfway if that is later, a token is renewed while calls go on with it."""
MARGIN_SECONDS = 5
"""This long before its end, or a quarter of its life if that is less, calls wait for the next token."""
RETRY_SECONDS = 1
"""How long a failure of the token endpoint stands, so that each call does not ask again."""
DOUBT_SECONDS = 5
"""If the token that replaced a refused one is refused too, a third is not fetched for this long."""
MAX_WAIT_SECONDS = 10


@dataclass(slots=True)
class _Held:
    """Its times are by `time.monotonic`."""

    token: str = ""
    renew_at: float = -math.inf
    wait_at: float = -math.inf
    ends_at: float = -math.inf
    doubted_until: float = -math.inf


class ClientCredentials(Token):
    """A thread fetches each token, so that no call's cancellation stops it for the others."""

    flag = "--upstream-client-id and --upstream-scope"

    def __init__(self, settings: RemoteSettings, timeout: float, redact: Callable[[str], str]) -> None:
        self._endpoint = TokenEndpoint(settings, min(timeout, MAX_WAIT_SECONDS), redact)
        self._lock = threading.Lock()
        self._held = _Held()
        self._fetch: Future[str | NoToken] | None = None
        self._fetch_stands_until = -math.inf
        self._was_refused = False

    def get(self) -> "str | Future[str | NoToken]":
        now, held = time.monotonic(), self._held
        if now < held.renew_at:
            return held.token
        with self._lock:
            if now >= self._held.renew_at and now >= self._fetch_stands_until:
                self._fetch, self._fetch_stands_until = Future(), math.inf
                self._fetch.set_running_or_notify_cancel()
                threading.Thread(target=self._renew, args=(self._fetch,), daemon=True).start()
            assert self._fetch is not None
            return self._held.token if now < self._held.wait_at else self._fetch

    def refused(self, token: str) -> bool:
        with self._lock:
            if token == self._held.token:
                if time.monotonic() < self._held.doubted_until:
                    return False
                self._held, self._was_refused = _Held(), True
                if self._fetch is not None and self._fetch.done():
                    self._fetch_stands_until = -math.inf
            return True

    def accepted(self, token: str) -> None:
        if token == (held := self._held).token:
            held.doubted_until = -math.inf

    def check(self) -> None:
        self._endpoint.context()

    def _renew(self, fetch: "Future[str | NoToken]") -> None:
        asked = time.monotonic()
        try:
            answer = self._endpoint.ask()
        except Exception as error:
            answer = self._endpoint.failure(f"failed ({type(error).__name__}). Check its URL")
        with self._lock:
            now = time.monotonic()
            if isinstance(answer, NoToken):
                self._fetch_stands_until = now + RETRY_SECONDS
                fetch.set_result(self._held.token if now < self._held.ends_at else answer)
                return
            token, life = answer
            self._remember(token)
            end = asked + life
            self._held = _Held(
                token, end - min(RENEW_SECONDS, life / 2), end - min(MARGIN_SECONDS, life / 4), end
            )
            if self._was_refused:
                self._held.doubted_until, self._was_refused = now + DOUBT_SECONDS, False
            self._fetch_stands_until = -math.inf
            fetch.set_result(token)
