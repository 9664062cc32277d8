"""A tool's `fields`, written with the keys that its answers show, as a GraphQL selection.

An agent in `tools` mode never sees the schema. It cannot know that a key is mended, that a value is a union
or free-form, or that an object needs braces.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from graphql import GraphQLField, GraphQLNamedType, GraphQLObjectType, GraphQLUnionType, get_named_type

from gqlmcp import jsonio
from gqlmcp.engine.single import MAX_FIELDS_CHARACTERS
from gqlmcp.schema.bindings import Key, Whole, binding_of
from gqlmcp.schema.scalars import JSON
from gqlmcp.server.mcp.tools.definitions import bad_argument

Tree = dict[str, "Tree"]
"""Keys, each with the keys asked for beneath it. With none, all of it is meant."""

_MAX_DEPTH = 10
_MAX_FIELDS = 1_000
_DIRECTIVES = re.compile(r'(?:\s*@\w+\s*\((?:[^"()]|"(?:[^"\\]|\\.)*")*\))*')
_GRAPHQL = re.compile(r'[()":#]|\.\.\.')
_TOKEN = re.compile(r"[{}]|[^\s,{}]+")


def as_selection(fields: str, answer: GraphQLField) -> str:
    """Text that is more than keys and leading directives is GraphQL already, and stays as it is."""
    return (
        _translated(fields, get_named_type(answer.type)) if len(fields) <= MAX_FIELDS_CHARACTERS else fields
    )


@lru_cache(maxsize=256)
def _translated(fields: str, kind: GraphQLNamedType) -> str:
    keys = _DIRECTIVES.sub("", fields, count=1)
    tree = None if _GRAPHQL.search(keys) else _tree(keys)
    return fields if tree is None else f"{fields.removesuffix(keys)} {_Writer().beneath(kind, tree)}".strip()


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


class _Writer:
    def __init__(self) -> None:
        self._written = 0

    def beneath(self, kind: GraphQLNamedType, tree: Tree, above: tuple[GraphQLNamedType, ...] = ()) -> str:
        """What follows a field of this type. `above` holds the types that are being written out whole."""
        if isinstance(kind, GraphQLUnionType):
            return self._members(kind, tree, above)
        if isinstance(kind, GraphQLObjectType):
            return _braces(self._chosen(kind, tree) if tree else self._whole(kind, above))
        if kind is JSON and tree:
            return f"@pick(paths: {jsonio.dumps([*_paths(tree)]).decode()})"
        return _braces([*tree]) if tree else ""

    def _members(self, union: GraphQLUnionType, tree: Tree, above: tuple[GraphQLNamedType, ...]) -> str:
        # A key that no member has goes to all of them, for the engine to refuse by name.
        unknown = {key for key in tree if not any(_field_for(member, key) for member in union.types)}
        fragments = []
        for member in union.types:
            own = {key: below for key, below in tree.items() if key in unknown or _field_for(member, key)}
            if own or not tree:
                fragments.append(f"... on {member.name} {self.beneath(member, own, above)}")
        return _braces(fragments)

    def _chosen(self, holder: GraphQLObjectType, tree: Tree) -> list[str]:
        wanted: dict[str, list[Tree]] = {}
        for key, below in tree.items():
            name, rest = _field_for(holder, key) or (key, "")
            wanted.setdefault(name, []).append({rest: below} if rest else below)
        return [
            self._field(name, get_named_type(holder.fields[name].type), _merged(trees), ())
            if name in holder.fields
            else name
            for name, trees in wanted.items()
        ]

    def _whole(self, holder: GraphQLObjectType, above: tuple[GraphQLNamedType, ...]) -> list[str]:
        """The route's own data, with no link. The engine repeats a recursive field's innermost selection."""
        if above.count(holder) > 1:
            raise _too_much()
        parts = []
        for name, field in holder.fields.items():
            binding = binding_of(field)
            repeats = isinstance(binding, Key) and binding.recursive and above[-1:] == (holder,)
            if isinstance(binding, Key | Whole) and not repeats:
                parts.append(self._field(name, get_named_type(field.type), {}, (*above, holder)))
        return parts

    def _field(
        self, name: str, kind: GraphQLNamedType, tree: Tree, above: tuple[GraphQLNamedType, ...]
    ) -> str:
        self._written += 1
        if self._written > _MAX_FIELDS or len(above) > _MAX_DEPTH:
            raise _too_much()
        return f"{name} {self.beneath(kind, tree, above)}".rstrip()


def _field_for(holder: GraphQLObjectType, key: str) -> tuple[str, str] | None:
    """The field that a key or a dotted path starts with, and the rest of that path."""
    names = _names(holder)
    head, _, rest = (key, "", "") if key in names else key.partition(".")
    return (names[head], rest) if head in names else None


@lru_cache(maxsize=256)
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


def _braces(parts: list[str]) -> str:
    return f"{{ {' '.join(parts)} }}"


def _too_much() -> Exception:
    return bad_argument(
        "fields", "asks for the whole of an object that nests too far. Name its keys, as in 'owner { name }'."
    )
