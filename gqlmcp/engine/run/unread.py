"""The entries of `extensions.pages`: where a response has rows after which more may remain."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import field
from msgspec.structs import asdict

from gqlmcp.catalog.model import Arguments
from gqlmcp.catalog.paging.rows import Keys
from gqlmcp.engine.paging import Progress, one_page
from gqlmcp.engine.plan.arguments import named_value
from gqlmcp.engine.plan.pages import outer_steps
from gqlmcp.engine.plan.steps import Fetch, FieldStep, LeafForm, PickForm
from gqlmcp.engine.run.calls import Context
from gqlmcp.schema.scalars import JSON
from gqlmcp.upstream import Reply

Unread = Mapping[Keys, Any]
"""Each entry by its response keys, from the call's own field down."""


class PagedReply(Reply):
    """The reply of a read that may have taken several calls."""

    unread: Unread = field(default_factory=dict)
    is_merged: bool = False
    """Its `value` is made from its pages, and is ready to use."""

    @classmethod
    def of(cls, reply: Reply, **changes: Any) -> "PagedReply":
        return cls(**asdict(reply) | changes)


def unread_of(context: Context, fetch: Fetch, arguments: Arguments, reply: Reply) -> Unread:
    if type(reply) is PagedReply:
        return reply.unread
    progress = one_page(fetch.route.operation, arguments, reply)
    if progress is None or progress.rows_at is None:
        return {}
    entry = entry_of(context, fetch, arguments, progress)
    return {path: entry for _, path in places_of_rows(fetch, progress.rows_at)}


def places_of_rows(fetch: Fetch, at: Keys) -> Iterator[tuple[FieldStep, Keys]]:
    """Each step that shows the rows, as its value or inside JSON, with the response keys down to them."""
    for step in outer_steps(fetch):
        keys, form = step.keys or (), step.form
        if form is None or keys != at[: len(keys)]:
            continue
        inside = at[len(keys) :]
        is_picked = inside and isinstance(form, PickForm) and any(one.key == inside[0] for one in form.fields)
        is_whole = step.type is JSON and isinstance(form, LeafForm)
        if is_whole or is_picked or (not inside and step.is_list is not False):
            yield step, (*map(str, step.path[len(fetch.answer.path) :]), *inside)


def entry_of(context: Context, fetch: Fetch, arguments: Arguments, progress: Progress) -> dict[str, Any]:
    entry: dict[str, Any] = {"read": progress.read}
    if progress.total is not None:
        entry["total"] = progress.total
    names = {slot: name for name, slot in fetch.route.slots.items()}
    if progress.next and progress.next.keys() <= names.keys():
        following = {slot: value for slot, value in (arguments | progress.next).items() if slot in names}
        if context.name_arguments and not fetch.route.link:
            entry["next"] = context.name_arguments(following)
        else:
            expected = fetch.definition.args
            named = ((names[slot], value) for slot, value in following.items())
            entry["next"] = {name: named_value(value, expected[name].type) for name, value in named}
    return entry
