"""gqlmcp beside its peers, on the same app."""

import asyncio
import json
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks import work
from tests.benchmarks.contenders import (
    SHOP,
    WHOLE_RESULTS,
    from_fastapi,
    from_openapi,
    neo,
    other,
    ours,
    rest,
)
from tests.benchmarks.measure import (
    Effort,
    answer,
    at_least,
    cpu_per_job,
    drive,
    duration,
    get,
    judged,
    rpc,
    table,
    tool,
    tool_text,
)
from tests.benchmarks.work import by_graphql, by_graphql_tool, by_rest, by_route_tools, checked
from tests.child.environments import twin

WORK = (
    ("One object, the same document again", work.ONE_OBJECT, (2.5, 2, 1.2)),
    ("One object, a new literal each time", work.NEW_LITERALS, (4, 3, None)),
    ("One object, a shape never seen", work.NEW_SHAPES, (2, 2, None)),
    ("20 routes in one document", work.TWENTY_ROUTES, (4, 4, None)),
    ("1,000 rows, 6 of 10 fields", work.THOUSAND_ROWS, (10, 8, 4)),
)
RATIOS = (("/graphql", "neo /graphql"), ("MCP", "neo MCP"), ("MCP", "FastMCP"))
CALLERS = 50


@contextmanager
def field_of_six():
    """Yields a coroutine function that gives the checked contenders for one kind of work."""
    with (
        other(rest, SHOP) as plain,
        ours(SHOP, "--mode", "simple", *WHOLE_RESULTS) as bridge,
        other(neo, SHOP) as peer,
        other(from_fastapi, SHOP) as fastmcp,
    ):
        ways = {
            "REST": (plain, by_rest),
            "/graphql": (bridge, by_graphql),
            "neo /graphql": (peer, by_graphql),
            "MCP": (bridge, by_graphql_tool),
            "neo MCP": (peer, by_graphql_tool),
            "FastMCP": (fastmcp, by_route_tools),
        }

        async def contenders(jobs):
            return {name: await checked(server, way, jobs, plain) for name, (server, way) in ways.items()}

        yield contenders


async def cpu(effort):
    """Server CPU per request, beside fastapi-mcp-neo and FastMCP.from_fastapi."""
    costs, ratios = [], []
    with field_of_six() as contenders:
        for label, jobs, targets in WORK:
            cost = await cpu_per_job(await contenders(jobs), effort)
            costs.append([label, *map(duration, cost.values())])
            cells = zip(RATIOS, targets, strict=True)
            ratios.append([label, *(at_least(cost[peer] / cost[us], target) for (us, peer), target in cells)])
    table("Server CPU for the work (REST and FastMCP make one request per route)", ["Work", *cost], costs)
    table("Times less CPU", ["Work", *(f"{us} against {peer}" for us, peer in RATIOS)], ratios)


async def callers(effort):
    """Throughput and p99 under 50 concurrent callers."""
    rows = []
    with field_of_six() as contenders:
        for label, jobs, _ in (WORK[1], WORK[4]):
            cells = {}
            for name, contender in (await contenders(jobs)).items():
                await drive(contender, effort.seconds)
                start, seconds = time.perf_counter(), 2 * effort.rounds * effort.seconds
                each = await asyncio.gather(*(drive(contender, seconds) for _ in range(CALLERS)))
                took = [one for caller in each for one in caller]
                p99 = statistics.quantiles(took, n=100, method="inclusive")[-1]
                cells[name] = f"{len(took) / (time.perf_counter() - start):,.0f}/s, {duration(p99)}"
            rows.append([label, *cells.values()])
    table(f"Throughput and p99 under {CALLERS} callers", ["Work", *cells], rows)


async def tools(effort):
    """`--mode tools` beside FastMCP.from_fastapi, with whole results."""
    with (
        other(rest, SHOP) as plain,
        ours(SHOP, "--mode", "tools", *WHOLE_RESULTS) as bridge,
        other(from_fastapi, SHOP) as peer,
    ):
        rows = await _duel(plain, (bridge, by_route_tools), peer, (1, 1), effort)
    table("One tool per route", ["Work", "gqlmcp", "FastMCP.from_fastapi", "Times less CPU"], rows)


async def remote(effort):
    """A remote service, beside FastMCP.from_openapi. The service's own CPU is not counted."""
    with other(rest, SHOP) as plain, tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "openapi.json")
        file.write_text(json.dumps(await answer(plain, get("/openapi.json"))))
        with (
            ours(str(file), "--upstream", plain.url, "--mode", "simple", *WHOLE_RESULTS) as bridge,
            other(from_openapi, file, plain.url) as peer,
        ):
            rows = await _duel(plain, (bridge, by_graphql_tool), peer, (1.5, 3), effort)
    table("A remote target, over MCP", ["Work", "gqlmcp", "FastMCP.from_openapi", "Times less CPU"], rows)


