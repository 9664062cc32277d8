"""The request path: prepare a document, plan it, run the plan and write the response."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from graphql import OperationType
from msgspec.structs import replace

from gqlmcp import telemetry
from gqlmcp.catalog.model import Arguments, Operation
from gqlmcp.engine.audit import AuditLog
from gqlmcp.engine.document.cache import Documents, PreparedOperation, RequestDocument
from gqlmcp.engine.document.graphql_core import locate
from gqlmcp.engine.document.tool import ToolDocuments
from gqlmcp.engine.document.validation import Rules
from gqlmcp.engine.document.variables import count_values
from gqlmcp.engine.introspection import introspect
from gqlmcp.engine.messages import Outcome, Request, means_dry_run
from gqlmcp.engine.meter import Meter, off_loop
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.exports import refuse_quoted_variables
from gqlmcp.engine.plan.filters import require_filters
from gqlmcp.engine.plan.links import scopes_of
from gqlmcp.engine.plan.steps import Plan
from gqlmcp.engine.refusal import RefusedError, invalid, lacks_rights, listed, refuse, shown
from gqlmcp.engine.report import Report
from gqlmcp.engine.run.calls import Calls, Context
from gqlmcp.engine.run.exports import Exports
from gqlmcp.engine.run.preparation import Preparation
from gqlmcp.engine.run.runner import Runner
from gqlmcp.engine.run.sequence import Sequence
from gqlmcp.engine.saved import SavedOperation, load_saved, require_saved, valid_saved
from gqlmcp.engine.shaping.operands import check_operands
from gqlmcp.errors import CallError, SettingsError
from gqlmcp.schema import Api
from gqlmcp.schema.api import VIEWS_KEPT
from gqlmcp.settings import Settings
from gqlmcp.upstream import AnyUpstream
from gqlmcp.upstream.messages import Caller

_LONG_DOCUMENT = 2_500
_MANY_VALUES = 1_000
"""Past these, in characters and in values, checking them is worth a thread."""


class Engine:
    """A view serves callers who lack some scopes. Its `whole` is the engine with every operation."""

    def __init__(
        self,
        api: Api,
        upstream: AnyUpstream,
        settings: Settings,
        rules: Rules = (),
        audit: AuditLog | None = None,
        whole: "Engine | None" = None,
    ) -> None:
        self._audit = audit
        self._whole = whole
        self._views = lru_cache(VIEWS_KEPT)(lambda view: Engine(view, upstream, settings, rules, audit, self))
        self.api = api
        self.settings = settings
        self.saved: dict[str, SavedOperation] = {}
        self.withheld_saved: tuple[str, ...] = ()
        self._upstream = upstream
        self._documents = Documents(api.schema, settings, rules, by_shape=not settings.only_saved)
        self._tools = ToolDocuments(api, self._documents, rules)
        if whole:
            self.saved = valid_saved(whole.saved, self._documents)
        elif settings.saved_operations:
            self.saved, self.withheld_saved = load_saved(settings.saved_operations, api, self._documents)
        elif settings.only_saved:
            raise SettingsError("--only-saved leaves nothing to call. Name a folder with --saved-operations.")

    def for_scopes(self, scopes: frozenset[str]) -> "Engine":
        api = self.api.for_scopes(scopes)
        return self if api is self.api else self._views(api)

    async def execute(self, request: Request) -> Outcome:
        """Run one request. An empty query with the name of a saved operation runs that one."""
        if self.api.scope_sets and (view := self.for_scopes(request.caller.scopes)) is not self:
            return await view.execute(request)
        report, outcome = Report(), None
        calls = Calls(self._upstream.session(request.caller), self.settings, self._audit)
        with telemetry.span("graphql.execute", {}) as span:
            try:
                document, operation = await self._prepare(request, report)
                plan, context = await self._plan(request, document, operation, calls, report)
                runner = (Sequence if plan.stages else Runner)(plan, context, report, request)
                if plan.introspection:
                    runner.data |= await self._introspect(operation, plan, context, report)
                await (self._write(runner) if plan.writes else runner.run())
                outcome = report.outcome(runner.data)
            except RefusedError as refusal:
                outcome = report.refused(await self._accounted_for(request, refusal, calls))
            except Exception as error:
                report.add(error)
                outcome = report.outcome(None)
            finally:
                report.log(outcome, calls.made, span)
                calls.session.close()
        return outcome

    async def call(
        self,
        operation: Operation,
        arguments: Arguments,
        fields: str | None,
        caller: Caller,
        name_arguments: Callable[[Arguments], dict[str, Any]] | None = None,
    ) -> Outcome:
        """Call one operation with wire arguments. The data is its answer: whole, or the selected `fields`."""
        request = Request(fields or "", None, None, caller, None, operation, arguments, name_arguments)
        return await self.execute(request)

    async def _accounted_for(self, request: Request, refusal: RefusedError, calls: Calls) -> RefusedError:
        """A document that is sound but for the caller's rights or its channel says so, and is audited."""
        if not (self._whole or (self._audit and refusal.kind == "channel")):
            return refusal
        whole, report = self._whole or self, Report()
        try:
            document, operation = await whole._prepare(replace(request, no_mutation=None), report)
            plan, context = await whole._plan(request, document, operation, calls, report)
        except RefusedError:
            return refusal
        if refusal.kind != "channel":
            refusal = refuse("rights", lacks_rights(scopes_of(plan.routes) - request.caller.scopes))
        if self._audit and not request.dry_run:
            known = Preparation(context, Exports(context.values, True, report.warn), request.arguments, False)
            writes = ((fetch.route.operation, known.calls_of(fetch)[0]) for fetch in plan.routes)
            self._audit.not_sent(calls.session, (one for one in writes if one[0].writes), refusal.code)
        return refusal

    async def _prepare(self, request: Request, report: Report) -> tuple[RequestDocument, PreparedOperation]:
        text, documents = request.query, self._documents
        if route := request.route:
            report.name, report.writes, report.hidden = route.field, route.writes, len(route.group) + 1
            if not route.scopes <= request.caller.scopes and self._whole:
                raise refuse("rights", lacks_rights(route.scopes - request.caller.scopes))
            document = self._tools.find(route, text, request.arguments or {})
            return document, document.operation(None)
        if not text and request.operation_name in self.saved:
            text = self.saved[request.operation_name].query
        elif not text and request.operation_name:
            known = f"They are: {listed(self.saved)}." if self.saved else "Send the document itself."
            raise refuse("document", f"No saved operation is named {shown(request.operation_name)}. {known}")
        report.locate = partial(locate, text)
        if (found := documents.find(text)) is None:
            prepare = partial(documents.prepare, text)
            prepared = await off_loop(prepare) if len(text) > _LONG_DOCUMENT else prepare()
            if self.settings.only_saved:
                require_saved(prepared.document, self.saved)
            found = documents.keep(text, prepared)
        report.locate = found.locate
        operation = found.operation(request.operation_name)
        node = operation.facts.node
        report.name = node.name.value if node.name else None
        report.writes = node.operation is OperationType.MUTATION
        if report.writes and request.no_mutation:
            raise refuse("channel", request.no_mutation, node)
        return found, operation

    async def _plan(
        self,
        request: Request,
        document: RequestDocument,
        operation: PreparedOperation,
        calls: Calls,
        report: Report,
    ) -> tuple[Plan, Context]:
        """Check the request's values and plan with them. Much of either is done off the event loop."""
        given, inputs = request.variables or {}, operation.facts.inputs
        used = [(given[name], uses) for name, uses in inputs.uses.items() if name in given] if given else []
        used += [(value, 1) for value in request.arguments.values()] if request.arguments else ()
        size = count_values(used, self.settings, inputs.values) if used else inputs.values
        meter = Meter(self.settings, calls.session.account, report.writes)
        context = Context(calls, meter, Values({}, document.literals), {}, request.name_arguments)
        if size <= _MANY_VALUES and not operation.is_slow_to_plan:
            return _planned(request, operation, context, report, ahead=False), context
        return await off_loop(partial(_planned, request, operation, context, report, ahead=True)), context

    async def _introspect(
        self, operation: PreparedOperation, plan: Plan, context: Context, report: Report
    ) -> Mapping[str, Any]:
        job = partial(introspect, self.api.schema, operation, plan.introspection, context.values.variables)
        result = await off_loop(job)
        for error in result.errors or ():
            report.add(
                invalid(error.message), error.nodes[0] if error.nodes else None, tuple(error.path or ())
            )
        return result.data or {}

    async def _write(self, runner: Runner) -> None:
        """A shutdown waits for the whole mutation, and not only for the write that is in flight."""
        self._upstream.keep(running := asyncio.get_running_loop().create_future())
        try:
            await runner.run()
        finally:
            running.cancel()


