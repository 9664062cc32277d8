"""Calls an operation's routes, reads together and writes one at a time, and puts each answer in its place."""

import asyncio
from functools import cached_property
from typing import Any

from graphql import GraphQLError, OperationType, located_error
from graphql.execution import VariableValues

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments
from gqlmcp.engine.answers import Answers
from gqlmcp.engine.executor import BridgeExecutor
from gqlmcp.engine.introspection import Introspection
from gqlmcp.engine.layout import Site, copied, lay_out
from gqlmcp.engine.projection import AnomalyError
from gqlmcp.engine.refusal import RefusedError
from gqlmcp.engine.run.calls import drop
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream import Call, Reply

_Place = tuple[Site, list[Any]]


class Dispatch:
    """`given` stands for the arguments of the operation's one route, when a tool calls it."""

    def __init__(self, answers: Answers, variables: VariableValues, given: Arguments | None) -> None:
        self._answers = answers
        self._report = answers.report
        self._variables = variables
        self._given = given

    async def run(self, introspection: Introspection) -> dict[str, Any]:
        answers, selections = self._answers, self._answers.selections
        try:
            layout = selections.compiled(lay_out, lay_out, selections)
        except GraphQLError as error:  # a null for @skip or @include
            raise RefusedError("variables", error) from None
        self._data = copied(layout.blank)
        if layout.introspection:
            self._data |= await introspection.answer(self._executor, layout.introspection, self._report.add)
        try:
            if selections.operation.operation is OperationType.MUTATION:
                await self._write(layout.routes)
            else:
                await self._read(layout.routes)
        finally:
            answers.forget()
            answers.calls.abandon()
        self._report_missing_paths()
        return self._data

    @cached_property
    def _executor(self) -> BridgeExecutor:
        return BridgeExecutor.of(self._answers, self._variables)

    async def _read(self, routes: list[_Place]) -> None:
        calls = [(place, self._start(place[0])) for place in routes]
        try:
            if self._answers.calls.shares and len(calls) > 1:  # one route's links must not wait for another's
                await asyncio.gather(*(self._finish(place, call) for place, call in calls))
                return
            calls.reverse()
            while calls:  # they are all running, and popping frees each body as soon as it is projected
                await self._finish(*calls.pop())
        finally:
            for _, call in calls:
                drop(call)

    async def _write(self, routes: list[_Place]) -> None:
        failed: str | None = None
        for number, place in enumerate(routes, 1):
            site = place[0]
            if failed:
                message = f"Not sent, because {failed} failed before it. Deal with that, then send it again."
                self._fail(site, CallError(Code.NOT_RUN, message))
                continue
            self._answers.forget()
            self._answers.calls.reserved = len(routes) - number
            await self._finish(place, call := self._start(site))
            if not (self._report.wrote(site.path) and isinstance(call, Call) and call.finished):
                failed = ".".join(map(str, site.path.as_list()))

    def _start(self, site: Site) -> asyncio.Future[Reply]:
        answers, arguments = self._answers, self._given
        answers.calls.attempted = True
        try:
            if arguments is None:
                arguments = answers.arguments(site.route, site.definition, site.node)
            return answers.calls.start(site.route.operation, arguments)
        except Exception as error:  # whatever it is, the writes before it must still be reported
            future = asyncio.get_running_loop().create_future()
            future.set_exception(error)
            return future

    async def _finish(self, place: _Place, call: asyncio.Future[Reply]) -> None:
        site, groups = place
        answers = self._answers
        try:
            reply = await call
            answers.received(site, reply)
            json = answers.transcoded(site.definition, site.details, reply)
            if json is None:
                value = answers.value(site.definition.type, reply)
                value = await self._shaped(site, value) if answers.shapers else value
                try:
                    json = await answers.projected(site.definition.type, site.details, value)
                except AnomalyError:
                    await answers.turn()
                    completed = await self._executor.complete_route(site, value)
                    json = None if completed is None else answers.raw(jsonio.dumps(completed))
        except Exception as error:
            self._fail(site, error)
            return
        data = self._data
        for group in groups:
            data = data[group]
        data[site.path.key] = json  # type: ignore[index]

    async def _shaped(self, site: Site, value: Any) -> Any:
        """A filter on a key that nothing has is an error here, where the whole list is in sight."""
        await self._answers.turn()
        value = self._answers.shaped(site.node, site.path, value)
        if (shaper := self._answers.shapers.get(id(site.node))) and (found := shaper.problems(picks=False)):
            raise found[0]
        return value

    def _fail(self, site: Site, error: Exception) -> None:
        error = self._answers.failed(site, error)
        self._report.add(located_error(error, [site.node], site.path.as_list()))

    def _report_missing_paths(self) -> None:
        errors = self._report.errors
        for shaper in self._answers.shapers.values():
            for problem in shaper.problems():
                if all(error.message != problem.message for error in errors):
                    self._report.notice(problem, shaper.node)
