"""What links need of a decoded answer: that a filter was obeyed, and that its rows know their scope."""

import sys
from functools import partial
from typing import Any

from gqlmcp.catalog.model import Arguments, Link
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.engine.meter import Meter
from gqlmcp.engine.plan.steps import Fetch
from gqlmcp.engine.refusal import shown
from gqlmcp.engine.run.links import SCOPE, id_text, values_at
from gqlmcp.engine.shaping.field_path import annotated
from gqlmcp.errors import CallError, Code

_UNITS_PER_COPY = 4
_SAMPLED: dict[type, int] = {list: 3, dict: 32}


async def for_links(meter: Meter, fetch: Fetch, arguments: Arguments, answer: Any) -> Any:
    """The answer of a call with these arguments, or of one page of it. Raises CallError."""
    if (link := fetch.route.link) and link.check:
        await _check_rows(meter, link, arguments, answer)
    for keys in fetch.heirs:
        answer = await _with_scope(meter, answer, keys, arguments)
    return answer


def memory_of(value: Any, depth: int = 6) -> int:
    """Roughly the bytes of a decoded value, judged by a few parts of each list and object."""
    if type(value) not in (dict, list) or not value or not depth:
        return sys.getsizeof(value)
    parts = value if type(value) is list else [one for key, one in value.items() if type(key) is str]
    sample = parts[:: len(parts) // _SAMPLED[type(value)] + 1]
    inside = sum(memory_of(part, depth - 1) for part in sample)
    return sys.getsizeof(value) + inside * len(parts) // max(1, len(sample))


async def _check_rows(meter: Meter, link: Link, arguments: Arguments, answer: Any) -> None:
    """Refuse a row of another parent. Dropping it would leave the page short and the total wrong."""
    assert link.check is not None
    place, rows_at, keys = link.check
    (sent,), (rows,) = values_at([arguments[place.slot]], place.inside), values_at([answer], rows_at)
    parent = sent[0] if place.as_list else sent
    for held in await meter.map(partial(values_at, keys=keys), rows if type(rows) is list else []):
        if held != parent and type(held) is not CallError and id_text(held) != str(parent):
            name = ".".join(place.inside) or place.slot[1]
            message = (
                f"{link.operation.label} did not keep to its filter: asked for {name} = {shown(parent)}, it "
                f"gave a row whose {'.'.join(keys)} is {shown(held)}. Trust no count from this link. "
                f'Read that route itself, with @where(field: "{".".join(keys)}", eq: {shown(parent)}).'
            )
            raise CallError(Code.BAD_RESPONSE, message)


async def _with_scope(meter: Meter, answer: Any, keys: Keys, arguments: Arguments) -> Any:
    """A copy, in which the object or the rows at these keys hold the arguments."""
    if not keys:
        if type(answer) is list:
            return await meter.each(lambda row: _with(row, SCOPE, arguments), answer, _UNITS_PER_COPY)
        return _with(answer, SCOPE, arguments)
    if type(answer) is not dict or keys[0] not in answer:
        return answer
    return _with(answer, keys[0], await _with_scope(meter, answer[keys[0]], keys[1:], arguments))


def _with(row: Any, key: Any, value: Any) -> Any:
    if type(row) is dict:
        row = annotated(row)
        row[key] = value
    return row
