"""Steps and dry runs through each endpoint."""

import asyncio
import json
import logging
from contextlib import closing
from http.client import HTTPConnection

import pytest
from fastapi import HTTPException

from tests.cli.running import gqlmcp
from tests.engine.ledger import make_ledger
from tests.engine.test_steps import LATE, reading, steps
from tests.server.calls import JSON, answer, ask, both_endpoints, http, message, site
from tests.server.mcp.clients import connected, message_in, response_in, served
from tests.servers import ROOT, wait_until

PATHS = [f"/orders/{number}" for number in LATE]


@pytest.fixture
def app():
    return make_ledger()


def previewed(response):
    return [write["path"] for write in response["extensions"]["writes"]]


async def test_the_mutation_tool_previews_and_then_writes(app):
    with served(app, allow_mutation=True) as url:
        async with connected(url) as client:
            for dry_run in (True, "true"):
                preview = await client.call_tool("graphql_mutation", {"query": steps(), "dry_run": dry_run})
                assert previewed(response_in(preview)) == PATHS and not preview.is_error
            for wrong in ({"dry_run": "yes"}, {"dryRun": True}, {"variables": {"dry_run": True}}):
                assert "dry" in message_in(
                    await client.call_tool("graphql_mutation", {"query": steps(), **wrong})
                )
            assert "only reads" in message_in(await client.call_tool("graphql_query", {"query": steps()}))
            refused = steps().replace("max: 100", "max: 5")
            assert "`max` is 5" in message_in(await client.call_tool("graphql_mutation", {"query": refused}))
            assert app.state.writes == []
            await client.call_tool("graphql_mutation", {"query": steps(), "dry_run": False})
    assert app.state.writes == [("update", number) for number in LATE]


def test_the_graphql_endpoint_takes_a_dry_run_in_its_extensions_and_refuses_one_elsewhere(app):
    misplaced = [{"dry_run": True}, {"extensions": {"dryRun": True}}, {"extensions": {"dry_run": "true"}}]
    with site(app, allow_mutation=True) as url:
        preview = http.post(f"{url}/graphql", json={"query": steps(), "extensions": {"dry_run": True}})
        refusals = [http.post(f"{url}/graphql", json={"query": steps(), **more}) for more in misplaced]
        refusals.append(http.post(f"{url}/graphql?dry-run", json={"query": steps()}))
    assert previewed(preview.json()) == PATHS and app.state.writes == []
    assert [(one.status_code, "Nothing ran" in one.text) for one in refusals] == [(400, True)] * 4


def test_the_command_takes_a_dry_run():
    done = gqlmcp(
        "query", "tests.engine.ledger:app", "--allow-mutation", "--dry-run", "-q", steps(), cwd=ROOT
    )
    assert done.returncode == 0 and previewed(json.loads(done.stdout)) == PATHS


async def test_a_saved_mutation_has_steps_and_a_dry_run(app, tmp_path):
    read = reading('@where(field: "status", eq: $status) { id @export(as: "id") }')
    (tmp_path / "archive.graphql").write_text(steps(read=read, declared=" Archive($status: String!)"))
    with served(app, allow_mutation=True, saved_operations=tmp_path, only_saved=True) as url:
        async with connected(url) as client:
            (tool,) = (await client.list_tools()).tools
            preview = await client.call_tool("Archive", {"status": "late", "dry_run": True})
            assert previewed(response_in(preview)) == PATHS and app.state.writes == []
            await client.call_tool("Archive", {"status": "late"})
    assert tool.input_schema["properties"].keys() == {"status", "dry_run"}
    assert len(app.state.writes) == len(LATE)


@pytest.mark.parametrize("limit", [1_000, 2_000, 10_000])
def test_a_result_that_is_cut_keeps_the_account_and_the_error(limit):
    app = make_ledger(900)

    async def lock(entry):
        if entry[1] == 700:
            raise HTTPException(409, "Locked")

    app.state.before_write = lock
    document = steps(read=reading('{ id @export(as: "id") }')).replace("max: 100", "max: 900")
    with site(app, allow_mutation=True, max_result_bytes=limit) as url:
        response = answer(ask(f"{url}/mcp", document))
    told = response["extensions"]["each"]["orders.update_order"]
    assert (told["done"], told["failed"], told["not_run"]) == (699, 1, 200)
    assert len(json.dumps(response, separators=(",", ":"))) <= limit
    assert "RESULT_TRUNCATED" in [error["extensions"]["code"] for error in response["errors"][1:]]
    if limit == 10_000:
        assert told["not_run_items"] == list(range(701, 901))
        assert response["errors"][0]["extensions"]["code"] == "HTTP_409"


@both_endpoints
def test_after_a_hang_up_the_log_has_the_account(app, path, caplog):
    def logged():
        return [record.fields["writes"] for record in caplog.records if record.name == "gqlmcp.request"]

    async def until_the_caller_has_left(entry):
        while entry[1] == 9 and not left:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.3 if entry[1] == 9 else 0)

    left, app.state.before_write = False, until_the_caller_has_left
    caplog.set_level(logging.WARNING, "gqlmcp.request")
    with site(app, allow_mutation=True) as url:
        with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
            headers, body = message(path, steps())
            connection.request("POST", path, json.dumps(body), headers | JSON)
            wait_until(lambda: len(app.state.writes) == 3, "the third write")
        left = True
        wait_until(logged, "the log line")
    assert logged() == [{"orders.update_order": "first 3 of 83 done (up to 9), last 80 not run (from 12)"}]
    assert [number for number, order in app.state.orders.items() if order.status == "archived"] == [3, 6, 9]
