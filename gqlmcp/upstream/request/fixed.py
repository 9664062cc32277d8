"""Puts the operator's fixed values in a request, and keeps a caller's out of those places."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from gqlmcp.catalog.model import Arguments, Fixed
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.catalog.shapes import ABSENT


def fixed_parameters(fixed: Iterable[Fixed]) -> Arguments:
    return {one.parameter.slot: one.value for one in fixed if one.parameter and one.value is not ABSENT}


def check_query(query: str, fixed: Iterable[Fixed]) -> None:
    """An object that spreads over the query could bring any name. Raises ValueError."""
    closed = {
        plain(one.parameter.name) for one in fixed if one.parameter and one.parameter.location == "query"
    }
    for name, _ in parse_qsl(query, keep_blank_values=True) if closed else ():
        if plain(name.partition("[")[0]) in closed or plain(name) in closed:
            raise ValueError(f"only the operator sets {name!r}. Leave it out")


def fixed_body(body: Any, fixed: Iterable[Fixed]) -> Any:
    """Raises ValueError."""
    for one in fixed:
        body = body if one.parameter else _with(body, one.keys, one.value)
    return body


def _with(holder: Any, keys: tuple[str, ...], value: Any) -> Any:
    """Some servers read keys in any letter case, so every spelling of the key is replaced."""
    if holder is None and value is ABSENT:
        return None
    if not isinstance(holder, dict | None):
        raise ValueError(f"the operator sets its {keys[0]!r}, so it must be an object")
    holder = holder or {}
    others = {key: item for key, item in holder.items() if plain(key) != plain(keys[0])}
    if len(keys) == 1:
        return others if value is ABSENT else {**others, keys[0]: value}
    is_unset = keys[0] not in holder and value is ABSENT
    return others if is_unset else {**others, keys[0]: _with(holder.get(keys[0]), keys[1:], value)}
