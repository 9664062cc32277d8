"""The types of results."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from graphql import (
    GraphQLBoolean,
    GraphQLField,
    GraphQLList,
    GraphQLNamedType,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLString,
    GraphQLUnionType,
    get_named_type,
)

from gqlmcp.catalog.documented_keys import DocumentedKeys
from gqlmcp.catalog.model import Catalog, Result
from gqlmcp.catalog.names import free_name, key_names
from gqlmcp.catalog.shapes import (
    Anything,
    Choice,
    ListOf,
    Object,
    OneOf,
    Property,
    Ref,
    Scalar,
    Shape,
    reachable,
)
from gqlmcp.catalog.status import Judge
from gqlmcp.schema import scalars
from gqlmcp.schema.bindings import BINDING, Key, Members, Whole
from gqlmcp.schema.notes import DEPRECATED, Sketch, joined, one_of, spelling
from gqlmcp.schema.registry import Registry

FILE = GraphQLObjectType(
    "File",
    {
        key: GraphQLField(kind, extensions={BINDING: Key(key)})
        for key, kind in (
            ("content_type", GraphQLString),
            ("size", scalars.BIG_INT),
            ("base64", GraphQLString),
        )
    },
    description="A binary response.",
)
_PLAIN_RESULTS: Mapping[str, GraphQLNamedType] = {
    "none": GraphQLBoolean,
    "text": GraphQLString,
    "binary": FILE,
    "any": scalars.JSON,
}


class Outputs:
    def __init__(self, catalog: Catalog, registry: Registry, judge: Judge) -> None:
        self.fields: dict[str, dict[str, GraphQLField]] = {}
        """The fields of each object that the schema has, by its key. Links are added to them."""
        self._objects = catalog.objects
        self._registry = registry
        self._judge = judge
        results = [operation.result for operation in catalog.operations if operation.callable]
        # One type serves every route that returns the object, so it promises what the weakest does.
        self._unchecked = reachable((r.shape for r in results if r.shape and not r.guaranteed), self._objects)
        self._tags = judge.tags()
        self._types: dict[str, GraphQLObjectType] = {}
        self._unions: dict[tuple[Any, ...], GraphQLUnionType] = {}
        self._unfilled: deque[Object] = deque()

    def of_result(self, result: Result) -> tuple[Any, Sketch | None]:
        """The nullable type of a route's field, with all the types beneath it complete."""
        if result.kind in _PLAIN_RESULTS or result.shape is None:
            return self._registry.add(_PLAIN_RESULTS[result.kind]), None
        kind = self._nullable(result.shape, result.guaranteed)
        sketch = self._sketch(result.shape, kind)
        while self._unfilled:
            self._fill(self._unfilled.popleft())
        return kind, sketch

    def _nullable(self, shape: Shape, checked: bool) -> Any:
        if isinstance(shape, ListOf):
            return GraphQLList(self._type(shape.item, checked, present=True))
        return self._named(shape)

    def _type(self, shape: Shape, checked: bool, present: bool) -> Any:
        kind = self._nullable(shape, checked)
        promised = checked and present and not _may_be_null(shape)
        return GraphQLNonNull(kind) if promised else kind

    def _named(self, shape: Shape) -> GraphQLNamedType:
        if isinstance(shape, Ref):
            return self._object(shape.key) if self._is_selectable(shape.key) else scalars.JSON
        return self._union(shape) if isinstance(shape, OneOf) else self._registry.leaf(shape)

    def _is_selectable(self, key: str) -> bool:
        return key in self._types or bool(self._objects[key].readable)

    def _object(self, key: str) -> GraphQLObjectType:
        if key not in self._types:
            holder = self._objects[key]
            name = self._registry.free(holder.name, identity=key)
            self._types[key] = GraphQLObjectType(
                name, {}, description=holder.description, extensions={BINDING: DocumentedKeys(holder)}
            )
            # Filled in place. Given to the constructor, each legal name would be checked letter by letter.
            self.fields[key] = self._types[key].fields
            self._registry.add(self._types[key])
            self._unfilled.append(holder)
        return self._types[key]

    def _union(self, shape: OneOf) -> GraphQLNamedType:
        classifier = self._judge.classifier(shape)
        if classifier is None:
            return scalars.JSON
        keys = tuple(member.key for member in shape.members if isinstance(member, Ref))
        identity = (shape.name, keys, shape.tags, shape.fallback)
        if identity not in self._unions:
            members = [self._object(key) for key in keys]
            names: dict[str | None, str] = {key: self._types[key].name for key in keys}
            binding = Members(lambda value: names.get(classifier.pick(value)))
            name = self._registry.free(shape.name or "Union", identity=identity)
            union = GraphQLUnionType(name, members, extensions={BINDING: binding})
            self._unions[identity] = self._registry.add(union)
        return self._unions[identity]

    def _sketch(self, shape: Shape, kind: Any) -> Sketch | None:
        if get_named_type(kind) is not scalars.JSON or isinstance(shape, Ref):
            return None
        return Sketch(shape, self._named)

    def _fill(self, holder: Object) -> None:
        kind, fields = self._types[holder.key], self.fields[holder.key]
        names = key_names([item.key for item in holder.properties])
        for item in holder.readable:
            shown = _as_tag(item) if (holder.key, item.key) in self._tags else item
            fields[names[item.key]] = self._field(shown, kind, holder.key not in self._unchecked)
        if recursive := ", ".join(_recursive(fields)):
            note = f"Selecting {recursive} returns the whole subtree: the innermost selection repeats."
            kind.description = joined(kind.description, note)
        if holder.open:
            fields[free_name("_json", fields)] = GraphQLField(
                scalars.JSON,
                description="The whole object, with keys that are not listed here.",
                extensions={BINDING: Whole()},
            )

    def _field(self, item: Property, holder: GraphQLObjectType, checked: bool) -> GraphQLField:
        kind = self._type(item.shape, checked, item.required)
        sketch = self._sketch(item.shape, kind)
        binding = {BINDING: Key(item.key, recursive=get_named_type(kind) is holder)}
        return GraphQLField(
            kind,
            description=joined(item.description, spelling(item.key), sketch.note if sketch else None),
            deprecation_reason=DEPRECATED if item.deprecated else None,
            extensions=binding | sketch.extensions if sketch else binding,
        )


def _may_be_null(shape: Shape) -> bool:
    """Pydantic writes a float that is NaN or infinite as null, unless bounds on both sides rule those out."""
    if isinstance(shape, OneOf):
        return shape.nullable or any(map(_may_be_null, shape.members))
    if isinstance(shape, Scalar) and shape.kind == "number" and not shape.nullable:
        bounds = shape.constraints.keys()
        return not (bounds & {"minimum", "exclusiveMinimum"} and bounds & {"maximum", "exclusiveMaximum"})
    return shape.nullable or isinstance(shape, Anything)


def _as_tag(item: Property) -> Property:
    """One query can select a field on several members of a union only if it has the same type in each."""
    if not isinstance(item.shape, Choice):
        return replace(item, required=False)
    is_text = all(isinstance(value, str) for value in item.shape.values)
    shape = Scalar(kind="string") if is_text else Anything()
    return replace(
        item, shape=shape, required=False, description=joined(item.description, one_of(item.shape))
    )


def _recursive(fields: Mapping[str, GraphQLField]) -> Iterator[str]:
    return (name for name, field in fields.items() if field.extensions[BINDING].recursive)
