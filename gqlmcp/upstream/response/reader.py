"""A response as it arrives, within the limits."""

import asyncio
import codecs
import io
import zlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial

from gqlmcp.catalog.media import is_sequence, media_of
from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.paging.signals import paging_header
from gqlmcp.catalog.policy.cleaning import Cleaner
from gqlmcp.catalog.shapes import Anything, ListOf
from gqlmcp.errors import CallError, Code
from gqlmcp.redaction import Secrets
from gqlmcp.settings import Settings
from gqlmcp.upstream.budget import SMALL
from gqlmcp.upstream.response import hidden
from gqlmcp.upstream.response.streams import Events, JsonLines, JsonSequence, RawLines, Stream

PER_ANSWER_HEADERS = (
    *("location", "etag", "retry-after", "link", "content-range", "x-total-count", "x-total"),
    *("x-total-pages", "x-page", "x-per-page", "x-next-page", "x-prev-page", "x-next-cursor", "x-pagination"),
)
REPORTED_HEADERS = (*PER_ANSWER_HEADERS, "warning", "deprecation", "sunset")
_FOR_READING = ("content-type", "content-encoding", "content-length", "date")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
# One thread, so that large bodies queue behind each other and leave the event loop its share of the time.
_CLEANING = ThreadPoolExecutor(1, thread_name_prefix="gqlmcp-hide")


@lru_cache(maxsize=1024)
def _names_read(documented: tuple[str, ...]) -> dict[bytes, str]:
    return {name.encode(): name for name in (*REPORTED_HEADERS, *_FOR_READING, *documented)}


