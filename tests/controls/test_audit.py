"""Each write that is sent, refused or declined has its line."""

import json
from pathlib import Path

import pytest

from gqlmcp import Bridge, SettingsError
from tests.cli.running import gqlmcp
from tests.controls.test_approval import CONFIRM, LABEL, PURGE, call
from tests.engine.ledger import make_ledger
from tests.engine.library import codes
from tests.server.calls import ask, bearer, site
from tests.server.identity import Provider
from tests.server.mcp.clients import served
from tests.servers import ROOT, serving

PATHS = ["/orders/3", "/orders/6", "/orders/9"]


@pytest.fixture
def app():
    return make_ledger(10)


@pytest.fixture
def log(tmp_path):
    return tmp_path / "audit.jsonl"


def lines(log, *keys):
    found = [json.loads(line) for line in log.read_text().splitlines()]
    return [tuple(line.get(key) for key in keys) for line in found]


async def test_a_sent_write_has_one_line_and_a_failed_one_a_second(app, log):
    async with Bridge(app, allow_mutation=True, audit_log=log) as bridge:
        await bridge.execute(PURGE, dry_run=True)
        await bridge.execute(PURGE)
        await bridge.execute("mutation { orders { delete_order(order_id: 3) } }")
    assert lines(log, "method", "path", "outcome", "code") == [
        *(("DELETE", path, "sent", None) for path in (*PATHS, PATHS[0])),
        ("DELETE", PATHS[0], "failed", "HTTP_404"),
    ]
    assert len(set(lines(log, "id"))) == 4 and log.stat().st_mode & 0o077 == 0


async def test_a_declined_write_an_approved_one_and_one_that_nobody_could_approve(app, log):
    with served(app, audit_log=log, **CONFIRM) as url:
        ask(url, PURGE)
        await call(url, lambda: "decline")
        await call(url, lambda: "accept")
    fates = [("refused", None), ("declined", None), ("sent", True)]
    assert lines(log, "path", "outcome", "approved") == [(path, *fate) for fate in fates for path in PATHS]


def test_a_line_names_the_caller_and_the_server_also_when_rights_are_lacking(app, log):
    provider = Provider()
    settings = {"access": [{"select": "put_label", "scopes": ["admin"]}], "servers": {"desk": {}}}
    with (
        serving(provider.app) as provider.url,
        site(app, allow_mutation=True, audit_log=log, **provider.gate, **settings) as url,
    ):
        tokens = [provider.token(sub="ada", scope="admin"), provider.token(sub="bo\n{}")]
        for token in tokens:
            ask(f"{url}/desk/graphql", LABEL, headers=bearer(token))
    assert lines(log, "caller", "server", "path", "outcome") == [
        ("ada", "desk", "/labels/a", "sent"),
        ("bo\n{}", "desk", "/labels/a", "refused"),
    ]
    assert not any(token in log.read_text() for token in tokens)


async def test_a_document_that_fails_its_checks_is_refused_in_the_log(app, log):
    async with Bridge(app, allow_mutation=True, audit_log=log) as bridge:
        await bridge.execute(PURGE.replace("max: 9", "max: 1"))
    assert lines(log, "path", "outcome", "code") == [("/orders/{order_id}", "refused", "LIMIT_EXCEEDED")]


async def test_a_line_has_no_hidden_value_and_no_credential(app, log):
    app.post("/reset/{pin}/{n}", tags=["orders"], name="reset")(lambda pin, n, api_key, why: None)
    async with Bridge(app, allow_mutation=True, audit_log=log, hide=["*.pin"]) as bridge:
        await bridge.execute('mutation { orders { reset(pin: "s3", n: 1, api_key: "s3", why: "lost") } }')
    assert lines(log, "path", "query") == [("/reset/[hidden]/1", "api_key=[hidden]&why=lost")]


async def test_without_its_line_a_write_is_not_sent(app, log):
    async def break_the_log(entry):
        log.unlink()
        log.mkdir()

    app.state.before_write = break_the_log
    async with Bridge(app, allow_mutation=True, audit_log=log) as bridge:
        response = await bridge.execute(PURGE)
    assert codes(response) == ["NOT_RUN"] and app.state.writes == [("delete", 3)]


async def test_a_log_that_cannot_be_opened_is_an_error_at_start(app):
    with pytest.raises(SettingsError, match="cannot be written"):
        async with Bridge(app, audit_log=Path("/no/such/folder/audit")):
            pass


def test_a_dash_is_standard_error_also_in_a_file(tmp_path):
    (tmp_path / "gqlmcp.toml").write_text('audit_log = "-"\nallow_mutation = true\n')
    config = ["--config", str(tmp_path / "gqlmcp.toml")]
    done = gqlmcp("query", "tests.engine.ledger:app", *config, "-q", LABEL, cwd=ROOT)
    assert json.loads(done.stderr).keys() >= {"time", "caller", "server", "method", "path", "outcome"}
