"""The budget for bytes in flight, as calls meet it."""

import asyncio
import gc
import random
from collections import Counter
from contextlib import ExitStack, asynccontextmanager

import pytest
from fastapi import FastAPI, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from gqlmcp import Bridge
from gqlmcp.errors import CallError
from gqlmcp.upstream import caller_with
from gqlmcp.upstream.budget import SMALL, byte_budget
from tests.child.environments import twin
from tests.servers import serving, wait_until

MB = 1_000_000


def text(size):
    return b'"' + b"x" * (size - 2) + b'"'


class Page(BaseModel):
    id: int
    text: str


class Depot:
    """Answers with a JSON string of the size that is asked for."""

    def __init__(self):
        self.app, self.asked = FastAPI(), Counter()
        self.most_held = 0
        self.app.get("/read/{name}", tags=["t"], name="read")(self.whole)
        self.app.post("/write/{name}", tags=["t"], name="write")(self.whole)
        self.app.get("/chunked/{name}", tags=["t"], name="chunked")(self.chunked)
        self.app.get("/pages", tags=["t"])(self.pages)

    async def pages(self, offset: int = 0, limit: int = 4) -> list[Page]:
        self.most_held = max(self.most_held, self.budget.used)
        return [Page(id=n, text="x" * 100_000) for n in range(offset, min(offset + min(limit, 4), 200))]

    async def whole(self, name: str, size: int, wait: float = 0):
        self.asked[name] += 1
        await asyncio.sleep(wait)
        return Response(text(size), media_type="application/json")

    async def chunked(self, name: str, size: int):
        async def pieces():
            body = text(size)
            for start in range(0, size, 100_000):
                yield body[start : start + 100_000]

        self.asked[name] += 1
        return StreamingResponse(pieces(), media_type="application/json")

    def call(self, route, name, size, session=None):
        operation = next(each for each in self.bridge.api.catalog.operations if each.name == route)
        session = session or self.bridge.upstream.session(caller_with({}))
        return session.call(operation, {("path", "name"): name, ("query", "size"): size})


app = Depot().app


@pytest.fixture(params=["in process", "remote"])
def depot_with(request):
    @asynccontextmanager
    async def make(**settings):
        depot = Depot()
        with ExitStack() as stack:
            url = stack.enter_context(serving(depot.app)) if request.param == "remote" else None
            settings = {"max_bytes_in_flight": 2 * MB, "max_response_bytes": 8 * MB, **settings}
            async with Bridge(depot.app, upstream=url, allow_mutation=True, **settings) as depot.bridge:
                depot.budget = byte_budget(depot.bridge.settings)
                yield depot
        await until(lambda: not depot.budget.used)
        assert (depot.budget.waiting, depot.budget.overdrawn) == ({}, None)

    return make


async def until(condition):
    await asyncio.to_thread(wait_until, condition, "the budget", 10)


async def filled(depot):
    """Two replies that fit, and one that overdraws."""
    return [await depot.call("read", "held", MB) for _ in range(3)]


@pytest.mark.parametrize("route", ["read", "chunked"])
async def test_a_large_read_waits_until_a_reply_is_let_go_and_a_small_one_does_not(depot_with, route):
    async with depot_with(max_concurrency=1) as depot:
        held = await filled(depot)
        late = depot.call(route, "late", MB + 1)
        await until(lambda: depot.budget.waiting)
        assert (await depot.call("read", "small", SMALL)).json == text(SMALL)
        assert (late.done(), depot.budget.used) == (False, 3 * MB)
        held.clear()
        assert (await late).json == text(MB + 1)
        assert depot.asked["late"] == 2
        del late


async def test_a_call_that_is_known_to_be_large_waits_before_it_is_sent(depot_with):
    async with depot_with() as depot:
        held = await filled(depot)
        late = depot.call("read", "late", MB)
        assert (len(depot.budget.waiting), late.started) == (1, False)
        held.clear()
        assert (len((await late).json), depot.asked["late"]) == (MB, 1)
        del late


async def test_with_no_room_in_time_or_in_the_queue_the_refusal_names_the_flag(depot_with):
    async with depot_with(request_timeout=1, max_queue=2) as depot:
        held = await filled(depot)
        calls = [depot.call("read", "late", size) for size in (MB, MB + 1, MB + 2)]
        done, _ = await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        assert len(done) == 1
        errors = await asyncio.gather(*calls, return_exceptions=True)
        assert {error.code for error in errors} == {"LIMIT_EXCEEDED"}
        assert all("--max-bytes-in-flight" in error.message for error in errors)
        assert ["was not called" in error.message for error in errors] == [True, False, False]
        held.clear()


