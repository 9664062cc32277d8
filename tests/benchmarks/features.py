"""What the peers have no match for, beside the same routes called directly; and what is refused."""

import base64
import json
from contextlib import suppress
from itertools import repeat

from gqlmcp import Bridge
from tests.benchmarks import apps, work
from tests.benchmarks.contenders import FEATURES, other, ours, rest
from tests.benchmarks.measure import (
    Contender,
    answer,
    connection,
    cpu_in_process,
    cpu_per_job,
    cpu_seconds,
    directly,
    duration,
    get,
    graphql,
    http,
    table,
    tool,
    tool_text,
)

FILE = bytes(range(256)) * 4000
UPLOAD = 'mutation($file: String) { shop { upload(body: {file: {filename: "a", base64: $file}}) } }'
MULTIPART = (
    b'--cut\r\ncontent-disposition: form-data; name="file"; filename="a"\r\n\r\n' + FILE + b"\r\n--cut--\r\n"
)
SHAPED = """list_items(count: 1000) @where(field: "stock", gt: 9) @sort(by: "price", desc: true)
@slice(limit: 10) { price }"""


def _read(field):
    return graphql(f"{{ shop {{ {field} }} }}")


# Each: the request, the REST requests that it stands for, and its value worked out from their answers.
CASES = {
    "Links: 1,000 rows, 10 customers": (
        _read("list_orders { id customer { name } }"),
        [get("/orders"), *(get(f"/customers/{number}") for number in range(10))],
        lambda rows, *people: [
            {"id": r["id"], "customer": {"name": people[r["customer_id"]]["name"]}} for r in rows
        ],
    ),
    "`@where`, `@sort`, `@slice` on 1,000 rows": (
        _read(SHAPED),
        [get("/items")],
        lambda rows: [{"price": p} for p in sorted(r["price"] for r in rows if r["stock"] > 9)[:-11:-1]],
    ),
    "`@pick` on 1,000 untyped rows": (
        _read('untyped @pick(paths: ["id", "maker.name"])'),
        [get("/untyped")],
        lambda rows: work.project(rows, ("id", ("maker", "name"))),
    ),
    "A union, 1,000 rows": (
        _read("list_pets { ... on Cat { lives } ... on Dog { tricks } }"),
        [get("/pets")],
        lambda pets: [{key: pet[key] for key in pet.keys() - {"kind"}} for pet in pets],
    ),
    "A recursive tree, 1,000 nodes": (
        _read("get_tree { id children { id } }"),
        [get("/tree")],
        lambda root: root,
    ),
    "An upload of 1 MB": (
        graphql(UPLOAD, file=base64.b64encode(FILE).decode()),
        [http("POST", "/files", MULTIPART, "multipart/form-data; boundary=cut")],
        lambda size: size,
    ),
}


async def features(effort):
    """Links, directives, unions, trees, uploads, truncation, search and `Bridge.execute`."""
    rows = []
    with (
        other(rest, FEATURES) as plain,
        ours(FEATURES, "--allow-mutation", "--mode", "progressive") as bridge,
    ):

        async def add(label, request, direct, may_report_errors=False):
            pair = {"gqlmcp": Contender(bridge, repeat([request]), may_report_errors)}
            cost = await cpu_per_job(
                pair | ({"direct": Contender(plain, repeat(direct))} if direct else {}), effort
            )
            rows.append([label, duration(cost["gqlmcp"]), duration(cost["direct"]) if direct else ""])

        for label, (request, direct, expected) in CASES.items():
            before = await answer(bridge, get("/link-calls"))
            (value,) = (await answer(bridge, request))["data"]["shop"].values()
            assert value == expected(*[await answer(plain, one) for one in direct]), label
            calls = await answer(bridge, get("/link-calls")) - before
            await add(f"{label}, in {calls} route calls" if calls else label, request, direct)
        (cut,) = work.by_graphql_tool(next(work.THOUSAND_ROWS))
        assert "RESULT_TRUNCATED" in await tool_text(bridge, cut)
        await add("1,000 rows cut to fit an MCP result", cut, [get("/items")], may_report_errors=True)
        search = tool("search_schema", query="orders of a customer")
        assert "list_orders" in await tool_text(bridge, search)
        await add("`search_schema`", search, None)
    table("Beside the same calls over REST", ["Work", "gqlmcp", "The same calls over REST"], rows)
    await _in_process(effort)


async def _in_process(effort):
    app, rows = apps.shop(), []
    async with Bridge(app) as bridge:
        for label, jobs in (("One object", work.NEW_LITERALS), ("1,000 rows", work.THOUSAND_ROWS)):
            (call,) = calls = next(jobs)
            expected = {call.name: work.project(json.loads(await directly(app, call.path)), call.fields)}
            assert (await bridge.execute(work.document(calls))).data == {"shop": expected}
            pair = {
                "bridge": lambda jobs=jobs: bridge.execute(work.document(next(jobs))),
                "direct": lambda jobs=jobs: directly(app, next(jobs)[0].path),
            }
            rows.append([label, *map(duration, (await cpu_in_process(pair, effort)).values())])
    table("From Python", ["Work", "`Bridge.execute`", "The ASGI app alone"], rows)


def _hostile():
    item = "get_item(item_id: 1)"
    doubling = " ".join(f"fragment F{n} on Item {{ ...F{n + 1} ...F{n + 1} }}" for n in range(30))
    nested = "fields { type { " * 20 + "name" + " } }" * 20
    deep = b'{"query": "{ __typename }", "variables": {"v": ' + b"[" * 50_000 + b"]" * 50_000 + b"}}"
    return {
        "10,000 aliases": _read(" ".join(f"a{n}: {item} {{ id }}" for n in range(10_000))),
        "30 fragments that each spread the next twice": graphql(
            f"{{ shop {{ {item} {{ ...F0 }} }} }} {doubling} fragment F30 on Item {{ id }}"
        ),
        "One field 500 times": _read(f"{item} {{ {'name ' * 500} }}"),
        "A 20 MB document": graphql("{ __typename }" + " " * 20_000_000),
        "Variables nested 50,000 deep": http("POST", "/graphql", deep),
        "Nested introspection": graphql(f"{{ __schema {{ types {{ {nested} }} }} }}"),
    }


async def refusals(_effort):
    """Server CPU, which bounds the event loop's time, for the first sight of each hostile document."""
    rows = []
    with ours(FEATURES) as bridge:
        await answer(bridge, _read("get_item(item_id: 1) { id }"))
        for label, request in _hostile().items():
            before, outcome = cpu_seconds(bridge), "Connection closed"
            with suppress(ConnectionError):
                async with connection(bridge) as send:
                    status, body = await send(request)
                errors = json.loads(body).get("errors")
                outcome = f"{status}, {errors[0].get('extensions', {}).get('code') if errors else 'answered'}"
            await answer(bridge, get("/link-calls"))  # The loop is free again.
            cost = cpu_seconds(bridge) - before
            rows.append([label, outcome, duration(cost)])
    table("Hostile documents", ["Document", "Outcome", "Server CPU"], rows)
