"""How JSON values compare: numbers, moments and containers by value, and the rest as they are."""

import re
from collections.abc import Hashable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import IntEnum
from operator import mul
from types import NoneType
from typing import Any
from uuid import UUID

import msgspec
from graphql import GraphQLEnumType, GraphQLNamedType

from gqlmcp import jsonio

NANOSECONDS = 10**9
DAY = 86_400 * NANOSECONDS
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_DECIMAL = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,6})?"
_DURATION = r"(-?)P(?=[0-9T])(?:#Y)?(?:#W)?(?:#D)?(?:T(?=[0-9])(?:#H)?(?:#M)?(?:#S)?)?".replace(
    "#", r"([0-9]{1,12}(?:\.[0-9]{1,9})?)"
)
spells_number = re.compile(f"{_DECIMAL}|{_DURATION}").fullmatch
is_code = re.compile(r"0[0-9]+|[0-9]+[eE][0-9]+").fullmatch
"""It spells a number, but no service writes one so: `007` is a postcode or an id, and `12e3` a hash."""
spells_date = re.compile(r"\d{4}-?(\d\d-?\d\d|W\d\d-?\d)").fullmatch
_spells_week = re.compile(r"\d{4}-?[Ww]\d\d").fullmatch
"""Python would read it as the Monday alone."""
_spells_moment = re.compile(r"\d{4}-\d\d-\d\d(?:\Z|[Tt ]\d\d:\d\d)").match
_SECONDS = (365 * 86_400, 7 * 86_400, 86_400, 3600, 60, 1)
"""In each unit of a duration. A year is as pydantic writes it, and a month has no one length."""
_past_microseconds = re.compile(r"[.,]\d{6}(\d{1,3})").search
_MICROSECOND = timedelta(microseconds=1)
_ZEROS = str.maketrans("123456789", "0" * 9)
_runs_otherwise = re.compile(r"00?[/.-]00?[/.-]00|\W?-\W?0").match
"""The layout of a date that ends with its year, or of a negative amount."""
PLAIN_NUMBERS = frozenset((int, float, NoneType))


class Family(IntEnum):
    """Values compare within a family. A mixed list sorts in this order."""

    BOOLEAN = 0
    NUMBER = 1
    MOMENT = 2
    TEXT = 3
    OTHER = 4
    NULL = 5


Rank = tuple[Family, Any]

_FAMILIES = {
    **dict.fromkeys(("Int", "Float", "BigInt", "Decimal"), Family.NUMBER),
    **dict.fromkeys(("DateTime", "Date", "Time"), Family.MOMENT),
    **dict.fromkeys(("String", "UUID"), Family.TEXT),
    "Boolean": Family.BOOLEAN,
}


def family_of(leaf: GraphQLNamedType) -> Family | None:
    """None where the schema does not say."""
    return Family.TEXT if isinstance(leaf, GraphQLEnumType) else _FAMILIES.get(leaf.name)


def may_spell_numbers(leaf: GraphQLNamedType) -> bool:
    """Many documents call a decimal just a string."""
    return leaf.name in ("String", "JSON")


def spells_amount(text: str) -> bool:
    return bool(spells_number(text)) and not is_code(text)


def spellings_of_uuid(text: str) -> tuple[str, ...]:
    """With and without dashes, in lower case. Nothing if the text is no UUID."""
    try:
        return str(uuid := UUID(text)), uuid.hex
    except ValueError:
        return ()


def spells_time(text: str) -> bool:
    """A time of day, where the text is a moment."""
    return text[2:3] == ":"


def are_aligned(texts: list[str]) -> bool:
    """Postcodes or times of day, whose digits are in the same places, have one order as text and by value."""
    layouts = {text.translate(_ZEROS) for text in texts}
    return len(layouts) < 2 and not any(map(_runs_otherwise, layouts))


def orders_two_ways(one: Any, other: Any) -> bool:
    """Two runs of digits that compare otherwise as text than as numbers, such as `9` and `10`."""
    if not all(type(text) is str and text.isascii() and text.isdigit() for text in (one, other)):
        return False
    difference = Decimal(one).compare(Decimal(other))
    return bool(difference != (one > other) - (one < other))


def rank(value: Any, reading: Family | None) -> Rank:
    """A value made comparable. Text is read as a number when `reading` says so and it spells one."""
    if isinstance(value, str):
        if reading is Family.NUMBER and (number := number_in(value)) is not None:
            return Family.NUMBER, number
        if (reading is Family.MOMENT or _spells_moment(value)) and (moment := moment_of(value)) is not None:
            return Family.MOMENT, moment
        return Family.TEXT, value
    if value is None:
        return Family.NULL, None
    if isinstance(value, bool):
        return Family.BOOLEAN, value
    if isinstance(value, int | Decimal):
        return Family.NUMBER, value
    if isinstance(value, float):
        return Family.NUMBER, Decimal(repr(value))
    return Family.OTHER, _canonical(value)


def number_in(text: str) -> Decimal | None:
    """The number that it spells, or the seconds of an ISO 8601 duration."""
    if not (found := spells_number(text)):
        return None
    if not found.lastindex:
        return Decimal(text)
    sign, *amounts = found.groups(0)
    seconds = sum(map(mul, map(Decimal, amounts), _SECONDS), Decimal())
    return -seconds if sign else seconds


def moment_of(text: str) -> int | None:
    """Nanoseconds since 1970. A date is its midnight, and a value with no offset is in UTC."""
    if _spells_week(text):
        return None
    try:
        if spells_time(text):
            moment = datetime.combine(date(2000, 1, 1), time.fromisoformat(text))
        else:
            moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    microseconds = ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH) // _MICROSECOND
    rest = _past_microseconds(text)
    return microseconds * 1000 + (int(rest[1].ljust(3, "0")) if rest else 0)


def identities(values: list[Any], leaf: GraphQLNamedType) -> list[Hashable]:
    """What equal values share: for groups, and for distinct counts."""
    kinds, reading = set(map(type, values)), family_of(leaf)
    if kinds <= PLAIN_NUMBERS or (kinds <= {str, NoneType} and reading in (None, Family.TEXT)):
        return values
    as_they_are = PLAIN_NUMBERS if reading in (Family.NUMBER, Family.MOMENT) else PLAIN_NUMBERS | {str}
    ranks = (value if type(value) in as_they_are else rank(value, reading) for value in values)
    # A number is the same whether it came as text or not.
    return [_plain(one[1]) if type(one) is tuple and one[0] is Family.NUMBER else one for one in ranks]


def _plain(number: Decimal) -> Decimal | float:
    return near if Decimal(repr(near := float(number))) == number else number


def _whole_or_exact(text: str) -> int | Decimal:
    number = Decimal(text)
    return (
        int(number)
        if number.adjusted() < 100 and number == number.to_integral_value()
        else number.normalize()
    )


_by_value = msgspec.json.Decoder(float_hook=_whole_or_exact).decode
_in_order = msgspec.json.Encoder(order="sorted", decimal_format="number").encode


def _canonical(container: Any) -> bytes:
    """The same for any order of keys, and for `1` and `1.0`."""
    sent = container.get(None, container) if isinstance(container, dict) else container
    return _in_order(_by_value(jsonio.dumps(sent)))
