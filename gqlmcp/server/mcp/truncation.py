"""Make a GraphQL response fit a tool result, and say in it what was cut and how to get the rest."""

from dataclasses import dataclass
from typing import Any

import msgspec

from gqlmcp import jsonio
from gqlmcp.engine.run.account import numbers_of
from gqlmcp.errors import Code
from gqlmcp.jsonio import raw_members
from gqlmcp.server.mcp.cutting import MARK, Cut, Cutter, Fitted

_FIRST_NOTICE = 640
"""Room for the first notice at its longest. It must leave some of the smallest `max_result_bytes`."""
_SHOWN_PATH = 160


@dataclass(frozen=True, slots=True)
class Advice:
    """What the caller of one tool can do about a cut."""

    narrow: str
    can_slice: bool = False
    wrote: bool = False


def truncate(body: bytes, limit: int, advice: Advice) -> bytes:
    if len(body) <= limit:
        return body
    body, accounts = _without_accounts(body, limit) if b'"each":{' in body else (body, None)
    if accounts is None:
        return jsonio.dumps(_cut(body, limit, advice))
    response = _cut(body, limit - len(accounts) - len(',"extensions":{"each":}'), advice)
    others = jsonio.loads_own(jsonio.dumps(response.get("extensions", {})))
    return jsonio.dumps({**response, "extensions": {"each": msgspec.Raw(accounts), **others}})


def _without_accounts(body: bytes, limit: int) -> tuple[bytes, bytes | None]:
    """`extensions.each` is never cut. If it would take half of the room, it keeps only its numbers."""
    response = raw_members(body)
    extensions = raw_members(response.get("extensions", b"{}"))
    if "each" not in extensions:
        return body, None
    accounts = bytes(extensions.pop("each"))
    if len(accounts) > limit // 2:
        accounts = jsonio.dumps({path: numbers_of(one) for path, one in jsonio.loads(accounts).items()})
    return jsonio.dumps({**response, "extensions": extensions}), accounts


def _cut(body: bytes, limit: int, advice: Advice) -> dict[str, Any]:
    limit = max(limit, _FIRST_NOTICE + 200)
    cutter = Cutter(body)
    reserved = _FIRST_NOTICE
    fitted = cutter.fit(limit - reserved)
    wanted = sum(len(notice) + 1 for notice in _notices(fitted.cuts, max(reserved, limit // 8), advice))
    if wanted + 50 > reserved and limit // 8 > reserved:
        fitted = cutter.fit(limit - wanted - 100)
    return _with_errors(fitted, _notices(fitted.cuts, limit - fitted.size - len(',"errors":[]'), advice))


def _with_errors(fitted: Fitted, notices: list[msgspec.Raw]) -> dict[str, Any]:
    response: dict[str, Any] = (
        raw_members(fitted.value) if isinstance(fitted.value, msgspec.Raw) else fitted.value
    )
    errors = response.get("errors", [])
    if isinstance(errors, msgspec.Raw):
        errors = jsonio.loads_deep(bytes(errors))
    return {**response, "errors": [*errors, *notices]} if notices else response


def _notices(cuts: list[Cut], room: int, advice: Advice) -> list[msgspec.Raw]:
    """An error for each cut, as far as there is room. The first has the advice and the number of cuts."""
    notices: list[msgspec.Raw] = []
    for cut in cuts:
        notice = _notice(cut)
        if not notices:
            others = f" It is the largest of {len(cuts)} cuts." if len(cuts) > 1 else ""
            notice["message"] += f"{others} {_remedy(cut, advice)}"
        encoded = jsonio.dumps(notice)
        room -= len(encoded) + 1
        if room < 0:
            break
        notices.append(msgspec.Raw(encoded))
    return notices


def _notice(cut: Cut) -> dict[str, Any]:
    section, *path = cut.place.path() or ["the response"]
    shown = _start_of(path)
    what = f"the first {cut.kept} of {cut.total} {cut.unit}"
    if section != "data":
        what += f" in {section}"
    if cut.unit == "characters":
        what += f", up to {MARK}"
    if len(shown) < len(path):
        what += f", {len(path) - len(shown)} levels below this path"
    return {
        "message": f"Result too large: kept {what}.",
        **({"path": shown} if section == "data" else {}),
        "extensions": {"code": Code.RESULT_TRUNCATED, "kept": cut.kept, "total": cut.total},
    }


def _start_of(path: list[str | int]) -> list[str | int]:
    room = _SHOWN_PATH
    for length, key in enumerate(path):
        room -= len(jsonio.dumps(key)) + 1
        if room < 0:
            return path[:length]
    return path


def _remedy(cut: Cut, advice: Advice) -> str:
    if advice.wrote:
        return "The write succeeded: do not repeat it. Get the rest with a read."
    if cut.place.path()[:1] == ["errors"]:
        return "Act on the errors that are shown."
    if advice.can_slice and cut.unit == "items" and cut.kept:
        return f"Get the next with @slice(offset: {cut.kept}), plus any offset you gave; or {advice.narrow}."
    return f"To get the rest, {advice.narrow}."
