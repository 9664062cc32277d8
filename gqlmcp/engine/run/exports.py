"""Exported values: taken from a route's finished answer, and put in the places that use them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from operator import eq
from typing import Any, TypeVar

from graphql import (
    DirectiveNode,
    GraphQLList,
    Undefined,
    coerce_input_value,
    get_named_type,
    get_nullable_type,
)

from gqlmcp import jsonio
from gqlmcp.engine.document.inputs import with_floats
from gqlmcp.engine.meter import off_loop
from gqlmcp.engine.plan.arguments import Known, Placeholder, Values
from gqlmcp.engine.plan.exports import parameter_of
from gqlmcp.engine.plan.steps import Export, Fetch, Path, Use, makes_one_row
from gqlmcp.engine.refusal import invalid, shown
from gqlmcp.errors import CallError, Code
from gqlmcp.schema.scalars import JSON

T = TypeVar("T")
Index = tuple[int, ...]

_LARGE_ANSWER = 32 * 1024


@dataclass(slots=True)
class Exported:
    values: dict[Index, Any]
    """By the indexes of its row, in each of the lists above it."""
    lists: tuple[Path, ...] = ()
    """Those lists. Variables that have the same ones are from the same rows."""
    doubt: str | None = None
    """Why no write may use it."""
    is_made_up: bool = False
    """It stands for what a write that has not run would give."""
    is_counted: bool = True
    """False where that write would give a list, for whose rows one value stands."""
    is_total: bool = False
    """It is from the one row that aggregates make of a whole list."""
    _by_row: dict[int, dict[Index, dict[Index, Any]]] = field(default_factory=dict, init=False)

    def for_item(self, items: "Exported", index: Index) -> "Exported":
        """That item's part: the value of its row or one above, or the values in such a row's lists."""
        depth = sum(1 for _ in takewhile(bool, map(eq, self.lists, items.lists)))
        if not depth:
            return self
        if depth == len(self.lists):
            return Exported({(): self.values.get(index[:depth])}, is_made_up=self.is_made_up)
        if depth not in self._by_row:
            rows = self._by_row[depth] = {}
            for at, value in self.values.items():
                rows.setdefault(at[:depth], {})[at] = value
        return replace(self, values=self._by_row[depth].get(index[:depth], {}))

    def items(self, name: str) -> "Exported":
        """For `@each`: the value of each row, or the items of the one value."""
        if self.lists:
            return self
        if self.is_made_up:
            return replace(self, values={(0,): self.values[()]}, lists=((f"${name}",),), is_counted=False)
        if not isinstance(value := self.values.get(()), list | tuple):
            raise invalid(f"@each needs a list, and ${name} is {shown(value)}.")
        return replace(
            self, values={(index,): item for index, item in enumerate(value)}, lists=((f"${name}",),)
        )


class NullItemError(Exception):
    """A read of `@each` would be given null, so its result is null."""


class Exports:
    def __init__(self, values: Values, writes: bool, warn: Callable[[Path, str], None]) -> None:
        self._warn = warn
        self.known: dict[str, Exported] = {}
        self._made_up: dict[str, Exported] = {}
        self._large: set[str] = set()
        self._values = values
        self.writes = writes

    async def collect(
        self, fetch: Fetch, answer: bytes, items: Exported | None, faults: Iterable[tuple[Path, CallError]]
    ) -> None:
        """`items` are those that the answers are for, one each."""
        faults = list(faults)
        if len(answer) > _LARGE_ANSWER:
            self._large.update(export.name for export in fetch.exports)

        def find() -> list[Exported]:
            value = jsonio.loads_own(answer)
            return [_found(export, value, items) for export in fetch.exports]

        for export, exported in zip(fetch.exports, await self.run(fetch.exports, find), strict=True):
            self.known[export.name] = exported
            wanted = export.step.path
            for path, error in faults:
                keys = tuple(key for key in path if type(key) is str)
                is_on_the_way = (
                    keys[-1] in wanted[len(fetch.answer.path) - 1 :] or keys == wanted[: len(keys)]
                )
                if is_on_the_way or error.code in (Code.INCOMPLETE, Code.INVALID_ARGUMENT):
                    exported.doubt = f"{'.'.join(keys)} has the error {error.code}"

    async def run(self, variables: Iterable[Export | Use], job: Callable[[], T]) -> T:
        """Do work on these variables, off the event loop if one may be large."""
        return await off_loop(job) if any(one.name in self._large for one in variables) else job()

    def make_up(self, fetch: Fetch, items: Exported | None) -> None:
        """Placeholders for a route's exports, which serve until it has run."""
        for export in fetch.exports:
            above = export.levels[:-1]
            lists = tuple(step.path for step in above if step.is_list)
            values = {
                (*index, *[0] * len(lists)): Placeholder(f"<${export.name}{list(index) or ''}>")
                for index in (items.values if items else [()])
            }
            is_counted = all(step.is_list is False for step in above) and (not items or items.is_counted)
            lists = (*items.lists, *lists) if items else lists
            self._made_up[export.name] = Exported(values, lists, None, True, is_counted)

    def of(self, name: str) -> Exported:
        """A variable that is neither exported nor sent is null."""
        exported = self.known.get(name) or self._made_up.get(name)
        return exported or Exported({(): self._values.variables.get(name)})

    def check(self, fetch: Fetch) -> None:
        """In a query, a read may go on from rows that are in doubt, since the response says so."""
        for use in fetch.uses:
            exported = self.of(use.name)
            if exported.doubt and (
                self.writes or not any(one is not None for one in exported.values.values())
            ):
                message = (
                    f"Not run, because ${use.name} is not certain: {exported.doubt}. Deal with that first."
                )
                raise CallError(Code.NOT_RUN, message)

    def values_for(
        self, fetch: Fetch, uses: list[Use], items: Exported | None = None, index: Index = ()
    ) -> Values:
        """The request's values with these places filled. A variable from the items' rows is the item's."""
        known = dict(self._values.literals)
        for use in uses:
            exported = items if items and fetch.each and use.name == fetch.each.name else self.of(use.name)
            if items and exported.lists:
                exported = exported.for_item(items, index)
                if exported.values == {(): None} and not fetch.route.operation.writes:
                    raise NullItemError
            known[id(use.node)] = Known(self._fitted(use, exported, fetch))
        return Values({**self._values.variables, **dict.fromkeys(use.name for use in uses)}, known)

    def _fitted(self, use: Use, exported: Exported, fetch: Fetch) -> Any:
        """An exported value is data, and is checked as a variable is."""
        values, name = list(exported.values.values()), use.name
        expected: Any = get_nullable_type(use.expected)
        place, is_total = parameter_of(use), exported.is_total and len(values) == 1
        as_list = exported.lists and (
            isinstance(expected, GraphQLList)
            or (
                expected is JSON
                and not (place == "path" or is_total or isinstance(use.holder, DirectiveNode))
            )
        )
        value = _as_list(values, expected) if as_list else _the_one(values, use)
        if exported.is_made_up:
            return value if exported.is_counted or not as_list else Placeholder(f"<${name}>")
        if None in values and (fetch.route.operation.writes or not as_list):
            raise invalid(f'${name} is null. Leave out such rows with @where(field: "...", ne: null).')
        if value == [] and (place or use.is_filter):
            raise invalid(f"${name} is empty, since no row matched. The route could take that for no filter.")
        if as_list and expected is JSON and len(values) == 1:
            advice = f"To send the one value itself, add @each(in: ${name}, max: 1)."
            self._warn(fetch.answer.path, f"${name} goes into JSON as a list of one. {advice}")
        if place and type(value) is int and get_named_type(expected).name == "String":
            return str(value)
        if coerce_input_value(with_floats(value), expected) is Undefined:
            advice = f" Use @each(in: ${name}), with @flatten on a nested list." * (type(value) is list)
            raise invalid(f"${name} holds {shown(value)}, which is no {expected}.{advice}")
        return value


