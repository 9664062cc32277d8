"""Text that spells a number is never silently taken for one, nor a decimal for text."""

from datetime import datetime, time
from decimal import Decimal
from typing import Literal

import pytest
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from gqlmcp import Bridge
from gqlmcp.engine.meter import CHUNK
from tests.engine.library import codes, message

both = pytest.mark.parametrize("route", ["typed", "untyped"])


class Home(BaseModel):
    id: int
    postcode: str
    house: str
    rent: str = "9.50"
    """A decimal, as many documents show one."""
    fee: Decimal = Decimal("1.25")
    floor: Literal[1, 2] = 1
    wing: Literal["01", "02"] = "01"
    built: datetime = datetime(2020, 1, 1)
    opens: time = time(9)


HOMES = [
    Home(id=7, postcode="007", house="9", floor=2),
    Home(id=8, postcode="7", house="10", rent="10.00"),
    Home(id=9, postcode="12e3", house="2", rent="100.00"),
]


async def ask(route, selection, homes=HOMES):
    app = FastAPI()
    app.get("/typed", tags=["t"], name="typed", response_model=list[Home])(lambda: homes)
    app.get("/untyped", tags=["t"], name="untyped")(lambda: [one.model_dump(mode="json") for one in homes])
    response = await Bridge(app).execute(f"{{ t {{ it: {route} {selection} }} }}")
    rows = response.data and response.data["t"]["it"]
    said = [one["message"] for one in (response.extensions or {}).get("warnings", ())]
    return rows and [row["id"] for row in rows], " ".join(said), response


def calc(expression):
    return f'@slice(limit: 1) {{ id @calc(expr: "{expression}") }}'


@both
@pytest.mark.parametrize(
    ("selection", "values"),
    [
        (calc("postcode + '' + house"), ["0079"]),
        (calc("rent * 1 + house"), ["18.50"]),
        (calc("(rent or 0) + fee"), ["10.75"]),
        (calc("house + 1"), ["10"]),
        (calc("rent + rent"), ["19.00"]),
        (calc("rent + id"), ["16.50"]),
        (calc("id + id"), [14]),
        ('@where(field: "postcode", eq: "7") { id }', [8]),
        ('@where(field: "postcode", in: ["007", 12]) { id }', [7]),
        ('@where(field: "rent", eq: 9.5) { id }', [7]),
        ('@where(field: "rent", gt: "9.75") { id }', [8, 9]),
        ('@where(field: "house", gt: 9) { id }', [8]),
        ('@where(field: "floor", eq: "2") { id }', [7]),
        ('@where(expr: "postcode * 1 == 7") { id }', [7, 8]),
        ('@where(expr: "postcode == postcode and rent > fee") { id }', [7, 8, 9]),
        ('@sort(by: "house") { id }', [9, 7, 8]),
        ("{ id: postcode @count(distinct: true) }", [3]),
    ],
)
async def test_a_clear_question_gets_its_answer(route, selection, values):
    found, warning, response = await ask(route, selection)
    assert (found, warning, response.errors) == (values, "", None)


@both
@pytest.mark.parametrize(
    ("selection", "fix"),
    [
        (calc("postcode + house"), "`a + '' + b`"),
        (calc("postcode + id"), "`a * 1 + b`"),
        (calc("(postcode or house) + house"), "`a + '' + b`"),
        ('@where(field: "postcode", eq: 7) { id }', '"007" is text'),
        ('@where(field: "postcode", ne: 7) { id }', '"007" is text'),
        ('@where(field: "postcode", in: [12000]) { id }', '"12e3" is text'),
        ('@where(expr: "postcode == id") { id }', '"007" is text'),
        ('@where(expr: "house > postcode") { id }', "`a * 1 < b`"),
    ],
)
async def test_what_may_mean_text_or_a_number_is_refused(route, selection, fix):
    found, _, response = await ask(route, selection)
    assert found is None and codes(response) == ["INVALID_ARGUMENT"] and fix in message(response)


