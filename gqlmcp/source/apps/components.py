"""The components of several documents, as one set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from gqlmcp.catalog.openapi.document import Node

_PREFIX = "#/components/"


class Components:
    """Equal components are shared. One that differs from an earlier namesake gets a longer name."""

    def __init__(self) -> None:
        self.merged: dict[str, Node] = {}

    def absorb(self, components: Mapping[str, Any], users: Any, prefix: str) -> Any:
        """Add the components, and return their users with references that fit the merged set."""
        incoming = {
            f"{kind}/{name}": component
            for kind, named in components.items()
            if isinstance(named, dict)
            for name, component in named.items()
        }
        while clashing := self._clashing(incoming):
            names = {key: _longer(key, prefix, incoming) for key in clashing}
            incoming = {names.get(key, key): _renamed(value, names) for key, value in incoming.items()}
            users = _renamed(users, names)
        for key, component in incoming.items():
            kind, _, name = key.partition("/")
            self.merged.setdefault(kind, {}).setdefault(name, component)
        return users

    def _clashing(self, incoming: Node) -> set[str]:
        """Those that differ from their namesake, or refer to one that does."""
        clashing, referrers = set(), defaultdict(list)
        for key, component in incoming.items():
            kind, _, name = key.partition("/")
            if name not in self.merged.get(kind, {}):
                continue
            if self.merged[kind][name] != component:
                clashing.add(key)
            for reference in references(component):
                referrers[reference].append(key)
        pending = list(clashing)
        while pending:
            affected = set(referrers[pending.pop()]) - clashing
            clashing |= affected
            pending += affected
        return clashing


def references(value: Any) -> Iterator[str]:
    """The `kind/name` of each component that the value refers to."""
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references(item)
    elif isinstance(value, str) and value.startswith(_PREFIX):
        yield "/".join(value.split("/")[2:4])


def _longer(key: str, prefix: str, taken: Node) -> str:
    longer = key.replace("/", f"/{prefix}", 1)
    return _longer(longer, prefix, taken) if longer in taken else longer


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, list):
        return [_renamed(item, names) for item in value]
    if isinstance(value, dict):
        copy = {key: _renamed(item, names) for key, item in value.items()}
        if "responses" in copy and isinstance(copy.get("security"), list):
            copy["security"] = [_renamed_schemes(requirement, names) for requirement in copy["security"]]
        return copy
    if isinstance(value, str):
        # Any string, since a discriminator's mapping holds references too.
        for key in references(value):
            return value.replace(_PREFIX + key, _PREFIX + names.get(key, key), 1)
    return value


def _renamed_schemes(requirement: Node, names: Mapping[str, str]) -> Node:
    kind = "securitySchemes/"
    return {names.get(kind + name, name).removeprefix(kind): scopes for name, scopes in requirement.items()}
