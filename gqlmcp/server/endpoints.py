"""All the endpoints of one bridge, each behind the middleware."""

from dataclasses import dataclass, replace

from starlette.types import ASGIApp

from gqlmcp.discovery import Discovery
from gqlmcp.engine import Engine
from gqlmcp.server.graphiql import graphiql_endpoints
from gqlmcp.server.graphql_endpoint import GraphQLEndpoint
from gqlmcp.server.mcp.http import McpEndpoint
from gqlmcp.server.mcp.server import Server
from gqlmcp.server.middleware.auth import Gate
from gqlmcp.server.middleware.stack import Middleware
from gqlmcp.server.urls import public_url
from gqlmcp.upstream import AnyUpstream


@dataclass(frozen=True)
class ServedPath:
    path: str
    app: ASGIApp
    fix: str
    """What to do when the path is taken."""


class Endpoints:
    def __init__(
        self, engine: Engine, upstream: AnyUpstream, discovery: Discovery, mcp: Server, prefix: str = ""
    ) -> None:
        settings = engine.settings
        mcp_path = prefix + settings.mcp_path
        gate = Gate(mcp.auth, mcp_path, public_url(settings)) if mcp.auth else None
        middleware = Middleware(settings, gate, lends_credential=upstream.lends_credential)
        self.upstream = upstream
        self._graphql, self._discovery = GraphQLEndpoint(engine), discovery
        self.mcp = McpEndpoint(mcp, settings, mcp_path)
        self.endpoints = [
            ServedPath(mcp_path, middleware.guard(self.mcp, json_rpc=True), "Move MCP with --mcp-path."),
            ServedPath(
                prefix + settings.graphql_path,
                middleware.guard(self._graphql),
                "Move GraphQL with --graphql-path.",
            ),
        ]
        self.endpoints += [replace(each, path=f"{each.path}/") for each in self.endpoints]
        if settings.graphiql_path:
            pages = graphiql_endpoints(settings, None if gate or settings.only_saved else self._example)
            guarded = {prefix + path: middleware.guard_page(page) for path, page in pages.items()}
            self._add(guarded, "Move GraphiQL with --graphiql-path, or switch it off with an empty one.")
        if gate:
            self._add(gate.endpoints, "Move the gate's login routes with --oauth-path, such as /oauth.")
        self._add(self.mcp.custom_endpoints, "Give the custom MCP route another path.")

    def use(self, engine: Engine, discovery: Discovery) -> None:
        """After a reload. The gate, the rate limit and the requests in flight stay as they are."""
        self._graphql.engine, self._discovery = engine, discovery

    def _example(self) -> str:
        return self._discovery.example()

    def _add(self, apps: dict[str, ASGIApp], fix: str) -> None:
        self.endpoints += [ServedPath(path, app, fix) for path, app in apps.items()]
