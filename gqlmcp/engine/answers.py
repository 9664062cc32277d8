"""From a route's reply to the JSON of its field, by the quickest way that gives the stock result."""

import asyncio
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from graphql import (
    FieldNode,
    GraphQLField,
    GraphQLList,
    GraphQLObjectType,
    GraphQLOutputType,
    get_named_type,
)
from graphql.execution.collect_fields import FieldDetailsList
from graphql.pyutils import Path
from msgspec import Raw

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.layout import Site
from gqlmcp.engine.leaves import mismatch
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.projection import AnomalyError, Hole, NoRoomError, Work
from gqlmcp.engine.rejections import name_arguments
from gqlmcp.engine.report import Report
from gqlmcp.engine.run.calls import Calls, decoded, drop, link_arguments, link_values, one_by_one
from gqlmcp.engine.run.transcode import Transcoder, compacted
from gqlmcp.engine.selections import Selections
from gqlmcp.engine.shaping.directives import Effort, Shaper
from gqlmcp.errors import CallError
from gqlmcp.schema.bindings import Key, Route, Whole, binding_of
from gqlmcp.schema.scalars import JSON
from gqlmcp.upstream.messages import Reply

_QUIET_ON_LINKS = frozenset(("etag", "location"))
"""Headers that are not reported for a link, where every row would repeat them."""
_LINKS_PER_TURN = 32
ROWS_PER_TURN = 500


def _route_of(definition: GraphQLField) -> Route:
    route = binding_of(definition)
    assert isinstance(route, Route)
    return route