async def test_a_decimal_type_settles_a_sum():
    assert (await ask("typed", calc("rent + fee")))[:2] == (["10.75"], "")


@pytest.mark.parametrize(
    "condition", ['"wing", eq: "1"', '"built", gt: "10:00"', '"opens", lt: "2024-01-01"']
)
async def test_a_value_that_only_looks_like_the_fields_own_is_refused(condition):
    assert codes((await ask("typed", f"@where(field: {condition}) {{ id }}"))[2]) == ["INVALID_ARGUMENT"]


@both
@pytest.mark.parametrize(
    ("selection", "values", "words"),
    [
        ('@where(field: "house", gte: "1", lt: "2") { id }', [], "startswith"),
        ('@where(field: "house", gt: "2") { id }', [7, 8], "leave out the quotes"),
        ('@sort(by: "postcode") { id }', [7, 9, 8], "as text"),
        ("{ id: postcode @max }", ["7"], "as text"),
    ],
)
async def test_an_order_that_may_be_meant_otherwise_says_so(route, selection, values, words):
    found, warning, _ = await ask(route, selection)
    assert found == values and words in warning


async def test_a_code_does_not_find_a_number():
    found, warning, _ = await ask("untyped", '@where(field: "id", eq: "007") { id }')
    assert found == [] and "never equal" in warning


async def test_codes_of_one_width_need_no_warning():
    homes = [Home(id=n, postcode=code, house="1") for n, code in enumerate(["90210", "01234"])]
    assert (await ask("typed", '@sort(by: "postcode") { id }', homes))[:2] == ([1, 0], "")


async def test_a_last_row_that_turns_numbers_into_text_is_reported():
    homes = [Home(id=n, postcode="1", house=str(n) if n < CHUNK else "") for n in range(CHUNK + 1)]
    assert "as text" in (await ask("typed", "{ id: house @max }", homes))[1]


@pytest.mark.parametrize("dates", [("31.12.2025", "01.01.2026"), ("12/31/2025", "01/01/2026")])
@pytest.mark.parametrize("directive", ['@sort(by: "house")', '@where(field: "house", gt: "{}")'])
async def test_dates_that_end_with_the_year_are_said_to_be_text(dates, directive):
    homes = [Home(id=n, postcode="1", house=date) for n, date in enumerate(dates)]
    assert "as text" in (await ask("typed", f"{directive.format(dates[0])} {{ id }}", homes))[1]


@pytest.mark.parametrize("count", [1, 2_000])
@pytest.mark.parametrize(
    ("sent", "is_whole"),
    [(2**70, True), ("5", True), (5.0, True), (1e20, True), ("x", False), (1.5, False), (True, False)],
)
async def test_a_big_integer_is_checked_and_may_come_in_quotes(sent, is_whole, count):
    app, rows = FastAPI(), [HOMES[0].model_dump(mode="json") | {"id": sent}] * count
    app.get("/homes", tags=["t"], name="homes", response_model=list[Home])(lambda: JSONResponse(rows))
    response = await Bridge(app).execute("{ t { homes { id } } }")
    assert response.data["t"]["homes"] == [{"id": sent if is_whole else None}] * count
    assert (response.errors is None) == is_whole


@pytest.mark.parametrize("texts", [["512Mi"] * (CHUNK + 1) + ["2Gi"], ["-10%", "-20%"]])
async def test_amounts_of_one_width_may_still_sort_wrongly_as_text(texts):
    homes = [Home(id=n, postcode="1", house=text) for n, text in enumerate(texts)]
    assert "as text" in (await ask("typed", "{ id: house @max }", homes))[1]


async def test_two_durations_add_up_to_seconds():
    homes = [Home(id=1, postcode="PT1M", house="PT1H")]
    assert (await ask("typed", calc("postcode + house"), homes))[0] == ["3660"]
