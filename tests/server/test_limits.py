"""Oversized documents against a real server whose memory is capped."""

import json
import os
import re
import resource
from pathlib import Path

import pytest
from graphql import get_introspection_query

from tests.server.calls import JSON, OFFICE, answer, ask, both_endpoints, http, message, seen
from tests.servers import gqlmcp_serve

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="caps memory the Linux way")

HEADROOM = 256 * 2**20
TREE = "tree { name }"
DOCUMENTS = {
    "10,000 aliases": "{ desk { " + " ".join(f"a{n}: {TREE}" for n in range(10_000)) + " } }",
    "1,001 calls": "{ desk { " + " ".join(f"a{n}: {TREE}" for n in range(1_001)) + " } }",
    "30 doubling fragments": "{ desk { tree { ...F0 } } } fragment F30 on Node { name } "
    + " ".join(f"fragment F{n} on Node {{ ...F{n + 1} ...F{n + 1} }}" for n in range(30)),
    "500 repeats": "{ desk { " + f"{TREE} " * 500 + "} }",
    "1 MB": "{ desk { " + TREE + " } }" + " " * 1_000_000,
    "2,000 levels": "{ desk { tree { " + "children { " * 2000 + "name" + " }" * 2003,
    "nested introspection": "{ __schema { types { " + "fields { type { " * 12 + "name" + " }" * 27,
}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """Yields the URL, and a function that counts the route calls so far."""
    journal = tmp_path_factory.mktemp("limits") / "journal"
    with gqlmcp_serve(OFFICE, "--allow-mutation", env=os.environ | {"JOURNAL": str(journal)}) as served:
        seen(f"{served.url}/mcp")
        data_pages = int(Path(f"/proc/{served.process.pid}/statm").read_text().split()[5])
        cap = data_pages * resource.getpagesize() + HEADROOM
        resource.prlimit(served.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield served.url, lambda: len(journal.read_text().splitlines()) - 1
        assert seen(f"{served.url}/graphql")["pid"] == served.process.pid
        assert "Traceback" not in served.log


@both_endpoints
@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_document_past_a_limit_is_refused_or_costs_one_call(capped, path, name):
    url, calls = capped
    before = calls()
    response = answer(ask(url + path, DOCUMENTS[name]))
    if name in ("500 repeats", "30 doubling fragments") and "data" in response:
        assert (response, calls() - before) == ({"data": {"desk": {"tree": {"name": "root"}}}}, 1)
    else:
        assert response.keys() == {"errors"}
        assert re.search("limit is|too deeply|depth exceeded", response["errors"][0]["message"])
        assert calls() == before


@both_endpoints
def test_a_20_mb_document_is_a_413(capped, path):
    assert ask(capped[0] + path, "{ __typename }" + " " * 20_000_000).status_code == 413


@both_endpoints
@pytest.mark.parametrize("depth", [70, 150, 50_000])
def test_deep_variables_are_refused(capped, path, depth):
    url, calls = capped
    before = calls()
    headers, body = message(path, "mutation($b: JSON!) { desk { echo(body: $b) } }", {"b": "DEEP"})
    content = json.dumps(body).replace('"DEEP"', '{"a":' * depth + "1" + "}" * depth)
    response = http.post(url + path, headers=headers | JSON, content=content)
    assert response.status_code in (200, 400)
    assert ("LIMIT_EXCEEDED" in response.text, calls() - before) == (True, 0)


def test_the_introspection_of_graphiql_passes(capped):
    query = get_introspection_query(input_value_deprecation=True, schema_description=True)
    assert answer(ask(f"{capped[0]}/graphql", query)).keys() == {"data"}
