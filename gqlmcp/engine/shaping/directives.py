"""`@where`, `@sort`, `@slice` and `@pick`, applied in that order to a field's JSON."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from graphql import (
    FieldNode,
    GraphQLError,
    GraphQLField,
    GraphQLList,
    GraphQLObjectType,
    get_named_type,
    get_nullable_type,
)

from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.refusal import RefusedError
from gqlmcp.engine.shaping.comparison import rank, reading_for_order
from gqlmcp.engine.shaping.conditions import Test, condition
from gqlmcp.engine.shaping.field_path import DataPath, invalid, listed, require_leaf
from gqlmcp.errors import CallError, Code
from gqlmcp.schema.bindings import binding_of
from gqlmcp.schema.directives import PICK, SHAPING, SLICE, SORT, WHERE
from gqlmcp.schema.scalars import JSON

_DIRECTIVES = {directive.name: directive for directive in SHAPING}
_MAX_STEPS = 100
"""Conditions and picked paths on one field. Each costs a pass over the data."""
_SPARE_LOOKS, _BYTES_PER_LOOK = 100_000, 8
_NUMBERS = frozenset((int, float, type(None)))
_NOTHING: Any = object()


@dataclass(slots=True)
class Effort:
    """The items that one request's directives look at while the event loop waits.

    Conditions and aliases multiply, so this is held to what the size of the data accounts for.
    """

    spent: int = 0
    largest_reply: int = 0

    def spend(self, items: int) -> None:
        self.spent += items
        if self.spent > _SPARE_LOOKS + self.largest_reply // _BYTES_PER_LOOK:
            advice = "Use fewer conditions and aliases (`in:` takes many values), or the route's own filter."
            raise CallError(Code.LIMIT_EXCEEDED, f"Too much to filter and sort at once. {advice}")


class Shaper:
    """One field's directives, with one request's values. Raises CallError when they do not fit the field."""

    def __init__(self, node: FieldNode, definition: GraphQLField, values: Values, effort: Effort) -> None:
        self.node = node
        self._effort = effort
        self._item = get_named_type(definition.type)
        self._tests: list[tuple[DataPath, Test, bool]] = []
        self._sort: tuple[DataPath, bool] | None = None
        self._slice: slice | None = None
        self._picks: list[DataPath] | None = None
        for written in node.directives or ():
            if directive := _DIRECTIVES.get(written.name.value):
                _check_place(directive.name, node, definition)
                arguments = values.arguments(written, directive.args)
                if directive is WHERE:
                    self._add_where(arguments, {argument.name.value for argument in written.arguments or ()})
                elif directive is SORT:
                    self._sort = (DataPath(arguments.get("by"), self._item), bool(arguments.get("desc")))
                    require_leaf(self._sort[0].leaf)
                elif directive is SLICE:
                    self._slice = _slice(arguments.get("offset") or 0, arguments.get("limit"))
                elif directive is PICK:
                    self._picks = [DataPath(path, JSON) for path in arguments["paths"]]
        if len(self._tests) + len(self._picks or ()) > _MAX_STEPS:
            raise invalid(
                f"One field takes at most {_MAX_STEPS} conditions and paths. Use `in:` for many values."
            )

    @property
    def counts(self) -> bool:
        return self._slice is not None

    @property
    def only_slices(self) -> bool:
        return not (self._tests or self._sort or self._picks is not None)

    def apply(self, value: Any) -> tuple[Any, int | None]:
        """The shaped value, and the list's length before `@slice`."""
        count = None
        if self._tests or self._sort or self._slice:
            value = self._arranged(self._as_list(value))
        if self._slice:
            value, count = value[self._slice], len(value)
        if self._picks is not None:
            for path in self._picks:
                _look_for(path, value if isinstance(value, list) else [value])
            value = _pick(value, _tree([path.keys for path in self._picks]))
            value = None if value is _NOTHING else value
        return value, count

    def problems(self, picks: bool = True) -> list[CallError]:
        """The paths into JSON that no value so far has had."""
        paths = [path for path, _, _ in self._tests] + ([self._sort[0]] if self._sort else [])
        paths += self._picks or () if picks else ()
        return [problem for path in dict.fromkeys(paths) if (problem := path.problem())]

    def _add_where(self, arguments: Mapping[str, Any], written: set[str]) -> None:
        if written <= {"field"}:
            raise invalid("@where needs a condition: eq, ne, gt, gte, lt, lte, in or contains.")
        path = DataPath(arguments.get("field"), self._item)
        for name, operand in arguments.items():
            if name != "field":
                self._tests.append((path, condition(name, operand, path), name != "ne"))

    def _as_list(self, value: Any) -> list[Any]:
        if isinstance(value, list):
            return value
        keys = f" Its keys are {listed(value)}; use @pick to narrow it." if isinstance(value, dict) else ""
        raise invalid(f"@where, @sort and @slice act on lists, and this value is not one.{keys}")

    def _arranged(self, items: list[Any]) -> list[Any]:
        everything = items
        for path, test, wanted in self._tests:
            self._effort.spend(len(items))
            _look_for(path, everything)
            items = [item for item in items if any(map(test, path.values(item))) is wanted]
        if self._sort:
            path, descending = self._sort
            self._effort.spend(len(items))
            _look_for(path, everything)
            values = [path.values(item)[0] for item in items]
            reading = reading_for_order(path.leaf, values)
            present = [index for index, value in enumerate(values) if value is not None]
            keys = (
                values
                if _NUMBERS.issuperset(map(type, values))
                else [rank(value, reading) for value in values]
            )
            present.sort(key=keys.__getitem__, reverse=descending)
            items = [
                items[index] for index in present + [i for i, value in enumerate(values) if value is None]
            ]
        return items


