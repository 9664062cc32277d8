"""Takes hidden fields out of an answer, before anything else reads it.

Where the document describes a value, its type says which keys go. Where the answer departs from the
document, every key goes that is hidden in any type. Inside untyped JSON, an object is known by its keys.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, product, repeat, takewhile
from typing import Any

import msgspec

from gqlmcp import jsonio
from gqlmcp.catalog.names import snake
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.catalog.shapes import Anything, ListOf, MapOf, Object, OneOf, Ref, Shape, parts, reachable
from gqlmcp.jsonio import starts_container

WITHHELD = "[hidden]"

_WORDS = (re.compile(r"\w+"), re.compile(r"\w+(?:-\w+)+"), re.compile(r"[\w-]+(?:\.[\w-]+)+"))
_compares = re.compile(
    "eq|ne|neq|[gl]te?|[gl]e|n?in|is|not|null|has|min|max|minimum|maximum|from|to|start|end|before|after|"
    "at|least|most|higher|lower|exceeds|since|until|above|below|over|under|between|range|greater|less|more|than|or|equals?|exact|i?like|"
    "i?contains|i?(starts|ends)(with)?|with|prefix|suffix|regexp?|match|matches|search|filter|by|asc|desc"
).fullmatch
_is_cursor = re.compile("(start|from|after|since|before)_token").fullmatch
_MOST_COMPARING_WORDS = 5
"""As in `greater_than_or_equal_to`."""
_BRACKET = re.compile(rb"\s*([\[{])").match
_MOST_NESTED_TEXTS = 8
_KEYS_THAT_TELL = 3
_PART_BYTES = 64 * 1024
_MOST_SPLIT_LEVELS = 8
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
        """For each hidden key, all the keys of each type that hides it, as `plain` spells them."""
        for name, keys in by_object.items():
            declared = frozenset(plain(item.key) for item in objects[name].properties)
            for key in keys:
                self._types_hiding.setdefault(plain(key), []).append(declared)
        self._places: dict[tuple[int, ...], _Documented] = {}
        self._anchors = {
            _anchor(text) for text in (*anywhere, *(k for keys in by_object.values() for k in keys))
        }

    def goes(self, key: str, keys: frozenset[str]) -> bool:
        return plain(key) in keys or any(self._names_key(glob, key) for glob in self.anywhere)

    def goes_from(self, key: str, holder: dict[str, Any]) -> bool:
        """Whether an object that has no type is, by its keys, of one that hides this key, or extends it."""
        for declared in self._types_hiding.get(plain(key), ()):
            shared = len(declared.intersection(map(plain, holder)))
            is_like = 2 * shared > len(holder) or has_nearly_all(shared, len(declared))
            if is_like and shared >= max(2, min(_KEYS_THAT_TELL, len(declared))):
                return True
        return False

    def inside(self, shapes: Sequence[Shape]) -> frozenset[str]:
        """The hidden keys of the types that these shapes reach, as `plain` spells them."""
        types = reachable(shapes, self.objects)
        return frozenset(plain(key) for one in types for key in self.by_object.get(one, ()))

    def are_named_in(self, text: str, keys: frozenset[str]) -> bool:
        return any(self.goes(word, keys) for word in words_in(text))

    def may_be_listed_in(self, text: str) -> bool:
        """Whether it names a hidden key beside another of its type, as a CSV or YAML of such objects does."""
        words = set(map(plain, words_in(text))) if self.by_object else set()
        types = (declared for key in words & self.in_any_type for declared in self._types_hiding[key])
        return any(len(declared & words) >= min(2, len(declared)) for declared in types)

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

    def __init__(self, hidden: HiddenKeys, shape: Shape | None, collection: Sequence[Shape] = ()) -> None:
        """`collection` has the answers of the routes at its own path and at the one above."""
        self.hidden = hidden
        self._shape = shape
        self._collection = collection

    @cached_property
    def undescribed(self) -> "Cleaner":
        """For an error, an undocumented body, or the answer of another route."""
        return Cleaner(self.hidden, None)

    @cached_property
    def keys(self) -> frozenset[str]:
        """Those that are hidden in the types of its answer, as `plain` spells them."""
        return self.hidden.in_any_type if self._shape is None else self.hidden.inside([self._shape])

    @cached_property
    def filter_keys(self) -> frozenset[str]:
        """Also those of its collection, which `/users/count` filters by and does not return."""
        if self._shape is None or not (nearby := self.hidden.inside(self._collection) - self.keys):
            return self.keys
        objects = self.hidden.objects
        own = {
            plain(item.key) for one in reachable([self._shape], objects) for item in objects[one].properties
        }
        return self.keys | (nearby - own)

    @cached_property
    def _holds_json(self) -> bool:
        """Its answer is or has untyped JSON, in which an object of any type may come."""
        shapes, objects = [self._shape or Anything()], self.hidden.objects
        shapes += [item.shape for key in reachable(shapes, objects) for item in objects[key].properties]
        return any(isinstance(part, Anything) for shape in shapes for part in parts(shape))

    @cached_property
    def may_lose_keys(self) -> bool:
        return bool(self.keys or self.hidden.anywhere or (self._holds_json and self.hidden.by_object))

    @cached_property
    def _top(self) -> _Documented:
        return self.hidden.place([self._shape]) if self._shape else self.hidden.undescribed

    def clean(self, value: Any, place: _Documented | None = None) -> Any:
        """Changes the value in place, and gives it."""
        holder = [value]
        self._walk(holder, place or self._top, self.hidden.in_any_type, 0)
        return holder[0]

    def clean_json(self, json: bytes, place: _Documented | None = None, level: int = 0) -> bytes:
        """Raises ValueError. A large body goes a part at a time, so that few values are objects at once.

        It is written anew even if no key went: of two keys that are alike, only the last was looked at.
        """
        place = place or self._top
        if len(json) > _PART_BYTES and level < _MOST_SPLIT_LEVELS and (start := _BRACKET(json)):
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                return (self._clean_items if start[1] == b"[" else self._clean_members)(
                    json, place, level + 1
                )
        return jsonio.dumps(self.clean(jsonio.loads_mended(json), place))

    def _clean_items(self, json: bytes, place: _Documented, level: int) -> bytes:
        items = jsonio.raw_items(json)
        if (step := len(items) * _PART_BYTES // len(json) // 2) < 2:
            return b"[%b]" % b",".join(self.clean_json(bytes(item), place.items, level) for item in items)
        lists = (b"[%b]" % b",".join(items[at : at + step]) for at in range(0, len(items), step))
        return b"[%b]" % b",".join(self.clean_json(one, place, level)[1:-1] for one in lists)

    def _clean_members(self, json: bytes, place: _Documented, level: int) -> bytes:
        members = jsonio.raw_members(json)
        self._clean_objects([members], place, self.hidden.in_any_type, [])
        for key, value in members.items():
            inner = place.declared.get(key) or place.others
            members[key] = msgspec.Raw(self.clean_json(bytes(value), inner, level))
        return jsonio.dumps(members)

    def lets_pass(self, text: str, is_binary: bool = False) -> bool:
        """For a body that is not JSON, and so cannot be cleaned."""
        hidden = self.hidden
        if self.keys or not self.may_lose_keys:
            return not self.keys
        # In place of a documented object, bytes are that object in another encoding, such as Protobuf.
        if is_binary and (hidden.anywhere or not isinstance(self._shape, Anything)):
            return False
        return not (
            hidden.are_named_in(text, self.keys) or (self._holds_json and hidden.may_be_listed_in(text))
        )

    def is_about(self, name: str) -> bool:
        """Whether an argument's name is a hidden field's, as in `min_pay`, `pay__gt` and `filter[pay]`."""
        parts = {name, *re.split(r"__|[\[\].]", name)} - {""}
        return any(self.hidden.goes(key, self.filter_keys) for part in parts for key in _fields_in(part))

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
        doubtful, changed = {key for key in others - gone if plain(key) in hidden.in_any_type}, bool(gone)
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
        if not starts_container(text):
            return text
        with suppress(ValueError):
            holder = [jsonio.loads_deep(text.encode())]
            if nesting < _MOST_NESTED_TEXTS:
                changed = self._walk(holder, self.hidden.undescribed, self.keys, nesting + 1)
                return jsonio.dumps(holder[0]).decode() if changed else text
        return WITHHELD if self.hidden.are_named_in(text, self.keys) else text


_Level = tuple[list[Any], Container[str] | None, list[Any], _Documented]
"""Lists or objects, the keys of theirs that are meant, the values there, and the place of those."""


def has_nearly_all(shared: int, keys: int) -> bool:
    """Of a model's keys. A subclass has them all, but may leave a few out of its answers."""
    return 4 * shared >= 3 * keys


def words_in(text: str) -> set[str]:
    """Not with `findall`, which would keep other threads waiting for the whole text."""
    return {word[0] for pattern in _WORDS for word in pattern.finditer(text)}


def _fields_in(name: str) -> Iterator[str]:
    """The name, its singular, and what is left as words of comparison come off its ends, one by one."""
    yield from (name, name.removesuffix("s"))
    words = snake(name).split("_")
    if _is_cursor("_".join(words)):
        return
    first = len(list(takewhile(_compares, words[:_MOST_COMPARING_WORDS])))
    last = len(list(takewhile(_compares, words[::-1][:_MOST_COMPARING_WORDS])))
    for start, cut in product(range(first + 1), range(last + 1)):
        if 0 < start + cut < len(words):
            yield "_".join(words[start : len(words) - cut])


def _of_type(kind: type, values: list[Any], kinds: set[type]) -> list[Any]:
    if kind not in kinds:
        return []
    return values if len(kinds) == 1 else [value for value in values if type(value) is kind]


def _anchor(text: str) -> bytes:
    """Letters that every spelling of the key has in a row."""
    return max(map(plain, re.split(r"\[.*\]|[*?]|[^ -~]", text)), key=len).encode()
