"""Saved operations: the named queries and mutations in a folder of `.graphql` files."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphql import (
    DocumentNode,
    ExecutableDefinitionNode,
    FragmentDefinitionNode,
    GraphQLError,
    GraphQLInputType,
    GraphQLNonNull,
    GraphQLSchema,
    Lexer,
    Node,
    OperationDefinitionNode,
    OperationType,
    Source,
    TokenKind,
    VariableDefinitionNode,
    parse,
    print_ast,
    separate_operations,
    type_from_ast,
)

from gqlmcp.catalog.shapes import ABSENT
from gqlmcp.engine.document.cache import Documents
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.refusal import RefusedError, refuse
from gqlmcp.engine.shaping.operands import check_operands
from gqlmcp.errors import SettingsError
from gqlmcp.schema import Api
from gqlmcp.schema.scalars import literal_value
from gqlmcp.settings.files import read_text


@dataclass(frozen=True, slots=True)
class SavedVariable:
    name: str
    type: GraphQLInputType
    required: bool
    default: Any
    """`ABSENT` when it has none."""
    description: str | None


@dataclass(frozen=True, slots=True)
class SavedOperation:
    name: str
    description: str | None
    writes: bool
    query: str
    variables: tuple[SavedVariable, ...]


def canonical_forms(document: DocumentNode) -> dict[str, str]:
    """Each operation with its fragments, printed so that layout, comments and order make no difference."""
    return {
        name: "\n\n".join(
            sorted(map(print_ast, alone.definitions), key=lambda text: (text.startswith("fragment"), text))
        )
        for name, alone in separate_operations(document).items()
    }


def load_saved(
    folder: Path, api: Api, documents: Documents
) -> tuple[dict[str, SavedOperation], tuple[str, ...]]:
    """The saved operations, and the names of the mutations that are withheld. Files share their fragments."""
    schema, definitions = api.schema, list(_definitions(folder))
    writes_off = [
        operation
        for operation in api.catalog.operations
        if operation.writes and operation.status == "withheld"
    ]
    withheld_writes = {name for operation in writes_off for name in (*operation.group, operation.name)}
    forms = canonical_forms(DocumentNode(definitions=tuple(definitions)))
    saved: dict[str, SavedOperation] = {}
    withheld: list[str] = []
    for node in definitions:
        if not isinstance(node, OperationDefinitionNode) or node.name is None:
            continue
        name, writes = node.name.value, node.operation is OperationType.MUTATION
        try:
            _check(documents, forms[name], name)
        except RefusedError as refusal:
            unknown = {
                getattr(e.nodes[0], "name", node.name).value
                for e in refusal.errors
                if e.nodes and e.nodes[0].kind == "field"
            }
            # What it lacks may be a service that has yet to join, or a link to one.
            if api.catalog.down or (writes and (schema.mutation_type is None or unknown & withheld_writes)):
                withheld.append(name)
                continue
            problems = " ".join(error.message for error in refusal.errors)
            raise SettingsError(
                f"The saved operation {name} ({_where(node)}) is invalid. {problems}"
            ) from None
        variables = tuple(_variable(schema, variable) for variable in node.variable_definitions or ())
        saved[name] = SavedOperation(name, _description(node), writes, forms[name], variables)
    return saved, tuple(withheld)


def valid_saved(saved: Mapping[str, SavedOperation], documents: Documents) -> dict[str, SavedOperation]:
    """Those that also run on a schema with fewer operations."""
    valid = {}
    for name, operation in saved.items():
        with suppress(RefusedError):
            _check(documents, operation.query, name)
            valid[name] = operation
    return valid


def require_saved(document: DocumentNode, saved: Mapping[str, SavedOperation]) -> None:
    if not {operation.query for operation in saved.values()}.issuperset(canonical_forms(document).values()):
        advice = f"Send one as it is saved, or its name as operationName: {', '.join(saved)}."
        raise refuse("document", f"This server runs only its saved operations. {advice}")


def _check(documents: Documents, text: str, name: str) -> None:
    """Validate the operation, and as much of its plan and its directives as waits for no variable."""
    operation = documents.prepare(text).operations[name]
    if operation.variables:
        operation.variables.require_exact_declarations()
    inputs, values = operation.facts.inputs, Values({}, {})
    places = [node.loc.start for node, _ in inputs.variables if node.loc]

    def is_constant(node: Node) -> bool:
        return not any(node.loc and node.loc.start <= place < node.loc.end for place in places)

    if all(map(is_constant, inputs.planned.values())):
        steps = operation.plan(values).shaped
        check_operands([step for step in steps if all(map(is_constant, step.node.directives or ()))], values)


def _definitions(folder: Path) -> Iterator[ExecutableDefinitionNode]:
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in (".graphql", ".gql")
        and path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not files:
        raise SettingsError(
            f"--saved-operations: no .graphql file is in the folder {folder}. Check the path."
        )
    seen: dict[tuple[str, str], ExecutableDefinitionNode] = {}
    for file in files:
        for node in _parsed(file).definitions:
            if not isinstance(node, OperationDefinitionNode | FragmentDefinitionNode) or node.name is None:
                advice = "Only named operations and fragments belong there, as in `query Late { ... }`."
                raise SettingsError(f"{_where(node)} cannot be saved. {advice}")
            first = seen.setdefault((node.kind, node.name.value), node)
            if first is node:
                yield node
            elif print_ast(first) != print_ast(node):
                places = f"{_where(first)} and {_where(node)}"
                raise SettingsError(f"{node.name.value} is defined twice, at {places}. Rename one.")


def _parsed(file: Path) -> DocumentNode:
    source = Source(read_text(file), str(file))
    try:
        if Lexer(source).lookahead().kind is TokenKind.EOF:  # empty, or all commented out
            return DocumentNode(definitions=())
        return parse(source, allow_empty_selection_sets=False)
    except GraphQLError as error:
        line = error.locations[0].line if error.locations else 1
        raise SettingsError(f"{file}:{line}: {error.message}") from None


def _where(node: Node) -> str:
    return f"{node.loc.source.name}:{node.loc.start_token.line}" if node.loc else ""


def _description(node: OperationDefinitionNode | VariableDefinitionNode) -> str | None:
    """Its description string, or else the comment lines above it."""
    if node.description:
        return node.description.value
    lines: list[str] = []
    token = node.loc.start_token.prev if node.loc else None
    line = node.loc.start_token.line if node.loc else 0
    while token and token.kind is TokenKind.COMMENT and token.line == line - len(lines) - 1:
        if token.prev and token.prev.line == token.line:  # it trails the code on its own line
            break
        lines.insert(0, (token.value or "").strip())
        token = token.prev
    return "\n".join(lines).strip() or None


def _variable(schema: GraphQLSchema, node: VariableDefinitionNode) -> SavedVariable:
    type_: Any = type_from_ast(schema, node.type)
    default = literal_value(node.default_value, {}) if node.default_value else ABSENT
    required = isinstance(type_, GraphQLNonNull) and default is ABSENT
    return SavedVariable(node.variable.name.value, type_, required, default, _description(node))
