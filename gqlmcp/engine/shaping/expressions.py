"""The terms of an expression: each is evaluated for a level of rows at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

from gqlmcp.engine.plan.steps import FieldPath, Term
from gqlmcp.engine.refusal import invalid
from gqlmcp.engine.shaping import operators
from gqlmcp.engine.shaping.comparison import number_in
from gqlmcp.engine.shaping.conditions import Condition
from gqlmcp.engine.shaping.field_path import Many, RowSource, failure_in, read_path
from gqlmcp.errors import CallError
from gqlmcp.schema.scalars import DECIMAL

_UNITS_PER_VALUE, _CHARACTERS_PER_UNIT = 4, 8
ON_ITEMS = 'Test its items with `in` or @where(field: "..."), use len() or sum(), or @flatten it.'


@dataclass(slots=True, eq=False)
class Constant(Term):
    value: Any


@dataclass(slots=True, eq=False)
class Applied(Term):
    function: Callable[..., Any]
    operands: list[Term]


@dataclass(slots=True, eq=False)
class Joined(Applied):
    """`+` on text or on lists."""


@dataclass(slots=True, eq=False)
class Tested(Term):
    condition: Condition


@dataclass(slots=True, eq=False)
class Either(Term):
    """`and` or `or`. The second operand, which may call a link, is read only where it matters."""

    operands: list[Term]
    settled_by: bool


@dataclass(slots=True, eq=False)
class Chosen(Term):
    """`a if test else b`, with the test first. Each value is read only for the rows that take it."""

    operands: list[Term]


def paths_in(term: Term) -> Iterator[FieldPath]:
    if isinstance(term, FieldPath):
        yield term
    elif isinstance(term, Tested):
        yield from paths_in(term.condition.term)
    elif isinstance(term, Applied | Either | Chosen):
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
            raise invalid(f"`{term.condition.term.text}` is a list of values. {ON_ITEMS}")
        return [
            one if type(one) is CallError else bool(one) for one in await term.condition.holds(source, values)
        ]
    if isinstance(term, Either):
        first = await evaluate(source, term.operands[0], rows)
        known = truths(term.operands[0], first)
        return await _replaced(source, term.operands[1], rows, first, known, not term.settled_by)
    if isinstance(term, Chosen):
        test, yes, no = term.operands
        known = truths(test, await _single(source, test, rows))
        values = await _replaced(source, yes, rows, known, known, True)
        return await _replaced(source, no, rows, values, known, False)
    assert isinstance(term, Applied)
    return await _applied(source, term, [await _single(source, operand, rows) for operand in term.operands])


async def _replaced(
    source: RowSource, term: Term, rows: list[Any], values: list[Any], tests: list[Any], truth: bool
) -> list[Any]:
    """The values, with the term's in their place for each row whose test has that truth."""
    taken = [type(test) is not CallError and bool(test) is truth for test in tests]
    others = iter(await evaluate(source, term, list(compress(rows, taken))))
    return [next(others) if takes else value for value, takes in zip(values, taken, strict=True)]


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


async def _pay_by_size(source: RowSource, values: list[Any]) -> None:
    """Values that are joined from each other grow fast, though their parts are shared until written."""
    while values:
        characters = sum(len(one) for one in values if type(one) is str)
        # Going through a dict gives its keys.
        holders = [one for one in values if isinstance(one, list | dict)]
        await source.meter.work(sum(map(len, holders)) + characters // _CHARACTERS_PER_UNIT)
        values = list(chain(*holders, *(one.values() for one in holders if isinstance(one, dict))))


async def _applied(source: RowSource, term: Applied, columns: list[list[Any]]) -> list[Any]:
    function, kinds = term.function, {kind for column in columns for kind in map(type, column)}
    items = sum(len(one) for column in columns for one in column if type(one) is list) if list in kinds else 0
    if isinstance(term, Joined):
        await _pay_by_size(source, list(chain.from_iterable(columns)))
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
