"""Several services behind one engine. Each call goes through its own service's `Upstream`, and no other."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from msgspec.structs import replace

from gqlmcp.catalog.model import Arguments, Operation
from gqlmcp.errors import CallError, Code, about_service
from gqlmcp.upstream.call import Call
from gqlmcp.upstream.client import Session, Upstream
from gqlmcp.upstream.messages import Caller, HttpRequest


class JoinedUpstream:
    hosted = None
    """No probe waits for one service's process: the others still answer."""

    def __init__(self, parts: Mapping[str, Upstream], states: Mapping[str, Mapping[str, Any]]) -> None:
        """`states` are of the apps whose lifespans the bridge runs."""
        self.parts, self._states = parts, states

    @property
    def lends_credential(self) -> bool:
        return any(part.lends_credential for part in self.parts.values())

    def session(self, caller: Caller) -> Session:
        return JoinedSession(self.parts, caller)

    def keep(self, task: "asyncio.Future[Any]") -> None:
        """A mutation may go on to any service, so none is closed before it ends."""
        for part in self.parts.values():
            part.keep(task)

    def start_grace_period(self) -> None:
        for part in self.parts.values():
            part.start_grace_period()

    @asynccontextmanager
    async def running(
        self, lifespan: bool = True, state: Mapping[str, Any] | None = None
    ) -> AsyncIterator[Mapping[str, Any]]:
        """`state` is that of a host which is one of the services. No app is started here."""
        async with AsyncExitStack() as stack:
            for name, part in self.parts.items():
                with about_service(name):
                    await stack.enter_async_context(part.running(False, self._states.get(name, state)))
            yield {}


class JoinedSession(Session):
    """A request's bytes are counted once. Its slots are counted for each service."""

    __slots__ = ("_parts", "_sessions")

    def __init__(self, parts: Mapping[str, Upstream], caller: Caller) -> None:
        super().__init__(next(iter(parts.values())), caller)
        self._parts = parts
        self._sessions: dict[str, Session] = {}

    def preview(self, operation: Operation, arguments: Arguments) -> HttpRequest:
        return self._at(operation.service).preview(operation, arguments)

    def call(self, operation: Operation, arguments: Arguments) -> Call:
        if not operation.callable:
            message = f"The service {operation.service!r} is down, and joins once it is up. Try again later."
            raise CallError(Code.UPSTREAM_UNAVAILABLE, message)
        return self._at(operation.service).call(operation, arguments)

    def width(self, operation: Operation) -> int:
        return self._at(operation.service).width(operation)

    def _at(self, name: str) -> Session:
        if name not in self._sessions:
            upstream, caller = self._parts[name], self.caller
            if caller.passed_gate and upstream.settings.upstream and not upstream.settings.forward_gate_token:
                caller = replace(
                    caller, headers=[one for one in caller.headers if one[0] != b"authorization"]
                )
            self._sessions[name] = Session(upstream, caller)
            self._sessions[name].account = self.account
        return self._sessions[name]
