"""The seam between a call and the way that it travels."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Iterable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from gqlmcp.upstream.messages import Caller, HttpRequest


class Listener(Protocol):
    """Gets one response: `begin`, any number of `feed`, and then once either `end` or `lost`."""

    writes: bool

    def begin(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None: ...

    def feed(self, chunk: bytes) -> bool:
        """False once nobody waits for the rest."""

    def body_ended(self) -> None:
        """The response is whole, but the app is not done with the request."""

    def end(self, crashed: bool = False) -> None:
        """`crashed`: the app raised an exception, so the response is not to be trusted or shown."""

    def lost(self, sent: bool, problem: str | None = None) -> None:
        """No whole response will come. `sent`: the request may have reached the route."""

    def died(self) -> None:
        """In place of `end`: the app's process is gone, so nothing that it sent tells what it did."""

    def log(self, problem: str) -> None:
        """Tell the operator."""


class Exchange(Protocol):
    """One request and its response."""

    def run(self) -> Coroutine[Any, Any, None] | asyncio.Future[None]:
        """What needs no task in this process gives a future that stands for one."""

    def hang_up(self, task: asyncio.Future[None]) -> None:
        """Stop the response, which `task` is running."""

    def local_path(self, location: str) -> tuple[str, str, Caller] | None:
        """The encoded path and query of a Location within the same app, and who asks for it."""


class Transport(Protocol):
    @property
    def exchange(self) -> Callable[[HttpRequest, Caller, Listener], Exchange]: ...

    async def close(self) -> None: ...


class HostedApp(ABC):
    """An ASGI app that runs in another process, and is its own transport."""

    exchange: Callable[[HttpRequest, Caller, Listener], Exchange]

    async def close(self) -> None:  # noqa: B027
        """The process stays until we exit, as an imported module does."""

    @abstractmethod
    async def answers(self) -> bool:
        """False if it is not running. While its event loop is blocked, this waits."""

    @abstractmethod
    def expect_stop(self) -> None:
        """Shutdown has begun."""


async def pace_discarding() -> None:
    """An unread stream that never waits must not take the whole processor."""
    await asyncio.sleep(0.001)
