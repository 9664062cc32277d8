"""One app on old releases of Python, FastAPI and Pydantic, in environments that have nothing else."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

from gqlmcp import Bridge
from tests.outside import installed
from tests.servers import serving

pytestmark = pytest.mark.heavy

RELEASES = ("0.95", "0.99", "0.100", "0.115", "0.124", "0.137")


class Legacy:
    def __init__(self, release, bridge, http):
        self.release, self.bridge, self.http = release, bridge, http

    def run(self, fields, kind="query"):
        return self.http.post("/graphql", json={"query": f"{kind} {{ t {{ {fields} }} }}"}).json()

    def data(self, fields, kind="query"):
        answer = self.run(fields, kind)
        assert "errors" not in answer, answer
        return answer["data"]["t"]


@pytest.fixture(scope="module", params=RELEASES)
def legacy(request):
    python = installed(f"app-{request.param}")
    options = {"app_dir": Path(__file__).parent, "allow_mutation": True, "grace_period": 0.5}
    bridge = Bridge("legacy:app", python=python, **options)
    with (
        serving(bridge.asgi(), root_path="/shop") as url,
        httpx2.Client(base_url=url, trust_env=False) as http,
    ):
        yield Legacy(request.param, bridge, http)


def test_reads_match_http(legacy):
    fields = {
        'items(tags: ["a"]) { id price owner { fullName nick } scores extras code }': "/v1/items?tags=a",
        "item(id: 9) { id }": "/v1/items/9",
        "brief { id owner { full_name nick } }": "/v1/brief",
        "keyed(key: 3)": "/v1/keyed?key=3",
        "moved": "/v1/items/1",
        "hello": "/sub/hello",
        "late": "/late",
        "seen": "/v1/seen",
    }
    for field, path in fields.items():
        assert legacy.data(f"it: {field}")["it"] == legacy.http.get(path).raise_for_status().json(), field


def test_the_app_sees_its_url_and_state_and_none_of_our_packages(legacy):
    seen = legacy.data("seen")["seen"]
    assert seen["url"] == f"{legacy.http.base_url}/shop/v1/seen"
    assert (seen["pool"], seen["ours"], Path(seen["prefix"]).name) == ("ready", [], f"app-{legacy.release}")


def test_a_lock_that_was_made_on_import_works(legacy):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(legacy.data, ["locked"] * 5)) == [{"locked": True}] * 5


def test_bodies_arrive_as_written(legacy):
    fields = """change(body: {name: null, sizes: [1, null]}) raw(body: {a: 1})
        upload(body: {label: "a", file: {text: "b"}})"""
    expected = {"change": {"name": None, "sizes": [1, None]}, "raw": {"a": 1}, "upload": "ab"}
    assert legacy.data(fields, "mutation") == expected


def test_a_write_ends_with_its_dependencies_and_waits_for_no_task(legacy):
    fields = "a: deposit(n: 1) b: deposit(n: 1) c: notify d: notify(fail: true) e: deposit(n: 1)"
    assert list(legacy.data(fields, "mutation").values()) == [1, 2, "queued", "queued", 3]
    errors = legacy.run("a: deposit(n: -9) b: deposit(n: 1)", "mutation")["errors"]
    # In some releases the commit comes before the response.
    failed = "HTTP_500" if legacy.release == "0.115" else "OUTCOME_UNKNOWN"
    assert [error["extensions"]["code"] for error in errors] == [failed, "NOT_RUN"]


def test_readiness_says_what_pydantic_1_does_not_tell(legacy):
    found = {operation.path: operation for operation in legacy.bridge.readiness().operations}
    assert {found[path].status for path in ("/v1/items/{id}", "/v1/brief", "/v1/keyed")} == {"typed"}
    if legacy.release in ("0.95", "0.99", "0.124"):
        assert {"Stamped.at", "Stamped.secret"} == set(
            re.findall(r"Stamped\.\w+", found["/v1/stamped"].reason)
        )
        assert legacy.data("stamped { at }")["stamped"] == legacy.http.get("/v1/stamped").json()
