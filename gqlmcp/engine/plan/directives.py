"""Plans a field's directives: checks their place, and turns their paths and expressions into terms."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from graphql import DirectiveNode, FieldNode

from gqlmcp.engine.plan import paths
from gqlmcp.engine.plan.arguments import Values, wire_value
from gqlmcp.engine.plan.expression_parser import parse_expression
from gqlmcp.engine.plan.steps import (
    Aggregate,
    FieldPath,
    FieldStep,
    Filter,
    Form,
    ListForm,
    PickForm,
    Plan,
    Shaping,
    Term,
    leaf_form,
    row_fields,
)
from gqlmcp.engine.plan.surprises import surprises
from gqlmcp.engine.plan.terms import Terms
from gqlmcp.engine.refusal import invalid, listed, over_limit, refused_at
from gqlmcp.engine.shaping.comparison import Family, family_of, may_spell_numbers
from gqlmcp.engine.shaping.expressions import paths_in
from gqlmcp.errors import CallError
from gqlmcp.schema.directives import AGGREGATE_NAMES, CONDITIONS, PICK
from gqlmcp.schema.members import fields_of, is_list
from gqlmcp.schema.scalars import JSON
from gqlmcp.settings import Settings

_ON_LISTS = ("where", "sort", "slice", "flatten")
_MAX_PER_FIELD = 100
"""Conditions, sorts and picked paths on one field. Each costs a pass over the data."""
_KEYS_PER_FIELD = 10
"""For each field that --max-fields allows, the directives' paths may have this many keys."""
_MAX_CALC_CHAIN = 10


def is_computed(node: FieldNode) -> bool:
    return any(one.name.value == "calc" or one.name.value in AGGREGATE_NAMES for one in node.directives or ())


def refuse_regrouping(steps: Iterable[FieldStep]) -> None:
    """For the fields of one member of a union, which the other rows lack."""
    for step in steps:
        if step.aggregate or step.flatten or (step.lifts and step.is_list is not None and _holds(step)):
            advice = "Select it directly on the union, beside `__typename` to tell the members apart."
            raise refused_at(
                step.node, invalid(f"An aggregate or @flatten cannot be inside `... on`. {advice}")
            )


