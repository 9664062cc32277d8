"""What a call would send, without sending it."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from gqlmcp.catalog.model import BODY, Arguments, Operation, Slot
from gqlmcp.engine.plan.arguments import Placeholder
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream import Session

_STAND_INS = ("7070707070707{:03}", "70707070-7070-4070-8070-707070707{:03}")
"""For a placeholder in a path, which must match its route: a number, or else a UUID."""


def preview(session: Session, operation: Operation, arguments: Arguments) -> dict[str, Any]:
    """The call as `{method, path, body}`. Raises the CallError that sending it would."""
    made_up = [slot for slot, value in arguments.items() if slot != BODY and _holds_placeholder(value)]
    # A form or a file cannot be built around a placeholder, and JSON always can.
    checked = {
        slot: value for slot, value in arguments.items() if slot != BODY or not _holds_placeholder(value)
    }
    in_path = [slot for slot in made_up if slot[0] == "path"]
    for pattern in _STAND_INS:
        stand_ins = {slot: pattern.format(number) for number, slot in enumerate(in_path)}
        try:
            request = session.preview(operation, checked | stand_ins)
        except CallError as error:
            if not in_path or error.code != Code.INVALID_PATH_VALUE:
                raise
            if pattern is _STAND_INS[-1] and any(
                slot[0] == "path" and slot not in in_path for slot in arguments
            ):
                raise
        else:
            path = f"{request.path}?{request.query}" if request.query else request.path
            return _shown(operation, _restored(path, stand_ins, arguments, made_up), arguments)
    return _shown(operation, operation.path, arguments)


def _shown(operation: Operation, path: str, arguments: Arguments) -> dict[str, Any]:
    headers = {name: value for (place, name), value in arguments.items() if place in ("header", "cookie")}
    write = {"method": operation.method, "path": path, "body": arguments.get(BODY)}
    return {**write, "headers": headers} if headers else write


def _restored(path: str, stand_ins: Mapping[Slot, str], arguments: Arguments, made_up: list[Slot]) -> str:
    for slot in made_up:
        if isinstance(value := arguments[slot], str):
            path = path.replace(stand_ins.get(slot) or quote(value, safe=""), value)
    return path


def _holds_placeholder(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_placeholder, value.values() if isinstance(value, dict) else value))
    return type(value) is Placeholder
