"""One request's values for the directives of a list."""

from dataclasses import dataclass, field

from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.steps import FieldStep, Filter, Term
from gqlmcp.engine.refusal import invalid, refused_at
from gqlmcp.engine.shaping.conditions import Condition
from gqlmcp.errors import CallError
from gqlmcp.schema.directives import CONDITIONS, SLICE, WHERE

Check = Condition | Term
"""Conditions on a term, or an expression that must hold."""


@dataclass(slots=True)
class Operands:
    filters: list[Check] = field(default_factory=list)
    group_filters: list[Check] = field(default_factory=list)
    descending: list[bool] = field(default_factory=list)
    window: slice | None = None


def check_operands(steps: list[FieldStep], values: Values) -> dict[FieldStep, Operands]:
    """A value that does not fit its directive refuses the whole document."""
    operands = {}
    for step in steps:
        try:
            operands[step] = operands_of(step, values)
        except CallError as error:
            raise refused_at(step.node, error) from None
    return operands


def operands_of(step: FieldStep, values: Values) -> Operands:
    shaping = step.shaping
    assert shaping is not None
    operands = Operands(descending=[bool(values.of(node, "desc")) for _, node in shaping.sorts])
    for one in shaping.filters:
        if check := _check(one, values):
            (operands.group_filters if one.after_grouping else operands.filters).append(check)
    if shaping.slice:
        given = values.arguments(shaping.slice, SLICE.args)
        offset, limit = given.get("offset") or 0, given.get("limit")
        if offset < 0 or (limit or 0) < 0:
            raise invalid(
                "@slice takes no negative offset or limit. For the last items, use @sort(desc: true)."
            )
        operands.window = slice(offset, None if limit is None else offset + limit)
    return operands


def _check(one: Filter, values: Values) -> Check | None:
    """A condition whose variable is unset is dropped."""
    if one.is_whole:
        return one.term
    given = values.arguments(one.node, WHERE.args)
    conditions = {name: operand for name, operand in given.items() if name in CONDITIONS}
    return Condition(one.term, conditions) if conditions else None
