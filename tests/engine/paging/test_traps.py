"""Each way in which routes have misled a paging client ends in the right rows, or in a reasoned doubt."""

import json
from dataclasses import replace

import pytest
from fastapi import FastAPI, Response

from gqlmcp import Bridge
from gqlmcp.errors import CallError
from tests.engine.paging.questions import ALL, COUNT, OF_VALUES, ask, questions_for
from tests.engine.paging.reading import read_all
from tests.engine.paging.servers import KINDS, Server, bridge_of


async def read(server, arguments=None, settings=None, **need):
    async with bridge_of(server, **(settings or {})) as bridge:
        return await read_all(bridge, "s0", arguments, at=server.rows_at, **need)


async def each_answer(pattern):
    """Each question is asked of a fresh copy of the server."""
    servers = [replace(pattern) for _ in questions_for(pattern)]
    async with bridge_of(*servers) as bridge:
        for number, (server, question) in enumerate(zip(servers, questions_for(pattern), strict=True)):
            yield server, question, await ask(bridge, number, server, question)


SURVIVED = {
    "offsets cut silently": Server("offset", maximum=None, traps={"cuts_to": 37}),
    "pages cut silently": Server("page", maximum=None, traps={"cuts_to": 37}),
    "pages cut, and counted by the size sent": Server(
        "page", maximum=None, traps={"cuts_to": 50, "strides_uncut": 1}
    ),
    "a declared maximum that is not kept": Server("offset", maximum=200, traps={"cuts_to": 30}),
    "a large size is a 400": Server(
        "page", maximum=None, traps={"refuses_above": 30, "refusal": (400, "No")}
    ),
    "a large size is a 500": Server(
        "cursor", maximum=None, traps={"refuses_above": 150, "refusal": (500, "Oops")}
    ),
    "a large size gives the default": Server("page", maximum=None, traps={"default_above": 100}),
    "the size is ignored": Server("page", traps={"ignores_size": True}),
    "a round number below the declared limit": Server("limit", length=200, maximum=500),
    "short pages": Server("page", traps={"short_pages": True}),
    "an empty page after a full one": Server("page", traps={"hides": range(50, 100)}),
    "an empty page after a short one": Server("page", traps={"hides": range(70, 160)}),
    "an empty page among short ones": Server("page", 700, traps={"short_pages": 1, "hides": range(150, 550)}),
    "empty pages with a flag": Server("page", more="has_more", traps={"hides": range(170)}),
    "an empty page by offset": Server("offset", size=None, default=5, traps={"hides": range(10, 15)}),
    "short pages by cursor": Server("cursor", traps={"short_pages": True}),
    "the last page repeats": Server("page", traps={"repeats_last": True}),
    "the end wraps round to the start": Server("page", traps={"wraps": True}),
    "a page past the end is a 404": Server("page", length=200, traps={"past_end": 404}),
    "an offset past the end is a 416": Server("offset", length=200, traps={"past_end": 416}),
    "pages 0 and 1 are the same": Server("page", first=1, documented=False),
    "pages start at 0, unsaid": Server("page", first=0, documented=False),
    "offsets start at 1, unsaid": Server("offset", position="startIndex", first=1, documented=False),
    "offsets are rounded to pages": Server("offset", traps={"rounds_offset": True}),
    "count is the page's length": Server("offset", total="count", traps={"counts_page": True}),
    "total is the page's length": Server("page", total="total", traps={"counts_page": True}),
    "the total stops at 100": Server("offset", total="total", traps={"total_cap": 100}),
    "the last token is empty": Server("cursor", traps={"last_token": ""}),
    "the last token is 0": Server("cursor", traps={"last_token": "0"}),
    "the last token is the one sent": Server("cursor", traps={"last_token": "same"}),
    "there is always a token": Server("cursor", length=200, traps={"last_token": "fresh"}),
    "a false flag wins over a token": Server(
        "url", length=200, more="has_more", traps={"last_token": "same"}
    ),
    "the last id is given again": Server("last_id", traps={"inclusive": True}),
    "ids repeat within a page": Server("page", rows="history", maximum=100),
    "ids repeat only across pages": Server("page", rows="history", size=None),
    "identical rows by offset": Server("offset", rows="twins"),
    "identical pages by number": Server("page", rows="twins", first=0, documented=False),
    "identical pages by cursor": Server("cursor", rows="twins"),
    "plain numbers": Server("offset", rows="numbers", total="total"),
    "a token with another name, after a short page": Server(
        "cursor", position="resume", next="last_key", typed=False, traps={"short_pages": True}
    ),
    "a value changes at each call": Server("offset", rows="volatile"),
}


@pytest.mark.parametrize("name", SURVIVED)
async def test_these_traps_end_in_the_right_answers(name):
    async for server, question, answer in each_answer(SURVIVED[name]):
        assert (answer.doubt, answer.failure) == (None, None), question
        assert answer.value == question.expected(server.truth), question


