"""JSON Schema to shapes. Objects wait in a queue, so no chain of them can exhaust the stack."""

from collections import deque
from dataclasses import replace
from typing import Any

from gqlmcp.catalog.names import key_names
from gqlmcp.catalog.openapi import keywords
from gqlmcp.catalog.openapi.document import (
    BrokenReference,
    Document,
    Node,
    as_dict,
    as_list,
    as_text,
    is_true,
    reference_of,
)
from gqlmcp.catalog.openapi.merging import (
    Declaration,
    Merged,
    Merger,
    is_plain_reference,
    says_what_it_is,
    shapes_a_value,
    wrapped,
)
from gqlmcp.catalog.openapi.typenames import TypeNames, inside, is_inline
from gqlmcp.catalog.openapi.unions import or_null, unite
from gqlmcp.catalog.shapes import Anything, ListOf, MapOf, Object, OneOf, Property, Ref, Shape

MAX_NESTING = 32
"""Of lists, maps and unions with no object between them. What lies deeper is `JSON`."""
ANYTHING = Anything()
_COMPOSITE = frozenset({"$ref", "allOf", "oneOf", "anyOf", "properties"})


class ShapeReader:
    def __init__(self, document: Document, honour_access: bool, names: TypeNames) -> None:
        """FastAPI does not act on `readOnly` and `writeOnly`, so for its apps nor do we."""
        self.names = names
        self.objects: dict[str, Object] = {}
        self._document = document
        self._merger = Merger(document, self.names)
        self._honour_access = honour_access
        # Holding the node keeps its id from being reused.
        self._shapes: dict[int, tuple[Node, Shape]] = {}
        self._unread: deque[tuple[str, Merged, bool]] = deque()

    def read(self, node: Any, name: str) -> Shape:
        """The node's shape, with every object that it needs now in `objects`."""
        shape = keywords.plain_scalar(node) or self._shape(node, name, 0)
        while self._unread:
            key, merged, is_open = self._unread.popleft()
            self.objects[key] = self._object(key, merged, is_open)
        return shape

    def annotations(self, schema: Any) -> Node:
        """The keywords that describe one use of a schema: its own, over those of what it refers to."""
        node = as_dict(schema)
        if "$ref" not in node and "allOf" not in node:
            return node
        found: Node = {}
        for member in as_list(node.get("allOf")):
            if not shapes_a_value(member):
                found |= as_dict(member)
        try:
            target = self._document.resolve(wrapped(node) or node)
        except BrokenReference:
            target = {}
        # An object or an enum is a type of its own, which carries the description.
        own_type = not target.keys().isdisjoint(("properties", "enum", "allOf", "oneOf"))
        return (target | {"description": None} if own_type else target) | found | node

    def _shape(self, node: Any, name: str, depth: int) -> Shape:
        if not isinstance(node, dict) or not node or depth > MAX_NESTING:
            return ANYTHING
        try:
            node, name, nullable = self._unwrap(node, name)
            if id(node) not in self._shapes:
                # A list or a union that holds itself finds this in its place.
                self._shapes[id(node)] = (node, ANYTHING)
                self._shapes[id(node)] = (node, self._build(node, name, depth + 1))
        except BrokenReference as error:
            self._shapes[id(node)] = (node, broken := Anything(problem=str(error)))
            return broken
        return or_null(self._shapes[id(node)][1], nullable)

    def _unwrap(self, node: Node, name: str) -> tuple[Node, str, bool]:
        nullable, seen = False, set()
        while ("$ref" in node or "allOf" in node) and id(node) not in self._shapes:
            if id(node) in seen:
                raise BrokenReference(reference_of(node) or name, "leads back to itself")
            seen.add(id(node))
            if is_plain_reference(node):
                inner, name = self._document.target(node["$ref"]), self.names.of_reference(node["$ref"])
            elif (inner := wrapped(node)) is None:
                break
            annotating = [part for part in as_list(node.get("allOf")) if part is not inner]
            nullable = nullable or any(keywords.allows_null(as_dict(part)) for part in (node, *annotating))
            node = as_dict(inner)
        return node, name, nullable

    def _build(self, node: Node, name: str, depth: int) -> Shape:
        if _COMPOSITE.isdisjoint(node):
            return self._by_type(node, name, depth)
        merged = self._merger.merge(node, name)
        if merged.alternatives and (merged.properties or all(map(says_what_it_is, merged.members))):
            shape = self._alternatives(merged, name, depth)
        elif merged.properties and "object" in (types := keywords.types_of(merged.keywords)):
            # The subtypes that a discriminator names have keys of their own.
            holder = self._queue(merged, name, is_open="discriminator" in node)
            others = [self._of_type(merged.keywords, kind, name, depth) for kind in types if kind != "object"]
            shape = unite([holder, *others], name)
        else:
            shape = self._by_type(merged.keywords, name, depth)
        return or_null(shape, keywords.allows_null(merged.keywords))

    def _by_type(self, node: Node, name: str, depth: int) -> Shape:
        types = keywords.types_of(node)
        if "array" not in types and "object" not in types and (choice := keywords.choice_of(node, name)):
            return choice
        if not types:
            return ANYTHING
        shape = unite([self._of_type(node, kind, name, depth) for kind in types], name)
        return or_null(shape, keywords.allows_null(node))

    def _of_type(self, node: Node, kind: str, name: str, depth: int) -> Shape:
        if kind == "array":
            item = self._items(node, name if is_inline(name) else inside(name, "Item"), depth)
            return ListOf(item=item, constraints=keywords.constraints_of(node))
        if kind == "object":
            values = [*as_dict(node.get("patternProperties")).values(), node.get("additionalProperties")]
            name = inside(name, "Value")
            shapes = [self._shape(value, name, depth) for value in values if value]
            return MapOf(value=unite(shapes or [ANYTHING], name))
        return keywords.scalar_of(node, kind)

    def _items(self, node: Node, name: str, depth: int) -> Shape:
        rest = node.get("items")
        items = [*as_list(node.get("prefixItems")), *as_list(rest), *([rest] if as_dict(rest) else [])]
        shapes = [self._shape(item, name, depth) for item in items]
        return unite(shapes or [ANYTHING], name)

    def _alternatives(self, merged: Merged, name: str, depth: int) -> Shape:
        present = [member for member in merged.members if not keywords.is_null(member)]
        if self._is_union(merged, present):
            names = [self._member_name(name, member) if len(present) > 1 else name for member in present]
            shapes = [
                self._shape(_with_items(m, merged), n, depth) for m, n in zip(present, names, strict=True)
            ]
            shape = unite(shapes or [ANYTHING], name)
            if isinstance(shape, OneOf):
                shape = self._tagged(shape, merged.keywords, list(zip(present, shapes, strict=True)), depth)
        else:
            shape = self._queue(merged, name, is_open=False) if self._merger.fold(merged, name) else ANYTHING
        return or_null(shape, len(present) < len(merged.members))

    def _is_union(self, merged: Merged, members: list[Node]) -> bool:
        """Whether a member describes the whole value, with nothing to add from beside it."""
        if len(merged.alternatives) > 1:
            return False
        keys = merged.properties.keys()
        return not keys or (
            "discriminator" in merged.keywords
            and all(keys <= self._merger.merge(member, "").properties.keys() for member in members)
        )

    def _member_name(self, union: str, member: Node) -> str:
        """A member without a name goes by its title, else by the value of its tag."""
        if "$ref" in member:
            return union
        properties = self._merger.merge(member, union).properties.values()
        choices = (keywords.choice_of(as_dict(item.node), union) for item in properties)
        tags = (str(choice.values[0]) for choice in choices if choice and len(choice.values) == 1)
        return inside(union, (as_text(member.get("title")) or next(tags, "Option"))[:40])

    def _tagged(self, union: OneOf, node: Node, members: list[tuple[Any, Shape]], depth: int) -> OneOf:
        """The union with the values of its discriminator: those mapped, else the components' names."""
        discriminator = as_dict(node.get("discriminator"))
        if not (tag := as_text(discriminator.get("propertyName"))):
            return union
        keys = {shape.key for shape in union.members if isinstance(shape, Ref)}

        def key_of(target: Any) -> str | None:
            if not isinstance(target, str):
                return None
            reference = target if "/" in target else f"#/components/schemas/{target}"
            shape = self._shape({"$ref": reference}, "", depth)
            return shape.key if isinstance(shape, Ref) and shape.key in keys else None

        mapping = as_dict(discriminator.get("mapping"))
        tags: dict[Any, str] = {value: key for value, target in mapping.items() if (key := key_of(target))}
        mapped = set(tags.values())
        for member, shape in members:
            if isinstance(shape, Ref) and shape.key not in mapped and (path := reference_of(member)):
                tags.setdefault(path.rpartition("/")[2], shape.key)
        fallback = key_of(discriminator.get("defaultMapping"))
        return replace(union, discriminator=tag, tags=tuple(tags.items()), fallback=fallback)

    def _queue(self, merged: Merged, name: str, is_open: bool) -> Ref:
        key = self.names.claim(name, list(merged.properties))
        extras = ("additionalProperties", "unevaluatedProperties")
        declared = any(merged.keywords.get(word, False) not in (False, "false", None) for word in extras)
        self._unread.append((key, merged, is_open or declared or "patternProperties" in merged.keywords))
        return Ref(key=key)

    def _object(self, key: str, merged: Merged, is_open: bool) -> Object:
        declarations = merged.properties | _only_required(merged, key)
        names = key_names(list(declarations))
        properties = tuple(
            self._property(wire, declaration, names[wire], wire in merged.required)
            for wire, declaration in declarations.items()
            if declaration.node is not False
        )
        description = as_text(merged.keywords.get("description"))
        # Links and paging are read from names as the service wrote them, so its prefix is added later.
        name = key.removeprefix(self.names.prefix)
        return Object(key, name, properties, description, is_open, self.names.of_input(key))

    def _property(self, key: str, declaration: Declaration, name: str, required: bool) -> Property:
        node, notes = declaration.node, self.annotations(declaration.node)
        return Property(
            key,
            keywords.plain_scalar(node) or self._shape(node, inside(declaration.owner, name), 0),
            required,
            as_text(notes.get("description")),
            is_true(notes.get("deprecated")),
            keywords.default_of(notes),
            self._honour_access and is_true(notes.get("readOnly")),
            self._honour_access and is_true(notes.get("writeOnly")),
            declared_by=(*declaration.earlier_owners, declaration.owner),
        )


def _only_required(merged: Merged, owner: str) -> dict[str, Declaration]:
    """A key may be required and not be among the properties. It then has the schema of any further key."""
    further = merged.keywords.get("additionalProperties")
    if further is False or merged.properties.keys() >= merged.required:
        return {}
    node = {} if "patternProperties" in merged.keywords else as_dict(further)
    return {key: Declaration(node, owner) for key in sorted(merged.required - merged.properties.keys())}


def _with_items(member: Node, merged: Merged) -> Node:
    """`items` beside a `oneOf` holds for a member that only says it is an array."""
    if member.get("type") == "array" and "items" not in member and "items" in merged.keywords:
        return member | {"items": merged.keywords["items"]}
    return member
