"""What a media type holds."""

import re
from dataclasses import dataclass
from email.message import Message
from functools import lru_cache
from typing import Literal

MediaKind = Literal["json", "form", "multipart", "lines", "events", "text", "unknown", "binary"]

OCTETS = "application/octet-stream"
RECORD_SEPARATOR = b"\x1e"

_KINDS: tuple[tuple[MediaKind, str], ...] = (
    ("events", r"text/event-stream"),
    ("lines", r".*[/+](x-)?(jsonl|ndjson|jsonlines|json-seq)|application/stream\+json"),
    ("json", r"(.*[/+])?(x-)?json|application/x-amz-json-.*"),
    ("form", r"application/x-www-form-urlencoded"),
    ("multipart", r"multipart/form-data"),
    ("unknown", r"(\*|application)/\*|"),
    ("binary", r"image/.*"),
    ("text", r"text/.*|.*[/+](x-)?(xml|yaml|toml|javascript|graphql|sql|csv|jwt)"),
)


def essence(media_type: str) -> str:
    """The lower-case type without its parameters."""
    return media_type.partition(";")[0].strip().lower()


@lru_cache(maxsize=256)
def media_kind(media_type: str) -> MediaKind:
    return next((kind for kind, pattern in _KINDS if re.fullmatch(pattern, essence(media_type))), "binary")


@dataclass(frozen=True, slots=True)
class Media:
    header: str
    essence: str
    kind: MediaKind
    charset: str
    """The name of a Python codec, unless the label is unknown."""


@lru_cache(maxsize=256)
def media_of(header: str) -> Media:
    message = Message()
    message["content-type"] = header
    return Media(header, essence(header), media_kind(header), _codec(message.get_content_charset()))


def _codec(label: str | None) -> str:
    """Labels mean what they do in a browser, where `shift_jis` and `gb2312` name their wider successors."""
    # Python's own `utf-16` reads the byte order mark.
    if label in (None, "utf-8", "utf-16"):
        return label or "utf-8"
    import webencodings

    known = webencodings.lookup(label)
    return str(known.codec_info.name if known else label)


def concrete(media_type: str | None) -> str | None:
    """A documented media type, unless it is a range or a list and so cannot label a body."""
    return None if not media_type or "*" in media_type or "," in media_type else media_type


def is_sequence(media_type: str) -> bool:
    """Its JSON texts each follow a record separator, as RFC 7464 says, and may span lines."""
    return essence(media_type).endswith("json-seq")
