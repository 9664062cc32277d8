"""Prepared documents: parsed, bounded and validated once for each shape.

Agents seldom repeat a document, but they often repeat one with other strings and numbers in it. So the
cache's key is the text between the literals, and a hit checks only the new literals.
"""

import re
from collections import OrderedDict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from graphql import (
    DocumentNode,
    FragmentDefinitionNode,
    GraphQLInputType,
    GraphQLSchema,
    GraphQLSyntaxError,
    IntValueNode,
    ValueNode,
    parse,
    parse_const_value,
)
from graphql.execution.collect_fields import FragmentDetails

from gqlmcp.engine.document.inputs import literal_fits
from gqlmcp.engine.document.limits import Outline, Survey
from gqlmcp.engine.document.locations import QuickSource, locate
from gqlmcp.engine.document.syntax import with_advice
from gqlmcp.engine.document.validation import Rules, check_document
from gqlmcp.engine.document.variables import Variables
from gqlmcp.engine.refusal import RefusedError, over_limit, refuse
from gqlmcp.engine.selections import Selections
from gqlmcp.engine.shaping.field_path import listed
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
_SPLIT = "Send large values as variables, or split it into several requests."


@dataclass(slots=True)
class PreparedOperation:
    outline: Outline
    variables: Variables
    selections: Selections


@dataclass(slots=True)
class Prepared:
    document: DocumentNode
    operations: dict[str | None, PreparedOperation]
    size: int
    slots: list[tuple[str, ValueNode, GraphQLInputType]] = field(default_factory=list)
    """Each literal's text, node and type, when others may take their place."""


@dataclass(slots=True)
class Document:
    """One request's text, as a prepared document and the literals that differ from it."""

    text: str
    prepared: Prepared
    literals: Mapping[int, ValueNode] = field(default_factory=dict)
    texts: list[str] = field(default_factory=list)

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
    """Prepares documents, and keeps the most recently used."""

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
        # An extra rule may judge the values of arguments.
        self._by_shape = by_shape and not rules
        self._cache: OrderedDict[Hashable, Prepared] = OrderedDict()
        self._size = 0

    def find(self, text: str) -> Document | None:
        limit = self._settings.max_document_bytes
        if len(text) > limit or (not text.isascii() and len(text.encode(errors="replace")) > limit):
            raise over_limit("The document has too many bytes", "max_document_bytes", limit, _SPLIT)
        if prepared := self._cache.get(text):
            self._cache.move_to_end(text)
            return Document(text, prepared)
        key, texts = _split(text)
        # Three quotes open a block string, which the pattern would read as two strings.
        prepared = None if '"""' in text else self._cache.get(key)
        literals = _new_literals(prepared, texts) if prepared else None
        if prepared is None or literals is None:
            return None
        self._cache.move_to_end(key)
        return Document(text, prepared, literals, texts)

    def prepare(self, text: str) -> Prepared:
        """Touches no shared state, so a long document can be prepared off the event loop."""
        document = _parse(text, self._settings)
        survey = Survey(self._schema, document, self._settings)
        check_document(self._schema, document, survey, self._rules)
        fragments = {
            node.name.value: FragmentDetails(node)
            for node in document.definitions
            if isinstance(node, FragmentDefinitionNode)
        }
        operations = {
            outline.node.name.value if outline.node.name else None: PreparedOperation(
                outline,
                Variables(self._schema, outline.node, outline.inputs),
                Selections(self._schema, outline.node, fragments),
            )
            for outline in survey.outlines
        }
        size = 3 * len(text) + _BYTES_PER_TOKEN * document.token_count + _BYTES_PER_FIELD * survey.size
        prepared = Prepared(document, operations, size + _BYTES_PER_VALUE * survey.values)
        # Merging repeated fields compares the values of their arguments.
        if self._by_shape and not survey.repeats_fields and len(operations) == 1:
            prepared.slots = _slots(text, survey.outlines[0])
        return prepared

    def keep(self, text: str, prepared: Prepared) -> Document:
        key = _split(text)[0] if prepared.slots else text
        if replaced := self._cache.pop(key, None):
            self._size -= replaced.size
        if prepared.size <= self._settings.document_cache_bytes:
            self._cache[key] = prepared
            self._size += prepared.size
        settings = self._settings
        while len(self._cache) > settings.document_cache_size or self._size > settings.document_cache_bytes:
            self._size -= self._cache.popitem(last=False)[1].size
        return Document(text, prepared)


def _parse(text: str, settings: Settings) -> DocumentNode:
    limit = settings.max_document_tokens
    try:
        return parse(QuickSource(text), max_tokens=limit, allow_empty_selection_sets=False)
    except GraphQLSyntaxError as error:
        if f"more than {limit} tokens" in error.message:
            raise over_limit(
                "The document has too many tokens", "max_document_tokens", limit, _SPLIT
            ) from None
        raise RefusedError("syntax", with_advice(error, text)) from None


def _split(text: str) -> tuple[tuple[str, ...], list[str]]:
    parts = _LITERAL.split(text)
    return tuple(parts[::2]), parts[1::2]


def _slots(text: str, outline: Outline) -> list[tuple[str, ValueNode, GraphQLInputType]]:
    """The literals, if the pattern and the parser agree on every one of them."""
    parsed = {
        (node.loc.start, node.loc.end): (node, type_) for node, type_ in outline.inputs.literals if node.loc
    }
    found = list(_LITERAL.finditer(text))
    if parsed.keys() != {match.span() for match in found}:
        return []
    return [(match[0], *parsed[match.span()]) for match in found]


def _new_literals(prepared: Prepared, texts: list[str]) -> dict[int, ValueNode] | None:
    """None when one is invalid: preparing the document afresh then reports it in graphql-core's words."""
    literals: dict[int, ValueNode] = {}
    for text, (old_text, old, expected) in zip(texts, prepared.slots, strict=True):
        if text == old_text:
            continue
        try:
            node = IntValueNode(value=text) if _INTEGER.fullmatch(text) else parse_const_value(text, True)
        except GraphQLSyntaxError:
            return None
        if not literal_fits(node, expected):
            return None
        literals[id(old)] = node
    return literals
