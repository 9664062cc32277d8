"""The request body of one operation."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.media import OCTETS, essence, media_kind
from gqlmcp.catalog.model import BODY, CONTENT_TYPE, Body, Encoding, Parameter, Slot
from gqlmcp.catalog.names import free_name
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
from gqlmcp.catalog.openapi.unions import unite
from gqlmcp.catalog.openapi.uploads import with_files
from gqlmcp.catalog.shapes import Anything, ListOf, MapOf, Ref, Scalar, Shape, Upload, is_string

JSON = "application/json"
_PREFERENCE = ("json", "unknown", "multipart", "form", "text", "lines", "binary", "events")
_ANY_CONTENT: dict[str, Node] = {JSON: {}, "*/*": {}}
_SAME_AS_JSON = ("text/json", "application/*+json")
_JSON_PATCH = "application/json-patch+json"


def read_body(endpoint: Endpoint, document: Document, shapes: ShapeReader, takes_any: bool) -> Body | None:
    entry = endpoint.node.get("requestBody")
    try:
        node = document.resolve(entry)
        content = {name: document.resolve(media) for name, media in as_dict(node.get("content")).items()}
    except BrokenReference as error:
        return Body("json", JSON, Anything(problem=str(error)))
    # FastAPI's document has no body for a route that reads its own, and few of these verbs have none.
    unsaid = endpoint.from_fastapi and not endpoint.facts.function and endpoint.method in ("PUT", "PATCH")
    if takes_any or (unsaid and not content):
        content = {**content, OCTETS: content.get(OCTETS, {})} if content else _ANY_CONTENT
    if not content:
        # FastAPI documents no body for QUERY, whose whole point is one.
        return Body("json", JSON, ANYTHING) if node.get("required") or endpoint.method == "QUERY" else None
    reference = reference_of(entry)
    name = shapes.names.of_reference(reference) if reference else inside(endpoint.stem, "Body")
    if endpoint.from_fastapi:
        content = {
            key: media | {"schema": _unnamed(media.get("schema"), document)} for key, media in content.items()
        }
    main = _with_others(_distinct(content, endpoint), name, shapes, untyped_files=not endpoint.from_fastapi)
    return replace(main, required=is_true(node.get("required")), description=as_text(node.get("description")))


def body_parameters(main: Body) -> Iterator[Parameter]:
    """The arguments beside `body`: one for each other kind of value, and one to choose a media type."""
    by_slot: dict[Slot, list[Body]] = {}
    for body in (main, *main.others) if main.others else ():
        by_slot.setdefault(body.slot, []).append(body)
    choices: list[str] = []
    for slot, bodies in by_slot.items():
        names = [body.media_type for body in bodies]
        if slot != BODY:
            listed = "any media type" if OCTETS in names else " or ".join(names)
            yield Parameter(slot[1], "body", bodies[0].shape, description=f"In place of body: {listed}.")
        if len(names) > 1 and (slot == BODY or bodies[0].kind != "raw"):
            choices += names
    if choices:
        description = f"Of the body: {', '.join(choices)}."
        yield Parameter(CONTENT_TYPE[1], CONTENT_TYPE[0], Scalar(kind="string"), description=description)


def _distinct(content: dict[str, Node], endpoint: Endpoint) -> dict[str, Node]:
    """The preferred type first, and without those that frameworks list as further names for JSON."""
    names = sorted(content, key=lambda name: _rank(name, content[name]))
    first = content[names[0]].get("schema")
    found: dict[str, str] = {}
    for name in names:
        # ASP.NET lists JSON Patch for every verb.
        patch = essence(name) == _JSON_PATCH and endpoint.method != "PATCH"
        synonym = essence(name) in _SAME_AS_JSON or patch or (first and media_kind(name) == "unknown")
        if not (found and synonym and content[name].get("schema") == first):
            found.setdefault(re.sub(r";\s*charset=[^;]*", "", name.lower()), name)
    return {name: content[name] for name in found.values()}


def _with_others(content: dict[str, Node], name: str, shapes: ShapeReader, untyped_files: bool) -> Body:
    bodies: list[Body] = []
    read: list[tuple[Any, Shape]] = []
    for media_type, media in content.items():
        schema, kind = media.get("schema"), media_kind(media_type)
        shape = next((shape for known, shape in read if known == schema), None)
        if shape and bodies[0].kind == "json" and schema and essence(media_type).endswith("yaml"):
            bodies.append(Body("json", media_type, shape))  # JSON is YAML too.
            continue
        if shape is None and kind in ("json", "unknown", "form", "multipart"):
            read.append((schema, shape := shapes.read(schema, inside(name, kind) if bodies else name)))
        body = _body(media_type, media, shape)
        if body.kind == "multipart":
            body = replace(body, shape=with_files(body.shape, body.encodings, shapes.objects, untyped_files))
        bodies.append(
            replace(body, same_data=True) if schema and shape and body.kind == "raw" and bodies else body
        )
    if bodies[0].kind == "json" and isinstance(text := bodies[0].shape, Scalar) and text.format == "binary":
        bodies.append(Body("raw", OCTETS, Upload()))  # FastAPI's `bytes`, which JSON cannot carry.
    main, *others = _placed(_with_patches_joined(bodies))
    return replace(main, others=tuple(others)) if others else main


def _with_patches_joined(bodies: list[Body]) -> list[Body]:
    """One argument takes a JSON Patch, which is a list, and any other patch, which is an object."""
    patch = next((body for body in bodies if body.is_json_patch), None)
    merges = [body for body in bodies if body.kind == "json" and not body.is_json_patch]
    if patch is None or not merges or (patch is not bodies[0] and isinstance(bodies[0].shape, Ref)):
        return bodies
    # Unlike a merge patch, Kubernetes' own kind does not drop the items of a list that it leaves out.
    merges.sort(key=lambda body: (essence(body.media_type) != JSON, "strategic" not in body.media_type))
    steps = patch.shape if isinstance(patch.shape, ListOf) else ListOf(item=MapOf(value=ANYTHING))
    shape = unite([*(body.shape for body in merges), steps], "Patch")
    joined = [replace(body, shape=shape) for body in (*merges, patch)]
    return joined + [body for body in bodies if body.kind != "json"]


def _placed(bodies: list[Body]) -> Iterator[Body]:
    """Media types that take the same value share an argument. Text and bytes are all one file."""
    slots = {BODY: bodies[0]}
    for body in bodies:
        if body.kind == "raw" and not _take_the_same(bodies[0], body):
            body = replace(body, shape=Upload())
        name = free_name(
            "body_file" if body.kind == "raw" else f"body_{body.kind}", [name for _, name in slots]
        )
        unused: Slot = ("body", name)
        slot = next((slot for slot, first in slots.items() if _take_the_same(first, body)), unused)
        slots.setdefault(slot, body)
        yield replace(body, slot=slot)


def _take_the_same(one: Body, other: Body) -> bool:
    return one.shape == other.shape and (one.kind == "raw") == (other.kind == "raw")


def _unnamed(schema: Any, document: Document) -> Any:
    """FastAPI names the model of embedded fields after the whole path and a verb drawn from a set."""
    reference = reference_of(wrapped(as_dict(schema)) or schema) or ""
    key = reference.removeprefix("#/components/schemas/")
    return document.components("schemas").get(key, schema) if key.startswith("Body_") else schema


def _rank(media_type: str, media: Node) -> tuple[bool, int, bool]:
    return not media.get("schema"), _PREFERENCE.index(media_kind(media_type)), essence(media_type) != JSON


def _body(media_type: str, media: Node, shape: Shape | None) -> Body:
    kind = media_kind(media_type)
    if kind == "json" or (kind == "unknown" and media.get("schema") and not is_string(shape)):
        return Body("json", JSON if "*" in media_type else media_type, shape or ANYTHING)
    if kind in ("form", "multipart") and shape and not isinstance(shape, Scalar):
        encodings = {key: _encoding(node) for key, node in as_dict(media.get("encoding")).items()}
        return Body(kind, essence(media_type), shape, encodings=encodings)
    if kind in ("text", "lines", "form"):
        return Body("raw", "text/plain" if "*" in media_type else media_type, Scalar(kind="string"))
    return Body("raw", OCTETS if "*" in media_type else media_type, Upload())


def _encoding(node: Any) -> Encoding:
    node = as_dict(node)
    return Encoding(
        as_text(node.get("contentType")),
        as_text(node.get("style")),
        as_flag(node.get("explode")),
        is_true(node.get("allowReserved")),
    )
