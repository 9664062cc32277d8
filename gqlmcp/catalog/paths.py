"""The paths of a document: their parts, and the router that they stand in for."""

import re
from collections.abc import Iterable, Mapping

from gqlmcp.catalog.facts import OperationKey, RoutePattern
from gqlmcp.catalog.path_values import ANY_SEGMENTS, ONE_SEGMENT, PathValue

PATH_VARIABLE = re.compile(r"\{([^{}]+)\}")
VERSION = re.compile(r"api|v?\d+([._-]\d+)*((alpha|beta|p|rc)\d*)*", re.IGNORECASE)
"""A segment that names no resource, such as `v2` or `v1beta1`."""
_END = 4
"""Sorts after every segment, so that `/{rest}/meta` comes before a `/{rest}` that takes slashes."""


def bare_path(path: str) -> str:
    """Documents tell the operations of one path apart with `#name` or `?fixed=query`."""
    return path.partition("#")[0].partition("?")[0]


def unnamed(path: str) -> str:
    """With `{}` for each variable."""
    return PATH_VARIABLE.sub("{}", path)


def router_of(values: Mapping[OperationKey, Mapping[str, PathValue]]) -> tuple[RoutePattern, ...]:
    """From each operation's variables. OpenAPI has a concrete path match before a templated one."""
    methods: dict[tuple[str, str], set[str]] = {}
    order: dict[tuple[str, str], list[int]] = {}
    for (method, written), variables in values.items():
        route = (path := bare_path(written), _regex(path, variables))
        methods.setdefault(route, set()).add(method)
        order[route] = order.get(route) or _looseness(path, variables)
    return tuple(
        RoutePattern(path, regex, frozenset(methods[path, regex]), path)
        for path, regex in sorted(methods, key=order.__getitem__)
    )


def plain_pattern(method: str, path: str) -> RoutePattern:
    """For an operation of an app that has no route of its own. Each variable takes one segment."""
    regex = "[^/]+".join(map(re.escape, PATH_VARIABLE.split(path)[::2]))
    return RoutePattern(path, f"^{regex}$", frozenset({method}), path)


def shadowed(router: Iterable[RoutePattern]) -> set[OperationKey]:
    """The routes that differ from an earlier one only in the names of their variables."""
    first: dict[tuple[str, str], RoutePattern] = {}
    return {
        (method, route.template)
        for route in router
        for method in route.methods or ()
        if first.setdefault((method, route.regex), route) is not route
    }


def _looseness(path: str, variables: Mapping[str, PathValue]) -> list[int]:
    outline = PATH_VARIABLE.sub(lambda variable: variables[variable[1]].outline, path)
    whole = {ONE_SEGMENT: 2, ANY_SEGMENTS: 3}
    return [
        *(whole.get(part, ONE_SEGMENT in part or ANY_SEGMENTS in part) for part in outline.split("/")),
        _END,
    ]


def _regex(path: str, variables: Mapping[str, PathValue]) -> str:
    """With one group for each variable, in order, even where the path repeats one."""
    # `split` alternates between literal text and the names of variables.
    start, *pieces = PATH_VARIABLE.split(path)
    regex, seen = re.escape(start), set()
    for variable, literal in zip(pieces[::2], pieces[1::2]):
        value = variables[variable].regex
        regex += (value if variable in seen else f"({value})") + re.escape(literal)
        seen.add(variable)
    return f"^{regex}$"


def is_catch_all(template: str) -> bool:
    """Its last variable takes the rest of the path, slashes included."""
    return template.endswith(":path}")
