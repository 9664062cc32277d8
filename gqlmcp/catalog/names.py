"""Legal GraphQL names. A mended name depends on what it names, never on its place in a list."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from gqlmcp.catalog.model import BODY, Operation, Slot

Named = TypeVar("Named", bound=Hashable)

RESERVED_TYPES = frozenset(
    {"Query", "Mutation", "String", "Int", "Float", "Boolean", "ID", "File", "FileInput"}
    | {"JSON", "BigInt", "Decimal", "UUID", "DateTime", "Date", "Time"}
)
_SYMBOLS = {"-": "minus", "+": "plus", ".": "dot", "@": "at", "$": "dollar", "<": "lt", ">": "gt", "!": "not"}
_WORD = re.compile(r"[A-Za-z0-9]+")


def is_legal(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not name.startswith("__")


@lru_cache(maxsize=4096)
def mend(text: str) -> str:
    """The nearest legal name: `a-b` is `a_b`, `ids[]` is `ids`, `2fa` is `_2fa`, `__type` is `_type`."""
    if is_legal(text):
        return text
    name = re.sub(r"\W+", "_", re.sub(r"(?<=\w)\W+$", "", _ascii(text)))
    name = re.sub(r"^__+", "_", name)
    return name if name[:1].isidentifier() else f"_{name}"


@lru_cache(maxsize=1024)
def snake(text: str) -> str:
    """`Flow Runs` and `FlowRuns` are `flow_runs`."""
    return mend("_".join(_WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _ascii(text)))).lower())


@lru_cache(maxsize=4096)
def pascal(text: str) -> str:
    """`Page_Item_` is `PageItem`. It may be empty or start with a digit, as the tail of a name can."""
    return "".join(word[0].upper() + word[1:] for word in _WORD.findall(_ascii(text)))


def fingerprint(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"[:5]


def assign(
    things: Iterable[Named], choices: Callable[[Named], Iterable[str]], taken: Collection[str] = ()
) -> dict[Named, str]:
    """Give each thing the first of its choices that is free and that no other wants in the same round.

    All that want one name move on together. If the first kept it, a thing added in front of it would
    take the name over, and queries that were written for one would silently reach the other.
    """
    waiting = {thing: iter(choices(thing)) for thing in things}
    names = {thing: next(options) for thing, options in waiting.items()}
    given: set[str] = set()
    wanted = dict(names)
    while wanted:
        demand = Counter(wanted.values())
        for thing, name in wanted.items():
            if demand[name] == 1 and name not in given and name not in taken:
                names[thing] = name
                given.add(name)
                del waiting[thing]
        wanted = {thing: name for thing, options in waiting.items() if (name := next(options, ""))}
    for thing in waiting:
        names[thing] = free_name(mend(f"{names[thing]}_{fingerprint(thing)}"), given, taken)
        given.add(names[thing])
    return names


def free_name(name: str, *taken: Collection[str]) -> str:
    while any(name in names for names in taken):
        name = f"{name}x"
    return name


def key_names(keys: Sequence[str]) -> dict[str, str]:
    """The field name of each key of one object. A key that is legal keeps its name."""
    names = {key: key for key in keys if is_legal(key)}
    if len(names) == len(keys):
        return names
    illegal = [key for key in keys if key not in names]
    return names | assign(illegal, lambda key: (mend(key), _spelled(key)), names)


def argument_slots(operation: Operation) -> dict[str, Slot]:
    """The GraphQL name of each argument. A name used in two places gets the place as a suffix."""
    body = {"body": BODY} if operation.body else {}
    plain = {item.name: item.slot for item in operation.open_parameters if is_legal(item.name)} | body
    if len(plain) == len(operation.open_parameters) + len(body):
        return plain
    by_place: dict[str, list[str]] = {}
    for parameter in operation.open_parameters:
        by_place.setdefault(parameter.location, []).append(parameter.name)
    names = {place: key_names(keys) for place, keys in by_place.items()}

    def choices(slot: Slot) -> Iterator[str]:
        yield (name := names[slot[0]][slot[1]])
        yield mend(f"{name}__{slot[0]}")

    slots = assign((parameter.slot for parameter in operation.open_parameters), choices, body)
    return {name: slot for slot, name in slots.items()} | body


def _spelled(key: str) -> str:
    words = "".join(f" {_SYMBOLS[symbol]} " if symbol in _SYMBOLS else symbol for symbol in key)
    return mend(words.strip())


def _ascii(text: str) -> str:
    """Accents are dropped; a letter or digit of another script becomes its code point."""
    if text.isascii():
        return text
    return "".join(map(_ascii_letter, unicodedata.normalize("NFC", text).replace("ß", "ss")))


def _ascii_letter(letter: str) -> str:
    plain = unicodedata.normalize("NFKD", letter).encode("ascii", "ignore").decode()
    return plain or (f"u{ord(letter):04x}" if letter.isalnum() else " ")
