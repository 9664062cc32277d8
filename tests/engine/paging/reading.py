"""The one way in which tests read a list."""

import json
from dataclasses import dataclass

from gqlmcp.engine.paging import Pages, Progress
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream import caller_with


@dataclass
class Whole:
    rows: list
    progress: Progress
    calls: int

    @property
    def doubt(self):
        """The message of the INCOMPLETE error, if there is one."""
        error = self.progress.doubt
        assert error is None or error.code == Code.INCOMPLETE
        return error and error.message


def operation_of(bridge, label):
    return next(item for item in bridge.api.catalog.operations if label in (item.label, item.name))


def slots_of(operation, arguments):
    slots = {item.name: item.slot for item in operation.parameters} | {"body": ("body", "")}
    return {slots[name]: value for name, value in (arguments or {}).items()}


async def read_all(bridge, operation, arguments=None, *, at=None, headers=None, onward=False, **need):
    """The rows that a directive on the list at `at` sees. Arguments go by wire name.

    By default every row is needed, as for a sort. `wanted=5` is a lone slice, and `until=test` a filter with
    a slice that stops at the first page with a match.
    """
    operation, session, calls = (
        operation_of(bridge, operation),
        bridge.upstream.session(caller_with(headers or {})),
        [],
    )
    at = (
        (operation.paging and operation.paging.rows) or ()
        if at is None
        else tuple(filter(None, at.split(".")))
    )

    def calls_left():
        return bridge.settings.max_calls - len(calls)

    def call(arguments):
        if not calls_left():
            raise CallError(Code.LIMIT_EXCEEDED, "Too many route calls.")
        calls.append(arguments)
        return session.call(operation, arguments)

    wanted, until = need.get("wanted"), need.get("until")
    options = {"wanted": wanted, "exhaustive": not (wanted or until), "onward": onward}
    pages, rows = (
        Pages(operation, slots_of(operation, arguments), call, calls_left, places=[at], **options),
        [],
    )
    try:
        while not (until and any(map(until, rows))) and (page := await pages.next()):
            found = page.reply.value if page.reply.json is None else json.loads(page.reply.json)
            for key in at:
                found = (found or {}).get(key)
            rows += [row for index, row in enumerate(found or ()) if index not in page.repeated]
        await pages.confirm()
    finally:
        pages.close()
    return Whole(rows[:wanted], pages.progress, len(calls))
