"""The five kinds of work, each as a GraphQL document, as REST calls and as a route's own tool."""

import itertools
import json
import random
from dataclasses import dataclass

from tests.benchmarks.measure import Contender, answer, get, graphql, tool, tool_text

SCALARS = ("id", "name", "sku", "price", "stock", "active", "category", "note", "rating")
SIX = ("id", "name", "price", "stock", "active", ("maker", "name", "country"))


@dataclass(frozen=True)
class Call:
    name: str
    path: str
    arguments: tuple[tuple[str, int], ...] = ()
    fields: tuple = SIX
    """Names, and for a nested object a tuple of its name and its fields."""

    @property
    def field(self):
        arguments = "".join(f"({name}: {value})" for name, value in self.arguments)
        return f"{self.name}{arguments} {selection(self.fields)}"


def selection(fields):
    parts = (f if isinstance(f, str) else f"{f[0]} {selection(f[1:])}" for f in fields)
    return f"{{ {' '.join(parts)} }}"


def project(value, fields):
    if isinstance(value, list):
        return [project(item, fields) for item in value]
    pairs = ((f, value[f]) if isinstance(f, str) else (f[0], project(value[f[0]], f[1:])) for f in fields)
    return dict(pairs)


def document(calls):
    return f"{{ shop {{ {' '.join(call.field for call in calls)} }} }}"


def one_object(number=7, fields=SIX):
    return [Call("get_item", f"/items/{number}", (("item_id", number),), fields)]


def new_literals():
    return map(one_object, itertools.count(1000))


def new_shapes():
    """No two select the same fields in the same order, so neither text nor structure is ever repeated."""
    chance, seen = random.Random(0), set()
    nested = [
        ("maker", *inner) for size in (1, 2) for inner in itertools.permutations(("name", "country"), size)
    ]
    while True:
        fields = chance.sample(SCALARS, chance.randint(4, 7))
        fields.insert(chance.randint(0, len(fields)), chance.choice(nested))
        if tuple(fields) not in seen:
            seen.add(tuple(fields))
            yield one_object(len(seen), tuple(fields))


ONE_OBJECT = itertools.repeat(one_object())
NEW_LITERALS = new_literals()
NEW_SHAPES = new_shapes()
"""All contenders draw from these, since one process serves both endpoints with one cache."""
TWENTY_ROUTES = itertools.repeat([Call(f"shelf_{number}", f"/shelves/{number}") for number in range(20)])
THOUSAND_ROWS = itertools.repeat([Call("list_items", "/items")])


def by_rest(calls):
    return [get(call.path) for call in calls]


def by_graphql(calls):
    return [graphql(document(calls))]


def by_mesh(calls):
    """Its routes are in no group."""
    return [graphql(f"{{ {' '.join(call.field for call in calls)} }}")]


def by_graphql_tool(calls):
    return [tool("graphql_query", query=document(calls))]


def by_route_tools(calls):
    return [tool(call.name, **dict(call.arguments)) for call in calls]


async def checked(server, way, work, oracle):
    """A contender, once its answers have been seen to agree with plain REST's."""
    for calls in itertools.islice(work, 3):
        whole = [await answer(oracle, request) for request in by_rest(calls)]
        selected = {call.name: project(value, call.fields) for call, value in zip(calls, whole, strict=True)}
        if way is by_rest:
            assert [await answer(server, request) for request in way(calls)] == whole
        elif way in (by_graphql, by_mesh):
            found = await answer(server, *way(calls))
            assert found["data"] == (selected if way is by_mesh else {"shop": selected}), str(found)[:500]
        else:
            found = [unwrapped(json.loads(await tool_text(server, request))) for request in way(calls)]
            assert found == (whole if way is by_route_tools else [{"shop": selected}]), str(found)[:500]
    return Contender(server, map(way, work))


def unwrapped(value):
    """Each bridge has an envelope of its own."""
    while isinstance(value, dict) and (keys := value.keys() & {"data", "result"}):
        value = value[keys.pop()]
    return value
