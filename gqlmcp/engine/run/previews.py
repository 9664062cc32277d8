"""What a call would send, without sending it."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote, unquote, unquote_plus

from gqlmcp.catalog.model import Arguments, Operation, Slot
from gqlmcp.catalog.policy.cleaning import WITHHELD
from gqlmcp.catalog.policy.hiding import is_named_like_a_secret
from gqlmcp.catalog.shapes import ABSENT
from gqlmcp.credentials import is_credential
from gqlmcp.engine.plan.arguments import Placeholder
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream import Session
from gqlmcp.upstream.request.fixed import fixed_body, fixed_parameters

_STAND_INS = ("7070707070707{:03}", "70707070-7070-4070-8070-707070707{:03}")
"""For a placeholder in a path, which must match its route: a number, or else a UUID."""


def preview(session: Session, operation: Operation, arguments: Arguments) -> dict[str, Any]:
    """The call as `{method, path, body}`. Raises the CallError that sending it would."""
    path, query = _address(session, operation, arguments)
    body = next((value for slot, value in arguments.items() if slot[0] == "body" and value is not None), None)
    if operation.fixed:
        fixed = fixed_parameters(operation.fixed)
        path, query = _masked(operation, path, query, fixed, lambda slot: slot in fixed)
        secret = (
            one for one in operation.fixed if one.keys and _is_secret(operation, ("body", one.keys[-1]))
        )
        masks = [replace(one, value=WITHHELD) for one in secret if one.value is not ABSENT]
        body = body if isinstance(body, str) else fixed_body(body, [*operation.fixed, *masks])
    write = {"method": operation.method, "path": f"{path}?{query}" if query else path, "body": body}
    write = {"service": operation.service, **write} if operation.service else write
    headers = {name: value for (place, name), value in arguments.items() if place in ("header", "cookie")}
    return {**write, "headers": headers} if headers else write


def address_for_log(session: Session, operation: Operation, arguments: Arguments | None) -> tuple[str, str]:
    """The path and the query, with no credential or hidden value. The route's own path if there are none."""
    with suppress(CallError):
        if arguments is not None:
            values = arguments | fixed_parameters(operation.fixed)
            return _masked(operation, *_address(session, operation, arguments), values, lambda _: True)
    return operation.path, ""


def _address(session: Session, operation: Operation, arguments: Arguments) -> tuple[str, str]:
    made_up = [slot for slot, value in arguments.items() if _holds_placeholder(value)]
    # A form or a file cannot be built around a placeholder.
    checked = {slot: value for slot, value in arguments.items() if slot[0] != "body" or slot not in made_up}
    in_path = [slot for slot in made_up if slot[0] == "path"]
    for pattern in _STAND_INS:
        stand_ins = {slot: pattern.format(number) for number, slot in enumerate(in_path)}
        try:
            request = session.preview(operation, checked | stand_ins)
        except CallError as error:
            if len(checked) < len(arguments) and error.code == Code.INVALID_ARGUMENT:
                break  # it may only lack that body
            if not in_path or error.code != Code.INVALID_PATH_VALUE:
                raise
        else:
            shown = {
                stand_ins.get(slot) or quote(str(arguments[slot]), ""): arguments[slot] for slot in made_up
            }
            return _restored(request.path, shown), _restored(request.query, shown)
    path = operation.path
    for (place, name), value in arguments.items():
        text = value if type(value) is Placeholder else quote(str(value), "")
        path = path.replace(f"{{{name}}}", text) if place == "path" else path
    return path, ""


def _restored(text: str, placeholders: Mapping[str, Any]) -> str:
    for stand_in, value in placeholders.items():
        text = text.replace(stand_in, value) if type(value) is Placeholder else text
    return text


def _masked(
    operation: Operation, path: str, query: str, values: Arguments, is_covered: Callable[[Slot], bool]
) -> tuple[str, str]:
    for slot, value in values.items():
        if slot[0] == "path" and is_covered(slot) and _is_secret(operation, slot):
            spelled = str(value)
            path = "/".join(WITHHELD if spelled in unquote(part) else part for part in path.split("/"))
    pairs = []
    for pair in filter(None, query.split("&")):
        slot = ("query", unquote_plus(name := pair.partition("=")[0]))
        pairs.append(f"{name}={WITHHELD}" if is_covered(slot) and _is_secret(operation, slot) else pair)
    return path, "&".join(pairs)


def _is_secret(operation: Operation, slot: Slot) -> bool:
    place, name = slot
    is_hidden = operation.cleaner and operation.cleaner.hidden.goes(
        name, operation.cleaner.hidden.in_any_type
    )
    return bool(is_hidden or is_named_like_a_secret(name) or (place == "query" and is_credential(name)))


def _holds_placeholder(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_placeholder, value.values() if isinstance(value, dict) else value))
    return type(value) is Placeholder
