"""The life of one call: queued, sent, perhaps redirected or repeated, and answered exactly once."""

import asyncio
import traceback
from collections.abc import Callable, Iterable
from contextvars import Context
from typing import Any

from msgspec.structs import replace

from gqlmcp.catalog.model import Operation
from gqlmcp.errors import CallError
from gqlmcp.telemetry import RouteTrace
from gqlmcp.upstream import backoff, failures
from gqlmcp.upstream.budget import SMALL, ByteAccount, Claim
from gqlmcp.upstream.messages import Caller, HttpRequest, Reply
from gqlmcp.upstream.response.reader import ResponseReader
from gqlmcp.upstream.response.redirects import MAX_REDIRECTS, REDIRECTS
from gqlmcp.upstream.scheduler import Share
from gqlmcp.upstream.service import Service
from gqlmcp.upstream.transports.base import Exchange

UNREAD_ANSWER_SECONDS = 600
"""How long a write's answer is still read after its timeout. Hanging up could stop the work behind it."""


class Call(asyncio.Future[Reply]):
    """The future of a reply, and the transport's listener.

    A write resolves once it has ended, or at its timeout. Cancelling withdraws a call that has not started,
    and never stops a write that has.
    """

    # A future has no inline dict, so without slots each call would allocate one.
    __slots__ = (
        *("_caller", "_exchange", "_in_flight", "_operation", "_redirects", "_request", "_response"),
        *("_service", "_task", "_timer", "_trace", "finished", "pause", "account", "started", "writes"),
        *("_claim", "_guesses", "_kind", "_needs", "_refusal", "share"),
    )

    def __init__(
        self,
        service: Service,
        account: ByteAccount,
        share: Share,
        caller: Caller,
        operation: Operation,
        request: HttpRequest,
        trace: RouteTrace | None,
    ) -> None:
        super().__init__(loop=service.scheduler.loop)
        self.started = False
        self.finished = True
        """False while this is a write that may still be running. If it resolves so, the caller is told."""
        self.writes = operation.writes
        self.account = account
        self.share = share
        self._service = service
        self._caller = caller
        self._operation = operation
        self._request = request
        self._trace = trace
        self._response: ResponseReader | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._in_flight = False
        self._redirects = self._guesses = 0
        self._refusal: CallError | None = None
        self.pause: backoff.Pause | None = None
        self._claim: Claim | None = None
        self._kind = operation, hash(request.query)
        self._needs = service.scheduler.budget.sizes.get(self._kind, 0)
        """The room to wait for before the call is sent, or sent again."""
        service.scheduler.submit(self)
        if self._needs:
            self._wait_for_room()
        else:
            self.resume()

    def cancel(self, msg: Any = None) -> bool:
        if not super().cancel(msg):
            return False
        self._resolve(None)
        return True

    # What the scheduler calls

    def start(self) -> None:
        service, request = self._service, self._request
        if service.credentials.headers:
            request.set_headers(service.credentials.headers)
        if self._trace is not None and not self.started:
            self._trace.left_queue()
            request.set_headers(
                [(key.encode(), text.encode()) for key, text in self._trace.headers().items()]
            )
        self.started = self._in_flight = True
        self._refusal = None
        self.finished = not self.writes
        self._exchange: Exchange = service.transport.exchange(request, self._caller, self)
        running = self._exchange.run()
        if not isinstance(running, asyncio.Future):
            # Not `create_task`: an app's eager task factory would run the route inside this very method.
            running = asyncio.Task(running, loop=service.scheduler.loop, context=Context())
        self._task: asyncio.Future[None] = running
        service.scheduler.tasks.add(self._task)
        self._task.add_done_callback(self._on_task_done)

    def expire(self, seconds: float, flag: str) -> None:
        limit, response = f"{seconds:g} s ({flag})", self._response
        if self._trace is not None:
            self._trace.timed_out(seconds, self.started)
        if response is None:
            self._resolve(self._refusal or failures.timed_out(self._operation, limit, self.started))
            return
        response.stop(limit)
        outcome = self._outcome(response)
        self._resolve(
            failures.unfinished(outcome, response, limit) if self.writes and response.ok else outcome
        )

    # What a pause calls

    def fingerprint(self) -> bytes:
        service = self._service
        seen = self._caller if service.base_path is None else None
        address = service.address + service.credentials.apart_from_headers
        return backoff.fingerprint(address, self._request, service.credentials.headers, seen)

    def latest_start(self) -> float:
        """A call that is sent just before its timeout cannot be answered in time."""
        return self._service.scheduler.deadlines[self] - min(1, self._service.settings.request_timeout / 10)

    def is_patient(self) -> bool:
        return self.get_loop().time() < self.share.answered_at + self._service.settings.request_timeout

    def resume(self) -> None:
        if not self._service.scheduler.slots.enter(self):
            self._resolve(self._refusal or failures.queue_full(self._operation))

    def give_up(self, status: int, seconds: float) -> None:
        self._resolve(failures.must_wait(self._operation, self._refusal, status, seconds))

    # What the transport calls

    def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        if self.done():
            self._abandon_answer()
            return
        service = self._service
        self._response = ResponseReader(
            self._operation,
            service.settings,
            service.credentials.secrets,
            status,
            headers,
            self._redirects > 0,
        )
        if self._response.stream is not None:
            self._after(service.settings.max_stream_seconds, self._cut_stream)

    def feed(self, chunk: bytes) -> bool:
        response = self._response
        if response is None:
            return False
        # Past a bound, the rest of a write's answer is dropped, but the call still waits for its end.
        wanted = response.feed(chunk)
        if (response.size > SMALL or response.declared > SMALL) and not self._find_room(response):
            return False
        if wanted or self.writes:
            return True
        self._resolve(self._outcome(response))
        return False

    def body_ended(self) -> None:
        if self._response is not None:
            self._response.finish()

    def end(self, crashed: bool = False) -> None:
        self._in_flight, response = False, self._response
        if response is None:
            self._dropped_answer_ended()
            return
        self.finished = True
        response.finish()
        if response.cleaning and not crashed:
            response.cleaning.add_done_callback(self._on_cleaned)
        elif response.json and not (crashed or self._redirects):
            headers = response.headers, response.other_headers
            self._resolve(Reply(response.status, response.json, None, response.size, *headers))
        elif crashed:
            self._resolve(failures.crashed(response) if response.ok else self._refused(response, crashed))
        elif backoff.asks_to_wait(response):
            self._back_off(response)
        elif not self._follow(response):
            self._resolve(self._outcome(response))

    def lost(self, sent: bool, problem: str | None = None) -> None:
        self._in_flight, response = False, self._response
        if self.done() or self._needs:
            self._dropped_answer_ended()
        elif response is None:
            self.finished = self.finished or not sent
            self._resolve(failures.connection_lost(self._operation, sent, problem))
        elif self.writes and response.ok and response.may_be_progress:
            self._resolve(failures.broke_off(response))
        else:
            self.finished = True
            response.error = response.unfinished()
            self._resolve(self._outcome(response))

    def died(self) -> None:
        self._response = None
        self.lost(sent=True)

    def log(self, problem: str) -> None:
        self._service.log(self._operation, self._caller, self._request, problem)

    def _on_cleaned(self, cleaning: asyncio.Future[None]) -> None:
        if self.done() or cleaning.cancelled():
            return
        if error := cleaning.exception():
            self.log(f"had an answer that could not be cleaned: {type(error).__name__}")
            self.lost(sent=True)
        else:
            self.end()

    def _on_task_done(self, task: asyncio.Future[None]) -> None:
        self._service.scheduler.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.log(f"could not be completed\n{''.join(traceback.format_exception(error)).rstrip()}")
        if task is self._task:
            # An answer that is still here once the exchange has ended is being cleaned.
            if self._in_flight or not (self.done() or self._refusal or self._response):
                self.lost(sent=True)
            if self._timer is not None:
                self._timer.cancel()
            # It refers back to this call, and the cycle would keep the bodies until the next collection.
            del self._exchange

    def _find_room(self, response: ResponseReader) -> bool:
        """A write's answer is always kept. A read's that finds no room is let go, and asked for again."""
        budget, most = self._service.scheduler.budget, self._service.settings.max_response_bytes
        claim = self._claim = self._claim or Claim(budget, self.account)
        size = min(most, max(response.size, response.declared))
        if response.error:
            claim.release()
        elif self.writes or response.cut:
            claim.set(size)
        elif not claim.grow(size, self._is_oldest):
            claim.release()
            self._response, self._needs = None, size if response.declared else most
            self._refusal = failures.over_budget(self._operation, self._service.settings, started=True)
            if self._timer is not None:
                self._timer.cancel()
            self._exchange.hang_up(self._task)
            return False
        return True

    def _dropped_answer_ended(self) -> None:
        self._service.scheduler.slots.leave(self)
        if self._needs and not self.done():
            self._wait_for_room()

    def _wait_for_room(self) -> None:
        """It holds no slot while it waits, so that calls with small answers go on."""
        budget, settings = self._service.scheduler.budget, self._service.settings
        size, self._needs = self._needs, 0
        self._claim = self._claim or Claim(budget, self.account)
        if self._claim.grow(size, self._is_oldest):
            self.resume()
            return
        self._refusal = failures.over_budget(self._operation, settings, self.started)
        if len(budget.waiting) < settings.max_queue:
            self._claim.wait(size, self._is_oldest, self.resume)
        else:
            self._resolve(self._refusal)

    def _is_oldest(self) -> bool:
        """Only a request's oldest call may overdraw, since the request may need its reply before the rest."""
        return next(iter(self.account.unanswered)) is self

    def _count(self, claim: Claim, outcome: Reply | CallError | None) -> None:
        """Pass the claim on to the reply, or give it up."""
        self._claim = None
        if isinstance(outcome, Reply):
            claim.set(min(outcome.size, self._service.settings.max_response_bytes))
            claim.budget.remember(self._kind, claim.size)
            outcome.claim = claim
        else:
            claim.release()

    def _cut_stream(self) -> None:
        response = self._response
        assert response is not None
        response.stop(f"{self._service.settings.max_stream_seconds:g} s (--max-stream-seconds)")
        if not self.writes:
            self._resolve(self._outcome(response))

    def _back_off(self, response: ResponseReader) -> None:
        """Pause the calls with this credential. A read waits with them, and is then sent again."""
        scheduler, seconds = self._service.scheduler, backoff.seconds_asked(response)
        self._refusal = self._refused(response)
        self._guesses += not seconds
        pause = scheduler.backoff.extend(self, response.status, seconds)
        if self.writes or (self._guesses > backoff.MAX_GUESSES and not self.is_patient()):
            pause.refuse(self)
            return
        self._response = None
        scheduler.slots.leave(self)
        settings = self._service.settings
        is_late = scheduler.deadlines[self] - scheduler.loop.time() < settings.request_timeout / 2
        pause.hold(self, settings.max_queue, is_late)

    def _follow(self, response: ResponseReader) -> bool:
        if self.writes or response.status not in REDIRECTS or self._redirects == MAX_REDIRECTS:
            return False
        if not response.location or (target := self._exchange.local_path(response.location)) is None:
            return False
        path, query, caller = target
        request = self._service.redirects().follow(
            self._request, response.status, path, query, self._caller.scopes
        )
        if request is None:
            return False
        request.warnings = self._request.warnings
        self._caller = replace(caller, scopes=self._caller.scopes)
        self._request, self._response = request, None
        self._redirects += 1
        self.start()
        return True

    def _outcome(self, response: ResponseReader) -> Reply | CallError:
        return self._service.outcome(response, self._caller, self._request)

    def _refused(self, response: ResponseReader, crashed: bool = False) -> CallError:
        return self._service.refusal(response, self._caller, self._request, crashed)

    def _resolve(self, outcome: Reply | CallError | None) -> None:
        """Give the caller its answer. With None, it has left."""
        response, self._response = self._response, None
        if response is not None and response.cleaning:
            response.cleaning.cancel()
        code = None if outcome else "CANCELLED"
        if isinstance(outcome, Reply):
            if self._request.warnings:
                outcome.warnings = (*self._request.warnings, *outcome.warnings)
            self.set_result(outcome)
            self.share.answered_at = self.get_loop().time()
        elif outcome is not None:
            code = str(outcome.code)
            if response is not None and response.headers:
                outcome.details["headers"] = response.headers
            if self._request.warnings:
                outcome.details["warnings"] = self._request.warnings
            self.set_exception(outcome)
            # Marks it as seen: a request that has gone away leaves nothing for the log.
            self.exception()
        if self._trace is not None:
            self._trace.end(response.status if response else None, code)
        if self._timer is not None:
            self._timer.cancel()
        if self._claim is not None:
            self._count(self._claim, outcome)
        del self._service.scheduler.deadlines[self], self.account.unanswered[self]
        if self.account.unanswered and (budget := self._service.scheduler.budget).waiting:
            budget.wake_soon()  # another call may be its request's oldest now
        if self.pause is not None:
            self.pause.leave(self, answered=response is not None)
        if self._in_flight:
            self._leave_in_flight(answering=response is not None)
        else:
            self._service.scheduler.slots.leave(self)

    def _leave_in_flight(self, answering: bool) -> None:
        if answering:
            self._abandon_answer()
        else:
            # A route that goes on holds its slot; but not for ever if it hangs.
            self._after(self._service.settings.grace_period, self._service.scheduler.slots.leave, self)
        if not self.writes:
            self._exchange.hang_up(self._task)

    def _abandon_answer(self) -> None:
        self._service.scheduler.slots.leave(self)
        if self.writes:
            self._after(UNREAD_ANSWER_SECONDS, self._exchange.hang_up, self._task)

    def _after(self, seconds: float, action: Callable[..., None], *arguments: Any) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = self._service.scheduler.loop.call_later(seconds, action, *arguments)
