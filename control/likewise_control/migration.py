"""Moves entries into the collections of a new embedding model, by embedding their questions again."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from likewise.entry import FORMAT_VERSION, Entry
from likewise.errors import Unavailable
from likewise.invalidation import BY_MEANING, Log
from likewise.matching.retyping import search_text
from likewise.models import VectorSpace
from likewise.snapshot import Endpoint
from likewise_control import clock
from likewise_control.registry import Published, Registry
from likewise_control.space import embed
from likewise_store.store import Store

_STEADY_SECONDS = 6
"""While replicas of two models answer in turn, entries should not move to and fro."""
_HEAD_START_SECONDS = 10
_BATCH = 32
"""Each entry brings its whole reply into memory."""
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Migration:
    """An entry leaves the old collection only once it is in the new, so this may be stopped at any point."""

    registry: Registry
    store: Store
    embedder: Callable[[], Endpoint]
    replicas: int = 1
    shards: int = 1

    async def run(self) -> None:
        while True:
            space = self.registry.space
            await asyncio.sleep(_STEADY_SECONDS)
            if space and space == self.registry.space:
                await self._move_all(space)

    async def head_start(self, space: VectorSpace) -> None:
        """Before sidecars hear of the space, so that a small cache is whole when it says it is ready."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._move_all(space), _HEAD_START_SECONDS)

    async def _move_all(self, space: VectorSpace) -> None:
        present: list[str] = []
        with suppress(Unavailable):  # The keeper reports an index that is down.
            present = [
                name for name in await self.store.collections() if name.endswith(f"_v{FORMAT_VERSION}")
            ]
        for policy in list(self.registry.policies.values()):
            for tenant, new in self.registry.collections(policy, space).items():
                stem = self.registry.stem(policy, tenant)
                for old in (name for name in present if name.startswith(stem) and name != new):
                    try:
                        await self._move(policy, space, old, new)
                    except Unavailable as error:
                        log.warning("The entries of %s wait to be moved: %s", old, error)

    async def _move(self, policy: Published, space: VectorSpace, old: str, new: str) -> None:
        store, moved = self.store, 0
        while self.registry.space in (None, space):
            head = self._log(policy).head
            if not (page := await store.page(old, now=clock.now(), limit=_BATCH)):
                break
            # An entry that had no vector serves only identical requests, and must go on doing so.
            questions = {entry.id: search_text(entry.question) for entry, had_vector in page if had_vector}
            vectors = dict(
                zip(questions, await embed(self.embedder(), space, [*questions.values()]), strict=True)
            )
            await store.ensure(new, space.dimension, replicas=self.replicas, shards=self.shards)
            for entry, _ in page:
                if not await self._copy(policy, head, entry, vectors.get(entry.id), new):
                    break
            else:
                await store.remove(old, [entry for entry, _ in page])
                moved += sum(not self._log(policy).kills(entry) for entry, _ in page)
        if moved:
            log.info("Moved %d entries into %s, with the new embedding model's vectors.", moved, new)

    async def _copy(self, policy: Published, head: int, entry: Entry, vector: bytes | None, new: str) -> bool:
        """False if the entry must be read again, since records from after `head` have retired."""
        known = self._log(policy)
        if known.retired <= head and not known.kills(entry):
            vector = None if known.kills(entry, BY_MEANING) else vector
            await self.store.put(new, entry, vector, now=clock.now())
            if (known := self._log(policy)).retired > head:
                await self.store.remove(new, [entry])
        return known.retired <= head

    def _log(self, policy: Published) -> Log:
        current = self.registry.policies.get(policy.ref)
        if current is None or current.uid != policy.uid:
            raise Unavailable("their policy is not in force")
        return current.log
