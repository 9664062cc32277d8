"""Decodes a reply, and only the keys that its step needs. Whatever msgspec refuses is decoded whole."""

import asyncio
from collections.abc import Callable
from copy import copy
from functools import cached_property, lru_cache, reduce
from operator import or_
from types import NoneType
from typing import Any, NotRequired, TypedDict

import msgspec
from graphql import GraphQLFloat, GraphQLNamedType, GraphQLObjectType
from msgspec.structs import astuple

from gqlmcp import jsonio
from gqlmcp.engine.paging.reading import items_of
from gqlmcp.engine.plan.steps import Fetch, FieldStep, Form, LeafForm, ListForm, Needs, ObjectForm
from gqlmcp.engine.run.bad_values import excerpt, mismatch
from gqlmcp.errors import USE_RAW, CallError, Code
from gqlmcp.schema.bindings import Key, Whole, binding_of
from gqlmcp.schema.scalars import JSON
from gqlmcp.upstream.messages import Reply

WORTHWHILE_BYTES = 4096
"""What a step must have been given, in one body or in many, before a decoder repays its making."""
HUGE_BYTES = 4 * 1024 * 1024
_PART_BYTES = 256 * 1024
_MAX_NEEDS = 200
"""Making a decoder for more keys than this would hold up the event loop."""
_DOUBLES = float | int | None | list[float | int | None]
_REFUSED = (msgspec.MsgspecError, ValueError, TypeError, RecursionError, ArithmeticError)


class _NotPlainError(Exception):
    """The selection has an alias, a union, a link, a directive or a recursive field."""


class _Decoders:
    def __init__(self, answer: FieldStep) -> None:
        self.given = 0
        self._answer = answer
        self.needed = lru_cache(maxsize=2)(self._needed)

    @cached_property
    def selected(self) -> Callable[[bytes], Any] | None:
        """Decodes and checks a plain selection as structs, which encode as its part of the response."""
        try:
            annotation = _as_selected(self._answer, self._answer.form)
        except _NotPlainError:
            return None
        return msgspec.json.Decoder(annotation, float_hook=jsonio.number).decode

    def _needed(self, also: tuple[str, ...]) -> Callable[[bytes], Any]:
        """Decodes the needed keys as dictionaries."""
        needs = _with_value(self._answer.needs, also) if also else self._answer.needs
        annotation = _as_needed(needs) if self.is_small else Any
        return msgspec.json.Decoder(annotation, float_hook=jsonio.number).decode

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
        decoders = fetch.decoder = fetch.decoder or _Decoders(answer)
        if decoders.given + len(body) < WORTHWHILE_BYTES or not decoders.is_small or not decoders.selected:
            return None
        value = decoders.selected(body)
        reply.length = len(value) if type(value) is list else None
        # An object with none of the selected keys may be of another shape altogether.
        blank = isinstance(value, msgspec.Struct) and {NoneType}.issuperset(map(type, astuple(value)))
        return None if blank else jsonio.dumps(value)
    except _REFUSED:
        return None


