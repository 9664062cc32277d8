"""The GraphiQL page. Its code comes from a CDN, or from a local folder, pinned by hash either way."""

import base64
import hashlib
from collections.abc import Callable
from functools import cache
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple

from graphql import parse, print_ast
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from gqlmcp import jsonio
from gqlmcp.errors import SettingsError
from gqlmcp.server.asgi import Refused, respond
from gqlmcp.settings import Settings

CDN = "https://cdn.jsdelivr.net/npm"


class Asset(NamedTuple):
    package: str
    version: str
    path: str
    sha384: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def tag(self, url: str) -> str:
        pinned = f'"{escape(url)}" integrity="sha384-{self.sha384}" crossorigin="anonymous"'
        is_style = self.name.endswith(".css")
        return f'<link rel="stylesheet" href={pinned}>' if is_style else f"<script src={pinned}></script>"


ASSETS = (
    Asset(
        "graphiql",
        "4.1.2",
        "graphiql.min.css",
        "1el1QShFBnnXTx9x/Cprg82hZWKt0ry29OAYIXt05swbi0KcZDFoj0CWguMpopJr",
    ),
    Asset(
        "react",
        "18.3.1",
        "umd/react.production.min.js",
        "DGyLxAyjq0f9SPpVevD6IgztCFlnMF6oW/XQGmfe+IsZ8TqEiDrcHkMLKI6fiB/Z",
    ),
    Asset(
        "react-dom",
        "18.3.1",
        "umd/react-dom.production.min.js",
        "gTGxhz21lVGYNMcdJOyq01Edg0jhn/c22nsx0kyqP0TxaV5WVdsSH1fSDUf5YJj1",
    ),
    Asset(
        "graphiql",
        "4.1.2",
        "graphiql.min.js",
        "9XdHu7ajgGJziD4J1zNBKQ842Q/+zZfDv+ib1eMhZWBH6hPAs806x+Jbcf0yNO6B",
    ),
)
_GATED_QUERY = "# Put your token in the Headers tab, then fetch the schema again.\n{\n  __typename\n}\n"


def graphiql_endpoints(settings: Settings, example: Callable[[], str] | None) -> dict[str, ASGIApp]:
    """The page and its local files, by path. The page is open, so behind a gate it gets no `example`."""
    render = cache(lambda: _render(settings, example))

    async def page(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] not in ("GET", "HEAD"):
            message = f"This is a page for browsers. Send queries to {settings.graphql_path}."
            raise Refused(405, message, (b"allow", b"GET, HEAD"))
        no_frame = (b"content-security-policy", b"frame-ancestors 'none'")
        await respond(send, 200, render(), b"text/html; charset=utf-8", [no_frame])

    endpoints: dict[str, ASGIApp] = {settings.graphiql_path: page}
    if folder := settings.graphiql_assets:
        endpoints |= {_local_path(asset, settings): _local_file(asset, folder) for asset in ASSETS}
    return endpoints


def _render(settings: Settings, example: Callable[[], str] | None) -> bytes:
    # Relative URLs work behind any proxy and under any prefix.
    up = "./" + "../" * (settings.graphiql_path.count("/") - 1)

    def url(asset: Asset) -> str:
        if settings.graphiql_assets:
            return up + _local_path(asset, settings)[1:]
        return f"{CDN}/{asset.package}@{asset.version}/{asset.path}"

    options = {
        "endpoint": up + settings.graphql_path[1:],
        "query": print_ast(parse(example())) if example else _GATED_QUERY,
        "headers": "" if example else '{"Authorization": "Bearer "}',
    }
    template = Template(files(__package__).joinpath("graphiql.html").read_text("utf-8"))
    tags = "\n".join(asset.tag(url(asset)) for asset in ASSETS)
    return template.substitute(options=escape(jsonio.dumps(options).decode()), assets=tags).encode()


def _local_path(asset: Asset, settings: Settings) -> str:
    return f"{settings.graphiql_path.rstrip('/')}/{asset.name}"


def _local_file(asset: Asset, folder: Path) -> ASGIApp:
    inside = Path(asset.package, asset.path)
    places = (folder / "node_modules" / inside, folder / inside, folder / asset.name)
    found = next((place for place in places if place.is_file()), None)
    content = found.read_bytes() if found else b""
    if base64.b64encode(hashlib.sha384(content).digest()).decode() != asset.sha384:
        packages = " ".join(sorted({f"{each.package}@{each.version}" for each in ASSETS}))
        raise SettingsError(
            f"--graphiql-assets: {folder} has no {asset.name} of {asset.package} {asset.version}. "
            f"Run `npm install {packages}` there."
        )
    return Response(content, media_type="text/css" if asset.name.endswith(".css") else "text/javascript")