class Directives:
    def __init__(self, plan: Plan, values: Values, settings: Settings) -> None:
        self.are_used = False
        self._plan = plan
        self._values = values
        self._settings = settings
        self._keys = 0
        self._picks: dict[tuple[int, tuple[str, ...]], Form] = {}
        self._calcs: dict[FieldStep, DirectiveNode] = {}
        """Those that wait for the rest of their object, whose aliases they may use."""
        self._calculating: list[FieldStep] = []

    def read(self, step: FieldStep, type_: Any) -> None:
        """Before the step's selection is planned: what its directives say that it is."""
        self.are_used = True
        with _at(step):
            for node in step.node.directives or ():
                name = node.name.value
                if name in _ON_LISTS or (name == "all" and step.fetch.answer is not step):
                    _require_list(name, step, type_)
                    step.is_list, step.flatten = True, step.flatten or name == "flatten"
                elif name == "calc" or name in AGGREGATE_NAMES:
                    self._compute(step, node)
                elif name == "pick" and (step.type is not JSON or step.node.selection_set):
                    what = "has a selection" if step.type is JSON else f"is {type_}"
                    raise invalid(
                        f"@pick acts on JSON, and '{step.node.name.value}' {what}. Select its fields."
                    )

    def calculate(self, holder: FieldStep) -> None:
        """Once all of an object's fields are planned."""
        for step in [step for step in self._calcs if step.path[:-1] == holder.path]:
            self._calculate(holder, step)

    def apply(self, step: FieldStep) -> None:
        """After the step's selection is planned."""
        with _at(step):
            is_nested = isinstance(step.form, ListForm) and isinstance(step.form.item, ListForm)
            if is_nested and (step.flatten or _holds(step)):
                raise invalid("Aggregates and @flatten do not act on a list of lists. Select it as it is.")
            if _holds(step) and step.is_list is not False and not step.flatten:
                self.shaping(step).only_slices = False
            for node in step.node.directives or ():
                if node.name.value == "pick":
                    self._pick(step, node)
                elif node.name.value in (*_ON_LISTS, "all") and step.is_list:
                    self._shape(step, self.shaping(step), node)
            if step.aggregate or step in self._calcs:
                self._check_computed(step)
            if step.shaping:
                self._plan.warnings += ((step.path, message) for message in surprises(step, step.shaping))

    def close(self, answer: FieldStep) -> None:
        """Refuse an aggregate or @flatten that has no list above it."""
        step, certain = answer, answer.is_list is False
        while certain and _holds(step) and not step.flatten:
            step = next(
                one for one in row_fields(step) if one.aggregate or one.flatten or (_holds(one) and one.lifts)
            )
            certain = step.is_list is False
        if step.flatten or (step.aggregate and answer.is_list is False):
            name = step.aggregate.name if step.aggregate else "flatten"
            advice = (
                "Remove it"
                if step.flatten
                else "Put it on a field of a list's rows, as in `items { n: id @count }`"
            )
            raise refused_at(
                step.node,
                invalid(f"@{name} acts on the list above '{step.name}', and there is none. {advice}."),
            )

    def shaping(self, step: FieldStep) -> Shaping:
        if step.shaping is None:
            step.shaping = Shaping()
            self._plan.shaped.append(step)
        return step.shaping

    def _compute(self, step: FieldStep, node: DirectiveNode) -> None:
        name = node.name.value
        if step.node.selection_set or step.fetch.answer is step or step.link:
            raise invalid(f"@{name} acts on a leaf of an object. Put it inside, as in `{{ n: id @{name} }}`.")
        if step.aggregate:
            advice = "For several, select the field again under another alias."
            raise invalid(f"@calc comes before the aggregate, and a leaf takes one of those. {advice}")
        if name == "calc":
            self._calcs[step], step.needs.unchecked = node, False
            return
        source = FieldPath(step.node.name.value, step, step.type, False, [step])
        step.aggregate, step.used_by = Aggregate(name, source, bool(self._values.of(node, "distinct"))), step
        if step.node.name.value == "__typename":
            step.calc = Terms(step).constant("__typename", True)

    def _check_computed(self, step: FieldStep) -> None:
        name = step.node.name.value
        if step in self._calcs and (step.shaping or isinstance(step.form, PickForm)):
            raise invalid(
                f"@calc replaces the value of '{name}', so it takes no list directive. Use two aliases."
            )
        if step.aggregate and step not in self._calcs:
            if step.is_list and not step.flatten:
                advice = f'Write `{name} @flatten @{step.aggregate.name}`, or `@calc(expr: "len({name})")`.'
                raise invalid(f"'{name}' is a list of its own. {advice}")
            _check_input(step.aggregate)
        step.form = leaf_form(JSON)

    def _calculate(self, holder: FieldStep, step: FieldStep) -> None:
        if step in self._calculating or len(self._calculating) > _MAX_CALC_CHAIN:
            raise invalid(f"'{step.name}' is calculated from itself, or through too many other aliases.")
        if (node := self._calcs.get(step)) is None:
            return
        self._calculating.append(step)
        with _at(step):
            step.calc, step.after_grouping = self._term(holder, step, node, "expr")
            paths.require_leaf(step.calc.leaf)
            if step.after_grouping and step.aggregate:
                raise invalid("An aggregate cannot be taken of another. Remove one.")
            if step.after_grouping and (problem := _ungrouped(step.calc)):
                raise invalid(problem)
            if step.aggregate:
                step.aggregate.input.leaf, step.aggregate.input.text = step.calc.leaf, step.calc.text
                _check_input(step.aggregate)
        del self._calcs[self._calculating.pop()]

    def _shape(self, step: FieldStep, shaping: Shaping, node: DirectiveNode) -> None:
        name, written = node.name.value, {argument.name.value for argument in node.arguments or ()}
        if name == "where":
            if "expr" in written and len(written) > 1:
                raise invalid("@where takes either `expr:` alone, or `field:` and conditions. Write two.")
            if "expr" not in written and written.isdisjoint(CONDITIONS):
                raise invalid(f"@where needs a condition ({', '.join(CONDITIONS)}), or `expr:`.")
            if "expr" in written and self._values.of(node, "expr") is None:
                return
            term, after = self._term(step, step, node, "expr" if "expr" in written else "field")
            shaping.filters.append(Filter(term, node, "expr" in written, after))
        elif name == "sort" or self._values.of(node, "per") is not None:
            term, after = self._term(step, step, node, "by" if name == "sort" else "per", _groups(step))
            paths.require_leaf(term.leaf)
            shaping.sorts += [(term, node)] if name == "sort" else []
            shaping.per = shaping.per if name == "sort" else term
        else:
            term = None
        shaping.slice = node if name == "slice" else shaping.slice
        if term:
            self._note(step, shaping, term, after)

    def _note(self, step: FieldStep, shaping: Shaping, term: Term, after_grouping: bool) -> None:
        shaping.only_slices = False
        _check_number(len(shaping.filters) + len(shaping.sorts))
        if after_grouping:
            shaping.ungrouped = shaping.ungrouped or _ungrouped(term)
            if shaping.ungrouped and step.is_list and any(one.aggregate for one in row_fields(step)):
                raise invalid(shaping.ungrouped)
            return
        for path in paths_in(term):
            if not any(one.link or one.calc or one.shaping for one in path.steps):
                shaping.local_paths.append(path)
            first = path.steps[0] if path.steps else None
            other = paths.by_response_key(step, first.name) if first and first.form is None else None
            if other and (other[-1].calc or (other[-1].aggregate and len(row_fields(step)) > 1)):
                advice = "To use the result instead, give it another alias and name that."
                self._plan.warnings.append(
                    (step.path, f"'{path.text}' is read from each row as it was sent. {advice}")
                )

    def _term(
        self, rows: FieldStep, owner: FieldStep, node: DirectiveNode, argument: str, grouped: bool = False
    ) -> tuple[Term, bool]:
        """A path or an expression, and whether it is about groups. It is if it names an aggregate."""

        def path(names: list[str], text: str) -> FieldPath:
            self._count(len(names))
            chosen = paths.by_response_key(rows, names[0]) if names and self._calcs else None
            if chosen and chosen[0] is not owner and (grouped or chosen[0].node.name.value != names[0]):
                self._calculate(rows, chosen[0])
            found = paths.plan_path(rows, owner, names, text, grouped and not (chosen and chosen[0] is owner))
            for holder, step in pairwise((rows, *found.steps)):
                if holder.type is not JSON and step in (holder.unselected or {}).values():
                    self._plan.unselected.append((holder.type, step.node))
            return found

        text = self._values.of(node, argument)
        if argument == "expr":
            term = parse_expression(text or "", owner, path)
        else:
            term = path(paths.split_path(text), text or "")
        if not grouped and any(map(paths.uses_aggregate, paths_in(term))):
            return self._term(rows, owner, node, argument, grouped=True)
        return term, grouped

    def _pick(self, step: FieldStep, node: DirectiveNode) -> None:
        texts = tuple(wire_value(self._values.of(node, "paths"), PICK.args["paths"].type))
        _check_number(len(texts))
        # Aliases of one field with the same paths share their steps.
        if (identity := (id(step.needs), texts)) not in self._picks:
            assert step.form is not None
            below = [(paths.split_path(text), text) for text in texts]
            self._count(sum(len(keys) for keys, _ in below))
            self._picks[identity] = _picked(step, step.form, below)
        step.form = self._picks[identity]

    def _count(self, keys: int) -> None:
        self._keys += keys
        if self._keys > _KEYS_PER_FIELD * (limit := self._settings.max_fields):
            raise over_limit("The directives' paths are too long in all", "max_fields", limit, "Use fewer.")


