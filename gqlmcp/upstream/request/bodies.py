"""Request bodies: JSON, form, multipart and raw. A value that cannot be sent raises ValueError."""

import base64
import mimetypes
import re
import secrets
from collections.abc import Iterator, Mapping
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.media import OCTETS, RECORD_SEPARATOR, concrete, is_sequence, media_kind, media_of
from gqlmcp.catalog.model import Body, Encoding
from gqlmcp.catalog.shapes import Anything, ListOf, Objects, OneOf, Scalar, Shape, Upload, parts
from gqlmcp.upstream.request import styles
from gqlmcp.upstream.request.empty_values import check_omission, is_blank, property_of, without_blanks
from gqlmcp.upstream.request.nesting import Nesting
from gqlmcp.upstream.request.styles import header_value

_NAMES_A_FORM = re.compile("x-www-form-urlencoded|multipart/", re.IGNORECASE).search
_FILE_KEYS = frozenset(("filename", "content_type", "text", "base64"))
_TEXT = Scalar(kind="string")
_PLAIN = Encoding()
_IN_QUOTES = str.maketrans({'"': "%22", "\\": "\\\\", "\r": "%0D", "\n": "%0A"})


def encode_body(body: Body, value: Any, objects: Objects, nesting: Nesting) -> tuple[str, bytes] | None:
    """The content type and the content; None when there is nothing to send."""
    is_yaml_text = isinstance(value, str) and media_kind(body.media_type) == "text"
    if body.kind == "json" and not is_yaml_text:
        return concrete(body.media_type) or "application/json", jsonio.dumps(value)
    if value is None:
        return None
    if body.kind == "form":
        return body.media_type, encode_form(value, body.shape, body.encodings, objects, nesting).encode()
    if body.kind == "multipart":
        return _multipart(body, value, objects, nesting)
    if _is_file(value, body.shape):
        label = _file_type(value, body.media_type)
        if not body.may_be_form and _NAMES_A_FORM(label):
            raise ValueError(
                "as a form it could name another identity beside the fixed credential. Send JSON"
            )
        return label, _file_content(value)
    media = media_of(concrete(body.media_type) or "text/plain")
    if media.kind == "lines" and isinstance(value, list):
        start = RECORD_SEPARATOR if is_sequence(media.essence) else b""
        return media.header, b"".join(start + jsonio.dumps(item) + b"\n" for item in value)
    return media.header, styles.text_of(value).encode(media.charset)


def encode_form(
    value: Any, shape: Shape, encodings: Mapping[str, Encoding], objects: Objects, nesting: Nesting
) -> str:
    if isinstance(value, str):
        return value
    entries: list[tuple[str, str]] = []
    for key, member, member_shape, encoding in _fields(value, shape, encodings, objects, nesting):
        if _is_styled(encoding):
            escape = styles.escape_but_reserved if encoding.allow_reserved else styles.escape
            entries += _styled(key, without_blanks(member, member_shape, objects), encoding, escape, nesting)
        else:
            entries += (
                (styles.escape(key), styles.escape(_field_text(item, member_shape, encoding)))
                for item in _repeats(member, member_shape, encoding)
            )
    return "&".join(map("=".join, entries))


def _fields(
    value: Any, shape: Shape, encodings: Mapping[str, Encoding], objects: Objects, nesting: Nesting
) -> Iterator[tuple[str, Any, Shape, Encoding]]:
    if not isinstance(value, dict):
        raise ValueError("a form is made of named fields. Give an object")
    for key, member in value.items():
        place, encoding = property_of(shape, key, objects), encodings.get(key, _PLAIN)
        unsaid = encoding == _PLAIN and not _takes_files(place.shape)
        spreads = unsaid and isinstance(member, dict) and nesting.keys not in (None, "json")
        if spreads and not (member := without_blanks(member, place.shape, objects)):
            continue
        if unsaid and (fields := nesting.of_field(key, member)):
            yield from ((name, item, _TEXT, _PLAIN) for name, item in fields)
            continue
        as_json = not _is_styled(encoding) and (member == {} or _is_json(encoding, place.shape))
        if as_json or not is_blank(member):
            yield key, member, place.shape, encoding
        else:
            check_omission(member, place, key)


