"""From a valid operation to its plan: the routes in their groups, and the steps beneath each."""

from collections.abc import Iterable, Mapping
from types import NoneType
from typing import Any

from graphql import (
    FieldNode,
    FragmentDefinitionNode,
    GraphQLField,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLUnionType,
    OperationDefinitionNode,
    OperationType,
    SelectionSetNode,
    get_named_type,
)

from gqlmcp.engine.document.inputs import WHOLE, InputPlaces, directive_of
from gqlmcp.engine.document.limits import plain_leaf
from gqlmcp.engine.document.raw import raw_field
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.directives import Directives, is_computed, refuse_regrouping
from gqlmcp.engine.plan.exports import plan_steps
from gqlmcp.engine.plan.pages import plan_pages
from gqlmcp.engine.plan.paths import new_step, route_fetch, untyped_step
from gqlmcp.engine.plan.selections import Selections
from gqlmcp.engine.plan.steps import (
    Fetch,
    FieldStep,
    Form,
    JsonForm,
    LeafForm,
    LinkForm,
    ListForm,
    Needs,
    ObjectForm,
    Path,
    Plan,
    UnionForm,
    item_form,
    leaf_form,
    object_forms,
)
from gqlmcp.engine.refusal import invalid, refused_at
from gqlmcp.schema.bindings import BINDING, Group, Route, binding_of, members_of
from gqlmcp.schema.members import EACH, EACH_FIELD, fields_of
from gqlmcp.schema.scalars import JSON
from gqlmcp.settings import Settings

_NULL = frozenset((NoneType,))
_LIST, _OBJECT = frozenset((list,)), frozenset((dict,))
_LINK_KEY: frozenset[type] = frozenset((int, str, bytes, tuple, NoneType))

