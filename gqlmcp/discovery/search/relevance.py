"""How well each operation answers each step of a task."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set

from gqlmcp.discovery.search.index import Index
from gqlmcp.discovery.search.profile import Profile
from gqlmcp.discovery.search.question import grammar
from gqlmcp.discovery.search.task import Task, TaskStep
from gqlmcp.discovery.search.vocabulary import COUNT, OPAQUE, VERBS
from gqlmcp.discovery.search.words import MINE, same_term

_CANDIDATES = 100
_HITS = 12

# What a term counts for, against 1 for an ordinary word of the step.
_GENERIC_TERM = 0.4
_MINE_TERM = 0.7
_OTHER_STEP = 0.3
_SYNONYM = 0.4

# The share of its score that an operation keeps, by the step's intent and then by the operation's.
_INTENT_FIT: Mapping[str, Mapping[str, float]] = {
    "unknown": {"read": 1.0, "other": 0.7},
    "read": {"read": 1.0, "other": 0.3},
    "act": {"read": 0.55, "update": 0.95, "other": 0.65},
    "create": {"read": 0.5, "create": 1.0, "other": 0.5},
    "update": {"read": 0.5, "update": 1.0, "other": 0.5},
    "delete": {"read": 0.5, "delete": 1.0, "other": 0.5},
}
_OWN_VERB = 1.15
_THE_PLURAL = 1.5
"""In "close all issues in a milestone", it is issues that change. Likewise for what is counted."""
_TAKES_AN_ID = 0.85
_UNASKED = 0.5
"""For a count that nobody asked for, or a deprecated operation."""


class Relevance:
    """`generic` are the terms that say nothing of a task's subject."""

    def __init__(self, task: Task, index: Index, profiles: Sequence[Profile], generic: Set[str]) -> None:
        self._task = task
        self._index = index
        self._profiles = profiles
        self._generic = generic
        self._plural = task.question.plural or ""
        self._changes_every = task.changes and task.question.every
        self._reads_rows = not task.changes and (task.question.aggregate == "count" or task.lists)
        self.matches = {term: scores for term in task.terms if (scores := index.scores(term))}
        synonyms = {term: synonym for term in self.matches if (synonym := self._synonym(term))}
        for term, synonym in synonyms.items():
            for number, score in index.scores(synonym).items():
                self.matches[term][number] = max(_SYNONYM * score, self.matches[term].get(number, 0))
        self.asked = frozenset((*task.terms, *synonyms.values()))

    def hits(self) -> dict[int, float]:
        """Weights from 0 to 1. Each step is scaled to its own best hit, so rare words drown no other step."""
        steps = [found for step in self._task.steps if (found := self._best_for(step))]
        top = max((found[0][1] for found in steps), default=0)
        hits: dict[int, float] = {}
        for found in steps:
            best = found[0][1]
            for place, (number, score) in enumerate(found):
                weight = (best / top) ** 0.3 * (score / best) ** 1.5 * 0.9**place
                hits[number] = max(weight, hits.get(number, 0))
        return hits

    def _synonym(self, term: str) -> str | None:
        """For a word that only descriptions use, the subject of most operations that are described by it."""
        scores = self.matches[term]
        best = [self._profiles[number] for number in heapq.nlargest(5, scores, key=scores.__getitem__)]
        if term in self._generic or any(term in profile.headline for profile in best):
            return None
        votes = Counter(
            one.subject[-1] for one in best if one.subject and term in one.texts["description"][:12]
        )
        return next((subject for subject, count in votes.most_common(1) if 2 * count > votes.total()), None)

    def _best_for(self, step: TaskStep) -> list[tuple[int, float]]:
        totals: defaultdict[int, float] = defaultdict(float)
        for term, scores in self.matches.items():
            weight = self._weight(term, step)
            for number, score in scores.items():
                totals[number] += weight * score
        fitted = []
        for number in heapq.nlargest(_CANDIDATES, totals, key=totals.__getitem__):
            profile = self._profiles[number]
            fitted.append((number, totals[number] * _intent_fit(profile, step) * self._topic_fit(profile)))
        return heapq.nlargest(_HITS, fitted, key=lambda hit: hit[1])

    def _weight(self, term: str, step: TaskStep) -> float:
        generic = term in self._generic or (step.loose_verb and term == step.verb)
        question = self._task.question
        generic = generic or (step.asks and question.summarises and term in (*grammar(), *question.by))
        weight = _MINE_TERM if term == MINE else _GENERIC_TERM if generic else 1.0
        # Earlier words count more: a sentence names its object first, and then says which one.
        return weight / (1 + step.terms.index(term) / 20) if term in step.terms else weight * _OTHER_STEP

    def _topic_fit(self, profile: Profile) -> float:
        """An operation about things that the task never names is less likely to be meant."""
        rarities = {term: self._index.rarity(term) for term in sorted(profile.headline - self._generic)}
        fit = 1 + sum(rarities[term] for term in rarities if term in self.asked) / (
            sum(rarities.values()) or 1
        )
        if profile.subject:
            fit *= 1 + 0.4 * len(self.asked.intersection(profile.subject)) / len(profile.subject)
        on_rows = self._changes_every or (self._reads_rows and profile.has_rows)
        if on_rows and any(same_term(self._plural, noun) for noun in profile.subject[-1:]):
            fit *= _THE_PLURAL
        if "read" in profile.intents and profile.segments[-1:] == ("{}",) and self.asked.isdisjoint(OPAQUE):
            fit *= _TAKES_AN_ID
        if COUNT in profile.headline and COUNT not in self.asked:
            fit *= _UNASKED
        return fit * _UNASKED if profile.deprecated else fit


def _intent_fit(profile: Profile, step: TaskStep) -> float:
    if step.verb in profile.verbs and "read" not in step.intents:
        return _OWN_VERB
    fits = (_INTENT_FIT[asked] for asked in step.intents or ("unknown",))
    return max(fit.get(done, fit["other"]) for fit in fits for done in profile.intents)


def carries_out(profile: Profile, step: TaskStep) -> int:
    """From 0 to 3, how surely a write does what the step orders and is not merely about the same thing."""
    if step.verb in profile.verbs and step.verb not in VERBS:
        return 3
    if profile.intents.isdisjoint("update" if intent == "act" else intent for intent in step.intents):
        return 0
    # A route beneath the thing, such as `/runs/{id}/set_state`, must be named or take the new value.
    said = {*step.terms[:1], *step.terms[-1:]} - VERBS
    if not said.isdisjoint(set(profile.texts["inputs"]) - set(profile.texts["path"])):
        return 2
    return int(profile.segments[-1:] == ("{}",) or set(step.terms).issuperset(profile.subject))
