"""An app in the style of FastAPI 0.95, which runs on Python 3.9 and on both Pydantics."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager
from datetime import datetime, timezone
from decimal import Decimal
from importlib.util import find_spec
from typing import Optional, Union

from fastapi import APIRouter, BackgroundTasks, Depends, FastAPI, Form, Query, Request, UploadFile
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

print("imported")
lock = asyncio.Lock()
bank = {"balance": 0}
router = APIRouter(tags=["t"])


class Owner(BaseModel):
    full_name: str = Field(alias="fullName")
    nick: Optional[str] = Field(...)


class Item(BaseModel):
    id: int
    price: Decimal
    owner: Optional[Owner] = Field(..., description="Null if unsold.")
    scores: list[Optional[int]]
    extras: dict[str, Optional[Owner]] = {}
    code: Union[int, str, None] = None


class Stamped(BaseModel):
    at: datetime
    secret: str = Field(exclude=True)

    class Config:
        json_encoders = {datetime: lambda value: int(value.timestamp())}  # noqa: RUF012


class Change(BaseModel):
    name: Optional[str] = None
    sizes: list[Optional[int]] = []


ITEMS = [
    {"id": 1, "price": "1.50", "owner": {"fullName": "Ann", "nick": None}, "scores": [1, None]},
    {"id": 2, "price": "2.25", "owner": None, "scores": [], "code": "x"},
]


@router.get("/items", response_model=list[Item])
def items(tags: list[str] = Query(default_factory=list)):
    return ITEMS


@router.get("/items/{id}", response_model=Optional[Item])
def item(id: int):
    return next((each for each in ITEMS if each["id"] == id), None)


@router.get(
    "/brief", response_model=Item, response_model_include={"id", "owner"}, response_model_by_alias=False
)
def brief():
    return ITEMS[0]


@router.get("/stamped", response_model=Stamped)
def stamped():
    return {"at": datetime(2020, 1, 1, tzinfo=timezone.utc), "secret": "s"}


@router.get("/keyed")
def keyed(key: int = Query(include_in_schema=False)) -> int:
    return key


@router.patch("/items")
def change(body: Change):
    return body.dict(exclude_unset=True)


@router.post("/upload")
async def upload(file: UploadFile, label: str = Form()) -> str:
    return label + (await file.read()).decode()


@router.post("/raw")
async def raw(request: Request):
    return await request.json()


async def account():
    held = dict(bank)
    yield held
    await asyncio.sleep(0.05)
    if held["balance"] < 0:
        raise OSError("overdrawn")
    bank.update(held)


@router.post("/deposit")
async def deposit(n: int, held: dict = Depends(account)) -> int:
    held["balance"] += n
    return held["balance"]


@router.post("/notify")
async def notify(tasks: BackgroundTasks, fail: bool = False) -> str:
    async def mail():
        if fail:
            raise OSError("no mail server")
        await asyncio.sleep(3600)

    tasks.add_task(mail)
    return "queued"


@router.get("/locked")
async def locked() -> bool:
    async with lock:
        await asyncio.sleep(0.01)
    return True


@router.get("/seen")
def seen(request: Request):
    return {
        "url": str(request.url),
        "pool": request.state.pool,
        "pid": os.getpid(),
        "prefix": sys.prefix,
        "ours": [name for name in ("gqlmcp", "fastmcp", "graphql", "msgspec", "host") if find_spec(name)],
    }


@router.get("/moved")
def moved(request: Request):
    return RedirectResponse(request.url_for("item", id=1))


@asynccontextmanager
async def lifespan(app):
    app.get("/late", tags=["t"], name="late")(lambda: "late")
    yield {"pool": "ready"}


app = FastAPI(title="Legacy", lifespan=lifespan)
app.include_router(router, prefix="/v1")
mounted = FastAPI()
mounted.get("/hello", tags=["t"], name="hello")(lambda: "hello")
app.mount("/sub", mounted)