async def transcoded_in_parts(fetch: Fetch, reply: Reply) -> bytes | None:
    """For a huge reply. A list goes a part at a time, so that others run and few rows are objects at once."""
    body, answer = reply.json, fetch.answer
    decoders = fetch.decoder = fetch.decoder or _Decoders(answer)
    if reply.is_mended or not (body and body.startswith(b"[") and isinstance(answer.form, ListForm)):
        return transcoded(fetch, reply)
    if not decoders.is_small or not (decode := decoders.selected):
        return None
    try:
        rows, parts = items_of(body), list[bytes | memoryview]()
        step = max(1, len(rows) * _PART_BYTES // len(body))
        for start in range(0, len(rows), step):
            await asyncio.sleep(0)
            part = jsonio.dumps(decode(b"[%b]" % b",".join(rows[start : start + step])))
            parts += (b"," if parts else b"[", memoryview(part)[1:-1])
    except _REFUSED:
        return None
    reply.length = len(rows)
    return b"".join([*parts, b"]"]) if parts else b"[]"


def decoded(fetch: Fetch, reply: Reply, also: tuple[str, ...] = ()) -> Any:
    """The reply's value. An object of another shape is an error, since selecting on it gives only nulls.

    `also` leads to a value that is wanted beside those of the plan.
    """
    if (body := reply.json) is None:
        return reply.value
    decoders = fetch.decoder = fetch.decoder or _Decoders(fetch.answer)
    decoders.given += len(body)
    try:
        value = decoders.needed(also)(body) if decoders.given >= WORTHWHILE_BYTES else {}
    except _REFUSED:
        value = {}
    try:
        value = jsonio.loads_deep(body) if value == {} else value
    except ValueError as error:
        if reply.mend():
            return decoded(fetch, reply)
        message = f"The route's answer is not valid JSON ({error}). Its beginning is in extensions.body."
        raise CallError(
            Code.BAD_RESPONSE, f"{message} {USE_RAW}", http_status=reply.status, body=excerpt(body)
        ) from None
    type_, reply.length = fetch.answer.type, len(value) if type(value) is list else None
    if type(value) is dict and value and (known := _wire_keys(type_)) and known.isdisjoint(value):
        raise mismatch(type_.name, value, http_status=reply.status)
    return value


@lru_cache(maxsize=1024)
def _wire_keys(type_: GraphQLNamedType) -> frozenset[str]:
    """Empty for what is no object, or may hold any key."""
    bindings = (
        [binding_of(field) for field in type_.fields.values()] if isinstance(type_, GraphQLObjectType) else []
    )
    return frozenset(() if Whole() in bindings else (b.key for b in bindings if isinstance(b, Key)))


def _as_selected(step: FieldStep, form: Form | None) -> Any:
    if step.shaping or step.repeats or step.calc or step.aggregate or step.flatten or step.unchecked:
        raise _NotPlainError
    annotation: Any
    if isinstance(form, ListForm):
        annotation = list[_as_selected(step, form.item)]  # type: ignore[misc]
    elif type(form) is ObjectForm and [inner.key for inner in form.fields] == [*form.blank]:
        entries = [_struct_field(number, inner) for number, inner in enumerate(form.fields)]
        annotation = msgspec.defstruct(form.name, entries, kw_only=True, gc=False)
    elif not isinstance(form, LeafForm):
        raise _NotPlainError
    elif dict not in form.kinds:
        return reduce(or_, form.kinds)
    else:
        # A custom scalar. Only `Any` keeps every digit of a fraction, and it cannot rule out null.
        return Any if NoneType in form.kinds else str | int | bool | list[Any] | dict[str, Any]
    return annotation | None if NoneType in form.kinds else annotation


def _struct_field(number: int, step: FieldStep) -> Any:
    assert step.form is not None
    nullable = NoneType in step.form.kinds
    spec = msgspec.field(name=step.name, default=None) if nullable else msgspec.field(name=step.name)
    return f"field{number}", _as_selected(step, step.form), spec


def _with_value(needs: Needs, keys: tuple[str, ...]) -> Needs:
    wider = copy(needs)
    if keys:
        wider.keys = {**needs.keys, keys[0]: _with_value(needs.keys.get(keys[0]) or Needs(), keys[1:])}
    else:
        wider.all_as(JSON)
    return wider


def _as_needed(needs: Needs) -> Any:
    """A key inside JSON is required, so that data which lacks it is decoded whole and can be described."""
    if needs.whole:
        return _DOUBLES if needs.whole is GraphQLFloat else Any
    keys = {
        key: _as_needed(inner) if inner.unchecked else NotRequired[_as_needed(inner)]
        for key, inner in needs.keys.items()
    }
    holder: Any = TypedDict("Needed", keys) | None  # type: ignore[operator]
    return holder | list[holder]
