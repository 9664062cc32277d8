"""From a valid operation to its plan: the routes in their groups, and the steps beneath each."""

from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from types import NoneType
from typing import Any

from graphql import (
    FieldNode,
    FragmentDefinitionNode,
    GraphQLEnumType,
    GraphQLField,
    GraphQLList,
    GraphQLNamedType,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLUnionType,
    OperationDefinitionNode,
    OperationType,
    SelectionSetNode,
    get_named_type,
)

from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.directives import Directives
from gqlmcp.engine.plan.paths import new_fetch, new_step
from gqlmcp.engine.plan.selections import Selections
from gqlmcp.engine.plan.steps import (
    Fetch,
    FieldStep,
    Form,
    LeafForm,
    LinkForm,
    ListForm,
    ObjectForm,
    Path,
    Plan,
    UnionForm,
    item_form,
)
from gqlmcp.schema.bindings import Group, Route, binding_of, members_of
from gqlmcp.schema.scalars import JSON
from gqlmcp.settings import Settings

_NULL = frozenset((NoneType,))
_LIST, _OBJECT = frozenset((list,)), frozenset((dict,))
_LINK_KEY: frozenset[type] = frozenset((int, str, bytes, tuple, NoneType))
_ANY = (str, int, float, Decimal, bool, list, dict)
_BUILT_IN = {"String": (str,), "ID": (str, int), "Int": (int,), "Float": (int, float), "Boolean": (bool,)}


class Planner:
    """Raises RefusedError where a directive does not fit its field."""

    def __init__(
        self,
        schema: GraphQLSchema,
        fragments: Mapping[str, FragmentDefinitionNode],
        settings: Settings,
        values: Values,
    ) -> None:
        self._schema = schema
        self._selections = Selections(schema, fragments, values)
        self._directives = Directives(values, settings)

    def plan(self, operation: OperationDefinitionNode) -> Plan:
        self._plan = plan = Plan(operation.operation is OperationType.MUTATION)
        root = self._schema.get_root_type(operation.operation)
        assert root is not None
        self._group(root, [operation.selection_set], (), plan.blank)
        if plan.writes:
            self._selections.check_order(operation.selection_set, [f.answer.path for f in plan.routes])
        return plan

    def _group(
        self, group: Any, holders: list[SelectionSetNode | None], above: Path, blank: dict[str, Any]
    ) -> None:
        for name, nodes in self._selections.merged(group, holders).items():
            node = nodes[0]
            definition = group.fields.get(node.name.value)
            binding = binding_of(definition) if definition else None
            blank[name] = group.name if node.name.value == "__typename" else None
            if isinstance(binding, Route):
                fetch = new_fetch(binding, definition, node, (*above, name))
                if node.directives and node.directives[0].name.value == "raw":
                    fetch.answer.type, fetch.answer.form = JSON, _leaf_form(JSON, _NULL)
                    fetch.answer.needs.all_as(JSON)
                else:
                    self._select(fetch.answer, definition.type, nodes)
                self._plan.routes.append(fetch)
            elif isinstance(binding, Group):
                blank[name] = {}
                inner = [node.selection_set for node in nodes]
                self._group(get_named_type(definition.type), inner, (*above, name), blank[name])
            elif node.name.value in ("__schema", "__type"):
                self._plan.introspection += nodes

    def _select(self, step: FieldStep, type_: Any, nodes: list[FieldNode]) -> None:
        """Give a step its form, and then its directives."""
        step.form = self._form(step, type_, nodes)
        if step.node.directives:
            self._directives.apply(step, type_)
        if step.shaping:
            self._plan.shaped.append(step)
        if isinstance(item_form(step.form), LeafForm):
            step.needs.all_as(step.type)

    def _form(self, step: FieldStep, type_: Any, nodes: list[FieldNode]) -> Form:
        null = frozenset() if isinstance(type_, GraphQLNonNull) else _NULL
        type_ = type_ if null else type_.of_type
        if isinstance(type_, GraphQLList):
            return ListForm("list", _LIST | null, self._form(step, type_.of_type, nodes))
        if isinstance(type_, GraphQLObjectType):
            return self._object(step, type_, nodes, _OBJECT | null)
        if isinstance(type_, GraphQLUnionType):
            step.needs.all_as(type_)  # any key may tell its members apart
            members = {member.name: self._object(step, member, nodes, _OBJECT) for member in type_.types}
            return UnionForm(type_.name, _OBJECT | null, members_of(type_).pick, members)
        return _leaf_form(type_, null)

    def _object(
        self, holder: FieldStep, type_: GraphQLObjectType, nodes: list[FieldNode], kinds: frozenset[type]
    ) -> ObjectForm:
        form = ObjectForm(type_.name, kinds, [], {})
        innermost: list[tuple[FieldStep, set[str]]] = []
        for name, twins in self._selections.merged(type_, [node.selection_set for node in nodes]).items():
            field_name = twins[0].name.value
            form.blank[name] = type_.name if field_name == "__typename" else None
            if field_name == "__typename":
                continue
            form.fields.append(step := self._field(holder, name, type_.fields[field_name], twins))
            if step.recursive:
                written = self._selections.merged(type_, [node.selection_set for node in twins], True)
                if field_name not in (names := {inner[0].name.value for inner in written.values()}):
                    innermost.append((step, names))
        for step, names in innermost:
            _repeat(step, names, [kin for kin, _ in innermost])
        return form

    def _field(
        self, holder: FieldStep, name: str, definition: GraphQLField, nodes: list[FieldNode]
    ) -> FieldStep:
        step = new_step(holder, name, definition, nodes[0])
        if step.link is None:
            self._select(step, definition.type, nodes)
        else:
            self._link(step, step.link, nodes)
        return step

    def _link(self, step: FieldStep, fetch: Fetch, nodes: list[FieldNode]) -> None:
        self._plan.has_links = True
        answer, type_, link = fetch.answer, fetch.definition.type, fetch.route.link
        assert link is not None
        if link.each is None:
            step.form = LinkForm("link", _LINK_KEY, fetch)
            self._select(answer, type_, nodes)
            return
        # The directives are those of the list of answers, and not of each answer.
        self._select(step, type_, nodes)
        assert isinstance(step.form, ListForm)
        if step.shaping is None or step.shaping.only_slices:
            answer.form = step.form.item
            step.form = ListForm("list", step.form.kinds, LinkForm("link", _LINK_KEY, fetch))


def _repeat(step: FieldStep, written: set[str], kin: list[FieldStep]) -> None:
    """An innermost recursive field repeats inside itself, and so do its kin: `left` inside `right`."""
    form = item_form(step.form)
    assert isinstance(form, ObjectForm)
    # One alias of each field, or every level would double.
    chosen = {step.node.name.value: step}
    for other in kin:
        name = other.node.name.value
        if chosen.setdefault(name, other) is other and name not in written and other.name not in form.blank:
            form.fields.append(other)
            form.blank[other.name] = None


@lru_cache(maxsize=1024)
def _leaf_form(leaf: GraphQLNamedType, null: frozenset[type]) -> LeafForm:
    """A custom scalar takes any value. An enum takes any string, since documents lag behind services."""
    kinds = (str,) if isinstance(leaf, GraphQLEnumType) else _BUILT_IN.get(leaf.name, _ANY)
    return LeafForm(leaf.name, frozenset(kinds) | null)
