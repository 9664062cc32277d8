"""Text, files, streams, statuses and redirects."""

import asyncio
import base64
import gzip
import itertools
import json
from collections.abc import AsyncIterable

import fastapi.responses
import pytest
from fastapi import APIRouter, FastAPI, HTTPException, Response
from fastapi.responses import JSONResponse, PlainTextResponse, RedirectResponse, StreamingResponse
from pydantic import BaseModel
from starlette.background import BackgroundTask

from tests.differential.harness import in_process_only, literal
from tests.differential.shared import SharedList
from tests.servers import wait_until

SETTINGS = {"exclude": ["/withheld"], "max_stream_items": 5, "max_response_bytes": 100_000}
PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
router = APIRouter(tags=["t"])
events = SharedList("events")

needs_generators = pytest.mark.skipif(
    not hasattr(fastapi.responses, "EventSourceResponse"), reason="this FastAPI has no generator routes"
)


class Item(BaseModel):
    id: int


class Loose(BaseModel):
    name: str | None = None


class Png(Response):
    media_type = "image/png"


class Hal(JSONResponse):
    media_type = "application/hal+json"


@router.get("/text", response_class=PlainTextResponse)
def text(say: str = "héllo\r\n"):
    return say


@router.get("/raw")
def raw(hexed: str, media: str | None = None, status: int = 200, encoding: str | None = None):
    headers = {"content-type": media, "content-encoding": encoding}
    return Response(bytes.fromhex(hexed), status, {name: value for name, value in headers.items() if value})


@router.get("/typed", response_model=Item)
def typed(hexed: str, media: str = "application/json", status: int = 200):
    return raw(hexed, media, status)


@router.get("/image", response_class=Png)
def image():
    return Png(PNG)


@router.get("/hal", response_class=Hal)
def hal() -> Item:
    return Item(id=1)


@router.get("/none")
def none() -> None:
    return None


@router.get("/no-list", response_model=list[Item])
def no_list():
    return Response(status_code=204)


@router.delete("/gone", status_code=204)
def remove():
    pass


@router.post("/later", response_model=Loose)
def later():
    return JSONResponse({"job": 7}, 202)


@router.put("/upsert", response_model=Item)
def upsert():
    return JSONResponse({"id": 7}, 201, {"Location": "/items/7"})


@router.get("/paged")
def paged(response: Response) -> list[int]:
    response.headers.update({"X-Total-Count": "9", "ETag": '"1"', "X-Internal": "no", "Set-Cookie": "a=b"})
    response.headers.append("Link", "</a>; rel=next")
    response.headers.append("Link", "</b>; rel=last")
    return [1]


@router.get("/busy")
def busy():
    raise HTTPException(429, {"quota": 5}, {"Retry-After": "300"})


@router.get("/verbose")
def verbose():
    raise HTTPException(400, [{"msg": "too long", "input": "x" * 3000}] * 20)


@router.get("/big")
@router.post("/big-write", name="big_write")
def big():
    return ["x" * 200_000]


@router.get("/bomb")
def bomb():
    return Response(gzip.compress(b" " * 5_000_000), headers={"content-encoding": "gzip"})


@router.get("/go")
@router.delete("/go-away", name="go_away")
def go(to: str, status: int = 307):
    return RedirectResponse(to, status)


@router.get("/circle")
def circle():
    return RedirectResponse("/circle")


@router.get("/withheld")
@router.get("/hidden", include_in_schema=False)
def withheld():
    events.append("withheld")


@router.get("/endless")
def endless(pause: float = 0, media: str = "application/x-ndjson"):
    async def lines():
        for number in itertools.count():
            yield f"{number:<1000}\n"
            if pause >= 0:
                await asyncio.sleep(pause)

    return StreamingResponse(lines(), media_type=media, background=BackgroundTask(events.append, "closed"))


@router.get("/dying")
def dying(media: str):
    async def lines():
        yield "1\n"
        await asyncio.sleep(0.01)
        raise RuntimeError("secret")

    return StreamingResponse(lines(), media_type=media)


if hasattr(fastapi.responses, "EventSourceResponse"):

    @router.get("/lines")
    async def lines(count: int, die: bool = False) -> AsyncIterable[Item]:
        for number in range(count):
            yield Item(id=number)
        if die:
            await asyncio.sleep(0.01)
            raise RuntimeError("secret")

    router.get("/feed", name="feed", response_class=fastapi.responses.EventSourceResponse)(lines)


app = FastAPI()
app.include_router(router)


def answering(route, body, **arguments):
    return f"{route}({literal({'hexed': body.hex(), **arguments})[1:-1]})"


def field_at(via, path):
    return next(op.name for op in via.bridge.api.catalog.operations if op.path == path)


@pytest.mark.parametrize("say", ["héllo\r\n", "", "123"])
async def test_plain_text_is_a_string(via, say):
    assert await via.read(f"text(say: {literal(say)})") == via.http.get("/text", params={"say": say}).text


