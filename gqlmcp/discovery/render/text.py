"""Descriptions as SDL comments, measured in bytes."""

import re
from collections.abc import Iterator

_MARKDOWN_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](?=\s|$)|[。\uff01\uff1f]|\n\s*\n")


def size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def head(text: str, limit: int) -> str:
    """The longest start that fits `limit` bytes. Half a surrogate pair becomes `?`."""
    return text[:limit].encode(errors="replace")[:limit].decode(errors="ignore")


def clip(text: str, limit: int) -> str:
    """One line of at most `limit` bytes, so that no part of it can leave a comment."""
    line = " ".join(_MARKDOWN_LINK.sub(r"\1", head(text, 8 * limit)).split())
    if size(line) <= limit:
        return line
    start = head(line, limit - size("…"))
    whole_words = start.rpartition(" ")[0]
    return f"{whole_words if len(whole_words) > len(start) // 2 else start}…"


def sentences(text: str | None, limit: int) -> Iterator[str]:
    """The first few, and at least one."""
    plain = _MARKDOWN_LINK.sub(r"\1", (text or "")[: 8 * limit]).strip()
    return (clip(sentence, limit) for sentence in _SENTENCE_END.split(plain))


def first_sentence(text: str | None, limit: int) -> str:
    return next(sentences(text, limit))


def comments(text: str | None, width: int, indent: str = "") -> Iterator[str]:
    """All of the text, as comment lines that each hold at most `width` bytes of it."""
    for line in filter(None, map(str.rstrip, (text or "").splitlines())):
        position = 0
        while position < len(line):
            piece = head(line[position : position + width], width)
            if position + len(piece) < len(line):
                piece = piece[: piece.rfind(" ") + 1] or piece
            position += len(piece)
            yield f"{indent}# {piece.rstrip()}"
