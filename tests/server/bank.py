"""An app with the habits that make writes and secrets easy to lose. Each test uses a name of its own."""

import asyncio
import queue
import time
from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.security import APIKeyQuery
from graphql import GraphQLError, ValidationRule
from pydantic import BaseModel

app = FastAPI()
bank = APIRouter(tags=["bank"])
ledger = defaultdict(list)
pool = queue.LifoQueue()
for _ in range(20):
    pool.put({})


class Account(BaseModel):
    entries: list[int]


class Card(BaseModel):
    holder: str
    pin: str


class NoPins(ValidationRule):
    def enter_field(self, node, *_):
        if node.name.value == "pin":
            self.report_error(GraphQLError("No pins.", node))


async def transaction(name: str):
    entries = [*ledger[name]]
    yield entries
    await asyncio.sleep(0.05)
    if entries[-1] < 0:
        raise RuntimeError("The commit failed.")
    ledger[name] = entries


def connection():
    taken = pool.get()
    try:
        yield taken
    finally:
        pool.put(taken)


@bank.get("/accounts/{name}")
async def account(name: str) -> Account:
    return Account(entries=ledger[name])


@bank.post("/accounts/{name}/deposits")
async def deposit(n: int, entries: Annotated[list, Depends(transaction)]) -> int:
    entries.append(n)
    return sum(entries)


@bank.post("/accounts/{name}/entries")
async def enter(name: str, n: int, seconds: float = 0) -> int:
    """The entry is -n while it runs."""
    ledger[name].append(-n)
    await asyncio.sleep(seconds)
    ledger[name][-1] = n
    return n


@bank.post("/accounts/{name}/copy")
async def copy_all(name: str):
    async def progress():
        for row in range(1500):
            ledger[name].append(row)
            yield b"%d\n" % row
            await asyncio.sleep(0.002 * (row % 20 == 0))

    return StreamingResponse(progress(), media_type="application/jsonl")


@bank.post("/accounts/{name}/purge")
async def purge_source(name: str) -> int:
    return len(ledger[name])


@bank.get("/whoami")
def whoami(name: str, seconds: float, taken: Annotated[dict, Depends(connection)]) -> str:
    taken["user"] = name
    end = time.monotonic() + seconds
    while name == "slow" and time.monotonic() < end:
        taken["user"] = name
        time.sleep(0.005)
    time.sleep(0.1)
    return taken["user"]


@bank.get("/echo", dependencies=[Depends(APIKeyQuery(name="sudo", auto_error=False))])
async def echo(request: Request, response: Response, status: int) -> str:
    seen = f"{request.url} {request.headers.get('x-api-key')}"
    response.headers["link"] = f'<{request.url}>; rel="self"'
    if status != 200:
        raise HTTPException(status, seen, {"link": response.headers["link"]})
    return seen


@bank.get("/logout")
async def logout(name: str) -> bool:
    ledger[name].append(0)
    return True


@bank.get("/card")
async def card() -> Card:
    return Card(holder="Ada", pin="4711")


app.include_router(bank)
