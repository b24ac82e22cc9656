"""The control plane's time, so that an entry has one age on every node, whatever their clocks say."""

import time

_from_monotonic = time.time() - time.monotonic()
_from_system = 0.0


def now() -> float:
    # The monotonic clock stands still while a machine sleeps.
    return max(time.monotonic() + _from_monotonic, time.time() + _from_system)


def follow(told: float, *, is_first: bool) -> None:
    """A message may have waited, so only the first of a stream can set the time back."""
    global _from_monotonic, _from_system
    offset = told - time.monotonic()
    if offset > _from_monotonic or (is_first and offset < _from_monotonic - 1):
        _from_monotonic = offset
    _from_system = _from_monotonic + time.monotonic() - time.time()
