"""When a service says to slow down, all calls with that credential wait. They hold no slot meanwhile."""

import asyncio
import hashlib
import os
import random
import re
from collections import OrderedDict
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Protocol

from gqlmcp.upstream.messages import Caller, Headers, HttpRequest
from gqlmcp.upstream.response.reader import ResponseReader

MAX_GUESSES = 4
"""How often a 429 that names no time is waited out, unless the call is patient.

The waits double so many times, from FIRST_GUESS_SECONDS.
"""
FIRST_GUESS_SECONDS = 0.25
STEP_SECONDS = 0.25
"""After a wait, one more call is let through this often, so that a slow one does not hold up the rest."""
MEMORY_SECONDS = 60
"""How long a pause lasts with no call waiting. The limit may be one route's, or may have been lifted."""
MAX_PAUSES = 10_000

_SALT = os.urandom(16)
_SECONDS = re.compile(r"\d{1,12}(\.\d+)?", re.ASCII).fullmatch
_NAMES_NOBODY = re.compile(
    rb"accept.*|content-.*|if-.*|idempotency-key|user-agent|.*(request|correlation)-?id"
    rb"|.*trace.*|baggage|(x-)?b3.*"
).fullmatch
_KEYS_IN_QUERY = re.compile(
    r"(?:^|&)((?:(?:api|access|auth|private|subscription)[-_]?)?(?:key|token)|appid)=([^&]*)", re.IGNORECASE
).findall


def asks_to_wait(response: ResponseReader) -> bool:
    return response.status == 429 or (response.status == 503 and seconds_asked(response) is not None)


def seconds_asked(response: ResponseReader) -> float | None:
    return retry_after(response.headers.get("retry-after"), response.date)


def retry_after(header: str | None, date: str | None) -> float | None:
    """In seconds. A date is read against the response's own, since the service's clock may differ."""
    if _SECONDS((header := header or "").strip()):
        return float(header)
    if (then := _moment(header)) is None:
        return None
    return max(0, (then - (_moment(date or "") or datetime.now(UTC))).total_seconds())


def _moment(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def fingerprint(service: str, request: HttpRequest, fixed: Headers, caller: Caller | None) -> bytes:
    """Stands for a credential at a service, and cannot be turned back into it.

    `caller` is given where the app sees the caller's address, by which it may limit calls with no credential.
    """
    headers = sorted(item for item in dict([*request.headers, *fixed]).items() if not _NAMES_NOBODY(item[0]))
    keys = _KEYS_IN_QUERY(request.query)
    address = caller.client[0] if caller and caller.client and not (headers or keys) else None
    return hashlib.blake2b(
        repr((service, headers, keys, address)).encode(), digest_size=16, key=_SALT
    ).digest()


class Pausable(Protocol):
    pause: "Pause | None"

    def fingerprint(self) -> bytes: ...

    def latest_start(self) -> float:
        """By the loop's clock."""

    def is_patient(self) -> bool:
        """The service answered this call's request within the timeout, so its limit is likely to lift."""

    def resume(self) -> None: ...

    def give_up(self, status: int, seconds: float) -> None: ...


class Pause:
    """One credential's wait. At its end one call goes; each that gets through makes room for one more."""

    def __init__(self) -> None:
        self._status = 0
        self._until = self._forget_at = 0.0
        self._guesses = self._window = 0
        self._got_through = self._is_patient = False
        self._waiting: OrderedDict[Pausable, None] = OrderedDict()
        self._timer: asyncio.TimerHandle | None = None
        self.admitted: set[Pausable] = set()

    @property
    def is_over(self) -> bool:
        return not self._waiting and (self._got_through or (not self.admitted and _now() >= self._forget_at))

    def extend(self, status: int, seconds: float | None, is_patient: bool) -> None:
        """Take in a refusal. Those of calls that were already under way count as one."""
        now = _now()
        if not seconds and now >= self._until:
            seconds = FIRST_GUESS_SECONDS * 2 ** min(self._guesses, MAX_GUESSES) * random.uniform(0.75, 1.25)
            self._guesses += 1
        self._until = max(self._until, now + (seconds or 0))
        self._forget_at = min(self._until, now + MEMORY_SECONDS)
        self._status, self._window, self._got_through = status, 0, False
        self._is_patient = is_patient
        self.admitted.clear()
        for call in [call for call in self._waiting if not self._is_worth_waiting(call)]:
            self.refuse(call)
        self._arm()

    def hold(self, call: Pausable, max_queue: int, is_late: bool = False) -> None:
        """Queue the call last, so that a route which always refuses is not the only one that is tried.

        A late call goes first for a few waits, or bad luck at each of its turns could cost it its timeout.
        """
        if len(self._waiting) >= max_queue or not self._is_worth_waiting(call):
            self.refuse(call)
            return
        call.pause = self
        self._waiting[call] = None
        if is_late and self._guesses <= MAX_GUESSES:
            self._waiting.move_to_end(call, last=False)
        if self._timer is None:
            self._arm()

    def refuse(self, call: Pausable) -> None:
        call.give_up(self._status, self._until - _now())

    def leave(self, call: Pausable, answered: bool) -> None:
        self._waiting.pop(call, None)
        if call in self.admitted:
            self.admitted.remove(call)
            if answered:
                self._got_through, self._guesses = True, 0
                self._window += 1
            # Not at once: each call that a full queue refuses comes back here, and would recurse.
            asyncio.get_running_loop().call_soon(self._admit)
        if not self._waiting:
            self._arm()

    def _is_worth_waiting(self, call: Pausable) -> bool:
        """A call that a patient one holds up gets its turn too, since its own route may answer."""
        may_guess = self._guesses <= MAX_GUESSES or self._is_patient or call.is_patient()
        return may_guess and self._until <= call.latest_start()

    def _arm(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        delay = STEP_SECONDS if self._window else self._until - _now()
        self._timer = asyncio.get_running_loop().call_later(delay, self._step) if self._waiting else None

    def _step(self) -> None:
        self._window += 1
        self._admit()
        self._arm()

    def _admit(self) -> None:
        while self._waiting and len(self.admitted) < self._window:
            call, _ = self._waiting.popitem(last=False)
            self.admitted.add(call)
            call.resume()


class Backoff:
    """The pauses on one event loop, by fingerprint, the least recently extended first."""

    def __init__(self) -> None:
        self.pauses: OrderedDict[bytes, Pause] = OrderedDict()

    def extend(self, call: Pausable, status: int, seconds: float | None) -> Pause:
        key = call.fingerprint()
        pause = self.pauses.pop(key, None)
        self.pauses[key] = pause = Pause() if pause is None or pause.is_over else pause
        if len(self.pauses) > MAX_PAUSES:
            self.pauses.popitem(last=False)
        pause.extend(status, seconds, call.is_patient())
        return pause

    def pause_for(self, call: Pausable) -> Pause | None:
        """The pause that the call must wait out, if there is one."""
        while self.pauses and next(iter(self.pauses.values())).is_over:
            self.pauses.popitem(last=False)
        pause = self.pauses.get(call.fingerprint())
        return None if pause is None or pause.is_over or call in pause.admitted else pause


def _now() -> float:
    return asyncio.get_running_loop().time()
