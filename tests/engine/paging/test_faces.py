"""One question on the demo's invoices, through each way in."""

import json
from collections import Counter

import httpx2
import pytest

from gqlmcp.demo import app
from tests.cli.running import DEMO, gqlmcp
from tests.server.mcp.clients import connected, served

ROWS = 'items @sort(by: "status") { status n: id @count }'
QUERY = f"{{ invoices {{ list_invoices {{ {ROWS} }} }} }}"


@pytest.mark.parametrize("mode", ["simple", "progressive", "tools"])
async def test_each_face_counts_what_plain_http_does(mode, tmp_path):
    with served(app, mode=mode) as url:
        async with httpx2.AsyncClient(base_url=url.removesuffix("/mcp"), trust_env=False) as http:
            pages = [(await http.get(f"/invoices?size=100&page={n}")).json()["items"] for n in range(1, 35)]
            counts = Counter(row["status"] for page in pages for row in page)
            rows = {"items": [{"status": status, "n": counts[status]} for status in sorted(counts)]}
            expected = {"data": {"invoices": {"list_invoices": rows}}}
            assert counts.total() == 3_250
            async with connected(url) as client:
                if mode == "tools":
                    result = await client.call_tool("list_invoices", {"fields": ROWS})
                    assert result.structured_content == {"data": rows}
                    return
                result = await client.call_tool("graphql_query", {"query": QUERY})
            assert json.loads(result.content[0].text) == expected
            assert (await http.post("/graphql", json={"query": QUERY})).json() == expected
    if mode == "simple":
        assert json.loads(gqlmcp("query", DEMO, cwd=tmp_path, stdin=QUERY.encode()).stdout) == expected
