"""Styled lines for people. Text goes in as text, never as markup."""

from collections.abc import Iterable, Sequence
from typing import IO

from rich.console import Console
from rich.text import Text

from gqlmcp.cli.output import one_line

Part = str | tuple[str, str]
"""Text, or text and its style."""

STYLES = {"typed": "green", "json": "cyan", "degraded": "yellow", "skipped": "red", "withheld": "dim"}


class Printout:
    """Wraps only on a terminal, so that in a log or a pipe each fact stays on one line."""

    def __init__(self, destination: IO[str]) -> None:
        self._console = Console(file=destination, highlight=False)
        self._width = self._console.width if destination.isatty() else None
        self._lines: list[Text] = []

    def line(self, *parts: Part) -> None:
        """A line that is never broken, so that it can be pasted."""
        self._lines.append(_text(parts))

    def heading(self, *parts: str) -> None:
        self.line()
        self.prose((" ".join(parts), "bold"))

    def prose(self, *parts: Part, indent: int = 0) -> None:
        text = _text(parts)
        for line in text.wrap(self._console, max(self._width - indent, 20)) if self._width else [text]:
            line.rstrip()
            self._lines.append(Text(" " * indent) + line)

    def rows(self, rows: Sequence[tuple[Part, str, str]]) -> None:
        """A short label and two columns. A last column that does not fit goes beneath the first."""
        labels = max((_text([label]).cell_len for label, _, _ in rows), default=0)
        room = min(max((len(first) for _, first, _ in rows), default=0), (self._width or 140) * 2 // 5)
        for label, first, last in rows:
            line = _text(["  ", label])
            line.pad_right(labels + 4 - line.cell_len)
            line += _text([first.ljust(room) if last else first])
            if self._width and last and line.cell_len + 2 + len(last) > self._width:
                line.rstrip()
                self._lines.append(line)
                line = Text(" " * max(min(labels + 4 + room, self._width - len(last) - 2), 0))
            self._lines.append(line + _text(["  ", (last, "dim")]) if last else line)

    def render(self) -> str:
        if not self._console.is_terminal:
            return "\n".join(line.plain for line in self._lines) + "\n"
        with self._console.capture() as capture:
            for line in self._lines:
                self._console.print(line, soft_wrap=True)
        return capture.get()


def _text(parts: Iterable[Part]) -> Text:
    return Text.assemble(
        *((one_line(part), "") if isinstance(part, str) else (one_line(part[0]), part[1]) for part in parts)
    )
