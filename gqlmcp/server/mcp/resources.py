"""Reads that the settings expose as MCP resources and resource templates."""

import base64
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs, unquote, urlsplit

from fastmcp.exceptions import ResourceError, ValidationError
from fastmcp.resources import Resource, ResourceContent, ResourceResult, ResourceTemplate
from pydantic import AnyUrl, Field, InstanceOf

from gqlmcp import jsonio
from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.names import key_names
from gqlmcp.catalog.shapes import Choice, ListOf, MapOf, Ref, Scalar, Shape
from gqlmcp.engine.messages import Outcome
from gqlmcp.errors import CallError
from gqlmcp.server.mcp.components import Callers
from gqlmcp.server.mcp.tools.arguments import FlatArguments
from gqlmcp.server.mcp.tools.definitions import check_names, object_schema
from gqlmcp.server.mcp.tools.routes import describe, operations_by_tool
from gqlmcp.server.mcp.truncation import Advice, truncate

if TYPE_CHECKING:
    from gqlmcp.engine import Engine

_JSON = "application/json"
_ADVICE = Advice("narrow it with the parameters of its URI, or use a tool")


class ResourceReader:
    """One operation at `resource://NAME/{path parameters}{?other parameters}`."""

    def __init__(self, name: str, operation: Operation, engine: "Engine", callers: Callers) -> None:
        self.scopes = operation.scopes
        self._operation, self._engine, self._callers = operation, engine, callers
        self._flat = FlatArguments(operation, engine.api.catalog.objects, engine.settings.max_variable_depth)
        # The variables of a URI template, as fastmcp reads it, are identifiers.
        self._names = {variable: name for name, variable in key_names([*self._flat.by_name]).items()}
        arguments = {variable: self._flat.by_name[name] for variable, name in self._names.items()}
        self._shapes = {variable: argument.member.shape for variable, argument in arguments.items()}
        self._in_path = [variable for variable, argument in arguments.items() if argument.slot[0] == "path"]
        required = [variable for variable, argument in arguments.items() if argument.required]
        self.schema = object_schema({variable: {"type": "string"} for variable in arguments}, required)
        self.uri = f"resource://{name}"
        result = operation.result
        self.media_type = (result.media_type if result.kind in ("text", "binary") else None) or _JSON

    def template(self) -> str:
        query = [
            variable + ("*" if isinstance(shape, ListOf) else "")
            for variable, shape in self._shapes.items()
            if variable not in self._in_path
        ]
        path = "".join(f"/{{{variable}}}" for variable in self._in_path)
        return self.uri + path + (f"{{?{','.join(query)}}}" if query else "")

    async def read(self, uri: str) -> ResourceResult:
        # The URI is read here since fastmcp drops an unknown parameter, and a lost filter is a wrong answer.
        parts = urlsplit(uri)
        texts = parse_qs(parts.query, keep_blank_values=True)
        texts |= {
            name: [unquote(text)]
            for name, text in zip(self._in_path, parts.path.split("/")[1:], strict=False)
        }
        try:
            check_names(texts, self.schema)
            values = {self._names[name]: _typed(given, self._shapes[name]) for name, given in texts.items()}
            request = self._flat.request(values)
        except CallError as error:
            raise ValidationError(error.message, log_level=logging.DEBUG) from None
        caller = await self._callers.current()
        outcome = await self._engine.call(self._operation, request, None, caller)
        # The server lets clients keep its lists for a while, but not an answer of the app's.
        return ResourceResult(self._contents(outcome), ttl_ms=0)

    def _contents(self, outcome: Outcome) -> list[ResourceContent]:
        """The value; then, if the response has any, its errors and extensions."""
        settings = self._engine.settings
        is_file = self._operation.result.kind == "binary" or outcome.images
        file = outcome.decoded().get("data") if is_file and not outcome.has_errors else None
        if file and file["size"] <= settings.max_image_bytes:
            return [ResourceContent(base64.b64decode(file["base64"]), file["content_type"])]
        body = truncate(outcome.body, settings.max_result_bytes, _ADVICE)
        if outcome.failed:
            raise ResourceError(body.decode(), log_level=logging.DEBUG)
        response = jsonio.loads_deep(body)
        value = response.pop("data", None)
        if isinstance(value, str) and self._operation.result.kind == "text":
            contents = [ResourceContent(value, self.media_type)]
        else:
            contents = [_json_content(value)]
        return [*contents, _json_content(response)] if response else contents


class RouteResource(Resource):
    reader: InstanceOf[ResourceReader] = Field(exclude=True)
    asked: str

    async def read(self) -> ResourceResult:
        return await self.reader.read(self.asked)


class RouteTemplate(ResourceTemplate):
    reader: InstanceOf[ResourceReader] = Field(exclude=True)

    async def create_resource(self, uri: str, params: dict[str, Any]) -> Resource:
        return RouteResource(uri=AnyUrl(self.reader.uri), name=self.name, reader=self.reader, asked=uri)


def resources_of(engine: "Engine", callers: Callers) -> Iterator[Resource | ResourceTemplate]:
    """A read that needs no argument is a resource; one that takes any is a template. It may be both."""
    if engine.settings.only_saved or not any(
        operation.resource for operation in engine.api.catalog.operations
    ):
        return
    for name, operation in operations_by_tool(engine).items():
        if not operation.resource or operation.writes:
            continue
        reader = ResourceReader(name, operation, engine, callers)
        about: Mapping[str, Any] = {
            "name": name,
            "description": describe(operation),
            "mime_type": reader.media_type,
        }
        if "required" not in reader.schema:
            yield RouteResource(uri=AnyUrl(reader.uri), reader=reader, asked=reader.uri, **about)
        if reader.schema["properties"]:
            # The engine checks path values against the router, which is stricter than fastmcp's screening.
            yield RouteTemplate(
                uri_template=reader.template(),
                parameters=reader.schema,
                security=None,
                reader=reader,
                **about,
            )


def _typed(texts: list[str], shape: Shape) -> Any:
    """A URI holds only text. Where the shape is no string, the text is read as JSON."""
    if isinstance(shape, ListOf):
        return [_typed([text], shape.item) for text in texts]
    text = texts[-1]
    if isinstance(shape, Choice) and text in shape.values:
        return text
    if isinstance(shape, Choice | MapOf | Ref) or (isinstance(shape, Scalar) and shape.kind != "string"):
        with suppress(ValueError, RecursionError):
            return jsonio.loads(text)
    return text


def _json_content(value: Any) -> ResourceContent:
    return ResourceContent(jsonio.dumps(value).decode(), _JSON)
