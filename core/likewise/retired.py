"""What the retired records named, for the calls, lookups and writes that began before them."""

from likewise.entry import Entry
from likewise.invalidation import ANY, Log

MAX_MARKS = 2**17


class Retired:
    """Keeps only a hash of each record's narrowest marks, so it is small and errs towards dead."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._forget(log.retired)

    def _forget(self, number: int) -> None:
        self._unknown_before = number
        self._numbers: dict[int, int] = {}
        self._older_than: dict[int, float] = {}

    def follow(self, log: Log) -> None:
        last, self._log = self._log, log
        if log.retired > last.head or len(self._numbers) + len(self._older_than) > MAX_MARKS:
            self._forget(max(log.retired, self._unknown_before))
        elif log.retired > last.retired:
            for record in (each for each in last.after(last.retired) if each.number <= log.retired):
                for mark in map(hash, record.marks):
                    if record.older_than:
                        self._older_than[mark] = max(record.older_than, self._older_than.get(mark, 0))
                    else:
                        self._numbers[mark] = record.number

    def kills(self, entry: Entry, since: int) -> bool:
        """Whether a record after the number `since` may have picked the entry."""
        if since >= self._log.retired:
            return False
        return since < self._unknown_before or any(
            self._numbers.get(mark, 0) > since or entry.created_at < self._older_than.get(mark, 0)
            for mark in map(hash, (ANY, *entry.marks))
        )
