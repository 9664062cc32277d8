"""An app as FastCRUD makes it, on a SQLite file in the current folder."""

from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastcrud import crud_router
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlmodel import Field, SQLModel

engine = create_async_engine("sqlite+aiosqlite:///books.db")


class BookFields(SQLModel):
    title: str
    genre: str


class Book(BookFields, table=True):
    id: int | None = Field(None, primary_key=True)


class BookRead(BookFields):
    id: int


async def session():
    async with async_sessionmaker(engine, expire_on_commit=False)() as opened:
        yield opened


@asynccontextmanager
async def lifespan(_app):
    async with engine.begin() as connection:
        await connection.run_sync(SQLModel.metadata.create_all)
    yield
    await engine.dispose()


app = FastAPI(lifespan=lifespan)
for name, typed in (("books", {"select_schema": BookRead}), ("untyped", {})):
    schemas = {"create_schema": BookFields, "update_schema": BookFields, **typed}
    app.include_router(crud_router(session=session, model=Book, path=f"/{name}", tags=[name], **schemas))