@pytest.mark.parametrize(
    ("body", "media"),
    [
        ("a,é\r\n".encode(), "text/csv"),
        ("a,é\r\n".encode("cp1252"), 'text/csv; charset="windows-1252"'),
        ("é".encode("utf-16"), "text/plain; charset=UTF-16"),
        (b"<a/>", "application/xml"),
    ],
)
async def test_undeclared_text_is_read_in_its_charset(via, body, media):
    expected = via.http.get("/raw", params={"hexed": body.hex(), "media": media}).text
    assert await via.read(answering("raw", body, media=media)) == expected


async def test_text_that_breaks_its_charset_says_so(via):
    response = await via.run(answering("raw", b"caf\xe9", media="text/plain"))
    assert response["data"]["t"]["raw"] == "caf\ufffd"
    assert response["errors"][0]["extensions"]["code"] == "BAD_RESPONSE"


async def test_an_image_is_a_file(via):
    expected = {"content_type": "image/png", "size": len(PNG), "base64": base64.b64encode(PNG).decode()}
    assert via.http.get("/image").content == PNG
    assert await via.read("image { content_type size base64 }") == expected
    assert await via.read(answering("raw", PNG, media="image/png")) == expected


async def test_a_plus_json_type_is_json(via):
    assert await via.read("hal { id }") == via.http.get("/hal").json()


@pytest.mark.parametrize(
    ("body", "media"),
    [
        (b'{"id": 1}', "text/plain"),
        (b'\xef\xbb\xbf{"id": 1}', "application/json"),
        ('{"id": 1}'.encode("utf-16"), "application/json; charset=utf-16"),
    ],
)
async def test_json_is_read_however_it_is_labelled(via, body, media):
    expected = via.http.get("/typed", params={"hexed": body.hex(), "media": media}).json()
    assert await via.read(answering("typed", body, media=media) + "{ id }") == expected


@pytest.mark.parametrize(
    ("body", "media"),
    [(b"<p>Log in</p>", "text/html"), (b"", "application/json"), (b'{"id', "application/json")],
)
async def test_what_is_not_the_documented_json_is_an_error(via, body, media):
    assert (await via.error(answering("typed", body, media=media) + "{ id }"))["code"] == "BAD_RESPONSE"


async def test_a_compressed_body_is_inflated(via):
    body = gzip.compress(b"[1,") + gzip.compress(b"2]")
    assert await via.read(answering("raw", body, media="application/json", encoding="gzip")) == [1, 2]
    error = await via.error(answering("raw", body[:-9], media="text/plain", encoding="gzip"))
    assert error["code"] == "BAD_RESPONSE"


@pytest.mark.parametrize("field", ["big", "bomb", 'endless(media: "text/plain")'])
async def test_a_response_is_bounded(via, field):
    error = await via.error(field)
    assert error["code"] == "LIMIT_EXCEEDED"
    assert "--max-response-bytes" in error["message"]


async def test_a_write_whose_answer_is_too_big_still_succeeded(via):
    error = await via.error(field_at(via, "/big-write"), kind="mutation")
    assert error["write_succeeded"] is True


async def test_no_content(via):
    assert await via.write("remove") is True
    assert await via.read("no_list { id }") is None
    assert await via.read("none") is (None if via.way == "by-url" else True)


async def test_an_empty_401_is_an_error(via):
    error = await via.error(answering("typed", b"", status=401) + "{ id }")
    assert (error["code"], error["http_status"]) == ("HTTP_401", 401)


async def test_a_401_names_the_setting_for_a_cookie_that_was_left_behind(via):
    error = await via.error(answering("raw", b"", status=401), headers={"Cookie": "session=abc"})
    assert "--passthrough-header cookie" in error["message"]


async def test_a_202_of_another_shape_is_an_error_with_the_body(via):
    error = await via.error("later { name }", kind="mutation")
    assert (error["code"], error["write_succeeded"]) == ("BAD_RESPONSE", True)
    assert error["body"] == via.http.post("/later").json()


async def test_an_undocumented_status_of_the_same_shape_is_a_success(via):
    response = await via.run("upsert { id }", kind="mutation")
    assert response["data"]["t"]["upsert"] == via.http.put("/upsert").json()
    assert response["extensions"]["headers"] == {"t.upsert": {"location": "/items/7"}}


async def test_paging_headers_are_reported_and_no_others(via):
    headers = via.http.get("/paged").headers
    reported = (await via.run("paged"))["extensions"]["headers"]["t.paged"]
    assert reported == {name: headers[name] for name in ("x-total-count", "link", "etag")}


async def test_an_error_carries_the_detail_and_retry_after(via):
    response = await via.run("busy")
    assert response["errors"][0]["extensions"]["detail"] == via.http.get("/busy").json()["detail"]
    assert '"retry-after": "300"' in json.dumps(response)


