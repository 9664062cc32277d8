"""graphql-core's validation, with only the rules that a document can trigger."""

from collections.abc import Sequence

import graphql
from graphql import ASTValidationRule, DocumentNode, GraphQLSchema, specified_rules, validate

from gqlmcp.engine.document.graphql_core import MergingRule
from gqlmcp.engine.document.hints import with_hints
from gqlmcp.engine.document.limits import Inspection
from gqlmcp.engine.document.variables import StandInsAllowedRule
from gqlmcp.engine.refusal import MAX_ERRORS, RefusedError

Rules = Sequence[type[ASTValidationRule]]


_EVERY_RULE: Rules = [
    StandInsAllowedRule if rule is graphql.VariablesInAllowedPositionRule else rule
    for rule in specified_rules
    if rule is not graphql.OverlappingFieldsCanBeMergedRule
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
    if rules and (errors := validate(schema, document, rules, MAX_ERRORS)):
        raise RefusedError("document", *with_hints(schema, document, errors))
    # These run only on a sound document: the inspection bounded the merging of the fields that it reached,
    # which leaves out unused fragments.
    check_rules(schema, document, [MergingRule, *extra] if inspection.repeats_fields else extra)


def check_rules(schema: GraphQLSchema, document: DocumentNode, rules: Rules) -> None:
    if rules and (errors := validate(schema, document, rules, MAX_ERRORS)):
        raise RefusedError("document", *errors)
