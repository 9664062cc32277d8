"""Starts each server. gqlmcp runs by its own command, with its guards and its log line on, as by default.
The peers are set up for speed: uvloop, httptools, no line logged per request, stateless MCP with JSON.

    python -m tests.benchmarks.contenders PORT NAME [ARGUMENT...]
"""

import json
import os
import ssl
import sys
from pathlib import Path

import uvicorn
from uvicorn.importer import import_from_string

from tests.benchmarks.peers import mesh_modules
from tests.servers import free_port, gqlmcp_serve, process_on

SHOP, FEATURES = "tests.benchmarks.apps:shop", "tests.benchmarks.apps:features"
TRACED_SHOP = "tests.benchmarks.apps:traced_shop"
FACTORIES = (SHOP, FEATURES, TRACED_SHOP)
WHOLE_RESULTS = ("--max-result-bytes", "1000000")
"""The peers never cut a result, and 1,000 rows are over the default."""


def ours(target, *options):
    factory = ["--factory"] if target in FACTORIES else []
    return gqlmcp_serve(target, *factory, *options)


def other(build, *arguments):
    port = free_port()
    return process_on(port, [sys.executable, "-m", __name__, str(port), build.__name__, *map(str, arguments)])


def rest(target):
    found = import_from_string(target)
    return found() if target in FACTORIES else found


def logged_rest(target):
    """With uvicorn's access log, as by its default."""
    return rest(target)


def mesh(document, upstream):
    port, script = free_port(), Path(__file__).with_name("mesh.mjs")
    command = ["node", script, mesh_modules(), str(port), document, upstream]
    return process_on(port, command, env={**os.environ, "NODE_ENV": "production"})


def neo(target):
    from fastapi import FastAPI
    from fastapi_mcp_neo import FastAPIMCP
    from fastapi_mcp_neo.http_api import create_graphql_router

    bridge = FastAPIMCP(rest(target))
    mcp = _over_http(bridge.mcp)
    graphql = FastAPI(openapi_url=None, routes=create_graphql_router(bridge.handler).routes)

    # Neither endpoint pays for the other's routing, or for the app's.
    async def both(scope, receive, send):
        await (graphql if scope.get("path") == "/graphql" else mcp)(scope, receive, send)

    return both


def from_fastapi(target):
    from fastmcp import FastMCP

    return _over_http(FastMCP.from_fastapi(rest(target)))


def code_mode(target):
    from fastmcp import FastMCP
    from fastmcp.experimental.transforms.code_mode import CodeMode

    return _over_http(FastMCP.from_fastapi(rest(target), transforms=[CodeMode()]))


def from_openapi(document, upstream, authorization="", certificate="", **options):
    import httpx2
    from fastmcp import FastMCP

    headers = {"authorization": authorization} if authorization else {}
    verify = ssl.create_default_context(cafile=certificate) if certificate else True
    client = httpx2.AsyncClient(
        base_url=upstream, headers=headers, verify=verify, timeout=30, trust_env=False
    )
    spec = json.loads(Path(document).read_bytes())
    return _over_http(FastMCP.from_openapi(spec, client, validate_output=False, **options))


def remote_code_mode(*arguments):
    from fastmcp.experimental.transforms.code_mode import CodeMode

    return from_openapi(*arguments, transforms=[CodeMode()])


def _over_http(mcp):
    return mcp.http_app(path="/mcp", stateless_http=True, json_response=True)


if __name__ == "__main__":
    port, name, *arguments = sys.argv[1:]
    app = globals()[name](*arguments)
    quiet = {} if name == "logged_rest" else {"log_level": "warning", "access_log": False}
    uvicorn.run(app, port=int(port), loop="uvloop", http="httptools", **quiet)
