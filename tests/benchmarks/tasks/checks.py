"""The tasks, and whether an attempt at one is right.

A set of tasks is a TOML file. A question has the SQL for its `answer`, over a world's tables. A change has
the SQL that makes the `change` in them. Either way, nothing else in the tables may change.
"""

import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

SETS = Path(__file__).with_name("sets")


@dataclass(frozen=True)
class Task:
    name: str
    ask: str
    answer: str | None = None
    ordered: bool = False
    change: str | None = None

    @property
    def world(self):
        return self.name.partition("-")[0]


def tasks_of(name):
    entries = tomllib.loads((SETS / f"{name}.toml").read_text())
    return {key: Task(key, **entry) for key, entry in entries.items()}


def expected(task, before):
    """The rows of the answer, or None. A change is made in `before`."""
    if task.answer:
        return before.execute(task.answer).fetchall()
    changed = before.total_changes
    before.executescript(task.change)
    assert before.total_changes > changed, f"{task.name} has nothing to change"
    return None


def faults(task, before, after, answer):
    """What is wrong with an attempt, given the tables as they were before and after it."""
    rows, found = expected(task, before), []
    if rows is not None and not _same(_as_rows(answer), rows, task.ordered):
        found.append(f"the answer is {rows}")
    for (table,) in before.execute("select name from sqlite_master").fetchall():
        wanted, held = (Counter(one.execute(f"select * from {table}")) for one in (before, after))
        if wanted != held:
            found.append(f"{table} lacks {list(wanted - held)[:3]} and has {list(held - wanted)[:3]}")
    return found


def _as_rows(answer):
    rows = answer if isinstance(answer, list) else [answer]
    return [row if isinstance(row, list) else [row] for row in rows]


def _same(given, wanted, ordered):
    given, wanted = ([[_comparable(cell) for cell in row] for row in rows] for rows in (given, wanted))
    return given == wanted if ordered else sorted(given) == sorted(wanted)


def _comparable(cell):
    """A task that asks for a fraction asks for one decimal."""
    return f"{cell:.1f}" if isinstance(cell, int | float) else str(cell)