_NO_EACH = "`_each` shows the item of @each. Select it inside a route that has that directive."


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
        self._plan = Plan()
        self._values = values
        self._directives = Directives(self._plan, values, settings)

    def plan(self, operation: OperationDefinitionNode, inputs: InputPlaces) -> Plan:
        plan = self._plan
        plan.writes = operation.operation is OperationType.MUTATION
        root = self._schema.get_root_type(operation.operation)
        assert root is not None
        self._group(root, [operation.selection_set], (), plan.blank)
        if plan.writes:
            plan.routes = self._selections.in_written_order(operation.selection_set, plan.routes)
        if plan.writes or inputs.has_steps:
            plan_steps(plan, inputs)
        if self._directives.are_used:
            plan_pages(plan)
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
                self._route(self._fetch(definition, node, (*above, name)), nodes)
            elif isinstance(binding, Group):
                blank[name] = {}
                inner = [node.selection_set for node in nodes]
                self._group(get_named_type(definition.type), inner, (*above, name), blank[name])
            elif node.name.value in ("__schema", "__type"):
                if above:
                    raise refused_at(node, invalid("Introspection goes in a query of its own."))
                self._plan.introspection += nodes
            elif node.name.value == EACH:
                raise refused_at(node, invalid(_NO_EACH))

    def _fetch(self, definition: GraphQLField, node: FieldNode, path: Path) -> Fetch:
        if raw := directive_of(node, "raw"):
            definition = raw_field(definition)
        fetch = route_fetch(definition.extensions[BINDING], definition, node, path)
        if raw and (accept := self._values.of(raw, "accept")) is not None:
            fetch.headers = {("header", "accept"): accept}
        return fetch

    def _route(self, fetch: Fetch, nodes: list[FieldNode]) -> None:
        answer, type_ = fetch.answer, fetch.definition.type
        self._plan.routes.append(fetch)
        if directive_of(answer.node, WHOLE):
            answer.type, answer.form = JSON, leaf_form(JSON, _NULL)
            answer.needs.all_as(JSON)
        elif (
            answer.is_list is False and not fetch.route.operation.writes and directive_of(answer.node, "each")
        ):
            self._gather(fetch, nodes)
        else:
            self._select(answer, type_, nodes)
        self._directives.close(answer)

    def _gather(self, fetch: Fetch, nodes: list[FieldNode]) -> None:
        """The objects that `@each` reads are a list, so they can be filtered, sorted and summed as one."""
        answer = fetch.answer
        answer.is_list = True
        self._select(answer, GraphQLList(fetch.definition.type), nodes)
        shaping = answer.shaping
        fetch.gathers = bool(shaping and shaping.changes_rows)
        if not fetch.gathers:
            assert isinstance(answer.form, ListForm)
            answer.is_list, answer.form, answer.shaping = False, answer.form.item, None
            self._plan.shaped = [step for step in self._plan.shaped if step is not answer]

    def _select(self, step: FieldStep, type_: Any, nodes: list[FieldNode]) -> None:
        """Give a step its form, and then its directives, whose paths may use what is selected inside."""
        if step.node.directives:
            self._directives.read(step, type_)
        step.form = self._form(step, type_, nodes)
        if step.selected:
            self._directives.calculate(step)
        if step.node.directives or step.holds_aggregate or step.holds_flatten:
            self._directives.apply(step)
        if isinstance(item_form(step.form), LeafForm) and (
            step.key is not None or not is_computed(step.node)
        ):
            step.needs.all_as(step.type)

    def _form(self, step: FieldStep, type_: Any, nodes: list[FieldNode]) -> Form:
        null = frozenset() if isinstance(type_, GraphQLNonNull) else _NULL
        type_ = type_ if null else type_.of_type
        if isinstance(type_, GraphQLList):
            return ListForm("list", _LIST | null, self._form(step, type_.of_type, nodes))
        if isinstance(type_, GraphQLObjectType):
            return self._object(step, type_, nodes, ObjectForm(type_.name, _OBJECT | null, [], {}), {})
        if isinstance(type_, GraphQLUnionType):
            return self._union(step, type_, nodes, _OBJECT | null)
        if nodes[0].selection_set:
            return self._object(step, JSON, nodes, JsonForm("JSON", _OBJECT | _LIST | _NULL, [], {}), {})
        return leaf_form(type_, null)

    def _union(
        self, step: FieldStep, union: GraphQLUnionType, nodes: list[FieldNode], kinds: frozenset[type]
    ) -> Form:
        """Where nothing depends on the member, it is never worked out."""
        holders = [node.selection_set for node in nodes]
        direct = self._selections.merged(union, holders)
        shared = self._object(step, union, nodes, ObjectForm(union.name, kinds, [], {}), {})
        written = {member: self._selections.merged(member, holders) for member in union.types}
        if all(merged == direct for merged in written.values()) and union.name not in shared.blank.values():
            return shared
        if BINDING not in union.extensions:
            advice = f"Select '{step.node.name.value}' inside `... on Member {{ }}` of the union above it."
            raise refused_at(step.node, invalid(f"Its type differs between members. {advice}"))
        step.needs.all_as(union)  # any key may tell its members apart
        members: dict[str | None, ObjectForm] = {}
        for member, merged in written.items():
            same = {one.name: one for one in shared.fields if merged[one.name] == direct[one.name]}
            form = members[member.name] = self._object(
                step, member, nodes, ObjectForm(member.name, _OBJECT, [], {}), same
            )
            refuse_regrouping(one for one in form.fields if one.name not in same)
        return UnionForm(union.name, kinds, members_of(union).pick, members, shared)

    def _object(
        self,
        holder: FieldStep,
        type_: Any,
        nodes: list[FieldNode],
        form: ObjectForm,
        ready: dict[str, FieldStep],
    ) -> ObjectForm:
        """`ready` has the steps that a member of a union shares with the others."""
        innermost: list[tuple[FieldStep, set[str]]] = []
        for name, twins in self._selections.merged(type_, [node.selection_set for node in nodes]).items():
            if twins[0].name.value == "__typename" and not is_computed(twins[0]):
                _claim(form, name, twins[0], type_.name)
                continue
            step = ready.get(name) or self._field(holder, name, type_, twins)
            form.fields.append(step)
            holder.selected.setdefault(name, step)
            if step.is_plain:
                _claim(form, name, step.node, None)
                continue
            holder.holds_aggregate |= bool(step.aggregate) or (step.holds_aggregate and step.lifts)
            holder.holds_flatten |= step.flatten or (step.holds_flatten and step.lifts)
            for key in _keys_in_row(step):
                _claim(form, key, step.node, None)
            if (
                step.type is type_ is not JSON
                and step.keys is None
                and not step.link
                and not (step.holds_aggregate or step.flatten)
            ):
                written = self._selections.merged(type_, [node.selection_set for node in twins], True)
                if step.node.name.value not in (names := {inner[0].name.value for inner in written.values()}):
                    innermost.append((step, names))
        for step, names in innermost:
            _repeat(step, names, [kin for kin, _ in innermost])
        return form

    def _field(self, holder: FieldStep, name: str, parent: Any, nodes: list[FieldNode]) -> FieldStep:
        if leaf := plain_leaf(parent, nodes[0]):
            step = new_step(holder, name, leaf, nodes[0])
            step.is_plain, step.form = True, self._form(step, leaf.type, nodes)
            step.needs.all_as(step.type)
            return step
        field_name = nodes[0].name.value
        type_: Any
        is_item = field_name == EACH and (parent is JSON or EACH not in fields_of(parent))
        if is_item and directive_of(self._plan.routes[-1].answer.node, "each"):
            step, type_ = new_step(holder, name, EACH_FIELD, nodes[0]), JSON
            step.is_item, step.needs, step.keys = True, Needs(), None
        elif is_item and parent is not JSON:
            raise refused_at(nodes[0], invalid(_NO_EACH))
        elif parent is JSON and field_name != "__typename":
            step, type_ = untyped_step(holder, name, field_name, nodes[0], field_name), JSON
        else:
            definition = self._schema.get_field(parent, field_name) or fields_of(holder.type)[field_name]
            step, type_ = new_step(holder, name, definition, nodes[0]), definition.type
        self._select(step, type_, nodes)
        if fetch := step.link:
            self._plan.calls_again = True
            step.asks = LinkForm("link", _LINK_KEY, fetch)
            if fetch.answer is not step:
                assert isinstance(step.form, ListForm)
                fetch.answer.form = step.form.item
                # To filter or sort the answers to a list of ids, they are all needed first.
                at_once = step.shaping and not step.shaping.only_slices
                step.asks = None if at_once else ListForm("list", step.form.kinds, step.asks)
        return step


def _keys_in_row(step: FieldStep) -> Iterable[str]:
    if not (step.flatten and step.node.selection_set):
        return (step.name,)
    return dict.fromkeys(key for form in object_forms(step) for key in form.blank)


def _claim(form: ObjectForm, key: str, node: FieldNode, value: str | None) -> None:
    if key in form.blank:
        message = f"@flatten puts two fields named '{key}' in one row. Give one of them an alias."
        raise refused_at(node, invalid(message))
    form.blank[key] = value


def _repeat(step: FieldStep, written: set[str], kin: list[FieldStep]) -> None:
    """An innermost recursive field repeats inside itself, and so do its kin: `left` inside `right`."""
    form = item_form(step.form)
    assert isinstance(form, ObjectForm)
    step.repeats = True
    # One alias of each field, or every level would double.
    chosen = {step.node.name.value: step}
    for other in kin:
        name = other.node.name.value
        if chosen.setdefault(name, other) is other and name not in written and other.name not in form.blank:
            form.fields.append(other)
            form.blank[other.name] = None
