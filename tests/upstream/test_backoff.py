"""A service that limits its callers, in process and over a socket."""

import asyncio
import itertools
import math
import random
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from fastapi import APIRouter, FastAPI, HTTPException, Request
from pydantic import BaseModel

from gqlmcp import Bridge
from gqlmcp.upstream import backoff, caller_with
from tests.differential.harness import site_of
from tests.differential.test_writes import codes, until

router = APIRouter(tags=["t"])
service = SimpleNamespace()
ANN, BOB = {"authorization": "Bearer ann-s3cret"}, {"authorization": "Bearer bob"}


class Customer(BaseModel):
    id: int


class Order(BaseModel):
    id: int
    customer_id: int


@router.get("/orders")
async def list_orders() -> list[Order]:
    return [Order(id=number, customer_id=number) for number in range(150)]


@router.get("/customers/{customer_id}")
async def get_customer(customer_id: int) -> Customer:
    """Fifty calls in a window, which lasts a second from its first call."""
    now = time.monotonic()
    if now >= service.window_end:
        service.window_end, service.used = now + 1, 0
    service.used += 1
    if service.used > 50:
        service.refused += 1
        raise HTTPException(429, headers={"retry-after": str(math.ceil(service.window_end - now))})
    return Customer(id=customer_id)


@router.get("/read")
@router.post("/write", name="write")
async def read(request: Request, name: str, api_key: str = ""):
    """Gives the refusals in `service.script` in turn, and then answers."""
    service.seen.append((name, time.monotonic()))
    if service.script:
        status, wait = service.script.pop(0)
        raise HTTPException(status, "Slow down", None if wait is None else {"retry-after": wait})
    while name.startswith("slow") and not service.released:
        await asyncio.sleep(0.005)
    return name


app = FastAPI()
app.include_router(router)


@pytest.fixture(scope="module")
def site():
    with site_of(app) as site:
        yield site


@pytest.fixture(params=["in-process", "by-url"])
def via(request, site):
    vars(service).update(window_end=0, used=0, refused=0, seen=[], script=[], released=False)
    yield site.via(request.param)
    service.released = True


def names():
    return [name for name, _ in service.seen]


def waited(index=1):
    """Timers may fire a millisecond early."""
    return service.seen[index][1] - service.seen[0][1] + 0.005


async def paused(via, wait, field='read(name: "first")', headers=None):
    """A read that has been refused once, and waits."""
    service.script.append((429, wait))
    request = asyncio.create_task(via.run(field, headers=headers))
    await until(lambda: via.bridge.upstream.service().scheduler.backoff.pauses)
    return request


async def test_a_join_of_150_calls_gets_every_row_and_few_refusals(via):
    orders = await via.read("list_orders { customer { id } }")
    assert orders == [{"customer": {"id": number}} for number in range(150)]
    # At most the 16 calls in flight meet the end of each of the first two windows.
    assert service.refused <= 32


async def test_a_join_sends_nothing_more_into_a_long_limit(via):
    service.window_end, service.used = time.monotonic() + 3600, 50
    response = await via.run("list_orders { customer { id } }")
    assert set(codes(response)) == {"HTTP_429"}
    assert service.refused <= 16


@pytest.mark.parametrize("status", [429, 503])
async def test_a_read_waits_as_long_as_it_is_told(via, status):
    service.script.append((status, "0.3"))
    assert await via.read('read(name: "a")') == "a"
    assert waited() >= 0.3


async def test_the_wait_may_be_a_date(via):
    service.script.append((503, formatdate(then := int(time.time()) + 2, usegmt=True)))
    assert await via.read('read(name: "a")') == "a"
    assert (names(), time.time() + 0.005 >= then) == (["a", "a"], True)


@pytest.mark.parametrize(
    ("header", "date", "seconds"),
    [
        ("120", None, 120),
        ("Sun, 06 Nov 1994 08:49:37 GMT", "Sun, 06 Nov 1994 08:49:30 GMT", 7),
        ("Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:30 1994", 7),
        ("Sun, 06 Nov 1994 08:49:37 GMT", None, 0),
        *((header, None, None) for header in (None, "", "-1", "soon", "nan", "1e9")),
    ],
)
def test_retry_after_is_read_by_the_services_clock(header, date, seconds):
    assert backoff.retry_after(header, date) == seconds


@pytest.mark.parametrize("refusal", [(503, None), (500, "1"), (403, "1")])
async def test_no_other_error_is_repeated(via, refusal):
    service.script.append(refusal)
    assert (await via.error('read(name: "a")'))["code"] == f"HTTP_{refusal[0]}"
    assert names() == ["a"]


