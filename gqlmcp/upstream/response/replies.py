"""A finished 2xx response -> the value of its field."""

import base64
import codecs
from contextlib import suppress
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.media import OCTETS
from gqlmcp.catalog.model import Catalog, Operation
from gqlmcp.catalog.shapes import (
    Anything,
    ListOf,
    MapOf,
    Objects,
    OneOf,
    Ref,
    Shape,
    allows_null,
    is_string,
)
from gqlmcp.errors import USE_OVERLAY, USE_RAW, CallError, Code
from gqlmcp.upstream.failures import bounded, shown_body
from gqlmcp.upstream.messages import Reply
from gqlmcp.upstream.response.hidden import clean_stream
from gqlmcp.upstream.response.reader import ResponseReader


def reply_of(response: ResponseReader, catalog: Catalog) -> Reply:
    """Raises CallError when the response cannot be what the operation declares."""
    if response.error is not None:
        raise response.error
    result = response.operation.result
    reply = Reply(response.status, None, None, response.size, response.headers, response.other_headers)
    if result.kind == "none":
        reply.value = True
        reply.undocumented = _undocumented(response) if response.size else None
    elif response.status in (204, 205) or response.operation.method == "HEAD":
        pass
    elif response.stream is not None:
        reply.value = response.stream.value()
        if cleaner := response.cleaner:
            reply.value = clean_stream(cleaner, response.operation, reply.value)
        reply.warnings = tuple(response.stream.warnings)
        if response.cut:
            reply.notice = _cut_notice(response, response.stream.count)
    elif result.raw:
        _set_raw(reply, response)
    elif result.kind == "binary":
        reply.value = _file(response)
    elif result.kind == "text" or (response.media.kind == "text" and is_string(result.shape)):
        _set_text(reply, response)
    elif result.shape is None or result.kind == "any" or isinstance(result.shape, Anything):
        _set_by_media_type(reply, response)
    else:
        reply.json = _json(response)
        _check_shape(response, reply.json, result.shape, catalog)
    return reply


def _undocumented(response: ResponseReader) -> Any:
    try:
        return bounded(jsonio.loads_deep(response.as_utf8()))
    except ValueError:
        return shown_body(response)


def _set_raw(reply: Reply, response: ResponseReader) -> None:
    """What is not the JSON or the text that its label says is given as text, or else as a file."""
    family = response.media.kind
    if not response.size:
        return
    reply.value = _file(response) if family in ("binary", "multipart") else _whole_text(response)
    if family == "json" and isinstance(reply.value, str):
        with suppress(ValueError):
            jsonio.loads_mended(body := response.as_utf8())
            reply.json, reply.value = body, None


def _whole_text(response: ResponseReader) -> str | dict[str, Any]:
    try:
        text = response.body.decode(response.media.charset)
    except (LookupError, ValueError):
        return _file(response)
    return _file(response) if "\0" in text and response.media.kind == "unknown" else text


def _set_by_media_type(reply: Reply, response: ResponseReader) -> None:
    family = response.media.kind
    if family in ("text", "form") or (family == "unknown" and response.size and _is_plain(response.body)):
        _set_text(reply, response)
    elif family == "json" and response.size:
        reply.json = _json(response)
    elif response.size:
        reply.value = _file(response)


def _is_plain(body: bytes) -> bool:
    return b"\0" not in body and body.decode(errors="ignore").encode() == body


def _json(response: ResponseReader) -> bytes:
    if response.media.charset != "utf-8":
        return _text(response, "replace").encode().removeprefix(codecs.BOM_UTF8)
    return response.body.removeprefix(codecs.BOM_UTF8)


def _text(response: ResponseReader, errors: str) -> str:
    try:
        return response.body.decode(response.media.charset, errors)
    except LookupError:
        raise response.unreadable(f"its charset, {response.media.charset!r}, is unknown") from None


def _set_text(reply: Reply, response: ResponseReader) -> None:
    try:
        reply.value = _text(response, "strict")
    except UnicodeError:
        reply.value = _text(response, "replace")
        reply.notice = response.unreadable(
            f"its text is not valid {response.media.charset}, so some characters show as U+FFFD"
        )


def _file(response: ResponseReader) -> dict[str, Any]:
    return {
        "content_type": response.media.header or OCTETS,
        "size": len(response.body),
        "base64": base64.b64encode(response.body).decode(),
    }


def _cut_notice(response: ResponseReader, count: int) -> CallError:
    return CallError(
        Code.RESULT_TRUNCATED,
        f"The stream of {response.operation.label} was cut at {response.cut}; these are its first "
        f"{count:,} items. Use the route's arguments to narrow it or to go on from the last item.",
        returned=count,
    )


def _check_shape(response: ResponseReader, body: bytes, shape: Shape, catalog: Catalog) -> None:
    """Selecting fields from an undocumented answer would show nulls where there is other data."""
    if not body:
        raise response.unreadable("with no body, where JSON is documented")
    try:
        value = jsonio.loads_mended(body)
    except ValueError:
        sent = response.media.essence or "a body"
        if variants := catalog.variants.get(response.operation):
            raise _other_media(response, sent, variants) from None
        raise _undeclared(response, f"with {sent} that is not JSON", shown_body(response)) from None
    if not _fits(value, shape, catalog.objects):
        raise _undeclared(response, "not in the documented shape; see `body`", bounded(value))


def _undeclared(response: ResponseReader, problem: str, body: Any) -> CallError:
    message = f"{response.operation.label} answered {response.status}, but {problem}. {USE_RAW} {USE_OVERLAY}"
    return CallError(Code.BAD_RESPONSE, message, http_status=response.status, body=body)


def _other_media(response: ResponseReader, sent: str, variants: list[Operation]) -> CallError:
    name = next((each for each in variants if each.result.kind == response.media.kind), variants[0]).name
    return CallError(
        Code.BAD_RESPONSE,
        f"{response.operation.label} answered with {sent}, and this field gives JSON. Ask {name} for it.",
        http_status=response.status,
    )


def _fits(value: Any, shape: Shape, objects: Objects) -> bool:
    if value is None or isinstance(shape, Anything):
        return allows_null(shape)
    if isinstance(shape, OneOf):
        return any(_fits(value, member, objects) for member in shape.members)
    if isinstance(shape, ListOf):
        return isinstance(value, list) and all(_fits(item, shape.item, objects) for item in value[:1])
    if not isinstance(value, dict):
        return not isinstance(shape, (Ref, MapOf)) and not isinstance(value, list)
    if not isinstance(shape, Ref):
        return isinstance(shape, MapOf)
    properties = [item for item in objects[shape.key].properties if not item.write_only]
    if any(item.required and item.key not in value for item in properties):
        return False
    return not value or not properties or any(item.key in value for item in properties)
