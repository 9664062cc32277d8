"""Assembles the schema: routes in their groups, and links on their objects."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from graphql import (
    GraphQLArgument,
    GraphQLBoolean,
    GraphQLDeprecatedDirective,
    GraphQLField,
    GraphQLIncludeDirective,
    GraphQLList,
    GraphQLNonNull,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLSkipDirective,
    GraphQLSpecifiedByDirective,
)

from gqlmcp.catalog.media_variants import NOUNS
from gqlmcp.catalog.model import BODY, Body, Catalog, Link, Operation, Parameter, Slot, stand_in
from gqlmcp.catalog.names import argument_slots, free_name, mend, pascal
from gqlmcp.catalog.policy.rights import for_scopes
from gqlmcp.catalog.status import Judge
from gqlmcp.schema.bindings import BINDING, READS, Group, Route
from gqlmcp.schema.directives import SHAPING
from gqlmcp.schema.inputs import Inputs
from gqlmcp.schema.members import ApiSchema
from gqlmcp.schema.notes import DEPRECATED, Sketch, joined
from gqlmcp.schema.outputs import Outputs
from gqlmcp.schema.printing import print_schema
from gqlmcp.schema.readiness import Readiness, assess
from gqlmcp.schema.registry import Registry

VIEWS_KEPT = 32
"""Schemas for different sets of rights that are kept ready."""
_STANDARD = (
    GraphQLSkipDirective,
    GraphQLIncludeDirective,
    GraphQLDeprecatedDirective,
    GraphQLSpecifiedByDirective,
)


@dataclass(frozen=True, eq=False)
class Api:
    catalog: Catalog
    schema: GraphQLSchema
    routes: Mapping[Operation, GraphQLField]
    """The field of each callable operation, and of its `_as_file` or `_as_text` variants."""

    @cached_property
    def sdl(self) -> str:
        return print_schema(self.schema)

    @cached_property
    def scope_sets(self) -> frozenset[frozenset[str]]:
        """Each set of scopes that some operation needs."""
        return frozenset(operation.scopes for operation in self.routes if operation.scopes)

    def for_scopes(self, scopes: frozenset[str]) -> "Api":
        """The API as a caller with these scopes has it. Callers with the same rights share one."""
        held = [needed for needed in self.scope_sets if needed <= scopes]
        return self if len(held) == len(self.scope_sets) else self._views(frozenset[str]().union(*held))

    @cached_property
    def _views(self) -> "Callable[[frozenset[str]], Api]":
        return lru_cache(VIEWS_KEPT)(lambda scopes: build_api(for_scopes(self.catalog, scopes)))

    def readiness(self) -> Readiness:
        return assess(self.catalog)


def build_api(catalog: Catalog) -> Api:
    return _SchemaBuilder(catalog).build()


class _SchemaBuilder:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._operations = [operation for operation in catalog.operations if operation.callable]
        self._variants = catalog.variants
        self._registry = Registry()
        self._outputs = Outputs(catalog, self._registry, Judge(self._operations, catalog.objects))
        self._inputs = Inputs(catalog.objects, self._registry)

    def build(self) -> Api:
        # Results go first, so that an input or a group never takes the name of a model.
        operations = (item for main in self._operations for item in (main, *self._variants.get(main, ())))
        results = {operation: self._outputs.of_result(operation.result) for operation in operations}
        routes = {operation: self._route(operation, *result) for operation, result in results.items()}
        links = tuple(
            self._add_link(link, routes[link.operation])
            for link in self._catalog.links
            if link.owner in self._outputs.fields
        )
        for link in self._catalog.waiting_links:
            if link.owner in self._outputs.fields:
                self._outputs.fields[link.owner][link.field] = self._stand_in(link.operation, link)
        data_types = [self._registry.types[name] for name in sorted(self._registry.types)]
        reads = self._tree("Query", {key: field for key, field in routes.items() if not key.writes})
        writes = self._tree("Mutation", {key: field for key, field in routes.items() if key.writes})
        query = reads[0] if reads else _empty_query()
        for name in self._catalog.down:
            query.fields[mend(name)] = self._stand_in(stand_in(name, mend(name)))
        # Given every type, graphql-core does not recurse to find them, however long their chains are.
        types = [query, *reads[1:], *writes, *data_types]
        mutation = writes[0] if writes else None
        if mutation and reads:
            mutation.fields.setdefault(READS, _reads_in_mutation(query))
        schema = ApiSchema(query, mutation, None, types, (*_STANDARD, *SHAPING), assume_valid=True)
        schema.down = [mend(name) for name in self._catalog.down]
        return Api(replace(self._catalog, links=links), schema, routes)

    def _route(self, operation: Operation, kind: Any, sketch: Sketch | None) -> GraphQLField:
        slots = argument_slots(operation)
        sources: dict[Slot, Parameter | Body] = {item.slot: item for item in operation.parameters}
        if operation.body:
            sources[BODY] = operation.body
        return _field(
            kind,
            {name: self._inputs.argument(sources[slot]) for name, slot in slots.items()},
            description=joined(
                _description(operation),
                sketch.note if sketch else None,
                *map(_variant_note, self._variants.get(operation, ())),
            ),
            deprecation_reason=DEPRECATED if operation.deprecated else None,
            extensions={BINDING: Route(operation, slots), **(sketch.extensions if sketch else {})},
        )

    def _stand_in(self, operation: Operation, link: Link | None = None) -> GraphQLField:
        kind, _ = self._outputs.of_result(operation.result)
        description = f"The service {operation.service} is down. This fails until it is up."
        return _field(kind, {}, description=description, extensions={BINDING: Route(operation, {}, link)})

    def _add_link(self, link: Link, route: GraphQLField) -> Link:
        """Adds the link's field to its object, and returns the link under the name that it got."""
        fields = self._outputs.fields[link.owner]
        if link.field in fields:
            link = replace(link, field=free_name(f"{link.field}_link", fields))
        inherited = {item.slot for item in link.inputs if item.inherited is not None}
        filled = {item.slot for item in link.inputs} - inherited
        slots = {name: slot for name, slot in route.extensions[BINDING].slots.items() if slot not in filled}
        fields[link.field] = _field(
            GraphQLList(route.type) if link.each else route.type,
            {
                name: _inherited(route.args[name]) if slot in inherited else route.args[name]
                for name, slot in slots.items()
            },
            description=f"Calls {link.operation.label}{' for each id' if link.each else ''}.",
            deprecation_reason=route.deprecation_reason,
            extensions=route.extensions | {BINDING: Route(link.operation, slots, link)},
        )
        return link

    def _tree(self, root: str, routes: Mapping[Operation, GraphQLField]) -> list[GraphQLObjectType]:
        """The root type and then its groups, each before those inside it. Empty without routes."""
        members: dict[tuple[str, ...], dict[str, GraphQLField]] = {}
        for operation, field in routes.items():
            for depth in range(len(operation.group)):
                members.setdefault(operation.group[:depth], {})
            members.setdefault(operation.group, {})[operation.name] = field
        types = []
        for path in sorted(members):
            stem = mend(pascal(" ".join(path)) + root)
            name = self._registry.free(stem, f"{stem}Group", identity=path) if path else root
            types.append(self._registry.add(GraphQLObjectType(name, {})))
            types[-1].fields.update(members[path])
            members[path] = types[-1].fields
            if path:
                members[path[:-1]][path[-1]] = GraphQLField(
                    GraphQLNonNull(types[-1]),
                    description=self._catalog.groups.get(path),
                    extensions={BINDING: Group(path)},
                )
        return types


