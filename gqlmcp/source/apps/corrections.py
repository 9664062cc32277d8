"""Where FastAPI's document differs from the wire. Each function returns a new operation."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any, get_origin

from fastapi.dependencies.utils import get_typed_return_annotation
from fastapi.openapi.constants import REF_PREFIX
from fastapi.responses import Response
from pydantic.fields import FieldInfo
from starlette.convertors import FloatConvertor, IntegerConvertor, UUIDConvertor

from gqlmcp.catalog.openapi.document import Node
from gqlmcp.source.apps.components import Components
from gqlmcp.source.apps.entries import Entry
from gqlmcp.source.apps.generation import ANYTHING, media_type_of
from gqlmcp.source.apps.variants import is_variant, schema_of, variant_schema
from gqlmcp.source.apps.versions import is_required

_LOCAL_PREFIX = "#/$defs/"
_CONVERTED: dict[type, Node] = {
    IntegerConvertor: {"type": "integer", "minimum": 0},
    FloatConvertor: {"type": "number", "minimum": 0},
    UUIDConvertor: {"type": "string", "format": "uuid"},
}


def with_path_variables(operation: Node, entry: Entry) -> Node:
    """A mount's variables, and those that the endpoint does not take, are still needed in the URL."""
    parameters = operation.get("parameters", [])
    if any("$ref" in parameter for parameter in parameters):
        return operation
    documented = {parameter.get("name") for parameter in parameters if parameter.get("in") == "path"}
    missing = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": _CONVERTED.get(type(kind), {"type": "string"}),
        }
        for name, kind in entry.convertors.items()
        if name not in documented
    ]
    return {**operation, "parameters": [*missing, *parameters]} if missing else operation


def with_hidden_requirements(operation: Node, route: Any, components: Components) -> Node:
    """No call can succeed without a required parameter, even one that has include_in_schema=False."""
    parameters = list(operation.get("parameters", ()))
    for location, field in parameter_fields(route.dependant):
        info = field.field_info
        if getattr(info, "include_in_schema", True) or not is_required(field):
            continue
        name = input_key(field.alias, info)
        if not any((known.get("in"), known.get("name")) == (location, name) for known in parameters):
            schema, definitions = schema_of(field, getattr(info, "annotation", None), "validation")
            schema = components.absorb({"schemas": definitions}, schema, "Hidden")
            parameters.append({"name": name, "in": location, "required": True, "schema": schema})
    return {**operation, "parameters": parameters} if parameters else operation


def input_key(name: str, info: FieldInfo) -> str:
    alias = getattr(info, "validation_alias", None)
    return alias if isinstance(alias, str) else name


def dependants(root: Any) -> Iterator[Any]:
    """The endpoint and each of its dependencies, once."""
    pending, seen = [root], set()
    while pending:
        current = pending.pop()
        if id(current.call) not in seen:
            seen.add(id(current.call))
            pending += current.dependencies
            yield current


def parameter_fields(root: Any) -> Iterator[tuple[str, Any]]:
    for dependant in dependants(root):
        for location in ("query", "header", "cookie"):
            yield from ((location, field) for field in getattr(dependant, f"{location}_params"))


def with_definitions_moved(operation: Node, components: Components) -> Node:
    """Pydantic's schema, pasted into `openapi_extra` or `responses`, refers to `#/$defs` of its own."""
    if not _has_definitions(operation):
        return operation
    definitions: Node = {}
    moved = _without_definitions(operation, definitions)
    absorbed: Node = components.absorb({"schemas": definitions}, moved, "Inline")
    return absorbed


def _has_definitions(value: Any) -> bool:
    if isinstance(value, dict):
        return "$defs" in value or any(map(_has_definitions, value.values()))
    return isinstance(value, list) and any(map(_has_definitions, value))


def _without_definitions(value: Any, definitions: Node) -> Any:
    if isinstance(value, list):
        return [_without_definitions(item, definitions) for item in value]
    if not isinstance(value, dict):
        local = isinstance(value, str) and value.startswith(_LOCAL_PREFIX)
        return REF_PREFIX + value.removeprefix(_LOCAL_PREFIX) if local else value
    copy = {key: _without_definitions(item, definitions) for key, item in value.items()}
    if isinstance(copy.get("$defs"), dict):
        definitions |= copy.pop("$defs")
    return copy


def with_true_response(operation: Node, route: Any, components: Components) -> Node:
    responses = operation.get("responses", {})
    status = next((code for code in responses if str(code).startswith("2")), None)
    if status is None:
        # A redirect's target, or a response that the endpoint builds, can be anything.
        return {**operation, "responses": {**responses, "200": {"description": "", "content": ANYTHING}}}
    if str(status) in ("204", "205") or "$ref" in responses[status]:
        return operation
    content = _true_content(responses[status].get("content"), route, components)
    return {**operation, "responses": {**responses, status: {**responses[status], "content": content}}}


def _true_content(content: Node | None, route: Any, components: Components) -> Node:
    if content and is_variant(route):
        if route.response_field is not None:
            return _with_schema(content, variant_schema(route, route.response_model, components), route)
        if getattr(route, "stream_item_field", None) is not None:
            return _with_items(content, variant_schema(route, route.stream_item_type, components))
    if content and content != ANYTHING:
        return content
    if _returns_none(route.endpoint):
        return {"application/json": {"schema": {"type": "null"}}}
    if (returned := returned_response(route)) and str(returned.media_type).startswith("text/"):
        return {str(returned.media_type): {"schema": {"type": "string"}}}
    # A response class without a media type, such as FileResponse, is documented as having no content.
    return ANYTHING


def returned_response(route: Any) -> type[Response] | None:
    """The class of response that the endpoint says it builds, which FastAPI then sends unchecked."""
    returned = get_typed_return_annotation(route.endpoint)
    is_class = inspect.isclass(returned) and not get_origin(returned)
    return returned if is_class and issubclass(returned, Response) else None


def _returns_none(endpoint: Any) -> bool:
    return inspect.signature(endpoint).return_annotation in (None, type(None), "None")


def _with_schema(content: Node, schema: Node, route: Any) -> Node:
    media_type = media_type_of(route)
    return {**content, media_type: {"schema": schema}} if "json" in media_type else content


def _with_items(content: Node, schema: Node) -> Node:
    if "text/event-stream" not in content:
        return {**content, "application/jsonl": {"itemSchema": schema}}
    event = content["text/event-stream"]["itemSchema"]
    properties = {**event["properties"], "data": {**event["properties"]["data"], "contentSchema": schema}}
    return {**content, "text/event-stream": {"itemSchema": {**event, "properties": properties}}}
