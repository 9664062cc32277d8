import json
import os
import subprocess
import sys

import pytest

from tests.collector import otlp_collector
from tests.servers import ROOT, serving

pytest.importorskip("opentelemetry.sdk")


def python(*arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def recorded():
    return json.loads(python("-m", "tests.upstream.traced_run"))


def test_route_spans_are_children_of_the_query(recorded):
    spans = recorded["spans"]
    parent = spans["graphql.execute"]["context"]["span_id"]
    assert [spans[name]["parent_id"] for name in ("GET /echo/{word}", "GET /stuck")] == [parent, parent]
    assert spans["GET /echo/{word}"]["attributes"]["http.response.status_code"] == 200


def test_a_route_gets_its_spans_traceparent_and_no_baggage(recorded):
    ids = recorded["spans"]["GET /echo/{word}"]["context"]
    assert recorded["after"]["traceparent"].split("-")[1:3] == [ids["trace_id"][2:], ids["span_id"][2:]]
    assert recorded["after"]["baggage"] is None


def test_without_an_sdk_no_header_is_added(recorded):
    assert recorded["before"] == {"traceparent": None, "baggage": None}


def test_queueing_and_timeouts_are_events(recorded):
    span = recorded["spans"]["GET /stuck"]
    assert [event["name"] for event in span["events"]] == ["route.queue", "route.timeout"]
    assert (span["status"]["status_code"], span["attributes"]["error.type"]) == ("ERROR", "TIMEOUT")


def test_metrics_are_kept_by_operation(recorded):
    counted = {
        name.removeprefix("gqlmcp.route."): {
            point["attributes"]["gqlmcp.field"]: point.get("value", point.get("count")) for point in points
        }
        for name, points in recorded["metrics"].items()
    }
    both = {"t.echo": 1, "t.stuck": 1}
    assert counted == {"calls": both, "duration": both, "queue_wait": both, "errors": {"t.stuck": 1}}


def test_no_credential_or_argument_is_recorded(recorded):
    assert "s3cret" not in json.dumps(recorded)


def test_the_standard_variables_switch_on_export():
    collector, received = otlp_collector()
    with serving(collector) as url:
        query = ("query", "tests.upstream.traced_run:app", "-q", '{ t { echo(word: "s3cret") } }')
        python("-m", "gqlmcp", *query, OTEL_EXPORTER_OTLP_ENDPOINT=url, no_proxy="127.0.0.1")
    assert b"graphql.execute" in b"".join(received["traces"])
    assert b"s3cret" not in b"".join(received["traces"])
    assert b"gqlmcp.route.calls" in b"".join(received["metrics"])
