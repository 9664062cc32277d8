"""The step that reads one field, and a directive's dotted path as a chain of such steps."""

import re

from graphql import FieldNode, GraphQLField, GraphQLNamedType, get_named_type, get_nullable_type, is_list_type

from gqlmcp.engine.plan.steps import Fetch, FieldPath, FieldStep, Needs, Path
from gqlmcp.engine.refusal import invalid, listed
from gqlmcp.errors import did_you_mean
from gqlmcp.schema.bindings import Key, Route, binding_of
from gqlmcp.schema.members import fields_of
from gqlmcp.schema.scalars import JSON

_MAX_KEYS, _MAX_CHARACTERS = 64, 1000
_KEY = re.compile(r"\.(?:\[([^\[\].]*\.[^\[\]]*)\](?![^.])|([^.]*))")
"""A key that has dots of its own stands in brackets: `models.[gpt-3.5].price`."""


def new_fetch(route: Route, definition: GraphQLField, node: FieldNode, path: Path) -> Fetch:
    answer = FieldStep(str(path[-1]), node, get_named_type(definition.type), path, Needs())
    return Fetch(route, definition, answer)


def new_step(holder: FieldStep, name: str, definition: GraphQLField, node: FieldNode) -> FieldStep:
    """The step for a field of the holder's objects. The holder's needs gain what it reads."""
    binding, path = binding_of(definition), (*holder.path, name)
    step = FieldStep(name, node, get_named_type(definition.type), path, holder.needs)
    if isinstance(binding, Key):
        step.key, step.recursive = binding.key, binding.recursive
        step.needs = holder.needs.of(binding.key)
        if binding.recursive:
            holder.needs.all_as(holder.type)
    elif isinstance(binding, Route):
        assert binding.link is not None
        step.link = new_fetch(binding, definition, node, path)
        step.needs = step.link.answer.needs
        for source in filter(None, (place.source for place in binding.link.inputs)):
            holder.needs.of(source[0]).all_as(JSON)
    return step


def untyped_step(holder: FieldStep, key: str, shown: str) -> FieldStep:
    needs = holder.needs.of(key)
    needs.unchecked = True
    return FieldStep(key, holder.node, JSON, holder.path, needs, key, unchecked=shown)


def split_path(text: str | None) -> list[str]:
    if text and (text.count(".") >= _MAX_KEYS or len(text) > _MAX_CHARACTERS):
        raise invalid(f"A path has at most {_MAX_KEYS} keys and {_MAX_CHARACTERS} characters.")
    return [bracketed or plain for bracketed, plain in _KEY.findall(f".{text}")] if text else []


def plan_path(rows: FieldStep, text: str | None) -> FieldPath:
    """The path from an item of `rows`. Without a text it is the item itself."""
    path, step = FieldPath(text or "", [], rows.type, True), rows
    for name in split_path(text):
        if step.type is JSON:
            step, path.may_be_list = untyped_step(step, name, path.text), True
        else:
            definition = _definition(step.type, name, path.text)
            step = new_step(step, name, definition, rows.node)
            path.may_be_list = is_list_type(get_nullable_type(definition.type))
        path.steps.append(step)
    path.leaf = step.type
    step.needs.all_as(step.type)
    return path


def _definition(holder: GraphQLNamedType, name: str, text: str) -> GraphQLField:
    fields = fields_of(holder)
    if not fields:
        raise invalid(f"'{text}' goes into {holder}, which has no fields. Shorten the path.")
    if name not in fields:
        raise invalid(
            f"{holder} has no field '{name}'.{did_you_mean(name, fields)} It has: {listed(fields)}."
        )
    if isinstance(binding_of(fields[name]), Route):
        raise invalid(
            f"'{name}' is a link, and directives act before links are followed. "
            "Use the id that this object holds, or start from the linked route."
        )
    return fields[name]


def require_leaf(type_: GraphQLNamedType) -> None:
    if fields := fields_of(type_):
        raise invalid(f"Name the field of {type_} to compare. It has: {listed(fields)}.")
