"""The schema of a response under `response_model_include`, `_exclude` and `_by_alias=False`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, Optional

import pydantic
from fastapi.encoders import jsonable_encoder
from fastapi.openapi.constants import REF_PREFIX
from fastapi.openapi.models import Schema

from gqlmcp.catalog.openapi.document import Node
from gqlmcp.source.apps import pydantic_1
from gqlmcp.source.apps.components import Components, references
from gqlmcp.source.apps.versions import is_pydantic_1

Choice = Optional[Mapping[Any, Any]]
"""Pydantic's `include` or `exclude`: for each field, True or a choice within it."""


def type_prefix(text: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", text))


def is_variant(route: Any) -> bool:
    chooses = route.response_model_include is not None or bool(route.response_model_exclude)
    return chooses or not route.response_model_by_alias


def schema_of(field: Any, annotation: Any, mode: Any, by_alias: bool = True) -> tuple[Node, Node]:
    """Pydantic's schema of a field of that type, and its definitions, written as FastAPI writes them."""
    if is_pydantic_1(field):
        schema, shared = pydantic_1.schema_of(field, by_alias)
    else:
        adapter = pydantic.TypeAdapter(annotation)
        schemas, root = adapter.json_schemas(
            [(0, mode, adapter)], by_alias=by_alias, ref_template=REF_PREFIX + "{model}"
        )
        schema, shared = schemas[0, mode], root.get("$defs", {})
    definitions = {name: jsonable_encoder(Schema(**each), exclude_none=True) for name, each in shared.items()}
    for definition in definitions.values():
        if "description" in definition:
            definition["description"] = definition["description"].partition("\f")[0]
    return schema, definitions


def variant_schema(route: Any, model: Any, components: Components) -> Node:
    field = route.response_field
    wire, definitions = schema_of(field, model, "serialization", route.response_model_by_alias)
    named, named_definitions = schema_of(field, model, "serialization", by_alias=False)
    prefix = type_prefix(route.name) or "Partial"
    pruner = _Pruner(definitions, named_definitions, prefix)
    schema = pruner.prune(
        wire, named, _choice(route.response_model_include), _choice(route.response_model_exclude)
    )
    used = {"schemas": _reachable(schema, definitions)}
    return dict(components.absorb(used, schema, prefix if route.response_model_by_alias else "ByName"))


def _choice(given: Any) -> Choice:
    if given is None or given is True or given is ...:
        return None
    return given if isinstance(given, Mapping) else dict.fromkeys(given, True)


def _reachable(schema: Node, definitions: Node) -> Node:
    used: Node = {}
    pending = [schema]
    while pending:
        for reference in references(pending.pop()):
            if (name := reference.removeprefix("schemas/")) not in used:
                used[name] = definitions[name]
                pending.append(used[name])
    return used


class _Pruner:
    """Choices name fields, not aliases, so the wire schema is walked beside one that has the names."""

    def __init__(self, wire: Node, named: Node, prefix: str) -> None:
        self._wire, self._named, self._prefix = wire, named, prefix

    def prune(self, wire: Any, named: Any, include: Choice, exclude: Choice) -> Any:
        if not isinstance(wire, dict) or (include is None and not exclude):
            return wire
        if "$ref" in wire:
            return {**wire, "$ref": REF_PREFIX + self._definition(wire, named, include, exclude)}
        pruned = dict(wire)
        for keyword in {"anyOf", "oneOf"} & wire.keys():
            members = zip(wire[keyword], named[keyword])
            # The tag that told them apart may be gone.
            pruned.pop("discriminator", None)
            pruned[keyword] = [self.prune(*pair, include, exclude) for pair in members]
        for keyword in {"items", "additionalProperties"} & wire.keys():
            pruned[keyword] = self._each(wire[keyword], named[keyword], include, exclude)
        if "properties" in wire:
            pruned["properties"] = self._properties(wire["properties"], named["properties"], include, exclude)
            pruned["required"] = [key for key in wire.get("required", ()) if key in pruned["properties"]]
        return pruned

    def _definition(self, wire: Node, named: Node, include: Choice, exclude: Choice) -> str:
        name = str(wire["$ref"]).removeprefix(REF_PREFIX)
        whole = self._wire[name]
        pruned = self.prune(whole, self._named[named["$ref"].removeprefix(REF_PREFIX)], include, exclude)
        while self._wire.setdefault(name, pruned) != pruned:
            name = self._prefix + name
        return name

    def _each(self, wire: Any, named: Any, include: Choice, exclude: Choice) -> Any:
        """Items share one schema, so only a choice for all of them changes it."""
        included = include.get("__all__") if include is not None and len(include) == 1 else None
        return self.prune(wire, named, _choice(included), _choice((exclude or {}).get("__all__")))

    def _properties(self, wire: Node, named: Node, include: Choice, exclude: Choice) -> Node:
        kept = {}
        for (key, schema), (name, twin) in zip(wire.items(), named.items()):
            included = True if include is None else include.get(name, include.get("__all__"))
            excluded = (exclude or {}).get(name, (exclude or {}).get("__all__"))
            if included not in (None, False) and excluded not in (True, ...):
                kept[key] = self.prune(schema, twin, _choice(included), _choice(excluded or None))
        return kept
