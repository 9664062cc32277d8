"""An imported app or a loaded document, as one OpenAPI document and the facts that it lacks."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from gqlmcp.catalog.facts import Facts, OperationKey
from gqlmcp.settings import Settings
from gqlmcp.source.importing import import_attribute
from gqlmcp.source.targets import find_target, is_document, is_url, split_target

if TYPE_CHECKING:
    from starlette.types import ASGIApp

__all__ = ["Source", "import_attribute", "load_source", "target_of"]


@dataclass(frozen=True)
class Source:
    document: dict[str, Any]
    """Self-contained OpenAPI 3, true to the wire. Parts may be shared with the app's own: never change it."""
    facts: Facts
    app: "ASGIApp | None"
    """The outermost callable, wrappers included."""
    base_url: str | None = field(repr=False)
    """Set when calls go to a remote service."""
    label: str
    base_paths: Mapping[OperationKey, str] = field(default_factory=dict)
    """For operations whose own server is the usual host with another path."""
    changed_routes: Callable[[], list[str]] = list
    """The routes that the app has added, removed or changed since it was described."""
    describe_again: "Callable[[], Source] | None" = None
    """The same app with the routes that it has now."""
    document_url: str | None = field(default=None, repr=False)
    """As it was given, with any credentials."""
    interpreter: str | None = None
    """The Python that runs the app, if that is not this process."""

    def current(self) -> "Source":
        """This source, unless the app's routes have changed."""
        return self.describe_again() if self.describe_again and self.changed_routes() else self

    def corrected(self, settings: Settings) -> "Source":
        """An app with its overlays applied, which may name routes that it adds as it starts.

        A loaded document has had them already.
        """
        if self.app is None or not settings.overlay:
            return self
        from gqlmcp.source.documents.overlays.apps import overlaid_app

        document, facts = overlaid_app(self.document, self.facts, settings)
        return replace(self, document=document, facts=facts)

    def owns(self, path: str) -> bool:
        """The app has a route or a mount at this very path. One that matches any path does not count."""
        return any(
            pattern.template.removesuffix("/{path:path}").rstrip("/") == path.rstrip("/")
            for pattern in self.facts.router
        )


def load_source(target: Any, settings: Settings, wait: bool = False) -> Source:
    """Load an app, `module:attr`, a URL or a file; with None, the project's own target.

    `wait` gives a URL's service `document_wait` seconds to start.
    """
    target = target_of(target, settings)
    if isinstance(target, str) and is_document(target):
        return _from_document(target, settings, wait)
    return _from_app(target, settings)


def target_of(given: Any, settings: Settings) -> Any:
    if given is None:
        return settings.target or find_target(settings.app_dir)
    return os.fspath(given) if isinstance(given, os.PathLike) else given


# Each kind imports what it needs, so that a document does not pay for FastAPI.


def _from_app(target: Any, settings: Settings) -> Source:
    from gqlmcp.source.apps import add_page_parameters, describe_app, given_app, import_app, watch_routes

    if isinstance(target, str):
        outermost, routed, label = import_app(*split_target(target, settings.app_dir), settings.factory)
    else:
        outermost, routed, label = given_app(target, settings.factory)
    add_page_parameters(routed)

    def describe() -> Source:
        document, facts = describe_app(routed, label)
        return Source(
            document, facts, outermost, settings.upstream, label, {}, watch_routes(routed), describe
        )

    return describe()


def _from_document(target: str, settings: Settings, wait: bool) -> Source:
    from gqlmcp.source.documents import load_document
    from gqlmcp.source.servers import base_url, own_servers

    document, reader = load_document(target, settings, wait)
    url = base_url(document, reader.url if is_url(target) else None, settings)
    base_paths, elsewhere = own_servers(document, url, settings)
    document_url = target if is_url(target) else None
    return Source(document, Facts(elsewhere), None, url, reader.label, base_paths, document_url=document_url)
