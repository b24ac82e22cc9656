"""The sidecar's own tier: answers that it has seen lately, and wordings that it has proved."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec
from cachetools import Cache, LRUCache

from likewise.dialects.replies import form
from likewise.entry import CLOCK_SKEW, Entry
from likewise.invalidation import ANY, Log
from likewise.ledger import Bill
from likewise.plan import Plan
from likewise.reasons import Reason
from likewise.rules import Settings
from likewise.snapshot import Snapshot
from likewise_sidecar import clock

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
        return 900
    return 1200 + len(held.entry.reply) + 4 * len(held.entry.question) + 300 * len(held.entry.marks)


def _marks(key: str, held: Hit | _Pointer) -> Collection[str]:
    return held.entry.marks if isinstance(held, Hit) else {f"entry:{key}", f"entry:{held.id}"}


class _Held(LRUCache[str, Hit | _Pointer]):
    """Also by mark, so that an invalidation takes time only for what it names."""

    def __init__(self) -> None:
        super().__init__(MEMORY_BYTES, _size)
        self._by_mark: dict[str, set[str]] = {}

    def __setitem__(self, key: str, held: Hit | _Pointer) -> None:
        self.pop(key, None)
        super().__setitem__(key, held)
        for mark in _marks(key, held):
            self._by_mark.setdefault(mark, set()).add(key)

    def __delitem__(self, key: str) -> None:
        for mark in _marks(key, Cache.__getitem__(self, key)):
            self._by_mark[mark].remove(key)
            if not self._by_mark[mark]:
                del self._by_mark[mark]
        super().__delitem__(key)

    def marked(self, marks: Collection[str]) -> dict[str, Hit | _Pointer]:
        found = self if ANY in marks else (key for mark in marks for key in self._by_mark.get(mark, ()))
        # Through the base class, so that looking does not count as use.
        return {key: Cache.__getitem__(self, key) for key in found}


class Memory:
    def __init__(self) -> None:
        self._held = _Held()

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
        if isinstance(held, Hit) and entry.created_at < held.entry.created_at <= clock.now() + CLOCK_SKEW:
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

    def forget(self, marks: Collection[str], log: Log) -> None:
        """Of what has one of these marks, drops the dead entries and the proofs."""
        for key, held in self._held.marked(marks).items():
            if isinstance(held, _Pointer):
                del self._held[key]
            elif log.kills(held.entry):
                del self._held[key]
                form.cache_clear()

    def entries(self, marks: Collection[str]) -> list[Entry]:
        return [held.entry for held in self._held.marked(marks).values() if isinstance(held, Hit)]

    def proved_for(self, plan: Plan) -> set[str]:
        """The id of the other wording's entry that this request has been served."""
        held = self._held.get(plan.id)
        return {held.id} if isinstance(held, _Pointer) and held.reason is Reason.SIMILAR else set()

    def point(self, plan: Plan, hit: Hit) -> None:
        self._held[plan.id] = _Pointer(
            hit.entry.id, hit.entry.created_at, hit.reason, hit.similarity, hit.pool, _terms(plan, hit.pool)
        )
