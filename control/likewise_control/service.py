"""The stream to the sidecars: policy and invalidations go down, reports come up."""

import asyncio
import contextlib
import math
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

import grpc
import msgspec
from cachetools import LRUCache

from likewise import invalidation, keys
from likewise.errors import Unavailable
from likewise.invalidation import LATE_WRITE_SECONDS, Invalidation, size_of
from likewise.ledger import Books
from likewise.pool import Observation
from likewise.reasons import Reason
from likewise.snapshot import Endpoint
from likewise_control import clock
from likewise_control.invalidator import Invalidator
from likewise_control.registry import Published, Ref, Registry
from likewise_control.statistics import Statistics
from likewise_protos import control_pb2, control_pb2_grpc

HEARTBEAT_SECONDS = 1
MAX_SELECTOR_BYTES, MAX_REQUEST_BYTES = 21 * 1024, 128 * 1024
Context = grpc.aio.ServicerContext[Any, Any]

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
    heard: int = 0
    """Both as last reported."""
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
        self._updates: LRUCache[tuple[Ref, str], tuple[object, control_pb2.Snapshot]] = LRUCache(1024)
        self.on_books: Callable[[Ref, Books], None] = lambda *_: None
        self.sidecars: set[Sidecar] = set()
        self._departed: set[Sidecar] = set()
        self._purges: set[asyncio.Task[int | None]] = set()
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
                    update = (
                        control_pb2.Update() if state == sent else self._update(policy, sidecar.tenant, state)
                    )
                    update.time = clock.now()
                    yield update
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
            # It may not know yet that its stream has ended, and go on writing.
            self._departed.add(sidecar)
            asyncio.get_running_loop().call_later(LATE_WRITE_SECONDS, self._departed.discard, sidecar)

    def heard(self, policy: Published) -> int:
        """The number up to which none of these sidecars can still write what a record picks."""
        sidecars = (each for each in self.sidecars | self._departed if each.ref == policy.ref)
        return min([policy.log.head, *(each.heard for each in sidecars)])

    async def _listen(self, sidecar: Sidecar, reports: AsyncIterator[control_pb2.Report]) -> None:
        async for report in reports:
            sidecar.generation, sidecar.heard = report.generation, report.heard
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
            return control_pb2.Update(withdrawn=True)
        held = self._updates.get((policy.ref, label))
        if held is None or held[0] != state:
            held = self._updates[policy.ref, label] = state, self._snapshot(policy, label)
        return control_pb2.Update(snapshot=held[1])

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
        policy, records = await self._record([request], context)
        removed = await self._invalidator.purge(policy, records)
        return control_pb2.InvalidateResponse(number=records[0].number, removed=removed)

    async def Record(
        self, request: control_pb2.RecordRequest, context: Context
    ) -> control_pb2.InvalidateResponse:
        policy, records = await self._record(request.invalidations, context)
        self._purges.add(purge := asyncio.create_task(self._invalidator.purge(policy, records)))
        purge.add_done_callback(self._purges.discard)
        return control_pb2.InvalidateResponse(number=records[0].number)

    async def _record(
        self, requests: Sequence[control_pb2.InvalidateRequest], context: Context
    ) -> tuple[Published, list[invalidation.Record]]:
        sidecar = await self._gate.admit(context)
        if (policy := self._policy(sidecar)) is None:
            await context.abort(grpc.StatusCode.NOT_FOUND, "the policy is gone")
        by_label = policy.spec.tenant.source == "PodLabel"
        if by_label and sidecar.tenant not in policy.tenants:
            await context.abort(grpc.StatusCode.PERMISSION_DENIED, "the pod is of no allowed tenant")
        own = keys.selector(b"", tenant=sidecar.tenant) if by_label else ()
        invalidations = [
            Invalidation(
                selector=(*(frozenset(group.marks) for group in each.selector), *own),
                older_than=each.older_than if 0 < each.older_than < math.inf else 0,
                source="sidecar",
            )
            for each in requests
        ]
        sizes = [size_of(each) if all(each.selector) else math.inf for each in invalidations]
        if max(sizes, default=math.inf) > MAX_SELECTOR_BYTES or sum(sizes) > MAX_REQUEST_BYTES:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "the selector is empty or too large")
        try:
            return policy, await self._invalidator.record(policy, invalidations)
        except Unavailable as error:
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
