"""Finds secrets in bytes, however they are escaped, and replaces them with a mark."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from html.entities import codepoint2name
from urllib.parse import quote

MARK = b"[redacted]"

_LONG = 16
"""From this length on, a secret is also looked for inside a longer word."""
_SHORTEST_ENCODED = 6
"""The base64 of a shorter one would be found by chance."""
_ENDS_IN_WORD = re.compile(rb"\w\Z").search
_ENDS_IN_ESCAPE = re.compile(rb"(?:%(?:25)*\w\w|\\[nrt]|\\u\w{4}|\\x\w\w)\Z").search
_SHORT_ESCAPES = {" ": r"\+|%(?:25)*2[Bb]", "'": "&apos;", "\t": r"\\\\?t"}


class _Spelling:
    """One text in all its escapes. With `after`, only where it follows that pattern, which is kept."""

    def __init__(self, text: str, in_data: bool, whole_word: bool, after: str = "") -> None:
        self.text = text
        self.in_data = in_data
        self.anchor = max(re.findall(r"[A-Za-z0-9]*", text), key=len).encode()
        """No common escape changes letters and digits, so a plain search for these rules out most bodies."""
        self._whole_word = whole_word
        self._after = after

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        end = r"(?!\w)" if self._whole_word else ""
        return re.compile(f"({self._after}){_escaped(self.text)}{end}".encode())

    def replace(self, data: bytes) -> bytes:
        return self._pattern.sub(self._mark, data)

    def _mark(self, match: re.Match[bytes]) -> bytes:
        before = match.string[max(0, match.start() - 8) : match.start()]
        in_word = self._whole_word and _ENDS_IN_WORD(before) and not _ENDS_IN_ESCAPE(before)
        return match[0] if in_word else match[1] + MARK


class Secrets:
    """*Data* is what a service answers with. Errors and logs are not, so a false hit there does no harm."""

    def __init__(self) -> None:
        self._spellings: list[_Spelling] = []

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def add(self, secret: str, in_data: bool = True, encoded: bool = True) -> None:
        """Look for it anywhere; or, for a word that data may well hold, anywhere else.

        `encoded`: as base64 and hex too, which takes seven times as long.
        """
        # A server may read the bytes of a header as Latin-1.
        for text in {secret, secret.encode().decode("latin-1")}:
            self._spellings.append(_Spelling(text, in_data, whole_word=len(text) < _LONG))
        if in_data and encoded and len(secret) >= _SHORTEST_ENCODED:
            self._spellings += (_Spelling(text, True, whole_word=False) for text in set(_encodings(secret)))
        # A secret that holds another must be replaced first.
        self._spellings.sort(key=lambda spelling: -len(spelling.text))

    def add_after(self, name: str, separators: str, secret: str) -> None:
        """Look for it where it follows its name and one of the separators, with or without quotes."""
        quoted = r"""(?:\\?["'])?"""
        between = "|".join(map(_escaped, separators))
        after = f"(?i:{_escaped(name)}){quoted}(?:{between}) ?{quoted}"
        self._spellings.append(_Spelling(secret, True, whole_word=True, after=after))

    def redact(self, data: bytes, is_data: bool) -> bytes:
        for spelling in self._spellings:
            if (spelling.in_data or not is_data) and spelling.anchor in data:
                data = spelling.replace(data)
        return data

    def redact_text(self, text: str, is_data: bool) -> str:
        return self.redact(text.encode(errors="surrogatepass"), is_data).decode(errors="surrogatepass")

    def redact_headers(self, headers: dict[str, str]) -> dict[str, str]:
        return {name: self.redact_text(value, is_data=True) for name, value in headers.items()}

    def redact_body(self, body: bytes, charset: str, is_data: bool) -> bytes:
        if charset != "utf-8":
            with suppress(LookupError, ValueError):
                text = body.decode(charset, "replace")
                if (redacted := self.redact_text(text, is_data)) != text:
                    body = redacted.encode(charset, "replace")
        return self.redact(body, is_data)


def _escaped(text: str) -> str:
    """A pattern for the text as it stands, and as a URL, JSON, HTML or Python's `repr` would write it."""
    return "".join(each if each.isascii() and each.isalnum() else _escapes_of(each) for each in text)


def _escapes_of(character: str) -> str:
    point, octets, units = ord(character), character.encode(), character.encode("utf-16-be").hex(" ", 2)
    escapes = [
        r"\\{,4}" + re.escape(character),
        "".join(f"%(?:25)*{octet:02x}" for octet in octets),
        "".join(rf"\\\\?x{octet:02x}" for octet in octets),
        "".join(rf"\\\\?u{unit}" for unit in units.split()),
        f"&#0*{point};|&#x0*{point:x};",
        f"&{codepoint2name[point]};" if point in codepoint2name else "",
        _SHORT_ESCAPES.get(character, ""),
    ]
    # The character itself comes last, since `&` and `%` also begin escapes.
    return f"(?i:{'|'.join(filter(None, reversed(escapes)))})"


def _encodings(secret: str) -> Iterator[str]:
    """Hex, and the base64 that it has at each alignment inside a longer text, such as a cursor."""
    yield secret.encode().hex()
    for raw in (secret.encode(), quote(secret, safe="").encode()):
        for shift in range(3):
            # The characters at either end also depend on what stands beside the secret.
            first, last = (0, 2, 3)[shift], (shift + len(raw)) * 8 // 6
            for encode in (base64.b64encode, base64.urlsafe_b64encode):
                yield encode(bytes(shift) + raw)[first:last].decode()
