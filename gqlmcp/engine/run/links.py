"""From the rows that hold a link to the arguments of its calls."""

from collections.abc import Hashable, Sequence
from itertools import chain, repeat
from types import NoneType
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments, Link, LinkInput
from gqlmcp.catalog.paging.rows import Keys, placed
from gqlmcp.engine.meter import Meter
from gqlmcp.engine.plan.links import unknown_scope
from gqlmcp.engine.plan.steps import Fetch
from gqlmcp.engine.run.bad_values import mismatch
from gqlmcp.engine.shaping.field_path import failure_in, split
from gqlmcp.errors import CallError

LinkKey = Hashable
"""The value of a link's one input, or a tuple of several. Any but an integer or a string is held as JSON."""
SCOPE = object()
"""The key under which a row holds the arguments of its call, where a link inherits from them."""
UNKNOWN = b"null"
"""In a key, a part of the scope that neither the row nor its call gives."""

_HASHED_AS_THEY_ARE = frozenset((int, str, bytes, NoneType, CallError))


async def link_keys(meter: Meter, fetch: Fetch, rows: list[dict[Any, Any]]) -> list[Any]:
    """Each row's key, or None where it lacks its id. A link over ids gives a list of keys for each row."""
    link = fetch.route.link
    assert link is not None
    columns = [_input_values(fetch, place, rows) for place in link.inputs]
    if link.source == "inferred":
        _complete_scope(fetch, link.inputs[:-1], columns, rows)
    if link.each is None:
        return _hashable(columns[0]) if len(columns) == 1 else _keys(columns) if columns else [()] * len(rows)
    position = link.inputs.index(link.each)
    ids, columns[position] = columns[position], [0] * len(rows)
    scopes = _keys(columns)
    lists = [
        own if type(scope) is tuple and type(own) is list else []
        for scope, own in zip(scopes, ids, strict=True)
    ]
    hashed = split(await meter.map(_hashable, list(chain.from_iterable(lists))), lists)
    keys: list[Any] = []
    for scope, own, items in zip(scopes, ids, hashed, strict=True):
        if scope is None or own is None:
            keys.append(None)
        elif type(scope) is CallError:
            keys.append([] if own == [] else scope)
        elif type(own) is not list:
            keys.append(own if type(own) is CallError else mismatch("list of ids", own))
        else:
            keys.append(await _keys_of_ids(meter, scope[:position], items, scope[position + 1 :]))
    return keys


def link_arguments(
    link: Link, key: LinkKey, written: Arguments, without: LinkInput | None = None
) -> Arguments:
    """A scope that the caller wrote comes before the inherited one. With neither, it is None."""
    arguments = dict(written)
    for place, held in zip(link.inputs, key if type(key) is tuple else (key,), strict=True):
        if place != without and not (place.inherited and written.get(place.slot) is not None):
            value = jsonio.loads_own(held) if type(held) is bytes else held
            fill(arguments, place, [value] if place.as_list else value)
    return arguments


def fill(arguments: Arguments, place: LinkInput, value: Any) -> None:
    arguments[place.slot] = placed(arguments.get(place.slot), place.inside, value)


def values_at(rows: list[Any], keys: Keys) -> list[Any]:
    for key in keys:
        rows = [
            row.get(key) if type(row) is dict else row if type(row) is CallError else None for row in rows
        ]
    return rows


def id_text(value: Any) -> str | None:
    """One route may give as a number the id that another gives as text. None for what is no id."""
    return str(value) if type(value) in (int, str) else None


def _input_values(fetch: Fetch, place: LinkInput, rows: list[Any]) -> list[Any]:
    if place.source is not None:
        return values_at(list(map(dict.get, rows, repeat(place.source[0]))), place.source[1:])
    return _inherited_values(fetch, place, rows) if place.inherited else [place.constant] * len(rows)


def _inherited_values(fetch: Fetch, place: LinkInput, rows: list[Any]) -> list[Any]:
    if slot := fetch.inherits.get(place.slot):
        return [row.get(SCOPE, {}).get(slot, UNKNOWN) for row in rows]
    return [UNKNOWN] * len(rows)


def _complete_scope(
    fetch: Fetch, scope: Sequence[LinkInput], columns: list[list[Any]], rows: list[Any]
) -> None:
    """Where a row leaves out a part of its scope, put in that of its call, or else an error."""
    if not any(None in column for column in columns[: len(scope)]):
        return
    of_call = [_inherited_values(fetch, place, rows) for place in scope]
    # A row that names another owner than its call does is not in that call's repository either.
    elsewhere = {
        index
        for column, given in zip(columns, of_call, strict=False)
        for index, (own, theirs) in enumerate(zip(column, given, strict=True))
        if own is not None and theirs is not UNKNOWN and id_text(own) != id_text(theirs)
    }
    for place, column, given in zip(scope, columns, of_call, strict=False):
        # The caller can write a scope that may be inherited, so its lack is an error only at the call.
        unknown = UNKNOWN if place.inherited else unknown_scope(fetch, [place.slot])
        for index, own in enumerate(column):
            if own is None:
                column[index] = unknown if given[index] is UNKNOWN or index in elsewhere else given[index]


def _keys(columns: list[list[Any]]) -> list[Any]:
    keys = list(zip(*map(_hashable, columns), strict=True))
    if any(CallError in set(map(type, column)) for column in columns):
        return [None if None in key else failure_in(key) for key in keys]
    return (
        [None if None in key else key for key in keys] if any(None in column for column in columns) else keys
    )


async def _keys_of_ids(
    meter: Meter, before: tuple[Any, ...], ids: list[Any], after: tuple[Any, ...]
) -> list[Any]:
    return await meter.each(lambda one: None if one is None else (*before, one, *after), ids)


def _hashable(values: list[Any]) -> list[Any]:
    if _HASHED_AS_THEY_ARE.issuperset(map(type, values)):
        return values
    return [value if type(value) in _HASHED_AS_THEY_ARE else jsonio.dumps(value) for value in values]
