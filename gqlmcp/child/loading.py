"""From a target to the source of an app in a child process."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from gqlmcp.catalog.facts import Facts, RouteFacts, RoutePattern
from gqlmcp.child.interpreter import Interpreter
from gqlmcp.child.process import Child, Process
from gqlmcp.settings import Settings
from gqlmcp.source import Source
from gqlmcp.source.targets import split_target

if TYPE_CHECKING:
    from gqlmcp.child.app import ChildApp


def start_child(interpreter: Interpreter, target: str, settings: Settings) -> Callable[[], Source]:
    """As `load_source`, but in that interpreter. The child imports while the caller goes on."""
    module, attribute, folder = split_target(target, settings.app_dir)
    orders = {"module": module, "attribute": attribute, "folder": str(folder)}
    orders["log_level"] = settings.log_level

    def launch(describe: bool = False) -> Child:
        given = {**orders, "factory": settings.factory, "describe": describe}
        return Child(Process(interpreter, given, terminal=os.isatty(0) and not settings.stdio))

    first = launch(describe=True)
    return lambda: source_in(first, launch, settings, f"{interpreter}, in a child process")


def source_in(child: Child, launch: Callable[[], Child], settings: Settings, interpreter: str) -> Source:
    from gqlmcp.child.app import ChildApp

    app = ChildApp(child, launch, settings.grace_period)
    try:
        app.described = child.load()
    except BaseException:
        child.close()
        raise
    if settings.upstream:
        child.close()  # The calls go elsewhere, so it has done its job.
    return _source_of(app, settings, interpreter)


def _source_of(app: "ChildApp", settings: Settings, interpreter: str) -> Source:
    label, document, routes, router, pooled = described = app.described
    facts = Facts(
        {key: RouteFacts(**route) for key, route in routes.items()},
        tuple(RoutePattern(**pattern) for pattern in router),
        pooled,
    )
    return Source(
        document,
        facts,
        app,
        settings.upstream,
        label,
        changed_routes=lambda: [] if app.described is described else app.changed_routes,
        describe_again=lambda: _source_of(app, settings, interpreter),
        interpreter=interpreter,
    )
