"""One document for an app and all that is mounted in it, with the facts that a document cannot hold."""

from __future__ import annotations

import inspect
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.facts import Facts, OperationKey, RouteFacts
from gqlmcp.catalog.openapi.document import Node, put_operation
from gqlmcp.catalog.paths import PATH_VARIABLE
from gqlmcp.source.apps import corrections
from gqlmcp.source.apps.annotations import Annotator
from gqlmcp.source.apps.bodies import with_undeclared_body
from gqlmcp.source.apps.components import Components
from gqlmcp.source.apps.entries import Entry, fastapi_apps, list_entries, root_path_of
from gqlmcp.source.apps.generation import (
    ANYTHING,
    Described,
    generate,
    hides_its_model,
    response_class,
    undescribable,
)
from gqlmcp.source.apps.loading import not_fastapi
from gqlmcp.source.apps.published import Publications
from gqlmcp.source.apps.pydantic_1 import Completer
from gqlmcp.source.apps.router import AppRouter
from gqlmcp.source.apps.variants import type_prefix
from gqlmcp.source.apps.versions import describes_input


def describe_app(app: Any, label: str) -> tuple[Node, Facts]:
    entries = list_entries(app)
    if not fastapi_apps(entries) and not hasattr(app, "openapi"):
        raise not_fastapi(app, label)
    with warnings.catch_warnings():
        # They are about the app's own documentation, such as an operation id that is used twice.
        warnings.simplefilter("ignore")
        return _Description(app, entries).build()


class _Description:
    def __init__(self, app: Any, entries: list[Entry]) -> None:
        self._apps = [app for app, _ in fastapi_apps(entries)] or [app]
        self._components = Components()
        self._annotator = Annotator(self._components)
        self._published = Publications(entries, self._components)
        self._router = AppRouter(entries, self._published.unrouted)

    def build(self) -> tuple[Node, Facts]:
        paths: Node = {}
        facts: dict[OperationKey, RouteFacts] = {}
        completer = Completer(self._components)
        # All are described first, since a schema that is completed no longer equals its namesakes.
        for key, operation, route_facts in list(self._operations()):
            entry = self._router.served.get(key)
            if entry and entry.is_api and (unknown := completer.complete(operation, entry.route)):
                route_facts = replace(route_facts, degraded=route_facts.degraded or unknown)
            put_operation(paths, *key, operation)
            facts[key] = route_facts
        document = {
            "openapi": "3.1.0",
            **self._front(),
            "paths": paths,
            "components": self._components.merged,
        }
        router = self._router.patterns(root_path_of(self._apps[0]))
        return document, Facts(facts, router, pooled="sqlalchemy" in sys.modules)

    def _front(self) -> Node:
        # An app that only mounts others often keeps FastAPI's default title.
        app = next((app for app in self._apps if app.title != "FastAPI"), self._apps[0])
        about = app.description or getattr(app, "summary", None)
        info = {"title": app.title, "version": app.version, "description": about}
        tags: list[Node] = []
        for mounted in self._apps:
            tags += self._published.documents.get(id(mounted), {}).get("tags") or mounted.openapi_tags or ()
        published = self._published.documents.get(id(self._apps[0]), {}).get("info")
        return {"info": published or {key: value for key, value in info.items() if value}, "tags": tags}

    def _operations(self) -> Iterator[tuple[OperationKey, Node, RouteFacts]]:
        generated = self._generate()
        for (method, path), entry in self._router.served.items():
            described = generated.get(entry) or Described({"responses": {"200": {"content": ANYTHING}}})
            described = replace(described, operation=self._usable(method, entry) or described.operation)
            self._correct(described, method, entry)
            facts = _facts(entry, described, self._published.hides(method, entry))
            facts = replace(facts, problem=self._router.problem(method, entry) or facts.problem)
            if path != entry.path:
                described.operation, facts = _renamed_variables(described.operation, facts, entry.path, path)
            yield (method, path), described.operation, facts
        for key, operation in self._published.unrouted.items():
            if key not in self._router.served:
                yield key, operation, RouteFacts("", problem=self._router.unrouted_problem(*key))

    def _usable(self, method: str, entry: Entry) -> Node | None:
        """The published operation, unless FastAPI is known to document such a route wrongly."""
        operation = self._published.operations.get((method, entry))
        if operation is None or not entry.is_api:
            return operation
        lost_body = entry.route.body_field is not None and "requestBody" not in operation
        merged_schemas = not getattr(entry.owner, "separate_input_output_schemas", True)
        wrong_response = describes_input(entry.route.response_field) or hides_its_model(entry.route)
        return None if lost_body or merged_schemas or wrong_response else operation

    def _generate(self) -> dict[Entry, Described]:
        """Each app on its own and hidden routes last, so that neither changes the names of the others."""
        batches: dict[tuple[bool, str], dict[Entry, None]] = defaultdict(dict)
        for (method, _), entry in self._router.served.items():
            if entry.is_api and self._usable(method, entry) is None:
                batches[self._published.hides(method, entry), entry.place.path][entry] = None
        generated: dict[Entry, Described] = {}
        for (hidden, mounted_at), batch in sorted(batches.items(), key=lambda item: item[0][0]):
            prefix = "Hidden" if hidden else type_prefix(mounted_at) or "Mounted"
            generated |= generate(list(batch), self._components, prefix)
        return generated

    def _correct(self, described: Described, method: str, entry: Entry) -> None:
        operation = corrections.with_path_variables(described.operation, entry)
        operation = with_undeclared_body(operation, entry, method)
        operation = corrections.with_definitions_moved(operation, self._components)
        if entry.is_api and not (described.degraded or described.problem):
            try:
                operation = corrections.with_hidden_requirements(operation, entry.route, self._components)
                operation = corrections.with_true_response(operation, entry.route, self._components)
                self._annotator.annotate(operation, entry.route)
            except Exception as error:
                described.degraded = undescribable(error)
                operation = {**operation, "responses": {"200": {"content": ANYTHING}}}
        described.operation = operation


