"""From a command line to a bridge."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gqlmcp.child.inside.garbage import fewer_collections
from gqlmcp.cli.output import note
from gqlmcp.errors import TargetError, about_service
from gqlmcp.settings import Settings
from gqlmcp.settings.files import find_files
from gqlmcp.settings.layers import flag_layer
from gqlmcp.settings.loading import resolve

if TYPE_CHECKING:
    from gqlmcp.bridge import Bridge
    from gqlmcp.services.members import ServiceMember

SLOW_SECONDS = 1.0


@dataclass(frozen=True)
class Invocation:
    """What the command line says about settings."""

    flags: dict[str, Any]
    config: str | None
    server: str | None

    def files(self) -> list[Path]:
        return [Path(os.path.expanduser(self.config))] if self.config else find_files()

    def settings(self) -> Settings:
        return resolve(flag_layer(self.flags), self.files(), self.server)


def load_bridge(
    settings: Settings, serving: bool = False, calling: bool = False, whole: bool = False
) -> "Bridge":
    """Only a server waits for a document's URL, and only a server uses all the named servers.

    A command that is `serving` or `calling` routes starts the app later, and so sees the routes added then.
    One that needs the `whole` schema cannot do without a service that is down.
    """
    if settings.servers and not serving:
        note(f"These are the top-level settings. --server NAME picks one of: {', '.join(settings.servers)}.")
    with _spinner("Loading the API", wanted=not serving or settings.workers == 1), fewer_collections():
        from gqlmcp.services.members import start_members

        loaded = start_members(None, settings, serving)
        from gqlmcp.bridge import Bridge

        members, will_start = loaded(), serving or calling
        for name, member in members.items():
            if member.down and whole:
                raise TargetError(f"Service {name!r} is down, so the schema would lack it. {member.down}")
            if (
                member.settings.lifespan
                and member.source.app is not None
                and not (will_start and member.local_app)
            ):
                import asyncio

                with about_service(name):
                    members[name] = asyncio.run(_as_started(member, member.source.app))
        bridge = Bridge(settings=settings, _members=members, _will_start=will_start)
        if serving:
            import_module("gqlmcp.server.mcp.server")  # fastmcp, which takes longer than most apps
        return bridge


async def _as_started(member: "ServiceMember", app: Any) -> "ServiceMember":
    from gqlmcp.upstream import lifespan_of

    async with lifespan_of(app):
        return member.current()


@contextmanager
def _spinner(text: str, wanted: bool) -> Iterator[None]:
    """Appears on a terminal once the wait is long enough to notice."""
    if not sys.stderr.isatty() or not wanted:
        yield
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner

    # The streams are not redirected: a log handler that the app makes now would keep the stand-in.
    live = Live(
        Spinner("dots", text),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    timer = threading.Timer(SLOW_SECONDS, live.start)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        live.stop()
