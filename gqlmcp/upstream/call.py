"""The life of one call: queued, sent, perhaps redirected, and answered exactly once."""

import asyncio
import traceback
from collections.abc import Callable, Iterable
from contextvars import Context
from typing import TYPE_CHECKING, Any

from gqlmcp.catalog.model import Operation
from gqlmcp.errors import CallError
from gqlmcp.telemetry import RouteTrace
from gqlmcp.upstream import failures
from gqlmcp.upstream.messages import HttpRequest, Reply
from gqlmcp.upstream.request.headers import encoded, overlaid, redacted
from gqlmcp.upstream.response.reader import ResponseReader
from gqlmcp.upstream.response.redirects import MAX_REDIRECTS, REDIRECTS
from gqlmcp.upstream.response.replies import reply_of
from gqlmcp.upstream.runtime import Runtime, logger
from gqlmcp.upstream.transports.base import Exchange

if TYPE_CHECKING:
    from gqlmcp.upstream.client import Session

UNREAD_ANSWER_SECONDS = 600
"""How long the rest of a write's answer is read and dropped. Hanging up could stop the work behind it."""


class Call(asyncio.Future[Reply]):
    """The future of a reply, and the transport's listener."""

    # A future has no inline dict, so without slots each call would allocate one.
    __slots__ = (
        *("_caller", "_exchange", "_holds_slot", "_in_flight", "_operation", "_queued", "_redirects"),
        *("_request", "_response", "_runtime", "_session", "_settings", "_task", "_timer", "_trace"),
        "writes",
    )

    def __init__(
        self,
        session: "Session",
        runtime: Runtime,
        operation: Operation,
        request: HttpRequest,
        trace: RouteTrace | None,
    ) -> None:
        super().__init__(loop=runtime.loop)
        self.writes = operation.writes
        self._session = session
        self._settings = session.upstream.settings
        self._caller = session.caller
        self._runtime = runtime
        self._operation = operation
        self._request = request
        self._trace = trace
        self._response: ResponseReader | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._queued = self._holds_slot = self._in_flight = False
        self._redirects = 0
        runtime.watch(self)
        if runtime.slots.enter(session.share, self):
            self._queued = not self._holds_slot
        else:
            self._fail(failures.queue_full(operation))

    def start(self) -> None:
        self._queued, self._holds_slot = False, True
        if self._trace is not None:
            self._trace.left_queue()
            self._request.headers = overlaid(self._request.headers, encoded(self._trace.headers()))
        self._send()

    def _send(self) -> None:
        runtime = self._runtime
        self._in_flight = True
        self._exchange: Exchange = runtime.transport.exchange(self._request, self._caller, self)
        # Not `create_task`: an app's eager task factory would run the route inside this very method.
        self._task = asyncio.Task(self._exchange.run(), loop=runtime.loop, context=Context())
        runtime.tasks.add(self._task)
        self._task.add_done_callback(self._on_task_done)

    def _on_task_done(self, task: "asyncio.Task[None]") -> None:
        self._runtime.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.log(f"could not be completed\n{''.join(traceback.format_exception(error)).rstrip()}")
        if task is self._task:
            if self._in_flight or not self.done():
                self.lost(sent=True)
            # It refers back to this call, and the cycle would keep the bodies until the next collection.
            del self._exchange

    def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        if self.done():
            self._abandon_answer()
            return
        self._response = ResponseReader(self._operation, self._settings, status, headers)
        if self._response.stream is not None:
            seconds = self._settings.max_stream_seconds
            self._after(seconds, self._cut_stream, f"{seconds:g} s (--max-stream-seconds)")

    def feed(self, chunk: bytes) -> bool:
        if self._response is None:
            return False
        try:
            self._response.feed(chunk)
        except CallError as error:
            self._fail(error)
            return False
        if self._response.cut:
            self._reply(self._response)
        return not self.done()

    def end(self, crashed: bool = False) -> None:
        self._in_flight = False
        response = self._response
        if response is None:
            self._let_go()
        elif response.ok:
            self._reply(response)
        elif not self._follow(response):
            private = crashed or failures.is_private(response)
            if private and not crashed and response.status >= 500:
                self.log(f"answered {response.status}: {response.body[:16384].decode(errors='replace')!r}")
            self._raise(self._http_error(response, with_body=not private))

    def lost(self, sent: bool) -> None:
        self._in_flight = False
        if self.done():
            self._let_go()
        elif self._response is not None:
            self._fail(self._response.unreadable("its body broke off before the end"))
        else:
            self._fail(failures.connection_lost(self._operation, sent))

    def log(self, problem: str) -> None:
        # An exception may quote the caller, who must not get to forge a line or steer a terminal.
        lines = redacted(problem, self._session.credentials).split("\n")
        text = "\n  ".join(line if line.isprintable() else repr(line) for line in lines)
        logger.error("%s %s", self._operation.label, text)

    def expire(self, seconds: float, flag: str) -> None:
        limit, started = f"{seconds:g} s ({flag})", not self._queued
        if self._trace is not None:
            self._trace.timed_out(seconds, started)
        if self._response is not None and self._response.stream is not None:
            self._cut_stream(limit)
        else:
            self._fail(failures.timed_out(self._operation, limit, started, self._response is not None))

    def cancel(self, msg: Any = None) -> bool:
        if not super().cancel(msg):
            return False
        self._close("CANCELLED")
        return True

    def _follow(self, response: ResponseReader) -> bool:
        location = response.headers.get("location")
        if (
            self.writes
            or response.status not in REDIRECTS
            or not location
            or self._redirects == MAX_REDIRECTS
        ):
            return False
        if (target := self._exchange.local_path(location)) is None:
            return False
        path, query, caller = target
        request = self._session.upstream.redirects.follow(self._request, response.status, path, query)
        if request is None:
            return False
        self._request, self._caller, self._response = request, caller, None
        self._redirects += 1
        self._send()
        return True

    def _cut_stream(self, bound: str) -> None:
        assert self._response is not None
        self._response.cut = bound
        self._reply(self._response)

    def _reply(self, response: ResponseReader) -> None:
        try:
            if not response.cut:
                response.finish()
            reply = reply_of(response, self._session.upstream.catalog.objects, self._redirects > 0)
        except CallError as error:
            self._fail(error)
        else:
            self.set_result(reply)
            self._close(None)

    def _http_error(self, response: ResponseReader, with_body: bool) -> CallError:
        if response.status in (401, 403):
            passthrough = self._session.upstream.catalog.passthrough
            advice = failures.credential_advice(
                self._operation, self._caller, passthrough, self._request.headers
            )
        elif response.status == 404 and (base := self._session.upstream.base_path) is not None:
            advice = failures.remote_404_advice(base)
        else:
            advice = failures.advice_for(response)
        return failures.http_error(response, advice, with_body)

    def _fail(self, error: CallError) -> None:
        """A status that has arrived says more than whatever went wrong after it."""
        if self._response is not None and not self._response.ok:
            error = self._http_error(self._response, with_body=False)
        elif self._response is not None and self.writes:
            error = failures.answer_lost(error)
        self._raise(error)

    def _raise(self, error: CallError) -> None:
        if self._response is not None and self._response.headers:
            error.details["headers"] = self._response.headers
        self.set_exception(error.with_traceback(None))
        # Marks it as seen: a request that has gone away leaves nothing for the log.
        self.exception()
        self._close(str(error.code))

    def _close(self, error_code: str | None) -> None:
        """The caller has its answer, or has left."""
        response, self._response = self._response, None
        del self._runtime.deadlines[self]
        if self._trace is not None:
            self._trace.end(response.status if response else None, error_code)
        if self._queued:
            self._runtime.slots.withdraw(self._session.share, self)
        elif not self._in_flight:
            self._let_go()
        else:
            self._leave_in_flight(answering=response is not None)

    def _leave_in_flight(self, answering: bool) -> None:
        if answering:
            self._abandon_answer()
        else:
            # A write, or a read in a thread, goes on and holds its slot; but not for ever if it hangs.
            self._after(self._settings.grace_period, self._let_go)
        if not self.writes:
            self._hang_up()

    def _abandon_answer(self) -> None:
        self._let_go()
        if self.writes:
            self._after(UNREAD_ANSWER_SECONDS, self._hang_up)

    def _hang_up(self) -> None:
        self._exchange.hang_up(self._task)

    def _after(self, seconds: float, action: Callable[..., None], *arguments: Any) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = self._runtime.loop.call_later(seconds, action, *arguments)

    def _let_go(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        if self._holds_slot:
            self._holds_slot = False
            self._runtime.slots.release(self._session.share)
