"""What an app does to its routes as it starts, which is after it was first described."""

from __future__ import annotations

import gc
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from fastapi import APIRouter, FastAPI

from gqlmcp.source.apps.corrections import parameter_fields
from gqlmcp.source.apps.entries import Entry, list_entries
from gqlmcp.source.importing import run_user_code

_PAGINATION = "fastapi_pagination.api"


def add_page_parameters(app: Any) -> None:
    """fastapi-pagination gives routes their `page` and `size` at start-up. Take that step now."""
    for module, parent in _paginated(app.router.lifespan_context):
        router = parent.router if isinstance(parent, FastAPI) else parent
        lifespan = router.lifespan_context
        run_user_code(partial(module.add_pagination, parent), "Setting up fastapi-pagination")
        router.lifespan_context = lifespan


def _paginated(lifespan: Any) -> Iterator[tuple[Any, FastAPI | APIRouter]]:
    """Each app or router that was given to `add_pagination`. Lifespans wrap one another in closures."""
    pending, seen = [lifespan], set()
    while pending:
        function = pending.pop()
        if inspect.isfunction(function) and function not in seen:
            seen.add(function)
            held = [value for cell in function.__closure__ or () for value in gc.get_referents(cell)]
            pending += held
            if function.__globals__.get("__name__") == _PAGINATION:
                module = inspect.getmodule(function)
                yield from ((module, value) for value in held if isinstance(value, (FastAPI, APIRouter)))


def watch_routes(app: Any) -> Callable[[], list[str]]:
    """A function that names the routes that were added, removed or given other parameters since now."""
    known = _signatures(app)

    def changed() -> list[str]:
        found = _signatures(app)
        return sorted(label for label in {*known, *found} if known.get(label) != found.get(label))

    return changed


def route_parameters(app: Any) -> dict[str, list[str]]:
    """The same in each process that runs the same code."""
    return {label: sorted(names) for label, (_, names) in _signatures(app).items()}


def _signatures(app: Any) -> dict[str, tuple[Any, set[str]]]:
    """The endpoint and the parameters of the route that is served, for each method and path."""
    return {
        f"{method} {entry.path}": (entry.route.endpoint, _parameter_names(entry))
        for entry in reversed(list_entries(app))
        for method in entry.methods or ()
        if entry.is_api or entry.route.include_in_schema
    }


def _parameter_names(entry: Entry) -> set[str]:
    return {field.alias for _, field in parameter_fields(entry.route.dependant)} if entry.is_api else set()
