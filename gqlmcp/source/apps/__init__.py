"""An imported app: finding it, and describing what its routes really serve."""

from gqlmcp.source.apps.describe import describe_app
from gqlmcp.source.apps.loading import given_app, import_app
from gqlmcp.source.apps.startup import add_page_parameters, route_parameters, watch_routes

__all__ = [
    "add_page_parameters",
    "describe_app",
    "given_app",
    "import_app",
    "route_parameters",
    "watch_routes",
]
