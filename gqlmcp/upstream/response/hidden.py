"""What is left of a response once hidden fields are out. What cannot be cleaned is withheld."""

import re
from contextlib import suppress
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.media import Media
from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.policy.cleaning import WITHHELD, Cleaner
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream.budget import SMALL

WITHHELD_ERROR = jsonio.dumps({"detail": "Its body is withheld, since it may hold a hidden field"})

_PAIR = re.compile(r"""([\w.%\[\]-]+)"?\s*[=:]\s*(?!//)("[^"]*"|[^&;,>\s]*)""")
_PICTURES = ("image/", "audio/", "video/")


def clean_headers(cleaner: Cleaner, headers: dict[str, str]) -> dict[str, str]:
    """An ETag goes too where the answer may lose a field, since it is a digest of the whole body."""

    def masked(pair: re.Match[str]) -> str:
        return f"{pair[1]}={WITHHELD}" if cleaner.is_about(pair[1]) else pair[0]

    return {
        name: _PAIR.sub(masked, value)
        for name, value in headers.items()
        if not (cleaner.is_about(name.removeprefix("x-")) or (name == "etag" and cleaner.keys))
    }


def clean_answer(cleaner: Cleaner, body: bytes, media: Media) -> bytes | None:
    """The body of a 2xx in UTF-8. Gives that very object if nothing is hidden in it. None withholds it."""
    if media.kind == "json":
        try:
            return cleaner.clean_json(body) if cleaner.hidden.may_be_in(body) else body
        except ValueError:
            return _clean_lines(cleaner, body)
    if body.lstrip().startswith((b"[", b"{")):
        with suppress(ValueError):
            return cleaner.clean_json(body)
    text = body.decode(errors="replace")
    is_binary = not media.essence.startswith(_PICTURES) and ("\0" in text or "\ufffd" in text)
    return body if cleaner.lets_pass(text, is_binary) else None


def _clean_lines(cleaner: Cleaner, body: bytes) -> bytes | None:
    """One object on each line, which is how Kubernetes answers a watch."""
    with suppress(ValueError):
        lines = [cleaner.clean_json(line) + b"\n" for line in body.splitlines() if line.strip()]
        if all(line.startswith(b"{") for line in lines):
            return b"".join(lines)
    return None


def clean_error(cleaner: Cleaner, body: bytes) -> bytes:
    """Text that names a hidden field may well quote its value, and only JSON has a structure to go by."""
    if len(body) <= SMALL:  # A caller is shown far less, so a larger one is not worth the time.
        with suppress(ValueError):
            text = (cleaned := cleaner.clean_json(body)).decode()
            if jsonio.starts_container(text) and not cleaner.hidden.are_named_in(text, cleaner.keys):
                return cleaned
    return WITHHELD_ERROR


def clean_stream(cleaner: Cleaner, operation: Operation, value: Any) -> Any:
    """Its items, or its text. Raises CallError."""
    if isinstance(value, str):
        if not cleaner.lets_pass(value):
            raise withheld(operation)
        return value
    items = cleaner.clean(value)
    for index, item in enumerate(items):
        is_event = isinstance(item, dict) and item.keys() <= {"event", "id", "data"}
        text = item.get("data") if is_event else item
        if isinstance(text, str) and not cleaner.lets_pass(text):
            items[index] = WITHHELD
    return items


def withheld(operation: Operation) -> CallError:
    return CallError(
        Code.FORBIDDEN,
        f"The answer of {operation.label} is withheld: it is not JSON, and may hold a field that the "
        "operator hides. Use a route that answers with JSON.",
    )
