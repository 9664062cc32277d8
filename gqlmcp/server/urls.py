"""Where callers reach a bridge."""

from dataclasses import dataclass

from gqlmcp.settings import Settings

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Urls:
    mcp: str
    graphql: str
    graphiql: str | None
    app: str | None
    """None when the app's own routes are not served."""


def public_url(settings: Settings) -> str:
    """--public-url, else the bound address. It has no trailing slash."""
    host = _ANY_ADDRESS.get(settings.host, settings.host)
    return settings.public_url or f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"


def urls_of(settings: Settings, port: int, with_app: bool) -> Urls:
    base = public_url(settings.model_copy(update={"port": port}))
    graphiql = base + settings.graphiql_path if settings.graphiql_path else None
    app = base if with_app else None
    return Urls(base + settings.mcp_path, base + settings.graphql_path, graphiql, app)
