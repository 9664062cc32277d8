"""A person approves a document's real writes, once, and exactly those."""

import asyncio
import json
import os
import pty
import subprocess
import sys

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ElicitResult

from gqlmcp import Bridge, SettingsError
from tests.engine.ledger import make_ledger
from tests.engine.library import codes, message
from tests.engine.test_steps import reading, steps
from tests.server.calls import answer, ask, both_endpoints, site
from tests.server.mcp.clients import NEW, OLD, post, response_in, served, tool_call
from tests.server.test_load import balancer
from tests.servers import ROOT, gqlmcp_serve

CONFIRM = {"allow_mutation": True, "confirm": ["DELETE *", "put_label"]}
PURGE = steps("delete_order(order_id: $id) @each(in: $id, max: 9)")
KEY = "k" * 32


@pytest.fixture
def app():
    return make_ledger(10)


@pytest.fixture
def temporary_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


async def call(url, decide, tool="graphql_mutation", mode="auto", **arguments):
    """The response and the questions. `decide` gives the person's action."""
    questions = []

    async def person(context, params):
        questions.append(params.message)
        action = decide()
        return ElicitResult(action=action, content={} if action == "accept" else None)

    async with (
        httpx2.AsyncClient(verify=False) as http,
        Client(
            streamable_http_client(url, http_client=http), mode=mode, elicitation_callback=person
        ) as client,
    ):
        return response_in(await client.call_tool(tool, arguments or {"query": PURGE})), questions


async def test_the_person_sees_the_real_writes_declines_and_then_approves(app):
    with served(app, **CONFIRM) as url:
        for action in ("decline", "cancel"):
            response, _ = await call(url, lambda action=action: action)
            assert codes(response) == ["DECLINED"] and app.state.writes == []
        response, (question,) = await call(url, lambda: "accept")
    assert question.splitlines() == [
        *("Approve 3 writes? They are not rolled back.", "3 x DELETE /orders/{order_id}", ""),
        *("DELETE /orders/3", "DELETE /orders/6", "DELETE /orders/9"),
    ]
    assert "errors" not in response and app.state.writes == [("delete", 3), ("delete", 6), ("delete", 9)]


async def test_if_the_rows_have_changed_the_person_is_asked_again(app):
    def decide():
        app.state.orders[1].status = "late"
        return "accept" if not app.state.writes and next(turns) == 0 else "decline"

    turns = iter(range(9))
    with served(app, **CONFIRM) as url:
        response, (_, again) = await call(url, decide)
    assert "have changed" in again and "DELETE /orders/1\n" in again
    assert codes(response) == ["DECLINED"] and app.state.writes == []


async def test_one_question_covers_the_whole_document_and_its_text_stays_text(app):
    document = """mutation($b: JSON!) { orders { create_order(body: {customer_id: 1}) { id @export(as: "id") }
        put_label(name: "a\\nb", body: $b)  delete_order(order_id: $id) } }"""
    with served(app, **CONFIRM) as url:
        _, (question,) = await call(
            url, lambda: "decline", query=document, variables={"b": {"k": "\n\u202ex"}}
        )
    assert question.splitlines()[-6:] == [
        *("POST /orders", '  body: {"customer_id":1}', "PUT /labels/a%0Ab", '  body: {"k":"\\n\\u202ex"}'),
        *("DELETE /orders/<$id>", "<$id> is `id` in the answer of POST /orders."),
    ]
    assert app.state.writes == []


async def test_a_route_tool_asks_too_and_other_writes_do_not(app):
    with served(app, mode="tools", **CONFIRM) as url:
        _, asked = await call(url, lambda: "accept", "delete_order", order_id=4)
        _, unasked = await call(url, lambda: "decline", "update_order", order_id=5, note="x")
    assert (len(asked), unasked, app.state.writes) == (1, [], [("delete", 4), ("update", 5)])


async def test_writes_that_cannot_be_shown_beforehand_are_refused(app):
    document = f"""mutation {{ a: orders {{ update_order(order_id: 1, body: {{status: "late"}}) {{ id }} }}
        {reading()} b: orders {{ delete_order(order_id: $id) @each(in: $id, max: 9) }} }}"""
    with served(app, **CONFIRM) as url:
        response, questions = await call(url, lambda: "accept", query=document)
    assert "Put the reads first" in message(response) and questions == app.state.writes == []


@both_endpoints
@pytest.mark.parametrize("revision", [OLD, NEW])
def test_an_endpoint_or_a_client_that_cannot_ask_writes_nothing(app, path, revision):
    with site(app, **CONFIRM) as url:
        assert codes(answer(ask(url + path, PURGE, revision=revision))) == ["CONFIRMATION_REQUIRED"]
    assert app.state.writes == []


async def test_python_cannot_ask_but_can_preview_and_needs_no_approval_for_no_write(app):
    async with Bridge(app, **CONFIRM) as bridge:
        assert codes(await bridge.execute(PURGE)) == ["CONFIRMATION_REQUIRED"]
        assert len((await bridge.execute(PURGE, dry_run=True)).extensions["writes"]) == 3
        assert (await bridge.execute(PURGE.replace('"late"', '"none"'))).errors is None
    assert app.state.writes == []


