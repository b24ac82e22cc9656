"""An invalidation's three steps: make it durable, tell the sidecars, delete what it picked."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from likewise.entry import Selector
from likewise.errors import Unavailable
from likewise.invalidation import Log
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
        self, policy: Published, selector: Selector, *, only_if_stored: bool = False
    ) -> Outcome:
        # Without this, callers with made-up credentials could fill the log until it purged everything.
        if only_if_stored and not await self.keeper.holds(policy, selector):
            return Outcome(policy.log.head, 0)
        # A record that became durable must be published even if the caller has gone.
        log = await asyncio.shield(self._record(policy, selector))
        with contextlib.suppress(Unavailable, TimeoutError):
            removed = await asyncio.wait_for(self.keeper.purge(policy, log.records[-1]), PURGE_SECONDS)
            return Outcome(log.head, removed)
        return Outcome(log.head, None)

    async def _record(self, policy: Published, selector: Selector) -> Log:
        log = await self.logs.update(
            policy, lambda log: log.append(selector, time.time(), policy.spec.longest_ttl)
        )
        if (current := self.registry.policies.get(policy.ref)) and current.uid == policy.uid:
            self.registry.publish(replace(current, log=log))
        return log
