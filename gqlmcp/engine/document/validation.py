"""graphql-core's validation, with only the rules that a document can trigger."""

from collections.abc import Sequence
from typing import Any

import graphql
from graphql import (
    ASTValidationRule,
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    GraphQLError,
    GraphQLSchema,
    GraphQLUnionType,
    NamedTypeNode,
    NameNode,
    SelectionSetNode,
    StringValueNode,
    get_named_type,
    specified_rules,
    validate,
)

from gqlmcp.engine.document.graphql_core import MergingRule
from gqlmcp.engine.document.hints import with_hints
from gqlmcp.engine.document.inputs import directive_of, fits_as_json_text
from gqlmcp.engine.document.limits import Inspection
from gqlmcp.engine.document.raw import with_raw_spelled_out
from gqlmcp.engine.document.variables import StandInsAllowedRule
from gqlmcp.engine.plan.steps import Plan
from gqlmcp.engine.refusal import MAX_ERRORS, RefusedError
from gqlmcp.schema.members import fields_of
from gqlmcp.schema.scalars import JSON

Rules = Sequence[type[ASTValidationRule]]


class _LeavesRule(graphql.ScalarLeafsRule):
    """`JSON` takes a selection, and needs none."""

    def enter_field(self, node: FieldNode, *arguments: Any) -> None:
        if get_named_type(self.context.get_type()) is not JSON and not directive_of(node, "raw"):
            super().enter_field(node, *arguments)


class _ValuesRule(graphql.ValuesOfCorrectTypeRule):
    """JSON text may stand for a list or an input object."""

    def enter_string_value(self, node: StringValueNode, *arguments: Any) -> Any:
        expected = self.context.get_input_type()
        if not (expected and fits_as_json_text(node, expected)):
            return super().enter_string_value(node, *arguments)
        return None


_OURS: dict[Any, Any] = {
    graphql.ValuesOfCorrectTypeRule: _ValuesRule,
    graphql.VariablesInAllowedPositionRule: StandInsAllowedRule,
    graphql.ScalarLeafsRule: _LeavesRule,
}
_EVERY_RULE: Rules = [
    _OURS.get(rule, rule) for rule in specified_rules if rule is not graphql.OverlappingFieldsCanBeMergedRule
]
_FRAGMENT_RULES: Rules = [
    graphql.KnownTypeNamesRule,
    graphql.FragmentsOnCompositeTypesRule,
    graphql.KnownFragmentNamesRule,
    graphql.NoUnusedFragmentsRule,
    graphql.PossibleFragmentSpreadsRule,
    graphql.NoFragmentCyclesRule,
]


def check_document(
    schema: GraphQLSchema, document: DocumentNode, inspection: Inspection, extra: Rules
) -> None:
    rules = _EVERY_RULE if inspection.unusual else _FRAGMENT_RULES if inspection.has_fragments else ()
    if rules and (errors := _errors(schema, document, inspection, rules)):
        raise RefusedError("document", *with_hints(schema, document, errors))
    # These run only on a sound document: the inspection bounded the merging of the fields that it reached,
    # which leaves out unused fragments.
    check_rules(schema, document, [MergingRule] if inspection.repeats_fields else ())
    check_rules(
        schema, with_raw_spelled_out(schema, document) if extra and inspection.has_raw else document, extra
    )


def _errors(
    schema: GraphQLSchema, document: DocumentNode, inspection: Inspection, rules: Rules
) -> list[GraphQLError]:
    """An exported variable needs no declaration, and the item of `@each` has not its list's type."""
    stepped = {use for facts in inspection.operations for use in facts.inputs.stepped}
    excused = stepped | inspection.unchecked | (inspection.untyped if inspection.has_raw else set())
    errors = validate(schema, document, rules, MAX_ERRORS + len(excused))
    return [error for error in errors if excused.isdisjoint(map(id, error.nodes or ()))]


def check_paths(schema: GraphQLSchema, rules: Rules, plan: Plan) -> None:
    """To an operator's rules, a directive's path selects each field on it, as a fragment would."""
    fragments = tuple(
        FragmentDefinitionNode(
            name=NameNode(value=f"path{number}"),
            type_condition=NamedTypeNode(name=NameNode(value=member.name)),
            selection_set=SelectionSetNode(selections=(node,)),
        )
        for number, (holder, node) in enumerate(plan.unselected if rules else ())
        for member in (holder.types if isinstance(holder, GraphQLUnionType) else [holder])
        if node.name.value in fields_of(member)
    )
    if fragments:
        check_rules(schema, DocumentNode(definitions=fragments), rules)


def check_rules(schema: GraphQLSchema, document: DocumentNode, rules: Rules) -> None:
    if rules and (errors := validate(schema, document, rules, MAX_ERRORS)):
        raise RefusedError("document", *errors)
