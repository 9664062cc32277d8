"""One thing in full, in as many pages as it takes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from graphql import (
    GraphQLDirective,
    GraphQLEnumType,
    GraphQLField,
    GraphQLInputObjectType,
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLUnionType,
)

from gqlmcp.discovery.render.text import comments, size
from gqlmcp.discovery.tree import TreeEntry
from gqlmcp.schema.printing import (
    Input,
    print_default,
    print_directive,
    print_input,
    print_result,
    print_signature,
)

Brackets = tuple[tuple[str, str], ...]

WIDTH = 300
"""Bytes of description on one line: a line must fit the smallest page."""


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    inside: Brackets = ()
    """What opens and closes each bracket around it. Every page repeats them, so that each is whole SDL."""


def page(lines: Sequence[Line], start: int, limit: int, onward: Callable[[int], str]) -> str:
    """The lines from `start` that fit, then the call that gives the rest."""
    room = limit - size(onward(len(lines))) - 1
    end = start
    inside: Brackets = ()
    while end < len(lines):
        line = lines[end]
        room -= size(line.text) + 1
        room -= sum(len(opener + closer) + 2 for opener, closer in set(line.inside) - set(inside))
        if room < 0 and end > start:
            break
        end, inside = end + 1, line.inside
    return "\n".join([*_bracketed(lines[start:end], 0), *([onward(end)] if end < len(lines) else [])])


def _bracketed(lines: Sequence[Line], depth: int) -> Iterator[str]:
    for bracket, run in groupby(lines, key=lambda line: line.inside[depth : depth + 1]):
        within = list(run)
        if not bracket or all(line.text.lstrip().startswith("#") for line in within):
            yield from (line.text for line in within)
        else:
            yield from (bracket[0][0], *_bracketed(within, depth + 1), bracket[0][1])


def describe(found: TreeEntry | GraphQLNamedType | GraphQLDirective) -> list[Line]:
    if isinstance(found, GraphQLDirective):
        return [Line(print_directive(found))]
    return _operation(found) if isinstance(found, TreeEntry) else _type(found)


def _operation(entry: TreeEntry) -> list[Line]:
    operation = entry.operation
    title = ": ".join(filter(None, (operation.field, operation.label, entry.paging_mark)))
    about = f"{title}\n{entry.field.description or ''}"
    inside = ((f"type {entry.holder} {{", "}"),)
    return [*_about(about, ()), *_signature(operation.name, entry.field, inside)]


def _type(type_: GraphQLNamedType) -> list[Line]:
    lines = list(_about(type_.description, ()))
    if isinstance(type_, GraphQLObjectType):
        inside = ((f"type {type_.name} {{", "}"),)
        for name, field in type_.fields.items():
            lines += (*_about(field.description, inside), *_signature(name, field, inside))
    elif isinstance(type_, GraphQLInputObjectType):
        lines += _inputs(type_.fields, ((f"input {type_.name} {{", "}"),))
    elif isinstance(type_, GraphQLEnumType):
        inside = ((f"enum {type_.name} {{", "}"),)
        for name, value in type_.values.items():
            lines += (*_about(value.description, inside), Line(f"  {name}", inside))
    elif isinstance(type_, GraphQLUnionType):
        lines += (Line(f"  | {member.name}", ((f"union {type_.name} =", ""),)) for member in type_.types)
    else:
        lines.append(Line(f"scalar {type_.name}"))
    return lines


def _about(text: str | None, inside: Brackets) -> Iterator[Line]:
    return (Line(comment, inside) for comment in comments(text, WIDTH, "  " * len(inside)))


def _signature(name: str, field: GraphQLField, inside: Brackets) -> Iterator[Line]:
    if field.args:
        yield from _inputs(field.args, (*inside, (f"  {name}(", f"  ){print_result(field)}")))
    else:
        yield Line(f"  {print_signature(name, '', field)}", inside)


def _inputs(values: Mapping[str, Input], inside: Brackets) -> Iterator[Line]:
    for name, value in values.items():
        yield from _about(value.description, inside)
        text, default = print_input(name, value, WIDTH), print_default(value)
        if default is not None and f" = {default}" not in text:
            yield from _about(f"Default: {default}", inside)
        yield Line(f"{'  ' * len(inside)}{text}", inside)
