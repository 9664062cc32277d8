"""Arguments -> request. Pure, and prepared once for each operation."""

from collections.abc import Iterable
from typing import Any

from gqlmcp.catalog.media import concrete, media_kind, media_of
from gqlmcp.catalog.model import BODY, CONTENT_TYPE, Arguments, Body, Catalog, Operation, Parameter
from gqlmcp.catalog.policy.headers import CONNECTION_HEADERS
from gqlmcp.catalog.policy.probing import asked_about
from gqlmcp.catalog.router import Router
from gqlmcp.catalog.shapes import Anything
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream.messages import Caller, HttpRequest
from gqlmcp.upstream.request import styles
from gqlmcp.upstream.request.bodies import encode_body, encode_form
from gqlmcp.upstream.request.empty_values import check_omission, is_blank, without_blanks
from gqlmcp.upstream.request.fixed import check_file, check_query, fixed_body, fixed_parameters
from gqlmcp.upstream.request.json_text import JsonText, may_hold_container
from gqlmcp.upstream.request.media_choice import chosen_body
from gqlmcp.upstream.request.nesting import Nesting
from gqlmcp.upstream.request.paths import PathTemplate
from gqlmcp.upstream.request.styles import header_value

_NEVER_FORWARDED = CONNECTION_HEADERS | {"content-type", "content-encoding"}


