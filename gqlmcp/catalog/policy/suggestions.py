"""Settings that an API may need, as for a POST that only reads. A guess is only ever suggested."""

import glob
import re
from collections.abc import Iterable, Iterator, Mapping

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.names import snake
from gqlmcp.catalog.paths import PATH_VARIABLE
from gqlmcp.catalog.policy.actions import READING_VERBS, may_act, name_words
from gqlmcp.catalog.policy.exposure import WRITE_NOT_SELECTED, WRITES_OFF
from gqlmcp.catalog.shapes import ListOf, MapOf, Object, Property, Ref, Shape, alternatives, parts

_WRITING = re.compile(
    "create|add|new|insert|update|edit|modify|set|put|patch|upsert|save|delete|remove|clear|reset|purge|"
    "cancel|start|stop|execute|trigger|submit|send|import|upload|mark|register|generate|login|logout|"
    "token|refresh|acquire"
)


def selector_of(operation: Operation) -> str:
    """A selector that matches no other operation."""
    return glob.escape(operation.label)


def likely_reads(operations: Iterable[Operation]) -> tuple[str, ...]:
    """Selectors of the POSTs that are named like reads."""
    return tuple(
        selector_of(operation)
        for operation in operations
        if operation.method == "POST" and operation.writes and _could_show(operation) and _reads(operation)
    )


def really_writes(operation: Operation) -> bool:
    """False for a POST that counts as a write but is named like a read."""
    return operation.writes and not likely_reads([operation])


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


def likely_slashes(operations: Iterable[Operation]) -> tuple[str, ...]:
    """Names for `--slash-parameter`."""
    parameters = (item for operation in operations if operation.callable for item in operation.parameters)
    return tuple(sorted({item.name for item in parameters if item.may_hold_slashes}))


def with_nested_keys(operations: Iterable[Operation], objects: Mapping[str, Object]) -> tuple[str, ...]:
    """Those that can send an object inside a query parameter or a form, while nobody has said how."""

    def members(shape: Shape) -> Iterator[Property]:
        keys = (one.key for one in alternatives(shape) if isinstance(one, Ref))
        return (item for key in keys for item in objects[key].writable)

    def inner_shapes(operation: Operation) -> Iterator[Shape]:
        for item in operation.parameters:
            if item.location == "query" and item.style == "form" and item.explode and not item.media_type:
                yield from (member.shape for member in members(item.shape))
                yield from [item.shape] if isinstance(item.shape, ListOf) else ()
        for body in (operation.body, *operation.body.others) if operation.body else ():
            if body.kind in ("form", "multipart"):
                yield from (item.shape for item in members(body.shape) if item.key not in body.encodings)

    return tuple(
        operation.label
        for operation in operations
        if operation.callable
        and operation.nested_keys is None
        and any(isinstance(part, Ref | MapOf) for shape in inner_shapes(operation) for part in parts(shape))
    )