def _planned(
    request: Request, operation: PreparedOperation, context: Context, report: Report, ahead: bool
) -> Plan:
    """`ahead` also builds the arguments, which are kept."""
    values, inputs = context.values, operation.facts.inputs
    if report.writes and request.variables and not request.dry_run:
        _refuse_misplaced_dry_run(request.variables, operation.declared)
    if operation.variables and request.route is None:
        given, declared = request.variables or {}, operation.declared
        if not declared.issuperset(given) and (warning := operation.variables.check_names(given, declared)):
            report.warn((), warning)
        values.variables = operation.variables.check(given)
    plan = operation.plan(values)
    for path, message in plan.warnings:
        report.warn(path, message)
    if plan.writes and request.route is None:
        require_filters(plan, values)
        if inputs.has_steps:
            refuse_quoted_variables(inputs, values)
    if plan.shaped:
        context.operands = check_operands(plan.shaped, values)
    for node, expected in inputs.holders if ahead else ():
        if any(id(variable) in inputs.stepped for variable, _ in inputs.by_holder[id(node)]):
            continue
        with suppress(CallError):  # it is raised again at its field
            values.arguments(node, expected)
    return plan


def _refuse_misplaced_dry_run(variables: Mapping[str, Any], declared: frozenset[str]) -> None:
    if any(value and name not in declared and means_dry_run(name) for name, value in variables.items()):
        advice = "Give it beside the document: as the tool's argument, in `extensions`, or as --dry-run."
        raise refuse("variables", f"Nothing ran, since dry_run is no variable. {advice}")
