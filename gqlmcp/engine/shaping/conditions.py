"""The conditions of one `@where`, and of a comparison with a constant in an expression."""

import operator
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

from graphql import GraphQLEnumType, GraphQLNamedType

from gqlmcp.engine.plan.paths import require_leaf
from gqlmcp.engine.plan.steps import Term
from gqlmcp.engine.refusal import invalid, listed, shown
from gqlmcp.engine.shaping.comparison import (
    DAY,
    PLAIN_NUMBERS,
    Family,
    Rank,
    family_of,
    may_spell_numbers,
    rank,
    spellings_of_uuid,
    spells_amount,
    spells_date,
    spells_number,
    spells_time,
)
from gqlmcp.engine.shaping.field_path import Many, RowSource, split
from gqlmcp.engine.shaping.operators import refuse_code
from gqlmcp.errors import CallError
from gqlmcp.schema.scalars import CHOICES, TIME, UUID

Test = Callable[[Any], bool | None]
"""None where the value cannot be compared with the operand."""

ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_NEVER_TEXT = ("Int", "Float", "BigInt", "Boolean")
_LIST_TYPES = frozenset((list, Many))


class Condition:
    """Raises CallError for an operand that no value of the term could meet."""

    def __init__(self, term: Term, operands: Mapping[str, Any]) -> None:
        self.term = term
        self.searches = "contains" in operands
        self._bounds = [operand if name in ORDERINGS else None for name, operand in operands.items()]
        # A lone `ne` on a list means that no element is equal.
        self._negated = operands.keys() == {"ne"}
        operands = {"eq": operands["ne"]} if self._negated else operands
        self._tests = [_test(name, operand, term) for name, operand in operands.items()]
        self._item_tests = [
            _is_item(operand, term.leaf) if name == "contains" else test
            for (name, operand), test in zip(operands.items(), self._tests, strict=True)
        ]
        # `eq: ["a", "b"]` is about a list as a whole, and any other operand about its items.
        wholes = [*(operands.get("in") or ()), operands.get("eq"), operands.get("ne")]
        self._on_whole_lists = any(isinstance(operand, list) for operand in wholes)
        is_open = may_spell_numbers(term.leaf) or term.leaf is UUID
        self._sought = [one for one in wholes if one is not None] if is_open else []

    async def holds(self, source: RowSource, values: list[Any]) -> list[Any]:
        """Whether each row's value, or one element of it, meets all conditions. A CallError stays one."""
        kinds = set(map(type, values))
        if kinds.isdisjoint(_LIST_TYPES):
            met = await self._met(source, self._tests, values, kinds)
            if self._sought:
                source.evidence.sought(self.term, self._sought, values)
        else:
            met = await self._met_in_lists(source, values)
        if CallError in kinds:
            return [
                v if type(v) is CallError else bool(m) is not self._negated
                for v, m in zip(values, met, strict=True)
            ]
        return [not one for one in met] if self._negated else met

    async def _met_in_lists(self, source: RowSource, values: list[Any]) -> list[Any]:
        candidates = [(value or [None]) if type(value) is Many else [value] for value in values]
        flat = list(chain.from_iterable(candidates))
        wholes = [None if type(one) is list and not self._on_whole_lists else one for one in flat]
        met = await self._met(source, self._tests, wholes, set(map(type, wholes)))
        lists = [one for one in flat if type(one) is list]
        items = list(chain.from_iterable(lists))
        in_items = map(any, split(await self._met(source, self._item_tests, items, {list}), lists))
        met = [
            next(in_items) or (self._on_whole_lists and whole) if type(one) is list else whole
            for one, whole in zip(flat, met, strict=True)
        ]
        return list(map(any, split(met, candidates)))

    async def _met(
        self, source: RowSource, tests: list[Test], values: list[Any], kinds: set[type]
    ) -> list[Any]:
        if CallError in kinds:
            values = [None if type(value) is CallError else value for value in values]
        met: list[Any] = [True] * len(values)
        cost = 1 if kinds <= PLAIN_NUMBERS else 2 if kinds.isdisjoint((dict, list)) else 20
        for number, (test, bound) in enumerate(zip(tests, self._bounds, strict=True)):
            results = await source.meter.each(test, values, cost)
            if bound is not None:
                source.evidence.compared(self.term, bound, values, results)
            met = [one and other for one, other in zip(met, results, strict=True)] if number else results
        return met


def _test(name: str, operand: Any, term: Term) -> Test:
    if family_of(term.leaf) is not None:
        _check_form(name, operand, term)
    if name == "contains":
        is_item = _is_item(operand, term.leaf)
        if term.leaf.name in _NEVER_TEXT:
            return is_item
        text = str(operand) if type(operand) in (str, int) else None
        return lambda value: text is not None and isinstance(value, str) and text in value
    if name in ORDERINGS:
        return _ordered(ORDERINGS[name], operand, term.leaf)
    if name == "in" and operand is None:
        raise invalid("`in:` takes a list, not null.")
    operands = operand if name == "in" else [operand]
    _check_choices(operands, term.leaf)
    test = _among(operands, term.leaf)
    return (lambda value: not test(value)) if name == "ne" else test


