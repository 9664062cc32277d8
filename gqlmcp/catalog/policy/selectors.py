"""Selectors: a glob over the path, `METHOD glob`, or a glob over an operation's name."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from gqlmcp.catalog.model import Operation
from gqlmcp.errors import SettingsError, did_you_mean


def matches(selector: str, operation: Operation) -> bool:
    selector = selector.strip()
    method, _, pattern = selector.partition(" ")
    if pattern and method.upper() == operation.method and _fits(operation.path, pattern.strip()):
        return True
    # Only a selector with a dot sees the group: `--read 'search*'` must not take every write in `search`.
    name = operation.field if "." in selector else operation.name
    return selector in operation.aliases or _fits(operation.path, selector) or _fits(name, selector)


def select(selector: str, operations: Sequence[Operation], setting: str) -> list[Operation]:
    """The operations that a selector matches. None is an error: a typo must not expose a route."""
    found = [operation for operation in operations if matches(selector, operation)]
    if not found:
        known = (
            text
            for operation in operations
            for text in (operation.label, operation.path, operation.name, operation.field)
        )
        raise SettingsError(
            f"{setting} {selector!r} matches no operation.{did_you_mean(selector, known)} "
            "A selector is a glob over the path, 'METHOD glob' or an operation's name."
        )
    return found


def select_any(selectors: Iterable[str], operations: Sequence[Operation], setting: str) -> set[Operation]:
    return {operation for selector in selectors for operation in select(selector, operations, setting)}


def select_tagged(patterns: Iterable[str], operations: Sequence[Operation], setting: str) -> set[Operation]:
    """The operations that have a tag which matches any of the globs."""
    tags = {tag for operation in operations for tag in operation.tags}
    chosen: set[str] = set()
    for pattern in patterns:
        found = [tag for tag in tags if _fits(tag, pattern)]
        if not found:
            raise SettingsError(f"{setting} {pattern!r} matches no tag.{did_you_mean(pattern, tags)}")
        chosen.update(found)
    return {operation for operation in operations if not chosen.isdisjoint(operation.tags)}


def _fits(text: str, pattern: str) -> bool:
    return text == pattern or fnmatchcase(text, pattern)
