"""How long it takes to get going."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks.contenders import SHOP, from_openapi, other, ours, rest
from tests.benchmarks.measure import (
    cpu_seconds,
    duration,
    megabytes,
    memory,
    table,
    times,
    tool,
    tool_text,
)
from tests.benchmarks.peers import github_document
from tests.benchmarks.work import unwrapped


async def cli(effort):
    """Wall time of the commands."""
    gqlmcp = Path(sys.executable).with_name("gqlmcp")
    commands = {
        "import": [sys.executable, "-c", "import gqlmcp.demo"],
        "--help": [gqlmcp, "--help"],
        "sdl": [gqlmcp, "sdl", "gqlmcp.demo:app"],
        "readiness": [gqlmcp, "readiness", "gqlmcp.demo:app"],
    }
    samples = {name: [] for name in commands}
    for _ in range(2 + effort.rounds // 2):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            samples[name].append(time.perf_counter() - start)
    took = {name: statistics.median(values[1:]) for name, values in samples.items()}
    rows = [
        ["`gqlmcp --help`", duration(took["--help"])],
        ["Importing the demo", duration(took["import"])],
    ]
    for name in ("sdl", "readiness"):
        rows.append([f"`gqlmcp {name}` on the demo", duration(took[name])])
    table("Commands", ["Command", "Wall time"], rows)


async def github(effort):
    """From GitHub's document to the first answer, all operations exposed, with a stand-in on loopback."""
    file, samples = github_document(), {"gqlmcp": [], "FastMCP.from_openapi": []}
    with other(rest, SHOP) as service:
        for _ in range(1 + effort.rounds // 4):
            with ours(str(file), "--upstream", service.url, "--allow-mutation") as server:
                request = tool("graphql_query", query="{ emojis { emojis_get } }")
                samples["gqlmcp"].append(await _first_answer(server, request))
            with other(from_openapi, file, service.url) as server:
                samples["FastMCP.from_openapi"].append(await _first_answer(server, tool("emojisget")))
    (cpu, peak), (peer_cpu, peer_peak) = (
        map(statistics.median, zip(*runs, strict=True)) for runs in samples.values()
    )
    rows = [
        ["CPU", duration(cpu), duration(peer_cpu), times(peer_cpu / cpu)],
        ["Peak memory", megabytes(peak), megabytes(peer_peak), times(peer_peak / peak)],
    ]
    table("From GitHub's document to the first answer", ["Measure", *samples, "Times less"], rows)


async def _first_answer(server, request):
    value = unwrapped(json.loads(await tool_text(server, request)))
    assert value.get("emojis", {"emojis_get": value}) == {"emojis_get": {"smile": "smile.png"}}, value
    return cpu_seconds(server), memory(server.process.pid, "VmHWM")