def _field(kind: Any, arguments: dict[str, GraphQLArgument], **options: Any) -> GraphQLField:
    """The constructor would check each argument's name letter by letter, and these are legal already."""
    field = GraphQLField(kind, **options)
    field.args = arguments
    return field


def _inherited(argument: GraphQLArgument) -> GraphQLArgument:
    kind = argument.type.of_type if isinstance(argument.type, GraphQLNonNull) else argument.type
    return GraphQLArgument(kind, description="Default: that of the call which fetched this object.")


def _variant_note(variant: Operation) -> str:
    answer = variant.result.media_type or f"a {NOUNS[variant.result.kind]}"
    return f"Where it answers with {answer}, use {variant.name}."


def _description(operation: Operation) -> str | None:
    summary, description = operation.summary, operation.description
    repeated = summary and description and description.lower().startswith(summary.lower().rstrip("."))
    return "\n\n".join(filter(None, (None if repeated else summary, description))) or None


def _reads_in_mutation(query: GraphQLObjectType) -> GraphQLField:
    description = "Reads, which run at their place among the writes."
    return GraphQLField(GraphQLNonNull(query), description=description, extensions={BINDING: Group(())})


def _empty_query() -> GraphQLObjectType:
    """GraphQL needs a `Query` with a field."""
    return GraphQLObjectType(
        "Query", {"_empty": GraphQLField(GraphQLBoolean, description="No read is exposed.")}
    )
