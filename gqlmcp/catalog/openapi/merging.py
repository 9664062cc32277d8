"""`allOf`, and a `$ref` with keywords beside it, as one schema."""

from dataclasses import dataclass, field, replace
from typing import Any

from gqlmcp.catalog.names import pascal
from gqlmcp.catalog.openapi.document import FORMER_NAME, Document, Node, as_dict, as_list, reference_of
from gqlmcp.catalog.openapi.keywords import types_of
from gqlmcp.catalog.openapi.typenames import TypeNames

_SHAPING = frozenset(
    {"$ref", "allOf", "oneOf", "anyOf", "properties", "required", "items", "prefixItems", "enum", "const"}
    | {"additionalProperties", "patternProperties", "unevaluatedProperties"}
)


@dataclass(slots=True)
class Declaration:
    """The schema of one property, with the name of the object that declares it."""

    node: Any
    owner: str
    earlier_owners: tuple[str, ...] = ()


@dataclass(slots=True)
class Merged:
    keywords: Node = field(default_factory=dict)
    properties: dict[str, Declaration] = field(default_factory=dict)
    required: set[str] = field(default_factory=set)
    alternatives: list[list[Node]] = field(default_factory=list)
    """The members of each `oneOf` and `anyOf`. A value fits one member of every list."""
    sources: set[int] = field(default_factory=set)
    """The ids of the nodes that were merged."""

    @property
    def members(self) -> list[Node]:
        return [member for members in self.alternatives for member in members]


def shapes_a_value(node: Any) -> bool:
    """False for a schema that only annotates or narrows another."""
    return isinstance(node, dict) and not _SHAPING.isdisjoint(node)


def says_what_it_is(node: Any) -> bool:
    """False for an alternative such as `{required: [a]}`, which leans on the schema around it."""
    return isinstance(node, dict) and ("type" in node or bool(_SHAPING.intersection(node) - {"required"}))


def wrapped(node: Node) -> Any:
    """The one schema that this node merely annotates, as `allOf: [$ref]` does; else None."""
    members = as_list(node.get("allOf"))
    shaping = [member for member in members if shapes_a_value(member)]
    if _SHAPING.intersection(node) == {"allOf"} and (len(shaping) == 1 or len(members) == 1):
        return (shaping or members)[0]
    return None


def is_plain_reference(node: Node) -> bool:
    return reference_of(node) is not None and (len(node) == 1 or len(_SHAPING.intersection(node)) == 1)


class Merger:
    def __init__(self, document: Document, names: TypeNames) -> None:
        self._document = document
        self._names = names
        # A cycle of schemas ends only if the same two declarations always add up to the same node.
        self._sums: dict[tuple[int, int], Node] = {}

    def merge(self, node: Node, name: str) -> Merged:
        """Later parts refine earlier ones, and the node's own keywords come last."""
        merged = Merged()
        pending = [(node, name, False)]
        while pending:
            part, owner, expanded = pending.pop()
            if expanded:
                self._absorb(merged, part, owner, inherited=part is not node)
            elif id(part) not in merged.sources:
                merged.sources.add(id(part))
                pending.append((part, owner, True))
                members = reversed(as_list(part.get("allOf")))
                pending += [(member, owner, False) for member in members if isinstance(member, dict)]
                if (reference := reference_of(part)) and (
                    target := as_dict(self._document.target(reference))
                ):
                    pending.append((target, self._names.of_reference(reference), False))
        return merged

    def fold(self, merged: Merged, name: str) -> bool:
        """Adds the properties of the alternatives, as optional ones. False if one of them is no object."""
        variants: dict[str, dict[int, Declaration]] = {}
        pending, seen = merged.members, set(merged.sources)
        for member in pending:
            if id(member) not in seen:
                seen.add(id(member))
                variant = self.merge(member, name)
                if set(types_of(variant.keywords)) - {"object"}:
                    return False
                pending += variant.members
                for key, declaration in variant.properties.items():
                    variants.setdefault(key, {})[id(declaration.node)] = declaration
        for key, declarations in variants.items():
            if key not in merged.properties or not says_what_it_is(merged.properties[key].node):
                first, *others = declarations.values()
                either = {"anyOf": [item.node for item in declarations.values()]}
                owners = tuple(item.owner for item in declarations.values())
                merged.properties[key] = Declaration(either, name, owners) if others else first
        return bool(merged.properties)

    def _absorb(self, merged: Merged, part: Node, owner: str, inherited: bool) -> None:
        former = (pascal(str(part[FORMER_NAME])),) if FORMER_NAME in part else ()
        for key, child in as_dict(part.get("properties")).items():
            later = Declaration(child, owner, former)
            earlier = merged.properties.get(key)
            if earlier is not None:
                owners = (*earlier.earlier_owners, earlier.owner, *former, owner)
                later = replace(self._refined(earlier, later), earlier_owners=owners)
            merged.properties[key] = later
        merged.required.update(key for key in as_list(part.get("required")) if isinstance(key, str))
        for word in ("oneOf", "anyOf"):
            members = [as_dict(member) for member in as_list(part.get(word))]
            # A base that lists its subtypes says nothing more about the subtype that extends it.
            if any(map(says_what_it_is, members)) and not (inherited and self._lists(members, merged)):
                merged.alternatives.append(members)
        merged.keywords.update(part)

    def _lists(self, members: list[Node], merged: Merged) -> bool:
        references = filter(None, map(reference_of, members))
        return any(id(self._document.target(reference)) in merged.sources for reference in references)

    def _refined(self, earlier: Declaration, later: Declaration) -> Declaration:
        """Two declarations of an object add up. Of any other value, the later one is the narrower."""
        first, second = earlier.node, later.node
        if not as_dict(second):
            return earlier
        narrows = not shapes_a_value(second)
        if not shapes_a_value(first):
            return Declaration(as_dict(first) | second, later.owner) if narrows else later
        if not (narrows or "properties" in second or not says_what_it_is(second)):
            return later
        both = self._sums.setdefault((id(first), id(second)), {"allOf": [first, second]})
        return Declaration(both, earlier.owner if narrows else later.owner)
