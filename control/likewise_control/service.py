"""The stream to the sidecars: policy and invalidations go down, reports come up."""

import asyncio
import contextlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Collection
from dataclasses import asdict, dataclass
from typing import Any, Protocol

import grpc

from likewise.errors import Unavailable
from likewise.snapshot import Endpoint
from likewise_control.invalidator import Invalidator
from likewise_control.registry import Published, Ref, Registry
from likewise_protos import control_pb2, control_pb2_grpc

HEARTBEAT_SECONDS = 1
Context = grpc.aio.ServicerContext[Any, Any]


@dataclass(eq=False)
class Sidecar:
    ref: Ref
    generation: int = 0
    """As last reported."""


class Gate(Protocol):
    """What differs between one machine and a cluster."""

    async def admit(self, context: Context) -> Sidecar:
        """Finds out who calls, or aborts the call."""

    def index(self, collections: Collection[str]) -> Endpoint:
        """With a token for these collections."""

    def embedder(self) -> Endpoint: ...


class ControlService(control_pb2_grpc.ControlServicer):
    def __init__(self, registry: Registry, invalidator: Invalidator, gate: Gate) -> None:
        self._registry = registry
        self._invalidator = invalidator
        self._gate = gate
        self.sidecars: set[Sidecar] = set()
        self.outcomes: defaultdict[Ref, Counter[str]] = defaultdict(Counter)

    async def Watch(
        self, request_iterator: AsyncIterator[control_pb2.Report], context: Context
    ) -> AsyncIterator[control_pb2.Update]:
        sidecar, registry = await self._gate.admit(context), self._registry
        self.sidecars.add(sidecar)
        listening = asyncio.create_task(self._listen(sidecar, request_iterator))
        sent: object = None
        try:
            while True:
                changed, policy = registry.changed, registry.policies.get(sidecar.ref)
                if sent == (state := (policy, registry.space)):
                    yield control_pb2.Update()
                elif policy is None:
                    yield control_pb2.Update(withdrawn=True)
                else:
                    yield control_pb2.Update(snapshot=self._snapshot(policy))
                sent = state
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), HEARTBEAT_SECONDS)
        finally:
            listening.cancel()
            self.sidecars.discard(sidecar)

    async def _listen(self, sidecar: Sidecar, reports: AsyncIterator[control_pb2.Report]) -> None:
        async for report in reports:
            sidecar.generation = report.generation
            self.outcomes[sidecar.ref].update(dict(report.outcomes))

    def _snapshot(self, policy: Published) -> control_pb2.Snapshot:
        space, collections = self._registry.space, self._registry.collections(policy)
        spec, log = policy.encoded
        return control_pb2.Snapshot(
            name=policy.ref.name,
            generation=policy.generation,
            spec=spec,
            log=log,
            key=self._registry.key(policy),
            tenant=policy.ref.namespace if policy.spec.tenant.source == "Namespace" else "",
            space=space.id if space else "",
            dimension=space.dimension if space else 0,
            collections=collections,
            index=control_pb2.Endpoint(**asdict(self._gate.index(collections.values()))),
            embedder=control_pb2.Endpoint(**asdict(self._gate.embedder())),
        )

    async def Invalidate(
        self, request: control_pb2.InvalidateRequest, context: Context
    ) -> control_pb2.InvalidateResponse:
        policy = self._registry.policies.get((await self._gate.admit(context)).ref)
        if policy is None:
            await context.abort(grpc.StatusCode.NOT_FOUND, "the policy is gone")
        selector = tuple(frozenset(group.marks) for group in request.selector)
        try:
            outcome = await self._invalidator.invalidate(
                policy, selector, only_if_stored=request.only_if_stored
            )
        except Unavailable as error:
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        return control_pb2.InvalidateResponse(number=outcome.number, removed=outcome.removed)
