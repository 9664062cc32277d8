"""Puts a question to the person behind an MCP client, by the input-required flow of revision 2026-07-28.

The SDK seals the state that a client sends back. It binds it to the call's arguments and to the caller,
and lets it expire.
"""

import secrets
import time

import mcp_types
from fastmcp.server.dependencies import get_context
from fastmcp.tools import InputRequiredToolResult, ToolResult
from mcp.server.request_state import RequestStateSecurity
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from gqlmcp.engine.messages import ApprovalQuestion
from gqlmcp.settings import Settings
from gqlmcp.upstream.messages import Approval

_REQUEST = "approval"


class Asking:
    def __init__(self, settings: Settings) -> None:
        key = settings.confirm_key.get_secret_value().strip() if settings.confirm_key else secrets.token_hex()
        self.security = RequestStateSecurity(
            keys=[key], ttl=settings.confirm_seconds, audience=f"gqlmcp {settings.mcp_path}"
        )
        self._used: dict[str, float] = {}
        """Each approval that this process has taken, until it expires."""

    def approval(self) -> Approval:
        """What the call that is being served says of its person."""
        context = get_context()
        request = context.request_context
        if request is None or request.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            return Approval()
        state, answer = context.request_state, (context.input_responses or {}).get(_REQUEST)
        capabilities = context.session.client_capabilities
        asks = capabilities and capabilities.elicitation
        can_ask = bool(asks and (asks.form is not None or asks.url is None))
        if state is None or not isinstance(answer, mcp_types.ElicitResult) or not self._is_new(state):
            return Approval(can_ask)
        if answer.action != "accept":
            return Approval(can_ask, declined=True)
        return Approval(can_ask, digest=state.partition(" ")[0])

    def ask(self, question: ApprovalQuestion) -> ToolResult:
        form = mcp_types.ElicitRequestFormParams(
            message=question.text, requested_schema={"type": "object", "properties": {}}
        )
        return InputRequiredToolResult(
            mcp_types.InputRequiredResult(
                input_requests={_REQUEST: mcp_types.ElicitRequest(params=form)},
                request_state=f"{question.digest} {secrets.token_hex(8)}",
            )
        )

    def _is_new(self, state: str) -> bool:
        now = time.monotonic()
        self._used = {used: until for used, until in self._used.items() if until > now}
        if state in self._used:
            return False
        self._used[state] = now + self.security.ttl
        return True
