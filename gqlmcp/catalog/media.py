"""What a media type holds."""

import re
from dataclasses import dataclass
from email.message import Message
from functools import lru_cache
from typing import Literal

MediaKind = Literal["json", "form", "multipart", "lines", "events", "text", "unknown", "binary"]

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


@lru_cache(maxsize=256)
def media_of(header: str) -> Media:
    message = Message()
    message["content-type"] = header
    return Media(header, essence(header), media_kind(header), message.get_content_charset() or "utf-8")


def concrete(media_type: str | None) -> str | None:
    """A documented media type, unless it is a range or a list and so cannot label a body."""
    return None if not media_type or "*" in media_type or "," in media_type else media_type
