"""Builds the terms of an expression, and checks each against the types of its operands."""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from graphql import (
    GraphQLBoolean,
    GraphQLFloat,
    GraphQLInt,
    GraphQLString,
    is_composite_type,
)

from gqlmcp.engine.plan.steps import FieldStep, Term
from gqlmcp.engine.refusal import invalid, listed, shown
from gqlmcp.engine.shaping import operators
from gqlmcp.engine.shaping.comparison import Family, family_of, may_spell_numbers, rank, spells_number
from gqlmcp.engine.shaping.conditions import ORDERINGS, Condition
from gqlmcp.engine.shaping.expressions import (
    ON_ITEMS,
    Applied,
    Chosen,
    Constant,
    Either,
    Joined,
    Tested,
    truths,
)
from gqlmcp.schema.members import fields_of, is_list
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
_OPERANDS = {
    "round": ((1, 2), "one value, and a number of digits"),
    **dict.fromkeys(("startswith", "endswith"), ((2,), "the text to look for, as in `name.startswith('a')`")),
    **dict.fromkeys(("min", "max"), ((1,), "one list. For two values, write `a if a > b else b`")),
}
_MOMENT = "2026-03-01T09"


class Terms:
    """Builds the terms of one expression. Each method raises CallError for operands of the wrong type."""

    def __init__(self, owner: FieldStep) -> None:
        self._owner = owner

    def constant(self, text: str, value: Any) -> Term:
        is_list = isinstance(value, list)
        leaf = JSON if value is None or is_list else _TYPES[rank(value, None)[0]]
        return Constant(text, self._owner, leaf, is_list, value)

    def arithmetic(self, text: str, sign: str, left: Term, right: Term) -> Term:
        outcomes = _outcomes(left) + _outcomes(right)
        if sign == "+" and any(map(_joins, outcomes)):
            # The type alone does not tell, since any `JSON` may be a list.
            lists = any(isinstance(one, Constant | Joined) and one.may_be_list for one in outcomes)
            return self._joined(text, left, right, lists)
        moments = [family_of(one.leaf) is Family.MOMENT for one in (left, right)]
        for operand in (left, right):
            _require(operand, Family.MOMENT if sign == "-" and any(moments) else Family.NUMBER)
        function: Callable[..., Any] = partial(operators.arithmetic, sign)
        if sign == "+" and not any(map(_only_adds, outcomes)):
            function = operators.added_unless_text
        return Applied(text, self._owner, DECIMAL, False, function, [left, right])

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
        compare = partial(operators.compared, _COMPARE[name], Family.NUMBER in families)
        return self._test(text, compare, left, right)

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
        operand = self._truth(operand)
        return self._test(text, lambda value: not truths(operand, [value])[0], operand)

    def either(self, text: str, left: Term, right: Term, settled_by: bool) -> Term:
        left, right = self._truth(left), self._truth(right)
        return Either(text, self._owner, *_type_of_either(left, right), [left, right], settled_by)

    def choice(self, text: str, yes: Term, test: Term, no: Term) -> Term:
        return Chosen(text, self._owner, *_type_of_either(yes, no), [self._truth(test), yes, no])

    def call(self, text: str, name: str, operands: list[Term]) -> Term:
        counts, takes = _OPERANDS.get(name, ((1,), "one value"))
        if len(operands) not in counts:
            raise invalid(f"{name}() takes {takes}.")
        is_list = name == "lower" and operands[0].may_be_list
        leaf = _result_of(name, *operands)
        return Applied(
            text, self._owner, JSON if is_list else leaf, is_list, operators.FUNCTIONS[name], operands
        )

    def _joined(self, text: str, left: Term, right: Term, lists: bool) -> Term:
        for operand in (_leaf(left), _leaf(right)):
            if operand.leaf is not JSON and operand.may_be_list != lists:
                raise invalid("`+` joins text to text, or a list to a list, as in `tags + ['new']`.")
        for one, other in ((left, right), (right, left)):
            added = (
                one.operands
                if isinstance(one, Applied) and one.function is operators.added_unless_text
                else ()
            )
            if any(may_spell_numbers(part.leaf) for part in added):
                raise invalid(f"`{one.text}` adds numbers. To join two fields, write `a + '' + b`.")
            is_number = isinstance(one, Constant) and type(one.value) is str and spells_number(one.value)
            if is_number and other.leaf is not GraphQLString:
                raise invalid(f"{one.text} is text, which `+` would join. To add it, leave out the quotes.")
        function = operators.joined_lists if lists else operators.joined_texts
        return Joined(text, self._owner, JSON if lists else GraphQLString, lists, function, [left, right])

    def _truth(self, term: Term) -> Term:
        """An object is true even if none of its keys was read."""
        if not is_composite_type(term.leaf):
            return term
        return self._test(term.text, lambda value: value not in (None, []), term)

    def _test(self, text: str, function: Callable[..., Any], *operands: Term) -> Term:
        return Applied(text, self._owner, GraphQLBoolean, False, function, list(operands))


