"""Arguments -> request. Pure, and prepared once for each operation."""

from typing import Any

from gqlmcp.catalog.model import BODY, Arguments, Operation, Parameter
from gqlmcp.catalog.router import Router
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream.media import concrete, media_of
from gqlmcp.upstream.messages import Headers, HttpRequest
from gqlmcp.upstream.request import styles
from gqlmcp.upstream.request.bodies import encode_body, encode_form
from gqlmcp.upstream.request.empty_values import Objects, check_omission, is_blank, without_blanks
from gqlmcp.upstream.request.headers import TRANSPORT_HEADERS, header_value, overlaid
from gqlmcp.upstream.request.paths import PathTemplate


class RequestBuilder:
    """`repeat_headers`: FastAPI reads a list from repeated headers, where OpenAPI joins it with commas."""

    def __init__(
        self,
        operation: Operation,
        objects: Objects,
        router: Router,
        repeat_headers: bool,
        base_path: str | None,
    ) -> None:
        self._base_path = base_path
        self._operation = operation
        self._objects = objects
        self._repeat_headers = repeat_headers
        self._path = PathTemplate(operation, router)
        self._parameters = {item.slot: item for item in operation.parameters if item.location != "path"}
        result = operation.result
        wanted = concrete(result.media_type) if result.kind not in ("any", "none") else None
        self._accept = [(b"accept", header_value(wanted))] if wanted else []

    def build(self, arguments: Arguments, forwarded: Headers, fixed: Headers) -> HttpRequest:
        headers = overlaid(self._accept, forwarded) if forwarded else self._accept
        path = self._path.fill(arguments)
        request = HttpRequest(self._operation.method, path, self._path.query, headers, None, self._base_path)
        if self._parameters or BODY in arguments:
            self._add_arguments(request, arguments)
        if fixed:
            request.headers = overlaid(request.headers, fixed)
        return request

    def _add_arguments(self, request: HttpRequest, arguments: Arguments) -> None:
        name = "body"
        try:
            if BODY in arguments:
                self._add_body(request, arguments[BODY])
            for slot, value in arguments.items():
                if slot in self._parameters:
                    name = slot[1]
                    self._add_parameter(request, self._parameters[slot], value)
        except ValueError as error:
            problem = (
                "it is not valid text. Remove its odd characters"
                if isinstance(error, UnicodeError)
                else error
            )
            raise CallError(
                Code.INVALID_ARGUMENT,
                f"{self._operation.label} was not called, since {name!r} cannot be sent: {problem}.",
            ) from None

    def _add_body(self, request: HttpRequest, value: Any) -> None:
        assert self._operation.body is not None
        if encoded := encode_body(self._operation.body, value, self._objects):
            content_type, request.body = encoded
            request.headers = [*request.headers, (b"content-type", header_value(content_type))]

    def _add_parameter(self, request: HttpRequest, parameter: Parameter, value: Any) -> None:
        if parameter.location == "querystring":
            self._add_query(request, self._whole_query(parameter, value))
            return
        if parameter.media_type and (value is not None or parameter.shape.nullable):
            value = styles.content_text(value, parameter.media_type)
        elif is_blank(value):
            check_omission(value, parameter)
            return
        elif is_blank(value := without_blanks(value, parameter.shape, self._objects)):
            return
        if parameter.location == "header":
            self._add_header(request, parameter, value)
            return
        entries = styles.pairs(
            parameter.name, value, parameter.style, parameter.explode, _escape_of(parameter)
        )
        if parameter.location == "query":
            self._add_query(request, "&".join(map("=".join, entries)))
        else:
            cookies = [value for name, value in request.headers if name == b"cookie"]
            cookies += (header_value("=".join(entry)) for entry in entries)
            request.headers = overlaid(request.headers, [(b"cookie", b"; ".join(cookies))])

    def _whole_query(self, parameter: Parameter, value: Any) -> str:
        if value is None:
            check_omission(value, parameter)
            return ""
        if isinstance(value, dict) and media_of(parameter.media_type or "").kind != "json":
            return encode_form(value, parameter.shape, {}, self._objects)
        return styles.escape(styles.content_text(value, parameter.media_type))

    @staticmethod
    def _add_query(request: HttpRequest, query: str) -> None:
        request.query = f"{request.query}&{query}" if request.query and query else request.query or query

    def _add_header(self, request: HttpRequest, parameter: Parameter, value: Any) -> None:
        name = parameter.name.lower().encode()
        if name in TRANSPORT_HEADERS or name == b"host":
            return
        lines = value if self._repeat_headers and isinstance(value, list) else [value]
        texts = [styles.expand("", line, "simple", parameter.explode, str) for line in lines]
        request.headers = overlaid(request.headers, [(name, header_value(text)) for text in texts])


def _escape_of(parameter: Parameter) -> styles.Escape:
    if parameter.location == "cookie":
        return _cookie_text
    return styles.escape_but_reserved if parameter.allow_reserved else styles.escape


def _cookie_text(text: str) -> str:
    """Servers do not agree on unescaping cookies, so a value goes as it stands or not at all."""
    if ";" in text:
        raise ValueError("a semicolon would start another cookie. Remove or encode it")
    return text
