"""Routes that an app adds or changes as it starts."""

from contextlib import asynccontextmanager

import httpx2
import pytest
from fastapi import APIRouter, FastAPI

from gqlmcp import Bridge
from tests.servers import serving


def plugin_app():
    @asynccontextmanager
    async def lifespan(app):
        app.state.starts += 1
        app.router.routes[:] = [route for route in app.router.routes if route.path != "/gone"]
        app.get("/plugin", name="plugin", tags=["t"])(lambda: 2)
        yield

    app = FastAPI(lifespan=lifespan)
    app.state.starts = 0
    app.get("/early", name="early", tags=["t"])(lambda: 1)
    app.get("/gone", name="gone", tags=["t"])(lambda: 0)
    return app


async def test_the_schema_follows_the_routes_that_the_lifespan_adds_and_removes():
    app = plugin_app()
    async with Bridge(app) as bridge:
        assert await bridge.execute("{ t { early plugin } }") == {"data": {"t": {"early": 1, "plugin": 2}}}
        assert "gone" not in bridge.sdl
    assert app.state.starts == 1


def test_each_served_slice_has_the_late_routes():
    app = plugin_app()
    with serving(Bridge(app, servers={"a": {}, "b": {"exclude": ["early"]}}).asgi()) as url:
        for name in "ab":
            reply = httpx2.post(f"{url}/{name}/graphql", json={"query": "{ t { plugin } }"})
            assert reply.json()["data"]["t"]["plugin"] == httpx2.get(f"{url}/plugin").json()
    assert app.state.starts == 1


async def test_a_bridge_whose_mcp_server_was_taken_keeps_it_and_gains_the_late_routes():
    bridge = Bridge(plugin_app(), mode="tools")
    server = bridge.mcp
    async with bridge:
        assert bridge.mcp is server
        assert [tool.name for tool in await server.list_tools()] == ["early", "plugin"]


def test_a_bridge_that_is_mounted_in_its_app_gains_the_late_routes():
    app = plugin_app()
    app.router.lifespan_context = asynccontextmanager(adding_a_route)
    Bridge(app).mount(app)
    with serving(app) as url:
        reply = httpx2.post(f"{url}/graphql", json={"query": "{ t { early late } }"})
    assert reply.json() == {"data": {"t": {"early": 1, "late": 3}}}


async def adding_a_route(app):
    app.get("/late", name="late", tags=["t"])(lambda: 3)
    yield


@pytest.mark.filterwarnings("ignore::UserWarning")
async def test_pagination_that_is_added_before_the_routes_gives_them_its_arguments():
    pagination = pytest.importorskip("fastapi_pagination")
    app, router = pagination.add_pagination(FastAPI()), APIRouter(tags=["t"])

    @router.get("/numbers")
    def numbers() -> pagination.Page[int]:
        return pagination.paginate(range(10))

    app.include_router(router)
    async with Bridge(app) as bridge:
        response = await bridge.execute("{ t { numbers(page: 2, size: 3) { items } } }")
    assert response.data == {"t": {"numbers": {"items": [3, 4, 5]}}}
