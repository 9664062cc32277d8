"""The paths of a document: their parts, and the router that they stand in for."""

import re
from collections.abc import Collection, Iterable

from gqlmcp.catalog.facts import OperationKey, RoutePattern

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


def router_of(keys: Iterable[OperationKey], slashes: Collection[str]) -> tuple[RoutePattern, ...]:
    """OpenAPI has a concrete path match before a templated one."""
    methods: dict[str, set[str]] = {}
    for method, path in keys:
        methods.setdefault(bare_path(path), set()).add(method)
    paths = sorted(methods, key=lambda path: [*(_looseness(part, slashes) for part in path.split("/")), _END])
    return tuple(RoutePattern(path, _regex(path, slashes), frozenset(methods[path]), path) for path in paths)


def shadowed(router: Iterable[RoutePattern]) -> set[OperationKey]:
    """The routes that differ from an earlier one only in the names of their variables."""
    first: dict[tuple[str, str], RoutePattern] = {}
    return {
        (method, route.template)
        for route in router
        for method in route.methods or ()
        if first.setdefault((method, route.regex), route) is not route
    }


def _looseness(segment: str, slashes: Collection[str]) -> int:
    variables = PATH_VARIABLE.findall(segment)
    if not variables:
        return 0
    if PATH_VARIABLE.fullmatch(segment):
        return 3 if variables[0] in slashes else 2
    return 1


def _regex(path: str, slashes: Collection[str]) -> str:
    """With one group for each variable, in order, even where the path repeats one."""
    # `split` alternates between literal text and the names of variables.
    start, *pieces = PATH_VARIABLE.split(path)
    regex, seen = re.escape(start), set()
    for variable, literal in zip(pieces[::2], pieces[1::2], strict=True):
        value = ".*" if variable in slashes else "[^/]+"
        regex += (value if variable in seen else f"({value})") + re.escape(literal)
        seen.add(variable)
    return f"^{regex}$"
