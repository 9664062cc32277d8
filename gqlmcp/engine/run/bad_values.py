"""The errors for an answer that breaks its document. Values are checked, never converted."""

import math
from decimal import Decimal
from typing import Any

from gqlmcp import jsonio
from gqlmcp.errors import USE_OVERLAY, USE_RAW, CallError, Code

_SHOWN_BYTES = 2000


def respelled(leaf: str, value: Any) -> Any:
    """A number that is of the leaf's type but for its spelling, or else None."""
    if leaf == "Int" and type(value) is float and value.is_integer():
        return int(value)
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
        f"The route answered with a value that is no {expected}, though its document says so. "
        f"The value is in extensions.body. {USE_RAW} {USE_OVERLAY}",
        body=excerpt(jsonio.dumps(list(map(_as_sent, value)) if type(value) is list else _as_sent(value))),
        **details,
    )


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
