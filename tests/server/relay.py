"""A slow read whose link must not be followed once its caller has left. Events go to the file JOURNAL."""

import asyncio
import os
from pathlib import Path

from fastapi import FastAPI
from pydantic import BaseModel

from gqlmcp import Bridge

DOCUMENT = "{ relay { get_parcel(parcel_id: 1) { courier { id } } } }"
ANSWER = {"data": {"relay": {"get_parcel": {"courier": {"id": 2}}}}}

app = FastAPI()


class Courier(BaseModel):
    id: int


class Parcel(BaseModel):
    id: int
    courier_id: int


def journal():
    return Path(os.environ["JOURNAL"]).read_text().split()


def note(event):
    with Path(os.environ["JOURNAL"]).open("a") as file:
        print(event, file=file)


@app.get("/parcels/{parcel_id}", tags=["relay"])
async def get_parcel(parcel_id: int) -> Parcel:
    note("parcel")
    while "release" not in journal():
        await asyncio.sleep(0.01)
    return Parcel(id=parcel_id, courier_id=2)


@app.get("/couriers/{courier_id}", tags=["relay"])
async def get_courier(courier_id: int) -> Courier:
    note("courier")
    return Courier(id=courier_id)


def as_asgi():
    return Bridge(app).asgi()


def mounted():
    Bridge(app).mount(app)
    return app


def as_sub_app():
    host = FastAPI()
    host.mount("", as_asgi())
    return host
