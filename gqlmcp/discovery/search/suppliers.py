"""Which reads give the ids that an operation takes."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gqlmcp.discovery.search.profile import Need, Profile, Thing
from gqlmcp.discovery.search.vocabulary import COUNT

_CONSIDERED = 40
"""How many of the reads that return one kind of thing are looked at."""
_KEPT = 10
_MOST_NEEDS = 6
_ALIKE = 0.6


class Suppliers:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._profiles = profiles
        self._known: dict[int, list[tuple[Need, dict[int, float]]]] = {}
        self._collections: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
        sources: defaultdict[Thing, dict[int, float]] = defaultdict(dict)
        for number, profile in enumerate(profiles):
            if _gives_things(profile):
                self._collections[profile.collection].append(number)
                for thing, strength in _things(profile).items():
                    sources[thing][number] = strength * _ease(profile)
        self._sources = {thing: _best(found, _CONSIDERED) for thing, found in sources.items()}
        self.repeats = dict(_repeated_searches(self._collections.values(), profiles)) | dict(
            _other_formats(profiles)
        )
        """Maps an operation that gives the same data as another to that other one."""
        self.entities = {
            thing[-1]
            for profile in profiles
            for need in profile.needs
            if need.collection is not None
            for thing in need.things
        }
        """The nouns that have an id after them in some path, such as "run" in `/runs/{id}`."""
        self.finders = [
            number for number, one in enumerate(profiles) if one.takes_words and _gives_things(one)
        ]
        """The searches that take free text."""

    def of(self, number: int) -> list[tuple[Need, dict[int, float]]]:
        """Each id that an operation takes, with the reads that can give it at a strength from 0 to 1."""
        if number not in self._known:
            needs = heapq.nlargest(_MOST_NEEDS, self._profiles[number].needs, key=lambda need: need.weight)
            self._known[number] = [(need, self._meet(number, need)) for need in needs]
        return self._known[number]

    def listers(self, number: int) -> list[int]:
        """For a write on one thing, the reads of the collection that its path picks the thing from."""
        profile = self._profiles[number]
        places = [place for place, segment in enumerate(profile.segments) if segment == "{}"]
        if "read" in profile.intents or not places:
            return []
        found = self._collections.get(profile.segments[: places[-1]], ())
        return [one for one in found if not self._profiles[one].operation.writes]

    def _meet(self, taker: int, need: Need) -> dict[int, float]:
        found: dict[int, float] = {}
        for number, strength in self._candidates(self._profiles[taker], need):
            if number != taker:
                found[number] = max(strength, found.get(number, 0))
        return _best(found, _KEPT)

    def _candidates(self, taker: Profile, need: Need) -> Iterator[tuple[int, float]]:
        things = {*need.things, *((term,) for term in need.hints & self.entities)}
        at_hand = {thing for other in taker.needs if other is not need for thing in other.things}
        listing = self._collections.get(need.collection, ()) if need.collection is not None else ()
        found = [(number, 0.3 + 0.7 * _ease(self._profiles[number])) for number in listing]
        for thing in sorted(things):
            sources = self._sources.get(thing) or self._sources.get(thing[-1:], {})
            found += ((number, 0.8 * strength) for number, strength in sources.items())
        for number, strength in found:
            lacks = [other for other in self._profiles[number].needs if other.required]
            # A read that needs the same id is no help in finding it, though one that needs a name is.
            if not any(other.things & things and other.opaque >= need.opaque for other in lacks):
                further = [other for other in lacks if not other.things & (at_hand | things)]
                yield number, strength * 0.4 ** len(further)


def _repeated_searches(
    collections: Iterable[list[int]], profiles: Sequence[Profile]
) -> Iterator[tuple[int, int]]:
    for reads in collections:
        for search in [number for number in reads if profiles[number].searches][:1]:
            yield from ((number, search) for number in reads if _alike(profiles[number], profiles[search]))


def _other_formats(profiles: Sequence[Profile]) -> Iterator[tuple[int, int]]:
    """A route may be several operations: in each media type, and with a last slash. The shortest is plain."""
    plain: dict[tuple[str, ...], int] = {}
    for number in sorted(range(len(profiles)), key=lambda number: len(profiles[number].operation.name)):
        operation = profiles[number].operation
        route = (operation.label.rstrip("/"), *(parameter.name for parameter in operation.parameters))
        if (first := plain.setdefault(route, number)) != number:
            yield number, first


def _alike(one: Profile, other: Profile) -> bool:
    inputs = [set(profile.texts["inputs"]) for profile in (one, other)]
    required = [{value.name for value in p.operation.parameters if value.required} for p in (one, other)]
    return required[0] == required[1] and len(inputs[0] & inputs[1]) > _ALIKE * len(inputs[0] | inputs[1])


def _best(strengths: Mapping[int, float], most: int) -> dict[int, float]:
    return dict(heapq.nlargest(most, strengths.items(), key=lambda item: item[1]))


def _gives_things(profile: Profile) -> bool:
    has_data = profile.operation.result.kind in ("json", "any", "lines")
    return "read" in profile.intents and has_data and COUNT not in profile.texts["path"]


def _things(profile: Profile) -> Mapping[Thing, float]:
    return {**profile.returned.things, profile.subject: 1.0}


def _ease(profile: Profile) -> float:
    """How easily it finds a thing by name: a search or a look-up does best, then a list, then the rest."""
    by_name = profile.segments[-1:] == ("{}",) and not any(need.opaque for need in profile.needs)
    ease = 1.0 if profile.searches or by_name else 0.7 if profile.has_rows else 0.6
    return ease / 3 if profile.operation.deprecated else ease
