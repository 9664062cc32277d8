"""All that depends on what graphql-core does not promise to keep: its messages, hooks and parser."""

import re
from collections.abc import Mapping
from typing import Any, cast

import graphql
from graphql import (
    DocumentNode,
    ExecutionResult,
    FieldNode,
    GraphQLError,
    GraphQLSchema,
    Lexer,
    Location,
    NameNode,
    SelectionNode,
    Source,
    SourceLocation,
    Token,
    TokenKind,
)
from graphql.language.parser import Parser

_QUOTED_TYPE = re.compile(r"type '\[*(\w+)|'(\w+)' enum|Enum '(\w+)'")
_NAME = TokenKind.NAME
_MARKS = {mark: TokenKind(mark) for mark in "!$():@[]{}"}
_name_or_mark = re.compile(r"[ \t,]*(?:(\n)[ \t,]*)?([A-Za-z_]\w*|[!$():@\[\]{}])", re.ASCII).match
_ends_field = re.compile(r"[ \t,\n]*[A-Za-z_}]").match


class QuickSource(Source):
    """graphql-core walks the lines for every error that it makes."""

    def get_location(self, position: int) -> SourceLocation:
        before = self.body[:position]
        breaks = before.count("\n") + before.count("\r") - before.count("\r\n")
        return SourceLocation(breaks + 1, position - max(before.rfind("\n"), before.rfind("\r")))


class _QuickLexer(Lexer):
    """Takes a name or a punctuator in one match, where graphql-core makes a call for each character."""

    def advance(self) -> Token:
        last = self.token
        if last.next or not (match := _name_or_mark(self.source.body, last.end)):
            return super().advance()
        if match[1]:
            self.line, self.line_start = self.line + 1, match.end(1)
        (start, end), text = match.span(2), match[2]
        kind, value = (_MARKS[text], None) if text in _MARKS else (_NAME, text)
        column = 1 + start - self.line_start
        token = self.token = last.next = Token(kind, start, end, self.line, column, value)
        token.prev = self.last_token = last
        return token


class _QuickParser(Parser):
    """Most fields are a name alone, and need no search for an alias, arguments, directives and braces."""

    def __init__(self, source: Source, **options: Any) -> None:
        self.lexer = _QuickLexer(source)
        super().__init__(source, lexer=self.lexer, **options)

    def parse_selection(self) -> SelectionNode:
        token, source = self.lexer.token, self.lexer.source
        if token.kind is not _NAME or not _ends_field(source.body, token.end):
            return super().parse_selection()
        self.advance_lexer()
        place = Location(token, token, source)
        return FieldNode(name=NameNode(value=cast(str, token.value), loc=place), loc=place)


def parse(text: str, max_tokens: int) -> DocumentNode:
    """The tree or the error that `graphql.parse` gives."""
    # A text has no more tokens than characters.
    source, most = QuickSource(text), max_tokens if len(text) > max_tokens else None
    try:
        return _QuickParser(source, max_tokens=most, allow_empty_selection_sets=False).parse_document()
    except RecursionError:  # Only `graphql.parse` turns this into a syntax error.
        return graphql.parse(source, max_tokens=most, allow_empty_selection_sets=False)


def unlink_tokens(document: DocumentNode) -> None:
    """Each token refers to the one before, so only the cycle collector could free them."""
    token = document.loc.start_token if document.loc else None
    while token is not None:
        token.prev, token = None, token.next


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
