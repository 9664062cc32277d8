"""What differs among the releases of FastAPI, Starlette and Pydantic that an app may run on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

import fastapi
import starlette
from fastapi import routing


def _release(module: Any) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", module.__version__)))


FASTAPI = _release(fastapi)
PATH_HOLDS_ROOT = _release(starlette) >= (0, 33)
"""A scope's `path` starts with its `root_path`. Before, it was what follows."""


def routes_in(routes: Sequence[Any]) -> Iterable[Any]:
    """Each route with the settings that apply to it, those of included routers too."""
    if FASTAPI < (0, 137):
        return routes
    if FASTAPI >= (0, 137, 2):
        return routing.iter_route_contexts(routes)
    # Two releases nest their routes and list them only in private.
    pairs = vars(routing)["_iter_routes_with_context"](routes)
    return [
        _Included(route, context.starlette_route or context) if context else route for route, context in pairs
    ]


class _Included:
    def __init__(self, original_route: Any, settings: Any) -> None:
        self.original_route, self._settings = original_route, settings

    def __getattr__(self, name: str) -> Any:
        return getattr(self._settings, name)


def is_pydantic_1(field: Any) -> bool:
    """Some releases of FastAPI take models of both kinds in one app."""
    return hasattr(field, "outer_type_")


def describes_input(response_field: Any) -> bool:
    """FastAPI 0.100 documents a response as Pydantic 2 would read it, and not as it writes it."""
    return getattr(response_field, "mode", None) == "validation"


def is_required(field: Any) -> bool:
    return bool(field.required if is_pydantic_1(field) else field.field_info.is_required())
