"""A call that the endpoint answers itself cannot be told from one that the SDK answers."""

import asyncio
import json
import subprocess
import sys
from decimal import Decimal

import pytest
from fastmcp.exceptions import ToolError
from fastmcp.server.extensions import ServerExtension
from fastmcp.server.middleware import Middleware

from gqlmcp import jsonio
from gqlmcp.server.mcp.components import DefinedTool
from tests.server.mcp.clients import NEW, OLD, connected, post, response_in, served, tool_call
from tests.servers import ROOT

DIGITS = "0.1234567890123456789012345"
CALLS = [
    ("get_pet", {"id": 2**70}),
    ("get_pet", {"id": 404}),
    ("get_pet", {"id": "x"}),
    ("get_pet", None),
    ("get_pet", [1]),
    ("get_picture", {"id": 1}),
    ("get_tree", {"depth": 90}),
    ("get_tree", {"depth": 300}),
    ("list_pets", {"limit": 2_000}),
    ("whoami", {}),
    ("change_pet", {"id__path": 1, "price": Decimal(DIGITS), "anything": [Decimal(DIGITS), 0.5]}),
    ("no_such_tool", {}),
]
HEADERS = [
    {"accept": "text/html"},
    {"mcp-protocol-version": "2025-03-26"},
    {"mcp-protocol-version": "1999-01-01"},
    {"mcp-protocol-version": NEW},
    {"mcp-protocol-version": OLD},
    {"mcp-name": "other"},
    {"mcp-method": "ping"},
    {"mcp-session-id": "left-over"},
    {"content-type": "Application/JSON; charset=utf-8"},
]
ENVELOPES = [
    {"id": "a"},
    {"id": None},
    {"id": 1.5},
    {"id": True},
    {"jsonrpc": "1.0"},
    {"params": []},
    {"x": 1},
]
METAS = [{"progressToken": 1}, {"progressToken": []}, {"vendor/trace": "x"}, {"fastmcp": {"version": "9"}}]


@pytest.fixture(scope="module")
def through_sdk():
    options = {"mode": "tools", "allow_mutation": True, "output_schemas": True}
    with served(prepare=lambda mcp: mcp.add_middleware(Middleware()), **options) as url:
        yield url


def requests(revision):
    for name, arguments in CALLS:
        yield tool_call(name, arguments, revision)
    headers, message = tool_call("get_pet", {"id": 1}, revision)
    params = message["params"]
    yield from ((headers | change, message) for change in HEADERS)
    yield from ((headers, message | change) for change in ENVELOPES)
    for meta in METAS:
        yield headers, message | {"params": params | {"_meta": params.get("_meta", {}) | meta}}
    yield headers, [message]
    yield {"accept": "*/*"}, message


def observe(url, headers, message):
    reply = post(url, {"authorization": "Bearer one", **headers}, jsonio.dumps(message))
    return reply.status_code, reply.headers.get("content-type"), reply.content and reply.json()


def test_both_paths_give_the_same_reply(tools, through_sdk, revision):
    for request in requests(revision):
        assert observe(tools, *request) == observe(through_sdk, *request), request


def test_both_paths_read_odd_json_alike(tools, through_sdk, revision):
    headers, message = tool_call("search", {"place": "@"}, revision)
    odd = [
        b'"\\ud800"',
        b'"\xff"',
        b"NaN",
        b"1e999",
        b"9" * 5000,
        b'"a","place":"b"',
        b"[" * 150 + b"]" * 150,
    ]
    for value in odd:
        body = jsonio.dumps(message).replace(b'"@"', value)
        direct, other = (post(url, headers, body) for url in (tools, through_sdk))
        assert (direct.status_code, direct.json()) == (other.status_code, other.json()), value


def test_a_plain_call_does_not_go_through_the_sdk(tools, revision, monkeypatch):
    monkeypatch.setattr(DefinedTool, "run", None)
    _, _, reply = observe(tools, *tool_call("notes", {}, revision))
    assert reply["result"]["structuredContent"] == {"data": "Feed twice a day."}


def test_a_number_in_the_arguments_keeps_its_digits(through_sdk, revision):
    call = tool_call("change_pet", {"id__path": 1, "anything": Decimal(DIGITS)}, revision)
    _, _, reply = observe(through_sdk, *call)
    assert reply["result"]["structuredContent"]["data"]["body"] == f'{{"anything":{DIGITS}}}'


