"""A tool's `fields`, written with the keys that its answers show, as the nodes of a selection.

An agent in `tools` mode never sees the schema. It cannot know that a key is mended, that a value is a union
or free-form, or that an object needs braces.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from graphql import (
    ArgumentNode,
    DirectiveNode,
    FieldNode,
    GraphQLError,
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLUnionType,
    InlineFragmentNode,
    NamedTypeNode,
    NameNode,
    SelectionNode,
    SelectionSetNode,
    get_named_type,
    parse,
)

from gqlmcp.engine.refusal import RefusedError, refuse
from gqlmcp.schema.bindings import Key, Route, binding_of
from gqlmcp.schema.defaults import plain_literal
from gqlmcp.schema.members import kept_on_type
from gqlmcp.schema.scalars import JSON

Tree = dict[str, "Tree"]
"""Keys, each with the keys asked for beneath it. With none, all of it is meant."""

_MAX_DEPTH = 10
_MAX_FIELDS = 1_000
_DIRECTIVES = re.compile(r'(?:\s*@\w+\s*(?:\((?:[^"()]|"(?:[^"\\]|\\.)*")*\))?)*')
_GRAPHQL = re.compile(r'[()":#@]|\.\.\.')
_TOKEN = re.compile(r"[{}]|[^\s,{}]+")


def selected(name: str, type_: GraphQLNamedType, fields: str) -> FieldNode:
    """The route's field. Text that is more than keys and leading directives is read as GraphQL."""
    keys = _DIRECTIVES.sub("", fields, count=1).strip()
    directives = fields.removesuffix(keys)
    if (tree := None if _GRAPHQL.search(keys) else _tree(keys)) is None:
        return _parsed(name, fields if keys.startswith("{") else f"{directives} {{ {keys}\n}}")
    written = _parsed(name, directives).directives if directives else None
    is_raw = any(directive.name.value == "raw" for directive in written or ())
    field = _Selector().field(name, JSON if is_raw else type_, tree, ())
    return replace(field, directives=(*(written or ()), *(field.directives or ())))


def every_field(
    type_: GraphQLNamedType, seen: set[GraphQLNamedType] | None = None
) -> SelectionSetNode | None:
    """A selection that names, once, each field that an answer of this type can hold."""
    seen = set() if seen is None else seen
    if isinstance(type_, GraphQLUnionType):
        return selection_of(_on(member, every_field(member, seen)) for member in type_.types)
    if not isinstance(type_, GraphQLObjectType):
        return None
    own = {} if type_ in seen else _own_fields(type_)
    seen.add(type_)
    fields = [field_node(name, every_field(inner, seen)) for name, inner in own.items()]
    return selection_of(fields or [field_node("__typename")])


def named(name: str) -> NameNode:
    return NameNode(value=name)


def field_node(name: str, selection: SelectionSetNode | None = None) -> FieldNode:
    return FieldNode(name=named(name), selection_set=selection)


def selection_of(nodes: Iterable[SelectionNode]) -> SelectionSetNode:
    return SelectionSetNode(selections=tuple(nodes))


def _on(member: GraphQLObjectType, selection: Any) -> InlineFragmentNode:
    return InlineFragmentNode(type_condition=NamedTypeNode(name=named(member.name)), selection_set=selection)


def _parsed(name: str, text: str) -> FieldNode:
    """The text must belong to this field alone, and not close it to go on to another route."""
    try:
        definitions: Any = parse(f"{{ {name} {text}\n}}", allow_empty_selection_sets=False).definitions
    except GraphQLError as error:
        message = f"`fields` is not a selection such as `id name owner {{ name }}`. {error.message}"
        raise refuse("syntax", message) from None
    if len(definitions) != 1 or len(definitions[0].selection_set.selections) != 1:
        raise refuse(
            "syntax", "`fields` closes more braces than it opens. Select fields of this answer only."
        )
    field: FieldNode = definitions[0].selection_set.selections[0]
    return field


def _tree(text: str) -> Tree | None:
    """None where the braces do not pair up. A dotted key stays one key until its type is known."""
    root: Tree = {}
    opened, last = [root], root
    for token in _TOKEN.findall(text):
        if token == "{":
            opened.append(last)
        elif token == "}":
            opened.pop()
        elif token != "*":
            last = opened[-1].setdefault(token, {})
        if not 0 < len(opened) <= _MAX_DEPTH or token.count(".") > _MAX_DEPTH:
            return None
    return root if len(opened) == 1 else None


