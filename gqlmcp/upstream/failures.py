"""The errors of a call. Each says what to do next."""

import math
import re
from http.client import responses as phrases
from itertools import islice
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.model import Operation
from gqlmcp.credentials import CREDENTIAL_WORDS
from gqlmcp.errors import CallError, Code
from gqlmcp.settings import Settings
from gqlmcp.upstream.budget import no_room
from gqlmcp.upstream.messages import Caller, Headers, Reply
from gqlmcp.upstream.response.reader import ResponseReader, too_slow

DETAIL_BYTES = 8000
_KEPT_MEMBERS = 10
_DECODED_BYTES = 4 * 1024 * 1024
"""A larger error is shown as text, since decoding and cutting it would hold up other callers."""

_STACK_TRACE = re.compile(
    rb'Traceback \(most recent call last\)|"(?:stack|stack_?trace|trace|traceback|exception)"\s*:',
    re.IGNORECASE,
)
_LOOKS_LIKE_A_CREDENTIAL = re.compile(f"(?!mcp-|sec-|proxy-).*({CREDENTIAL_WORDS}|auth|key|token|tenant)")
"""Only chooses the headers that advice names. A tenant is no secret, but a route may refuse without it."""
_ADVICE = {
    304: "What you already hold is current; leave out the condition to get it again.",
    404: "Check the ids in the arguments; a list or search route gives valid ones.",
    409: "Read the current state, then decide whether to repeat the call.",
    410: "It no longer exists; do not repeat the call.",
    412: "It changed since you read it: read it again for its current ETag.",
    413: "Send less in one call.",
    429: "Make fewer calls.",
}


def bounded(value: Any, budget: int = DETAIL_BYTES) -> Any:
    """A JSON value in about that many bytes. It keeps its structure, and each cut is marked."""
    text = value if isinstance(value, str) else jsonio.dumps(value).decode()
    if len(text) <= budget:
        return value
    if budget < 200 or not isinstance(value, (list, dict)):
        return f"{text[:budget]}… [cut]"
    share = budget // min(max(len(value), 2), _KEPT_MEMBERS)
    more = len(value) - _KEPT_MEMBERS
    if isinstance(value, list):
        return [bounded(item, share) for item in value[:_KEPT_MEMBERS]] + [f"… [{more} more]"] * (more > 0)
    kept = {key[:share]: bounded(item, share) for key, item in islice(value.items(), _KEPT_MEMBERS)}
    return kept | ({"…": f"[{more} more]"} if more > 0 else {})


def is_private(response: ResponseReader) -> bool:
    """The body may be a debug page or a stack trace, which is for the operator alone."""
    if response.media.essence == "text/html":
        return True
    if response.status == 500 and response.media.kind != "json":
        return True
    return response.status >= 500 and _STACK_TRACE.search(response.as_utf8()) is not None


def shown_body(response: ResponseReader) -> str | None:
    if response.media.kind == "binary" or is_private(response):
        return None
    text: str = bounded(response.as_utf8()[: 4 * DETAIL_BYTES].decode(errors="replace"))
    return text


def http_error(response: ResponseReader, advice: str, with_body: bool) -> CallError:
    details: dict[str, Any] = _details(response) if with_body and response.size else {"detail": None}
    detail = details["detail"]
    said = f": {detail.rstrip('.')}" if isinstance(detail, str) and 0 < len(detail) <= 200 else ""
    status = f"{response.status} {phrases.get(response.status, '')}".rstrip()
    if status.endswith(said[2:]):
        said = ""
    if 300 <= response.status < 400 and "location" in response.headers:
        details["location"] = response.headers["location"]
        said = f", to {details['location']}"
    if response.headers:
        details["headers"] = response.headers
    return CallError(
        f"HTTP_{response.status}",
        f"{response.operation.label} answered {status}{said}. {advice}",
        http_status=response.status,
        **details,
    )


def _details(response: ResponseReader) -> dict[str, Any]:
    if response.size > _DECODED_BYTES:
        return {"detail": shown_body(response)}
    try:
        value = jsonio.loads_mended(response.as_utf8())
    except ValueError:
        return {"detail": shown_body(response)}
    if not isinstance(value, dict) or "detail" not in value:
        return {"detail": bounded(value)}
    detail = bounded(value.pop("detail"))
    return {"detail": detail, "body": bounded(value)} if value else {"detail": detail}


def advice_for(response: ResponseReader) -> str:
    status, writes = response.status, response.operation.writes
    if status in _ADVICE:
        return _ADVICE[status]
    if status < 400 and writes:
        return "A write's redirect is never followed. Check whether it took effect, and your credentials."
    if status < 400:
        return "A redirect is followed only to a read of the same app that you may call with those arguments."
    if status < 500:
        return "Correct the arguments, as `detail` says, and call again."
    if writes:
        return "The fault is the service's. Check whether the write took effect before you repeat it."
    return "The fault is the service's. Try again later; the operator's log may say more."


def remote_404_advice(base_path: str) -> str:
    """A wrong base path looks just like a wrong id."""
    now = f"now {base_path}" if base_path else "now none"
    return f"{_ADVICE[404]} If every route answers 404, check the base path in --upstream ({now})."


