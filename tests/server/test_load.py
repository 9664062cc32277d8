"""Many callers at once, on loopback, with a server stopped among them."""

import asyncio
import json
import os
import shutil
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import aiohttp
import pytest

from tests.server.calls import JSON, OFFICE, bearer, message
from tests.server.mcp.clients import REVISIONS, connected, response_in
from tests.servers import ROOT, free_port, gqlmcp_serve, process_on

pytestmark = pytest.mark.heavy

CALLERS = 50
WARM, MEASURED, STOPPED, MOST = 3_000, 11_000, 12_000, 25_000
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http { access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
       uwsgi_temp_path .; scgi_temp_path .; include site.conf; }
"""


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


class Soak:
    def __init__(self, served, session):
        self.served, self.session = served, session
        self.numbers, self.memory, self.confirmed = count(), {}, set()

    async def ask(self, number, query, caller=""):
        url = self.served.url + ("/graphql", "/mcp")[number % 2]
        headers, body = message(url, query, revision=REVISIONS[number // 2 % 2])
        async with self.session.post(url, json=body, headers=headers | bearer(caller or "-")) as response:
            body = await response.json()
        return json.loads(body["result"]["content"][0]["text"]) if "jsonrpc" in body else body

    async def step(self, number, caller):
        match number % 7:
            case 0:
                writes = " ".join(f'{side}: transfer(name: "{side}{number}", seconds: 0.01)' for side in "ab")
                assert "errors" not in await self.ask(number, f"mutation {{ bank {{ {writes} }} }}")
                self.confirmed.add(f"b{number}")
            case 1:
                assert "data" not in await self.ask(number, f"{{ desk {{ missing{number} }} }}")
            case 2:
                url = self.served.url + ("/graphql", "/mcp")[number % 2]
                async with self.session.post(url, data="[" * 5000, headers=JSON) as response:
                    assert response.status == 400
            case _:
                query = f'{{ desk {{ me(word: "{number}", seconds: 0.001) {{ url authorization }} }} }}'
                me = (await self.ask(number, query, caller))["data"]["desk"]["me"]
                assert (me["authorization"], f"word={number}&" in me["url"]) == (f"Bearer {caller}", True)

    async def call_until_stopped(self, caller):
        with suppress(aiohttp.ClientConnectionError):
            while (number := next(self.numbers)) < MOST:
                if number in (WARM, MEASURED):
                    self.memory[number] = resident_bytes(self.served.process.pid)
                if number == STOPPED:
                    self.served.process.terminate()
                await self.step(number, caller)
        assert number >= STOPPED - CALLERS * 20


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads memory the Linux way")
async def test_a_soak_crosses_no_identity_loses_no_write_and_keeps_memory_flat(tmp_path):
    journal = tmp_path / "journal"
    options = ("--allow-mutation", "--document-cache-size", "64", "--rate-limit", "1000000")
    with gqlmcp_serve(OFFICE, *options, env=os.environ | {"JOURNAL": str(journal)}) as served:
        async with asyncio.timeout(240), aiohttp.ClientSession() as session:
            soak = Soak(served, session)
            await asyncio.gather(*(soak.call_until_stopped(f"caller-{n}") for n in range(CALLERS)))
        assert served.process.wait(60) == 0
        assert "Traceback" not in served.log
    _, *events, last = journal.read_text().splitlines()
    steps = Counter(event.split()[1] for event in events)
    assert (last, set(steps.values())) == ("stopped", {3})
    assert {name for name in steps if name[0] == "b"} == {f"b{name[1:]}" for name in steps} == soak.confirmed
    assert soak.memory[MEASURED] - soak.memory[WARM] < 6 * 2**20


def balancer(folder, one, two):
    """nginx in front of two replicas, set up as the manual shows."""
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip("needs nginx")
    port, site = free_port(), (ROOT / "docs/nginx.conf").read_text()
    for example, real in {8001: one.url, 8002: two.url, 8000: f":{port}"}.items():
        site = site.replace(f":{example};", f":{real.rpartition(':')[2]};")
    (folder / "site.conf").write_text(site)
    (folder / "nginx.conf").write_text(NGINX)
    return process_on(port, [nginx, "-e", "stderr", "-p", folder, "-c", "nginx.conf"])


async def test_two_replicas_behind_nginx_serve_every_client_while_one_stops(tmp_path):
    answered = {revision: [] for revision in REVISIONS}

    async def call(url, revision, to_stop):
        async with connected(f"{url}/mcp", revision) as client:
            for number in range(60):
                if number == 30 and to_stop:
                    to_stop.pop().terminate()
                result = await client.call_tool("graphql_query", {"query": "{ desk { me { pid } } }"})
                answered[revision].append(response_in(result)["data"]["desk"]["me"]["pid"])
                await asyncio.sleep(0.02)

    with gqlmcp_serve(OFFICE) as one, gqlmcp_serve(OFFICE) as two:
        with balancer(tmp_path, one, two) as proxy:
            to_stop = [one.process]
            await asyncio.gather(*(call(proxy.url, revision, to_stop) for revision in REVISIONS * 4))
        assert one.process.wait(60) == 0
    for pids in answered.values():
        assert (len(pids), set(pids), pids[-1]) == (240, {one.process.pid, two.process.pid}, two.process.pid)