DOUBTED = {
    "the page is ignored": (Server("page", traps={"ignores_position": True}), "same page again", True),
    "the cursor is ignored": (Server("cursor", traps={"ignores_position": True}), "same page again", True),
    "a full last page repeats": (Server("page", length=200, traps={"repeats_last": True}), "same page", True),
    "the order is random": (Server("page", total="total", traps={"ties": 1000}), "order changed", False),
    "ties fall by the cut": (Server("offset", traps={"ties": 30, "steady_ties": 1}), "order changed", False),
    "ties, and a changing value": (
        Server("page", rows="volatile", traps={"ties": 30}),
        "order changed",
        False,
    ),
    "ties among identical rows": (Server("offset", rows="twins", traps={"ties": 30}), "look the same", False),
    "the total is too high": (Server("page", total="total", traps={"total_off": 30}), "total of 267", False),
    "a row is deleted": (Server("page", total="total", traps={"deletes_at": 3}), "from 237 to 236", False),
    "a row is deleted, with no total": (Server("offset", traps={"deletes_at": 3}), "order changed", False),
    "a row is deleted, by page": (Server("page", traps={"deletes_at": 3}), "rows moved", False),
    "a row is deleted from a later page": (
        Server("page", traps={"deletes_at": 5, "deletes_row": 170}),
        "rows moved",
        False,
    ),
    "the only row of the second page moves up": (Server("page", 51, traps={"deletes_at": 2}), "moved", False),
    "a row is deleted and one is added": (
        Server("offset", total="total", traps={"deletes_at": 3, "appends": True}),
        "rows moved",
        False,
    ),
    "a limit is cut, and named": (
        Server("limit", maximum=None, traps={"cuts_to": 37, "echoes_size": True}),
        "no more than that",
        False,
    ),
    "short pages of identical rows, counted by the size sent": (
        Server(
            "page",
            100,
            maximum=200,
            first=0,
            more="has_more",
            rows="twins",
            traps={"cuts_to": 50, "strides_uncut": True, "short_pages": True},
        ),
        "showed that it has more",
        True,
    ),
    "a row is inserted": (Server("page", traps={"inserts_at": 3}), "order changed", False),
    "a page fails": (Server("cursor", traps={"fails_at": 3}), "HTTP_503", True),
    "a limit is reached": (Server("limit"), "all that limit allows", True),
    "a limit is cut silently": (Server("limit", maximum=None, traps={"cuts_to": 100}), "round number", False),
    "a total and no parameter": (Server("limit", size=None, total="total"), "20 of 237", True),
    "a flag and no parameter": (
        Server("limit", size=None, more="has_more", typed=False),
        "it has more",
        True,
    ),
}


@pytest.mark.parametrize("name", DOUBTED)
async def test_these_traps_end_in_a_doubt_that_names_the_cause(name):
    pattern, cause, gave_up = DOUBTED[name]
    async for server, question, answer in each_answer(pattern):
        if question is ALL:
            assert cause in answer.doubt
            assert server.rows == "twins" or len(set(answer.value)) == len(answer.value)
        elif question in OF_VALUES[:2]:
            assert cause in answer.doubt
            assert (answer.value is None) == gave_up


@pytest.mark.parametrize("kind", ["page", "offset"])
async def test_a_count_does_not_take_a_total_that_includes_a_row_held_back(kind):
    async with bridge_of(server := Server(kind, 2000, total="total", traps={"hides": [777]})) as bridge:
        answer = await ask(bridge, 0, server, COUNT)
    assert (answer.count, answer.doubt[:24]) == (None, "Read 1,999 of 2,000 rows")


async def test_a_slice_that_stops_early_notices_a_deleted_row():
    whole = await read(Server("page", traps={"deletes_at": 2}), wanted=70)
    assert "rows moved" in whole.doubt


async def test_a_list_that_shares_its_calls_is_still_read_again():
    app, server = FastAPI(), Server("page", traps={"deletes_at": 3})

    @app.get("/widgets", tags=["lists"])
    async def widgets(shop: str, page: int = 1):
        return server.answer({"page": page})[0]["data"]

    query = "query($shop: [String!]!) { lists { widgets(shop: $shop) @each(in: $shop) { id @count } } }"
    async with Bridge(app) as bridge:
        response = await bridge.execute(query, {"shop": ["north"]})
    assert "rows moved" in response.errors[0]["message"]


@pytest.mark.parametrize("key", ["id", "level"])
@pytest.mark.parametrize("traps", [{}, {"deletes_at": 3}])
async def test_new_values_and_new_rows_at_the_end_are_told_from_a_deletion(key, traps):
    class Busy(Server):
        def _row(self, number):
            return {key: number}

        def answer(self, values):
            if len(self.requests) == 3:
                self.table[7] = self.table[7] | {"value": 1}
                self.table.append(self._row(self.length))
            return super().answer(values)

    whole = await read(Busy("page", typed=False, traps=traps))
    assert "rows moved" in whole.doubt if traps else (len(whole.rows), whole.doubt) == (238, None)


