"""An imported app's corrected document, with the facts of its routes kept true to it."""

from dataclasses import replace

from gqlmcp.catalog.facts import Facts, OperationKey, RouteFacts, RoutePattern
from gqlmcp.catalog.openapi.document import Node, as_dict, operations_of
from gqlmcp.catalog.paths import PATH_VARIABLE, is_catch_all, plain_pattern
from gqlmcp.catalog.router import Router
from gqlmcp.settings import Settings
from gqlmcp.source.documents.overlays import overlaid


def overlaid_app(document: Node, facts: Facts, settings: Settings) -> tuple[Node, Facts]:
    corrected = overlaid(document, settings)
    before = {(method, path): operation for method, path, _, operation in operations_of(document)}
    routes, router = dict(facts.routes), Router(facts.router)
    added: dict[RoutePattern | None, list[RoutePattern]] = {}
    for method, path, _item, operation in operations_of(corrected):
        if (key := (method, path)) not in before:
            server, _ = router.resolve(method, PATH_VARIABLE.sub("1", path)) or (None, None)
            routes[key] = RouteFacts(problem=_problem(key, server))
            if not routes[key].problem:
                added.setdefault(server, []).append(plain_pattern(method, path))
        elif _contents(operation) != _contents(before[key]):
            # FastAPI checks a response against the route's own model, not against this.
            routes[key] = replace(routes[key], guaranteed=False, degraded=None)
    patterns = [each for route in facts.router for each in (*added.pop(route, ()), route)]
    return corrected, replace(facts, routes=routes, router=(*patterns, *added.get(None, ())))


def _contents(operation: Node) -> list[object]:
    responses = as_dict(operation.get("responses"))
    return [as_dict(responses[status]).get("content") for status in responses if str(status).startswith("2")]


def _problem(key: OperationKey, server: RoutePattern | None) -> tuple[str, str] | None:
    """An overlay may describe what a mount, a catch-all route or middleware serves."""
    if server is None or is_catch_all(server.template):
        return None
    return (
        f"An overlay adds it, but the app's route {server.template} would get its requests.",
        f"Correct {key[0]} {server.template} in its place.",
    )