class Rewrite(Middleware):
    async def on_call_tool(self, context, call_next):
        if context.message.name == "notes":
            raise ToolError("Not today.")
        context.message.arguments["id"] = 2
        return await call_next(context)


async def test_middleware_sees_changes_and_refuses_calls(revision):
    with served(mode="tools", prepare=lambda mcp: mcp.add_middleware(Rewrite())) as url:
        async with connected(url, revision) as client:
            assert response_in(await client.call_tool("get_pet", {"id": 1}))["data"]["id"] == 2
            assert (await client.call_tool("notes")).content[0].text == "Not today."


class Refuse(ServerExtension):
    identifier = "com.example/refuse"

    async def intercept_tool_call(self, params, context, call_next):
        raise ToolError("Not today.")


def require_nobody(mcp):
    async def add():
        (await mcp.get_tool("get_schema")).auth = lambda context: False

    asyncio.run(add())


@pytest.mark.parametrize(
    "prepare",
    [
        lambda mcp: mcp.disable(names={"get_schema"}),
        lambda mcp: mcp.local_provider.disable(names={"get_schema"}),
        lambda mcp: mcp.local_provider.remove_tool("get_schema"),
        lambda mcp: mcp.add_extension(Refuse()),
        require_nobody,
    ],
)
def test_a_tool_that_fastmcp_would_refuse_is_refused(prepare):
    with served(prepare=prepare) as url:
        assert observe(url, *tool_call("get_schema", {}))[2]["result"]["isError"]


async def test_a_tool_of_the_users_own_works_beside_ours():
    with served(prepare=lambda mcp: mcp.tool(lambda: "woof", name="bark")) as url:
        async with connected(url) as client:
            assert (await client.call_tool("bark")).content[0].text == "woof"


async def test_a_call_needs_the_gates_token(revision):
    with served(auth_token="a-long-shared-secret") as url:
        assert observe(url, *tool_call("get_schema", {}, revision))[0] == 401
        async with connected(url, revision, {"authorization": "Bearer a-long-shared-secret"}) as client:
            assert not (await client.call_tool("get_schema")).is_error


TRACED = """
import json
from fastmcp.server.middleware import Middleware
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from tests.server.mcp.clients import REVISIONS, post, served, tool_call

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)
HEADER, META = ({"traceparent": f"00-{'a' * 32}-{number:016}-01"} for number in (1, 2))
TOKEN = "a-long-shared-secret"

def traced(url, revision, query, header, meta):
    exporter.clear()
    headers, message = tool_call("graphql_query", {"query": query}, revision)
    message["params"].setdefault("_meta", {}).update(meta)
    post(url, {**headers, **header, "authorization": f"Bearer {TOKEN}"}, json.dumps(message))
    spans = {span.name: span for span in exporter.get_finished_spans()}
    span = spans["tools/call graphql_query"]
    assert spans["graphql.execute"].parent.span_id == span.context.span_id
    others = [span.parent and span.parent.span_id, *(link.context.span_id for link in span.links)]
    return {"others": others, "kind": span.kind.name, "status": span.status.is_ok, **span.attributes}

for prepare in (None, lambda mcp: mcp.add_middleware(Middleware())):
    with served(prepare=prepare, auth_token=TOKEN) as url:
        print(json.dumps([
            traced(url, revision, query, *parents)
            for revision in REVISIONS
            for query in ("{ misc { notes } }", "{ wrong }")
            for parents in (({}, {}), (HEADER, {}), ({}, META), (HEADER, META))
        ]))
"""


def test_both_paths_make_the_same_span_above_the_engines():
    # In a process of its own, since a tracer provider cannot be taken back.
    printed = subprocess.run(
        [sys.executable, "-c", TRACED], cwd=ROOT, stdout=subprocess.PIPE, check=True
    ).stdout
    direct, other = map(json.loads, printed.splitlines())
    assert [span["others"] for span in direct[:4]] == [[None], [1], [2], [2, 1]]
    assert ["fastmcp.span.seam" in span for span in direct[:4]] == [False, False, False, True]
    for span in (*direct, *other):
        span.pop("fastmcp.span.seam", None)
        span.pop("mcp.session.id", None)  # With no sessions, fastmcp makes one up for each request.
    assert direct == other
