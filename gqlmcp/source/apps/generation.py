"""FastAPI's own description of routes, made from copies so that the app stays as it is."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fastapi.datastructures import DefaultPlaceholder
from fastapi.dependencies.models import Dependant
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse

from gqlmcp.catalog.openapi.document import Node
from gqlmcp.source.apps.components import Components, references
from gqlmcp.source.apps.entries import Entry
from gqlmcp.source.apps.versions import describes_input

ANYTHING: Node = {"application/json": {"schema": {}}}


@dataclass
class Described:
    """One route's operation, and what could not be said in it."""

    operation: Node
    degraded: tuple[str, str] | None = None
    problem: tuple[str, str] | None = None


def undescribable(error: Exception) -> tuple[str, str]:
    first_line = re.sub(r" at 0x\w+", "", str(error)).partition("\n")[0]
    return (
        f"FastAPI cannot make its schema ({type(error).__name__}: {first_line}).",
        "Give that type a JSON schema, for example with pydantic.WithJsonSchema.",
    )


def response_class(route: Any) -> Any:
    declared = route.response_class
    return declared.value if isinstance(declared, DefaultPlaceholder) else declared


def media_type_of(route: Any) -> str:
    media_type: str = response_class(route).media_type or JSONResponse.media_type
    return media_type


def hides_its_model(route: Any) -> bool:
    """FastAPI documents the response model only for a subclass of JSONResponse."""
    declared = response_class(route)
    if issubclass(declared, JSONResponse):
        return False
    if declared.media_type is None:
        return route.response_field is not None
    return bool(declared.media_type.partition(";")[0].endswith(("/json", "+json")))


def generate(entries: Sequence[Entry], components: Components, prefix: str) -> dict[Entry, Described]:
    """Describe the routes together, as the app's own document does, so that models get the same names."""
    copies = [_stand_in(entry, number) for number, entry in enumerate(entries)]
    described = {route.path_format: Described({}) for route in copies}
    documents = list(_documents(copies, described))
    if len(documents) > 1:
        documents = list(_documents(copies, described))
    for document in documents:
        for key, item in components.absorb(document.get("components", {}), document["paths"], prefix).items():
            operation = described[key].operation = item["post"]
            if operation.get("operationId") == key:
                operation["operationId"] = entries[int(key[1:])].route.unique_id
    return dict(zip(entries, described.values()))


def _stand_in(entry: Entry, number: int) -> Any:
    """A copy under a path of its own, as a POST: no duplicate hides it, and any verb's body is shown."""
    route = copy.copy(entry.original)
    if entry.route is not entry.original:
        for name in [name for name in vars(route) if not name.startswith("_")]:
            setattr(route, name, getattr(entry.route, name, getattr(route, name)))
    route.path_format = route.operation_id = f"/{number}"
    route.methods = {"POST"}
    route.include_in_schema = True
    route.callbacks = None
    if describes_input(route.response_field):
        route.response_field = replace(route.response_field, mode="serialization")
    if hides_its_model(route):
        media_type = media_type_of(route)
        route.response_class = type("Documented", (JSONResponse,), {"media_type": media_type})
    return route


def _document(routes: Sequence[Any]) -> Node:
    # Input and output schemas stay separate even where the app merges them: their keys can differ.
    document = get_openapi(title="app", version="0", routes=routes)
    # Some versions raise no error for a model without a schema, and leave Pydantic's working name for it.
    schemas = document.get("components", {}).get("schemas", {})
    for reference in references(document):
        unfinished = re.fullmatch(r"schemas/(.*__([^-]+)-(Input|Output)__\d+)", reference)
        if unfinished and unfinished[1] not in schemas:
            raise TypeError(f"a field of {unfinished[2]} has no JSON schema")
    return document


def _documents(routes: Sequence[Any], described: dict[str, Described]) -> Iterator[Node]:
    """One document; or, when a route spoils it, those of the halves, with that route mended."""
    try:
        document = _document(routes)
    except Exception as error:
        if len(routes) == 1:
            yield _mended(routes[0], described[routes[0].path_format], error)
        else:
            yield from _documents(routes[: len(routes) // 2], described)
            yield from _documents(routes[len(routes) // 2 :], described)
    else:
        yield document


def _mended(route: Any, described: Described, error: Exception) -> Node:
    """Leave out the least that lets FastAPI describe the route."""
    no_response: Node = {
        "response_field": None,
        "stream_item_field": None,
        "response_fields": {},
        "responses": {},
    }
    no_body: Node = {"body_field": None, "openapi_extra": None}
    if route.body_field is not None:
        content: Node = {route.body_field.field_info.media_type: {"schema": {}}}
        no_body["openapi_extra"] = {"requestBody": {"content": content}}
    for changes in (no_response, no_body, no_response | no_body):
        trial = copy.copy(route)
        vars(trial).update(changes)
        try:
            document = _document([trial])
        except Exception:
            continue
        vars(route).update(changes)
        described.degraded = undescribable(error)
        return document
    vars(route).update(
        no_response | no_body, dependant=Dependant(), status_code=200, response_class=JSONResponse
    )
    described.problem = undescribable(error)
    return _document([route])