def _facts(entry: Entry, described: Described, hidden: bool) -> RouteFacts:
    code = getattr(inspect.unwrap(entry.route.endpoint), "__code__", None)
    return RouteFacts(
        function=entry.route.name,
        hidden=hidden,
        guaranteed=entry.is_api and _guarantees_keys(entry.route),
        sparse=entry.is_api and _is_sparse(entry.route),
        slash_parameters=frozenset(
            name for name, convertor in entry.convertors.items() if _takes_slashes(convertor)
        ),
        file=code and code.co_filename,
        line=code and code.co_firstlineno,
        problem=described.problem,
        degraded=described.degraded,
    )


def _takes_slashes(convertor: Any) -> bool:
    return any(re.fullmatch(convertor.regex, sample) for sample in ("a/b", "1/2"))


def _guarantees_keys(route: Any) -> bool:
    if route.response_field is None and getattr(route, "stream_item_field", None) is None:
        return False
    # A response class with no media type means that the endpoint builds the response, unchecked.
    checked = response_class(route).media_type is not None and not corrections.returned_response(route)
    # A nested choice may treat items unevenly, as {0: {"name"}} does, which one schema cannot say.
    choices = (route.response_model_include, route.response_model_exclude)
    nested = any(isinstance(choice, dict) for choice in choices)
    # Even a required key can be unset, as in a model that an ORM fills.
    return checked and not nested and not _is_sparse(route)


def _is_sparse(route: Any) -> bool:
    return bool(route.response_model_exclude_unset or route.response_model_exclude_defaults)


def _renamed_variables(operation: Node, facts: RouteFacts, old: str, new: str) -> tuple[Node, RouteFacts]:
    names = dict(zip(PATH_VARIABLE.findall(old), PATH_VARIABLE.findall(new)))
    parameters = [
        {**parameter, "name": names[parameter["name"]]}
        if parameter.get("in") == "path" and parameter.get("name") in names
        else parameter
        for parameter in operation["parameters"]
    ]
    slashes = frozenset(names[name] for name in facts.slash_parameters)
    return {**operation, "parameters": parameters}, replace(facts, slash_parameters=slashes)
