"""What one route's data shows about the directives on it: paths that nothing has, and odd comparisons."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from gqlmcp.engine.plan.steps import FieldPath, FieldStep, Term
from gqlmcp.engine.refusal import listed, shown
from gqlmcp.engine.shaping.comparison import (
    Family,
    are_aligned,
    may_spell_numbers,
    orders_two_ways,
    rank,
    spellings_of_uuid,
    spells_amount,
    spells_number,
)
from gqlmcp.errors import CallError
from gqlmcp.schema.scalars import UUID

_KEYS_SHOWN = 40
_AS_TEXT = (
    'was sorted or compared as text, so "900" comes after "2000": its values, such as {}, are not all '
    "plain numbers. Where all are digits, `field * 1` in an expression makes them so."
)
_AS_NUMBERS = (
    "was compared as a number, though {} and {} have another order as text. If you mean numbers, leave out "
    "the quotes. For the start of a text, use startswith() in `expr:`."
)
_is_quantity = re.compile(
    r"[$€£v]?[+-]?\d[\d.,:]* ?[A-Za-zµ%/]{0,7}|(\d[\d.]*[dhms] ?)+|P(?=T?\d)[\dYMWDTHS.]+"
    r"|-?\d{1,7}( days?,?)? \d+:\d\d:[\d.]+|\d\d?[/.-]\d\d?[/.-]\d{4}( .*)?"
).fullmatch


@dataclass(frozen=True, slots=True)
class Remark:
    step: FieldStep
    message: str
    is_error: bool = False
    spoils: bool = False
    """The list that the step is or is in was filtered, sorted or summed by it, and so is no answer."""


class Evidence:
    def __init__(self) -> None:
        self.found: set[FieldStep | Term] = set()
        """The keys inside JSON, and the paths, that some value had."""
        self.with_rows: set[FieldStep] = set()
        """The lists that had rows left after their directives."""
        self._sent: set[FieldStep] = set()
        """The ends of paths whose key some object had, if only as null."""
        self._missed: dict[FieldStep, dict[str, None]] = {}
        self._unheld: dict[FieldPath, None] = {}
        self._comparable: set[Term] = set()
        self._incomparable: dict[Term, tuple[Any, Any]] = {}
        self._misread: dict[Term, str] = {}
        """How its values were ordered, where the caller may have meant the other way."""
        self._unlike: dict[Term, tuple[Any, Any] | None] = {}
        """A value that was sought and one that is there, until one of the same kind is seen."""
        self._warnings: dict[tuple[FieldStep, str], Remark] = {}

    def warn(self, step: FieldStep, message: str, topic: str = "") -> None:
        self._warnings.setdefault((step, topic), Remark(step, message))

    def look(self, step: FieldStep, values: list[Any]) -> None:
        """For a key inside JSON, which is about to be read from these values."""
        if step in self.found:
            return
        objects = [value for value in values if type(value) is dict]
        if any(step.key in value for value in objects):
            self.found.add(step)
        elif any(isinstance(value, dict | str | int | float) for value in values):
            there = self._missed.setdefault(step, {})
            for value in objects[:_KEYS_SHOWN] if len(there) < _KEYS_SHOWN else ():
                there |= dict.fromkeys(islice(value.get(None, value), _KEYS_SHOWN))

    def reach(self, step: FieldStep, objects: list[dict[Any, Any]]) -> None:
        """For the end of a path, which is about to be read from these objects."""
        if step not in self._sent and any(step.key is None or step.key in one for one in objects):
            self._sent.add(step)

    def read(self, path: FieldPath, values: list[Any]) -> None:
        if path in self.found or not values:
            return
        if any(value is not None and value != [None] for value in values):
            self.found.add(path)
        else:
            self._unheld[path] = None

    def compared(self, term: Term, bound: Any, values: list[Any], results: list[Any]) -> None:
        """`results` has None for each value that could not be compared with the bound."""
        refused = results.count(None)
        if refused:
            self._incomparable.setdefault(term, (bound, values[results.index(None)]))
        if refused < len(values) - values.count(None):
            self._comparable.add(term)
        if not isinstance(bound, str) or term in self._misread or not may_spell_numbers(term.leaf):
            return
        if bound.isdigit():
            if other := next((value for value in values if orders_two_ways(value, bound)), None):
                self._misread[term] = _AS_NUMBERS.format(shown(other), shown(bound))
        elif _is_quantity(bound) and not spells_number(bound):
            texts = [value for value in values if type(value) is str]
            if not are_aligned([bound, *texts]):
                self._misread[term] = _AS_TEXT.format(shown(bound))

    def sought(self, term: Term, operands: list[Any], values: list[Any]) -> None:
        """For `eq`, `ne` and `in`, where the type leaves the kind of value open."""
        if self._unlike.get(term, ()) is None:
            return
        kinds = _uuid_kinds if term.leaf is UUID else _kinds
        wanted = set().union(*map(kinds, operands))
        for value in values:
            if value is not None and type(value) is not CallError:
                if not wanted.isdisjoint(kinds(value)):
                    self._unlike[term] = None
                    return
                self._unlike.setdefault(term, (operands[0], value))

    def ordered_as_text(self, term: Term, values: list[str]) -> None:
        """Text order is a surprise where most values are quantities, such as `900Mi` and `2Gi`."""
        texts = [value for value in values if value]
        if len(odd := list(filter(_is_quantity, texts))) * 2 > len(texts) > 1:
            self._misread.setdefault(term, _AS_TEXT.format(shown(odd[0])))

    def remarks(self) -> Iterator[Remark]:
        yield from self._on_keys()
        yield from self._warnings.values()
        for path in self._unheld:
            if path not in self.found and path.steps and not any(step.unchecked for step in path.steps):
                advice = "If the route leaves it out unless asked, ask for it with the route's arguments."
                message = f"No row holds a value at '{path.text}'. {advice}"
                is_blind = path.owner in self.with_rows and path.steps[-1] not in self._sent
                yield _doubt(path, message) if is_blind else Remark(path.owner, message)
        for term, (bound, value) in self._incomparable.items():
            none = term not in self._comparable
            which = f"{'The' if none else 'Some'} values of '{term.text}', such as {shown(value)},"
            result = "Compare them with a value of their own kind." if none else "They do not match."
            yield Remark(term.owner, f"{which} cannot be compared with {shown(bound)}. {result}", none, none)
        for term, how in self._misread.items():
            yield _doubt(term, f"'{term.text}' {how}")
        for term, pair in self._unlike.items():
            if pair:
                values = f"The values of '{term.text}', such as {shown(pair[1])},"
                yield _doubt(term, f"{values} never equal {shown(pair[0])}. Give a value of their own kind.")

    def _on_keys(self) -> Iterator[Remark]:
        for step, keys in self._missed.items():
            if step not in self.found:
                names = listed(f"[{key}]" if "." in key else key for key in keys)
                there = f"The keys there are: {names}." if keys else "The values there have no keys."
                if dotted := next((key for key in keys if key.startswith(f"{step.key}.")), None):
                    there += f" A key with dots goes in brackets: `a[{dotted!r}]`."
                message = f"Nothing in the data has the path '{step.unchecked}'. {there}"
                yield Remark(
                    step.used_by or step, message, bool(step.used_by) or step.picked, bool(step.used_by)
                )


def _doubt(term: Term, message: str) -> Remark:
    """A warning comes too late for rows that a later step acts on."""
    shaping = term.owner.shaping
    only_orders = shaping and not shaping.slice and any(term is one for one, _ in shaping.sorts)
    if only_orders or not term.owner.is_exported:
        return Remark(term.owner, message)
    advice = "So nothing is exported. If need be, read the rows first, and send those you want in a variable."
    return Remark(term.owner, f"{message} {advice}", True, True)


def _uuid_kinds(value: Any) -> set[Family]:
    return {Family.OTHER if spellings_of_uuid(str(value)) else Family.TEXT}


def _kinds(value: Any) -> set[Family]:
    if isinstance(value, str):
        return {Family.TEXT, Family.NUMBER} if spells_amount(value) else {Family.TEXT}
    return {Family.OTHER if isinstance(value, dict | list) else rank(value, None)[0]}
