"""FastCRUD has two styles of paging on one route, and a union of two envelopes for an answer."""

import sqlite3
from contextlib import closing
from random import Random

import pytest

from tests.outside import installed
from tests.real import measuring
from tests.real.whole_lists import asking, assert_whole, served

pytestmark = pytest.mark.heavy


def test_fastcrud_lists_are_whole(tmp_path):
    random = Random(0)
    books = [
        (f"Book {number}", random.choice(("crime", "poetry"))) for number in random.sample(range(10**6), 1234)
    ]
    options = {"cwd": tmp_path, "env": measuring.environment(tmp_path)}
    with served(
        "tests.real.crud_app:app", python=installed("env-fastcrud") / "bin/python", **options
    ) as http:
        with closing(sqlite3.connect(tmp_path / "books.db")) as database, database:
            database.executemany("insert into book (title, genre) values (?, ?)", books)
        for query in (
            "{ books { book_read_multi { ... on DynamicPaginatedResponse { data ROWS } } } }",
            "{ books { book_read_multi { ... on DynamicListResponse { data ROWS } } } }",
            "{ untyped { book_read_multi { data ROWS } } }",
            "{ untyped { book_read_multi(offset: 0) @all { data ROWS } } }",
        ):
            assert_whole(asking(http), query, books, "title", "genre")
