"""`gqlmcp sdl`, and the changes between a saved schema and the present one."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from difflib import unified_diff
from pathlib import Path
from typing import Any

from graphql import (
    GraphQLError,
    GraphQLObjectType,
    GraphQLSchema,
    Visitor,
    build_ast_schema,
    find_breaking_changes,
    is_specified_directive,
    lexicographic_sort_schema,
    parse,
    print_schema,
    visit,
)
from graphql.utilities import find_schema_changes

from gqlmcp.cli.output import counted, emit, one_line
from gqlmcp.cli.start import Invocation, load_bridge
from gqlmcp.errors import UsageError
from gqlmcp.schema.bindings import READS, Key, Route, binding_of
from gqlmcp.schema.members import EACH
from gqlmcp.schema.scalars import JSON
from gqlmcp.services.changes import KINDS, kind_and_text
from gqlmcp.settings.files import read_text

REWRITE = "Write it with: gqlmcp sdl TARGET > FILE"
_STEP_FIELDS = (READS, EACH)

Coordinate = tuple[str, str]
"""The names of a type and of one of its fields."""


def run(invocation: Invocation, check: Path | None) -> int:
    settings = invocation.settings()
    if check is None:
        emit(load_bridge(settings, whole=True).sdl)
        return 0
    saved, bridge = read_text(check), load_bridge(settings, whole=True)
    older = _lacks_a_directive(saved, bridge.schema)
    drift = find_drift(saved, bridge.sdl, str(check), set(_own_fields(bridge.schema)) if older else ())
    emit("\n".join(_report(drift, check, older)))
    return 1 if drift else 0


def _report(drift: list[tuple[str, str]], file: Path, older: bool) -> Iterator[str]:
    for kind in KINDS.values():
        if changes := [text for found, text in drift if found == kind]:
            yield f"{kind.title()} ({len(changes)})"
            yield from (*(f"  - {one_line(text)}" for text in changes), "")
    yield f"{file} is out of date: {counted(len(drift), 'change')}." if drift else f"{file} is up to date."
    if older:
        yield "An older gqlmcp saved it. New directives and newly inferred links are not counted."
    if drift or older:
        yield f"To accept them, run this command with '> {file}' in place of '--check {file}'."


def _lacks_a_directive(saved: str, schema: GraphQLSchema) -> bool:
    """A missing directive shows that an older gqlmcp saved the file, since SDL names no release."""
    declared = set(re.findall(r"\bdirective\s*@(\w+)", saved))
    return any(one.name not in declared for one in schema.directives if not is_specified_directive(one))


def _own_fields(schema: GraphQLSchema) -> Iterator[Coordinate]:
    """The fields that neither the API nor the settings ask for: those of steps, and inferred links."""
    for owner, type_ in schema.type_map.items():
        for name, field in type_.fields.items() if isinstance(type_, GraphQLObjectType) else ():
            binding = binding_of(field)
            if isinstance(binding, Route):
                own = binding.link is not None and binding.link.source == "inferred"
            else:
                own = name in _STEP_FIELDS and not isinstance(binding, Key)
            if own:
                yield owner, name


def find_drift(
    saved: str, present: str, label: str, may_be_new: Collection[Coordinate] = ()
) -> list[tuple[str, str]]:
    """Each change with its kind. Layout, comments and order are no changes: a formatter may have been run."""
    if saved.splitlines() == present.splitlines():
        return []
    old, new = _saved_schema(saved, label), _schema(present)
    # All directives are gqlmcp's own, so a change in them matters only if it breaks a query.
    broken = find_breaking_changes(*(GraphQLSchema(directives=one.directives) for one in (old, new)))
    _leave_out_own_parts(old, new, may_be_new)
    changes = [kind_and_text(change) for change in (*broken, *find_schema_changes(old, new))]
    changes += _deprecations(old, new)
    return changes or _changed_lines(old, new)


def _leave_out_own_parts(old: GraphQLSchema, new: GraphQLSchema, may_be_new: Collection[Coordinate]) -> None:
    for schema in (old, new):
        schema.directives = ()
        if JSON.name in schema.type_map:
            schema.type_map[JSON.name].description = None
    for owner, name in may_be_new:
        before, after = (getattr(schema.get_type(owner), "fields", {}) for schema in (old, new))
        if name not in before:
            del after[name]


def _saved_schema(text: str, label: str) -> GraphQLSchema:
    if not text.strip():
        raise UsageError(f"{label} is empty. {REWRITE}")
    try:
        schema = _schema(text)
    except GraphQLError as error:
        line = f" (line {error.locations[0].line})" if error.locations else ""
        raise UsageError(f"{label} is not a GraphQL schema{line}: {error.message} {REWRITE}") from None
    except (TypeError, RecursionError) as error:
        raise UsageError(f"{label} is not a valid schema: {str(error).splitlines()[0]} {REWRITE}") from None
    if schema.query_type is None:
        raise UsageError(f"{label} has no Query type, so it is not a saved schema. {REWRITE}")
    return schema


class _PlainDescriptions(Visitor):
    """Editors rewrap descriptions and trim their lines."""

    def leave(self, node: Any, key: Any, *_: Any) -> Any:
        return replace(node, value=" ".join(node.value.split())) if key == "description" else None


def _schema(text: str) -> GraphQLSchema:
    return build_ast_schema(visit(parse(text), _PlainDescriptions()))


def _members(schema: GraphQLSchema) -> Iterator[tuple[str, Any]]:
    """All that can be deprecated, by its coordinate."""
    for owner, kind in schema.type_map.items():
        for name, member in {**getattr(kind, "fields", {}), **getattr(kind, "values", {})}.items():
            yield f"{owner}.{name}", member
            for argument_name, argument in getattr(member, "args", {}).items():
                yield f"{owner}.{name}({argument_name}:)", argument


def _deprecations(old: GraphQLSchema, new: GraphQLSchema) -> Iterator[tuple[str, str]]:
    """graphql-core does not report these."""
    before = {name: member.deprecation_reason for name, member in _members(old)}
    for name, member in _members(new):
        reason = member.deprecation_reason
        if before.get(name, reason) != reason:
            yield (
                "safe",
                f"{name} is no longer deprecated." if reason is None else f"{name} is deprecated: {reason}",
            )


def _changed_lines(old: GraphQLSchema, new: GraphQLSchema) -> list[tuple[str, str]]:
    """Whatever else differs. graphql-core has not classified it, so it counts as dangerous."""
    before, after = (print_schema(lexicographic_sort_schema(one)).splitlines() for one in (old, new))
    verbs = {"-": "Removed", "+": "Added"}
    lines = list(unified_diff(before, after, n=0))[2:]
    return [
        ("dangerous", f"{verbs[line[0]]}: {line[1:].strip()}")
        for line in lines
        if line[0] in verbs and line[1:]
    ]
