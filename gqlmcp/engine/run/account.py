"""What became of the calls of one write field: for the response, and for the log of a run that broke off."""

import asyncio
import re
from dataclasses import dataclass
from typing import Any

from gqlmcp import jsonio
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream import Call

_ITEM_BYTES = 2000
_is_id = re.compile(r"-?\d{1,20}|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}").fullmatch


@dataclass(slots=True)
class Account:
    """Calls run in order and stop at the first failure, so three numbers say which items had which fate."""

    items: list[Any] | None = None
    """Those of `@each`."""
    done: int = 0
    failure: str | None = None
    """The code of the call after the last one that was done."""
    failed: int = 0
    """1 if that call had started. One that was held back is the first that was not run."""
    running: asyncio.Future[Any] | None = None

    @property
    def is_unknown(self) -> bool:
        return self.failure == Code.OUTCOME_UNKNOWN

    def settle(self) -> None:
        """Count the call that was running, which has now resolved."""
        call, self.running = self.running, None
        if call is not None and not call.cancelled():
            self.failure = failure_of(call)
            self.done += self.failure is None
            self.failed = int(self.failure is not None and isinstance(call, Call) and call.started)

    def as_extension(self) -> dict[str, Any]:
        items, failed = self.items or [], self.failed
        rest = items[self.done + failed :]
        account: dict[str, Any] = {"done": self.done, "failed": failed, "not_run": len(rest)}
        if self.done and (failed or rest):
            account["last_done_item"] = _that_fit(items[self.done - 1 : self.done], "...")[0]
        if failed:
            account["failed_item"] = _that_fit(items[self.done : self.done + 1], "...")[0]
        if self.is_unknown:
            account["outcome_unknown"] = True
        if rest and (self.done or self.failure):
            account["not_run_items"] = _that_fit(rest, "... and the rest, in order")
        return account

    def for_log(self) -> str:
        """An item is named only if it is a number or a UUID, since any other value may be private."""
        failed = f"failed with {self.failure}"
        if self.items is None:
            return "done" if self.done else failed if self.failed else "not run"
        parts = [f"first {self.done} of {len(self.items)} done{self._named(self.done - 1, 'up to ')}"]
        if self.failed:
            parts.append(f"the next{self._named(self.done, '')} {failed}")
        if rest := len(self.items) - self.done - self.failed:
            parts.append(f"last {rest} not run{self._named(len(self.items) - rest, 'from ')}")
        return ", ".join(parts)

    def _named(self, index: int, lead: str) -> str:
        item = self.items[index] if self.items and index >= 0 else None
        return f" ({lead}{item})" if type(item) in (int, str) and _is_id(str(item)) else ""


def failure_of(write: asyncio.Future[Any]) -> str | None:
    """The code of a write that has resolved, unless it took effect."""
    if write.cancelled():
        return Code.NOT_RUN
    if isinstance(write, Call) and not write.finished:
        return Code.OUTCOME_UNKNOWN
    error = write.exception()
    if isinstance(error, CallError):
        return None if error.details.get("write_succeeded") else error.code
    return Code.INTERNAL_ERROR if error else None


def numbers_of(extension: dict[str, Any]) -> dict[str, Any]:
    """An account without the items that it names. Their order still tells which had which fate."""
    return {key: value for key, value in extension.items() if not key.endswith(("_item", "_items"))}


def _that_fit(items: list[Any], mark: str) -> list[Any]:
    room = _ITEM_BYTES
    for count, item in enumerate(items):
        if (room := room - len(jsonio.dumps(item)) - 1) < 0:
            return [*items[:count], mark]
    return items
