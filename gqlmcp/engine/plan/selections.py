"""Which fields a selection holds, once fragments, `@skip` and `@include` are applied."""

from collections.abc import Iterable, Iterator, Mapping

from graphql import (
    FieldNode,
    FragmentDefinitionNode,
    FragmentSpreadNode,
    GraphQLNamedType,
    GraphQLSchema,
    GraphQLUnionType,
    InlineFragmentNode,
    SelectionNode,
    SelectionSetNode,
)

from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.steps import Fetch, Path
from gqlmcp.engine.refusal import refuse
from gqlmcp.schema.scalars import JSON

Merged = dict[str, list[FieldNode]]


class Selections:
    def __init__(
        self, schema: GraphQLSchema, fragments: Mapping[str, FragmentDefinitionNode], values: Values
    ) -> None:
        self._schema = schema
        self._fragments = fragments
        self._values = values

    def merged(
        self, parent: GraphQLNamedType, holders: Iterable[SelectionSetNode | None], skipped_too: bool = False
    ) -> Merged:
        """The fields that these selections give an object of this type, by response key."""
        merged: Merged = {}
        spread: set[str] = set()
        for holder in filter(None, holders):
            self._collect(parent, holder, skipped_too, merged, spread)
        return merged

    def _collect(
        self,
        parent: GraphQLNamedType,
        holder: SelectionSetNode,
        skipped_too: bool,
        merged: Merged,
        spread: set[str],
    ) -> None:
        for node in holder.selections:
            if node.directives and not skipped_too and not self._included(node):
                continue
            if isinstance(node, FieldNode):
                merged.setdefault((node.alias or node.name).value, []).append(node)
            elif not isinstance(node, FragmentSpreadNode) or node.name.value not in spread:
                if isinstance(node, FragmentSpreadNode):
                    spread.add(node.name.value)
                if self._applies(fragment := self._fragment(node), parent):
                    self._collect(parent, fragment.selection_set, skipped_too, merged, spread)

    def in_written_order(self, root: SelectionSetNode, routes: list[Fetch]) -> list[Fetch]:
        """A mutation's routes. Refuses one whose merged fields would drop a write, or reorder two."""
        turns = {fetch.answer.path: turn for turn, fetch in enumerate(routes)}
        order: dict[int, int] = {}
        last_write, last_node = -1, None
        for turn, node in self._written(root, (), turns, set()):
            name, writes = node.name.value, routes[turn].route.operation.writes
            if turn == last_write or (not writes and order.get(turn, last_write) != last_write):
                raise refuse(
                    "document",
                    f"'{name}' is written twice under one name, and GraphQL would merge them into one call. "
                    f"To run it twice, alias them: `first: {name}(...) second: {name}(...)`. Else write one.",
                    node,
                )
            if writes and last_node and turn < last_write:
                raise refuse(
                    "document",
                    f"'{name}' is written after '{last_node.name.value}' but would run before it, because "
                    "GraphQL merges fields of one name. Give each repeated group or write its own alias, as "
                    "in `mutation { step1: users { ... } step2: orders { ... } step3: users { ... } }`.",
                    node,
                )
            order[turn] = last_write
            if writes:
                last_write, last_node = turn, node
        return [routes[turn] for turn in order]

    def _written(
        self, holder: SelectionSetNode, above: Path, turns: Mapping[Path, int], empty: set[tuple[Path, int]]
    ) -> Iterator[tuple[int, FieldNode]]:
        """Each route as it is written, with its turn. `empty` has the selections found to hold none."""
        if (above, id(holder)) in empty:
            return
        found = False
        for node in filter(self._included, holder.selections):
            path, inner = above, None
            if not isinstance(node, FieldNode):
                inner = self._fragment(node).selection_set
            elif (path := (*above, (node.alias or node.name).value)) in turns:
                found = True
                yield turns[path], node
            else:
                inner = node.selection_set
            for entry in self._written(inner, path, turns, empty) if inner else ():
                found = True
                yield entry
        if not found:
            empty.add((above, id(holder)))

    def _fragment(self, node: SelectionNode) -> InlineFragmentNode | FragmentDefinitionNode:
        if isinstance(node, FragmentSpreadNode):
            return self._fragments[node.name.value]
        assert isinstance(node, InlineFragmentNode)
        return node

    def _applies(
        self, fragment: InlineFragmentNode | FragmentDefinitionNode, parent: GraphQLNamedType
    ) -> bool:
        condition = fragment.type_condition and self._schema.get_type(fragment.type_condition.name.value)
        if condition and parent is JSON:
            raise refuse("document", "JSON has no types to choose from. Select its keys directly.", fragment)
        return condition in (None, parent) or (
            isinstance(condition, GraphQLUnionType) and parent in condition.types
        )

    def _included(self, node: SelectionNode) -> bool:
        for directive in node.directives or ():
            name = directive.name.value
            if name in ("skip", "include"):
                condition = self._values.of(directive, "if")
                if condition is None:
                    raise refuse("variables", f"`if:` of @{name} is null. Give true or false.", directive)
                if condition is (name == "skip"):
                    return False
        return True
