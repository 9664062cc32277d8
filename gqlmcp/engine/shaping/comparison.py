"""How `@where` and `@sort` compare JSON values: numbers and moments by value, the rest as they are."""

import re
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import IntEnum
from typing import Any

from graphql import GraphQLEnumType, GraphQLNamedType

from gqlmcp import jsonio

_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,6})?")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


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


def rank(value: Any, reading: Family | None) -> Rank:
    """A value made comparable. Text is read as a number or a moment when `reading` says so and it is one."""
    if isinstance(value, str):
        if reading is Family.NUMBER and _NUMBER.fullmatch(value):
            return Family.NUMBER, Decimal(value)
        if (reading is Family.MOMENT or _TIMESTAMP.match(value)) and (moment := _moment(value)):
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
    return Family.OTHER, jsonio.dumps(value)


def reading_for_order(leaf: GraphQLNamedType, values: list[Any]) -> Family | None:
    """Strings and untyped values are ordered as numbers if all of them spell one, and likewise as moments.

    Many documents call a decimal or a timestamp just a string.
    """
    if leaf.name not in ("String", "JSON"):
        return family_of(leaf)
    for family in (Family.NUMBER, Family.MOMENT):
        if all(rank(value, family)[0] in (family, Family.NULL) for value in values):
            return family
    return None


def _moment(text: str) -> datetime | None:
    """A date is its midnight, and a value with no offset is in UTC."""
    try:
        if text[2:3] == ":":
            moment = datetime.combine(date(2000, 1, 1), time.fromisoformat(text))
        else:
            moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
