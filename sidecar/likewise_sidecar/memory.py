"""The sidecar's own tier: answers that it has seen lately, and wordings that it has proved."""

from typing import NamedTuple

import msgspec
from cachetools import Cache, LRUCache

from likewise.entry import Entry
from likewise.ledger import Bill
from likewise.plan import Plan
from likewise.reasons import Reason
from likewise.rules import Settings
from likewise.snapshot import Snapshot

MEMORY_BYTES = 24 * 1024 * 1024


class Hit(msgspec.Struct, frozen=True):
    entry: Entry
    bill: Bill
    reason: Reason = Reason.EXACT
    similarity: float | None = None
    pool: str = ""
    features: tuple[float, ...] = ()
    """Of a `Learned` guess that has just been made."""

    @property
    def is_large(self) -> bool:
        """Too large for a socket's buffer to be sure to take it at once."""
        return len(self.entry.reply) > 32 * 1024


class _Pointer(NamedTuple):
    """Holds no answer of its own, so it dies with its entry."""

    id: str
    created_at: float
    reason: Reason
    similarity: float | None
    pool: str
    proved_under: tuple[Settings, int]


def _terms(plan: Plan, pool: str) -> tuple[Settings, int]:
    """What was proved under other settings, or before its pool last stopped, must be proved again."""
    known = plan.snapshot.pools.by_id.get(pool)
    return plan.settings, known.stops if known else 0


def _size(held: Hit | _Pointer) -> int:
    if isinstance(held, _Pointer):
        return 500
    return 1200 + len(held.entry.reply) + 4 * len(held.entry.question) + 200 * len(held.entry.marks)


class Memory:
    def __init__(self) -> None:
        self._held: LRUCache[str, Hit | _Pointer] = LRUCache(MEMORY_BYTES, _size)

    def recall(self, plan: Plan, snapshot: Snapshot, now: float) -> Hit | None:
        held = self._held.get(plan.id)
        if isinstance(held, _Pointer):
            if held.proved_under != _terms(plan, held.pool) or plan.request.directives.exact_only:
                return None
            target = self._held.get(held.id)
            if not isinstance(target, Hit) or target.entry.created_at != held.created_at:
                return None
            held = Hit(target.entry, target.bill, held.reason, held.similarity, held.pool)
        return held if held and plan.accepts(held.entry, snapshot, now, bool(held.pool)) else None

    def keep(self, entry: Entry, bill: Bill) -> bool:
        """False if a later answer to the same request is held already."""
        held = self._held.get(entry.id)
        if isinstance(held, Hit) and held.entry.created_at > entry.created_at:
            return False
        self._held[entry.id] = Hit(entry, bill)
        return True

    def revise(self, entry: Entry, revised: Entry | None) -> None:
        """Replaces or drops the entry, unless a later answer has taken its place."""
        held = self._held.get(entry.id)
        if isinstance(held, Hit) and held.entry.created_at == entry.created_at:
            del self._held[entry.id]
            if revised:
                self._held[entry.id] = Hit(revised, held.bill)

    def entries(self) -> list[Entry]:
        # Through the base class, so that looking does not count as use.
        every = (Cache.__getitem__(self._held, key) for key in self._held)
        return [held.entry for held in every if isinstance(held, Hit)]

    def point(self, plan: Plan, hit: Hit) -> None:
        self._held[plan.id] = _Pointer(
            hit.entry.id, hit.entry.created_at, hit.reason, hit.similarity, hit.pool, _terms(plan, hit.pool)
        )
