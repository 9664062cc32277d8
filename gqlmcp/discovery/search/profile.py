"""What an operation is about: its words, the things it needs an id of, and the things it returns."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.paging.rows import is_envelope
from gqlmcp.catalog.paths import VERSION
from gqlmcp.catalog.policy.suggestions import really_writes
from gqlmcp.catalog.shapes import Choice, ListOf, MapOf, Object, OneOf, Property, Ref, Scalar, Shape
from gqlmcp.discovery.lists import rows_keys, seems_a_list
from gqlmcp.discovery.search.vocabulary import (
    FREE_TEXT,
    IDENTIFIERS,
    INTENTS,
    METHODS,
    OPAQUE,
    READS,
    SEARCHES,
)
from gqlmcp.discovery.search.words import name_terms, terms, words

Thing = tuple[str, ...]
"""The terms that name a kind of thing, such as `("flow", "run")`."""

# What is indexed of one operation is bounded, so that the index grows with their number alone.
_DESCRIPTION = 2_000
_INPUT_DESCRIPTION = 120
_MEMBERS = 200
_VALUES = 40
_FEW = 4
FILTER_DEPTH = 4
_NO_THINGS = READS | IDENTIFIERS
_DEPRECATED = re.compile(r"(?i)(?:^|\. )\W*deprecated\W*[:.]")


@dataclass(frozen=True, slots=True)
class Need:
    """An id that a call takes."""

    things: frozenset[Thing]
    weight: float
    """How likely a task is to need a call that gives it."""
    required: bool
    opaque: bool
    hints: frozenset[str] = frozenset()
    """Terms that may name the thing."""
    collection: tuple[str, ...] | None = None
    """For a path value: the segments before it."""


@dataclass(frozen=True, slots=True)
class Returned:
    terms: frozenset[str]
    things: Mapping[Thing, float]
    """For each kind of thing, how likely it is to be in the answer, from 0 to 1."""


@dataclass(frozen=True, slots=True)
class Profile:
    operation: Operation
    texts: Mapping[str, list[str]]
    """Terms, by the part of the operation that they come from."""
    segments: tuple[str, ...]
    """Of the path, with `{}` for each parameter."""
    subject: Thing
    collection: tuple[str, ...]
    """`/runs` for `/runs` and for `/runs/filter`."""
    headline: frozenset[str]
    """The terms of its name, summary and path."""
    verbs: frozenset[str]
    intents: frozenset[str]
    searches: bool
    needs: tuple[Need, ...]
    returned: Returned
    has_rows: bool

    @property
    def deprecated(self) -> bool:
        """Some documents say so only in words."""
        return self.operation.deprecated or bool(_DEPRECATED.search((self.operation.description or "")[:200]))

    @property
    def takes_words(self) -> bool:
        names = (name_terms(parameter.name) for parameter in self.operation.parameters)
        return self.searches and "{}" not in self.segments and any(map(FREE_TEXT.intersection, names))


class Profiler:
    def __init__(self, objects: Mapping[str, Object]) -> None:
        self._objects = objects
        self._choices: dict[tuple[str, int], tuple[str, ...]] = {}
        self._results: dict[str, Returned] = {}

    def profile(self, operation: Operation) -> Profile:
        segments = tuple("{}" if "{" in part else part for part in operation.path.split("/") if part)
        path = [term for part in segments if not VERSION.fullmatch(part) for term in name_terms(part)]
        name, summary = name_terms(operation.name), terms((operation.summary or "")[:_DESCRIPTION])
        returned = self._returned(operation.result.shape)
        inputs = list(islice(self._inputs(operation), _MEMBERS))
        texts = {
            "title": list(dict.fromkeys((*name, *summary))),
            "path": path,
            "tags": [term for tag in _topics(operation) for term in name_terms(tag)],
            "description": terms((operation.description or "")[:_DESCRIPTION]),
            "inputs": list(dict.fromkeys(term for value in inputs for term in self._input_terms(value))),
            "result": list(returned.terms),
        }
        subject, verbs = subject_of(operation), _verbs(operation, segments)
        return Profile(
            operation,
            texts,
            segments,
            subject,
            collection=_collection(segments),
            headline=frozenset((*texts["title"], *path)),
            verbs=verbs,
            intents=_intents(operation, verbs),
            searches=not SEARCHES.isdisjoint((*name, *path)),
            needs=(*_path_needs(operation, segments), *_other_needs(inputs, subject, texts["title"])),
            returned=returned,
            has_rows=rows_keys(operation, self._objects) is not None or seems_a_list(operation),
        )

    def _inputs(self, operation: Operation) -> Iterator[Property]:
        for parameter in operation.parameters:
            if parameter.location != "path" or isinstance(parameter.shape, Choice):
                yield Property(parameter.name, parameter.shape, parameter.required, parameter.description)
        for body in self._objects_in(operation.body.shape) if operation.body else ():
            yield from (value for value in body.properties if not value.read_only)

    def _input_terms(self, value: Property) -> Iterator[str]:
        yield from name_terms(value.key)
        yield from name_terms((value.description or "")[:_INPUT_DESCRIPTION])
        yield from self._choices_in(value.shape, FILTER_DEPTH)

    def _choices_in(self, shape: Shape, depth: int) -> Iterator[str]:
        """The values of the enums in an input: "cancel" is often a state to set, deep in a body."""
        item = shape.item if isinstance(shape, ListOf) else shape
        for choice in item.values[:_VALUES] if isinstance(item, Choice) else ():
            yield from name_terms(str(choice)[:_INPUT_DESCRIPTION])
        for holder in self._objects_in(shape) if depth else ():
            if (holder.key, depth) not in self._choices:
                inner = (self._choices_in(value.shape, depth - 1) for value in holder.properties[:_MEMBERS])
                self._choices[holder.key, depth] = tuple(dict.fromkeys(chain.from_iterable(inner)))[:_MEMBERS]
            yield from self._choices[holder.key, depth]

    def _objects_in(self, shape: Shape | None) -> Iterator[Object]:
        if isinstance(shape, Ref):
            yield self._objects[shape.key]
        elif isinstance(shape, ListOf | MapOf):
            yield from self._objects_in(shape.item if isinstance(shape, ListOf) else shape.value)
        elif isinstance(shape, OneOf):
            for member in shape.members[:_VALUES]:
                yield from self._objects_in(member)

    def _returned(self, shape: Shape | None) -> Returned:
        parts = [self._object(found) for found in self._objects_in(shape)]
        return Returned(
            frozenset().union(*(part.terms for part in parts)),
            {thing: weight for part in parts for thing, weight in part.things.items()},
        )

    def _object(self, found: Object) -> Returned:
        if found.key not in self._results:
            rows = list(islice(self._contents(found), _VALUES))
            held = [found, *(row for _, row, _ in rows)]
            properties = list(islice((value for row in held for value in row.properties), _MEMBERS))
            things = {thing: 0.3 for value in properties if (thing := _pointed_at(value.key))}
            many = any(is_list for _, _, is_list in rows)
            # Many objects and no list are the parts of one thing, and not things that a task looks for.
            holders = held if many or len(rows) < _FEW else [found]
            things |= {(term,): 0.6 for row in holders for term in name_terms(row.name)[:3]}
            things |= {name_terms(key): 1.0 for key, _, _ in rows if many}
            names = [*(row.name for row in held), *(value.key for value in properties)]
            known = frozenset(term for name in names for term in name_terms(name))
            self._results[found.key] = Returned(known, things)
        return self._results[found.key]

    def _contents(self, envelope: Object, depth: int = 2) -> Iterator[tuple[str, Object, bool]]:
        """The objects that an envelope holds, each with its key and whether it is a list."""
        if depth and is_envelope(value.key for value in envelope.properties):
            for value in envelope.properties[:_MEMBERS]:
                for row in self._objects_in(value.shape):
                    yield value.key, row, isinstance(value.shape, ListOf)
                    yield from self._contents(row, depth - 1)


def subject_of(operation: Operation) -> Thing:
    """The last noun in the path."""
    segments = (part for part in reversed(operation.path.split("/")) if "{" not in part)
    return next(filter(None, map(_noun, segments)), ())


def _topics(operation: Operation) -> tuple[str, ...]:
    return (operation.service, *operation.tags) if operation.tags else operation.group


@lru_cache(maxsize=4_096)
def _noun(segment: str) -> Thing:
    """The thing that a segment names. `list` and `key` name none, but `lists` and `keys` do."""
    found = () if VERSION.fullmatch(segment) else name_terms(segment)
    no_things = OPAQUE if segment.endswith("s") else _NO_THINGS
    return tuple(term for term in found if term not in no_things)


def _pointed_at(name: str) -> Thing | None:
    """`("flow", "run")` for `flow_run_id`, `()` for `id`, None for a name that is no id."""
    found = name_terms(name)
    if not found or found[-1] not in IDENTIFIERS or (found[-1] == "name" and len(found) == 1):
        return None
    return tuple(term for term in found if term not in IDENTIFIERS)


def _collection(segments: tuple[str, ...]) -> tuple[str, ...]:
    return segments[:-1] if segments and segments[-1] != "{}" and not _noun(segments[-1]) else segments


def _verbs(operation: Operation, segments: tuple[str, ...]) -> frozenset[str]:
    """The first words of its summary, or else of its name, and the end of a path such as `/player/play`."""
    first, *rest = (*words(operation.summary or operation.name), "")
    if words(operation.name) == [first, *rest[:-1]] and first in words(" ".join(segments[:-1])):
        # As in `dcim_devices_create`, which starts with its path and ends with its verb.
        first, rest = words(operation.name)[-1], []
    verbs = name_terms(" ".join((first, *rest[:2])) if rest[:1] == ["or"] or first == "bulk" else first)
    ending = segments[-1] if segments and operation.writes and not segments[-1].endswith("s") else ""
    return frozenset((*verbs, *name_terms(ending)))


def _intents(operation: Operation, verbs: frozenset[str]) -> frozenset[str]:
    # Many APIs read by POST, and the operator may not have said which routes do.
    if not really_writes(operation):
        return frozenset({"read"})
    named = frozenset(intent for intent, known in INTENTS.items() if verbs & known) - {"read"}
    return named or frozenset({METHODS.get(operation.method, "update")})


def _path_needs(operation: Operation, segments: tuple[str, ...]) -> Iterator[Need]:
    """The last value in a path weighs most. Those before it are its scope, which a task often states."""
    parts = [part for part in operation.path.split("/") if part]
    listed = {f"{{{value.name}}}" for value in operation.parameters if isinstance(value.shape, Choice)}
    places = [place for place, part in enumerate(parts) if "{" in part and part not in listed]
    for place in places:
        before = next(filter(None, map(_noun, reversed(segments[:place]))), ())
        things = frozenset(filter(None, (before, _noun(parts[place]))))
        opaque = not OPAQUE.isdisjoint(name_terms(parts[place]))
        weight = (1 if place == places[-1] else 0.6) * (1 if opaque else 0.45)
        yield Need(things, weight, True, opaque, collection=segments[:place])


def _other_needs(inputs: list[Property], subject: Thing, title: list[str]) -> Iterator[Need]:
    for value in inputs:
        thing = _pointed_at(value.key)
        shape = value.shape.item if isinstance(value.shape, ListOf) else value.shape
        if thing is None or not isinstance(shape, Scalar):
            continue
        opaque = name_terms(value.key)[-1] in OPAQUE
        weight = (1 if value.required else 0.4 if thing else 0.8) * (1 if opaque else 0.3)
        # A bare `ids` says what they are ids of only in the words around it.
        hints = () if thing else (*title, *name_terms((value.description or "")[:_INPUT_DESCRIPTION]))
        yield Need(frozenset([thing or subject]), weight, value.required, opaque, frozenset(hints))
