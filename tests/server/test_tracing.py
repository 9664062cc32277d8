"""The real SDK and OTLP exporter, switched on by variables alone, against a collector on loopback."""

import json
import os
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.child.environments import twin
from tests.cli.running import gqlmcp
from tests.collector import otlp_collector
from tests.server.calls import ME, OFFICE, answer, ask, bearer
from tests.server.mcp.clients import NEW
from tests.servers import ROOT, gqlmcp_serve, serving

TWO_CALLS = 'query Two { desk { me(word: "hush") { traceparent } late: me(seconds: 30) { pid } } }'
OUTER_TRACE, OUTER_SPAN = "ab" * 16, "cd" * 8


@pytest.fixture(scope="module", params=["own", pytest.param("child", marks=pytest.mark.heavy)])
def exported(request):
    collector, bodies = otlp_collector()
    with serving(collector) as endpoint:
        environment = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OTEL_SERVICE_NAME": "office"}
        python = ("--python", twin()) if request.param == "child" else ()
        with gqlmcp_serve(OFFICE, *python, "--request-timeout", "1", env=environment) as served:
            by_mcp = answer(ask(f"{served.url}/mcp", TWO_CALLS, headers=bearer("hush-token"), revision=NEW))
            parent = {"traceparent": f"00-{OUTER_TRACE}-{OUTER_SPAN}-01"}
            ask(f"{served.url}/graphql", "{ desk { tree { name } } }", headers=parent)
    traces = [
        each
        for body in bodies["traces"]
        for each in ExportTraceServiceRequest.FromString(body).resource_spans
    ]
    measured = [
        ExportMetricsServiceRequest.FromString(body).resource_metrics[0] for body in bodies["metrics"]
    ]
    return SimpleNamespace(
        traceparent=by_mcp["data"]["desk"]["me"]["traceparent"],
        bytes=b"".join(bodies["traces"] + bodies["metrics"]),
        spans=[span for each in traces for scope in each.scope_spans for span in scope.spans],
        metrics={
            metric.name: metric
            for each in measured
            for scope in each.scope_metrics
            for metric in scope.metrics
        },
    )


def ancestry(spans, span_id):
    by_id = {span.span_id: span for span in spans}
    while span := by_id.get(span_id):
        yield span
        span_id = span.parent_span_id


def test_one_trace_runs_from_the_tool_to_the_header_that_the_route_got(exported):
    _, trace_id, span_id, _ = exported.traceparent.split("-")
    route, execute, tool, *_ = ancestry(exported.spans, bytes.fromhex(span_id))
    assert (route.name, execute.name, tool.name) == ("GET /me", "graphql.execute", "tools/call graphql_query")
    assert {span.trace_id.hex() for span in (route, execute, tool)} == {trace_id}
    calls = [span for span in exported.spans if span.parent_span_id == execute.span_id]
    events = sorted([event.name for event in span.events] for span in calls)
    assert events == [["route.queue"], ["route.queue", "route.timeout"]]


def test_fastapis_own_span_is_a_child_of_the_call(exported):
    span_id = bytes.fromhex(exported.traceparent.split("-")[2])
    assert [span.name for span in exported.spans if span.parent_span_id == span_id] == ["GET /me"]


def test_graphql_continues_the_callers_trace(exported):
    ours = [span for span in exported.spans if span.trace_id.hex() == OUTER_TRACE]
    assert {"graphql.execute", "GET /tree"} <= {span.name for span in ours}


def test_metrics_count_each_operation(exported):
    def by_path(name):
        return {
            next(
                each.value.string_value for each in point.attributes if each.key == "url.template"
            ): point.as_int
            for point in exported.metrics[name].sum.data_points
        }

    assert by_path("gqlmcp.route.calls") == {"/me": 2, "/tree": 1}
    assert by_path("gqlmcp.route.errors") == {"/me": 1}
    for name in ("gqlmcp.route.duration", "gqlmcp.route.queue_wait"):
        assert sum(point.count for point in exported.metrics[name].histogram.data_points) == 3


def test_no_credential_or_argument_is_exported_even_in_the_apps_own_spans(exported):
    assert b"office" in exported.bytes
    assert b"hush" not in exported.bytes


def test_several_exporters_can_be_listed():
    collector, received = otlp_collector()
    with serving(collector) as url:
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": url,
            "OTEL_TRACES_EXPORTER": "otlp,console",
            "OTEL_METRICS_EXPORTER": "console, OTLP,",
            "no_proxy": "127.0.0.1",
        }
        done = gqlmcp("query", OFFICE, "-q", ME, cwd=ROOT, env=variables)
    assert "desk" in json.loads(done.stdout)["data"]
    for signal, name in {"traces": "graphql.execute", "metrics": "gqlmcp.route.calls"}.items():
        assert name.encode() in b"".join(received[signal])
        assert f'"name": "{name}"' in done.stderr
