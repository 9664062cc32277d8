"""One bounded walk over a document, before validation.

It expands fragments and merges fields as execution will, and stops at the first limit. On the way it notes
what the document uses, so that only the validation rules which it can trigger are set up.
"""

from graphql import (
    DocumentNode,
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLField,
    GraphQLNamedType,
    GraphQLObjectType,
    GraphQLSchema,
    GraphQLUnionType,
    InlineFragmentNode,
    OperationDefinitionNode,
    SelectionSetNode,
    get_named_type,
    is_leaf_type,
)
from msgspec import Struct

from gqlmcp.engine.document.inputs import InputPlaces, directive_of, too_many_values
from gqlmcp.engine.document.raw import raw_field
from gqlmcp.engine.document.variables import plainly_valid
from gqlmcp.engine.refusal import over_limit, refuse
from gqlmcp.schema.bindings import BINDING, Group, Key, Route, Whole, binding_of, is_stand_in
from gqlmcp.schema.directives import SHAPING
from gqlmcp.schema.members import fields_of, kept_on_type
from gqlmcp.schema.scalars import JSON
from gqlmcp.settings import Settings

_SHAPING = {directive.name for directive in SHAPING}
_COMPOSITE = (GraphQLObjectType, GraphQLUnionType)
_INSIDE_JSON = GraphQLField(JSON, extensions={BINDING: Whole()})
_MAX_UNCOUNTED_NESTING = 100
"""For fragments and introspection, which `max_depth` leaves out. Far below the recursion limit."""
_LONGEST_ALIAS = 256
"""Every error and count beneath an alias repeats it in its path."""


class OperationFacts(Struct):
    """What one operation will do."""

    node: OperationDefinitionNode
    inputs: InputPlaces
    calls: int = 0
    links: int = 0
    """Link fields, each counted as one call against --max-calls."""
    misplaced: FieldNode | None = None
    """A field that holds no route's data and yet has a directive that shapes such data."""

    @property
    def has_variables(self) -> bool:
        return bool(self.node.variable_definitions or self.inputs.variables or self.inputs.exported)


class _Written(Struct):
    """A field as it is written, once fragments are expanded."""

    node: FieldNode
    definition: GraphQLField | None
    fragments: tuple[str, ...]
    is_plain: bool = False
    """It is a `plain_leaf`, in which there is nothing to check."""


