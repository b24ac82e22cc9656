"""A policy's numbered log of invalidations.

An entry carries the head of the log from when its request began, and is dead once a later record picks
it. A record is never simply dropped: it widens into one that picks everything before it. Numbers follow
the clock, so a log that is lost and begun anew cannot bring an entry back.
"""

from typing import Self

import msgspec

from likewise.entry import Entry, Selector, selects

MAX_LOG_BYTES = 64 * 1024


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    number: int
    at: float
    selector: Selector = ()


class Log(msgspec.Struct, frozen=True):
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

    def kills(self, entry: Entry, asker: frozenset[str] = frozenset()) -> bool:
        """The asker's marks count too: who tags a request `a` wants no answer from before `a` was purged."""
        if entry.number >= self.head:
            return False
        marks = entry.marks | asker
        return any(r.number > entry.number and selects(r.selector, marks) for r in self.records)

    def append(self, selector: Selector, now: float, longest_ttl: float) -> "Log":
        new = Record(max(self.head + 1, int(now * 1000)), now, selector)
        kept = [new]
        room = MAX_LOG_BYTES - len(msgspec.json.encode(new))
        for record in reversed(self.records if selector else ()):
            if record.selector == selector:
                continue
            room -= len(msgspec.json.encode(record)) + 1
            if room < 0 or record.at < now - longest_ttl:
                kept.append(Record(record.number, record.at))
                break
            kept.append(record)
        return Log(tuple(reversed(kept)))