@contextmanager
def _at(step: FieldStep) -> Iterator[None]:
    try:
        yield
    except CallError as error:
        raise refused_at(step.node, error) from None


def _holds(step: FieldStep) -> bool:
    return step.holds_aggregate or step.holds_flatten


def _groups(step: FieldStep) -> bool:
    return step.holds_aggregate and not step.flatten


def _ungrouped(term: Term) -> str | None:
    for path in paths_in(term):
        if not paths.is_selected(path):
            return (
                f"The rows are grouped, and '{path.text}' is no leaf of a group. Select it, or an aggregate "
                "of it under an alias. To filter the rows before they are grouped, use a @where of its own."
            )
    return None


def _check_input(aggregate: Aggregate) -> None:
    leaf = aggregate.input.leaf
    is_number = family_of(leaf) in (None, Family.NUMBER, Family.BOOLEAN) or may_spell_numbers(leaf)
    if aggregate.name in ("sum", "avg") and not is_number:
        raise invalid(f"@{aggregate.name} needs numbers, and '{aggregate.input.text}' is {leaf}.")


def _picked(step: FieldStep, whole: Form, below: list[tuple[list[str], str]]) -> Form:
    """`below` has the keys below this step, each with the path that they came from."""
    if isinstance(whole, ListForm):
        return ListForm(whole.name, whole.kinds, _picked(step, whole.item, below))
    if not all(keys for keys, _ in below):
        step.needs.all_as(JSON)
        return whole
    by_key: dict[str, list[tuple[list[str], str]]] = {}
    for keys, text in below:
        by_key.setdefault(keys[0], []).append((keys[1:], text))
    form = PickForm(whole.name, whole.kinds, [])
    for key, rest in by_key.items():
        form.fields.append(inner := paths.untyped_step(step, key, key, step.node, rest[0][1]))
        inner.path, inner.picked = step.path, True
        inner.form = _picked(inner, leaf_form(JSON), rest)
    return form


def _check_number(count: int) -> None:
    if count > _MAX_PER_FIELD:
        raise invalid(
            f"One field takes at most {_MAX_PER_FIELD} conditions and paths. Use `in:` for many values."
        )


def _require_list(directive: str, step: FieldStep, type_: Any) -> None:
    if step.is_list is False:
        fields = fields_of(step.type).items()
        lists = [name for name, field in fields if is_list(field.type)]
        advice = f"Put it on a list inside: {listed(lists)}." if lists else "Remove it."
        raise invalid(f"@{directive} acts on lists, and '{step.node.name.value}' is {type_}. {advice}")
