"""The files of a multipart body."""

from collections.abc import Mapping
from dataclasses import replace

from gqlmcp.catalog.media import media_kind
from gqlmcp.catalog.model import Encoding
from gqlmcp.catalog.shapes import (
    Anything,
    ListOf,
    MapOf,
    Object,
    OneOf,
    Property,
    Ref,
    Scalar,
    Shape,
    Upload,
    parts,
)


def with_files(
    shape: Shape, encodings: Mapping[str, Encoding], objects: dict[str, Object], untyped: bool
) -> Shape:
    """A variant of the object whose binary properties are files. In JSON the same ones are strings.

    A file cannot be given inside `JSON`, so alternatives become one object and extra keys are dropped.
    With `untyped`, a property that has no type is a file, as OpenAPI says.
    """
    members = shape.members if isinstance(shape, OneOf) else (shape,)
    forms = [objects[member.key] for member in members if isinstance(member, Ref)]
    properties: dict[str, Property] = {}
    for item in (item for form in forms for item in form.properties):
        file = _as_file(item.shape, encodings.get(item.key, Encoding()), untyped)
        variant = replace(item, shape=file or item.shape, required=item.required and len(members) == 1)
        if file or item.key not in properties:
            properties[item.key] = variant
    if not any(isinstance(part, Upload) for item in properties.values() for part in parts(item.shape)):
        return shape
    key = f"{'|'.join(form.key for form in forms)} as multipart {sorted(encodings)}"
    objects[key] = replace(forms[0], key=key, properties=tuple(properties.values()), open=False)
    return Ref(key=key, nullable=shape.nullable)


def _as_file(shape: Shape, encoding: Encoding, untyped: bool) -> Shape | None:
    if isinstance(shape, ListOf):
        item = _as_file(shape.item, encoding, untyped)
        return replace(shape, item=item) if item else None
    if isinstance(shape, OneOf):
        files = [file for member in shape.members if (file := _as_file(member, encoding, untyped))]
        return max(files, key=lambda file: isinstance(file, ListOf), default=None)
    kind = media_kind(encoding.content_type) if encoding.content_type else None
    is_bytes = isinstance(shape, Scalar) and shape.format == "binary"
    is_untyped = untyped and isinstance(shape, Anything) and not shape.problem and not encoding.style
    if (
        is_bytes
        or (kind == "binary" and isinstance(shape, Anything | MapOf))
        or (is_untyped and kind != "json")
    ):
        return Upload(nullable=shape.nullable)
    return None
