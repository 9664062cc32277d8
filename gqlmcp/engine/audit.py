"""`--audit-log`: a JSON line for each write that is sent, refused or declined."""

import logging
import os
import sys
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from gqlmcp import jsonio
from gqlmcp.catalog.model import Arguments, Operation
from gqlmcp.engine.run.previews import address_for_log
from gqlmcp.errors import CallError, Code, SettingsError
from gqlmcp.upstream import Session

logger = logging.getLogger("gqlmcp.engine")

Write = tuple[Operation, Arguments | None]
"""With no arguments where they are not known."""


class AuditLog:
    def __init__(self, path: Path, server: str) -> None:
        self._path = path
        self._server = server

    def sending(self, session: Session, write: Write, approved: bool) -> dict[str, Any]:
        """Before the write. Raises CallError if there is no record of it."""
        line = self._line(session, write, "sent") | ({"approved": True} if approved else {})
        if not self._written([line]):
            message = "Not sent, because the audit log cannot be written. Tell the operator."
            raise CallError(Code.NOT_RUN, message)
        return line

    def ended(self, sent: dict[str, Any], failure: str | None) -> None:
        """A write that failed gets a second line, with the first one's `id`."""
        if failure:
            outcome = "unknown" if failure == Code.OUTCOME_UNKNOWN else "failed"
            self._written([sent | {"time": _now(), "outcome": outcome, "code": failure}])

    def not_sent(self, session: Session, writes: Iterable[Write], code: str) -> None:
        outcome = "declined" if code == Code.DECLINED else "refused"
        self._written([self._line(session, write, outcome) | {"code": code} for write in writes])

    def _line(self, session: Session, write: Write, outcome: str) -> dict[str, Any]:
        operation, caller = write[0], session.caller
        path, query = address_for_log(session, *write)
        line = {"time": _now(), "caller": caller.name or "anonymous", "server": self._server}
        line |= {"method": operation.method, "path": path, "outcome": outcome}
        line |= {"service": operation.service} if operation.service else {}
        extras = {"query": query, "field": operation.field, "address": caller.client and caller.client[0]}
        return line | {key: value for key, value in extras.items() if value} | {"id": uuid4().hex}

    def _written(self, lines: list[dict[str, Any]]) -> bool:
        try:
            _append(self._path, b"".join(jsonio.dumps_printable(line).encode() + b"\n" for line in lines))
        except (OSError, ValueError) as error:
            logger.error("The audit log %s cannot be written: %s", self._path, error)
            return False
        return True


def check_audit_log(path: Path) -> None:
    """At start, so that a wrong path is not first found by a caller."""
    try:
        _append(path, b"")
    except OSError as error:
        advice = "Name a file in a folder that exists, or - for standard error."
        raise SettingsError(f"--audit-log {path} cannot be written: {error.strerror}. {advice}") from None


def _append(path: Path, data: bytes) -> None:
    """Opened each time, so that the file can be rotated. One append keeps workers' lines whole."""
    if str(path) == "-":
        sys.stderr.write(data.decode())
        sys.stderr.flush()
        return
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
