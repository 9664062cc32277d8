"""YAML 1.2 as JSON values.

PyYAML's own loader follows YAML 1.1, where `NO` is false and a date is no string, and it bounds neither
nesting nor aliases. So libyaml only parses here, and its events are given their 1.2 meaning.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml

from gqlmcp import jsonio
from gqlmcp.errors import TargetError
from gqlmcp.source.documents.mistakes import IN_YAML, likely_fix

MAX_DEPTH = 200
MAX_GROWTH = 20
"""How many times its own size a file may grow to once its aliases are written out."""
_MIN_ALLOWANCE = 4_000_000
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]{1,4000})|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<real>[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]{1,9})?)"
    r"|(?P<special>[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))"
)
_TYPED_TAGS = tuple(f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float"))
# Text in 1.2, but line breaks or errors to libyaml. They pass through it as private-use characters.
_HIDE = {code: 0x100000 + code for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}
_SHOW = {hidden: code for code, hidden in _HIDE.items()}
_MERGE = object()


def load_yaml(text: str, name: str) -> Any:
    try:
        try:
            return _build(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        except yaml.scanner.ScannerError as error:
            # libyaml refuses a block of text that starts with a tab, which is legal and in real use.
            if "where an indentation space is expected" not in str(error.problem):
                raise
            return _build(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        hint = likely_fix(text, mark.line + 1, IN_YAML) if mark else ""
        raise TargetError(f"{name} cannot be read as YAML{place}: {error.problem}.{hint}") from None
    except yaml.YAMLError as error:
        raise TargetError(f"{name} cannot be read as YAML: {str(error).splitlines()[0]}.") from None


def _build(text: str, parser: Any) -> Any:
    disguised = re.search("[\x7f-\x9f\u2028\u2029]", text) is not None
    builder = _ValueBuilder(max(_MIN_ALLOWANCE, MAX_GROWTH * len(text)), disguised)
    return builder.build(yaml.parse(text.translate(_HIDE) if disguised else text, parser))


def _error(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number is None:
        return text
    if number["whole"] or number["based"]:
        return int(text, 10 if number["whole"] else 0)
    return jsonio.number(text) if number["real"] else float(text.replace(".", ""))


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end is still to come."""

    value: Any
    anchor: str | None
    size_before: int
    key: Any = None
    merged: tuple[Any, ...] = ()


class _ValueBuilder:
    def __init__(self, allowance: int, disguised: bool) -> None:
        self._allowance = allowance
        self._disguised = disguised
        self._size = 0
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._stack = [_Open([], None, 0)]

    def build(self, events: Iterable[Any]) -> Any:
        documents = self._stack[0].value
        for event in events:
            if isinstance(event, yaml.ScalarEvent):
                self._scalar(event)
            elif isinstance(event, yaml.CollectionStartEvent):
                self._open(event)
            elif isinstance(event, yaml.CollectionEndEvent):
                self._close(event)
            elif isinstance(event, yaml.AliasEvent):
                self._alias(event)
        return documents[0] if documents else None

    def _scalar(self, event: Any) -> None:
        text = value = event.value.translate(_SHOW) if self._disguised else event.value
        top = self._stack[-1]
        plain = event.tag is None and not event.style
        if top.key is None and type(top.value) is dict:
            # A key is the text as written: `200:` is "200".
            value = _MERGE if plain and text == "<<" else text
        elif plain or event.tag in _TYPED_TAGS:
            value = _plain(text)
        self._size += len(text) + 1
        if event.anchor:
            self._anchors[event.anchor] = (value, len(text) + 1)
        self._put(value, event)

    def _open(self, event: Any) -> None:
        if len(self._stack) > MAX_DEPTH:
            raise _error(f"it nests deeper than {MAX_DEPTH} levels", event)
        self._stack.append(
            _Open({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor, self._size)
        )
        self._size += 1

    def _close(self, event: Any) -> None:
        closed = self._stack.pop()
        for source in closed.merged:
            if not isinstance(source, dict):
                raise _error("`<<` can merge only mappings", event)
            closed.value = source | closed.value
        if closed.anchor:
            self._anchors[closed.anchor] = (closed.value, self._size - closed.size_before)
        self._put(closed.value, event)

    def _alias(self, event: Any) -> None:
        if event.anchor not in self._anchors:
            raise _error(f"the alias *{event.anchor} has no finished anchor before it; use $ref", event)
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > self._allowance:
            raise _error(f"its aliases make it over {MAX_GROWTH} times as large; use $ref", event)
        self._put(value, event)

    def _put(self, value: Any, event: Any) -> None:
        top = self._stack[-1]
        if len(self._stack) == 1:
            if value is not None and top.value:
                raise _error("the file holds more than one document; keep one", event)
            top.value += [] if value is None else [value]
        elif type(top.value) is list:
            top.value.append(value)
        elif top.key is None:
            top.key = self._key(value, top.value, event)
        elif top.key is _MERGE:
            top.merged, top.key = (*top.merged, *(value if isinstance(value, list) else [value])), None
        else:
            top.value[top.key], top.key = value, None

    @staticmethod
    def _key(value: Any, mapping: dict[str, Any], event: Any) -> Any:
        if isinstance(value, dict | list):
            raise _error("a key must be text; put quotes around one that starts with { or [", event)
        if value is not _MERGE and (value := str(value)) in mapping:
            raise _error(f"the key {value!r} appears twice; remove one", event)
        return value
