"""Refuses very deep JSON before a decoder recurses into it.

A RecursionError is no guard: the app may have raised the interpreter's limit past what the stack holds.
"""

from gqlmcp.errors import Code
from gqlmcp.server.asgi import Refused

_ENVELOPE = 8
_STRIDE = 128
_SQUARE = bytes.maketrans(b"{}", b"[]")
_NO_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def check_nesting(data: bytes, max_variable_depth: int) -> None:
    """A coarse check, which lets up to a stride of excess through. The engine holds the exact limit."""
    ceiling = max_variable_depth + _ENVELOPE
    if data.count(b"[") + data.count(b"{") <= ceiling:
        return
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_SQUARE, _NO_STRUCTURE).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    depth = 0
    for end in range(_STRIDE, len(brackets) + 1, _STRIDE):
        depth += 2 * brackets.count(b"[", end - _STRIDE, end) - _STRIDE
        if depth > ceiling:
            raise Refused(
                400,
                f"The request nests deeper than {max_variable_depth} levels. "
                "Flatten the variables, or raise --max-variable-depth.",
                code=Code.LIMIT_EXCEEDED,
            )
