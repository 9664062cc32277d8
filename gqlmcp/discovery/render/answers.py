"""The text of each discovery answer, within its budget."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from graphql import GraphQLDirective, GraphQLNamedType, get_named_type

from gqlmcp.catalog.policy.suggestions import likely_reads
from gqlmcp.discovery.example.choice import Chooser
from gqlmcp.discovery.example.writer import Example, Examples
from gqlmcp.discovery.render import pages
from gqlmcp.discovery.render.member_scores import Interest
from gqlmcp.discovery.render.outline import Outlines
from gqlmcp.discovery.render.sdl_budget import SdlBudget
from gqlmcp.discovery.render.text import clip, first_sentence, size
from gqlmcp.discovery.search.question import Question
from gqlmcp.discovery.search.ranking import Ranking
from gqlmcp.discovery.search.words import name_terms
from gqlmcp.discovery.tree import Domain, Tree, TreeEntry
from gqlmcp.schema import Api
from gqlmcp.settings import Settings

SEARCH_BYTES = 3_990
_NARROW_SEARCH_BYTES, _LEAST_NARROW_WEIGHT = 2_600, 0.2
"""For a task that needs no other operation to supply an id."""
PAGE_BYTES = 12_000
_TYPES_BYTES = 5_800
"""For the types beneath a thing that is opened in full."""
LISTINGS = {False: "list_queries", True: "list_mutations"}
"""The tools, by whether they list writes."""

_SHAPING = "# Lists: @where(field:, eq:) @sort(by:) @slice(limit:). Leaves: @count @sum. JSON: @pick(paths:)"
_ON_EXPRESSIONS = "# expr also has: not in lower startswith sum(a.b) if else a['b.c']"
_ON_EACH = "# @each takes a sent list; a row's exports pair"
"""These two add what the tools' descriptions have no room for."""
_LOOK_FIRST = (
    "# This answer has no type, so look at it first. Then leave out the paging arguments, select its keys as "
    "fields, and put the directives on its list:"
)
_NO_READ = "# No read matches the question. These operations write."
_OPEN = '# get_query_schema("name") opens any type or operation in full.'
_INTROSPECT = (
    "# The schema is larger than one result. For what is left out, ask graphql_query, starting at Query:\n"
    '# { __type(name: "Query") { fields { name args { name } type { name ofType { name } } } } }'
)
_HITS_SHARE = 0.68
"""The share of a search answer that signatures may take. Optional arguments and types get the rest."""
_OPERATIONS_SHARE = 0.5
"""The share of a domain's page that signatures may take. Their types get the rest."""
_SIGNATURES_SHARE = 0.75
"""The same for a listing, where optional arguments get the rest."""
_LONGEST_ABOUT = 80
_LEAST_ROOM = 300
_LEAST_WORTH = 0.02
_MOST_HITS = 13


def call(tool: str, name: str, start: int = 0) -> str:
    return f"{tool}({json.dumps(f'{name}#{start}' if start else name)})"


