"""The child's first code. It is run as a file, since the child's Python cannot import gqlmcp."""

from __future__ import annotations

import fcntl
import json
import os
import signal
import sys
import threading
from contextlib import nullcontext, suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

_PACKAGE = Path(__file__).parents[2]
_HOLLOW = ("", ".catalog", ".child", ".source", ".upstream", ".upstream.transports")
"""Packages whose `__init__` would import what only the parent has."""


def die_with_parent(lifeline: int) -> None:
    """Only the parent can write to this pipe, and it never does. Its end kills the whole process group."""

    def watch() -> None:
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)

    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":
        # The kernel does it too, since no thread runs while C code holds the interpreter's lock.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    threading.Thread(target=watch, name="gqlmcp-lifeline", daemon=True).start()


def import_unseen(module: str) -> Any:
    """Import a module of gqlmcp and leave no trace, since the app may have a gqlmcp of its own.

    The modules are then gone from `sys.modules`, so code in the child cannot import from gqlmcp later.
    """
    for name in _HOLLOW:
        package = sys.modules[f"gqlmcp{name}"] = ModuleType(f"gqlmcp{name}")
        package.__path__ = [str(_PACKAGE.joinpath(*name.split(".")))]
    try:
        return import_module(module)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "gqlmcp"]:
            del sys.modules[name]


def _exporting() -> Any:
    """FastAPI makes spans of its own, which the app's OpenTelemetry SDK can export if it has one."""
    with suppress(ImportError):
        if any(name.startswith("OTEL_") for name in os.environ) and find_spec("opentelemetry.sdk"):
            return import_unseen("gqlmcp.telemetry").exporting
    return nullcontext


def main() -> None:
    orders = json.loads(sys.argv.pop())
    die_with_parent(orders.pop("lifeline"))
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(os.path.realpath(__file__))]
    sys.stdout = sys.stderr
    import_unseen("gqlmcp.child.inside.host").main(exporting=_exporting(), **orders)


if __name__ == "__main__":
    main()
