"""The frozen model of an API, and how it is read from an OpenAPI document."""

from gqlmcp.catalog.build import build_catalog
from gqlmcp.catalog.facts import Facts, RouteFacts, RoutePattern
from gqlmcp.catalog.model import (
    BODY,
    Arguments,
    Batch,
    Body,
    Catalog,
    Encoding,
    FieldFinding,
    Link,
    LinkInput,
    Location,
    Operation,
    Parameter,
    Result,
    Slot,
    Status,
)
from gqlmcp.catalog.policy.overrides import Customize

__all__ = [
    "BODY",
    "Arguments",
    "Batch",
    "Body",
    "Catalog",
    "Customize",
    "Encoding",
    "Facts",
    "FieldFinding",
    "Link",
    "LinkInput",
    "Location",
    "Operation",
    "Parameter",
    "Result",
    "RouteFacts",
    "RoutePattern",
    "Slot",
    "Status",
    "build_catalog",
]