async def test_a_write_that_has_started_keeps_its_answer_and_one_that_waits_is_not_sent(depot_with):
    async with depot_with(request_timeout=1) as depot:
        held = await filled(depot)
        held.append(await depot.call("write", "first", MB))
        assert (held[-1].json, depot.budget.used) == (text(MB), 4 * MB)
        with pytest.raises(CallError, match="was not called"):
            await depot.call("write", "second", MB)
        assert depot.asked == {"held": 3, "first": 1}
        held.clear()


async def test_one_request_may_pass_any_number_of_bytes_through(depot_with):
    async with depot_with() as depot:
        session = depot.bridge.upstream.session(caller_with({}))
        for page in range(10):
            assert (await depot.call("read", str(page), 3 * MB, session)).size == 3 * MB
            await until(lambda: not depot.budget.used)
        assert set(depot.asked.values()) == {1}


async def test_pages_that_were_read_give_their_bytes_back(depot_with):
    async with depot_with(max_bytes_in_flight=100 * MB) as depot:
        response = await depot.bridge.execute("{ t { pages { id @sum } } }")
        assert response == {"data": {"t": {"pages": [{"id": sum(range(200))}]}}}
        assert 0 < depot.most_held < 8 * MB


async def test_a_result_that_aliases_make_large_waits_for_room_too(depot_with):
    aliases = " ".join(f"a{n}: text" for n in range(300))
    async with depot_with(request_timeout=0.5) as depot:
        held = await filled(depot)
        query = f"{{ t {{ pages(limit: 1) {{ {aliases} }} }} }}"
        assert "--max-bytes-in-flight" in (await depot.bridge.execute(query)).errors[0]["message"]
        held.clear()
        assert len((await depot.bridge.execute(query)).data["t"]["pages"][0]) == 300


async def test_a_slow_first_field_gets_room_that_its_later_siblings_have_filled(depot_with):
    later = " ".join(f'a{n}: read(name: "a", size: {MB})' for n in range(6))
    async with depot_with() as depot:
        response = await depot.bridge.execute(f'{{ t {{ read(name: "a", size: {MB}, wait: 0.1) {later} }} }}')
        assert [len(value) for value in response.data["t"].values()] == [MB - 2] * 7


@pytest.mark.parametrize("seed", range(2))
async def test_no_mix_of_requests_and_cancellations_deadlocks_or_repeats_a_write(depot_with, seed):
    chance = random.Random(seed)

    async def request(number):
        writes = chance.random() < 0.3
        sizes = [chance.choice([100, 300_000, MB, 3 * MB]) for _ in range(chance.randint(1, 3))]
        routes = ["write" if writes else chance.choice(["read", "chunked"]) for _ in sizes]
        fields = " ".join(
            f'a{n}: {route}(name: "{route}{number}.{n}", size: {size})'
            for n, (route, size) in enumerate(zip(routes, sizes, strict=True))
        )
        response = await depot.bridge.execute(f"{'mutation' * writes} {{ t {{ {fields} }} }}")
        assert response.errors is None
        assert [len(value) + 2 for value in response.data["t"].values()] == sizes

    async with depot_with(max_concurrency=8) as depot:
        requests = [asyncio.create_task(request(number)) for number in range(24)]
        for task in chance.sample(requests, 6):
            await asyncio.sleep(chance.random() / 50)
            task.cancel()
        await asyncio.wait(requests)
        assert [task.exception() for task in requests if not task.cancelled() and task.exception()] == []
        assert {count for name, count in depot.asked.items() if name.startswith("write")} == {1}


@pytest.mark.heavy
async def test_a_reply_from_the_apps_own_interpreter_waits_and_is_freed_without_the_collector():
    depot = Depot()
    async with Bridge(f"{__name__}:app", python=twin(), max_bytes_in_flight=2 * MB) as depot.bridge:
        budget = byte_budget(depot.bridge.settings)
        gc.disable()
        try:
            held = await filled(depot)
            late = depot.call("read", "late", MB + 1)
            await until(lambda: budget.waiting)
            held.clear()
            assert (await late).json == text(MB + 1)
        finally:
            gc.enable()