@pytest.mark.parametrize("wait", [None, "0", "soon"])
async def test_with_no_time_given_a_read_backs_off_a_few_times(via, wait, monkeypatch):
    monkeypatch.setattr(backoff, "FIRST_GUESS_SECONDS", 0.02)
    service.script += [(429, wait)] * 99
    error = await via.error('read(name: "a")')
    assert (error["code"], error["detail"], len(names())) == ("HTTP_429", "Slow down", 5)
    assert waited(4) >= 0.02 * (1 + 2 + 4 + 8) * 0.75


async def test_a_crowd_gives_up_together_on_a_service_that_always_refuses(via, monkeypatch):
    monkeypatch.setattr(backoff, "FIRST_GUESS_SECONDS", 0.05)
    service.script += [(429, None)] * 999
    response = await via.run(" ".join(f'r{n}: read(name: "{n}")' for n in range(100)))
    assert codes(response) == ["HTTP_429"] * 100
    assert len(names()) < 50


@pytest.mark.parametrize("script", [[True] * 200, ([True] * 30 + [False] * 5) * 6])
async def test_with_no_time_given_a_join_waits_on_for_a_service_that_has_answered_it(script, monkeypatch):
    monkeypatch.setattr(backoff, "FIRST_GUESS_SECONDS", 0.001)
    async with Bridge(limited_shop(iter(script))) as bridge:
        response = await bridge.execute("{ t { list_orders { customer { id } } } }")
    assert response == {"data": {"t": {"list_orders": [{"customer": {"id": n}} for n in range(150)]}}}


async def test_a_join_gives_up_as_a_whole_once_nothing_was_answered_within_the_timeout(monkeypatch):
    monkeypatch.setattr(backoff, "FIRST_GUESS_SECONDS", 0.02)
    refusals = itertools.count(1)
    async with Bridge(limited_shop(refusals), request_timeout=2, max_concurrency=4) as bridge:
        response = await bridge.execute("{ t { list_orders { customer { id } } } }")
    assert {order["customer"] for order in response.data["t"]["list_orders"]} == {None}
    assert next(refusals) < 50


async def test_a_late_call_goes_before_those_that_have_time():
    class Waiter:
        def __init__(self, name):
            self.resume = lambda: resumed.put_nowait(name)
            self.latest_start = lambda: math.inf

    pause, resumed = backoff.Pause(), asyncio.Queue()
    pause.extend(429, 0.001, is_patient=True)
    for name in ("early", "late", "new"):
        pause.hold(Waiter(name), 10, is_late=name == "late")
    assert [await resumed.get() for _ in range(3)] == ["late", "early", "new"]


def limited_shop(script):
    """A customer is refused for each item of the script that is true."""
    shop = FastAPI()
    shop.get("/orders", tags=["t"])(list_orders)

    @shop.get("/customers/{customer_id}", tags=["t"])
    async def get_customer(customer_id: int) -> Customer:
        if next(script, None):
            raise HTTPException(429)
        return Customer(id=customer_id)

    return shop


async def test_a_wait_that_cannot_fit_fails_at_once_and_says_how_long(via):
    service.script.append((429, "120"))
    async with asyncio.timeout(20):
        error, next_error = await via.error('read(name: "a")'), await via.error('read(name: "b")')
    assert (error["code"], error["retry_after"], error["detail"]) == ("HTTP_429", 120, "Slow down")
    assert "Wait 120 s" in error["message"]
    assert (next_error["code"], names()) == ("HTTP_429", ["a"])
    assert "was not called" in next_error["message"]


async def test_a_long_pause_is_forgotten_and_holds_no_secret(via, monkeypatch):
    monkeypatch.setattr(backoff, "MEMORY_SECONDS", 0.05)
    service.script.append((429, "120"))
    await via.error('read(name: "a")', headers=ANN)
    pauses = via.bridge.upstream.service().scheduler.backoff.pauses
    assert len(pauses) == 1
    assert "s3cret" not in str([(key, vars(pause)) for key, pause in pauses.items()])
    await asyncio.sleep(0.06)
    assert (await via.read('read(name: "b")', headers=ANN), len(pauses)) == ("b", 0)


async def test_only_so_many_credentials_are_remembered(via, monkeypatch):
    monkeypatch.setattr(backoff, "MAX_PAUSES", 3)
    service.script += [(429, "120")] * 5
    for number in range(5):
        await via.error('read(name: "a")', headers={"authorization": f"Bearer {number}"})
    assert len(via.bridge.upstream.service().scheduler.backoff.pauses) == 3


async def test_a_write_is_never_repeated_and_waits_before_it_is_sent(via):
    service.script.append((429, "0.5"))
    error = await via.error('write(name: "a")', kind="mutation")
    assert (error["code"], error["retry_after"]) == ("HTTP_429", 1)
    assert await via.write('write(name: "b")') == "b"
    assert (names(), waited() >= 0.5) == (["a", "b"], True)