class RequestBuilder:
    """A header argument wins over the caller's header. The operator's are added as the request is sent.

    `is_app`: the router is the app's own. It reads a list from repeated headers, where OpenAPI has commas.
    """

    def __init__(
        self,
        operation: Operation,
        catalog: Catalog,
        router: Router,
        is_app: bool,
        base_path: str | None,
    ) -> None:
        self._base_path = base_path
        self._operation = operation
        self._objects = catalog.objects
        self._repeat_headers = is_app
        self._path = PathTemplate(operation, router, is_app)
        self._parameters = {
            item.slot: item
            for item in operation.parameters
            if item.location not in ("path", "body") and item.slot != CONTENT_TYPE
        }
        self._joined = [
            item
            for item in operation.parameters
            if item.location in ("path", "query", "cookie") or (item.location == "header" and not is_app)
            if may_hold_container(item.shape) and not item.media_type
            if styles.joins_with_commas(item.style, item.explode)
        ]
        self._fixed = fixed_parameters(operation.fixed)
        self._closed = {one.parameter.slot: one.parameter for one in operation.fixed if one.parameter}
        closed_headers = {name.lower() for place, name in self._closed if place == "header"}
        self._forwarded = {name.encode() for name in catalog.passthrough - _NEVER_FORWARDED - closed_headers}
        self._json_text = JsonText(catalog.objects)
        result = operation.result
        wanted = concrete(result.media_type) if result.raw or result.kind not in ("any", "none") else None
        self._accept = wanted and (b"accept", header_value(wanted))

    def build(self, arguments: Arguments, caller: Caller) -> HttpRequest:
        headers = []
        for header in caller.headers:
            if header[0] in self._forwarded:
                if styles.has_control_character(header[1]):
                    problem = f"The header {header[0].decode()!r} holds a line break or a control character"
                    raise CallError(Code.INVALID_ARGUMENT, f"{problem}. Remove it.")
                headers.append(header)
        if self._accept and b"accept" not in dict(headers):
            headers.insert(0, self._accept)
        path = self._path.fill(arguments | self._fixed if self._fixed else arguments)
        request = HttpRequest(self._operation.method, path, self._path.query, headers, None, self._base_path)
        if self._closed or self._operation.body or not self._path.slots.issuperset(arguments):
            self._add_arguments(request, arguments)
        for item in self._joined:
            request.warnings += tuple(styles.comma_warnings(item.name, arguments.get(item.slot)).values())
        return request

    def _add_arguments(self, request: HttpRequest, arguments: Arguments) -> None:
        name, nesting = "body", Nesting(self._operation.nested_keys, {})
        operation = self._operation
        try:
            if operation.cleaner:
                given = {
                    name or "body": value for (place, name), value in arguments.items() if place != "path"
                }
                if found := asked_about(operation.cleaner, given, operation.writes):
                    name = found
                    raise ValueError("it could reveal a field that the operator hides. Leave it out")
            if operation.fixed and BODY not in arguments and (filled := fixed_body(None, operation.fixed)):
                arguments = arguments | {BODY: filled}
            if self._operation.body and (body := chosen_body(self._operation.body, arguments)):
                name = body.slot[1] or name
                self._add_body(request, body, arguments[body.slot], nesting)
            for slot, value in arguments.items():
                if slot in self._parameters:
                    name = slot[1]
                    self._add_parameter(request, self._parameters[slot], value, nesting)
                elif slot[0] in ("query", "header") and slot != CONTENT_TYPE and slot not in self._closed:
                    # Only the pager and `@raw` fill a slot that the document leaves out.
                    name = slot[1]
                    self._add_parameter(request, Parameter(name, slot[0], Anything()), value, nesting)
            if self._closed:
                name = "the query"
                self._add_fixed(request, nesting)
            if nesting.warnings:
                request.warnings = tuple(nesting.warnings.values())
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

    def _add_fixed(self, request: HttpRequest, nesting: Nesting) -> None:
        check_query(request.query, self._operation.fixed)
        for slot, value in self._fixed.items():
            if slot[0] != "path":
                self._add_parameter(request, self._closed[slot], value, nesting)

    def _add_body(self, request: HttpRequest, body: Body, value: Any, nesting: Nesting) -> None:
        # Outside JSON every value is text, so JSON text needs no warning.
        warnings = nesting.warnings if media_kind(body.media_type) == "json" else {}
        value = self._json_text.parsed(value, body.shape, body.slot[1] or "body", warnings)
        value = fixed_body(value, self._operation.fixed)
        if encoded := encode_body(body, value, self._objects, nesting):
            content_type, request.body = encoded
            if body.kind == "raw" and self._operation.fixed:
                check_file(request.body, self._operation.fixed)
            request.headers.append((b"content-type", header_value(content_type)))

    def _add_parameter(
        self, request: HttpRequest, parameter: Parameter, value: Any, nesting: Nesting
    ) -> None:
        if may_hold_container(parameter.shape):
            is_text = isinstance(parameter.shape, Anything) and not parameter.media_type
            value = self._json_text.parsed(
                value, parameter.shape, parameter.name, {} if is_text else nesting.warnings
            )
        if parameter.location == "querystring":
            self._add_query(request, self._whole_query(parameter, value, nesting))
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
        entries = _pairs(parameter, value, nesting)
        if parameter.location == "query":
            self._add_query(request, "&".join(map("=".join, entries)))
        else:
            cookies = [value for name, value in request.headers if name == b"cookie"]
            cookies += (header_value("=".join(entry)) for entry in entries)
            request.set_headers([(b"cookie", b"; ".join(cookies))])

    def _whole_query(self, parameter: Parameter, value: Any, nesting: Nesting) -> str:
        if value is None:
            check_omission(value, parameter)
            return ""
        if isinstance(value, dict) and media_of(parameter.media_type or "").kind != "json":
            return encode_form(value, parameter.shape, {}, self._objects, nesting)
        return styles.escape(styles.content_text(value, parameter.media_type))

    @staticmethod
    def _add_query(request: HttpRequest, query: str) -> None:
        request.query = f"{request.query}&{query}" if request.query and query else request.query or query

    def _add_header(self, request: HttpRequest, parameter: Parameter, value: Any) -> None:
        name = parameter.name.lower()
        if name in CONNECTION_HEADERS or name == "host":
            return
        lines = value if self._repeat_headers and isinstance(value, list) else [value]
        texts = [styles.expand("", line, parameter.style, parameter.explode, str) for line in lines]
        request.set_headers([(name.encode(), header_value(text)) for text in texts])


def _pairs(parameter: Parameter, value: Any, nesting: Nesting) -> Iterable[tuple[str, str]]:
    style, explode, escape = parameter.style, parameter.explode, _escape_of(parameter)
    if not (
        isinstance(value, (list, dict)) and explode and style == "form" and parameter.location == "query"
    ):
        return styles.pairs(parameter.name, value, style, explode, escape)
    fields = nesting.of_parameter(parameter.name, value)
    return [pair for key, item in fields for pair in styles.pairs(key, {key: item}, style, explode, escape)]


def _escape_of(parameter: Parameter) -> styles.Escape:
    if parameter.location == "cookie":
        return _cookie_text
    return styles.escape_but_reserved if parameter.allow_reserved else styles.escape


def _cookie_text(text: str) -> str:
    """Servers do not agree on unescaping cookies, so a value goes as it stands or not at all."""
    if ";" in text:
        raise ValueError("a semicolon would start another cookie. Remove or encode it")
    return text
