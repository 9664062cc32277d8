"""What the calls to one app share, and what its responses mean to their caller."""

from collections.abc import Callable
from dataclasses import dataclass

from gqlmcp.catalog.model import Catalog, Operation
from gqlmcp.credentials import Credentials
from gqlmcp.errors import CallError
from gqlmcp.settings import Settings
from gqlmcp.upstream import failures
from gqlmcp.upstream.messages import Caller, HttpRequest, Reply
from gqlmcp.upstream.response.reader import ResponseReader
from gqlmcp.upstream.response.redirects import Redirects
from gqlmcp.upstream.response.replies import reply_of
from gqlmcp.upstream.scheduler import Scheduler, logger
from gqlmcp.upstream.transports.base import Transport

_LOGGED_BYTES = 16_384


@dataclass(slots=True)
class Service:
    """One service's API as the calls on one event loop see it. `Upstream` makes one for each loop."""

    catalog: Catalog
    settings: Settings
    credentials: Credentials
    scheduler: Scheduler
    transport: Transport
    redirects: Callable[[], Redirects]
    base_path: str | None
    """None for an app in this process."""
    address: str
    """The same for every slice of the app."""

    def outcome(self, response: ResponseReader, caller: Caller, request: HttpRequest) -> Reply | CallError:
        if not response.ok:
            return self.refusal(response, caller, request)
        try:
            return reply_of(response, self.catalog)
        except CallError as error:
            return failures.answer_lost(error) if response.operation.writes else error.with_traceback(None)

    def refusal(
        self, response: ResponseReader, caller: Caller, request: HttpRequest, crashed: bool = False
    ) -> CallError:
        """For a status other than 2xx. The body of an app that has `crashed` is for nobody."""
        private = crashed or response.error is not None
        if not private and (private := failures.is_private(response)) and response.status >= 500:
            body = response.as_utf8()[:_LOGGED_BYTES].decode(errors="replace")
            self.log(response.operation, caller, request, f"answered {response.status}: {body!r}")
        if response.status in (401, 403):
            passthrough = self.catalog.passthrough
            advice = failures.credential_advice(response.operation, caller, passthrough, request.headers)
            advice = failures.with_own_credentials(advice, self.credentials.flags, passthrough)
        elif response.status == 404 and self.base_path is not None:
            advice = failures.remote_404_advice(self.base_path)
        else:
            advice = failures.advice_for(response)
        return failures.http_error(response, advice, with_body=not private)

    def log(self, operation: Operation, caller: Caller, request: HttpRequest, problem: str) -> None:
        forwarded = [header for header in request.headers if header in caller.headers]
        # An exception may quote the caller, who must not get to forge a line or steer a terminal.
        lines = self.credentials.for_log(problem, forwarded).split("\n")
        text = "\n  ".join(line if line.isprintable() else repr(line) for line in lines)
        logger.error("%s %s", operation.label, text)
