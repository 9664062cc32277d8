"""OpenTelemetry spans and metrics. They hold no credential, argument value or exception text.

Each route call is a client span named `METHOD /path/{template}`, with the events `route.queue` (when it
gets its slot) and `route.timeout`. It counts in these metrics, by operation:

    gqlmcp.route.calls        counter
    gqlmcp.route.errors       counter, with the error's code as `error.type`
    gqlmcp.route.duration     histogram, seconds, queueing included
    gqlmcp.route.queue_wait   histogram, seconds
"""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache
from time import perf_counter
from typing import Any

from opentelemetry import metrics, propagate, trace
from opentelemetry.context import Context

from gqlmcp.errors import SettingsError

logger = logging.getLogger("gqlmcp.telemetry")

_NO_SPAN = nullcontext()
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


def _tracing() -> bool:
    return not isinstance(trace.get_tracer_provider(), (trace.ProxyTracerProvider, trace.NoOpTracerProvider))


def _metering() -> bool:
    # The API's stand-in for a missing provider has no public name; it is known by where it is defined.
    return not type(metrics.get_meter_provider()).__module__.startswith("opentelemetry.metrics")


def _provided() -> bool:
    return _tracing() or _metering()


_provided_at_first = cache(_provided)


def enabled() -> bool:
    """Whether a provider is set. Unless the OpenTelemetry SDK is imported, the first answer is kept."""
    return _provided() if "opentelemetry.sdk" in sys.modules else _provided_at_first()


@cache
def _tracer() -> trace.Tracer:
    return trace.get_tracer("gqlmcp")


def span(name: str, attributes: Mapping[str, Any] | None = None) -> AbstractContextManager[trace.Span | None]:
    """A span that is current inside the `with` block; None without an SDK."""
    if not (enabled() and _tracing()):
        return _NO_SPAN
    return _tracer().start_as_current_span(
        name, attributes=attributes, record_exception=False, set_status_on_exception=False
    )


class _Instruments:
    def __init__(self) -> None:
        meter = metrics.get_meter("gqlmcp")
        self.calls = meter.create_counter("gqlmcp.route.calls", "{call}", "Route calls.")
        self.errors = meter.create_counter("gqlmcp.route.errors", "{call}", "Route calls that failed.")
        self.duration, self.queue_wait = (
            meter.create_histogram(name, "s", description, explicit_bucket_boundaries_advisory=_SECONDS)
            for name, description in (
                ("gqlmcp.route.duration", "Time of a route call, queueing included."),
                ("gqlmcp.route.queue_wait", "Time that a route call waited for a slot."),
            )
        )


_instruments = cache(_Instruments)


class RouteTrace:
    """The span and the measurements of one route call. Its parent is the span current when it is made."""

    def __init__(self, method: str, path: str, field: str) -> None:
        self._attributes = {"http.request.method": method, "url.template": path, "gqlmcp.field": field}
        self._span = _tracer().start_span(
            f"{method} {path}", kind=trace.SpanKind.CLIENT, attributes=self._attributes
        )
        self._since = perf_counter()

    def headers(self) -> dict[str, str]:
        """`traceparent` and its kin. Baggage stays behind: callers write it, and apps may trust it."""
        carrier: dict[str, str] = {}
        propagate.inject(carrier, trace.set_span_in_context(self._span, Context()))
        return carrier

    def left_queue(self) -> None:
        waited = perf_counter() - self._since
        self._span.add_event("route.queue", {"gqlmcp.wait_seconds": waited})
        _instruments().queue_wait.record(waited, self._attributes)

    def timed_out(self, seconds: float, started: bool) -> None:
        self._span.add_event("route.timeout", {"gqlmcp.timeout_seconds": seconds, "gqlmcp.started": started})

    def end(self, status: int | None, error_code: str | None) -> None:
        instruments = _instruments()
        instruments.calls.add(1, self._attributes)
        instruments.duration.record(perf_counter() - self._since, self._attributes)
        if status is not None:
            self._span.set_attribute("http.response.status_code", status)
        if error_code is not None:
            instruments.errors.add(1, {**self._attributes, "error.type": error_code})
            self._span.set_attribute("error.type", error_code)
            self._span.set_status(trace.StatusCode.ERROR)
        self._span.end()


@contextmanager
def exporting() -> Iterator[None]:
    """Export what the standard OTEL_* variables ask for, unless the app set up a provider of its own."""
    traces = [] if _tracing() else _asked_exporters("TRACES")
    measures = [] if _metering() else _asked_exporters("METRICS")
    with ExitStack() as stack:
        try:
            if traces:
                stack.callback(_export_traces(traces).force_flush)
            if measures:
                stack.callback(_export_metrics(measures).force_flush)
        except ImportError:
            logger.warning("OTEL_* variables are set, but nothing is exported: install 'gqlmcp[otel]'.")
        yield


def _asked_exporters(signal: str) -> list[str]:
    """The names of their entry points. The variable is a list, separated by commas."""

    def otlp(option: str) -> str | None:
        return os.getenv(f"OTEL_EXPORTER_OTLP_{signal}_{option}") or os.getenv(f"OTEL_EXPORTER_OTLP_{option}")

    if os.getenv("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return []
    listed = os.getenv(f"OTEL_{signal}_EXPORTER", "").lower().replace(",", " ").split()
    otlp_name = "otlp_proto_grpc" if otlp("PROTOCOL") == "grpc" else "otlp_proto_http"
    names = listed or (["otlp"] if otlp("ENDPOINT") else [])
    return list(dict.fromkeys(otlp_name if name == "otlp" else name for name in names if name != "none"))


def _exporter(signal: str, name: str) -> Any:
    from importlib.metadata import entry_points

    for entry in entry_points(group=f"opentelemetry_{signal}_exporter", name=name):
        return entry.load()()
    raise SettingsError(
        f"The OTEL_* variables ask for the {signal} exporter {name!r}, which is not installed. "
        "'gqlmcp[otel]' brings OTLP over HTTP: set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf."
    )


def _resource() -> Any:
    from opentelemetry.sdk.resources import SERVICE_NAME, Resource

    resource = Resource.create()
    unnamed = str(resource.attributes[SERVICE_NAME]).startswith("unknown_service")
    return resource.merge(Resource({SERVICE_NAME: "gqlmcp"})) if unnamed else resource


def _export_traces(exporters: list[str]) -> Any:
    from opentelemetry.sdk.trace import Span, SpanProcessor, TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    class Redacting(SpanProcessor):
        """With a provider FastAPI makes spans too, and a URL holds arguments and perhaps an API key."""

        def on_start(self, span: Span, parent_context: Context | None = None) -> None:
            for name in {"url.path", "url.query"}.intersection(span.attributes or ()):
                span.set_attribute(name, "REDACTED")

    provider = TracerProvider(resource=_resource())
    provider.add_span_processor(Redacting())
    for name in exporters:
        provider.add_span_processor(BatchSpanProcessor(_exporter("traces", name)))
    trace.set_tracer_provider(provider)
    return provider


def _export_metrics(exporters: list[str]) -> Any:
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader

    made = [_exporter("metrics", name) for name in exporters]
    # Prometheus is scraped, so its entry point gives a reader rather than an exporter.
    readers = [
        each if isinstance(each, MetricReader) else PeriodicExportingMetricReader(each) for each in made
    ]
    provider = MeterProvider(readers, resource=_resource())
    metrics.set_meter_provider(provider)
    return provider
