from random import Random

import pytest

from gqlmcp.engine.paging.seen import SeenMarks


@pytest.mark.parametrize("seed", range(4))
def test_it_knows_what_a_dict_knows(seed):
    """The marks run up or down with gaps, and now and then jump, turn back or start on the last one."""
    random = Random(seed)
    for _ in range(300):
        seen, pages, mark, sign = SeenMarks(), {}, random.randrange(-50, 50), random.choice((1, -1))
        for page in range(8):
            marks = [mark] * (mark in pages and random.random() < 0.3)
            for _ in range(random.randrange(5)):
                odd = random.random() < 0.05
                mark += sign * (random.choice((0, -1, -9, 300)) if odd else random.choice((1, 1, 3, 255)))
                marks.append(mark := mark - (mark == -1))  # No hash is -1.
            start = random.randrange(2)
            known = [at for at, one in enumerate(marks) if one in pages and at >= start]
            assert seen.known(marks, start) == known
            assert [seen.page_of(marks[at]) for at in known] == [pages[marks[at]] for at in known]
            seen.add(marks)
            pages = dict.fromkeys(marks, page) | pages
