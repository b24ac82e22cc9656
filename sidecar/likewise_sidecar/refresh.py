"""Finds the answers that a `no-cache` request replaces: all that could have served it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from likewise import keys
from likewise.entry import Entry
from likewise.plan import Plan
from likewise.reasons import Reason
from likewise.subject import Subject
from likewise_sidecar.link import ControlLink
from likewise_sidecar.memory import Hit
from likewise_sidecar.search import Accepts, Miss

MAX_SEARCHING = 64
TRIES = 300
_UNFINISHED = (Reason.EMBEDDER_DOWN, Reason.INDEX_DOWN, Reason.VERIFIER_DOWN)


class Refresh:
    def __init__(
        self,
        link: ControlLink,
        search: Callable[[Plan, Subject, Accepts], Awaitable[tuple[Hit | None, Miss]]],
    ) -> None:
        self._link = link
        self._search = search
        self._searching: set[asyncio.Task[None]] = set()

    async def look_up(self, plan: Plan, subject: Subject) -> Miss:
        hit, miss = await self._search(plan, subject, partial(self._is_replaced, plan))
        miss.replaces = {plan.id, hit.entry.id} if hit else {plan.id}
        miss.may_replace_more = bool(hit) or miss.reason in _UNFINISHED
        return miss

    def replace(self, plan: Plan, subject: Subject, miss: Miss) -> None:
        """Once the provider has answered."""
        self._invalidate(plan, miss.replaces)
        if miss.may_replace_more and len(self._searching) < MAX_SEARCHING:
            self._searching.add(task := asyncio.create_task(self._replace_others(plan, subject)))
            task.add_done_callback(self._searching.discard)

    async def _replace_others(self, plan: Plan, subject: Subject) -> None:
        for _ in range(TRIES):
            miss = await self.look_up(plan, subject)
            if others := miss.replaces - {plan.id}:
                self._invalidate(plan, others)
            elif miss.may_replace_more:
                await asyncio.sleep(1)
            else:
                return

    def _is_replaced(self, plan: Plan, entry: Entry, _: bool) -> bool:
        log = (self._link.snapshot or plan.snapshot).log
        is_earlier = entry.id != plan.id and entry.created_at < plan.request.began
        return is_earlier and not (log.kills(entry) or self._link.outbox.kills(entry))

    def _invalidate(self, plan: Plan, ids: Iterable[str]) -> None:
        for each in ids:
            self._link.outbox.add(keys.selector(b"", entry=each, tenant=plan.tenant), plan.request.began)
