"""A write has ended when its dependencies have exited, and nothing is torn down while in use."""

import asyncio
import threading
import time
from types import SimpleNamespace
from typing import Annotated

import fastapi.responses
import pytest
from fastapi import APIRouter, BackgroundTasks, Depends, FastAPI, Form, HTTPException
from fastapi.responses import JSONResponse, StreamingResponse
from starlette.background import BackgroundTask

from gqlmcp import Bridge
from gqlmcp.upstream.transports import asgi
from tests.differential.test_writes import codes, until

LATE = 0.05
"""Seconds that a commit takes. Nothing may depend on how long that is."""


@pytest.fixture
def bank(imported):
    bank = SimpleNamespace(balance=0, log=[], gate=threading.Event(), router=APIRouter(tags=["t"]))
    bank.target = imported
    yield bank
    bank.gate.set()


def copying_scope(app):
    async def middleware(scope, receive, send):
        await app(dict(scope), receive, send)

    return middleware


async def pass_on(request, call_next):
    return await call_next(request)


def bridge_to(bank, layout="plain", **settings):
    app = FastAPI()
    app.include_router(bank.router)
    for layer in layout.split():
        if layer == "http":
            app.middleware("http")(pass_on)
        elif layer == "copy":
            app.add_middleware(copying_scope)
        elif layer == "wrapper":
            app = copying_scope(app)
        elif layer == "mount":
            inner, app = app, FastAPI()
            app.mount("/v1", inner)
    return Bridge(bank.target(app), allow_mutation=True, **settings)


async def run(bridge, fields, kind="mutation"):
    group = bridge.api.catalog.operations[0].group
    return await bridge.execute(f"{kind} {{ {' { '.join(group)} {{ {fields} {'}' * len(group)} }}")


layouts = pytest.mark.parametrize(
    "layout", ["plain", "http", "http http", "mount", "wrapper", "copy http", "http copy mount http wrapper"]
)


def add_deposit(bank, sync=False, error=None, task=None, scope=None):
    def commit(account):
        if error:
            raise error
        bank.balance = account["balance"]

    async def session():
        yield (account := {"balance": bank.balance})
        await asyncio.sleep(LATE)
        commit(account)

    def sync_session():
        yield (account := {"balance": bank.balance})
        time.sleep(LATE)
        commit(account)

    dependency = Depends(sync_session if sync else session, scope=scope)

    @bank.router.post("/deposit")
    async def deposit(n: int, tasks: BackgroundTasks, account: Annotated[dict, dependency]):
        account["balance"] += n
        if task:
            tasks.add_task(task)
        return account["balance"]


THREE = "a: deposit(n: 10) b: deposit(n: 10) c: deposit(n: 10)"


@layouts
@pytest.mark.parametrize(("sync", "task"), [(False, None), (True, None), (False, lambda: time.sleep(LATE))])
async def test_a_late_commit_comes_before_the_next_write(bank, layout, sync, task):
    add_deposit(bank, sync, task=task)
    response = await run(bridge_to(bank, layout), THREE)
    assert (response.errors, bank.balance) == (None, 30)


@layouts
@pytest.mark.parametrize("error", [OSError("hunter2"), HTTPException(409, "hunter2")])
async def test_a_commit_that_raises_is_an_error_and_stops_the_rest(bank, layout, error, caplog):
    add_deposit(bank, error=error)
    response = await run(bridge_to(bank, layout), THREE)
    assert codes(response) == ["OUTCOME_UNKNOWN", "NOT_RUN", "NOT_RUN"]
    assert "write_succeeded" not in str(response)
    assert "hunter2" not in str(response)
    assert "hunter2" in caplog.text


async def failing_task():
    raise OSError("no mail server")


@layouts
async def test_a_task_that_fails_rolls_the_write_back_and_is_an_error(bank, layout):
    add_deposit(bank, task=failing_task)
    response = await run(bridge_to(bank, layout), THREE)
    assert (codes(response), bank.balance) == (["OUTCOME_UNKNOWN", "NOT_RUN", "NOT_RUN"], 0)


@pytest.mark.parametrize("layout", ["plain", "http", "mount"])
async def test_a_task_that_fails_after_the_commit_does_not_fail_the_write(bank, layout, caplog):
    add_deposit(bank, task=failing_task, scope="function")
    async with bridge_to(bank, layout) as bridge:
        response = await run(bridge, THREE)
    assert (response.errors, bank.balance) == (None, 30)
    assert "no mail server" in caplog.text


async def test_a_commit_that_waits_past_the_timeout_gives_the_answer_and_stops_the_rest(bank):
    add_deposit(bank, task=bank.gate.wait)
    async with bridge_to(bank, request_timeout=1) as bridge:
        response = await run(bridge, THREE)
        bank.gate.set()
    assert response.data == {"t": {"a": 10, "b": None, "c": None}}
    assert (codes(response), bank.balance) == (["OUTCOME_UNKNOWN", "NOT_RUN", "NOT_RUN"], 10)


@layouts
async def test_a_task_delays_no_reply_once_dependencies_have_exited(bank, layout):
    add_deposit(bank, task=bank.gate.wait, scope="function")
    async with bridge_to(bank, layout) as bridge:
        response = await run(bridge, THREE)
        bank.gate.set()
    assert (response.errors, bank.balance) == (None, 30)


