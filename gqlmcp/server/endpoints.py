"""All the endpoints of one bridge, each behind its door."""

from dataclasses import dataclass, replace

from starlette.types import ASGIApp

from gqlmcp.discovery import Discovery
from gqlmcp.engine import Engine
from gqlmcp.server.graphiql import graphiql_endpoints
from gqlmcp.server.graphql_endpoint import GraphQLFace
from gqlmcp.server.mcp.http import McpFace
from gqlmcp.server.mcp.server import Server
from gqlmcp.server.middleware.auth import Gate
from gqlmcp.server.middleware.stack import Door
from gqlmcp.server.urls import public_url
from gqlmcp.upstream import Upstream


@dataclass(frozen=True)
class Endpoint:
    path: str
    app: ASGIApp
    fix: str
    """What to do when the path is taken."""


class Faces:
    def __init__(
        self, engine: Engine, upstream: Upstream, discovery: Discovery, mcp: Server, prefix: str = ""
    ) -> None:
        settings = engine.settings
        mcp_path = prefix + settings.mcp_path
        gate = Gate(mcp.auth, mcp_path, public_url(settings)) if mcp.auth else None
        door = Door(settings, gate, lends_credential=bool(upstream.fixed_headers))
        self.upstream = upstream
        self.mcp = McpFace(mcp, settings, mcp_path)
        self.endpoints = [
            Endpoint(mcp_path, door.guard(self.mcp, json_rpc=True), "Move MCP with --mcp-path."),
            Endpoint(
                prefix + settings.graphql_path,
                door.guard(GraphQLFace(engine)),
                "Move GraphQL with --graphql-path.",
            ),
        ]
        self.endpoints += [replace(each, path=f"{each.path}/") for each in self.endpoints]
        if settings.graphiql_path:
            pages = graphiql_endpoints(settings, None if gate or settings.only_saved else discovery.example)
            guarded = {prefix + path: door.guard_page(page) for path, page in pages.items()}
            self._add(guarded, "Move GraphiQL with --graphiql-path, or switch it off with an empty one.")
        if gate:
            self._add(gate.endpoints, "Move the gate's login routes with --oauth-path, such as /oauth.")
        self._add(self.mcp.custom_endpoints, "Give the custom MCP route another path.")

    def _add(self, apps: dict[str, ASGIApp], fix: str) -> None:
        self.endpoints += [Endpoint(path, app, fix) for path, app in apps.items()]
