"""A policy's numbered log of invalidations.

An entry carries the head of the log from when its request began, and is dead once a later record picks
it. A record is never simply dropped: it widens into one that picks everything before it. Numbers follow
the clock, so a log that is lost and begun anew cannot bring an entry back.
"""

from functools import cached_property
from typing import Self

import msgspec

from likewise.entry import Entry, Selector, selects

MAX_LOG_BYTES = 64 * 1024
BY_MEANING = frozenset({"via:meaning"})
"""A mark that no entry has, so a record that names it ends only the hits of other wordings."""
_MAX_BY_MEANING = 128


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    number: int
    at: float
    selector: Selector = ()
    source: str = ""
    """The trigger that wrote it. Only the same source can end a hold early."""
    hold_until: float = 0
    """A source lags its event, so what is asked before this time is dead as well."""


class Log(msgspec.Struct, frozen=True, dict=True):
    records: tuple[Record, ...]
    """Oldest first, and never empty."""

    @classmethod
    def begin(cls, now: float) -> Self:
        return cls((Record(int(now * 1000), now),))

    @classmethod
    def decode(cls, data: bytes | str) -> Self:
        log = msgspec.json.decode(data, type=cls)
        if not log.records:
            raise ValueError("the log has no records")
        return log

    def encode(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")

    @property
    def head(self) -> int:
        return self.records[-1].number

    @cached_property
    def _last_hold(self) -> float:
        return max(record.hold_until for record in self.records)

    def kills(self, entry: Entry, asker: frozenset[str] = frozenset()) -> bool:
        """The asker's marks count too: who tags a request `a` wants no answer from before `a` was purged."""
        if entry.number < self.head:
            marks = entry.marks | asker
            if any(r.number > entry.number and selects(r.selector, marks) for r in self.records):
                return True
        return entry.created_at < self._last_hold and self.holds(entry.marks | asker, entry.created_at)

    def holds(self, marks: frozenset[str], began: float) -> bool:
        return began < self._last_hold and any(
            began < record.hold_until and selects(record.selector, marks) for record in self.records
        )

    def append(
        self, selector: Selector, now: float, longest_ttl: float, *, source: str = "", hold_until: float = 0
    ) -> "Log":
        """The new record replaces those that it covers, and with them the holds of its own source."""
        new = Record(max(self.head + 1, int(now * 1000)), now, selector, source, hold_until)
        kept = [new]
        room = MAX_LOG_BYTES - len(msgspec.json.encode(new))
        covers_the_rest = not selector
        by_meaning = 0
        for record in reversed(self.records):
            # Failed audits can be many. They widen among themselves, and so never cost an exact hit.
            if BY_MEANING in record.selector and (by_meaning := by_meaning + 1) >= _MAX_BY_MEANING:
                if by_meaning > _MAX_BY_MEANING:
                    continue
                record = Record(record.number, record.at, (BY_MEANING,))
            if record.hold_until > now and (record.source, record.selector) != (source, selector):
                kept.append(record)
            elif not covers_the_rest and record.selector != selector:
                room -= len(msgspec.json.encode(record)) + 1
                covers_the_rest = room < 0 or record.at < now - longest_ttl
                kept.append(Record(record.number, record.at) if covers_the_rest else record)
        return Log(tuple(reversed(kept)))