@layouts
async def test_a_task_delays_no_form_stream_or_error(bank, layout):
    async def session():
        yield

    @bank.router.post("/form")
    async def form(name: Annotated[str, Form()], tasks: BackgroundTasks):
        tasks.add_task(bank.gate.wait)

    @bank.router.post("/stream")
    async def stream():
        return StreamingResponse(iter("1\n"), background=BackgroundTask(bank.gate.wait))

    @bank.router.get("/missing", dependencies=[Depends(session)])
    async def missing():
        return JSONResponse({}, 404, background=BackgroundTask(bank.gate.wait))

    async with asyncio.timeout(20), bridge_to(bank, layout) as bridge:
        assert (await run(bridge, 'form(body: {name: "a"}) stream')).errors is None
        assert codes(await run(bridge, "missing", "query")) == ["HTTP_404"]
        bank.gate.set()


@pytest.mark.skipif(not hasattr(fastapi.responses, "EventSourceResponse"), reason="no generator routes")
async def test_a_task_delays_no_event_stream(bank):
    @bank.router.post("/events", response_class=fastapi.responses.EventSourceResponse)
    async def events(tasks: BackgroundTasks):
        tasks.add_task(bank.gate.wait)
        yield 1

    async with bridge_to(bank) as bridge:
        assert await run(bridge, "events") == {"data": {"t": {"events": [1]}}}
        bank.gate.set()


@pytest.mark.parametrize("copied", [False, True])
async def test_a_task_of_the_middleware_does_not_hide_a_dependency(bank, copied):
    add_deposit(bank)
    app = FastAPI()
    app.include_router(bank.router)
    if copied:
        app.add_middleware(copying_scope)

    @app.middleware("http")
    async def audit(request, call_next):
        response = await call_next(request)
        response.background = BackgroundTask(asyncio.sleep, LATE)
        return response

    await run(Bridge(bank.target(app), allow_mutation=True), THREE)
    assert bank.balance == 30


async def test_a_commit_in_middleware_comes_before_the_next_write(bank):
    app = FastAPI()
    app.post("/save", tags=["t"], name="save")(lambda: bank.log.append("save"))

    async def committing(scope, receive, send):
        await app(scope, receive, send)
        await asyncio.sleep(LATE)
        bank.log.append("commit")

    await run(Bridge(bank.target(committing), allow_mutation=True), "a: save b: save")
    assert bank.log == ["save", "commit"] * 2


def add_slow_reads(bank):
    async def connection():
        try:
            yield
        finally:
            bank.log.append("returned")

    def work():
        bank.log.append("working")
        bank.gate.wait()
        bank.log.append("worked")

    pooled = [Depends(connection)]
    bank.router.get("/sync", name="sync", dependencies=pooled)(work)

    @bank.router.get("/thread", dependencies=pooled)
    async def thread():
        await asyncio.to_thread(work)

    @bank.router.get("/polling", dependencies=[Depends(connection, scope="function")])
    async def polling():
        job = asyncio.get_running_loop().run_in_executor(None, work)
        await until(job.done)

    @bank.router.get("/own")
    async def own_connection():
        async for _ in connection():
            await asyncio.get_running_loop().run_in_executor(None, work)

    @bank.router.get("/stream", dependencies=pooled)
    async def stream(tasks: BackgroundTasks):
        async def lines():
            yield "1\n2\n3\n"
            await asyncio.Event().wait()

        tasks.add_task(asyncio.to_thread, work)
        return StreamingResponse(lines(), media_type="application/jsonl")


async def let_it_finish(bank):
    await until(lambda: "working" in bank.log)
    await asyncio.sleep(LATE)
    bank.gate.set()
    await until(lambda: len(bank.log) == 3)
    assert bank.log == ["working", "worked", "returned"]


@pytest.mark.parametrize("layout", ["plain", "copy http"])
@pytest.mark.parametrize("field", ["sync", "thread", "polling", "own_connection"])
async def test_a_cancelled_read_keeps_its_connection_while_its_thread_runs(bank, layout, field):
    add_slow_reads(bank)
    request = asyncio.create_task(run(bridge_to(bank, layout), field, "query"))
    await until(lambda: bank.log)
    request.cancel()
    await let_it_finish(bank)


@pytest.mark.parametrize("field", ["sync", "thread"])
async def test_a_read_that_times_out_keeps_its_connection_while_its_thread_runs(bank, field):
    add_slow_reads(bank)
    assert codes(await run(bridge_to(bank, request_timeout=0.5), field, "query")) == ["TIMEOUT"]
    await let_it_finish(bank)


async def test_a_cut_stream_keeps_its_connection_while_it_cleans_up(bank, monkeypatch):
    monkeypatch.setattr(asgi, "HANG_UP_SECONDS", 1)
    add_slow_reads(bank)
    assert codes(await run(bridge_to(bank, max_stream_items=2), "stream", "query")) == ["RESULT_TRUNCATED"]
    await asyncio.sleep(asgi.HANG_UP_SECONDS)
    await let_it_finish(bank)


async def test_a_cut_stream_that_ignores_the_disconnect_is_stopped_as_it_sends(bank, monkeypatch):
    class Deaf(StreamingResponse):
        async def __call__(self, scope, receive, send):
            try:
                await self.stream_response(send)
            except OSError:
                bank.log.append("stopped")

    monkeypatch.setattr(asgi, "HANG_UP_SECONDS", 0)
    bank.router.get("/it", name="it")(lambda: Deaf(iter(lambda: "1\n", None), media_type="application/jsonl"))
    bridge = bridge_to(bank, max_stream_items=2)
    assert codes(await run(bridge, bridge.api.catalog.operations[0].name, "query")) == ["RESULT_TRUNCATED"]
    await until(lambda: bank.log == ["stopped"])
