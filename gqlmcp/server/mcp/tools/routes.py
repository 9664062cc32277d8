"""`tools` mode: one tool for each operation."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from graphql import GraphQLOutputType, is_composite_type, is_list_type
from pydantic_core import from_json

from gqlmcp import jsonio
from gqlmcp.catalog.model import Operation, Result
from gqlmcp.catalog.shapes import Object
from gqlmcp.errors import Code
from gqlmcp.schema.scalars import JSON
from gqlmcp.server.mcp.tools.arguments import FlatArguments
from gqlmcp.server.mcp.tools.definitions import (
    READS,
    WRITES,
    Answer,
    Definition,
    JsonSchema,
    answer_with,
    bad_argument,
    check_names,
    object_schema,
    result_size_meta,
)
from gqlmcp.server.mcp.tools.json_schemas import ANY, SchemaWriter
from gqlmcp.server.mcp.tools.names import shortened, title_of, tool_names
from gqlmcp.server.mcp.truncation import Advice
from gqlmcp.upstream.messages import Caller

if TYPE_CHECKING:
    from gqlmcp.engine import Engine

FIELDS = "fields"

_LARGE_ARGUMENTS = 20_000
"""Past this many bytes, checking them would hold up other callers."""
_SELECT = {"type": "string", "description": "Return only these, as in GraphQL: 'id owner { name }'."}
_NARROW_FIELDS = "name fewer `fields`. Put @slice, @where or @pick there too, as in '@slice(limit: 9) { id }'"
_ENVELOPE: dict[str, JsonSchema] = {
    "errors": {"type": "array", "items": {"type": "object"}},
    "extensions": {"type": "object"},
}
_TOO_DEEP = jsonio.dumps(
    {
        "errors": [
            {
                "message": "The value nests too deeply for structured content. It is in the text content.",
                "extensions": {"code": Code.RESULT_TRUNCATED},
            }
        ]
    }
)


def operations_by_tool(engine: "Engine") -> dict[str, Operation]:
    limit = engine.settings.max_tool_name_length
    names = tool_names([*engine.api.routes], {shortened(name, limit) for name in engine.saved}, limit)
    return {name: operation for operation, name in names.items()}


def describe(operation: Operation) -> str:
    """The author's words, then the route."""
    summary, description = operation.summary or "", operation.description or ""
    # FastAPI makes a summary from the function's name, which says nothing new.
    if summary.lower() == title_of(operation.name).lower() or description.startswith(summary):
        summary = ""
    lines = ("Deprecated." if operation.deprecated else "", summary, description, operation.label)
    return "\n".join(filter(None, lines))


def route_tool(name: str, operation: Operation, engine: "Engine") -> Definition:
    objects, settings = engine.api.catalog.objects, engine.settings
    field = engine.api.routes[operation]
    selects = _can_select(field.type)
    flat = FlatArguments(operation, objects, settings.max_variable_depth, [FIELDS] if selects else [])
    schema = _input_schema(flat, objects, selects)
    output_schema = _output_schema(operation.result, objects) if settings.output_schemas else None
    advice = Advice(_NARROW_FIELDS if selects else "narrow it with the arguments", selects)

    async def run(arguments: Mapping[str, Any], caller: Caller) -> Answer:
        check_names(arguments, schema)
        values = dict(arguments)
        fields = _selection(values.pop(FIELDS, None)) if selects else None
        is_large = len(jsonio.dumps(values)) > _LARGE_ARGUMENTS
        request = await asyncio.to_thread(flat.request, values) if is_large else flat.request(values)
        answer = answer_with(
            await engine.call(operation, request, fields, caller, flat.named), settings, advice
        )
        if _clients_can_parse(answer.text):
            answer.structured = answer.text
        elif output_schema:
            answer.structured = _TOO_DEEP
        return answer

    meta = None if operation.result.kind == "none" else result_size_meta(settings)
    return Definition(
        name,
        title_of(name),
        describe(operation),
        schema,
        _hints(operation),
        run,
        output_schema,
        meta,
        operation.scopes.issubset,
    )


def _selection(given: Any) -> str | None:
    if isinstance(given, list) and all(isinstance(key, str) for key in given):
        given = " ".join(given)
    if not isinstance(given, str | None):
        raise bad_argument(FIELDS, "must be a string.")
    return given if given and given.strip() != "*" else None


def _can_select(answer: GraphQLOutputType) -> bool:
    """An object has fields, JSON has paths, and any list takes the directives."""
    return answer is JSON or is_list_type(answer) or is_composite_type(answer)


def _hints(operation: Operation) -> Mapping[str, bool]:
    if not operation.writes:
        return READS
    return {**WRITES, "idempotentHint": True} if operation.method in ("PUT", "DELETE") else WRITES


def _input_schema(flat: FlatArguments, objects: Mapping[str, Object], selects: bool) -> JsonSchema:
    writer = SchemaWriter(objects, (argument.member.shape for argument in flat.by_name.values()), "input")
    properties = {name: writer.member(argument.member) for name, argument in flat.by_name.items()}
    if selects:
        properties[FIELDS] = _SELECT
    schema = object_schema(properties, [name for name, argument in flat.by_name.items() if argument.required])
    return writer.finish({**schema, "additionalProperties": True} if flat.open else schema)


def _output_schema(result: Result, objects: Mapping[str, Object]) -> JsonSchema:
    if result.shape is None or result.kind not in ("json", "lines", "events"):
        return object_schema({"data": ANY, **_ENVELOPE})
    writer = SchemaWriter(objects, [result.shape], "output" if result.guaranteed else "unchecked output")
    return writer.finish(object_schema({"data": writer.shape(result.shape, may_be_null=True), **_ENVELOPE}))


def _clients_can_parse(body: bytes) -> bool:
    """The Python SDK's parser gives up on a whole message at 200 levels, of which it needs a few itself."""
    if not jsonio.is_far_deeper(body, 60):  # then it nests at most 188 deep
        return True
    try:
        from_json(b"[" * 8 + body + b"]" * 8)
    except ValueError:
        return False
    return True
