"""What a variable of a document's path may hold, as far as that decides which route a request reaches."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from functools import lru_cache

ONE_SEGMENT, ANY_SEGMENTS = "\0", "\1"
"""Marks in an outline."""

_TOKEN = re.compile(
    r"(?P<atom>\\[dwsDWS\W]|\[\^?(?:\\.|[^]\\[])+\]|[^][\\(){}*+?|^$])(?P<times>[*+?]|\{\d+(?:,\d*)?\})?"
    r"|\((?:\?:)?|\)\??|\|"
)
_GLOBS = {"*": ("[^/]+", ONE_SEGMENT), "**": (".*", ANY_SEGMENTS)}
_MOST_REPEATS = 2
"""Of those that compete for the same characters. Each further one multiplies the time that a match takes."""


@dataclass(frozen=True)
class PathValue:
    regex: str
    """With no group that captures."""
    outline: str
    """Its fixed text, with a mark for each part that varies."""
    slashes: bool = False
    form: str | None = None
    """As the document writes it."""


PLAIN = PathValue("[^/]+", ONE_SEGMENT)
ANY_PATH = PathValue(".*", ANY_SEGMENTS, slashes=True)


def variable_name(written: str) -> str:
    """`name` for Google's `name=projects/*` and `+name`, and for Amazon's `name+`."""
    return written.partition("=")[0].strip("+") or written


def written_value(written: str) -> PathValue | None:
    """What the variable says of itself."""
    form = written.partition("=")[2]
    if form in ("", "*"):
        return ANY_PATH if written.strip("+") not in (written, "") else None
    regexes, marks = zip(
        *(_GLOBS.get(part, (re.escape(part), part)) for part in form.split("/")), strict=True
    )
    return PathValue("/".join(regexes), "/".join(marks), "/" in form or form == "**", form)


@lru_cache(maxsize=1024)
def patterned_value(pattern: str) -> PathValue | None:
    """For a schema's `pattern`, taken as the whole value. None unless it is simple, and so quick to match."""
    text = pattern.removeprefix("^").removesuffix("$")
    tokens = list(_TOKEN.finditer(text))
    if not text or "".join(token[0] for token in tokens) != text:
        return None
    regex = "(?:" + "".join("(?:" if token[0] == "(" else token[0] for token in tokens) + ")"
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(regex)
    except (re.error, Warning, OverflowError):
        return None
    segments: list[list[re.Match[str]]] = [[]]
    for token in tokens:
        if token[0] in ("/", r"\/"):
            segments.append([])
        else:
            segments[-1].append(token)
    spanning = sum(map(_spans, tokens))
    if any(
        spanning + sum(_repeats(one) and not _spans(one) for one in part) > _MOST_REPEATS for part in segments
    ):
        return None
    slashes = any("/" in (atom := token["atom"] or "") and not atom.startswith("[^") for token in tokens)
    return PathValue(regex, "/".join(map(_outline, segments)), slashes, pattern)


def _repeats(token: re.Match[str]) -> bool:
    times = token["times"] or ""
    return times in ("*", "+") or "," in times


def _spans(token: re.Match[str]) -> bool:
    return _repeats(token) and re.fullmatch(token["atom"], "/") is not None


def _outline(segment: list[re.Match[str]]) -> str:
    if any(map(_spans, segment)):
        return ANY_SEGMENTS
    text = "".join(token[0] for token in segment)
    if text in ("[^/]+", "[^/]*"):
        return ONE_SEGMENT
    return text if re.fullmatch(r"[\w:-]*", text) else f"narrower {ONE_SEGMENT}"
