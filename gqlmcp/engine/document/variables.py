"""Variables, including those whose declared type only stands in for the one that is expected."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from difflib import get_close_matches
from itertools import islice
from typing import Any

from graphql import (
    DirectiveNode,
    GraphQLError,
    GraphQLNamedType,
    GraphQLSchema,
    ListTypeNode,
    NamedTypeNode,
    NameNode,
    NonNullTypeNode,
    NullValueNode,
    OperationDefinitionNode,
    TypeNode,
    Undefined,
    VariableDefinitionNode,
    VariableNode,
    VariablesInAllowedPositionRule,
    coerce_input_value,
    get_named_type,
    get_nullable_type,
    get_variable_values,
    is_input_type,
    is_leaf_type,
    is_type_sub_type_of,
    type_from_ast,
)

from gqlmcp import jsonio
from gqlmcp.catalog.paging.rows import plain
from gqlmcp.engine.document.hints import each_advice, with_type_hints
from gqlmcp.engine.document.inputs import (
    CHARACTERS_PER_VALUE,
    InputPlaces,
    nested_too_deeply,
    too_many_values,
    with_floats,
)
from gqlmcp.engine.document.json_text import parsed_throughout
from gqlmcp.engine.refusal import MAX_ERRORS, RefusedError, listed, refuse
from gqlmcp.schema.members import is_list
from gqlmcp.schema.scalars import JSON, STAND_INS, literal_value
from gqlmcp.settings import Settings

_NAMES_COMPARED = 20
_FOR_BUILT_INS = {"Float": ("Int", "BigInt"), "Int": ("BigInt",), "String": ("ID",)}


def _declared_name(definition: VariableDefinitionNode) -> str:
    node = definition.type
    while isinstance(node, ListTypeNode | NonNullTypeNode):
        node = node.type
    assert isinstance(node, NamedTypeNode)
    return node.name.value


def _declares_list(definition: VariableDefinitionNode) -> bool:
    node = definition.type
    return isinstance(node.type if isinstance(node, NonNullTypeNode) else node, ListTypeNode)


def _stands_in(schema: GraphQLSchema, definition: VariableDefinitionNode, named: GraphQLNamedType) -> bool:
    name = _declared_name(definition)
    if named is JSON:
        return is_leaf_type(schema.get_type(name))
    return name in named.extensions.get(STAND_INS, _FOR_BUILT_INS.get(named.name, ()))


def _renamed(node: TypeNode, name: str) -> Any:
    if isinstance(node, ListTypeNode | NonNullTypeNode):
        return replace(node, type=_renamed(node.type, name))
    return NamedTypeNode(name=NameNode(value=name))


def _may_stand(schema: GraphQLSchema, definition: VariableDefinitionNode, expected: Any) -> bool:
    node, named = definition.type, get_named_type(expected)
    if _stands_in(schema, definition, named):
        if get_nullable_type(expected) is JSON:  # a list is JSON too
            return expected is JSON or isinstance(node, NonNullTypeNode)
        node = _renamed(node, named.name)
    declared = type_from_ast(schema, node)
    return declared is not None and is_type_sub_type_of(schema, declared, expected)


def plainly_valid(schema: GraphQLSchema, operation: OperationDefinitionNode, inputs: InputPlaces) -> bool:
    """Each variable is declared once, with no default or directive, and fits each of its places."""
    nodes = operation.variable_definitions or ()
    definitions = {node.variable.name.value: node for node in nodes}
    return (
        len(definitions) == len(nodes)
        and definitions.keys() == inputs.uses.keys() - inputs.exported
        and not any(node.default_value or node.directives for node in nodes)
        and all(
            expected is not None and _may_stand(schema, definitions[node.name.value], expected)
            for node, expected in inputs.variables
            if id(node) not in inputs.stepped
        )
        and all(is_input_type(type_from_ast(schema, node.type)) for node in nodes if inputs.stepped)
    )


def _not_set(node: VariableNode) -> RefusedError:
    name = node.name.value
    export = f'Export it from an earlier field, as in `id @export(as: "{name}")`'
    return refuse(
        "document", f"${name} is not set. {export}, or declare it and send it in `variables`.", node
    )


class StandInsAllowedRule(VariablesInAllowedPositionRule):
    """Accepts `$id: Int` for a `BigInt`, and the like, where lists and nulls agree."""

    def leave_operation_definition(self, operation: OperationDefinitionNode, *args: Any) -> None:
        self._usages = {
            id(usage.node): usage for usage in self.context.get_recursive_variable_usages(operation)
        }
        super().leave_operation_definition(operation, *args)

    def report_error(self, error: GraphQLError) -> None:
        definition, node = error.nodes or []
        assert isinstance(definition, VariableDefinitionNode)
        usage, default = self._usages[id(node)], definition.default_value
        filled = usage.default_value is not Undefined or (default and not isinstance(default, NullValueNode))
        expected = get_nullable_type(usage.type) if filled else usage.type
        if not _may_stand(self.context.schema, definition, expected):
            if _declares_list(definition) and not is_list(expected):
                error.message += f" {each_advice(definition.variable.name.value)}"
            super().report_error(error)


class Variables:
    """The variables of one valid operation.

    A stand-in is judged by the places that use it, not by its declaration: `$id: Int` may hold 5000000000.
    So graphql-core checks it as if it were declared with its place's type.
    """

    def __init__(
        self, schema: GraphQLSchema, operation: OperationDefinitionNode, inputs: InputPlaces
    ) -> None:
        self._schema = schema
        self._exported = inputs.exported
        definitions = {d.variable.name.value: d for d in operation.variable_definitions or ()}
        definitions = {name: d for name, d in definitions.items() if name not in inputs.exported}
        self._declared_as_item: list[VariableDefinitionNode] = []
        self._undeclared: dict[str, VariableNode] = {}
        """The lists of `@each`, whose items are checked where they are used."""
        for node, _ in inputs.variables:
            if node.name.value not in definitions and node.name.value not in inputs.exported:
                if id(node) not in inputs.stepped:  # Another operation exports it.
                    raise _not_set(node)
                self._undeclared.setdefault(node.name.value, node)
        places = [
            (definitions[node.name.value], expected)
            for node, expected in inputs.variables
            if id(node) not in inputs.stepped
        ]
        for name in definitions.keys() - {definition.variable.name.value for definition, _ in places}:
            # Only `@each` uses it, so `$id: Int!` is the type of its items.
            if not _declares_list(one := definitions[name]) and _declared_name(one) != JSON.name:
                definitions[name] = replace(one, type=ListTypeNode(type=one.type))
                self._declared_as_item.append(one)
        retyped: dict[str, str] = {}
        for definition, expected in places:
            named = get_named_type(expected)
            # `JSON` would take anything, so there a declaration holds, except for the 32 bits of `Int`.
            holds = named is JSON and _declared_name(definition) != "Int"
            if named and not holds and _stands_in(schema, definition, named):
                retyped[definition.variable.name.value] = named.name
        self._places: dict[tuple[str, str], tuple[VariableDefinitionNode, Any]] = {
            (name, str(expected)): (definition, get_nullable_type(expected))
            for definition, expected in places
            if expected is not None and (name := definition.variable.name.value) in retyped
        }
        self._names = definitions.keys()
        directives = (id(node) for node, _ in inputs.holders if isinstance(node, DirectiveNode))
        self._in_directives = {node.name.value for one in directives for node, _ in inputs.by_holder[one]}
        self._defaults = {
            n: literal_value(d.default_value, {}) for n, d in definitions.items() if d.default_value
        }
        self.definitions = [
            replace(d, type=_renamed(d.type, retyped[name])) if name in retyped else d
            for name, d in definitions.items()
        ]

    def check(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The values as the caller wrote them or the document defaults them.

        What graphql-core makes of them is not used, since it fills in the schema's defaults.
        """
        if both := self._exported.intersection(given):
            message = f"${min(both)} is both sent and exported. Leave it out of the variables, or rename one."
            raise refuse("variables", message)
        for name, node in self._undeclared.items():
            if name not in given:
                raise _not_set(node)
        names = (*self._names, *self._undeclared)
        written = self._defaults | {name: given[name] for name in names if name in given}
        checkable = with_floats(written)
        coerced = get_variable_values(self._schema, self.definitions, checkable, MAX_ERRORS)
        if isinstance(coerced, list) and (unquoted := self._unquoted(checkable)) != checkable:
            coerced = get_variable_values(self._schema, self.definitions, checkable := unquoted, MAX_ERRORS)
        if isinstance(coerced, list):
            for one in self.definitions:
                name, is_json = one.variable.name.value, _declared_name(one) == JSON.name
                if isinstance(written.get(name), list) and not (is_json or _declares_list(one)):
                    coerced[0].message += f" ${name} is a list. {each_advice(name)}"
                    break
            raise RefusedError("variables", *with_type_hints(self._schema, coerced))
        for (name, _), (definition, expected) in self._places.items():
            if coerce_input_value(checkable.get(name), expected) is Undefined:
                message = (
                    f"Variable '${name}' has a value that is no {expected}, which one of its places needs."
                )
                raise refuse("variables", message, definition)
        return written

    def require_exact_declarations(self) -> None:
        """For a saved operation, whose tool takes its arguments from them."""
        for node in (*self._undeclared.values(), *(one.variable for one in self._declared_as_item)):
            message = f"Declare ${node.name.value} as a list, such as `[Int!]!`, or export it."
            raise refuse("document", message, node)

    def _unquoted(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """With JSON text parsed, as it will be where the values are used."""
        types = {one.variable.name.value: type_from_ast(self._schema, one.type) for one in self.definitions}
        return {
            name: with_floats(parsed_throughout(value, types.get(name, JSON)))
            for name, value in values.items()
        }

    def check_names(self, given: Mapping[str, Any], elsewhere: Container[str]) -> str | None:
        """A misnamed variable would drop its filter in silence. Refuses that, or warns if unsure."""
        unknown = [name[:80] for name in islice((n for n in given if n not in elsewhere), _NAMES_COMPARED)]
        unset = {plain(name): name for name in self._names if name not in given}
        if not (unknown and unset):
            return None
        for name in unknown:
            for near in get_close_matches(plain(name), list(unset)[:_NAMES_COMPARED], 1, 0.8):
                message = f"The variables have '{name}', but the document declares ${unset[near]}."
                raise refuse("variables", f"{message} Use the same name in both.")
        message = (
            f"The variables have {listed(map(repr, unknown))}, which the document does not declare, and lack "
            f"{listed(f'${name}' for name in unset.values())}. Use the declared names, and send no other."
        )
        if not self._in_directives.isdisjoint(unset.values()):
            raise refuse("variables", message)
        return message


def count_values(values: Iterable[tuple[Any, int]], settings: Settings, count: int = 0) -> int:
    """The size of these values, each times its number of uses. Refuses too many, and too deep."""
    for value, uses in values:
        level, depth = [value], 0
        while level:
            count += uses * len(level)
            if count > settings.max_values:
                raise too_many_values(settings)
            if depth > settings.max_variable_depth:
                raise nested_too_deeply(settings)
            below: list[Any] = []
            for item in level:
                if isinstance(item, str):
                    count += uses * (len(item) // CHARACTERS_PER_VALUE)
                elif isinstance(item, dict | list | tuple):
                    below += item.values() if isinstance(item, dict) else item
                elif not isinstance(item, int) and item is not None:
                    _require_json(item)
            level, depth = below, depth + 1
    if count > settings.max_values:
        raise too_many_values(settings)
    return count


def _require_json(value: Any) -> None:
    """A caller in Python can give what JSON cannot hold, and NaN would be sent as null."""
    try:
        jsonio.dumps(value)
    except TypeError:
        raise refuse("variables", f"A variable holds a {type(value).__name__}. Give JSON values.") from None
    if isinstance(value, float | Decimal) and not Decimal(value).is_finite():
        raise refuse("variables", f"A variable holds {value}, which JSON cannot. Give a finite number.")
