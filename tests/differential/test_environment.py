"""A route sees the caller's own request: its host, scheme, address, root path and the lifespan's state."""

import asyncio
from contextlib import asynccontextmanager

import httpx2
import pytest
from fastapi import BackgroundTasks, FastAPI, Request
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.middleware.httpsredirect import HTTPSRedirectMiddleware
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import RedirectResponse, StreamingResponse

from gqlmcp import Bridge
from tests.servers import serving

PROXIED = {"host": "shop.example", "x-forwarded-for": "203.0.113.9", "x-forwarded-proto": "https"}


def make_app(**options):
    @asynccontextmanager
    async def lifespan(app):
        await asyncio.sleep(0.05)
        yield {"pool": "ready"}

    app = FastAPI(lifespan=lifespan, **options)

    @app.get("/seen", tags=["t"])
    def seen(request: Request):
        return {
            "client": request.client.host,
            "base": str(request.base_url),
            "link": str(request.url_for("seen")),
            "root": request.scope["root_path"],
            "pool": request.state.pool,
            "padding": "x" * 1000,
        }

    @app.get("/moved", tags=["t"])
    def moved(request: Request):
        return RedirectResponse(request.url_for("seen"))

    return app


def guarded_app():
    app = make_app()
    app.add_middleware(GZipMiddleware)
    app.add_middleware(HTTPSRedirectMiddleware)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["shop.example"])
    return app


def ask(url, headers):
    """The route over plain HTTP, and through /graphql on the same server."""
    with httpx2.Client(base_url=url, headers=headers, trust_env=False) as http:
        return http.get("/seen"), http.post("/graphql", json={"query": "{ t { seen moved } }"}).json()


@pytest.mark.filterwarnings("ignore:The `root_path` parameter")
@pytest.mark.parametrize(
    ("make", "config"),
    [(guarded_app, {}), (make_app, {"root_path": "/shop"}), (lambda: make_app(root_path="/api"), {})],
    ids=["middleware", "server-root-path", "app-root-path"],
)
def test_a_route_sees_what_it_sees_over_http(imported, make, config):
    with serving(Bridge(imported(make()), allowed_host=["shop.example"]).asgi(), **config) as url:
        plain, answer = ask(url, PROXIED)
    assert plain.json()["client"] == "203.0.113.9"
    assert answer == {"data": {"t": {"seen": plain.json(), "moved": plain.json()}}}


@pytest.mark.parametrize("headers", [{"host": "shop.example"}, {"x-forwarded-proto": "https"}])
def test_middleware_refuses_what_it_refuses_over_http(imported, headers):
    with serving(Bridge(imported(guarded_app()), allowed_host=["shop.example"]).asgi()) as url:
        plain, answer = ask(url, headers)
    assert plain.status_code in (307, 400)
    assert {error["extensions"]["http_status"] for error in answer["errors"]} == {plain.status_code}


@pytest.mark.parametrize("headers", [{"Host": "shop.example"}, PROXIED])
async def test_a_caller_in_python_gets_past_host_and_https_checks(imported, headers):
    async with Bridge(imported(guarded_app())) as bridge:
        answer = await bridge.execute("{ t { seen } }", headers=headers)
    assert answer["data"]["t"]["seen"]["link"] == "https://shop.example/seen"


async def test_a_remote_app_may_compress_and_redirect():
    app = make_app()
    app.add_middleware(GZipMiddleware)
    with serving(app) as url:
        plain = httpx2.get(f"{url}/seen", trust_env=False)
        async with Bridge(f"{url}/openapi.json") as bridge:
            answer = await bridge.execute("{ t { seen moved } }")
    assert plain.headers["content-encoding"] == "gzip"
    assert answer == {"data": {"t": {"seen": plain.json(), "moved": plain.json()}}}


async def test_behind_http_middleware_a_dead_stream_is_an_error_and_a_failed_task_is_not(imported):
    app = FastAPI()

    @app.middleware("http")
    async def passing(request, call_next):
        return await call_next(request)

    async def fail():
        raise RuntimeError

    @app.get("/stream", tags=["t"])
    async def stream():
        async def rows():
            yield "a,b\n"
            await fail()

        return StreamingResponse(rows(), media_type="text/csv")

    @app.post("/save", tags=["t"])
    async def save(tasks: BackgroundTasks):
        tasks.add_task(fail)
        return "saved"

    async with Bridge(imported(app), allow_mutation=True) as bridge:
        assert await bridge.execute("mutation { t { save } }") == {"data": {"t": {"save": "saved"}}}
        [error] = (await bridge.execute("{ t { stream } }"))["errors"]
    assert error["extensions"]["code"] == "BAD_RESPONSE"


async def test_an_imported_app_can_be_called_over_http():
    with serving(make_app()) as url:
        async with Bridge(make_app(), upstream=url) as bridge:
            answer = await bridge.execute("{ t { seen } }")
        assert answer["data"]["t"]["seen"] == httpx2.get(f"{url}/seen", trust_env=False).json()
