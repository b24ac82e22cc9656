"""A policy's numbered log of invalidations.

An entry carries the head of the log from when its request began, and is dead once a later record picks
it. A record retires once what it picks has been deleted, and no sidecar can still write that. Numbers
follow the clock, so a log that is lost and begun anew cannot bring an entry back.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Self

import msgspec
from msgspec.structs import replace

from likewise.entry import Entry, Selector, selects

KEPT_BYTES = 16 * 1024
"""Of the latest records, which stay when the log has grown to twice this and the others retire."""
MAX_LOG_BYTES = 512 * 1024
LATE_WRITE_SECONDS = 30
"""By then every sidecar has heard of a record, or has noticed that it is cut off and stopped writing."""
BY_MEANING = frozenset({"via:meaning"})
"""A mark that no entry has, so a record that names it ends only the hits of other wordings."""
ANY = ""
"""Stands for the marks of a selector that names none."""
OVERFLOW = "overflow"
_LONGEST_CALL_SECONDS = 600
_ASKERS_KINDS = ("tag:", "model:")
"""The marks that a request may have and its entry lack. Release 0.2.0 marked no entry with its model."""


class Invalidation(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    selector: Selector = ()
    older_than: float = 0
    """If given, it spares what was asked from this time on, such as the answer that replaces the others."""
    source: str = ""
    """The trigger that wrote it. Only the same source can end a hold early."""
    hold_until: float = 0
    """A source lags its event, so what is asked before this time is dead as well."""

    @property
    def marks(self) -> frozenset[str]:
        """Of its narrowest group. Whatever it picks has one of them."""
        if len(self.selector) == 1 and self.selector[0] != BY_MEANING:
            return self.selector[0]
        groups = (group for group in self.selector if group != BY_MEANING)
        return min(groups, key=_is_wide, default=frozenset({ANY}))

    def spares(self, entry: Entry) -> bool:
        return 0 < self.older_than <= entry.created_at

    def recorded(self, number: int, at: float) -> "Record":
        return Record(number, at, **msgspec.structs.asdict(self))


class Record(Invalidation, frozen=True):
    number: int
    at: float
    retired: bool = False
    """It only stands in the place of the records that have retired."""


class Replica(msgspec.Struct, frozen=True, omit_defaults=True):
    """Of the control plane."""

    heard: int = 0
    """Its sidecars write nothing that a record up to this number picks."""
    overdue_since: float = 0
    """When records retired without its word. If it stays silent, it is gone."""


def _is_wide(group: frozenset[str]) -> bool:
    return any(mark.startswith(("tenant:", "model:")) for mark in group)


def size_of(invalidation: Invalidation) -> int:
    return len(msgspec.json.encode(invalidation)) + 1


class Log(msgspec.Struct, frozen=True, dict=True, omit_defaults=True):
    records: tuple[Record, ...]
    """Oldest first, and never empty. Those that were written together share a number."""
    replicas: dict[str, Replica] = {}
    ahead: float = 0
    """The seconds by which the system's clock has been set back. The cache's time does not follow that."""
    last_retired: dict[str, int] = {}
    """For tags and for models, the number of the last retired record that named one."""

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

    @cached_property
    def size(self) -> int:
        return len(msgspec.json.encode(self))

    @property
    def head(self) -> int:
        return self.records[-1].number

    @cached_property
    def retired(self) -> int:
        """The number up to which records have retired."""
        return max((record.number for record in self.records if record.retired), default=0)

    def after(self, number: int) -> list[Record]:
        return [record for record in self.records if record.number > number and not record.retired]

    @cached_property
    def _last_hold(self) -> float:
        return max(record.hold_until for record in self.records)

    @cached_property
    def _by_mark(self) -> dict[str, list[Record]]:
        """So that a hit need not read the whole log."""
        index: dict[str, list[Record]] = {}
        for record in self.after(-1):
            for mark in record.marks:
                index.setdefault(mark, []).append(record)
        return index

    def _picking(self, marks: frozenset[str]) -> list[Record]:
        index = self._by_mark
        return [
            r for mark in (ANY, *marks) if mark in index for r in index[mark] if selects(r.selector, marks)
        ]

    def kills(self, entry: Entry, asker: frozenset[str] = frozenset()) -> bool:
        """The asker's marks count too: who tags a request `a` wants no answer from before `a` was purged."""
        began, marks = entry.created_at, entry.marks
        if entry.number >= self.head and began >= self._last_hold:
            return False
        if not asker <= marks:
            # A delete finds entries by their own marks, so it does not stand in for its record here.
            for kind, number in self.last_retired.items():
                if entry.number < number and any(mark.startswith(kind) for mark in asker - marks):
                    return True
            marks |= asker
        for record in self._picking(marks):
            if (record.number > entry.number and not record.spares(entry)) or began < record.hold_until:
                return True
        return False

    def holds(self, marks: frozenset[str], began: float) -> bool:
        return began < self._last_hold and any(began < record.hold_until for record in self._picking(marks))

    def latest(self, marks: frozenset[str]) -> int:
        """The number of the last record that picks these marks."""
        return max((record.number for record in self._picking(marks)), default=0)

    def append(self, selector: Selector, now: float, *, source: str = "", hold_until: float = 0) -> "Log":
        return self.extend([Invalidation(selector=selector, source=source, hold_until=hold_until)], now)

    def extend(self, invalidations: Collection[Invalidation], now: float) -> "Log":
        """The new records replace those that they cover, and with them the holds of their own sources."""
        number = max(self.head + 1, int(now * 1000))
        new = [each.recorded(number, now) for each in dict.fromkeys(invalidations)]
        ended = {(each.source, each.selector) for each in new if not each.older_than}
        covered = {selector for _, selector in ended}

        def stays(record: Record) -> bool:
            if record.hold_until > now:
                return (record.source, record.selector) not in ended
            return () not in covered and record.selector not in covered

        log = replace(self, records=(*filter(stays, self.records), *new))
        while log.size > MAX_LOG_BYTES and len(fewer := _widened(log.records, now)) < len(log.records):
            log = replace(log, records=fewer)
        return log

    def heard_by(self, replica: str, number: int) -> "Log":
        return replace(self, replicas={**self.replicas, replica: Replica(number)})

    def due(self, expired: float) -> int:
        """The number up to which records should retire: for room, or since they are older than `expired`."""
        room, is_crowded = KEPT_BYTES, self.size > 2 * KEPT_BYTES
        for record in reversed(self.after(self.retired)):
            if record.at < expired or (is_crowded and (room := room - size_of(record)) < 0):
                return record.number
        return 0

    def settled(self, now: float) -> int:
        """The number up to which no sidecar can still write what a record picks."""
        old = (record.number for record in self.after(0) if record.at < now - LATE_WRITE_SECONDS)
        return max([min((each.heard for each in self.replicas.values()), default=0), *old])

    def retire(self, number: int, now: float) -> "Log":
        """Once the records up to this number have settled, and their deletes have run after that."""
        if not self.retired < number <= self.head:
            return self
        # A call that began during a hold may be given its tags only when it ends.
        recently = max(now - _LONGEST_CALL_SECONDS, 0)
        holds = (
            record for record in self.records if record.number <= number and record.hold_until > recently
        )
        replicas = {
            name: each if each.heard >= number else Replica(each.heard, each.overdue_since or now)
            for name, each in self.replicas.items()
            if not 0 < each.overdue_since < now - LATE_WRITE_SECONDS
        }
        named = {
            kind: record.number
            for record in self.after(self.retired)
            for kind in _ASKERS_KINDS
            if record.number <= number and any(mark.startswith(kind) for g in record.selector for mark in g)
        }
        # To release 0.2.0 this picks everything, which its sidecars' memory needs. Its sweep skips the old.
        records = (*holds, Record(number, 0, retired=True), *self.after(number))
        return replace(self, records=records, replicas=replicas, last_retired=self.last_retired | named)


def _widened(records: Sequence[Record], now: float) -> tuple[Record, ...]:
    """For a full log: the records of the tenant that takes most of it become one for the whole tenant."""
    free = [record for record in records if record.hold_until <= now and not record.retired]
    taken: Counter[Selector] = Counter()
    for record in free:
        taken[_owner(record)] += size_of(record)
    owner = max(taken, key=taken.__getitem__, default=())
    covered = [record for record in free if _owner(record) == owner]
    if len(covered) < 2:
        owner, covered = (), free
    return _merged(records, covered, owner)


def _merged(records: Iterable[Record], covered: Sequence[Record], selector: Selector) -> tuple[Record, ...]:
    gone = set(covered[:-1])
    return tuple(
        Record(r.number, r.at, selector=selector, source=OVERFLOW) if covered and r is covered[-1] else r
        for r in records
        if r not in gone
    )


def _owner(record: Record) -> Selector:
    """The selector of the one tenant that the record is about, if there is one."""
    # The control plane adds a pod's own tenant last.
    return tuple(g for g in record.selector if len(g) == 1 and min(g).startswith("tenant:"))[-1:]
