"""A GET that plainly acts is a write; one that may act is pointed out."""

import pytest
from fastapi import FastAPI

from gqlmcp import Bridge
from tests.catalog.documents import api_of, document, exposed, route


def verdict(path, name):
    api = api_of(document({path: {"get": route(name)}}))
    [operation] = api.catalog.operations
    return "write" if operation.writes else "doubtful" if api.readiness().write_suggestions else "read"


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("/logout", "getLogout", "write"),
        ("/auth/sign-out/", None, "write"),
        ("/pods/{name}/exec", "connectCoreV1GetNamespacedPodExec", "write"),
        ("/items/{id}", "delete_item", "write"),
        ("/lists/{id}", "delete_list", "write"),
        ("/requests/{id}/cancel", "cancel_request", "write"),
        ("/v1/{name}:cancel", "labels.operations.cancel", "write"),
        ("/remove/{id}", None, "write"),
        ("/createPad", "createPadUsingGET", "write"),
        ("/cart", "add_to_cart", "write"),
        ("/hosts/{id}/restart", "restart", "write"),
        ("/login", "login", "doubtful"),
        ("/runners/registration-token", "getRunnerRegistrationToken", "doubtful"),
        ("/jobs/{id}/start", "start_job", "doubtful"),
        ("/logout_url", "logout_url", "doubtful"),
        ("/items/{id}/delete", "delete_form", "doubtful"),
        ("/update", "get_update", "doubtful"),
        ("/add", "add", "doubtful"),
        ("/update_groups", "update_groups", "doubtful"),
        ("/logout_url", "get_logout_url", "read"),
        ("/deleted_items", "deleted_items", "read"),
        ("/runs/{id}", "read_run", "read"),
        ("/executions", "executions", "read"),
        ("/exec/{id}/json", "ExecInspect", "read"),
        ("/updateRuns/{name}", "UpdateRuns_Get", "read"),
        ("/settings/sendAs", "gmail.users.settings.sendAs.list", "read"),
        ("/tokens", "list_tokens", "read"),
        ("/", None, "read"),
    ],
)
def test_a_get_is_judged_by_its_name_and_path(path, name, expected):
    assert verdict(path, name) == expected


def shop():
    app, items = FastAPI(), ["hat"]

    @app.api_route("/items/first", methods=["GET", "HEAD", "POST"], tags=["shop"])
    def delete_item() -> str:
        return items.pop()

    @app.get("/token", tags=["shop"])
    def get_token() -> str:
        return "fresh"

    return app, items


async def test_with_writes_off_it_cannot_be_called_and_the_reason_says_how_to_undo_that():
    app, items = shop()
    bridge = Bridge(app)
    assert (await bridge.execute("{ shop { delete_item } }")).data is None
    assert (exposed(bridge.api), items) == ({"GET /token": "shop.get_token"}, ["hat"])
    [report] = [
        each
        for each in bridge.readiness().as_dict()["operations"]
        if (each["method"], each["path"]) == ("GET", "/items/first")
    ]
    assert report["reason"] == "Its name says 'delete', so this GET counts as a write. Writes are off."
    assert "--read" in report["fix"]


async def test_with_writes_on_it_is_a_mutation_beside_the_post_of_the_same_name():
    bridge = Bridge(shop()[0], allow_mutation=True)
    names = exposed(bridge.api)
    assert names["POST /items/first"] == "shop.delete_item"
    name = names["GET /items/first"].removeprefix("shop.")
    assert (await bridge.execute(f"mutation {{ shop {{ {name} }} }}")).data == {"shop": {name: "hat"}}


async def test_the_selectors_in_the_report_settle_both_kinds():
    app, _ = shop()
    report = Bridge(app).readiness().as_dict()
    reads, writes = [each["selector"] for each in report["inferred_writes"]], report["write_suggestions"]
    assert (sorted(reads), writes) == (["GET /items/first", "HEAD /items/first"], ["GET /token"])
    bridge = Bridge(app, read=reads, write=writes)
    assert (await bridge.execute("{ shop { delete_item } }")).data == {"shop": {"delete_item": "hat"}}
    assert "get_token" not in bridge.sdl
    assert (bridge.readiness().inferred_writes, bridge.readiness().write_suggestions) == ({}, ())


async def test_an_override_that_makes_every_get_a_resource_passes_it_over():
    bridge = Bridge(shop()[0], allow_mutation=True, overrides=[{"select": "GET /*", "resource": True}])
    assert [resource.name for resource in await bridge.mcp.list_resources()] == ["get_token"]
