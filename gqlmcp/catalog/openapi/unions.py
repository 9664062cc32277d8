"""Alternatives: reduced to one shape where they agree, and told apart where they are objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

from gqlmcp.catalog.names import mend
from gqlmcp.catalog.openapi.keywords import distinct
from gqlmcp.catalog.openapi.typenames import is_inline
from gqlmcp.catalog.shapes import (
    Anything,
    Choice,
    ListOf,
    MapOf,
    Object,
    OneOf,
    Ref,
    Scalar,
    Shape,
    allows_null,
    alternatives,
)

MAX_JOINED_NAME = 48


def or_null(shape: Shape, nullable: bool = True) -> Shape:
    return replace(shape, nullable=True) if nullable and not shape.nullable else shape


def unite(shapes: Sequence[Shape], name: str) -> Shape:
    """The simplest shape that holds a value of any of these."""
    nullable = any(shape.nullable for shape in shapes)
    if len(shapes) == 1:
        return shapes[0]
    flat = [part for shape in shapes for part in alternatives(shape)]
    members = list({_identity(member): member for member in flat}.values())
    anything = next((member for member in members if isinstance(member, Anything)), None)
    shape = anything or (members[0] if len(members) == 1 else _common(members, name))
    if shape is None:
        shape = OneOf(members=tuple(members), name=_union_name(members, name))
    return or_null(shape, nullable)


def _identity(shape: Shape) -> object:
    if isinstance(shape, Ref):
        return shape.key
    return (shape.kind, shape.format) if isinstance(shape, Scalar) else id(shape)


def _common(members: list[Shape], name: str) -> Shape | None:
    choices = [member for member in members if isinstance(member, Choice)]
    scalars = [member for member in members if isinstance(member, Scalar)]
    if len(choices) == len(members):
        return Choice(values=distinct([value for choice in choices for value in choice.values]), name=name)
    if len(choices) + len(scalars) == len(members):
        return _common_scalar(scalars, choices)
    if len(items := [member.item for member in members if isinstance(member, ListOf)]) == len(members):
        return ListOf(item=unite(items, name))
    if len(values := [member.value for member in members if isinstance(member, MapOf)]) == len(members):
        return MapOf(value=unite(values, name))
    return None


def _common_scalar(scalars: list[Scalar], choices: list[Choice]) -> Scalar | None:
    kinds = [scalar.kind for scalar in scalars]
    if kinds == ["number", "string"] and not choices and scalars[1].format in (None, "decimal"):
        # How Pydantic writes a Decimal that it reads.
        return replace(scalars[0], format="decimal")
    python_type = {"string": str, "integer": int, "number": float, "boolean": bool}[kinds[0]]
    if len(set(kinds)) == 1 and all(type(v) is python_type for choice in choices for v in choice.values):
        return Scalar(kind=kinds[0])
    return None


def _union_name(members: list[Shape], place: str) -> str:
    """`CatOrDog` is one type wherever it appears, so it beats the name of a place."""
    keys = [member.key for member in members if isinstance(member, Ref)]
    joined = "Or".join(keys)
    by_members = is_inline(place) and not is_inline(joined) and len(keys) == len(members)
    return mend(joined) if by_members and len(joined) <= MAX_JOINED_NAME else place


@dataclass(frozen=True, slots=True)
class _Signs:
    """What gives away that a value is of one member."""

    key: str
    known: frozenset[str]
    required: frozenset[str]
    fixed: Mapping[str, frozenset[Any]]
    open: bool

    def misfit(self, value: Mapping[str, Any]) -> tuple[int, int] | None:
        """How many keys are missing and how many are strange; None when a fixed value rules it out."""
        for key, allowed in self.fixed.items():
            found = value.get(key)
            if found is not None and (isinstance(found, dict | list) or found not in allowed):
                return None
        return len(self.required - value.keys()), 0 if self.open else len(value.keys() - self.known)


class Classifier:
    """Tells which member of a union of objects a value is."""

    def __init__(self, union: OneOf, objects: Mapping[str, Object]) -> None:
        self._union = union
        self._members = [self._signs(objects[item.key]) for item in union.members if isinstance(item, Ref)]
        self.tag, self._by_tag = self._find_tag()

    def is_certain(self, sparse: bool = False) -> bool:
        """Whether every value that fits the document fits one member best."""
        if len(self._members) < len(self._union.members):
            return False
        if self.tag and not sparse:
            return True
        return all(_differ(*pair, sparse) for pair in combinations(self._members, 2))

    def pick(self, value: Mapping[str, Any]) -> str | None:
        """The key of the value's object."""
        if self.tag and isinstance(tag := value.get(self.tag), str | int):
            return self._by_tag.get(tag, self._union.fallback)
        if self.tag and self._union.fallback:
            return self._union.fallback
        misfits = [(misfit, member.key) for member in self._members if (misfit := member.misfit(value))]
        misfits.sort()
        tied = len(misfits) > 1 and misfits[0][0] == misfits[1][0]
        return misfits[0][1] if misfits and not tied else None

    def _signs(self, member: Object) -> _Signs:
        properties = member.readable
        fixed = {p.key: frozenset(p.shape.values) for p in properties if isinstance(p.shape, Choice)}
        nullable = {p.key for p in properties if allows_null(p.shape)}
        fixed = {key: values for key, values in fixed.items() if key not in nullable}
        known = {item.key for item in properties}
        # `exclude_none` drops a required key that is null.
        required = {item.key for item in properties if item.required} - nullable
        if tag := self._union.discriminator:
            known.add(tag)
            mapped = frozenset(value for value, key in self._union.tags if key == member.key)
            if mapped and (tag not in fixed or not mapped.isdisjoint(fixed[tag])):
                fixed[tag] = mapped
        return _Signs(member.key, frozenset(known), frozenset(required), fixed, member.open)

    def _find_tag(self) -> tuple[str | None, dict[Any, str]]:
        """A key whose value names the member, whether or not the document calls it a discriminator."""
        named = [member for member in self._members if member.key != self._union.fallback]
        candidates = named[0].fixed if named else ()
        for tag in sorted(candidates, key=lambda key: key != self._union.discriminator):
            if all(tag in member.fixed for member in named):
                pairs = [
                    (value, member.key) for member in self._members for value in member.fixed.get(tag, ())
                ]
                if len(by_tag := dict(pairs)) == len(pairs) and all(type(v) is not float for v in by_tag):
                    return tag, by_tag
        return None, {}


def _differ(one: _Signs, other: _Signs, sparse: bool) -> bool:
    for key in one.fixed.keys() & other.fixed.keys():
        present = not sparse or key in one.required or key in other.required
        if present and one.fixed[key].isdisjoint(other.fixed[key]):
            return True
    return any(
        not second.open and first.required - second.known for first, second in ((one, other), (other, one))
    )
