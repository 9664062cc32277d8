"""Whole queries on a generated server's list, each with its answer worked out from the rows."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

FIELDS = {"numbers": "", "twins": "{ level }"}


@dataclass(frozen=True)
class Question:
    directives: str
    right: Callable[[list], object]
    selection: str | None = None
    counts: bool = False
    """The answer is in `extensions.counts`."""
    ordered: bool = True

    def expected(self, rows):
        return self.plain(self.right(rows))

    def plain(self, value):
        return value if self.ordered else sorted(map(json.dumps, value))


def _top_five(rows):
    return sorted(rows, key=lambda row: (-row["value"], row["id"]))[:5]


def _large(rows):
    return [row for row in rows if row["value"] > 700_000]


ALL = Question("@all", list, ordered=False)
COUNT = Question("@slice(limit: 0)", len, counts=True)
WINDOW = Question("@slice(offset: 30, limit: 15)", lambda rows: rows[30:45])
OF_ANY_ROWS = (ALL, COUNT, WINDOW)
LARGE = '@where(field: "value", gt: 700000)'
FIRST_LARGE = Question(f"{LARGE} @slice(limit: 12)", lambda rows: _large(rows)[:12])
OF_VALUES = (
    Question('@sort(by: "value", desc: true) @sort(by: "id") @slice(limit: 5)', _top_five),
    Question("", lambda rows: [{"value": sum(row["value"] for row in rows)}], "{ value @sum }"),
    Question(f"{LARGE} @slice(limit: 0)", lambda rows: len(_large(rows)), counts=True),
    FIRST_LARGE,
)


@dataclass
class Answer:
    value: object
    count: int | None
    doubt: str | None
    """The message of the INCOMPLETE error."""
    failure: str | None
    """The code of any other error."""


def questions_for(server):
    return OF_ANY_ROWS if server.rows in FIELDS else OF_ANY_ROWS + OF_VALUES


async def ask(bridge, number, server, question):
    return await ask_at(
        bridge, f"s{number}", server.rows_at, question, FIELDS.get(server.rows, "{ id value }")
    )


async def ask_at(bridge, route, rows_at, question, selection="{ id value }"):
    """`rows_at` is the dotted path of the rows. It may start with a fragment, as in `... on Page.items`."""
    *outer, last = ["query", "lists", route, *re.findall(r"(?:\.\.\. )?[^.]+", rows_at)]
    rows = f"{last} {question.directives} {question.selection or selection}"
    response = await bridge.execute(reduce(lambda inner, key: f"{key} {{ {inner} }}", reversed(outer), rows))
    keys = [key for key in (*outer[2:], last) if not key.startswith("...")]
    errors = {error["extensions"]["code"]: error for error in response.errors or ()}
    assert response.data, response.errors
    if doubt := errors.pop("INCOMPLETE", None):
        assert doubt["path"] == ["lists", *keys]
    value = reduce(lambda holder, key: holder and holder[key], keys, response.data["lists"])
    count = (response.extensions or {}).get("counts", {}).get(".".join(["lists", *keys]))
    value = count if question.counts else value and question.plain(value)
    return Answer(value, count, doubt and doubt["message"], next(iter(errors), None))