async def test_a_row_that_moves_to_the_end_is_not_taken_for_a_second_row_with_its_id():
    class Updated(Server):
        def answer(self, values):
            if len(self.requests) == 1:
                self.table.append(self.table.pop(0) | {"value": -1})
            return super().answer(values)

    whole = await read(Updated("page", total="total"), until=lambda row: False)
    assert "order changed" in whole.doubt


async def test_only_the_paging_values_of_a_next_url_are_sent_and_only_to_the_same_route():
    class Meddling(Server):
        def _next(self, end, more, values):
            return (url := super()._next(end, more, values)) and f"{url}&admin=true&api_key=1&format=xml"

    whole = await read(server := Meddling("url"))
    assert whole.rows == server.truth
    assert {name for values in server.requests for name in values} == {"limit", "cursor"}


async def test_a_next_url_with_no_paging_value_is_a_doubt():
    class InPath(Server):
        def _next(self, end, more, values):
            return f"https://elsewhere.invalid/widgets/after/{end}"

    assert "no way to ask" in (await read(InPath("url"))).doubt


async def test_tokens_that_never_end_stop_long_before_the_budget():
    class Endless(Server):
        def _next(self, end, more, values):
            return super()._next(end + (not more) * len(self.requests), True, values)

    whole = await read(Endless("cursor"))
    assert "without any new row" in whole.doubt
    assert whole.calls < 40


async def test_an_empty_page_with_a_token_is_not_the_end():
    class Sparse(Server):
        def _is_hidden(self, index):
            return index < 100

    assert (await read(server := Sparse("cursor"))).rows == server.truth


async def test_an_error_that_comes_with_a_200_is_not_the_end():
    class Polite(Server):
        def answer(self, values):
            return ({"error": "slow down"}, {}) if values.get("page") == "3" else super().answer(values)

    assert "held no rows" in (await read(Polite("page"))).doubt


async def test_ids_out_of_order_are_not_followed_by_value():
    server = Server("last_id", position="since_id")
    server.table[3], server.table[40] = server.table[40], server.table[3]
    assert "all that limit allows" in (await read(server)).doubt


@pytest.mark.parametrize("kind", KINDS)
async def test_a_failed_first_page_is_the_routes_own_error(kind):
    with pytest.raises(CallError, match="503"):
        await read(Server(kind, traps={"fails_at": 1}))


@pytest.mark.parametrize("key", ["id", "level"])
@pytest.mark.parametrize("style", [{"indent": 1}, {"sort_keys": True}, {"ensure_ascii": False}])
async def test_a_repeated_row_is_known_however_its_json_is_written(key, style):
    app, rows = FastAPI(), [{"name": "é", key: number} for number in range(35)]

    @app.get("/widgets")
    async def widgets(page: int = 1):
        found = rows[[0, 10, 15, 25, 35][min(page, 5) - 1] :][:10]
        return Response(json.dumps(found, **(style if page == 3 else {})), media_type="application/json")

    async with Bridge(app) as bridge:
        whole = await read_all(bridge, "widgets")
    assert whole.rows == rows
    assert "order changed" in whole.doubt


@pytest.mark.parametrize("trap", [{"fails_at": 2, "short_pages": True}, {"inserts_at": 2}, {"ties": 1000}])
async def test_a_token_whose_trial_is_spoilt_is_not_taken_for_the_end(trap):
    traps = trap | {"total_cap": 50}
    server = Server(
        "header", next="X-Shop-Pointer", total=None if "fails_at" in trap else "total", traps=traps
    )
    whole = await read(server)
    assert whole.rows == server.truth if "fails_at" in trap else whole.doubt


class Ageing(Server):
    """Its rows have no id, and one value that is new at each call or is the row's place."""

    def _row(self, number):
        return {"name": f"row {number}"}

    def answer(self, values):
        body, headers = super().answer(values)
        rows = enumerate(body["data"], int(values.get("offset", 0)))
        stamped = [
            row | ({"rank": rank} if "ranks" in self.traps else {"age": len(self.requests)})
            for rank, row in rows
        ]
        return {"data": stamped}, headers


@pytest.mark.parametrize("size", ["limit", None])
async def test_rows_with_no_id_are_known_by_the_values_that_stay(size):
    whole = await read(server := Ageing("offset", size=size, typed=False))
    assert ([{"name": row["name"]} for row in whole.rows], whole.doubt) == (server.truth, None)


@pytest.mark.parametrize("traps", [{"deletes_at": 2}, {"deletes_at": 4}, {"deletes_at": 2, "ranks": True}])
async def test_values_that_change_hide_no_deletion(traps):
    assert "order changed" in (await read(Ageing("offset", typed=False, traps=traps))).doubt
