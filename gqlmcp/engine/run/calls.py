"""The route calls of one request: counted, ordered, and made once where links ask twice."""

import asyncio
from collections.abc import Hashable
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.model import BODY, Arguments, Link, LinkInput, Operation
from gqlmcp.engine.leaves import excerpt, mismatch
from gqlmcp.engine.refusal import limit_message
from gqlmcp.errors import CallError, Code
from gqlmcp.settings import Settings
from gqlmcp.upstream import Session
from gqlmcp.upstream.messages import Reply


class Calls:
    def __init__(self, session: Session, settings: Settings) -> None:
        self.made: list[Operation] = []
        self.attempted = False
        self.shares = False
        """The document has links, so answers are kept for them."""
        self.reserved = 0
        """Calls that are kept for the writes still to come, so that links cannot use them up."""
        self._session = session
        self._limit = settings.max_calls
        self._shared: dict[Hashable, asyncio.Future[Reply]] = {}

    def start(self, operation: Operation, arguments: Arguments) -> asyncio.Future[Reply]:
        """A call that the document spells out. It is always made, and a link may use its answer."""
        self.attempted = True
        if len(self.made) + self.reserved >= self._limit:
            advice = "Follow links from fewer rows: add @slice(limit: ...) or @where to the list above."
            message = limit_message("Too many route calls", "max_calls", self._limit, advice)
            raise CallError(Code.LIMIT_EXCEEDED, message)
        if operation.writes:
            self._shared.clear()
        future = self._session.call(operation, arguments)
        self.made.append(operation)
        if self.shares and not operation.writes:
            self._shared.setdefault(_identity(operation, arguments), future)
        return future

    def share(self, operation: Operation, arguments: Arguments) -> asyncio.Future[Reply]:
        """A link's call, made unless the request has made the same one since its last write."""
        return self._shared.get(_identity(operation, arguments)) or self.start(operation, arguments)

    def abandon(self) -> None:
        """Stop the reads that nobody waits for, and keep their failures out of asyncio's log."""
        for future in self._shared.values():
            drop(future)


def drop(future: asyncio.Future[Any]) -> None:
    if not future.cancel() and not future.cancelled():
        future.exception()


def _identity(operation: Operation, arguments: Arguments) -> Hashable:
    return operation, jsonio.dumps([(slot, arguments[slot]) for slot in sorted(arguments)])


def decoded(reply: Reply) -> Any:
    if reply.json is None:
        return reply.value
    try:
        return jsonio.loads_deep(reply.json)
    except ValueError as error:
        raise CallError(
            Code.BAD_RESPONSE,
            f"The route's answer is not valid JSON ({error}). Its beginning is in extensions.body.",
            http_status=reply.status,
            body=excerpt(reply.json),
        ) from None


def link_values(link: Link, source: dict[str, Any]) -> list[Any] | None:
    """The value for each of the link's inputs, or None when the object lacks one."""
    values = []
    for place in link.inputs:
        value = place.constant if place.source is None else source
        for key in place.source or ():
            value = value.get(key) if isinstance(value, dict) else None
        if value is None:
            return None
        if place is link.each and not isinstance(value, list):
            raise mismatch("list of ids", value)
        values.append(value)
    return values


def one_by_one(link: Link, values: list[Any]) -> list[list[Any] | None]:
    """For a link over a list of ids: the values for each id's call, or None for a null id."""
    assert link.each is not None
    index = link.inputs.index(link.each)
    return [None if item is None else [*values[:index], item, *values[index + 1 :]] for item in values[index]]


def link_arguments(link: Link, values: list[Any], written: Arguments) -> Arguments:
    arguments = dict(written)
    for place, value in zip(link.inputs, values, strict=True):
        value = [value] if place.as_list else value
        arguments[place.slot] = _placed(arguments.get(BODY), place, value) if place.inside else value
    return arguments


def _placed(body: Any, place: LinkInput, value: Any, depth: int = 0) -> Any:
    if depth == len(place.inside):
        return value
    container = body if isinstance(body, dict) else {}
    key = place.inside[depth]
    return {**container, key: _placed(container.get(key), place, value, depth + 1)}
