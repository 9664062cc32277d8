"""A plain selection, decoded and checked as structs that encode as its part of the response."""

from collections import deque
from collections.abc import Iterable
from functools import reduce
from itertools import chain, repeat
from operator import attrgetter, or_
from types import NoneType
from typing import Annotated, Any

import msgspec

from gqlmcp import jsonio
from gqlmcp.engine.plan.steps import FieldStep, Form, LeafForm, ListForm, ObjectForm
from gqlmcp.engine.run.expected import Expected, UnprovedError, Way

NEVER: Any = Annotated[str, msgspec.Meta(min_length=1, max_length=0)]
"""For a key whose mere presence must send the body the slow way."""
Hops = tuple[str | None, ...]
"""Attributes, with None for the items of a list."""


class NotPlainError(Exception):
    """The selection has an alias, a union, a link, a directive or a recursive field."""


class PlainSelection:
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
        if step.shaping or step.repeats or step.calc or step.aggregate or step.flatten or step.unchecked:
            raise NotPlainError
        annotation: Any
        if isinstance(form, ListForm):
            annotation = list[self._annotation(step, form.item, expected, (*hops, None))]  # type: ignore[misc]
        elif type(form) is ObjectForm and [inner.key for inner in form.fields] == [*form.blank]:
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


def _reached(value: Any, hops: Hops) -> Iterable[Any]:
    values: Iterable[Any] = filter(None, [value])
    for hop in hops:
        values = filter(None, chain.from_iterable(values) if hop is None else map(attrgetter(hop), values))
    return values
