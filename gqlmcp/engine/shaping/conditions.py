"""The conditions of `@where`, each as a test of one value."""

import operator
from collections.abc import Callable
from typing import Any

from graphql import GraphQLEnumType, GraphQLNamedType

from gqlmcp import jsonio
from gqlmcp.engine.plan.paths import require_leaf
from gqlmcp.engine.plan.steps import FieldPath
from gqlmcp.engine.refusal import invalid, listed
from gqlmcp.engine.shaping.comparison import Family, family_of, rank, reading_for_order
from gqlmcp.errors import CallError
from gqlmcp.schema.scalars import JSON, UUID

Test = Callable[[Any], bool]
_NEVER_TEXT = ("Int", "Float", "BigInt", "Boolean")
_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def condition(name: str, operand: Any, path: FieldPath) -> Test:
    """The test for one argument of `@where`. `ne` gets that of `eq`, and must fail for every value."""
    leaf = path.leaf
    if family_of(leaf) is not None:
        _check_form(name, operand, path)
    if name == "contains":
        return _contains(operand, leaf)
    if name == "in" and operand is None:
        raise invalid("`in:` takes a list, not null.")
    if name in _ORDERINGS:
        test = _ordered(_ORDERINGS[name], operand, leaf)
    else:
        test = _among(operand if name == "in" else [operand], leaf)
    return lambda value: test(value) or (isinstance(value, list) and any(map(test, value)))


def _check_form(name: str, operand: Any, path: FieldPath) -> None:
    """A condition that no value of a scalar field can meet is a mistake, and no empty list."""
    holds = f"'{path.text}' holds" if path.text else "The list holds"
    for one in operand or () if name == "in" else [operand]:
        if isinstance(one, dict) or (isinstance(one, list) and not path.may_be_list):
            raise invalid(f"{holds} {path.leaf}. Give `{name}:` one such value, or list several with `in:`.")
    if name == "contains" and not path.may_be_list and path.leaf.name in _NEVER_TEXT:
        raise invalid(f"`contains:` searches text and lists, and {holds} {path.leaf}. Use `eq:` or `in:`.")


def _reading(operand: Any, leaf: GraphQLNamedType) -> Family | None:
    """How to read values that are compared with this operand. Refuses one that no value could match."""
    family = family_of(leaf)
    found = rank(operand, family)[0]
    if isinstance(leaf, GraphQLEnumType) and operand is not None and str(operand) not in leaf.values:
        raise invalid(
            f"{jsonio.dumps(operand).decode()} is no {leaf}. Its values are: {listed(leaf.values)}."
        )
    if found not in (Family.NULL, Family.OTHER):
        require_leaf(leaf)
    if found is Family.NUMBER and family in (None, Family.TEXT):
        return Family.NUMBER
    if found is Family.MOMENT and family is Family.TEXT:
        return family
    if family is not None and found not in (family, Family.NULL, Family.OTHER):
        raise invalid(f"{jsonio.dumps(operand).decode()} cannot be compared with a {leaf}. Give a {leaf}.")
    return family


def _among(operands: list[Any], leaf: GraphQLNamedType) -> Test:
    any_case = leaf is UUID
    wanted: dict[Family | None, set[Any]] = {}
    for operand in operands:
        reading = _reading(operand, leaf)
        wanted.setdefault(reading, set()).add(rank(_lower(operand) if any_case else operand, reading))
        if leaf is JSON and (number := rank(operand, Family.NUMBER))[0] is Family.NUMBER:
            wanted.setdefault(None, set()).add(number)  # "5" finds 5, though not "5.0"
    readings = list(wanted.items())

    def test(value: Any) -> bool:
        value = _lower(value) if any_case else value
        for reading, ranks in readings:  # noqa: SIM110 (a generator would double the cost of each row)
            if rank(value, reading) in ranks:
                return True
        return False

    return test


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _ordered(compare: Callable[[Any, Any], bool], operand: Any, leaf: GraphQLNamedType) -> Test:
    if operand is None or isinstance(operand, dict | list):
        raise invalid("gt, gte, lt and lte take a number, a string or a timestamp.")
    reading = _reading(operand, leaf)
    if isinstance(operand, str):
        reading = reading_for_order(leaf, [operand])
    family, bound = rank(operand, reading)

    plain_number = type(operand) in (int, float)

    def test(value: Any) -> bool:
        if plain_number and type(value) in (int, float):
            return compare(value, operand)
        found, ranked = rank(value, reading)
        if found is family:
            return compare(ranked, bound)
        return isinstance(value, str) and isinstance(operand, str) and compare(value, operand)

    return test


def _contains(operand: Any, leaf: GraphQLNamedType) -> Test:
    """A list has the item, or a string has the text."""
    text = str(operand) if type(operand) in (str, int) else None
    try:
        is_item = _among([operand], leaf)
    except CallError:
        if text is None or family_of(leaf) not in (Family.TEXT, Family.MOMENT):
            raise
        is_item = _among([], leaf)

    def test(value: Any) -> bool:
        if isinstance(value, list):
            return any(map(is_item, value))
        return text is not None and isinstance(value, str) and text in value

    return test
