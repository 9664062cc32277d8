"""Where a model takes the tasks. It sees a task and one bridge's MCP tools, and every call is recorded.

    GET  /BRIDGE/TASK              the task, the server's instructions and its tools
    POST /BRIDGE/TASK/call/TOOL    the body is the tool's arguments
    POST /BRIDGE/TASK/answer       {"answer": ..., "doubt": "why it may be wrong, if it may"}

Each bridge has worlds of its own, which take one task at a time.
"""

import asyncio
import json
from contextlib import ExitStack
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import PlainTextResponse
from fastmcp import Client

from tests.benchmarks.contenders import other, ours, remote_code_mode
from tests.benchmarks.tasks.checks import faults
from tests.corpus.swagger import convert


def gqlmcp(world):
    options = ["--upstream", world.upstream, "--allow-mutation", *(f"--read={one}" for one in world.reads)]
    options += ["--upstream-header", f"Authorization: {world.authorization}"] if world.authorization else []
    options += ["--upstream-ca", world.certificate] if world.certificate else []
    return ours(world.document, *options)


def codemode(world):
    document = world.document
    if "swagger" in json.loads(document.read_bytes()):  # FastMCP reads only OpenAPI 3.
        convert([document], document.parent)
        document = document.with_name("0.json")
    return other(
        remote_code_mode, document, world.upstream, world.authorization or "", world.certificate or ""
    )


BRIDGES = {bridge.__name__: bridge for bridge in (gqlmcp, codemode)}


class Attempt:
    def __init__(self, task, bridge, world):
        self.task, self.world, self.calls = task, world, []
        self.before, self.stack = world.snapshot(), ExitStack()
        self.url = f"{self.stack.enter_context(BRIDGES[bridge](world)).url}/mcp"
        self.tools = asyncio.run(self._tools())

    async def _tools(self):
        async with Client(self.url) as client:
            listed = [[tool.name, tool.description, tool.input_schema] for tool in await client.list_tools()]
            return "\n".join([client.instructions or "", *map(_compact, listed)])

    def call(self, tool, arguments):
        async def run():
            async with Client(self.url, timeout=120) as client:
                return await client.call_tool(tool, arguments, raise_on_error=False)

        result = asyncio.run(run())
        text = "\n".join(part.text for part in result.content)
        sizes = {"written": len(_compact(arguments).encode()), "read": len(text.encode())}
        self.calls.append({"tool": tool, "arguments": arguments, **sizes, "failed": result.is_error})
        return f"Error: {text}" if result.is_error else text

    def record(self, answer, doubt):
        found = faults(self.task, self.before, self.world.snapshot(), answer)
        facts = {"answer": answer, "doubt": doubt, "faults": found, "tools": len(self.tools.encode())}
        return {"task": self.task.name, **facts, "calls": self.calls}


def desk(tasks, worlds, folder):
    """A key of `worlds` is a bridge's name and a world's. Each bridge gets a file of records in `folder`."""
    app, current = FastAPI(default_response_class=PlainTextResponse), {}

    def place(bridge: str, task: str):
        if task not in tasks or (bridge, tasks[task].world) not in worlds:
            raise HTTPException(404, "There is no such task.")
        return bridge, tasks[task].world

    def started(bridge: str, task: str):
        attempt = current.get(place(bridge, task))
        if not attempt or attempt.task.name != task:
            raise HTTPException(409, "GET the task first.")
        return attempt

    async def body(request: Request):
        try:
            return dict(json.loads(await request.body(), strict=False))
        except (ValueError, TypeError) as error:
            raise HTTPException(400, f"The body is no JSON object: {error}") from None

    Started, Body = Annotated[Attempt, Depends(started)], Annotated[dict, Depends(body)]

    @app.get("/{bridge}/{task}")
    def start(bridge: str, task: str):
        key = place(bridge, task)
        attempt = current[key] = current.get(key) or Attempt(tasks[task], bridge, worlds[key])
        if attempt.task.name != task:
            raise HTTPException(409, f"Answer {attempt.task.name} first.")
        return f"Task: {attempt.task.ask}\n\nThe server's instructions, then its tools:\n{attempt.tools}\n"

    @app.post("/{bridge}/{task}/call/{tool}")
    def call(tool: str, attempt: Started, arguments: Body):
        text = attempt.call(tool, arguments)
        print(f"\n## {attempt.task.name} {tool} {_compact(arguments)}\n{text}", flush=True)
        return text

    @app.post("/{bridge}/{task}/answer")
    def answer(bridge: str, attempt: Started, given: Body):
        with current.pop((bridge, attempt.task.world)).stack, (folder / f"{bridge}.jsonl").open("a") as file:
            file.write(_compact(attempt.record(given.get("answer"), given.get("doubt") or None)) + "\n")
        return "Recorded.\n"

    return app


def _compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
