"""An imported app: finding it, and describing what its routes really serve."""

from gqlmcp.source.apps.describe import describe_app
from gqlmcp.source.apps.loading import load_app
from gqlmcp.source.apps.startup import add_page_parameters, watch_routes

__all__ = ["add_page_parameters", "describe_app", "load_app", "watch_routes"]