def _is_styled(encoding: Encoding) -> bool:
    return encoding.style is not None or encoding.explode is not None or encoding.allow_reserved


def _is_json(encoding: Encoding, shape: Shape) -> bool:
    return media_of(encoding.content_type or "").kind == "json" and not _takes_files(shape)


def _styled(
    key: str, value: Any, encoding: Encoding, encode: styles.Escape, nesting: Nesting
) -> Iterator[tuple[str, str]]:
    style = encoding.style or "form"
    explode = style == "form" if encoding.explode is None else encoding.explode
    if styles.joins_with_commas(style, explode):
        nesting.warnings |= styles.comma_warnings(key, value)
    return styles.pairs(key, value, style, explode, encode)


def _repeats(value: Any, shape: Shape, encoding: Encoding) -> list[Any]:
    """A list repeats its field, unless the field is declared to be one piece of JSON."""
    return value if isinstance(value, list) and not _is_json(encoding, shape) else [value]


def _field_text(value: Any, shape: Shape, encoding: Encoding) -> str:
    return jsonio.dumps(value).decode() if _is_json(encoding, shape) else styles.text_of(value)


def _multipart(body: Body, value: Any, objects: Objects, nesting: Nesting) -> tuple[str, bytes]:
    boundary = secrets.token_hex(16)
    pieces: list[bytes] = []
    for key, member, shape, encoding in _fields(value, body.shape, body.encodings, objects, nesting):
        if _is_styled(encoding) and not _takes_files(shape):
            entries = _styled(key, without_blanks(member, shape, objects), encoding, str, nesting)
            written = [(_part_head(name), text.encode()) for name, text in entries]
        else:
            written = [_part(key, item, shape, encoding) for item in _repeats(member, shape, encoding)]
        for head, content in written:
            pieces += (f"--{boundary}\r\n{head}\r\n\r\n".encode(), content, b"\r\n")
    pieces.append(f"--{boundary}--\r\n".encode())
    essence = concrete(media_of(body.media_type).essence) or "multipart/form-data"
    return f"{essence}; boundary={boundary}", b"".join(pieces)


def _part(key: str, value: Any, shape: Shape, encoding: Encoding) -> tuple[str, bytes]:
    if _is_file(value, shape):
        head = _part_head(key, _file_type(value, encoding.content_type), value.get("filename") or key)
        return head, _file_content(value)
    nested = "application/json" if isinstance(value, (list, dict)) else None
    head = _part_head(key, concrete(encoding.content_type) or nested)
    return head, _field_text(value, shape, encoding).encode()


def _part_head(name: str, content_type: str | None = None, filename: str | None = None) -> str:
    head = f'Content-Disposition: form-data; name="{name.translate(_IN_QUOTES)}"'
    if filename is not None:
        head += f'; filename="{styles.text_of(filename).translate(_IN_QUOTES)}"'
    return f"{head}\r\nContent-Type: {header_value(content_type).decode()}" if content_type else head


def _takes_files(shape: Shape) -> bool:
    if isinstance(shape, OneOf):
        return any(map(_takes_files, shape.members))
    return _takes_files(shape.item) if isinstance(shape, ListOf) else isinstance(shape, Upload)


def _is_file(value: Any, shape: Shape) -> bool:
    if not (isinstance(value, dict) and _takes_files(shape)):
        return False
    takes_others = any(isinstance(part, Anything) for part in parts(shape))
    return not takes_others or (value.keys() <= _FILE_KEYS and ("text" in value or "base64" in value))


def _file_type(file: dict[str, Any], documented: str | None) -> str:
    named = file.get("content_type") or concrete(documented)
    return styles.text_of(named or mimetypes.guess_type(str(file.get("filename")))[0] or OCTETS)


def _file_content(file: dict[str, Any]) -> bytes:
    text, encoded = file.get("text"), file.get("base64")
    if isinstance(text, str) and encoded is None:
        return text.encode()
    if not isinstance(encoded, str) or text is not None:
        raise ValueError("a file takes exactly one of `text` and `base64`")
    try:
        # The base64 command, and MIME, break their output into lines.
        return base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise ValueError("`base64` is not valid base64. Use the standard alphabet, with padding") from None