async def test_a_write_that_a_pause_holds_back_counts_as_not_run(via):
    service.script.append((429, "600"))
    each = {"kind": "mutation", "declare": "$name: [String!]!", "variables": {"name": ["a", "b"]}}
    accounts = [await via.run("write(name: $name) @each(in: $name, max: 2)", **each) for _ in range(2)]
    assert [one["extensions"]["each"]["t.write"] for one in accounts] == [
        {"done": 0, "failed": 1, "not_run": 1, "failed_item": "a", "not_run_items": ["b"]},
        {"done": 0, "failed": 0, "not_run": 2, "not_run_items": ["a", "b"]},
    ]
    assert names() == ["a"]


async def test_other_credentials_go_on_and_get_the_slot(via):
    via = via.having(max_concurrency=1)
    first = await paused(via, "25", headers=ANN)
    write = asyncio.create_task(via.run('write(name: "held")', kind="mutation", headers=ANN))
    held = asyncio.create_task(via.run('read(name: "held")', headers=ANN))
    assert await via.read('read(name: "bob")', headers=BOB) == "bob"
    assert await via.read('read(name: "nobody")') == "nobody"
    assert names() == ["first", "bob", "nobody"]
    for request in (first, write, held):
        assert request.cancel()


async def test_a_key_in_the_query_is_a_credential_too(via):
    first = await paused(via, "25", 'read(name: "first", api_key: "ann")')
    assert await via.read('read(name: "bob", api_key: "bob")') == "bob"
    assert first.cancel()


async def test_callers_and_slices_that_share_a_fixed_credential_wait_together(via):
    fixed = {"upstream_header": ["Authorization: Bearer ours"], "passthrough_header": ["x-request-id"]}
    first = await paused(via.having(**fixed), "0.5", headers=ANN | {"x-request-id": "1"})
    assert await via.having(**fixed).read('read(name: "b")', headers=BOB | {"x-request-id": "2"}) == "b"
    assert (await first).errors is None
    assert waited() >= 0.5


async def test_another_service_is_not_held_up(via):
    other = FastAPI()
    other.include_router(router)
    first = await paused(via, "25")
    assert (await Bridge(other).execute('{ t { read(name: "b") } }')).errors is None
    assert first.cancel()


async def test_when_the_wait_ends_calls_go_one_by_one_until_one_gets_through(via):
    first = await paused(via, "0.5", 'read(name: "slow")')
    crowd = asyncio.create_task(via.run(" ".join(f'r{n}: read(name: "slow{n}")' for n in range(30))))
    await until(lambda: len(names()) >= 4)
    assert waited(3) >= 0.5 + 2 * backoff.STEP_SECONDS - 0.005
    service.released = True
    assert [(await request).errors for request in (first, crowd)] == [None, None]


async def test_a_cancelled_read_is_not_sent_again(via):
    first = await paused(via, "1")
    first.cancel()
    await via.read('read(name: "b")')
    assert names() == ["first", "b"]


async def test_waiting_calls_count_against_the_queue(via):
    via = via.having(max_queue=1)
    first = await paused(via, "25")
    assert (await via.error('read(name: "b")'))["code"] == "HTTP_429"
    assert first.cancel()


async def test_shutdown_answers_a_waiting_read_with_its_refusal(via):
    via = via.having(grace_period=0.05)
    async with via.bridge:
        first = await paused(via, "25")
    assert codes(await asyncio.wait_for(first, 10)) == ["HTTP_429"]


@pytest.mark.parametrize("seed", range(5))
async def test_whatever_happens_each_call_is_answered_and_no_slot_or_write_is_lost(seed, monkeypatch):
    monkeypatch.setattr(backoff, "FIRST_GUESS_SECONDS", 0.002)
    monkeypatch.setattr(backoff, "STEP_SECONDS", 0.002)
    chance, written, moody = random.Random(seed), [], FastAPI()

    @moody.get("/it")
    @moody.post("/it")
    async def it(request: Request, n: int):
        written.extend([n] if request.method == "POST" else [])
        await asyncio.sleep(chance.random() / 200)
        if chance.random() < 0.3:
            raise HTTPException(429, headers=chance.choice([{}, {"retry-after": "0.01"}]))

    bridge = Bridge(moody, allow_mutation=True, max_concurrency=8, max_queue=20, request_timeout=0.3)
    callers = [caller_with({"authorization": str(number % 3)}) for number in range(8)]
    sessions, calls = [bridge.upstream.session(caller) for caller in callers], []
    async with bridge:
        for n in range(200):
            operation = chance.choice(bridge.api.catalog.operations)
            calls.append(chance.choice(sessions).call(operation, {("query", "n"): n}))
            if chance.random() < 0.2:
                chance.choice(calls[-10:]).cancel()
                await asyncio.sleep(0.005)
        await asyncio.wait(calls)
    assert sorted(written) == [n for n, call in enumerate(calls) if call.writes and call.started]
    slots = bridge.upstream.service().scheduler.slots
    assert (slots._free, slots._queue_room, slots._entitled) == (8, 20, {})
