"""Writes are never lost or cancelled, and slow calls hold up nobody else."""

import asyncio

import pytest
from fastapi import APIRouter, BackgroundTasks, FastAPI, HTTPException
from fastapi.responses import StreamingResponse

from tests.differential.harness import in_process_only
from tests.differential.shared import SharedEvent, SharedList

router = APIRouter(tags=["t"])
log, gate = SharedList("writes"), SharedEvent("gate")


@pytest.fixture(autouse=True)
def fresh_state():
    log.clear()
    gate.clear()
    yield
    gate.set()


async def until(condition):
    """The app may be running on another thread's loop, so this polls."""
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


async def held(name):
    log.append(f"start {name}")
    try:
        await until(gate.is_set)
    except asyncio.CancelledError:
        log.append(f"cancelled {name}")
        raise
    log.append(f"end {name}")


@router.post("/step")
async def step(name: str, turns: int = 0, fail: bool = False):
    log.append(f"start {name}")
    await asyncio.sleep(turns / 1000)
    if fail:
        raise HTTPException(409, "no")
    log.append(f"end {name}")


@router.post("/slow")
async def slow_write(name: str):
    await held(name)


@router.get("/slow")
async def slow_read(name: str):
    await held(name)


@router.get("/fast")
async def fast():
    return "fast"


@router.post("/notify")
async def notify(tasks: BackgroundTasks):
    tasks.add_task(held, "mail")
    return "queued"


@router.post("/import")
async def run_import():
    async def progress():
        yield "1\n2\n"
        await held("import")
        yield "3\n"

    return StreamingResponse(progress(), media_type="application/jsonl")


@router.post("/copy")
async def copy_all(rows: int, line: str = "0", die: bool = False, media: str = "application/jsonl"):
    async def progress():
        for number in range(rows):
            yield f"{line}\n"
            await asyncio.sleep(0.05 if number == rows - 1 else 0)
        if die:
            raise RuntimeError("disk full")
        log.append("copied")

    return StreamingResponse(progress(), media_type=media)


app = FastAPI()
app.include_router(router)


def codes(response):
    return [error["extensions"]["code"] for error in response["errors"]]


async def test_writes_run_one_at_a_time_in_order(via):
    await via.run('a: step(name: "a", turns: 20) b: step(name: "b")', kind="mutation")
    assert log == ["start a", "end a", "start b", "end b"]


async def test_after_a_failure_the_rest_are_not_run(via):
    response = await via.run('a: step(name: "a", fail: true) b: step(name: "b")', kind="mutation")
    assert codes(response) == ["HTTP_409", "NOT_RUN"]
    assert log == ["start a"]


async def test_a_write_that_times_out_goes_on(via):
    error = await via.having(request_timeout=0.5).error('slow_write(name: "w")', kind="mutation")
    assert error["code"] == "OUTCOME_UNKNOWN"
    assert "before retrying" in error["message"]
    gate.set()
    await until(lambda: len(log) == 2)
    assert log == ["start w", "end w"]


async def test_a_write_outlives_a_caller_that_hangs_up(via):
    request = asyncio.create_task(via.write('slow_write(name: "w")'))
    await until(lambda: log)
    request.cancel()
    await asyncio.wait([request])
    gate.set()
    await until(lambda: len(log) == 2)
    assert log == ["start w", "end w"]


async def test_a_write_that_never_started_times_out_and_never_runs(via):
    via = via.having(request_timeout=0.5, max_concurrency=1)
    async with via.bridge:
        await via.run('slow_write(name: "first")', kind="mutation")
        assert (await via.error('step(name: "second")', kind="mutation"))["code"] == "TIMEOUT"
        gate.set()
    assert log == ["start first", "end first"]


CUTS = pytest.mark.parametrize(
    ("arguments", "settings", "code"),
    [
        ("rows: 1500", {}, "RESULT_TRUNCATED"),
        ("rows: 2", {"max_stream_seconds": 0.01}, "RESULT_TRUNCATED"),
        ("rows: 100", {"max_response_bytes": 50}, "RESULT_TRUNCATED"),
        ('rows: 100, media: "text/plain"', {"max_response_bytes": 50}, "LIMIT_EXCEEDED"),
        ('rows: 100, line: "not JSON"', {}, "BAD_RESPONSE"),
    ],
)


@CUTS
async def test_the_next_write_waits_for_one_whose_answer_was_cut(via, arguments, settings, code):
    response = await via.having(**settings).run(f'copy_all({arguments}) step(name: "purge")', kind="mutation")
    assert log == ["copied", "start purge", "end purge"]
    assert codes(response) == [code]
    assert response["errors"][0]["extensions"]["write_succeeded"] is True


@CUTS
async def test_a_write_that_dies_after_the_cut_has_failed(via, arguments, settings, code):
    fields = f'copy_all({arguments}, die: true) step(name: "purge")'
    response = await via.having(**settings).run(fields, kind="mutation")
    assert (codes(response), log) == (["OUTCOME_UNKNOWN", "NOT_RUN"], [])
    assert "write_succeeded" not in str(response)


async def test_a_stream_that_was_cut_has_no_count(via):
    via = via.having(max_stream_items=3)
    whole = await via.run("copy_all(rows: 2) @slice(limit: 0)", kind="mutation")
    cut = await via.run("copy_all(rows: 5) @slice(limit: 0)", kind="mutation")
    assert whole["extensions"]["counts"] == {"t.copy_all": 2}
    assert codes(cut) == ["RESULT_TRUNCATED"] and "extensions" not in cut


async def test_a_write_whose_stream_dies_before_any_cut_has_failed(via):
    response = await via.run('copy_all(rows: 2, die: true) step(name: "purge")', kind="mutation")
    assert (codes(response), log) == (["OUTCOME_UNKNOWN", "NOT_RUN"], [])


async def test_a_stream_that_outlasts_the_timeout_goes_on_and_nothing_follows_it(via):
    via = via.having(max_stream_items=1, request_timeout=1)
    async with via.bridge:
        response = await via.run('run_import step(name: "purge")', kind="mutation")
        assert response["data"]["t"] == {"run_import": [1], "step": None}
        assert codes(response) == ["OUTCOME_UNKNOWN", "NOT_RUN"]
        assert "still running" in response["errors"][0]["message"]
        assert "--max-stream-items" in response["errors"][0]["message"]
        gate.set()
    assert log == ["start import", "end import"]


@in_process_only
async def test_a_read_that_times_out_is_cancelled(via):
    assert (await via.having(request_timeout=0.1).error('slow_read(name: "r")'))["code"] == "TIMEOUT"
    await until(lambda: "cancelled r" in log)


async def test_the_reply_does_not_wait_for_background_tasks_and_they_finish(via):
    assert await via.write("notify") == "queued"
    assert "end mail" not in log
    gate.set()
    await until(lambda: "end mail" in log)


async def test_a_hundred_slow_calls_do_not_delay_another_caller(via):
    crowd = asyncio.create_task(via.run(" ".join(f'r{n}: slow_read(name: "{n}")' for n in range(100))))
    await until(lambda: len(log) >= 16)
    assert await via.read("fast") == "fast"
    assert len(log) == 16
    gate.set()
    assert "errors" not in await crowd
