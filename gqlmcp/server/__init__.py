"""The endpoints (MCP, /graphql, GraphiQL, health) and the middleware in front of them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    # For the signatures of the layers above, which may not import fastmcp.
    from fastmcp.server.auth import AuthProvider as AuthProvider
