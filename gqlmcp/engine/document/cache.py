"""Prepared documents: parsed, bounded and validated once for each shape.

Agents seldom repeat a document, but they often repeat one with other strings and numbers in it. So the
cache's key is the text between the literals, and a hit checks only the new literals.
"""

import re
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from functools import partial

from graphql import (
    DocumentNode,
    FragmentDefinitionNode,
    GraphQLInputType,
    GraphQLSchema,
    GraphQLSyntaxError,
    IntValueNode,
    ValueNode,
    parse_const_value,
)
from msgspec import Struct

from gqlmcp import jsonio
from gqlmcp.engine.document.graphql_core import is_token_limit, locate, parse, unlink_tokens
from gqlmcp.engine.document.inputs import literal_fits, weight_of
from gqlmcp.engine.document.limits import Inspection, OperationFacts
from gqlmcp.engine.document.syntax import with_advice
from gqlmcp.engine.document.validation import Rules, check_document, check_paths
from gqlmcp.engine.document.variables import Variables
from gqlmcp.engine.plan.arguments import Values
from gqlmcp.engine.plan.planner import Planner
from gqlmcp.engine.plan.steps import Plan
from gqlmcp.engine.refusal import RefusedError, invalid, listed, over_limit, refuse, refused_at
from gqlmcp.schema.scalars import literal_value
from gqlmcp.settings import Settings

_LITERAL = re.compile(
    r"""(["0-9-]  # the first character stands alone, which lets the search skip ahead to it
        (?: (?<=") [^"\\\n\r]* (?:\\.[^"\\\n\r]*)* "?  # a string; an unclosed one is scanned only once
          | (?<![\w.].) [\w.+-]*  # a number, unless it is the end of a name
        ))""",
    re.VERBOSE,
)
_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]*)")
_BYTES_PER_TOKEN, _BYTES_PER_FIELD, _BYTES_PER_VALUE = 700, 1200, 70
_LARGE_DOCUMENT, _LONG_PATHS = 400_000, 2_000
"""In bytes of memory and of text: past these, planning is worth a thread, and a plan is not worth keeping."""
_MAX_TURNED_AWAY = 8192
_SPLIT = "Send large values as variables, or split it into several requests."


class PreparedOperation(Struct):
    facts: OperationFacts
    variables: Variables | None
    """None where it has none."""
    fragments: Mapping[str, FragmentDefinitionNode]
    planner: Callable[[Values], Planner]
    check_paths: Callable[[Plan], None]
    declared: frozenset[str]
    """The variables of all operations in the document."""
    is_slow_to_plan: bool
    _planned: tuple[bytes, Plan] | None = None

    def plan(self, values: Values) -> Plan:
        """The last plan is kept, and serves while the directives' conditions and paths stay the same."""
        nodes, key = self.facts.inputs.planned, b""
        if nodes:
            key = jsonio.dumps(
                [literal_value(node, values.variables, values.literals) for node in nodes.values()]
            )
        if (planned := self._planned) and planned[0] == key:
            return planned[1]
        if node := self.facts.misplaced:
            message = "Directives act on a route's data, and not on a group or on introspection. Move it."
            raise refused_at(node, invalid(message))
        plan = self.planner(values).plan(self.facts.node, self.facts.inputs)
        if plan.unselected:
            self.check_paths(plan)
        if len(key) < _LONG_PATHS:
            self._planned = key, plan
            self.is_slow_to_plan &= bool(nodes)
        return plan


class Prepared(Struct):
    document: DocumentNode
    operations: dict[str | None, PreparedOperation]
    size: int
    slots: list[tuple[str, ValueNode, GraphQLInputType]] = []
    """Each literal's text, node and type, when others may take their place."""


class RequestDocument(Struct):
    """One request's text, as a prepared document and the literals that differ from it."""

    text: str
    prepared: Prepared
    literals: Mapping[int, ValueNode] = {}
    texts: list[str] = []

    def operation(self, name: str | None) -> PreparedOperation:
        operations = self.prepared.operations
        if not name and len(operations) == 1:
            return next(iter(operations.values()))
        if name not in operations:
            problem = f"has no operation named {name!r}" if name else "holds several operations"
            names = listed(filter(None, operations)) or "none"
            raise refuse(
                "document", f"The document {problem}. Send just one, or set operationName ({names})."
            )
        return operations[name]

    def locate(self, position: int) -> dict[str, int]:
        """The line and column in this request's text of a position in the prepared document."""
        shift = sum(
            len(new) - len(old)
            for new, (old, node, _) in zip(self.texts, self.prepared.slots, strict=False)
            if node.loc and node.loc.start < position
        )
        return locate(self.text, position + shift)


