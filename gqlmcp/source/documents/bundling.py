"""Folding the files that a document refers to into the document."""

import logging
import re
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from itertools import chain, repeat
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from gqlmcp import jsonio
from gqlmcp.catalog.openapi.document import Node, as_dict, pointed_at, pointer_to
from gqlmcp.errors import TargetError
from gqlmcp.source.documents.anchors import Location, mapping_keys, objects_in, resolve_names
from gqlmcp.source.documents.parsing import parse
from gqlmcp.source.documents.reading import Reader, TooLarge

logger = logging.getLogger("gqlmcp")
MAX_FILES = 10_000


def bundle(document: Node, reader: Reader, redact: Callable[[str], str]) -> None:
    """Make every reference that can be followed a local one. The others stay, and spoil only their users."""
    if re.search(rb'"\$(?:ref":"(?:[^#]|#[^/"])|id":"|dynamicRef":")', jsonio.dumps(document)):
        _Bundler(document, reader, redact).run()


class _Bundler:
    """A schema moves to the named ones, under its own name. Anything else replaces its first reference."""

    def __init__(self, document: Node, reader: Reader, redact: Callable[[str], str]) -> None:
        self._document = document
        self._home: Location = ("components", "schemas") if "openapi" in document else ("definitions",)
        self._defined = set(() if "openapi" in document else as_dict(document.get("definitions")))
        """Swagger's older generators refer to a definition by its name alone."""
        self._redact = redact
        self._reader = reader
        self._files: dict[str, Any] = {}
        """What each file holds, or why it cannot be read."""
        self._logged: set[str] = set()
        self._names: dict[str, str] = {}
        self._placed: dict[str, str] = {}
        self._done: dict[int, Node] = {}
        self._pending: deque[tuple[Node, str, str, Location]] = deque()
        self._schemas: deque[tuple[Node, str, str, Location]] = deque()

    def run(self) -> None:
        self._names = resolve_names(self._document, self._reader.url)
        self._collect(self._document, self._reader.url, ())
        # Schemas wait, since `components` may yet give their files a name.
        while queue := self._pending or self._schemas:
            holder, key, base, location = queue.popleft()
            written = holder[key]
            if written in self._defined:
                continue
            try:
                self._follow(holder, key, urljoin(base, written), location)
            except TooLarge:
                raise
            except (TargetError, ValueError, RecursionError) as error:
                message = f"{self._reader.label}: cannot follow $ref {written!r}: {str(error).rstrip('.')}."
                if location == ("paths",):
                    raise TargetError(message) from None
                if message not in self._logged:
                    self._logged.add(message)
                    logger.warning("%s", self._redact(message))
                if written.startswith("#"):
                    holder[key] = PurePosixPath(urlsplit(base).path).name + written

    def _is_inner_schema(self, location: Location) -> bool:
        if location[: len(self._home)] == self._home:
            return len(location) > len(self._home) + 1
        return "schema" in location or "itemSchema" in location

    def _collect(self, value: Any, base: str, location: Location) -> None:
        for node, where in objects_in(value, location):
            if id(node) in self._done:
                continue
            self._done[id(node)] = node
            if isinstance(node.get("$ref"), str):
                (self._schemas if self._is_inner_schema(where) else self._pending).append(
                    (node, "$ref", base, where)
                )
            self._schemas.extend((node, key, base, (*where, "schema")) for key in mapping_keys(node, where))

    def _follow(self, holder: Node, key: str, url: str, location: Location) -> None:
        file, fragment = urldefrag(url)
        if file.partition("?")[0] == self._reader.url.partition("?")[0]:
            holder[key] = (
                self._names.get(f"{self._reader.url}#{fragment}", f"#{fragment}") if fragment else "#"
            )
        elif (url := self._as_pointer(url)) in self._placed:
            holder[key] = self._placed[url]
        elif self._is_inner_schema(location):
            holder[key] = self._move_schema(url)
        else:
            self._replace(holder, url, location)

    def _move_schema(self, url: str) -> str:
        target = self._resolve(url)
        file, fragment = urldefrag(url)
        path = PurePosixPath(unquote(urlsplit(file).path))
        schemas = self._document
        for step in self._home:
            schemas[step] = as_dict(schemas.get(step))
            schemas = schemas[step]
        name = unquote(fragment).rpartition("/")[2] or path.stem
        qualifiers = chain((path.stem,) if fragment else (), reversed(path.parent.parts[1:]), repeat("other"))
        while name in schemas:
            name = f"{next(qualifiers)}_{name}"
        schemas[name] = target
        self._placed[url] = pointer_to((*self._home, name))
        self._collect(target, file, (*self._home, name))
        return self._placed[url]

    def _replace(self, holder: Node, url: str, location: Location) -> None:
        target = self._resolve(url)
        if not isinstance(target, dict):
            raise TargetError("it is not an object")
        self._placed[url] = pointer_to(location)
        del holder["$ref"]
        holder.update(target | holder)
        del self._done[id(holder)]
        self._collect(holder, urldefrag(url).url, location)

    def _as_pointer(self, url: str) -> str:
        """The URL with a pointer in place of an anchor."""
        file = urldefrag(url).url
        if file not in self._files:
            if len(self._files) >= MAX_FILES:
                raise TooLarge(f"{self._reader.label} refers to more than {MAX_FILES:,} files.")
            try:
                self._files[file] = parse(self._reader.read(file), PurePosixPath(urlsplit(file).path).name)
            except (TargetError, ValueError) as error:
                self._files[file] = error
            self._names |= resolve_names(self._files[file], file)
        if isinstance(self._files[file], Exception):
            raise self._files[file].with_traceback(None)
        return file + self._names[url] if url in self._names and url != file else url

    def _resolve(self, url: str) -> Any:
        file, fragment = urldefrag(url)
        value = None
        with suppress(LookupError, ValueError):
            value = pointed_at(self._files[file], fragment)
        if value is None or fragment[:1] not in ("", "/"):
            raise TargetError("nothing is there")
        # A copy, since another reference may lead to a part of it after its own were rewritten.
        return deepcopy(value)
