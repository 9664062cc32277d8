"""Calls share nothing, and each reaches the operation it names or none."""

import asyncio
import logging
from contextvars import ContextVar
from typing import Annotated

import pytest
from fastapi import APIRouter, Cookie, FastAPI, Header, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from gqlmcp import Bridge
from tests.differential.harness import in_process_only, literal
from tests.differential.shared import SharedList

SETTINGS = {"slash_parameter": ["rest"], "exclude": ["/users/admin", "/files/private/*"]}
current_user = ContextVar("current_user", default=None)
router = APIRouter(tags=["t"])
reached = SharedList("reached")


@router.post("/login")
async def login(response: Response):
    response.set_cookie("session", "ann")


@router.get("/session")
async def whoami(session: Annotated[str | None, Cookie()] = None):
    return session


@router.get("/identity")
async def identity(request: Request, turns: int = 0, authorization: Annotated[str | None, Header()] = None):
    inherited = [current_user.get(), getattr(request.state, "user", None)]
    current_user.set(authorization)
    request.state.user = authorization
    for _ in range(turns):
        await asyncio.sleep(0)
    return [*inherited, current_user.get(), request.state.user]


@router.get("/headers")
async def header_names(request: Request):
    return list(request.headers)


@router.get("/users")
@router.get("/users/me")
@router.get("/users/admin")
@router.get("/users/internal", include_in_schema=False)
@router.get("/users/{id}/orders")
@router.get("/files/private/{name}")
async def other(request: Request):
    reached.append(request.url.path)


@router.get("/users/{id}")
async def user(id: str):
    return id


@router.get("/files/{rest:path}")
async def file(rest: str):
    return rest


@router.get("/numbers/{number:int}")
async def numbered(number: int):
    return number


@router.get("/reports/{name}.{format}")
async def report(name: str, format: str):
    return [name, format]


@router.get("/crash")
async def crash(request: Request):
    raise RuntimeError(f"the password is hunter2,\x1b[2J for {request.headers.get('authorization')}")


@router.get("/refuse")
async def refuse():
    raise HTTPException(500, "The warehouse is closed")


app = FastAPI(debug=True)
app.include_router(router)


async def test_one_callers_cookie_never_reaches_the_next(via):
    via = via.having(passthrough_header=["cookie"])
    await via.write("login")
    assert await via.read("whoami") is None
    assert await via.read("whoami", headers={"cookie": "session=bob"}) == "bob"
    assert await via.read("whoami") is None


async def test_hundreds_of_interleaved_callers_keep_their_own_identity(via):
    async def call(number):
        token = f"Bearer {number}" if number % 3 else None
        current_user.set(f"the bridge's own context {number}")
        fields = f"a: identity(turns: {number % 7}) b: identity"
        response = await via.run(fields, headers={"authorization": token} if token else {})
        assert response == {"data": {"t": dict.fromkeys("ab", [None, None, token, token])}}  # noqa: RUF024

    await asyncio.gather(*map(call, range(300)))


async def test_only_allowed_headers_reach_a_route(via):
    names = await via.read("header_names", headers={"authorization": "a", "x-user": "root", "cookie": "a=b"})
    assert set(names) - {"host", "accept", "accept-encoding", "user-agent"} == {"authorization"}


@pytest.mark.parametrize("value", ["", ".", "..", "1/orders", "../users", "..\\x", "me", "admin"])
async def test_a_path_value_cannot_lead_elsewhere(via, value):
    assert (await via.error(f"user(id: {literal(value)})"))["code"] == "INVALID_PATH_VALUE"
    assert reached == []


@pytest.mark.parametrize("value", ["a/../../users", "./a", "a/..", "private/key", "/private/key"])
async def test_a_value_with_slashes_cannot_lead_elsewhere(via, value):
    assert (await via.error(f"file(rest: {literal(value)})"))["code"] == "INVALID_PATH_VALUE"
    assert reached == []


@in_process_only
@pytest.mark.parametrize("field", ['user(id: "internal")', "numbered(number: -1)"])
async def test_hidden_routes_and_converters_count_too(via, field):
    assert (await via.error(field))["code"] == "INVALID_PATH_VALUE"


async def test_two_values_in_one_segment_stay_apart(via):
    assert await via.read('report(name: "a.b", format: "csv")') == via.http.get("/reports/a.b.csv").json()
    assert (await via.error('report(name: "a", format: "tar.gz")'))["code"] == "INVALID_PATH_VALUE"


async def test_a_debug_page_reaches_the_log_and_not_the_caller(via, caplog):
    assert "hunter2" in via.http.get("/crash").text
    error = await via.error("crash", headers={"authorization": "Bearer t0p-s3cret"})
    assert error["code"] == "HTTP_500"
    assert "hunter2" not in str(error)
    [logged] = [record.getMessage() for record in caplog.records if record.name == "gqlmcp.upstream"]
    assert "hunter2" in logged
    assert "t0p-s3cret" not in logged
    assert "\x1b" not in logged


async def test_a_deliberate_500_keeps_its_detail(via):
    assert (await via.error("refuse"))["detail"] == via.http.get("/refuse").json()["detail"]


async def test_an_exception_handler_cannot_pass_exception_text_on(caplog):
    app = FastAPI()
    app.get("/crash", tags=["t"])(crash)
    app.add_exception_handler(Exception, lambda request, error: JSONResponse({"detail": str(error)}, 500))
    with caplog.at_level(logging.ERROR):
        response = await Bridge(app).execute("{ t { crash } }")
    assert response["errors"][0]["extensions"]["code"] == "HTTP_500"
    assert "hunter2" not in str(response)
    assert "hunter2" in caplog.text
