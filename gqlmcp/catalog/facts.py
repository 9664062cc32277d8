"""What an app's routes know and its OpenAPI document does not. Plain data: no live route is kept."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

OperationKey = tuple[str, str]
"""The upper-case method, and the path as the document writes it."""


@dataclass(frozen=True)
class RouteFacts:
    function: str = ""
    """The endpoint's name, not yet mended. Empty when no route of an imported app serves the operation."""
    hidden: bool = False
    guaranteed: bool = False
    """FastAPI validates the response against the documented model, so required keys are present."""
    sparse: bool = False
    """The route leaves out keys that were never set, or that hold their default."""
    slash_parameters: frozenset[str] = frozenset()
    file: str | None = None
    line: int | None = None
    problem: tuple[str, str] | None = None
    """Why the route cannot be called correctly, and the fix."""
    degraded: tuple[str, str] | None = None
    """Why a part of the route has no schema, and the fix."""


@dataclass(frozen=True)
class RoutePattern:
    """One entry of the router. The first that matches a method and a decoded path gets the request."""

    template: str
    regex: str
    methods: frozenset[str] | None
    """None matches every method, as a mount does."""
    path: str | None
    """The documented path that it serves, if it serves one."""


@dataclass(frozen=True)
class Facts:
    routes: Mapping[OperationKey, RouteFacts] = field(default_factory=dict)
    router: tuple[RoutePattern, ...] = ()
    """Every route in matching order, hidden ones too. Empty for a document, whose paths stand in."""
    pooled: bool = False
    """The app uses SQLAlchemy, whose default pool has 15 connections."""
