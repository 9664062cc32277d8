"""Routes that read their own body, or take a whole path."""

import pytest
from fastapi import APIRouter, FastAPI, Request

from tests.differential.harness import in_process_only

app, router = FastAPI(), APIRouter(tags=["t"])
SETTINGS = {"slash_parameter": ["path"]}


@router.put("/blob")
async def put_blob(request: Request) -> list[str]:
    return [request.headers["content-type"], (await request.body()).hex()]


@router.post("/hook")
async def hook(request: Request) -> list[str]:
    return await put_blob(request)


@router.get("/tree/{path:path}")
def tree(path: str) -> str:
    return f"at {path!r}"


@router.get("/shadowed/")
def listing() -> str:
    return "another route"


@router.get("/shadowed/{path:path}")
def shadowed(path: str) -> str:
    return path


app.include_router(router)
FILE = 'body_file: {base64: "AP8=", content_type: "image/png"}'
PLAIN = {"content": b"\0\xff", "headers": {"content-type": "image/png"}}


async def test_bytes_reach_a_put_that_reads_its_own_body(via):
    assert await via.write(f"put_blob({FILE})") == via.http.put("/blob", **PLAIN).json()
    assert await via.write("put_blob(body: {a: 1})") == via.http.put("/blob", json={"a": 1}).json()


@in_process_only
async def test_bytes_reach_a_route_that_hands_its_request_on(via):
    assert await via.write(f"hook({FILE})") == via.http.post("/hook", **PLAIN).json()


@pytest.mark.parametrize("path", ["", "a/b"])
async def test_a_whole_path_may_be_empty(via, path):
    assert await via.read(f'tree(path: "{path}")') == via.http.get(f"/tree/{path}").json()


async def test_an_empty_path_that_another_route_takes_is_refused(via):
    assert (await via.error('shadowed(path: "")'))["code"] == "INVALID_PATH_VALUE"
