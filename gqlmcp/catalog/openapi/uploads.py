"""The files of a multipart body."""

import re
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
    alternatives,
    parts,
)

_NAMES_A_FILE = re.compile(r"(file|upload|attachment|document|image|photo)s?(_?\d+)?$", re.IGNORECASE).search
_FILE_OR_VALUE = OneOf(members=(Upload(), Anything()), nullable=True)


def with_files(
    shape: Shape, encodings: Mapping[str, Encoding], objects: dict[str, Object], untyped: bool
) -> Shape:
    """A variant of the object whose binary properties are files. In JSON the same ones are strings.

    A file cannot be given inside `JSON`, so alternatives become one object and extra keys are dropped.
    With `untyped`, a property that has no type takes a file, as OpenAPI says. Since many documents merely
    leave types out, it takes any other value too, unless its name or its encoding speaks of a file.
    """
    members = alternatives(shape)
    forms = [objects[member.key] for member in members if isinstance(member, Ref)]
    properties: dict[str, Property] = {}
    for item in (item for form in forms for item in form.properties):
        encoding = encodings.get(item.key, Encoding())
        stand_in: Shape | None = _FILE_OR_VALUE if len(members) == 1 and not forms[0].open else None
        stand_in = Upload() if encoding.content_type or _NAMES_A_FILE(item.key) else stand_in
        file = _as_file(item.shape, encoding, stand_in if untyped and not encoding.style else None)
        variant = replace(item, shape=file or item.shape, required=item.required and len(members) == 1)
        if file or item.key not in properties:
            properties[item.key] = variant
    if not any(isinstance(part, Upload) for item in properties.values() for part in parts(item.shape)):
        return shape
    key = f"{'|'.join(form.key for form in forms)} as multipart {sorted(encodings)}"
    objects[key] = replace(forms[0], key=key, properties=tuple(properties.values()), open=False)
    return Ref(key=key, nullable=shape.nullable)


def _as_file(shape: Shape, encoding: Encoding, untyped: Shape | None) -> Shape | None:
    if isinstance(shape, ListOf):
        item = _as_file(shape.item, encoding, untyped)
        return replace(shape, item=item) if item else None
    if isinstance(shape, OneOf):
        files = [file for member in shape.members if (file := _as_file(member, encoding, untyped))]
        return max(files, key=lambda file: isinstance(file, ListOf), default=None)
    kind = media_kind(encoding.content_type) if encoding.content_type else None
    is_bytes = isinstance(shape, Scalar) and shape.format == "binary"
    if is_bytes or (kind == "binary" and isinstance(shape, Anything | MapOf)):
        return Upload(nullable=shape.nullable)
    return untyped if isinstance(shape, Anything) and not shape.problem and kind != "json" else None
