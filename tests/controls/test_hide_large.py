"""Other requests go on while a large answer is cleaned, and nothing of it shows before that is done."""

import asyncio
import json
import threading
from contextlib import ExitStack

import pytest
from fastapi import FastAPI, Response

from gqlmcp import Bridge
from gqlmcp.upstream.response import hidden
from tests.engine.library import codes
from tests.servers import serving

ROWS = json.dumps([{"id": number, "pin": "MARKER"} for number in range(20_000)])
LEFT = [{"id": number} for number in range(20_000)]


@pytest.fixture(params=["imported", "remote"])
def target(request):
    app = FastAPI()
    for method, name in (("GET", "rows"), ("POST", "add")):
        app.add_api_route(
            "/rows",
            lambda: Response(ROWS, media_type="application/json"),
            methods=[method],
            name=name,
            tags=["t"],
        )
    app.get("/one", name="one", tags=["t"])(lambda: {"id": 1, "pin": "MARKER"})
    with ExitStack() as stack:
        yield app if request.param == "imported" else f"{stack.enter_context(serving(app))}/openapi.json"


@pytest.fixture
def held(monkeypatch):
    """The cleaning of a large body sets the first event, and waits for the second."""
    started, may_end, clean = threading.Event(), threading.Event(), hidden.clean_answer

    def slowly(cleaner, body, media):
        if len(body) > 100:
            started.set()
            assert may_end.wait(60)
        return clean(cleaner, body, media)

    monkeypatch.setattr(hidden, "clean_answer", slowly)
    yield started, may_end
    may_end.set()


@pytest.mark.parametrize("document", ["{ t { all: rows } }", "mutation { t { all: add } }"])
async def test_another_request_is_answered_meanwhile(target, held, document):
    async with Bridge(target, hide=["*.pin"], allow_mutation=True) as bridge:
        large = asyncio.ensure_future(bridge.execute(document))
        await asyncio.to_thread(held[0].wait, 60)
        assert (await bridge.execute("{ t { one } }")).data == {"t": {"one": {"id": 1}}} and not large.done()
        held[1].set()
        assert await large == {"data": {"t": {"all": LEFT}}}


async def test_a_timeout_meanwhile_shows_nothing(target, held):
    async with Bridge(target, hide=["*.pin"], request_timeout=1) as bridge:
        response = await bridge.execute("{ t { rows } }")
    assert codes(response) == ["TIMEOUT"] and "MARKER" not in json.dumps(response)


async def test_nor_does_a_failure(target, monkeypatch):
    monkeypatch.setattr(hidden, "clean_answer", lambda *_: 1 / 0)
    async with Bridge(target, hide=["*.pin"]) as bridge:
        response = await bridge.execute("{ t { rows } }")
    assert codes(response) == ["BAD_RESPONSE"] and "MARKER" not in json.dumps(response)
