"""One request, seen from outside: its span, its log line, and its writes' protection from a hang-up."""

import asyncio
import logging
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from gqlmcp import telemetry
from gqlmcp.engine.messages import Outcome
from gqlmcp.engine.refusal import RefusedError
from gqlmcp.engine.report import Report
from gqlmcp.engine.run.calls import Calls
from gqlmcp.settings import Settings
from gqlmcp.upstream import Upstream
from gqlmcp.upstream.messages import Caller

T = TypeVar("T")
logger = logging.getLogger("gqlmcp.request")


class Run:
    def __init__(self, settings: Settings, upstream: Upstream, caller: Caller) -> None:
        self.name: str | None = None
        self.writes = False
        self.report = Report(settings)
        self.calls = Calls(upstream.session(caller), settings)
        self._upstream = upstream

    async def kept(self, work: Coroutine[Any, Any, T]) -> T:
        """Writes run to the end once they have begun, even if whoever asked for them is cancelled."""
        if not self.writes:
            return await work
        task = asyncio.ensure_future(work)
        self._upstream.keep(task)
        return await asyncio.shield(task)

    async def observed(self, work: Coroutine[Any, Any, Outcome]) -> Outcome:
        started = time.perf_counter()
        status = "cancelled"
        with telemetry.span("graphql.execute", {}) as span:
            try:
                try:
                    outcome = await work
                except RefusedError as refusal:
                    outcome = self.report.refused(refusal)
                except Exception as error:
                    self.report.notice(error, None)
                    outcome = self.report.outcome(None, attempted=True)
                status = _status(outcome)
                return outcome
            finally:
                self._record(span, status, started)

    def _record(self, span: Any, status: str, started: float) -> None:
        kind = "mutation" if self.writes else "query"
        if span is not None and span.is_recording():
            span.set_attributes(
                {
                    "graphql.operation.type": kind,
                    "gqlmcp.status": status,
                    "gqlmcp.calls": len(self.calls.made),
                }
            )
            if self.name:
                span.set_attribute("graphql.operation.name", self.name)
        if logger.isEnabledFor(logging.INFO):
            routes = list(dict.fromkeys(operation.label for operation in self.calls.made))
            milliseconds = round((time.perf_counter() - started) * 1000, 1)
            fields = {
                "type": kind,
                "operation": self.name,
                "routes": routes,
                "calls": len(self.calls.made),
                "status": status,
                "ms": milliseconds,
            }
            line = f"{kind} {self.name or '-'} {status} {milliseconds} ms [{', '.join(routes)}]"
            logger.info("%s", line, extra={"fields": fields})


def _status(outcome: Outcome) -> str:
    if outcome.refused:
        return "refused"
    return "failed" if outcome.failed else "partial" if outcome.has_errors else "ok"
