"""What to write instead, for the syntax errors that agents commonly make."""

import re

from graphql import GraphQLSyntaxError

_AS_VARIABLE = "Send an object with other keys than plain names in a `JSON` variable."
_MISTAKES = (
    # What the text ends with before the error, what it goes on with, and the advice.
    (r"^\s*", r"```", "Leave out the code fence."),
    (r"^\s*", r"\w|\Z", "A document looks like `query { group { operation(argument: 1) { field } } }`."),
    (r"\$\w+", r"\.\w", "A variable has no parts. Export each value, or repeat the field under aliases."),
    (r"\w", r"\.\w", "Write a dotted path as nested braces: `a { b { c } }`."),
    (r"\(\s*", r"\)", "Leave out empty parentheses."),
    (r"}\s*", r"@", "A directive goes before the braces: `items @slice(limit: 5) { id }`."),
    (r"[:{]\s*", r"@", "A directive follows a field: `n: id @count`."),
    (r"@\w+\(\s*", r'[\d"$]', 'Name the argument, as in `@slice(limit: 5)` or `@sort(by: "a")`.'),
    (r"\{\s*", r"[}*]", "Name the fields to select. With no braces at all, the error lists them."),
    (r"", r'"[^"]*"\s*:', f'Keys take no quotes: `{{name: "x"}}`. {_AS_VARIABLE}'),
    (r"\w-", r"[\w-]+\s*:", f"A name has no hyphen: use the schema's name. {_AS_VARIABLE}"),
    (r"\w\s*", r"=", "Write an argument as `name: value`."),
    (r"", r"\Z", "A closing brace is missing."),
    (r"}\s*", r"}", "There is one closing brace too many."),
)
_NEARBY = 200


def with_advice(error: GraphQLSyntaxError, text: str) -> GraphQLSyntaxError:
    position = next(iter(error.positions or ()), 0)
    before, after = text[max(position - _NEARBY, 0) : position], text[position : position + _NEARBY]
    for ending, beginning, advice in _MISTAKES:
        if re.match(beginning, after) and re.search(rf"(?:{ending})\Z", before):
            error.message += f" {advice}"
            break
    return error
