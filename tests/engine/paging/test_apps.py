"""Routes as people write them, above all those whose parameters only look like paging."""

from collections.abc import Iterable
from typing import Annotated

import pytest
from fastapi import Body, FastAPI, Header, Query, Response
from pydantic import BaseModel

from gqlmcp import Bridge
from gqlmcp.upstream import caller_with
from tests.engine.paging.reading import operation_of, read_all

app = FastAPI()


class Shoe(BaseModel):
    id: int
    size: int
    made: int


SHOES = [{"id": number, "size": 36 + number % 9, "made": 1_700_000_000 + number} for number in range(1, 138)]


def of_size(size):
    return [shoe for shoe in SHOES if size in (None, shoe["size"])]


@app.get("/shoes")
def shoes(page: int = 1, size: int | None = None, colour: str = "", order_by: str = "") -> list[Shoe]:
    return of_size(size)[(page - 1) * 10 : page * 10]


@app.get("/avatars")
def avatars(page: int = 1, size: int = 256):
    return [{"id": shoe["id"], "pixels": size} for shoe in SHOES[(page - 1) * 10 : page * 10]]


@app.get("/sized")
def sized(page: int = 1, size: int = 10):
    return SHOES[(page - 1) * size : page * size]


@app.get("/priced")
def priced(page: int = 1, min: int = 0, max: int = 1000) -> list[Shoe]:
    return [shoe for shoe in SHOES if min <= shoe["id"] <= max][(page - 1) * 10 : page * 10]


@app.get("/passwords/generate")
def passwords(count: Annotated[int, Query(description="Number of passwords to return")] = 3) -> list[str]:
    return ["secret"] * count


@app.get("/leaders")
def leaders(top: int = 10) -> list[Shoe]:
    return SHOES[:top]


@app.get("/events")
def events(start: int = 0, since: str = "", limit: int = 20) -> list[Shoe]:
    return [shoe for shoe in SHOES if shoe["made"] >= start][:limit]


@app.get("/hours")
def hours(offset: int = 0):
    return [{"id": hour, "local": (hour + offset) % 24} for hour in range(24)]


@app.get("/cart")
def cart():
    return {"items": [{"price": 250, "quantity": 2}, {"price": 99, "quantity": 1}], "total": 599}


@app.get("/required")
def required(page: int, limit: int) -> list[Shoe]:
    return SHOES[(page - 1) * limit : page * limit]


class Window(BaseModel):
    offset: int = 0
    limit: int = 10


@app.post("/search")
def search(size: Annotated[int, Body()], pagination: Window = Window()) -> list[Shoe]:  # noqa: B008
    return of_size(size)[pagination.offset :][: min(pagination.limit, 4)]


@app.get("/chat")
def chat(cursor: int = 0):
    more = cursor + 30 < len(SHOES)
    return {"id": "c1", "messages": SHOES[cursor:][:30], "next_cursor": cursor + 30 if more else None}


@app.get("/airtable")
def airtable(offset: str = "itr/0"):
    start = int(offset.removeprefix("itr/"))
    return {"records": SHOES[start:][:30]} | (
        {"offset": f"itr/{start + 30}"} if start + 30 < len(SHOES) else {}
    )


@app.get("/odata")
def odata(top: Annotated[int, Query(alias="$top")] = 1000, skip: Annotated[int, Query(alias="$skip")] = 0):
    rows = SHOES[skip:][: min(top, 30)]
    more = top > 30 and skip + 30 < len(SHOES)
    return {"value": rows} | (
        {"@odata.nextLink": f"/odata?$skip={skip + 30}&$top={top - 30}"} if more else {}
    )


@app.get("/cosmos")
def cosmos(response: Response, x_ms_continuation: Annotated[str, Header()] = "at 0") -> list[Shoe]:
    start = int(x_ms_continuation.split()[1])
    if start + 30 < len(SHOES):
        response.headers["x-ms-continuation"] = f"at {start + 30}"
    for name in ("set-cookie", "x-next-auth-token", "x-session-cursor", "x-ratelimit-count", "x-served-by"):
        response.headers[name] = "1"
    return SHOES[start:][:30]


@app.get("/lines")
def lines(offset: int = 0, limit: Annotated[int, Query(le=50)] = 10) -> Iterable[Shoe]:
    yield from SHOES[offset:][:limit]


@app.get("/odd")
def odd(response: Response, desde: int = 0, cuantos: int = 10):
    response.headers["x-cuenta"] = str(len(SHOES))
    return {"zapatos": SHOES[desde:][:cuantos], "otros": [{"id": 1}] * 20}


@app.get("/chunks")
def chunks(chunk_no: int = 0) -> list[Shoe]:
    return SHOES[chunk_no * 20 :][:20]


@app.get("/two_offsets")
def two_offsets(offset: int = 0, limit: int = 20, skip: int = 0) -> list[Shoe]:
    return SHOES[skip or offset :][:limit]


@app.get("/two_pages")
def two_pages(page: int = 1, limit: int = 20, page_number: int | None = None) -> list[Shoe]:
    return SHOES[((page_number or page) - 1) * limit :][:limit]


