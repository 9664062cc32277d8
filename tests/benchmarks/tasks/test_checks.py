import pytest

from tests.benchmarks.tasks.checks import Task, faults
from tests.benchmarks.tasks.worlds import World

PODS = [("web", "Failed", 2), ("api", "Running", 1), ("db", "Running", 0)]
TOP = Task("x-1", "", "select name, restarts / 3.0 from pods order by 2 desc limit 2", ordered=True)
CLEAN = Task("x-2", "", change="delete from pods where phase = 'Failed'")


def tables(pods):
    return World(None, "", lambda: {"pods(name, phase, restarts)": pods}).snapshot()


@pytest.mark.parametrize(
    ("task", "answer", "after", "right"),
    [
        (TOP, [["web", 0.7], ["api", 0.3]], PODS, True),
        (TOP, [["api", 0.3], ["web", 0.7]], PODS, False),
        (TOP, [["web", 0.7]], PODS, False),
        (TOP, [["web", 0.7], ["api", 0.3]], PODS[:2], False),
        (CLEAN, "done", PODS[1:], True),
        (CLEAN, "done", PODS, False),
        (CLEAN, "done", PODS[2:], False),
    ],
)
def test_an_attempt_is_right_only_with_the_whole_answer_and_no_other_change(task, answer, after, right):
    assert (faults(task, tables(PODS), tables(after), answer) == []) is right
