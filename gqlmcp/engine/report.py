"""All that is said of a request but its data: its errors and extensions, and its line in the log."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from graphql import Node

from gqlmcp import jsonio
from gqlmcp.catalog.model import Operation
from gqlmcp.engine.messages import ApprovalQuestion, Outcome
from gqlmcp.engine.plan.steps import Fetch, Path
from gqlmcp.engine.refusal import RefusedError
from gqlmcp.engine.run.account import Account
from gqlmcp.engine.run.rejections import name_arguments
from gqlmcp.errors import CallError, Code
from gqlmcp.logline import log_line
from gqlmcp.upstream.messages import Reply

logger = logging.getLogger("gqlmcp.engine")
_requests = logging.getLogger("gqlmcp.request")

ERRORS_PER_FIELD = 20
"""Reported for one field of the document and one code, however many rows it fails in."""
_WRITE_STANDS = "The write succeeded; do not repeat it. Only its answer is affected. "
_INTERNAL = CallError(Code.INTERNAL_ERROR, "gqlmcp failed on this request. The cause is in the server's log.")
_TOO_DEEP = CallError(Code.LIMIT_EXCEEDED, "The data nests too deeply for these directives. Leave them out.")


class Report:
    def __init__(self) -> None:
        self.name: str | None = None
        self.writes = False
        self.locate: Callable[[int], dict[str, int]] | None = None
        self.hidden = 0
        """Leading steps that are left out of every path: the way to the one route that a tool calls."""
        self.extensions: dict[str, Any] = {}
        self.written: set[Path] = set()
        self.question: ApprovalQuestion | None = None
        self._started = time.perf_counter()
        self._succeeded = self._failed = False
        self._errors: list[tuple[CallError, Node | None, Path]] = []
        self._counts: dict[tuple[int, str], int] = {}
        self._images: list[tuple[str, dict[str, Any]]] = []
        self.accounts: dict[Path, Account] = {}

    def answered(self, path: Path, fetch: Fetch, reply: Reply) -> None:
        self._succeeded = True
        if fetch.route.operation.writes:
            self.written.add(path)
        if reply.headers:
            self.extend("headers", path, reply.headers)
        if reply.undocumented is not None:
            self.extend("bodies", path, reply.undocumented)
        for warning in reply.warnings:
            self.warn(path, warning)
        if reply.notice:
            self.add(reply.notice, fetch.answer.node, path)
        file = reply.value
        if isinstance(file, dict) and str(file.get("content_type")).startswith("image/") and "base64" in file:
            self._images.append((".".join(map(str, path[self.hidden :])), file))

    def failed(self, fetch: Fetch, path: Path, error: Exception) -> None:
        self._failed = True
        if isinstance(error, CallError):
            error = name_arguments(error, fetch)
            if error.details.get("write_succeeded"):
                self.written.add(path)
        self.add(error, fetch.answer.node, path)

    def errors_under(self, above: Path) -> list[tuple[Path, CallError]]:
        return [(path, error) for error, _, path in self._errors if path[: len(above)] == above]

    def add(self, error: Exception, node: Node | None = None, path: Path = ()) -> None:
        if isinstance(error, RecursionError):
            error = _TOO_DEEP
        elif not isinstance(error, CallError):
            logger.error("Failed to answer a request", exc_info=error)
            self._failed, error = True, _INTERNAL
        if self.counted(node, error.code) <= ERRORS_PER_FIELD:
            self.show(error, node, path)

    def counted(self, node: Node | None, code: str) -> int:
        """Count one more error of this field and code."""
        self._counts[id(node), code] = count = self._counts.get((id(node), code), 0) + 1
        return count

    def show(self, error: CallError, node: Node | None, path: Path) -> None:
        self._errors.append((error.with_traceback(None), node, path))
        if headers := error.details.get("headers"):
            self.extend("headers", path, headers)

    def warn(self, path: Path, message: str) -> None:
        """For what is legal, but likely a mistake."""
        warnings = self.extensions.setdefault("warnings", [])
        warning = {"path": path[self.hidden :], "message": message.encode(errors="replace").decode()}
        if len(warnings) < ERRORS_PER_FIELD and warning not in warnings:
            warnings.append(warning)

    def extend(self, name: str, path: Path, value: Any) -> None:
        self.extensions.setdefault(name, {})[self.dotted(path)] = value

    def dotted(self, path: Path) -> str:
        return ".".join(map(str, ["data", *path[self.hidden :]] if self.hidden else path))

    def outcome(self, data: Any) -> Outcome:
        for _ in range(self.hidden):
            data = data and next(iter(data.values()))
        response = {"data": data}
        if self._errors:
            response["errors"] = self._formatted()
        for path, account in self.accounts.items():
            if account.items is not None:
                self.extend("each", path, account.as_extension())
        if self.extensions:
            response["extensions"] = self.extensions
        failed = self._failed and not (self.written if self.writes else self._succeeded)
        return Outcome(
            jsonio.dumps(response),
            None,
            bool(self._errors),
            failed,
            bool(self.written),
            self._images,
            self.question,
        )

    def refused(self, refusal: RefusedError) -> Outcome:
        errors = [
            self._entry(
                error.message,
                list(error.positions or ()),
                (),
                {"code": str(refusal.code), **(error.extensions or {})},
            )
            for error in refusal.errors
        ]
        return Outcome(jsonio.dumps({"errors": errors}), refusal.kind, has_errors=True, failed=True)

    def log(self, outcome: Outcome | None, calls: list[Operation], span: Any) -> None:
        """`outcome` is None when the caller left. The line then waits for the write that is still running."""
        status = "cancelled"
        if outcome:
            status = "failed" if outcome.failed else "partial" if outcome.has_errors else "ok"
            status = "refused" if outcome.refused else status
        fields: dict[str, Any] = {"type": "mutation" if self.writes else "query", "operation": self.name}
        if span is not None and span.is_recording():
            named = {"graphql.operation.name": self.name} if self.name else {}
            kind = {"graphql.operation.type": fields["type"]}
            span.set_attributes({**kind, **named, "gqlmcp.status": status, "gqlmcp.calls": len(calls)})
        for account in self.accounts.values():
            if account.running and not account.running.done():
                account.running.add_done_callback(lambda _: self.log(outcome, calls, None))
                return
            account.settle()
        # Nobody else will learn what became of the writes of a caller who left.
        level = logging.WARNING if self.accounts and not outcome else logging.INFO
        if _requests.isEnabledFor(level):
            routes = [operation.label for operation in dict.fromkeys(calls)]
            ms = round((time.perf_counter() - self._started) * 1000, 1)
            fields |= {"routes": routes, "calls": len(calls), "status": status, "ms": ms}
            line = f"{fields['type']} {self.name or '-'} {status} {ms} ms [{', '.join(routes)}]"
            if self.accounts and status != "ok":
                fields["writes"] = {self.dotted(path): one.for_log() for path, one in self.accounts.items()}
                line += f" {'; '.join(map(' '.join, fields['writes'].items()))}; no other write ran"
            log_line(_requests, line, fields, level)

    def _formatted(self) -> list[dict[str, Any]]:
        entries: list[dict[str, Any]] = []
        last = {(id(node), error.code): number for number, (error, node, _) in enumerate(self._errors)}
        for number, (error, node, path) in enumerate(self._errors):
            message, extensions, kind = error.message, error.extensions, (id(node), error.code)
            after_write = any(
                path[:length] in self.written for length in range(1, len(path) + 1) if self.written
            )
            if after_write and not extensions.get("write_succeeded"):
                message, extensions["write_succeeded"] = _WRITE_STANDS + message, True
            if last[kind] == number and (more := self._counts[kind] - ERRORS_PER_FIELD) > 0:
                extensions["more_like_this"] = more
            entries.append(
                self._entry(message, [node.loc.start] if node and node.loc else [], path, extensions)
            )
        return entries

    def _entry(self, message: str, positions: Sequence[int], path: Path, extensions: Any) -> dict[str, Any]:
        entry: dict[str, Any] = {"message": message.encode(errors="replace").decode()}
        if positions and self.locate:
            entry["locations"] = list(map(self.locate, positions[:ERRORS_PER_FIELD]))
        if path[self.hidden :]:
            entry["path"] = path[self.hidden :]
        return {**entry, "extensions": extensions}
