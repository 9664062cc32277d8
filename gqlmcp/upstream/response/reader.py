"""A response as it arrives, within the limits."""

import io
import zlib
from collections.abc import Iterable

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.shapes import Anything, ListOf
from gqlmcp.errors import CallError, Code
from gqlmcp.settings import Settings
from gqlmcp.upstream.media import media_of
from gqlmcp.upstream.response.streams import Events, JsonLines, Stream

REPORTED_HEADERS = (
    *("location", "etag", "retry-after", "link", "content-range", "x-total-count", "x-total"),
    *("x-total-pages", "x-page", "x-per-page", "x-next-page", "x-prev-page", "x-next-cursor", "x-pagination"),
)
_READ = {name.encode(): name for name in (*REPORTED_HEADERS, "content-type", "content-encoding")}
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class ResponseReader:
    """`feed` and `finish` raise CallError when the body is too big or cannot be read."""

    def __init__(
        self, operation: Operation, settings: Settings, status: int, headers: Iterable[tuple[bytes, bytes]]
    ) -> None:
        self.operation = operation
        self.status = status
        self._settings = settings
        read: dict[str, str] = {}
        for raw_name, raw_value in headers:
            if name := _READ.get(raw_name.lower()):
                value = raw_value.decode("latin-1")
                read[name] = f"{read[name]}, {value}" if name in read else value
        self.headers = read
        self.media = media_of(read.pop("content-type", ""))
        self._encoding = read.pop("content-encoding", "")
        plain = not self._encoding or self._encoding.lower() == "identity"
        self._inflater = None if plain else zlib.decompressobj(_GZIP_OR_ZLIB)
        self.ok = 200 <= status < 300
        self.stream = self._open_stream() if self.ok and self.media.kind != "json" else None
        self.cut: str | None = None
        """The bound at which a stream was cut."""
        self.size = 0
        self._first = b""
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
        if kind == "events":
            item = result.shape.item if isinstance(result.shape, ListOf) else Anything()
            return Events(self._settings.max_stream_items, item)
        return JsonLines(self._settings.max_stream_items) if kind == "lines" else None

    @property
    def body(self) -> bytes:
        return self._first if self._buffer is None else self._buffer.getvalue()

    def feed(self, chunk: bytes) -> None:
        limit = self._settings.max_response_bytes
        if self._inflater is not None:
            chunk = self._inflate(chunk, limit - self.size + 1)
        room = limit - self.size
        self.size += len(chunk)
        if self.stream is not None:
            self._read_stream(self.stream, chunk[:room])
        elif self.size > limit:
            raise CallError(
                Code.LIMIT_EXCEEDED,
                f"{self.operation.label} answered with more than {limit:,} bytes (--max-response-bytes). "
                "Ask the route for less, with its paging or filter arguments.",
            )
        elif not self._first:
            self._first = bytes(chunk)
        else:
            if self._buffer is None:
                self._buffer = io.BytesIO()
                self._buffer.write(self._first)
            self._buffer.write(chunk)

    def finish(self) -> None:
        if self._inflater is not None and self.size and not self._inflater.eof:
            raise self.unreadable("its compressed body breaks off")
        if self.stream is not None:
            self._read_stream(self.stream, None)

    def _read_stream(self, stream: Stream, chunk: bytes | None) -> None:
        try:
            if chunk is None:
                stream.finish()
            else:
                stream.feed(bytes(chunk))
        except ValueError:
            raise self.unreadable(f"line {len(stream.items()) + 1} of its stream is not JSON") from None
        if stream.overflowed:
            self.cut = f"{self._settings.max_stream_items:,} items (--max-stream-items)"
        elif self.size > self._settings.max_response_bytes:
            self.cut = f"{self._settings.max_response_bytes:,} bytes (--max-response-bytes)"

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
                raise self.unreadable(
                    f"its content encoding, {self._encoding!r}, cannot be decoded"
                ) from None
            most -= len(pieces[-1])
            chunk = self._inflater.unused_data
        return b"".join(pieces)

    def unreadable(self, problem: str, **details: object) -> CallError:
        return CallError(
            Code.BAD_RESPONSE,
            f"{self.operation.label} answered {self.status}, but {problem}. "
            "The fault is the route's: tell its owner if it happens again.",
            http_status=self.status,
            **details,
        )
