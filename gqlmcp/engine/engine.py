"""The request path: prepare a document, check its values, execute it, report."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from graphql import OperationType
from graphql.execution import VariableValues
from graphql.pyutils import Path
from msgspec import Raw

from gqlmcp.catalog.model import Arguments, Operation
from gqlmcp.engine.answers import Answers
from gqlmcp.engine.dispatch import Dispatch
from gqlmcp.engine.document.cache import Document, Documents, PreparedOperation
from gqlmcp.engine.document.locations import locate
from gqlmcp.engine.document.validation import Rules
from gqlmcp.engine.document.variables import count_values
from gqlmcp.engine.introspection import Introspection, off_loop
from gqlmcp.engine.messages import Outcome, Request
from gqlmcp.engine.observed import Run
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.refusal import refuse
from gqlmcp.engine.rejections import name_arguments
from gqlmcp.engine.run.calls import decoded
from gqlmcp.engine.run.transcode import compacted
from gqlmcp.engine.saved import SavedOperation, canonical_forms, load_saved
from gqlmcp.engine.selections import NO_VARIABLES
from gqlmcp.engine.shaping.directives import Effort, shapers_for
from gqlmcp.engine.single import single_route_document
from gqlmcp.errors import CallError, SettingsError
from gqlmcp.schema import Api
from gqlmcp.settings import Settings
from gqlmcp.upstream import Upstream
from gqlmcp.upstream.messages import Caller

_LONG_DOCUMENT = 2_500
_MANY_VALUES = 5_000
"""Past these, in characters and in values, checking them is worth a thread."""


class Engine:
    def __init__(self, api: Api, upstream: Upstream, settings: Settings, rules: Rules = ()) -> None:
        self.api = api
        self.settings = settings
        self.saved: dict[str, SavedOperation] = {}
        self.withheld_saved: tuple[str, ...] = ()
        self._upstream = upstream
        self._documents = Documents(api.schema, settings, rules, by_shape=not settings.only_saved)
        self._introspection = Introspection(api.schema)
        if settings.saved_operations:
            withheld = [op for op in api.catalog.operations if op.writes and op.status == "withheld"]
            names = frozenset(name for operation in withheld for name in (*operation.group, operation.name))
            self.saved, self.withheld_saved = load_saved(
                settings.saved_operations, api.schema, self._documents, names
            )
        elif settings.only_saved:
            raise SettingsError("--only-saved leaves nothing to call. Name a folder with --saved-operations.")

    async def execute(self, request: Request) -> Outcome:
        """Run one GraphQL request. An empty query with the name of a saved operation runs that one."""
        run = Run(self.settings, self._upstream, request.caller)
        return await run.observed(self._execute(run, request))

    async def call(
        self, operation: Operation, arguments: Arguments, fields: str | None, caller: Caller
    ) -> Outcome:
        """Call one operation with wire arguments. The data is its answer: whole, or the selected `fields`."""
        run = Run(self.settings, self._upstream, caller)
        run.name, run.writes = operation.field, operation.writes
        run.report.hidden = len(operation.group) + 1
        return await run.observed(self._call(run, operation, arguments, fields))

    async def _execute(self, run: Run, request: Request) -> Outcome:
        text = request.query
        if not text and request.operation_name in self.saved:
            text = self.saved[request.operation_name].query
        run.report.locate = partial(locate, text)
        document = self._documents.find(text) or await self._prepare(text)
        run.report.locate = document.locate
        operation = document.operation(request.operation_name)
        node = operation.outline.node
        run.name = node.name.value if node.name else None
        run.writes = node.operation is OperationType.MUTATION
        if run.writes and request.no_mutation:
            raise refuse("channel", request.no_mutation, node)
        given, inputs = request.variables or {}, operation.outline.inputs
        used = [(given[name], uses) for name, uses in inputs.uses.items() if name in given]
        if count_values(used, self.settings, inputs.values) > _MANY_VALUES:
            answers, variables = await off_loop(partial(self._checked, run, document, operation, given, True))
        else:
            answers, variables = self._checked(run, document, operation, given, False)
        data = await run.kept(Dispatch(answers, variables, None).run(self._introspection))
        return run.report.outcome(data, run.calls.attempted)

    async def _call(
        self, run: Run, operation: Operation, arguments: Arguments, fields: str | None
    ) -> Outcome:
        count_values([(value, 1) for value in arguments.values()], self.settings)
        if not fields or fields.isspace():
            return run.report.outcome(await run.kept(self._whole(run, operation, arguments)), attempted=True)
        text = single_route_document(operation, self.api.routes[operation], fields)
        document = self._documents.find(text) or await self._prepare(text)
        answers = self._answers(run, document.operation(None), Values({}, document.literals), NO_VARIABLES)
        data: Any = await run.kept(Dispatch(answers, NO_VARIABLES, arguments).run(self._introspection))
        while isinstance(data, dict):  # down the groups to the one route
            data = next(iter(data.values()), None)
        return run.report.outcome(data, run.calls.attempted)

    async def _whole(self, run: Run, operation: Operation, arguments: Arguments) -> Any:
        path, report = Path(None, operation.field, None), run.report
        report.hidden = 1
        try:
            reply = await run.calls.start(operation, arguments)
            report.succeeded(path, operation, reply, None)
            body = reply.json and compacted(reply.json)
            return Raw(body) if body else decoded(reply)
        except CallError as error:
            report.failed(path, error)
            report.notice(name_arguments(error, self.api.routes[operation]), None, path)
            return None

    async def _prepare(self, text: str) -> Document:
        documents = self._documents
        long = len(text) > _LONG_DOCUMENT
        prepared = await off_loop(lambda: documents.prepare(text)) if long else documents.prepare(text)
        if self.settings.only_saved:
            allowed = {saved.query for saved in self.saved.values()}
            if not allowed.issuperset(canonical_forms(prepared.document).values()):
                advice = f"Send one as it is saved, or its name as operationName: {', '.join(self.saved)}."
                raise refuse("document", f"This server runs only its saved operations. {advice}")
        return documents.keep(text, prepared)

    def _checked(
        self,
        run: Run,
        document: Document,
        operation: PreparedOperation,
        given: Mapping[str, Any],
        ahead: bool,
    ) -> tuple[Answers, VariableValues]:
        """Check the variables and directives. `ahead` also builds the arguments, which are kept."""
        written, variables = operation.variables.check(given)
        values = Values(written, document.literals)
        for node, expected in operation.outline.inputs.holders if ahead else ():
            with suppress(CallError):  # it is raised again at its field
                values.arguments(node, expected)
        return self._answers(run, operation, values, variables), variables

    def _answers(
        self, run: Run, operation: PreparedOperation, values: Values, variables: VariableValues
    ) -> Answers:
        outline, selections = operation.outline, operation.selections
        run.calls.shares = outline.links > 0
        effort = Effort()
        return Answers(
            run.calls,
            run.report,
            values,
            selections.under(variables) if outline.inputs.conditional else selections,
            shapers_for(outline.shaped.values(), values, effort) if outline.shaped else {},
            effort,
            self.settings.max_output_bytes,
            outline.copies,
        )
