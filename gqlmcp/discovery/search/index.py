"""BM25F over the parts of each operation."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice, takewhile

from gqlmcp.discovery.search.profile import Profile
from gqlmcp.discovery.search.words import SHORTEST_PREFIX

_PARTS = {
    # BM25F's weight of the field, and its length normalisation `b`
    "title": (3.0, 0.75),
    "path": (1.5, 0.5),
    "tags": (0.7, 0.3),
    "description": (0.8, 0.6),
    "inputs": (0.4, 0.5),
    "result": (0.2, 0.4),
}
_SATURATION = 2.0
_MOST_RELATIVES = 8
_RELATIVE = 0.6


class Index:
    def __init__(self, profiles: Sequence[Profile]) -> None:
        frequencies: defaultdict[str, dict[int, float]] = defaultdict(dict)
        for part, (weight, slope) in _PARTS.items():
            mean = sum(len(profile.texts[part]) for profile in profiles) / (len(profiles) or 1) or 1
            for number, profile in enumerate(profiles):
                share = weight / (1 - slope + slope * len(profile.texts[part]) / mean)
                for term in profile.texts[part]:
                    found = frequencies[term]
                    found[number] = found.get(number, 0) + share
        self._rarities = {term: _rarity(found, len(profiles)) for term, found in frequencies.items()}
        self._scores = {term: _scores(found, self._rarities[term]) for term, found in frequencies.items()}
        self._terms = sorted(self._scores)

    def __contains__(self, term: object) -> bool:
        return term in self._scores

    def rarity(self, term: str) -> float:
        return self._rarities.get(term, 0)

    def scores(self, term: str) -> dict[int, float]:
        """What the term adds to each operation that has it, or has a longer or shorter form of it."""
        scores = dict(self._scores.get(term, {}))
        for relative in self._relatives(term):
            for number, score in self._scores[relative].items():
                scores[number] = max(scores.get(number, 0), score * _RELATIVE)
        return scores

    def _relatives(self, term: str) -> list[str]:
        """Terms that start with this one or start it. That also covers endings which the stemmer lacks."""
        if len(term) < SHORTEST_PREFIX:
            return []
        start = bisect_left(self._terms, term)
        longer = takewhile(lambda other: other.startswith(term), self._terms[start : start + _MOST_RELATIVES])
        shorter = (term[:end] for end in range(len(term) - 1, SHORTEST_PREFIX - 1, -1))
        return [*(set(longer) - {term}), *islice(filter(self._scores.__contains__, shorter), 1)]


def _rarity(frequencies: Mapping[int, float], total: int) -> float:
    # A weak mention counts as part of a document, so a word that many results have as a field stays rare.
    spread = sum(min(frequency, 1) for frequency in frequencies.values())
    return math.log(1 + (total - spread + 0.5) / (spread + 0.5))


def _scores(frequencies: Mapping[int, float], rarity: float) -> dict[int, float]:
    return {number: rarity * found / (found + _SATURATION) for number, found in frequencies.items()}
