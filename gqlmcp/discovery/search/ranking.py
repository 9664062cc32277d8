"""From a task in plain words to the operations that it needs, best first."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace

from gqlmcp.catalog.model import Operation
from gqlmcp.catalog.shapes import Object
from gqlmcp.discovery.search.focus import lists_asked_about, overreaches, write_ordered
from gqlmcp.discovery.search.index import Index
from gqlmcp.discovery.search.profile import Profiler
from gqlmcp.discovery.search.question import Question
from gqlmcp.discovery.search.relevance import Relevance, carries_out
from gqlmcp.discovery.search.suppliers import Suppliers
from gqlmcp.discovery.search.task import ApiWords, Task, read_task
from gqlmcp.discovery.search.vocabulary import BY_TIME, COUNT, SEARCHES, VERBS, WHEN
from gqlmcp.discovery.search.words import MINE

_SUPPLIER_SHARES = (0.7, 0.35, 0.18)
"""The share of a hit's weight that goes to the best, second and third read that can give an id it takes."""
_FINDER = 0.3
"""The weight that the searches by free text share, where the task names a thing."""
_STRONG = 0.6
_WRITES_TRIED = 13
_LEAST_WEIGHT = 0.02


@dataclass(frozen=True, slots=True)
class Ranking:
    found: list[tuple[int, float]]
    """Each operation's place in the sequence that the ranker was given, with a weight from 0 to 1."""
    terms: frozenset[str]
    """What the fields that the task needs are likely to be called."""
    task: Task
    reads: Sequence[tuple[int, float]] = ()
    """Those of `found` that read, the POSTs that are named like reads included."""
    listers: Sequence[tuple[int, int]] = ()
    """The best hits that change one thing of a collection, each with a read that lists that collection."""
    on_topic: Sequence[int] = ()
    """The reads that list the rows which the task asks about."""
    write: int | None = None
    """The write that carries out the task's first order."""
    overreaches: bool = False
    """The best hit would change more rows than the task names."""


class Ranker:
    def __init__(self, operations: Sequence[Operation], objects: Mapping[str, Object]) -> None:
        self._profiles = list(map(Profiler(objects).profile, operations))
        self._index = Index(self._profiles)
        self._suppliers = Suppliers(self._profiles)
        actions = {verb for one in self._profiles if "read" not in one.intents for verb in one.verbs}
        nouns = {term for one in self._profiles if "read" in one.intents for term in one.texts["path"]}
        self._words = ApiWords(actions - self._suppliers.entities, nouns, self._index)
        self._generic = (VERBS | {MINE, "all"}) - SEARCHES - {COUNT} - self._suppliers.entities
        self._named: defaultdict[str, list[int]] = defaultdict(list)
        for number, operation in enumerate(operations):
            # A route's `_as_text` and `_as_file` fields share its label and id, which name the JSON one.
            original = self._suppliers.repeats.get(number, number)
            plain = original == number or operations[original].label != operation.label
            shared = (operation.label, operation.operation_id) if plain else ()
            for name in filter(None, {operation.name, operation.field, *shared}):
                self._named[name].append(number)

    def rank(self, text: str) -> Ranking:
        task = read_task(text, self._words)
        relevance = Relevance(task, self._index, self._profiles, self._generic)
        off_topic = self._generic.issuperset(relevance.matches) and not self._generic.issuperset(task.terms)
        hits = {} if off_topic else relevance.hits()
        if named := self._named.get(text.strip()):
            hits = {number: weight / 2 for number, weight in hits.items()} | dict.fromkeys(named, 1.0)
        if not hits:
            return Ranking([], frozenset(), task)
        # A word that the API never uses is likely a name, which only a search turns into an id.
        looks_up = task.names_something or len(relevance.matches) < len(task.terms)
        finders = self._suppliers.finders if looks_up else []
        weights: defaultdict[int, float] = defaultdict(float)
        for reasons in (hits, self._supplying(hits, task), {one: _FINDER / len(finders) for one in finders}):
            for number, weight in self._without_repeats(reasons, relevance.asked, named or ()).items():
                weights[number] += weight * (1 - weights[number])
        found = sorted(
            (item for item in weights.items() if item[1] >= _LEAST_WEIGHT), key=lambda item: -item[1]
        )
        terms = self._field_terms(relevance.asked, hits)
        if named:
            task = replace(task, steps=(), question=Question())
        reads = [hit for hit in found if self._reads(hit[0])]
        if task.asks and reads:
            found = [
                hit for hit in found if hit in reads or self._profiles[hit[0]].operation.method == "POST"
            ]
        listers = self._listers(found, task) if task.changes else ()
        on_topic = lists_asked_about(task, {number: self._profiles[number] for number, _ in reads})
        write = write_ordered(task, {number: self._profiles[number] for number, _ in found[:_WRITES_TRIED]})
        too_wide = overreaches(task, self._profiles[found[0][0]])
        return Ranking(found, terms, task, reads, listers, on_topic, write, too_wide)

    def _reads(self, number: int) -> bool:
        return "read" in self._profiles[number].intents

    def _listers(self, found: Sequence[tuple[int, float]], task: Task) -> list[tuple[int, int]]:
        # With "all", a route for one thing will do, though another matches the words better.
        best = [number for number, _ in found[: _WRITES_TRIED if task.question.every else 1]]
        sureness = {number: carries_out(self._profiles[number], task.steps[0]) for number in best}
        writes = sorted(filter(sureness.__getitem__, best), key=lambda number: -sureness[number])
        # A PUT would overwrite the fields that the task does not name.
        if "PATCH" in (self._profiles[number].operation.method for number in writes):
            writes = [number for number in writes if self._profiles[number].operation.method != "PUT"]
        return [(number, lister) for number in writes for lister in self._suppliers.listers(number)]

    def _without_repeats(
        self, weights: Mapping[int, float], asked: frozenset[str], named: Container[int]
    ) -> dict[int, float]:
        """One of `/runs/filter` and `/runs/paginate` is enough, unless the task has the other's own word."""
        merged: dict[int, float] = {}
        for number, weight in weights.items():
            original = self._suppliers.repeats.get(number, number)
            own_words = self._profiles[number].headline - self._profiles[original].headline
            shown = number if own_words & asked or number in named else original
            merged[shown] = max(weight, merged.get(shown, 0))
        return merged

    def _field_terms(self, asked: frozenset[str], hits: Mapping[int, float]) -> frozenset[str]:
        subjects = (self._profiles[number].subject for number, weight in hits.items() if weight >= _STRONG)
        return asked.union(*subjects, BY_TIME if asked & WHEN else ()) - self._generic

    def _supplying(self, hits: Mapping[int, float], task: Task) -> dict[int, float]:
        def appeal(offer: tuple[int, float]) -> float:
            number, strength = offer
            mine = MINE in task.terms and MINE in self._profiles[number].headline
            return strength * (1 + (hits.get(number, 0) + mine) / 2)

        weights: dict[int, float] = {}
        for taker, weight in hits.items():
            for need, offers in self._suppliers.of(taker):
                best = sorted(offers.items(), key=appeal, reverse=True)
                for (number, strength), share in zip(best, _SUPPLIER_SHARES, strict=False):
                    weights[number] = max(
                        share * weight * need.weight * strength**0.5, weights.get(number, 0)
                    )
        return weights