def _check_choices(operands: list[Any], leaf: GraphQLNamedType) -> None:
    choices = leaf.extensions.get(CHOICES, ())
    allowed = set(map(_by_value, (None, *choices)))
    for one in operands if choices else ():
        if not isinstance(one, list) and _by_value(one) not in allowed:
            raise invalid(f"{shown(one)} is no {leaf}. Its values are: {listed(map(shown, choices))}.")


def _by_value(value: Any) -> Rank:
    return rank(value, Family.NUMBER if type(value) is str and spells_amount(value) else None)


def _check_form(name: str, operand: Any, term: Term) -> None:
    """A condition that no value of a scalar field can meet is a mistake, and no empty list."""
    holds = f"'{term.text}' holds" if term.text else "The list holds"
    for one in operand or () if name == "in" else [operand]:
        if isinstance(one, dict) or (isinstance(one, list) and not term.may_be_list):
            raise invalid(f"{holds} {term.leaf}. Give `{name}:` one such value, or list several with `in:`.")
    if name == "contains" and not term.may_be_list and term.leaf.name in _NEVER_TEXT:
        raise invalid(f"`contains:` searches text and lists, and {holds} {term.leaf}. Use `eq:` or `in:`.")


def _reading(operand: Any, leaf: GraphQLNamedType) -> Family | None:
    """How to read values that are compared with this operand. Refuses one that no value could match."""
    family = family_of(leaf)
    found = rank(operand, family)[0]
    if isinstance(leaf, GraphQLEnumType) and operand is not None and str(operand) not in leaf.values:
        raise invalid(f"{shown(operand)} is no {leaf}. Its values are: {listed(leaf.values)}.")
    if found not in (Family.NULL, Family.OTHER):
        require_leaf(leaf)
    if found is Family.NUMBER and (family is None or may_spell_numbers(leaf)):
        return Family.NUMBER
    if found is Family.MOMENT and family is Family.TEXT:
        return family
    is_other_moment = found is family is Family.MOMENT and (leaf is TIME) != spells_time(operand)
    if is_other_moment or (family is not None and found not in (family, Family.NULL, Family.OTHER)):
        raise invalid(f"{shown(operand)} cannot be compared with a {leaf}. Give a {leaf}.")
    return family


def _among(operands: list[Any], leaf: GraphQLNamedType) -> Test:
    if any_case := leaf is UUID:
        operands = [*operands, *chain(*(spellings_of_uuid(one) for one in operands if type(one) is str))]
    wanted: dict[Family | None, set[Any]] = {}
    days = set()
    for operand in operands:
        reading = _reading(operand, leaf)
        ranked = rank(operand.lower() if any_case and operand else operand, reading)
        wanted.setdefault(reading, set()).add(ranked)
        if ranked[0] is Family.MOMENT and spells_date(operand):
            days.add(ranked[1] // DAY)
        if family_of(leaf) is None and (number := _by_value(operand))[0] is Family.NUMBER:
            wanted.setdefault(None, set()).add(number)  # "5" finds 5, though not "5.0"
    readings = list(wanted.items())
    families = {family for ranks in wanted.values() for family, _ in ranks}
    is_plain = not any_case and Family.NUMBER not in wanted and Family.MOMENT not in families
    may_be_code = family_of(leaf) is not Family.NUMBER
    texts = {operand for operand in operands if type(operand) is str}

    def test(value: Any) -> bool:
        if type(value) is str:
            if is_plain:
                return value in texts
            value = value.lower() if any_case else value
        elif Family.OTHER not in families and isinstance(value, dict | list):
            return False
        for reading, ranks in readings:
            found = rank(value, reading)
            if found in ranks or (days and found[0] is Family.MOMENT and found[1] // DAY in days):
                if reading is Family.NUMBER and may_be_code and value not in texts:
                    refuse_code(value)
                return True
        return False

    return test


def _ordered(compare: Callable[[Any, Any], bool], operand: Any, leaf: GraphQLNamedType) -> Test:
    if operand is None or isinstance(operand, dict | list):
        raise invalid("gt, gte, lt and lte take a number, a string or a timestamp.")
    reading = _reading(operand, leaf)
    if isinstance(operand, str) and may_spell_numbers(leaf):
        reading = Family.NUMBER if spells_number(operand) else None
    family, bound = rank(operand, reading)
    unit = DAY if family is Family.MOMENT and spells_date(operand) else None
    is_plain = type(operand) in (int, float)

    def test(value: Any) -> bool | None:
        if value is None:
            return False
        if is_plain and type(value) in PLAIN_NUMBERS:
            return compare(value, operand)
        if isinstance(value, dict | list):
            return None
        found, ranked = rank(value, reading)
        if found is family:
            return compare(ranked // unit, bound // unit) if unit else compare(ranked, bound)
        return compare(value, operand) if isinstance(value, str) and isinstance(operand, str) else None

    return test


def _is_item(operand: Any, leaf: GraphQLNamedType) -> Test:
    """For `contains` on a list. A part of a string need not be a whole value of the type."""
    try:
        return _among([operand], leaf)
    except CallError:
        if type(operand) not in (str, int) or family_of(leaf) not in (Family.TEXT, Family.MOMENT):
            raise
        return _among([], leaf)