async def test_a_long_detail_is_cut_and_keeps_its_structure(via):
    detail = (await via.error("verbose"))["detail"]
    assert len(json.dumps(detail)) < 10_000
    assert (detail[0]["msg"], detail[-1]) == ("too long", "… [10 more]")


async def test_a_huge_detail_is_the_start_of_its_text(via, monkeypatch):
    monkeypatch.setattr("gqlmcp.upstream.failures._DECODED_BYTES", 10_000)
    detail = (await via.error("verbose"))["detail"]
    assert via.http.get("/verbose").text.startswith(detail.removesuffix("… [cut]"))
    assert 1_000 < len(detail) < 10_000


@needs_generators
@pytest.mark.parametrize("count", [0, 2, 5])
@pytest.mark.parametrize("path", ["/lines", "/feed"])
async def test_a_stream_is_a_list(via, path, count):
    sent = via.http.get(path, params={"count": count}).text.splitlines()
    expected = [json.loads(line.removeprefix("data: ")) for line in sent if line]
    assert await via.read(f"{field_at(via, path)}(count: {count}) {{ id }}") == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b": ping\r\n\r\ndata: a\r\ndata: b\r\n\r\ndata: {}\r\n\r\n", ["a\nb", {}]),
        (b"event: tick\nid: 1\ndata: 5\n\n", [{"event": "tick", "id": "1", "data": 5}]),
    ],
)
async def test_undeclared_events_are_a_list(via, body, expected):
    assert await via.read(answering("raw", body, media="text/event-stream")) == expected


@pytest.mark.parametrize(
    ("pause", "settings", "items", "bound"),
    [
        (0, {"max_stream_items": 5}, 5, "--max-stream-items"),
        (0, {"max_response_bytes": 3500}, 3, "--max-response-bytes"),
        (60, {"max_stream_seconds": 0.2}, 1, "--max-stream-seconds"),
    ],
)
async def test_an_endless_stream_ends_at_a_bound_and_says_so(via, pause, settings, items, bound):
    events.clear()
    response = await via.having(**settings).run(f"endless(pause: {pause})")
    assert response["data"]["t"]["endless"] == list(range(items))
    [error] = response["errors"]
    assert error["extensions"]["code"] == "RESULT_TRUNCATED"
    assert bound in error["message"]
    await asyncio.to_thread(wait_until, lambda: "closed" in events, "the stream's clean-up", 10)


@in_process_only
async def test_a_stream_that_never_waits_cannot_stall_the_server(via):
    via = via.having(max_stream_items=10**9, max_response_bytes=10**12, max_stream_seconds=0.05)
    async with via.bridge:
        response = await via.run("endless(pause: -1)")
    assert "--max-stream-seconds" in response["errors"][0]["message"]


@pytest.mark.parametrize("media", ["application/jsonl", "text/csv"])
async def test_a_stream_that_dies_midway_is_an_error(via, media):
    error = await via.error(f'dying(media: "{media}")')
    assert error["code"] == "BAD_RESPONSE"
    assert "secret" not in str(error)


@needs_generators
@pytest.mark.parametrize("path", ["/lines", "/feed"])
async def test_a_generator_that_dies_midway_is_an_error(via, path):
    if (via.way, path) == ("by-url", "/feed"):
        pytest.skip("on the wire, FastAPI ends a failed event stream as it ends a whole one")
    assert (await via.error(f"{field_at(via, path)}(count: 1, die: true) {{ id }}"))["code"] == "BAD_RESPONSE"


@pytest.mark.parametrize("status", [301, 303, 307])
@pytest.mark.parametrize("to", ["/text?say=a b", "text", "/go?to=/text"])
async def test_a_redirect_to_an_exposed_read_is_followed(via, to, status):
    expected = via.http.get("/go", params={"to": to, "status": status}, follow_redirects=True).text
    assert await via.read(f'go(to: "{to}", status: {status})') == expected


@pytest.mark.parametrize(
    "to",
    [
        "/withheld",
        "/hidden",
        "/text/../withheld",
        "/%77ithheld",
        "http://127.0.0.1:1/text",
        "//127.0.0.1:1/text",
    ],
)
async def test_any_other_redirect_is_an_error_with_its_location(via, to):
    error = await via.error(f'go(to: "{to}")')
    assert (error["code"], error["location"]) == ("HTTP_307", to)
    assert "withheld" not in events


async def test_redirects_end(via):
    assert (await via.error("circle"))["code"] == "HTTP_307"


async def test_a_write_answered_by_a_redirect_is_an_error(via):
    error = await via.error(f'{field_at(via, "/go-away")}(to: "/text", status: 303)', kind="mutation")
    assert (error["code"], error["location"]) == ("HTTP_303", "/text")
    assert "write_succeeded" not in error
