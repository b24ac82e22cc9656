"""Classifies entries and puts them into the index behind the caller's back, and retries through an outage."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from likewise import keys
from likewise.entry import UNEMBEDDED, Entry
from likewise.invalidation import BY_MEANING
from likewise.matching.exchange import KIND_MARKS, Ask, Kind, exchange_text
from likewise.models import cosine
from likewise_sidecar import clock
from likewise_sidecar.backends import Backends, Down
from likewise_sidecar.link import ControlLink

BACKLOG_BYTES = 16 * 1024 * 1024
ATTEMPT_SECONDS = 2
RETRY_SECONDS = 0.5
GIVE_UP_SECONDS = 300
_MOST_AWAITED = 64
"""How many of the latest writes a lookup considers waiting for."""


class Needs(msgspec.Struct):
    """What the models are to add to an entry. The writer fills it in."""

    question: str
    exchange: str = ""
    """Given if the entry may serve other wordings. Any other is read whole only when it is repeated."""
    vector: bytes | None = None
    kind: Kind | None = None

    @classmethod
    def for_meaning(cls, ask: Ask, entry: Entry, answer: str, vector: bytes | None = None) -> "Needs":
        return cls(entry.question, exchange_text(ask, entry.question, answer), vector)

    def added_to(self, entry: Entry) -> Entry:
        """A question alone can show that its exchange is unfit, but not what else it is."""
        return with_kind(entry, self.kind) if self.kind and self.exchange else entry


def with_kind(entry: Entry, kind: Kind) -> Entry:
    return replace(entry, marks=entry.marks - KIND_MARKS | {kind.mark})


class _FirstTry(NamedTuple):
    done: asyncio.Future[None]
    context: str
    vector: bytes | None


class Writer:
    def __init__(
        self,
        backends: Backends,
        link: ControlLink,
        on_verdict: Callable[[Entry, Kind], object],
    ) -> None:
        self._backends = backends
        self._link = link
        self._on_verdict = on_verdict
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._first_tries: dict[str, _FirstTry] = {}
        self._backlog = 0
        # After an outage the backlog must not crowd out lookups.
        self._at_the_models = asyncio.Semaphore(2)
        self.written = 0
        self.dropped = 0

    def submit(self, tenant: str, entry: Entry, needs: Needs) -> None:
        if not self._start(entry, needs, partial(self._write, tenant, entry, needs)):
            self.dropped += 1

    def discard(self, tenant: str, entry: Entry) -> None:
        """Invalidates an entry that has been found unfit, and no later answer to its request."""
        selector = keys.selector(b"", entry=entry.id, tenant=tenant)
        self._link.outbox.add(selector, older_than=entry.created_at + 1e-5)

    def add_vector(self, tenant: str, entry: Entry, needs: Needs, since: int) -> None:
        """For a stored entry that is marked as lacking one. If this fails, a later lookup asks again.

        `since` is the head of the log from before the entry was read.
        """
        if entry.id not in self._tasks:
            self._start(entry, needs, lambda _: self._add_vector(tenant, entry, needs, since))

    def _start(
        self, entry: Entry, needs: Needs, work: Callable[[_FirstTry], Coroutine[None, None, None]]
    ) -> bool:
        """False if the backlog is full."""
        size = 8192 + len(entry.reply)
        if older := self._tasks.get(entry.id):
            older.cancel()
        if self._backlog + size > BACKLOG_BYTES:
            return False
        self._backlog += size
        done = asyncio.get_running_loop().create_future()
        first = self._first_tries[entry.id] = _FirstTry(done, entry.context, needs.vector)
        task = self._tasks[entry.id] = asyncio.create_task(work(first))

        def finish(_: object) -> None:
            self._backlog -= size
            self._tried(entry.id, first)
            if self._tasks.get(entry.id) is task:
                del self._tasks[entry.id]

        task.add_done_callback(finish)
        return True

    async def caught_up(
        self, seconds: float, context: str | None = None, near: tuple[bytes, float] | None = None
    ) -> None:
        """Waits for writes under way, so that a question finds the answer given a moment before.

        `near` is a vector and a cosine. An entry that is further from it than that is not waited for.
        """
        pending = [first for first in self._first_tries.values() if context in (None, first.context)]
        if near:
            latest = islice(reversed(pending), _MOST_AWAITED)
            pending = [each for each in latest if not each.vector or cosine(each.vector, near[0]) >= near[1]]
        if pending:
            await asyncio.wait([first.done for first in pending], timeout=seconds)

    def _tried(self, entry_id: str, first: _FirstTry) -> None:
        if self._first_tries.get(entry_id) is first:
            del self._first_tries[entry_id]
        if not first.done.done():
            first.done.set_result(None)

    async def _write(self, tenant: str, entry: Entry, needs: Needs, first: _FirstTry) -> None:
        give_up_at = min(entry.expires_at, clock.now() + GIVE_UP_SECONDS)
        stored = False
        while clock.now() < give_up_at:
            # Without the models' work the entry still serves identical requests, so it does not wait for it.
            is_ready = await self._ask_models(entry, needs, seconds=None if stored else ATTEMPT_SECONDS)
            is_unfit = self._is_unfit(needs)
            if needs.kind and (needs.exchange or is_unfit):
                self._on_verdict(entry, needs.kind)
            if is_unfit:
                if stored:
                    self.discard(tenant, entry)
                return
            if (is_ready or not stored) and await self._put(tenant, entry, needs, entry.number):
                self.written += not stored
                stored = True
                if is_ready:
                    return
            # New entries need the room more, and no entry is served before it has been classified.
            if stored and not is_ready and self._backlog > BACKLOG_BYTES / 2:
                return
            self._tried(entry.id, first)
            await asyncio.sleep(RETRY_SECONDS)
        self.dropped += not stored

    async def _add_vector(self, tenant: str, entry: Entry, needs: Needs, since: int) -> None:
        if await self._ask_models(entry, needs, seconds=ATTEMPT_SECONDS):
            if self._is_unfit(needs):
                self.discard(tenant, entry)
            else:
                await self._put(tenant, replace(entry, marks=entry.marks - UNEMBEDDED), needs, since)

    def _is_unfit(self, needs: Needs) -> bool:
        snapshot = self._link.snapshot
        return bool(snapshot and needs.kind and needs.kind.bypass(snapshot.rules.spec.bypass))

    async def _ask_models(self, entry: Entry, needs: Needs, seconds: float | None) -> bool:
        """Fills in `needs`. False if the models fail, or if its turn does not come in `seconds`."""
        if needs.kind:
            return True
        try:
            async with asyncio.timeout(seconds) as turn, self._at_the_models:
                turn.reschedule(None)
                if needs.exchange and not needs.vector:
                    deadline = asyncio.get_running_loop().time() + ATTEMPT_SECONDS
                    vector = await self._backends.vector(entry.question, deadline, None)
                    self._backends.embedder.succeeded()
                    needs.vector = vector if isinstance(vector, bytes) else None
                needs.kind = await self._backends.classify(needs.question, needs.exchange)
        except (Down, TimeoutError):
            return False
        return needs.kind is not None

    async def _put(self, tenant: str, entry: Entry, needs: Needs, since: int) -> bool:
        """True once nothing is left to do."""
        snapshot, index = self._link.snapshot, self._backends.index
        if snapshot is None or tenant not in snapshot.collections:
            return False
        if snapshot.kills(entry, since):
            return True
        vector = None if snapshot.log.kills(entry, BY_MEANING) else needs.vector
        try:
            index.check()
            async with index.until(asyncio.get_running_loop().time() + ATTEMPT_SECONDS):
                with self._link.writing(snapshot):
                    collection = snapshot.collections[tenant]
                    await self._backends.store.put(collection, needs.added_to(entry), vector, now=clock.now())
        except Down:
            return False
        index.succeeded()
        return True
