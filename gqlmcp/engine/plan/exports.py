"""Plans `@export` and `@each`: who sets each variable, who uses it, and so which routes may run together."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from graphql import (
    DirectiveNode,
    FieldNode,
    GraphQLInputObjectType,
    GraphQLList,
    Node,
    StringValueNode,
    VariableNode,
    get_named_type,
    get_nullable_type,
    is_leaf_type,
)

from gqlmcp.catalog.model import BODY
from gqlmcp.engine.document.inputs import InputPlaces, argument_of, directive_of
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.filters import filter_variables, write_filters
from gqlmcp.engine.plan.steps import Each, Export, Fetch, FieldStep, Plan, Use, inner_steps
from gqlmcp.engine.refusal import invalid, refuse, refused_at
from gqlmcp.engine.shaping.comparison import Family, family_of
from gqlmcp.schema.bindings import is_stand_in
from gqlmcp.schema.scalars import DECIMAL, JSON


def plan_steps(plan: Plan, inputs: InputPlaces) -> None:
    known: dict[str, Export] = {}
    in_stage: set[str] = set()
    for fetch in plan.routes:
        chains = list(_chains([fetch.answer])) if inputs.has_steps or inputs.variables else []
        exports = any(directive_of(chain[-1].node, "export") for chain in chains)
        for chain in chains:
            _note_uses(fetch, chain, inputs, known)
            if plan.writes:
                plan.filter_variables += filter_variables(chain[-1], inputs, exports)
        fetch.each = _each(fetch, known)
        plan.filter_variables += write_filters(fetch, inputs)
        writes = fetch.route.operation.writes
        after_write = not plan.stages or plan.stages[-1][0].route.operation.writes
        if writes or after_write or not in_stage.isdisjoint(use.name for use in fetch.uses):
            plan.stages.append([])
            in_stage.clear()
        plan.stages[-1].append(fetch)
        for chain in chains:
            if node := directive_of(chain[-1].node, "export"):
                export = _export(fetch, chain, node, known)
                in_stage.add(export.name)
                for step in chain:
                    step.is_exported = True


def refuse_quoted_variables(inputs: InputPlaces, values: Values) -> None:
    """Text is sent as it is, so `"$id"` would write those three characters."""
    names = "|".join(
        {node.name.value for node, _ in inputs.variables if id(node) in inputs.stepped} | inputs.exported
    )
    mentions = re.compile(rf"\$\{{?({names})\b").search
    for node, _ in inputs.literals:
        written = values.literals.get(id(node), node)
        if isinstance(written, StringValueNode) and (found := mentions(written.value)):
            advice = "Write it alone, without quotes. If the text is meant as it is, send it in a variable."
            raise refuse("document", f"${found[1]} is not filled in inside a text. {advice}", node)


def _chains(chain: list[FieldStep]) -> Iterator[list[FieldStep]]:
    """Each selected step with those above it."""
    yield chain
    for step in inner_steps(chain[-1]):
        yield from _chains([*chain, step])


def _note_uses(
    fetch: Fetch, chain: list[FieldStep], inputs: InputPlaces, known: Mapping[str, Export]
) -> None:
    step = chain[-1]
    if step is not fetch.answer and is_stand_in(step.fetch.definition):
        return  # Its service is down, so nothing here is known or will run.
    holders: list[FieldNode | DirectiveNode] = [step.node, *(step.node.directives or ())]
    for holder in holders:
        for node, expected in inputs.by_holder.get(id(holder), ()):
            name = node.name.value
            if name in inputs.exported and name not in known:
                advice = "Put the field that exports it first, in a route of its own."
                raise _refusal(node, f"${name} is used before it is set. {advice}")
            if id(node) in inputs.stepped:
                use = Use(name, node, expected or JSON, holder, step)
                _check_type(use, known.get(name), fetch)
                fetch.uses.append(use)
    if step is not fetch.answer and (misplaced := directive_of(step.node, "each")):
        raise _refusal(misplaced, "@each goes on a route's own field. A link already runs for each row.")
    if step.is_item and ((fetch.gathers and len(chain) > 2) or any(one.link for one in chain)):
        raise _refusal(step.node, f"Select `_each` directly inside '{fetch.answer.name}'.")


def _each(fetch: Fetch, known: Mapping[str, Export]) -> Each | None:
    if (node := directive_of(fetch.answer.node, "each")) is None:
        return None
    source = argument_of(node, "in")
    assert isinstance(source, VariableNode)
    name, export = source.name.value, known.get(source.name.value)
    if fetch.route.operation.writes and argument_of(node, "max") is None:
        raise _refusal(node, f"A write needs the most items that you expect: `@each(in: ${name}, max: 100)`.")
    if not any(use.holder is fetch.answer.node for use in fetch.uses):
        advice = f"Write ${name}, without quotes, where the item goes."
        raise _refusal(node, f"The arguments do not use ${name}, so every call would be the same. {advice}")
    if export and export.is_list is False and export.step.is_list is False:
        raise _refusal(node, f"${name} holds one value. Remove @each.")
    return Each(name, node)


def _export(fetch: Fetch, chain: list[FieldStep], node: DirectiveNode, known: dict[str, Export]) -> Export:
    step, written = chain[-1], argument_of(node, "as")
    assert isinstance(written, StringValueNode)
    name = written.value
    if any(one.repeats for one in chain) or (step.flatten and step.node.selection_set):
        raise _refusal(node, "@export cannot be on a flattened list, or inside a recursive field. Move it.")
    # A flattened list is no level of the response.
    levels = [one for one in chain if not (one.flatten and one.node.selection_set)]
    above = [one.is_list for one in levels[:-1]] + [True] * bool(fetch.each)
    export = Export(name, step, levels, any(above) or (None if None in above else False))
    if (first := known.setdefault(name, export)) is export:
        fetch.exports.append(export)
    elif first.step.path != step.path:
        raise _refusal(node, f"${name} is exported twice. Give each export a name of its own.")
    return export


def _check_type(use: Use, export: Export | None, fetch: Fetch) -> None:
    """What the types alone rule out. The values are checked again when they are known."""
    if export is None or use.expected is JSON or (named := get_named_type(use.expected)) is JSON:
        return
    step = export.step
    leaf = DECIMAL if step.aggregate else step.calc.leaf if step.calc else step.type
    if step.aggregate and step.aggregate.name in ("min", "max"):
        leaf = step.aggregate.input.leaf
    given, wanted = family_of(leaf), family_of(named) if is_leaf_type(named) else Family.OTHER
    given = Family.OTHER if step.selected and leaf is not JSON else given
    if given is not None and wanted is not None and not _fits(given, wanted, named, use):
        raise _refusal(
            use.node,
            f"${use.name} is exported from '{step.name}', a {leaf}, and {use.expected} is expected here.",
        )
    is_item = fetch.answer.node is use.holder and directive_of(fetch.answer.node, "each")
    takes_list = isinstance(get_nullable_type(use.expected), GraphQLList)
    if step.is_list and not (step.flatten or step.calc or takes_list or is_item):
        raise _refusal(
            use.node, f"${use.name} is a list, and one value is expected here. Add @each(in: ${use.name})."
        )


def _fits(given: Family, wanted: Family, named: Any, use: Use) -> bool:
    if Family.OTHER in (given, wanted):
        return given is Family.OTHER and isinstance(named, GraphQLInputObjectType)
    if {given, wanted} == {Family.TEXT, Family.MOMENT} or (named is DECIMAL and given is Family.TEXT):
        return True
    return given is wanted or (given is Family.NUMBER and named.name == "String" and bool(parameter_of(use)))


def parameter_of(use: Use) -> str | None:
    """Where it goes, if it is a whole argument that is sent as text. There `7` and `"7"` are the same."""
    for argument in use.holder.arguments or () if use.holder is use.step.node else ():
        if argument.value is use.node and (slot := use.step.fetch.route.slots[argument.name.value]) != BODY:
            return slot[0]
    return None


def _refusal(node: Node, message: str) -> Exception:
    return refused_at(node, invalid(message))
