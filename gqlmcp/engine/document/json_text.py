"""JSON text where a list or an input object is expected, which is how models often write one."""

from typing import Any

from graphql import GraphQLInputObjectType, GraphQLList, get_nullable_type

from gqlmcp import jsonio


def parsed(value: Any, expected: Any) -> Any:
    """What the text spells, if that is of the kind that the place takes. Any other value stays."""
    if type(value) is not str or (found := jsonio.container_in(value)) is None:
        return value
    expected = get_nullable_type(expected)
    while isinstance(expected, GraphQLList) and isinstance(found, dict):
        expected = get_nullable_type(expected.of_type)  # One object may stand for a list of one.
    fits = isinstance(expected, GraphQLList if isinstance(found, list) else GraphQLInputObjectType)
    return found if fits else value


def parsed_throughout(value: Any, expected: Any) -> Any:
    value, expected = parsed(value, expected), get_nullable_type(expected)
    if isinstance(expected, GraphQLList):
        if isinstance(value, list | tuple):
            return [parsed_throughout(item, expected.of_type) for item in value]
        return parsed_throughout(value, expected.of_type)
    if not (isinstance(expected, GraphQLInputObjectType) and isinstance(value, dict)):
        return value
    fields = expected.fields
    return {
        key: parsed_throughout(item, fields[key].type) if key in fields else item
        for key, item in value.items()
    }