@dataclass(slots=True)
class Answers:
    """One request's replies. The fast paths raise `AnomalyError` where the executor must take over."""

    calls: Calls
    report: Report
    values: Values
    selections: Selections
    shapers: Mapping[int, Shaper]
    effort: Effort
    room: int
    """Bytes of output that are left."""
    copies: int
    received_bytes: int = 0
    _linked: dict[Hashable, asyncio.Future[Any]] = field(default_factory=dict)
    _turns: asyncio.Semaphore | None = None

    def arguments(self, route: Route, definition: GraphQLField, node: FieldNode) -> Arguments:
        if not node.arguments:
            return {}
        return {
            route.slots[name]: value for name, value in self.values.arguments(node, definition.args).items()
        }

    def received(self, site: Site, reply: Reply) -> None:
        self.received_bytes += reply.size
        quiet = _QUIET_ON_LINKS if site.route.link else ()
        self.report.succeeded(site.path, site.route.operation, reply, site.node, quiet)

    def failed(self, site: Site, error: Exception) -> Exception:
        """The error as the caller sees it."""
        if not isinstance(error, CallError):
            return error
        self.report.failed(site.path, error)
        return name_arguments(error, site.definition)

    def shaped(self, node: FieldNode, path: Path, value: Any) -> Any:
        if value is None or (shaper := self.shapers.get(id(node))) is None:
            return value
        value, count = shaper.apply(value)
        if count is not None:
            self.report.counted(path, count)
        return value

    def forget(self) -> None:
        """Nothing is remembered across a write, or past the end of the request."""
        for future in self._linked.values():
            drop(future)
        self._linked.clear()

    def transcoded(self, definition: GraphQLField, details: FieldDetailsList, reply: Reply) -> Raw | None:
        """The field's JSON, where it can be had without decoding the whole body."""
        body = reply.json
        if self.copies > 1 and len(body or b"") * self.copies > self.room:
            raise NoRoomError
        if body is None or id(details[0].node) in self.shapers:
            return None
        if definition.type is JSON:
            return self.raw(compacted(body))
        transcode = self.selections.compiled((Transcoder, id(definition), id(details)), Transcoder)
        return self.raw(transcode(body, definition.type, details, self.selections, self.shapers))

    def value(self, type_: GraphQLOutputType, reply: Reply) -> Any:
        """The decoded reply. An object of another shape is an error: selecting on it gives only nulls."""
        value = decoded(reply)
        if self.shapers:
            self.effort.largest_reply = max(self.effort.largest_reply, reply.size)
        if type(value) is dict and value and isinstance(type_, GraphQLObjectType) and reply.json is not None:
            known = self.selections.compiled(type_, _keys, type_)
            if known and known.isdisjoint(value):
                raise mismatch(type_.name, value, http_status=reply.status)
        return value

    async def projected(self, type_: GraphQLOutputType, details: FieldDetailsList, value: Any) -> Raw | None:
        work = Work(self.selections, self.shapers, self.room)
        try:
            result = work.project(type_, details, value)
            if work.holes:
                await self._fill(work.holes)
        except CallError:
            raise AnomalyError from None
        return None if result is None else self.raw(jsonio.dumps(result))

    def raw(self, json: bytes | None) -> Raw | None:
        if json is None:
            return None
        if len(json) > self.room:
            raise NoRoomError
        self.room -= len(json)
        return Raw(json)

    async def _fill(self, holes: list[Hole]) -> None:
        """Start every link of this level, then put each answer in all the places that ask for it."""
        places: list[tuple[Any, Any, asyncio.Future[Raw | None]]] = []
        for count, hole in enumerate(holes, 1):
            if count % ROWS_PER_TURN == 0:
                await self.turn()
            link = _route_of(hole.definition).link
            assert link is not None
            values = link_values(link, hole.source)
            shaper = self.shapers.get(id(hole.details[0].node))
            if shaper and (shaper.counts or link.each):
                raise AnomalyError
            if values is not None and link.each is None:
                places.append(
                    (hole.target, hole.key, self._linked_once(hole.definition, hole.details, values))
                )
            elif values is not None:
                calls = one_by_one(link, values)
                items = hole.target[hole.key] = [None] * len(calls)
                places += [
                    (items, index, self._linked_once(hole.definition, hole.details, call))
                    for index, call in enumerate(calls)
                    if call is not None
                ]
        size = 0
        for target, key, future in places:
            raw = target[key] = future.result() if future.done() else await asyncio.shield(future)
            size += len(raw or b"")
        if size > self.room:
            raise NoRoomError

    def _linked_once(
        self, definition: GraphQLField, details: FieldDetailsList, values: list[Any]
    ) -> asyncio.Future[Raw | None]:
        key = (id(definition), id(details), jsonio.dumps(values))
        if (future := self._linked.get(key)) is None:
            reply = self.follow(definition, details[0].node, values)
            future = self._linked[key] = asyncio.ensure_future(self._link(definition, details, reply))
        return future

    def follow(self, definition: GraphQLField, node: FieldNode, values: list[Any]) -> asyncio.Future[Reply]:
        key = (id(node), jsonio.dumps(values))
        if (call := self._linked.get(key)) is None:
            route = _route_of(definition)
            assert route.link is not None
            arguments = link_arguments(route.link, values, self.arguments(route, definition, node))
            call = self._linked[key] = self.calls.share(route.operation, arguments)
        return call

    async def turn(self) -> None:
        """Thousands of links can wake at once, when the call that they share returns. Let others run too."""
        self._turns = self._turns or asyncio.Semaphore(_LINKS_PER_TURN)
        async with self._turns:
            await asyncio.sleep(0)
        self.effort.spent = 0

    async def _link(
        self, definition: GraphQLField, details: FieldDetailsList, call: asyncio.Future[Reply]
    ) -> Raw | None:
        reply = await asyncio.shield(call)
        await self.turn()
        type_ = answer_type(definition)
        if (
            reply.notice
            or not _QUIET_ON_LINKS.issuperset(reply.headers)
            or get_named_type(type_).name == "File"
        ):
            raise AnomalyError
        if type_ is definition.type and (raw := self.transcoded(definition, details, reply)):
            return raw
        value = self.value(type_, reply)
        if value is not None and (shaper := self.shapers.get(id(details[0].node))):
            value = shaper.apply(value)[0]
        return await self.projected(type_, details, value)


def answer_type(definition: GraphQLField) -> GraphQLOutputType:
    """The type of what one call answers with: the field's, or its item's for a link over a list of ids."""
    link, type_ = _route_of(definition).link, definition.type
    return type_.of_type if link and link.each and isinstance(type_, GraphQLList) else type_


def _keys(type_: GraphQLObjectType) -> frozenset[str]:
    """The object's wire keys. Empty when it may hold any."""
    bindings = [binding_of(each) for each in type_.fields.values()]
    return frozenset(() if Whole() in bindings else (b.key for b in bindings if isinstance(b, Key)))
