"""Takes hidden fields out of an answer, before anything else reads it.

Where the document describes a value, its type says which keys go. Where the answer departs from the
document, every key goes that is hidden in any type. Inside untyped JSON, an object is known by its keys.
"""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, repeat
from typing import Any

from gqlmcp import jsonio
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.catalog.shapes import Anything, ListOf, MapOf, Object, OneOf, Ref, Shape, reachable

WITHHELD = "[hidden]"

_WORDS = (re.compile(r"\w+"), re.compile(r"\w+(?:-\w+)+"), re.compile(r"[\w-]+(?:\.[\w-]+)+"))
_LOOKS_LIKE_JSON = re.compile(r"\s*[\[{]").match
_NAMES_FIELDS = re.compile("sort|order|filter|where|select|group|field", re.IGNORECASE).search
_MOST_NESTED_TEXTS = 8
_KEYS_THAT_TELL = 3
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
        """As `plain` spells them."""
        self.in_json = _Documented(self, [Anything()])
        self.undescribed = _Documented(self, [])
        self._names_key = names_key
        self._types_hiding: dict[str, list[frozenset[str]]] = {}
        """For each hidden key, all the keys of each type that hides it."""
        for name, keys in by_object.items():
            for key in keys:
                self._types_hiding.setdefault(key, []).append(
                    frozenset(p.key for p in objects[name].properties)
                )
        self.as_sent = frozenset(self._types_hiding)
        self._places: dict[tuple[int, ...], _Documented] = {}
        self._anchors = {
            _anchor(text) for text in (*anywhere, *(k for keys in by_object.values() for k in keys))
        }

    def goes(self, key: str, keys: frozenset[str]) -> bool:
        return plain(key) in keys or any(self._names_key(glob, key) for glob in self.anywhere)

    def goes_from(self, key: str, holder: dict[str, Any]) -> bool:
        """Whether an object that has no type is, by most of its keys, of one that hides this key."""
        for declared in self._types_hiding.get(key, ()):
            shared = len(declared.intersection(holder))
            if shared >= max(2, min(_KEYS_THAT_TELL, len(declared))) and 2 * shared > len(holder):
                return True
        return False

    def are_named_in(self, text: str, keys: frozenset[str]) -> bool:
        return any(self.goes(word, keys) for pattern in _WORDS for word in set(pattern.findall(text)))

    def may_be_in(self, json: bytes) -> bool:
        """A quick look. An escape could spell any key."""
        letters = json.lower().translate(None, _NOT_LETTERS)
        return rb"\u00" in json or any(anchor in letters for anchor in self._anchors)

    def place(self, shapes: list[Shape]) -> "_Documented":
        identity = tuple(map(id, shapes))
        return self._places.get(identity) or self._places.setdefault(identity, _Documented(self, shapes))


class _Documented:
    """What the document says of one place in an answer: any of these shapes, or with none, nothing."""

    def __init__(self, hidden: HiddenKeys, shapes: Iterable[Shape]) -> None:
        self._hidden = hidden
        self._shapes = list(shapes)
        for shape in self._shapes:
            self._shapes += shape.members if isinstance(shape, OneOf) else ()
        self._holders = [hidden.objects[one.key] for one in self._shapes if isinstance(one, Ref)]
        self._is_json = any(isinstance(one, Anything) for one in self._shapes)

    @cached_property
    def declared(self) -> "dict[str, _Documented | None]":
        """None for a hidden key. In a union, what one member hides goes from all."""
        shapes: dict[str, list[Shape]] = {}
        for item in (item for holder in self._holders for item in holder.properties):
            shapes.setdefault(item.key, []).append(item.shape)
        gone = {key for holder in self._holders for key in self._hidden.by_object.get(holder.key, ())}
        return {key: None if key in gone else self._hidden.place(own) for key, own in shapes.items()}

    @cached_property
    def items(self) -> "_Documented":
        return self._inside([one.item for one in self._shapes if isinstance(one, ListOf)])

    @cached_property
    def others(self) -> "_Documented":
        """For a key that is not declared."""
        values = [one.value for one in self._shapes if isinstance(one, MapOf)]
        return self._hidden.undescribed if self._holders else self._inside(values)

    def _inside(self, shapes: list[Shape]) -> "_Documented":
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

    def _walk(self, holder: list[Any], place: _Documented, stray: frozenset[str], nesting: int) -> bool:
        """Cleans the holder's one value, and says if it changed. `stray` go where nothing is described.

        It takes all the values of one place together, which is several times quicker than one by one.
        """
        changed = False
        levels: list[_Level] = [([holder], None, holder[:], place)]
        while levels:
            holders, keys, values, place = levels.pop()
            kinds = set(map(type, values))
            if str in kinds and "{" in "".join(_of_type(str, values, kinds)):
                changed |= self._clean_texts(holders, keys, nesting)
            if lists := _of_type(list, values, kinds):
                levels.append((lists, None, list(chain.from_iterable(lists)), place.items))
            if rows := _of_type(dict, values, kinds):
                changed |= self._clean_objects(rows, place, stray, levels)
        return changed

    def _clean_objects(
        self, rows: list[Any], place: _Documented, stray: frozenset[str], levels: "list[_Level]"
    ) -> bool:
        """Adds the values that stay to `levels`."""
        hidden, declared, keys = self.hidden, place.declared, set[str]().union(*rows)
        stray = stray if place.others is hidden.undescribed else frozenset()
        others = keys - declared.keys()
        gone = {key for key in keys if (hidden.goes(key, stray) if key in others else declared[key] is None)}
        doubtful, changed = hidden.as_sent & others, bool(gone)
        for row in rows if gone or doubtful else ():
            own = (
                [key for key in doubtful.intersection(row) if hidden.goes_from(key, row)] if doubtful else ()
            )
            changed |= bool(own)
            for key in gone.intersection(row).union(own):
                del row[key]
        for key in keys - others:
            if inner := declared[key]:
                levels.append((rows, (key,), list(map(dict.get, rows, repeat(key))), inner))
        if others:
            values = [value for row in rows for key, value in row.items() if key in others]
            levels.append((rows, others, values, place.others))
        return changed

    def _clean_texts(self, holders: list[Any], keys: Container[str] | None, nesting: int) -> bool:
        """The texts among the items of lists, or at these keys of objects."""
        changed = False
        for holder in holders:
            for at, value in enumerate(holder) if keys is None else holder.items():
                if type(value) is str and (keys is None or at in keys):
                    holder[at] = self._without_json_text(value, nesting)
                    changed |= holder[at] is not value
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


_Level = tuple[list[Any], Container[str] | None, list[Any], _Documented]
"""Lists or objects, the keys of theirs that are meant, the values there, and the place of those."""


def _of_type(kind: type, values: list[Any], kinds: set[type]) -> list[Any]:
    if kind not in kinds:
        return []
    return values if len(kinds) == 1 else [value for value in values if type(value) is kind]


def _anchor(text: str) -> bytes:
    """Letters that every spelling of the key has in a row."""
    return max(map(plain, re.split(r"\[.*\]|[*?]|[^ -~]", text)), key=len).encode()
