"""The score of the recorded attempts. A model made each, so its calls and doubts are model-labelled."""

import json
from pathlib import Path
from statistics import median

from tests.benchmarks.measure import table

ATTEMPTS = Path(__file__).with_name("attempts")
TITLES = {"gqlmcp": "gqlmcp", "codemode": "CodeMode"}


def row(attempts):
    def bytes_of(*kinds):
        return [sum(call[kind] for call in one["calls"] for kind in kinds) for one in attempts]

    wrong = [one for one in attempts if one["faults"]]
    sizes = (median(one["tools"] for one in attempts), median(bytes_of("read")), median(bytes_of("written")))
    return [
        f"{len(attempts) - len(wrong)} of {len(attempts)}",
        sum(not one["doubt"] for one in wrong),
        f"{median(len(one['calls']) for one in attempts):g}",
        sum(call["failed"] for one in attempts for call in one["calls"]),
        *(f"{size:,.0f}" for size in (*sizes, sum(bytes_of("read", "written")))),
    ]


async def tasks(_effort):
    """Whole tasks, from the attempts that `python -m tests.benchmarks.tasks` recorded."""
    rows = [
        [name, title, *row([json.loads(line) for line in (ATTEMPTS / name / f"{bridge}.jsonl").open()])]
        for name in ("practice", "first", "second")
        for bridge, title in TITLES.items()
    ]
    header = ["Right", "Wrong with no doubt", "Calls", "Failed calls", "Tool list", "Read", "Written"]
    table("Whole tasks", ["Set", "Bridge", *header, "Read and written in all"], rows)
