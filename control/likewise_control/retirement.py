"""Keeps each log short, by retiring the records that have done their work."""

import asyncio
import logging
import time
from collections.abc import Callable

from msgspec.structs import replace

from likewise.errors import Unavailable
from likewise.invalidation import MAX_LOG_BYTES, Log
from likewise_control import clock
from likewise_control.invalidator import Invalidator
from likewise_control.keeper import Keeper
from likewise_control.registry import Published, Ref

_IDLE_SECONDS, _BUSY_SECONDS = 0.25, 0.03
UPGRADE_SECONDS = 300
"""How long a replica of release 0.2.0 may still run beside a new one."""
log = logging.getLogger(__name__)


class Retirement:
    def __init__(
        self, invalidator: Invalidator, keeper: Keeper, heard: Callable[[Published], int], replica: str = ""
    ) -> None:
        """`heard` gives the number that all of this replica's sidecars have reached."""
        self._invalidator = invalidator
        self._keeper = keeper
        self._heard = heard
        self._replica = replica
        self._ahead: dict[Ref, float] = {}
        self._started = clock.now()

    async def run(self) -> None:
        while True:
            policies = list(self._invalidator.registry.policies.values())
            self._ahead = {each.ref: self._ahead.get(each.ref, each.log.ahead) for each in policies}
            pause = _IDLE_SECONDS
            for policy in policies:
                try:
                    await self._note_clock(policy)
                    if await self._retire(policy):
                        pause = _BUSY_SECONDS
                except Unavailable as error:
                    log.debug("The records wait to retire: %s", error)
            await asyncio.sleep(pause)

    async def _retire(self, policy: Published) -> bool:
        """True if records were due."""
        now, own = clock.now(), policy.log.replicas.get(self._replica)
        due = 0 if self._awaits_upgrade(policy.log, now) else policy.log.due(now - policy.spec.longest_ttl)
        is_overdue = bool(self._replica and (own is None or own.overdue_since))
        if not (due or is_overdue):
            return False
        heard = self._heard(policy)
        number = min(due, policy.log.heard_by(self._replica, heard).settled(now))
        records = [each for each in policy.log.after(policy.log.retired) if each.number <= number]
        if records:
            await self._keeper.purge(policy, records, for_good=True)
        elif not (is_overdue or (self._replica and own and own.heard < min(due, heard))):
            return True

        def change(latest: Log) -> Log:
            return (latest.retire(number, now) if records else latest).heard_by(self._replica, heard)

        await self._invalidator.change(policy, change)
        return True

    def _awaits_upgrade(self, inherited: Log, now: float) -> bool:
        """A replica of 0.2.0 would rewrite a retirement as an invalidation of everything before it."""
        return (
            bool(self._replica)
            and not inherited.retired
            and inherited.records[0].at < self._started
            and now < self._started + UPGRADE_SECONDS
            and inherited.size < MAX_LOG_BYTES / 4
        )

    async def _note_clock(self, policy: Published) -> None:
        """So that the cache's time goes on from here after a restart."""
        ahead = clock.now() - time.time()
        if abs(ahead - self._ahead[policy.ref]) > 1:
            await self._invalidator.change(policy, lambda latest: replace(latest, ahead=ahead))
            self._ahead[policy.ref] = ahead
