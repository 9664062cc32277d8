"""An app that dies, hangs and streams on request. It writes its events to the file that JOURNAL names."""

import asyncio
import logging
import os
import re
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import Depends, FastAPI, HTTPException, Request, WebSocket, WebSocketDisconnect
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask


def note(event):
    with open(os.environ["JOURNAL"], "a") as file:
        print(event, file=file)


@asynccontextmanager
async def lifespan(app):
    logging.getLogger("uvicorn.error").info("Warming %s", "up")
    print("printed")
    os.write(1, b"written\n")
    if Path(os.environ["JOURNAL"]).with_name("no-database").exists():
        raise ConnectionError("no database")
    note("started")
    yield {"pool": "ready"}
    note("stopped")


app = FastAPI(lifespan=lifespan)


@app.get("/pid", tags=["t"])
async def pid(request: Request) -> int:
    assert request.state.pool == "ready"
    return os.getpid()


@app.get("/wait", tags=["t"], name="read")
@app.post("/wait", tags=["t"], name="write")
async def wait(seconds: float = 3600) -> bool:
    note("waiting")
    await asyncio.sleep(seconds)
    return True


async def commit_never_ends():
    yield
    note("waiting")
    await asyncio.sleep(3600)


@app.post("/commit", tags=["t"], dependencies=[Depends(commit_never_ends)])
async def commit() -> bool:
    return True


@app.get("/half", tags=["t"])
async def half():
    async def chunks():
        yield "[1,"
        await wait()

    return StreamingResponse(chunks(), media_type="application/json")


@app.get("/text", tags=["t"])
async def text(letter: str, size: int) -> str:
    return letter * size


@app.get("/helper", tags=["t"])
async def helper() -> int:
    """A process of the app's own, which holds every descriptor that the app has."""
    descriptors = [int(name) for name in os.listdir("/dev/fd") if os.path.exists(f"/dev/fd/{name}")]
    return subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], pass_fds=descriptors).pid


@app.post("/block", tags=["t"])
async def block(in_c: bool = False) -> None:
    note("waiting")
    if in_c:
        re.match(r"(a+)+$", "a" * 60 + "b")
    time.sleep(3600)


@app.post("/length")
async def length(request: Request, refuse: bool = False):
    if refuse:
        raise HTTPException(413)
    return sum([len(chunk) async for chunk in request.stream()])


@app.get("/endless")
async def endless():
    async def chunks():
        while True:
            note("chunk")
            yield bytes(256 * 1024)

    return StreamingResponse(chunks(), background=BackgroundTask(note, "closed"))


@app.get("/patient")
async def patient(request: Request):
    note("waiting")
    while not await request.is_disconnected():
        await asyncio.sleep(0.01)
    note("left")


@app.get("/crash")
async def crash():
    raise RuntimeError("the app's own bug")


@app.websocket("/chat")
async def chat(socket: WebSocket, deny: bool = False):
    if deny:
        raise HTTPException(418)
    await socket.accept(subprotocol=socket.scope["subprotocols"][0])
    try:
        while True:
            await socket.send_bytes(f"{await socket.receive_text()} {socket.state.pool}".encode())
    except WebSocketDisconnect as closed:
        note(f"closed {closed.code}")
