"""The callable operations in their groups, and everything that can be opened by name."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from graphql import GraphQLDirective, GraphQLField, GraphQLNamedType, GraphQLObjectType, get_named_type

from gqlmcp.catalog.model import Operation
from gqlmcp.discovery.lists import paging_mark
from gqlmcp.discovery.render.text import clip, first_sentence, sentences
from gqlmcp.discovery.search.vocabulary import READS
from gqlmcp.discovery.search.words import name_terms, terms, words
from gqlmcp.schema import Api
from gqlmcp.schema.bindings import Group, Route, binding_of

GroupField = tuple[str, str, str]
"""On the way down to an operation: a group type, its field, and that field's type."""

_LONGEST_BRIEF, _LONGEST_NOTE = 72, 130
_QUOTED_SIGN = re.compile(r"""[`'"](?:[~*@_-]|all|me|self|current|latest|default)[`'"]""")
_MOST_COMPARED = 300


@dataclass(frozen=True, eq=False)
class TreeEntry:
    operation: Operation
    field: GraphQLField
    holder: str
    """The name of the group type that has the field."""
    steps: tuple[GroupField, ...]

    @cached_property
    def brief(self) -> str:
        """A few words that its name does not already say. FastAPI's own summary is only the name again."""
        operation = self.operation
        if operation.summary and words(operation.summary) != words(operation.name):
            text = clip(operation.summary, _LONGEST_BRIEF)
        else:
            text = first_sentence(operation.description, _LONGEST_BRIEF) or clip(
                operation.label, _LONGEST_BRIEF
            )
        said = {*name_terms(operation.field), *name_terms(operation.method), *READS, "id", "api"}
        return "" if said.issuperset(terms(text)) else text

    @cached_property
    def argument_note(self) -> str:
        """A sentence of its description that quotes a special value for a path's variable, such as `~`."""
        names = [one.name for one in self.operation.parameters if one.location == "path"]
        for sentence in sentences(self.operation.description, _LONGEST_NOTE):
            if _QUOTED_SIGN.search(sentence) and not set(names).isdisjoint(re.findall(r"\w+", sentence)):
                return sentence
        return ""

    @cached_property
    def paging_mark(self) -> str:
        return paging_mark(self.operation, self.field)


@dataclass(frozen=True, slots=True)
class Domain:
    path: tuple[str, ...]
    entries: list[TreeEntry]
    """Its operations and those of the domains inside it, reads first."""

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def count(self, writes: bool) -> int:
        return sum(entry.operation.writes == writes for entry in self.entries)


Named = Domain | TreeEntry | GraphQLNamedType | GraphQLDirective


class Tree:
    def __init__(self, api: Api) -> None:
        self._api = api
        roots = filter(None, (api.schema.query_type, api.schema.mutation_type))
        self.entries = [entry for root in roots for entry in _walk(root, ())]
        within: defaultdict[tuple[str, ...], list[TreeEntry]] = defaultdict(list)
        for entry in self.entries:
            for depth in range(len(entry.operation.group)):
                within[entry.operation.group[: depth + 1]].append(entry)
        self.domains = {".".join(path): Domain(path, within[path]) for path in sorted(within)}

    def find(self, name: str) -> list[Named]:
        """What is spelled exactly so; failing that, in any case and with any separators."""
        return self._exact.get(name) or self._loose.get(_loosely(name), [])

    def find_domains(self, name: str) -> list[Domain]:
        if name in self.domains:
            return [self.domains[name]]
        return [found for found in self._loose.get(_loosely(name), []) if isinstance(found, Domain)]

    def name_of(self, found: Named) -> str:
        """A name that `find` resolves to this and nothing else."""
        if isinstance(found, GraphQLDirective):
            return f"@{found.name}"
        if isinstance(found, TreeEntry):
            plain = found.operation.field
            return plain if self._exact[plain] == [found] else _rooted(found)
        if isinstance(found, Domain):
            return found.name
        return found.name if self._exact[found.name] == [found] else f"type {found.name}"

    def names_like(self, name: str) -> list[str]:
        """Candidates for "did you mean": a few hundred names that begin or end as this one does."""
        start, end = name[:2].lower(), name[-2:].lower()
        fields = (entry.operation.name for entry in self.entries)
        known = (*self.domains, *fields, *self._api.schema.type_map)
        like = (other for other in known if other[:2].lower() == start or other[-2:].lower() == end)
        return heapq.nsmallest(_MOST_COMPARED, like, key=lambda other: abs(len(other) - len(name)))

    @cached_property
    def _exact(self) -> dict[str, list[Named]]:
        exact: defaultdict[str, list[Named]] = defaultdict(list)
        for name, type_ in self._api.schema.type_map.items():
            exact[name].append(type_)
            exact[f"type {name}"].append(type_)
        for directive in self._api.schema.directives:
            exact[f"@{directive.name}"].append(directive)
        for entry in self.entries:
            for name in (entry.operation.field, _rooted(entry), entry.operation.label):
                exact[name].append(entry)
        return {**exact, **{name: [domain] for name, domain in self.domains.items()}}

    @cached_property
    def _loose(self) -> dict[str, list[Named]]:
        loose: defaultdict[str, dict[int, Named]] = defaultdict(dict)
        for name, found in self._aliases():
            loose[_loosely(name)][id(found)] = found
        return {name: list(found.values()) for name, found in loose.items() if name}

    def _aliases(self) -> Iterator[tuple[str, Named]]:
        for domain in self.domains.values():
            yield from ((domain.name, domain), (domain.path[-1], domain))
        for entry in self.entries:
            operation = entry.operation
            names = (operation.name, operation.field, _rooted(entry), f"{entry.holder}.{operation.name}")
            yield from ((name, entry) for name in (*names, operation.operation_id or ""))
            if operation.tags and operation.group:
                yield operation.tags[0], self.domains[".".join(operation.group)]
        yield from self._api.schema.type_map.items()
        yield from ((directive.name, directive) for directive in self._api.schema.directives)


def _walk(group: GraphQLObjectType, steps: tuple[GroupField, ...]) -> Iterator[TreeEntry]:
    for name, field in group.fields.items():
        binding, inner = binding_of(field), get_named_type(field.type)
        if isinstance(binding, Route) and binding.operation.callable:
            yield TreeEntry(binding.operation, field, group.name, steps)
        elif isinstance(binding, Group) and binding.path and isinstance(inner, GraphQLObjectType):
            yield from _walk(inner, (*steps, (group.name, name, str(field.type))))


def _rooted(entry: TreeEntry) -> str:
    return f"{'Mutation' if entry.operation.writes else 'Query'}.{entry.operation.field}"


def _loosely(name: str) -> str:
    return "".join(words(name))
