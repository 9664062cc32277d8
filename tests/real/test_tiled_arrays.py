"""Tiled's data routes read their own body, declare a model and send an array, CSV or PNG."""

import base64
import json
import struct

import pytest

from gqlmcp import Bridge
from tests.outside import installed
from tests.real import measuring
from tests.real.test_tiled_lists import CONFIG
from tests.real.whole_lists import served

pytestmark = pytest.mark.heavy
ARRAY = [[1, 2, 3], [40, 50, 60]]
STRUCTURE = {
    "data_type": {"endianness": "little", "kind": "i", "itemsize": 8},
    "chunks": [[2], [3]],
    "shape": [2, 3],
    "dims": None,
}
KEY = {"authorization": "Apikey secret"}


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    home = tmp_path_factory.mktemp("tiled")
    (home / "tiled.yml").write_text(json.dumps(CONFIG))
    target = ["tiled.server.app:app_factory", "--factory", "--python", installed("env-tiled")]
    env = measuring.environment(home) | {"TILED_CONFIG": "tiled.yml"}
    with served(*target, "--allow-mutation", cwd=home, env=env) as http:
        http.headers.update(KEY)
        yield http


@pytest.fixture(params=["imported", "by-url"])
async def ask(request, http):
    """Runs the field of one route. The by-URL schema lends its names to both."""
    async with Bridge(
        f"{http.base_url}/openapi.json", allow_mutation=True, slash_parameter=["path"]
    ) as bridge:
        routes = {operation.label: operation for operation in bridge.api.catalog.operations}

        async def ask(label, rest, declare="", **variables):
            route = routes[label.replace(" ", " /api/v1")]
            field = f"{{ group: {route.group[0]} {{ it: {route.name}{rest} }} }}"
            query = f"{'mutation' if route.writes else 'query'} {declare} {field}"
            if request.param == "by-url":
                answer = await bridge.execute(query, variables, KEY)
            else:
                answer = http.post("/graphql", json={"query": query, "variables": variables}).json()
            return answer.get("errors") or answer["data"]["group"]["it"]

        ask.name = request.param
        yield ask


async def test_an_array_is_uploaded_and_read_back_as_json_csv_and_png(http, ask):
    source = {"structure_family": "array", "structure": STRUCTURE}
    node = {
        "id": ask.name,
        "structure_family": "array",
        "metadata": {},
        "specs": [],
        "data_sources": [source],
    }
    made = await ask("POST /metadata/{path}", '(path: "", body: $node) { id }', "($node: JSON!)", node=node)
    assert made == {"id": ask.name}
    content = base64.b64encode(struct.pack("<6q", *ARRAY[0], *ARRAY[1])).decode()
    assert (
        await ask("PUT /array/full/{path}", f'(path: "{ask.name}", body_file: {{base64: "{content}"}})')
        is None
    )

    def plain(form):
        return http.get(f"/api/v1/array/full/{ask.name}", params={"format": form})

    def read(form, selection="@raw"):
        return ask("GET /array/full/{path}", f'(path: "{ask.name}", format: "{form}") {selection}')

    assert await read("json") == plain("json").json() == ARRAY
    assert await read("csv") == plain("csv").text
    assert base64.b64decode((await read("png"))["base64"]) == plain("png").content
    assert plain("png").content.startswith(b"\x89PNG")
    assert (
        await ask("GET /array/full/{path}", f'(path: "{ask.name}") @raw(accept: "text/csv")')
        == plain("csv").text
    )
    for form in ("json", "csv", "png"):
        assert "@raw" in (await read(form, "{ data }"))[0]["message"]
    assert {"id": ask.name} in (await ask("GET /search/{path}", '(path: "") { data { id } }'))["data"]