def _found(export: Export, answer: Any, items: Exported | None) -> Exported:
    found = Exported({(): answer})
    if items is not None:
        found = Exported(dict(zip(items.values, answer or (), strict=False)), items.lists)
    for holder, step in zip(export.levels, export.levels[1:], strict=False):
        kinds = set(map(type, found.values.values()))
        is_list = holder.is_list and (list in kinds or dict not in kinds)
        while is_list or list in kinds:
            rows = (((*at, n), row) for at, one in found.values.items() for n, row in enumerate(_listed(one)))
            found = Exported(dict(rows), (*found.lists, holder.path))
            is_list, kinds = False, set(map(type, found.values.values()))
        # A member of a union may lack the key.
        having = ((at, row) for at, row in found.values.items() if row is None or step.name in row)
        found.values = {at: row and row[step.name] for at, row in having}
    own = found.lists[len(items.lists) if items else 0 :]
    found.is_total = any(own == (step.path,) and makes_one_row(step) for step in export.levels)
    return found


def _listed(value: Any) -> list[Any]:
    return value if type(value) is list else [] if value is None else [value]


def _as_list(values: list[Any], expected: Any) -> list[Any]:
    """Where each row holds a list and one list is expected, they are joined."""
    if expected is JSON or isinstance(get_nullable_type(expected.of_type), GraphQLList):
        return values
    return list(chain.from_iterable(map(_listed, values)))


def _the_one(values: list[Any], use: Use) -> Any:
    if len(values) == 1:
        return values[0]
    advice = f"Narrow the list to one row, or run the route for each with @each(in: ${use.name}, max: ...)."
    if not values:
        advice = "No row matched: check the filter. To allow for none, use @each."
    elif isinstance(use.holder, DirectiveNode):
        advice = f"To match any of them, write `in: ${use.name}`."
    raise invalid(f"${use.name} holds {len(values):,} values, and one is expected here. {advice}")
