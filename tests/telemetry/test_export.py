"""What a collector, Prometheus and a log reader get from running services."""

import asyncio
import json
import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import httpx
import pytest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from likewise.distinct import WINDOW_SECONDS, Distinct
from likewise_cli.tour import free_ports
from likewise_sidecar.embedder_client import EmbedderClient
from likewise_telemetry import traces
from likewise_telemetry.instruments import counter
from likewise_telemetry.sdk import Sdk
from tests.support.monitoring import unexported
from tests.support.served import LIKEWISE, Caller, Served, chat, eventually

STORED, REWORDED = "How do I change my password?", "What's the way to change my password?"
PRICES = [{"model": "stand-in", "input": 1, "output": 2}]


class Collector:
    """Takes traces over gRPC and metrics over HTTP."""

    def __init__(self):
        self.traces, self.metrics = traces, metrics = [], []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                metrics.append(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response_only(200)
                self.end_headers()

        export = grpc.unary_unary_rpc_method_handler(lambda body, _: traces.append(body) or b"")
        service = "opentelemetry.proto.collector.trace.v1.TraceService"
        handlers = [grpc.method_handlers_generic_handler(service, {"Export": export})]
        self.grpc = grpc.server(ThreadPoolExecutor(2), handlers)
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self.http.server_port}",
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"http://127.0.0.1:{self.grpc.add_insecure_port('127.0.0.1:0')}",
            "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL": "grpc",
            "OTEL_BSP_SCHEDULE_DELAY": "100",
            "OTEL_METRIC_EXPORT_INTERVAL": "500",
        }
        self.grpc.start()
        threading.Thread(target=self.http.serve_forever, daemon=True).start()

    def spans(self, traceparent):
        return [
            (attributes(resource.resource)["service.name"], span)
            for body in list(self.traces)
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in resource.scope_spans
            for span in scope.spans
            if span.trace_id.hex() == traceparent.split("-")[1]
        ]

    def metric_names(self):
        return {
            metric.name
            for body in list(self.metrics)
            for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics
            for scope in resource.scope_metrics
            for metric in scope.metrics
        }


def attributes(holder):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in holder.attributes}


def new_parent(flags="01"):
    return f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-{flags}"


@pytest.fixture(scope="module")
def collector():
    collector = Collector()
    yield collector
    collector.grpc.stop(0)
    collector.http.shutdown()


@pytest.fixture(scope="module")
def cache(collector, _provider, tmp_path_factory):
    folder, env = tmp_path_factory.mktemp("observed"), os.environ | collector.env
    with Served(folder, _provider.url, env=env, prices=PRICES) as served:
        served.samples()  # It answers once the SDK has loaded.
        yield served


@pytest.fixture
def app(cache, provider):
    cache.apply(prices=PRICES)
    app = Caller(cache.url)
    app.ask(STORED)
    return app


def test_one_trace_follows_the_caller_through_every_stage_and_into_the_embedder(cache, collector, app):
    parent = new_parent()
    # An audited hit passes every stage, and the provider too.
    cache.apply(prices=PRICES, match={"auditRate": 1})
    asked = app.ask(REWORDED, headers={"traceparent": parent})
    assert asked.reason == "audit"

    def paths():
        spans = {span.span_id.hex(): (service, span) for service, span in collector.spans(parent)}

        def path(id):
            if id not in spans:
                return "caller" if id == parent.split("-")[2] else "lost"
            service, span = spans[id]
            name = span.name.split()[0] + ("@embedder" if service == "likewise-embedder" else "")
            return f"{path(span.parent_span_id.hex())}/{name}"

        return {path(id).removeprefix("caller/likewise"): span for id, (_, span) in spans.items()}

    stages = (
        "",
        "/get",
        "/embed",
        "/embed/embeddings@embedder",
        "/search",
        "/verify",
        "/verify/entail@embedder",
    )
    wanted = {"", "/screen", "/chat", *(f"/lookup{each}" for each in stages)}
    eventually(lambda: wanted <= paths().keys(), 10)
    assert all(path.startswith("/") for path in paths() if path)
    assert attributes(paths()[""])["likewise.reason"] == "audit"
    call = attributes(paths()["/chat"])
    assert (call["gen_ai.provider.name"], call["gen_ai.request.model"]) == ("openai", "stand-in")
    assert call["gen_ai.usage.input_tokens"] == asked.reply.usage.prompt_tokens
    assert "gen_ai.usage.cache_creation.input_tokens" not in call


async def test_lookups_that_share_a_message_each_reach_the_embedders_trace(cache, collector, monkeypatch):
    parents = [new_parent() for _ in range(3)]
    monkeypatch.setattr(traces, "traceparent", iter(parents).__next__)
    client = EmbedderClient(cache.address("embedder"))
    await asyncio.gather(*(client.embed(text) for text in ("one", "two", "three")))
    await client.close()
    for parent in parents:
        ((_, span),) = eventually(lambda parent=parent: collector.spans(parent), 10)
        assert attributes(span)["likewise.items"] == 3


def test_a_caller_that_does_not_sample_gets_no_spans_and_a_bad_header_does_no_harm(collector, app):
    unsampled, sampled = new_parent("00"), new_parent()
    for parent in (unsampled, "00-nonsense", sampled):
        assert app.ask(STORED, headers={"traceparent": parent}).reason == "exact"
    ((_, span),) = eventually(lambda: collector.spans(sampled), 10)
    assert attributes(span)["likewise.outcome"] == "hit" and not collector.spans(unsampled)


