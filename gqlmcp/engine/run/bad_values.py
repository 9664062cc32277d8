"""The errors for an answer that breaks its document. Values are checked, never converted."""

import math
import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from gqlmcp import jsonio
from gqlmcp.engine.refusal import listed
from gqlmcp.errors import USE_OVERLAY, USE_RAW, CallError, Code

_SHOWN_BYTES = 2000
_SHOWN_VALUES = 20
_LONGEST_KEY = 80
_is_whole = re.compile(r"-?[0-9]+(\.0+|(\.[0-9]+)?[eE]\+[0-9]+)?").fullmatch
_WAYS_OUT = f"{USE_RAW} {USE_OVERLAY}"


def respelled(leaf: str, value: Any) -> Any:
    """A number that is of the leaf's type but for its spelling, or else None."""
    if leaf == "Int" and type(value) is float and value.is_integer():
        return int(value)
    if leaf == "BigInt" and type(value) in (str, float, Decimal) and _is_whole(str(value)):
        return value  # Many services send a 64-bit integer as text, for clients in JavaScript.
    if leaf == "Float" and isinstance(value, Decimal) and math.isfinite(float(value)):
        return float(value)
    return None


def mismatch(expected: str, value: Any, **details: Any) -> CallError:
    if value is None:
        return CallError(
            Code.BAD_RESPONSE,
            f"The route left this value out or sent null, though its document promises a {expected}. "
            f"{USE_OVERLAY}",
        )
    return CallError(
        Code.BAD_RESPONSE,
        _other_kind(expected),
        body=excerpt(jsonio.dumps(list(map(_as_sent, value)) if type(value) is list else _as_sent(value))),
        **details,
    )


class Misfits:
    """The errors for one level of objects. Only the first few quote their value, as only those are shown."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._made = 0

    def other_shape(self, row: dict[str, Any]) -> CallError:
        return self._error(_other_shape(self._name, tuple(row)), row)

    def other_kind(self, value: Any, is_list: bool) -> CallError | None:
        if value is None or type(value) is CallError:
            return value
        expected = "list" if is_list else self._name
        if type(value) is dict:
            return self._error(_other_shape(expected, tuple(value)), value)
        return self._error(_other_kind(expected), value)

    def _error(self, message: str, value: Any) -> CallError:
        self._made += 1
        details = {"body": excerpt(jsonio.dumps(value))} if self._made <= _SHOWN_VALUES else {}
        error = CallError(Code.BAD_RESPONSE, message, **details)
        error.sent = value
        return error


def lacking(name: str, key: str, others: tuple[str, ...]) -> CallError:
    error = CallError(Code.BAD_RESPONSE, _lacking(name, key, others))
    error.sent = None
    return error


def _other_kind(expected: str) -> str:
    return f"The route answered with a value that is no {expected}, though its document says so. {_WAYS_OUT}"


@lru_cache(maxsize=16)
def _other_shape(expected: str, keys: tuple[str, ...]) -> str:
    problem = f"The route answered with an object that is no {expected}, though its document says so."
    return f"{problem} Its keys are: {_named(keys) or 'none'}. {_WAYS_OUT}"


@lru_cache(maxsize=16)
def _lacking(name: str, key: str, others: tuple[str, ...]) -> str:
    problem = f"The route left '{key}' out of this {name}, and sent keys that are not documented"
    return f"{problem}: {_named(others)}. {_WAYS_OUT}"


def _named(keys: tuple[str, ...]) -> str:
    return listed(key[:_LONGEST_KEY] for key in keys)


def _as_sent(value: Any) -> Any:
    """Without what `annotated` has added."""
    return value.get(None, value) if type(value) is dict else value


def excerpt(body: bytes) -> Any:
    """A body for an error: as JSON when it is short and well formed, else its beginning as text."""
    if len(body) > _SHOWN_BYTES:
        return f"{body[:_SHOWN_BYTES].decode(errors='replace')}... ({len(body):,} bytes in all)"
    try:
        return jsonio.loads_deep(body)
    except ValueError:
        return body.decode(errors="replace")
