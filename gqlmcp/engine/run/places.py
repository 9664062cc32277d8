"""Where the values of a level stand in the response.

Values are built a level at a time, with no path each. A place says how a level lies inside the one above
it, so paths are worked out only for the few values that have an error or a count.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, repeat
from typing import Any

from gqlmcp.engine.meter import CHUNK
from gqlmcp.engine.plan.steps import Path

Place = tuple["Place | None", "str | Sequence[int] | Items | Uses"] | None
"""The place above and the step from there: a response key, the indexes of a part, or one of the classes.

None is a route's own field.
"""


class Items:
    """The level is the items of these lists, end to end."""

    __slots__ = ("starts",)

    def __init__(self, lists: list[list[Any]]) -> None:
        self.starts = list(accumulate(map(len, lists), initial=0))


class Askers:
    """The levels that ask for a link's answers, each with the key that each of its values asks for."""

    def __init__(self) -> None:
        self.levels: list[tuple[Place, list[Any]]] = []

    @cached_property
    def by_key(self) -> dict[Any, dict[int, list[int]]]:
        found: dict[Any, dict[int, list[int]]] = {}
        for number, (_, keys) in enumerate(self.levels):
            for index, key in enumerate(keys):
                found.setdefault(key, {}).setdefault(number, []).append(index)
        return found


@dataclass(slots=True)
class Uses:
    """The level is one answer of a link, which stands wherever its key was asked for."""

    askers: Askers
    key: Any


@dataclass(slots=True)
class Located:
    """Values whose paths differ only in their list indexes."""

    steps: list[Any]
    """From the innermost outward: a response key, or each value's index in a list."""
    values: list[Any]

    def path(self, above: Path, number: int) -> Path:
        return (*above, *(step if type(step) is str else step[number] for step in reversed(self.steps)))

    def dotted(self, above: str) -> list[str]:
        form = ".".join([above, *(step if type(step) is str else "%d" for step in reversed(self.steps))])
        indexes = [step for step in reversed(self.steps) if type(step) is not str]
        return [form % each for each in zip(*indexes, strict=True)] if indexes else [form]


def locate(place: Place, indexes: Sequence[int], found: Located) -> Iterator[Located]:
    """The paths of the values at these indexes of a level, in parts of a bounded size."""
    while place is not None:
        place, step = place
        if isinstance(step, str):
            found.steps.append(step)
        elif isinstance(step, Items):
            starts = step.starts
            owners = [after - 1 for after in map(bisect_right, repeat(starts), indexes)]
            found.steps.append([index - starts[owner] for index, owner in zip(indexes, owners, strict=True)])
            indexes = owners
        elif isinstance(step, Uses):
            yield from _at_each_use(step, found)
            return
        else:
            indexes = [step[index] for index in indexes]
    yield found


def _at_each_use(uses: Uses, found: Located) -> Iterator[Located]:
    size = max(1, CHUNK // len(found.values))
    for number, asking in uses.askers.by_key[uses.key].items():
        for start in range(0, len(asking), size):
            part = asking[start : start + size]
            steps = [step if type(step) is str else step * len(part) for step in found.steps]
            indexes = [index for index in part for _ in found.values]
            yield from locate(
                uses.askers.levels[number][0], indexes, Located(steps, found.values * len(part))
            )
