"""Every error that gqlmcp raises.

GqlmcpError
    UsageError          the operator must change something; the CLI exits with 2
        SettingsError
        TargetError
            TargetDown
    AppTraceback        the app raised an exception in another process
    CallError           one field of one request failed; the caller sees its code and message
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from enum import Enum
from typing import Any

USE_RAW = "To get the body as it was sent, write @raw in place of the route's selection."
USE_OVERLAY = "The operator can correct the document with --overlay."
MENDED = "The route sent broken characters, such as half an emoji. Each shows as U+FFFD."


class GqlmcpError(Exception):
    """The base of all errors here. The message names the cause and the fix."""


class UsageError(GqlmcpError):
    """gqlmcp cannot start as it was asked to."""


class SettingsError(UsageError):
    """A setting is unknown, has a bad value or contradicts another."""


class TargetError(UsageError):
    """The app or document cannot be loaded or started.

    When the user's own code raised, that exception is the `__cause__`, and the CLI shows its traceback.
    """


class AppTraceback(GqlmcpError):
    """Stands for an exception that the app raised in a process of its own. The message is its traceback."""


class TargetDown(TargetError):
    """The service does not answer, or fails. It may still be starting."""


class Code(str, Enum):
    """The values of `extensions.code`, beside `HTTP_<status>`."""

    __str__ = str.__str__  # As in a StrEnum, which the app's Python may lack.

    TIMEOUT = "TIMEOUT"
    OUTCOME_UNKNOWN = "OUTCOME_UNKNOWN"
    NOT_RUN = "NOT_RUN"
    INVALID_PATH_VALUE = "INVALID_PATH_VALUE"
    INVALID_ARGUMENT = "INVALID_ARGUMENT"
    INVALID_DOCUMENT = "INVALID_DOCUMENT"
    BAD_RESPONSE = "BAD_RESPONSE"
    UPSTREAM_UNAVAILABLE = "UPSTREAM_UNAVAILABLE"
    LIMIT_EXCEEDED = "LIMIT_EXCEEDED"
    INCOMPLETE = "INCOMPLETE"
    RESULT_TRUNCATED = "RESULT_TRUNCATED"
    FORBIDDEN = "FORBIDDEN"
    CONFIRMATION_REQUIRED = "CONFIRMATION_REQUIRED"
    DECLINED = "DECLINED"
    INTERNAL_ERROR = "INTERNAL_ERROR"


class CallError(GqlmcpError):
    """A failure that is safe to show to the caller.

    `write_succeeded=True` among the details means that the route answered 2xx to a write and only its
    answer was lost.
    """

    sent: Any
    """Set on one that stands in an answer in place of a bad value. That value is what it encodes as."""

    def __init__(self, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    @property
    def extensions(self) -> dict[str, Any]:
        return {"code": str(self.code), **self.details}


@contextmanager
def about_service(name: str) -> Iterator[None]:
    """Says which of several services a mistake is about."""
    try:
        yield
    except UsageError as error:
        error.args = (f"Service {name!r}: {error}",) if name else error.args
        raise


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest known word; or nothing."""
    nearest = get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
