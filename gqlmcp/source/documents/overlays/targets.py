"""The nodes that a JSONPath (RFC 9535) selects, and why it selects none."""

import re
from contextlib import suppress
from typing import Any

from jsonpath_rfc9535 import JSONPathError, find

from gqlmcp.catalog.openapi.document import Node, reference_of
from gqlmcp.errors import did_you_mean

Location = tuple[str | int, ...]

_KEYS_SHOWN = 8
_STEPS_TRIED = 20
_NEXT_NAME = re.compile(r"""\.(\w+)|\[\s*(['"])(.*?)\2\s*\]|\[(\d+)\]""").match


def select(query: str, document: Node) -> dict[Location, Any]:
    """Raises ValueError for a bad query, and for one that matches nothing."""
    try:
        found = {node.location: node.value for node in find(query, document)}
    except JSONPathError as error:
        raise ValueError(
            f"{query} cannot be run as JSONPath: {error.args[0]}. It starts with $, and a name with any "
            "other character than letters, digits and _ goes in brackets: $.paths['/pets'].get['x-internal']."
        ) from None
    if not found:
        raise ValueError(f"{query} matches nothing.{_nearest(query, document)}")
    return found


def spelled(location: Location) -> str:
    return "$" + "".join(f".{step}" if str(step).isidentifier() else f"[{step!r}]" for step in location)


def _nearest(query: str, document: Node) -> str:
    """What the longest start of the query leads to."""
    if "openapi" not in document and re.search(r"\b(components|requestBody|content|servers)\b", query):
        return " The document is Swagger 2.0, and an overlay applies to it as it is written: $.definitions."
    for step in reversed(list(re.finditer(r"(?<!\.)[.\[]", query))[-_STEPS_TRIED:]):
        start, rest = query[: step.start()], query[step.start() :]
        with suppress(JSONPathError):
            if nodes := find(start, document):
                return _contents(start, [node.value for node in nodes], rest)
    return ""


def _contents(start: str, values: list[Any], rest: str) -> str:
    if reference := reference_of(values[0]):
        return f" {start} is a $ref, which a target does not follow. Target {reference} where it is written."
    keys = list(dict.fromkeys(key for value in values if isinstance(value, dict) for key in value))
    step = _NEXT_NAME(rest)
    if not step or not keys:
        return f" It matches as far as {start}."
    if step[4] in keys:
        return f" A key needs quotes: {start}['{step[4]}']."
    wanted = step[1] or step[4] or step[3]
    more = f" and {len(keys) - _KEYS_SHOWN:,} more" if len(keys) > _KEYS_SHOWN else ""
    listed = f" It has {', '.join(map(repr, keys[:_KEYS_SHOWN]))}{more}."
    return f" {start} has no {wanted!r}.{did_you_mean(wanted, keys) or listed}"
