"""Plain integers on the hot path, turned into Prometheus text only when scraped."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from likewise.finding import Finding
from likewise.policy import Mode
from likewise.pool import Check, Pools
from likewise.reasons import Reason
from likewise_sidecar.auditor import Auditor
from likewise_sidecar.backends import Backends
from likewise_sidecar.counts import Counts
from likewise_sidecar.link import ControlLink
from likewise_sidecar.writer import Writer


@dataclass(eq=False)
class Metrics(Collector):
    counts: Counts
    link: ControlLink
    backends: Backends
    writer: Writer
    auditor: Auditor

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily("likewise_requests", "Requests.", labels=["outcome", "reason"])
        for reason in Reason:
            requests.add_metric(["hit" if reason.is_hit else "miss", reason], self.counts.outcomes[reason])
        yield requests

        unreported = CounterMetricFamily(
            "likewise_usage_unreported",
            "Replies whose tokens the provider did not report.",
            labels=["account"],
        )
        books = self.counts.books()
        for kind in ("spent", "saved", "shadow"):
            account = books.total(kind)
            total = CounterMetricFamily(f"likewise_tokens_{kind}", f"Tokens {kind}.", labels=["type"])
            for name in ("input", "output"):
                total.add_metric([name], account.tokens.get(name, 0))
            unreported.add_metric([kind], account.calls - account.reported.get("output", 0))
            yield total
        yield unreported

        is_open = GaugeMetricFamily("likewise_breaker_open", "1 while it is skipped.", labels=["dependency"])
        failures = CounterMetricFamily(
            "likewise_dependency_failures", "Calls that failed or ran late.", labels=["dependency"]
        )
        for dependency in (self.backends.embedder, self.backends.index):
            is_open.add_metric([dependency.name], dependency.breaker.is_open)
            failures.add_metric([dependency.name], dependency.failures)
        yield from (is_open, failures)

        yield CounterMetricFamily(
            "likewise_entries_written", "Entries put in the index.", self.writer.written
        )
        yield CounterMetricFamily(
            "likewise_entries_dropped", "Entries that never got there.", self.writer.dropped
        )
        snapshot = self.link.snapshot
        yield GaugeMetricFamily(
            "likewise_policy_generation",
            "The policy in force; 0 if none.",
            snapshot.generation if snapshot else 0,
        )
        yield from self._errors(
            *((snapshot.pools, snapshot.rules.spec.mode) if snapshot else (Pools(), Mode.SERVE))
        )

    def _errors(self, pools: Pools, mode: Mode) -> Iterator[Metric]:
        checks = CounterMetricFamily(
            "likewise_checks", "Stored answers compared.", labels=["check", "finding"]
        )
        for labels in product(Check, Finding):
            checks.add_metric(labels, self.auditor.findings[labels])
        rate = GaugeMetricFamily(
            "likewise_wrong_hit_rate", "Over all replicas; absent if unknown.", labels=["bound"]
        )
        for bound, value in zip(("estimate", "low", "high"), pools.errors(mode).rate() or (), strict=False):
            rate.add_metric([bound], value)
        yield from (checks, rate)
        yield GaugeMetricFamily(
            "likewise_pools_stopped", "Pools over their error budget.", len(pools.stopped)
        )
        yield CounterMetricFamily("likewise_feedback", "Hits reported as wrong.", self.counts.reported_wrong)