def credential_advice(
    operation: Operation, caller: Caller, passthrough: frozenset[str], sent: Headers
) -> str:
    """For 401 and 403. A header that was left behind is the likeliest cause, and no retry mends that."""
    reached = {name.decode() for name, _ in sent}
    given = [name.decode("latin-1") for name, _ in caller.headers]
    held_back = [
        name
        for name in dict.fromkeys(given)
        if name not in reached and (name in operation.credentials or _LOOKS_LIKE_A_CREDENTIAL.match(name))
    ] or [name for name in operation.credentials if name not in reached and name not in passthrough]
    if reached & {*operation.credentials, *passthrough, "authorization"}:
        advice = "The credentials were not enough: use ones that are valid and may do this."
    elif held_back:
        advice = "No credentials reached the route."
    else:
        names = " or ".join(operation.credentials or sorted(passthrough)) or "authorization"
        return (
            f"No credentials reached the route: send the header {names} with the request. If you did, the "
            "operator can set --passthrough-header, --forward-gate-token or --upstream-header."
        )
    if not held_back:
        return advice
    flags = " ".join(f"--passthrough-header {name}" for name in [*held_back[:5], *sorted(passthrough)])
    return f"{advice} Not forwarded: {', '.join(held_back[:5])}. The operator can set {flags}."


def with_own_credentials(advice: str, flags: list[str], passthrough: frozenset[str]) -> str:
    """With nothing forwarded, no header that the caller could send would help."""
    if not flags:
        return advice
    own = f"The operator's credential is not valid there, or may not do this ({', '.join(flags)})."
    return f"{advice} {own}" if passthrough else own


def queue_full(operation: Operation) -> CallError:
    return CallError(
        Code.LIMIT_EXCEEDED,
        f"{operation.label} was not called: too many calls are waiting (--max-queue). Try again shortly.",
    )


def over_budget(operation: Operation, settings: Settings, started: bool) -> CallError:
    fate = "answered, but its answer was not kept" if started else "was not called"
    return CallError(Code.LIMIT_EXCEEDED, f"{operation.label} {fate}: {no_room(settings)}")


def must_wait(operation: Operation, refusal: CallError | None, status: int, seconds: float) -> CallError:
    """`refusal` is what the call itself was last answered with, if it was sent."""
    wait = max(1, math.ceil(seconds))
    unsent = f"{operation.label} was not called: the service has answered {status} to these credentials."
    error = refusal or CallError(f"HTTP_{status}", unsent, http_status=status)
    message = f"{error.message} Wait {wait:,} s before you call the service again."
    return CallError(error.code, message, **error.details, retry_after=wait)


def timed_out(operation: Operation, limit: str, started: bool) -> CallError:
    if not started:
        return CallError(
            Code.TIMEOUT,
            f"{operation.label} was not called: it waited {limit} behind other calls. "
            "Try again, with fewer calls in one request.",
        )
    if operation.writes:
        return _outcome_unknown(f"{operation.label} did not answer within {limit} and may still be running")
    return too_slow(operation, limit)


def connection_lost(operation: Operation, sent: bool, problem: str | None) -> CallError:
    label = operation.label
    if sent and operation.writes:
        return _outcome_unknown(
            f"{label} {problem}" if problem else f"The connection was lost during {label}"
        )
    if problem and not sent:
        return CallError(Code.UPSTREAM_UNAVAILABLE, f"{label} was not called: {problem}.")
    if problem:
        return CallError(Code.UPSTREAM_UNAVAILABLE, f"{label} {problem}. Tell the service's owner.")
    problem = "got no answer from the service" if sent else "was not called: the service cannot be reached"
    return CallError(Code.UPSTREAM_UNAVAILABLE, f"{label} {problem}. Try again shortly.")


def crashed(response: ResponseReader) -> CallError:
    """The app raised an exception after it had sent a 2xx status."""
    if not response.operation.writes:
        return response.unfinished()
    return _after_status(response, "then failed, perhaps as it committed; the operator's log has the cause")


def broke_off(response: ResponseReader) -> CallError:
    return _after_status(response, "its answer broke off, so its work may be part done or still running")


def unfinished(outcome: Reply | CallError, response: ResponseReader, limit: str) -> Reply | CallError:
    """For a write that has sent a 2xx status and is still running at its timeout."""
    warning = _after_status(
        response, f"had not ended within {limit}, so it is still running and may yet fail"
    )
    if isinstance(outcome, CallError):
        return warning
    if outcome.notice is not None:
        message = f"{warning.message} {outcome.notice.message}"
        warning = CallError(warning.code, message, **warning.details | outcome.notice.details)
    outcome.notice = warning
    return outcome


def _after_status(response: ResponseReader, problem: str) -> CallError:
    cause = f"{response.operation.label} answered {response.status}, but {problem}"
    return _outcome_unknown(cause, http_status=response.status)


def _outcome_unknown(cause: str, **details: Any) -> CallError:
    advice = "The write may have taken effect: check with a read before retrying."
    return CallError(Code.OUTCOME_UNKNOWN, f"{cause}. {advice}", **details)


def answer_lost(error: CallError) -> CallError:
    """The same error for a write that was answered with 2xx. Its advice would invite a repeat."""
    cause = error.message.rpartition(". ")[0]
    return CallError(
        error.code,
        f"The write succeeded, so do not repeat it; only its answer is lost. {cause}.",
        write_succeeded=True,
        **error.details,
    )
