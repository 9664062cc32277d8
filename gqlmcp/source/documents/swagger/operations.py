"""Swagger's operations. Some of their parameters become a body, and their responses gain media types."""

from typing import Any

from gqlmcp.catalog.media import essence, media_kind
from gqlmcp.catalog.openapi.document import (
    LEFT_OUT,
    METHODS,
    Document,
    Node,
    as_dict,
    as_list,
    as_text,
    is_true,
    pointer_steps,
    pointer_to,
    reference_of,
)
from gqlmcp.source.documents.swagger.schemas import Schemas, keyword

_OF_A_PARAMETER = ("name", "in", "description", "required", "deprecated", "allowEmptyValue")
_NOT_OF_ITS_SCHEMA = frozenset({*_OF_A_PARAMETER, "collectionFormat", "schema"})
_IN_BODY = ("body", "formData")
# OpenAPI 3 has no style for tabs, and none but the comma in a path or a header. The catalog takes them all.
_STYLES = {
    "ssv": "spaceDelimited",
    "pipes": "pipeDelimited",
    "tsv": "tabDelimited",
    "brackets": "deepObject",  # Grape's own: ids[]=1&ids[]=2
}
_FORMATS = ("csv", "multi", *_STYLES)
_SEPARATORS = {"ssv": "spaces", "pipes": "|", "tsv": "tabs"}
_MULTIPART = "multipart/form-data"

Entry = tuple[Any, Node]
"""A parameter as it is listed, which may be a reference, and what that leads to."""


class Operations:
    def __init__(self, source: Document, schemas: Schemas) -> None:
        self._source = source
        self._schemas = schemas
        self._shared: dict[str, Node] = {"parameters": {}, "requestBodies": {}, "responses": {}}
        # Holding the node keeps its id from being reused.
        self._values: dict[int, tuple[Node, Any]] = {}
        self._tidied: dict[int, tuple[Node, Node]] = {}

    def components(self) -> dict[str, Node]:
        """The shared parameters, bodies and responses that the converted operations refer to."""
        return self._shared

    def path_item(self, entry: Any) -> Any:
        if not (item := self._source.resolve_or_empty(entry)):
            return entry
        common = self._entries(item)
        converted = {
            key: self._operation(value, common) if key in METHODS else value for key, value in item.items()
        }
        converted["parameters"] = [
            self._listed(*each) for each in common if each[1].get("in") not in _IN_BODY
        ]
        return converted

    def _operation(self, entry: Any, common: list[Entry]) -> Any:
        if not (operation := self._source.resolve_or_empty(entry)):
            return entry
        own = self._entries(operation)
        converted = {key: value for key, value in operation.items() if key not in ("consumes", "produces")}
        body, left_out = self._request_body(own, common, self._media_types(operation, "consumes"))
        if body:
            converted["requestBody"] = body
        converted["parameters"] = [self._listed(*each) for each in own if each[1].get("in") not in _IN_BODY]
        converted["parameters"] += [_left_out(node, "a request has only one body") for _, node in left_out]
        produces = self._media_types(operation, "produces")
        converted["responses"] = {
            status: self._response(response, produces)
            for status, response in as_dict(operation.get("responses")).items()
        }
        return converted

    def _entries(self, holder: Node) -> list[Entry]:
        entries = [
            (entry, self._source.resolve_or_empty(entry)) for entry in as_list(holder.get("parameters"))
        ]
        for _, node in entries:
            if id(node) not in self._tidied:
                self._tidied[id(node)] = (node, _tidied(node))
        return [(entry, self._tidied[id(node)][1]) for entry, node in entries]

    def _media_types(self, operation: Node, key: str) -> list[str]:
        """An operation's own list replaces the document's, even if it is empty."""
        listed = self._source.root.get(key) if operation.get(key) is None else operation[key]
        return list(filter(None, map(as_text, listed if isinstance(listed, list) else [listed])))

    def _sharing(self, entry: Any, kind: str, converted: Node) -> Node:
        """A shared part stays a reference, since the types inside it are named after it."""
        steps = pointer_steps(reference_of(entry) or "")
        if len(steps) != 2:
            return converted
        shared = self._shared[kind].setdefault(steps[1], converted)
        if shared.keys() != converted.keys():
            return converted
        # Media types belong to the operation, and the catalog lets a key beside a reference win.
        own = {key: value for key, value in converted.items() if value != shared[key]}
        return {"$ref": pointer_to(("components", kind, steps[1])), **own}

    # Parameters

    def _listed(self, entry: Any, node: Node) -> Any:
        if not node or LEFT_OUT in node:
            return node or entry
        converted = {key: node[key] for key in _OF_A_PARAMETER if key in node} | _notes(node)
        converted["schema"] = self._value_schema(node)
        if node.get("type") == "array":
            converted |= _style(node)
        return self._sharing(entry, "parameters", converted)

    def _value_schema(self, node: Node) -> Any:
        if id(node) not in self._values:
            self._values[id(node)] = (node, self._schemas.convert(_schema_in(node)))
        return self._values[id(node)][1]

    # Bodies

    def _request_body(
        self, own: list[Entry], common: list[Entry], consumes: list[str]
    ) -> tuple[Node | None, list[Entry]]:
        """The body, and the parameters that cannot be sent beside it."""
        bodies = _placed(own, "body") or _placed(common, "body")
        form = {str(each[1].get("name")): each for each in _placed([*common, *own], "formData")}
        fields = {name: node for name, (_, node) in form.items()}
        takes_forms = any(media_kind(media_type) in ("form", "multipart") for media_type in consumes)
        if fields and (takes_forms or not bodies):
            return self._form(fields, consumes), bodies
        if not bodies:
            return None, []
        entry, node = bodies[0]
        body: Node = {key: node[key] for key in ("description", "required") if key in node}
        body["content"] = self._content(_schema_in(node), consumes or ["application/json"])
        return self._sharing(entry, "requestBodies", body), [*bodies[1:], *form.values()]

    def _form(self, fields: dict[str, Node], consumes: list[str]) -> Node:
        properties, encodings = {}, {}
        for name, node in fields.items():
            schema = self._value_schema(node)
            properties[name] = {"allOf": [schema], **notes} if (notes := _notes(node)) else schema
            if node.get("type") == "array" and not _holds_files(node):
                encodings[name] = _style(node)
        required = [name for name, node in fields.items() if is_true(node.get("required"))]
        multipart = _MULTIPART in map(essence, consumes) or any(map(_holds_files, fields.values()))
        media_type = _MULTIPART if multipart else "application/x-www-form-urlencoded"
        schema = {"type": "object", "properties": properties, "required": required}
        return {
            "required": bool(required),
            "content": {media_type: {"schema": schema, "encoding": encodings}},
        }

    # Responses

    def _response(self, entry: Any, produces: list[str]) -> Any:
        if not (node := self._source.resolve_or_empty(entry)):
            return entry
        converted = {key: value for key, value in node.items() if key not in ("schema", "examples")}
        if headers := as_dict(node.get("headers")):
            converted["headers"] = {name: self._header(as_dict(header)) for name, header in headers.items()}
        if node.get("schema") is not None:
            converted["content"] = self._content(node["schema"], produces or ["*/*"])
        elif examples := as_dict(node.get("examples")):
            converted["content"] = {media_type: {"example": value} for media_type, value in examples.items()}
        return self._sharing(entry, "responses", converted)

    def _content(self, schema: Any, media_types: list[str]) -> Node:
        if self._source.resolve_or_empty(schema).get("type") == "file":
            # A file is not JSON, though it inherits that from the document's list.
            media_types = [each for each in media_types if media_kind(each) != "json"] or ["*/*"]
        return {media_type: {"schema": self._schemas.convert(schema)} for media_type in media_types}

    def _header(self, node: Node) -> Node:
        return {"description": node.get("description"), "schema": self._value_schema(node)}


