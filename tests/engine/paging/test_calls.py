"""How many calls a list costs, what they carry, and what is kept meanwhile."""

import asyncio
import gc
import json
import tracemalloc

import pytest

from gqlmcp.engine.paging import Pages, one_page
from gqlmcp.errors import CallError
from gqlmcp.upstream import Reply, caller_with
from tests.engine.paging.reading import operation_of, slots_of
from tests.engine.paging.servers import KINDS, Server, bridge_of
from tests.engine.paging.test_traps import read


@pytest.mark.parametrize("maximum", [None, 50])
@pytest.mark.parametrize("kind", KINDS)
async def test_a_small_collection_costs_one_call_with_a_total_and_at_most_two_without(kind, maximum):
    for total, most in (("total", 1), (None, 2)):
        whole = await read(server := Server(kind, length=7, total=total, maximum=maximum))
        assert (whole.rows, whole.doubt) == (server.truth, None)
        assert whole.calls <= most


@pytest.mark.parametrize("kind", ["page", "offset", "cursor"])
async def test_a_collection_that_takes_the_whole_budget_is_read(kind):
    whole = await read(Server(kind, length=500, total="total"), settings={"max_calls": 10})
    assert (len(whole.rows), whole.calls, whole.doubt) == (500, 10, None)


@pytest.mark.parametrize(
    ("kind", "length", "total", "calls"),
    [
        ("page", 0, None, 1),
        ("page", 49, None, 2),
        ("page", 50, "total", 2),
        ("page", 70, "total", 3),
        ("page", 70, None, 5),
        ("offset", 70, None, 4),
        ("cursor", 70, None, 2),
    ],
)
async def test_only_a_list_of_several_numbered_pages_pays_for_checks(kind, length, total, calls):
    whole = await read(Server(kind, length, total=total))
    assert (len(whole.rows), whole.doubt, whole.calls) == (length, None, calls)


async def test_the_checks_of_a_long_list_take_a_few_calls():
    whole = await read(Server("page", 5000))
    assert whole.doubt is None
    assert whole.calls <= 100 + 5 + 4


async def test_a_page_that_loses_each_turn_under_a_rate_limit_is_asked_for_alone():
    """The call for the third page ends as one does that has used up its tries."""
    server, refused = Server("page", 1000, total="total"), []

    def call(arguments):
        future = asyncio.get_running_loop().create_future()
        if arguments.get(("query", "page")) == 3 and not refused:
            refused.append(arguments)
            future.set_exception(CallError("HTTP_429", "Too many requests."))
            return future
        if refused and arguments == refused[0]:
            stalling.most = 0
        return stalling(arguments)

    stalling = Stalling(server)
    pages = pages_of(bridge_of(server), call)
    while await pages.next():
        pass
    assert (pages.progress.read, pages.progress.doubt, stalling.most) == (1000, None, 1)


async def test_the_size_that_a_refusal_names_is_used():
    traps = {"refuses_above": 200, "refusal": (422, "Invalid limit: must be less than or equal to 200.")}
    await read(server := Server("offset", length=900, maximum=None, in_body=True, traps=traps))
    assert [values["limit"] for values in server.requests[:4]] == [100, 1000, 200, 200]


async def test_a_route_with_only_a_limit_is_asked_for_all_of_its_rows():
    whole = await read(server := Server("limit", length=2345, maximum=None))
    assert (whole.rows, whole.doubt, whole.calls) == (server.truth, None, 2)


async def test_a_total_beyond_the_budget_is_refused_after_one_call():
    whole = await read(Server("offset", length=5000, total="total"), settings={"max_calls": 20})
    assert (whole.calls, whole.progress.gave_up) == (1, True)
    assert whole.progress.next == {("query", "limit"): 50, ("query", "offset"): 50}
    assert "Read 50 of 5,000 rows" in whole.doubt
    assert "99 more calls" in whole.doubt


async def test_a_budget_that_runs_out_says_where_to_go_on():
    whole = await read(server := Server("page"), settings={"max_calls": 3})
    assert "go on from limit: 50, page: 4 with @all" in whole.doubt
    rest = await read(server, {"limit": 50, "page": 4}, onward=True)
    assert whole.rows + rest.rows == server.truth


@pytest.mark.parametrize("kind", KINDS)
async def test_a_slice_costs_one_call_of_its_own_size(kind):
    whole = await read(server := Server(kind), wanted=5)
    assert (whole.rows, whole.doubt, server.requests) == (server.truth[:5], None, [{"limit": "5"}])
    assert not whole.progress.complete


async def test_a_reader_that_stops_early_has_no_doubt_and_wastes_little():
    found = await read(
        Server("page", 5000, total="total"), None, {"max_calls": 20}, until=lambda row: row["id"] == 160
    )
    assert (len(found.rows), found.doubt) == (200, None)
    assert found.calls <= 6
    assert (await read(Server("limit"), until=lambda row: row["id"] == 3)).doubt is None
    assert (await read(Server("limit"), until=lambda row: row["id"] == 60)).doubt


