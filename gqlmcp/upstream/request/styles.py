"""OpenAPI's parameter styles. Each function raises ValueError for a value that its style cannot carry."""

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote

from gqlmcp import jsonio
from gqlmcp.catalog.media import media_of
from gqlmcp.upstream.request.nesting import filled, spread

Escape = Callable[[str], str]

_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]*").fullmatch
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")
has_control_character = re.compile(rb"[\x00-\x08\x0a-\x1f\x7f]").search


def escape(text: str) -> str:
    return text if _UNRESERVED(text) else quote(text, safe="")


def escape_but_reserved(text: str) -> str:
    """For `allowReserved`. What would end the value or change its meaning in a query is still escaped."""
    return quote(_LONE_PERCENT.sub("%25", text), safe=":/?@!$'()*,%")


def escape_in_path(text: str) -> str:
    """For `allowReserved` in a path. Java's servers would drop what follows a semicolon."""
    return quote(_LONE_PERCENT.sub("%25", text), safe=":@!$&'()*+,=%")


def header_value(text: str) -> bytes:
    """Refuses what would end the header, or be read differently by each server."""
    if not text.isascii() or has_control_character(value := text.encode()):
        raise ValueError("a header takes one line of printable ASCII. Remove or encode other characters")
    return value.strip(b" \t")


def text_of(value: Any) -> str:
    """One value as text. Numbers keep every digit, and what nests deeper than a style can is JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        raise ValueError("it holds a null, which only JSON can carry. Leave the null out")
    return jsonio.dumps(value).decode()


def content_text(value: Any, media_type: str | None) -> str:
    """A value that is described by a media type in place of a style."""
    return jsonio.dumps(value).decode() if media_of(media_type or "").kind == "json" else text_of(value)


def expand(name: str, value: Any, style: str, explode: bool, encode: Escape) -> str:
    """A value in the style `simple`, `label` or `matrix`, or in a delimited one."""
    if style in _DELIMITERS and isinstance(value, (list, dict)):
        return _delimited(_flat(value), _DELIMITERS[style], encode)
    if style == "matrix":
        entries = pairs(name, value, "form", explode, encode)
        return "".join(f";{key}={text}" if text else f";{key}" for key, text in entries)
    if not isinstance(value, (list, dict)):
        parts = [encode(text_of(value))]
    elif explode and isinstance(value, dict):
        parts = [f"{encode(key)}={encode(text_of(item))}" for key, item in value.items()]
    else:
        parts = [encode(text) for text in _flat(value)]
    if style == "label":
        return "." + ("." if explode else ",").join(parts)
    return ",".join(parts)


def pairs(name: str, value: Any, style: str, explode: bool, encode: Escape) -> Iterator[tuple[str, str]]:
    """A value as the encoded names and values of a query, a form or a cookie."""
    if not isinstance(value, (list, dict)):
        yield encode(name), encode(text_of(value))
    elif style == "deepObject":
        # OpenAPI defines one level. Deeper ones follow the convention of Rails, PHP, qs and Stripe.
        yield from ((encode(key), encode(text_of(item))) for key, item in spread(name, value, "brackets"))
    elif not explode:
        yield encode(name), _delimited(_flat(value), _DELIMITERS.get(style), encode)
    else:
        for key, member in value.items() if isinstance(value, dict) else [(name, value)]:
            for item in filled(member) if isinstance(member, list) else [member]:
                yield encode(key), encode(text_of(item))


def joins_with_commas(style: str, explode: bool) -> bool:
    return style == "simple" or (not explode and style in ("form", "label", "matrix"))


def comma_warnings(name: str, value: Any) -> dict[str, str]:
    """For a list that is joined with commas. Most servers unescape it before they split it."""
    if not (isinstance(value, list) and any(isinstance(item, str) and "," in item for item in value)):
        return {}
    problem = f"An item of {name!r} holds a comma, which also separates the items"
    return {name: f"{problem}, so the service may have read it as several."}


def _flat(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [text_of(part) for entry in value.items() for part in entry]
    return [text_of(item) for item in value]


def _delimited(texts: list[str], delimiter: str | None, encode: Escape) -> str:
    if delimiter is None:
        return ",".join(map(encode, texts))
    if any(delimiter in text for text in texts):
        raise ValueError(f"an item holds {delimiter!r}, which separates the items. Remove it")
    return encode(delimiter.join(texts))
