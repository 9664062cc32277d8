"""What one service is given, and what it suffers, stays with it."""

import asyncio
import threading

import anyio.to_thread
import httpx2
import pytest
from fastapi import FastAPI

from gqlmcp import Bridge, SettingsError
from tests.servers import free_port, serving
from tests.services.apps import HEALTH, JOINED, LINK, calls, make_billing, make_crm


def by_url(remote, crm=(), billing=(), **settings):
    own = {"crm": dict(crm), "billing": dict(billing)}
    services = {
        name: {"target": f"{app.state.url}/openapi.json", **own[name]} for name, app in remote.items()
    }
    return Bridge(services=services, **settings)


def values_seen(app):
    return {value for _, _, headers in app.state.seen for value in headers.values()}


async def test_a_credential_reaches_only_its_service_also_through_a_link(remote):
    crm, billing = (
        {"upstream_header": ["Authorization: crm-key"]},
        {"upstream_header": ["X-Key: billing-key"]},
    )
    async with by_url(remote, crm, billing, links=[LINK]) as bridge:
        assert not (await bridge.execute(JOINED)).errors
    keys = {"crm-key", "billing-key"}
    assert values_seen(remote["crm"]) & keys == {"crm-key"}
    assert values_seen(remote["billing"]) & keys == {"billing-key"}


async def test_a_callers_header_reaches_only_the_service_that_names_it(remote):
    local = make_crm()
    services = {
        "crm": {"target": local},
        "billing": {
            "target": f"{remote['billing'].state.url}/openapi.json",
            "passthrough_header": ["x-tenant"],
        },
    }
    async with Bridge(services=services) as bridge:
        response = await bridge.execute(HEALTH, headers={"authorization": "mine", "x-tenant": "t1"})
    assert not response.errors
    assert values_seen(local) & {"mine", "t1"} == set()
    assert values_seen(remote["billing"]) & {"mine", "t1"} == {"t1"}


def test_the_gates_token_goes_only_where_it_is_forwarded(remote):
    named = {"passthrough_header": ["authorization"]}
    bridge = by_url(remote, named, named | {"forward_gate_token": True}, auth_token="gate")
    with serving(bridge.asgi()) as url:
        reply = httpx2.post(
            f"{url}/graphql", json={"query": HEALTH}, headers={"authorization": "Bearer gate"}
        )
    assert "errors" not in reply.json()
    assert "Bearer gate" not in values_seen(remote["crm"])
    assert "Bearer gate" in values_seen(remote["billing"])


def test_the_credential_of_a_service_that_is_down_needs_a_gate_too():
    late = {"target": f"http://127.0.0.1:{free_port()}/openapi.json", "upstream_header": ["X-Key: k"]}
    with pytest.raises(SettingsError, match="could use the fixed credential"):
        Bridge(services={"late": late}, host="0.0.0.0").asgi()


async def test_a_slow_service_holds_only_its_own_slots_and_costs_only_its_own_fields():
    crm, billing = make_crm(), make_billing()
    services = {"crm": {"target": crm, "request_timeout": 0.5}, "billing": {"target": billing}}
    stuck = "{ crm { ops { slow(number: 1, seconds: 60) } } billing { ops { health { body } } } }"
    async with Bridge(services=services, max_concurrency=2, grace_period=0) as bridge:
        waiting = [asyncio.create_task(bridge.execute(stuck)) for _ in range(3)]
        while len(calls(billing)) < 3:
            await asyncio.sleep(0.01)
        assert not any(task.done() for task in waiting)
        for response in await asyncio.gather(*waiting):
            assert response.data["billing"] == {"ops": {"health": {"body": "Billing"}}}
            assert [(e["path"][0], e["extensions"]["code"]) for e in response.errors] == [("crm", "TIMEOUT")]


async def test_an_app_whose_threads_are_all_stuck_leaves_another_its_own():
    slow, quick, released, stuck = FastAPI(), FastAPI(), threading.Event(), []

    @slow.get("/wait", tags=["ops"])
    def wait() -> bool:
        stuck.append(1)
        return released.wait(60)

    @quick.get("/one", tags=["ops"])
    def one() -> int:
        return 1

    threads = anyio.to_thread.current_default_thread_limiter()
    usual = threads.total_tokens
    services = {"slow": {"target": slow}, "quick": {"target": quick, "request_timeout": 10}}
    async with Bridge(services=services) as bridge:
        waiting = [asyncio.create_task(bridge.execute("{ slow { ops { wait } } }")) for _ in range(70)]
        while len(stuck) < usual:
            await asyncio.sleep(0.01)
        response = await bridge.execute("{ quick { ops { one } } }")
        released.set()
        await asyncio.gather(*waiting)
    assert response.data == {"quick": {"ops": {"one": 1}}}
    assert threads.total_tokens == usual


async def test_each_service_has_its_own_limit_on_calls_in_flight():
    crm, billing = make_crm(), make_billing()
    services = {
        "crm": {"target": crm, "max_concurrency": 4},
        "billing": {"target": billing, "max_concurrency": 32},
    }
    each = "{ ops { slow(number: $n, seconds: 0.03) @each(in: $n) } }"
    async with Bridge(services=services, max_concurrency=8) as bridge:
        response = await bridge.execute(
            f"query($n: [Int!]!) {{ crm {each} billing {each} }}", {"n": [*range(9)]}
        )
    assert not response.errors
    assert (crm.state.most, billing.state.most) == (1, 8)


async def test_a_service_that_says_to_wait_pauses_no_other(remote):
    async with by_url(remote) as bridge:
        await bridge.execute("{ crm { ops { busy } } }")
        response = await bridge.execute(HEALTH)
    assert response.data == {
        "crm": {"ops": {"health": None}},
        "billing": {"ops": {"health": {"body": "Billing"}}},
    }
    assert calls(remote["crm"]) == [("GET", "/busy")]


def test_a_service_that_goes_down_costs_only_its_own_fields():
    with serving(make_crm()) as url:
        services = {"crm": {"target": f"{url}/openapi.json"}, "billing": {"target": make_billing()}}
        bridge = Bridge(services=services, links=[LINK])
    with serving(bridge.asgi()) as url:
        response = httpx2.post(f"{url}/graphql", json={"query": JOINED}).json()
        assert httpx2.get(f"{url}/_gqlmcp/ready").status_code == 200
    assert response["data"]["billing"]["invoices"]["list_invoices"] == [
        {"id": n, "customer": None} for n in (1, 2, 3)
    ]
    assert {error["extensions"]["code"] for error in response["errors"]} == {"UPSTREAM_UNAVAILABLE"}
