"""An app on fastapi-pagination, with each of its kinds of page."""

from random import Random

import pytest
from fastapi import FastAPI
from fastapi_pagination import LimitOffsetPage, Page, add_pagination, create_page, paginate, resolve_params
from fastapi_pagination.cursor import CursorPage
from fastapi_pagination.utils import disable_installed_extensions_check
from pydantic import BaseModel

from tests.real.whole_lists import asking, assert_whole, served

random = Random(0)
BOOKS = [
    (f"Book {number}", random.choice(("crime", "poetry"))) for number in random.sample(range(10**6), 345)
]
ROWS = [{"title": title, "genre": genre} for title, genre in BOOKS]
app = FastAPI()


class Book(BaseModel):
    title: str
    genre: str


@app.get("/numbered", tags=["books"])
def numbered() -> Page[Book]:
    return paginate(ROWS)


@app.get("/offset", tags=["books"])
def offset() -> LimitOffsetPage[Book]:
    return paginate(ROWS)


@app.get("/cursor", tags=["books"])
def cursor() -> CursorPage[Book]:
    params = resolve_params()
    raw = params.to_raw_params()
    start = int(raw.cursor or 0)
    end = start + raw.size
    tokens = {"current": str(start), "next_": str(end) if end < len(ROWS) else None}
    return create_page(ROWS[start:end], params=params, total=len(ROWS), **tokens)


disable_installed_extensions_check()
add_pagination(app)


@pytest.fixture(scope="module")
def ask():
    with served(f"{__name__}:app") as http:
        yield asking(http)


@pytest.mark.parametrize("name", ["numbered", "offset", "cursor"])
def test_lists_are_whole(ask, name):
    assert_whole(ask, f"{{ books {{ {name} {{ items ROWS }} }} }}", BOOKS, "title", "genre")
