"""Descriptions, and the notes that tell what a `JSON` value looks like."""

from collections.abc import Callable
from typing import Any

from graphql import GraphQLArgument, GraphQLField, GraphQLInputField, GraphQLNamedType

from gqlmcp import jsonio
from gqlmcp.catalog.shapes import Anything, Choice, ListOf, MapOf, OneOf, Shape

_MENTIONS, _SKETCH = "mentions", "sketch"
ONE_OF = "One of: "
"""Starts the list of values with which a choice's description ends."""
DIRECTIVE_USAGE = {
    "where": '@where(field: "a.b", eq|ne|gt|gte|lt|lte|in|contains: 1)',
    "sort": '@sort(by: "a", desc: true)',
    "slice": "@slice(offset: 0, limit: 5)",
    "pick": '@pick(paths: ["a.b"])',
    "calc": 'name: id @calc(expr: "a * b")',
    "count": "n: id @count(distinct: true)",
    **{name: f"total: amount @{name}" for name in ("sum", "avg", "min", "max")},
    "flatten": "lines @flatten { sku }",
    "raw": 'route(id: 1) @raw(accept: "text/csv")',
    "all": "items @all { id }",
    "export": 'id @export(as: "id")',
    "each": "route(id: $id) @each(in: $id, max: 100)",
}
SHAPING_USAGE = (
    "On lists: {where} {sort} {slice} @flatten @all. On leaves: @count @sum @avg @min @max @calc(expr:)."
    " On JSON: {pick}."
).format_map(DIRECTIVE_USAGE)
DEPRECATED = "No longer supported"
"""GraphQL's default reason, which SDL leaves unwritten."""
_MAX_NESTING = 4


def joined(*texts: str | None) -> str | None:
    """As sentences: a text that another follows gets a full stop if it lacks one."""
    whole = None
    for text in filter(None, texts):
        whole = f"{whole}{'.' if whole[-1].isalnum() else ''} {text}" if whole else text
    return whole


def spelling(key: str) -> str | None:
    """A name in another script is mended into code points, which tell a reader nothing."""
    return None if key.isascii() else f"Named {key}."


def one_of(choice: Choice) -> str:
    return f"{ONE_OF}{', '.join(jsonio.dumps(value).decode() for value in choice.values)}."


def mentions(field: GraphQLField | GraphQLArgument | GraphQLInputField) -> tuple[GraphQLNamedType, ...]:
    """The types that the note of a `JSON` field names. No field need refer to them."""
    found: tuple[GraphQLNamedType, ...] = field.extensions.get(_MENTIONS, ())
    return found


def sketch_of(field: GraphQLField | GraphQLArgument | GraphQLInputField) -> str:
    """The note of a `JSON` field alone, without the rest of its description."""
    note: str = field.extensions.get(_SKETCH, "")
    return note


class Sketch:
    """The shape of a value that is `JSON`, such as `{key: [Item]} | String`."""

    def __init__(self, shape: Shape, type_of: Callable[[Shape], GraphQLNamedType]) -> None:
        self._type_of = type_of
        self._types: dict[GraphQLNamedType, None] = {}
        self._text = self._draw(shape, 0)

    @property
    def note(self) -> str | None:
        return f"Shaped like {self._text}." if any(item.name != "JSON" for item in self._types) else None

    @property
    def extensions(self) -> dict[str, Any]:
        return {_MENTIONS: tuple(self._types), _SKETCH: self.note} if self.note else {}

    def _draw(self, shape: Shape, depth: int) -> str:
        if depth > _MAX_NESTING or isinstance(shape, Anything):
            return "JSON"
        if isinstance(shape, ListOf):
            return f"[{self._draw(shape.item, depth + 1)}]"
        if isinstance(shape, MapOf):
            return f"{{key: {self._draw(shape.value, depth + 1)}}}"
        if isinstance(shape, OneOf):
            return " | ".join(dict.fromkeys(self._draw(member, depth + 1) for member in shape.members))
        named = self._type_of(shape)
        self._types[named] = None
        return named.name
