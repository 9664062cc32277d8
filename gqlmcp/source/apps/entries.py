"""An app's router as one flat list, in matching order, with mounts opened."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fastapi import FastAPI, routing
from starlette.routing import Host, Mount, Route, WebSocketRoute

from gqlmcp.source.apps.versions import PATH_HOLDS_ROOT, routes_in
from gqlmcp.source.apps.wrappers import apps_inside

_GROUP_NAME = re.compile(r"\(\?P<\w+>")


@dataclass(frozen=True)
class MountPoint:
    """What the mounts above a route put in front of it."""

    apps: tuple[tuple[Any, str], ...]
    """From the root down, each with the path that it is mounted at."""
    convertors: Mapping[str, Any]
    template: str = ""
    path: str = ""
    regex: str = ""
    host: str | None = None


@dataclass(frozen=True, eq=False)
class Entry:
    """A route, or the rest of a mount: whatever beneath it matches none of its routes."""

    route: Any
    """Has the settings that apply, prefixes included. Since FastAPI 0.137 it is a RouteContext."""
    place: MountPoint
    template: str
    path: str
    regex: str
    convertors: Mapping[str, Any]
    methods: frozenset[str] | None
    """None takes every method. A WebSocket takes none."""

    @property
    def original(self) -> Any:
        return _original(self.route)

    @property
    def is_api(self) -> bool:
        return isinstance(self.original, routing.APIRoute)

    @property
    def owner(self) -> Any:
        return self.place.apps[-1][0]


def list_entries(app: Any) -> list[Entry]:
    entries = list(_walk(app.routes, MountPoint(((app, ""),), {})))
    if not (root := root_path_of(app)):
        return entries
    # Starlette takes the root path off a path that starts with it, and reaches a mount's routes only then.
    rooted = _walk(app.routes, MountPoint(((app, ""),), {}, root, root, re.escape(root)))
    return [
        twin if entry.owner is not app or f"{entry.path}/".startswith(f"{root}/") else entry
        for entry, twin in zip(entries, rooted)
    ]


def root_path_of(app: Any) -> str:
    root = str(getattr(app, "root_path", ""))
    return root if PATH_HOLDS_ROOT and root.startswith("/") and not root.endswith("/") else ""


def fastapi_apps(entries: Sequence[Entry]) -> list[tuple[FastAPI, str]]:
    """Each FastAPI app with the path that it is mounted at, parents first."""
    mounted = {(id(app), path): (app, path) for entry in entries for app, path in entry.place.apps}
    return [(app, path) for app, path in mounted.values() if isinstance(app, FastAPI)]


def _original(route: Any) -> Any:
    return getattr(route, "original_route", route)


def _walk(routes: Sequence[Any], place: MountPoint) -> Iterator[Entry]:
    for route in routes_in(routes):
        original = _original(route)
        if isinstance(original, Route):
            yield _entry(route, place)
        elif isinstance(original, WebSocketRoute):
            yield replace(_entry(route, place), methods=frozenset())
        elif isinstance(original, Mount):
            yield from _open(route, _beneath(route, place))
            yield _entry(route, place)
        elif isinstance(original, Host):
            yield from _open(route, replace(place, host=route.host))


def _open(mount: Any, place: MountPoint) -> Iterator[Entry]:
    above = [app for app, _ in place.apps]
    apps = apps_inside(mount.app, ignoring=above)
    # A mount may also hold bare routes, or an app that is already above it.
    app, routes = (apps[0], apps[0].routes) if len(apps) == 1 else (mount.app, mount.routes)
    if app not in above:
        yield from _walk(routes, replace(place, apps=(*place.apps, (app, place.path))))


def _beneath(mount: Any, place: MountPoint) -> MountPoint:
    own = {name: convertor for name, convertor in mount.param_convertors.items() if name != "path"}
    return replace(
        place,
        template=place.template + mount.path,
        path=place.path + mount.path_format.removesuffix("/{path}"),
        # A route beneath may use the same names, which one expression cannot hold twice.
        regex=place.regex + _GROUP_NAME.sub("(?:", mount.path_regex.pattern[1:].rpartition("/(?P<path>")[0]),
        convertors={**place.convertors, **own},
    )


def _entry(route: Any, place: MountPoint) -> Entry:
    methods = getattr(route, "methods", None)
    tail = "/{path:path}" if isinstance(_original(route), Mount) else ""
    return Entry(
        route=route,
        place=place,
        template=place.template + route.path + tail,
        path=place.path + route.path_format,
        regex=f"^{place.regex}{route.path_regex.pattern.removeprefix('^')}",
        convertors={**place.convertors, **route.param_convertors},
        methods=frozenset(methods) if methods else None,
    )
