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
    TRACED_SHOP,
    WHOLE_RESULTS,
    from_fastapi,
    from_openapi,
    logged_rest,
    mesh,
    neo,
    other,
    ours,
    rest,
)
from tests.benchmarks.measure import (
    Effort,
    answer,
    cpu_per_job,
    drive,
    duration,
    get,
    rpc,
    table,
    times,
    tool,
    tool_text,
    warm_up,
)
from tests.benchmarks.work import by_graphql, by_graphql_tool, by_mesh, by_rest, by_route_tools, checked
from tests.child.environments import twin

WORK = (
    ("One object, the same document again", work.ONE_OBJECT),
    ("One object, a new literal each time", work.NEW_LITERALS),
    ("One object, a shape never seen", work.NEW_SHAPES),
    ("20 routes in one document", work.TWENTY_ROUTES),
    ("1,000 rows, 6 of 10 fields", work.THOUSAND_ROWS),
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
        for label, jobs in WORK:
            field = await contenders(jobs)
            await warm_up(field["/graphql"], 600, 2)
            cost = await cpu_per_job(field, effort)
            costs.append([label, *map(duration, cost.values())])
            ratios.append([label, *(times(cost[peer] / cost[us]) for us, peer in RATIOS)])
    table("Times less CPU", ["Work", *(f"{us} against {peer}" for us, peer in RATIOS)], ratios)
    table("Server CPU", ["Work", *cost], costs)


async def callers(effort):
    """Throughput and p99 under 50 concurrent callers."""
    rows = []
    with field_of_six() as contenders:
        for label, jobs in (WORK[1], WORK[4]):
            cells = {}
            for name, contender in (await contenders(jobs)).items():
                await drive(contender, effort.seconds)
                start, seconds = time.perf_counter(), 1.5 * effort.rounds * effort.seconds
                each = await asyncio.gather(*(drive(contender, seconds) for _ in range(CALLERS)))
                took = [one for caller in each for one in caller]
                p99 = statistics.quantiles(took, n=100, method="inclusive")[-1]
                cells[name] = f"{len(took) / (time.perf_counter() - start):,.0f}/s, {duration(p99)}"
            rows.append([label, *cells.values()])
    table(f"Throughput and p99 under {CALLERS} callers", ["Work", *cells], rows)


async def tools(effort):
    """`--mode tools` beside FastMCP.from_fastapi, with whole results."""
    await _beside_fastmcp("One tool per route", SHOP, "tools", by_route_tools, effort)


async def traced(effort):
    """MCP with tracing on in both, beside FastMCP.from_fastapi."""
    await _beside_fastmcp("MCP with tracing on", TRACED_SHOP, "simple", by_graphql_tool, effort)


async def _beside_fastmcp(title, target, mode, way, effort):
    with (
        other(rest, SHOP) as plain,
        ours(target, "--mode", mode, *WHOLE_RESULTS) as bridge,
        other(from_fastapi, target) as peer,
    ):
        rows = await _duel(plain, (bridge, way), peer, effort)
    table(title, ["Work", "gqlmcp", "FastMCP.from_fastapi", "Times less CPU"], rows)


async def remote(effort):
    """A remote service, beside FastMCP.from_openapi and GraphQL Mesh. Its own CPU is not counted."""
    with other(rest, SHOP) as plain, tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "openapi.json")
        file.write_text(json.dumps(await answer(plain, get("/openapi.json"))))
        with ours(str(file), "--upstream", plain.url, "--mode", "simple", *WHOLE_RESULTS) as bridge:
            with other(from_openapi, file, plain.url) as peer:
                rows = await _duel(plain, (bridge, by_graphql_tool), peer, effort)
            header = ["Work", "gqlmcp", "FastMCP.from_openapi", "Times less CPU"]
            table("A remote service over MCP", header, rows)
            with mesh(file, plain.url) as peer:
                rows = await _duel(plain, (bridge, by_graphql), peer, effort, by_mesh, WORK, warm_seconds=4)
            table("A remote service over /graphql", ["Work", "gqlmcp", "Mesh", "Times less CPU"], rows)


async def _duel(plain, bridge, peer, effort, way=by_route_tools, kinds=(WORK[1], WORK[4]), warm_seconds=0):
    rows = []
    for label, jobs in kinds:
        pair = {"us": await checked(*bridge, jobs, plain), "peer": await checked(peer, way, jobs, plain)}
        await warm_up(pair["us"], 600, warm_seconds / 4)
        await warm_up(pair["peer"], 10_000, warm_seconds)
        cost = await cpu_per_job(pair, effort)
        rows.append([label, *map(duration, cost.values()), times(cost["peer"] / cost["us"])])
    return rows


async def own_routes(effort):
    """What the app's own routes lose by being served beside gqlmcp. Both servers log each request."""
    runs = []
    # Fresh processes and many short rounds, since the difference is smaller than the machine's drift.
    for _ in range(3):
        with other(logged_rest, SHOP) as plain, ours(SHOP) as bridge:
            servers = {"uvicorn alone": plain, "gqlmcp serve": bridge}
            pair = {
                name: await checked(one, by_rest, work.ONE_OBJECT, plain) for name, one in servers.items()
            }
            runs.append(await cpu_per_job(pair, Effort(3 * effort.rounds, effort.seconds / 3)))
    cost = {name: statistics.mean(run[name] for run in runs) for name in servers}
    row = ["One object", *map(duration, cost.values()), times(cost["gqlmcp serve"] / cost["uvicorn alone"])]
    table("The app's own routes", ["Work", *cost, "Ratio"], [row])


async def child(effort):
    """The app in an interpreter of its own: both processes together, beside one."""
    flags, rows = ("--mode", "simple", *WHOLE_RESULTS), []
    with other(rest, SHOP) as plain, ours(SHOP, *flags) as one, ours(SHOP, *flags, "--python", twin()) as two:
        for label, jobs in (WORK[0], WORK[3], WORK[4]):
            for through, way in {
                "/graphql": by_graphql,
                "MCP": by_graphql_tool,
                "Own route": by_rest,
            }.items():
                pair = {server.url: await checked(server, way, jobs, plain) for server in (one, two)}
                alone, both = (
                    await cpu_per_job(pair, Effort(3 * effort.rounds, effort.seconds / 3))
                ).values()
                rows.append([label, through, duration(alone), duration(both), times(both / alone)])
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
    table("A join", header, rows)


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
