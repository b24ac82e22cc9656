"""Exact binomial bounds (Clopper-Pearson), which hold however few the counts."""

import math
from functools import lru_cache


def at_most(count: int, total: int, rate: float) -> float:
    """The probability of `count` or fewer events in `total` trials."""
    if count < 0 or count >= total:
        return float(count >= 0)
    if count > total * rate:
        return 1 - at_most(total - count - 1, total, 1 - rate)
    ways = math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)
    term = whole = math.exp(ways + count * math.log(rate) + (total - count) * math.log1p(-rate))
    # Below the mean each term is smaller than the last, so the sum can stop early.
    while count and term > whole * 1e-12:
        term *= count / (total - count + 1) * (1 - rate) / rate
        whole, count = whole + term, count - 1
    return whole


@lru_cache(maxsize=256)
def interval(count: int, total: int) -> tuple[float, float]:
    """The 95% interval of the rate behind `count` of `total`."""

    def rate_at(events: int, probability: float) -> float:
        low, high = 0.0, 1.0
        for _ in range(40):
            middle = (low + high) / 2
            low, high = (middle, high) if at_most(events, total, middle) > probability else (low, middle)
        return low

    return rate_at(count - 1, 0.975) if count else 0.0, rate_at(count, 0.025) if count < total else 1.0