def _tidied(node: Node) -> Node:
    """With its keywords as the specification spells them."""
    spelled = {
        key: keyword(node[key]) for key in ("in", "type", "collectionFormat") if as_text(node.get(key))
    }
    if spelled.get("in") == "formdata":
        spelled["in"] = "formData"
    if spelled.get("type") == "array" and spelled.get("collectionFormat", "csv") not in _FORMATS:
        return _left_out(node, f"its collectionFormat is none of {', '.join(_FORMATS)}")
    return node | spelled


def _left_out(node: Node, why: str) -> Node:
    return {"name": node.get("name"), LEFT_OUT: why}


def _placed(entries: list[Entry], place: str) -> list[Entry]:
    return [entry for entry in entries if entry[1].get("in") == place]


def _schema_in(node: Node) -> Any:
    """Outside a body, Swagger writes the keywords of the schema on the parameter itself."""
    if "schema" in node and (node.get("in") == "body" or "type" not in node):
        return node["schema"]
    schema = {key: value for key, value in node.items() if key not in _NOT_OF_ITS_SCHEMA}
    if as_dict(node.get("items")).get("type") == "array":
        # No style nests, so the caller writes each inner list as the text that it is sent as.
        schema["items"] = {"type": "string"}
    return schema if node.get("in") == "body" else {"type": "string", **schema}


def _notes(node: Node) -> Node:
    notes: Node = {key: node[key] for key in ("description", "deprecated") if key in node}
    if (items := as_dict(node.get("items"))).get("type") == "array":
        separator = _SEPARATORS.get(str(items.get("collectionFormat")), "commas")
        about = f"Each item is a list, as text that is separated by {separator}."
        notes["description"] = f"{as_text(node.get('description')) or ''} {about}".strip()
    return notes


def _holds_files(node: Node) -> bool:
    parts = (node, as_dict(node.get("items")))
    return any(part.get("type") == "file" or part.get("format") == "binary" for part in parts)


def _style(node: Node) -> Node:
    """Where OpenAPI 3 repeats a name by default, Swagger joins the items with commas."""
    written = as_text(node.get("collectionFormat")) or "csv"
    usual = "simple" if node.get("in") in ("path", "header") else "form"
    return {
        "style": _STYLES.get(written, usual),
        "explode": written in ("multi", "brackets") and usual == "form",
    }
