"""Selectors: a glob over the path, `METHOD glob`, or a glob over an operation's name.

With several services, `NAME:` in front keeps one to that service.
"""

from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.path_values import variable_name
from gqlmcp.catalog.paths import PATH_VARIABLE
from gqlmcp.errors import SettingsError, did_you_mean


def matches(selector: str, operation: Operation) -> bool:
    selector = _within(selector, operation.service)
    method, _, pattern = selector.partition(" ")
    if pattern and method.upper() == operation.method and _fits(operation.path, pattern.strip()):
        return True
    # Only a selector with a dot sees the group: `--read 'search*'` must not take every write in `search`.
    name = operation.field if "." in selector else operation.name
    if operation.service and "." in selector and _fits(name.partition(".")[2], selector):
        return True
    return selector in operation.aliases or _fits(operation.path, selector) or _fits(name, selector)


def may_select_in(selector: str, some: Collection[str], services: Collection[str]) -> bool:
    """Whether it names one of some services, or none at all."""
    name = selector.partition(":")[0].strip()
    return name in some if ":" in selector and name in services else bool(some)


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
    chosen: set[Operation] = set()
    for pattern in patterns:
        found = [operation for operation in operations if has_tag(pattern, operation)]
        if not found:
            tags = {tag for operation in operations for tag in operation.tags}
            raise SettingsError(f"{setting} {pattern!r} matches no tag.{did_you_mean(pattern, tags)}")
        chosen.update(found)
    return chosen


def has_tag(pattern: str, operation: Operation) -> bool:
    """A tag may hold a colon itself, so the pattern is tried as it stands too."""
    own = _within(pattern, operation.service) if operation.service else pattern
    return any(_fits(tag, pattern) or _fits(tag, own) for tag in operation.tags)


def select_variable(name: str, operations: Sequence[Operation], setting: str) -> None:
    """Raises SettingsError unless some path has this variable."""
    known = {variable_name(found) for one in operations for found in PATH_VARIABLE.findall(one.path)}
    if name not in known:
        raise SettingsError(f"{setting} {name!r} is in no path.{did_you_mean(name, known)}")


def _within(selector: str, service: str) -> str:
    """Without this service's name. With another's name in front, it goes on to match nothing."""
    name, colon, rest = selector.partition(":")
    return rest.strip() or "*" if service and colon and name.strip() == service else selector.strip()


def _fits(text: str, pattern: str) -> bool:
    return text == pattern or fnmatchcase(text, pattern)
