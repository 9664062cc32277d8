"""Each feature, small and at ten times the size, through /graphql, MCP, Python and the command line."""

import json
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path

from gqlmcp import Bridge
from tests.benchmarks import apps, whole_lists
from tests.benchmarks.contenders import FEATURES, WHOLE_RESULTS
from tests.benchmarks.measure import (
    Contender,
    Effort,
    answer,
    cpu_in_process,
    cpu_per_job,
    duration,
    graphql,
    run_command,
    table,
    tool,
    tool_text,
)
from tests.child.environments import twin
from tests.servers import gqlmcp_serve

SHOP = {"target": FEATURES, "factory": True}


@dataclass
class Case:
    label: str
    """With `{}` for the size."""
    size: int
    document: Callable[[int], str]
    data: Callable[[int], dict]
    settings: dict = field(default_factory=SHOP.copy)


def _shop(text):
    return lambda size: f"{{ shop {{ it: {text.replace('SIZE', str(size))} }} }}"


def _it(value):
    return lambda size: {"shop": {"it": value(size)}}


def _stock_by_category(size):
    totals = Counter()
    for item in apps.items(size):
        totals[item.category] += item.stock
    return [{"category": category, "stock": stock} for category, stock in sorted(totals.items())]


def _without_secrets(size):
    return [item.model_dump(exclude={"sku": True, "maker": {"country"}}) for item in apps.items(size)]


CASES = (
    Case(
        "A sum over {} rows in pages of 100",
        1000,
        _shop("list_items(rows: SIZE) { items { stock @sum } }"),
        _it(lambda size: {"items": [{"stock": sum(item.stock for item in apps.items(size))}]}),
        {"target": whole_lists.TARGET},
    ),
    Case(
        "Totals by group of {} rows",
        1000,
        _shop('list_items(count: SIZE) @sort(by: "category") { category stock @sum }'),
        _it(_stock_by_category),
    ),
    Case(
        "A filter through a link, {} rows and ten targets",
        1000,
        _shop('list_orders(count: SIZE) @where(field: "customer.name", eq: "Customer 3") { id }'),
        _it(lambda size: [{"id": number} for number in range(3, size, 10)]),
    ),
    Case(
        "`@each` over {} exported ids",
        50,
        lambda size: (
            f'{{ a: shop {{ list_orders(count: {size}) {{ id @export(as: "id") }} }} '
            "shop { it: get_customer(customer_id: $id) @each(in: $id, max: 500) { id } } }"
        ),
        lambda size: {
            "a": {"list_orders": (ids := [{"id": number} for number in range(size)])},
            "shop": {"it": ids},
        },
    ),
    Case(
        "Two hidden fields, {} whole rows",
        500,
        _shop("list_items(count: SIZE) @raw"),
        _it(_without_secrets),
        SHOP | {"hide": ["Item.sku", "Maker.country"]},
    ),
    Case(
        "The app in a child process, {} rows",
        1000,
        _shop("list_items(count: SIZE) { id name }"),
        _it(lambda size: [{"id": item.id, "name": item.name} for item in apps.items(size)]),
        SHOP | {"python": str(twin())},
    ),
    Case(
        "Ten services, of which it calls {}",
        1,
        lambda size: (
            "{ %s }"  # noqa: UP031
            % " ".join(f"s{n} {{ shop {{ get_item(item_id: {n}) {{ id }} }} }}" for n in range(size))
        ),
        lambda size: {f"s{n}": {"shop": {"get_item": {"id": n}}} for n in range(size)},
        {"services": {f"s{n}": SHOP for n in range(10)}},
    ),
)


async def interfaces(effort):
    """Pages, aggregates, link filters, `@each`, hidden fields, a child and ten services, at two sizes."""
    rows, effort = [], Effort(effort.rounds, effort.seconds / 2)
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            config = Path(folder, "gqlmcp.toml")
            config.write_text("\n".join(f"{key} = {_toml(value)}" for key, value in case.settings.items()))
            with gqlmcp_serve("--config", str(config), "--mode", "simple", *WHOLE_RESULTS) as server:
                async with Bridge(**case.settings) as bridge:
                    for size in (case.size, 10 * case.size):
                        costs = await _costs(
                            server, bridge, config, case.document(size), case.data(size), effort
                        )
                        rows.append([case.label.format(f"{size:,}"), *map(duration, costs)])
    table("Features at two sizes", ["Work", "/graphql", "MCP", "`Bridge.execute`", "`gqlmcp query`"], rows)


async def _costs(server, bridge, config, document, data, effort):
    requests = graphql(document), tool("graphql_query", query=document)
    printed, command_cost = run_command(["query", "--config", str(config), "-q", document])
    for response in (
        await answer(server, requests[0]),
        json.loads(await tool_text(server, requests[1])),
        await bridge.execute(document),
        json.loads(printed),
    ):
        assert response["data"] == data and "errors" not in response, str(response)[:500]
    served = await cpu_per_job({one: Contender(server, repeat([one])) for one in requests}, effort)
    here = await cpu_in_process({"bridge": lambda: bridge.execute(document)}, effort)
    return *served.values(), *here.values(), command_cost


def _toml(value):
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_toml(inner)}' for key, inner in value.items())} }}"
    return json.dumps(value)