@pytest.mark.parametrize(
    ("kind", "written", "first", "last"),
    [("offset", {"offset": 30}, 30, 50), ("offset", {"limit": 7}, 0, 7), ("page", {"page": 3}, 40, 60)],
)
async def test_a_written_paging_argument_names_one_page_or_where_to_start(kind, written, first, last):
    alone = await read(server := Server(kind, total="total"), written)
    sent = {name: str(value) for name, value in written.items()}
    assert (alone.rows, alone.doubt, server.requests) == (server.truth[first:last], None, [sent])
    assert (alone.progress.total, alone.progress.complete) == (237, False)
    onward = await read(server := Server(kind, total="total"), written, onward=True)
    assert (onward.rows, onward.doubt) == (server.truth[first:], None)
    assert onward.progress.from_start == (first == 0)
    if "offset" not in written:
        assert {values.get("limit") for values in server.requests} == {sent.get("limit")}


@pytest.mark.parametrize("typed", [True, False])
async def test_a_directive_on_another_list_gets_the_page_that_http_gives(typed):
    server = Server("offset", typed=typed)
    server.rows_at, bridge = "data", bridge_of(server)
    async with bridge:
        pages = pages_of(bridge, lambda arguments: call(bridge, arguments), places=[("facets",)])
        assert json.loads((await pages.next()).reply.json)["data"] == server.truth[:20]
        assert (await pages.next(), pages.progress.doubt, server.requests[-1]) == (None, None, {})


def call(bridge, arguments):
    return bridge.upstream.session(caller_with({})).call(operation_of(bridge, "s0"), arguments)


def pages_of(bridge, call, places=(("data",),)):
    options = {"places": places, "wanted": None, "exhaustive": True, "onward": False}
    return Pages(operation_of(bridge, "s0"), {}, call, lambda: 10**6, **options)


class Stalling:
    """Answers as the server does, each call when the loop next turns."""

    def __init__(self, server):
        self.server, self.waiting, self.most = server, set(), 0

    def __call__(self, arguments):
        future = asyncio.get_running_loop().create_future()
        body = json.dumps(
            self.server.answer({name: value for (_, name), value in arguments.items()})[0]
        ).encode()
        self.server.requests.clear()
        future.get_loop().call_soon(
            lambda: future.done() or future.set_result(Reply(200, body, size=len(body)))
        )
        self.waiting.add(future)
        future.add_done_callback(self.waiting.discard)
        self.most = max(self.most, len(self.waiting))
        return future


async def test_pages_are_read_ahead_within_a_window_and_closing_cancels_them():
    stalling = Stalling(server := Server("page", 5000, total="total"))
    pages = pages_of(bridge_of(server), stalling)
    await pages.next()
    reading = asyncio.ensure_future(pages.next())
    await asyncio.sleep(0)
    ahead = set(stalling.waiting)
    pages.close()
    await reading
    assert (stalling.most, sum(future.cancelled() for future in ahead)) == (8, 7)


async def test_memory_grows_by_a_few_bytes_for_each_row():
    server = Server("offset", 40_000, maximum=100, total="total")
    pages, held = pages_of(bridge_of(server), Stalling(server)), {}
    tracemalloc.start()
    try:
        while await pages.next():
            if pages.progress.read in (10_000, 39_000):
                gc.collect()
                held[pages.progress.read] = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert (held[39_000] - held[10_000]) / 29_000 < 32


@pytest.mark.parametrize(
    ("server", "written", "expected"),
    [
        (Server("offset", total="total"), {}, (20, 237, {"offset": 20})),
        (Server("offset", total="total"), {"offset": 220}, None),
        (Server("offset", rows_at=""), {"limit": 7, "offset": 7}, (7, None, {"offset": 14})),
        (Server("offset", rows_at="", length=7), {}, None),
        (Server("page", rows_at="", total="X-Total-Count"), {"page": 2}, (20, 237, {"page": 3})),
        (Server("page", total="total", length=40), {"page": 2}, None),
        (Server("page", documented=False), {}, (20, None, None)),
        (Server("cursor"), {}, (20, None, {"cursor": "+/8yMA=="})),
        (Server("cursor", length=20), {}, None),
        (Server("link", typed=False), {}, (20, None, None)),
        (Server("last_id", more="has_more"), {}, (20, None, {"starting_after": 20})),
        (Server("limit"), {}, (20, None, None)),
        (Server("limit", size=None, length=20), {}, None),
        (Server("limit", size=None, total="total", typed=False), {}, (20, 237, None)),
    ],
)
async def test_a_plain_call_says_what_may_remain(server, written, expected):
    async with bridge_of(server) as bridge:
        arguments = slots_of(operation := operation_of(bridge, "s0"), written)
        progress = one_page(operation, arguments, await call(bridge, arguments))
    following = progress and progress.next and {name: value for (_, name), value in progress.next.items()}
    assert (progress and (progress.read, progress.total, following)) == expected
