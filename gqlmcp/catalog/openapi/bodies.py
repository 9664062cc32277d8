"""The request body of one operation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.media import essence, media_kind
from gqlmcp.catalog.model import Body, Encoding
from gqlmcp.catalog.openapi.document import (
    BrokenReference,
    Document,
    Node,
    as_dict,
    as_flag,
    as_text,
    is_true,
    reference_of,
)
from gqlmcp.catalog.openapi.endpoints import Endpoint
from gqlmcp.catalog.openapi.merging import wrapped
from gqlmcp.catalog.openapi.schemas import ANYTHING, ShapeReader
from gqlmcp.catalog.openapi.typenames import inside
from gqlmcp.catalog.shapes import Anything, ListOf, MapOf, OneOf, Property, Ref, Scalar, Shape, Upload, parts

JSON = "application/json"
_PREFERENCE = ("json", "unknown", "multipart", "form", "text", "lines", "binary", "events")


def read_body(endpoint: Endpoint, document: Document, shapes: ShapeReader) -> Body | None:
    entry = endpoint.node.get("requestBody")
    try:
        node = document.resolve(entry)
        content = {name: document.resolve(media) for name, media in as_dict(node.get("content")).items()}
    except BrokenReference as error:
        return Body("json", JSON, Anything(problem=str(error)))
    if not content:
        # FastAPI documents no body for QUERY, whose whole point is one.
        return Body("json", JSON, ANYTHING) if node.get("required") or endpoint.method == "QUERY" else None
    media_type = min(content, key=lambda name: _rank(name, content[name]))
    reference = reference_of(entry)
    name = shapes.names.of_reference(reference) if reference else inside(endpoint.stem, "Body")
    schema = content[media_type].get("schema")
    if endpoint.from_fastapi:
        schema = _unnamed(schema, document)
    body = _body(media_type, content[media_type] | {"schema": schema}, name, shapes)
    return replace(body, required=is_true(node.get("required")), description=as_text(node.get("description")))


def _unnamed(schema: Any, document: Document) -> Any:
    """FastAPI names the model of embedded fields after the whole path and a verb drawn from a set."""
    reference = reference_of(wrapped(as_dict(schema)) or schema) or ""
    key = reference.removeprefix("#/components/schemas/")
    return document.components("schemas").get(key, schema) if key.startswith("Body_") else schema


def _rank(media_type: str, media: Node) -> tuple[bool, int, bool]:
    return not media.get("schema"), _PREFERENCE.index(media_kind(media_type)), essence(media_type) != JSON


def _body(media_type: str, media: Node, name: str, shapes: ShapeReader) -> Body:
    kind = media_kind(media_type)
    shape = (
        shapes.read(media.get("schema"), name) if kind in ("json", "unknown", "form", "multipart") else None
    )
    if kind == "json" or (kind == "unknown" and media.get("schema") and not _is_text(shape)):
        return Body("json", JSON if "*" in media_type else media_type, shape or ANYTHING)
    if kind in ("form", "multipart") and shape and not isinstance(shape, Scalar):
        encodings = {key: _encoding(node) for key, node in as_dict(media.get("encoding")).items()}
        with_files = _with_files(shape, encodings, shapes) if kind == "multipart" else shape
        return Body(kind, essence(media_type), with_files, encodings=encodings)
    if kind in ("text", "lines", "form"):
        return Body("raw", "text/plain" if "*" in media_type else media_type, Scalar(kind="string"))
    return Body("raw", "application/octet-stream" if "*" in media_type else media_type, Upload())


def _is_text(shape: Shape | None) -> bool:
    return isinstance(shape, Scalar) and shape.kind == "string"


def _encoding(node: Any) -> Encoding:
    node = as_dict(node)
    return Encoding(
        as_text(node.get("contentType")), as_text(node.get("style")), as_flag(node.get("explode"))
    )


def _with_files(shape: Shape, encodings: Mapping[str, Encoding], shapes: ShapeReader) -> Shape:
    """A variant of the object whose binary properties are files. In JSON the same ones are strings.

    A file cannot be given inside `JSON`, so alternatives become one object and extra keys are dropped.
    """
    members = shape.members if isinstance(shape, OneOf) else (shape,)
    forms = [shapes.objects[member.key] for member in members if isinstance(member, Ref)]
    properties: dict[str, Property] = {}
    for item in (item for form in forms for item in form.properties):
        file = _as_file(item.shape, encodings.get(item.key))
        variant = replace(item, shape=file or item.shape, required=item.required and len(members) == 1)
        if file or item.key not in properties:
            properties[item.key] = variant
    if not any(isinstance(part, Upload) for item in properties.values() for part in parts(item.shape)):
        return shape
    key = f"{'|'.join(form.key for form in forms)} as multipart {sorted(encodings)}"
    shapes.objects[key] = replace(forms[0], key=key, properties=tuple(properties.values()), open=False)
    return Ref(key=key, nullable=shape.nullable)


def _as_file(shape: Shape, encoding: Encoding | None) -> Shape | None:
    if isinstance(shape, ListOf):
        item = _as_file(shape.item, encoding)
        return replace(shape, item=item) if item else None
    if isinstance(shape, OneOf):
        files = [file for member in shape.members if (file := _as_file(member, encoding))]
        return max(files, key=lambda file: isinstance(file, ListOf), default=None)
    declared = encoding is not None and media_kind(encoding.content_type or JSON) == "binary"
    is_bytes = isinstance(shape, Scalar) and shape.format == "binary"
    if is_bytes or (declared and isinstance(shape, Anything | MapOf)):
        return Upload(nullable=shape.nullable)
    return None
