"""Swagger's schemas and the references between them, as OpenAPI 3.0 writes them."""

import unicodedata
from contextlib import suppress
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.names import free_name
from gqlmcp.catalog.openapi.document import (
    BrokenReference,
    Document,
    Node,
    as_dict,
    as_list,
    pointer_steps,
    pointer_to,
    reference_of,
)
from gqlmcp.catalog.openapi.keywords import TYPES

_HOLD_SCHEMAS = ("items", "additionalProperties", "not", "allOf", "anyOf", "oneOf")
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "definitions")
_EXTENSIONS = {f"x-{word}": word for word in ("nullable", "anyOf", "oneOf", "deprecated", "example")}
_STRUCTURE = frozenset({"paths", "parameters", "responses", "schema", "properties", "items"})


class Schemas:
    """`convert` gives a schema at once, and `finish` fills in those inside it, so that nothing recurses."""

    def __init__(self, source: Document) -> None:
        self._source = source
        self._definitions = as_dict(source.root.get("definitions"))
        # Holding the node keeps its id from being reused.
        self._converted: dict[int, tuple[Node, Node]] = {}
        self._unfinished: list[Node] = []
        self._moved: dict[str, str] = {}
        self.unknown_types: set[str] = set()
        self._named = {
            name: self.convert(schema)
            for name, schema in (source.components("schemas") | self._definitions).items()
        }

    def convert(self, schema: Any) -> Any:
        """One node always gives the same node, so that it stays one type."""
        if isinstance(schema, list):
            return [self.convert(member) if isinstance(member, dict) else member for member in schema]
        if not isinstance(schema, dict):
            return schema
        if id(schema) not in self._converted:
            self._converted[id(schema)] = (schema, converted := _own_keywords(schema))
            self._unfinished.append(converted)
        return self._converted[id(schema)][1]

    def finish(self) -> Node:
        """The schemas that have a name."""
        while self._unfinished:
            schema = self._unfinished.pop()
            if isinstance(kind := schema.get("type"), str) and kind not in TYPES:
                self.unknown_types.add(kind)
            for word in schema.keys() & _HOLD_SCHEMAS:
                schema[word] = self.convert(schema[word])
            for word in schema.keys() & _HOLD_NAMED_SCHEMAS:
                schema[word] = {key: self.convert(inner) for key, inner in as_dict(schema[word]).items()}
            if reference := reference_of(schema):
                schema["$ref"] = self._reference(reference)
        return self._named

    def _reference(self, reference: str) -> str:
        # Generators write a name into a pointer as it stands, with its slashes and percent signs.
        if (name := reference.removeprefix("#/definitions/")) in self._definitions:
            return pointer_to(("components", "schemas", name))
        try:
            target = self._source.target(reference)
        except BrokenReference:
            return reference
        steps = pointer_steps(reference)
        if steps[0] == "definitions" and _EXTENSIONS.keys().isdisjoint(steps):
            return pointer_to(("components", "schemas", *steps[1:]))
        if steps[:2] == ["components", "schemas"]:
            return reference
        # It lies in a parameter or a response, which conversion moves.
        if reference not in self._moved:
            name = free_name("_".join(step for step in steps if step not in _STRUCTURE), self._named)
            self._named[name] = self.convert(target)
            self._moved[reference] = pointer_to(("components", "schemas", name))
        return self._moved[reference]


def keyword(written: str) -> str:
    """Swagger is often typed by hand, in comments of the code: `Query`, `String`."""
    return unicodedata.normalize("NFKC", written).strip().lower()


def _own_keywords(schema: Node) -> Node:
    converted = {_EXTENSIONS.get(word, word): value for word, value in schema.items()}
    if isinstance(schema.get("type"), str):
        converted["type"] = keyword(schema["type"])
    for bound in ("minimum", "maximum"):
        if isinstance(schema.get(bound), str):
            with suppress(ValueError):
                converted[bound] = jsonio.loads(schema[bound])
    if converted.get("type") == "file":
        converted |= {"type": "string", "format": "binary"}
    elif schema.get("format") == "int-or-string":
        # Kubernetes, for want of `oneOf`, calls these strings.
        converted["type"] = ["integer", "string"]
    if isinstance(schema.get("discriminator"), str):
        converted["discriminator"] = {"propertyName": schema["discriminator"]}
    # As in Swagger 1.2, many documents mark a property itself as required.
    properties = as_dict(schema.get("properties"))
    if marked := [key for key, inner in properties.items() if as_dict(inner).get("required") is True]:
        converted["required"] = [*as_list(schema.get("required")), *marked]
    return converted
