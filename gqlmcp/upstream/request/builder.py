"""Arguments -> request. Pure, and prepared once for each operation."""

import re
from typing import Any
from urllib.parse import quote, unquote

from gqlmcp.catalog.media import concrete, media_of
from gqlmcp.catalog.model import BODY, Arguments, Catalog, Operation, Parameter
from gqlmcp.catalog.paths import PATH_VARIABLE, bare_path
from gqlmcp.catalog.router import Router
from gqlmcp.catalog.shapes import Anything
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream.messages import Caller, HttpRequest
from gqlmcp.upstream.request import styles
from gqlmcp.upstream.request.bodies import encode_body, encode_form
from gqlmcp.upstream.request.empty_values import check_omission, is_blank, without_blanks
from gqlmcp.upstream.request.styles import header_value

_TRANSPORT_HEADERS = frozenset(
    b"accept-encoding connection content-length expect keep-alive te transfer-encoding upgrade".split()
)
"""These describe one connection, so neither a caller nor an argument may set them."""
_NEVER_FORWARDED = _TRANSPORT_HEADERS | {b"content-type", b"content-encoding"}

# Some servers take a backslash for a slash, and Java's drop what follows a semicolon.
has_dot_segment = re.compile(r"(?:^|[/\\])\.\.?(?:\Z|[/\\;])").search
_SLASHES = re.compile(r"//+")
_PLAIN = re.compile(r"[A-Za-z0-9_-]+").fullmatch


class RequestBuilder:
    """A header argument wins over the caller's header. The operator's are added as the request is sent.

    `repeat_headers`: FastAPI reads a list from repeated headers, where OpenAPI joins it with commas.
    """

    def __init__(
        self,
        operation: Operation,
        catalog: Catalog,
        router: Router,
        repeat_headers: bool,
        base_path: str | None,
    ) -> None:
        self._base_path = base_path
        self._operation = operation
        self._objects = catalog.objects
        self._forwarded = {name.encode() for name in catalog.passthrough} - _NEVER_FORWARDED
        self._repeat_headers = repeat_headers
        self._path = PathTemplate(operation, router)
        self._parameters = {item.slot: item for item in operation.parameters if item.location != "path"}
        result = operation.result
        wanted = concrete(result.media_type) if result.kind not in ("any", "none") else None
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
        path = self._path.fill(arguments)
        request = HttpRequest(self._operation.method, path, self._path.query, headers, None, self._base_path)
        if self._parameters or BODY in arguments or self._operation.lazy_paging:
            self._add_arguments(request, arguments)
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
                elif slot[0] in ("query", "header"):
                    # Only the pager fills a slot that the document leaves out.
                    self._add_parameter(request, Parameter(slot[1], slot[0], Anything()), value)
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
            request.headers.append((b"content-type", header_value(content_type)))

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
            request.set_headers([(b"cookie", b"; ".join(cookies))])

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
        if name in _TRANSPORT_HEADERS or name == b"host":
            return
        lines = value if self._repeat_headers and isinstance(value, list) else [value]
        texts = [styles.expand("", line, "simple", parameter.explode, str) for line in lines]
        request.set_headers([(name, header_value(text)) for text in texts])


class PathTemplate:
    """Fills in an operation's path, and proves that the result reaches that operation and no other."""

    def __init__(self, operation: Operation, router: Router) -> None:
        self._operation = operation
        self._router = router
        self._path = bare_path(operation.path)
        declared = {item.name: item for item in operation.parameters if item.location == "path"}
        pieces = PATH_VARIABLE.split(self._path)
        literals = [quote(literal, safe="/:@!$&'()*+,;=%") for literal in pieces[::2]]
        self._start = literals[0]
        self._variables = [
            (declared[name], after) for name, after in zip(pieces[1::2], literals[1:], strict=True)
        ]
        self._unrivalled = router.unrivalled(operation.method, self._path) if self._variables else None
        self.query = quote(operation.path.partition("#")[0].partition("?")[2], safe="=&%")
        """What some documents write into the path."""

    def fill(self, arguments: Arguments) -> str:
        path, texts = self._start, {}
        for parameter, after in self._variables:
            value = arguments.get(("path", parameter.name))
            # Most values are ids, which need no escaping and cannot leave their segment.
            is_id = value.bit_length() <= 64 if type(value) is int else type(value) is str and _PLAIN(value)
            plain = is_id and parameter.style == "simple" and not parameter.media_type
            texts[parameter.name] = text = str(value) if plain else self._text(parameter, value)
            path += text + after
        decoded = unquote(path)
        proven = (
            len(texts) == 1 and "//" not in decoded and self._unrivalled and self._unrivalled.match(decoded)
        )
        if texts and not proven:
            self._check_route(decoded, texts)
        return path

    def _text(self, parameter: Parameter, value: Any) -> str:
        if value == "" or is_blank(value):
            raise self._refusal(parameter.name, "is empty")
        try:
            if parameter.media_type:
                text = styles.escape(styles.content_text(value, parameter.media_type))
            else:
                encode = styles.escape_but_slashes if parameter.slashes else styles.escape
                text = styles.expand(parameter.name, value, parameter.style, parameter.explode, encode)
        except ValueError as error:
            raise self._refusal(parameter.name, f"cannot be sent: {error}") from None
        if "%2F" in text:
            raise self._refusal(
                parameter.name,
                "holds a slash, which would lead to another route",
                " If a remote service takes slashes there, its operator can set --slash-parameter.",
            )
        if not text or ("." in text and has_dot_segment(unquote(text))):
            raise self._refusal(parameter.name, "is empty or has a '.' or '..' segment")
        return text

    def _check_route(self, path: str, texts: dict[str, str]) -> None:
        match = self._match(path, texts)
        if "//" in path:
            # Proxies merge repeated slashes.
            self._match(_SLASHES.sub("/", path), texts)
        if len(texts) > 1:
            groups = match.groupdict() or dict(zip(texts, match.groups(), strict=False))
            for name, text in texts.items():
                if name in groups and groups[name] != unquote(text):
                    raise self._refusal(", ".join(texts), "would be split differently by the route")

    def _match(self, path: str, texts: dict[str, str]) -> re.Match[str]:
        if self._unrivalled and (match := self._unrivalled.match(path)):
            return match
        found = self._router.resolve(self._operation.method, path)
        if found is None:
            raise self._refusal(", ".join(texts), "is not of the form that the route takes, such as a UUID")
        if found[0].path != self._path:
            # The other route goes unnamed, since it may be withheld.
            raise self._refusal(", ".join(texts), "would lead to another route")
        return found[1]

    def _refusal(self, name: str, problem: str, advice: str = "") -> CallError:
        return CallError(
            Code.INVALID_PATH_VALUE,
            f"{self._operation.label} was not called: the path value ({name}) {problem}. "
            f"Give another value.{advice}",
        )


def _escape_of(parameter: Parameter) -> styles.Escape:
    if parameter.location == "cookie":
        return _cookie_text
    return styles.escape_but_reserved if parameter.allow_reserved else styles.escape


def _cookie_text(text: str) -> str:
    """Servers do not agree on unescaping cookies, so a value goes as it stands or not at all."""
    if ";" in text:
        raise ValueError("a semicolon would start another cookie. Remove or encode it")
    return text
