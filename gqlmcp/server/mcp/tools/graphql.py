"""The tools of `simple` and `progressive` mode.

An agent pays for these descriptions in every conversation, so a test holds each list to a size. With the
line on directives in a search answer, the two that teach the language stay under 1,000 bytes.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gqlmcp import jsonio
from gqlmcp.discovery import Discovery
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
    bad_argument,
    check_names,
    dry_run_of,
    object_schema,
    result_size_meta,
)
from gqlmcp.server.mcp.truncation import Advice
from gqlmcp.upstream.messages import Caller

if TYPE_CHECKING:
    from gqlmcp.engine import Engine

_STRING = {"type": "string"}
_DOCUMENT = object_schema(
    {"query": _STRING, "variables": {"anyOf": [{"type": "object"}, _STRING]}}, ["query"]
)
_ACCEPTED = object_schema({**_DOCUMENT["properties"], "operationName": _STRING}, ["query"])
"""`operationName` is accepted but not listed, to save bytes. A document that needs it gets told."""
_QUERY = """\
Run a GraphQL query. A paged list gives one page; with a directive and no paging argument, all pages.
{ shop { orders @where(field: "status", eq: "late") @sort(by: "sum", desc: true) @slice(limit: 3) \
{ customer { country } n: id @count sum: total @sum } } }
@count @sum @avg @min @max group by the other fields. Also: ne gt gte lt lte in contains; \
@where(expr: "a - b > 60 or len(c) == 0"); m: id @calc(expr: "month(a)"); @slice(per: "a.b"); \
@flatten (inner list); @all. JSON takes a selection."""
_MUTATION = """\
Writes run in order and stop at a failure; dry_run only lists them. Send only what changes. \
@export feeds later fields; @each repeats one:
mutation { _query { shop { orders @where(field: "total", lt: 5) { id @export(as: "id") } } } \
shop { cancel(id: $id) @each(in: $id, max: 50) { id } } }"""
_ADVICE = Advice("narrow it with @where, @pick or fewer fields", can_slice=True)
_USE_MUTATION_TOOL = "graphql_query only reads. Send this mutation to graphql_mutation."
_WRITES_ARE_OFF = "Writes are off on this server. Its operator can turn them on with --allow-mutation."


def graphql_tools(mode: str, engine: "Engine", discovery: "Discovery") -> list[Definition]:
    writes = engine.api.schema.mutation_type is not None
    meta = result_size_meta(engine.settings)
    if mode == "simple":
        description = "The API as GraphQL SDL. Read it first."
        tools = [
            replace(_lookup("get_schema", "Schema", description, discovery, Discovery.get_schema), meta=meta)
        ]
    else:
        tools = _progressive_tools(discovery, writes)
    read = _executor(engine, _USE_MUTATION_TOOL if writes else _WRITES_ARE_OFF)
    tools.append(Definition("graphql_query", "Query", _QUERY, _DOCUMENT, READS, read, meta=meta))
    if writes:
        write, schema = _executor(engine, None), _with_dry_run(_DOCUMENT)
        tools.append(Definition("graphql_mutation", "Mutation", _MUTATION, schema, WRITES, write, meta=meta))

    def may_write(scopes: frozenset[str]) -> bool:
        return engine.api.for_scopes(scopes).schema.mutation_type is not None

    return [replace(tool, is_for=may_write) if "mutation" in tool.name else tool for tool in tools]


def _progressive_tools(discovery: "Discovery", writes: bool) -> list[Definition]:
    search = "Start here. Give the task in plain words; get SDL and an example query."
    schema = "Full SDL of a domain, operation or type, by name."
    tools = [
        _lookup("search_schema", "Search schema", search, discovery, Discovery.search, "query"),
        _lookup("list_domains", "Domains", "List the API's domains.", discovery, Discovery.list_domains),
        _lookup(
            "list_queries", "Queries", "List a domain's reads.", discovery, Discovery.list_queries, "domain"
        ),
        _lookup("get_query_schema", "Schema", schema, discovery, Discovery.get_query_schema, "domain"),
    ]
    if writes:
        description = "List a domain's writes."
        tools.append(
            _lookup("list_mutations", "Mutations", description, discovery, Discovery.list_mutations, "domain")
        )
    return tools


def _lookup(
    name: str, title: str, description: str, discovery: Discovery, look: Callable[..., str], *parameters: str
) -> Definition:
    schema: JsonSchema = object_schema(dict.fromkeys(parameters, _STRING), parameters)

    async def run(arguments: Mapping[str, Any], caller: Caller) -> Answer:
        check_names(arguments, schema)
        texts = (_text(arguments, name) for name in parameters)
        return Answer(look(discovery.for_scopes(caller.scopes), *texts).encode(errors="replace"))

    return Definition(name, title, description, schema, READS, run)


def _with_dry_run(schema: JsonSchema) -> JsonSchema:
    return {**schema, "properties": {**schema["properties"], DRY_RUN: DRY_RUN_SCHEMA}}


def _executor(engine: "Engine", no_mutation: str | None) -> Callable[..., Any]:
    accepted = _ACCEPTED if no_mutation else _with_dry_run(_ACCEPTED)

    async def run(arguments: Mapping[str, Any], caller: Caller) -> Answer:
        check_names(arguments, accepted)
        query, variables = _text(arguments, "query"), arguments.get("variables")
        variables = None if variables is None else _variables(variables)
        name = _text(arguments, "operationName") if arguments.get("operationName") else None
        dry_run = dry_run_of(arguments.get(DRY_RUN))
        outcome = await engine.execute(Request(query, variables, name, caller, no_mutation, dry_run=dry_run))
        return answer_with(outcome, engine.settings, _ADVICE)

    return run


def _text(arguments: Mapping[str, Any], name: str) -> str:
    value = arguments[name]
    if not isinstance(value, str):
        raise bad_argument(name, "must be a string.")
    return value


def _variables(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, str):
        try:
            value = jsonio.loads(value) if value.strip() else None
        except ValueError as error:
            raise bad_argument("variables", f"is not valid JSON ({error}). Send an object.") from None
        except RecursionError:
            raise bad_argument("variables", "nests too deeply.") from None
    if value is not None and not isinstance(value, dict):
        raise bad_argument("variables", "must be an object, or an object as JSON text.")
    return value
