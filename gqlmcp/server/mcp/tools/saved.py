"""A typed tool for each saved operation."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from graphql import (
    GraphQLEnumType,
    GraphQLInputObjectType,
    GraphQLInputType,
    GraphQLList,
    GraphQLNonNull,
    is_required_input_field,
)

from gqlmcp.catalog.shapes import Anything, Choice, ListOf, Object, Property, Ref, Scalar, Shape
from gqlmcp.engine.messages import Request
from gqlmcp.server.mcp.tools.definitions import (
    DRY_RUN,
    DRY_RUN_SCHEMA,
    READS,
    WRITES,
    Answer,
    Definition,
    JsonSchema,
    answer_with,
    check_names,
    dry_run_of,
    object_schema,
    result_size_meta,
)
from gqlmcp.server.mcp.tools.json_schemas import SchemaWriter
from gqlmcp.server.mcp.tools.names import shortened, title_of
from gqlmcp.server.mcp.truncation import Advice
from gqlmcp.upstream.messages import Caller

if TYPE_CHECKING:
    from gqlmcp.engine import Engine, SavedOperation

_SCALARS: dict[str, Shape] = {
    "String": Scalar(kind="string"),
    "ID": Scalar(kind="string"),
    "Boolean": Scalar(kind="boolean"),
    "Int": Scalar(kind="integer"),
    "BigInt": Scalar(kind="integer"),
    "Float": Scalar(kind="number"),
    "Decimal": Scalar(kind="number", format="decimal"),
    "UUID": Scalar(kind="string", format="uuid"),
    "DateTime": Scalar(kind="string", format="date-time"),
    "Date": Scalar(kind="string", format="date"),
    "Time": Scalar(kind="string", format="time"),
}


def saved_tool(saved: "SavedOperation", engine: "Engine") -> Definition:
    schema = _input_schema(saved)
    # A variable of that name comes first.
    if previews := saved.writes and DRY_RUN not in schema["properties"]:
        schema["properties"][DRY_RUN] = DRY_RUN_SCHEMA

    async def run(arguments: Mapping[str, Any], caller: Caller) -> Answer:
        check_names(arguments, schema)
        variables = dict(arguments)
        dry_run = previews and dry_run_of(variables.pop(DRY_RUN, None))
        outcome = await engine.execute(Request(saved.query, variables, saved.name, caller, dry_run=dry_run))
        return answer_with(outcome, engine.settings, Advice("narrow it with the arguments"))

    def is_for(scopes: frozenset[str]) -> bool:
        return saved.name in engine.for_scopes(scopes).saved

    description = saved.description or f"Run the saved operation {saved.name}."
    hints = WRITES if saved.writes else READS
    name, meta = (
        shortened(saved.name, engine.settings.max_tool_name_length),
        result_size_meta(engine.settings),
    )
    return Definition(name, title_of(saved.name), description, schema, hints, run, None, meta, is_for)


def _input_schema(saved: "SavedOperation") -> JsonSchema:
    """Variables go by GraphQL's names at every depth, so their shapes are read from GraphQL's types."""
    types: list[GraphQLInputObjectType] = []
    members = [
        Property(
            variable.name,
            _shape(variable.type, types),
            variable.required,
            variable.description,
            default=variable.default,
        )
        for variable in saved.variables
    ]
    objects: dict[str, Object] = {}
    while types:
        if (type_ := types.pop()).name not in objects:
            objects[type_.name] = _object(type_, types)
    writer = SchemaWriter(objects, (member.shape for member in members), "input")
    required = [member.key for member in members if member.required]
    return writer.finish(object_schema({member.key: writer.member(member) for member in members}, required))


def _object(type_: GraphQLInputObjectType, met: list[GraphQLInputObjectType]) -> Object:
    members = tuple(
        Property(name, _shape(field.type, met), is_required_input_field(field), field.description)
        for name, field in type_.fields.items()
    )
    return Object(type_.name, type_.name, members, type_.description)


def _shape(type_: GraphQLInputType, met: list[GraphQLInputObjectType]) -> Shape:
    if isinstance(type_, GraphQLNonNull):
        return replace(_shape(type_.of_type, met), nullable=False)
    if isinstance(type_, GraphQLList):
        return ListOf(item=_shape(type_.of_type, met), nullable=True)
    if isinstance(type_, GraphQLEnumType):
        return Choice(values=tuple(type_.values), description=type_.description, nullable=True)
    if isinstance(type_, GraphQLInputObjectType):
        met.append(type_)
        return Ref(key=type_.name, nullable=True)
    return replace(_SCALARS.get(type_.name, Anything()), nullable=True)
