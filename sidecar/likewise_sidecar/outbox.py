"""The sidecar's own invalidations. It obeys them at once, and sends them until they are in the log."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice

from likewise.entry import Entry, Selector, selects
from likewise.errors import Unavailable
from likewise.invalidation import ANY, Invalidation

MAX_WAITING = 10_000
BATCH = 128
PAUSE_SECONDS = 0.25
"""Between batches, since in a cluster each is a write to the API server."""
log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, send: Callable[[Sequence[Invalidation]], Awaitable[None]]) -> None:
        self._send = send
        self.waiting: dict[Selector, Invalidation] = {}
        self._by_mark: dict[str, list[Invalidation]] = {}
        self._task: asyncio.Task[None] | None = None
        self._hurry, self._emptied = asyncio.Event(), asyncio.Event()

    def add(self, selector: Selector, older_than: float = 0) -> None:
        if held := self.waiting.pop(selector, None):
            older_than = older_than and held.older_than and max(older_than, held.older_than)
        if len(self.waiting) >= MAX_WAITING:
            log.warning(
                "Too many invalidations wait for the control plane, so they become one of everything."
            )
            self.waiting, selector, older_than = {}, (), 0
        new = self.waiting[selector] = Invalidation(selector=selector, older_than=older_than)
        if new != held:
            self._index(new)
        self._emptied.clear()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())

    def _index(self, invalidation: Invalidation) -> None:
        for mark in invalidation.marks:
            self._by_mark.setdefault(mark, []).append(invalidation)

    def kills(self, entry: Entry, asker: frozenset[str] = frozenset()) -> bool:
        marks = entry.marks | asker
        named = (each for mark in (ANY, *marks) for each in self._by_mark.get(mark, ()))
        return any(selects(each.selector, marks) and not each.spares(entry) for each in named)

    async def flush(self, seconds: float) -> None:
        if self.waiting:
            self._hurry.set()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._emptied.wait(), seconds)

    async def _run(self) -> None:
        while batch := list(islice(self.waiting.values(), BATCH)):
            self._hurry.clear()
            try:
                await self._send(batch)
            except Unavailable:
                await asyncio.sleep(PAUSE_SECONDS)
                continue
            for sent in batch:
                if self.waiting.get(sent.selector) is sent:
                    del self.waiting[sent.selector]
            self._by_mark = {}
            for each in self.waiting.values():
                self._index(each)
            if not self.waiting:
                self._emptied.set()
            if len(batch) < BATCH:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._hurry.wait(), PAUSE_SECONDS)
