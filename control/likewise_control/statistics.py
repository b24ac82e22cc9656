"""Joins the sidecars' observations into each policy's pools, durably, and so shares them."""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Protocol

from likewise import pooling
from likewise.errors import Unavailable
from likewise.pool import Observation, Pool, Pools
from likewise_control.registry import Published, Ref, Registry

MAX_WAITING = 5000
log = logging.getLogger(__name__)


class PoolStore(Protocol):
    async def update_pools(self, policy: Published, change: Callable[[str], str]) -> None:
        """Changes the policy's latest pools atomically and durably, and has the result published."""


def describe_stop(pool: Pool) -> str:
    origin = pool.origin
    rule = f", rule {origin.rule}" if origin.rule else ""
    return (
        f"Hits by meaning have stopped for tenant {origin.tenant!r}{rule}, model {origin.model!r} "
        f"(pool {origin.id}): its errors are over the budget of {origin.budget:.2%}. "
        f"Wrong hits so far: {pool.tally.describe()}."
    )


class Statistics:
    def __init__(
        self,
        registry: Registry,
        store: PoolStore,
        on_stop: Callable[[Published, str], None] = lambda *_: None,
    ) -> None:
        self._registry = registry
        self._store = store
        self._on_stop = on_stop
        self._waiting: defaultdict[Ref, deque[Observation]] = defaultdict(lambda: deque(maxlen=MAX_WAITING))

    def add(self, ref: Ref, observations: Iterable[Observation]) -> None:
        self._waiting[ref].extend(observations)

    async def run(self, every: float) -> None:
        while True:
            await asyncio.sleep(every)
            for ref in list(self._waiting):
                batch = self._waiting.pop(ref)
                if policy := self._registry.policies.get(ref):
                    try:
                        await self._fold(policy, batch)
                    except Unavailable:
                        batch.extend(self._waiting[ref])
                        self._waiting[ref] = batch

    async def _fold(self, policy: Published, batch: Iterable[Observation]) -> None:
        stopped: list[Pool] = []

        def change(encoded: str) -> str:
            try:
                stopped[:] = pooling.observe(pools := Pools.decode(encoded), batch)
            except (ValueError, ArithmeticError, LookupError):
                # One policy's numbers must not stop the control plane of all.
                log.exception("The statistics of %s/%s begin anew.", policy.ref.namespace, policy.ref.name)
                return ""
            return pools.encode()

        await self._store.update_pools(policy, change)
        for message in map(describe_stop, stopped):
            log.warning("%s/%s: %s", policy.ref.namespace, policy.ref.name, message)
            self._on_stop(policy, message)
