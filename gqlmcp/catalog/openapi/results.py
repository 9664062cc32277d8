"""What one operation answers with when it succeeds."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.media import essence, media_kind
from gqlmcp.catalog.model import EVENT_NAME, Result
from gqlmcp.catalog.openapi.document import BrokenReference, Document, Node, as_dict, reference_of
from gqlmcp.catalog.openapi.endpoints import Endpoint
from gqlmcp.catalog.openapi.keywords import is_null
from gqlmcp.catalog.openapi.schemas import ShapeReader
from gqlmcp.catalog.openapi.typenames import inside
from gqlmcp.catalog.shapes import (
    Anything,
    ListOf,
    Property,
    Ref,
    Scalar,
    Shape,
    alternatives,
)

_SUCCESS = re.compile(r"2(\d\d|XX)", re.IGNORECASE)
_EMPTY_STATUSES = frozenset({"204", "205"})
_PREFERENCE = ("json", "unknown", "lines", "events", "binary", "multipart", "text", "form")
_EVENT = Property(
    EVENT_NAME, Scalar(kind="string"), description="The event's name, in a stream.", read_only=True
)


def response_headers(endpoint: Endpoint, document: Document) -> Iterator[str]:
    """The names that any of its responses documents."""
    for entry in as_dict(endpoint.node.get("responses")).values():
        try:
            response = document.resolve(entry) if reference_of(entry) else as_dict(entry)
        except BrokenReference:
            continue
        if "headers" in response:
            yield from as_dict(response["headers"])


def read_result(endpoint: Endpoint, document: Document, shapes: ShapeReader) -> Result:
    listed = {str(status): entry for status, entry in as_dict(endpoint.node.get("responses")).items()}
    statuses = _successes(listed, endpoint)
    try:
        contents = {status: _content(listed[status], status, document) for status in statuses}
    except BrokenReference as error:
        return Result("any", Anything(problem=str(error)))
    main = next((status for status in statuses if contents[status]), None)
    if main is None or endpoint.method == "HEAD":
        return Result("none" if _is_empty(endpoint, statuses) else "any", statuses=_codes(statuses))
    reference = reference_of(listed[main])
    name = shapes.names.of_reference(reference) if reference else inside(endpoint.stem, "Result")
    media_type = _main_media_type(contents[main])
    schema = contents[main][media_type].get("schema")
    alike = [
        status
        for status, content in contents.items()
        if media_type in content and _same(content[media_type].get("schema"), schema)
    ]
    result = _result(media_type, contents[main], name, document, shapes)
    return replace(
        result,
        media_type=media_type,
        statuses=_codes(alike) - _codes([s for s in statuses if s not in alike and s.isdigit()]),
        guaranteed=endpoint.facts.guaranteed and alike == [main],
        sparse=endpoint.facts.sparse,
        others=tuple(_others(contents.values(), schema)) if result.kind == "json" else (),
    )


def _others(contents: Iterable[dict[str, Node]], schema: Any) -> Iterator[Result]:
    """A media type with the JSON's own schema is the same data in another encoding, and adds nothing."""
    listed = {
        name for content in contents for name in content if not _same(content[name].get("schema"), schema)
    }
    for kind in ("binary", "text"):
        if names := [name for name in listed if media_kind(name) == kind]:
            # Among several, the route's own arguments choose.
            yield Result(kind, media_type=names[0] if len(names) == 1 else None)


def _successes(listed: Node, endpoint: Endpoint) -> list[str]:
    """The main status first. FastAPI lists the route's own before those that the author added."""
    statuses = [status for status in listed if _SUCCESS.fullmatch(status)]
    if listed.keys() == {"default"}:
        # Beside other statuses, `default` describes errors.
        return ["default"]
    return statuses if endpoint.from_fastapi else sorted(statuses)


def _content(entry: Any, status: str, document: Document) -> dict[str, Node]:
    content = {} if status in _EMPTY_STATUSES else as_dict(document.resolve(entry).get("content"))
    return {media_type: document.resolve(media) for media_type, media in content.items()}


def _is_empty(endpoint: Endpoint, statuses: list[str]) -> bool:
    """A GET without content is more likely undocumented than empty, and FastAPI writes a `Response` so."""
    if endpoint.method == "HEAD" or (statuses and _EMPTY_STATUSES.issuperset(statuses)):
        return True
    return (
        bool(statuses) and statuses != ["default"] and endpoint.method != "GET" and not endpoint.from_fastapi
    )


def _codes(statuses: list[str]) -> frozenset[int]:
    return frozenset(code for s in statuses for code in ((int(s),) if s.isdigit() else range(200, 300)))


def _same(one: Any, other: Any) -> bool:
    """Whether two schemas agree, leaving aside the title that FastAPI makes of the status."""
    return one is other or as_dict(one) | {"title": None} == as_dict(other) | {"title": None}


def _main_media_type(content: dict[str, Node]) -> str:
    """FastAPI lists JSON with an empty schema beside whatever else the author declares."""

    def rank(media_type: str) -> tuple[bool, int, bool]:
        kind = media_kind(media_type)
        silent = kind in ("json", "unknown") and not content[media_type].get("schema")
        return silent, _PREFERENCE.index(kind), essence(media_type) != "application/json"

    return min(content, key=rank)


def _result(
    media_type: str, content: dict[str, Node], name: str, document: Document, shapes: ShapeReader
) -> Result:
    kind, media = media_kind(media_type), content[media_type]
    if kind in ("lines", "events"):
        if any(media_kind(other) == "json" for other in content):
            # It streams only when asked to.
            return Result("any", Anything())
        item = shapes.read(_item_schema(media, kind, document), name)
        if kind == "events":
            _add_event_name(item, shapes)
        return Result(kind, ListOf(item=item))
    if kind not in ("json", "unknown"):
        return Result("text" if kind in ("text", "form") else "binary")
    if is_null(schema := media.get("schema")):
        return Result("none")
    if not schema:
        return Result("any")
    shape = shapes.read(schema, name)
    if isinstance(shape, Scalar) and shape.kind == "string" and kind == "unknown":
        return Result("binary") if shape.format == "binary" else Result("any", Anything())
    return Result("any" if isinstance(shape, Anything) else "json", shape)


def _add_event_name(item: Shape, shapes: ShapeReader) -> None:
    """To the model itself: a type of its own for the stream would lose the model's name and links."""
    for member in alternatives(item):
        if isinstance(member, Ref):
            holder = shapes.objects[member.key]
            if holder.readable and all(known.key != EVENT_NAME for known in holder.properties):
                shapes.objects[member.key] = replace(holder, properties=(*holder.properties, _EVENT))


def _item_schema(media: Node, kind: str, document: Document) -> Any:
    """The schema of one line, or of one event's data. Before 3.2, `schema` described either."""
    schema = media.get("itemSchema", media.get("schema"))
    try:
        node = document.resolve(schema)
        if "itemSchema" not in media and node.get("type") == "array":
            node = document.resolve(schema := node.get("items"))
        if kind == "events" and ("itemSchema" in media or "data" in as_dict(node.get("properties"))):
            return document.resolve(as_dict(node.get("properties")).get("data")).get("contentSchema")
    except BrokenReference:
        return schema
    return None if "itemSchema" not in media and node.get("type") == "string" else schema
