"""The thing that a task asks about or acts on, among all that it mentions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gqlmcp.discovery.search.profile import Profile
from gqlmcp.discovery.search.question import is_plural
from gqlmcp.discovery.search.relevance import carries_out
from gqlmcp.discovery.search.task import Task
from gqlmcp.discovery.search.vocabulary import COUNT, VERBS
from gqlmcp.discovery.search.words import MINE, stem, words

Hits = Mapping[int, Profile]
"""The best first."""

_LONGEST_COMPOUND = 3
_END_OF_AN_OBJECT = re.compile(r"(?i)\b(?:of|to|from|in|into|on|for|with|as|if|that|which|whose)\b")
_CHANGED = re.compile(r"(?i)(?:\b(?:to|on)|^in) (?:every|each|all) ([^,.]*)")
"""In "add a tag to every run", it is the runs that change."""


def lists_asked_about(task: Task, reads: Hits) -> list[int]:
    """For "over all teams, how many users ...", the reads that list or count users."""
    question = task.question
    lists = {number: one for number, one in reads.items() if one.has_rows or COUNT in one.headline}
    named = [
        (numbers, plural)
        for numbers, plural in _named(question.topic, lists)
        if plural or lists[numbers[0]].subject[-1] not in task.scopes
    ]
    if question.aggregate:
        # "The total size of the volumes" is about volumes.
        named.sort(key=lambda found: not found[1])
    return next((numbers for numbers, plural in named[:1] if plural or question.summarises), [])


def write_ordered(task: Task, hits: Hits) -> int | None:
    """For "create a label and put it on a milestone", the write that creates a label."""
    steps = [step for step in task.steps if step.intents]
    step, best = next((step for step in steps if "read" not in step.intents), None), next(iter(hits.values()))
    if step is None or (step is not steps[0] and "read" in best.intents):
        return None
    writes = {n: one for n, one in hits.items() if "read" not in one.intents and not _changes_all(one)}
    orders = [(_END_OF_AN_OBJECT.split(step.text.partition(" ")[2], maxsplit=1)[0], step)]
    if "delete" not in step.intents:
        orders += (
            (text, replace(step, intents=frozenset({"update"}))) for text in _CHANGED.findall(task.text)
        )
    for text, order in orders:
        named, _ = next(_named(text, writes), ([], False))
        if fitting := [number for number in named if carries_out(writes[number], order)]:
            first = writes[fitting[0]]
            if step.verb in best.verbs - VERBS and first.subject[-1] in best.headline:
                return None  # "Star the repository" has a route of its own.
            if _changes_all(best) and best.subject == first.subject and first.segments[:-1] != best.segments:
                return None  # No route takes one member of that collection.
            # A PUT would overwrite the fields that the task does not name.
            patches = (number for number in fitting if writes[number].operation.method == "PATCH")
            overwrites = first.operation.method == "PUT" and step.verb not in first.verbs
            return next(patches, fitting[0]) if overwrites else fitting[0]
    return None


def overreaches(task: Task, write: Profile) -> bool:
    """As `DELETE /jobs` would for "delete the failed jobs"."""
    is_narrower = not {*write.headline, *VERBS, "all", "everi", MINE}.issuperset(task.terms)
    is_scoped = any(parameter.required for parameter in write.operation.parameters)
    return bool(task.steps) and _changes_all(write) and is_narrower and not is_scoped


def _changes_all(write: Profile) -> bool:
    """As `DELETE /jobs` does. Its example has no made-up id that would make it harmless."""
    path = write.segments
    return (
        write.intents.isdisjoint(("read", "create")) and "{}" not in path and any(map(is_plural, path[-1:]))
    )


def _named(text: str, hits: Hits) -> Iterator[tuple[list[int], bool]]:
    """For each noun of the text that some hits are about: those hits, and whether it is in the plural.

    A run of nouns names the last: "flow runs" are no flows, and no task runs either.
    """
    heads = {term for one in hits.values() for term in one.subject[-1:]}
    for clause in re.split(r"[,;:(]|'s\b", text):
        said = list(_joined(words(clause), heads))
        stems = tuple(map(stem, said))
        for end, word in enumerate(said, 1):
            if stems[end - 1] in heads and (is_plural(word) or heads.isdisjoint(stems[end : end + 1])):
                found = [number for number, one in hits.items() if one.subject[-1:] == stems[end - 1 : end]]
                exact = [number for number in found if hits[number].subject[-2:] == stems[:end][-2:]]
                yield exact or found, is_plural(word)


def _joined(said: list[str], heads: set[str]) -> Iterator[str]:
    """With "config maps" as one word, where the API has `/configmaps`."""
    while said:
        sizes = range(min(_LONGEST_COMPOUND, len(said)), 1, -1)
        size = next((size for size in sizes if stem("".join(said[:size])) in heads), 1)
        yield "".join(said[:size])
        said = said[size:]
