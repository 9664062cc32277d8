import json
import subprocess
import sys

import pytest
from fastapi import FastAPI
from fastmcp import Client
from graphql import build_schema

from gqlmcp import Bridge
from gqlmcp.server.mcp.tools.toolbox import context_costs
from tests.server.mcp.apps import PICTURE_TEXT, app
from tests.server.mcp.clients import connected, message_in, post, response_in, served

GET_PET = "query($id: BigInt!) { pets { get_pet(id: $id) { id } } }"
DELETE = "mutation { pets { delete_pet(id: 1) } }"
DISCOVERY = {"search_schema", "list_domains", "list_queries", "get_query_schema", "list_mutations"}


def listed_bytes(url):
    request = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'
    listed = post(url, {"accept": "application/json"}, request).json()["result"]["tools"]
    return len(json.dumps(listed, separators=(",", ":"), ensure_ascii=False).encode())


async def test_an_agent_reads_the_schema_and_combines_two_routes(simple, revision):
    async with connected(simple, revision) as client:
        assert (client.server_info.name, client.server_info.version) == ("Pets", "3.1")
        assert "pets" in client.instructions
        sdl = (await client.call_tool("get_schema")).content[0].text
        assert "get_pet" in build_schema(sdl).type_map["PetsQuery"].fields
        query = "{ pets { get_pet(id: 7) { owner { name } } } misc { notes } }"
        result = await client.call_tool("graphql_query", {"query": query})
    assert [block.text for block in result.content] == [
        '{"data":{"pets":{"get_pet":{"owner":{"name":"Zoë"}}},"misc":{"notes":"Feed twice a day."}}}'
    ]
    assert (result.is_error, result.structured_content) == (False, None)


async def test_each_mode_has_its_tools_and_only_the_writer_is_destructive(simple, progressive, revision):
    for url, lookups in ((simple, {"get_schema"}), (progressive, DISCOVERY)):
        async with connected(url, revision) as client:
            hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert {name for name in hints if hints[name].read_only_hint} == lookups | {"graphql_query"}
        assert {name for name in hints if not hints[name].read_only_hint} == {"graphql_mutation"}
        assert hints["graphql_mutation"].destructive_hint


def test_the_tool_lists_keep_to_their_budgets_and_readiness_knows_their_sizes(simple, progressive, tools):
    assert listed_bytes(simple) <= 1_800
    assert listed_bytes(progressive) <= 2_600
    bridge = Bridge(app, allow_mutation=True, output_schemas=True)
    assert context_costs(bridge.engine, bridge.discovery) == {
        "simple": {"tool_list": listed_bytes(simple), "schema": len(bridge.discovery.get_schema().encode())},
        "progressive": {"tool_list": listed_bytes(progressive)},
        "tools": {"tool_list": listed_bytes(tools)},
    }


async def test_the_language_is_taught_in_under_1000_bytes_with_examples_that_run():
    bridge = Bridge(teaching_shop(), allow_mutation=True, mode="progressive")
    async with Client(bridge.mcp) as client:
        told = {tool.name: tool.description for tool in await client.list_tools()}
        found = (await client.call_tool("search_schema", {"query": "cancel an order"})).content[0].text
        usage = found[found.index("# Lists") : found.index("\n# Example")]
        assert "@each" in usage
        assert len((told["graphql_query"] + told["graphql_mutation"] + usage).encode()) < 1_000

        question, steps = told["graphql_query"].splitlines()[1], told["graphql_mutation"].splitlines()[1]
        answer = response_in(await client.call_tool("graphql_query", {"query": question}))
        preview = response_in(await client.call_tool("graphql_mutation", {"query": steps, "dry_run": True}))
    assert answer["data"] == {"shop": {"orders": [{"customer": {"country": "DE"}, "n": 2, "sum": 13}]}}
    assert [write["path"] for write in preview["extensions"]["writes"]] == ["/orders/1/cancel"]


def teaching_shop():
    """The API that the examples in the descriptions are written for."""
    shop = FastAPI()
    late = [
        {"id": id, "status": "late", "total": total, "customer": {"country": "DE"}}
        for id, total in ((1, 1), (2, 12))
    ]
    shop.get("/orders", tags=["shop"], name="orders")(lambda: late)

    @shop.post("/orders/{id}/cancel", tags=["shop"])
    def cancel(id: int):
        return {"id": id}

    return shop


def test_costs_do_not_import_fastmcp():
    code = "import sys, gqlmcp.cli.readiness; sys.exit('fastmcp' in sys.modules or 'mcp' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("tool", "arguments", "found"),
    [
        ("search_schema", {"query": "picture of a pet"}, "get_picture"),
        ("list_domains", {}, "misc"),
        ("list_queries", {"domain": "pets"}, "list_pets"),
        ("list_mutations", {"domain": "pets"}, "delete_pet"),
        ("get_query_schema", {"domain": "pets"}, "type Pet"),
    ],
)
async def test_discovery_answers_in_plain_text(progressive, tool, arguments, found):
    async with connected(progressive) as client:
        result = await client.call_tool(tool, arguments)
    assert not result.is_error
    assert found in result.content[0].text


async def test_with_writes_off_no_tool_writes():
    with served(mode="progressive", name="Kennel", instructions="Be kind.") as url:
        async with connected(url) as client:
            assert (client.server_info.name, client.instructions) == ("Kennel", "Be kind.")
            assert not [tool for tool in (await client.list_tools()).tools if "mutation" in tool.name]
            assert "--allow-mutation" in message_in(
                await client.call_tool("graphql_query", {"query": DELETE})
            )


