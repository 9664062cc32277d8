"""`gqlmcp sdl`, and the changes between a saved schema and the present one."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import unified_diff
from pathlib import Path
from textwrap import shorten
from typing import Any

from graphql import (
    GraphQLError,
    GraphQLSchema,
    Visitor,
    build_ast_schema,
    lexicographic_sort_schema,
    parse,
    print_schema,
    visit,
)
from graphql.utilities import BreakingChangeType, DangerousChangeType, SafeChangeType, find_schema_changes

from gqlmcp.cli.output import counted, emit, one_line
from gqlmcp.cli.start import Invocation, load_bridge
from gqlmcp.errors import UsageError
from gqlmcp.settings.files import read_text

KINDS = {BreakingChangeType: "breaking", DangerousChangeType: "dangerous", SafeChangeType: "safe"}
REWRITE = "Write it with: gqlmcp sdl TARGET > FILE"


def run(invocation: Invocation, check: Path | None) -> int:
    settings = invocation.settings()
    if check is None:
        emit(load_bridge(settings).sdl)
        return 0
    saved = read_text(check)
    drift = find_drift(saved, load_bridge(settings).sdl, str(check))
    if not drift:
        emit(f"{check} is up to date.")
        return 0
    lines = []
    for kind in KINDS.values():
        if changes := [text for found, text in drift if found == kind]:
            lines += [f"{kind.title()} ({len(changes)})", *(f"  - {one_line(text)}" for text in changes), ""]
    lines.append(f"{check} is out of date: {counted(len(drift), 'change')}.")
    lines.append(f"To accept them, run this command with '> {check}' in place of '--check {check}'.")
    emit("\n".join(lines))
    return 1


def find_drift(saved: str, present: str, label: str) -> list[tuple[str, str]]:
    """Each change with its kind. Layout, comments and order are no changes: a formatter may have been run."""
    if saved.splitlines() == present.splitlines():
        return []
    old, new = _saved_schema(saved, label), _schema(present)
    changes = [
        (KINDS[type(change.type)], shorten(change.description, 240, placeholder=" ..."))
        for change in find_schema_changes(old, new)
    ]
    changes += _deprecations(old, new)
    return changes or _changed_lines(old, new)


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
    """Whatever else differs. Nothing vouches for it, so it counts as dangerous."""
    before, after = (print_schema(lexicographic_sort_schema(one)).splitlines() for one in (old, new))
    verbs = {"-": "Removed", "+": "Added"}
    lines = list(unified_diff(before, after, n=0))[2:]
    return [
        ("dangerous", f"{verbs[line[0]]}: {line[1:].strip()}")
        for line in lines
        if line[0] in verbs and line[1:]
    ]
