"""What an app's own `openapi()` says, where its author changed it, laid over the real routes."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any

from fastapi import FastAPI

from gqlmcp.catalog.facts import OperationKey
from gqlmcp.catalog.openapi.document import Node, operations_of
from gqlmcp.catalog.paths import PATH_VARIABLE, unnamed
from gqlmcp.source.apps.components import Components
from gqlmcp.source.apps.entries import Entry, fastapi_apps
from gqlmcp.source.apps.variants import type_prefix
from gqlmcp.source.servers import base_path

logger = logging.getLogger("gqlmcp")


class Publications:
    """The changed documents of an app and of those mounted in it."""

    def __init__(self, entries: Sequence[Entry], components: Components) -> None:
        self.operations: dict[tuple[str, Entry], Node] = {}
        """By method and route, where the operation can be used as it stands."""
        self.unrouted: dict[OperationKey, Node] = {}
        """Operations that no route of the app stands for. Middleware or a mount may serve them."""
        self.documents: dict[int, Node] = {}
        """By the id of the app."""
        self._listed: set[tuple[str, Entry]] = set()
        for app, mounted_at in fastapi_apps(entries):
            if document := _published_document(app):
                beneath = [entry for entry in entries if (app, mounted_at) in entry.place.apps]
                self.documents[id(app)] = document
                self._add(document, beneath, mounted_at, components)

    def hides(self, method: str, entry: Entry) -> bool:
        """The route is kept out of its app's document, by a flag or by the override."""
        if (method, entry) in self._listed:
            return False
        return not (entry.is_api and entry.route.include_in_schema) or id(entry.owner) in self.documents

    def _add(self, document: Node, entries: Sequence[Entry], mounted_at: str, components: Components) -> None:
        operations = components.absorb(
            document.get("components") or {}, _operations(document), type_prefix(mounted_at) or "Mounted"
        )
        for (method, path), routes in _pair_with_routes(operations, entries, mounted_at, document).items():
            if not routes:
                self.unrouted.setdefault((method, mounted_at + path), operations[method, path])
            shown = [entry for entry in routes if entry.route.include_in_schema] or routes
            self._listed.update((method, entry) for entry in shown)
            # Of two routes at one path, a document shows the last and the router serves the first.
            if len(routes) == 1 and set(PATH_VARIABLE.findall(path)) <= routes[0].convertors.keys():
                self.operations.setdefault((method, routes[0]), operations[method, path])


def _published_document(app: FastAPI) -> Node | None:
    """None when FastAPI would only generate the usual one."""
    cached = app.openapi_schema
    if not cached and getattr(app.openapi, "__func__", None) is FastAPI.openapi:
        return None
    try:
        document: Any = app.openapi()
    except Exception as error:
        logger.warning(
            "%s: openapi() raised %r, so the schema comes from the routes alone.", app.title, error
        )
        return None
    finally:
        # A document cached now would lack the routes that the app adds later.
        if not cached:
            app.openapi_schema = cached
    usable = isinstance(document, dict) and isinstance(document.get("paths"), dict)
    return deepcopy(document) if usable else None


def _operations(document: Node) -> dict[OperationKey, Node]:
    """Each operation with what it inherits, since it will stand in another document."""
    operations = {}
    for method, path, item, operation in operations_of(document):
        whole: Node = {"responses": {}} | {
            key: value for key, value in operation.items() if value is not None
        }
        whole.pop("servers", None)
        if "security" in document:
            whole.setdefault("security", document["security"])
        if item.get("parameters"):
            whole["parameters"] = [*item["parameters"], *whole.get("parameters", ())]
        operations[method, path] = whole
    return operations


def _pair_with_routes(
    operations: dict[OperationKey, Node], entries: Sequence[Entry], mounted_at: str, document: Node
) -> dict[OperationKey, list[Entry]]:
    """The routes that each operation may stand for. An override can add a prefix to paths, or drop one."""
    by_path, by_id, by_own_path = defaultdict(list), defaultdict(list), defaultdict(list)
    for entry in entries:
        for method in entry.methods or ():
            by_path[method, unnamed(entry.path)].append(entry)
            by_id[method, getattr(entry.route, "unique_id", "")].append(entry)
            by_own_path[method, unnamed(entry.route.path_format)].append(entry)
    base = base_path(document)

    def clues(method: str, path: str, operation: Node) -> Iterator[list[Entry]]:
        yield by_path[method, unnamed(mounted_at + path)]
        if len(namesakes := by_id[method, str(operation.get("operationId"))]) == 1:
            yield namesakes
        yield by_path[method, unnamed(base + path)]
        yield by_own_path[method, unnamed(path)]

    return {key: next(filter(None, clues(*key, operation)), []) for key, operation in operations.items()}
