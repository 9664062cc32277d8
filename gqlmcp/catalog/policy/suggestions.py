"""POSTs that look like reads. They are only ever suggested: a wrong guess would let a write through."""

import glob
import re
from collections.abc import Iterable

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.names import snake
from gqlmcp.catalog.openapi.endpoints import PATH_VARIABLE
from gqlmcp.catalog.policy.exposure import WRITE_NOT_SELECTED, WRITES_OFF

_READING = re.compile(
    "read|get|list|search|query|filter|find|lookup|count|paginate|history|describe|retrieve"
)
_WRITING = re.compile(
    "create|add|new|insert|update|edit|modify|set|put|patch|upsert|save|delete|remove|clear|reset|purge|"
    "cancel|start|stop|execute|trigger|submit|send|import|upload|mark|register|generate|login|logout|"
    "token|refresh|acquire"
)


def likely_reads(operations: Iterable[Operation]) -> tuple[str, ...]:
    """A selector for each, which matches no other operation."""
    return tuple(
        f"POST {glob.escape(operation.path)}"
        for operation in operations
        if operation.method == "POST" and operation.writes and _could_show(operation) and _reads(operation)
    )


def _could_show(operation: Operation) -> bool:
    return operation.callable or operation.reason in (WRITES_OFF, WRITE_NOT_SELECTED)


def _reads(operation: Operation) -> bool:
    """By the verb that its name begins with, or by the last segment of its path."""
    own_name = operation.aliases[0] if operation.aliases else operation.name
    name = snake(own_name.rpartition("/")[2].rpartition(".")[2]).split("_")
    last_segment = operation.path.rstrip("/").rpartition("/")[2]
    action = [""] if PATH_VARIABLE.fullmatch(last_segment) else snake(last_segment).split("_")
    if any(map(_WRITING.fullmatch, (*name, *action))):
        return False
    return any(map(_READING.fullmatch, (name[0], action[0], action[-1])))