async def _duel(plain, bridge, peer, targets, effort):
    rows = []
    kinds = (("One object", work.NEW_LITERALS), ("1,000 rows", work.THOUSAND_ROWS))
    for (label, jobs), target in zip(kinds, targets, strict=True):
        pair = {
            "us": await checked(*bridge, jobs, plain),
            "peer": await checked(peer, by_route_tools, jobs, plain),
        }
        cost = await cpu_per_job(pair, effort)
        rows.append([label, *map(duration, cost.values()), at_least(cost["peer"] / cost["us"], target)])
    return rows


async def own_routes(effort):
    """What the app's own routes lose by being served beside gqlmcp."""
    runs = []
    # Fresh processes and many short rounds, since the difference is smaller than the machine's drift.
    for _ in range(5):
        with other(rest, SHOP) as plain, ours(SHOP) as bridge:
            servers = {"uvicorn alone": plain, "gqlmcp serve": bridge}
            pair = {
                name: await checked(one, by_rest, work.ONE_OBJECT, plain) for name, one in servers.items()
            }
            runs.append(await cpu_per_job(pair, Effort(5 * effort.rounds, effort.seconds / 5)))
    cost = {name: statistics.mean(run[name] for run in runs) for name in servers}
    loss = cost["gqlmcp serve"] / cost["uvicorn alone"] - 1
    row = ["One object", *map(duration, cost.values()), judged(f"{loss:+.1%}", "under 3%", loss < 0.03)]
    table("The app's own routes", ["Work", *cost, "More CPU"], [row])


async def child(effort):
    """The app in an interpreter of its own: both processes together, beside one."""
    flags, rows = ("--mode", "simple", *WHOLE_RESULTS), []
    with other(rest, SHOP) as plain, ours(SHOP, *flags) as one, ours(SHOP, *flags, "--python", twin()) as two:
        for (label, jobs, _), target in ((WORK[0], 1.5), (WORK[3], None), (WORK[4], 1.2)):
            for face, way in {"/graphql": by_graphql, "MCP": by_graphql_tool, "Own route": by_rest}.items():
                pair = {server.url: await checked(server, way, jobs, plain) for server in (one, two)}
                alone, both = (
                    await cpu_per_job(pair, Effort(3 * effort.rounds, effort.seconds / 3))
                ).values()
                ratio = f"{both / alone:.2f}x"
                if target and way is not by_rest:
                    ratio = judged(ratio, f"at most {target}x", both / alone <= target)
                rows.append([label, face, duration(alone), duration(both), ratio])
    table("The app in a child process", ["Work", "Through", "In process", "Both processes", "Ratio"], rows)


JOIN = """{ orders { list_orders @where(field: "status", eq: "late") @sort(by: "total", desc: true)
@slice(limit: 3) { id customer { name } products { name } } } }"""


async def join(_effort):
    """Turns and bytes for the three largest late orders of the demo, with their customers and products."""
    demo = "gqlmcp.demo:app"
    with ours(demo) as bridge, other(from_fastapi, demo) as peer:
        text = await tool_text(bridge, tool("graphql_query", query=JOIN))
        expected, texts = await _join_by_tools(peer)
        assert json.loads(text)["data"]["orders"]["list_orders"] == expected
        schema = await tool_text(bridge, tool("get_schema"))
        rows = [
            ["gqlmcp", 1, 1, _size(text), f"{_size(await _tool_list(bridge))} + {_size(schema)} of schema"],
            ["FastMCP.from_fastapi", 2, len(texts), _size("".join(texts)), _size(await _tool_list(peer))],
        ]
    header = ["Server", "Turns", "Tool calls", "Bytes of results", "Bytes of tool list, once"]
    table("A join on the demo (gqlmcp's schema takes one more turn, once)", header, rows)


async def _join_by_tools(peer):
    """As the best agent would: filter at the route, then fetch each distinct id, all in one more turn."""
    names = [listed["name"] for listed in json.loads(await _tool_list(peer))]
    texts = []

    async def call(prefix, **arguments):
        name = next(name for name in names if name.startswith(prefix))
        texts.append(await tool_text(peer, tool(name, **arguments)))
        return work.unwrapped(json.loads(texts[-1]))

    orders = sorted(await call("list_orders", status="late"), key=lambda order: -float(order["total"]))[:3]
    customers = {
        key: await call("get_customer", customer_id=key) for key in {o["customer_id"] for o in orders}
    }
    wanted = {key for order in orders for key in order["product_ids"]}
    products = {key: await call("get_product", product_id=key) for key in wanted}
    joined = [
        {
            "id": order["id"],
            "customer": {"name": customers[order["customer_id"]]["name"]},
            "products": [{"name": products[key]["name"]} for key in order["product_ids"]],
        }
        for order in orders
    ]
    return joined, texts


async def _tool_list(server):
    return json.dumps((await answer(server, rpc("tools/list")))["result"]["tools"], separators=(",", ":"))


def _size(text):
    return f"{len(text.encode()):,}"
