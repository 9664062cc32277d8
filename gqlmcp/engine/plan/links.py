"""What a link's step reads: of the object that holds it, of that object's call, and of its own answer."""

from collections.abc import Iterable
from typing import Any

from gqlmcp.catalog.model import Link, Operation, Slot
from gqlmcp.engine.plan.steps import Fetch, FieldStep, Needs, inner_steps
from gqlmcp.engine.refusal import invalid, refused_at
from gqlmcp.errors import CallError
from gqlmcp.schema.scalars import JSON


def plan_link(fetch: Fetch, link: Link, holder: FieldStep) -> None:
    way: Any = holder.fetch.route.operation, holder.keys
    for place in link.inputs:
        if place.source:
            holder.needs.of(place.source[0]).all_as(JSON)
        if place.inherited and way in place.inherited:
            fetch.inherits[place.slot] = place.inherited[way]
            holder.fetch.heirs.add(way[1])
    _require_scope(fetch, link, holder)
    if link.check:
        _, rows_at, keys = link.check
        _needs_at(fetch.answer.needs, (*rows_at, *keys)).all_as(JSON)


def unknown_scope(fetch: Fetch, slots: Iterable[Slot], source: Operation | None = None) -> CallError:
    field, wanted = fetch.answer.node.name.value, set(slots)
    if names := [name for name, slot in fetch.route.slots.items() if slot in wanted]:
        call = f"{field}({', '.join(f'{name}: ...' for name in names)})"
        advice = f"Select it as `{call}`. For a directive's path, give that an alias and use the alias"
    else:
        names, advice = sorted(name for _, name in wanted), f"Read {fetch.route.operation.label} itself"
    return invalid(
        f"The link '{field}' needs {' and '.join(names)}, which the object does not hold "
        f"and {source.label if source else 'the call that fetched it'} does not tell. {advice}."
    )


def _require_scope(fetch: Fetch, link: Link, holder: FieldStep) -> None:
    node = fetch.answer.node
    written = {fetch.route.slots.get(argument.name.value) for argument in node.arguments or ()}
    inherited = {place.slot for place in link.inputs if place.inherited and not place.source}
    if missing := inherited - written - fetch.inherits.keys():
        error = unknown_scope(fetch, missing, holder.fetch.route.operation)
        raise refused_at(node if node.loc else holder.node, error)


def _needs_at(needs: Needs, keys: Iterable[str]) -> Needs:
    for key in keys:
        needs = needs.of(key)
    return needs


def scopes_of(fetches: Iterable[Fetch]) -> set[str]:
    """Those that the routes need, and the links that are selected or on a directive's path."""
    steps = [fetch.answer for fetch in fetches]
    seen = set(steps)
    for step in steps:
        inner = {
            *inner_steps(step),
            *(step.unselected or {}).values(),
            *([step.link.answer] if step.link else ()),
        }
        steps += inner - seen
        seen |= inner
    return {scope for step in steps for scope in (step.link or step.fetch).route.operation.scopes}