@app.get("/two_cursors")
def two_cursors(cursor: str = "at 0", limit: int = 20, page_token: str = ""):
    end = int((page_token or cursor).split()[1]) + limit
    return {"data": SHOES[end - limit : end], "next": f"at {end}" if end < len(SHOES) else None}


async def read(name, arguments=None, settings=None, **need):
    async with Bridge(app, read=["search"], **(settings or {})) as bridge:
        return await read_all(bridge, name, arguments, **need)


@pytest.mark.parametrize(
    ("name", "arguments", "at", "rows"),
    [
        ("shoes", {}, "", SHOES),
        ("shoes", {"size": 42}, "", of_size(42)),
        ("avatars", {}, "", [{"id": shoe["id"], "pixels": 256} for shoe in SHOES]),
        ("sized", {}, "", SHOES),
        ("sized", {"size": 7}, "", SHOES[:7]),
        ("priced", {}, "", SHOES),
        ("passwords", {}, "", ["secret"] * 3),
        ("leaders", {"top": 20}, "", SHOES[:20]),
        ("events", {}, "", SHOES),
        ("events", {"start": 1_700_000_031, "since": "2024-01-01"}, "", SHOES[30:]),
        ("hours", {}, "", hours()),
        ("cart", {}, "items", cart()["items"]),
        ("search", {"body": {"size": 42}}, "", of_size(42)),
        ("chat", {}, "messages", SHOES),
        ("airtable", {}, "records", SHOES),
        ("odata", {}, "value", SHOES),
        ("cosmos", {}, "", SHOES),
        ("lines", {}, "", SHOES),
    ],
)
async def test_the_rows_are_right_and_in_no_doubt(name, arguments, at, rows):
    whole = await read(name, arguments, at=at)
    assert (whole.rows, whole.doubt) == (rows, None)


async def test_an_ambiguous_size_is_used_once_a_page_bears_it_out():
    assert (await read("sized")).calls == 3


@pytest.mark.parametrize(("name", "rows", "hint"), [("leaders", 10, "Write top"), ("chunks", 20, "chunk_no")])
async def test_a_parameter_that_may_page_is_never_sent_and_leaves_a_doubt(name, rows, hint):
    whole = await read(name)
    assert (whole.rows, whole.calls, whole.progress.gave_up) == (SHOES[:rows], 1, False)
    assert hint in whole.doubt


async def test_a_doubt_names_the_routes_own_filters():
    assert "(colour)" in (await read("shoes", settings={"max_calls": 3})).doubt


async def test_required_paging_arguments_give_one_page_or_all_from_there():
    alone = await read("required", {"page": 1, "limit": 30})
    assert (alone.rows, alone.doubt) == (SHOES[:30], None)
    assert (await read("required", {"page": 1, "limit": 30}, onward=True)).rows == SHOES


async def test_a_stream_that_was_cut_is_a_doubt():
    assert "cut off" in (await read("lines", settings={"max_stream_items": 20})).doubt


async def test_a_setting_declares_a_convention_or_switches_it_off():
    rule = {
        "select": "odd",
        "offset": "desde",
        "size": "cuantos",
        "rows": "zapatos",
        "total": "header:X-Cuenta",
    }
    whole = await read("odd", settings={"paging": [rule | {"max_size": 50}]})
    assert (whole.rows, whole.doubt, whole.calls) == (SHOES, None, 4)
    off = await read("shoes", settings={"paging": [{"select": "/shoes", "off": True}]})
    assert (off.rows, off.doubt, off.calls) == (SHOES[:10], None, 1)


async def test_a_setting_may_name_a_request_header():
    rule = {"select": "cosmos", "cursor": "header:X-Ms-Continuation"}
    assert (await read("cosmos", settings={"paging": [rule]})).rows == SHOES


async def test_a_setting_that_misplaces_the_rows_hides_none():
    whole = await read("chat", settings={"paging": [{"select": "chat", "rows": "mesages"}]}, at="messages")
    assert (whole.rows, whole.doubt) == (SHOES, None)


async def test_a_reply_carries_the_header_of_its_cursor_and_no_cookie_or_credential():
    async with Bridge(app) as bridge:
        reply = await bridge.upstream.session(caller_with({})).call(operation_of(bridge, "cosmos"), {})
    assert reply.headers == {"x-ms-continuation": "at 30"}


@pytest.mark.parametrize(
    ("name", "position", "value", "following"),
    [
        ("two_offsets", "skip", 10, 20),
        ("two_offsets", "offset", 10, 20),
        ("two_pages", "page_number", 2, 3),
        ("two_cursors", "page_token", "at 10", "at 20"),
    ],
)
async def test_of_two_names_for_a_position_the_one_that_was_written_moves(name, position, value, following):
    at = "data" if name == "two_cursors" else ""
    alone = await read(name, {position: value, "limit": 10}, at=at)
    assert alone.progress.next == {("query", position): following}
    whole = await read(name, {position: value, "limit": 10}, onward=True, at=at)
    assert (whole.rows, whole.doubt) == (SHOES[10:], None)
