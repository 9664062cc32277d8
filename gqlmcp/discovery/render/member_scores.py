"""What each member of a type is worth to one task."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

from gqlmcp.discovery.lists import is_ordering
from gqlmcp.discovery.render.outline import Member, Outline, Outlines
from gqlmcp.discovery.search.words import name_terms

ASKED_FOR = 0.97
"""The worth of a member that the task names. An id, and an input that the task is likely to use, have 1."""
_NEXT_ALIKE = 0.6
"""What an optional input keeps of its worth for each better one whose name starts with the same word."""


@dataclass(frozen=True, slots=True)
class Interest:
    outlines: Outlines
    wanted: frozenset[str] = frozenset()
    """Terms that name members."""
    conditions: frozenset[str] = frozenset()
    """Terms that may lie deep in an input, such as a state to filter by."""

    def worths(self, outline: Outline, pinned: Container[str] = ()) -> list[float]:
        """One for each member. Those that `pinned` names come before all others."""
        members = outline.members
        # In a `TaskRun`, the word "run" does not point at `run_count`.
        wanted = self.wanted if outline.takes_input else self.wanted.difference(name_terms(outline.name))
        worths = [_worth(member, wanted) for member in members]
        if outline.takes_input:
            self._weigh_inputs(outline, worths)
        return [
            1.01 if member.name in pinned else worth for member, worth in zip(members, worths, strict=True)
        ]

    def in_example(self, member: Member) -> float:
        return member.worth + 0.4 * self.asks_for(member.name)

    def asks_for(self, name: str) -> bool:
        return bool(found := name_terms(name)) and self.wanted.issuperset(found)

    def _weigh_inputs(self, outline: Outline, worths: list[float]) -> None:
        """`name__ic`, `name__nic` and the like give way to other inputs, and the ordering comes early."""
        members = outline.members
        best_first = sorted(range(len(worths)), key=lambda place: -worths[place])
        alike: Counter[tuple[str, ...]] = Counter()
        for place in best_first:
            member, start = members[place], name_terms(members[place].name)[:1]
            if is_ordering(member.name):
                worths[place] = max(worths[place], ASKED_FOR)
            elif not member.required and not member.name[-1].isdigit():
                worths[place] *= _NEXT_ALIKE ** alike[start]
                alike[start] += 1
        for condition in self.conditions & self.outlines.terms_in(outline):
            ways = (place for place in best_first if self._leads_to(members[place], condition))
            # One way to each condition is enough.
            if (way := next(ways, None)) is not None:
                worths[way] = 1.0

    def _leads_to(self, member: Member, term: str) -> bool:
        return term in name_terms(member.name) or term in self.outlines.terms_within(member.type)


def _worth(member: Member, wanted: frozenset[str]) -> float:
    own = name_terms(member.name)
    if wanted.isdisjoint(own):
        return member.worth
    named = len(wanted.intersection(own)) / len(own)
    return member.worth + max(ASKED_FOR - member.worth, 0) * named**2
