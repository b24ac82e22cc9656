"""An invalidation's three steps: make it durable, tell the sidecars, delete what it picked."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol
from weakref import WeakValueDictionary

from likewise.errors import Unavailable
from likewise.invalidation import MAX_LOG_BYTES, Invalidation, Log, Record, size_of
from likewise_control import clock
from likewise_control.keeper import Keeper
from likewise_control.registry import Published, Ref, Registry

PURGE_SECONDS = 10
ROOM_SECONDS = 10
"""How long a write waits for records to retire, once the log is half full."""
_BATCH_BYTES = 32 * 1024


class Logs(Protocol):
    async def update(self, policy: Published, change: Callable[[Log], Log]) -> Log:
        """Changes the policy's latest log atomically, and returns once that is durable."""


class Outcome(NamedTuple):
    number: int
    removed: int | None
    """None if the index did not answer."""


@dataclass
class _Batch:
    """What comes while the log is being written goes into its next write."""

    written: asyncio.Task[Log] = field(init=False)
    invalidations: list[Invalidation] = field(default_factory=list)
    size: int = 0


class Invalidator:
    def __init__(self, registry: Registry, logs: Logs, keeper: Keeper) -> None:
        self.registry = registry
        self._logs = logs
        self._keeper = keeper
        self._write_seconds = 0.0
        self._open: dict[tuple[Ref, str], _Batch] = {}
        self._turns: WeakValueDictionary[Ref, asyncio.Lock] = WeakValueDictionary()

    async def invalidate(self, policy: Published, invalidation: Invalidation) -> Outcome:
        records = await self.record(policy, [invalidation])
        return Outcome(records[0].number, await self.purge(policy, records))

    async def record(self, policy: Published, invalidations: Sequence[Invalidation]) -> list[Record]:
        batch = self._open.get((policy.ref, policy.uid))
        if batch is None or batch.size > _BATCH_BYTES:
            batch = self._open[policy.ref, policy.uid] = _Batch()
            batch.written = asyncio.create_task(self._write(policy, batch))
        batch.invalidations += invalidations
        batch.size += sum(map(size_of, invalidations))
        # A record that became durable must be published even if the caller has gone.
        last = (await asyncio.shield(batch.written)).records[-1]
        return [each.recorded(last.number, last.at) for each in invalidations]

    async def purge(self, policy: Published, records: Sequence[Record]) -> int | None:
        with contextlib.suppress(Unavailable, TimeoutError):
            return await asyncio.wait_for(self._keeper.purge(policy, records), PURGE_SECONDS)
        return None

    async def change(self, policy: Published, change: Callable[[Log], Log]) -> Log:
        log = await self._logs.update(policy, change)
        if (current := self.registry.policies.get(policy.ref)) and current.uid == policy.uid:
            self.registry.publish(replace(current, log=log))
        return log

    async def _write(self, policy: Published, batch: _Batch) -> Log:
        turn = self._turns.setdefault(policy.ref, asyncio.Lock())
        follows_another = turn.locked()
        deadline = asyncio.get_running_loop().time() + ROOM_SECONDS
        async with turn:
            if follows_another and len(policy.log.replicas) > 1:
                # Writes without a gap would win every conflict. The other replica needs a read and a write.
                await asyncio.sleep(min(2 * self._write_seconds, 1))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    while self.registry.policies.get(policy.ref, policy).log.size > MAX_LOG_BYTES / 2:
                        await self.registry.changed.wait()
            if self._open.get((policy.ref, policy.uid)) is batch:
                del self._open[policy.ref, policy.uid]
            began = time.monotonic()
            log = await self.change(policy, lambda log: log.extend(batch.invalidations, clock.now()))
            self._write_seconds = time.monotonic() - began
            return log
