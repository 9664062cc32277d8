"""The changes between two schemas: their wording, and what a reload logs of them."""

import logging
from textwrap import shorten

from graphql.utilities import (
    BreakingChangeType,
    DangerousChangeType,
    SafeChangeType,
    SchemaChange,
    find_schema_changes,
)

from gqlmcp.services.graph import Graph

logger = logging.getLogger("gqlmcp")

MOST_LISTED = 50
KINDS = {BreakingChangeType: "breaking", DangerousChangeType: "dangerous", SafeChangeType: "safe"}


def kind_and_text(change: SchemaChange) -> tuple[str, str]:
    return KINDS[type(change.type)], shorten(change.description, 240, placeholder=" ...")


def changes_between(old: Graph, new: Graph) -> list[str]:
    """A line for each, the breaking ones first. Empty if callers can see no difference."""
    if not old.has("api"):
        return []
    lines = [f"service {name!r} has joined" for name in old.api.catalog.down if not new.members[name].down]
    if not lines and old.api.sdl != new.api.sdl:
        changes = map(kind_and_text, find_schema_changes(old.api.schema, new.api.schema))
        lines = sorted(map(": ".join, changes)) or ["safe: descriptions, deprecations or the order of fields"]
    if old.has("engine"):
        before, after = ({name: one.query for name, one in each.engine.saved.items()} for each in (old, new))
        changed = (name for name in sorted(before | after) if before.get(name) != after.get(name))
        lines += (
            f"saved operation {name} is {'new or changed' if name in after else 'gone'}" for name in changed
        )
    return lines


def log_changes(server: str, lines: list[str]) -> None:
    subject = f"The schema of server {server!r}" if server else "The schema"
    if not lines:
        logger.info("%s is unchanged.", subject)
        return
    # A description is the document's text, which must not forge a line or steer a terminal.
    shown = [line if line.isprintable() else repr(line) for line in lines[:MOST_LISTED]]
    shown += [f"and {len(lines) - MOST_LISTED:,} more"] if len(lines) > MOST_LISTED else []
    breaks = any(line.startswith("breaking") for line in lines)
    logger.log(
        logging.WARNING if breaks else logging.INFO, "%s has changed:\n  %s", subject, "\n  ".join(shown)
    )