class ResponseReader:
    """All that a caller sees of a response passes through here, and loses secrets and hidden fields."""

    def __init__(
        self,
        operation: Operation,
        settings: Settings,
        secrets: Secrets | None,
        status: int,
        headers: Iterable[tuple[bytes, bytes]],
        redirected: bool = False,
    ) -> None:
        self.operation = operation
        self.status = status
        self.ok = 200 <= status < 300
        self._settings = settings
        self._secrets = secrets
        read: dict[str, str] = {}
        self.other_headers: list[tuple[bytes, bytes]] = []
        names, paging = _names_read(operation.result.headers), operation.paging
        for raw_name, raw_value in headers:
            if name := names.get(raw_name.lower()) or (paging and paging_header(paging, raw_name)):
                value = raw_value.decode("latin-1")
                read[name] = f"{read[name]}, {value}" if name in read else value
            elif paging:
                self.other_headers.append((raw_name, raw_value))
        self.location = read.get("location")
        """As it was sent, and so not for the caller."""
        self.date = read.pop("date", None)
        length = read.pop("content-length", None)
        self._sized = length is not None
        self.headers = read = read if secrets is None else secrets.redact_headers(read)
        self.media = media_of(read.pop("content-type", ""))
        self._encoding = read.pop("content-encoding", "")
        self.cleaner = cleaner = operation.cleaner
        if cleaner:
            self.cleaner = cleaner if self.ok and not redirected else cleaner.undescribed
            self.headers = hidden.clean_headers(self.cleaner, read)
        plain = not self._encoding or self._encoding.lower() == "identity"
        self._inflater = None if plain else zlib.decompressobj(_GZIP_OR_ZLIB)
        self.stream = self._open_stream() if self.ok and self.media.kind != "json" else None
        self.size = 0
        self.declared = int(length) if plain and length and length.isdecimal() and len(length) < 20 else 0
        """The size that the body will have, where that is known."""
        self.body = b""
        """Whole once `finish` has run, unless there is an `error`."""
        self.json: bytes | None = None
        """The body, if it is the JSON that the operation documents and so needs no closer look."""
        self.cut: str | None = None
        """The bound at which a stream was cut."""
        self.error: CallError | None = None
        """Why the body cannot be used."""
        self.cleaning: asyncio.Task[None] | None = None
        """Takes the hidden fields out of a large body. The body is empty until that is done."""
        self._whole = False
        self._buffer: io.BytesIO | None = None

    def _open_stream(self) -> Stream | None:
        result, family = self.operation.result, self.media.kind
        documented = result.kind in ("lines", "events")
        if documented and family not in ("lines", "events") and self.media.essence != "text/html":
            kind: str = result.kind
        elif result.kind == "any" or isinstance(result.shape, (ListOf, Anything)):
            kind = family
        else:
            return None
        most = self._settings.max_stream_items
        if result.raw and kind in ("lines", "events"):
            return RawLines(most, self._secrets)
        if kind == "events":
            item = result.shape.item if isinstance(result.shape, ListOf) else Anything()
            return Events(most, item, self._secrets)
        if kind != "lines":
            return None
        media_type = self.media.essence if family == "lines" else result.media_type or ""
        return (JsonSequence if is_sequence(media_type) else JsonLines)(most, self._secrets)

    @property
    def may_be_progress(self) -> bool:
        """The body may be made as the work goes on, so that its status does not vouch for the work."""
        return not self._sized or self.stream is not None or self.error is not None

    def feed(self, chunk: bytes) -> bool:
        """False once there is a `cut` or an `error`. What comes after that is dropped."""
        if self.cut or self.error:
            return False
        limit = self._settings.max_response_bytes
        if self._inflater is not None:
            chunk = self._inflate(chunk, limit - self.size + 1)
        room = limit - self.size
        self.size += len(chunk)
        if self.stream is not None:
            self._read_stream(self.stream, chunk[:room])
        elif self.size > limit:
            self.body, self._buffer, self.error = b"", None, self._too_large()
        elif not self.body:
            self.body = bytes(chunk)
        else:
            if self._buffer is None:
                self._buffer = io.BytesIO()
                self._buffer.write(self.body)
            self._buffer.write(chunk)
        return not (self.cut or self.error)

    def finish(self) -> None:
        """The body has ended by itself."""
        if self._whole or self.cut or self.error:
            return
        self._whole = True
        if self._inflater is not None and self.size and not self._inflater.eof:
            self.error = self.unreadable("its compressed body breaks off")
        elif self.stream is not None:
            self._read_stream(self.stream, None)
        else:
            if self._buffer is not None:
                self.body, self._buffer = self._buffer.getvalue(), None
            if self._secrets is not None:
                self.body = self._secrets.redact_body(self.body, self.media.charset, is_data=self.ok)
            if self.cleaner and self.body:
                self._hide(self.cleaner)
            else:
                self._find_json()

    def _find_json(self) -> None:
        result, media = self.operation.result, self.media
        documented = result.kind == "json" and self.status in (result.statuses or (200,))
        as_it_stands = media.kind == "json" and media.charset == "utf-8" and self.status not in (204, 205)
        if as_it_stands and (documented or (self.ok and result.kind == "any" and not result.raw)):
            self.json = self.body.removeprefix(codecs.BOM_UTF8)

    def _hide(self, cleaner: Cleaner) -> None:
        sent, body, self.body = self.body, self.as_utf8(), b""
        if not self.ok:
            self.body, self.media = hidden.clean_error(cleaner, body), media_of("application/json")
            self.size = len(self.body)
        elif len(body) > SMALL:
            self.cleaning = asyncio.create_task(self._hide_off_loop(cleaner, sent, body))
        else:
            self._keep(sent, body, hidden.clean_answer(cleaner, body, self.media))

    async def _hide_off_loop(self, cleaner: Cleaner, sent: bytes, body: bytes) -> None:
        job = partial(hidden.clean_answer, cleaner, body, self.media)
        self._keep(sent, body, await asyncio.get_running_loop().run_in_executor(_CLEANING, job))
        self.cleaning = None

    def _keep(self, sent: bytes, as_utf8: bytes, cleaned: bytes | None) -> None:
        if cleaned is None:
            self.error = None if self.operation.result.kind == "none" else hidden.withheld(self.operation)
        elif cleaned is as_utf8:
            self.body = sent
        else:
            self.body, self.media = cleaned, media_of(self.media.essence)
            self.headers.pop("etag", None)
        self.size = len(self.body)
        self._find_json()

    def as_utf8(self) -> bytes:
        """The body without its charset or its byte order mark. Where the label is unknown, as it came."""
        body = self.body
        if self.media.charset != "utf-8":
            with suppress(LookupError, ValueError):
                body = body.decode(self.media.charset, "replace").encode()
        return body.removeprefix(codecs.BOM_UTF8)

    def stop(self, limit: str) -> None:
        """Time is up. A stream keeps the items that it has, and a part of any other body is of no use."""
        if (self._whole and not self.cleaning) or self.cut or self.error:
            return
        if self.stream is not None:
            self.cut = limit
        else:
            self.error = too_slow(self.operation, limit)

    def _read_stream(self, stream: Stream, chunk: bytes | None) -> None:
        try:
            if chunk is None:
                stream.finish()
            else:
                stream.feed(bytes(chunk))
        except ValueError:
            self.error = self.unreadable(f"line {stream.count + 1} of its stream is not JSON")
        if stream.overflowed:
            self.cut = f"{self._settings.max_stream_items:,} items (--max-stream-items)"
        elif self.size > self._settings.max_response_bytes:
            self.cut = f"{self._settings.max_response_bytes:,} bytes (--max-response-bytes)"

    def _too_large(self) -> CallError:
        return CallError(
            Code.LIMIT_EXCEEDED,
            f"{self.operation.label} answered with more than {self._settings.max_response_bytes:,} bytes "
            "(--max-response-bytes). Ask the route for less, with its paging or filter arguments.",
        )

    def _inflate(self, chunk: bytes, most: int) -> bytes:
        """At most `most` bytes, however much the chunk holds."""
        assert self._inflater is not None
        pieces = []
        while chunk and most > 0:
            if self._inflater.eof:
                # A gzip body may be several members, end to end.
                self._inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
            try:
                pieces.append(self._inflater.decompress(chunk, most))
            except zlib.error:
                self.error = self.unreadable(f"its content encoding, {self._encoding!r}, cannot be decoded")
                break
            most -= len(pieces[-1])
            chunk = self._inflater.unused_data
        return b"".join(pieces)

    def unfinished(self) -> CallError:
        return self.unreadable("its body broke off before the end")

    def unreadable(self, problem: str, **details: object) -> CallError:
        return CallError(
            Code.BAD_RESPONSE,
            f"{self.operation.label} answered {self.status}, but {problem}. "
            "The fault is the route's: tell its owner if it happens again.",
            http_status=self.status,
            **details,
        )


def too_slow(operation: Operation, limit: str) -> CallError:
    return CallError(
        Code.TIMEOUT, f"{operation.label} did not finish its answer within {limit}. Ask the route for less."
    )
