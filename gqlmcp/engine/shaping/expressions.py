"""The terms of an expression: checked against the types when built, and evaluated a level at a time."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from graphql import (
    GraphQLBoolean,
    GraphQLInt,
    GraphQLString,
    get_nullable_type,
    is_composite_type,
    is_list_type,
)

from gqlmcp.engine.plan.steps import FieldPath, FieldStep, Term
from gqlmcp.engine.refusal import invalid, listed, shown
from gqlmcp.engine.shaping import operators
from gqlmcp.engine.shaping.comparison import Family, family_of, may_spell_numbers, number_in, rank
from gqlmcp.engine.shaping.conditions import ORDERINGS, Condition
from gqlmcp.engine.shaping.field_path import Many, RowSource, failure_in, read_path
from gqlmcp.errors import CallError
from gqlmcp.schema.members import fields_of
from gqlmcp.schema.scalars import DATE_TIME, DECIMAL, JSON

COMPARISONS = {"==": "eq", "!=": "ne", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte"}
_MIRRORED = {"gt": "lt", "gte": "lte", "lt": "gt", "lte": "gte"}
_COMPARE: dict[str, Callable[[Any, Any], Any]] = {"eq": operator.eq, "ne": operator.ne, **ORDERINGS}
_TYPES = {
    Family.BOOLEAN: GraphQLBoolean,
    Family.NUMBER: DECIMAL,
    Family.MOMENT: DATE_TIME,
    Family.TEXT: GraphQLString,
}
_UNITS_PER_VALUE = 4
_MOMENT = "2026-03-01T09"
_ON_ITEMS = 'Test its items with `in` or @where(field: "..."), count them with len(), or @flatten it.'


@dataclass(slots=True, eq=False)
class Constant(Term):
    value: Any


@dataclass(slots=True, eq=False)
class Applied(Term):
    function: Callable[..., Any]
    operands: list[Term]


@dataclass(slots=True, eq=False)
class Tested(Term):
    condition: Condition


@dataclass(slots=True, eq=False)
class Either(Term):
    """`and` or `or`. The second operand, which may call a link, is read only where it matters."""

    operands: list[Term]
    settled_by: bool


def paths_in(term: Term) -> Iterator[FieldPath]:
    if isinstance(term, FieldPath):
        yield term
    elif isinstance(term, Tested):
        yield from paths_in(term.condition.term)
    elif isinstance(term, Applied | Either):
        for operand in term.operands:
            yield from paths_in(operand)


async def evaluate(source: RowSource, term: Term, rows: list[Any]) -> list[Any]:
    """The term's value for each row, or the CallError of a link that it needed."""
    if isinstance(term, FieldPath):
        source.evidence.read(term, values := await read_path(source, term.steps, rows))
        return [one[0] if type(one) is Many else one for one in values] if term.one_row else values
    if isinstance(term, Constant):
        return [term.value] * len(rows)
    if isinstance(term, Tested):
        values = await _single(source, term.condition.term, rows)
        if not term.condition.searches and list in set(map(type, values)):
            raise invalid(f"`{term.condition.term.text}` is a list of values. {_ON_ITEMS}")
        return [
            one if type(one) is CallError else bool(one) for one in await term.condition.holds(source, values)
        ]
    if isinstance(term, Either):
        first = await evaluate(source, term.operands[0], rows)
        known = truths(term.operands[0], first)
        open_ = [type(value) is not CallError and bool(value) is not term.settled_by for value in known]
        second = iter(
            await evaluate(source, term.operands[1], [r for r, o in zip(rows, open_, strict=True) if o])
        )
        return [next(second) if is_open else value for value, is_open in zip(first, open_, strict=True)]
    assert isinstance(term, Applied)
    return await _applied(source, term, [await _single(source, operand, rows) for operand in term.operands])


def truths(term: Term, values: list[Any]) -> list[Any]:
    """Values that are true or false as the term's are. A decimal that was sent as `"0.00"` is false."""
    return list(map(_as_number, values)) if term.leaf is DECIMAL else values


