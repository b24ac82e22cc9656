"""The cache's time, which sidecars take from here. It follows the system's clock, but never back."""

import math
import time

_offset = -math.inf


def now(ahead: float = 0) -> float:
    """From this call on, it is at least `ahead` of the system's clock."""
    global _offset
    system, elapsed = time.time(), time.monotonic()
    _offset = max(_offset, system + ahead - elapsed)
    return elapsed + _offset
