"""Fills in an operation's path, and proves that the result reaches that operation and no other."""

import re
from urllib.parse import quote, unquote

from gqlmcp.catalog.model import Arguments, Operation, Parameter
from gqlmcp.catalog.openapi.endpoints import PATH_VARIABLE, bare_path
from gqlmcp.catalog.router import Router
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream.request import styles
from gqlmcp.upstream.request.empty_values import is_blank

# Some servers take a backslash for a slash, and Java's drop what follows a semicolon.
has_dot_segment = re.compile(r"(?:^|[/\\])\.\.?(?:\Z|[/\\;])").search
_SLASHES = re.compile(r"//+")
_PLAIN = re.compile(r"[A-Za-z0-9_-]+").fullmatch


def _as_it_stands(value: object) -> str | None:
    """Most values are ids, which need no escaping and cannot leave their segment."""
    if type(value) is int and value.bit_length() <= 64:
        return str(value)
    return value if type(value) is str and _PLAIN(value) else None


class PathTemplate:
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
            texts[parameter.name] = text = self._text(parameter, arguments)
            path += text + after
        if texts:
            self._check_route(unquote(path), texts)
        return path

    def _text(self, parameter: Parameter, arguments: Arguments) -> str:
        value = arguments.get(("path", parameter.name))
        if parameter.style == "simple" and not parameter.media_type and (plain := _as_it_stands(value)):
            return plain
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
