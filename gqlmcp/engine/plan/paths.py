"""The step that reads one field, and a directive's dotted path as a chain of such steps."""

import re
from collections.abc import Iterator
from typing import Any

from graphql import (
    FieldNode,
    GraphQLField,
    GraphQLList,
    GraphQLNamedType,
    GraphQLNonNull,
    NameNode,
    get_named_type,
    is_required_argument,
)

from gqlmcp.engine.plan.links import plan_link
from gqlmcp.engine.plan.steps import Fetch, FieldPath, FieldStep, Needs, Path, is_summary, row_fields
from gqlmcp.engine.refusal import invalid, listed, shown
from gqlmcp.errors import did_you_mean
from gqlmcp.schema.bindings import BINDING, Key, Route, binding_of
from gqlmcp.schema.members import fields_of
from gqlmcp.schema.scalars import DECIMAL, JSON

_MAX_KEYS, _MAX_CHARACTERS = 64, 1000
_BRACKETED = r"""\[(?:"([^"]*)"|'([^']*)'|([^\[\].]*\.[^\[\]]*))\](?![^.\[])"""
_KEY = re.compile(rf"\.?{_BRACKETED}|\.([^.]*?)(?=\.|\Z|{_BRACKETED.replace('([', '(?:[')})", re.DOTALL)
"""A key that has dots of its own stands in brackets: `models[gpt-3.5].price`, with or without quotes."""


def route_fetch(route: Route, definition: GraphQLField, node: FieldNode, path: Path) -> Fetch:
    answer = FieldStep(str(path[-1]), node, *_kind(definition), path, Needs())
    answer.fetch = Fetch(route, definition, answer)
    return answer.fetch


def new_step(holder: FieldStep, name: str, definition: GraphQLField, node: FieldNode) -> FieldStep:
    """The step for a field of the holder's objects. The holder's needs gain what it reads."""
    step = FieldStep(name, node, *_kind(definition), (*holder.path, name), holder.needs)
    step.fetch, step.keys, step.in_list = holder.fetch, holder.keys, holder.in_list or bool(holder.is_list)
    binding = binding_of(definition)
    if isinstance(binding, Key):
        step.key, step.needs = binding.key, holder.needs.of(binding.key)
        step.keys = None if holder.keys is None or binding.recursive else (*holder.keys, binding.key)
        if binding.recursive:
            holder.needs.all_as(holder.type)
    elif isinstance(binding, Route):
        _link(step, holder, binding, definition)
    return step


def untyped_step(holder: FieldStep, name: str, key: str, node: FieldNode, text: str) -> FieldStep:
    step = new_step(holder, name, GraphQLField(JSON, extensions={BINDING: Key(key)}), node)
    step.unchecked, step.needs.unchecked = text, True
    return step


def _kind(definition: GraphQLField) -> tuple[GraphQLNamedType, bool | None]:
    type_: Any = definition.type
    is_list = False
    while isinstance(type_, GraphQLList | GraphQLNonNull):
        is_list, type_ = is_list or isinstance(type_, GraphQLList), type_.of_type
    return type_, is_list or (None if type_ is JSON else False)


def _link(step: FieldStep, holder: FieldStep, route: Route, definition: GraphQLField) -> None:
    """A link's step is its answer too. A link over ids has another for the answer to each id."""
    assert route.link is not None
    step.needs, step.keys, step.in_list = Needs(), (), True
    answer = (
        FieldStep(step.name, step.node, step.type, None, step.path, step.needs) if route.link.each else step
    )
    step.link = step.fetch = answer.fetch = Fetch(route, definition, answer)
    plan_link(step.link, route.link, holder)


def split_path(text: str | None) -> list[str]:
    if text and (text.count(".") >= _MAX_KEYS or len(text) > _MAX_CHARACTERS):
        raise invalid(f"A path has at most {_MAX_KEYS} keys and {_MAX_CHARACTERS} characters.")
    if not text:
        return []
    if rest := _KEY.sub("", f".{text}"):
        advice = "Write `a.b` or `a['b.c']`. A path takes no index: it goes through all items of a list."
        raise invalid(f"The path cannot be read at {shown(rest)}. {advice}")
    return ["".join(spellings) for spellings in _KEY.findall(f".{text}")]


