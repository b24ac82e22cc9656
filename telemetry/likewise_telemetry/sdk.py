"""All that touches the OpenTelemetry SDK. It is slow to import, and so is loaded in the background."""

import importlib
import logging
import math
import os
import socket
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.prometheus import PrometheusMetricReader
from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.sdk.metrics import AlwaysOffExemplarFilter, MeterProvider
from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

from likewise_telemetry.instruments import Histogram, Reading, encodable
from likewise_telemetry.traces import Attributes, Kind

_PROTOCOLS = {"grpc": "grpc", "http/protobuf": "http"}
_W3C = TraceContextTextMapPropagator()
log = logging.getLogger(__name__)


def _setting(signal: str, name: str) -> str:
    names = f"OTEL_EXPORTER_OTLP_{signal}_{name}", f"OTEL_EXPORTER_OTLP_{name}"
    return next(filter(None, map(os.environ.get, names)), "").strip()


def _exporter(signal: str, module: str, name: str) -> Any:
    """None unless one is asked for: by the standard's default, every service would call localhost."""
    chosen = os.environ.get(f"OTEL_{signal}_EXPORTER", "").lower()
    if not ("otlp" in chosen if chosen else _setting(signal, "ENDPOINT")):
        return None
    protocol = _PROTOCOLS.get(_setting(signal, "PROTOCOL").lower() or "http/protobuf")
    if protocol is None:
        log.error("No %s are exported: the OTLP protocol must be grpc or http/protobuf.", signal.lower())
        return None
    try:
        return getattr(
            importlib.import_module(f"opentelemetry.exporter.otlp.proto.{protocol}.{module}"), name
        )()
    except Exception as error:
        log.error(
            "No %s are exported: check the OTEL_* variables (%s).", signal.lower(), type(error).__name__
        )
        return None


class Tracing:
    def __init__(self, resource: Resource, exporter: Any) -> None:
        from opentelemetry.sdk.trace import SpanLimits, TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor

        # Callers choose some values, such as the model's name.
        limits = SpanLimits(max_span_attribute_length=256)
        self.provider = TracerProvider(resource=resource, shutdown_on_exit=False, span_limits=limits)
        self.provider.add_span_processor(BatchSpanProcessor(exporter))
        self._tracer = self.provider.get_tracer("likewise")

    @contextmanager
    def span(self, name: str, kind: Kind, headers: Mapping[str, str] | None) -> Iterator[None]:
        parent = None if headers is None else _W3C.extract(headers, Context())
        # An exception's text may quote a prompt or a key, so only its type is kept.
        with self._tracer.start_as_current_span(
            name, parent, trace.SpanKind[kind], record_exception=False, set_status_on_exception=False
        ):
            try:
                yield
            except Exception as error:
                self.annotate({"error.type": type(error).__name__}, None)
                raise

    @contextmanager
    def shared_span(self, name: str, traceparents: Sequence[str], attributes: Attributes) -> Iterator[None]:
        with ExitStack() as spans:
            for parent in traceparents:
                spans.enter_context(self.span(name, "SERVER", {"traceparent": parent}))
                self.annotate(attributes, None)
            yield

    def annotate(self, attributes: Attributes, name: str | None) -> None:
        current = trace.get_current_span()
        if current.is_recording():
            current.set_attributes(
                {
                    key: encodable(value) if isinstance(value, str) else value
                    for key, value in attributes.items()
                    if value is not None
                }
            )
            if attributes.get("error.type"):
                current.set_status(trace.StatusCode.ERROR)
            if name:
                current.update_name(encodable(name[:128]))

    def traceparent(self) -> str | None:
        headers: dict[str, str] = {}
        if trace.get_current_span().is_recording():
            _W3C.inject(headers)
        return headers.get("traceparent")


class Sdk:
    """Its methods block, and are given readings that were taken on the event loop."""

    def __init__(self, service: str, histograms: Iterable[Histogram]) -> None:
        own = {
            "service.name": f"likewise-{service}",
            "service.instance.id": str(uuid.uuid4()),
            "host.name": socket.gethostname(),
        }
        resource = Resource.create(own).merge(OTELResourceDetector().detect())
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        readers: list[MetricReader] = [
            PrometheusMetricReader(scope_info_enabled=False, registry=self._registry)
        ]
        self.pusher = None
        if exporter := _exporter("METRICS", "metric_exporter", "OTLPMetricExporter"):
            # No thread of its own, which would read the service's state while that changes.
            self.pusher = PeriodicExportingMetricReader(exporter, math.inf)
            readers.append(self.pusher)
        provider = MeterProvider(readers, resource, AlwaysOffExemplarFilter(), shutdown_on_exit=False)
        self._meter = provider.get_meter("likewise")
        self._latest: dict[str, Reading] = {}
        self._scraping, self._declaring = threading.Lock(), threading.Lock()
        for each in histograms:
            each.bound = self._meter.create_histogram(
                each.name, each.unit, each.description, explicit_bucket_boundaries_advisory=each.bounds
            )
        exporter = _exporter("TRACES", "trace_exporter", "OTLPSpanExporter")
        self.tracing = Tracing(resource, exporter) if exporter else None

    def text(self, readings: Iterable[Reading]) -> bytes:
        with self._scraping:
            self._adopt(readings)
            return generate_latest(self._registry)

    def push(self, readings: Iterable[Reading]) -> None:
        if self.pusher:
            self._adopt(readings)
            self.pusher.collect()

    def _adopt(self, readings: Iterable[Reading]) -> None:
        with self._declaring:
            for each in readings:
                is_new, self._latest[each.name] = each.name not in self._latest, each
                if is_new:
                    create = getattr(self._meter, f"create_observable_{each.kind}")
                    create(each.name, [partial(self._observe, each.name)], "", each.description)

    def _observe(self, name: str, _: CallbackOptions) -> list[Observation]:
        return [Observation(value, labels) for labels, value in self._latest[name].points]
