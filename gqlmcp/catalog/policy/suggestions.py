"""Operations that may be on the wrong side of read and write. A guess is only ever suggested."""

import glob
import re
from collections.abc import Iterable

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.names import snake
from gqlmcp.catalog.paths import PATH_VARIABLE
from gqlmcp.catalog.policy.actions import READING_VERBS, may_act, name_words
from gqlmcp.catalog.policy.exposure import WRITE_NOT_SELECTED, WRITES_OFF

_WRITING = re.compile(
    "create|add|new|insert|update|edit|modify|set|put|patch|upsert|save|delete|remove|clear|reset|purge|"
    "cancel|start|stop|execute|trigger|submit|send|import|upload|mark|register|generate|login|logout|"
    "token|refresh|acquire"
)


def selector_of(operation: Operation) -> str:
    """A selector that matches no other operation."""
    return f"{operation.method} {glob.escape(operation.path)}"


def likely_reads(operations: Iterable[Operation]) -> tuple[str, ...]:
    """Selectors of the POSTs that are named like reads."""
    return tuple(
        selector_of(operation)
        for operation in operations
        if operation.method == "POST" and operation.writes and _could_show(operation) and _reads(operation)
    )


def likely_writes(operations: Iterable[Operation]) -> tuple[str, ...]:
    """Selectors of the exposed GETs that may change something, unless `--read` has settled it."""
    return tuple(
        selector_of(operation)
        for operation in operations
        if operation.callable and not (operation.writes or operation.confirmed_read) and may_act(operation)
    )


def _could_show(operation: Operation) -> bool:
    return operation.callable or operation.reason in (WRITES_OFF, WRITE_NOT_SELECTED)


def _reads(operation: Operation) -> bool:
    """By the verb that its name begins with, or by the last segment of its path."""
    name = name_words(operation)
    last_segment = operation.path.rstrip("/").rpartition("/")[2]
    action = [""] if PATH_VARIABLE.fullmatch(last_segment) else snake(last_segment).split("_")
    if any(map(_WRITING.fullmatch, (*name, *action))):
        return False
    return not READING_VERBS.isdisjoint((name[0], action[0], action[-1]))
