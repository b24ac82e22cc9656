"""The plans of requests that have just hit, by their very bytes, so that a busy one is not read again."""

import asyncio
from collections.abc import Hashable

from aiohttp import web
from msgspec.structs import replace

from likewise.plan import Plan, footprint
from likewise.snapshot import Snapshot
from likewise_sidecar import clock

MAX_REPEAT_BYTES = 64 * 1024
HELD_BYTES = 4 * 1024 * 1024
HELD_SECONDS = 10
"""Short, since a plan holds its prompt and its credential."""
PER_CALL_HEADERS = frozenset(
    {
        "b3",
        "baggage",
        "idempotency-key",
        "sentry-trace",
        "traceparent",
        "tracestate",
        "x-amzn-trace-id",
        "x-b3-parentspanid",
        "x-b3-spanid",
        "x-b3-traceid",
        "x-client-request-id",
        "x-correlation-id",
        "x-datadog-parent-id",
        "x-datadog-tags",
        "x-datadog-trace-id",
        "x-ms-client-request-id",
        "x-request-id",
    }
)
"""No plan depends on these, unless its policy names them. Every other header must be the same."""


class Repeats:
    def __init__(self) -> None:
        self._plans: dict[Hashable, Plan] = {}
        self._room = HELD_BYTES
        self._ignored: frozenset[bytes] = frozenset()

    def adopt(self, snapshot: Snapshot) -> None:
        self._ignored = frozenset(name.encode() for name in PER_CALL_HEADERS - snapshot.rules.headers)
        self._forget()

    def key(self, http: web.BaseRequest, body: bytes) -> Hashable:
        ignored = self._ignored
        return http.raw_path, body, *[pair for pair in http.raw_headers if pair[0].lower() not in ignored]

    def plan(self, key: Hashable, snapshot: Snapshot | None) -> Plan | None:
        plan = self._plans.get(key)
        if plan is None or plan.snapshot is not snapshot:
            return None
        return replace(plan, request=replace(plan.request, began=clock.now()))

    def keep(self, http: web.BaseRequest, body: bytes, plan: Plan) -> None:
        if len(body) > MAX_REPEAT_BYTES or self._room <= 0:
            return
        if not self._plans:
            asyncio.get_running_loop().call_later(HELD_SECONDS, self._forget)
        self._plans[self.key(http, body)] = plan
        self._room -= (
            2048 + footprint(body) + sum(300 + 3 * len(name + value) for name, value in http.raw_headers)
        )

    def _forget(self) -> None:
        self._plans, self._room = {}, HELD_BYTES
