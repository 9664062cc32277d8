"""A call's path."""

import re
from typing import Any
from urllib.parse import quote, unquote

from gqlmcp.catalog.model import Arguments, Operation, Parameter
from gqlmcp.catalog.path_values import variable_name
from gqlmcp.catalog.paths import PATH_VARIABLE, bare_path
from gqlmcp.catalog.router import Router
from gqlmcp.errors import CallError, Code
from gqlmcp.upstream.request import styles
from gqlmcp.upstream.request.empty_values import is_blank

# Some servers take a backslash for a slash, and Java's drop what follows a semicolon.
has_dot_segment = re.compile(r"(?:^|[/\\])\.\.?(?:\Z|[/\\;])").search
_SLASHES = re.compile(r"//+")
_PLAIN = re.compile(r"[A-Za-z0-9_-]+").fullmatch
_LONGEST = 8192
"""Few servers take a longer path, and a document's patterns could take long to match one."""
_SET_SLASHES = " If a remote service takes {}, its operator can set --slash-parameter."


class PathTemplate:
    """Fills in an operation's path, and proves that the result reaches that operation and no other."""

    def __init__(self, operation: Operation, router: Router, is_app: bool) -> None:
        self._is_app = is_app
        self._operation = operation
        self._router = router
        self._path = bare_path(operation.path)
        declared = {item.name: item for item in operation.parameters if item.location == "path"}
        self.slots = frozenset(item.slot for item in declared.values())
        pieces = PATH_VARIABLE.split(self._path)
        literals = [quote(literal, safe="/:@!$&'()*+,;=%") for literal in pieces[::2]]
        self._start = literals[0]
        self._variables = [
            (declared[variable_name(name)], after)
            for name, after in zip(pieces[1::2], literals[1:], strict=True)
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
        if value == "" and parameter.slashes and not parameter.media_type:
            return ""
        if value == "" or is_blank(value):
            advice = _SET_SLASHES.format("a whole path there") if parameter.may_hold_slashes else ""
            raise self._refusal(parameter.name, "is empty", advice)
        try:
            if parameter.media_type:
                text = styles.escape(styles.content_text(value, parameter.media_type))
            else:
                text = styles.expand(
                    parameter.name, value, parameter.style, parameter.explode, _escape_of(parameter)
                )
        except ValueError as error:
            raise self._refusal(parameter.name, f"cannot be sent: {error}") from None
        if "%2F" in text or "%2f" in text:
            raise self._refusal(
                parameter.name,
                "holds a slash, which would lead to another route",
                _SET_SLASHES.format("slashes there"),
            )
        if not text or has_dot_segment(unquote(text)):
            raise self._refusal(parameter.name, "is empty or has a '.' or '..' segment")
        return text

    def _check_route(self, path: str, texts: dict[str, str]) -> None:
        if len(path) > _LONGEST and not self._is_app:
            raise self._refusal(", ".join(texts), f"makes a path of over {_LONGEST:,} characters")
        match = self._match(path, texts)
        if "" in texts.values() and self._operation.writes and not self._is_app:
            # Many servers ignore a final slash, and a write to the collection is another matter.
            found = self._router.resolve(self._operation.method, path.rstrip("/"))
            if found and found[0].path != self._path:
                raise self._refusal(", ".join(texts), "would lead to another route")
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
        forms = ", ".join(parameter.form for parameter, _ in self._variables if parameter.form)
        if found is None:
            problem = f"is not of the form that the route takes, {forms or 'such as a UUID'}"
            raise self._refusal(", ".join(texts), problem)
        if found[0].path != self._path:
            # The other route goes unnamed, since it may be withheld.
            advice = f" This one takes {forms}." if forms else ""
            raise self._refusal(", ".join(texts), "would lead to another route", advice)
        return found[1]

    def _refusal(self, name: str, problem: str, advice: str = "") -> CallError:
        return CallError(
            Code.INVALID_PATH_VALUE,
            f"{self._operation.label} was not called: the path value ({name}) {problem}. "
            f"Give another value.{advice}",
        )


def _escape_of(parameter: Parameter) -> styles.Escape:
    escape = styles.escape_in_path if parameter.allow_reserved else styles.escape
    return (lambda text: "/".join(map(escape, text.split("/")))) if parameter.slashes else escape
