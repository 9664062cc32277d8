"""graphql-core's validation, with only the rules that a document can trigger."""

from collections.abc import Sequence

import graphql
from graphql import ASTValidationRule, DocumentNode, GraphQLError, GraphQLSchema, specified_rules, validate

from gqlmcp.engine.document.hints import with_hints
from gqlmcp.engine.document.limits import Survey
from gqlmcp.engine.document.variables import StandInsAllowedRule
from gqlmcp.engine.refusal import MAX_ERRORS, RefusedError

Rules = Sequence[type[ASTValidationRule]]


class _MergingRule(graphql.OverlappingFieldsCanBeMergedRule):
    """Lets members of a union give one name different types, as the routes' own JSON does.

    With no interfaces in the schema, that is the only way for types alone to conflict.
    """

    def report_error(self, error: GraphQLError) -> None:
        if "are different fields" in error.message or "they have differing" in error.message:
            super().report_error(error)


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


def check_document(schema: GraphQLSchema, document: DocumentNode, survey: Survey, extra: Rules) -> None:
    rules = _EVERY_RULE if survey.unusual else _FRAGMENT_RULES if survey.has_fragments else ()
    if rules and (errors := validate(schema, document, rules, MAX_ERRORS)):
        raise RefusedError("document", *with_hints(schema, document, errors))
    # These run only on a sound document: the survey bounded the merging of the fields that it reached,
    # which leaves out unused fragments.
    later: Rules = [_MergingRule, *extra] if survey.repeats_fields else extra
    if later and (errors := validate(schema, document, later, MAX_ERRORS)):
        raise RefusedError("document", *errors)