def test_all_that_the_chart_queries_is_exported_and_holds_no_text(cache, collector, app):
    prompts, answers = (f"likewise_distinct_{each}" for each in ("prompts", "answers"))
    before = cache.metric(prompts), cache.metric(answers)
    assert [app.ask(each).reason for each in (REWORDED, REWORDED, "how do i change my password")] == [
        "similar"
    ] * 3
    assert (cache.metric(prompts), cache.metric(answers)) == (before[0] + 2, before[1] + 1)
    cache.apply(prices=PRICES, match={"auditRate": 1})
    assert app.ask(REWORDED).reason == "audit"

    def samples():
        return cache.samples() + cache.samples("/metrics/embedder")

    eventually(lambda: any(each.name == "likewise_wrong_hit_rate" for each in samples()), 10)
    assert not unexported(samples())
    pushed = {"likewise.requests", "likewise.stage.duration", "likewise.embedder.batch_size"}
    eventually(lambda: pushed <= collector.metric_names(), 10)
    everything = f"{samples()}{collector.traces}{collector.metrics}{cache.log}"
    assert "password" not in everything and app.key not in everything
    assert not cache.errors("sidecar") and not cache.errors("embedder")


def test_what_is_not_reported_or_not_priced_has_no_series_and_labels_stay_bounded(cache, app):
    app.ask("Define loam.", model="unpriced")
    app.ask("Define loam.", model="silent", stream=True)

    def exported(model):
        own = (each for each in cache.samples() if each.labels.get("model") == model)
        return {each.name.removeprefix("likewise_") for each in own}

    assert "tokens_spent_total" in exported("unpriced") - exported("silent")
    assert "dollars_spent_total" in exported("stand-in") - exported("unpriced") - exported("silent")
    assert cache.metric("likewise_usage_unreported_total", model="silent", type="input") == 1

    with httpx.Client(base_url=cache.url, headers={"authorization": f"Bearer {app.key}"}) as client:
        for number in range(100):
            body = chat("What time is it right now?", model=f"{number}{'m' * 500}")
            client.post("/chat/completions", json=body).raise_for_status()
    models = {each.labels.get("model", "") for each in cache.samples()}
    assert len(models) < 70 and max(map(len, models)) <= 100 and "(other)" in models


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_a_collector_that_hangs_holds_up_neither_requests_nor_the_end(protocol, provider, tmp_path):
    port, admin, api = free_ports(3)
    upstream = json.dumps({"name": "openai", "url": provider.url})
    command = [LIKEWISE, "sidecar", f"--upstream={upstream}", f"--control=unix:{tmp_path}/none"]
    command += [f"--port={port}", f"--admin-port={admin}", f"--grpc-port={api}"]
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(30)
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{mute.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
            "OTEL_EXPORTER_OTLP_TIMEOUT": "600",
            "OTEL_EXPORTER_OTLP_HEADERS": "a key without its name: sesame",
            "OTEL_METRIC_EXPORT_INTERVAL": "10",
            "OTEL_BSP_SCHEDULE_DELAY": "10",
        }
        process = subprocess.Popen(command, env=os.environ | env, stderr=subprocess.PIPE, text=True)
        try:
            with mute.accept()[0]:
                assert Caller(f"http://127.0.0.1:{port}/openai").ask(STORED).reason == "no-policy"
                assert "likewise_requests_total" in httpx.get(f"http://127.0.0.1:{admin}/metrics").text
                process.terminate()
                log = process.communicate(timeout=15)[1]
        finally:
            process.kill()
    assert process.returncode == 0 and "sesame" not in log and "OTEL_* variable" in log


def test_the_sdk_is_not_on_the_sidecars_way_up():
    script = "import sys, likewise_cli.main, likewise_sidecar.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "opentelemetry" not in loaded and "prometheus_client" not in loaded


def test_an_error_is_a_json_line_with_its_trace_and_without_its_text(tmp_path):
    script = """
import logging, sys
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from likewise_cli import logs
from likewise_telemetry import sdk, traces
logs.configure("sidecar", quiet=False)
traces.tracing = sdk.Tracing(Resource({}), InMemorySpanExporter())
with traces.span("request", "SERVER", {"traceparent": sys.argv[1]}):
    logging.getLogger("any").error("It failed.", exc_info=ValueError("a prompt"))
"""
    parent, served = new_parent(), Served(tmp_path, "http://unused.invalid")
    with served.log_file.open("w") as log:
        subprocess.run([sys.executable, "-c", script, parent], stderr=log, check=True)
    (line,) = served.errors("sidecar")
    assert (line["message"], line["exception"]) == ("It failed.", "ValueError")
    assert line["trace_id"] == parent.split("-")[1]


def test_a_label_that_is_not_text_spoils_no_scrape():
    reading = counter("calls", "Calls.", {("bad\udcff",): 1}, "model")
    assert b'calls_total{model="bad' in Sdk("test", ()).text([reading])


def test_distinct_values_are_counted_closely_and_then_forgotten():
    seen, now = Distinct(), time.monotonic()
    for number in range(3000):
        seen.add(str(number % 300), now)
    assert seen.count(now) == 300
    for number in range(100_000):
        seen.add(str(number), now)
    assert seen.count(now + WINDOW_SECONDS / 2) == pytest.approx(100_000, rel=0.2)
    assert seen.count(now + WINDOW_SECONDS) == 0
