"""JSON that keeps every digit, at any depth."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec

from gqlmcp.errors import CallError

MAX_DEPTH = 4096
_STRIDE = 128
_SQUARE = bytes.maketrans(b"{}", b"[]")
_NO_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_TOKEN = re.compile(rb'\s*("[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{},:]|[^\s\[\]{},:"]+)', re.DOTALL)
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
"""An escaped backslash, a pair of surrogates, or in the group one that stands alone."""

starts_container = re.compile(r"\s*[\[{]").match
raw_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
"""Splits a JSON object, and leaves each value undecoded."""
raw_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
"""Splits a JSON list, and leaves each item undecoded."""


def number(text: str) -> float | Decimal:
    """A number with a fraction or an exponent: a float where that loses no digit, else a Decimal."""
    value = float(text)
    if (len(text) < 16 and 1e-300 < abs(value) < 1e300) or repr(value) == text:
        return value
    exact = Decimal(text)
    return value if Decimal(repr(value)) == exact else exact


class Later:
    """Stands for a value that is filled in before it is encoded."""

    __slots__ = ("value",)
    value: Any


@lru_cache(maxsize=128)
def record(keys: tuple[str, ...]) -> Callable[..., Any]:
    """Makes what encodes as an object with these keys, from its values. Far quicker to make than a dict."""
    names = [f"field{number}" for number in range(len(keys))]
    return msgspec.defstruct("Record", names, rename=dict(zip(names, keys, strict=True)), gc=False)


def as_dict(value: Any) -> Any:
    """A record as a dict, and anything else as it is."""
    if isinstance(value, msgspec.Struct):
        return dict(zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True))
    return value


def _filled_in(value: Any) -> Any:
    if type(value) is CallError and hasattr(value, "sent"):
        return value.sent
    if type(value) is Later:
        return value.value
    if isinstance(value, str):  # msgspec takes no subclass
        return str(value)
    raise TypeError(f"A {type(value).__name__} is no JSON value")


_decode = msgspec.json.Decoder(float_hook=number).decode
_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=_filled_in).encode


def loads(data: bytes | str) -> Any:
    """Decode JSON. Raises ValueError when it is malformed, RecursionError when it is very deep."""
    try:
        return _decode(data)
    except (msgspec.DecodeError, ArithmeticError) as error:
        raise ValueError(str(error)) from None


def loads_deep(data: bytes, max_depth: int = MAX_DEPTH) -> Any:
    """Like `loads`, for a route's answer: a tree may nest deeper than Python's recursion limit."""
    try:
        return loads(data)
    except RecursionError:
        return _load_inside_out(data, max_depth)


def well_formed(data: bytes) -> bytes:
    """The JSON with U+FFFD for each broken character, such as an emoji that was cut in half."""
    data = data.decode(errors="replace").encode()
    return _ESCAPE.sub(lambda escape: b"\\ufffd" if escape[1] else escape[0], data)


def loads_mended(data: bytes) -> Any:
    """Like `loads_deep`, but a broken character does not cost the rest."""
    try:
        return loads_deep(data)
    except ValueError:
        return loads_deep(well_formed(data))


def container_in(text: str) -> list[Any] | dict[str, Any] | None:
    """The list or the object that a text spells, if it spells one."""
    try:
        return loads(text) if starts_container(text) else None
    except (ValueError, RecursionError):
        return None


def loads_own(data: bytes) -> Any:
    """Decode what `dumps` made. A response holds a route's answer beneath levels of its own."""
    return loads_deep(data, len(data))


def dumps(value: Any) -> bytes:
    """Encode compact JSON. A `msgspec.Raw` inside the value is copied as it stands."""
    try:
        return _encode(value)
    except RecursionError:
        return _dump_with_stack(value)


def dumps_printable(value: Any) -> str:
    """One line, with an escape for each character that a terminal or a reader could be misled by."""
    text = dumps(value).decode()
    return (
        text if text.isprintable() else "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
    )


def is_far_deeper(data: bytes, levels: int) -> bool:
    """Without decoding it. False if it nests at most that deep, and true from 128 levels more."""
    if data.count(b"[") + data.count(b"{") <= levels:
        return False
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in data else data
    marks = unescaped.translate(_SQUARE, _NO_STRUCTURE).replace(b'""', b"")
    brackets, depth = b"".join(marks.split(b'"')[::2]), 0
    for end in range(_STRIDE, len(brackets) + 1, _STRIDE):
        depth += 2 * brackets.count(b"[", end - _STRIDE, end) - _STRIDE
        if depth > levels:
            return True
    return False


def _load_inside_out(data: bytes, max_depth: int) -> Any:
    """Decode one container at a time, innermost first, with `[]` standing in for each finished child."""
    open_containers: list[tuple[list[bytes], list[Any]]] = [([b"["], [])]
    position, end = 0, len(data.rstrip())
    while position < end:
        match = _TOKEN.match(data, position)
        if match is None or len(open_containers) > max_depth:
            raise ValueError(f"JSON is malformed or nests deeper than {max_depth} levels")
        token, position = match[1], match.end()
        if token in (b"[", b"{"):
            open_containers.append(([], []))
        open_containers[-1][0].append(token)
        if token in (b"]", b"}") and len(open_containers) > 1:
            finished = _assemble(*open_containers.pop())
            open_containers[-1][0].append(b"[]")
            open_containers[-1][1].append(finished)
    tokens, children = open_containers[0]
    if len(open_containers) > 1 or len(tokens) != 2:
        raise ValueError("JSON is malformed")
    return _assemble([*tokens, b"]"], children)[0]


def _assemble(tokens: list[bytes], children: list[Any]) -> Any:
    container = loads(b" ".join(tokens))
    keys = container if isinstance(container, dict) else range(len(container))
    for key, child in zip([key for key in keys if container[key] == []], children, strict=True):
        container[key] = child
    return container


def _dump_with_stack(value: Any) -> bytes:
    parts: list[bytes] = []
    stack: list[tuple[bytes, Any, bytes]] = [(b"", value, b"")]
    while stack:
        before, item, after = stack.pop()
        item = as_dict(item.value if type(item) is Later else item)
        if not (item and isinstance(item, dict | list)):
            parts += (before, _encode(item), after)
            continue
        if isinstance(item, dict):
            brackets, entries = b"{}", [(_encode(key) + b":", child) for key, child in item.items()]
        else:
            brackets, entries = b"[]", [(b"", child) for child in item]
        parts += (before, brackets[:1])
        closing = brackets[1:] + after
        for label, child in reversed(entries):
            stack.append((label, child, closing))
            closing = b","
    return b"".join(parts)
