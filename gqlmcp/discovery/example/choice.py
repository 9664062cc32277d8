"""Which of a search's hits leads the answer, and which gets the example."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from gqlmcp.discovery.example.writer import Example, Examples
from gqlmcp.discovery.lists import is_untyped_list
from gqlmcp.discovery.render.member_scores import Interest
from gqlmcp.discovery.render.outline import is_required
from gqlmcp.discovery.search.profile import subject_of
from gqlmcp.discovery.search.ranking import Ranking
from gqlmcp.discovery.search.vocabulary import OPAQUE
from gqlmcp.discovery.search.words import MINE, name_terms, same_term, terms
from gqlmcp.discovery.tree import TreeEntry

Hit = tuple[TreeEntry, float]

_LISTS_TRIED = 8
_OTHER_LISTS_TRIED, _OTHER_WEIGHT = 20, 0.02
"""Lists that no word of the question found. Their fields may answer it all the same."""
_PER_PART = 1.8
"""What each part of the question that an example answers multiplies its appeal by."""
_SUMMED_UP, _LISTED, _RANKED = 16, 4, 2
"""What a list's weight is multiplied by if the task asks about its rows. "Top customers" may mean orders."""
_GOOD_FIT = 3
_PER_ARGUMENT, _PER_ID = 0.85, 0.5
_PER_SCOPE = 1.3
"""For an argument that the task gives, as "in the namespace shop" does."""
_THE_CALLERS = 0.5
"""For the caller's own rows, where the task does not say "my"."""
_AS_A_WRITE = 0.4
"""What a POST keeps of its appeal where it is named like a read, but the operator has not marked it one."""
_SUPPORTING = 0.5
"""The least weight of the read in an example of steps."""


@dataclass(frozen=True, slots=True)
class ExampleChoice:
    hits: list[Hit]
    example: Example | None
    """None for a question that only writes match, and where running it would do harm."""


class Chooser:
    def __init__(
        self, ranking: Ranking, entries: Sequence[TreeEntry], examples: Examples, interest: Interest
    ) -> None:
        self._ranking = ranking
        self._entries = entries
        self._examples = examples
        self._interest = interest
        self._hits = [(entries[number], weight) for number, weight in ranking.found]

    def choice(self) -> ExampleChoice:
        task, best = self._ranking.task, self._hits[0][0]
        if task.asks or (task.only_reads and not best.operation.writes):
            return self._for_question()
        for numbers in self._ranking.listers:
            write, lister = (self._entries[number] for number in numbers)
            if example := self._examples.steps(write, lister, self._interest, self._ranking.task.text):
                weight = max(_SUPPORTING, dict(self._hits).get(lister, 0))
                return ExampleChoice(_led_by((write, 1), _led_by((lister, weight), self._hits)), example)
        if self._ranking.write is not None:
            best = self._entries[self._ranking.write]
        elif self._ranking.overreaches:
            return ExampleChoice(self._hits, None)
        elif not best.operation.writes and self._ranking.on_topic and "read" in task.steps[0].intents:
            return self._for_question()
        return ExampleChoice(_led_by((best, 1), self._hits), self._example(best))

    def _for_question(self) -> ExampleChoice:
        reads = [(self._entries[number], weight) for number, weight in self._ranking.reads]
        if not reads:
            return ExampleChoice(self._hits, None)
        example = self._best_example(self._by_topic(reads))
        hits = _led_by((example.entry, 1), self._hits)
        # Where the only fitting list counts as a write, it has the example but not the first place.
        true_read = next((hit for hit in hits if not hit[0].operation.writes), hits[0])
        return ExampleChoice(_led_by(true_read, hits), example)

    def _by_topic(self, reads: list[Hit]) -> list[Hit]:
        question = self._ranking.task.question
        subjects = (subject_of(hit[0].operation)[-2:] for hit in reads[:_LISTS_TRIED])
        if len(question.rows) == 2 and question.rows in subjects:
            # "Job runs" are no jobs.
            reads = [hit for hit in reads if subject_of(hit[0].operation) != question.rows[:-1]] or reads
        on_topic = {self._entries[number] for number in self._ranking.on_topic}
        boost = _SUMMED_UP if question.summarises else _LISTED
        boost = _RANKED if question.rank and not question.aggregate else boost
        weighed = ((entry, weight * (boost if entry in on_topic else 1)) for entry, weight in reads)
        return sorted(weighed, key=lambda hit: -hit[1])

    def _best_example(self, reads: list[Hit]) -> Example:
        question = self._ranking.task.question
        lists = [hit for hit in reads if self._is_list(hit[0])][:_LISTS_TRIED]
        if not (question.summarises or question.time):
            # The best hit stands, unless it counts as a write or gives one thing in place of several.
            plural = [hit for hit in lists if question.plural in subject_of(hit[0].operation)[-1:]]
            one_of_many = reads[0] not in lists and question.plural in subject_of(reads[0][0].operation)[-1:]
            reads = plural if plural and one_of_many else reads
            lists = lists[:2] if reads[0][0].operation.writes else []
        offers: list[tuple[Example, float]] = []
        for entry, weight in dict([*reads[:1], *lists]).items():
            # Fitting takes time, so a list is left out where even a good fit would not put it first.
            if all(
                self._appeal(entry, weight, max(one.fit + 1, _GOOD_FIT))
                > self._appeal(one.entry, other, one.fit)
                for one, other in offers
            ):
                offers.append((self._example(entry), weight))
        if question.by and max(example.fit for example, _ in offers) < 2:
            others = map(self._example, islice(self._other_lists(dict(lists)), _OTHER_LISTS_TRIED))
            offers += [(example, _OTHER_WEIGHT) for example in others if example.fit >= 2]
        return max(offers, key=lambda offer: self._appeal(offer[0].entry, offer[1], offer[0].fit))[0]

    def _is_list(self, entry: TreeEntry) -> bool:
        return self._examples.rows_of(entry) is not None or is_untyped_list(entry.operation, entry.field)

    def _other_lists(self, tried: Container[TreeEntry]) -> Iterator[TreeEntry]:
        for entry in self._entries:
            free = not entry.operation.writes and not any(map(is_required, entry.field.args.values()))
            if free and entry not in tried and self._examples.rows_of(entry):
                yield entry

    def _example(self, entry: TreeEntry) -> Example:
        return self._examples.of(entry, self._interest, self._ranking.task.question)

    def _appeal(self, entry: TreeEntry, weight: float, fit: float) -> float:
        task, operation = self._ranking.task, entry.operation
        appeal: float = weight**0.5 * _PER_PART**fit
        for name, argument in entry.field.args.items():
            if is_required(argument):
                parts = name_terms(name)
                is_given = any(same_term(part, scope) for part in parts[:1] for scope in task.scopes)
                appeal *= _PER_SCOPE if is_given else _PER_ARGUMENT if OPAQUE.isdisjoint(parts) else _PER_ID
        if MINE not in task.terms and MINE in terms(f"{operation.name} {operation.summary or ''}"):
            appeal *= _THE_CALLERS
        return appeal * (_AS_A_WRITE if operation.writes else 1)


def _led_by(first: Hit, hits: Sequence[Hit]) -> list[Hit]:
    return [first, *(hit for hit in hits if hit[0] is not first[0])]
