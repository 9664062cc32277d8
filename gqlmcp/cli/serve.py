"""`gqlmcp serve`.

With --workers or --reload, uvicorn starts the processes and each builds its own bridge. The parent never
imports the app. Workers tell it how they started through files in a temporary folder.
"""

import json
import multiprocessing
import os
import secrets
import signal
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gqlmcp.cli.output import error_report, note
from gqlmcp.cli.start import Invocation, load_bridge
from gqlmcp.cli.summary import show_summary
from gqlmcp.errors import SettingsError, UsageError
from gqlmcp.server.hangups import hold_hangups, relay_hangups
from gqlmcp.server.logs import configure_logging
from gqlmcp.server.process import STARTUP_FAILURE, bind, uvicorn_options
from gqlmcp.settings import Settings, services_of

_WORKER_VARIABLE = "_GQLMCP_WORKER"


@dataclass(frozen=True)
class _Parent:
    pid: int
    folder: str
    reloads: bool

    def first_to_say(self, word: str, text: str = "") -> bool:
        """Write a file of that name for the parent. False if another worker has done so."""
        with suppress(FileExistsError), Path(self.folder, word).open("x", encoding="utf-8") as file:
            file.write(text)
            return True
        return False

    def report(self, error: Exception) -> None:
        """Report a failed start and end the server. Under --reload, one that once ran waits for a fix."""
        if self.reloads and Path(self.folder, "ready").exists():
            note(error_report(error))
        elif self.first_to_say("failed", error_report(error)):
            os.kill(self.pid, signal.SIGTERM)


def run(invocation: Invocation) -> int:
    settings = invocation.settings()
    if settings.reload or settings.workers > 1:
        if settings.stdio:
            raise SettingsError("--stdio is one process with one client. Leave out --workers and --reload.")
        if settings.reload and settings.workers > 1:
            raise SettingsError("--reload runs one worker. Leave out --reload or --workers.")
        return _supervise(invocation, settings)
    hold_hangups()
    if not settings.stdio:
        bind(settings).close()  # A busy port is told at once, not after a slow import.
    bridge = load_bridge(settings, serving=True)
    bridge.run(ready=partial(show_summary, bridge))
    return 0


def _supervise(invocation: Invocation, settings: Settings) -> int:
    with bind(settings) as probe:
        port = probe.getsockname()[1]
    configure_logging(settings)
    relay_hangups()
    with _folder() as folder:
        parent = _Parent(os.getpid(), folder, settings.reload)
        invocation = replace(invocation, flags={**invocation.flags, "port": port})
        # An approval may come back to another worker than the one that asked.
        shared = {} if settings.confirm_key else {"confirm_key": secrets.token_hex()}
        invocation = replace(invocation, flags=invocation.flags | shared)
        os.environ[_WORKER_VARIABLE] = json.dumps([asdict(invocation), asdict(parent)])
        options = {**uvicorn_options(settings), **_watched(invocation, settings), "port": port}
        uvicorn.run(f"{__name__}:worker", factory=True, lifespan="on", workers=settings.workers, **options)
        failed = Path(folder, "failed")
        if not failed.exists():
            return 0
        note(failed.read_text(encoding="utf-8"))
        return 2


def _folder() -> "tempfile.TemporaryDirectory[str]":
    try:
        return tempfile.TemporaryDirectory(prefix="gqlmcp-")
    except OSError:
        raise UsageError(
            "--workers and --reload need a writable temporary folder. Set TMPDIR to one."
        ) from None


def _watched(invocation: Invocation, settings: Settings) -> dict[str, Any]:
    """The app's source, and the files that the bridge is built from."""
    if not settings.reload:
        return {}
    targets = list(services_of(settings).values()) or [settings]
    documents = (Path(name) for one in targets for name in (one.target or "", *one.extra_document))
    named = (*invocation.files(), *documents, *(path for one in targets for path in one.overlay))
    files = [path for path in named if os.path.isfile(path)]
    folders = [*(one.app_dir for one in targets), settings.saved_operations, *(path.parent for path in files)]
    return {
        "reload": True,
        "reload_dirs": [str(folder) for folder in folders if folder],
        "reload_includes": ["*.graphql", "gqlmcp.toml", *(path.name for path in files)],
    }


def _stop_without_parent() -> None:
    """After a SIGKILL for the parent, a worker would hold the port, and its app would run, for ever."""
    if (supervisor := multiprocessing.parent_process()) is not None:
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)


def worker() -> ASGIApp:
    """The factory that uvicorn calls in each process. The settings are read anew, for a reload."""
    given, told = json.loads(os.environ.pop(_WORKER_VARIABLE))
    parent = _Parent(**told)
    hold_hangups()
    threading.Thread(target=_stop_without_parent, daemon=True).start()
    try:
        settings = Invocation(**given).settings()
        bridge = load_bridge(settings, serving=True)
        app = bridge.asgi()
    except Exception as error:
        # Left to crash, the worker would be started again for ever.
        parent.report(error)
        sys.exit(STARTUP_FAILURE)
    configure_logging(settings)
    app.on_stop, app.takes_hangups = app.start_grace_period, True

    def watch(message: Message) -> Message:
        if message["type"] == "lifespan.startup.complete":
            configure_logging(settings)  # The app's lifespan may have undone it.
            if parent.first_to_say("ready"):
                show_summary(bridge, bridge.urls(settings.port))
        if message["type"] == "lifespan.startup.failed" and app.failure:
            parent.report(app.failure)
            return {**message, "message": ""}
        return message

    async def watched(scope: Scope, receive: Receive, send: Send) -> None:
        is_lifespan = scope["type"] == "lifespan"
        await app(scope, receive, (lambda message: send(watch(message))) if is_lifespan else send)

    return watched