def _outcomes(term: Term) -> list[Term]:
    """The terms whose value it may take: both sides of `or`, `and` and `if else`, or else itself."""
    if isinstance(term, Either | Chosen):
        return [one for side in term.operands[-2:] for one in _outcomes(side)]
    return [term]


def _joins(term: Term) -> bool:
    """A `String` field does not settle it, since many documents call a decimal so."""
    if isinstance(term, Applied):
        return isinstance(term, Joined) or term.function is operators.FUNCTIONS["lower"]
    return isinstance(term, Constant) and isinstance(term.value, str | list)


def _only_adds(term: Term) -> bool:
    """A whole-number field does not settle it, since `+` can join one to text."""
    return term.leaf in (DECIMAL, GraphQLFloat, GraphQLBoolean)


def _result_of(name: str, operand: Term, other: Term | None = None) -> Any:
    """The type that a function gives for these operands."""
    if name == "len":
        _require_length(operand)
        return GraphQLInt
    if name in ("abs", "round"):
        _require(operand, Family.NUMBER)
        return DECIMAL
    if name in operators.PERIODS:
        _require(operand, Family.MOMENT, Family.NUMBER)
        return GraphQLString
    if name in operators.OF_ITEMS:
        if not operand.may_be_list:
            rows = f"For all rows, select `n: field @{name}`, and use `n` here."
            raise invalid(f"{name}() takes a list inside one row, and `{operand.text}` is none. {rows}")
        item = Term(operand.text, operand.owner, operand.leaf, False)
        _require(item, Family.NUMBER, *(() if name == "sum" else (Family.MOMENT,)))
        return DECIMAL if name == "sum" else operand.leaf
    if family_of(operand.leaf) not in (None, Family.TEXT) or is_composite_type(operand.leaf):
        raise invalid(f"`{operand.text}` is {operand.leaf}, and {name}() takes text.")
    if other is None:
        return GraphQLString
    _one(operand)
    if isinstance(other, Constant):
        for part in other.value if isinstance(other.value, list) else [other.value]:
            if not isinstance(part, str):
                raise invalid(f"{name}() looks for text. Put {shown(part)} in quotes.")
            _require_possible(operand, "contains", part)
    return GraphQLBoolean


def _type_of_either(left: Term, right: Term) -> tuple[Any, bool]:
    """Its leaf, and whether it may be a list."""
    leaves = [
        _leaf(one).leaf for one in (left, right) if not isinstance(one, Constant) or one.value is not None
    ]
    families = set(map(family_of, leaves))
    alike = len(families) == 1 and Family.TEXT not in families
    leaf = (DECIMAL if DECIMAL in leaves else leaves[0]) if alike else JSON
    return leaf, left.may_be_list or right.may_be_list


def _leaf(term: Term) -> Term:
    if is_composite_type(term.leaf):
        raise invalid(f"`{term.text}` is {term.leaf}. Write `{term.text} != null`, or name a field.")
    return term


def _one(term: Term) -> Term:
    """Conditions on a list would each be met by another item, which is never what was meant."""
    if term.may_be_list and term.leaf is not JSON:
        raise invalid(f"`{term.text}` is a list of values. {ON_ITEMS}")
    return term


def _require_possible(term: Term, comparison: str, value: Any) -> None:
    """Refuses a constant that the function on the other side never gives, as in `month(paid_at) == 3`."""
    function = term.function if isinstance(term, Applied) and value is not None else None
    has_capitals = isinstance(value, str) and value != value.lower()
    if function is operators.FUNCTIONS["lower"] and comparison not in ORDERINGS and has_capitals:
        raise invalid(f"`{term.text}` has no capital letters. Write {shown(value.lower())}.")
    for name, length in operators.PERIODS.items():
        if function is operators.FUNCTIONS[name] and comparison != "contains":
            example = _MOMENT[:length]
            if re.sub(r"\d", "0", str(value)) != re.sub(r"\d", "0", example):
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
        lists = [f"len({term.text}.{name})" for name, one in fields if is_list(one.type)]
        raise invalid(
            f"`{term.text}` is {term.leaf}, and len() takes a list or text. {listed(lists)}".strip()
        )
