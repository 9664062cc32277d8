"""Slots, the queue and deadlines."""

import asyncio
import gc
import sys
import weakref
from types import ModuleType

import pytest
from fastapi import FastAPI

from gqlmcp import Bridge
from gqlmcp.errors import CallError
from gqlmcp.upstream import caller_with


class Stage:
    """An app whose calls run until they are released by name."""

    def __init__(self, **settings):
        self.running, self.started = {}, []
        app = FastAPI()
        app.get("/read")(self.hold)
        app.post("/write")(self.hold)
        bridge = Bridge(app, allow_mutation=True, **settings)
        self.upstream = bridge.upstream
        self.operations = {operation.path: operation for operation in bridge.api.catalog.operations}

    async def hold(self, name: str):
        self.started.append(name)
        self.running[name] = asyncio.Event()
        try:
            await self.running[name].wait()
        finally:
            del self.running[name]

    async def request(self, *names, path="/read"):
        session = self.upstream.session(caller_with({}))
        calls = [session.call(self.operations[path], {("query", "name"): name}) for name in names]
        await settle()
        return calls

    async def release(self, name):
        self.running[name].set()
        await settle()


async def settle():
    for _ in range(20):
        await asyncio.sleep(0)


async def code_of(call):
    with pytest.raises(CallError) as failure:
        await call
    return failure.value.code


async def test_a_request_holds_a_quarter_and_the_process_its_limit():
    stage = Stage(max_concurrency=8)
    for request in "abcde":
        await stage.request(*(f"{request}{number}" for number in range(5)))
    assert stage.started == ["a0", "a1", "b0", "b1", "c0", "c1", "d0", "d1"]


async def test_a_freed_slot_goes_to_the_request_that_holds_fewest():
    stage = Stage(max_concurrency=8)
    for request in "abcde":
        await stage.request(*(f"{request}{number}" for number in range(5)))
    await stage.request("late")
    for name in ("a0", "b0", "c0"):
        await stage.release(name)
    assert stage.started[8:] == ["e0", "late", "a2"]


async def test_on_an_app_with_a_pool_all_requests_share_a_fifth(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlalchemy", ModuleType("sqlalchemy"))
    stage = Stage(max_concurrency=16)
    for request in "ab":
        await stage.request(*(f"{request}{number}" for number in range(5)))
    assert stage.started == ["a0", "a1", "a2", "b0"]
    await stage.release("a0")
    assert list(stage.running) == ["a1", "a2", "b0"]
    await stage.release("a1")
    assert len(stage.running) == 3
    while stage.running:
        await stage.release(next(iter(stage.running)))
        assert len(stage.running) <= 3
    assert len(stage.started) == 10


async def test_a_full_queue_refuses_and_recovers():
    stage = Stage(max_concurrency=1, max_queue=1)
    _, _, refused = await stage.request("a", "b", "c")
    assert await code_of(refused) == "LIMIT_EXCEEDED"
    await stage.release("a")
    await stage.request("d")
    await stage.release("b")
    assert stage.started == ["a", "b", "d"]


async def test_time_in_the_queue_counts_and_expired_calls_never_start():
    stage = Stage(max_concurrency=1, request_timeout=0.1)
    calls = [*await stage.request("started", "queued", path="/write"), *await stage.request("read")]
    assert [await code_of(call) for call in calls] == ["OUTCOME_UNKNOWN", "TIMEOUT", "TIMEOUT"]
    await stage.release("started")
    assert stage.started == ["started"]


async def test_bridges_in_one_process_share_the_limit():
    first, second = Stage(max_concurrency=1), Stage(max_concurrency=1)
    await first.request("a")
    await second.request("b")
    assert second.started == []
    await first.release("a")
    assert second.started == ["b"]


async def test_cancelling_stops_a_read_and_a_queued_write_but_not_a_started_one():
    stage = Stage(max_concurrency=2)
    [read] = await stage.request("read")
    started, queued = await stage.request("started", "queued", path="/write")
    for call in (queued, started, read):
        call.cancel()
    await settle()
    assert (stage.started, list(stage.running)) == (["read", "started"], ["started"])
    await stage.release("started")


async def test_a_call_says_whether_it_started_and_whether_it_finished():
    stage = Stage(max_concurrency=1, request_timeout=0.5)
    done, withdrawn, slow, expired = await stage.request(
        "done", "withdrawn", "slow", "expired", path="/write"
    )
    assert (done.started, withdrawn.started) == (True, False)
    withdrawn.cancel()
    await stage.release("done")
    await asyncio.wait([slow, expired])
    states = [(call.started, call.finished) for call in (done, withdrawn, slow, expired)]
    assert states == [(True, True), (False, True), (True, False), (False, True)]
    await stage.release("slow")
    assert stage.started == ["done", "slow"]


async def test_a_preview_is_checked_and_not_sent_and_holds_no_fixed_credential():
    stage = Stage(upstream_header=["X-Key: ours"])
    session, write = stage.upstream.session(caller_with({})), stage.operations["/write"]
    request = session.preview(write, {("query", "name"): "a b"})
    assert (request.method, request.path, request.query, request.headers) == (
        "POST",
        "/write",
        "name=a%20b",
        [],
    )
    with pytest.raises(CallError, match="cannot be sent"):
        session.preview(write, {("query", "name"): None})
    await settle()
    assert stage.started == []


async def test_a_read_cancelled_before_its_first_step_frees_its_slot():
    stage = Stage(max_concurrency=1)
    stage.upstream.session(caller_with({})).call(stage.operations["/read"], {("query", "name"): "a"}).cancel()
    await stage.request("b")
    assert stage.started == ["b"]


async def test_a_write_that_hangs_gives_up_its_slot_and_goes_on():
    stage = Stage(max_concurrency=1, grace_period=0.01)
    [write] = await stage.request("write", path="/write")
    write.cancel()
    await asyncio.sleep(0.05)
    await stage.request("read")
    assert list(stage.running) == ["write", "read"]


async def test_a_finished_call_is_freed_without_the_garbage_collector():
    stage = Stage()
    gc.disable()
    try:
        call = weakref.ref((await stage.request("a"))[0])
        await stage.release("a")
        assert call() is None
    finally:
        gc.enable()