class _Selector:
    def __init__(self) -> None:
        self._made = 0

    def field(self, name: str, type_: GraphQLNamedType, tree: Tree, above: tuple[Any, ...]) -> FieldNode:
        """`above` holds the types that are being selected whole."""
        self._made += 1
        if self._made > _MAX_FIELDS or len(above) > _MAX_DEPTH:
            raise _too_much()
        if isinstance(type_, GraphQLUnionType):
            return field_node(name, selection_of(self._members(type_, tree, above)))
        if isinstance(type_, GraphQLObjectType):
            return field_node(name, self._object(type_, tree, above))
        if type_ is JSON and tree:
            paths = ArgumentNode(name=named("paths"), value=plain_literal([*_paths(tree)]))
            return FieldNode(
                name=named(name), directives=(DirectiveNode(name=named("pick"), arguments=(paths,)),)
            )
        return field_node(name, selection_of(map(field_node, tree)) if tree else None)

    def _members(
        self, union: GraphQLUnionType, tree: Tree, above: tuple[Any, ...]
    ) -> Iterator[SelectionNode]:
        # A key that no member has goes to all of them, for validation to refuse by name.
        unknown = {key for key in tree if not any(_field_for(member, key) for member in union.types)}
        for member in union.types:
            own = {key: below for key, below in tree.items() if key in unknown or _field_for(member, key)}
            if own or not tree:
                yield _on(member, self._object(member, own, above))

    def _object(self, holder: GraphQLObjectType, tree: Tree, above: tuple[Any, ...]) -> SelectionSetNode:
        return selection_of(self._chosen(holder, tree) if tree else self._whole(holder, above))

    def _chosen(self, holder: GraphQLObjectType, tree: Tree) -> Iterator[FieldNode]:
        wanted: dict[str, list[Tree]] = {}
        for key, below in tree.items():
            name, rest = _field_for(holder, key) or (key, "")
            wanted.setdefault(name, []).append({rest: below} if rest else below)
        for name, trees in wanted.items():
            field = holder.fields.get(name)
            yield (
                self.field(name, get_named_type(field.type), _merged(trees), ())
                if field
                else field_node(name)
            )

    def _whole(self, holder: GraphQLObjectType, above: tuple[Any, ...]) -> Iterator[FieldNode]:
        """The route's own data, with no link. The engine repeats a recursive field's innermost selection."""
        if above.count(holder) > 1:
            raise _too_much()
        for name, inner in _own_fields(holder).items():
            if inner is not holder or above[-1:] != (holder,):
                yield self.field(name, inner, {}, (*above, holder))


def _own_fields(holder: GraphQLObjectType) -> dict[str, GraphQLNamedType]:
    fields = holder.fields.items()
    return {name: get_named_type(one.type) for name, one in fields if not isinstance(binding_of(one), Route)}


def _field_for(holder: GraphQLObjectType, key: str) -> tuple[str, str] | None:
    """The field that a key or a dotted path starts with, and the rest of that path."""
    names = _names(holder)
    head, _, rest = (key, "", "") if key in names else key.partition(".")
    return (names[head], rest) if head in names else None


@kept_on_type
def _names(holder: GraphQLObjectType) -> dict[str, str]:
    """Each field, under its name and under the key that it reads."""
    bindings = {name: binding_of(field) for name, field in holder.fields.items()}
    keys = {binding.key: name for name, binding in bindings.items() if isinstance(binding, Key)}
    return {name: name for name in bindings} | keys


def _merged(trees: list[Tree]) -> Tree:
    if not all(trees):
        return {}
    keys = dict.fromkeys(key for tree in trees for key in tree)
    return {key: _merged([tree[key] for tree in trees if key in tree]) for key in keys}


def _paths(tree: Tree) -> Iterator[str]:
    for key, below in tree.items():
        yield from (f"{key}.{path}" for path in _paths(below)) if below else [key]


def _too_much() -> RefusedError:
    advice = "Name its keys, as in 'owner { name }'."
    return refuse("variables", f"`fields` asks for the whole of an object that nests too far. {advice}")
