"""Puts a question to the person behind an MCP client, by the input-required flow of revision 2026-07-28.

The SDK seals the state that a client sends back. It binds it to the call's arguments and to the caller,
and lets it expire.
"""

import logging
import math
import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import mcp_types
from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_context
from fastmcp.tools import InputRequiredToolResult, ToolResult
from mcp.server.request_state import RequestStateSecurity
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from gqlmcp.engine.messages import ApprovalQuestion
from gqlmcp.settings import Settings
from gqlmcp.upstream.messages import Approval

logger = logging.getLogger("gqlmcp")

_REQUEST = "approval"
_FILE_PREFIX = "gqlmcp-approval-"
_SWEEP_SECONDS = 60


class Asking:
    def __init__(self, settings: Settings) -> None:
        key = settings.confirm_key.get_secret_value().strip() if settings.confirm_key else secrets.token_hex()
        self.security = RequestStateSecurity(
            keys=[key], ttl=settings.confirm_seconds, audience=f"gqlmcp {settings.mcp_path}"
        )
        self._used = _UsedTickets(shared=settings.confirm_key is not None)

    def approval(self) -> Approval:
        """What the call that is being served says of its person."""
        context = get_context()
        request = context.request_context
        if request is None or request.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            return Approval()
        digest, _, ticket = (context.request_state or "").partition(" ")
        answer = (context.input_responses or {}).get(_REQUEST)
        capabilities = context.session.client_capabilities
        asks = capabilities and capabilities.elicitation
        can_ask = bool(asks and (asks.form is not None or asks.url is None))
        if not (ticket and isinstance(answer, mcp_types.ElicitResult) and self._used.add(ticket)):
            return Approval(can_ask)
        if answer.action != "accept":
            return Approval(can_ask, declined=True)
        return Approval(can_ask, digest=digest)

    def ask(self, question: ApprovalQuestion) -> ToolResult:
        form = mcp_types.ElicitRequestFormParams(
            message=question.text, requested_schema={"type": "object", "properties": {}}
        )
        ticket = f"{math.ceil(time.time() + self.security.ttl)}-{secrets.token_hex(16)}"
        return InputRequiredToolResult(
            mcp_types.InputRequiredResult(
                input_requests={_REQUEST: mcp_types.ElicitRequest(params=form)},
                request_state=f"{question.digest} {ticket}",
            )
        )


class _UsedTickets:
    """A ticket names one question: the second at which it expires, and a random part. It is kept until then.

    Processes that share a key accept each other's tickets, so they also mark each with an empty file in the
    temporary folder. Only the holders of the key can know that file's name before it is made.
    """

    def __init__(self, shared: bool) -> None:
        self._tickets: set[str] = set()
        self._next_sweep = 0.0
        self._folder: Path | None = None
        if shared:
            # A read-only container has no such folder, and then --workers does not start.
            with suppress(FileNotFoundError):
                self._folder = Path(tempfile.gettempdir())

    def add(self, ticket: str) -> bool:
        """False if it was used before, or has expired."""
        if ticket in self._tickets:
            return False
        if self._folder:
            try:
                (self._folder / f"{_FILE_PREFIX}{ticket}").touch(0o600, exist_ok=False)
            except FileExistsError:
                return False
            except OSError as error:
                logger.error("An approval cannot be recorded in %s: %s", self._folder, error.strerror)
                raise ToolError("Nothing was written: the approval cannot be recorded.") from None
        self._tickets.add(ticket)
        self._sweep()
        # Checked last, since another process may have swept its file away just now.
        return not _has_expired(ticket)

    def _sweep(self) -> None:
        if time.monotonic() < self._next_sweep:
            return
        self._next_sweep = time.monotonic() + _SWEEP_SECONDS
        self._tickets = {ticket for ticket in self._tickets if not _has_expired(ticket)}
        for file in self._folder.glob(f"{_FILE_PREFIX}*") if self._folder else ():
            with suppress(OSError, ValueError):  # It may be another user's.
                if _has_expired(file.name.removeprefix(_FILE_PREFIX)):
                    file.unlink()


def _has_expired(ticket: str) -> bool:
    return int(ticket.partition("-")[0]) <= time.time()
