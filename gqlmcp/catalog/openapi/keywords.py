"""Single JSON Schema keywords, in their 3.0 and 3.1 spellings."""

from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal

from gqlmcp import jsonio
from gqlmcp.catalog.openapi.document import Node, as_list, as_text, is_true
from gqlmcp.catalog.openapi.typenames import is_inline
from gqlmcp.catalog.shapes import ABSENT, Choice, Scalar

ScalarKind = Literal["string", "integer", "number", "boolean"]

_SCALARS: dict[str, ScalarKind] = {kind: kind for kind in ("string", "integer", "number", "boolean")}
TYPES = frozenset({*_SCALARS, "array", "object", "null"})
_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
COUNT_KEYWORDS = ("minLength", "maxLength", "minItems", "maxItems")
_CONSTRAINTS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(_NUMBERS, (int, float, Decimal)),
    **dict.fromkeys(COUNT_KEYWORDS, (int,)),
    "pattern": (str,),
    "uniqueItems": (bool,),
}
_PLAIN = frozenset(
    {"type", "format", "nullable", "title", "description", "default", "example", "examples", "deprecated"}
)
# Some versions of Pydantic mark a Decimal by this lookahead alone.
_DECIMAL_PATTERN = r"^(?!^[-+.]*$)"


def types_of(node: Node) -> list[str]:
    """The JSON types that the node allows besides null. Empty when it does not say."""
    declared = node.get("type")
    if isinstance(declared, str) and declared in TYPES:
        return [] if declared == "null" else [declared]
    if types := [name for name in as_list(declared) if isinstance(name, str) and name in TYPES]:
        return [name for name in types if name != "null"]
    if declared == "file" or node.get("format") == "binary" or "contentMediaType" in node:
        return ["string"]
    if "properties" in node or "additionalProperties" in node or "patternProperties" in node:
        return ["object"]
    return ["array"] if "items" in node or "prefixItems" in node else []


def allows_null(node: Node) -> bool:
    declared = node.get("type")
    return is_true(node.get("nullable")) or (isinstance(declared, list) and "null" in declared)


def is_null(node: Any) -> bool:
    return isinstance(node, dict) and (
        node.get("type") in ("null", ["null"]) or node.get("enum") == [None] or node.get("const", 0) is None
    )


def constraints_of(node: Node) -> dict[str, Any]:
    if _CONSTRAINTS.keys().isdisjoint(node):
        return {}
    found = {key: value for key, value in node.items() if type(value) in _CONSTRAINTS.get(key, ())}
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if is_true(node.get(flag)) and bound in found:
            found[flag] = found.pop(bound)
    return found


def default_of(node: Node) -> Any:
    default = node.get("default", ABSENT)
    if isinstance(default, str) and node.get("type") in ("integer", "number", "boolean"):
        with suppress(ValueError):
            return jsonio.loads(default)
    if isinstance(default, list):
        members = (node, *(member for member in as_list(node.get("anyOf")) if isinstance(member, dict)))
        if any(member.get("uniqueItems") for member in members):
            # A Python set is listed in an order that changes from run to run.
            return sorted(default, key=repr)
    return default


def scalar_of(node: Node, kind: str) -> Scalar:
    form, constraints = as_text(node.get("format")), constraints_of(node)
    if kind == "string":
        if node.get("type") == "file" or ("contentMediaType" in node and _holds_bytes(node)):
            form = "binary"
        elif constraints.get("pattern", "").startswith(_DECIMAL_PATTERN):
            form = "decimal"
            del constraints["pattern"]
    elif form == "decimal":
        # Here a decimal number is one that may go as text, and this one may not.
        form = None
    return Scalar(kind=_SCALARS[kind], format=form, nullable=allows_null(node), constraints=constraints)


def plain_scalar(node: Any) -> Scalar | None:
    """Most nodes of a document say no more than a type and a format, so they share one shape."""
    if (
        not isinstance(node, dict)
        or not _PLAIN.issuperset(node)
        or not isinstance(kind := node.get("type"), str)
    ):
        return None
    return (
        _shared(kind, as_text(node.get("format")), is_true(node.get("nullable")))
        if kind in _SCALARS
        else None
    )


@lru_cache(maxsize=256)
def _shared(kind: str, form: str | None, nullable: bool) -> Scalar:
    return scalar_of({"type": kind, "format": form, "nullable": nullable}, kind)


def choice_of(node: Node, name: str) -> Choice | None:
    listed = [node["const"]] if "const" in node else as_list(node.get("enum"))
    values = distinct([value for value in listed if value is not None])
    if not values or any(isinstance(value, dict | list) for value in values):
        return None
    return Choice(
        values=values,
        name=name,
        # Written in place, the description belongs to the property or the parameter.
        description=None if is_inline(name) else as_text(node.get("description")),
        nullable=allows_null(node) or None in listed,
    )


def distinct(values: list[Any]) -> tuple[Any, ...]:
    """Without repeats. Unlike in a set, 1 and true are two values."""
    return tuple({repr(value): value for value in values}.values())


def _holds_bytes(node: Node) -> bool:
    return "contentEncoding" not in node and "contentSchema" not in node
