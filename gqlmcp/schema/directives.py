"""The directives that shape a route's data."""

from typing import Any

from graphql import (
    DirectiveLocation,
    GraphQLArgument,
    GraphQLBoolean,
    GraphQLDirective,
    GraphQLInt,
    GraphQLList,
    GraphQLNonNull,
    GraphQLString,
)

from gqlmcp.schema.scalars import JSON

CONDITIONS = ("eq", "ne", "gt", "gte", "lt", "lte", "in", "contains")
_TEXT = GraphQLNonNull(GraphQLString)


def _directive(
    name: str, description: str | None, repeatable: bool = False, **types: Any
) -> GraphQLDirective:
    """An argument that Python reserves is given with a trailing underscore."""
    arguments = {key.rstrip("_"): GraphQLArgument(type_) for key, type_ in types.items()}
    return GraphQLDirective(name, [DirectiveLocation.FIELD], arguments, repeatable, description=description)


WHERE = _directive(
    "where",
    "Keep the matching rows of a list, from all its pages. `field` is a dotted path, through links too. "
    "`expr` is like Python: + - * / == < in and or not if else null len sum min max lower startswith "
    "endswith abs round year month day hour.",
    repeatable=True,
    field=GraphQLString,
    **{name: GraphQLList(JSON) if name == "in" else JSON for name in CONDITIONS},
    expr=GraphQLString,
)
SORT = _directive(
    "sort",
    "Sort by a path or an alias. The first is the main key. Nulls last.",
    repeatable=True,
    by=GraphQLString,
    desc=GraphQLBoolean,
)
SLICE = _directive(
    "slice",
    "Keep part of a list, or of each value of the path `per`. The count before is in extensions.counts.",
    offset=GraphQLInt,
    limit=GraphQLInt,
    per=GraphQLString,
)
PICK = _directive(
    "pick",
    "Keep only these dotted paths of a JSON value.",
    paths=GraphQLNonNull(GraphQLList(_TEXT)),
)
AGGREGATES = (
    _directive(
        "count",
        "On a leaf, like @sum @avg @min @max: gives the list above one row for each combination of its "
        "other fields.",
        distinct=GraphQLBoolean,
    ),
    *(_directive(name, None) for name in ("sum", "avg", "min", "max")),
)
AGGREGATE_NAMES = frozenset(directive.name for directive in AGGREGATES)

SHAPING = (
    WHERE,
    SORT,
    SLICE,
    PICK,
    _directive("all", "Read every page. Without a directive a list has one."),
    _directive("flatten", "One row for each item of a nested list."),
    _directive("calc", "Replace a leaf with an expression over its object.", expr=_TEXT),
    *AGGREGATES,
    _directive("raw", "On a route: its body as sent, as JSON, text or a file.", accept=GraphQLString),
    _directive(
        "export",
        "Set a variable for later fields, with no declaration. Beneath a list it has each row's value.",
        as_=_TEXT,
    ),
    _directive(
        "each",
        "Run a route for each item of the variable `in`, which in its arguments is the item. "
        "A write needs `max`. Select `_each` to see the item.",
        in_=JSON,
        max=GraphQLInt,
    ),
)
