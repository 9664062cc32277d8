"""Decodes a reply, and only the keys that its step needs. Whatever msgspec refuses is decoded whole."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from functools import cached_property, lru_cache
from typing import Any, NotRequired, TypedDict

import msgspec
from graphql import GraphQLFloat

from gqlmcp import jsonio
from gqlmcp.engine.plan.steps import Fetch, LeafForm, Needs
from gqlmcp.engine.run.bad_values import excerpt
from gqlmcp.engine.run.expected import UnprovedError, Way, checked, expected_of
from gqlmcp.engine.run.huge_lists import wraps_nested_rows
from gqlmcp.engine.run.plain import NEVER, NotPlainError, PlainSelection, pruned
from gqlmcp.errors import USE_RAW, CallError, Code
from gqlmcp.jsonio import raw_items
from gqlmcp.schema.scalars import JSON
from gqlmcp.upstream.messages import Reply

WORTHWHILE_BYTES = 4096
"""What a step must have been given, in one body or in many, before a decoder repays its making."""
HUGE_BYTES = 4 * 1024 * 1024
_PART_BYTES = 256 * 1024
_MAX_NEEDS = 200
"""Making a decoder for more keys than this would hold up the event loop."""
_DOUBLES = float | int | None | list[float | int | None]
_REFUSED = (UnprovedError, msgspec.MsgspecError, ValueError, TypeError, RecursionError, ArithmeticError)


class _Decoders:
    def __init__(self, fetch: Fetch) -> None:
        self.given = 0
        self._fetch = fetch
        self._answer = fetch.answer

    @cached_property
    def expected(self) -> Way | None:
        return expected_of(self._fetch)

    @cached_property
    def needed(self) -> Callable[[tuple[str, ...]], Callable[[bytes], Any]]:
        return lru_cache(maxsize=2)(self._needed)

    @cached_property
    def selected(self) -> PlainSelection | None:
        try:
            return PlainSelection(self._answer, self.expected)
        except NotPlainError:
            return None

    def _needed(self, also: tuple[str, ...]) -> Callable[[bytes], Any]:
        """Decodes the needed keys as dictionaries."""
        needs = _with_value(self._answer.needs, also) if also else self._answer.needs
        return msgspec.json.Decoder(_as_needed(needs, self.expected), float_hook=jsonio.number).decode

    @cached_property
    def is_small(self) -> bool:
        needs = [self._answer.needs]
        for inner in needs:
            needs += inner.keys.values()
            if len(needs) > _MAX_NEEDS:
                return False
        return True


def transcoded(fetch: Fetch, reply: Reply) -> bytes | None:
    """The answer's JSON, where the selection is plain and the body fits it."""
    body, answer = reply.json, fetch.answer
    if body is None or answer.shaping or reply.is_mended:
        return None
    try:
        if answer.type is JSON and isinstance(answer.form, LeafForm):
            body.decode()
            return msgspec.json.format(body, indent=-1)
        decoders = fetch.decoder = fetch.decoder or _Decoders(fetch)
        if decoders.given + len(body) < WORTHWHILE_BYTES:
            value = _settled(pruned(answer, answer.form, jsonio.loads(body)), reply)
            decoders.given += len(body)
            return jsonio.dumps(value)
        if not (decoders.is_small and decoders.selected):
            return None
        json, reply.length = decoders.selected.json(body)
        return json
    except (NotPlainError, *_REFUSED):
        return None


async def transcoded_in_parts(fetch: Fetch, reply: Reply) -> bytes | None:
    """For a huge reply. A list goes a part at a time, so that others run and few rows are objects at once."""
    body = reply.json
    if fetch.answer.shaping or reply.is_mended or not (body and body.startswith(b"[")):
        return None if wraps_nested_rows(fetch.answer) else transcoded(fetch, reply)
    decoders = fetch.decoder = fetch.decoder or _Decoders(fetch)
    if not (isinstance(fetch.answer.form, LeafForm) or (decoders.is_small and decoders.selected)):
        return None
    decoders.given += len(body)
    parts: list[bytes | memoryview] = []
    for part in _parts_of(body, reply):
        await asyncio.sleep(0)
        if (json := transcoded(fetch, Reply(reply.status, part))) is None:
            return None
        parts += (b"," if parts else b"[", memoryview(json)[1:-1])
    json = b"".join([*parts, b"]"]) if parts else None
    await asyncio.sleep(0)
    return json


def _parts_of(body: bytes, reply: Reply) -> Iterator[bytes]:
    """A JSON list as shorter ones. Nothing if it is malformed."""
    try:
        rows = raw_items(body)
    except _REFUSED:
        return
    reply.length, step = len(rows), max(1, len(rows) * _PART_BYTES // len(body))
    for start in range(0, len(rows), step):
        yield b"[%b]" % b",".join(rows[start : start + step])


def decoded(fetch: Fetch, reply: Reply, also: tuple[str, ...] = ()) -> Any:
    """The reply's value. An object of another shape is an error, since selecting on it gives only nulls.

    `also` leads to a value that is wanted beside those of the plan.
    """
    decoders = fetch.decoder = fetch.decoder or _Decoders(fetch)
    way, body = decoders.expected, reply.json
    decoders.given += len(body or b"")
    if body is not None and decoders.given >= WORTHWHILE_BYTES and decoders.is_small:
        with suppress(*_REFUSED):
            if (value := decoders.needed(also)(body)) != {}:
                return _settled(checked(way, value, is_partial=True) if way else value, reply)
    value = reply.value if body is None else _whole(reply)
    return _settled(checked(way, value, is_partial=False) if way else value, reply)


def _whole(reply: Reply) -> Any:
    assert reply.json is not None
    try:
        return jsonio.loads_deep(reply.json)
    except ValueError as error:
        if reply.mend():
            return _whole(reply)
        message = f"The route's answer is not valid JSON ({error}). Its beginning is in extensions.body."
        details = {"http_status": reply.status, "body": excerpt(reply.json)}
        raise CallError(Code.BAD_RESPONSE, f"{message} {USE_RAW}", **details) from None


def _settled(value: Any, reply: Reply) -> Any:
    reply.length = len(value) if type(value) is list else None
    if type(value) is CallError:
        raise CallError(value.code, value.message, http_status=reply.status, **value.details)
    return value


def _with_value(needs: Needs, keys: tuple[str, ...]) -> Needs:
    wider = copy(needs)
    if keys:
        wider.keys = {**needs.keys, keys[0]: _with_value(needs.keys.get(keys[0]) or Needs(), keys[1:])}
    else:
        wider.all_as(JSON)
    return wider


def _as_needed(needs: Needs, way: Way | None) -> Any:
    """Data that lacks a key inside JSON, or one that proves its shape, is refused and then decoded whole."""
    lists, expected = way or (0, None)
    if needs.whole or (expected and expected.is_whole):
        return _DOUBLES if needs.whole is GraphQLFloat else Any
    inside = expected.inside if expected else {}
    keys = {key: _as_needed(inner, inside.get(key)) for key, inner in needs.keys.items()}
    demanded = {key for key, inner in needs.keys.items() if inner.unchecked}
    if expected:
        keys = dict.fromkeys(expected.demanded, Any) | dict.fromkeys(expected.lookalikes, NEVER) | keys
        demanded |= expected.demanded
    keys = {key: inner if key in demanded else NotRequired[inner] for key, inner in keys.items()}
    holder: Any = TypedDict("Needed", keys) | None  # type: ignore[operator]
    for _ in range(lists):
        holder = list[holder] | None
    return holder if expected else holder | list[holder]