def _as_number(value: Any) -> Any:
    return number if type(value) is str and (number := number_in(value)) is not None else value


async def _single(source: RowSource, term: Term, rows: list[Any]) -> list[Any]:
    """In an expression, the values along a path through a list are one list."""
    values = await evaluate(source, term, rows)
    return (
        [list(one) if type(one) is Many else one for one in values]
        if Many in set(map(type, values))
        else values
    )


async def _applied(source: RowSource, term: Applied, columns: list[list[Any]]) -> list[Any]:
    function, kinds = term.function, {kind for column in columns for kind in map(type, column)}
    items = sum(len(one) for column in columns for one in column if type(one) is list) if list in kinds else 0
    await source.meter.work(_UNITS_PER_VALUE * len(columns[0]) + items)
    try:
        if CallError not in kinds:
            return list(map(function, *columns))
        given = map(failure_in, zip(*columns, strict=True))
        return [values if type(values) is CallError else function(*values) for values in given]
    except operators.UnfitError as error:
        raise invalid(f"`{term.text}` cannot be worked out: {error}.") from None
    except ArithmeticError:
        raise invalid(f"`{term.text}` gives a number that is too large.") from None


class Terms:
    """Builds the terms of one expression. Each method raises CallError for operands of the wrong type."""

    def __init__(self, owner: FieldStep) -> None:
        self._owner = owner

    def constant(self, text: str, value: Any) -> Term:
        is_list = isinstance(value, list)
        leaf = JSON if value is None or is_list else _TYPES[rank(value, None)[0]]
        return Constant(text, self._owner, leaf, is_list, value)

    def arithmetic(self, text: str, sign: str, left: Term, right: Term) -> Term:
        moments = [family_of(one.leaf) is Family.MOMENT for one in (left, right)]
        for operand in (left, right):
            _require(operand, Family.MOMENT if sign == "-" and any(moments) else Family.NUMBER)
        return Applied(text, self._owner, DECIMAL, False, partial(operators.arithmetic, sign), [left, right])

    def comparison(self, text: str, name: str, left: Term, right: Term) -> Term:
        if isinstance(left, Constant):
            name, left, right = _MIRRORED.get(name, name), right, left
        if isinstance(right, Constant) and right.value is None and name in ("eq", "ne"):
            return self._test(text, partial(_COMPARE[name], None), left)
        if isinstance(right, Constant) and not isinstance(right.value, list):
            _require_possible(left, name, right.value)
            condition = Condition(_one(left), {name: right.value})
            return Tested(text, self._owner, GraphQLBoolean, False, condition)
        families = {family_of(one.leaf) for one in (left, right) if not may_spell_numbers(one.leaf)} - {None}
        if len(families) > 1:
            raise invalid(
                f"`{left.text}` is {left.leaf} and `{right.text}` is {right.leaf}. Compare like with like."
            )
        if name in ORDERINGS or not isinstance(right, Constant):
            left, right = _one(left), _one(right)
        by_value = name in ORDERINGS or Family.NUMBER in families
        return self._test(text, partial(operators.compared, _COMPARE[name], by_value), left, right)

    def membership(self, text: str, item: Term, holder: Term) -> Term:
        if isinstance(item, Constant):
            _require_possible(holder, "contains", item.value)
        if isinstance(holder, Constant) and isinstance(holder.value, list):
            for value in holder.value:
                _require_possible(item, "eq", value)
            return Tested(
                text, self._owner, GraphQLBoolean, False, Condition(_one(item), {"in": holder.value})
            )
        if isinstance(item, Constant) and holder.leaf is not JSON:
            return Tested(
                text, self._owner, GraphQLBoolean, False, Condition(holder, {"contains": item.value})
            )
        return self._test(text, operators.is_inside, _one(item), holder)

    def negation(self, text: str, operand: Term) -> Term:
        return self._test(text, lambda value: not truths(operand, [value])[0], operand)

    def either(self, text: str, left: Term, right: Term, settled_by: bool) -> Term:
        for operand in (left, right):
            if is_composite_type(operand.leaf):
                raise invalid(
                    f"`{operand.text}` is {operand.leaf}. Write `{operand.text} != null`, or name a field."
                )
        leaf = left.leaf if family_of(left.leaf) is family_of(right.leaf) is not Family.TEXT else JSON
        return Either(
            text, self._owner, leaf, left.may_be_list or right.may_be_list, [left, right], settled_by
        )

    def call(self, text: str, name: str, operands: list[Term]) -> Term:
        if not 1 <= len(operands) <= (2 if name == "round" else 1):
            raise invalid(f"{name}() takes one value{', and a number of digits' if name == 'round' else ''}.")
        (operand, *_), leaf = operands, GraphQLString
        if name == "len":
            leaf = GraphQLInt
            _require_length(operand)
        elif name in ("abs", "round"):
            leaf = DECIMAL
            _require(operand, Family.NUMBER)
        elif name != "lower":
            _require(operand, Family.MOMENT, Family.NUMBER)
        elif family_of(operand.leaf) not in (None, Family.TEXT) or is_composite_type(operand.leaf):
            raise invalid(f"`{operand.text}` is {operand.leaf}, and lower() takes text.")
        is_list = name == "lower" and operand.may_be_list
        return Applied(
            text, self._owner, JSON if is_list else leaf, is_list, operators.FUNCTIONS[name], operands
        )

    def _test(self, text: str, function: Callable[..., Any], *operands: Term) -> Term:
        return Applied(text, self._owner, GraphQLBoolean, False, function, list(operands))


