"""What Pydantic 1 leaves out of a schema: nulls, fields that are never sent, and custom encoders."""

from __future__ import annotations

import datetime
import inspect
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum
from importlib import import_module
from typing import Any, get_args, get_origin
from uuid import UUID

from fastapi.openapi.constants import REF_PREFIX

from gqlmcp.catalog.openapi.document import Node
from gqlmcp.source.apps.components import Components
from gqlmcp.source.apps.versions import is_pydantic_1

_ENCODED = (datetime.date, datetime.time, datetime.timedelta, Decimal, Enum, UUID, bytes, float, int)
"""Types whose schema tells of Pydantic's own encoding. Any other type writes its schema itself."""
_UNTYPED = "Pydantic 1 does not say what json_encoders make of {}, so that is untyped."
_NEVER_SENT = "Pydantic 1 documents {}, which is excluded from every response, so that is always null."
_FIX = "Give the route a response model of just what it sends, or move to Pydantic 2."


def schema_of(field: Any, by_alias: bool) -> tuple[Node, Node]:
    """The schema of a field's type, and its definitions."""
    pydantic = import_module(type(field).__module__.replace(".fields", ".schema"))
    names = pydantic.get_model_name_map(pydantic.get_flat_models_from_field(field, set()))
    schema, definitions, _ = pydantic.field_schema(
        field, by_alias=by_alias, model_name_map=names, ref_prefix=REF_PREFIX
    )
    return schema, definitions


class Completer:
    """Changes schemas in place, so they must be gqlmcp's own copies."""

    def __init__(self, components: Components) -> None:
        self._components = components

    def complete(self, operation: Node, route: Any) -> tuple[str, str] | None:
        """Gives what stays unknown, and the fix."""
        if is_pydantic_1(route.body_field):
            for schema in _schemas_in(operation.get("requestBody", {})):
                self._mark(route.body_field, schema)
        if not is_pydantic_1(route.response_field):
            return None
        lost: dict[str, set[str]] = defaultdict(set)
        for status, response in operation.get("responses", {}).items():
            for schema in _schemas_in(response) if str(status).startswith("2") else ():
                if type(None) in get_args(route.response_model):
                    schema["nullable"] = True
                self._mark(route.response_field, schema, lost)
        reasons = [reason.format(", ".join(sorted(names))) for reason, names in lost.items()]
        return (" ".join(reasons), _FIX) if reasons else None

    def _mark(self, root: Any, root_schema: Node, lost: dict[str, set[str]] | None = None) -> None:
        """For a response, `lost` gets the names of the fields that its schema cannot tell, by reason."""
        seen = set()
        pending: list[tuple[Any, Node, str, tuple[type, ...]]] = [(root, root_schema, "", ())]
        while pending:
            field, schema, name, encoded = pending.pop()
            if field is not root and field.allow_none:
                schema["nullable"] = True
            if lost is not None and field.field_info.exclude is True:
                lost[_NEVER_SENT].add(name)
            elif field.sub_fields:
                pending += [(*pair, name, encoded) for pair in _parts(field, schema)]
            elif lost is not None and _is_a(field.type_, encoded) and _is_a(field.type_, _ENCODED):
                lost[_UNTYPED].add(name)
                for keyword in {*schema} - {"title", "description"}:
                    del schema[keyword]
            elif (model := _model_of(field)) and (key := (_reference(schema), encoded)) not in seen:
                seen.add(key)
                # An outer model's encoders reach into the models that it holds.
                encoded = encoded or _encoded_types(model)
                pending += [(*member, encoded) for member in self._members(model, _reference(schema))]

    def _members(self, model: Any, reference: str) -> Iterator[tuple[Any, Node, str]]:
        schema = self._components.merged.get("schemas", {}).get(reference, {})
        properties = {"__root__": schema, **schema.get("properties", {})}
        for name, field in model.__fields__.items():
            if field.field_info.exclude is True and field.alias in schema.get("required", ()):
                schema["required"] = [key for key in schema["required"] if key != field.alias]
            if isinstance(found := properties.get(field.alias, properties.get(name)), dict):
                yield field, found, f"{model.__name__}.{name}"


def _schemas_in(holder: Node) -> list[Node]:
    content = holder.get("content") or {}
    return [media["schema"] for kind, media in content.items() if "json" in kind and media.get("schema")]


def _parts(field: Any, schema: Node) -> list[tuple[Any, Node]]:
    """The members of a union or a tuple, or the items of a list or a mapping, with their schemas."""
    keywords = ("anyOf", "oneOf", "items", "prefixItems", "additionalProperties")
    found: Any = next(filter(None, map(schema.get, keywords)), [])
    pairs = zip(field.sub_fields, found if isinstance(found, list) else [found])
    return [(part, part_schema) for part, part_schema in pairs if isinstance(part_schema, dict)]


def _reference(schema: Node) -> str:
    """Beside a title or a default, a reference is wrapped in `allOf`."""
    return str((schema.get("allOf") or [schema])[0].get("$ref", "")).removeprefix(REF_PREFIX)


def _model_of(field: Any) -> Any:
    model = getattr(field.type_, "__pydantic_model__", field.type_)
    return model if hasattr(model, "__fields__") else None


def _encoded_types(model: Any) -> tuple[type, ...]:
    return tuple(filter(inspect.isclass, model.__config__.json_encoders))


def _is_a(kind: Any, kinds: tuple[type, ...]) -> bool:
    return inspect.isclass(kind) and not get_origin(kind) and issubclass(kind, kinds)
