"""Names that every MCP client takes."""

import re
from collections.abc import Collection, Sequence

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.names import assign, fingerprint, key_names

MAX_LENGTH = 64
"""Of a tool's name with its client's prefix, and of an argument's name."""
# Anthropic's API refuses a whole tool list for one argument whose name does not match this.
_ARGUMENT = re.compile(r"[A-Za-z0-9_.-]+")


def tool_names(operations: Sequence[Operation], taken: Collection[str], limit: int) -> dict[Operation, str]:
    """Each operation's name. Those that share one gain their group, then their method, then a digest.

    A service's name always comes first, so that no tool is renamed when another service joins.
    """

    def choices(operation: Operation) -> list[str]:
        grouped = "_".join((*operation.group, operation.name))
        last = f"{grouped}_{fingerprint(operation.label)}"
        plain = f"{operation.group[0]}_{operation.name}" if operation.service else operation.name
        return [
            shortened(name, limit) for name in (plain, grouped, f"{grouped}_{operation.method.lower()}", last)
        ]

    return assign(operations, choices, taken)


def argument_names(places: Sequence[tuple[str, str]], taken: Collection[str]) -> dict[tuple[str, str], str]:
    """The name for each (location, name in the request). In a clash a parameter gains its location."""
    keys = [key for _, key in places]
    plain = key_names(keys) | {key: key for key in keys if _ARGUMENT.fullmatch(key)}

    def choices(place: tuple[str, str]) -> list[str]:
        location, key = place
        name, suffixed = shortened(plain[key]), shortened(f"{plain[key]}__{location}")
        # A body's property tries its plain name twice, and so gets it once a parameter has taken a suffix.
        return [name, name, suffixed] if location == "body" else [name, suffixed]

    return assign(places, choices, taken)


def shortened(name: str, limit: int = MAX_LENGTH) -> str:
    if len(name) <= limit:
        return name
    digest = fingerprint(name)
    return f"{name[: limit - len(digest) - 1]}_{digest}"


def title_of(name: str) -> str:
    return name.replace("_", " ").strip().capitalize() or name
