"""What each member of a type is worth to one task."""

from dataclasses import dataclass

from gqlmcp.discovery.render.outline import Member, Outline, Outlines
from gqlmcp.discovery.search.words import name_terms

ASKED_FOR = 0.97
"""Just under the worth of an id, or of an input that the task is likely to use."""


@dataclass(frozen=True, slots=True)
class Interest:
    outlines: Outlines
    wanted: frozenset[str] = frozenset()
    """Terms that name members."""
    conditions: frozenset[str] = frozenset()
    """Terms that may lie deep in an input, such as a state to filter by."""

    def worths(self, outline: Outline) -> list[float]:
        worths = [self._worth(member) for member in outline.members]
        if outline.takes_input:
            best_first = sorted(range(len(worths)), key=lambda place: -worths[place])
            for condition in self.conditions:
                ways = (place for place in best_first if self._leads_to(outline.members[place], condition))
                # One way to each condition is enough.
                if (way := next(ways, None)) is not None:
                    worths[way] = 1.0
        return worths

    def _worth(self, member: Member) -> float:
        own = name_terms(member.name)
        named = len(self.wanted.intersection(own)) / len(own) if own else 0
        return member.worth + max(ASKED_FOR - member.worth, 0) * named**2

    def _leads_to(self, member: Member, term: str) -> bool:
        return term in name_terms(member.name) or term in self.outlines.terms_within(member.type)
