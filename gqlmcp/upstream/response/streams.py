"""JSON Lines and server-sent events, read item by item. Malformed input raises ValueError."""

import codecs
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.shapes import Anything, Scalar, Shape
from gqlmcp.redaction import Secrets


class Stream:
    """Splits chunks into lines, wherever the chunks happen to end."""

    def __init__(self, max_items: int, secrets: Secrets | None = None) -> None:
        self._secrets = secrets
        self._max_items = max_items
        self._items: list[Any] = []
        self._partial: list[bytes] = []
        self._after_return = False
        self._first = True
        self.overflowed = False

    def feed(self, chunk: bytes) -> None:
        if self._after_return:
            chunk = chunk.removeprefix(b"\n")
        self._after_return = chunk.endswith(b"\r")
        for piece in chunk.splitlines(keepends=True):
            self._partial.append(piece)
            if piece.endswith((b"\n", b"\r")):
                self._end_line()
                if self.overflowed:
                    return

    def finish(self) -> None:
        """The stream ended by itself, so what is left is its last line."""
        self._end_line()
        self._take(b"")

    def items(self) -> list[Any]:
        return self._items

    def _end_line(self) -> None:
        line = b"".join(self._partial).rstrip(b"\r\n")
        self._partial.clear()
        if self._secrets is not None:
            line = self._secrets.redact(line, is_data=True)
        self._take(line.removeprefix(codecs.BOM_UTF8) if self._first else line)
        self._first = False

    def _add(self, item: Any) -> None:
        if len(self._items) < self._max_items:
            self._items.append(item)
        else:
            self.overflowed = True

    def _take(self, line: bytes) -> None:
        raise NotImplementedError


class JsonLines(Stream):
    def _take(self, line: bytes) -> None:
        if line.strip():
            self._add(jsonio.loads_deep(line))


class Events(Stream):
    """An item is an event's data. Where no item type is declared, names and ids are kept beside it."""

    def __init__(self, max_items: int, item: Shape, secrets: Secrets | None = None) -> None:
        super().__init__(max_items, secrets)
        self._item = item
        self._data: list[str] = []
        self._labels: dict[str, str] = {}

    def _take(self, line: bytes) -> None:
        name, _, value = line.decode(errors="replace").partition(":")
        if name == "data":
            self._data.append(value.removeprefix(" "))
        elif name in ("event", "id"):
            self._labels[name] = value.removeprefix(" ")
        elif not line:
            if self._data:
                self._add({**self._labels, "data": self._decoded("\n".join(self._data))})
            self._data, self._labels = [], {}

    def _decoded(self, text: str) -> Any:
        try:
            value = jsonio.loads_deep(text.encode())
        except ValueError:
            return text
        wants_text = isinstance(self._item, Scalar) and self._item.kind == "string"
        return text if wants_text and not isinstance(value, str) else value

    def items(self) -> list[Any]:
        if isinstance(self._item, Anything) and any(len(event) > 1 for event in self._items):
            return self._items
        return [event["data"] for event in self._items]
