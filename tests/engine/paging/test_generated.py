"""Seeded servers with each convention, kind of row and trap."""

import json

import pytest

from gqlmcp.errors import CallError
from tests.engine.paging.reading import read_all
from tests.engine.paging.servers import bridge_of, random_server

BATCHES, SIZE = range(4), 150


def plain(rows):
    """In any order, and without the value that changes at each call."""
    return sorted(json.dumps(row | {"age": 0} if isinstance(row, dict) else row) for row in rows)


async def each_result(batch, trapped, **need):
    servers = [random_server(batch * SIZE + number, trapped) for number in range(SIZE)]
    async with bridge_of(*servers) as bridge:
        for number, server in enumerate(servers):
            try:
                yield server, await read_all(bridge, f"s{number}", at=server.rows_at, **need)
            except CallError:
                assert "fails_at" in server.traps, server


def can_be_proved(server):
    """Whether any calls can show that the list is whole."""
    if server.size is None and server.rows in ("twins", "numbers"):
        return False
    if server.kind == "limit":
        return server.length < (server.maximum or 1000) and (server.length < 10 or server.length % 5 != 0)
    return server.size is not None or server.kind not in ("header", "link") or server.length % 5 != 0


@pytest.mark.parametrize("batch", BATCHES)
async def test_a_server_with_no_trap_gives_the_right_rows_and_no_doubt(batch):
    async for server, whole in each_result(batch, trapped=False):
        if whole.doubt is None or can_be_proved(server):
            assert (whole.doubt, whole.progress.complete) == (None, True), server
            assert plain(whole.rows) == plain(server.truth), server
            assert whole.progress.read == whole.progress.total == server.length, server


@pytest.mark.parametrize("batch", BATCHES)
async def test_no_trap_gives_wrong_rows_without_a_doubt(batch):
    doubted = 0
    async for server, whole in each_result(batch, trapped=True):
        doubted += whole.doubt is not None
        # Rows that changed meanwhile are right as they were before, and as they were after.
        changed = not {"deletes_at", "inserts_at"}.isdisjoint(server.traps)
        right = [plain(server.truth), *[plain(server.table)] * changed]
        assert whole.doubt or plain(whole.rows) in right, server
    assert SIZE / 10 < doubted < SIZE / 2


@pytest.mark.parametrize("trapped", [False, True])
async def test_a_slice_gets_the_first_rows_or_a_doubt(trapped):
    async for server, whole in each_result(9, trapped, wanted=45):
        if {"ties", "deletes_at", "inserts_at"}.isdisjoint(server.traps):
            assert whole.doubt or plain(whole.rows) == plain(server.truth[:45]), server


@pytest.mark.parametrize("trapped", [False, True])
async def test_a_count_from_a_look_at_the_end_is_right_or_absent(trapped):
    counted = 0
    async for server, whole in each_result(10, trapped, wanted=1, count=True):
        if {"short_pages", "deletes_at", "inserts_at"}.isdisjoint(server.traps):
            assert whole.count in (None, server.length), server
            counted += whole.count is not None
    assert counted > SIZE / 5
