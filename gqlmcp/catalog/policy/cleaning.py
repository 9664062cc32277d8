"""Takes hidden fields out of an answer, before anything else reads it.

Where the document describes a value, its type says which keys go. Where the answer departs from the
document, every key goes that is hidden in any type.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.catalog.shapes import Anything, ListOf, MapOf, Object, OneOf, Ref, Shape, reachable

WITHHELD = "[hidden]"

_WORDS = (re.compile(r"\w+"), re.compile(r"\w+(?:-\w+)+"), re.compile(r"[\w-]+(?:\.[\w-]+)+"))
_LOOKS_LIKE_JSON = re.compile(r"\s*[\[{]").match
_NAMES_FIELDS = re.compile("sort|order|filter|where|select|group|field", re.IGNORECASE).search
_MOST_NESTED_TEXTS = 8
_NOT_LETTERS = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())


class HiddenKeys:
    """`by_object` has the hidden wire keys of each object. `anywhere` has the globs of `*.key` patterns."""

    def __init__(
        self,
        objects: Mapping[str, Object],
        by_object: Mapping[str, frozenset[str]],
        anywhere: Sequence[str],
        names_key: Callable[[str, str], bool],
    ) -> None:
        self.objects = objects
        self.by_object = by_object
        self.anywhere = anywhere
        self.in_any_type = frozenset(plain(key) for keys in by_object.values() for key in keys)
        self.in_json = _Place(self, [Anything()])
        self.undescribed = _Place(self, [])
        self._names_key = names_key
        self._places: dict[tuple[int, ...], _Place] = {}
        self._anchors = {
            _anchor(text) for text in (*anywhere, *(k for keys in by_object.values() for k in keys))
        }

    def goes(self, key: str, keys: frozenset[str]) -> bool:
        return plain(key) in keys or any(self._names_key(glob, key) for glob in self.anywhere)

    def are_named_in(self, text: str, keys: frozenset[str]) -> bool:
        return any(self.goes(word, keys) for pattern in _WORDS for word in set(pattern.findall(text)))

    def may_be_in(self, json: bytes) -> bool:
        """A quick look. An escape could spell any key."""
        letters = json.lower().translate(None, _NOT_LETTERS)
        return rb"\u00" in json or any(anchor in letters for anchor in self._anchors)

    def place(self, shapes: list[Shape]) -> "_Place":
        identity = tuple(map(id, shapes))
        return self._places.get(identity) or self._places.setdefault(identity, _Place(self, shapes))


class _Place:
    """What the document says of one place in an answer: any of these shapes, or with none, nothing."""

    def __init__(self, hidden: HiddenKeys, shapes: Iterable[Shape]) -> None:
        self._hidden = hidden
        self._shapes = list(shapes)
        for shape in self._shapes:
            self._shapes += shape.members if isinstance(shape, OneOf) else ()
        self._holders = [hidden.objects[one.key] for one in self._shapes if isinstance(one, Ref)]
        self._is_json = any(isinstance(one, Anything) for one in self._shapes)

    @cached_property
    def declared(self) -> "dict[str, _Place | None]":
        """None for a hidden key. In a union, what one member hides goes from all."""
        shapes: dict[str, list[Shape]] = {}
        for item in (item for holder in self._holders for item in holder.properties):
            shapes.setdefault(item.key, []).append(item.shape)
        gone = {key for holder in self._holders for key in self._hidden.by_object.get(holder.key, ())}
        return {key: None if key in gone else self._hidden.place(own) for key, own in shapes.items()}

    @cached_property
    def items(self) -> "_Place":
        return self._inside([one.item for one in self._shapes if isinstance(one, ListOf)])

    @cached_property
    def others(self) -> "_Place":
        """For a key that is not declared."""
        values = [one.value for one in self._shapes if isinstance(one, MapOf)]
        return self._hidden.undescribed if self._holders else self._inside(values)

    def _inside(self, shapes: list[Shape]) -> "_Place":
        if shapes:
            return self._hidden.place(shapes)
        return self._hidden.in_json if self._is_json and not self._holders else self._hidden.undescribed


class Cleaner:
    """For the answers of one operation. With no shape, they may hold any type."""

    def __init__(self, hidden: HiddenKeys, shape: Shape | None) -> None:
        self.hidden = hidden
        self._shape = shape

    @cached_property
    def undescribed(self) -> "Cleaner":
        """For an error, an undocumented body, or the answer of another route."""
        return Cleaner(self.hidden, None)

    @cached_property
    def keys(self) -> frozenset[str]:
        """Those that are hidden in the types of its answer, as `plain` spells them."""
        if self._shape is None:
            return self.hidden.in_any_type
        types = reachable([self._shape], self.hidden.objects)
        return frozenset(plain(key) for one in types for key in self.hidden.by_object.get(one, ()))

    def clean(self, value: Any) -> Any:
        """Changes the value in place, and gives it."""
        hidden, holder = self.hidden, [value]
        place = hidden.place([self._shape]) if self._shape else hidden.undescribed
        self._walk(holder, place, hidden.in_any_type, 0)
        return holder[0]

    def lets_pass(self, text: str | None) -> bool:
        """For a body that is not JSON, and so cannot be cleaned. None if it is not text either."""
        if self.keys or not self.hidden.anywhere:
            return not self.keys
        return text is not None and not self.hidden.are_named_in(text, self.keys)

    def is_about(self, name: str) -> bool:
        """Whether an argument's name is a hidden field's, as in `secret__gt` and `filter[secret]`."""
        return any(
            self.hidden.goes(part, self.keys) for part in {name, *re.split(r"__|[\[\].]", name)} - {""}
        )

    def asked_about(self, arguments: Mapping[str, Any]) -> str | None:
        """The argument of a read that filters or sorts by a hidden field, if there is one."""
        pending = [(name, value, False) for name, value in arguments.items()]
        for name, value, names_fields in pending:
            names_fields = names_fields or bool(_NAMES_FIELDS(name))
            if isinstance(value, dict):
                if found := [key for key in value if self.is_about(key)]:
                    return str(found[0])
                pending += ((key, item, names_fields) for key, item in value.items())
            elif isinstance(value, list):
                pending += ((name, item, names_fields) for item in value)
            elif names_fields and isinstance(value, str):
                words = re.sub(r"(?i)__|_(asc|desc)\b", " ", value)
                if self.hidden.are_named_in(words, self.keys):
                    return name
        return None

    def _walk(self, values: list[Any], place: _Place, stray: frozenset[str], nesting: int) -> bool:
        """`stray` are the keys that go where the document describes nothing."""
        hidden, changed = self.hidden, False
        pending: list[tuple[Any, Any, _Place]] = [(values, 0, place)]
        while pending:
            holder, at, place = pending.pop()
            value = holder[at]
            if type(value) is str:
                holder[at] = self._without_json_text(value, nesting)
                changed |= holder[at] is not value
            elif type(value) is list:
                pending += [(value, n, place.items) for n, item in enumerate(value) if _may_hold(item)]
            elif type(value) is dict:
                declared, others = place.declared, place.others
                keys = stray if others is hidden.undescribed else frozenset()
                for key, item in list(value.items()):
                    inner = declared[key] if key in declared else None if hidden.goes(key, keys) else others
                    if inner is None:
                        del value[key]
                        changed = True
                    elif _may_hold(item):
                        pending.append((value, key, inner))
        return changed

    def _without_json_text(self, text: str, nesting: int) -> str:
        """Kubernetes, for one, keeps a copy of an object as JSON text inside it."""
        if not _LOOKS_LIKE_JSON(text):
            return text
        with suppress(ValueError):
            holder = [jsonio.loads_deep(text.encode())]
            if nesting < _MOST_NESTED_TEXTS:
                changed = self._walk(holder, self.hidden.undescribed, self.keys, nesting + 1)
                return jsonio.dumps(holder[0]).decode() if changed else text
        return WITHHELD if self.hidden.are_named_in(text, self.keys) else text


def _may_hold(value: Any) -> bool:
    kind = type(value)
    return kind is dict or kind is list or (kind is str and ("{" in value))


def _anchor(text: str) -> bytes:
    """Letters that every spelling of the key has in a row."""
    return max(map(plain, re.split(r"\[.*\]|[*?]|[^ -~]", text)), key=len).encode()
