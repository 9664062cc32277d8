"""Whether an object in an answer is the one that the document describes."""

from collections.abc import Collection, Mapping
from functools import cached_property, lru_cache
from typing import Any

from gqlmcp.catalog.model import EVENT_NAME
from gqlmcp.catalog.names import pascal, snake
from gqlmcp.catalog.shapes import ABSENT, Choice, Object, Property, Scalar, allows_null

ENOUGH_KEYS = 4
"""An object with this many of its required keys is the documented one, whatever has drifted beside them.

Documents lag behind their services, while an envelope or an error seldom shares as many keys with a model.
"""

_ABOUT = frozenset(("_links", "$schema", "@context", "@odata.context", "@odata.etag"))
"""Keys that a framework adds to any object, also to an empty one. They hold none of its data."""


class DocumentedKeys:
    def __init__(self, holder: Object) -> None:
        self._holder = holder

    @cached_property
    def declared(self) -> frozenset[str]:
        return frozenset(item.key for item in self._holder.properties) - {EVENT_NAME}

    @cached_property
    def required(self) -> dict[str, Property]:
        """Without those that have a default, which a route may leave out."""
        return {item.key: item for item in self._holder.readable if item.required and item.default is ABSENT}

    @cached_property
    def firm(self) -> frozenset[str]:
        """The required keys that cannot be null. Many services leave out a key that is."""
        required = self.required.values()
        return frozenset(p.key for p in required if not allows_null(p.shape))

    def undeclared(self, row: Mapping[str, Any]) -> bool:
        return bool(row.keys() - self.declared - {EVENT_NAME})

    def is_other_shape(self, row: Mapping[str, Any]) -> bool:
        """It has undeclared keys and lacks required ones; where none is required, it lacks all."""
        if self._holder.open and row.keys() >= self.firm and not self.declared.isdisjoint(row):
            return False  # Its further keys are allowed, and it has only left out its nulls.
        if self.required:
            lacks = len(self.required.keys() & row.keys()) < min(ENOUGH_KEYS, len(self.required))
        else:
            lacks = not self._holder.open and self.declared.isdisjoint(row) and not row.keys() <= _ABOUT
        return lacks and self.undeclared(row)

    def proof(self, read: Collection[str]) -> list[str]:
        """Required keys that prove the shape, and are cheap to decode beside those that are read anyway."""
        firm = self.firm
        return sorted(self._small_first, key=lambda key: (key not in firm, key not in read))[:ENOUGH_KEYS]

    @cached_property
    def _small_first(self) -> list[str]:
        def is_small(key: str) -> bool:
            shape = self.required[key].shape
            return isinstance(shape, Choice) or (isinstance(shape, Scalar) and shape.kind != "number")

        return sorted(self.required, key=is_small, reverse=True)

    def spellings(self, key: str) -> frozenset[str]:
        """The undeclared keys that are this one in another convention, as `first_name` is `firstName`."""
        return _conventions(key) - self.declared


@lru_cache(maxsize=4096)
def _conventions(key: str) -> frozenset[str]:
    words = snake(key)
    joined = pascal(words)
    others = (words, words.replace("_", "-"), joined, joined.lower(), joined[:1].lower() + joined[1:])
    return frozenset(others if key.isascii() and key[:1].isalpha() else ())