async def test_only_the_mutation_tool_writes(simple, revision):
    async with connected(simple, revision) as client:
        assert "graphql_mutation" in message_in(await client.call_tool("graphql_query", {"query": DELETE}))
        result = await client.call_tool("graphql_mutation", {"query": DELETE})
    assert response_in(result) == {"data": {"pets": {"delete_pet": True}}}


@pytest.mark.parametrize(
    ("query", "is_error"),
    [
        ("{ pets {", True),
        ("{ pets { get_pet(id: 404) { id } } }", True),
        ("{ pets { get_pet(id: 404) { id } list_pets { id } } }", False),
    ],
)
async def test_a_result_is_an_error_when_nothing_succeeded(simple, query, is_error):
    async with connected(simple) as client:
        result = await client.call_tool("graphql_query", {"query": query})
    assert response_in(result)["errors"]
    assert result.is_error is is_error


@pytest.mark.parametrize("variables", [{"id": 2**70}, f'{{"id": {2**70}}}'])
async def test_variables_are_an_object_or_json_text(simple, variables):
    async with connected(simple) as client:
        result = await client.call_tool("graphql_query", {"query": GET_PET, "variables": variables})
    assert response_in(result)["data"]["pets"]["get_pet"] == {"id": 2**70}


async def test_a_bad_argument_is_named(simple):
    async with connected(simple) as client:
        for arguments, words in [
            ({}, "'query' is required"),
            ({"query": 5}, "'query' must be a string"),
            ({"qeury": "{ a }"}, "'qeury' is unknown. Did you mean 'query'?"),
            ({"query": GET_PET, "variables": "{id: 1}"}, "'variables' is not valid JSON"),
            ({"query": GET_PET, "variables": [1]}, "'variables' must be an object"),
            ({"query": GET_PET, "variables": "[" * 50_000}, "'variables' nests too deeply"),
        ]:
            assert words in message_in(await client.call_tool("graphql_query", arguments))


async def test_each_call_has_one_line_in_the_log_and_no_argument_is_in_it(simple, caplog):
    caplog.set_level("INFO", "gqlmcp.request")
    async with connected(simple) as client:
        await client.call_tool("get_schema")
        await client.call_tool("graphql_query", {"secret": "secret"})
        await client.call_tool("secret")
        await client.call_tool("graphql_query", {"query": "query Notes { misc { notes } }"})
    records = [record for record in caplog.records if record.name == "gqlmcp.request"]
    assert [(record.fields["operation"], record.fields["status"]) for record in records] == [
        ("get_schema", "ok"),
        ("graphql_query", "refused"),
        (None, "refused"),
        ("Notes", "ok"),
    ]
    assert not any("secret" in record.getMessage() for record in records)


async def test_each_caller_is_itself(simple, revision):
    for headers, name in (({"authorization": "Bearer one"}, "Bearer one"), (None, "nobody")):
        async with connected(simple, revision, headers) as client:
            result = await client.call_tool("graphql_query", {"query": "{ misc { whoami } }"})
        assert response_in(result)["data"]["misc"]["whoami"] == name


async def test_an_image_is_sent_once_as_image_content(simple, revision):
    query = "{ pets { one: get_picture(id: 1) { size bytes: base64 } } }"
    async with connected(simple, revision) as client:
        result = await client.call_tool("graphql_query", {"query": query})
    assert (result.content[1].mime_type, result.content[1].data) == ("image/png", PICTURE_TEXT)
    assert response_in(result) == {
        "data": {"pets": {"one": {"size": 90_008, "bytes": "(sent as image 1 of this result)"}}}
    }


async def test_an_image_past_the_limit_is_left_out_and_reported():
    query = "{ pets { a: get_picture(id: 1) { base64 } b: get_picture(id: 2) { base64 } } }"
    with served(max_image_bytes=100_000) as url:
        async with connected(url) as client:
            result = await client.call_tool("graphql_query", {"query": query})
    [error] = response_in(result)["errors"]
    assert [block.type for block in result.content] == ["text", "image"]
    assert error["extensions"]["code"] == "RESULT_TRUNCATED"
    assert response_in(result)["data"]["pets"][error["path"][1]] == {"base64": "(left out)"}


async def test_following_the_advice_of_a_cut_gives_the_rest(simple):
    query = "{ pets { list_pets(limit: 2500) %s { id name owner { name } } } }"
    async with connected(simple) as client:
        first = await client.call_tool("graphql_query", {"query": query % ""})
        [notice] = response_in(first)["errors"]
        directive = f"@slice(offset: {notice['extensions']['kept']})"
        second = await client.call_tool("graphql_query", {"query": query % directive})
    assert directive in notice["message"]
    assert 79_000 < len(first.content[0].text.encode()) <= 80_000
    assert not first.is_error
    pages = [response_in(result)["data"]["pets"]["list_pets"] for result in (first, second)]
    assert [pet["id"] for page in pages for pet in page] == list(range(2_500))


async def test_a_write_with_a_large_answer_is_still_a_success(simple):
    query = 'mutation { pets { breed_pets(body: ["a"]) { id name owner { name } } } }'
    async with connected(simple) as client:
        result = await client.call_tool("graphql_mutation", {"query": query})
    assert not result.is_error
    assert "do not repeat it" in response_in(result)["errors"][0]["message"]


async def test_a_document_of_several_operations_takes_the_name_that_its_error_asks_for(simple):
    query = "query A { misc { whoami } } query B { misc { notes } }"
    async with connected(simple) as client:
        assert "operationName" in message_in(await client.call_tool("graphql_query", {"query": query}))
        result = await client.call_tool("graphql_query", {"query": query, "operationName": "B"})
    assert response_in(result) == {"data": {"misc": {"notes": "Feed twice a day."}}}
