"""A credential in files that another program replaces while we run."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from gqlmcp.errors import SettingsError, UsageError

logger = logging.getLogger("gqlmcp")
_PLAIN_PATH = re.compile(r"[a-z._-]*(/[a-z._-]+)+|.*\.(pem|crt|cer|key|txt|token|jwt)").fullmatch
Value = TypeVar("Value")


class Watched(Generic[Value]):
    """Loads a value again when its files change. If `load` then raises UsageError, the old value stays."""

    def __init__(self, paths: Sequence[Path], load: Callable[[], Value]) -> None:
        self._paths = paths
        self._load = load
        self._value: Value | None = None
        self._stamps: list[object] = []

    def get(self, anew: bool = False) -> Value:
        stamps = list(map(_stamp, self._paths))
        if self._value is None:
            self._value = self._load()
        elif (changed := stamps != self._stamps) or anew:
            try:
                self._value = self._load()
            except UsageError as error:
                if changed:
                    logger.warning("%s What was read before stays in use.", error)
        self._stamps = stamps
        return self._value


def read_file(flag: str, path: Path, limit: int = 0) -> bytes:
    """Its first bytes. A path that leads nowhere is not shown, since it may be the secret itself."""
    try:
        with path.open("rb") as file:
            return file.read(limit)
    except OSError as error:
        is_path = _PLAIN_PATH(str(path)) or (path.parent != Path() and os.path.isdir(path.parent))
        shown = f" {path}" if is_path else ", which takes the path of a file"
        raise SettingsError(f"Cannot read {flag}{shown}: {error.strerror}.") from None


def _stamp(path: Path) -> object:
    """It follows links, which is how Kubernetes swaps a mounted secret."""
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
