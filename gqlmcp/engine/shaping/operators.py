"""What the operators and functions of an expression do to single values. Null in gives null out."""

import operator
from collections.abc import Callable
from datetime import timedelta
from decimal import ROUND_HALF_EVEN, Context, Decimal, localcontext
from functools import partial
from typing import Any

from gqlmcp.engine.refusal import invalid, shown
from gqlmcp.engine.shaping.comparison import (
    DAY,
    EPOCH,
    NANOSECONDS,
    Family,
    is_code,
    number_in,
    orders_two_ways,
    rank,
    spells_date,
    spells_number,
)

EXACT = Context(prec=1000, Emax=10**8, Emin=-(10**8))
"""Enough digits for the sum of any two doubles."""
_QUOTIENT = Context(prec=16, Emax=10**8, Emin=-(10**8))
_ON_DECIMALS = {"+": EXACT.add, "-": EXACT.subtract, "*": EXACT.multiply, "/": _QUOTIENT.divide}
_ON_INTEGERS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_LARGEST_INTEGER = 2**1000
_JOIN_OR_ADD = "To join them, write `a + '' + b`. To add them as numbers, write `a * 1 + b`"
PERIODS = {"year": 4, "month": 7, "day": 10, "hour": 13}
"""How much of an ISO 8601 timestamp each function keeps."""


class UnfitError(Exception):
    """A value is not of the kind that its operator takes."""

    def __init__(self, value: Any, wanted: str) -> None:
        super().__init__(f"{shown(value)} is not {wanted}")


def exact(value: Any) -> int | Decimal:
    """A number with the digits that were sent. True counts as 1."""
    if isinstance(value, (int, Decimal)):
        return value
    if isinstance(value, float):
        return Decimal(repr(value))
    if isinstance(value, str) and (number := number_in(value)) is not None:
        return number
    raise UnfitError(value, "a number")


def spelled_as(number: int | Decimal, kinds: Any) -> Any:
    """A result in the form of what it was made from: text from text, and a double from doubles."""
    if isinstance(number, int):
        return int(number)
    if str in kinds:
        return format(number, "f") if abs(number.adjusted()) < 100 else str(number)
    return number if Decimal in kinds or number.adjusted() > 300 else float(number)


def arithmetic(sign: str, left: Any, right: Any) -> Any:
    """Dividing by zero gives null, and timestamps subtract to seconds."""
    if left is None or right is None:
        return None
    if type(left) is type(right) is int and max(abs(left), abs(right)) < _LARGEST_INTEGER:
        return None if sign == "/" and not right else _ON_INTEGERS[sign](left, right)
    if sign == "-" and type(left) is type(right) is str and not spells_number(left):
        seconds, rest = divmod(passed := _moment(left) - _moment(right), NANOSECONDS)
        return passed / NANOSECONDS if rest else seconds
    one, other = exact(left), exact(right)
    if sign == "/" and not other:
        return None
    if isinstance(left, bool | int) and isinstance(right, bool | int) and bool in (type(left), type(right)):
        return _ON_INTEGERS[sign](int(left), int(right))
    return spelled_as(_ON_DECIMALS[sign](one, other), (type(left), type(right)))


def added_unless_text(left: Any, right: Any) -> Any:
    """`+` where no type says that the values are numbers. Text must be a decimal or a duration."""
    texts = [value for value in (left, right) if type(value) is str]
    if texts and not (all(map(spells_number, texts)) and any("." in text or "P" in text for text in texts)):
        raise UnfitError(texts[0], f"a number but text. {_JOIN_OR_ADD}")
    return arithmetic("+", left, right)


def joined_texts(*values: Any) -> str | None:
    """A whole number counts as its digits."""
    for value in values:
        if value is not None and type(value) not in (str, int):
            raise UnfitError(value, "text or a whole number")
    return None if None in values else "".join(map(str, values))


def joined_lists(left: Any, right: Any) -> list[Any]:
    return [*_as_list(left), *_as_list(right)]


def _as_list(value: Any, advice: str = "") -> list[Any]:
    """What is missing has no items."""
    if value is not None and not isinstance(value, list):
        raise UnfitError(value, f"a list{advice}")
    return value or []


def mean(total: int | Decimal, count: int, kinds: Any) -> Any:
    return spelled_as((_QUOTIENT if str in kinds or Decimal in kinds else EXACT).divide(total, count), kinds)


def refuse_code(value: Any) -> None:
    """For a value that equals a number. Whether `7` means `"007"`, only the caller knows."""
    if type(value) is str and is_code(value):
        advice = "To match text, give text in quotes. To match by number, write `field * 1` in an expression."
        raise invalid(f"{shown(value)} is text, and is compared with a number. {advice}")


