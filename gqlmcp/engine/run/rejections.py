"""An app's validation errors, in the names that the GraphQL caller used."""

from typing import Any

from graphql import GraphQLField, GraphQLInputObjectType, get_named_type

from gqlmcp.catalog.model import BODY
from gqlmcp.engine.plan.arguments import wire_key
from gqlmcp.engine.plan.steps import Fetch
from gqlmcp.errors import CallError
from gqlmcp.schema.bindings import Route


def name_arguments(error: CallError, fetch: Fetch) -> CallError:
    """Say which GraphQL argument each entry of a FastAPI validation error is about."""
    detail, route, definition = error.details.get("detail"), fetch.route, fetch.definition
    if isinstance(detail, dict):  # an app's own handler may keep the list under any key
        detail = [entry for value in detail.values() if isinstance(value, list) for entry in value]
    if error.details.get("http_status") not in (400, 422) or not isinstance(detail, list):
        return error
    problems = [
        f"{name}: {entry.get('msg')}"
        for entry in detail
        if isinstance(entry, dict) and (name := _argument(entry.get("loc"), route, definition))
    ]
    if not problems:
        return error
    message = f"{route.operation.label} refused {'; '.join(problems[:10])}. Mend that and send it again."
    return CallError(error.code, message, **error.details)


def _argument(location: Any, route: Route, definition: GraphQLField) -> str | None:
    if not isinstance(location, list) or not location:
        return None
    slot, rest = (BODY, location[1:]) if location[0] == "body" else (tuple(location[:2]), location[2:])
    name = next((name for name, known in route.slots.items() if known == slot), None)
    if name is None:
        return None
    steps, type_ = [name], get_named_type(definition.args[name].type)
    for key in rest:
        fields = type_.fields if isinstance(type_, GraphQLInputObjectType) else {}
        step = next((name for name, field in fields.items() if wire_key(field.out_name, name) == key), None)
        steps.append(step or str(key))
        type_ = get_named_type(fields[step].type) if step else type_
    return f"`{'.'.join(steps)}`"
