"""A plain selection, whose part of the response is its answer without some keys.

Where the answer holds any surprise, this raises, and `projection` then says what is wrong.
"""

from collections import deque
from collections.abc import Iterable
from functools import reduce
from itertools import chain, repeat
from operator import attrgetter, or_
from types import NoneType
from typing import Annotated, Any, TypeGuard

import msgspec

from gqlmcp import jsonio
from gqlmcp.catalog.documented_keys import DocumentedKeys
from gqlmcp.engine.plan.steps import FieldStep, Form, LeafForm, ListForm, ObjectForm
from gqlmcp.engine.run.expected import Expected, UnprovedError, Way
from gqlmcp.schema.bindings import BINDING

NEVER: Any = Annotated[str, msgspec.Meta(min_length=1, max_length=0)]
"""For a key whose mere presence must send the body the slow way."""
Hops = tuple[str | None, ...]
"""Attributes, with None for the items of a list."""


class NotPlainError(Exception):
    """The selection has an alias, a union, a link, a directive or a recursive field."""


def pruned(step: FieldStep, form: Form | None, value: Any) -> Any:
    """For a few bytes, which would not repay the making of a `PlainSelection`."""
    _require_plain(step)
    if form is None or type(value) not in form.kinds:
        raise UnprovedError
    if isinstance(form, LeafForm):
        return value
    if isinstance(form, ListForm):
        return value and [pruned(step, form.item, item) for item in value]
    keys = step.type.extensions.get(BINDING)
    if not (_shows_keys(form) and isinstance(keys, DocumentedKeys)):
        raise NotPlainError
    if value is None:
        return None
    if not value.keys() >= form.blank.keys() or keys.is_other_shape(value):
        raise UnprovedError
    return {inner.name: pruned(inner, inner.form, value[inner.name]) for inner in form.fields}


class PlainSelection:
    """Decodes and checks an answer as structs, which encode as the response."""

    def __init__(self, answer: FieldStep, way: Way | None) -> None:
        self._blanks: list[bytes] = []
        """An object of nulls, for each place where that may have been of another shape altogether."""
        self._proofs: list[tuple[Hops, str]] = []
        """The fields that are decoded only to prove a shape, each with the way to its objects."""
        annotation = self._annotation(answer, answer.form, way[1] if way else None, ())
        self._decode = msgspec.json.Decoder(annotation, float_hook=jsonio.number).decode

    def json(self, body: bytes) -> tuple[bytes, int | None]:
        """Also the length of a list. Raises UnprovedError or msgspec's errors where a closer look is due."""
        value = self._decode(body)
        for hops, name in self._proofs:
            # What is unset is not encoded.
            deque(map(setattr, _reached(value, hops), repeat(name), repeat(msgspec.UNSET)), 0)
        json = jsonio.dumps(value)
        if self._blanks and any(blank in json for blank in self._blanks):
            raise UnprovedError
        return json, len(value) if type(value) is list else None

    def _annotation(self, step: FieldStep, form: Form | None, expected: Expected | None, hops: Hops) -> Any:
        _require_plain(step)
        annotation: Any
        if isinstance(form, ListForm):
            annotation = list[self._annotation(step, form.item, expected, (*hops, None))]  # type: ignore[misc]
        elif _shows_keys(form):
            annotation = self._struct(form, expected, hops)
        elif not isinstance(form, LeafForm):
            raise NotPlainError
        elif dict not in form.kinds:
            return reduce(or_, form.kinds)
        else:
            # A custom scalar. Only `Any` keeps every digit of a fraction, and it cannot rule out null.
            return Any if NoneType in form.kinds else str | int | bool | list[Any] | dict[str, Any]
        return annotation | None if NoneType in form.kinds else annotation

    def _struct(self, form: ObjectForm, expected: Expected | None, hops: Hops) -> Any:
        entries: list[tuple[str, Any, Any]] = []
        demanded = expected.demanded if expected else frozenset()
        for step in form.fields:
            assert step.form is not None
            way = expected.inside.get(step.name) if expected else None
            default = None if NoneType in step.form.kinds and step.name not in demanded else msgspec.NODEFAULT
            inner = self._annotation(
                step, step.form, way[1] if way else None, (*hops, f"field{len(entries)}")
            )
            entries.append((step.name, inner, default))
        if expected:
            if len(expected.members) > 1:
                raise NotPlainError
            proofs = sorted(demanded - form.blank.keys())
            self._proofs += ((hops, f"field{len(entries) + number}") for number in range(len(proofs)))
            self._blanks += [] if demanded else [jsonio.dumps(form.blank)]
            entries += ((key, msgspec.Raw, msgspec.NODEFAULT) for key in proofs)
            entries += ((key, NEVER | msgspec.UnsetType, msgspec.UNSET) for key in expected.lookalikes)
        fields = [
            (f"field{number}", annotation, msgspec.field(name=key, default=default))
            for number, (key, annotation, default) in enumerate(entries)
        ]
        return msgspec.defstruct(form.name, fields, kw_only=True, gc=False)


def _require_plain(step: FieldStep) -> None:
    if step.shaping or step.repeats or step.calc or step.aggregate or step.flatten or step.unchecked:
        raise NotPlainError


def _shows_keys(form: Form | None) -> TypeGuard[ObjectForm]:
    """Each field is a key of the object, under its own name."""
    return type(form) is ObjectForm and [inner.key for inner in form.fields] == [*form.blank]


def _reached(value: Any, hops: Hops) -> Iterable[Any]:
    values: Iterable[Any] = filter(None, [value])
    for hop in hops:
        values = filter(None, chain.from_iterable(values) if hop is None else map(attrgetter(hop), values))
    return values
