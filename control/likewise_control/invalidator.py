"""An invalidation's three steps: make it durable, tell the sidecars, delete what it picked."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from likewise.entry import Selector
from likewise.errors import Unavailable
from likewise.invalidation import Log, Record
from likewise_control.keeper import Keeper
from likewise_control.registry import Published, Registry

PURGE_SECONDS = 10


class Logs(Protocol):
    async def update(self, policy: Published, change: Callable[[Log], Log]) -> Log:
        """Changes the policy's latest log atomically, and returns once that is durable."""


class Outcome(NamedTuple):
    number: int
    removed: int | None
    """None if the index did not answer."""


@dataclass(frozen=True)
class Invalidator:
    registry: Registry
    logs: Logs
    keeper: Keeper

    async def invalidate(
        self,
        policy: Published,
        selector: Selector,
        *,
        source: str = "",
        settle: float = 0,
        only_if_stored: bool = False,
    ) -> Outcome:
        # Without this, callers with made-up credentials could fill the log until it purged everything.
        if only_if_stored and not await self.keeper.holds(policy, selector):
            return Outcome(policy.log.head, 0)
        # A record that became durable must be published even if the caller has gone.
        log = await asyncio.shield(self._record(policy, selector, source, settle))
        return Outcome(log.head, await self.purge(policy, log.records[-1]))

    async def purge(self, policy: Published, record: Record) -> int | None:
        with contextlib.suppress(Unavailable, TimeoutError):
            return await asyncio.wait_for(self.keeper.purge(policy, record), PURGE_SECONDS)
        return None

    async def _record(self, policy: Published, selector: Selector, source: str, settle: float) -> Log:
        def append(log: Log) -> Log:
            now, ttl = time.time(), policy.spec.longest_ttl
            return log.append(selector, now, ttl, source=source, hold_until=settle and now + settle)

        log = await self.logs.update(policy, append)
        if (current := self.registry.policies.get(policy.ref)) and current.uid == policy.uid:
            self.registry.publish(replace(current, log=log))
        return log
