"""The control plane's time, so that an entry has one age on every node, whatever their clocks say."""

import time

# The one that is never set, and runs on while the machine sleeps.
_ELAPSED = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_offset = time.time() - time.clock_gettime(_ELAPSED)


def now() -> float:
    return time.clock_gettime(_ELAPSED) + _offset


def follow(told: float, *, is_first: bool) -> bool:
    """True if that sets the time back. A message may have waited, so only the first of a stream can."""
    global _offset
    behind = told - now()
    if (goes_back := is_first and behind < -1) or behind > 0:
        _offset += behind
    return goes_back
