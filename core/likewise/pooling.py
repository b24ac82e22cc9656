"""Folds observations into their pools, and decides when a pool stops and when it resumes."""

import math
from collections.abc import Iterable

import msgspec

from likewise import learning
from likewise.finding import Finding
from likewise.interval import at_most
from likewise.pool import Check, Learner, Observation, Pool, Pools, Tally

MAX_POOLS_BYTES = 192 * 1024
MAX_ANSWERS = 128
# A pool is tested after every check, so stopping asks for much more than the usual 5%.
_DOUBT_TO_STOP, _DOUBT_TO_RESUME = 0.001, 0.05
_ALARM = math.log(10_000)
_NEARLY_SURE = 0.1
LEAST_ERRORS = 6
"""The comparison can itself be wrong, and a stop takes hundreds of checks to undo."""


def observe(pools: Pools, observations: Iterable[Observation]) -> list[Pool]:
    """Changes `pools`, and returns those that have just stopped."""
    before = {name: pool.stops for name, pool in pools.by_id.items()}
    for seen in observations:
        pool = pools.by_id[seen.origin.id] = pools.by_id.pop(seen.origin.id, Pool(seen.origin))
        pool.origin = seen.origin
        if seen.check in (Check.AUDIT, Check.SHADOW, Check.STOPPED):
            pool.run.add(seen.finding)
        if seen.check in (Check.AUDIT, Check.SHADOW):
            _count(pools, pool, seen)
        _weigh(pool, seen)
        if len(seen.features) == learning.FEATURES and seen.finding is not Finding.UNKNOWN:
            pool.learner = pool.learner or Learner()
            learning.teach(pool.learner, seen.features, seen.finding is Finding.RIGHT, seen.weight)
    room = MAX_POOLS_BYTES
    # Forgetting a stopped pool would start it again, so those go last.
    for pool in sorted(pools.by_id.values(), key=lambda pool: pool.stopped)[::-1]:
        if (room := room - len(msgspec.json.encode(pool))) < 0:
            del pools.by_id[pool.origin.id]
    return [pool for name, pool in pools.by_id.items() if pool.stops > before.get(name, 0)]


def _count(pools: Pools, pool: Pool, seen: Observation) -> None:
    for tally in (pools.total if seen.check is Check.AUDIT else pools.shadow, pool.tally):
        tally.add(seen.finding)
    if seen.answer in pool.answers or (seen.answer and len(pool.answers) < MAX_ANSWERS):
        pool.answers.setdefault(seen.answer, Tally()).add(seen.finding)


def _weigh(pool: Pool, seen: Observation) -> None:
    """Only errors that were shown can stop a pool, and only answers shown to be right can resume one."""
    budget, run, is_wrong = pool.origin.budget, pool.run, seen.finding is Finding.WRONG
    if pool.stopped:
        # Only what has happened since things were last bad can show that they are good.
        # Each fresh try is another chance to be lucky, so each asks for more.
        if run.wrong > budget * run.judged:
            pool.run, pool.relapses = Tally(), pool.relapses + (run.judged * budget > 0.25)
        elif at_most(run.wrong, run.judged, budget) <= _DOUBT_TO_RESUME / (1 + pool.relapses) ** 2:
            pool.stopped, pool.run, pool.relapses = False, Tally(), 0
        return

    # After a long good run the rate moves slowly, so a cumulative sum looks for a sudden turn. Misses
    # that were nearly served take part: they are many more than audits, and go wrong at the same time.
    expected = budget
    if seen.check is Check.MISS:
        risk = learning.risk(pool.learner, seen.features)
        if risk > _NEARLY_SURE:
            return
        expected = max(budget, risk / learning.HEADROOM)
    feared = min(5 * expected, (1 + expected) / 2)
    pool.alarm = max(
        0, pool.alarm + math.log(feared / expected if is_wrong else (1 - feared) / (1 - expected))
    )
    is_over = run.wrong >= LEAST_ERRORS and 1 - at_most(run.wrong - 1, run.checked, budget) <= _DOUBT_TO_STOP
    if is_over or pool.alarm >= _ALARM:
        pool.stopped, pool.stops, pool.run, pool.alarm = True, pool.stops + 1, Tally(), 0
