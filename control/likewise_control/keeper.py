"""Keeps the index in step with the policies: collections, expiry, quotas and purges.

Nothing here is needed for a right answer, since every read checks expiry and the log itself. So each step
is safe to repeat, and a failed one waits for the next round.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable, Iterable

from likewise.entry import Selector
from likewise.errors import Unavailable
from likewise.invalidation import Record
from likewise.snapshot import STALE_SECONDS
from likewise_control.registry import Published, Registry
from likewise_store.store import Store

CHECK_SECONDS = 1
# A sidecar can still write a dead entry until it hears of the record or notices that it is cut off.
LATE_WRITE_SECONDS = 3 * STALE_SECONDS
log = logging.getLogger(__name__)


class Keeper:
    def __init__(
        self,
        registry: Registry,
        store: Store,
        *,
        sweep_seconds: float,
        replicas: int = 1,
        shards: int = 1,
        is_orphan: Callable[[str], bool] = lambda _: False,
    ) -> None:
        """`is_orphan` is true of a collection whose policy or tenant is known to be deleted."""
        self._layout = {"replicas": replicas, "shards": shards}
        self._is_orphan = is_orphan
        self.trouble: str | None = None
        """Why the last round failed."""
        self._registry = registry
        self._store = store
        self._sweep_seconds = sweep_seconds
        self._ensured: set[str] = set()
        self._swept_at = -math.inf

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_collections())
            tasks.create_task(self._keep_sweeping())

    async def _keep_collections(self) -> None:
        failures = 0
        while True:
            changed = self._registry.changed
            try:
                await self.ensure_collections()
                failures, self.trouble = 0, None
            except Unavailable as error:
                self.trouble = str(error)
                # A part that is only starting is no news.
                if (failures := failures + 1) == 5:
                    log.warning("The index does not answer, so nothing is stored there: %s", error)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), CHECK_SECONDS)

    async def _keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(self._sweep_seconds)
            try:
                await self.sweep()
            except Unavailable as error:
                log.debug("The sweep waits for the next round: %s", error)

    async def ensure_collections(self) -> None:
        present = set(await self._store.collections())
        self._ensured &= present
        for collection in present:
            if collection.startswith(self._registry.prefix) and self._is_orphan(collection):
                await self._store.drop(collection)
                self._ensured.discard(collection)
                log.info("Removed %s, whose policy or tenant is gone.", collection)
        for policy in list(self._registry.policies.values()):
            space = self._registry.space
            for collection in self._registry.collections(policy).values():
                if space and collection not in self._ensured:
                    await self._store.ensure(collection, space.dimension, **self._layout)
                    self._ensured.add(collection)

    def has_collections(self, policy: Published) -> bool:
        return self._ensured.issuperset(self._registry.collections(policy).values())

    async def sweep(self) -> None:
        began, registry = time.time(), self._registry
        ours = {name for name in await self._store.collections() if name.startswith(registry.prefix)}
        quotas: dict[str, int] = {}
        for policy in list(registry.policies.values()):
            collections = self._of(policy, ours)
            quotas |= dict.fromkeys(collections, policy.spec.max_entries)
            for record in policy.log.records:
                if record.at > self._swept_at - LATE_WRITE_SECONDS:
                    await self._purge(collections, record)
        for collection in ours:
            left = await self._store.sweep(collection, now=time.time(), quota=quotas.get(collection, 2**62))
            # A tenant or a model that was taken out by mistake finds its entries again until they expire.
            wanted = (name for p in registry.policies.values() for name in registry.collections(p).values())
            if not left and registry.space and collection not in wanted:
                await self._store.drop(collection)
        self._swept_at = began

    async def holds(self, policy: Published, selector: Selector) -> bool:
        collections = self._of(policy, await self._store.collections())
        return any([await self._store.count(name, selector, now=time.time()) for name in collections])

    async def purge(self, policy: Published, record: Record) -> int:
        return await self._purge(self._of(policy, await self._store.collections()), record)

    async def _purge(self, collections: list[str], record: Record) -> int:
        now = time.time()
        return sum(
            [await self._store.purge(c, record.selector, before=record.number, now=now) for c in collections]
        )

    def _of(self, policy: Published, collections: Iterable[str]) -> list[str]:
        stems = tuple(self._registry.stem(policy, tenant) for tenant in policy.tenants)
        return [name for name in collections if name.startswith(stems)]
