import json
import subprocess

import pytest

from tests.outside import installed
from tests.server import office
from tests.server.calls import JSON, ME, answer, ask, http, site

NEWER = "application/graphql-response+json"
ECHO = "mutation($body: JSON!) { desk { echo(body: $body) } }"
AUDIT = """
const results = await (await import("graphql-http")).auditServer({ url: process.argv[1] });
console.log(JSON.stringify(results.map(({ status, name }) => [status, name])));
"""


@pytest.fixture(scope="module")
def app():
    return office.create()


@pytest.fixture(scope="module")
def url(app):
    with site(app, allow_mutation=True) as base:
        yield f"{base}/graphql"


def test_get_runs_a_query_with_its_variables_and_name(url):
    query = "query A { __typename } query B($w: String) { desk { me(word: $w) { url } } }"
    response = http.get(url, params={"query": query, "variables": '{"w": "é"}', "operationName": "B"})
    assert answer(response)["data"]["desk"]["me"]["url"].endswith("/me?word=%C3%A9")
    assert response.headers["cache-control"] == "no-store"


def test_get_never_runs_a_mutation(url, app):
    response = http.get(url, params={"query": 'mutation { bank { transfer(name: "by-get") } }'})
    assert (response.status_code, response.headers["allow"]) == (405, "POST")
    assert "debit by-get" not in app.state.events


def test_numbers_in_variables_reach_the_app_digit_for_digit(url):
    sent = '{"big":1180591620717411303424,"exact":0.1234567890123456789012345}'
    response = http.post(url, headers=JSON, content=f'{{"query": "{ECHO}", "variables": {{"body": {sent}}}}}')
    assert answer(response)["data"]["desk"]["echo"] == sent


def test_a_body_saved_with_a_byte_order_mark_is_read(url):
    content = json.dumps({"query": "{ __typename }"}).encode("utf-8-sig")
    assert answer(http.post(url, headers=JSON, content=content)) == {"data": {"__typename": "Query"}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"query": ', "not valid JSON"),
        (b'{"query": "\xff"}', "not valid JSON"),
        (b'{"query": "\\ud800"}', "not valid JSON"),
        (b'{"query": "{a}", "variables": {"n": ' + b"9" * 5000 + b"}}", "not valid JSON"),
        (b"null", 'needs a "query"'),
        (b'{"operationName": "Unsaved"}', 'needs a "query"'),
        (b'[{"query": "{ __typename }"}]', "Batches"),
        (b'{"query": 1}', '"query" must be a string'),
        (b'{"query": "{a}", "variables": []}', '"variables" must be an object'),
        (b'{"query": "{a}", "operationName": {}}', '"operationName" must be a string'),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_malformed_body_is_a_400_that_names_the_cause(url, content, cause):
    response = http.post(url, headers=JSON, content=content)
    assert response.status_code == 400
    assert cause in response.json()["errors"][0]["message"]


@pytest.mark.parametrize(
    "query", ["", "query=%ff", "query={a}&variables={", "query={a}&variables=" + "[" * 5000]
)
def test_a_malformed_query_string_is_a_400(url, query):
    assert http.get(f"{url}?{query}").status_code == 400


@pytest.mark.parametrize(
    ("accept", "media_type", "status"),
    [
        ("*/*", "application/json", 200),
        ("text/html, */*;q=0.8", "application/json", 200),
        (f"{NEWER};q=0.5, application/json", "application/json", 200),
        (f"application/json;q=0.9, {NEWER}; charset=utf-8", NEWER, 400),
        ("application/json;q=0, */*", "application/json", 406),
        ("text/csv", "application/json", 406),
    ],
)
def test_accept_picks_the_media_type_and_the_status_of_a_bad_document(url, accept, media_type, status):
    response = ask(url, "{ nothing }", headers={"accept": accept})
    assert (response.headers["content-type"].split(";")[0], response.status_code) == (media_type, status)
    assert response.json().keys() == {"errors"}


def test_other_methods_are_refused(url):
    response = http.put(url, json={"query": ME})
    assert (response.status_code, response.headers["allow"]) == (405, "GET, POST")


def test_a_saved_operation_runs_by_its_name_alone(tmp_path):
    (tmp_path / "motto.graphql").write_text("query Motto { desk { me { motto } } }")
    with site(saved_operations=tmp_path, only_saved=True) as base:
        saved = http.post(f"{base}/graphql", json={"operationName": "Motto"})
        assert answer(saved)["data"]["desk"]["me"]["motto"] == "from the lifespan"
        assert "data" not in answer(ask(f"{base}/graphql"))


@pytest.mark.heavy
def test_every_graphql_http_audit_passes(url):
    folder = installed("npm", "node_modules", "graphql-http").parent.parent
    command = [installed("node", "bin") / "node", "--input-type=module", "-e", AUDIT, url]
    results = json.loads(subprocess.check_output(command, cwd=folder, timeout=60))
    assert [name for status, name in results if status != "ok"] == []
    assert len(results) == 61
