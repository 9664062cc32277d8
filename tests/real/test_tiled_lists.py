"""Tiled pages in the manner of JSON:API: `page[offset]`, `page[limit]` and `links.next`."""

import json
from random import Random

import pytest

from tests.outside import installed
from tests.real import measuring
from tests.real.whole_lists import asking, assert_whole, served, sql

pytestmark = pytest.mark.heavy
CATALOG = {"uri": "sqlite:///catalog.db", "writable_storage": "data", "init_if_not_exists": True}
CONFIG = {
    "authentication": {"single_user_api_key": "secret"},
    "trees": [{"path": "/", "tree": "catalog", "args": CATALOG}],
}


def test_tiled_lists_are_whole(tmp_path):
    (tmp_path / "tiled.yml").write_text(json.dumps(CONFIG))
    options = {"cwd": tmp_path, "env": measuring.environment(tmp_path) | {"TILED_CONFIG": "tiled.yml"}}
    python, random = installed("env-tiled") / "bin/python", Random(0)
    with served("tiled.server.app:app_factory", "--factory", python=python, **options) as http:
        http.headers["authorization"] = "Apikey secret"
        add_container(http, "", "scans")
        for number in random.sample(range(10**6), 340):
            add_container(http, "scans", f"scan-{number}", sample=random.choice(("iron", "nickel")))
        truth = sql(tmp_path / "catalog.db", "select key, metadata ->> 'sample' from nodes where parent > 0")
        query = '{ search { route_with_sig(path: "scans") { data ROWS } } }'
        assert len(truth) == 340
        assert_whole(asking(http), query, truth, "id", "attributes.metadata.sample")


def add_container(http, parent, name, **metadata):
    body = {
        "id": name,
        "structure_family": "container",
        "metadata": metadata,
        "specs": [],
        "data_sources": [],
    }
    http.post(f"/api/v1/metadata/{parent}", json=body).raise_for_status()