def _one(term: Term) -> Term:
    """Conditions on a list would each be met by another item, which is never what was meant."""
    if term.may_be_list and term.leaf is not JSON:
        raise invalid(f"`{term.text}` is a list of values. {_ON_ITEMS}")
    return term


def _require_possible(term: Term, comparison: str, value: Any) -> None:
    """Refuses a constant that the function on the other side never gives, as in `month(paid_at) == 3`."""
    function = term.function if isinstance(term, Applied) and value is not None else None
    is_equality = comparison in ("eq", "ne")
    has_capitals = isinstance(value, str) and value != value.lower()
    if function is operators.FUNCTIONS["lower"] and comparison not in ORDERINGS and has_capitals:
        raise invalid(f"`{term.text}` has no capital letters. Write {shown(value.lower())}.")
    for name, length in operators.PERIODS.items():
        if function is operators.FUNCTIONS[name] and comparison != "contains":
            example = _MOMENT[:length]
            fits = re.sub(r"\d", "0", str(value)) == re.sub(r"\d", "0", example)
            if not fits and (is_equality or not isinstance(value, str)):
                raise invalid(f'{name}() gives UTC text such as "{example}". Compare it with such a text.')


def _require(term: Term, *families: Family) -> None:
    family = family_of(_one(term).leaf)
    is_open = may_spell_numbers(term.leaf) and not (isinstance(term, Constant) and family is Family.TEXT)
    is_count = family is Family.BOOLEAN and Family.NUMBER is families[0]
    if is_composite_type(term.leaf) or not (family in (None, *families) or is_open or is_count):
        wanted = "a number" if families[0] is Family.NUMBER else "a timestamp"
        note = " Timestamps can only be subtracted from each other." if family is Family.MOMENT else ""
        raise invalid(f"`{term.text}` is {term.leaf}, where {wanted} is needed.{note}")


def _require_length(term: Term) -> None:
    if not term.may_be_list and (
        is_composite_type(term.leaf) or family_of(term.leaf) not in (None, Family.TEXT)
    ):
        fields = fields_of(term.leaf).items()
        lists = [
            f"len({term.text}.{name})" for name, one in fields if is_list_type(get_nullable_type(one.type))
        ]
        raise invalid(
            f"`{term.text}` is {term.leaf}, and len() takes a list or text. {listed(lists)}".strip()
        )
