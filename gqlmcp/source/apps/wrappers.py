"""Finding the app that ASGI wrappers lead to."""

from __future__ import annotations

import gc
import inspect
from collections.abc import Collection, Iterator
from types import FunctionType, ModuleType
from typing import Any

from starlette.applications import Starlette
from starlette.routing import Router

_MAX_OBJECTS = 10_000


def apps_inside(wrapper: Any, ignoring: Collection[Any] = ()) -> list[Starlette]:
    """The nearest apps that a callable holds, itself included.

    ASGI has no way to ask a wrapper for its app, and they keep it under any name, so this follows
    references, from one callable to the next.
    """
    seen = {id(app) for app in ignoring}
    level = [wrapper]
    while level and len(seen) < _MAX_OBJECTS:
        fresh = {id(item): item for item in level if id(item) not in seen}
        seen.update(fresh)
        if apps := [item for item in fresh.values() if issubclass(type(item), Starlette)]:
            return apps
        level = [held for item in fresh.values() for held in _held_by(item)]
    return []


def _held_by(holder: Any) -> Iterator[Any]:
    references: list[Any] = []
    if isinstance(holder, FunctionType):
        cells = [held for cell in holder.__closure__ or () for held in gc.get_referents(cell)]
        named = [holder.__globals__.get(name) for name in holder.__code__.co_names]
        references = [*cells, *named, *(holder.__defaults__ or ()), *vars(holder).values()]
    elif inspect.ismethod(holder):
        references = [holder.__self__]
    elif not isinstance(holder, Router):
        references = gc.get_referents(holder)
    for reference in references:
        # An instance's attributes may be in a dict, and a partial's arguments are in a tuple.
        contents = gc.get_referents(reference) if type(reference) in (dict, tuple, list) else [reference]
        for item in contents:
            if type(item) is dict or (callable(item) and not issubclass(type(item), (type, ModuleType))):
                yield item
