"""Puts the operator's fixed values in a request, and keeps a caller's out of those places."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl

from gqlmcp import jsonio
from gqlmcp.catalog.model import EACH_ITEM, Arguments, Fixed
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.catalog.shapes import ABSENT
from gqlmcp.upstream.messages import HttpRequest
from gqlmcp.upstream.request.styles import text_of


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


def check_file(content: bytes, fixed: Sequence[Fixed]) -> None:
    """A route that reads its own body may take these bytes for JSON. Raises ValueError."""
    value = jsonio.container_in(content.decode("utf-8-sig", "replace"))
    if value is not None and fixed_body(value, fixed) != value:
        raise ValueError("it is JSON with a key that only the operator sets. Leave that key out")


def has_fixed_values(request: HttpRequest, variables: Mapping[str, str], fixed: Iterable[Fixed]) -> bool:
    """For a request that a redirect has made. `variables` are those of its path."""
    sent = {
        "path": list(variables.items()),
        "query": parse_qsl(request.query, keep_blank_values=True),
        "header": [(name.decode(), value.decode("latin-1")) for name, value in request.headers],
    }
    cookies = (pair for name, text in sent["header"] if name == "cookie" for pair in text.split(";"))
    sent["cookie"] = [pair.partition("=")[::2] for pair in cookies]
    for one in fixed:
        if one.parameter is None:
            if request.body is not None:
                return False
            continue
        pairs = sent.get(one.parameter.location, ())
        found = [text for name, text in pairs if plain(name) == plain(one.parameter.name)]
        values = one.value if isinstance(one.value, list) else [one.value]
        if found != [text_of(value) for value in values if value not in (ABSENT, None)]:
            return False
    return True


def fixed_body(body: Any, fixed: Iterable[Fixed]) -> Any:
    """Raises ValueError."""
    for one in fixed:
        if one.parameter is None:
            body = _with(body, one.keys, one)
    return body


def _with(holder: Any, keys: tuple[str, ...], fixed: Fixed) -> Any:
    """Some servers read keys in any letter case, so every spelling of the key is replaced."""
    key, is_optional = keys[0], fixed.value is ABSENT or fixed.only_replaces
    if holder is None and (is_optional or EACH_ITEM in keys):
        return None
    if isinstance(holder, list) and (key == EACH_ITEM or fixed.only_replaces):
        return [_with(item, keys[key == EACH_ITEM :], fixed) for item in holder]
    if key == EACH_ITEM:
        return _with(holder, keys[1:], fixed)
    if not isinstance(holder, dict | None):
        if fixed.only_replaces:
            return holder
        raise ValueError(f"the operator sets its {key!r}, so it must be an object")
    holder = holder or {}
    others = {name: item for name, item in holder.items() if plain(name) != plain(key)}
    if len(keys) > 1:
        inner = _with(holder.get(key), keys[1:], fixed)
        return others if inner is None and key not in holder else {**others, key: inner}
    if fixed.only_replaces and fixed.value is not ABSENT:
        return {name: others.get(name, fixed.value) for name in holder}
    return others if fixed.value is ABSENT else {**others, key: fixed.value}