def compared(compare: Callable[[Any, Any], bool], has_number: bool, left: Any, right: Any) -> bool:
    """Two values of a row. With `has_number`, the type of one says that it is a number, even as text."""
    equality = compare in (operator.eq, operator.ne)
    if left is None or right is None:
        return equality and compare(left, right)
    texts = type(left) is type(right) is str
    if not (equality or has_number) and orders_two_ways(left, right):
        raise UnfitError(left, f"a number but text, as is {shown(right)}. For numbers, write `a * 1 < b`")
    numbers = not texts or ((has_number or not equality) and spells_number(left) and spells_number(right))
    (family, one), (other_family, other) = (
        rank(v, Family.NUMBER if numbers else None) for v in (left, right)
    )
    if family is other_family is Family.MOMENT and (spells_date(left) or spells_date(right)):
        return compare(one // DAY, other // DAY)
    if family is other_family and (equality or family is not Family.OTHER):
        if equality and family is Family.NUMBER and one == other and left != right:
            refuse_code(left)
            refuse_code(right)
        return compare(one, other)
    if not (equality or texts):
        raise UnfitError(left, "of the kind of the value that it is compared with")
    return compare(left, right) if texts else compare is operator.ne


def is_inside(item: Any, holder: Any) -> bool:
    if isinstance(holder, list):
        return any(compared(operator.eq, False, item, one) for one in holder)
    if holder is not None and not isinstance(holder, str | dict):
        raise UnfitError(holder, "a list or text, which `in` looks inside")
    return holder is not None and isinstance(item, str) and item in holder


def _length(value: Any) -> int:
    """What is missing has no items."""
    if value is not None and not isinstance(value, str | list | dict):
        raise UnfitError(value, "a list or text")
    return len(value.get(None, value) if isinstance(value, dict) else value or ())


def _lower(value: Any) -> Any:
    if isinstance(value, list):
        return [one.lower() if isinstance(one, str) else one for one in value]
    if value is not None and not isinstance(value, str):
        raise UnfitError(value, "text")
    return value and value.lower()


def _has_affix(has: Callable[[str, Any], bool], value: Any, affixes: Any) -> bool:
    """As in Python, a list of texts means any of them."""
    affixes = tuple(affixes) if isinstance(affixes, list) else (affixes,)
    if value is None or None in affixes:
        return False
    for text in (value, *affixes):
        if not isinstance(text, str):
            raise UnfitError(text, "text")
    return has(value, affixes)


def _items(name: str, value: Any) -> list[Any]:
    """Those that are not null, as for an aggregate."""
    items = _as_list(value, f". For all rows, select `n: field @{name}`")
    return [item for item in items if item is not None]


def _total(value: Any) -> Any:
    items = _items("sum", value)
    with localcontext(EXACT):
        return spelled_as(sum(map(exact, items)), set(map(type, items)))


def _extreme(choose: Callable[..., Any], value: Any) -> Any:
    items = _items(choose.__name__, value)
    are_times = all(isinstance(item, str) and not spells_number(item) for item in items)
    return choose(items, key=_moment if are_times else exact, default=None)


def _absolute(value: Any) -> Any:
    if value is None:
        return None
    number = exact(value)
    return spelled_as(abs(number) if isinstance(number, int) else number.copy_abs(), (type(value),))


def _rounded(value: Any, digits: Any = 0) -> Any:
    """As in Python, a tie goes to the even digit."""
    if value is None or digits is None:
        return None
    if type(digits) is not int or abs(digits) > 100:
        raise UnfitError(digits, "a number of digits")
    number = Decimal(exact(value)).quantize(Decimal(1).scaleb(-digits), ROUND_HALF_EVEN, EXACT)
    whole = isinstance(value, int) or (digits <= 0 and not isinstance(value, str))
    return spelled_as(int(number) if whole else number, (type(value),))


def _period(length: int, value: Any) -> str | None:
    """A number is taken for seconds since 1970."""
    if value is None:
        return None
    seconds = value if type(value) in (int, float) else _moment(value) // NANOSECONDS
    try:
        return (EPOCH + timedelta(seconds=seconds)).isoformat()[:length]
    except OverflowError:
        raise UnfitError(value, "a time in seconds since 1970. Divide milliseconds by 1000") from None


def _moment(value: Any) -> int:
    family, moment = rank(value, Family.MOMENT) if isinstance(value, str) else (None, 0)
    if family is not Family.MOMENT:
        raise UnfitError(value, "an ISO 8601 timestamp")
    return moment


OF_TEXT: dict[str, Callable[..., Any]] = {
    "lower": _lower,
    "startswith": partial(_has_affix, str.startswith),
    "endswith": partial(_has_affix, str.endswith),
}
"""These may also be written as methods."""
OF_ITEMS: dict[str, Callable[..., Any]] = {
    "sum": _total,
    "min": partial(_extreme, min),
    "max": partial(_extreme, max),
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "len": _length,
    **OF_ITEMS,
    **OF_TEXT,
    "abs": _absolute,
    "round": _rounded,
    **{name: partial(_period, length) for name, length in PERIODS.items()},
}
