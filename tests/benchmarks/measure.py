"""A light HTTP client, CPU and memory readings of a server (Linux), and Markdown tables."""

import asyncio
import ctypes
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tests.servers import ROOT, Served

_LENGTH = re.compile(rb"(?i)\r\ncontent-length: *(\d+)")
# GraphQL and MCP report a failure with status 200. Inside a tool's text the quotes are escaped.
_FAILED = re.compile(rb'\\?"errors\\?": ?\[|"isError":true|"error":\{')


@dataclass(frozen=True)
class Effort:
    rounds: int = 9
    seconds: float = 0.1
    """Of one round, for one contender."""


@dataclass
class Contender:
    server: Served
    jobs: Iterator[list[bytes]]
    """Each job is the requests that do the work once."""
    may_report_errors: bool = False


def http(method, path, body=b"", content_type="application/json"):
    head = f"{method} {path} HTTP/1.1\r\nhost: 127.0.0.1\r\n"
    if body:
        head += f"content-type: {content_type}\r\ncontent-length: {len(body)}\r\n"
    if path == "/mcp":
        head += "accept: application/json, text/event-stream\r\nmcp-protocol-version: 2025-11-25\r\n"
    return head.encode() + b"\r\n" + body


def get(path):
    return http("GET", path)


def graphql(document, **variables):
    body = {"query": document} | ({"variables": variables} if variables else {})
    return http("POST", "/graphql", json.dumps(body).encode())


def rpc(method, **params):
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return http("POST", "/mcp", json.dumps(body).encode())


def tool(name, **arguments):
    return rpc("tools/call", name=name, arguments=arguments)


@asynccontextmanager
async def connection(server):
    """Yields `send(request) -> (status, body)`. A full client would cost more than the servers it drives."""
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(server.url).port, limit=2**22)

    async def send(request):
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        return int(head[9:12]), await reader.readexactly(int(_LENGTH.search(head)[1]))

    try:
        yield send
    finally:
        writer.close()


async def answer(server, request):
    async with asyncio.timeout(120), connection(server) as send:
        status, body = await send(request)
    assert status == 200, (status, body[:500], server.log[-2000:])
    return json.loads(body)


async def tool_text(server, request):
    result = (await answer(server, request))["result"]
    assert not result.get("isError"), result
    return result["content"][0]["text"]


async def directly(app, path):
    """The body of a GET, from the ASGI app with no server and no bridge."""
    scope = {"type": "http", "method": "GET", "path": path, "query_string": b"", "headers": []}
    sent = []

    async def send(message):
        sent.append(message)

    await app(scope, asyncio.Event().wait, send)
    assert sent[0]["status"] == 200, sent
    return sent[1]["body"]


def cpu_seconds(server):
    assert server.process.poll() is None, server.log
    return _family_cpu(server.process.pid)


def _family_cpu(parent):
    """Of the process and its children, to the nanosecond, where /proc counts in hundredths."""
    clock, total = ctypes.c_int(), 0
    for pid in _family(parent):
        assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
        total += time.clock_gettime(clock.value)
    # CodeMode runs each program in a child that has ended by now.
    ticks = Path(f"/proc/{parent}/stat").read_text().rpartition(")")[2].split()[13:15]
    return total + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def _family(pid):
    return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def memory(pid, kind):
    """Resident bytes: `VmRSS` now, or `VmHWM` at the peak."""
    return 1024 * int(re.search(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


async def drive(contender, seconds):
    """Do jobs one after another for a while, and at least one. Gives the time that each took."""
    took, deadline = [], time.perf_counter() + seconds
    async with asyncio.timeout(seconds + 120), connection(contender.server) as send:
        while not took or time.perf_counter() < deadline:
            job, start = next(contender.jobs), time.perf_counter()
            replies = [await send(request) for request in job]
            took.append(time.perf_counter() - start)
            for status, body in replies:
                failed = not contender.may_report_errors and _FAILED.search(body[:300] + body[-1000:])
                assert status == 200 and not failed, (status, body[:500])
    return took


async def warm_up(contender, jobs, seconds):
    """So that caches are full and a JIT has done its work, as on a server that has run for a while."""
    deadline = time.perf_counter() + seconds
    while jobs > 0 and time.perf_counter() < deadline:
        jobs -= len(await drive(contender, 0.05))


@contextmanager
def _on_one_core(pids):
    """Waking a caller on another core costs a server much more, and the scheduler would decide who pays."""
    cores = os.sched_getaffinity(0)
    for pid in pids:
        os.sched_setaffinity(pid, {max(cores)})
    yield
    for pid in pids:
        os.sched_setaffinity(pid, cores)


async def cpu_per_job(contenders, effort):
    """The median over rounds. Contenders take turns, so a change in the machine's load meets them all."""
    samples = {name: [] for name in contenders}
    with _on_one_core(
        [0, *(pid for contender in contenders.values() for pid in _family(contender.server.process.pid))]
    ):
        for number in range(1 + effort.rounds):
            for name in reversed(contenders) if number % 2 else contenders:
                contender = contenders[name]
                before = cpu_seconds(contender.server)
                jobs = len(await drive(contender, effort.seconds))
                samples[name].append((cpu_seconds(contender.server) - before) / jobs)
    return {name: statistics.median(values[1:]) for name, values in samples.items()}  # The first warms up.


async def cpu_in_process(calls, effort):
    """Like `cpu_per_job`, for coroutine functions that run here, or in a child of this process."""
    samples = {name: [] for name in calls}
    for _ in range(1 + effort.rounds):
        for name, call in calls.items():
            before, count, start = _family_cpu(os.getpid()), 0, time.process_time()
            while not count or time.process_time() - start < effort.seconds:
                await call()
                count += 1
            samples[name].append((_family_cpu(os.getpid()) - before) / count)
    return {name: statistics.median(values[1:]) for name, values in samples.items()}


def run_command(arguments, cwd=ROOT):
    """What `gqlmcp` printed, and the CPU time of its whole process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "gqlmcp", *arguments]
    printed = subprocess.run(command, cwd=cwd, check=True, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return printed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"


def megabytes(size):
    return f"{size / 1e6:.1f} MB"


def times(ratio):
    return f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x"


PRINTED = {}
"""Each table so far, by its title."""


def table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    PRINTED[title] = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(f"\n### {title}\n\n{PRINTED[title]}", end="", flush=True)


def update(page):
    """Put each printed table in place of the first one beneath the heading that is its title, if any."""
    text, replaced = page.read_text(), 0
    for title, lines in PRINTED.items():
        if old := re.search(rf"(?m)^### {re.escape(title)}\n(?:(?![|#]).*\n)*((?:\|.*\n)+)", text):
            text = text[: old.start(1)] + lines + text[old.end(1) :]
            replaced += 1
    assert replaced, f"{page} shows none of these tables: {', '.join(PRINTED)}"
    page.write_text(text)
