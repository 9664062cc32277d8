"""The MCP SDK reads every JSON fraction as a float. The message's text has the lost digits."""

from typing import Any

from pydantic_core import from_json

from gqlmcp import jsonio

SOURCE_KEY = "gqlmcp/source"
"""The key in `_meta` under which a tool call on stdio carries its own text."""


def exact_arguments(arguments: dict[str, Any], message: bytes | str | None) -> dict[str, Any]:
    """The arguments with every digit. One that middleware changed stays as the middleware left it."""
    written = _arguments_in(message) if message else None
    if not written or written == arguments:
        return arguments
    rounded = from_json(jsonio.dumps(written))
    return {
        name: written[name] if name in rounded and rounded[name] == value else value
        for name, value in arguments.items()
    }


def with_source(line: str) -> str:
    """The message, with its text in `_meta` if it is a tool call that would lose digits."""
    written = _arguments_in(line)
    if not written or written == from_json(jsonio.dumps(written)):
        return line
    message = jsonio.loads(line)
    meta = message["params"].setdefault("_meta", {})
    if not isinstance(meta, dict):
        return line
    meta[SOURCE_KEY] = line
    return jsonio.dumps(message).decode()


def _arguments_in(message: bytes | str) -> dict[str, Any] | None:
    try:
        # The SDK answers a message that it cannot read, so such a one is left to it.
        from_json(message)
        decoded = jsonio.loads(message)
    except ValueError:
        return None
    match decoded:
        case {"method": "tools/call", "params": {"arguments": dict(arguments)}}:
            return arguments
    return None