class Inspection:
    def __init__(self, schema: GraphQLSchema, document: DocumentNode, settings: Settings) -> None:
        self.unusual = False
        """Something is rare or wrong, so every rule must run."""
        self.repeats_fields = self.has_raw = False
        self.untyped: set[int] = set()
        """By identity: the fields inside JSON. Beneath `@raw`, validation would take them for typed ones."""
        self.unchecked: set[int] = set()
        """By identity: the arguments of links into a service that is down."""
        self.size = self.values = 0
        """Fields and literals, over all operations."""
        self.operations: list[OperationFacts] = []
        self._schema = schema
        self._settings = settings
        self._merges = 0
        self._unknowable: set[int] = set()
        """By identity: the fields of a service that is down, whose arguments cannot be checked."""
        self._is_down = False
        definitions = document.definitions
        self.fragments = {d.name.value: d for d in definitions if isinstance(d, FragmentDefinitionNode)}
        operations = [d for d in definitions if isinstance(d, OperationDefinitionNode)]
        self.has_fragments = bool(self.fragments)
        if len(operations) != 1 or len(operations) + len(self.fragments) != len(definitions):
            self.unusual = True
        for operation in operations:
            self._operation(operation)
        self._check_merges()

    def _operation(self, node: OperationDefinitionNode) -> None:
        inputs = InputPlaces(self._schema, self._settings)
        self._facts = facts = OperationFacts(node, inputs)
        self.operations.append(facts)
        root = self._schema.get_root_type(node.operation)
        if root is None or node.directives:
            self.unusual = True
        self._spreads = 0
        merged: dict[str, list[_Written]] = {}
        self._collect(node.selection_set, root, (), merged, set(), 0)
        self._level(merged, 1, self._settings.max_depth, in_route=False)
        self.values += inputs.values
        if self.values > self._settings.max_values:
            raise too_many_values(self._settings)
        if inputs.has_steps:
            inputs.note_steps()
        if inputs.irregular or (facts.has_variables and not plainly_valid(self._schema, node, inputs)):
            self.unusual = True

    def _collect(
        self,
        selections: SelectionSetNode,
        parent: GraphQLNamedType | None,
        fragments: tuple[str, ...],
        merged: dict[str, list[_Written]],
        spread: set[str],
        nesting: int,
    ) -> None:
        """Add one selection set's fields to `merged`, by response key."""
        self._count(len(selections.selections), selections)
        if nesting > _MAX_UNCOUNTED_NESTING:
            raise refuse("limit", "Fragments nest too deeply. Flatten them.", selections)
        for node in selections.selections:
            if node.directives:
                self._facts.inputs.directives(node)
            if isinstance(node, FieldNode):
                leaf = plain_leaf(parent, node)
                written = _Written(node, leaf or self._definition(parent, node), fragments, bool(leaf))
                if node.directives and directive_of(node, "raw") and id(node) not in self._unknowable:
                    written.definition = self._raw(node, written.definition)
                twins = merged.setdefault((node.alias or node.name).value, [])
                if twins:
                    self._repeat(twins, node, nesting)
                twins.append(written)
            elif fragment := self._expand(node, fragments, spread):
                condition = fragment.type_condition
                inner = self._schema.get_type(condition.name.value) if condition else parent
                names = (*fragments, node.name.value) if isinstance(node, FragmentSpreadNode) else fragments
                self._collect(fragment.selection_set, inner, names, merged, spread, nesting + 1)

    def _expand(
        self, node: object, around: tuple[str, ...], spread: set[str]
    ) -> InlineFragmentNode | FragmentDefinitionNode | None:
        self.has_fragments = True
        if isinstance(node, InlineFragmentNode):
            return node
        assert isinstance(node, FragmentSpreadNode)
        name = node.name.value
        if name in spread or name in around or name not in self.fragments:
            return None
        # Fragments that meet in one selection are compared in pairs, like repeated fields.
        self._merges += self._spreads // 4
        self._spreads += 1
        spread.add(name)
        if self.fragments[name].directives:
            self.unusual = True
        return self.fragments[name]

    def _definition(self, parent: GraphQLNamedType | None, node: FieldNode) -> GraphQLField | None:
        definition = None
        if parent is JSON:
            if self._is_down:
                self.unusual = True
                self._unknowable.add(id(node))
                self._facts.inputs.arguments(node, {}, liftable=False)
            elif node.arguments:
                raise refuse(
                    "document", f"'{node.name.value}' is a key inside JSON, and takes no arguments.", node
                )
            self.untyped.add(id(node))
            return _INSIDE_JSON
        if isinstance(parent, _COMPOSITE):
            definition = self._schema.get_field(parent, node.name.value)
        if definition is None:
            self.unusual = True
        elif node.arguments and is_stand_in(definition):
            self.unchecked.update(map(id, node.arguments))
            self._facts.inputs.arguments(node, {}, liftable=False)
        elif definition.args or node.arguments:
            self._facts.inputs.arguments(node, definition.args, liftable=bool(binding_of(definition)))
        return definition

    def _raw(self, node: FieldNode, definition: GraphQLField | None) -> GraphQLField | None:
        binding = definition and binding_of(definition)
        if definition and not (isinstance(binding, Route) and binding.link is None):
            raise refuse(
                "document", "@raw goes on a route's own field, and on no link or group. Move it.", node
            )
        self.has_raw = True
        return definition and raw_field(definition)

    def _repeat(self, twins: list[_Written], node: FieldNode, nesting: int) -> None:
        self.repeats_fields = True
        length = sum(
            argument.loc.end - argument.loc.start for argument in node.arguments or () if argument.loc
        )
        self._merges += len(twins) * (1 + length // 4) * (1 + nesting)
        self._check_merges(node)
        if _shaping(node) != _shaping(twins[0].node):
            name = node.name.value
            advice = f"Give each an alias, as in `first: {name} @...` and `second: {name} @...`."
            raise refuse("document", f"'{name}' is selected twice with different directives. {advice}", node)

    def _level(self, merged: dict[str, list[_Written]], depth: int, deepest: int, in_route: bool) -> None:
        """Inspect merged fields and all beneath them."""
        for twins in merged.values():
            if depth > deepest:
                advice = "Select fewer levels, or split the query."
                what = "The document nests too deeply"
                raise over_limit(what, "max_depth", self._settings.max_depth, advice, twins[0].node)
            if (alias := twins[0].node.alias) and len(alias.value) > _LONGEST_ALIAS:
                raise refuse("limit", f"An alias has over {_LONGEST_ALIAS} characters. Shorten it.", alias)
            if twins[0].is_plain and len(twins) == 1:
                continue
            introspects = twins[0].node.name.value in ("__schema", "__type")
            if introspects:
                self.unusual = True
            if below := self._beneath(twins):
                is_route = twins[0].definition and isinstance(binding_of(twins[0].definition), Route)
                self._level(
                    below,
                    depth + 1,
                    _MAX_UNCOUNTED_NESTING if introspects else deepest,
                    bool(in_route or is_route),
                )
            self._note(twins, in_route)

    def _beneath(self, twins: list[_Written]) -> dict[str, list[_Written]]:
        below: dict[str, list[_Written]] = {}
        self._spreads = 0
        for written in twins:
            selections, definition = written.node.selection_set, written.definition
            named = get_named_type(definition.type) if definition else None
            if named is not JSON and isinstance(named, _COMPOSITE) != bool(selections):
                self.unusual = True
            if selections is not None:
                self._is_down = named is JSON and (
                    id(written.node) in self._unknowable or is_stand_in(definition)
                )
                self._collect(selections, named, written.fragments, below, set(), 0)
        return below

    def _note(self, twins: list[_Written], in_route: bool) -> None:
        facts, first = self._facts, twins[0]
        binding = binding_of(first.definition) if first.definition else None
        if (
            first.node.directives
            and not in_route
            and isinstance(binding, Group | None)
            and _shaping(first.node)
        ):
            facts.misplaced = first.node
        if not isinstance(binding, Route):
            return
        if binding.link:
            facts.links += 1
        else:
            facts.calls += 1
        if max(facts.calls, facts.links) > self._settings.max_calls:
            what, advice = "The document calls too many routes", "Split it into several requests."
            raise over_limit(what, "max_calls", self._settings.max_calls, advice, twins[0].node)

    def _count(self, fields: int, node: SelectionSetNode) -> None:
        self.size += fields
        if self.size > self._settings.max_fields:
            what = "The document has too many fields once its fragments are expanded"
            raise over_limit(what, "max_fields", self._settings.max_fields, "Select fewer.", node)

    def _check_merges(self, node: FieldNode | None = None) -> None:
        limit = self._settings.max_field_merges
        if self._merges > limit and self.repeats_fields:
            what, advice = "The document repeats the same fields too often", "Select each field once."
            raise over_limit(what, "max_field_merges", limit, advice, node)


def plain_leaf(parent: GraphQLNamedType | None, node: FieldNode) -> GraphQLField | None:
    """The field's definition, if all that it asks for is the scalars at one key. Most fields are such."""
    if parent is None or node.arguments or node.directives or node.selection_set:
        return None
    return _leaves_of(parent).get(node.name.value)


@kept_on_type
def _leaves_of(parent: GraphQLNamedType) -> dict[str, GraphQLField]:
    return {
        name: field
        for name, field in fields_of(parent).items()
        if isinstance(binding_of(field), Key) and is_leaf_type(get_named_type(field.type)) and not field.args
    }


def _shaping(node: FieldNode) -> list[str]:
    """The text of each directive that shapes the field's data."""
    places = [directive.loc for directive in node.directives or () if directive.name.value in _SHAPING]
    return [place.source.body[place.start : place.end] for place in places if place]