class Answers:
    def __init__(self, tree: Tree, api: Api, settings: Settings) -> None:
        self._tree = tree
        self._outlines = Outlines()
        self._described: dict[str, list[pages.Line]] = {}
        self._examples = Examples(api.catalog.objects, settings.max_depth)
        self._result_bytes = settings.max_result_bytes
        self.page_bytes = min(PAGE_BYTES, settings.max_result_bytes)

    def example(self, entry: TreeEntry) -> str:
        return self._plain_example(entry).text

    def hits(self, ranking: Ranking) -> str:
        narrow = ranking.task.needs_only_lists
        limit = min(_NARROW_SEARCH_BYTES if narrow else SEARCH_BYTES, self._result_bytes)
        interest = Interest(self._outlines, ranking.terms)
        choice = Chooser(ranking, self._tree.entries, self._examples, interest).choice()
        best, example = choice.hits[0][0], choice.example
        opening = [] if example or ranking.reads or not ranking.task.only_reads else [_NO_READ]
        usage = [_SHAPING, _ON_EXPRESSIONS, *([] if ranking.task.only_reads else [_ON_EACH])]
        ending = [_OPEN, *usage, *(_example_lines(example, limit) if example else ())]
        room = limit - _size([*opening, *ending])
        topics = map(name_terms, best.operation.group)
        sdl = SdlBudget(replace(interest, conditions=ranking.terms.difference(*topics)))
        if example:
            for path in example.uses:
                sdl.pin(get_named_type((example.lister or example.entry).field.type), path)
        if not sdl.add(*choice.hits[0], room):
            ending.insert(0, self._too_big(best))
            room = limit - _size([*opening, *ending])
        for entry, weight in choice.hits[1:_MOST_HITS]:
            if weight >= _LEAST_NARROW_WEIGHT or not narrow:
                sdl.add(entry, weight, int(room * _HITS_SHARE))
        sdl.fill(room, _LEAST_WORTH)
        return "\n".join([*opening, *sdl.lines(), *ending])

    def domains(self, start: int, descriptions: Mapping[tuple[str, ...], str]) -> str:
        lines = []
        for name, domain in self._tree.domains.items():
            counts = ", ".join(filter(None, (_counted(domain, writes=False), _counted(domain, writes=True))))
            about = first_sentence(descriptions.get(domain.path), _LONGEST_ABOUT) or _own_tag(domain)
            lines.append(pages.Line(f"# {name}: {counts}{f'. {about}' if about else ''}"))
        return self._page(lines, start, self.page_bytes, "list_queries", "")

    def listing(self, domain: Domain, writes: bool, start: int) -> str:
        """Signatures without types. The reads point to the writes and back, since an API may read by POST."""
        entries = [entry for entry in domain.entries if entry.operation.writes == writes]
        others = _counted(domain, not writes)
        hint = [f"# It has {others}: {call(LISTINGS[not writes], domain.name)}"] if others else []
        if not entries:
            return "\n".join([f"# It has no {LISTINGS[writes].removeprefix('list_')}.", *hint])
        return self._slice(LISTINGS[writes], domain.name, entries, start, [*hint, _OPEN])

    def domain(self, domain: Domain, start: int) -> str:
        examples = map(self._plain_example, domain.entries[start : start + 1])
        ending = [
            _OPEN,
            _SHAPING,
            *(line for one in examples for line in _example_lines(one, self.page_bytes)),
        ]
        return self._slice("get_query_schema", domain.name, domain.entries, start, ending)

    def overview(self) -> str:
        """As much of the whole schema as one result holds, where there is no tool to open the rest."""
        ending = [_SHAPING, _INTROSPECT]
        room = self._result_bytes - _size(ending)
        sdl = SdlBudget(Interest(self._outlines), paths=True)
        for entry in self._tree.entries:
            sdl.add(entry, 1, int(room * _SIGNATURES_SHARE))
        sdl.fill(room)
        return "\n".join([*sdl.lines(), *ending])

    def in_full(self, found: TreeEntry | GraphQLNamedType | GraphQLDirective, start: int) -> str:
        """All of one thing, then as much of the types that it names as fits."""
        name = self._tree.name_of(found)
        if name not in self._described:
            self._described[name] = pages.describe(found)
        ending = []
        if isinstance(found, TreeEntry) and not start:
            ending = _example_lines(self._plain_example(found), self.page_bytes)
        room = self.page_bytes - _size(ending)
        text = self._page(self._described[name], start, room, "get_query_schema", name)
        types = self._types_beneath(found, min(_TYPES_BYTES, room - _size([text, _OPEN])))
        return "\n".join([text, *types, *([_OPEN] if types else []), *ending])

    def _types_beneath(self, found: TreeEntry | GraphQLNamedType | GraphQLDirective, room: int) -> list[str]:
        if isinstance(found, GraphQLDirective) or room < _LEAST_ROOM:
            return []
        sdl = SdlBudget(Interest(self._outlines))
        sdl.offer_beneath(found.field if isinstance(found, TreeEntry) else found)
        if isinstance(found, TreeEntry):
            sdl.offer_result(found.field, 1)
        sdl.fill(room, _LEAST_WORTH)
        return list(sdl.lines())

    def _page(self, lines: Sequence[pages.Line], start: int, limit: int, tool: str, name: str) -> str:
        if start >= len(lines):
            return _past_the_end(tool, name)
        return pages.page(lines, start, limit, lambda end: _onward(tool, name, end, len(lines), " lines"))

    def _slice(
        self, tool: str, name: str, entries: Sequence[TreeEntry], start: int, ending: list[str]
    ) -> str:
        """The operations from `start` that fit, beneath their real group types."""
        if start >= len(entries):
            return _past_the_end(tool, name)
        types = tool not in LISTINGS.values()
        room = self.page_bytes - _size([*ending, _onward(tool, name, len(entries), len(entries))])
        share = int(room * (_OPERATIONS_SHARE if types else _SIGNATURES_SHARE))
        sdl, end = SdlBudget(Interest(self._outlines), paths=True), start
        while end < len(entries) and sdl.add(entries[end], 1, room if end == start else share, types):
            end += 1
        sdl.fill(room, types=types)
        lines = list(sdl.lines()) or [self._too_big(entries[start])]
        end = max(end, start + 1)
        onward = [_onward(tool, name, end, len(entries))] if end < len(entries) else []
        return "\n".join([*lines, *onward, *ending])

    def _too_big(self, entry: TreeEntry) -> str:
        return f"# Too big to show here: {call('get_query_schema', self._tree.name_of(entry))}"

    def _plain_example(self, entry: TreeEntry) -> Example:
        return self._examples.of(entry, Interest(self._outlines), Question())


def _example_lines(example: Example, limit: int) -> list[str]:
    operation = example.entry.operation
    if example.lister:
        lead = "# Example for graphql_mutation. Make its filter yours, and send it with dry_run: true first:"
    elif likely_reads([operation]) and "@" in example.text:
        lead = (
            "# Example for graphql_mutation. This POST is not marked --read, so directives see one page only:"
        )
    elif example.only_looks:
        lead = _LOOK_FIRST
    elif example.uses[1:] and not operation.writes:
        lead = "# Example for graphql_query, guessed from the task's words. Check its fields and values:"
    else:
        lead = f"# Example for graphql_{'mutation' if operation.writes else 'query'}, with made-up values:"
    return [lead, example.text] if size(example.text) <= limit // 3 else []


def _past_the_end(tool: str, name: str) -> str:
    return f"# That is past the end. The start: {call(tool, name)}"


def _onward(tool: str, name: str, end: int, total: int, unit: str = " operations") -> str:
    return f"# Shown up to {end} of {total}{unit}. Next: {call(tool, name, end)}"


def _counted(domain: Domain, writes: bool) -> str:
    number = domain.count(writes)
    one, many = ("mutation", "mutations") if writes else ("query", "queries")
    return f"{number} {one if number == 1 else many}" if number else ""


def _own_tag(domain: Domain) -> str:
    """A tag in another script, which the domain's name cannot spell."""
    tags = (tag for entry in domain.entries[:1] for tag in entry.operation.tags[:1])
    return next((clip(tag, _LONGEST_ABOUT) for tag in tags if not tag.isascii()), "")


def _size(lines: Iterable[str]) -> int:
    return sum(size(line) + 1 for line in lines)
