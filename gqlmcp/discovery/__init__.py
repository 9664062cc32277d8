"""What an agent reads to find its way: search, the tree of domains, and slices of the schema."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Literal

from gqlmcp.catalog.model import Operation
from gqlmcp.discovery.render import guide
from gqlmcp.discovery.render.answers import LISTINGS, Answers, call
from gqlmcp.discovery.render.outline import is_required, worth_showing
from gqlmcp.discovery.render.text import clip, size
from gqlmcp.discovery.search.ranking import Ranker
from gqlmcp.discovery.tree import Domain, Named, Tree, TreeEntry
from gqlmcp.errors import did_you_mean
from gqlmcp.schema import Api
from gqlmcp.schema.api import VIEWS_KEPT
from gqlmcp.schema.members import is_list
from gqlmcp.settings import Settings

__all__ = ["Discovery"]

_CURSOR = re.compile(r"(.*)#([0-9]{1,9})", re.DOTALL)
_LONGEST_NAME = 1_000
_LONGEST_ECHO = 80
_MAP_BYTES = 450


class Discovery:
    """Making one costs nothing: each part is built when it is first needed. No answer raises."""

    def __init__(self, api: Api, settings: Settings) -> None:
        self._api = api
        self._settings = settings
        self._views = lru_cache(VIEWS_KEPT)(lambda view: Discovery(view, settings))

    def for_scopes(self, scopes: frozenset[str]) -> "Discovery":
        api = self._api.for_scopes(scopes)
        return self if api is self._api else self._views(api)

    @cached_property
    def mode(self) -> Literal["simple", "progressive", "tools"]:
        if self._settings.mode != "auto":
            return self._settings.mode
        few = len(self._api.routes) <= self._settings.progressive_threshold
        return "simple" if few and self._sdl_fits else "progressive"

    @cached_property
    def instructions(self) -> str:
        if self._settings.instructions is not None:
            return self._settings.instructions
        # Every caller gets the same, so they name only the domains that need no scope.
        domains = list(self.for_scopes(frozenset())._tree.domains.values())
        writes = self._api.schema.mutation_type is not None
        return guide.instructions(self._api.catalog.title, self.mode, domains, writes)

    def get_schema(self) -> str:
        return self._api.sdl if self._sdl_fits else self._overview

    def search(self, query: str) -> str:
        ranking = self._ranker.rank(query)
        if not ranking.found:
            advice = f"Try other words, or list_domains().{self._map}{self._down}"
            return f"# Nothing matches {_echo(query)}. {advice}"
        return self._answers.hits(ranking) + self._down

    def list_domains(self) -> str:
        return self._domains_from(0) + self._down

    def list_queries(self, domain: str) -> str:
        return self._listing(domain, writes=False)

    def list_mutations(self, domain: str) -> str:
        return self._listing(domain, writes=True)

    def get_query_schema(self, domain: str) -> str:
        """A domain's slice, or any type, operation or directive in full."""
        name, start = _split(domain)
        found = self._tree.find(name)
        domains = [one for one in found if isinstance(one, Domain)]
        found = [*domains] or found
        if len(found) != 1:
            return self._which("get_query_schema", name, found)
        if isinstance(found[0], Domain):
            return self._answers.domain(found[0], start)
        return self._answers.in_full(found[0], start)

    def example(self, operation: Operation | None = None) -> str:
        """A valid query for the operation; without one, a read that is likely to run as it stands."""
        if operation is not None:
            return self._answers.example(self._entries[operation])
        reads = [entry for entry in self._tree.entries if not entry.operation.writes]
        return self._answers.example(min(reads, key=_obstacles)) if reads else "query { __typename }"

    def _listing(self, domain: str, writes: bool) -> str:
        name, start = _split(domain)
        if not name:
            return self._domains_from(start)
        found = self._tree.find_domains(name)
        if not found and self._tree.find(name):
            return f"# That is no domain. Open it with {call('get_query_schema', name[:_LONGEST_ECHO])}"
        if len(found) != 1:
            return self._which(LISTINGS[writes], name, found)
        return self._answers.listing(found[0], writes, start)

    def _domains_from(self, start: int) -> str:
        if not self._tree.domains:
            return "# No operation is exposed."
        return self._answers.domains(start, self._api.catalog.groups)

    def _which(self, tool: str, name: str, found: Sequence[Named]) -> str:
        if not found:
            hint = did_you_mean(name[:_LONGEST_ECHO], self._tree.names_like(name))
            return f"# Nothing is named {_echo(name)}.{hint} Try search_schema.{self._map}"
        calls = ", ".join(call(tool, self._tree.name_of(one)) for one in found)
        return (
            f"# {len(found)} things have that name. Open one: {clip(calls, self._answers.page_bytes - 100)}"
        )

    @cached_property
    def _sdl_fits(self) -> bool:
        return size(self._api.sdl) <= self._settings.max_result_bytes

    @cached_property
    def _overview(self) -> str:
        return self._answers.overview()

    @cached_property
    def _down(self) -> str:
        names = ", ".join(self._api.catalog.down)
        return names and f"\n# These services are down, and not shown: {names}."

    @cached_property
    def _map(self) -> str:
        return guide.domain_map(list(self._tree.domains.values()), _MAP_BYTES)

    @cached_property
    def _tree(self) -> Tree:
        return Tree(self._api)

    @cached_property
    def _entries(self) -> dict[Operation, TreeEntry]:
        return {entry.operation: entry for entry in self._tree.entries}

    @cached_property
    def _answers(self) -> Answers:
        return Answers(self._tree, self._api, self._settings)

    @cached_property
    def _ranker(self) -> Ranker:
        return Ranker([entry.operation for entry in self._tree.entries], self._api.catalog.objects)


def _split(argument: str) -> tuple[str, int]:
    """`orders#40` is the domain `orders` from its 40th item on."""
    text = argument[:_LONGEST_NAME].strip()
    cursor = _CURSOR.fullmatch(text)
    return (cursor[1], int(cursor[2])) if cursor else (text, 0)


def _echo(text: str) -> str:
    return f'"{clip(text, _LONGEST_ECHO)}"'


def _obstacles(entry: TreeEntry) -> tuple[bool, ...]:
    """A sort key for reads: the one with the fewest and mildest of these makes the best first query."""
    operation, field = entry.operation, entry.field
    return (
        any(map(is_required, field.args.values())),
        bool(operation.credentials),
        operation.deprecated or operation.result.kind != "json",
        worth_showing(field.type) is None,
        not is_list(field.type),
    )
