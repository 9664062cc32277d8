"""graphql-core's executor, taught the schema's bindings. It completes what the fast paths give up on."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, Self

from graphql import (
    Executor,
    GraphQLAbstractType,
    GraphQLLeafType,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLResolveInfo,
    GraphQLUnionType,
    located_error,
)
from graphql.execution import VariableValues
from graphql.execution.collect_fields import CollectedFields, FieldDetailsList
from graphql.pyutils import Path
from msgspec import Raw

from gqlmcp import jsonio
from gqlmcp.engine.answers import ROWS_PER_TURN, Answers, answer_type
from gqlmcp.engine.layout import Site
from gqlmcp.engine.leaves import complete_leaf, mismatch
from gqlmcp.engine.projection import AnomalyError, NoRoomError, Work, read
from gqlmcp.engine.run.calls import link_values, one_by_one
from gqlmcp.errors import CallError
from gqlmcp.schema.bindings import Key, Route, Whole, binding_of, members_of
from gqlmcp.upstream.messages import Reply

_STACK_LEVELS = 16
"""Levels of a recursive field that are completed on one stack before a new task takes over."""
_SPARE_FIELDS = 200_000
"""Fields that may be completed one by one, beyond those that the size of the replies accounts for.

Rows may share one linked value, so links that go round can ask for far more than the routes returned.
"""
_FIELDS_PER_LINK, _FIELDS_PER_ID = 10, 4


class BridgeExecutor(Executor[None]):
    _answers: Answers
    _linked_values: dict[int, tuple[Reply, Any]]
    _with_links: set[int]
    _room = _fields = _levels = 0

    @classmethod
    def of(cls, answers: Answers, variables: VariableValues) -> Self:
        selections = answers.selections
        executor = cls(
            selections.schema,
            {name: fragment.definition for name, fragment in selections.fragments.items()},
            selections.fragments,
            None,
            answers,
            selections.operation,
            variables,
            _resolve_key,
            _resolve_member,
            _resolve_key,
        )
        executor._answers, executor._linked_values, executor._room = answers, {}, answers.room
        executor._with_links = set()
        return executor

    async def complete_route(self, site: Site, value: Any) -> Any:
        try:
            return await self._complete(site, value)
        finally:
            if self._exhausted():
                raise NoRoomError from None

    def _exhausted(self) -> bool:
        answers = self._answers
        return (
            self._room < answers.report.path_bytes
            or self._fields > _SPARE_FIELDS + answers.received_bytes // 4
        )

    async def _complete(self, site: Site, value: Any) -> Any:
        info = self.build_resolve_info(site.definition, [site.node], site.parent, site.path)
        result = self.complete_value(site.definition.type, site.details, info, site.path, value, None)
        return await result if self.is_awaitable(result) else result

    async def _follow(self, site: Site, source: dict[str, Any]) -> Any:
        try:
            value = await self._link_value(site, source)
            await self._answers.turn()
            return await self._complete(site, value)
        except Exception as error:
            error = self._answers.failed(site, error)
            self.handle_field_error(error, site.definition.type, site.details, site.path)
            return None

    async def _link_value(self, site: Site, source: dict[str, Any]) -> Any:
        link, answers = site.route.link, self._answers
        assert link is not None
        await answers.turn()
        if (values := link_values(link, source)) is None:
            return None
        if link.each is None:
            return answers.shaped(site.node, site.path, await self._call(site, values))
        calls, shaper = one_by_one(link, values), answers.shapers.get(id(site.node))
        if shaper and shaper.only_slices:  # slicing the ids saves their calls
            calls, shaper = answers.shaped(site.node, site.path, calls), None
        items = await self._call_each(site, calls)
        if shaper is None:
            return items
        if failure := next((item for item in items if isinstance(item, CallError)), None):
            raise failure  # what it would have been filtered or sorted by is unknown
        return answers.shaped(site.node, site.path, items)

    async def _call_each(self, site: Site, calls: list[list[Any] | None]) -> list[Any]:
        """An item whose call failed is its exception, which graphql-core reports at that item."""
        self._fields += _FIELDS_PER_ID * len(calls)
        if self._exhausted():
            return []
        async for call in _in_turns(calls):  # all start before the first is awaited
            if call is not None:
                with suppress(CallError):
                    self._answers.follow(site.definition, site.node, call)
        items = []
        async for call in _in_turns(calls):
            try:
                items.append(await self._call(site, call))
            except CallError as error:
                items.append(error.with_traceback(None))
        return items

    async def _call(self, site: Site, values: list[Any] | None) -> Any:
        if values is None:
            return None
        answers = self._answers
        reply = await asyncio.shield(answers.follow(site.definition, site.node, values))
        if id(reply) not in self._linked_values:
            answers.received(site, reply)
            self._linked_values[id(reply)] = reply, answers.value(answer_type(site.definition), reply)
        return self._linked_values[id(reply)][1]

    def collect_subfields(
        self, return_type: GraphQLObjectType, field_details_list: FieldDetailsList
    ) -> CollectedFields:
        return self._answers.selections.collect(return_type, field_details_list)

    def execute_field(
        self, parent: GraphQLObjectType, source: Any, details: FieldDetailsList, path: Path, _: None
    ) -> Any:
        node = details[0].node
        if (definition := parent.fields.get(node.name.value)) is None:
            return parent.name
        binding = binding_of(definition)
        self._fields += _FIELDS_PER_LINK if isinstance(binding, Route) else 1
        self._room -= len(str(path.key))
        if self._exhausted():
            return None
        if isinstance(binding, Route):
            return self._follow(Site(parent, definition, binding, details, node, path), source)
        if not (isinstance(binding, Key) and binding.recursive):
            return super().execute_field(parent, source, details, path, None)
        if self._levels >= _STACK_LEVELS:
            return self._on_new_stack(lambda: self.execute_field(parent, source, details, path, None))
        self._levels += 1
        try:
            return super().execute_field(parent, source, details, path, None)
        finally:
            self._levels -= 1

    async def _on_new_stack(self, complete: Callable[[], Any]) -> Any:
        async def run() -> Any:
            result = complete()
            return await result if self.is_awaitable(result) else result

        return await asyncio.create_task(run())

    def complete_leaf_value(self, return_type: GraphQLLeafType, result: Any) -> Any:  # type: ignore[override]
        self._room -= len(result) if isinstance(result, str) else len(jsonio.dumps(result))
        return complete_leaf(return_type, result)

    def complete_list_value(self, return_type: GraphQLList[Any], *context: Any) -> Any:
        details, info, path, result, _ = context
        if not isinstance(result, list):
            raise mismatch("list", result)
        items = _in_turns(result) if len(result) > ROWS_PER_TURN else result
        return super().complete_list_value(return_type, details, info, path, items, None)

    def complete_object_value(self, return_type: GraphQLObjectType, *context: Any) -> Any:
        details, _, path, result, _ = context
        if not isinstance(result, dict):
            raise mismatch(return_type.name, result)
        is_row = isinstance(path.key, int) and not self._levels
        if is_row and (projected := self._projected(return_type, details, result)) is not None:
            return projected
        return super().complete_object_value(return_type, *context)

    def _projected(
        self, type_: GraphQLObjectType, details: FieldDetailsList, row: dict[str, Any]
    ) -> Raw | None:
        """One broken row need not slow down the sound ones."""
        if id(details) in self._with_links or self._exhausted():
            return None
        work = Work(self._answers.selections, self._answers.shapers, self._room)
        try:
            result = work.project(type_, details, row)
        except (AnomalyError, NoRoomError, CallError):
            return None
        if work.holes:
            self._with_links.add(id(details))
            return None
        json = jsonio.dumps(result)
        self._fields += 1
        self._room -= len(json)
        return Raw(json)

    def handle_field_error(
        self, raw_error: Exception, return_type: Any, details: FieldDetailsList, path: Path
    ) -> None:
        error = located_error(raw_error, [details[0].node], path.as_list())
        if isinstance(return_type, GraphQLNonNull):
            raise error
        self._answers.report.add(error)


async def _in_turns(items: list[Any]) -> AsyncIterator[Any]:
    for count, item in enumerate(items, 1):
        if count % ROWS_PER_TURN == 0:
            await asyncio.sleep(0)
        yield item


def _resolve_key(source: dict[str, Any], info: GraphQLResolveInfo[Answers]) -> Any:
    binding = binding_of(info.parent_type.fields[info.field_name])
    assert isinstance(binding, Key | Whole)
    return info.context.shaped(info.field_nodes[0], info.path, read(binding, source))


def _resolve_member(value: Any, info: GraphQLResolveInfo[Answers], union: GraphQLAbstractType) -> str:
    assert isinstance(union, GraphQLUnionType)
    name = members_of(union).pick(value) if isinstance(value, dict) else None
    if name is None:
        raise mismatch(union.name, value)
    return name
