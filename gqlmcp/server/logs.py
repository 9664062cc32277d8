"""The server's log: one line for each record, as text or JSON, on standard error."""

import json
import logging
import sys
import time
from collections.abc import Awaitable
from functools import lru_cache
from urllib.parse import quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gqlmcp.logline import log_line
from gqlmcp.settings import Settings

_http = logging.getLogger("gqlmcp.http")


def log_http(scope: Scope, status: int, *, ms: float | None = None, reason: str = "") -> None:
    """The line of a request that the engine never sees. A query string may hold secrets, so it stays out."""
    # The client writes the path, and through X-Forwarded-For its address too.
    path, client = _printable(scope["path"]), _printable((scope.get("client") or "-")[0])
    fields = {"method": scope["method"], "path": path, "status": status, "ms": ms, "client": client}
    line = f"{scope['method']} {path} {status} [{client}] {reason or f'{ms} ms'}"
    log_line(_http, line, fields)


def _printable(text: str) -> str:
    return text if text.isprintable() else quote(text, errors="replace")


def logged(app: ASGIApp) -> ASGIApp:
    """Stands in for uvicorn's access log, which would print the document and variables of a GET."""

    def call(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http" or not _http.isEnabledFor(logging.INFO):
            return app(scope, receive, send)
        started = time.perf_counter()

        def log_and_send(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                log_http(scope, message["status"], ms=round((time.perf_counter() - started) * 1000, 1))
            return send(message)

        return app(scope, receive, log_and_send)

    return call


@lru_cache(maxsize=1)
def _second(since_epoch: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since_epoch))


def _time_of(record: logging.LogRecord) -> str:
    return f"{_second(int(record.created))}.{int(record.msecs):03}Z"


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        has_more = record.exc_info or record.stack_info
        text = super().format(record) if has_more else record.getMessage()
        return f"{_time_of(record)} {record.levelname} {text}"


class _JsonFormatter(logging.Formatter):
    """A record's `fields` become keys beside its message."""

    def format(self, record: logging.LogRecord) -> str:
        head = {"time": _time_of(record), "level": record.levelname.lower(), "logger": record.name}
        tail = {"exception": self.formatException(record.exc_info)} if record.exc_info else {}
        fields = getattr(record, "fields", {})
        return json.dumps({**head, "message": record.getMessage(), **fields, **tail}, default=str)


def line_formatter(log_format: str) -> logging.Formatter:
    return _JsonFormatter() if log_format == "json" else _TextFormatter()


def configure_logging(settings: Settings) -> None:
    """For a process that gqlmcp runs. `dictConfig` is avoided, since it closes the app's own handlers."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(line_formatter(settings.log_format))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Below warnings the MCP libraries print whole messages, with their arguments.
    guarded = max(level, logging.WARNING)
    for name, threshold in {"gqlmcp": level, "uvicorn": level, "fastmcp": guarded, "mcp": guarded}.items():
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(threshold)
    # This logger says at debug level why a JWT was turned down, such as keys that could not be fetched.
    logging.getLogger("fastmcp.server.auth.providers.jwt").setLevel(
        level if level == logging.DEBUG else guarded
    )
    # An app's own `dictConfig` or `fileConfig` switches off every logger that it does not name.
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] == "gqlmcp":
            logging.getLogger(name).disabled = False
