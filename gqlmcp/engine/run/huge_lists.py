"""The rows of a huge reply stay JSON until their chunk is due, and are let go after it.

As objects all at once, they would hold the event loop while they are made, at each pass of the garbage
collector, and while they are freed.
"""

import asyncio
from dataclasses import dataclass
from typing import Any

from msgspec import DecodeError, Raw

from gqlmcp import jsonio
from gqlmcp.engine.meter import CHUNK
from gqlmcp.engine.plan.steps import Fetch, FieldStep, LeafForm, PickForm, row_fields
from gqlmcp.upstream.messages import Reply

_LARGEST_ENVELOPE = 64 * 1024
"""It is decoded again with each chunk."""


@dataclass(slots=True)
class HugeList:
    """A reply that is a list, or an envelope with the list under `key`."""

    step: FieldStep
    status: int
    envelope: dict[str, Raw]
    key: str | None

    def reply_with(self, rows: list[Raw]) -> Reply:
        """The reply as it would be with only these rows."""
        json = jsonio.dumps(rows if self.key is None else {**self.envelope, self.key: rows})
        return Reply(self.status, json, size=len(json))

    def rows_in(self, value: Any) -> Any:
        return value if self.key is None else value.get(self.key)


async def huge_list(fetch: Fetch, reply: Reply) -> tuple[HugeList, list[Raw]] | None:
    """With its rows. None unless there are many, and only one step reads them."""
    answer, link, body = fetch.answer, fetch.route.link, reply.json
    if body is None or fetch.heirs or (link and link.check):
        return None
    try:
        envelope = jsonio.raw_members(body) if body.startswith(b"{") else {}
        key = max(envelope, key=lambda name: len(envelope[name]), default=None)
        step, json = (answer, body) if key is None else (_only_reader(answer, key), envelope.pop(key))
        if step is None or (isinstance(step.form, LeafForm) and not step.shaping):
            return None
        await asyncio.sleep(0)
        rows = jsonio.raw_items(json)
    except (DecodeError, ValueError, RecursionError):
        return await huge_list(fetch, reply) if reply.mend() else None
    if len(rows) <= CHUNK or len(body) - len(json) > _LARGEST_ENVELOPE:
        return None
    return HugeList(step, reply.status, envelope, key), rows


def wraps_nested_rows(answer: FieldStep) -> bool:
    """It is an envelope whose rows hold lists, which make one call to decode them all far longer."""
    return any(inner.is_list for step in row_fields(answer) if step.is_list for inner in row_fields(step))


def are_undecoded(rows: Any) -> bool:
    return type(rows) is list and bool(rows) and type(rows[0]) is Raw


def _only_reader(answer: FieldStep, key: str) -> FieldStep | None:
    """The step that shows this key of the answer, if no path, link or other field may read it too."""
    fields = answer.form.fields if isinstance(answer.form, PickForm) else row_fields(answer)
    steps = [*fields, *(answer.unselected or {}).values()]
    reading = [step for step in steps if step.key == key]
    if answer.needs.whole or len(reading) != 1 or any(step.link for step in steps):
        return None
    (step,) = reading
    return None if step.form is None or step.used_by or step.calc or step.flatten else step
