"""One target as it was last read, and the first reading of all of a bridge's."""

import logging
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from gqlmcp.catalog.facts import Facts
from gqlmcp.credentials import without_secrets
from gqlmcp.errors import SettingsError, TargetDown, about_service
from gqlmcp.settings import Settings, services_of
from gqlmcp.source import Source, load_source, target_of
from gqlmcp.source.targets import is_document, is_url, split_target
from gqlmcp.threads import in_thread

logger = logging.getLogger("gqlmcp")

PATIENCE_SECONDS = 5
"""How long the other services wait for one that is slow with its document."""


@dataclass(frozen=True, eq=False)
class ServiceMember:
    """A bridge has one for each service, by name; or its single target, under ""."""

    settings: Settings
    source: Source
    target: str | None = None
    """The URL or file of its document."""
    down: str | None = None
    """Why it has not joined the graph yet."""

    @cached_property
    def corrected(self) -> Source:
        """The source with its overlays. Cached, so a reload of another service does not reread them."""
        return self.source.corrected(self.settings)

    @property
    def local_app(self) -> Any:
        return None if self.source.base_url else self.source.app

    def current(self) -> "ServiceMember":
        """With the routes that its app has now."""
        source = self.source.current()
        return self if source is self.source else replace(self, source=source)

    def read_again(self) -> "ServiceMember":
        source = self.source.current() if self.target is None else load_source(self.target, self.settings)
        return replace(self, source=source, down=None)

    def is_like(self, other: "ServiceMember") -> bool:
        if self.down or other.down:
            return False
        ours, theirs = self.corrected, other.corrected
        return (ours.base_url, ours.document) == (theirs.base_url, theirs.document)


Members = dict[str, ServiceMember]


def start_members(
    app: Any, settings: Settings, serving: bool = False, in_program: bool = False
) -> Callable[[], Members]:
    """Child processes and downloads begin at once, and go on until the result is asked for.

    `in_program`: a program made the `Bridge`, so its apps run in process unless `python` is set.
    """
    if not settings.services:
        finish = _Imports(in_program).start(app, settings, wait=serving)
        return lambda: {"": finish()}
    imports, waiting, downloads = _Imports(in_program), {}, {}
    services = services_of(settings)
    for name, own in services.items():
        with about_service(name):
            if own.target and is_url(own.target):
                downloads[name] = _Download(own, own.target, serving)
            else:
                waiting[name] = imports.start(own.target or settings.services[name]["target"], own)

    def finish_all() -> Members:
        members = {name: _finished(name, finish) for name, finish in waiting.items()}
        deadline = time.monotonic() + PATIENCE_SECONDS
        members |= {name: _finished(name, partial(one.member, deadline)) for name, one in downloads.items()}
        for name, member in members.items():
            if member.down and not serving:  # A server's summary says so, in the format of its log.
                log_down(name, member.down)
        return {name: members[name] for name in services}

    return finish_all


def _finished(name: str, finish: Callable[[], ServiceMember]) -> ServiceMember:
    with about_service(name):
        return finish()


def log_down(name: str, reason: str) -> None:
    logger.warning("Service %r is down, and left out until it is up. %s", name, reason)


class _Download:
    def __init__(self, settings: Settings, url: str, serving: bool) -> None:
        # Two threads that import one package at once may each see half of it.
        import_module("gqlmcp.source.documents.fetching")
        waits = serving and "document_wait" in settings.model_fields_set
        self._settings, self._url, self._is_hurried = settings, url, serving and not waits
        self._source = in_thread(partial(load_source, url, settings, waits))

    def member(self, deadline: float) -> ServiceMember:
        try:
            seconds = max(0, deadline - time.monotonic()) if self._is_hurried else None
            return ServiceMember(self._settings, self._source.result(seconds), self._url)
        except TargetDown as error:
            reason = str(error)
        except TimeoutError:
            reason = f"Its document did not come within {PATIENCE_SECONDS} s. --document-wait waits for it."
        parts = urlsplit(self._url)
        base_url = self._settings.upstream or f"{parts.scheme}://{parts.netloc}"
        nothing = Source({}, Facts(), None, base_url, without_secrets(self._url), document_url=self._url)
        return ServiceMember(self._settings, nothing, self._url, reason)


class _Imports:
    """A process imports apps from one folder only: two folders may each have a `main` or a `models`."""

    def __init__(self, in_program: bool) -> None:
        self._in_program = in_program
        self._folder: Path | None = None

    def start(self, target: Any, settings: Settings, wait: bool = False) -> Callable[[], ServiceMember]:
        target = target_of(target, settings)
        if settings.extra_document and not (isinstance(target, str) and is_document(target)):
            raise SettingsError(
                "Only OpenAPI URLs and files can be listed together, and the first is an app."
            )
        if not isinstance(target, str):
            return lambda: ServiceMember(settings, load_source(target, settings))
        if is_document(target):
            return lambda: ServiceMember(settings, load_source(target, settings, wait), target)
        finish = self._in_child(target, settings) or partial(load_source, target, settings)
        return lambda: ServiceMember(settings, finish())

    def _in_child(self, target: str, settings: Settings) -> Callable[[], Source] | None:
        from gqlmcp.child.interpreter import choose_interpreter, own_interpreter

        module, _, folder = split_target(target, settings.app_dir)
        may_choose = settings.python or not self._in_program
        chosen = choose_interpreter(settings, module, folder) if may_choose else None
        if chosen is None:
            self._folder = self._folder or Path(os.path.realpath(folder))
            chosen = None if self._folder == Path(os.path.realpath(folder)) else own_interpreter()
        if chosen is None:
            return None
        from gqlmcp.child.loading import start_child

        return start_child(chosen, target, settings)
