"""What an agent needs to repair its query in one retry, added to the error that it got."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, NamedTuple

from graphql import (
    ArgumentNode,
    DirectiveNode,
    DocumentNode,
    FieldNode,
    GraphQLEnumType,
    GraphQLError,
    GraphQLField,
    GraphQLInputObjectType,
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLUnionType,
    InlineFragmentNode,
    ListValueNode,
    NamedTypeNode,
    Node,
    OperationDefinitionNode,
    OperationType,
    SelectionSetNode,
    TypeInfo,
    TypeInfoVisitor,
    VariableDefinitionNode,
    VariableNode,
    Visitor,
    get_named_type,
    is_leaf_type,
    visit,
)

from gqlmcp.catalog.names import pascal
from gqlmcp.engine.document.graphql_core import type_named_in
from gqlmcp.engine.document.inputs import argument_of, directive_of
from gqlmcp.engine.refusal import listed
from gqlmcp.schema.bindings import READS, Group, Route, binding_of
from gqlmcp.schema.directives import AGGREGATE_NAMES
from gqlmcp.schema.members import EACH, is_list, kept_on_type
from gqlmcp.schema.notes import DIRECTIVE_USAGE, SHAPING_USAGE
from gqlmcp.schema.printing import print_input, print_signature
from gqlmcp.schema.scalars import JSON

_MESSAGE_CHARACTERS = 600
_COUNTING = "To count rows, select `{ n: __typename @count }`."
_GROUPING = "To group, select the keys beside an aggregate: `{ status n: id @count }`."
_DOWN = "The service '{}' is down, and joins once it is up. Leave it out, or try again later."
_PLACES_SHOWN = 4
_ERRORS_HINTED = 5


class _Place(NamedTuple):
    kind: str
    path: tuple[str, ...]
    definition: GraphQLField


def with_hints(
    schema: GraphQLSchema, document: DocumentNode, errors: list[GraphQLError]
) -> list[GraphQLError]:
    """Validation errors, each with a hint about the place in the document that it points at."""
    types = TypeInfo(schema)
    finder = _Finder(schema, types, {id(error.nodes[0]) for error in errors[:_ERRORS_HINTED] if error.nodes})
    visit(document, TypeInfoVisitor(types, finder))
    return _added(
        errors, [finder.hints.get(id(error.nodes[0]), "") if error.nodes else "" for error in errors]
    )


def with_type_hints(schema: GraphQLSchema, errors: list[GraphQLError]) -> list[GraphQLError]:
    """Errors in variables, each with the contents of the input type or enum that it names."""
    return _added(errors, [_contents(schema.get_type(type_named_in(error))) for error in errors])


def each_advice(name: str) -> str:
    each = f"To run a route for each item, declare ${name} as a list and add `@each(in: ${name}, max: 100)`."
    return f"{each} It takes one list, whose items may be whole bodies."


def _added(errors: list[GraphQLError], hints: list[str]) -> list[GraphQLError]:
    given = {""}
    for error, hint in zip(errors, hints, strict=True):
        # graphql-core quotes the offending name or literal, which may be as long as the document.
        if len(error.message) > _MESSAGE_CHARACTERS:
            error.message = f"{error.message[:_MESSAGE_CHARACTERS]}..."
        error.message += "" if hint in given else f" {hint}"
        given.add(hint)
    return errors


class _Finder(Visitor):
    def __init__(self, schema: GraphQLSchema, types: TypeInfo, wanted: set[int]) -> None:
        super().__init__()
        self.hints: dict[int, str] = {}
        self._schema, self._types, self._wanted = schema, types, wanted
        self._in_mutation = False
        self._mistyped: dict[str, int] = {}
        """Variables of an unknown type. What they should be shows only where they are used."""

    def enter(self, node: Node, _key: Any, parent: Any, _path: Any, above: list[Any]) -> None:
        if isinstance(node, OperationDefinitionNode):
            self._in_mutation = node.operation is OperationType.MUTATION
        if isinstance(node, VariableNode) and not isinstance(parent, VariableDefinitionNode):
            name, expected = node.name.value, self._types.get_input_type()
            hint = f"Declare it after `query` or `mutation`, as `(${name[:80]}: {expected or JSON})`."
            each = next(
                (directive_of(one, "each") for one in reversed(above) if type(one) is FieldNode), None
            )
            if each and isinstance(source := argument_of(each, "in"), VariableNode):
                hint += f" For the item of @each, write ${source.name.value[:80]} itself."
            elif name not in self._mistyped:
                hint += f' Or set it from an earlier field, with `@export(as: "{name[:80]}")`.'
            self.hints[self._mistyped.pop(name, id(node))] = hint
        elif id(node) in self._wanted and (down := _down_type(self._schema, node)):
            self.hints[id(node)] = down
        elif id(node) in self._wanted:
            holder = next((one for one in (*above, parent) if isinstance(one, VariableDefinitionNode)), None)
            if holder and isinstance(node, NamedTypeNode):
                self._mistyped[holder.variable.name.value] = id(node)
            else:
                self.hints[id(node)] = _hint(self._schema, node, parent, self._types, self._in_mutation)


def _down_type(schema: GraphQLSchema, node: Node) -> str:
    if not isinstance(node, NamedTypeNode) or schema.get_type(node.name.value):
        return ""
    owners = (name for name in getattr(schema, "down", ()) if node.name.value.startswith(pascal(name)))
    return next(map(_DOWN.format, owners), "")


def _hint(schema: GraphQLSchema, node: Node, holder: Any, types: TypeInfo, in_mutation: bool) -> str:
    definition, parent, directive = types.get_field_def(), types.get_parent_type(), types.get_directive()
    if isinstance(node, OperationDefinitionNode):
        off = node.operation is OperationType.MUTATION and schema.mutation_type is None
        return (
            "This server exposes no writes. Its operator turns them on with --allow-mutation." if off else ""
        )
    if directive:
        usage = DIRECTIVE_USAGE.get(directive.name)
        place = f"Write it after a field's arguments, as in `{usage}`." if usage else ""
        return _sentences(place, _GROUPING if directive.name in AGGREGATE_NAMES else "")
    if isinstance(node, DirectiveNode):
        steps = "To repeat a route: `{each}`, after `{export}`.".format_map(DIRECTIVE_USAGE)
        return _sentences(SHAPING_USAGE, steps if in_mutation else _GROUPING)
    if isinstance(holder, InlineFragmentNode) or isinstance(node, InlineFragmentNode):
        return _contents(parent)
    if isinstance(node, FieldNode) and definition is None:
        return _unknown_field(schema, node, parent, in_mutation) if parent else ""
    return _misused_field(node, definition, types) if definition else ""


def _misused_field(node: Node, definition: GraphQLField, types: TypeInfo) -> str:
    named = get_named_type(definition.type)
    if isinstance(node, SelectionSetNode):
        shows_item = any(type(one) is FieldNode and one.name.value == EACH for one in node.selections)
        return "Leave out the braces. The results of @each are in the order of its items." * shows_item
    if isinstance(node, ListValueNode):
        return f"For a list, use a variable. {each_advice('ids')}"
    if isinstance(binding_of(definition), Group):
        return _contents(named)
    if isinstance(node, FieldNode) and not node.selection_set and not is_leaf_type(named):
        counts = _COUNTING if _has(node, AGGREGATE_NAMES) else ""
        return _sentences(counts, _contents(named), _signature(definition))
    inner = get_named_type(types.get_input_type()) or get_named_type(types.get_parent_input_type())
    if not _contents(inner) and "body" in definition.args:
        inner = get_named_type(definition.args["body"].type)
    # An argument that a list lacks is mostly a filter or a limit.
    narrows = isinstance(node, ArgumentNode) and is_list(definition.type)
    return _sentences(_signature(definition), _contents(inner), SHAPING_USAGE if narrows else "")


def _unknown_field(
    schema: GraphQLSchema, node: FieldNode, parent: GraphQLNamedType, in_mutation: bool
) -> str:
    name = node.name.value
    if name in getattr(schema, "down", ()) and parent is schema.mutation_type:
        return _DOWN.format(name)
    if parent is not schema.query_type and not _is_group(parent):
        fields = parent.fields.items() if isinstance(parent, GraphQLObjectType) else ()
        holders = [key for key, field in fields if name in getattr(get_named_type(field.type), "fields", ())]
        inside = f"'{name}' is inside: {listed(holders)}." if holders else ""
        inside = inside or _COUNTING * (name.lower() in ("count", "_count", "totalcount", "total_count"))
        computed = f"A new name is an alias of any leaf: `{name[:80]}: __typename @...`."
        return _sentences(
            computed if _has(node, ("calc", *AGGREGATE_NAMES)) else inside, _contents(parent, name)
        )
    if name == READS and not in_mutation:
        return f"Only a mutation needs `{READS}`. Here, write its contents directly."
    places = _places(schema)[in_mutation]
    if name in places:
        return _shown("It is at", places[name])
    # The group is made up, but a route beneath it may be real.
    beneath = (inner for inner in _names_beneath(node) if inner in places)
    if route := next((inner for inner in beneath if _signature(places[inner][0].definition)), None):
        return _shown(f"'{route}' is at", places[route])
    nearest = [place for match in get_close_matches(name[:80], places, 2, 0.8) for place in places[match]]
    return _sentences(_shown("The nearest is at", nearest) if nearest else "", _contents(parent))


def _has(node: FieldNode, directives: Iterable[str]) -> bool:
    return any(directive.name.value in directives for directive in node.directives or ())


def _names_beneath(node: FieldNode) -> Iterator[str]:
    for inner in node.selection_set.selections if node.selection_set else ():
        if isinstance(inner, FieldNode):
            yield inner.name.value
            yield from _names_beneath(inner)


def _shown(lead: str, places: list[_Place]) -> str:
    written = (f"{kind} {{ {' { '.join(path)}{' }' * len(path)}" for kind, path, _ in places[:_PLACES_SHOWN])
    signature = _signature(places[0].definition) if len(places) == 1 else ""
    return _sentences(f"{lead}: {' or '.join(written)}.", signature)


def _is_group(type_: GraphQLNamedType) -> bool:
    bindings = map(binding_of, type_.fields.values()) if isinstance(type_, GraphQLObjectType) else ()
    return any(isinstance(b, Group) or (isinstance(b, Route) and b.link is None) for b in bindings)


@kept_on_type
def _places(schema: GraphQLSchema) -> dict[bool, dict[str, list[_Place]]]:
    """Where each name of a group or a route is found, by whether the document is a mutation."""
    return {in_mutation: _places_for(schema, in_mutation) for in_mutation in (False, True)}


def _places_for(schema: GraphQLSchema, in_mutation: bool) -> dict[str, list[_Place]]:
    places: dict[str, list[_Place]] = {}

    def walk(kind: str, group: Any, above: tuple[str, ...]) -> None:
        for name, field in group.fields.items() if group else ():
            places.setdefault(name, []).append(_Place(kind, (*above, name), field))
            if isinstance(binding_of(field), Group) and (in_mutation or name != READS):
                walk(kind, get_named_type(field.type), (*above, name))

    if not in_mutation:
        walk("query", schema.query_type, ())
    walk("mutation", schema.mutation_type, ())
    return places


def _contents(type_: GraphQLNamedType | None, sought: str = "") -> str:
    names: Iterable[str]
    if isinstance(type_, GraphQLUnionType):
        return f"Select `... on Member {{ }}` for any of: {listed(member.name for member in type_.types)}."
    if isinstance(type_, GraphQLEnumType):
        names = type_.values
    elif isinstance(type_, GraphQLInputObjectType):
        names = (print_input(name, field, longest_default=0) for name, field in type_.fields.items())
    elif isinstance(type_, GraphQLObjectType):
        leaves = {name: is_leaf_type(get_named_type(field.type)) for name, field in type_.fields.items()}
        names = (name if leaf else f"{name} {{...}}" for name, leaf in leaves.items())
    else:
        return ""
    return f"{type_} has: {listed(names, sought)}."


def _signature(definition: GraphQLField) -> str:
    route = binding_of(definition)
    if not isinstance(route, Route):
        return ""
    name = route.link.field if route.link else route.operation.name
    arguments = listed(
        print_input(key, argument, longest_default=0) for key, argument in definition.args.items()
    )
    return f"The signature is {print_signature(name, arguments, definition)}."


def _sentences(*texts: str) -> str:
    return " ".join(filter(None, texts))
