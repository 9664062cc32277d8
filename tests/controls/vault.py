"""Users whose secret reaches the wire in every way that a real app might send it."""

import hashlib
import json
from collections.abc import AsyncIterable
from typing import Any, Literal

from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import JSONResponse, PlainTextResponse, RedirectResponse, StreamingResponse
from pydantic import BaseModel, ConfigDict


class User(BaseModel):
    model_config = ConfigDict(extra="allow")
    kind: Literal["user"] = "user"
    id: int
    name: str
    api_secret: str
    meta: dict[str, Any] = {}
    copy_of: str = ""
    boss: "User | None" = None


class Team(BaseModel):
    kind: Literal["team"] = "team"
    id: int
    user_id: int
    by_role: dict[str, User] = {}


class Page(BaseModel):
    items: list[User]
    total: int


class Rename(BaseModel):
    name: str


class Search(BaseModel):
    where: dict[str, Any] = {}


def make_vault(secret):
    """`state.untyped` says whether the secret also goes where no type describes it."""
    app = FastAPI()
    app.state.untyped = True

    def user(number, boss=True):
        own = {"kind": "user", "id": number, "name": f"u{number}", "api_secret": f"{secret}{number}"}
        meta = {"plan": "pro"} | ({"keys": [{"apiSecret": secret}]} if app.state.untyped else {})
        above = {"boss": user(9, False)} if boss else {}
        return own | above | {"meta": meta, "copy_of": json.dumps(own), "extra": {"API_SECRET": secret}}

    def matching(**filters):
        users = [user(number) for number in (1, 2, 3)]
        return [
            one for one in users if all(str(one.get(key)).startswith(v) for key, v in filters.items() if v)
        ]

    def get(path, **options):
        return app.get(path, tags=["vault"], **options)

    @get("/users")
    async def users(
        offset: int = 0, limit: int = 2, api_secret__startswith: str = "", sort: str = "id"
    ) -> Page:
        found = matching(api_secret=api_secret__startswith)
        found.sort(key=lambda one: hashlib.md5(str(one.get(sort.lstrip("-"))).encode()).digest())
        return {"items": found[offset : offset + limit], "total": len(found)}

    @app.post("/search", tags=["vault"])
    async def search(body: Search) -> list[User]:
        return matching(**body.where)

    @get("/users/{user_id}")
    async def one(user_id: int, response: Response) -> User:
        response.headers["etag"] = hashlib.md5(secret.encode()).hexdigest()
        response.headers["location"] = f"/users/{user_id}?api_secret={secret}"
        return user(user_id)

    @get("/teams")
    async def teams() -> list[Team]:
        return [Team(id=1, user_id=2, by_role={"lead": user(2)})]

    @get("/mixed")
    async def mixed() -> list[User | Team]:
        return [user(1), Team(id=1, user_id=2)]

    @get("/feed")
    async def feed() -> AsyncIterable[User]:
        yield User(**user(1))

    @get("/wrapped", response_model=User)
    async def wrapped():
        return JSONResponse({"code": 0, "data": user(1)})

    @get("/escaped", response_model=User)
    async def escaped():
        text = json.dumps(user(1)).replace("secret", "\\u0073ecret").replace("ecret", "e\\u0063ret")
        return Response(text.replace("SECRET", "\\u0053ECRET"), media_type="application/json")

    @get("/twice", response_model=User)
    async def twice():
        text = f'{{"boss": {json.dumps(user(9, False))}, "boss": null, "id": 1, "name": "a"}}'
        return Response(text, media_type="application/json")

    @get("/broken", response_model=User)
    async def broken():
        return Response(json.dumps(user(1))[:-5], media_type="application/json")

    @get("/wide", response_model=User)
    async def wide():
        return Response(json.dumps(user(1)).encode("utf-16"), media_type="application/json; charset=utf-16")

    @get("/csv", response_model=User)
    async def csv():
        return PlainTextResponse(f"1,u1,{secret}", media_type="text/csv")

    @get("/moved")
    async def moved():
        return RedirectResponse("/users/1")

    @get("/conflict")
    async def conflict(how: Literal["object", "message", "text"] = "object") -> User:
        if how == "text":
            return PlainTextResponse(secret, 409)
        raise HTTPException(
            409, {"existing": user(1)} if how == "object" else f"api_secret {secret} is taken"
        )

    @get("/untyped")
    async def untyped(how: Literal["json", "text", "events", "file"] = "json"):
        if not app.state.untyped:
            return {"items": []}
        if how == "events":
            lines = [f"event: a\ndata: {json.dumps(user(1))}\n\n", f"data: api_secret={secret}\n\n"]
            return StreamingResponse(iter(lines), media_type="text/event-stream")
        if how == "file":
            return Response(b"\x1f\x8b\0" + secret.encode(), media_type="application/gzip")
        return PlainTextResponse(f"id,api_secret\n1,{secret}") if how == "text" else {"items": matching()}

    @app.patch("/users/{user_id}", tags=["vault"])
    async def rename(user_id: int, body: Rename) -> User:
        return user(user_id) | {"name": body.name}

    @app.delete("/users/{user_id}", tags=["vault"], status_code=204)
    async def remove(user_id: int):
        return JSONResponse(user(user_id))

    @get("/health", response_class=PlainTextResponse)
    async def health() -> str:
        return "ok"

    return app
