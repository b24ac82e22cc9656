"""Keeps the index in step with the policies: collections, expiry, quotas and purges.

Every read checks expiry and the log itself, and a record stays in the log until its purge has run. So each
step is safe to repeat, and a failed one waits for the next round.
"""

import asyncio
import contextlib
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from likewise.errors import Unavailable
from likewise.invalidation import ANY, BY_MEANING, LATE_WRITE_SECONDS, Record
from likewise_control import clock
from likewise_control.registry import ANY_PREFIX, Published, Registry
from likewise_store.store import Store

CHECK_SECONDS = 1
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
        owns_index: bool = False,
        has_one_log: bool = False,
    ) -> None:
        """`is_orphan` is true of a collection whose policy or tenant is known to be deleted.

        With `owns_index` no other installation uses it, so what an earlier one left there is swept too.
        With `has_one_log`, as on one machine, the log also covers the policy's earlier names and tenants.
        """
        self._has_one_log = has_one_log
        self._swept_prefix = ANY_PREFIX if owns_index else registry.prefix
        self._layout = {"replicas": replicas, "shards": shards}
        self._is_orphan = is_orphan
        self._trouble: str | None = None
        self._faults: dict[str, str] = {}
        self._registry = registry
        self._store = store
        self._sweep_seconds = sweep_seconds
        self._ensured: set[str] = set()
        self._swept_at: dict[str, float] = {}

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
                failures, self._trouble = 0, None
            except Unavailable as error:
                self._trouble = str(error)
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
        for collection in sorted((self._ensured - present) & self._registry.wanted()):
            log.warning("%s is gone from the index, with its entries. It is made anew.", collection)
        self._ensured &= present
        known = present | self._registry.wanted()
        self._faults = {name: fault for name, fault in self._faults.items() if name in known}
        for collection in present:
            if collection.startswith(self._registry.prefix) and self._is_orphan(collection):
                with self._alone(collection):
                    await self._store.drop(collection)
                    self._ensured.discard(collection)
                    log.info("Removed %s, whose policy or tenant is gone.", collection)
        if space := self._registry.space:
            for collection in sorted(self._registry.wanted() - self._ensured):
                with self._alone(collection):
                    await self._store.ensure(collection, space.dimension, **self._layout)
                    self._ensured.add(collection)
                    if collection not in present:
                        log.info("Made the empty collection %s.", collection)

    @contextlib.contextmanager
    def _alone(self, collection: str) -> Iterator[None]:
        """One collection's fault stops no other, and shows only in its own policy."""
        try:
            yield
            if collection in self._ensured:
                self._faults.pop(collection, None)
        except Unavailable as error:
            if self._faults.get(collection) != str(error):
                log.warning("%s", error)
            self._faults[collection] = str(error)

    def trouble(self, policy: Published) -> str | None:
        faults = map(self._faults.get, self._registry.collections(policy).values())
        return self._trouble or next(filter(None, faults), None)

    def has_collections(self, policy: Published) -> bool:
        return self._ensured.issuperset(self._registry.collections(policy).values())

    async def sweep(self) -> None:
        registry = self._registry
        ours = {name for name in await self._store.collections() if name.startswith(self._swept_prefix)}
        self._swept_at = {name: at for name, at in self._swept_at.items() if name in ours}
        owners = {name: policy for policy in registry.policies.values() for name in self._of(policy, ours)}
        for collection in ours:
            with self._alone(collection):
                await self._sweep(collection, owners.get(collection))

    async def _sweep(self, collection: str, policy: Published | None) -> None:
        began, registry = clock.now(), self._registry
        if policy := policy and registry.policies.get(policy.ref):
            since = self._swept_at.get(collection, -math.inf) - LATE_WRITE_SECONDS
            await self._purge(collection, [each for each in policy.log.after(0) if each.at > since])
            await self._store.remove_future(collection, clock.now())
            self._swept_at[collection] = began
        left = await self._store.sweep(
            collection, now=began, quota=policy.spec.max_entries if policy else 2**62
        )
        # What is unused but no orphan, as after a change of model, stays until it is empty.
        if not left and registry.space and collection not in registry.wanted():
            await self._store.drop(collection)

    async def purge(self, policy: Published, records: Sequence[Record], *, for_good: bool = False) -> int:
        """Returns how many live entries went. `for_good` is for records that are about to retire."""
        present = await self._store.collections()
        ours = [name for name in present if name.startswith(self._registry.prefix)]
        collections = ours if for_good and self._has_one_log else self._of(policy, present)
        return sum([await self._purge(collection, records) for collection in collections])

    async def _purge(self, collection: str, records: Sequence[Record]) -> int:
        """Most records pick nothing, so one count rules out many at a time."""
        if len(records) == 1:
            return await self._apply(collection, records[0])
        marks = frozenset().union(*(record.marks for record in records))
        if not marks or not (ANY in marks or await self._store.count(collection, (marks,), now=0)):
            return 0
        half = len(records) // 2
        return await self._purge(collection, records[:half]) + await self._purge(collection, records[half:])

    async def _apply(self, collection: str, record: Record) -> int:
        if BY_MEANING in record.selector:
            selector = tuple(group for group in record.selector if group != BY_MEANING)
            await self._store.remove_vectors(collection, selector, before=record.number)
            return 0
        return await self._store.purge(
            collection, record.selector, before=record.number, now=clock.now(), older_than=record.older_than
        )

    def _of(self, policy: Published, collections: Iterable[str]) -> list[str]:
        stems = tuple(self._registry.stem(policy, tenant) for tenant in policy.tenants)
        return [name for name in collections if name.startswith(stems)]
