"""All that depends on what graphql-core does not promise to keep: its messages and its hooks."""

import re
from collections.abc import Mapping
from typing import Any

import graphql
from graphql import DocumentNode, ExecutionResult, GraphQLError, GraphQLSchema, Source, SourceLocation

_QUOTED_TYPE = re.compile(r"type '\[*(\w+)|'(\w+)' enum|Enum '(\w+)'")


class QuickSource(Source):
    """graphql-core walks the lines for every error that it makes."""

    def get_location(self, position: int) -> SourceLocation:
        before = self.body[:position]
        breaks = before.count("\n") + before.count("\r") - before.count("\r\n")
        return SourceLocation(breaks + 1, position - max(before.rfind("\n"), before.rfind("\r")))


def locate(text: str, position: int) -> dict[str, int]:
    line, column = QuickSource(text).get_location(position)
    return {"line": line, "column": column}


def is_token_limit(error: GraphQLError, limit: int) -> bool:
    return f"more than {limit} tokens" in error.message


def type_named_in(error: GraphQLError) -> str:
    """The input type that an error in a variable is about, or nothing."""
    match = _QUOTED_TYPE.search(error.message)
    return match[match.lastindex or 0] if match else ""


class MergingRule(graphql.OverlappingFieldsCanBeMergedRule):
    """Lets members of a union give one name different types, as the routes' own JSON does.

    With no interfaces in the schema, that is the only way for types alone to conflict.
    """

    def report_error(self, error: GraphQLError) -> None:
        if "are different fields" in error.message or "they have differing" in error.message:
            super().report_error(error)


class _OverBudget(BaseException):
    """Not an Exception, which graphql-core would report as one field's error and then go on."""


def execute_at_most(
    fields: int, schema: GraphQLSchema, document: DocumentNode, variables: Mapping[str, Any]
) -> ExecutionResult | None:
    """Stock execution, or None once it has resolved more than that many fields."""

    class Counting(graphql.Executor[None]):
        left = fields

        def execute_field(self, *arguments: Any) -> Any:
            self.left -= 1
            if self.left < 0:
                raise _OverBudget
            return super().execute_field(*arguments)

    try:
        return graphql.execute_sync(
            schema, document, variable_values=dict(variables), executor_class=Counting
        )
    except _OverBudget:
        return None
