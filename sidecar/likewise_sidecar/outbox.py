"""The sidecar's own invalidations. It obeys them at once, and sends them until they are in the log."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Sequence
from itertools import islice

from likewise.entry import Entry, Selector, selects
from likewise.errors import Unavailable
from likewise.invalidation import ANY, BY_MEANING, Invalidation

MAX_WAITING = 10_000
BATCH = 128
PAUSE_SECONDS = 0.25
"""Between batches, since in a cluster each is a write to the API server."""
log = logging.getLogger(__name__)


def _tenant_wide(selector: Selector) -> Selector:
    """Empty if it names no tenant."""
    tenant = tuple(group for group in selector if all(mark.startswith("tenant:") for mark in group))
    return (*tenant, BY_MEANING) if tenant and BY_MEANING in selector else tenant


class Outbox:
    def __init__(self, send: Callable[[Sequence[Invalidation]], Awaitable[None]]) -> None:
        self._send = send
        self.waiting: dict[Selector, Invalidation] = {}
        self._by_mark: dict[str, list[Invalidation]] = {}
        self._expendable: set[Selector] = set()
        self._wider: dict[Selector, Selector] = {}
        self._limit = MAX_WAITING
        self._task: asyncio.Task[None] | None = None
        self._hurry, self._emptied = asyncio.Event(), asyncio.Event()

    def add(
        self, selector: Selector, older_than: float = 0, *, wider: Selector = (), expendable: bool = False
    ) -> None:
        """A full outbox drops what is `expendable`. Then it widens, to `wider` or else to the tenant."""
        if len(self.waiting) >= self._limit:
            self._make_room()
        if expendable and (selector in self._expendable or selector not in self.waiting):
            self._expendable.add(selector)
        else:
            self._expendable.discard(selector)
        if wider := wider or _tenant_wide(selector):
            self._wider[selector] = wider
        self._put(selector, older_than)
        self._emptied.clear()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())

    def _put(self, selector: Selector, older_than: float) -> None:
        if held := self.waiting.pop(selector, None):
            older_than = older_than and held.older_than and max(older_than, held.older_than)
        new = self.waiting[selector] = Invalidation(selector=selector, older_than=older_than)
        if new != held:
            self._index(new)

    def _remove(self, selector: Selector) -> Invalidation:
        self._expendable.discard(selector)
        self._wider.pop(selector, None)
        return self.waiting.pop(selector)

    def _make_room(self) -> None:
        log.warning("Too many invalidations wait for the control plane, so some are dropped or widened.")
        for selector in list(self._expendable):
            self._remove(selector)
        covered: dict[Selector, list[Selector]] = {}
        for selector, wider in self._wider.items():
            covered.setdefault(wider, []).append(selector)
        for wider, selectors in sorted(covered.items(), key=lambda each: -len(each[1])):
            if len(self.waiting) <= MAX_WAITING // 2 or len(selectors) < 2:
                break
            times = [self._remove(selector).older_than for selector in selectors]
            self._put(wider, max(times) if all(times) else 0)
        self._reindex()
        # What is left concerns real entries or credentials, so it may outgrow the limit.
        self._limit = max(MAX_WAITING, 2 * len(self.waiting))

    def _reindex(self) -> None:
        self._by_mark = {}
        for each in self.waiting.values():
            self._index(each)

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
                    self._remove(sent.selector)
            self._reindex()
            if not self.waiting:
                self._limit = MAX_WAITING
                self._emptied.set()
            if len(batch) < BATCH:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._hurry.wait(), PAUSE_SECONDS)
