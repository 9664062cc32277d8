"""What Pydantic leaves out of a schema: that a string is a Decimal, and that a list defaults to []."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import pydantic
from fastapi.openapi.constants import REF_PREFIX
from fastapi.params import Form
from typing_extensions import is_typeddict

from gqlmcp.catalog.openapi.document import Node
from gqlmcp.source.apps.components import Components
from gqlmcp.source.apps.corrections import input_key, parameter_fields
from gqlmcp.source.apps.versions import is_pydantic_1, is_required

_EMPTY = (list, set, tuple, frozenset)


class Annotator:
    """Changes schemas in place, so they must be gqlmcp's own copies."""

    def __init__(self, components: Components) -> None:
        self._components = components
        self._marked: set[str] = set()

    def annotate(self, operation: Node, route: Any) -> None:
        self._mark_empty_defaults(operation, route)
        model = route.response_model or getattr(route, "stream_item_type", None)
        for status, response in operation.get("responses", {}).items():
            # Pydantic 1 sends a Decimal as a number, as its schema says.
            if model is not None and not is_pydantic_1(route.response_field) and str(status).startswith("2"):
                self._mark_decimals(model, response.get("content"))

    def _schema(self, reference: str) -> Node:
        return self._components.merged.get("schemas", {}).get(reference.removeprefix(REF_PREFIX)) or {}

    def _mark_empty_defaults(self, operation: Node, route: Any) -> None:
        """A query or a form cannot spell an empty list, so only such a default lets a caller pass one."""
        names = set()
        for _, field in parameter_fields(route.dependant):
            names |= _empty_by_default(field)
        schemas = [(item.get("name"), item.get("schema", {})) for item in operation.get("parameters", ())]
        if route.body_field is not None and isinstance(route.body_field.field_info, Form):
            names |= _empty_by_default(route.body_field)
            for node in _nodes(operation.get("requestBody")):
                schemas += self._schema(node.get("$ref", "")).get("properties", {}).items()
        for name, schema in schemas:
            if name in names:
                schema.setdefault("default", [])

    def _mark_decimals(self, annotation: Any, schema: Any) -> None:
        pending = [(annotation, schema)]
        while pending:
            annotation, schema = pending.pop()
            leaves = set(_leaves(annotation))
            only_decimals = Decimal in leaves and leaves <= {Decimal, type(None), int, float, bool}
            for node in _nodes(schema):
                if only_decimals and node.get("type") == "string":
                    node.setdefault("format", "decimal")
                elif isinstance(reference := node.get("$ref"), str) and reference not in self._marked:
                    pending += self._members(reference, leaves)

    def _members(self, reference: str, leaves: set[Any]) -> list[tuple[Any, Any]]:
        """Each field's type and schema, if one of the classes is clearly the one referred to."""
        schema = self._schema(reference)
        classes = [leaf for leaf in leaves if _has_fields(leaf)]
        if len(leaves - {type(None)}) > 1:
            classes = [model for model in classes if model.__name__ == schema.get("title", model.__name__)]
        if len(classes) != 1:
            return []
        self._marked.add(reference)
        if issubclass(classes[0], pydantic.RootModel):
            return [(classes[0].model_fields["root"].annotation, schema)]
        properties = schema.get("properties", {})
        fields = _output_fields(classes[0])
        return [(kind, properties.get(alias or name, properties.get(name))) for name, alias, kind in fields]


def _is_model(annotation: Any) -> bool:
    return (
        inspect.isclass(annotation)
        and not get_origin(annotation)
        and issubclass(annotation, pydantic.BaseModel)
    )


def _has_fields(leaf: Any) -> bool:
    return _is_model(leaf) or dataclasses.is_dataclass(leaf) or is_typeddict(leaf)


def _empty_by_default(field: Any) -> set[str]:
    """The keys of this field, or of those of its model."""
    # Old releases of FastAPI require a parameter that has only a `default_factory`.
    fields = [] if is_required(field) else [(field.alias, field.field_info)]
    if is_pydantic_1(field):
        fields += [(each.alias, each.field_info) for each in getattr(field.type_, "__fields__", {}).values()]
    else:
        models = filter(_is_model, _leaves(field.field_info.annotation))
        fields += [item for model in models for item in model.model_fields.items()]
    return {input_key(name, info) for name, info in fields if info.default_factory in _EMPTY}


def _nodes(schema: Any) -> Iterator[Node]:
    if isinstance(schema, dict):
        yield schema
        schema = [
            value for key, value in schema.items() if key not in ("propertyNames", "default", "examples")
        ]
    for item in schema if isinstance(schema, list) else ():
        yield from _nodes(item)


def _leaves(annotation: Any) -> Iterator[Any]:
    """The classes of the values that a type holds. A serializer may write anything."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        serialized = any(
            isinstance(item, (pydantic.PlainSerializer, pydantic.WrapSerializer)) for item in arguments
        )
        yield from (object,) if serialized else _leaves(arguments[0])
    elif origin is not None:
        for argument in (
            arguments[-1:] if inspect.isclass(origin) and issubclass(origin, Mapping) else arguments
        ):
            yield from _leaves(argument)
    elif annotation is not ...:
        yield annotation if inspect.isclass(annotation) else object


def _output_fields(model: Any) -> Iterator[tuple[str, str | None, Any]]:
    """The name, the alias and the type of each field."""
    if not _is_model(model):
        with suppress(NameError):
            yield from (
                (name, None, kind) for name, kind in get_type_hints(model, include_extras=True).items()
            )
        return
    serializers = model.__pydantic_decorators__.field_serializers.values()
    serialized = {name for serializer in serializers for name in serializer.info.fields}
    for name, field in model.model_fields.items():
        if serialized.isdisjoint((name, "*")):
            yield name, field.serialization_alias, field.rebuild_annotation()
    for name, computed in model.__pydantic_decorators__.computed_fields.items():
        yield name, computed.info.alias, computed.info.return_type
