"""The stream to the sidecars: policy and invalidations go down, reports come up."""

import asyncio
import contextlib
import math
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

import grpc
import msgspec
from cachetools import LRUCache

from likewise import keys
from likewise.errors import Unavailable
from likewise.invalidation import MAX_LOG_BYTES
from likewise.ledger import Books
from likewise.pool import Observation
from likewise.reasons import Reason
from likewise.snapshot import Endpoint
from likewise_control.invalidator import Invalidator
from likewise_control.registry import Published, Ref, Registry
from likewise_control.statistics import Statistics
from likewise_protos import control_pb2, control_pb2_grpc

HEARTBEAT_SECONDS = 1
MAX_SELECTOR_BYTES = MAX_LOG_BYTES // 3
Context = grpc.aio.ServicerContext[Any, Any]

_HEARTBEAT, _WITHDRAWN = control_pb2.Update(), control_pb2.Update(withdrawn=True)
_OBSERVATIONS = msgspec.json.Decoder(list[Observation])
_BOOKS = msgspec.json.Decoder(Books)
_REASONS = frozenset(Reason)
_MAX_REPORTED = 2**32


@dataclass(eq=False)
class Sidecar:
    ref: Ref | None
    """The gate may change this, `tenant` and `until` while the stream is open."""
    tenant: str = ""
    """The value of the pod label that names the tenant, where the policy has one."""
    until: float = math.inf
    """When the stream ends, on the monotonic clock, so that the sidecar proves itself anew."""
    generation: int = 0
    """As last reported."""
    is_used: bool = False
    since: float = field(default_factory=time.monotonic)


class Gate(Protocol):
    """What differs between one machine and a cluster."""

    async def admit(self, context: Context) -> Sidecar:
        """Finds out who calls, or aborts the call."""

    def is_current(self) -> bool:
        """False if the registry may have missed an invalidation."""

    def index(self, collections: Collection[str]) -> Endpoint:
        """With a token for these collections."""

    def embedder(self) -> Endpoint: ...


class ControlService(control_pb2_grpc.ControlServicer):
    def __init__(
        self, registry: Registry, invalidator: Invalidator, statistics: Statistics, gate: Gate
    ) -> None:
        self._registry = registry
        self._invalidator = invalidator
        self._statistics = statistics
        self._gate = gate
        self._updates: LRUCache[tuple[Ref, str], tuple[object, control_pb2.Update]] = LRUCache(1024)
        self.on_books: Callable[[Ref, Books], None] = lambda *_: None
        self.sidecars: set[Sidecar] = set()
        self.outcomes: defaultdict[Ref, Counter[str]] = defaultdict(Counter)

    async def Watch(
        self, request_iterator: AsyncIterator[control_pb2.Report], context: Context
    ) -> AsyncIterator[control_pb2.Update]:
        sidecar = await self._gate.admit(context)
        self.sidecars.add(sidecar)
        listening = asyncio.create_task(self._listen(sidecar, request_iterator))
        sent, due = None, 0.0
        try:
            while True:
                changed, is_current = self._registry.changed, self._gate.is_current()
                policy = self._policy(sidecar) if is_current else None
                state = (policy, sidecar.tenant, self._registry.space, self._registry.epoch)
                if state != sent or time.monotonic() >= due:
                    yield _HEARTBEAT if state == sent else self._update(policy, sidecar.tenant, state)
                    due = time.monotonic() + HEARTBEAT_SECONDS
                sent = state
                if not is_current or time.monotonic() >= sidecar.until:
                    return
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(max(due - time.monotonic(), 0) + 0.002):
                        await changed.wait()
        finally:
            listening.cancel()
            self.sidecars.discard(sidecar)

    async def _listen(self, sidecar: Sidecar, reports: AsyncIterator[control_pb2.Report]) -> None:
        async for report in reports:
            sidecar.generation = report.generation
            if report.observations and sidecar.ref:
                with contextlib.suppress(ValueError):
                    self._statistics.add(sidecar.ref, _OBSERVATIONS.decode(report.observations))
            requests = {
                each: min(report.outcomes[each], _MAX_REPORTED)
                for each in _REASONS.intersection(report.outcomes)
            }
            sidecar.is_used |= bool(requests)
            if sidecar.ref and (requests or report.books):
                self.outcomes[sidecar.ref].update(requests)
                with contextlib.suppress(ValueError):
                    books = _BOOKS.decode(report.books) if report.books else Books(time.time())
                    books.requests = {str(reason): count for reason, count in requests.items()}
                    self.on_books(sidecar.ref, books)

    def _policy(self, sidecar: Sidecar) -> Published | None:
        return self._registry.policies.get(sidecar.ref) if sidecar.ref else None

    def _update(self, policy: Published | None, label: str, state: object) -> control_pb2.Update:
        """Built once for all the sidecars that are in one state."""
        if policy is None:
            return _WITHDRAWN
        held = self._updates.get((policy.ref, label))
        if held is None or held[0] != state:
            update = control_pb2.Update(snapshot=self._snapshot(policy, label))
            held = self._updates[policy.ref, label] = state, update
        return held[1]

    def _snapshot(self, policy: Published, label: str) -> control_pb2.Snapshot:
        space, collections = self._registry.space, self._registry.collections(policy)
        source = policy.spec.tenant.source
        if source == "PodLabel":
            collections = {tenant: name for tenant, name in collections.items() if tenant == label}
        spec, log = policy.encoded
        return control_pb2.Snapshot(
            name=policy.ref.name,
            generation=policy.generation,
            spec=spec,
            log=log,
            pools=policy.pools,
            key=self._registry.key(policy),
            tenant={"Namespace": policy.ref.namespace, "PodLabel": label, "Header": ""}[source],
            space=space.id if space else "",
            dimension=space.dimension if space else 0,
            collections=collections,
            index=control_pb2.Endpoint(**asdict(self._gate.index(collections.values()))),
            embedder=control_pb2.Endpoint(**asdict(self._gate.embedder())),
        )

    async def Invalidate(
        self, request: control_pb2.InvalidateRequest, context: Context
    ) -> control_pb2.InvalidateResponse:
        sidecar = await self._gate.admit(context)
        if (policy := self._policy(sidecar)) is None:
            await context.abort(grpc.StatusCode.NOT_FOUND, "the policy is gone")
        selector = tuple(frozenset(group.marks) for group in request.selector)
        if not all(selector) or len(msgspec.json.encode(selector)) > MAX_SELECTOR_BYTES:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "the selector is empty or too large")
        if policy.spec.tenant.source == "PodLabel":
            if sidecar.tenant not in policy.tenants:
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, "the pod is of no allowed tenant")
            selector += keys.selector(b"", tenant=sidecar.tenant)
        try:
            outcome = await self._invalidator.invalidate(
                policy, selector, source="sidecar", only_if_stored=request.only_if_stored
            )
        except Unavailable as error:
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        return control_pb2.InvalidateResponse(number=outcome.number, removed=outcome.removed)