class Documents:
    """Prepares documents, and keeps the most recently used.

    Once it is full, a document gets in at its second sight. Most shapes never come back: they would push out
    those that do, and live just long enough to keep the cycle collector busy.
    """

    def __init__(
        self,
        schema: GraphQLSchema,
        settings: Settings,
        rules: Rules = (),
        by_shape: bool = True,
    ) -> None:
        self._schema = schema
        self._settings = settings
        self._rules = rules
        self._check_paths = partial(check_paths, schema, rules)
        # An extra rule may judge the values of arguments.
        self._by_shape = by_shape and not rules
        self._cache: OrderedDict[Hashable, Prepared] = OrderedDict()
        self._size = 0
        self._turned_away: set[int] = set()

    def find(self, text: str) -> RequestDocument | None:
        limit = self._settings.max_document_bytes
        if len(text) > limit or (not text.isascii() and len(text.encode(errors="replace")) > limit):
            raise over_limit("The document has too many bytes", "max_document_bytes", limit, _SPLIT)
        if prepared := self._cache.get(text):
            self._cache.move_to_end(text)
            return RequestDocument(text, prepared)
        key, texts = _split(text)
        # Three quotes open a block string, which the pattern would read as two strings.
        prepared = None if '"""' in text else self._cache.get(key)
        literals = _new_literals(prepared, texts) if prepared else None
        if prepared is None or literals is None:
            return None
        self._cache.move_to_end(key)
        return RequestDocument(text, prepared, literals, texts)

    def prepare(self, text: str) -> Prepared:
        """Touches no shared state, so a long document can be prepared off the event loop."""
        document = _parse(text, self._settings)
        inspection = Inspection(self._schema, document, self._settings)
        check_document(self._schema, document, inspection, self._rules)
        unlink_tokens(document)
        prepared = self._prepared(document, inspection, len(text))
        # Merging repeated fields compares the values of their arguments.
        if self._by_shape and not inspection.repeats_fields and len(prepared.operations) == 1:
            prepared.slots = _slots(text, inspection.operations[0])
        return prepared

    def built(self, key: Hashable, build: Callable[[], DocumentNode], check: bool) -> RequestDocument:
        """A document that has no text. The extra rules are left to the caller, who knows its arguments."""
        if prepared := self._cache.get(key):
            self._cache.move_to_end(key)
        else:
            inspection = Inspection(self._schema, document := build(), self._settings)
            if check:
                check_document(self._schema, document, inspection, ())
            self._store(key, prepared := self._prepared(document, inspection, 0))
        return RequestDocument("", prepared)

    def keep(self, text: str, prepared: Prepared) -> RequestDocument:
        self._store(_split(text)[0] if prepared.slots else text, prepared)
        return RequestDocument(text, prepared)

    def _prepared(self, document: DocumentNode, inspection: Inspection, length: int) -> Prepared:
        schema, settings = self._schema, self._settings
        size = 3 * length + _BYTES_PER_TOKEN * document.token_count + _BYTES_PER_FIELD * inspection.size
        size += _BYTES_PER_VALUE * inspection.values
        planner = partial(Planner, schema, inspection.fragments, settings)
        declared = frozenset(name for facts in inspection.operations for name in facts.inputs.uses)
        operations = {
            facts.node.name.value if facts.node.name else None: PreparedOperation(
                facts,
                Variables(schema, facts.node, facts.inputs) if facts.has_variables else None,
                inspection.fragments,
                planner,
                self._check_paths,
                declared,
                size > _LARGE_DOCUMENT,
            )
            for facts in inspection.operations
        }
        return Prepared(document, operations, size)

    def _store(self, key: Hashable, prepared: Prepared) -> None:
        if replaced := self._cache.pop(key, None):
            self._size -= replaced.size
        if prepared.size > self._settings.document_cache_bytes:
            return
        if not (self._has_room(prepared) or self._was_turned_away(key)):
            return
        while self._cache and not self._has_room(prepared):
            self._size -= self._cache.popitem(last=False)[1].size
        if self._has_room(prepared):
            self._cache[key] = prepared
            self._size += prepared.size

    def _has_room(self, prepared: Prepared) -> bool:
        most, most_bytes = self._settings.document_cache_size, self._settings.document_cache_bytes
        return len(self._cache) < most and self._size + prepared.size <= most_bytes

    def _was_turned_away(self, key: Hashable) -> bool:
        """Whether it was turned away before. If not, remember that it is now."""
        if (mark := hash(key)) in self._turned_away:
            return True
        if len(self._turned_away) == _MAX_TURNED_AWAY:
            self._turned_away.clear()
        self._turned_away.add(mark)
        return False


def _parse(text: str, settings: Settings) -> DocumentNode:
    limit = settings.max_document_tokens
    try:
        return parse(text, limit)
    except GraphQLSyntaxError as error:
        if is_token_limit(error, limit):
            raise over_limit(
                "The document has too many tokens", "max_document_tokens", limit, _SPLIT
            ) from None
        raise RefusedError("syntax", with_advice(error, text)) from None


def _split(text: str) -> tuple[tuple[str, ...], list[str]]:
    parts = _LITERAL.split(text)
    return tuple(parts[::2]), parts[1::2]


def _slots(text: str, facts: OperationFacts) -> list[tuple[str, ValueNode, GraphQLInputType]]:
    """The literals, if the pattern and the parser agree on every one of them."""
    parsed = {
        (node.loc.start, node.loc.end): (node, type_) for node, type_ in facts.inputs.literals if node.loc
    }
    found = list(_LITERAL.finditer(text))
    if parsed.keys() != {match.span() for match in found}:
        return []
    return [(match[0], *parsed[match.span()]) for match in found]


def _new_literals(prepared: Prepared, texts: list[str]) -> dict[int, ValueNode] | None:
    """None when one is invalid or has another weight: the document is then prepared afresh."""
    literals: dict[int, ValueNode] = {}
    for text, (old_text, old, expected) in zip(texts, prepared.slots, strict=True):
        if text == old_text:
            continue
        try:
            node = IntValueNode(value=text) if _INTEGER.fullmatch(text) else parse_const_value(text, True)
        except GraphQLSyntaxError:
            return None
        if weight_of(node) != weight_of(old) or not literal_fits(node, expected):
            return None
        literals[id(old)] = node
    return literals