def shapers_for(
    fields: Iterable[tuple[FieldNode, GraphQLField]], values: Values, effort: Effort
) -> dict[int, Shaper]:
    """By the identity of each field's node. A directive that does not fit refuses the whole document."""
    shapers = {}
    for node, definition in fields:
        try:
            shapers[id(node)] = Shaper(node, definition, values, effort)
        except CallError as error:
            raise RefusedError(
                "document", GraphQLError(error.message, node, extensions=error.extensions)
            ) from None
    return shapers


def _look_for(path: DataPath, items: list[Any]) -> None:
    """A key that any item has is no misspelling, even if an earlier condition drops that item."""
    for item in items:
        if not path.unproven:
            return
        path.values(item)


def _check_place(directive: str, node: FieldNode, definition: GraphQLField) -> None:
    name, named = node.name.value, get_named_type(definition.type)
    if binding_of(definition) is None:
        raise invalid(f"@{directive} acts on a route's data, and not on introspection. Remove it.")
    if named is JSON:
        return
    if directive == PICK.name:
        raise invalid(f"@pick acts on JSON, and '{name}' is {definition.type}. Select its fields instead.")
    if not isinstance(get_nullable_type(definition.type), GraphQLList):
        fields = named.fields if isinstance(named, GraphQLObjectType) else {}
        lists = [
            key for key, field in fields.items() if isinstance(get_nullable_type(field.type), GraphQLList)
        ]
        advice = f"Put it on a list inside: {listed(lists)}." if lists else "Remove it."
        raise invalid(f"@{directive} acts on lists, and '{name}' is {definition.type}. {advice}")


def _slice(offset: int, limit: int | None) -> slice:
    if offset < 0 or (limit or 0) < 0:
        raise invalid("@slice takes no negative offset or limit. For the last items, use @sort(desc: true).")
    return slice(offset, None if limit is None else offset + limit)


def _tree(paths: list[list[str]]) -> dict[str, Any] | None:
    """Paths as nested keys. None keeps a value whole."""
    if [] in paths:
        return None
    return {
        key: _tree([path[1:] for path in paths if path[0] == key])
        for key in dict.fromkeys(p[0] for p in paths)
    }


def _pick(value: Any, tree: dict[str, Any] | None) -> Any:
    if tree is None or value is None:
        return value
    if isinstance(value, list):
        return [None if (picked := _pick(item, tree)) is _NOTHING else picked for item in value]
    if not isinstance(value, dict):
        return _NOTHING
    kept = {}
    for key, inner in tree.items():
        if (
            key in value
            and (picked := value[key] if inner is None else _pick(value[key], inner)) is not _NOTHING
        ):
            kept[key] = picked
    return kept
