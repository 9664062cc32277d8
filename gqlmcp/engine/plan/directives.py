"""Plans a field's directives: checks their place, and turns their paths into steps."""

from typing import Any

from graphql import DirectiveNode, GraphQLList, GraphQLObjectType, get_nullable_type

from gqlmcp.engine.plan.arguments import Values, wire_value
from gqlmcp.engine.plan.paths import plan_path, require_leaf, split_path, untyped_step
from gqlmcp.engine.plan.steps import FieldStep, Form, LeafForm, ListForm, PickForm, Shaping
from gqlmcp.engine.refusal import invalid, listed, over_limit, refused_at
from gqlmcp.errors import CallError
from gqlmcp.schema.directives import PICK
from gqlmcp.schema.scalars import JSON
from gqlmcp.settings import Settings

_MAX_PER_FIELD = 100
"""Conditions and picked paths on one field. Each costs a pass over the data."""
_KEYS_PER_FIELD = 10
"""For each field that --max-fields allows, the directives' paths may have this many keys."""


class Directives:
    def __init__(self, values: Values, settings: Settings) -> None:
        self._values = values
        self._settings = settings
        self._keys = 0
        self._picks: dict[tuple[int, tuple[str, ...]], Form] = {}

    def apply(self, step: FieldStep, type_: Any) -> None:
        try:
            for node in step.node.directives or ():
                if node.name.value in ("where", "sort", "slice"):
                    _require_list(node.name.value, step, type_)
                    self._shape(step, node)
                elif node.name.value == "pick":
                    self._pick(step, type_, node)
        except CallError as error:
            raise refused_at(step.node, error) from None

    def _shape(self, step: FieldStep, node: DirectiveNode) -> None:
        shaping = step.shaping = step.shaping or Shaping()
        if node.name.value == "slice":
            shaping.slice = node
            return
        is_filter = node.name.value == "where"
        path = plan_path(step, self._values.of(node, "field" if is_filter else "by"))
        self._count(len(path.steps))
        (shaping.filters if is_filter else shaping.sorts).append((path, node))
        if not is_filter:
            require_leaf(path.leaf)
        elif {argument.name.value for argument in node.arguments or ()} <= {"field"}:
            raise invalid("@where needs a condition: eq, ne, gt, gte, lt, lte, in or contains.")
        _check_number(len(shaping.filters))

    def _pick(self, step: FieldStep, type_: Any, node: DirectiveNode) -> None:
        if step.type is not JSON:
            name = step.node.name.value
            raise invalid(f"@pick acts on JSON, and '{name}' is {type_}. Select its fields instead.")
        texts = tuple(wire_value(self._values.of(node, "paths"), PICK.args["paths"].type))
        _check_number(len(texts))
        # Aliases of one field with the same paths share their steps.
        if (identity := (id(step.needs), texts)) not in self._picks:
            assert step.form is not None
            paths = [(split_path(text), text) for text in texts]
            self._count(sum(len(keys) for keys, _ in paths))
            self._picks[identity] = _picked(step, step.form, paths)
        step.form = self._picks[identity]

    def _count(self, keys: int) -> None:
        self._keys += keys
        if self._keys > _KEYS_PER_FIELD * (limit := self._settings.max_fields):
            raise over_limit("The directives' paths are too long in all", "max_fields", limit, "Use fewer.")


def _picked(step: FieldStep, whole: Form, paths: list[tuple[list[str], str]]) -> Form:
    """`paths` are the keys below this step, each with the text that it came from."""
    if isinstance(whole, ListForm):
        return ListForm(whole.name, whole.kinds, _picked(step, whole.item, paths))
    if not all(keys for keys, _ in paths):
        step.needs.all_as(JSON)
        return whole
    below: dict[str, list[tuple[list[str], str]]] = {}
    for keys, text in paths:
        below.setdefault(keys[0], []).append((keys[1:], text))
    form = PickForm(whole.name, whole.kinds, [])
    for key, rest in below.items():
        form.fields.append(inner := untyped_step(step, key, rest[0][1]))
        inner.form = _picked(inner, LeafForm(whole.name, whole.kinds | {type(None)}), rest)
    return form


def _check_number(count: int) -> None:
    if count > _MAX_PER_FIELD:
        raise invalid(
            f"One field takes at most {_MAX_PER_FIELD} conditions and paths. Use `in:` for many values."
        )


def _require_list(directive: str, step: FieldStep, type_: Any) -> None:
    if step.type is JSON or isinstance(get_nullable_type(type_), GraphQLList):
        return
    fields = step.type.fields if isinstance(step.type, GraphQLObjectType) else {}
    lists = [name for name, field in fields.items() if isinstance(get_nullable_type(field.type), GraphQLList)]
    advice = f"Put it on a list inside: {listed(lists)}." if lists else "Remove it."
    raise invalid(f"@{directive} acts on lists, and '{step.node.name.value}' is {type_}. {advice}")
