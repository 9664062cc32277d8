"""The one line that each request leaves in the log."""

import logging
from typing import Any


def log_line(logger: logging.Logger, line: str, fields: dict[str, Any], level: int = logging.INFO) -> None:
    """Like `Logger.log`, which would first search the stack for a place in the source that no line shows."""
    if logger.isEnabledFor(level):
        record = logger.makeRecord(logger.name, level, "", 0, line, (), None)
        record.fields = fields
        logger.handle(record)
