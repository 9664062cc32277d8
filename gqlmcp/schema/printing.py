"""SDL without the blank lines and padding of graphql-core's printer, since agents pay for each byte."""

import json
import re
from collections.abc import Mapping

from graphql import (
    GraphQLArgument,
    GraphQLDirective,
    GraphQLEnumType,
    GraphQLField,
    GraphQLInputField,
    GraphQLInputObjectType,
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLUnionType,
    is_introspection_type,
    is_specified_directive,
    is_specified_scalar_type,
    print_ast,
)

Input = GraphQLArgument | GraphQLInputField

# Text that a block string would not give back as it is.
_NOT_FOR_BLOCKS = re.compile(r'"""|[\x00-\x08\x0b-\x1f]|\A\s|\s\Z')


def print_schema(schema: GraphQLSchema) -> str:
    types = [
        named
        for named in schema.type_map.values()
        if not is_introspection_type(named) and not is_specified_scalar_type(named)
    ]
    directives = [directive for directive in schema.directives if not is_specified_directive(directive)]
    blocks = [*_print_roots(schema), *map(print_type, types), *map(print_directive, directives)]
    return "\n\n".join(blocks) + "\n"


def print_type(named: GraphQLNamedType) -> str:
    head = print_description(named.description)
    if isinstance(named, GraphQLObjectType | GraphQLInputObjectType):
        keyword = "type" if isinstance(named, GraphQLObjectType) else "input"
        body = "\n".join(print_field(name, field) for name, field in named.fields.items())
        return f"{head}{keyword} {named.name} {{\n{body}\n}}"
    if isinstance(named, GraphQLEnumType):
        return f"{head}enum {named.name} {{ {' '.join(named.values)} }}"
    if isinstance(named, GraphQLUnionType):
        return f"{head}union {named.name} = {' | '.join(member.name for member in named.types)}"
    return f"{head}scalar {named.name}"


def print_field(name: str, field: GraphQLField | GraphQLInputField) -> str:
    """One field, indented as in its type."""
    head = print_description(field.description, "  ")
    if isinstance(field, GraphQLInputField):
        return f"{head}  {print_input(name, field)}"
    return f"{head}  {print_signature(name, _print_arguments(field.args), field)}"


def print_signature(name: str, arguments: str, field: GraphQLField) -> str:
    """`name(arguments): Type`. The caller chooses which arguments to show, and how to part them."""
    return f"{name}{f'({arguments})' if arguments else ''}{print_result(field)}"


def print_result(field: GraphQLField) -> str:
    return f": {field.type}{_print_deprecation(field)}"


def print_input(name: str, value: Input, longest_default: int | None = None) -> str:
    """`name: Type = default`. With a bound in bytes, a default is left out unless it fits on one line."""
    default = print_default(value)
    if default and longest_default is not None:
        default = default if len(default.encode()) <= longest_default and "\n" not in default else None
    return f"{name}: {value.type}{f' = {default}' if default else ''}{_print_deprecation(value)}"


def print_default(value: Input) -> str | None:
    return print_ast(value.default.literal) if value.default and value.default.literal else None


def print_directive(directive: GraphQLDirective) -> str:
    repeatable = " repeatable" if directive.is_repeatable else ""
    places = " | ".join(location.name for location in directive.locations)
    signature = f"@{directive.name}{f'({_print_arguments(directive.args)})' if directive.args else ''}"
    return f"{print_description(directive.description)}directive {signature}{repeatable} on {places}"


def print_description(text: str | None, indent: str = "") -> str:
    """With its line break; or nothing."""
    if text is None:
        return ""
    if ("\n" in text or '"' in text) and not _NOT_FOR_BLOCKS.search(text):
        if "\n" not in text and not text.endswith(('"', "\\")):
            return f'{indent}"""{text}"""\n'
        return "".join(f"{indent}{line}\n" if line else "\n" for line in ('"""', *text.split("\n"), '"""'))
    return f"{indent}{json.dumps(text, ensure_ascii=False)}\n"


def _print_roots(schema: GraphQLSchema) -> list[str]:
    """Only needed to say that a model named `Subscription` is no root."""
    if "Subscription" not in schema.type_map:
        return []
    return [f"schema {{ query: Query{' mutation: Mutation' if schema.mutation_type else ''} }}"]


def _print_arguments(arguments: Mapping[str, GraphQLArgument]) -> str:
    """For the inside of the brackets. Where one has a description, each gets a line."""
    if not any(argument.description for argument in arguments.values()):
        return ", ".join(print_input(name, argument) for name, argument in arguments.items())
    lines = (
        f"{print_description(argument.description, '    ')}    {print_input(name, argument)}\n"
        for name, argument in arguments.items()
    )
    return f"\n{''.join(lines)}  "


def _print_deprecation(value: GraphQLField | Input) -> str:
    return "" if value.deprecation_reason is None else " @deprecated"
