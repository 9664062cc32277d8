"""Where an operation's literals and variables stand, and the type that each place expects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from graphql import (
    DirectiveLocation,
    DirectiveNode,
    FieldNode,
    FloatValueNode,
    GraphQLArgument,
    GraphQLInputObjectType,
    GraphQLInputType,
    GraphQLList,
    GraphQLSchema,
    IntValueNode,
    ListValueNode,
    ObjectValueNode,
    SelectionNode,
    StringValueNode,
    Undefined,
    ValueNode,
    VariableNode,
    coerce_input_literal,
    coerce_input_value,
    get_named_type,
    get_nullable_type,
    is_required_argument,
)

from gqlmcp.engine.document.json_text import parsed_throughout
from gqlmcp.engine.refusal import RefusedError, over_limit, refuse
from gqlmcp.schema.scalars import JSON
from gqlmcp.settings import Settings

CHARACTERS_PER_VALUE = 256
WHOLE = "_whole"
"""The directive of a tool that selects nothing. Unlike `@raw`, it reads a stream as its items."""
_PLANNED = frozenset(("if", "field", "by", "paths", "per", "expr", "distinct", "accept"))

VariablePlace = tuple[VariableNode, GraphQLInputType | None]
"""The type is None inside a JSON literal."""


class InputPlaces:
    def __init__(self, schema: GraphQLSchema, settings: Settings) -> None:
        self.literals: list[tuple[ValueNode, GraphQLInputType]] = []
        """The strings and numbers that another document of the same shape may replace."""
        self.variables: list[VariablePlace] = []
        self.irregular = False
        """A directive, an argument or a value may be invalid."""
        self.planned: dict[int, ValueNode] = {}
        """The arguments of directives whose values the plan depends on, by identity."""
        self._schema = schema
        self._settings = settings
        self.values = 0
        """Literals, counted each time a fragment repeats them."""
        self.uses: defaultdict[str, int] = defaultdict(int)
        """Of each variable, counted likewise."""
        self.holders: list[tuple[FieldNode | DirectiveNode, Mapping[str, GraphQLArgument]]] = []
        self.by_holder: dict[int, list[VariablePlace]] = {}
        """The variables in each field's or directive's own arguments, by its identity."""
        self.exported: set[str] = set()
        """The variables that `@export` sets."""
        self.stepped: set[int] = set()
        """By identity: each use of a variable that is filled in as the steps run, and judged then."""
        self._repeated: list[tuple[SelectionNode, DirectiveNode]] = []
        self._sizes: dict[int, int] = {}

    @property
    def has_steps(self) -> bool:
        return bool(self.exported or self._repeated)

    def directives(self, holder: SelectionNode) -> None:
        seen = set()
        for node in holder.directives or ():
            directive = self._schema.get_directive(node.name.value)
            on_fields = directive and DirectiveLocation.FIELD in directive.locations
            repeated = directive and directive.name in seen and not directive.is_repeatable
            if repeated or not (on_fields and isinstance(holder, FieldNode)):
                self.irregular = True
            seen.add(node.name.value)
            self.arguments(node, directive.args if directive else {}, liftable=node.name.value != "export")
            if node.name.value == "export":
                self._export(node)
            elif node.name.value == "each":
                self._repeated.append((holder, node))
            self.planned |= {id(a.value): a.value for a in node.arguments or () if a.name.value in _PLANNED}

    def note_steps(self) -> None:
        """Once the whole operation is walked."""
        self.stepped = {id(node) for node, _ in self.variables if node.name.value in self.exported}
        for holder, each in self._repeated:
            if isinstance(source := argument_of(each, "in"), VariableNode):
                places = self.by_holder.get(id(holder), ())
                self.stepped |= {id(node) for node, _ in places if node.name.value == source.name.value}
                self.stepped.add(id(source))
            else:
                message = "`in:` takes a variable, which stands for each item: `f(id: $id) @each(in: $id)`."
                raise refuse("document", f'{message} Send a list as `variables: {{"id": [1, 2]}}`.', each)
        fixed = [*self.planned.values(), *(argument_of(each, "max") for _, each in self._repeated)]
        for value in fixed:
            for node in value.values if isinstance(value, ListValueNode) else [value]:
                if id(node) in self.stepped:
                    message = "This argument is needed before anything runs, so it takes no exported value."
                    raise refuse("document", f"{message} Write the value, or send it as a variable.", node)

    def _export(self, node: DirectiveNode) -> None:
        name = argument_of(node, "as")
        if not (isinstance(name, StringValueNode) and name.value.isascii() and name.value.isidentifier()):
            advice = 'Write `@export(as: "id")`, and then use `$id`.'
            raise refuse("document", f"@export takes a name in quotes, with no `$`. {advice}", node)
        self.exported.add(name.value)

    def arguments(
        self, node: FieldNode | DirectiveNode, expected: Mapping[str, GraphQLArgument], liftable: bool
    ) -> None:
        if id(node) not in self._sizes:
            self._walked, known = 0, len(self.variables)
            self._entries(node.arguments or (), expected, liftable, 0)
            self._sizes[id(node)], self.by_holder[id(node)] = self._walked, self.variables[known:]
            self.holders.append((node, expected))
        self.values += self._sizes[id(node)]
        if self.values > self._settings.max_values:
            raise too_many_values(self._settings)
        for variable, _ in self.by_holder[id(node)]:
            self.uses[variable.name.value] += 1

    def _entries(
        self, entries: Iterable[Any], expected: Mapping[str, Any] | None, liftable: bool, depth: int
    ) -> None:
        """Arguments, or the fields of an object. Inside JSON, nothing in particular is expected."""
        given = set()
        for entry in entries:
            name = entry.name.value
            known = expected.get(name) if expected else None
            if name in given or (known is None and expected is not None):
                self.irregular = True
            given.add(name)
            self._value(entry.value, known.type if known else None, liftable, depth)
        if expected and any(is_required_argument(expected[name]) for name in expected.keys() - given):
            self.irregular = True

    def _value(self, node: ValueNode, expected: GraphQLInputType | None, liftable: bool, depth: int) -> None:
        if depth > self._settings.max_variable_depth:
            raise nested_too_deeply(self._settings)
        self._walked += weight_of(node)
        if isinstance(node, VariableNode):
            self.variables.append((node, expected))
        elif isinstance(node, ListValueNode | ObjectValueNode):
            self._compound(node, expected, liftable, depth + 1)
        else:
            if not literal_fits(node, expected or JSON):
                self.irregular = True
            if liftable and isinstance(node, IntValueNode | FloatValueNode | StringValueNode):
                self.literals.append((node, expected or JSON))

    def _compound(
        self, node: ListValueNode | ObjectValueNode, expected: Any, liftable: bool, depth: int
    ) -> None:
        is_list = isinstance(node, ListValueNode)
        container = get_nullable_type(expected) if is_list else get_named_type(expected)
        typed = isinstance(container, GraphQLList if is_list else GraphQLInputObjectType)
        if not typed and container not in (None, JSON):  # a scalar, which judges the value as a whole
            self.irregular, liftable = True, False
        if isinstance(node, ListValueNode):
            for child in node.values:
                self._value(child, container.of_type if typed else None, liftable, depth)
        else:
            self._entries(node.fields, container.fields if typed else None, liftable, depth)


def argument_of(node: FieldNode | DirectiveNode, name: str) -> ValueNode | None:
    return next((one.value for one in node.arguments or () if one.name.value == name), None)


def directive_of(node: FieldNode, name: str) -> DirectiveNode | None:
    return next((one for one in node.directives or () if one.name.value == name), None)


def weight_of(node: ValueNode) -> int:
    """How many values it counts as against --max-values, apart from those inside it."""
    return 1 + (len(node.value) // CHARACTERS_PER_VALUE if isinstance(node, StringValueNode) else 0)


def literal_fits(node: ValueNode, expected: GraphQLInputType) -> bool:
    return coerce_input_literal(node, expected) is not Undefined or fits_as_json_text(node, expected)


def fits_as_json_text(node: ValueNode, expected: GraphQLInputType) -> bool:
    if not isinstance(node, StringValueNode):
        return False
    try:
        return (
            coerce_input_value(with_floats(parsed_throughout(node.value, expected)), expected)
            is not Undefined
        )
    except RecursionError:
        return False


def with_floats(value: Any) -> Any:
    """A value for graphql-core to check. Its `Float` refuses the Decimal that holds a long fraction."""
    if isinstance(value, dict):
        return {key: with_floats(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_floats(item) for item in value]
    return float(value) if isinstance(value, Decimal) else value


def too_many_values(settings: Settings) -> RefusedError:
    advice = "Send fewer, or split them over several requests."
    return over_limit("The arguments hold too many values", "max_values", settings.max_values, advice)


def nested_too_deeply(settings: Settings) -> RefusedError:
    limit = settings.max_variable_depth
    return over_limit("A value nests too deeply", "max_variable_depth", limit, "Send a flatter one.")