def test_a_selector_of_reads_alone_is_an_error(app):
    with pytest.raises(SettingsError, match="only reads"):
        Bridge(app, confirm=["get_order"])
    assert Bridge(app, confirm=["get_order"], write=["get_order"]).readiness().counts["withheld"]


LABEL = 'mutation { orders { put_label(name: "a", body: {}) } }'


def leg(url, query=LABEL, state=None):
    """One round of the flow, by hand. With a state, or with an empty one, it claims the person's approval."""
    headers, body = tool_call("graphql_mutation", {"query": query}, NEW)
    body["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = {"elicitation": {}}
    if state is not None:
        body["params"]["inputResponses"] = {"approval": {"action": "accept", "content": {}}}
        body["params"] |= {"requestState": state} if state else {}
    return post(url, headers, json.dumps(body)).json().get("result", {})


async def test_an_approval_is_not_made_up_moved_replayed_or_kept_past_its_time(app):
    with served(app, **CONFIRM) as url, served(app, confirm_seconds=0.01, **CONFIRM) as hasty:
        state, late = leg(url)["requestState"], leg(hasty)["requestState"]
        assert leg(url, state="")["resultType"] == "input_required"
        await asyncio.sleep(1.1)
        assert leg(url, LABEL.replace('"a"', '"b"'), state) == leg(hasty, state=late) == {}
        assert app.state.writes == []
        assert [leg(url, state=state)["resultType"] for _ in range(2)] == ["complete", "input_required"]
    assert len(app.state.writes) == 1


def test_an_approval_is_used_once_on_a_machine_and_forgotten_when_it_has_expired(app, temporary_folder):
    (expired := temporary_folder / "gqlmcp-approval-1-00").touch()
    with served(app, confirm_key=KEY, **CONFIRM) as one, served(app, confirm_key=KEY, **CONFIRM) as other:
        state = leg(one)["requestState"]
        assert [leg(url, state=state)["resultType"] for url in (one, other)] == ["complete", "input_required"]
    assert len(app.state.writes) == len(list(temporary_folder.iterdir())) == 1 and not expired.exists()


def test_an_approval_that_cannot_be_recorded_writes_nothing(app, temporary_folder):
    with served(app, confirm_key=KEY, **CONFIRM) as url:
        state = leg(url)["requestState"]
        temporary_folder.rmdir()
        assert "cannot be recorded" in leg(url, state=state)["content"][0]["text"]
    assert app.state.writes == []


@pytest.mark.parametrize(("other_key", "writes"), [(KEY, 1), ("x" * 32, 0)])
def test_a_replica_takes_an_approval_only_if_it_shares_the_key(app, other_key, writes, temporary_folder):
    with (
        served(app, confirm_key=KEY, **CONFIRM) as one,
        served(app, confirm_key=other_key, **CONFIRM) as other,
    ):
        leg(other, state=leg(one)["requestState"])
    assert len(app.state.writes) == writes


@pytest.mark.heavy
async def test_one_replica_asks_and_the_other_takes_the_answer_behind_nginx(tmp_path):
    def replica(name):
        audit = ["--audit-log", str(tmp_path / "audit"), "--name", name, "--confirm-key", KEY]
        return gqlmcp_serve("tests.engine.ledger:app", "--allow-mutation", "--confirm", "DELETE *", *audit)

    document = PURGE.replace("{ id @export", "@slice(limit: 3) { id @export")
    with replica("one") as one, replica("two") as two, balancer(tmp_path, one, two) as proxy:
        declined, _ = await call(f"{proxy.url}/mcp", lambda: "decline", query=document)
        approved, questions = await call(f"{proxy.url}/mcp", lambda: "accept", query=document)
        asked = [server.log.count("mutation - failed") for server in (one, two)]
    lines = [json.loads(line) for line in (tmp_path / "audit").read_text().splitlines()]
    assert codes(declined) == ["DECLINED"] and "errors" not in approved and len(questions) == 1
    assert [line["outcome"] for line in lines] == ["declined"] * 3 + ["sent"] * 3 and min(asked) >= 1


def test_workers_take_each_others_approvals_with_no_setting_and_only_once(temporary_folder):
    arguments = ["tests.engine.ledger:app", "--allow-mutation", "--confirm", "put_label", "--workers", "2"]
    with gqlmcp_serve(*arguments) as server:
        url = f"{server.url}/mcp"
        states = [leg(url)["requestState"] for _ in range(15)]
        results = [leg(url, state=state).get("resultType") for state in states * 3]
    assert results == ["complete"] * 15 + ["input_required"] * 30


@pytest.mark.parametrize(
    ("typed", "errors"), [(b"y\n", []), (b"\n", ["DECLINED"]), (None, ["CONFIRMATION_REQUIRED"])]
)
def test_the_command_asks_at_a_terminal(typed, errors):
    line = [sys.executable, "-m", "gqlmcp", "query", "tests.engine.ledger:app", "--allow-mutation"]
    ours, theirs = pty.openpty()
    os.write(ours, typed or b"")
    stdin = theirs if typed else subprocess.DEVNULL
    done = subprocess.run(
        [*line, "--confirm", "put_label", "-q", LABEL], stdin=stdin, capture_output=True, cwd=ROOT
    )
    assert codes(json.loads(done.stdout)) == errors
    assert not typed or b"PUT /labels/a" in os.read(ours, 9999)
    os.close(ours)
    os.close(theirs)
