"""In a mutation, the variables that choose rows. One that is left unset must not choose them all."""

import re
from collections.abc import Iterator
from typing import Any

from graphql import (
    ArgumentNode,
    DirectiveNode,
    FieldNode,
    ListValueNode,
    ObjectFieldNode,
    ObjectValueNode,
    ValueNode,
    VariableNode,
)

from gqlmcp.catalog.names import snake
from gqlmcp.engine.document.inputs import InputPlaces, argument_of
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.steps import Fetch, FieldStep, Plan
from gqlmcp.engine.refusal import refuse

Member = ArgumentNode | ObjectFieldNode

_is_filter = re.compile(r"ids|where|\w*(filters?|selector)|query|criteria").fullmatch
_is_option = re.compile(
    r"sort(_by)?|order_by|ordering|limit|offset|page(_size)?|fields|select|pretty"
    r"|reason|comment|message|notes?|(force|hard|soft|permanent|cascade|notify|confirm|wait)(ly|_\w+)?"
    r"|dry_run|(timeout|grace_period)(_seconds)?|propagation_policy"
).fullmatch
"""An argument that says how a write is done, and not to which rows."""
_is_plural = re.compile(r"(?<!setting)(?<!preference)(?<![su])s$").search
_DELETING = frozenset(("delete", "remove", "purge", "prune"))
_IN_BULK = frozenset(("bulk", "batch", "all", "many", "query"))


def require_filters(plan: Plan, values: Values) -> None:
    """Refuse an unset filter variable. A query drops its condition, but a mutation would take every row."""
    for node, takes_null in plan.filter_variables:
        name, value = node.name.value, values.variables.get(node.name.value)
        if name not in values.variables or (_is_empty(value) and not takes_null):
            state = "unset" if name not in values.variables else "null" if value is None else "empty"
            message = f"${name} is {state}, which could mean no filter, and so every row."
            raise refuse("variables", f"{message} Give it a value, or remove it.", node)


def filter_variables(
    step: FieldStep, inputs: InputPlaces, exports: bool
) -> Iterator[tuple[VariableNode, bool]]:
    """Those of `@where`; and, where a route `exports`, all others that could narrow what it reads."""
    holders: list[FieldNode | DirectiveNode] = [
        node for node in step.node.directives or () if exports or node.name.value == "where"
    ]
    if exports and not step.fetch.route.operation.writes:
        holders.append(step.node)
    for holder in holders:
        nullable = [argument_of(holder, name) for name in ("eq", "ne", "in") if holder is not step.node]
        for node, _ in inputs.by_holder.get(id(holder), ()):
            if id(node) not in inputs.stepped:
                yield node, any(node is one for one in nullable)


def write_filters(fetch: Fetch, inputs: InputPlaces) -> Iterator[tuple[VariableNode, bool]]:
    """Those of a bulk delete or update. It also marks the exported ones, which are judged once known."""
    if fetch.route.operation.writes and inputs.by_holder.get(id(fetch.answer.node)):
        nodes = {id(node): node for member in _filters(fetch) for node in _variables_in(member.value)}
        for use in fetch.uses:
            use.is_filter = id(use.node) in nodes
        yield from ((node, False) for key, node in nodes.items() if key not in inputs.stepped)


def _filters(fetch: Fetch) -> Iterator[Member]:
    route, arguments = fetch.route, fetch.answer.node.arguments or ()
    above, _, last = route.operation.path.rstrip("/").rpartition("/")
    if last.endswith("}"):
        return
    words, method = set(snake(last).split("_")), route.operation.method
    in_query = [one for one in arguments if route.slots[one.name.value][0] == "query"]
    in_body = [one for one in arguments if route.slots[one.name.value][0] == "body"]
    deletes = method == "DELETE" or (bool(words & _DELETING) and not above.endswith("}"))
    updates = method == "PATCH" and bool(route.operation.body) and bool(_is_plural(last))
    # In any other body, a filter is likely what the write stores.
    pending: list[tuple[Member, bool]] = [(one, deletes or updates) for one in in_query]
    pending += ((one, deletes) for one in in_body if deletes or words & _IN_BULK)
    chosen: list[Member] = []
    for member, chooses in pending:
        name = snake(member.name.value)
        if _is_filter(name):
            chosen.append(member)
        elif isinstance(member.value, ObjectValueNode):
            pending += ((one, chooses) for one in member.value.fields if not _is_option(name))
        elif chooses and not _is_option(name):
            chosen.append(member)
    # Beside a list of ids, nothing else can widen the write beyond them.
    yield from [one for one in chosen if one.name.value == "ids"] or chosen


def _variables_in(value: ValueNode) -> Iterator[VariableNode]:
    pending = [value]
    for node in pending:
        if isinstance(node, ObjectValueNode):
            pending += (field.value for field in node.fields)
        elif isinstance(node, ListValueNode):
            pending += node.values
        elif isinstance(node, VariableNode):
            yield node


def _is_empty(value: Any) -> bool:
    return all(map(_is_empty, value.values())) if isinstance(value, dict) else value in (None, [], "")
