"""In a mutation, the variables that choose rows. One that is left unset must not choose them all."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from graphql import (
    ArgumentNode,
    BooleanValueNode,
    DirectiveNode,
    FieldNode,
    GraphQLBoolean,
    ListValueNode,
    ObjectFieldNode,
    ObjectValueNode,
    ValueNode,
    VariableNode,
    get_named_type,
)

from gqlmcp.catalog.model import BODY
from gqlmcp.catalog.names import snake
from gqlmcp.engine.document.inputs import InputPlaces, argument_of
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.steps import Fetch, FieldStep, Plan
from gqlmcp.engine.refusal import refuse

Member = ArgumentNode | ObjectFieldNode

_is_filter = re.compile(r"where|\w*(filters?|selector)|query|criteria", re.IGNORECASE).fullmatch
_is_no_filter = re.compile(
    r"_*(sort(_?by)?|order(ing|_?by)?|limit|offset|page(_?size)?|fields|select|format)", re.IGNORECASE
).fullmatch
_DELETING = frozenset(("delete", "remove", "purge", "prune"))
_IN_BULK = frozenset(("bulk", "batch", "all", "many", "query"))


def require_filters(plan: Plan, values: Values) -> None:
    """Refuse an unset filter variable. A query drops its condition, but a mutation would take every row."""
    for node, takes_null in plan.filter_variables:
        name = node.name.value
        if name not in values.variables or (values.variables[name] in (None, "") and not takes_null):
            state = (
                {None: "null", "": "empty"}[values.variables[name]] if name in values.variables else "unset"
            )
            message = f"${name} is {state}, so its filter would select every row."
            raise refuse("variables", f"{message} Give it a value, or remove it.", node)
    for nodes in plan.write_filters:
        if all(_is_empty(values.variables.get(node.name.value)) for node in nodes):
            message = f"${nodes[0].name.value} is unset or empty, so the write would have no filter."
            raise refuse("variables", f"{message} Give it a value, or remove it.", nodes[0])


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
        nullable = [argument_of(holder, name) for name in ("eq", "ne") if holder is not step.node]
        for node, _ in inputs.by_holder.get(id(holder), ()):
            if id(node) not in inputs.stepped:
                yield node, any(node is one for one in nullable)


def write_filters(fetch: Fetch, inputs: InputPlaces) -> Iterator[list[VariableNode]]:
    """Each filter of a write on a collection that is made of variables alone."""
    places = inputs.by_holder.get(id(fetch.answer.node))
    if not places or not fetch.route.operation.writes:
        return
    switches = {id(node) for node, type_ in places if get_named_type(type_) is GraphQLBoolean}
    for members, has_switches in _filters(fetch):
        leaves = [
            leaf
            for leaf in _leaves(members)
            if not (has_switches and (isinstance(leaf, BooleanValueNode) or id(leaf) in switches))
        ]
        sent = [one for one in leaves if isinstance(one, VariableNode) and id(one) not in inputs.stepped]
        if sent and len(sent) == len(leaves):
            yield sent


def _filters(fetch: Fetch) -> Iterator[tuple[Sequence[Member], bool]]:
    """The members of each filter, and whether a boolean among them is likely a switch, such as `force`."""
    route, arguments = fetch.route, fetch.answer.node.arguments or ()
    above, _, last = route.operation.path.rstrip("/").rpartition("/")
    if last.endswith("}"):
        return
    words = set(snake(last).split("_"))
    in_query = [one for one in arguments if route.slots[one.name.value][0] == "query"]
    in_body = [one for one in arguments if route.slots[one.name.value][0] == "body"]
    deletes = route.operation.method == "DELETE" or (words & _DELETING and not above.endswith("}"))
    if deletes:
        yield in_query + in_body, True
    elif route.operation.method == "PATCH":
        body = next(
            (fetch.definition.args[name].type for name, slot in route.slots.items() if slot == BODY), None
        )
        columns = {"id", "ids", *getattr(get_named_type(body), "fields", ())}
        yield [one for one in in_query if one.name.value in columns], False
    # In any other body, a filter is likely what the write stores.
    pending: list[Member] = [*in_query, *(in_body if deletes or words & _IN_BULK else ())]
    for member in pending:
        if _is_filter(member.name.value):
            yield [member], False
        elif isinstance(member.value, ObjectValueNode):
            pending += member.value.fields


def _leaves(members: Iterable[Member]) -> Iterator[ValueNode]:
    pending = [member.value for member in members if not _is_no_filter(member.name.value)]
    for value in pending:
        if isinstance(value, ObjectValueNode):
            yield from _leaves(value.fields)
        elif isinstance(value, ListValueNode):
            pending += value.values
        else:
            yield value


def _is_empty(value: Any) -> bool:
    return all(map(_is_empty, value.values())) if isinstance(value, dict) else value in (None, [], "")
