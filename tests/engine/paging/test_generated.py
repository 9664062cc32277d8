"""Whole queries on seeded servers with each convention, kind of row and trap."""

from random import Random

import pytest

from tests.engine.paging.questions import ALL, FIRST_LARGE, WINDOW, ask, questions_for
from tests.engine.paging.servers import bridge_of, random_server

BATCHES, SIZE = range(5), 120


async def each_answer(batch, trapped):
    seeds = range(batch * SIZE, (batch + 1) * SIZE)
    servers = [random_server(seed, trapped) for seed in seeds]
    async with bridge_of(*servers) as bridge:
        for number, server in enumerate(servers):
            question = Random(f"question {server.seed}").choice([ALL, *questions_for(server)])
            yield server, question, await ask(bridge, number, server, question)


def can_be_proved(server):
    """Whether any calls can show that the list is whole."""
    if server.size is None and server.rows in ("twins", "numbers"):
        return False
    if server.kind == "limit":
        return server.length < (server.maximum or 1000) and (server.length < 10 or server.length % 5 != 0)
    return server.size is not None or server.kind not in ("header", "link") or server.length % 5 != 0


@pytest.mark.parametrize("batch", BATCHES)
async def test_a_server_with_no_trap_gives_the_right_answer_and_no_doubt(batch):
    async for server, question, answer in each_answer(batch, trapped=False):
        if answer.doubt is None or can_be_proved(server):
            assert (answer.doubt, answer.failure) == (None, None), (question, server)
            assert answer.value == question.expected(server.truth), (question, server)


@pytest.mark.parametrize("batch", BATCHES)
async def test_no_trap_gives_a_wrong_answer_without_a_doubt(batch):
    doubted = 0
    async for server, question, answer in each_answer(batch, trapped=True):
        doubted += answer.doubt is not None
        assert answer.failure is None or "fails_at" in server.traps, (answer, server)
        if answer.doubt or answer.failure:
            assert answer.count is None, (question, server)
        # With no steady order, no rows are the first.
        elif "ties" not in server.traps or question not in (WINDOW, FIRST_LARGE):
            # Rows that changed meanwhile are right as they were before, and as they were after.
            changed = not {"deletes_at", "inserts_at"}.isdisjoint(server.traps)
            right = [question.expected(rows) for rows in (server.truth, *[server.table] * changed)]
            assert answer.value in right, (question, server)
    assert SIZE / 20 < doubted < SIZE / 2
