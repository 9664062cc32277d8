"""One test, so that Prefect starts once however the tests are spread over workers."""

import asyncio
import json
from random import Random

import pytest
from fastmcp import Client

from tests.real.live import PREFECT_ALONE, PREFECT_READS, live
from tests.real.prefect_steps import steps_leave_the_state_that_plain_http_does
from tests.real.whole_lists import assert_whole, sql

pytestmark = pytest.mark.heavy


def test_prefect_answers_as_over_http(tmp_path):
    with live("prefect", tmp_path, "/api/openapi.json", PREFECT_READS, **PREFECT_ALONE) as prefect:
        asyncio.run(an_mcp_client_creates_a_flow_and_reads_it_back(prefect))
        flows = create_filter_and_page(prefect)
        a_partial_update_changes_only_what_it_names(prefect, flows[0])
        runs_come_with_the_names_of_their_flow_and_deployment(prefect, flows)
        steps_leave_the_state_that_plain_http_does(prefect)
        lists_are_whole(prefect, flows[3], tmp_path)
        links_count_runs_from_either_side(prefect, tmp_path)


async def an_mcp_client_creates_a_flow_and_reads_it_back(prefect):
    async with Client(f"{prefect.http.base_url}/mcp") as client:

        async def call(tool, query):
            return json.loads((await client.call_tool(tool, {"query": query})).content[0].text)["data"][
                "flows"
            ]

        made = await call(
            "graphql_mutation", 'mutation { flows { create_flow(body: {name: "etl"}) { id } } }'
        )
        key = made["create_flow"]["id"]
        read = await call("graphql_query", f'{{ flows {{ read_flow(id: "{key}") {{ id name }} }} }}')
    assert read == {"read_flow": {"id": key, "name": "etl"}}


def create_filter_and_page(prefect):
    bodies = [{"name": f"flow-{number}", "tags": ["odd" if number % 2 else "even"]} for number in range(5)]
    flows = [prefect.write("POST", "/api/flows/", body) for body in bodies]
    assert flows[0] == prefect.both("GET", "/api/flows/{id}", id=flows[0]["id"]).json()
    even = {"flows": {"tags": {"all_": ["even"]}}, "sort": "NAME_DESC"}
    assert prefect.both("POST", "/api/flows/filter", even).json() == flows[::-2]
    page = prefect.both("POST", "/api/flows/paginate", {**even, "page": 2, "limit": 2}).json()
    assert (page["results"], page["count"]) == (flows[:1], 3)
    assert prefect.both("POST", "/api/flows/paginate", {"limit": 10**6}).status_code == 422
    assert prefect.both("GET", "/api/flows/name/{name}", name="no such flow").status_code == 404
    return flows


def a_partial_update_changes_only_what_it_names(prefect, flow):
    body = {"flow_id": flow["id"], "tags": ["kept"], "description": "Kept.", "parameters": {"size": 2**40}}
    ours = prefect.write("POST", "/api/deployments/", {**body, "name": "ours", "version": "1"})["id"]
    theirs = prefect.http.post("/api/deployments/", json={**body, "name": "theirs", "version": "1"}).json()[
        "id"
    ]
    changes = {"paused": True, "version": None}
    assert prefect.write("PATCH", "/api/deployments/{id}", changes, id=ours) is True
    prefect.http.patch(f"/api/deployments/{theirs}", json=changes).raise_for_status()
    one, other = (prefect.both("GET", "/api/deployments/{id}", id=key).json() for key in (ours, theirs))
    assert {key for key in one if one[key] != other[key]} <= {"id", "name", "created", "updated", "labels"}
    assert one.items() >= {**body, **changes}.items()


def runs_come_with_the_names_of_their_flow_and_deployment(prefect, flows):
    deployment = prefect.write("POST", "/api/deployments/", {"flow_id": flows[1]["id"], "name": "nightly"})
    prefect.write("POST", "/api/deployments/{id}/create_flow_run", {}, id=deployment["id"])
    prefect.write("POST", "/api/flow_runs/", {"flow_id": flows[2]["id"]})

    def name_of(kind, key):
        return key and {"name": prefect.http.get(f"/api/{kind}/{key}").json()["name"]}

    by_hand = [
        {
            "id": run["id"],
            "flow": name_of("flows", run["flow_id"]),
            "deployment": name_of("deployments", run["deployment_id"]),
        }
        for run in prefect.http.post("/api/flow_runs/filter").json()
    ]
    answer = prefect.graphql("{ flow_runs { read_flow_runs { id flow { name } deployment { name } } } }")
    assert answer == {"data": {"flow_runs": {"read_flow_runs": by_hand}}}
    assert sorted(run["deployment"] is None for run in by_hand) == [False, True]


def lists_are_whole(prefect, flow, home):
    """Prefect pages in the body, and refuses more than 200 rows though its document names no maximum."""
    random = Random(0)
    for number in random.sample(range(10**6), 230):
        state = {"type": "FAILED" if random.random() < 0.15 else "COMPLETED"}
        body = {"flow_id": flow["id"], "name": f"run-{number}", "state": state}
        prefect.http.post("/api/flow_runs/", json=body).raise_for_status()
    truth = sql(home / ".prefect/prefect.db", "select name, state_type from flow_run")
    for field in ("read_flow_runs ROWS", "paginate_flow_runs { results ROWS }"):
        assert_whole(prefect.graphql, f"{{ flow_runs {{ {field} }} }}", truth, "name", "state_type")


def links_count_runs_from_either_side(prefect, home):
    """By a filter in the body, over several pages; and through a batch of the flows' ids."""
    counts = "select name, (select count(*) from flow_run where flow_id = flow.id) from flow"
    truth = dict(sql(home / ".prefect/prefect.db", counts))
    answer = prefect.graphql("""{ flows { read_flows @all { name flow_runs { n: id @count } } }
        flow_runs { read_flow_runs { flow { name } n: id @count } } }""")
    flows, runs = answer["data"]["flows"]["read_flows"], answer["data"]["flow_runs"]["read_flow_runs"]
    assert {flow["name"]: flow["flow_runs"][0]["n"] for flow in flows} == truth
    assert {run["flow"]["name"]: run["n"] for run in runs} == {name: n for name, n in truth.items() if n}