def plan_path(rows: FieldStep, owner: FieldStep, names: list[str], text: str, grouped: bool) -> FieldPath:
    """The path from an object of `rows`, which with no names is the object itself.

    A name is a field, else an alias. With `grouped`, a response key comes first.
    """
    path, step = FieldPath(text, owner, rows.type, not names, []), rows
    for name, following in zip(names, [*names[1:], None], strict=False):
        path.steps += _hop(step, name, following, text, grouped)
        step = path.steps[-1]
    for one in path.steps:
        one.used_by = one.used_by or owner
        is_reduced = one.is_list and one.holds_aggregate and all(map(is_summary, row_fields(one)))
        path.one_row |= bool(is_reduced and one is not step and not path.may_be_list)
        path.may_be_list |= one.is_list is not False and not (one.flatten or is_reduced or one.aggregate)
    path.one_row &= not path.may_be_list
    path.leaf = step.type
    if step.aggregate and step.aggregate.name in ("count", "sum", "avg"):
        path.leaf, path.may_be_list = DECIMAL, path.may_be_list and len(path.steps) > 1
    elif step.calc:
        path.leaf = step.calc.leaf
        path.may_be_list = step.calc.may_be_list or (path.may_be_list and len(path.steps) > 1)
    elif step.form is None or not step.selected:
        step.needs.all_as(step.type)
    return path


def uses_aggregate(path: FieldPath) -> bool:
    """Whether it ends in a result of grouping the rows that it starts from."""
    for step in path.steps:
        if is_summary(step) or not step.lifts:
            return is_summary(step)
    return False


def is_selected(path: FieldPath) -> bool:
    """Whether all rows of a group share its value."""
    for step in path.steps:
        if step.form is None or not step.selected:
            return step.form is not None
    return False


def _hop(holder: FieldStep, name: str, following: str | None, text: str, grouped: bool) -> list[FieldStep]:
    fields = fields_of(holder.type)
    if chosen := by_response_key(holder, name):
        step = chosen[-1]
        is_alias = step.node.name.value != name
        if grouped or step.is_item or (is_alias and name not in fields):
            return chosen
        if not is_alias and len(chosen) > 1:
            return [*chosen[:-1], *_hop(chosen[-2], name, following, text, grouped)]
        inner = (
            by_response_key(step, following) if following and following not in fields_of(step.type) else []
        )
        if not is_alias and inner and (inner[-1].node.name.value != following or len(inner) > 1):
            return chosen
    for step in holder.selected.values():
        if (step.flatten or (step.holds_flatten and step.lifts)) and step.node.name.value == name:
            return [step]
    if holder.type is not JSON and name not in fields:
        for step in holder.selected.values():
            if step.flatten and name in fields_of(step.type):
                return [step, *_hop(step, name, following, text, grouped)]
        if len(inside := list(_totals_inside(holder, name))) == 1:
            return inside[0]
    return [_unselected(holder, name, text)]


def _totals_inside(holder: FieldStep, name: str) -> Iterator[list[FieldStep]]:
    """The ways to an aggregate of the holder's rows that has this key, beneath the objects that hold it."""
    for step in holder.selected.values():
        if step.aggregate and step.name == name:
            yield [step]
        elif step.lifts:
            yield from ([step, *way] for way in _totals_inside(step, name))


def by_response_key(holder: FieldStep, name: str) -> list[FieldStep]:
    """The steps to a key of the holder's rows in the response, where a flattened list has put its own."""
    if (step := holder.selected.get(name)) and not (step.flatten and step.selected):
        return [step]
    for step in holder.selected.values():
        if step.flatten and (inner := by_response_key(step, name)):
            return [step, *inner]
    return []


def _unselected(holder: FieldStep, name: str, text: str) -> FieldStep:
    """Paths that begin alike share their steps, and so the answers of their links."""
    known = holder.unselected = holder.unselected or {}
    if name not in known:
        if holder.type is JSON:
            known[name] = untyped_step(holder, name, name, holder.node, text)
        else:
            known[name] = new_step(
                holder, name, _definition(holder, name, text), FieldNode(name=NameNode(value=name))
            )
        known[name].path = holder.path
    return known[name]


def _definition(holder: FieldStep, name: str, text: str) -> GraphQLField:
    fields = fields_of(holder.type)
    if not fields:
        raise invalid(f"'{text}' goes into {holder.type}, which has no fields. Shorten the path.")
    if name not in fields:
        names = dict.fromkeys((*fields, *holder.selected))
        below = (
            f"{key}.{name}" for key, one in fields.items() if name in fields_of(get_named_type(one.type))
        )
        nearest = next((f" Did you mean {path!r}?" for path in below), "") or did_you_mean(name, names)
        raise invalid(f"{holder.type} has no field '{name}'.{nearest} It has: {listed(names, name)}.")
    if needed := [key for key, argument in fields[name].args.items() if is_required_argument(argument)]:
        advice = f"Select it under an alias, as in `it: {name}({needed[0]}: ...)`, and use that in the path."
        raise invalid(f"The link '{name}' needs arguments. {advice}")
    return fields[name]


def require_leaf(type_: GraphQLNamedType) -> None:
    if fields := fields_of(type_):
        raise invalid(f"Name the field of {type_} to compare. It has: {listed(fields)}.")
