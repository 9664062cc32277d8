"""JSON Lines, JSON text sequences and server-sent events, item by item. Bad input raises ValueError."""

import codecs
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.media import RECORD_SEPARATOR
from gqlmcp.catalog.model import EVENT_NAME
from gqlmcp.catalog.shapes import Anything, Shape, is_string
from gqlmcp.errors import MENDED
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
        self.warnings: dict[str, None] = {}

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
        if self._partial:
            self._end_line()

    @property
    def count(self) -> int:
        return len(self._items)

    def _end_line(self) -> None:
        line = b"".join(self._partial)
        self._partial.clear()
        if self._secrets is not None:
            line = self._secrets.redact(line, is_data=True)
        self._take(line.removeprefix(codecs.BOM_UTF8) if self._first else line)
        self._first = False

    def value(self) -> Any:
        return self._items

    def _loaded(self, data: bytes) -> Any:
        try:
            return jsonio.loads_deep(data)
        except ValueError:
            value = jsonio.loads_deep(jsonio.well_formed(data))
        self.warnings[MENDED] = None
        return value

    def _add(self, item: Any) -> None:
        if len(self._items) < self._max_items:
            self._items.append(item)
        else:
            self.overflowed = True

    def _take(self, line: bytes) -> None:
        """With its line break, unless the stream ended first."""
        raise NotImplementedError


class RawLines(Stream):
    """Any stream as the text that was sent. Each line that is not blank counts as an item."""

    def _take(self, line: bytes) -> None:
        if line.strip() or not self._items:
            self._add(bytearray(line))
        else:
            self._items[-1] += line

    def feed(self, chunk: bytes) -> None:
        if self._after_return and self._items and chunk.startswith(b"\n"):
            self._items[-1] += b"\n"
        super().feed(chunk)

    def value(self) -> str:
        return b"".join(self._items).decode(errors="replace")


class JsonLines(Stream):
    def _take(self, line: bytes) -> None:
        if line.strip():
            self._add(self._loaded(line))


class JsonSequence(Stream):
    """RFC 7464: a record that is broken is passed over, and those after it still count."""

    def __init__(self, max_items: int, secrets: Secrets | None = None) -> None:
        super().__init__(max_items, secrets)
        self._record = bytearray()
        self._separated = False

    def _take(self, line: bytes) -> None:
        rest, *later = line.split(RECORD_SEPARATOR)
        self._record += rest
        for start in later:
            self._end_record()
            self._record += start
            self._separated = True
        # A record on one line need not wait for the next. Some servers send only such lines, unseparated.
        if later or not self._separated:
            self._end_record(may_go_on=True)

    def finish(self) -> None:
        super().finish()
        self._end_record()

    def _end_record(self, may_go_on: bool = False) -> None:
        record = bytes(self._record)
        try:
            if record.strip():
                self._add(self._whole(record))
        except ValueError:
            if may_go_on and self._separated:
                return
            self.warnings["Some records of the stream are cut short or are not JSON. They are left out."] = (
                None
            )
        self._record.clear()

    def _whole(self, record: bytes) -> Any:
        if record[-1:] not in b'"]} \t\r\n':
            raise ValueError("a number or a word with no white space after it may have been cut")
        return self._loaded(record)


class Events(Stream):
    """An item is an event's data. Where no item type is declared, names and ids are kept beside it."""

    def __init__(self, max_items: int, item: Shape, secrets: Secrets | None = None) -> None:
        super().__init__(max_items, secrets)
        self._item = item
        self._data: list[str] = []
        self._name = self._last_id = ""

    def _take(self, line: bytes) -> None:
        text = line.rstrip(b"\r\n").decode(errors="replace")
        name, _, value = text.partition(":")
        value = value.removeprefix(" ")
        if name == "data":
            self._data.append(value)
        elif name == "event":
            self._name = value
        elif name == "id" and "\0" not in value:
            self._last_id = value
        elif line and not text:
            if self._data:
                labels = {
                    key: label for key, label in (("event", self._name), ("id", self._last_id)) if label
                }
                self._add({**labels, "data": self._decoded("\n".join(self._data))})
            self._data, self._name = [], ""

    def finish(self) -> None:
        super().finish()
        if self._data:
            self.warnings["The stream ended in the middle of an event, which is left out. @raw shows it."] = (
                None
            )

    def _decoded(self, text: str) -> Any:
        try:
            value = self._loaded(text.encode())
        except ValueError:
            return text
        return text if is_string(self._item) and not isinstance(value, str) else value

    def value(self) -> list[Any]:
        events = self._items
        if isinstance(self._item, Anything) and any(len(event) > 1 for event in events):
            return events
        items = [event["data"] for event in events]
        names = [event.get("event", "message") for event in events]
        if set(names) - {"message"}:
            for item, name in zip(items, names, strict=True):
                if isinstance(item, dict):
                    item.setdefault(EVENT_NAME, name)
                elif names[0] != name:
                    self.warnings["These events differ in name, which only @raw can show."] = None
        return items
